//! What an expression gives when some of its operands are NULL, or when its aggregates have no rows.

use super::value::Empty;
use crate::expr::{Expr, Form};
use crate::translate::{Nulls, nulls_of};

/// Whether the expression is certainly NULL when the operands that `is_null` picks are.
pub(super) fn vanishes<R>(expr: &Expr<R>, is_null: &dyn Fn(&R) -> bool) -> bool {
    let any = |parts: &[Expr<R>]| parts.iter().any(|part| part.as_word().is_none() && vanishes(part, is_null));
    let is_gone = |part: &Expr<R>| vanishes(part, is_null);
    match expr.unbracketed() {
        Expr::Ref(operand) => is_null(operand),
        Expr::Word(word) => *word == "NULL",
        Expr::Node(Form::Chain, parts) => {
            let is_strict = |operator: &Expr<R>| {
                matches!(
                    operator.as_word(),
                    Some("+" | "-" | "*" | "/" | "//" | "%" | "=" | "<>" | "<" | "<=" | ">" | ">=")
                )
            };
            parts.iter().skip(1).step_by(2).all(is_strict) && any(parts)
        }
        Expr::Node(Form::Operator("NEGATION" | "IDENTITY" | "NOT" | "INTEGER_DIVISION" | "MODULO"), parts) => {
            any(parts)
        }
        Expr::Node(Form::Case, parts) => {
            let results = parts.windows(2).filter(|pair| matches!(pair[0].as_word(), Some("THEN" | "ELSE")));
            results.map(|pair| &pair[1]).all(is_gone)
        }
        // `DISTINCT x` and `x AS type`.
        Expr::Node(Form::Phrase, parts) => match &parts[..] {
            [word, value] | [value, word, _] if matches!(word.as_word(), Some("DISTINCT" | "AS")) => {
                vanishes(value, is_null)
            }
            _ => false,
        },
        Expr::Node(Form::Call(function), parts) => {
            let arguments = parts[0].children();
            match nulls_of(&function.name) {
                Some(Nulls::Spread) => any(arguments),
                Some(Nulls::SpreadFromFirst) => any(arguments.get(..1).unwrap_or_default()),
                Some(Nulls::Skipped) if !function.is_aggregate => arguments.iter().all(is_gone),
                Some(Nulls::Chosen) => arguments.iter().skip(1).all(is_gone),
                _ => false,
            }
        }
        Expr::Node(..) => false,
    }
}

/// The operand and nothing else, if the expression is `COALESCE(operand, 0)`.
pub(super) fn or_zero<R>(expr: &Expr<R>) -> Option<&R> {
    let (function, arguments) = expr.as_call()?;
    match (&*function.name, arguments) {
        ("COALESCE" | "IFNULL" | "NVL" | "ISNULL", [first, zero]) if matches!(zero.as_word(), Some("0" | "0.0")) => {
            first.as_reference()
        }
        ("ZEROIFNULL", [only]) => only.as_reference(),
        _ => None,
    }
}

/// The value of an expression over aggregates, for a group with no rows.
pub(super) fn of_no_rows<R>(expr: &Expr<R>, of_operand: &dyn Fn(&R) -> Empty) -> Empty {
    match (expr.as_reference(), or_zero(expr)) {
        (Some(operand), _) => of_operand(operand),
        (_, Some(operand)) if of_operand(operand) != Empty::Other => Empty::Zero,
        _ if vanishes(expr, &|operand| of_operand(operand) == Empty::Null) => Empty::Null,
        _ => Empty::Other,
    }
}
