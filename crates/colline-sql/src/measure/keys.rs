//! What follows from declared keys: whether a join can repeat a row, and whether it can drop one.

use colline_graph::{ColumnRef, Promise, Text};
use rustc_hash::FxHashMap;

use super::Composer;
use super::origins::{Hop, Slot};
use super::tables::Maker;
use crate::derive::print;
use crate::limits::with_stack;
use crate::plan::{Dataset, Definition, Expr, Operator, Plan, RelationId};
use crate::syntax::JoinKind;

/// How many tables back from a column its tests are taken to speak of what it copies.
const MAX_COPIED_TABLES: usize = 32;

/// A column with a promise of its values, which has every value of the one that it copies if each of these hops keeps them.
#[derive(Clone)]
pub(super) struct WholeCopy {
    column: ColumnRef,
    hops: Vec<(usize, Hop)>,
}

/// Whether a join gives every row of this input, matched or not.
pub(super) fn preserves(kind: JoinKind, side: usize) -> bool {
    matches!((kind, side), (JoinKind::Left, 0) | (JoinKind::Right, 1) | (JoinKind::Full, _))
}

pub(super) fn has_grouping_sets(plan: &Plan, aggregate: RelationId) -> bool {
    plan.grouping_forms.iter().any(|(own, _)| *own == aggregate)
}

impl Composer<'_> {
    /// Whether no two rows of the relation agree on these columns, NULLs aside.
    pub(super) fn is_unique(&self, statement: usize, relation: RelationId, columns: &[Slot]) -> bool {
        let plan = &self.plans.statements[statement].plan;
        let mut columns: Vec<Slot> = columns.iter().flat_map(|slot| slot.members(plan)).collect();
        columns.sort();
        columns.dedup();
        let key = (statement, relation, columns);
        if let Some(known) = self.unique.borrow().get(&key) {
            return *known;
        }
        // In a cycle of tables, the question meets itself.
        self.unique.borrow_mut().insert(key.clone(), false);
        let is_unique = with_stack(|| self.work_out_unique(statement, relation, &key.2));
        self.unique.borrow_mut().insert(key, is_unique);
        is_unique
    }

    fn work_out_unique(&self, statement: usize, id: RelationId, columns: &[Slot]) -> bool {
        let planned = &self.plans.statements[statement];
        let (plan, relation) = (&planned.plan, planned.plan.relation(id));
        let own = || columns.iter().filter(|slot| slot.anchor(plan) == Some(id));
        let in_input = || self.is_unique(statement, relation.inputs[0], columns);
        let has_all = |keys: &[Expr]| keys.iter().all(|key| is_among(plan, key, columns));
        match &relation.operator {
            Operator::Scan(scan) => {
                let names: Vec<Text> = own().filter_map(|slot| Some(slot.stored(plan)?.column)).collect();
                matches!(&scan.dataset, Dataset::Table(_, table) if self.is_unique_in_table(table, &names))
            }
            Operator::Reuse => {
                let inner = own().filter_map(|slot| match plan.column(slot.column).definition {
                    Definition::Copy { via, .. } => Some(slot.at(via)),
                    _ => None,
                });
                self.is_unique(statement, relation.inputs[0], &inner.collect::<Vec<_>>())
            }
            Operator::Project | Operator::Filter(_) | Operator::Sort(_) | Operator::Limit(_) => in_input(),
            Operator::Distinct(keys) => (!keys.is_empty() && has_all(keys)) || in_input(),
            Operator::Aggregate(keys) => !has_grouping_sets(plan, id) && (has_all(keys) || in_input()),
            Operator::Join(..) if relation.inputs.len() == 2 => (0..2).any(|side| {
                let own: Vec<Slot> =
                    columns.iter().flat_map(|slot| self.within(statement, slot, relation.inputs[side])).collect();
                !own.is_empty()
                    && self.is_unique(statement, relation.inputs[side], &own)
                    && self.is_unique(
                        statement,
                        relation.inputs[1 - side],
                        &self.condition(statement, id).columns(1 - side),
                    )
            }),
            _ => false,
        }
    }

    fn is_unique_in_table(&self, table: &Text, names: &[Text]) -> bool {
        let by_its_query = || {
            let Maker::Query(build) = self.maker(table) else { return false };
            let outputs: Vec<Slot> = names.iter().filter_map(|name| build.output(name)).collect();
            self.is_unique(build.statement, build.write.rows, &outputs)
        };
        self.guarantees.is_unique(table, names) || by_its_query()
    }

    /// Whether every row of this input of a join has a match.
    pub(super) fn always_matches(&self, statement: usize, (join, side): Hop) -> bool {
        let key = (statement, join, side);
        if let Some(known) = self.kept.borrow().get(&key) {
            return *known;
        }
        self.kept.borrow_mut().insert(key, false);
        let (condition, inputs) =
            (self.condition(statement, join), &self.plans.statements[statement].plan.relation(join).inputs);
        let matches = match (&condition.equalities[..], condition.has_others) {
            ([sides], false) if let (Some(own), Some(other)) = (&sides[side], &sides[1 - side]) => {
                let keeps = |statement, hop| self.keeps_values(statement, hop);
                with_stack(|| {
                    self.refers_to((statement, inputs[side]), own, (statement, inputs[1 - side]), other, &keeps)
                })
            }
            _ => false,
        };
        self.kept.borrow_mut().insert(key, matches);
        matches
    }

    /// The statement and the filter without which every row of this input of a join would have a match.
    pub(super) fn filter_that_drops_matches(&self, statement: usize, (join, side): Hop) -> Option<(usize, RelationId)> {
        let condition = self.condition(statement, join);
        let [sides] = &condition.equalities[..] else { return None };
        let inputs = &self.plans.statements[statement].plan.relation(join).inputs;
        let filter = std::cell::Cell::new(None);
        let keeps = |statement: usize, hop: Hop| {
            let is_filter =
                matches!(self.plans.statements[statement].plan.relation(hop.0).operator, Operator::Filter(_));
            if is_filter && filter.get().is_none() {
                filter.set(Some((statement, hop.0)));
            }
            is_filter || self.keeps_values(statement, hop)
        };
        let (key, target) = (sides[side].as_ref()?, sides[1 - side].as_ref()?);
        let matches = self.refers_to((statement, inputs[side]), key, (statement, inputs[1 - side]), target, &keeps);
        if matches { filter.get() } else { None }
    }

    /// Whether `key` is never NULL, and `target` has each of its values, if those pass just the operators that `keeps` takes.
    fn refers_to(
        &self,
        rows: (usize, RelationId),
        key: &Slot,
        targets: (usize, RelationId),
        target: &Slot,
        keeps: &dyn Fn(usize, Hop) -> bool,
    ) -> bool {
        let unpadded = self.copied(rows, key, &|statement, hop| !self.may_pad(statement, hop));
        let is_not_null = |column: &ColumnRef| self.guarantees.is_not_null(&column.table, &column.column);
        if !unpadded.iter().any(|column| self.holds_of_all_values(column, &is_not_null)) {
            return false;
        }
        let whole = self.copied(targets, target, keeps);
        let is_covered = |column: &ColumnRef| {
            whole.contains(column)
                || self.copied_along(self.trails_of_stored(column), &|_, _| true).iter().any(|own| whole.contains(own))
        };
        let refers = |column: &ColumnRef| {
            self.guarantees.targets(&column.table, &column.column).any(|target| is_covered(&target))
        };
        let keys = self.copied(rows, key, &|_, _| true);
        keys.iter().any(|column| whole.contains(column) || self.holds_of_all_values(column, &refers))
    }

    /// Whether something is promised of a column, or of a later one that has all its values. Tests are often only on a mart.
    fn holds_of_all_values(&self, column: &ColumnRef, is_promised: &dyn Fn(&ColumnRef) -> bool) -> bool {
        if is_promised(column) {
            return true;
        }
        let mut copies =
            self.promising_copies.get_or_init(|| self.find_promising_copies()).get(column).into_iter().flatten();
        copies.any(|copy| {
            is_promised(&copy.column) && copy.hops.iter().all(|(statement, hop)| self.keeps_values(*statement, *hop))
        })
    }

    fn find_promising_copies(&self) -> FxHashMap<ColumnRef, Vec<WholeCopy>> {
        let mut by_source: FxHashMap<ColumnRef, Vec<WholeCopy>> = FxHashMap::default();
        for node in self.lineage.nodes() {
            let promises = self.guarantees.of(&node.id).iter().filter(|given| given.promise != Promise::Unique);
            let mut names: Vec<&Text> = promises.flat_map(|given| &given.columns).collect();
            names.sort();
            names.dedup();
            for name in names {
                let column = ColumnRef::new(&node.id, name);
                let mut pending = vec![(column.clone(), Vec::new())];
                let mut steps = 0;
                while let Some((at, above)) = pending.pop() {
                    for (statement, trail) in self.trails_of_stored(&at) {
                        steps += 1;
                        if steps > MAX_COPIED_TABLES {
                            break;
                        }
                        let mut hops: Vec<(usize, Hop)> = above.clone();
                        hops.extend(trail.hops.iter().map(|hop| (statement, *hop)));
                        let copy = WholeCopy { column: column.clone(), hops: hops.clone() };
                        by_source.entry(trail.stored.clone()).or_default().push(copy);
                        pending.push((trail.stored, hops));
                    }
                }
            }
        }
        by_source
    }

    /// Whether the operator can add rows in which this input's columns are NULL.
    pub(super) fn may_pad(&self, statement: usize, (id, side): Hop) -> bool {
        let plan = &self.plans.statements[statement].plan;
        match plan.relation(id).operator {
            Operator::Join(kind, _) if plan.relation(id).inputs.len() == 2 => {
                preserves(kind, 1 - side) && !self.always_matches(statement, (id, 1 - side))
            }
            Operator::Aggregate(_) => has_grouping_sets(plan, id),
            Operator::Opaque => true,
            _ => false,
        }
    }

    /// Whether each value of an input's column is in the operator's output.
    fn keeps_values(&self, statement: usize, (id, side): Hop) -> bool {
        match &self.plans.statements[statement].plan.relation(id).operator {
            Operator::Project | Operator::Sort(_) | Operator::Reuse | Operator::Aggregate(_) => true,
            Operator::Distinct(keys) => keys.is_empty(),
            Operator::Join(JoinKind::LeftAnti | JoinKind::RightAnti, _) => false,
            Operator::Join(kind, _) => preserves(*kind, side) || self.always_matches(statement, (id, side)),
            _ => false,
        }
    }
}

/// `SELECT lower(a) AS b … GROUP BY lower(a)` groups by `b`.
fn is_among(plan: &Plan, key: &Expr, columns: &[Slot]) -> bool {
    let inputs = |expr: &Expr| {
        let mut ids = Vec::new();
        expr.for_each_column(&mut |id| ids.push(id));
        ids
    };
    match key.as_column() {
        Some(id) => Slot::from(id).members(plan).iter().any(|member| columns.contains(member)),
        None => columns.iter().any(|slot| {
            matches!(&plan.column(slot.column).definition, Definition::Computed { expr, .. }
                if inputs(expr) == inputs(key) && print(plan, expr) == print(plan, key))
        }),
    }
}
