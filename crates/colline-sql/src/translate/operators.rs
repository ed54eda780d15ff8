//! Operators, predicates and CASE.

use super::{Leaf, Rank, Sql, Target, Translated, Translator, lacks, wider};
use crate::DataKind;
use crate::expr::{BinaryOperator, Brackets, Case, Chain, Expr, PatternKind, Predicate, Test, Unary, UnaryOperator};
use crate::rules::Division;

fn test(text: String) -> Translated {
    Ok(Sql::new(text, Rank::Comparison, Some(DataKind::Boolean)))
}

impl Translator<'_> {
    pub(super) fn chain(&self, chain: &Chain<Leaf>) -> Translated {
        let mut left = self.expr(&chain.first)?;
        for link in &chain.links {
            if left.text.len() > super::MAX_BYTES {
                return Err("is too long".into());
            }
            left = self.binary(left, &link.operator, self.expr(&link.operand)?)?;
        }
        Ok(left)
    }

    pub(super) fn binary(&self, left: Sql, kind: &BinaryOperator, right: Sql) -> Translated {
        use BinaryOperator::*;
        let operator = kind.spelling();
        match kind {
            And | Or => {
                let rank = if *kind == Or { Rank::Or } else { Rank::And };
                let (left, right) = (self.condition(left).at(rank), self.condition(right).at(rank));
                Ok(Sql::new(format!("{left} {operator} {right}"), rank, Some(DataKind::Boolean)))
            }
            _ if kind.is_comparison() => {
                self.check_collation(&[&left, &right])?;
                test(format!("{} {operator} {}", left.at(Rank::Sum), right.at(Rank::Sum)))
            }
            Concatenate if self.values().standard_pipes => {
                let is_ranked_alike = |side: &Sql| side.rank == Rank::Concatenation;
                let side = |side: &Sql| if is_ranked_alike(side) { side.text.clone() } else { side.at(Rank::Atom) };
                Ok(Sql::new(format!("{} || {}", side(&left), side(&right)), Rank::Concatenation, Some(DataKind::Text)))
            }
            Add | Subtract | Multiply => {
                let (left, right) = (self.number(left)?, self.number(right)?);
                let [rank, tighter] =
                    if *kind == Multiply { [Rank::Product, Rank::Atom] } else { [Rank::Sum, Rank::Product] };
                let text = format!("{} {operator} {}", left.at(rank), right.at(tighter));
                let is_fractional = left.is_fractional || right.is_fractional;
                Ok(Sql { is_fractional, ..Sql::new(text, rank, wider(left.kind, right.kind)) })
            }
            Divide => self.division(self.number(left)?, self.divisor(right)?),
            IntegerDivide | Div => {
                let (left, right) = (self.number(left)?, self.divisor(right)?);
                let are_whole = left.is(DataKind::is_integer) && right.is(DataKind::is_integer);
                if !are_whole && !self.is_native() {
                    return Err(format!("uses {operator} on values that are not known to be integers"));
                }
                Ok(self.whole_quotient(&left, &right))
            }
            Remainder | Mod => {
                let (left, right) = (self.number(left)?, self.divisor(right)?);
                let are_whole = left.is(DataKind::is_integer) && right.is(DataKind::is_integer);
                if *kind == Remainder && self.values().remainder_of_integers && !are_whole {
                    return Err(format!(
                        "uses % on what may not be integers, and {} makes them so first",
                        self.dialect
                    ));
                }
                let text = format!("MOD({}, {})", left.text, right.text);
                Ok(Sql::choice(text, &[left, right]))
            }
            _ => Err(lacks(&format!("the operator {operator}"))),
        }
    }

    fn divisor(&self, sql: Sql) -> Translated {
        let sql = self.number(sql)?;
        Ok(if self.values().null_on_zero_divisor { unless_zero(sql) } else { sql })
    }

    fn division(&self, left: Sql, right: Sql) -> Translated {
        let is_whole = |side: &Sql| side.kind.map(DataKind::is_integer);
        match (self.values().division, is_whole(&left), is_whole(&right)) {
            (Division::Exact, ..) | (_, Some(false), _) | (_, _, Some(false)) => Ok(self.exact_quotient(left, right)),
            (Division::Unstated, ..) => {
                Ok(Sql::new(format!("{} / {}", left.at(Rank::Product), right.at(Rank::Atom)), Rank::Product, None))
            }
            (Division::Truncates, Some(true), Some(true)) => Ok(self.whole_quotient(&left, &right)),
            (Division::Truncates, ..) => Err(format!(
                "divides values of unknown types, and {} drops the remainder of integers; give the types with DDL or --schema",
                self.dialect
            )),
        }
    }

    /// Standard SQL may drop the remainder of two integers, so one of them is made something else.
    pub(super) fn exact_quotient(&self, left: Sql, right: Sql) -> Sql {
        let is_decimal = left.is_fractional || right.is_fractional;
        let kind = Some(DataKind::Decimal)
            .filter(|kind| wider(left.kind, right.kind) == Some(*kind) && self.values().exact_decimal_quotients);
        let text = match right.text.parse::<u64>() {
            _ if is_decimal || self.target != Target::Ansi => {
                format!("{} / {}", left.at(Rank::Product), right.at(Rank::Atom))
            }
            Ok(whole) => format!("{} / {whole}.0", left.at(Rank::Product)),
            Err(_) => format!("CAST({} AS DOUBLE PRECISION) / {}", left.text, right.at(Rank::Atom)),
        };
        Sql::new(text, Rank::Product, kind.or(Some(DataKind::Float)))
    }

    /// Snowflake rounds a quotient before anything can cut it, so the remainder is taken off first.
    fn whole_quotient(&self, left: &Sql, right: &Sql) -> Sql {
        let text = match self.target {
            Target::Databricks => format!("{} DIV {}", left.at(Rank::Product), right.at(Rank::Atom)),
            _ => format!("({} - MOD({}, {})) / {}", left.at(Rank::Sum), left.text, right.text, right.at(Rank::Atom)),
        };
        Sql::new(text, Rank::Product, wider(left.kind, right.kind))
    }

    pub(super) fn unary(&self, unary: &Unary<Leaf>) -> Translated {
        match unary.operator {
            UnaryOperator::Not => {
                let operand = self.condition(self.expr(&unary.operand)?);
                Ok(Sql::new(format!("NOT {}", operand.at(Rank::Atom)), Rank::Not, Some(DataKind::Boolean)))
            }
            UnaryOperator::Plus => self.expr(&unary.operand),
            UnaryOperator::Negate => {
                let value = self.number(self.expr(&unary.operand)?)?;
                Ok(Sql { text: format!("-{}", value.at(Rank::Atom)), rank: Rank::Product, ..value })
            }
            _ => Err(lacks(&format!("the operator {}", unary.spelling))),
        }
    }

    pub(super) fn predicate(&self, predicate: &Predicate<Leaf>) -> Translated {
        let not = if predicate.is_negated { "NOT " } else { "" };
        let value = self.expr(&predicate.value)?;
        match &predicate.test {
            Test::Null => test(format!("{} IS {not}NULL", value.at(Rank::Sum))),
            // Snowflake has no IS TRUE.
            Test::Truth(truth) => {
                let is = if predicate.is_negated { "IS DISTINCT FROM" } else { "IS NOT DISTINCT FROM" };
                let truth = if *truth { "TRUE" } else { "FALSE" };
                test(format!("{} {is} {truth}", self.condition(value).at(Rank::Sum)))
            }
            Test::DistinctFrom(other) => {
                let other = self.expr(other)?;
                self.check_collation(&[&value, &other])?;
                test(format!("{} IS {not}DISTINCT FROM {}", value.at(Rank::Sum), other.at(Rank::Sum)))
            }
            Test::Between { low, high, is_symmetric: false } => {
                let low = self.expr(low)?;
                let high = self.expr(high)?;
                self.check_collation(&[&value, &low, &high])?;
                test(format!("{} {not}BETWEEN {} AND {}", value.at(Rank::Sum), low.at(Rank::Sum), high.at(Rank::Sum)))
            }
            Test::In(Expr::List(Brackets::Round, items)) => {
                let items = self.exprs(items)?;
                self.check_collation(&items.iter().chain([&value]).collect::<Vec<_>>())?;
                let items: Vec<&str> = items.iter().map(|item| &*item.text).collect();
                test(format!("{} {not}IN ({})", value.at(Rank::Sum), items.join(", ")))
            }
            Test::Matches { kind: kind @ (PatternKind::Like | PatternKind::Ilike), pattern, escape: None } => {
                self.like(value, not, *kind == PatternKind::Ilike, self.expr(pattern)?)
            }
            _ => Err(lacks(&format!("the operator {}", predicate.spelling))),
        }
    }

    fn like(&self, value: Sql, not: &str, ignores_case: bool, pattern: Sql) -> Translated {
        // Dialects differ on what a backslash or a bracket in a pattern means.
        if !self.is_native()
            && (!pattern.text.starts_with('\'') || pattern.rank != Rank::Atom || pattern.text.contains(['\\', '[']))
        {
            return Err(lacks("a pattern that is not plain text"));
        }
        if self.values().like_ignores_case {
            return Err(format!("uses LIKE, which {} usually applies without regard to case", self.dialect));
        }
        test(match (ignores_case, self.target) {
            (true, Target::Ansi) => format!("LOWER({}) {not}LIKE LOWER({})", value.text, pattern.text),
            (true, _) => format!("{} {not}ILIKE {}", value.at(Rank::Sum), pattern.at(Rank::Atom)),
            (false, _) => format!("{} {not}LIKE {}", value.at(Rank::Sum), pattern.at(Rank::Atom)),
        })
    }

    pub(super) fn case(&self, case: &Case<Leaf>) -> Translated {
        let subject = case.subject.as_ref().map(|subject| self.expr(subject)).transpose()?;
        let mut text = subject.as_ref().map_or("CASE".into(), |subject| format!("CASE {}", subject.text));
        let mut results = Vec::new();
        for arm in &case.arms {
            let mut when = self.expr(&arm.when)?;
            match &subject {
                Some(subject) => self.check_collation(&[subject, &when])?,
                None => when = self.condition(when),
            }
            let then = self.expr(&arm.then)?;
            text.extend([" WHEN ", &when.text, " THEN ", &then.text]);
            results.push(then);
        }
        if let Some(otherwise) = &case.otherwise {
            let otherwise = self.expr(otherwise)?;
            text.extend([" ELSE ", &otherwise.text]);
            results.push(otherwise);
        }
        Ok(Sql::choice(text + " END", &results))
    }
}

pub(super) fn unless_zero(divisor: Sql) -> Sql {
    if divisor.text.parse::<f64>().is_ok_and(|number| number != 0.0)
        || divisor.text.starts_with("NULLIF(") && divisor.text.ends_with(", 0)") && divisor.rank == Rank::Atom
    {
        return divisor;
    }
    Sql { text: format!("NULLIF({}, 0)", divisor.text), rank: Rank::Atom, ..divisor }
}
