//! The value of each type of dimension and measure.

use super::code::Scope;
use super::parser::{Blocks, Entry};
use crate::sql::{At, Piece, Sql};

/// Those of a group that lists none.
const TIMEFRAMES: [&str; 22] = [
    "raw",
    "time",
    "time_of_day",
    "hour",
    "hour_of_day",
    "minute",
    "date",
    "week",
    "day_of_week",
    "day_of_week_index",
    "month",
    "month_num",
    "month_name",
    "day_of_month",
    "quarter",
    "quarter_of_year",
    "year",
    "day_of_year",
    "week_of_year",
    "fiscal_month_num",
    "fiscal_quarter",
    "fiscal_year",
];

const INTERVALS: [&str; 8] = ["second", "minute", "hour", "day", "week", "month", "quarter", "year"];

/// The fields that a group stands for, each with its timeframe or interval. It is empty for any other field.
pub(super) fn members<'t>(name: &str, blocks: &Blocks<'t>) -> Vec<(String, &'t str)> {
    let listed = |key: &'static str, all: &[&'static str]| match blocks.get(key) {
        Some(list) => list.children.iter().map(|item| item.text).collect(),
        None => all.to_vec(),
    };
    if blocks.0[0].key != "dimension_group" && blocks.get("timeframes").is_none() {
        Vec::new()
    } else if blocks.text_of("type") == Some("duration") {
        listed("intervals", &INTERVALS).into_iter().map(|interval| (format!("{interval}s_{name}"), interval)).collect()
    } else {
        listed("timeframes", &TIMEFRAMES).into_iter().map(|frame| (format!("{name}_{frame}"), frame)).collect()
    }
}

/// The fields that some `filters` name, each with what it must match. There is an older form with a block for each.
pub(super) fn filters<'t>(lists: impl Iterator<Item = &'t Entry<'t>>) -> Vec<(&'t str, &'t str, At)> {
    let mut found = Vec::new();
    for list in lists {
        match (list.text_of("field"), list.text_of("value")) {
            (Some(field), Some(value)) => found.push((field, value, list.at)),
            _ => found.extend(list.children.iter().map(|item| (item.key, item.text, item.at))),
        }
    }
    found
}

impl Scope<'_, '_> {
    fn values_of(&mut self, blocks: &Blocks, keys: &[&'static str]) -> Vec<Sql> {
        keys.iter().filter_map(|key| blocks.get(key)).map(|entry| self.value(entry)).collect()
    }

    fn fields_of(&mut self, blocks: &Blocks, keys: &[&'static str]) -> Vec<Sql> {
        keys.iter().filter_map(|key| blocks.get(key)).map(|entry| self.field(entry.text, entry.at)).collect()
    }

    pub(super) fn dimension(&mut self, name: &str, blocks: &Blocks) -> Sql {
        if let Some(case) = blocks.get("case") {
            let mut value = Sql::from("CASE");
            for arm in case.all("when") {
                let condition = arm.get("sql").map_or_else(Sql::null, |sql| self.value(sql));
                value.append(Sql::fill(
                    " WHEN {} THEN {}",
                    [condition, Sql::literal(arm.text_of("label").unwrap_or_default())],
                ));
            }
            value.append(Sql::fill(" ELSE {} END", [case.text_of("else").map_or_else(Sql::null, Sql::literal)]));
            return value;
        }
        match blocks.text_of("type").unwrap_or_default() {
            "location" => Sql::call("LOCATION", self.values_of(blocks, &["sql_latitude", "sql_longitude"])),
            "distance" => {
                Sql::call("DISTANCE", self.fields_of(blocks, &["start_location_field", "end_location_field"]))
            }
            kind if kind.starts_with("duration") => {
                Sql::call("DURATION", self.values_of(blocks, &["sql_start", "sql_end"]))
            }
            kind => {
                let value = match blocks.get("sql") {
                    Some(sql) => self.value(sql),
                    None if ["filter", "parameter"].contains(&blocks.0[0].key) => Sql::null(),
                    None => Piece::Column(0, name.into(), blocks.at()).into(),
                };
                if ["tier", "bin"].contains(&kind) { Sql::call("TIER", [value]) } else { value }
            }
        }
    }

    pub(super) fn measure(&mut self, blocks: &Blocks) -> Sql {
        let own_filters = blocks.0.iter().rev().find(|block| block.get("filters").is_some());
        let stated = filters(own_filters.into_iter().flat_map(|block| block.all("filters")));
        let conditions: Vec<Sql> =
            stated.into_iter().map(|(field, wanted, at)| self.condition(field, wanted, at)).collect();
        let kind = blocks.text_of("type").unwrap_or("number");
        let value = match blocks.get("sql") {
            Some(sql) => self.value(sql),
            None if kind == "count" && conditions.is_empty() => return "COUNT(*)".into(),
            None => "1".into(),
        };
        let value = value.only_where(conditions);
        let aggregate = match kind.strip_suffix("_distinct").unwrap_or(kind) {
            _ if kind == "count_distinct" => return Sql::fill("COUNT(DISTINCT {})", [value]),
            plain @ ("count" | "sum" | "min" | "max" | "median") => Sql::call(&plain.to_uppercase(), [value]),
            "average" | "avg" => Sql::call("AVG", [value]),
            "list" => Sql::fill("ARRAY_AGG(DISTINCT {})", [value]),
            "percentile" => {
                let rank = Sql::literal(blocks.text_of("percentile").unwrap_or_default());
                Sql::call("AT_PERCENTILE", [Sql::call("MEDIAN", [value]), rank])
            }
            "running_total" | "percent_of_total" | "percent_of_previous" => {
                Sql::call("OVER_RESULT", [Sql::literal(kind), value])
            }
            "period_over_period" => Sql::call("OVER_TIME", self.fields_of(blocks, &["based_on", "based_on_time"])),
            _ => value,
        };
        if !kind.ends_with("_distinct") {
            return aggregate;
        }
        let key = Sql::one_of(self.values_of(blocks, &["sql_distinct_key"]));
        Sql::call("ONCE_PER_KEY", [aggregate, Sql::fill("COUNT(DISTINCT {})", [key])])
    }

    /// The plainer of Looker's filter expressions become SQL, so that the measure can be compared with other tools'.
    pub(super) fn condition(&mut self, name: &str, wanted: &str, at: At) -> Sql {
        let kind =
            self.owner(name).and_then(|(owner, name)| owner.blocks_of(name)).map(|blocks| blocks.text_of("type"));
        let field = self.field(name, at);
        let number = wanted.trim_start_matches(['<', '>', '=', ' ']);
        let is_word = !wanted.is_empty() && wanted.chars().all(|letter| letter.is_alphanumeric() || letter == ' ');
        match (kind, wanted.to_lowercase().as_str()) {
            (Some(Some("yesno")), "yes") => field,
            (Some(Some("yesno")), "no") => Sql::fill("NOT COALESCE({}, FALSE)", [field]),
            (_, "null") => Sql::fill("{} IS NULL", [field]),
            (_, "-null" | "not null") => Sql::fill("{} IS NOT NULL", [field]),
            (Some(Some("number")), _) if number.parse::<f64>().is_ok_and(f64::is_finite) => {
                let operator = if number.len() == wanted.len() { " = " } else { " " };
                Sql::joined(operator, [field, Piece::Decoded(wanted.into(), at).into()])
            }
            (Some(None | Some("string")), _) if is_word && wanted != "EMPTY" => {
                Sql::fill("{} = {}", [field, Sql::literal(wanted)])
            }
            _ => Sql::call("MATCHES_FILTER", [field, Sql::literal(wanted)]),
        }
    }
}
