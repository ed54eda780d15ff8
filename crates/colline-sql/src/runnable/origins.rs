//! The stored columns behind a plan's columns.

use colline_graph::ColumnRef;
use rustc_hash::FxHashSet;

use crate::expr::Form;
use crate::plan::{ColumnId, Dataset, Definition, Expr, Input, Plan};

/// How many of a plan's columns are looked through for the carriers of one value.
const MAX_STEPS: usize = 200;

pub(super) struct Origins<'p> {
    plan: &'p Plan,
    seen: FxHashSet<ColumnId>,
}

impl<'p> Origins<'p> {
    pub(super) fn new(plan: &'p Plan) -> Self {
        Self { plan, seen: FxHashSet::default() }
    }

    /// All that feed the column, less those that an earlier call gave.
    pub(super) fn unseen(&mut self, column: ColumnId) -> Vec<ColumnRef> {
        let (mut found, mut pending) = (Vec::new(), vec![column]);
        while let Some(id) = pending.pop() {
            if self.seen.insert(id) {
                found.extend(stored(self.plan, id));
                self.plan.column(id).definition.for_each_input(&mut |input| pending.push(input));
            }
        }
        found
    }
}

fn stored(plan: &Plan, id: ColumnId) -> Option<ColumnRef> {
    let Definition::Stored { scan, name, .. } = &plan.column(id).definition else { return None };
    let Dataset::Table(_, table) = &plan.scan(*scan)?.dataset else { return None };
    Some(ColumnRef::new(table, name))
}

/// The stored columns whose values, or something close to them, the expression gives. With `only_copies`, those
/// that it gives unchanged.
pub(super) fn carriers(plan: &Plan, parts: &[Expr], only_copies: bool) -> Vec<ColumnRef> {
    let (mut found, mut parts, mut columns) = (Vec::new(), parts.iter().collect::<Vec<_>>(), Vec::new());
    for _ in 0..MAX_STEPS {
        if let Some(id) = columns.pop() {
            found.extend(stored(plan, id).filter(|own| !found.contains(own)));
            match &plan.column(id).definition {
                Definition::Computed { expr, .. } => parts.push(expr),
                other => other.for_each_input(&mut |input| columns.push(input)),
            }
            continue;
        }
        match parts.pop().map(Expr::unbracketed) {
            None => break,
            Some(Expr::Ref(Input::Column(id))) => columns.push(*id),
            Some(Expr::Ref(Input::Subquery(_, values))) => columns.extend(values),
            Some(Expr::Node(Form::Case, all)) => parts.extend(
                all.windows(2).filter(|pair| matches!(pair[0].as_word(), Some("THEN" | "ELSE"))).map(|pair| &pair[1]),
            ),
            Some(Expr::Node(Form::Call(function), all)) => {
                let keeps_value = matches!(
                    &*function.name,
                    "COALESCE" | "IFNULL" | "MIN" | "MAX" | "LAG" | "LEAD" | "GREATEST" | "LEAST"
                );
                let counts = function.name.starts_with("COUNT")
                    || function.name.contains("DIFF")
                    || function.name.contains("LENGTH");
                if keeps_value || !(only_copies || counts) {
                    parts.extend(all[0].children());
                }
            }
            Some(Expr::Node(Form::Chain | Form::Phrase, all)) if !only_copies => parts.extend(all),
            Some(_) => {}
        }
    }
    found
}
