//! The macros that SQLMesh comes with, each as SQL with the same lineage.

use colline_graph::{Diagnostic, DiagnosticCode, Text};
use colline_sql::Dialect;

use super::header::items;
use super::macros::{Expander, unknown_part};
use crate::scan::{self, Kind};
use crate::traced::{Place, Traced};

/// A call's arguments, expanded.
struct Arguments {
    positional: Vec<Traced>,
    named: Vec<(String, Traced)>,
}

impl Arguments {
    fn get(&self, position: usize, name: &str) -> Option<&Traced> {
        let by_name = self.named.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
        by_name.map(|(_, value)| value).or(self.positional.get(position))
    }

    fn text(&self, position: usize, name: &str) -> String {
        self.get(position, name).map(|value| scan::unquoted(value).as_str().into()).unwrap_or_default()
    }
}

impl Expander<'_> {
    /// There is no result for a macro that we do not know, or that lacks an argument.
    pub(super) fn call(&mut self, name: &str, written: &[Traced], place: &Place) -> Option<Traced> {
        match (name, written) {
            ("def", [variable, value]) => {
                let value = if lambda(value).is_some() { value.clone() } else { self.expand(value) };
                self.locals.push((variable.as_str().into(), value));
                Some(Traced::default())
            }
            ("if", [condition, arms @ ..]) => self.choose(condition, arms, place),
            ("each" | "filter" | "reduce", [lists @ .., function]) => self.over_items(name, lists, function),
            _ => {
                let arguments = self.arguments(written);
                match self.variable(name, place) {
                    Some(function) if lambda(&function).is_some() => self.apply(&function, &arguments.positional),
                    _ => self.call_with_values(name, &arguments, place),
                }
            }
        }
    }

    fn arguments(&mut self, written: &[Traced]) -> Arguments {
        let mut arguments = Arguments { positional: Vec::new(), named: Vec::new() };
        for argument in written {
            match argument.as_str().split_once(":=") {
                Some((name, value)) if name.trim().chars().all(scan::is_word_letter) => {
                    arguments.named.push((name.trim().into(), self.expand(&argument.part(value.trim()))));
                }
                _ => arguments.positional.extend(scan::split(&self.expand(argument), ",")),
            }
        }
        arguments
    }

    fn choose(&mut self, condition: &Traced, arms: &[Traced], place: &Place) -> Option<Traced> {
        let condition = self.expand(condition);
        let holds = self.holds(&condition);
        let arm = arms.get(usize::from(holds == Some(false)));
        let mut chosen = arm.map(|arm| self.expand(arm)).unwrap_or_default();
        if holds.is_none() {
            let cause = condition
                .diagnostics()
                .into_iter()
                .find_map(|it| it.detail)
                .map(|it| format!(": {it}"))
                .unwrap_or_default();
            let detail = format!("the condition of @IF is not known, and is taken to hold{cause}");
            chosen.remark(0, place, Diagnostic::of(DiagnosticCode::UnrenderedTemplate, "a model").with_detail(detail));
        }
        Some(chosen)
    }

    fn over_items(&mut self, name: &str, lists: &[Traced], function: &Traced) -> Option<Traced> {
        let lists: Vec<Traced> = lists.iter().map(|list| self.expand(list)).collect();
        let all = if let [only] = &lists[..] { items(only) } else { lists };
        let mut results: Vec<Traced> = Vec::new();
        for item in all {
            let result = match (name, results.pop()) {
                ("reduce", None) => item,
                ("reduce", Some(so_far)) => self.apply(function, &[so_far, item])?,
                (_, earlier) => {
                    results.extend(earlier);
                    let result = self.apply(function, std::slice::from_ref(&item))?;
                    match name {
                        "each" => result,
                        _ if self.holds(&result)? => item,
                        _ => continue,
                    }
                }
            };
            results.extend(Some(result).filter(|result| !result.is_blank()));
        }
        Some(Traced::join(&results, ", "))
    }

    /// A lambda's body, with the values in the places of its parameters.
    fn apply(&mut self, function: &Traced, values: &[Traced]) -> Option<Traced> {
        let named = function.as_str().strip_prefix('@').and_then(|name| self.variable(name, &function.place_at(0)));
        let (parameters, body) = lambda(named.as_ref().unwrap_or(function))?;
        let unpacked = if let ([only], 2..) = (values, parameters.len()) { items(only) } else { values.to_vec() };
        let bound: Vec<(String, Traced)> = parameters.into_iter().zip(unpacked).collect();

        let mut substituted = Traced::default();
        let mut copied = 0;
        for token in scan::tokens(body.as_str()).filter(|token| token.kind == Kind::Word) {
            let is_variable = body.as_str()[..token.range.start].ends_with(['@', '{']);
            if let Some((_, value)) = bound.iter().find(|(name, _)| token.is(name) && !is_variable) {
                substituted.push(&body.slice(copied..token.range.start));
                substituted.push(value);
                copied = token.range.end;
            }
            if substituted.len() > crate::traced::MAX_MADE_BYTES {
                return None;
            }
        }
        substituted.push(&body.from(copied));
        let outer = self.locals.len();
        self.locals.extend(bound);
        let result = self.expand(&substituted);
        self.locals.truncate(outer);
        Some(result)
    }

    fn call_with_values(&mut self, name: &str, arguments: &Arguments, place: &Place) -> Option<Traced> {
        let compose = |pattern: &str, parts: &[&Traced]| Traced::compose(pattern, parts, place);
        let each = |pattern: &str, separator: &str| {
            let present = arguments.positional.iter().filter(|value| !value.as_str().eq_ignore_ascii_case("null"));
            Traced::join(&present.map(|value| compose(pattern, &[value])).collect::<Vec<_>>(), separator)
        };
        let first = arguments.positional.first();
        Some(match name {
            "var" | "blueprint_var" => {
                let variable = arguments.text(0, "var_name");
                let value = self.variable(&variable, place).or(arguments.get(1, "default").cloned());
                value.unwrap_or_else(|| Self::missing_variable(&variable, place))
            }
            "eval" => self.evaluated(first?)?,
            "sql" => self.fill(&scan::unquoted(first?)),
            "resolve_template" => first?.replace("@{", &Traced::made("{", place))?,
            "and" | "or" => {
                let joined = each("({})", if name == "and" { " AND " } else { " OR " });
                if joined.is_blank() { compose("TRUE", &[]) } else { joined }
            }
            "generate_surrogate_key" => {
                let function = Some(arguments.text(usize::MAX, "hash_function")).filter(|name| !name.is_empty());
                let fields = each("COALESCE(CAST({} AS VARCHAR), '_sqlmesh_surrogate_key_null_')", ", '|', ");
                compose(&format!("{}(CONCAT({{}}))", function.unwrap_or("MD5".into())), &[&fields])
            }
            "safe_add" | "safe_sub" => {
                let sum = each("COALESCE({}, 0)", if name == "safe_add" { " + " } else { " - " });
                compose("CASE WHEN {} THEN NULL ELSE {} END", &[&each("{} IS NULL", " AND "), &sum])
            }
            "safe_div" => {
                compose("({}) / NULLIF({}, 0)", &[arguments.get(0, "numerator")?, arguments.get(1, "denominator")?])
            }
            "haversine_distance" => {
                let [from_lat, from_lon, to_lat, to_lon, ..] = &arguments.positional[..] else { return None };
                let diameter = if arguments.text(4, "unit") == "km" { "7922 * 1.60934" } else { "7922" };
                let pattern = format!(
                    "{diameter} * ASIN(SQRT(POWER(SIN(RADIANS(({{}} - {{}}) / 2)), 2) + COS(RADIANS({{}})) * COS(RADIANS({{}})) * POWER(SIN(RADIANS(({{}} - {{}}) / 2)), 2)))"
                );
                compose(&pattern, &[to_lat, from_lat, from_lat, to_lat, to_lon, from_lon])
            }
            "deduplicate" => {
                let partition = Traced::join(&items(arguments.get(1, "partition_by")?), ", ");
                let order: Vec<Traced> = items(arguments.get(2, "order_by")?).iter().map(scan::unquoted).collect();
                let pattern = "SELECT * FROM {} QUALIFY ROW_NUMBER() OVER (PARTITION BY {} ORDER BY {}) = 1";
                compose(pattern, &[arguments.get(0, "relation")?, &partition, &Traced::join(&order, ", ")])
            }
            "date_spine" => {
                let pattern = format!("SELECT CAST({{}} AS DATE) AS date_{}", arguments.text(0, "datepart"));
                compose(&pattern, &[arguments.get(1, "start_date")?])
            }
            "pivot" => self.pivot(arguments, place)?,
            "star" => self.star(arguments, place)?,
            "union" => self.union(arguments, place)?,
            _ => return None,
        })
    }

    fn star(&mut self, arguments: &Arguments, place: &Place) -> Option<Traced> {
        let table = arguments.get(0, "relation")?;
        let last_part = table.part(table.as_str().rsplit('.').next()?);
        let alias = arguments.get(1, "alias").unwrap_or(&last_part);
        let excluded = arguments.get(2, "exclude").or(arguments.get(6, "except_")).map(items).unwrap_or_default();
        let (prefix, suffix) = (arguments.text(3, "prefix"), arguments.text(4, "suffix"));
        if prefix.is_empty() && suffix.is_empty() {
            let pattern = if excluded.is_empty() { "{}.*" } else { "{}.* EXCEPT ({})" };
            let excluded = Traced::join(&excluded, ", ");
            return Some(Traced::compose(pattern, &[alias, &excluded][..pattern.matches("{}").count()], place));
        }
        let Some(columns) = self.columns_of(table) else {
            return Some(unknown_part(
                "star",
                &format!("@STAR needs the columns of {}, which are not known", table.as_str()),
                place,
            ));
        };
        let is_kept =
            |name: &&Text| excluded.iter().all(|other| !scan::unquoted(other).as_str().eq_ignore_ascii_case(name));
        let item = |name: &Text| {
            Traced::compose(
                &format!("{{}}.{} AS {}", self.quoted(name), self.quoted(&format!("{prefix}{name}{suffix}"))),
                &[alias],
                place,
            )
        };
        Some(Traced::join(&columns.iter().filter(is_kept).map(item).collect::<Vec<_>>(), ", "))
    }

    /// The columns that all the tables have.
    fn union(&mut self, arguments: &Arguments, place: &Place) -> Option<Traced> {
        let kind = arguments.positional.iter().position(|argument| argument.as_str().starts_with('\''))?;
        let is_all = scan::unquoted(&arguments.positional[kind]).as_str().eq_ignore_ascii_case("all");
        let mut tables = &arguments.positional[kind + 1..];
        if kind > 0 && self.holds(&arguments.positional[0]) == Some(false) {
            tables = tables.get(..1)?;
        }
        let lists: Vec<Option<&[Text]>> = tables.iter().map(|table| self.columns_of(table)).collect();
        let lists: Option<Vec<&[Text]>> = lists.into_iter().collect();
        let selected = lists.as_ref().and_then(|lists| {
            let shared = lists.first()?.iter().filter(|name| lists.iter().all(|list| list.contains(name)));
            Some(shared.map(|name| self.quoted(name)).collect::<Vec<_>>().join(", "))
        });
        let pattern = format!("SELECT {} FROM {{}}", selected.as_deref().unwrap_or("*"));
        let arms: Vec<Traced> = tables.iter().map(|table| Traced::compose(&pattern, &[table], place)).collect();
        let operator = format!(
            " UNION {} {}",
            if is_all { "ALL" } else { "DISTINCT" },
            if selected.is_some() { "" } else { "BY NAME " }
        );
        let mut union = Traced::join(&arms, &operator);
        if selected.is_none() {
            let detail = "@UNION keeps the columns that its tables share, and those of some are not known";
            union.remark(0, place, Diagnostic::of(DiagnosticCode::UnrenderedTemplate, "a model").with_detail(detail));
        }
        Some(union)
    }

    fn pivot(&self, arguments: &Arguments, place: &Place) -> Option<Traced> {
        let or = |position, name: &str, usual: &str| {
            arguments.get(position, name).cloned().unwrap_or(Traced::made(usual, place))
        };
        let column = scan::unquoted(arguments.get(0, "column")?);
        let (aggregate, comparison) = (scan::unquoted(&or(3, "agg", "SUM")), scan::unquoted(&or(4, "cmp", "=")));
        let (then_value, else_value) = (or(7, "then_value", "1"), or(8, "else_value", "0"));
        let distinct = if arguments.text(10, "distinct").eq_ignore_ascii_case("true") { "DISTINCT " } else { "" };
        let mut outputs = Vec::new();
        for value in items(arguments.get(1, "values")?) {
            let name = format!(
                "{}{}{}",
                arguments.text(5, "prefix"),
                scan::unquoted(&value).as_str(),
                arguments.text(6, "suffix")
            );
            let pattern =
                format!("{{}}({distinct}CASE WHEN {{}} {{}} {{}} THEN {{}} ELSE {{}} END) AS {}", self.quoted(&name));
            outputs.push(Traced::compose(
                &pattern,
                &[&aggregate, &column, &comparison, &value, &then_value, &else_value],
                place,
            ));
        }
        Some(Traced::join(&outputs, ", "))
    }

    fn quoted(&self, name: &str) -> String {
        let is_plain =
            name.chars().all(scan::is_word_letter) && !name.starts_with(|first: char| first.is_ascii_digit());
        match self.settings.dialect {
            _ if is_plain => name.into(),
            Dialect::BigQuery | Dialect::Databricks | Dialect::Spark | Dialect::Hive | Dialect::MySql => {
                format!("`{name}`")
            }
            _ => format!("\"{name}\""),
        }
    }
}

/// The parameters and the body of `x -> body` or `(x, y) -> body`.
fn lambda(text: &Traced) -> Option<(Vec<String>, Traced)> {
    let (head, body) = text.as_str().split_once("->")?;
    let parameters: Vec<String> = items(&text.part(head)).iter().map(|name| name.as_str().into()).collect();
    let are_names = parameters.iter().all(|name| name.chars().all(scan::is_word_letter));
    if are_names && !body.starts_with('>') { Some((parameters, text.part(body.trim()))) } else { None }
}
