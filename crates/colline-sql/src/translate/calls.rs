//! Calls, by the table of functions.

use super::functions::{Function, Gives, Writing, function};
use super::operators::unless_zero;
use super::{Leaf, Rank, Refusal, Sql, Target, Translated, Translator, lacks};
use crate::DataKind;
use crate::expr::{Expr, Form};

impl Translator<'_> {
    pub(super) fn call(&self, name: &str, parts: &[Expr<Leaf>]) -> Translated {
        let (arguments, unknown) = (parts[0].children(), || lacks(&format!("the function {name}")));
        let fits = |own: &&Function| (own.arity.0..=own.arity.1).contains(&arguments.len());
        let function = function(name).filter(fits).ok_or_else(unknown)?;
        let phrase = if let [Expr::Node(Form::Phrase, words)] = arguments { &words[..] } else { &[] };
        let filter = match &parts[1..] {
            [] => None,
            [word, clause] if word.as_word() == Some("FILTER") => match clause.unbracketed().children() {
                [word, condition] if word.as_word() == Some("WHERE") => Some(self.condition(self.expr(condition)?)),
                _ => return Err(unknown()),
            },
            clauses => return Err(lacks(&format!("{name} with {}", clauses[0].as_word().unwrap_or("a clause")))),
        };
        match (name, phrase) {
            ("CAST", [value, _, Expr::Word(data_type)]) => self.cast(self.expr(value)?, data_type),
            ("EXTRACT", [Expr::Word(part), _, value])
                if ["YEAR", "QUARTER", "MONTH", "DAY", "HOUR"].contains(&&**part) =>
            {
                Ok(Sql::atom(format!("EXTRACT({part} FROM {})", self.expr(value)?.text), None))
            }
            ("DATEDIFF" | "DATE_DIFF", _) => self.days_between(arguments).unwrap_or_else(|| Err(unknown())),
            ("SUM" | "AVG" | "COUNT" | "MIN" | "MAX", [word, value]) if word.as_word() == Some("DISTINCT") => {
                let value = self.expr(value)?;
                self.check_collation(&[&value])?;
                self.templated(name, function, vec![value], filter, "DISTINCT ")
            }
            _ if function.writing == Writing::Special => self.special(name, self.exprs(arguments)?, filter),
            _ => self.templated(name, function, self.exprs(arguments)?, filter, ""),
        }
    }

    /// Refuses the calls whose meaning in this dialect is not the usual one.
    fn check_meaning(&self, name: &str, arguments: &[Sql]) -> Result<(), Refusal> {
        let (values, first) = (self.values(), &arguments[0]);
        let may_be_float = first.kind == Some(DataKind::Float) || (first.kind.is_none() && arguments.len() == 1);
        let difference = match name {
            _ if self.is_native() => return Ok(()),
            "AVG" | "POWER" if values.integer_averages && first.kind.is_none_or(DataKind::is_integer) => {
                "gives an integer for integers"
            }
            "ROUND" if values.floats_round_to_even && may_be_float => "rounds the halves of floats to even",
            "STDDEV" | "VARIANCE" if !values.sample_variance => "is that of the population",
            "LENGTH" if values.length_in_bytes => "counts bytes",
            "MEDIAN" if !first.is(|kind| kind.is_integer() || kind == DataKind::Float) => {
                "need not be the mean of the middle values, unless they are known to be integers or floats"
            }
            "MIN" | "MAX" => return self.check_collation(&[first]),
            _ => return Ok(()),
        };
        Err(format!("uses {name}, which in {} {difference}", self.dialect))
    }

    fn templated(
        &self,
        name: &str,
        function: &Function,
        mut arguments: Vec<Sql>,
        filter: Option<Sql>,
        modifier: &str,
    ) -> Translated {
        let Writing::Template(templates) = function.writing else { return Err(lacks(name)) };
        if matches!(function.gives, Gives::Number | Gives::Rounded | Gives::Fixed(DataKind::Float)) {
            arguments = arguments.into_iter().map(|argument| self.number(argument)).collect::<Result<_, _>>()?;
        }
        self.check_meaning(name, &arguments)?;
        let first = &mut arguments[0];
        if let Some(condition) = filter {
            let kept = if first.text == "*" { "1" } else { &first.text };
            (first.text, first.rank) = (format!("CASE WHEN {} THEN {kept} END", condition.text), Rank::Atom);
        }
        first.text.insert_str(0, modifier);
        let (text, first) = (filled(self.choose(templates), &arguments), &arguments[0]);
        let like_first = |kind| Sql { is_fractional: first.is_fractional, ..Sql::atom(text.clone(), kind) };
        Ok(match (function.gives, first.kind) {
            (Gives::Number, Some(DataKind::BigInteger)) if name == "SUM" && self.values().sums_widen_to_decimal => {
                like_first(Some(DataKind::Decimal))
            }
            (Gives::Number, Some(DataKind::Integer)) if name == "SUM" => like_first(Some(DataKind::BigInteger)),
            (Gives::Number, kind) => like_first(kind),
            (Gives::Rounded, kind) if name == "ROUND" => like_first(kind.filter(|kind| !kind.is_integer())),
            (Gives::Argument, _) => Sql::choice(text, &arguments),
            (Gives::Fixed(kind), _) => Sql::atom(text, Some(kind)),
            (Gives::Rounded | Gives::Unknown, _) => Sql::atom(text, None),
        })
    }

    fn special(&self, name: &str, arguments: Vec<Sql>, filter: Option<Sql>) -> Translated {
        let choice = |template: &str, first: usize| Ok(Sql::choice(filled(template, &arguments), &arguments[first..]));
        match (name, &arguments[..], filter) {
            ("COUNT_IF" | "COUNTIF", [condition], None) => {
                let condition = [self.condition(condition.clone())];
                let template = if self.values().count_if_sums {
                    "SUM(CASE WHEN $0 THEN 1 WHEN NOT #0 THEN 0 END)"
                } else {
                    "COUNT(CASE WHEN $0 THEN 1 END)"
                };
                Ok(Sql::atom(filled(template, &condition), Some(DataKind::BigInteger)))
            }
            ("NULLIF", [value, other], None) => {
                self.check_collation(&[value, other])?;
                Ok(Sql::choice(filled("NULLIF($0, $1)", &arguments), &arguments[..1]))
            }
            ("IF" | "IFF" | "IIF", [condition, chosen, other], None) => {
                let condition = self.condition(condition.clone());
                Ok(Sql::choice(
                    format!("CASE WHEN {} THEN {} ELSE {} END", condition.text, chosen.text, other.text),
                    &arguments[1..],
                ))
            }
            ("NVL2", _, None) => choice("CASE WHEN #0 IS NOT NULL THEN $1 ELSE $2 END", 1),
            ("GREATEST" | "LEAST", _, None) => {
                self.check_collation(&arguments.iter().collect::<Vec<_>>())?;
                choice(&self.extreme(name, arguments.len()), 0)
            }
            ("MOD", [left, right], None) => self.binary(left.clone(), "%", right.clone()),
            ("SAFE_DIVIDE" | "TRY_DIVIDE" | "DIV0", [left, right], None) => {
                let quotient =
                    self.exact_quotient(self.number(left.clone())?, unless_zero(self.number(right.clone())?));
                Ok(match (name, self.target) {
                    ("DIV0", Target::Snowflake) => Sql::atom(filled("DIV0($0, $1)", &arguments), quotient.kind),
                    ("DIV0", _) => {
                        let by_zero = filled("CASE WHEN #1 = 0 AND #0 IS NOT NULL THEN 0", &arguments);
                        Sql::atom(format!("{by_zero} ELSE {} END", quotient.text), quotient.kind)
                    }
                    _ => quotient,
                })
            }
            ("CONCAT", _, None) => {
                let piece = |argument: &Sql| {
                    let text = Self { dialect: crate::Dialect::Generic, ..*self }.cast(argument.clone(), "VARCHAR")?;
                    let skips = self.values().concat_skips_nulls && !text.text.starts_with('\'');
                    Ok(if skips { format!("COALESCE({}, '')", text.text) } else { text.at(Rank::Atom) })
                };
                let pieces = arguments.iter().map(piece).collect::<Result<Vec<_>, Refusal>>()?;
                Ok(Sql::new(pieces.join(" || "), Rank::Concatenation, Some(DataKind::Text)))
            }
            _ => Err(lacks(&format!("this form of {name}"))),
        }
    }

    /// A template that treats NULL as the dialect does, however the target's own function does.
    fn extreme(&self, name: &str, count: usize) -> String {
        let each = |piece: &dyn Fn(usize) -> String, between| (0..count).map(piece).collect::<Vec<_>>().join(between);
        match (self.values().extremes_skip_nulls, self.target) {
            (true, Target::Databricks) | (false, Target::Snowflake) => format!("{name}($*)"),
            (true, Target::Snowflake) => format!("{name}_IGNORE_NULLS($*)"),
            (true, Target::Ansi) => {
                let from =
                    |first: usize| format!("COALESCE({})", each(&|at| format!("${}", (first + at) % count), ", "));
                format!("{name}({})", each(&from, ", "))
            }
            (false, _) => {
                format!("CASE WHEN {} THEN {name}($*) END", each(&|at| format!("#{at} IS NOT NULL"), " AND "))
            }
        }
    }

    /// Standard SQL has no function for it, and platforms count other units differently.
    fn days_between(&self, arguments: &[Expr<Leaf>]) -> Option<Translated> {
        let is_day =
            |unit: &Expr<Leaf>| unit.as_word().is_some_and(|word| word.trim_matches('\'').eq_ignore_ascii_case("day"));
        let (start, end) = match arguments {
            [unit, start, end] if is_day(unit) && self.values().counts_day_boundaries => (start, end),
            [end, start, unit] if is_day(unit) => (start, end),
            [end, start] => (start, end),
            _ => return None,
        };
        let template =
            Some(self.choose(["", "DATEDIFF(day, $0, $1)", "DATEDIFF($1, $0)"])).filter(|own| !own.is_empty())?;
        Some(
            self.exprs(&[start.clone(), end.clone()])
                .map(|ends| Sql::atom(filled(template, &ends), Some(DataKind::Integer))),
        )
    }
}

fn filled(template: &str, arguments: &[Sql]) -> String {
    let (mut out, mut letters) = (String::new(), template.chars());
    while let Some(letter) = letters.next() {
        if !matches!(letter, '$' | '#') {
            out.push(letter);
            continue;
        }
        match letters.next().and_then(|digit| arguments.get(digit.to_digit(10)? as usize)) {
            Some(argument) if letter == '#' => out.push_str(&argument.at(Rank::Atom)),
            Some(argument) => out.push_str(&argument.text),
            None => out.push_str(&arguments.iter().map(|argument| &*argument.text).collect::<Vec<_>>().join(", ")),
        }
    }
    out
}
