//! Times, as producers write them.

use chrono::{DateTime, NaiveDate, NaiveDateTime, SecondsFormat};

/// Microseconds since 1970.
pub type Time = i64;

/// From the year 0 to the end of 9999, which is all that RFC 3339 can write.
const RANGE: std::ops::Range<Time> = -62_167_219_200_000_000..253_402_300_800_000_000;

/// Java leaves out seconds that are zero and may add `[UTC]`, and Python may give no zone. That is taken for UTC.
pub fn parse_time(text: &str) -> Option<Time> {
    let loosely = || {
        let text = text.split('[').next()?.trim().replacen(' ', "T", 1);
        let of_form = |form: &str| {
            let zoned = DateTime::parse_from_str(&text, &format!("{form}%#z")).map(|time| time.naive_utc());
            zoned.or_else(|_| NaiveDateTime::parse_from_str(&text, form)).ok()
        };
        let of_date = || NaiveDate::parse_from_str(&text, "%F").ok()?.and_hms_opt(0, 0, 0);
        ["%FT%T%.f", "%FT%R"].into_iter().find_map(of_form).or_else(of_date)
    };
    let time = DateTime::parse_from_rfc3339(text).map(|time| time.naive_utc()).ok().or_else(loosely)?;
    Some(time.and_utc().timestamp_micros()).filter(|time| RANGE.contains(time))
}

pub fn format_time(time: Time) -> String {
    DateTime::from_timestamp_micros(time).unwrap_or_default().to_rfc3339_opts(SecondsFormat::AutoSi, true)
}
