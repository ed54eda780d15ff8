//! What it takes to run a statement's own query on other tables: its text, and what its rows should hold.

mod hints;
mod origins;
mod text;

use colline_graph::{ColumnRef, Text, marker};
pub use hints::{Hints, Wish};
use indexmap::IndexSet;
pub(crate) use text::OwnQuery;

use self::origins::Origins;
use crate::Plans;

use crate::derive::digest;
use crate::expr::WordKind;
use crate::functions::Meaning;
use crate::link::Planned;
use crate::plan::{Dataset, Definition, Expr, Mode, Operator, Write};
use crate::syntax::SetKind;

/// A statement that writes a table from other tables.
#[derive(Clone, Copy)]
pub struct Runnable<'p> {
    planned: &'p Planned,
    write: &'p Write,
}

impl Plans {
    /// In the order of their scripts.
    pub fn runnables(&self) -> Vec<Runnable<'_>> {
        let writes = self.statements.iter().flat_map(|planned| {
            let is_repeat = |at: usize, write: &Write| {
                planned.plan.writes[..at].iter().any(|earlier| earlier.target == write.target)
            };
            let own = planned.plan.writes.iter().enumerate().filter(move |(at, write)| !is_repeat(*at, write));
            own.map(move |(_, write)| Runnable { planned, write })
        });
        let reads_any = |own: &Runnable| {
            let mut scans =
                (0..own.planned.plan.relations.len()).filter_map(|index| own.planned.plan.scan(index.into()));
            own.planned.builds
                || scans.any(|scan| !scan.is_target)
                || own.write.mode == Mode::Delete
                || own.changes_rows()
        };
        let writes_table = |own: &Runnable| matches!(own.write.target, Dataset::Table(..) | Dataset::Result(_));
        writes.filter(|own| own.write.mode != Mode::Standing && writes_table(own) && reads_any(own)).collect()
    }
}

impl<'p> Runnable<'p> {
    pub fn table(&self) -> Text {
        match &self.write.target {
            Dataset::Table(_, node) | Dataset::Result(node) => node.clone(),
            Dataset::Files(_) | Dataset::Variable(_) => marker::RESULT.into(),
        }
    }

    fn changes_rows(&self) -> bool {
        crate::link::changes_own_rows(&self.planned.plan, self.write)
    }

    /// Whether its text is an UPDATE, a DELETE or a MERGE, which must run on a scratch copy of its table.
    pub fn is_change(&self) -> bool {
        self.planned.query.as_ref().is_ok_and(|query| query.is_change)
    }

    /// It stands for the query's text and the columns that it fills.
    pub fn digest(&self) -> u64 {
        let of_query = digest(0, &self.sql(&Text::to_string).replace('\r', ""));
        self.write.columns.iter().fold(of_query, |so_far, (name, _)| digest(so_far.rotate_left(1), name))
    }

    /// The ids of the tables that it reads.
    pub fn inputs(&self) -> Vec<Text> {
        let named = self.planned.query.iter().flat_map(OwnQuery::tables);
        named.cloned().collect::<IndexSet<_>>().into_iter().collect()
    }

    /// Why its query must not or cannot be run.
    pub fn refusal(&self) -> Option<String> {
        let plan = &self.planned.plan;
        let of_operator = plan.relations.iter().find_map(|relation| match &relation.operator {
            Operator::Scan(scan) if matches!(scan.dataset, Dataset::Files(_)) => Some("it reads files"),
            Operator::Scan(scan) if matches!(scan.dataset, Dataset::Variable(_)) => Some("it uses a variable"),
            Operator::Routine(..) if relation.inputs.iter().any(|input| plan.scan(*input).is_some()) => {
                Some("it calls a routine that reads tables")
            }
            Operator::Limit(counts) if counts.iter().all(|count| count.is_word(WordKind::Sample)) => {
                Some("it is not deterministic: it takes a sample")
            }
            _ => None,
        });
        // A clock is not volatile, and is caught by running twice.
        let mut random = None;
        self.for_each_part(&mut |part| match part {
            Expr::Call(call) if call.function.is_volatile => random = Some(&call.name),
            _ => {}
        });
        match (&self.planned.query, of_operator, random) {
            (_, Some(reason), _) => Some(reason.into()),
            (Err(reason), ..) => Some((*reason).into()),
            _ if self.is_change() && !self.inputs().contains(&self.table()) => {
                Some("it changes its table through a view".into())
            }
            (.., random) => random.map(|name| format!("it is not deterministic: it calls {name}")),
        }
    }

    /// Its query as it is written, with each table's name replaced.
    pub fn sql(&self, name_of: &dyn Fn(&Text) -> String) -> String {
        self.planned.query.as_ref().map(|query| query.with_names(name_of)).unwrap_or_default()
    }

    /// The table's column that each output fills, given the names that the engine has for those.
    pub fn columns(&self, outputs: &[&str]) -> Vec<Text> {
        let own: Vec<&Text> = self.write.columns.iter().map(|(name, _)| name).collect();
        let by_name = self.planned.query.as_ref().is_ok_and(|query| query.fills_by_name);
        if !by_name && !self.is_change() && own.len() == outputs.len() && own.iter().all(|name| **name != marker::STAR)
        {
            return own.into_iter().cloned().collect();
        }
        let named = |output: &&str| {
            let found = own
                .iter()
                .find(|name| ***name == *output)
                .or_else(|| own.iter().find(|name| name.eq_ignore_ascii_case(output)));
            found.map_or_else(|| Text::from(*output), |name| (*name).clone())
        };
        outputs.iter().map(named).collect()
    }

    /// The columns that decide its rows with no row edge to show it, each with the clause by which it does.
    /// One named `*` stands for all of its table's.
    pub fn row_deciders(&self) -> Vec<(ColumnRef, &'static str)> {
        let plan = &self.planned.plan;
        let of_distinct = plan
            .deciding_columns
            .iter()
            .filter(|(own, _)| matches!(plan.relation(*own).operator, Operator::Distinct(_)));
        let mut deciding: Vec<_> = of_distinct.map(|(_, id)| (*id, "DISTINCT")).collect();
        for column in &plan.columns {
            if let Definition::Set(operator, arms) = &column.definition
                && (operator.kind != SetKind::Union || !operator.all)
            {
                deciding.extend(arms.iter().map(|id| (*id, "set operation")));
            }
        }
        for call in plan
            .relations
            .iter()
            .filter(|own| matches!(own.operator, Operator::Expand(_)))
            .flat_map(|own| own.operator.expressions())
        {
            call.for_each_column(&mut |id| deciding.push((id, "table function")));
        }
        self.for_each_part(&mut |part| match part {
            Expr::Call(call) if call.function.meaning == Meaning::Unpivot => {
                part.for_each_column(&mut |id| deciding.push((id, "UNPIVOT")))
            }
            Expr::Call(call) if call.function.gives_rows() => {
                part.for_each_column(&mut |id| deciding.push((id, "table function")))
            }
            _ => {}
        });
        let mut origins = Origins::new(plan);
        deciding
            .into_iter()
            .flat_map(|(id, clause)| origins.unseen(id).into_iter().map(move |column| (column, clause)))
            .collect()
    }

    pub fn hints(&self) -> Hints {
        hints::gather(&self.planned.plan)
    }

    fn for_each_part(&self, visit: &mut dyn FnMut(&'p Expr)) {
        let plan = &self.planned.plan;
        let computed = plan
            .columns
            .iter()
            .filter_map(|own| if let Definition::Computed { expr, .. } = &own.definition { Some(expr) } else { None });
        let mut pending: Vec<&Expr> =
            computed.chain(plan.relations.iter().flat_map(|own| own.operator.expressions())).collect();
        while let Some(part) = pending.pop() {
            visit(part);
            part.for_each_child(&mut |child| pending.push(child));
        }
    }
}
