//! The row rules: whether an operator passes on each row of a value's input exactly once.

use colline_graph::ColumnRef;

use super::equalities::Condition;
use super::keys::{has_grouping_sets, preserves};
use super::origins::{Hop, Slot};
use super::value::{Empty, Level, Value};
use super::{Build, Composer, Fault};
use crate::derive::{digest, print};
use crate::expr::WordKind;
use crate::plan::{Dataset, Definition, Expr, Operator, RelationId};
use crate::syntax::JoinKind;

/// A rule, and what the table does that breaks it.
type Breach = (&'static str, String);

/// How much of a condition a reason quotes.
const MAX_QUOTED: usize = 80;

fn quoted(build: Build, expr: &Expr) -> String {
    let text = print(build.plan, expr);
    if text.len() > MAX_QUOTED { format!("{}…", &text[..text.floor_char_boundary(MAX_QUOTED)]) } else { text }
}

/// What a filter does, with the name of its clause.
fn filtering(build: Build, filter: RelationId, condition: &Expr) -> String {
    let plan = build.plan;
    let is_windowed = |expr: &Expr| expr.any(&Expr::is_windowed_call);
    let mut has_window = is_windowed(condition);
    // An alias of the filter's own SELECT is computed after it, and a subquery's column before.
    condition.for_each_column(&mut |id| {
        let column = plan.column(id);
        has_window |= column.projection > Some(filter)
            && matches!(&column.definition, Definition::Computed { expr, .. } if is_windowed(expr));
    });
    let clause = match plan.relation(plan.relation(filter).inputs[0]).operator {
        _ if has_window => "QUALIFY",
        Operator::Aggregate(_) => "HAVING",
        _ => "WHERE",
    };
    format!("has a {clause} that keeps only rows where {}", quoted(build, condition))
}

impl Composer<'_> {
    /// The value once it has passed these operators. `own_grouping` is the one that its own aggregates fold.
    pub(super) fn lifted(
        &self,
        build: Build,
        mut value: Value,
        hops: &[Hop],
        own_grouping: Option<RelationId>,
    ) -> Value {
        for &(id, side) in hops {
            if value.fault.is_some() {
                break;
            }
            let is_sample = |count: &Expr| count.is_word(WordKind::Sample);
            let is_of_layer = self.facts(build.statement).of_layer.binary_search(&id).is_ok();
            let breach: Option<Breach> = match &build.plan.relation(id).operator {
                _ if is_of_layer => self.layer_join(build, &mut value, (id, side)).err(),
                Operator::Project | Operator::Sort(_) | Operator::Reuse => None,
                Operator::Filter(condition) => Some(("R1", filtering(build, id, condition))),
                Operator::Distinct(_) => Some(("R1", "has a DISTINCT that removes rows".into())),
                Operator::Limit(counts) if counts.iter().all(is_sample) => Some(("R8", "takes a sample".into())),
                Operator::Limit(_) => Some(("R1", "has a LIMIT, OFFSET or TOP that drops rows".into())),
                Operator::Aggregate(_) if has_grouping_sets(build.plan, id) => Some(("R8", "has grouping sets".into())),
                Operator::Aggregate(_) if own_grouping == Some(id) => None,
                Operator::Aggregate(_) => {
                    Some(("R8", "has a GROUP BY that merges rows, and is not this aggregate's own".into()))
                }
                Operator::Join(kind, _) => self.join(build, &mut value, *kind, (id, side)).err(),
                Operator::Set => Some(("M2", "combines the rows of several queries".into())),
                Operator::Scan(_)
                | Operator::Values
                | Operator::Expand(_)
                | Operator::Pivot(..)
                | Operator::Unpivot
                | Operator::Routine(..)
                | Operator::Recursion
                | Operator::Opaque => Some(("R8", "reshapes the rows".into())),
            };
            value.fault = breach.map(|(rule, reason)| {
                let of_filter = if rule == "R3" { self.fault_of_filter(build, (id, side)) } else { None };
                of_filter.unwrap_or_else(|| self.fault_in(build, id, rule, reason))
            });
        }
        value
    }

    fn fault_in(&self, build: Build, clause: RelationId, rule: &'static str, reason: String) -> Fault {
        let place = build.plan.relation(clause).span.map(|span| self.plans.place(build.statement, span.start));
        Fault { place, ..Fault::new(rule, build.table, reason) }
    }

    /// A semantic layer works out each aggregate on its own table's rows, whatever else it could join to them.
    fn layer_join(&self, build: Build, value: &mut Value, (id, side): Hop) -> Result<(), Breach> {
        if side == 0 || value.level != Level::Row {
            return Ok(());
        }
        let semantics = self.plans.statements[build.statement].semantics.as_ref();
        if !semantics.is_some_and(|semantics| semantics.aggregates_by_table) {
            return Err(("R2", "takes a value from another view, through a join that its tool makes".into()));
        }
        for used in &mut value.uses {
            used.route = digest(used.route, &format!("{} {}", build.statement, id.index()));
        }
        Ok(())
    }

    /// Where a join's key is declared and only a filter makes it drop rows, the fault is that filter's.
    fn fault_of_filter(&self, build: Build, join: Hop) -> Option<Fault> {
        let (statement, filter) = self.filter_that_drops_matches(build.statement, join)?;
        let plan = &self.plans.statements[statement].plan;
        let (Operator::Filter(condition), [write]) = (&plan.relation(filter).operator, &plan.writes[..]) else {
            return None;
        };
        let Dataset::Table(_, table) = &write.target else { return None };
        let filtered = Build { statement, plan, write, table };
        let joining = colline_graph::last_part(build.table);
        let reason = format!("{}, so the join in {joining} can drop rows", filtering(filtered, filter, condition));
        Some(self.fault_in(filtered, filter, "R3", reason))
    }

    /// A value that reads both inputs comes up by each, so each direction is judged.
    fn join(&self, build: Build, value: &mut Value, kind: JoinKind, (id, side): Hop) -> Result<(), Breach> {
        let (statement, inputs) = (build.statement, &build.plan.relation(id).inputs);
        let condition = self.condition(statement, id);
        match kind {
            JoinKind::LeftAnti | JoinKind::RightAnti => return Err(("R1", "has an anti join".into())),
            JoinKind::LeftSemi | JoinKind::RightSemi => return Err(("R1", "has a semi join".into())),
            _ if inputs.len() != 2 || condition.equalities.is_empty() => {
                return Err(("R6", "has a cross join, or a join with no equality between its sides".into()));
            }
            _ => {}
        }
        let named = |side| self.key_names(build, &condition, inputs[side], side);
        let is_unique = |side| self.is_unique(statement, inputs[side], &condition.columns(side));
        if !is_unique(1 - side) {
            return Err((
                "R2",
                format!("has a join that can repeat rows: {} is not known to be unique", named(1 - side)),
            ));
        }
        if self.is_self_join(statement, &condition, inputs) && !is_unique(side) {
            return Err(("R4", format!("joins a table to itself on {}, which is not known to be unique", named(side))));
        }
        if !preserves(kind, side) && !self.always_matches(statement, (id, side)) {
            return Err(if condition.has_others {
                ("R8", "has a join whose other conditions can drop rows".into())
            } else {
                let (own, other) = (named(side), named(1 - side));
                (
                    "R3",
                    format!("has a join that can drop rows: {own} is not known to be never NULL and always in {other}"),
                )
            });
        }
        if self.may_pad(statement, (id, side)) {
            if !self.plans.statements[statement].dialect.rules().values.pads_with_nulls {
                return Err(("R8", "has an outer join that pads rows with zeros, not NULLs".into()));
            }
            value.misses_groups |= value.level == Level::Aggregate && value.of_no_rows != Empty::Null;
            value.uses.iter_mut().for_each(|own| own.is_padded = value.level != Level::Aggregate);
        }
        self.note_route(statement, value, &condition, (id, side));
        Ok(())
    }

    pub(super) fn key_names(&self, build: Build, condition: &Condition, input: RelationId, side: usize) -> String {
        let name = |slot: &Slot| match self.trails(build.statement, slot, input).first() {
            Some(trail) => format!("{}.{}", colline_graph::last_part(&trail.stored.table), trail.stored.column),
            None => build.plan.column(slot.column).name.text.to_string(),
        };
        let names: Vec<String> = condition.columns(side).iter().map(name).collect();
        if names.is_empty() { "an expression".into() } else { names.join(" and ") }
    }

    fn is_self_join(&self, statement: usize, condition: &Condition, inputs: &[RelationId]) -> bool {
        let tables = |side: usize| -> Vec<_> {
            let trails =
                condition.columns(side).into_iter().flat_map(|slot| self.trails(statement, &slot, inputs[side]));
            trails.map(|trail| trail.stored.table).collect()
        };
        let right = tables(1);
        tables(0).iter().any(|table| right.contains(table))
    }

    /// Two readings of a table stay the same row only across a join of that table's own column to itself.
    fn note_route(&self, statement: usize, value: &mut Value, condition: &Condition, (id, side): Hop) {
        let plan = &self.plans.statements[statement].plan;
        let source = |slot: &Option<Slot>, side: usize, grouped_too: bool| -> Option<ColumnRef> {
            let passes = |statement: usize, (id, _): Hop| {
                let operator = &self.plans.statements[statement].plan.relation(id).operator;
                grouped_too
                    || matches!(operator, Operator::Project | Operator::Sort(_) | Operator::Reuse | Operator::Join(..))
            };
            let copied = self.copied((statement, plan.relation(id).inputs[side]), slot.as_ref()?, &passes);
            copied.into_iter().find(|column| self.ends_formulas(&column.table))
        };
        let own_column = |sides: &[Option<Slot>; 2]| {
            source(&sides[side], side, true)
                .filter(|own| Some(own) == source(&sides[1 - side], 1 - side, true).as_ref())
        };
        let same: Option<Vec<ColumnRef>> = condition.equalities.iter().map(own_column).collect();
        for own in &mut value.uses {
            let keeps_row = same.as_ref().is_some_and(|same| same.iter().all(|column| column.table == own.table));
            if !keeps_row || condition.has_others {
                own.route = digest(own.route, &format!("{statement} {} {side}", id.index()));
            }
        }
        if let ([sides], false) = (&condition.equalities[..], condition.has_others)
            && let Some(pair) = source(&sides[side], side, true).zip(source(&sides[1 - side], 1 - side, false))
            && pair.0.table != pair.1.table
        {
            value.add_join(pair);
        }
    }
}
