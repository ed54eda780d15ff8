//! Turns what the binder has recorded of one statement into the names of its file.

use colline_graph::{ColumnRef, Text, last_part, marker};
use rustc_hash::{FxHashMap, FxHashSet};

use super::spelling::spelled;
use super::{
    CreatedTable, Extent, FileNames, Link, Local, LocalForm, Meaning, NamedCte, Occurrence, RowColumn, Usage, Using,
    UsingKey,
};
use crate::bind::{Item, KeySide, RecordedRow, Recording};
use crate::name::Name;
use crate::parse::{Word, without_credentials, words};
use crate::plan::{ColumnId, Dataset, Definition, Plan, RelationId};
use crate::rules::Rules;
use crate::schema::{ResolvedTable, Schema, TableId};
use crate::span::Span;
use crate::syntax::{JoinKind, Matching, Statement, StatementKind};

pub(crate) struct Collector<'c> {
    pub names: &'c mut FileNames,
    pub text: &'c str,
    pub rules: &'static Rules,
    /// Places a range of `text` in the user's file.
    pub extent: &'c dyn Fn(Span) -> Extent,
    pub statement: &'c Statement,
    pub tables: &'c [ResolvedTable],
    /// The tables that the statement creates or changes, as they are afterwards.
    pub schemas: &'c [(TableId, Schema)],
    pub plan: &'c Plan,
    pub recording: &'c Recording,
}

/// The position among the file's locals of each item of one statement.
type Locals = FxHashMap<ColumnId, usize>;

impl Collector<'_> {
    pub(crate) fn collect(mut self) {
        let recording = self.recording;
        let locals: Locals = recording.items.keys().copied().zip(self.names.locals.len()..).collect();
        let all_words = self.words(Span::new(self.statement.at, self.statement.end));
        for (column, item) in &recording.items {
            self.add_local(*column, *item, &locals, &all_words);
        }
        self.add_references(&locals);
        self.add_tables();
        self.add_ctes(&locals);
        self.add_qualifiers();
        self.add_joins(&locals);
        self.add_outputs(&locals);
        self.add_declarations(&all_words);
        for (span, row) in recording.stars.iter().filter(|(span, _)| span.end > span.start) {
            let star = ((self.extent)(*span), self.row(row, &locals));
            self.names.stars.push(star);
        }
        if let Some(rows) = &recording.visible {
            let listed = |(table, row): &(Option<Name>, RecordedRow)| {
                (table.as_ref().map(|name| name.text.clone()), self.row(row, &locals))
            };
            self.names.visible = Some(rows.iter().map(listed).collect());
        }
    }

    pub(super) fn words(&self, span: Span) -> Vec<Word> {
        words(self.text, span, self.rules)
    }

    pub(super) fn written(&self, span: Span) -> &str {
        self.text.get(span.start as usize..span.end as usize).unwrap_or_default()
    }

    pub(super) fn add(&mut self, span: Span, meaning: Meaning, usage: Usage) {
        let occurrence = Occurrence { extent: (self.extent)(span), written: self.written(span).into(), meaning, usage };
        self.names.occurrences.push(occurrence);
    }

    /// Where a column's name comes from: the nearest select items, or else stored columns.
    fn links(&self, column: ColumnId, locals: &Locals) -> Vec<Link> {
        let mut links = Vec::new();
        let mut pending = vec![column];
        let mut seen = FxHashSet::default();
        while let Some(id) = pending.pop() {
            if !seen.insert(id) {
                continue;
            }
            if let Some(position) = locals.get(&id) {
                links.push(Link::Local(*position));
                continue;
            }
            let column = self.plan.column(id);
            match &column.definition {
                Definition::Stored { scan, name, .. } => {
                    links.extend(self.table_of(*scan).map(|table| Link::Stored(ColumnRef::new(table, name))));
                }
                Definition::Copy { via: inner, .. } | Definition::Except(inner, _) => pending.push(*inner),
                Definition::Recursive(inner) => pending.extend(*inner),
                Definition::Set(operator, arms) if operator.matching == Matching::Position => {
                    pending.extend(arms.first());
                }
                Definition::Merged(sides) if !column.name.is_star() => pending.extend(sides.first()),
                Definition::Set(_, all) | Definition::Merged(all) | Definition::Guess(_, all) => {
                    pending.extend(all.iter().rev());
                }
                // The key of a FULL JOIN has the name of what it reads, and in PostgreSQL so has `a::date`.
                Definition::Computed { expr, .. } => expr.for_each_column(&mut |input| {
                    if self.plan.column(input).name.matches(&column.name) {
                        pending.push(input);
                    }
                }),
                Definition::Unknown => {}
            }
        }
        links
    }

    fn table_of(&self, scan: RelationId) -> Option<&Text> {
        if let Dataset::Table(_, table) = &self.plan.scan(scan)?.dataset { Some(table) } else { None }
    }

    fn data_type(&self, column: ColumnId) -> Option<Text> {
        self.plan.types.of(column).spelling(&self.rules.types)
    }

    fn add_local(&mut self, column: ColumnId, item: Item, locals: &Locals, all_words: &[Word]) {
        let plan = self.plan;
        let name = &plan.column(column).name;
        let value = if let Definition::Copy { via, .. } = plan.column(column).definition { via } else { column };
        let mut local = Local {
            name: name.text.clone(),
            form: LocalForm::Unaliased,
            extent: Extent { is_verbatim: false, ..(self.extent)(Span::empty(self.statement.at)) },
            alias_at: None,
            named_after: Vec::new(),
            reads: Vec::new(),
            sql: None,
            data_type: self.data_type(column),
        };
        match &plan.column(value).definition {
            Definition::Computed { expr, .. } => {
                expr.for_each_column(&mut |input| local.reads.extend(self.links(input, locals)));
            }
            _ => local.reads = self.links(value, locals),
        }
        let mut alias = None;
        match item {
            Item::Aliased(span) => {
                local.form = LocalForm::Aliased;
                local.sql = Some(without_credentials(self.written(span), self.rules));
                alias = self.alias_in(span, name);
            }
            Item::Listed(after) => {
                local.form = LocalForm::Aliased;
                let later = &all_words[all_words.partition_point(|word| word.span.start < after)..];
                let is_listed = |pair: &&[Word]| {
                    pair[1].is(name) && ["(", ",", "as"].contains(&&*self.written(pair[0].span).to_lowercase())
                };
                alias = later.windows(2).find(is_listed).map(|pair| pair[1].span);
            }
            Item::Bare(span) | Item::Unnamed(span) => {
                local.named_after = self.links(value, locals);
                let words = self.words(span);
                let named = words.iter().rfind(|word| word.is(name)).map(|word| word.span);
                local.extent = (self.extent)(named.unwrap_or(span));
                let last = words.last().map(|word| (self.extent)(word.span));
                local.alias_at = last.filter(|last| last.is_verbatim).map(|last| last.end);
                if let Item::Unnamed(_) = item {
                    local.sql = Some(without_credentials(self.written(span), self.rules));
                }
            }
            Item::Replaces(replaced) => local.named_after = self.links(replaced, locals),
        }
        if let Some(alias) = alias {
            local.extent = (self.extent)(alias);
            self.add(alias, Meaning::Column(vec![Link::Local(self.names.locals.len())]), Usage::Definition);
        }
        self.names.locals.push(local);
    }

    /// An alias ends its item, or starts it as in T-SQL's `total = a + b`.
    fn alias_in(&self, item: Span, name: &Name) -> Option<Span> {
        let words = self.words(item);
        let is_prefix = match &words[..] {
            [first, mark, ..] if first.is(name) => match self.written(mark.span) {
                "=" => self.rules.transact,
                ":" => self.rules.prefix_aliases,
                _ => false,
            },
            _ => false,
        };
        if is_prefix { Some(words[0].span) } else { words.iter().rfind(|word| word.is(name)).map(|word| word.span) }
    }

    fn add_references(&mut self, locals: &Locals) {
        let table_names: FxHashSet<Span> =
            self.statement.mentions.iter().map(|mention| Span::new(mention.span.start, mention.span.end)).collect();
        let join_keys: FxHashSet<Span> =
            self.recording.joins.iter().flat_map(|join| &join.keys).map(|(span, _)| *span).collect();
        let plan = self.plan;
        // An INSERT with no list of columns is said to name them all, at its table's name.
        for naming in plan.namings.iter().filter(|naming| !table_names.contains(&naming.span)) {
            let name = Name::loose(&naming.name);
            let parts: Vec<Word> = self.words(naming.span).into_iter().filter(|word| word.name.is_some()).collect();
            let counted = self.recording.column_parts.get(&naming.span).and_then(|position| parts.get(*position));
            let Some(part) = counted.into_iter().chain(parts.iter().rev()).find(|part| part.is(&name)) else {
                continue;
            };
            let usage = if join_keys.contains(&naming.span) { Usage::JoinKey } else { Usage::Reference };
            self.add(part.span, Meaning::Column(self.links(naming.column, locals)), usage);
        }
    }

    fn add_tables(&mut self) {
        let statement = self.statement;
        let created = if let StatementKind::Create(create) = &statement.kind { Some(create.table.slot) } else { None };
        let cte_uses: FxHashSet<u32> = self.recording.cte_uses.values().map(|(span, _)| span.start).collect();
        for (slot, (mention, table)) in statement.mentions.iter().zip(self.tables).enumerate() {
            // In `COMMENT ON COLUMN t.a` the mention's span goes on past its parts.
            let words = self.words(Span::new(mention.span.start, mention.span.end));
            let last = words.iter().filter(|word| word.name.is_some()).take(mention.parts.len()).last();
            let span = Span::new(mention.span.start, last.map_or(mention.span.end, |last| last.span.end));
            let is_written = span.end > span.start;
            if Some(slot) == created && last_part(&table.node) != marker::RESULT {
                let whole = Extent {
                    start: (self.extent)(Span::empty(statement.at)).start,
                    end: (self.extent)(Span::new(statement.end.saturating_sub(1), statement.end)).end,
                    is_verbatim: true,
                };
                let start = Extent { end: whole.start, is_verbatim: false, ..whole };
                let name = if is_written { (self.extent)(span) } else { start };
                self.names.tables.push(CreatedTable { table: table.node.clone(), name, statement: whole });
            }
            if is_written && !mention.is_cte && !cte_uses.contains(&span.start) {
                let usage = if Some(slot) == created { Usage::Definition } else { Usage::Reference };
                self.add(span, Meaning::Table(table.node.clone()), usage);
            }
        }
    }

    fn add_ctes(&mut self, locals: &Locals) {
        let recording = self.recording;
        for cte in recording.ctes.iter().filter(|cte| cte.name.end > cte.name.start) {
            let extent = (self.extent)(cte.name);
            let end = (self.extent)(Span::new(cte.end.saturating_sub(1), cte.end)).end.max(extent.end);
            let named =
                NamedCte { name: self.written(cte.name).into(), extent, end, columns: self.row(&cte.row, locals) };
            self.names.ctes.push(named);
            self.add(cte.name, Meaning::Cte(extent), Usage::Definition);
        }
        for (place, name) in recording.cte_uses.values() {
            if let Some(word) = self.words(*place).first() {
                self.add(word.span, Meaning::Cte((self.extent)(*name)), Usage::Reference);
            }
        }
    }

    fn add_qualifiers(&mut self) {
        let recording = self.recording;
        for (span, rows) in &recording.qualified {
            let meaning = match (recording.cte_uses.get(rows), self.table_of(*rows)) {
                (Some((_, name)), _) => Meaning::Cte((self.extent)(*name)),
                (None, Some(table)) => Meaning::Table(table.clone()),
                (None, None) => continue,
            };
            let position = recording.column_parts.get(span).map_or(0, |column| column.saturating_sub(1));
            if let Some(word) = self.words(*span).iter().filter(|word| word.name.is_some()).nth(position) {
                self.add(word.span, meaning, Usage::Qualifier);
            }
        }
    }

    fn add_joins(&mut self, locals: &Locals) {
        for join in &self.recording.joins {
            let (Some((first, _)), Some((last, _))) = (join.keys.first(), join.keys.last()) else { continue };
            let words = self.words(join.span);
            let is_keyword =
                |word: &&Word| word.span.end <= first.start && self.written(word.span).eq_ignore_ascii_case("using");
            let Some(keyword) = words.iter().rfind(is_keyword) else { continue };
            let bracket = words.iter().find(|word| word.span.start >= last.end && self.written(word.span) == ")");
            let side = |side: &KeySide| (self.links(side.column, locals), self.qualifier(side));
            let key = |(span, sides): &(Span, [KeySide; 2])| UsingKey {
                extent: (self.extent)(*span),
                written: self.written(*span).into(),
                sides: sides.each_ref().map(side),
            };
            let using = Using {
                extent: (self.extent)(Span::new(keyword.span.start, bracket.map_or(last.end, |word| word.span.end))),
                is_full: join.kind == JoinKind::Full,
                keys: join.keys.iter().map(key).collect(),
            };
            self.names.joins.push(using);
        }
    }

    /// What a template calls a table can depend on its target, so only an alias or the file's own text will do.
    fn qualifier(&self, side: &KeySide) -> Option<String> {
        let (name, is_alias, rows) = side.source.as_ref()?;
        if *is_alias {
            return Some(spelled(name, self.rules));
        }
        let span = self.plan.relation(*rows).span?;
        let last = self.words(span).pop()?;
        if (self.extent)(span).is_verbatim { Some(self.written(last.span).into()) } else { None }
    }

    fn add_outputs(&mut self, locals: &Locals) {
        for write in &self.plan.writes {
            let (Dataset::Table(_, table) | Dataset::Result(table)) = &write.target else { continue };
            if last_part(table) == marker::RESULT {
                continue;
            }
            for (name, column) in &write.columns {
                let column = match &self.plan.column(*column).definition {
                    // An INSERT into a table that is not known is taken to keep its query's names.
                    Definition::Guess(_, among) if among.len() == 1 => among[0],
                    _ => *column,
                };
                if self.recording.naming_columns.contains(&column) {
                    let output = (ColumnRef::new(table, name), self.links(column, locals));
                    self.names.outputs.push(output);
                }
            }
        }
    }

    fn row(&self, row: &RecordedRow, locals: &Locals) -> Vec<RowColumn> {
        let star = Name::star();
        let known = row.known.iter().map(|(name, column)| (name, *column));
        let listed = |(name, column): (&Name, ColumnId)| RowColumn {
            name: name.text.clone(),
            spelling: spelled(name, self.rules),
            data_type: self.data_type(column),
            links: self.links(column, locals),
        };
        known.chain(row.tails.iter().map(|tail| (&star, *tail))).map(listed).collect()
    }
}
