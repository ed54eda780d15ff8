//! Operators, predicates and CASE.

use super::{Leaf, Rank, Sql, Target, Translated, Translator, lacks, wider};
use crate::DataKind;
use crate::expr::{Brackets, Expr, Form};
use crate::rules::Division;

fn test(text: String) -> Translated {
    Ok(Sql::new(text, Rank::Comparison, Some(DataKind::Boolean)))
}

impl Translator<'_> {
    pub(super) fn chain(&self, parts: &[Expr<Leaf>]) -> Translated {
        parts[1..].chunks(2).try_fold(self.expr(&parts[0])?, |left, pair| {
            if left.text.len() > super::MAX_BYTES {
                return Err("is too long".into());
            }
            self.binary(left, pair[0].as_word().unwrap_or_default(), self.expr(&pair[1])?)
        })
    }

    pub(super) fn binary(&self, left: Sql, operator: &str, right: Sql) -> Translated {
        match operator {
            "AND" | "OR" => {
                let rank = if operator == "OR" { Rank::Or } else { Rank::And };
                let (left, right) = (self.condition(left).at(rank), self.condition(right).at(rank));
                Ok(Sql::new(format!("{left} {operator} {right}"), rank, Some(DataKind::Boolean)))
            }
            "=" | "<>" | "<" | "<=" | ">" | ">=" => {
                self.check_collation(&[&left, &right])?;
                test(format!("{} {operator} {}", left.at(Rank::Sum), right.at(Rank::Sum)))
            }
            "||" if self.values().standard_pipes => {
                let is_ranked_alike = |side: &Sql| side.rank == Rank::Concatenation;
                let side = |side: &Sql| if is_ranked_alike(side) { side.text.clone() } else { side.at(Rank::Atom) };
                Ok(Sql::new(format!("{} || {}", side(&left), side(&right)), Rank::Concatenation, Some(DataKind::Text)))
            }
            "+" | "-" | "*" => {
                let (left, right) = (self.number(left)?, self.number(right)?);
                let [rank, tighter] =
                    if operator == "*" { [Rank::Product, Rank::Atom] } else { [Rank::Sum, Rank::Product] };
                let text = format!("{} {operator} {}", left.at(rank), right.at(tighter));
                let is_fractional = left.is_fractional || right.is_fractional;
                Ok(Sql { is_fractional, ..Sql::new(text, rank, wider(left.kind, right.kind)) })
            }
            "/" => self.division(self.number(left)?, self.divisor(right)?),
            "//" | "DIV" => {
                let (left, right) = (self.number(left)?, self.divisor(right)?);
                let are_whole = left.is(DataKind::is_integer) && right.is(DataKind::is_integer);
                if !are_whole && !self.is_native() {
                    return Err(format!("uses {operator} on values that are not known to be integers"));
                }
                Ok(self.whole_quotient(&left, &right))
            }
            "%" | "MOD" => {
                let (left, right) = (self.number(left)?, self.divisor(right)?);
                let text = format!("MOD({}, {})", left.text, right.text);
                Ok(Sql::choice(text, &[left, right]))
            }
            other => Err(lacks(&format!("the operator {other}"))),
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

    pub(super) fn predicate(&self, name: &str, parts: &[Expr<Leaf>]) -> Translated {
        let word = |at: usize| parts.get(at).and_then(Expr::as_word).unwrap_or_default();
        let operand = |at: usize| self.expr(parts.get(at).ok_or_else(|| lacks(name))?);
        let not = if word(1).starts_with("NOT ") { "NOT " } else { "" };
        match (name, word(1)) {
            ("NOT", _) => Ok(Sql::new(
                format!("NOT {}", self.condition(operand(1)?).at(Rank::Atom)),
                Rank::Not,
                Some(DataKind::Boolean),
            )),
            ("IDENTITY", _) => operand(1),
            ("NEGATION", _) => {
                let value = self.number(operand(1)?)?;
                Ok(Sql { text: format!("-{}", value.at(Rank::Atom)), rank: Rank::Product, ..value })
            }
            ("INTEGER_DIVISION" | "MODULO", operator) => self.binary(operand(0)?, operator, operand(2)?),
            ("IS_NULL", _) => test(format!("{} IS NULL", operand(0)?.at(Rank::Sum))),
            ("IS_NOT_NULL", _) => test(format!("{} IS NOT NULL", operand(0)?.at(Rank::Sum))),
            // Snowflake has no IS TRUE.
            ("IS", words @ ("IS TRUE" | "IS FALSE" | "IS NOT TRUE" | "IS NOT FALSE")) => {
                let is = if words.contains("NOT") { "IS DISTINCT FROM" } else { "IS NOT DISTINCT FROM" };
                let value = if words.ends_with("TRUE") { "TRUE" } else { "FALSE" };
                test(format!("{} {is} {value}", self.condition(operand(0)?).at(Rank::Sum)))
            }
            ("IS_DISTINCT_FROM" | "IS_NOT_DISTINCT_FROM", words) => {
                let (left, right) = (operand(0)?, operand(2)?);
                self.check_collation(&[&left, &right])?;
                test(format!("{} {words} {}", left.at(Rank::Sum), right.at(Rank::Sum)))
            }
            ("BETWEEN", "BETWEEN" | "NOT BETWEEN") => {
                let (value, low, high) = (operand(0)?, operand(2)?, operand(4)?);
                self.check_collation(&[&value, &low, &high])?;
                test(format!("{} {not}BETWEEN {} AND {}", value.at(Rank::Sum), low.at(Rank::Sum), high.at(Rank::Sum)))
            }
            ("IN" | "NOT_IN", "IN" | "NOT IN")
                if let Some(Expr::Node(Form::List(Brackets::Round), items)) = parts.get(2) =>
            {
                let (value, items) = (operand(0)?, self.exprs(items)?);
                self.check_collation(&items.iter().chain([&value]).collect::<Vec<_>>())?;
                let items: Vec<&str> = items.iter().map(|item| &*item.text).collect();
                test(format!("{} {not}IN ({})", value.at(Rank::Sum), items.join(", ")))
            }
            ("LIKE" | "ILIKE", words) if parts.len() == 3 && words.trim_start_matches("NOT ") == name => {
                self.like(operand(0)?, not, name == "ILIKE", operand(2)?)
            }
            _ => Err(lacks(&format!("the operator {}", parts.iter().find_map(Expr::as_word).unwrap_or(name)))),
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

    pub(super) fn case(&self, parts: &[Expr<Leaf>]) -> Translated {
        let subject =
            Some(&parts[1]).filter(|first| first.as_word() != Some("WHEN")).map(|own| self.expr(own)).transpose()?;
        let mut text = subject.as_ref().map_or("CASE".into(), |subject| format!("CASE {}", subject.text));
        let mut results = Vec::new();
        for pair in parts[1 + usize::from(subject.is_some())..parts.len() - 1].chunks(2) {
            let (word, mut value) = (pair[0].as_word().unwrap_or_default(), self.expr(&pair[1])?);
            match (word, &subject) {
                ("WHEN", Some(subject)) => self.check_collation(&[subject, &value])?,
                ("WHEN", None) => value = self.condition(value),
                _ => results.push(value.clone()),
            }
            text.extend([" ", word, " ", &value.text]);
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
