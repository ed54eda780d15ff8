//! The joins that can make an aggregate count a row more than once.

use rustc_hash::FxHashMap;

use super::origins::{Hop, Slot};
use super::{Build, Composer};
use crate::derive::print;
use crate::limits::with_stack;
use crate::plan::{Definition, Expr, Input, Operator, RelationId};
use crate::syntax::JoinKind;

/// The aggregates that give another result when a row comes twice.
const SENSITIVE_AGGREGATES: [&str; 5] = ["SUM", "AVG", "COUNT", "COUNT_IF", "COUNTIF"];

/// An aggregate whose rows a join can repeat.
pub struct RepeatedSum {
    /// As SQL.
    pub aggregate: String,
    /// The columns of the join's other side, which are not known to be unique there. A cross join has none.
    pub keys: Option<String>,
    /// Where the join starts in its statement's text.
    pub join_offset: usize,
}

struct Search<'s, 'a> {
    composer: &'s Composer<'a>,
    statement: usize,
    found: FxHashMap<(Slot, RelationId), Option<Hop>>,
}

impl Composer<'_> {
    /// Those of the statements from this position among the plans on.
    pub fn repeated_sums(&self, first_statement: usize) -> Vec<RepeatedSum> {
        let mut sums = Vec::new();
        for (statement, planned) in self.plans.statements.iter().enumerate().skip(first_statement) {
            let plan = &planned.plan;
            let Some(write) = plan.writes.first() else { continue };
            let build = Build { statement, plan, write, table: &Default::default() };
            let mut search = Search { composer: self, statement, found: FxHashMap::default() };
            for column in &plan.columns {
                let Definition::Computed { expr, aggregate: Some(grouping) } = &column.definition else { continue };
                let mut calls = Vec::new();
                sensitive_calls(expr, &mut calls);
                for call in calls {
                    let Some((join, side)) = search.of_expr(&call, plan.relation(*grouping).inputs[0]) else {
                        continue;
                    };
                    let condition = self.condition(statement, join);
                    let keys = self.key_names(build, &condition, plan.relation(join).inputs[1 - side], 1 - side);
                    sums.push(RepeatedSum {
                        aggregate: print(plan, &call),
                        keys: if condition.equalities.is_empty() { None } else { Some(keys) },
                        join_offset: plan.relation(join).span.map_or(0, |span| span.start as usize),
                    });
                }
            }
        }
        sums
    }
}

fn sensitive_calls(expr: &Expr, calls: &mut Vec<Expr>) {
    match expr {
        Expr::Call(call) if expr.is_grouping_call() => {
            if !call.is_distinct && SENSITIVE_AGGREGATES.contains(&call.name.as_str()) {
                calls.push(expr.clone());
            }
        }
        _ => expr.for_each_child(&mut |child| with_stack(|| sensitive_calls(child, calls))),
    }
}

impl Search<'_, '_> {
    /// A join that repeats an expression's rows on their way to `top`.
    /// In `line.units * product.cost` the product is repeated and the line is not, so the value is not.
    fn of_expr(&mut self, expr: &Expr, top: RelationId) -> Option<Hop> {
        let mut columns = Vec::new();
        summed_columns(expr, &mut columns);
        self.of_all(columns, top)
    }

    fn of_all(&mut self, columns: Vec<Slot>, top: RelationId) -> Option<Hop> {
        let joins: Option<Vec<Hop>> = columns.into_iter().map(|slot| self.of_column(slot, top)).collect();
        joins?.first().copied()
    }

    fn of_column(&mut self, slot: Slot, top: RelationId) -> Option<Hop> {
        if let Some(known) = self.found.get(&(slot.clone(), top)) {
            return *known;
        }
        let members = slot.members(&self.composer.plans.statements[self.statement].plan);
        let join =
            with_stack(
                || if members == [slot.clone()] { self.of_member(&slot, top) } else { self.of_all(members, top) },
            );
        self.found.insert((slot, top), join);
        join
    }

    fn of_member(&mut self, slot: &Slot, top: RelationId) -> Option<Hop> {
        let (composer, statement) = (self.composer, self.statement);
        let plan = &composer.plans.statements[statement].plan;
        let column = plan.column(slot.column);
        let hops = slot.anchor(plan).and_then(|anchor| composer.hops(statement, anchor, top));
        let mut repeating = match (&column.definition, &hops, column.projection) {
            (Definition::Copy { via, reuse, .. }, Some(_), _) => {
                self.of_column(slot.at(*via), plan.relation(*reuse).inputs[0])
            }
            (Definition::Computed { expr, aggregate: None }, Some(_), Some(projection)) => {
                self.of_expr(expr, plan.relation(projection).inputs[0])
            }
            // It is an alias of the same select list.
            (Definition::Computed { expr, aggregate: None }, None, _) => self.of_expr(expr, top),
            _ => None,
        };
        for (id, side) in hops.unwrap_or_default() {
            let relation = plan.relation(id);
            match relation.operator {
                Operator::Aggregate(_) | Operator::Distinct(_) => repeating = None,
                Operator::Join(
                    JoinKind::Inner | JoinKind::Left | JoinKind::Right | JoinKind::Full | JoinKind::Cross,
                    _,
                ) if repeating.is_none() && relation.inputs.len() == 2 => {
                    let other = relation.inputs[1 - side];
                    let keys = composer.condition(statement, id).columns(1 - side);
                    if !composer.is_unique(statement, other, &keys) {
                        repeating = Some((id, side));
                    }
                }
                _ => {}
            }
        }
        repeating
    }
}

/// The columns whose values are added up. Those that only choose among them, as a CASE's conditions do, are left out.
fn summed_columns(expr: &Expr, columns: &mut Vec<Slot>) {
    match expr {
        Expr::Ref(Input::Column(id, _)) => columns.push(Slot::from(*id)),
        Expr::Case(case) => case.results().for_each(|result| with_stack(|| summed_columns(result, columns))),
        Expr::Call(call) => call.arguments.iter().for_each(|argument| with_stack(|| summed_columns(argument, columns))),
        _ => expr.for_each_child(&mut |child| with_stack(|| summed_columns(child, columns))),
    }
}
