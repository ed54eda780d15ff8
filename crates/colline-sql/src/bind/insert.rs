//! Binds inserts: which output fills which column.

use std::rc::Rc;

use colline_graph::{Certainty, DiagnosticCode};

use super::row::{Row, Slot};
use super::scope::{From, Scope, Source};
use super::tail::{Claim, TailKind};
use super::{Binder, Bound, Filled};
use crate::name::Name;
use crate::plan::{Column, ColumnId, Dataset, Definition, Expr, Mode, RelationId, Scan};
use crate::schema::Schema;
use crate::span::Span;
use crate::syntax::{
    Body, Destination, Insert, InsertArm, Path, Query, Returning, TableName, Upsert, Write, WriteKind,
};

/// How a row is matched to a table's columns when none are listed.
#[derive(Clone, Copy, Default)]
pub(super) struct Fill<'f> {
    pub by_name: bool,
    /// The row is VALUES, whose columns' names say nothing of the table's.
    pub is_unnamed: bool,
    pub partitions: &'f [(Path, bool)],
    pub overwrite: bool,
}

impl Binder<'_> {
    /// Binds a data-changing statement. Gives the rows of its RETURNING, if they go to an enclosing query.
    pub(super) fn data_change(&mut self, write: &Write, scope: &Scope) -> Option<Bound> {
        self.plan.actions.push(crate::plan::Action { words: write.kind.words().into(), assigned: Vec::new() });
        let changed = match &write.kind {
            WriteKind::Insert(insert) => {
                self.in_clause("INSERT", |binder| binder.insert(insert, !write.returning.is_empty(), scope))
            }
            WriteKind::InsertMany(arms, source) => {
                self.in_clause("INSERT", |binder| binder.insert_many(arms, source, scope))
            }
            WriteKind::Update(update) => self.in_clause("UPDATE", |binder| binder.update(update, scope)),
            WriteKind::Delete(delete) => self.in_clause("DELETE", |binder| binder.delete(delete, scope)),
            WriteKind::Merge(merge) => self.in_clause("MERGE", |binder| binder.merge(merge, scope)),
        };
        let mut returned = None;
        for Returning { items, into } in &write.returning {
            let from = self.returned_rows(&changed);
            let bound = Bound {
                relation: from.relation,
                row: self.in_clause("RETURNING", |binder| binder.outputs(items, &scope.inner(&from))),
            };
            match into {
                Some(into) => _ = self.deliver(into, &bound, Fill::default()),
                None => returned = Some(bound),
            }
        }
        returned
    }

    fn insert(&mut self, insert: &Insert, has_returning: bool, scope: &Scope) -> Changed {
        let (source, tables) = self.query_with_from(&insert.source, scope, None);
        let is_unnamed = matches!(insert.source.body, Body::Values(_));
        let fill =
            Fill { by_name: insert.by_name, is_unnamed, partitions: &insert.partitions, overwrite: insert.overwrite };
        let columns = match (&insert.into, &insert.starred) {
            (Destination::Table(table, _), Some(star)) => {
                let into = Destination::Table(table.clone(), self.starred_targets(table, star));
                self.deliver(&into, &source, fill)
            }
            (Destination::Table(table, listed), None) if self.insert_through_cte(table, listed, &source) => Vec::new(),
            (into, _) => self.deliver(into, &source, fill),
        };
        let table = match &insert.into {
            // A scan costs as much as the table is wide, so it is made only for a clause that reads the target.
            Destination::Table(table, _) if has_returning || insert.upsert.is_some() => table,
            _ => return Changed::nothing(self.no_tables()),
        };
        let target = self.scan_table(table, true, false);
        let target = insert.alias.iter().fold(target, |target, alias| target.renamed(alias.clone()));
        let from = From { relation: source.relation, ..From::of(target) };
        if let Some(upsert) = &insert.upsert {
            self.upsert(upsert, columns, &source.row, &from, tables.as_ref(), scope);
        }
        Changed { from, target: Some(0), is_rewritten: true }
    }

    /// The columns of a table that a star lists. There are none if the table's columns are not known.
    fn starred_targets(&mut self, table: &TableName, star: &crate::syntax::Star) -> Vec<Path> {
        let target = From::of(self.scan_table(table, true, false));
        let row = Row::from(self.star(star, &Scope::new(&target, None)));
        if !row.is_closed() {
            return Vec::new();
        }
        row.known().map(|(name, _)| Path::placed(name.clone(), star.span())).collect()
    }

    fn upsert(
        &mut self,
        upsert: &Upsert,
        proposed: Vec<Filled>,
        inserted: &Row,
        target: &From,
        tables: Option<&From>,
        outer: &Scope,
    ) {
        let proposed_names: Vec<Name> = proposed.iter().map(|filled| filled.name.clone()).collect();
        let mut slots: Vec<Slot> = Vec::new();
        for Filled { name, column, .. } in proposed {
            slots.push(if name.is_star() {
                self.add_tail(TailKind::Every(column), Claim::Table)
            } else {
                Slot::Known(name, column)
            });
        }
        self.record_proposed(&mut slots, &target.row);
        let alias = upsert.row_alias.as_ref();
        let mut slots = self.with_column_names(slots.into(), alias.map_or(&[], |alias| &alias.columns)).into_slots();
        // A column that the insert leaves out is proposed as its default.
        let default = self.computed(Name::star(), Expr::engine_value("DEFAULT"));
        slots.push(self.add_tail(TailKind::Every(default), Claim::Weak));
        let name = alias.and_then(|alias| alias.name.clone()).unwrap_or(Name::loose("excluded"));
        let proposed = Source::unnamed(target.relation, slots.into()).renamed(name);

        // MySQL also sees the tables of the query, and the names that a row alias lists.
        let mut beside = tables.cloned().unwrap_or_else(|| self.no_tables());
        if alias.is_some_and(|alias| !alias.columns.is_empty()) {
            beside.row = Rc::new(proposed.row.known().map(|(name, id)| Slot::Known(name.clone(), id)).collect());
        }
        self.proposed_row = Some(proposed.row.clone());
        beside.sources.push(proposed);
        let beside_scope = outer.inner(&beside);
        let scope = beside_scope.inner(target);
        self.exprs(&upsert.keys, &scope);
        let rows = upsert
            .conditions
            .iter()
            .fold(target.relation, |rows, condition| self.filtered(rows, condition, &scope, "ON CONFLICT"));
        let mut assigned = self.assignments(&upsert.assignments, &target.sources, &scope);
        if !inserted.is_closed()
            && proposed_names.iter().any(Name::is_star)
            && let Some((table, _)) = assigned.first().cloned()
        {
            let copied =
                self.copied_by_star(assigned.iter().map(|(_, filled)| &filled.name), &proposed_names, inserted);
            assigned.extend(copied.into_iter().map(|filled| (table.clone(), filled)));
        }
        self.write_assigned(assigned, rows);
        self.proposed_row = None;
    }

    fn insert_many(&mut self, arms: &[InsertArm], source: &Query, outer: &Scope) -> Changed {
        let source = self.query(source, outer);
        let from = From::of(Source::unnamed(source.relation, source.row.clone()));
        let scope = outer.inner(&from);
        // Under INSERT FIRST and ELSE, the conditions before an arm choose its rows too.
        let mut relation = source.relation;
        for arm in arms {
            relation =
                arm.condition.iter().fold(relation, |rows, condition| self.filtered(rows, condition, &scope, "WHEN"));
            let row = match &arm.values {
                Some(items) => self.outputs(items, &scope),
                None => source.row.clone(),
            };
            self.deliver(&arm.into, &Bound { relation, row }, Fill::default());
        }
        Changed::nothing(from)
    }

    /// Writes the rows, and gives the columns that they fill.
    fn deliver(&mut self, into: &Destination, rows: &Bound, fill: Fill) -> Vec<Filled> {
        let (target, columns) = match into {
            Destination::Table(table, listed) => (self.dataset(table), self.fill(table, listed, rows, fill)),
            Destination::Files(files) => (Dataset::Files(files[..].into()), self.by_own_names(&rows.row)),
            Destination::Variables(targets) => {
                self.fill_variables(targets, rows);
                return Vec::new();
            }
            Destination::Nowhere => {
                self.dropped_rows = Some(rows.relation);
                return Vec::new();
            }
        };
        self.write(target, rows.relation, columns.clone(), if fill.overwrite { Mode::Replace } else { Mode::Amend });
        columns
    }

    /// The scan whose unknown columns are all that the row has.
    fn lone_scan(&self, row: &Row) -> Option<Scan> {
        let [Slot::Tail(tail)] = row.slots() else { return None };
        self.plan.scan(self.tail_scan(*tail)?).cloned()
    }

    /// The listed columns, else the known table's by position, else columns named as the query names them.
    pub(super) fn fill(&mut self, table: &TableName, listed: &[Path], rows: &Bound, fill: Fill) -> Vec<Filled> {
        self.at(table.path.span(), |binder| binder.filled_columns(table, listed, rows, fill))
    }

    fn filled_columns(&mut self, table: &TableName, listed: &[Path], rows: &Bound, fill: Fill) -> Vec<Filled> {
        let schema = self.table(table).schema.as_deref();
        let is_static =
            |name: &Name| fill.partitions.iter().any(|(path, is_constant)| *is_constant && path.last().matches(name));
        let scan = self.scan(self.dataset(table), Some(&Schema::default()), true, false).relation;
        fill.partitions.iter().for_each(|(path, _)| _ = self.target_column(table, scan, path));
        let dynamic = fill.partitions.iter().filter(|(_, is_constant)| !is_constant).map(|(path, _)| path);
        let mut targets: Vec<(Name, Option<Span>)> =
            match schema.filter(|schema| schema.is_closed() && !schema.columns.is_empty()) {
                _ if !listed.is_empty() => {
                    let unlisted = dynamic.filter(|path| !listed.iter().any(|other| other.last().matches(path.last())));
                    listed
                        .iter()
                        .chain(unlisted)
                        .map(|path| (self.target_column(table, scan, path), Some(path.span())))
                        .collect()
                }
                Some(schema) if fill.by_name => {
                    return self.fill_by_name(schema.columns.iter().map(|column| &column.name), &rows.row);
                }
                Some(schema) => {
                    let is_short = rows.row.is_closed() && rows.row.slots().len() < schema.columns.len();
                    schema
                        .columns
                        .iter()
                        .filter(|column| !(column.is_hidden || (is_short && column.automatic)))
                        .map(|column| (column.name.clone(), None))
                        .collect()
                }
                None => return self.fill_unknown(&rows.row, dynamic.collect(), fill),
            };
        targets.retain(|(name, _)| !is_static(name));
        // A row that has a value for each column no longer fits once one of them is dropped.
        if listed.is_empty() && rows.row.is_closed() && rows.row.slots().len() == targets.len() {
            for (name, _) in &targets {
                let stored = Definition::Stored { scan, name: name.text.clone(), certainty: Certainty::Exact };
                let column = self.plan.add_column(name.clone(), stored);
                self.note_naming(column, name, self.place);
            }
        }
        // PostgreSQL lets `(xs[1], xs[2])` name one column twice.
        let is_whole =
            |path: &&Path| path.parts.len() == 1 && self.script.as_bytes().get(path.span().end as usize) != Some(&b'[');
        let whole_columns: Vec<&Path> = listed.iter().filter(is_whole).collect();
        self.check_distinct_names(whole_columns.into_iter().map(|path| (path.last(), path.span())));
        let may_be_short = self.rules.takes_short_rows || !self.rules.is_strict || !fill.partitions.is_empty();
        self.fill_by_position(targets, &rows.row, !listed.is_empty() || !may_be_short, &table.path)
    }

    pub(super) fn fill_by_name<'n>(&mut self, names: impl Iterator<Item = &'n Name>, row: &Row) -> Vec<Filled> {
        let mut filled = Vec::new();
        for name in names {
            if let Some(column) = self.in_row(row, name) {
                filled.push(Filled { name: name.clone(), column, span: row.span_of(name).unwrap_or(self.place) });
            }
        }
        filled
    }

    /// Each target is a column's name, and its span if the statement lists it.
    pub(super) fn fill_by_position(
        &mut self,
        targets: Vec<(Name, Option<Span>)>,
        row: &Row,
        is_exact: bool,
        table: &Path,
    ) -> Vec<Filled> {
        let (width, reads_files) =
            (row.slots().len(), matches!(self.lone_scan(row), Some(Scan { dataset: Dataset::Files(_), .. })));
        if row.is_closed() && width > 0 && (width > targets.len() || (is_exact && width < targets.len())) {
            self.report(
                DiagnosticCode::WrongWidth,
                table,
                format!("the row's width is {width}, and the target's is {}", targets.len()),
            );
        }
        let columns = self.by_position(row, targets.len(), true);
        // A star over something that we do not model has been reported already.
        let is_unplaced = |id: &ColumnId| match self.plan.column(*id) {
            Column { name, definition: Definition::Guess(_, among), .. } if name.is_star() => {
                !matches!(self.plan.column(among[0]).definition, Definition::Unknown) && !self.is_one_value(among)
            }
            _ => false,
        };
        let guesses = columns.iter().enumerate().filter(|(at, id)| *at == 0 || columns[at - 1] != **id);
        if !reads_files && guesses.map(|(_, id)| id).any(is_unplaced) {
            let star = row.span_of(&Name::star()).unwrap_or(table.span());
            self.report_at(
                DiagnosticCode::UnknownStar,
                colline_graph::marker::STAR,
                star,
                "the star's columns are not known, so they cannot be matched to the target's by position",
            );
        }
        let count = targets.len();
        let ends = row.known_ends();
        let mut filled = Vec::with_capacity(count);
        for (position, ((name, listed), column)) in targets.into_iter().zip(columns).enumerate() {
            let span = listed.or_else(|| row.span_at(position, count, ends)).unwrap_or(self.place);
            filled.push(Filled { name, column, span });
        }
        filled
    }

    /// Whether the columns behind a star all have the same sources, as those of a function do, so that their order is no matter.
    fn is_one_value(&self, stars: &[ColumnId]) -> bool {
        let [star] = *stars else { return false };
        let mut pending = vec![star];
        let mut seen = rustc_hash::FxHashSet::default();
        while let Some(id) = pending.pop() {
            match &self.plan.column(id).definition {
                Definition::Stored { name, .. } if *name == colline_graph::marker::STAR => return false,
                Definition::Set(..) | Definition::Merged(_) if self.plan.column(id).name.is_star() => return false,
                definition if seen.insert(id) => definition.for_each_input(&mut |input| pending.push(input)),
                _ => {}
            }
        }
        true
    }

    /// The table's columns are not known, so the names are inferred. Dynamic partitions take the last outputs.
    fn fill_unknown(&mut self, row: &Row, partitions: Vec<&Path>, fill: Fill) -> Vec<Filled> {
        let mut columns = self.by_own_names(row);
        for Filled { name, column, .. } in &mut columns {
            if fill.is_unnamed {
                *name = Name::star();
            } else if !fill.by_name && !name.is_star() {
                *column = self.plan.add_column(name.clone(), Definition::Guess(Certainty::Inferred, vec![*column]));
            }
        }
        let named = columns.iter_mut().rev().take_while(|filled| !filled.name.is_star());
        named.zip(partitions.iter().rev()).for_each(|(filled, partition)| filled.name = partition.last().clone());
        columns
    }

    /// The column that a listed name is, spelled as the table spells it. A qualifier or a field is dropped.
    fn target_column(&mut self, table: &TableName, scan: RelationId, path: &Path) -> Name {
        let schema = self.table(table).schema.as_deref();
        let known = |name: &Name| schema.and_then(|schema| Some(schema.columns[schema.position(name)?].name.clone()));
        let name = known(path.last())
            .filter(|_| path.parts.len() == 1)
            .or_else(|| path.parts.iter().find_map(known))
            .unwrap_or_else(|| {
                if schema.is_some_and(|schema| schema.is_closed() && !schema.columns.is_empty())
                    && !self.rules.hidden_columns.iter().any(|hidden| path.last().is(hidden))
                {
                    self.report(
                        DiagnosticCode::UnknownColumn,
                        path,
                        format!("{} has no such column", self.table(table).node),
                    );
                }
                path.last().clone()
            });
        let column = self.plan.add_column(
            name.clone(),
            Definition::Stored { scan, name: name.text.clone(), certainty: Certainty::Exact },
        );
        self.note_naming(column, &name, path.span());
        name
    }

    /// What RETURNING and OUTPUT see: the target as it is afterwards, which is also `inserted` and `new`,
    /// and as it was before, which is `deleted` and `old`.
    fn returned_rows(&mut self, changed: &Changed) -> From {
        let mut from = changed.from.clone();
        let Some(before) = changed.target.map(|index| from.sources[index].clone()) else { return from };
        let after = match self.plan.scan(before.relation).cloned().filter(|_| changed.is_rewritten) {
            Some(Scan { dataset, .. }) => {
                let schema = self
                    .tables
                    .iter()
                    .find(|table| matches!(dataset, Dataset::Table(id, _) if id == table.id))
                    .and_then(|table| table.schema.as_deref());
                let span = self.plan.relation(before.relation).span.unwrap_or(self.place);
                let scanned = self.at(span, |binder| binder.scan(dataset, schema, true, true));
                Source { row: scanned.row, relation: scanned.relation, ..before.clone() }
            }
            None => before.clone(),
        };
        from.sources[changed.target.unwrap_or(0)] = after.clone();
        from.row = Rc::new(from.sources.iter().flat_map(|source| source.row.slots()).cloned().collect());
        for (name, source) in [("inserted", &after), ("new", &after), ("deleted", &before), ("old", &before)] {
            if !from.sources.iter().any(|other| other.answers_to(&[Name::loose(name)])) {
                from.sources.push(source.clone().renamed(Name::loose(name)));
            }
        }
        from
    }
}

/// The tables of a data-changing statement, for its RETURNING.
pub(super) struct Changed {
    pub from: From,
    /// Which of the sources is changed.
    pub target: Option<usize>,
    /// The returned rows are new ones, not those that a DELETE found.
    pub is_rewritten: bool,
}

impl Changed {
    fn nothing(from: From) -> Self {
        Self { from, target: None, is_rewritten: false }
    }
}
