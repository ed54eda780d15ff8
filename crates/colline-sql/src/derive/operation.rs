//! Describes one step as an operation. An expression's top node decides its kind.

use colline_graph::{Operation, OperationKind, Text};

use super::print::{Printer, shared};
use crate::expr::Form;
use crate::plan::{Expr, Operator, Plan, RelationId};
use crate::syntax::{SetKind, SetOperator};

pub(crate) fn of_set(operator: SetOperator) -> Operation {
    let mut operation = Operation::new(match operator.kind {
        SetKind::Union => OperationKind::Union,
        SetKind::Intersect => OperationKind::Intersect,
        SetKind::Except => OperationKind::Except,
    });
    operation.all = operator.all;
    operation
}

/// `sources` is how many edges will repeat the operation's texts.
pub(super) fn of_expression(plan: &Plan, expr: &Expr, aggregate: Option<RelationId>, sources: usize) -> Operation {
    let (expr, printer) = (expr.unbracketed(), Printer::new(plan, expr));
    let whole = Text::from(printer.print(expr));
    let mut operation = Operation::new(OperationKind::Project);
    operation.expression = Some(shared(&whole, sources));
    // Where the expression was too long to repeat, so are its parts.
    let is_whole = operation.expression.as_ref() == Some(&whole);
    let texts =
        |exprs: &[Expr]| exprs.iter().filter(|_| is_whole).map(|expr| Text::from(printer.print(expr))).collect();
    match expr {
        Expr::Node(Form::Call(function), parts) => {
            operation.function_name = Some(function.name.clone());
            if let Some(Expr::Node(Form::Window(_), window)) = parts.last() {
                operation.kind = OperationKind::Window;
                (operation.partition_by, operation.order_by) =
                    (texts(window[0].children()), texts(window[1].children()));
            } else if function.is_aggregate {
                operation.kind = OperationKind::Aggregate;
                let keys = aggregate.iter().filter_map(|id| {
                    if let Operator::Aggregate(keys) = &plan.relation(*id).operator { Some(keys) } else { None }
                });
                operation.group_keys = keys.flatten().map(|key| group_key(plan, key)).collect();
            } else {
                operation.kind = OperationKind::Function;
                let arguments = parts[0].children();
                let cast = arguments
                    .first()
                    .filter(|_| function.name.ends_with("CAST"))
                    .and_then(|cast| cast.children().get(..1));
                operation.arguments = texts(cast.unwrap_or(arguments));
            }
        }
        Expr::Node(Form::Chain, parts) => {
            let token = parts[parts.len() - 2].as_word().unwrap_or_default();
            (operation.kind, operation.op_type) = (
                OperationKind::Operator,
                Some(if plan.operators_named_by_token { token } else { operator_name(token) }.into()),
            );
        }
        Expr::Node(Form::Operator(name), _) => {
            (operation.kind, operation.op_type) = (OperationKind::Operator, Some((*name).into()))
        }
        Expr::Node(Form::Case, _) => operation.kind = OperationKind::Case,
        Expr::Node(
            Form::Phrase | Form::Window(_) | Form::Field(_) | Form::Index | Form::List(_) | Form::Lambda(_),
            _,
        )
        | Expr::Ref(_)
        | Expr::Word(_) => {}
    }
    operation
}

/// A key by position or alias is its output's expression, so that all three ways to write it read the same.
fn group_key(plan: &Plan, key: &Expr) -> Text {
    let defined = key.as_column().map(|id| &plan.column(id).definition);
    let key = if let Some(crate::plan::Definition::Computed { expr, .. }) = defined { expr } else { key };
    super::print(plan, key).into()
}

fn operator_name(token: &str) -> &str {
    match token {
        "+" => "ADDITION",
        "-" => "SUBTRACTION",
        "*" => "MULTIPLICATION",
        "/" => "DIVISION",
        "//" => "INTEGER_DIVISION",
        "%" => "MODULO",
        "**" => "POWER",
        "=" => "EQUALS",
        "<>" => "NOT_EQUALS",
        "<" => "LESS_THAN",
        "<=" => "LESS_THAN_OR_EQUALS",
        ">" => "GREATER_THAN",
        ">=" => "GREATER_THAN_OR_EQUALS",
        "<=>" => "NULL_SAFE_EQUALS",
        "||" => "CONCATENATION",
        "&" => "BITWISE_AND",
        "|" => "BITWISE_OR",
        "^" => "BITWISE_XOR",
        "<<" => "SHIFT_LEFT",
        ">>" => "SHIFT_RIGHT",
        "->" | "->>" => "JSON_EXTRACT",
        other => other,
    }
}
