//! Times, as warehouses and their clients write them.

use chrono::{DateTime, NaiveDate, SecondsFormat};
use colline_graph::Text;

/// Microseconds since 1970.
pub(crate) type Time = i64;

/// From 1973 to the end of 9999. A smaller number is no time, and a later year does not sort as text.
const RANGE: std::ops::Range<Time> = 100_000_000_000_000..253_402_300_800_000_000;

/// Minutes east of UTC. PostgreSQL writes its zone so, unless `log_timezone` is UTC.
const ZONES: [(&str, i64); 27] = [
    ("Z", 0),
    ("UTC", 0),
    ("GMT", 0),
    ("WET", 0),
    ("WEST", 60),
    ("BST", 60),
    ("CET", 60),
    ("CEST", 120),
    ("EET", 120),
    ("EEST", 180),
    ("MSK", 180),
    ("IST", 330),
    ("HKT", 480),
    ("JST", 540),
    ("KST", 540),
    ("AEST", 600),
    ("AEDT", 660),
    ("NZST", 720),
    ("NZDT", 780),
    ("EDT", -240),
    ("EST", -300),
    ("CDT", -300),
    ("CST", -360),
    ("MDT", -360),
    ("MST", -420),
    ("PDT", -420),
    ("PST", -480),
];

/// A date that starts with its year, or a number of seconds, milliseconds or microseconds. With no zone it is in UTC.
pub(crate) fn parse_time(text: &str) -> Option<Time> {
    of_calendar(text).or_else(|| of_number(text)).filter(|time| RANGE.contains(time))
}

fn of_number(text: &str) -> Option<Time> {
    let number: f64 = text.parse().ok()?;
    // Each of these is a time between 1973 and 2286 in just one unit.
    let times = [1e6, 1e3, 1.0, 1e-3].map(|unit| number * unit);
    times.into_iter().find(|time| (1e14..1e16).contains(time)).map(|time| time.round() as Time)
}

fn of_calendar(text: &str) -> Option<Time> {
    let mut rest = text;
    let year = take_number(&mut rest, "", 4..=4)?;
    let month = take_number(&mut rest, "-/.", 1..=2)?;
    let day = take_number(&mut rest, "-/.", 1..=2)?;
    let hour = take_number(&mut rest, " Tt", 1..=2).unwrap_or(0);
    let minute = take_number(&mut rest, ":", 2..=2).unwrap_or(0);
    let second = take_number(&mut rest, ":", 2..=2).unwrap_or(0);
    let before_fraction = rest.len();
    let fraction = take_number(&mut rest, ".,", 1..=9).unwrap_or(0);
    let digits = (before_fraction - rest.len()).saturating_sub(1) as u32;
    let microsecond = (u64::from(fraction) * 1_000_000 / 10_u64.pow(digits)) as u32;
    let local =
        NaiveDate::from_ymd_opt(year as i32, month, day)?.and_hms_micro_opt(hour, minute, second, microsecond)?;
    Some(local.and_utc().timestamp_micros() - minutes_east(rest.trim())? * 60_000_000)
}

fn minutes_east(zone: &str) -> Option<i64> {
    // Java adds the zone's name after its offset.
    let zone = zone.split('[').next()?;
    if zone.is_empty() {
        return Some(0);
    }
    if let Some((_, minutes)) = ZONES.iter().find(|(name, _)| name.eq_ignore_ascii_case(zone)) {
        return Some(*minutes);
    }
    let mut rest = zone;
    let hours = take_number(&mut rest, "+-", 1..=2)?;
    let minutes = take_number(&mut rest, ":", 2..=2).or_else(|| take_number(&mut rest, "", 2..=2)).unwrap_or(0);
    let distance = i64::from(hours * 60 + minutes);
    rest.is_empty().then_some(if zone.starts_with('-') { -distance } else { distance })
}

/// Moves past one of the `marks`, if there are any, and a number of so many digits. It does not move if they are not there.
fn take_number(rest: &mut &str, marks: &str, digits: std::ops::RangeInclusive<usize>) -> Option<u32> {
    let after_mark = if marks.is_empty() { *rest } else { rest.strip_prefix(|letter| marks.contains(letter))? };
    let length = after_mark.bytes().take(*digits.end()).take_while(u8::is_ascii_digit).count();
    if !digits.contains(&length) {
        return None;
    }
    *rest = &after_mark[length..];
    after_mark[..length].parse().ok()
}

/// To the second, so that a later time is always a greater text.
pub(crate) fn format_time(time: Time) -> Text {
    DateTime::from_timestamp_micros(time).unwrap_or_default().to_rfc3339_opts(SecondsFormat::Secs, true).into()
}
