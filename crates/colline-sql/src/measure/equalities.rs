//! The equalities of a join's condition.

use colline_graph::{ColumnRef, Text};

use super::Composer;
use super::origins::Slot;
use crate::expr::Form;
use crate::plan::{Dataset, Expr, Input, Operator, RelationId};

#[derive(Default)]
pub(super) struct Condition {
    /// For each equality between the two inputs, each side's column. A side that is an expression has none.
    pub equalities: Vec<[Option<Slot>; 2]>,
    pub has_others: bool,
}

impl Condition {
    pub(super) fn columns(&self, side: usize) -> Vec<Slot> {
        self.equalities.iter().filter_map(|sides| sides[side].clone()).collect()
    }
}

/// The operands of the ANDs, each as a part of a chain.
fn conjuncts(conditions: &[Expr]) -> Vec<&[Expr]> {
    let (mut found, mut pending) = (Vec::new(), conditions.chunks(1).rev().collect::<Vec<_>>());
    while let Some(parts) = pending.pop() {
        match parts {
            [only] if let Expr::Node(Form::Chain, inner) = only.unbracketed() => pending.push(inner),
            [left @ .., and, _] if and.as_word() == Some("AND") => pending.extend([&parts[parts.len() - 1..], left]),
            _ => found.push(parts),
        }
    }
    found
}

impl Composer<'_> {
    pub(super) fn condition(&self, statement: usize, join: RelationId) -> Condition {
        let (relation, mut condition) = (self.plans.statements[statement].plan.relation(join), Condition::default());
        let (Operator::Join(_, conditions), [left, right]) = (&relation.operator, &relation.inputs[..]) else {
            return condition;
        };
        let reads_only = |parts: &[Expr], side: &RelationId| {
            let (mut any, mut all) = (false, true);
            for part in parts {
                part.for_each_reference(&mut |input| {
                    any = true;
                    all &=
                        matches!(input, Input::Column(id) if !self.within(statement, &(*id).into(), *side).is_empty());
                });
            }
            any && all
        };
        let column = |parts: &[Expr]| if let [only] = parts { only.as_column().map(Slot::from) } else { None };
        for conjunct in conjuncts(conditions) {
            let sides = match conjunct {
                [a @ .., equals, b] if equals.as_word() == Some("=") => {
                    let b = std::slice::from_ref(b);
                    [[a, b], [b, a]].into_iter().find(|[a, b]| reads_only(a, left) && reads_only(b, right))
                }
                _ => None,
            };
            condition.has_others |= sides.is_none();
            condition.equalities.extend(sides.map(|sides| sides.map(column)));
        }
        condition
    }

    /// Each pair of stored columns that a join equates, with a table that its statement writes.
    pub fn equated_columns(&self) -> Vec<([ColumnRef; 2], Option<Text>)> {
        let mut pairs = Vec::new();
        for (statement, planned) in self.plans.statements.iter().enumerate() {
            let target = planned.plan.writes.iter().find_map(|write| match &write.target {
                Dataset::Table(_, table) => Some(table),
                _ => None,
            });
            for (index, relation) in planned.plan.relations.iter().enumerate() {
                let Operator::Join(..) = relation.operator else { continue };
                for sides in self.condition(statement, index.into()).equalities {
                    let [Some(left), Some(right)] = sides else { continue };
                    let rights = self.trails(statement, &right, relation.inputs[1]);
                    for left in self.trails(statement, &left, relation.inputs[0]) {
                        let pair = |right: &ColumnRef| ([left.stored.clone(), right.clone()], target.cloned());
                        pairs.extend(rights.iter().map(|right| pair(&right.stored)));
                    }
                }
            }
        }
        pairs
    }
}
