//! Prints the plans of a script's statements.

use std::collections::BTreeMap;
use std::sync::Arc;

use colline_graph::Text;
use indexmap::IndexMap;

use super::Outline;
use crate::Dialect;
use crate::bind::bind;
use crate::limits::with_stack;
use crate::name::dotted;
use crate::parse::parse_script;
use crate::plan::{ColumnId, Dataset, Definition, Expr, Input, Operator, Plan, Relation, Write};
use crate::schema::{ResolvedTable, Schema, TableId};
use crate::span::Span;

/// The plan of each statement: its relations (`r0`), columns (`#0`) and writes, with their places in the script.
///
/// A statement sees the tables that those before it define. There is no catalog, and names are taken as they are written.
pub fn debug_plans(script: &str, dialect: Dialect) -> String {
    let mut outline = Outline::new(script);
    let mut schemas: IndexMap<Text, Option<Arc<Schema>>> = IndexMap::new();
    for statement in with_stack(|| parse_script(script, dialect, &BTreeMap::new())) {
        let mut tables = Vec::new();
        for mention in &statement.mentions {
            let node = dotted(&mention.parts);
            let entry = schemas.entry(node.clone());
            let id = TableId(entry.index() as u32);
            tables.push(ResolvedTable {
                id,
                node,
                parts: mention.parts[..].into(),
                schema: entry.or_default().clone(),
            });
        }
        let bound = with_stack(|| bind(&statement, &tables, &[], script, dialect.rules()));
        outline.section(format!("statement {}", outline.place(Span::new(statement.at, statement.end))), |outline| {
            outline.plan(&bound.plan);
            outline.problems(&statement.problems);
            outline.problems(&bound.problems);
        });
        for (TableId(id), schema) in bound.schemas {
            schemas[id as usize] = Some(Arc::new(schema));
        }
    }
    outline.text
}

impl Outline {
    fn plan(&mut self, plan: &Plan) {
        for (index, relation) in plan.relations.iter().enumerate() {
            self.relation(index, relation);
        }
        for (id, named_at) in plan.column_ids().zip(plan.first_namings()) {
            let column = plan.column(id);
            let named = named_at.map(|span| format!(", named {}", self.place(span))).unwrap_or_default();
            self.line(format!("#{} {} = {}{named}", id.index(), column.name.text, self.definition(&column.definition)));
        }
        plan.writes.iter().for_each(|write| self.write(write));
    }

    fn relation(&mut self, index: usize, relation: &Relation) {
        let mut heading = format!("r{index} {}", operator_name(&relation.operator));
        for input in &relation.inputs {
            heading += &format!(" r{}", input.index());
        }
        if let Some(span) = relation.span {
            heading += &format!(" {}", self.place(span));
        }
        self.section(heading, |outline| {
            for expr in relation.operator.expressions() {
                outline.line(outline.bound_expr(expr));
            }
        });
    }

    fn definition(&self, definition: &Definition) -> String {
        match definition {
            Definition::Stored { scan, name, certainty } => format!("r{}.{name} ({certainty:?})", scan.index()),
            Definition::Copy { via, reuse, .. } => format!("copy of #{} in r{}", via.index(), reuse.index()),
            Definition::Computed { expr, aggregate: None } => self.bound_expr(expr),
            Definition::Computed { expr, aggregate: Some(groups) } => {
                format!("{} by r{}", self.bound_expr(expr), groups.index())
            }
            Definition::Set(operator, arms) => format!("{:?} of {}", operator.kind, numbers(arms)),
            Definition::Merged(inputs) => format!("each of {}", numbers(inputs)),
            Definition::Guess(certainty, inputs) => format!("one of {} ({certainty:?})", numbers(inputs)),
            Definition::Except(star, names) => format!("#{} except {}", star.index(), names.join(", ")),
            Definition::Recursive(column) => format!("previous {}", numbers(column.as_slice())),
            Definition::Unknown => "unknown".into(),
        }
    }

    fn write(&mut self, write: &Write) {
        let heading = format!("write {} from r{} ({:?})", dataset_name(&write.target), write.rows.index(), write.mode);
        self.section(heading, |outline| {
            for ((name, column), span) in write.columns.iter().zip(&write.spans) {
                outline.line(format!("{name} <- #{} {}", column.index(), outline.place(*span)));
            }
        });
    }

    fn bound_expr(&self, expr: &Expr) -> String {
        let mut text = String::new();
        expr.print(&mut text, &mut |input, out| match input {
            Input::Column(id, span) => out.push_str(&format!("#{}{}", id.index(), self.place(*span))),
            Input::Subquery(rows, values) => out.push_str(&format!("(r{}: {})", rows.index(), numbers(values))),
        });
        text
    }
}

fn numbers(columns: &[ColumnId]) -> String {
    columns.iter().map(|id| format!("#{}", id.index())).collect::<Vec<_>>().join(", ")
}

fn dataset_name(dataset: &Dataset) -> String {
    match dataset {
        Dataset::Table(_, node) => node.to_string(),
        Dataset::Files(files) => files.iter().map(|file| file.name.as_str()).collect::<Vec<_>>().join(", "),
        Dataset::Variable(variable) => format!("variable {}", variable.number()),
        Dataset::Result(_) => "the result".into(),
    }
}

fn operator_name(operator: &Operator) -> String {
    let name = match operator {
        Operator::Scan(scan) => return format!("scan {}", dataset_name(&scan.dataset)),
        Operator::Join(kind, _) => return format!("join ({kind:?})"),
        Operator::Values => "values",
        Operator::Project => "project",
        Operator::Filter(_) => "filter",
        Operator::Aggregate(_) => "aggregate",
        Operator::Distinct(_) => "distinct",
        Operator::Sort(_) => "sort",
        Operator::Limit(_) => "limit",
        Operator::Set => "set",
        Operator::Expand(_) => "expand",
        Operator::Pivot(..) => "pivot",
        Operator::Unpivot => "unpivot",
        Operator::Routine(..) => "routine",
        Operator::Reuse => "reuse",
        Operator::Recursion => "recursion",
        Operator::Opaque => "opaque",
    };
    name.into()
}
