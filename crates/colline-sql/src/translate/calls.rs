//! Calls, by the table of functions.

use super::operators::unless_zero;
use super::{Leaf, Rank, Refusal, Sql, Target, Translated, Translator, lacks};
use crate::DataKind;
use crate::expr::{BinaryOperator, Call, CallClause, Expr, LiteralKind, WordKind};
use crate::functions::{Caveat, Gives, Translation, Writing};

impl Translator<'_> {
    pub(super) fn call(&self, call: &Call<Leaf>) -> Translated {
        let unknown = || lacks(&format!("the function {}", call.name));
        let Some(translation) = &call.function.translation else { return Err(unknown()) };
        if call.is_safe || !(translation.least_arguments..=translation.most_arguments).contains(&call.arguments.len()) {
            return Err(unknown());
        }
        let filter = match &call.outer_clauses[..] {
            [] => None,
            [CallClause::Filter { condition, .. }] => Some(self.condition(self.expr(condition)?)),
            [clause, ..] => return Err(lacks(&format!("{} with {}", call.name, clause.keywords()))),
        };
        if call.is_distinct && !translation.takes_distinct {
            return Err(lacks("DISTINCT"));
        }
        if let Some(clause) = call.inner_clauses.first() {
            return Err(lacks(clause.keywords()));
        }
        match translation.writing {
            Writing::Template(templates) => self.templated(call, translation, self.choose(templates), filter),
            Writing::Extract if let Some(extracted) = self.extracted(&call.arguments) => extracted,
            Writing::DaysBetween => self.days_between(&call.arguments).unwrap_or_else(|| Err(unknown())),
            writing => self.special(&call.name, writing, self.exprs(&call.arguments)?, filter),
        }
    }

    /// `EXTRACT(part FROM value)`, for the parts on which platforms agree.
    fn extracted(&self, arguments: &[Expr<Leaf>]) -> Option<Translated> {
        let [Expr::Phrase(words)] = arguments else { return None };
        let [Expr::Word(WordKind::DatePart, part), _, value] = &words[..] else { return None };
        if !["YEAR", "QUARTER", "MONTH", "DAY", "HOUR"].contains(&part.as_str()) {
            return None;
        }
        Some(self.expr(value).map(|value| Sql::atom(format!("EXTRACT({part} FROM {})", value.text), None)))
    }

    /// Refuses the calls whose meaning in this dialect is not the usual one.
    fn check_meaning(&self, name: &str, caveat: Caveat, arguments: &[Sql]) -> Result<(), Refusal> {
        let (values, first) = (self.values(), &arguments[0]);
        let may_be_float = first.kind == Some(DataKind::Float) || (first.kind.is_none() && arguments.len() == 1);
        let difference = match caveat {
            _ if self.is_native() => return Ok(()),
            Caveat::IntegerOfIntegers if values.integer_averages && first.kind.is_none_or(DataKind::is_integer) => {
                "gives an integer for integers"
            }
            Caveat::HalvesToEven if values.floats_round_to_even && may_be_float => {
                "rounds the halves of floats to even"
            }
            Caveat::OfPopulation if !values.sample_variance => "is that of the population",
            Caveat::OfPopulation if values.one_row_varies_by_zero => "is 0 for a single row, and not NULL",
            Caveat::TypeOfFirst
                if values.isnull_keeps_first_type && !arguments.iter().all(|later| keeps_value_in(later, first)) =>
            {
                "converts its second argument to the type of its first"
            }
            Caveat::CountsBytes if values.length_in_bytes => "counts bytes",
            Caveat::InexactMedian if !first.is(|kind| kind.is_integer() || kind == DataKind::Float) => {
                "need not be the mean of the middle values, unless they are known to be integers or floats"
            }
            Caveat::Collation => return self.check_collation(&[first]),
            _ => return Ok(()),
        };
        Err(format!("uses {name}, which in {} {difference}", self.dialect))
    }

    fn templated(
        &self,
        call: &Call<Leaf>,
        translation: &Translation,
        template: &str,
        filter: Option<Sql>,
    ) -> Translated {
        let gives = call.function.gives;
        let mut arguments = self.exprs(&call.arguments)?;
        if call.is_distinct {
            self.check_collation(&[&arguments[0]])?;
        }
        if matches!(gives, Gives::Number | Gives::Total | Gives::Rounded | Gives::Whole | Gives::Fixed(DataKind::Float))
        {
            arguments = arguments.into_iter().map(|argument| self.number(argument)).collect::<Result<_, _>>()?;
        }
        self.check_meaning(&call.name, translation.caveat, &arguments)?;
        let first = &mut arguments[0];
        if let Some(condition) = filter {
            let kept = if first.text == "*" { "1" } else { &first.text };
            (first.text, first.rank) = (format!("CASE WHEN {} THEN {kept} END", condition.text), Rank::Atom);
        }
        if call.is_distinct {
            first.text.insert_str(0, "DISTINCT ");
        }
        let text = filled(template, &arguments);
        let first = &arguments[0];
        let like_first = |kind| Sql { is_fractional: first.is_fractional, ..Sql::atom(text.clone(), kind) };
        Ok(match (gives, first.kind) {
            (Gives::Total, Some(DataKind::BigInteger)) if self.values().sums_widen_to_decimal => {
                like_first(Some(DataKind::Decimal))
            }
            (Gives::Total, Some(DataKind::Integer)) => like_first(Some(DataKind::BigInteger)),
            (Gives::Number | Gives::Total, kind) => like_first(kind),
            (Gives::Rounded, kind) => like_first(kind.filter(|kind| !kind.is_integer())),
            (Gives::Argument, _) => Sql::choice(text, &arguments),
            (Gives::Fixed(kind), _) => Sql::atom(text, Some(kind)),
            (Gives::Whole | Gives::Unknown, _) => Sql::atom(text, None),
        })
    }

    fn special(&self, name: &str, writing: Writing, arguments: Vec<Sql>, filter: Option<Sql>) -> Translated {
        let choice = |template: &str, first: usize| Ok(Sql::choice(filled(template, &arguments), &arguments[first..]));
        match (writing, &arguments[..], filter) {
            (Writing::CountIf, [condition], None) => {
                let condition = [self.condition(condition.clone())];
                let template = if self.values().count_if_sums {
                    "SUM(CASE WHEN $0 THEN 1 WHEN NOT #0 THEN 0 END)"
                } else {
                    "COUNT(CASE WHEN $0 THEN 1 END)"
                };
                Ok(Sql::atom(filled(template, &condition), Some(DataKind::BigInteger)))
            }
            (Writing::NullIf, [value, other], None) => {
                self.check_collation(&[value, other])?;
                Ok(Sql::choice(filled("NULLIF($0, $1)", &arguments), &arguments[..1]))
            }
            (Writing::If, [condition, chosen, other], None) => {
                let condition = self.condition(condition.clone());
                Ok(Sql::choice(
                    format!("CASE WHEN {} THEN {} ELSE {} END", condition.text, chosen.text, other.text),
                    &arguments[1..],
                ))
            }
            (Writing::IfNotNull, _, None) => choice("CASE WHEN #0 IS NOT NULL THEN $1 ELSE $2 END", 1),
            (Writing::Extreme(name), _, None) => {
                self.check_collation(&arguments.iter().collect::<Vec<_>>())?;
                choice(&self.extreme(name, arguments.len()), 0)
            }
            (Writing::Remainder, [left, right], None) => self.binary(left.clone(), &BinaryOperator::Mod, right.clone()),
            (Writing::QuotientOrNull | Writing::QuotientOrZero, [left, right], None) => {
                let quotient =
                    self.exact_quotient(self.number(left.clone())?, unless_zero(self.number(right.clone())?));
                Ok(match (writing, self.target) {
                    (Writing::QuotientOrZero, Target::Snowflake) => {
                        Sql::atom(filled("DIV0($0, $1)", &arguments), quotient.kind)
                    }
                    (Writing::QuotientOrZero, _) => {
                        let by_zero = filled("CASE WHEN #1 = 0 AND #0 IS NOT NULL THEN 0", &arguments);
                        Sql::atom(format!("{by_zero} ELSE {} END", quotient.text), quotient.kind)
                    }
                    _ => quotient,
                })
            }
            (Writing::Concatenation, _, None) => {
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
        let is_day = |unit: &Expr<Leaf>| match unit {
            Expr::Word(WordKind::DatePart, name) | Expr::Literal(LiteralKind::String, name) => {
                name.trim_matches('\'').eq_ignore_ascii_case("day")
            }
            _ => false,
        };
        let (start, end) = match arguments {
            [unit, start, end] if is_day(unit) && self.values().counts_day_boundaries => (start, end),
            [end, start, unit] if is_day(unit) => (start, end),
            [end, start] => (start, end),
            _ => return None,
        };
        let template =
            Some(self.choose(["", "DATEDIFF(day, $0, $1)", "DATEDIFF($1, $0)"])).filter(|own| !own.is_empty())?;
        Some(self.exprs(&[start.clone(), end.clone()]).and_then(|ends| {
            if self.values().times_differ_by_whole_days && !ends.iter().all(|end| end.kind == Some(DataKind::Date)) {
                return Err(format!(
                    "counts the days between what may be times, and {} counts whole days where the target counts midnights",
                    self.dialect
                ));
            }
            Ok(Sql::atom(filled(template, &ends), Some(DataKind::Integer)))
        }))
    }
}

/// Whether a value stays the same, and leaves the result's type the same, when it is converted to the type of `model`.
fn keeps_value_in(value: &Sql, model: &Sql) -> bool {
    let is_whole = value.is(DataKind::is_integer) && model.kind.is_none_or(DataKind::is_number);
    let is_zero = value.text.parse::<f64>().is_ok_and(|number| number == 0.0);
    let takes_fractions = model.kind == Some(DataKind::Float) || (model.kind == Some(DataKind::Decimal) && is_zero);
    std::ptr::eq(value, model) || is_whole || (value.is(DataKind::is_number) && takes_fractions)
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
