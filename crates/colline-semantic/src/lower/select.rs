//! Writes the SELECT that stands for one view.
//!
//! Each piece of the user's SQL is parsed by itself first, so that one which cannot be read costs only its own field.
//! Another view is read through a subquery that renames its fields, so that a bare name can only be of the view's source.

use colline_graph::{DiagnosticCode, Text};
use colline_sql::{Dialect, Fragment, Layer, LayerField, fault_in, quoted_in_layer, quoted_text};
use indexmap::{IndexMap, IndexSet};

use super::Named;
use super::text::PlacedText;
use crate::definitions::{Body, Problem, Source, View, ViewId};
use crate::sql::{At, Piece, Sql};

/// How many fields deep one field may be defined by others of its view.
const MAX_DEPTH: usize = 100;

/// The bytes of other fields that one field may hold once they are written out in it.
const MAX_FIELD_BYTES: usize = 1 << 18;

/// The same for all the fields of a view.
const MAX_VIEW_BYTES: usize = 1 << 24;

pub(super) struct Lowered {
    pub text: PlacedText,
    pub fields: Option<Vec<LayerField>>,
    /// The names that its placeholders stand for.
    pub views: Vec<Vec<Text>>,
    pub problems: Vec<Problem>,
}

#[derive(Clone)]
enum Progress {
    NotStarted,
    Started,
    Done(PlacedText),
}

struct Writer<'w> {
    named: &'w Named<'w>,
    id: ViewId,
    view: &'w View,
    dialect: Dialect,
    aliases: Vec<String>,
    /// By the field's position.
    values: Vec<Progress>,
    depth: usize,
    copied_bytes: usize,
    /// The names that placeholders stand for. The first is the view's own.
    tables: IndexSet<Vec<Text>>,
    /// The fields that it takes from each other view, and where it first names each.
    others: IndexMap<ViewId, IndexMap<Text, At>>,
    /// The last of those views that the text in hand names.
    last_other: Option<usize>,
    problems: Vec<Problem>,
}

pub(super) fn lower(named: &Named, id: ViewId, dialect: Dialect) -> Lowered {
    let view = &named.definitions.views[id];
    let mut writer = Writer {
        named,
        id,
        view,
        dialect,
        aliases: view.sources.iter().map(|source| quoted_in_layer(&source.alias, dialect)).collect(),
        values: vec![Progress::NotStarted; view.fields.len()],
        depth: 0,
        copied_bytes: 0,
        tables: IndexSet::from([named.names[id].clone()]),
        others: IndexMap::new(),
        last_other: None,
        problems: Vec::new(),
    };
    let (text, fields) = match &view.body {
        Body::Query(forms) => (writer.query(forms), None),
        Body::Fields | Body::Outside => {
            let (text, fields) = writer.select();
            (text, Some(fields))
        }
    };
    Lowered { text, fields, views: writer.tables.into_iter().collect(), problems: writer.problems }
}

impl Writer<'_> {
    fn subject(&self) -> String {
        format!("the {} {}", self.view.name[0].replace('_', " "), self.view.name[1])
    }

    /// The forms of a template can give different columns, so they are matched by name.
    fn query(&mut self, forms: &[Sql]) -> PlacedText {
        let mut readable = Vec::new();
        for form in forms {
            let text = self.write(form, "");
            match fault_in(&text.text, Fragment::Query, self.dialect) {
                None => readable.push(text),
                // It names tables that we cannot see, so the problem is of no view.
                Some((cause, offset)) if self.problems.is_empty() => {
                    let at = text.place_of(offset).unwrap_or(self.view.at);
                    self.problems.push(Problem::new(DiagnosticCode::SyntaxError, &self.subject(), &cause, at));
                }
                Some(_) => {}
            }
        }
        let mut whole = PlacedText::default();
        if readable.is_empty() {
            whole.push(&format!("SELECT * FROM {}", self.unknown_table()));
        }
        for (position, form) in readable.iter().enumerate() {
            whole.push(if position == 0 { "(" } else { " UNION ALL BY NAME (" });
            whole.append(form);
            whole.push("\n)");
        }
        whole
    }

    /// A source that stands for one which could not be read.
    fn unknown_table(&mut self) -> String {
        let name = ["unread".into()].into_iter().chain(self.named.names[self.id].iter().cloned()).collect();
        Layer::placeholder(self.tables.insert_full(name).0)
    }

    fn select(&mut self) -> (PlacedText, Vec<LayerField>) {
        let view = self.view;
        let mut text = PlacedText::default();
        let mut fields = Vec::new();
        text.push("SELECT ");
        for (position, field) in view.fields.iter().enumerate().filter(|(_, field)| !field.is_hidden) {
            if self.named.field_position(self.id, &field.name) != Some(position) {
                let subject = format!("the field {}", field.name);
                let problem = Problem::unsupported(&subject, "an earlier field has its name, but for case", field.at);
                self.problems.push(problem.in_view(self.id));
                continue;
            }
            self.work_out(position);
            // A field that is inherited from another file is placed at its view.
            text.push_at("", view.at);
            text.push_at("(", field.at);
            if let Progress::Done(value) = &self.values[position] {
                text.append(value);
            }
            text.push("),\n");
            let label = field.description.as_deref().map(Into::into);
            fields.push(LayerField { name: field.name.as_str().into(), label, is_measure: field.is_measure });
        }
        let subject = self.subject();
        for mention in &view.mentions {
            text.append(&self.expression(mention, &subject, view.at));
            text.push(",\n");
        }
        text.push("NULL");
        let filters: Vec<PlacedText> =
            view.filters.iter().map(|filter| self.expression(filter, &subject, view.at)).collect();
        let unplaced = self.write_from(&mut text);
        for (position, filter) in filters.iter().chain(&unplaced).enumerate() {
            text.push_at(if position == 0 { "\nWHERE " } else { " AND " }, filter.place_of(1).unwrap_or(view.at));
            text.append(filter);
        }
        (text, fields)
    }

    /// Gives the conditions of joins that there was no join to put in.
    fn write_from(&mut self, text: &mut PlacedText) -> Vec<PlacedText> {
        let view = self.view;
        let subject = self.subject();
        let mut conditions = Vec::new();
        for join in &view.joins {
            self.last_other = None;
            conditions.push((self.expression(join, &subject, view.at), self.last_other));
        }
        let sources: Vec<PlacedText> =
            view.sources.iter().enumerate().map(|(position, source)| self.source(position, source)).collect();
        let others: Vec<PlacedText> = (0..self.others.len()).map(|position| self.other_view(position)).collect();
        // A source that unnests another view's field must come after that view.
        let reads_others = view.sources.iter().any(|source| source.table.fields().next().is_some());
        let first_other = if reads_others { 0 } else { sources.len() };
        let tables = if reads_others { [others, sources] } else { [sources, others] }.concat();
        let mut by_table: Vec<Vec<PlacedText>> = vec![Vec::new(); tables.len().max(1)];
        for (condition, last_other) in conditions {
            let last = by_table.len() - 1;
            let table = match last_other {
                Some(other) if !reads_others => last.min((first_other + other).max(1)),
                _ => last,
            };
            by_table[table].push(condition);
        }
        for (position, (table, conditions)) in tables.iter().zip(&by_table).enumerate() {
            let words = match (position, conditions.is_empty()) {
                (0, _) => "\nFROM ",
                (_, true) => "\nCROSS JOIN ",
                (_, false) => "\nLEFT JOIN ",
            };
            text.push_at(words, conditions.first().and_then(|first| first.place_of(1)).unwrap_or(view.at));
            text.append(table);
            for (number, condition) in conditions.iter().enumerate().take(if position == 0 { 0 } else { usize::MAX }) {
                text.push(if number == 0 { " ON " } else { " AND " });
                text.append(condition);
            }
        }
        by_table.swap_remove(0)
    }

    fn source(&mut self, position: usize, source: &Source) -> PlacedText {
        let subject = self.subject();
        let alias = format!("\n AS {}", self.aliases[position]);
        let mut text = self.write(&source.table, &subject);
        text.push(if source.has_alias { "\n" } else { &alias });
        if let Some((cause, offset)) = fault_in(&text.text, Fragment::Table, self.dialect) {
            let at = text.place_of(offset).unwrap_or(self.view.at);
            self.problems.push(Problem::new(
                DiagnosticCode::SyntaxError,
                &format!("the table of {subject}"),
                &cause,
                at,
            ));
            text = PlacedText::default();
            text.push(&(self.unknown_table() + &alias));
        }
        text
    }

    fn other_view(&mut self, position: usize) -> PlacedText {
        let mut text = PlacedText::default();
        let Some((view, fields)) = self.others.get_index(position) else { return text };
        text.push("(SELECT ");
        for (number, (name, at)) in fields.iter().enumerate() {
            text.push_at(&quoted_in_layer(name, self.dialect), *at);
            text.push(&format!(" AS __field_{number}, "));
        }
        let table = Layer::placeholder(self.tables.insert_full(self.named.names[*view].clone()).0);
        text.push(&format!("1 AS __row FROM {table}) AS __other_{position}"));
        text
    }

    fn work_out(&mut self, position: usize) {
        if !matches!(self.values[position], Progress::NotStarted) {
            return;
        }
        let field = &self.view.fields[position];
        self.values[position] = Progress::Started;
        self.depth += 1;
        let value = self.expression(&field.value, &format!("the field {}", field.name), field.at);
        self.depth -= 1;
        self.values[position] = Progress::Done(value);
    }

    /// Text that is surely one value, and can stand beside any operator.
    fn expression(&mut self, sql: &Sql, subject: &str, at: At) -> PlacedText {
        let written = self.write(sql, subject);
        if sql.is_plain() {
            return written;
        }
        let mut text = PlacedText::default();
        if let Some((cause, offset)) = fault_in(&written.text, Fragment::Expression, self.dialect) {
            let at = written.place_of(offset).unwrap_or(at);
            self.problems.push(Problem::new(DiagnosticCode::SyntaxError, subject, &cause, at).in_view(self.id));
            text.push("UNREAD(NULL");
            for field in sql.fields() {
                text.push(", ");
                text.append(&self.write(&field.clone().into(), subject));
            }
            text.push(")");
        } else {
            text.push("(");
            text.append(&written);
            text.push("\n)");
        }
        text
    }

    fn write(&mut self, sql: &Sql, subject: &str) -> PlacedText {
        let mut text = PlacedText::default();
        for (position, piece) in sql.0.iter().enumerate() {
            match piece {
                Piece::Ours(ours) => text.push(ours),
                Piece::Theirs(theirs, at) => text.push_copy(theirs, *at),
                Piece::Decoded(theirs, at) => text.push_at(theirs, *at),
                Piece::Literal(literal) => text.push(&quoted_text(literal, self.dialect)),
                Piece::Name(name, at) => text.push_at(&quoted_in_layer(name, self.dialect), *at),
                Piece::Source(source) => {
                    let alias = self.aliases.get(*source).map_or("NULL", String::as_str);
                    match sql.0.get(position + 1) {
                        Some(Piece::Theirs(_, at)) => text.push_at(alias, at.plus(1)),
                        _ => text.push(alias),
                    }
                }
                Piece::Column(source, name, at) => match self.aliases.get(*source) {
                    Some(alias) => text.push_at(&format!("{alias}.{}", quoted_in_layer(name, self.dialect)), *at),
                    None => text.push("NULL"),
                },
                Piece::Field(..) | Piece::Rows(_) if !matches!(self.view.body, Body::Fields) => text.push("NULL"),
                Piece::Field(view, name, at) => self.write_field(*view, name, *at, subject, &mut text),
                Piece::Rows(view) if *view == self.id => text.push("1"),
                Piece::Rows(view) => {
                    let other = self.other(*view);
                    text.push(&format!("__other_{other}.__row"));
                }
                Piece::UnknownTable => text.push(&self.unknown_table()),
                Piece::View(view) => {
                    let (number, _) = self.tables.insert_full(self.named.names[*view].clone());
                    text.push(&Layer::placeholder(number));
                }
            }
        }
        text
    }

    /// The position of another view among those that it reads.
    fn other(&mut self, view: ViewId) -> usize {
        let entry = self.others.entry(view);
        let position = entry.index();
        entry.or_default();
        self.last_other = self.last_other.max(Some(position));
        position
    }

    fn write_field(&mut self, view: ViewId, name: &str, at: At, subject: &str, text: &mut PlacedText) {
        let owner = &self.named.definitions.views[view];
        let position = self.named.field_position(view, name);
        let Some(position) = position.filter(|position| view == self.id || !owner.fields[*position].is_hidden) else {
            self.problems.push(Problem::unknown_field(subject, &owner.name[1], name, at).in_view(self.id));
            return text.push("NULL");
        };
        if view != self.id {
            let other = self.other(view);
            let entry = self.others[other].entry(owner.fields[position].name.as_str().into());
            text.push_at(&format!("__other_{other}.__field_{}", entry.index()), at);
            entry.or_insert(at);
            return;
        }
        if self.depth < MAX_DEPTH {
            self.work_out(position);
        }
        let problem = match &self.values[position] {
            Progress::Done(value)
                if text.text.len() + value.text.len() <= MAX_FIELD_BYTES && self.copied_bytes <= MAX_VIEW_BYTES =>
            {
                self.copied_bytes += value.text.len();
                // The field may name any of the other views so far.
                if value.text.contains("__other_") {
                    self.last_other = self.others.len().checked_sub(1);
                }
                return text.append(value);
            }
            Progress::Started => Problem::unsupported(subject, &format!("it is defined by itself, through {name}"), at),
            Progress::Done(_) | Progress::NotStarted => {
                let detail = format!(
                    "with the fields that it names written out, a field is limited to {MAX_FIELD_BYTES} bytes and {MAX_DEPTH} levels"
                );
                Problem::new(DiagnosticCode::LimitExceeded, subject, &detail, at)
            }
        };
        self.problems.push(problem.in_view(self.id));
        text.push("NULL");
    }
}
