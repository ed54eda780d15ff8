//! Where in a plan a column comes from, and the operators that it passes on the way up.

use colline_graph::{Certainty, ColumnRef, Text};

use super::tables::Maker;
use super::{Build, Composer};
use crate::plan::{ColumnId, Dataset, Definition, Plan, RelationId};

/// A column of a plan. With a name, it is the column of that name behind an unexpanded star.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Slot {
    pub column: ColumnId,
    pub name: Option<Text>,
}

/// An operator, and which of its inputs a value comes in by.
pub(super) type Hop = (RelationId, usize);

/// The way of a plain copy through one statement.
pub(super) struct Trail {
    /// From the top down.
    pub hops: Vec<Hop>,
    pub stored: ColumnRef,
}

impl From<ColumnId> for Slot {
    fn from(column: ColumnId) -> Self {
        Self { column, name: None }
    }
}

impl Slot {
    pub(super) fn at(&self, column: ColumnId) -> Self {
        Self { column, name: self.name.clone() }
    }

    /// The columns that certainly have its value: itself, or both sides of an inner join's USING.
    pub(super) fn members(&self, plan: &Plan) -> Vec<Self> {
        let (mut members, mut pending) = (Vec::new(), vec![self.column]);
        while let Some(id) = pending.pop() {
            match &plan.column(id).definition {
                Definition::Except(inner, names) if self.name.as_ref().is_none_or(|name| !names.contains(name)) => {
                    pending.push(*inner)
                }
                Definition::Merged(ids) if !plan.column(id).name.is_star() || ids.len() == 1 => {
                    pending.extend(ids.iter().rev())
                }
                Definition::Guess(Certainty::Exact, ids) => pending.extend(ids),
                _ => members.push(self.at(id)),
            }
        }
        members
    }

    /// The relation that first has the column. That of a set operation is its first arm's, and a join's has none.
    pub(super) fn anchor(&self, plan: &Plan) -> Option<RelationId> {
        let mut column = plan.column(self.column);
        loop {
            match &column.definition {
                Definition::Stored { scan, .. } => return Some(*scan),
                Definition::Copy { reuse, .. } => return Some(*reuse),
                Definition::Computed { .. } => return column.projection,
                Definition::Set(_, arms) => column = plan.column(*arms.first()?),
                _ => return None,
            }
        }
    }

    pub(super) fn stored(&self, plan: &Plan) -> Option<ColumnRef> {
        let Definition::Stored { scan, name, .. } = &plan.column(self.column).definition else { return None };
        let Dataset::Table(_, table) = &plan.scan(*scan)?.dataset else { return None };
        let is_star = *name == colline_graph::marker::STAR;
        Some(ColumnRef::new(table, if is_star { self.name.as_ref()? } else { name }))
    }
}

impl Build<'_> {
    /// What the query gives for a column of its table.
    pub(super) fn output(&self, name: &Text) -> Option<Slot> {
        let find = |wanted: &str| self.write.columns.iter().find(|(own, _)| *own == wanted).map(|(_, id)| *id);
        let behind_star = || Some(Slot { column: find(colline_graph::marker::STAR)?, name: Some(name.clone()) });
        find(name).map(Slot::from).or_else(behind_star)
    }
}

impl<'a> Composer<'a> {
    /// The operators above `bottom`, up to and with `top`, from the bottom up. There are none if it is not beneath.
    pub(super) fn hops(&self, statement: usize, bottom: RelationId, top: RelationId) -> Option<Vec<Hop>> {
        let (parents, mut hops, mut at) = (&self.facts(statement).parents, Vec::new(), bottom);
        while at < top {
            hops.push(parents[at.index()]?);
            at = hops[hops.len() - 1].0;
        }
        (at == top).then_some(hops)
    }

    /// Those of a column's members that come from within `relation`.
    pub(super) fn within(&self, statement: usize, slot: &Slot, relation: RelationId) -> Vec<Slot> {
        let plan = &self.plans.statements[statement].plan;
        let mut members = slot.members(plan);
        members.retain(|own| own.anchor(plan).and_then(|anchor| self.hops(statement, anchor, relation)).is_some());
        members
    }

    /// The stored columns that a column of `top` is a plain copy of.
    pub(super) fn trails(&self, statement: usize, slot: &Slot, top: RelationId) -> Vec<Trail> {
        let plan = &self.plans.statements[statement].plan;
        let (mut trails, mut pending) = (Vec::new(), vec![(slot.clone(), top, Vec::new())]);
        // Each USING could double the ways to a column, so only the first is followed.
        let mut seen = rustc_hash::FxHashSet::default();
        while let Some((slot, top, above)) = pending.pop() {
            if !seen.insert(slot.clone()) {
                continue;
            }
            for member in slot.members(plan) {
                let Some(own) = member.anchor(plan).and_then(|anchor| self.hops(statement, anchor, top)) else {
                    continue;
                };
                let hops: Vec<Hop> = above.iter().copied().chain(own.into_iter().rev()).collect();
                if let Definition::Copy { via, reuse, .. } = plan.column(member.column).definition {
                    pending.push((member.at(via), plan.relation(reuse).inputs[0], hops));
                } else {
                    trails.extend(member.stored(plan).map(|stored| Trail { hops, stored }));
                }
            }
        }
        trails
    }

    /// The trails of a built table's column, in the query that builds it.
    pub(super) fn trails_of_stored(&self, column: &ColumnRef) -> Vec<(usize, Trail)> {
        let Maker::Query(build) = self.maker(&column.table) else { return Vec::new() };
        let trails = build.output(&column.column).map(|slot| self.trails(build.statement, &slot, build.write.rows));
        trails.into_iter().flatten().map(|trail| (build.statement, trail)).collect()
    }

    /// The stored columns that a column of `top` copies, through any number of tables, nearest first.
    /// The way stops at an operator that `passes` refuses.
    pub(super) fn copied(
        &self,
        (statement, top): (usize, RelationId),
        slot: &Slot,
        passes: &dyn Fn(usize, Hop) -> bool,
    ) -> Vec<ColumnRef> {
        let first = self.trails(statement, slot, top).into_iter().map(|trail| (statement, trail));
        self.copied_along(first.collect(), passes)
    }

    pub(super) fn copied_along(
        &self,
        mut pending: Vec<(usize, Trail)>,
        passes: &dyn Fn(usize, Hop) -> bool,
    ) -> Vec<ColumnRef> {
        /// Past this, what a far table promises is not looked for.
        const MAX_TABLES: usize = 64;
        let mut found: Vec<ColumnRef> = Vec::new();
        while let Some((statement, trail)) = pending.pop().filter(|_| found.len() < MAX_TABLES) {
            if !found.contains(&trail.stored) && trail.hops.iter().all(|hop| passes(statement, *hop)) {
                pending.extend(self.trails_of_stored(&trail.stored));
                found.push(trail.stored);
            }
        }
        found
    }
}
