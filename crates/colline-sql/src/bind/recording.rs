//! Notes what an editor needs and lineage does not: where each name is given, and what a place can see.
//!
//! In a plan, `a AS b` has the column of `a`. While recording, each select item gets a copy of its own, so that a
//! reference can be followed from name to name. Nothing is derived from such a plan.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Binder;
use super::row::{Row, Slot};
use super::scope::{From, Scope, Source};
use crate::name::Name;
use crate::names::CURSOR;
use crate::plan::{ColumnId, Definition, RelationId};
use crate::problem::Offset;
use crate::span::Span;
use crate::syntax::{Constraint, Cte, JoinKind, Path, Reference, SelectItem};

#[derive(Default)]
pub(crate) struct Recording {
    /// By the copy that each has.
    pub items: BTreeMap<ColumnId, Item>,
    /// For each dotted name, the position of the part that names the column.
    pub column_parts: FxHashMap<Span, usize>,
    /// Each dotted name that starts with a table, and that table's rows.
    pub qualified: Vec<(Span, RelationId)>,
    pub ctes: Vec<RecordedCte>,
    /// For each use of a CTE, where it is and where the CTE's name is.
    pub cte_uses: BTreeMap<RelationId, (Span, Span)>,
    pub stars: Vec<(Span, RecordedRow)>,
    pub joins: Vec<UsingJoin>,
    /// The columns that give their names to those of a table.
    pub naming_columns: FxHashSet<ColumnId>,
    /// What the name at the cursor could be, each row with the name of its table.
    pub visible: Option<Vec<(Option<Name>, RecordedRow)>>,
}

#[derive(Clone, Copy)]
pub(crate) enum Item {
    /// The select item at this span has an alias.
    Aliased(Span),
    /// It is a name alone.
    Bare(Span),
    /// It is an expression with no alias.
    Unnamed(Span),
    /// Its name is in the first list of names after this offset.
    Listed(Offset),
    /// It takes the place and the name of this column, as a star's REPLACE does.
    Replaces(ColumnId),
}

#[derive(Default)]
pub(crate) struct RecordedRow {
    pub known: Vec<(Name, ColumnId)>,
    /// The star of each tail.
    pub tails: Vec<ColumnId>,
}

pub(crate) struct RecordedCte {
    pub name: Span,
    pub end: Offset,
    pub row: RecordedRow,
}

pub(crate) struct UsingJoin {
    pub kind: JoinKind,
    pub span: Span,
    pub keys: Vec<(Span, [KeySide; 2])>,
}

pub(crate) struct KeySide {
    pub column: ColumnId,
    /// The name of its table in FROM, whether that is an alias, and its rows.
    pub source: Option<(Name, bool, RelationId)>,
}

impl Binder<'_> {
    /// The column as `item` gives it.
    pub(super) fn record_item(&mut self, column: ColumnId, name: &Name, item: Item) -> ColumnId {
        let Some(recording) = &mut self.recording else { return column };
        // The copy is of no CTE, so any relation will do.
        let copy = Definition::Copy { of: self.plan.original(column), via: column, reuse: 0.into() };
        let copy = self.plan.add_column(name.clone(), copy);
        recording.items.insert(copy, item);
        copy
    }

    pub(super) fn record_select_item(&mut self, column: ColumnId, name: &Name, written: &SelectItem) -> ColumnId {
        let item = match written.expr.as_reference() {
            _ if !written.aliases.is_empty() => Item::Aliased(written.span()),
            Some(Reference::Name(_)) => Item::Bare(written.span()),
            _ => Item::Unnamed(written.span()),
        };
        self.record_item(column, name, item)
    }

    /// The row that an upsert proposes has the target's names, whichever of them the insert gives values.
    pub(super) fn record_proposed(&mut self, proposed: &mut Vec<Slot>, target: &Row) {
        if self.recording.is_none() {
            return;
        }
        for slot in proposed.iter_mut() {
            if let Slot::Known(name, value) = slot
                && let Some(stored) = self.in_row(target, name)
            {
                *value = self.record_item(*value, name, Item::Replaces(stored));
            }
        }
        let given = Row::from(proposed.clone());
        let others = target.known().filter(|(name, _)| given.find(name).is_empty());
        proposed.extend(others.map(|(name, stored)| Slot::Known(name.clone(), stored)));
    }

    /// What a key names that is spelled as an output is. `GROUP BY a` means the table's `a`, where `ORDER BY a` means the output.
    pub(super) fn named_by_key(&self, output: ColumnId) -> ColumnId {
        let item = self.recording.as_ref().and_then(|recording| recording.items.get(&output));
        match (item, &self.plan.column(output).definition) {
            (Some(Item::Bare(_)), Definition::Copy { via, .. }) if self.clause == "GROUP BY" => *via,
            _ => output,
        }
    }

    /// Notes that the first `used` parts of the path name a column.
    pub(super) fn record_path(&mut self, path: &Path, used: usize, scope: &Scope) {
        let Some(recording) = &mut self.recording else { return };
        recording.column_parts.insert(path.span(), used - 1);
        let qualifier = &path.parts[..used - 1];
        if !qualifier.is_empty() {
            recording.qualified.extend(scope.sources(qualifier).first().map(|source| (path.span(), source.relation)));
        }
        self.record_cursor(path, scope);
    }

    /// If the path ends at the cursor, notes what could stand there.
    pub(super) fn record_cursor(&mut self, path: &Path, scope: &Scope) {
        if self.recording.is_none() || !path.last().is(CURSOR) {
            return;
        }
        let qualifier = &path.parts[..path.parts.len() - 1];
        let mut sources: Vec<&Source> = scope.sources(qualifier).into_vec();
        let mut visible = Vec::new();
        if qualifier.is_empty() {
            sources = scope.outwards().flat_map(|scope| &scope.from.sources).collect();
            let aliases = scope.aliases.borrow().clone();
            let seen = aliases.into_iter().filter(|alias| scope.alias(&alias.name).is_some());
            let known = seen.map(|alias| (alias.name, alias.column)).collect();
            visible.push((None, RecordedRow { known, tails: Vec::new() }));
        }
        for source in sources {
            visible.push((source.name.last().cloned(), self.recorded_row(source.row.slots())));
        }
        if let Some(recording) = &mut self.recording {
            recording.visible = Some(visible);
        }
    }

    fn recorded_row(&mut self, slots: &[Slot]) -> RecordedRow {
        let mut row = RecordedRow::default();
        for slot in slots {
            match slot {
                Slot::Known(name, column) => row.known.push((name.clone(), *column)),
                Slot::Tail(tail) => row.tails.push(self.tail_star(*tail)),
            }
        }
        row
    }

    pub(super) fn record_star(&mut self, span: Span, slots: &[Slot]) {
        let Some(mut recording) = self.recording.take() else { return };
        recording.stars.push((span, self.recorded_row(slots)));
        self.recording = Some(recording);
    }

    pub(super) fn record_cte(&mut self, cte: &Cte, row: &Row) {
        let Some(mut recording) = self.recording.take() else { return };
        recording.ctes.push(RecordedCte { name: cte.span, end: cte.query.end, row: self.recorded_row(row.slots()) });
        self.recording = Some(recording);
    }

    /// `keys` has the span of each name in USING, and its column on each side.
    pub(super) fn record_using(
        &mut self,
        kind: JoinKind,
        constraint: &Constraint,
        sides: [&From; 2],
        keys: impl Iterator<Item = (Span, [ColumnId; 2])>,
    ) {
        if self.recording.is_none() || constraint.using.is_empty() {
            return;
        }
        let mut join = UsingJoin { kind, span: constraint.span, keys: Vec::new() };
        for (span, [left, right]) in keys {
            join.keys.push((span, [self.key_side(left, sides[0]), self.key_side(right, sides[1])]));
        }
        if let Some(recording) = &mut self.recording {
            recording.joins.push(join);
        }
    }

    fn key_side(&self, key: ColumnId, side: &From) -> KeySide {
        // The key of an earlier USING has the value of its first table's.
        let mut column = key;
        let is_of = |column: ColumnId, source: &Source| source.row.known().any(|(_, known)| known == column);
        while let Definition::Merged(columns) = &self.plan.column(column).definition
            && let Some(first) = columns.first()
            && !side.sources.iter().any(|source| is_of(column, source))
        {
            column = *first;
        }
        let scan = self.plan.stored(column).map(|(scan, _)| scan);
        let source = match &side.sources[..] {
            [only] => Some(only),
            several => several.iter().find(|source| is_of(column, source) || Some(source.relation) == scan),
        };
        let source = source.and_then(|source| Some((source.name.last()?.clone(), source.has_alias, source.relation)));
        KeySide { column: key, source }
    }
}
