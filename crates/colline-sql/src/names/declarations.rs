//! The names in CREATE and ALTER. Keys and checks keep no places in the tree, so theirs are found among the words.

use colline_graph::{ColumnRef, Text};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Collector, Link, Meaning, Usage};
use crate::name::Name;
use crate::parse::Word;
use crate::schema::Schema;
use crate::span::Span;
use crate::syntax::{Change, Create, Element, StatementKind, TableName};

/// The brackets after these hold a type's fields, and no columns.
const NESTED_TYPES: [&str; 6] = ["struct", "row", "tuple", "nested", "object", "union"];

impl Collector<'_> {
    pub(super) fn add_declarations(&mut self, words: &[Word]) {
        match &self.statement.kind {
            StatementKind::Create(create) => self.add_created(create, words),
            StatementKind::Alter(table, changes) => self.add_altered(table, changes, words),
            _ => {}
        }
    }

    fn add_column(&mut self, span: Span, table: &Text, name: &Name, usage: Usage) {
        self.add(span, Meaning::Column(vec![Link::Stored(ColumnRef::new(table, &name.text))]), usage);
    }

    fn add_created(&mut self, create: &Create, words: &[Word]) {
        let tables = self.tables;
        let table = &tables[create.table.slot].node;
        let mut defined = FxHashSet::default();
        for element in &create.elements {
            match element {
                Element::Column(column) | Element::Partition(column) if column.span.end > column.span.start => {
                    defined.insert(column.span);
                    self.add_column(column.span, table, &column.name, Usage::Definition);
                }
                Element::Like(model) | Element::Kin(_, model) => {
                    let model = &tables[model.slot];
                    let unknown = Schema::unknown();
                    for column in &model.schema.as_deref().unwrap_or(&unknown).columns {
                        let link = Link::Stored(ColumnRef::new(&model.node, &column.name.text));
                        self.names.outputs.push((ColumnRef::new(table, &column.name.text), vec![link]));
                    }
                }
                _ => {}
            }
        }
        let end = create.query.as_ref().map_or(self.statement.end, |query| query.at);
        let head = &words[..words.partition_point(|word| word.span.start < end)];
        self.add_bracketed(&create.table, head, &defined);
    }

    fn add_altered(&mut self, table: &TableName, changes: &[Change], words: &[Word]) {
        let tables = self.tables;
        let node = &tables[table.slot].node;
        let is_name = |word: &&Word| word.span.start >= table.path.at && word.name.is_some();
        let mut later = words.iter().filter(is_name).skip(table.path.parts.len());
        let mut placed = FxHashSet::default();
        for change in changes {
            let named = match change {
                Change::Add(Element::Column(column)) => vec![(&column.name, Usage::Definition)],
                Change::Describe(column) => vec![(&column.name, Usage::Reference)],
                Change::Drop(name) | Change::Move(_, Some(name)) => vec![(name, Usage::Reference)],
                Change::Rename(old, new) => vec![(old.last(), Usage::Reference), (new, Usage::Definition)],
                _ => Vec::new(),
            };
            for (name, usage) in named {
                let mut rest = later.clone();
                if let Some(word) = rest.find(|word| word.is(name)) {
                    placed.insert(word.span);
                    self.add_column(word.span, node, name, usage);
                    later = rest;
                }
            }
        }
        self.add_bracketed(table, words, &placed);
    }

    /// Adds the columns that are named inside brackets: another table's after its name, and otherwise the table's own.
    fn add_bracketed(&mut self, table: &TableName, words: &[Word], placed: &FxHashSet<Span>) {
        let tables = self.tables;
        let id = tables[table.slot].id;
        let Some((_, schema)) = self.schemas.iter().find(|(changed, _)| *changed == id) else { return };
        let slot_by_end: FxHashMap<u32, usize> =
            self.statement.mentions.iter().enumerate().map(|(slot, mention)| (mention.span.end, slot)).collect();
        // For each open bracket, the slot of the table whose columns it lists.
        let mut open: Vec<Option<usize>> = Vec::new();
        for (position, word) in words.iter().enumerate().skip(1) {
            let previous = &words[position - 1];
            let before = self.written(previous.span).to_lowercase();
            let after = words.get(position + 1).map_or("", |next| self.written(next.span));
            match (self.written(word.span), &word.name, open.last().copied()) {
                ("(", ..) => open.push(match slot_by_end.get(&previous.span.end) {
                    // The list of the table's own columns has their types too.
                    Some(slot) if *slot == table.slot => None,
                    Some(slot) => Some(*slot),
                    None if NESTED_TYPES.contains(&before.as_str()) || placed.contains(&previous.span) => None,
                    None => Some(table.slot),
                }),
                (")", ..) => _ = open.pop(),
                (_, Some(name), Some(Some(slot))) => {
                    let is_column = slot != table.slot || schema.position(name).is_some();
                    let is_type = before == "::" || before == "as" || placed.contains(&previous.span);
                    if is_column && !is_type && after != "(" && !word.is_string && !placed.contains(&word.span) {
                        self.add_column(word.span, &tables[slot].node, name, Usage::Reference);
                    }
                }
                _ => {}
            }
        }
    }
}
