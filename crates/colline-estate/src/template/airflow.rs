//! The dates and macros that Airflow gives a template.
//!
//! The date of the run is the variable `ds` or `logical_date`. With neither, a stand-in lets the template do its sums, and
//! each date that it prints becomes a placeholder. A run is taken to cover one day.

use std::fmt::Write;

use chrono::{NaiveDate, NaiveDateTime, TimeDelta};
use colline_jinja::{Arguments, Moment, Outcome, datetime_function, failure};
use minijinja::{Environment, Value};

use super::names::Rendering;
use crate::scan;

const STAND_IN: NaiveDate = NaiveDate::from_ymd_opt(2027, 1, 1).unwrap();

/// The name of each way to print a date, which is a filter too.
const FORMATS: [(&str, &str); 5] = [
    ("ds", "%Y-%m-%d"),
    ("ds_nodash", "%Y%m%d"),
    ("ts", "%Y-%m-%dT%H:%M:%S+00:00"),
    ("ts_nodash", "%Y%m%dT%H%M%S"),
    ("ts_nodash_with_tz", "%Y%m%dT%H%M%S+0000"),
];

/// Each with its distance in days from the date of the run.
const MOMENTS: [(&str, i64); 6] = [
    ("logical_date", 0),
    ("execution_date", 0),
    ("data_interval_start", 0),
    ("data_interval_end", 1),
    ("next_execution_date", 1),
    ("prev_execution_date", -1),
];
const PREFIXES: [(&str, i64); 5] = [("", 0), ("next_", 1), ("tomorrow_", 1), ("prev_", -1), ("yesterday_", -1)];

fn parsed(text: &str) -> Option<NaiveDateTime> {
    let with_time = |pattern| NaiveDateTime::parse_from_str(text.get(..19)?, pattern).ok();
    with_time("%Y-%m-%dT%H:%M:%S")
        .or_else(|| with_time("%Y-%m-%d %H:%M:%S"))
        .or_else(|| Some(text.parse::<NaiveDate>().ok()?.into()))
}

fn date_of_run(rendering: &Rendering, days_later: i64) -> Option<NaiveDateTime> {
    let given = ["logical_date", "ts", "ds"].into_iter().find_map(|name| parsed(rendering.variables.get(name)?));
    if given.is_none() {
        rendering.progress().has_assumed_date = true;
    }
    given.unwrap_or(STAND_IN.into()).checked_add_signed(TimeDelta::days(days_later))
}

/// A name such as `logical_date`. A variable of that name that is no date keeps its own value.
pub(super) fn moment(rendering: &Rendering, name: &str) -> Option<Value> {
    let (_, days) = MOMENTS.iter().find(|(known, _)| *known == name)?;
    match rendering.variables.get(name) {
        Some(text) if text.len() > "2027-01-01".len() || name == "logical_date" => parsed(text).map(Moment::zoned),
        Some(_) => None,
        None => date_of_run(rendering, *days).map(Moment::zoned),
    }
}

fn format_of(name: &str) -> Option<(i64, &'static str)> {
    PREFIXES.iter().find_map(|(prefix, days)| {
        let rest = name.strip_prefix(prefix)?;
        FORMATS.iter().find(|(known, _)| *known == rest).map(|(_, format)| (*days, *format))
    })
}

/// A name such as `ds_nodash`.
pub(super) fn date_text(rendering: &Rendering, name: &str) -> Option<Value> {
    let (days, format) = format_of(name)?;
    Some(date_of_run(rendering, days)?.format(format).to_string().into())
}

/// The name of the date that an expression prints, if its output is nothing but a date.
pub(super) fn date_shown_by<'e>(expression: &'e str, output: &str) -> Option<&'e str> {
    if !output.chars().all(|letter| letter.is_ascii_digit() || "-:T+_/. ".contains(letter)) {
        return None;
    }
    let is_date = |word: &&str| format_of(word).is_some() || MOMENTS.iter().any(|(name, _)| name == word);
    scan::tokens(expression).map(|token| token.text).find(is_date)
}

pub(super) fn add_filters(environment: &mut Environment) {
    for (name, format) in FORMATS {
        environment.add_filter(name, move |value: Value| {
            let date = Moment::of(&value).or_else(|| parsed(value.as_str()?));
            date.map_or(value, |date| date.format(format).to_string().into())
        });
    }
}

/// A function under `macros`, by its dotted path.
pub(super) fn call(path: &str, arguments: Arguments) -> Option<Outcome> {
    match path.strip_prefix("macros.")? {
        "ds_add" => Some(ds_add(arguments)),
        "ds_format" => Some(ds_format(arguments)),
        other => datetime_function(other, arguments),
    }
}

fn ds_add(arguments: Arguments) -> Outcome {
    let date = parsed(&arguments.required_text(0, "ds")?);
    let days = arguments.integer(1, "days").and_then(TimeDelta::try_days);
    let later = date.zip(days).and_then(|(date, days)| date.checked_add_signed(days));
    later.map(|date| date.date().to_string().into()).ok_or_else(|| failure("ds_add needs a date and a number of days"))
}

fn ds_format(arguments: Arguments) -> Outcome {
    let (text, from) = (arguments.required_text(0, "ds")?, arguments.required_text(1, "input_format")?);
    let date = NaiveDateTime::parse_from_str(&text, &from)
        .or_else(|_| NaiveDate::parse_from_str(&text, &from).map(Into::into));
    let date = date.map_err(|_| failure("the date does not have the format that ds_format is given"))?;
    let mut formatted = String::new();
    write!(formatted, "{}", date.format(&arguments.required_text(2, "output_format")?))
        .map_err(|_| failure("ds_format is given no format of dates"))?;
    Ok(formatted.into())
}
