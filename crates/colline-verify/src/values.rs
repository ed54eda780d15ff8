//! Single values of each kind, as text: making one, and moving one.

use chrono::{NaiveDate, NaiveDateTime, TimeDelta};
use colline_sql::DataKind;

const MOMENT: &str = "%Y-%m-%d %H:%M:%S";

/// Made-up times start here, unless the SQL names another.
pub(crate) const START: NaiveDateTime = NaiveDate::from_ymd_opt(2026, 3, 2).unwrap().and_hms_opt(0, 0, 0).unwrap();

/// A date or a timestamp, less its fraction and its zone.
pub(crate) fn moment(text: &str) -> Option<NaiveDateTime> {
    let with_time =
        text.get(..19).and_then(|text| NaiveDateTime::parse_from_str(&text.replacen('T', " ", 1), MOMENT).ok());
    with_time.or_else(|| text.get(..10)?.parse::<NaiveDate>().ok()?.and_hms_opt(0, 0, 0))
}

pub(crate) fn spelled(moment: NaiveDateTime, kind: DataKind) -> String {
    let text = moment.to_string();
    match kind {
        DataKind::Date => text[..10].into(),
        DataKind::Time => text[11..].into(),
        _ => text,
    }
}

/// Whether an engine would cast the text to such a value, and lose nothing.
pub(crate) fn spells(text: &str, kind: DataKind) -> bool {
    let digits = text.strip_prefix('-').unwrap_or(text);
    let is_code = digits.len() > 1 && digits.starts_with('0') && !digits.starts_with("0.");
    match kind {
        DataKind::Integer => text.parse::<i32>().is_ok() && !is_code,
        DataKind::BigInteger => text.parse::<i64>().is_ok() && !is_code,
        DataKind::Decimal | DataKind::Float => text.parse::<f64>().is_ok_and(f64::is_finite) && !is_code,
        DataKind::Boolean => text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false"),
        DataKind::Text => true,
        DataKind::Date => text.len() == 10 && moment(text).is_some(),
        DataKind::Timestamp | DataKind::ZonedTimestamp => {
            moment(text).is_some() && (text.len() == 10 || text[10..].contains(':'))
        }
        DataKind::Time => text.parse::<chrono::NaiveTime>().is_ok(),
    }
}

/// The value with this number among those of its kind.
pub(crate) fn nth(number: i64, kind: DataKind) -> String {
    match kind {
        DataKind::Boolean => (number % 2 == 1).to_string(),
        DataKind::Date => spelled(START + TimeDelta::days(number), kind),
        DataKind::Time | DataKind::Timestamp | DataKind::ZonedTimestamp => {
            spelled(START + TimeDelta::minutes(20 * number), kind)
        }
        _ => number.to_string(),
    }
}

/// The value, moved by so many steps. Text that spells a number or a time is moved as one, so that a cast still takes it.
pub(crate) fn shifted(text: &str, kind: DataKind, steps: i64) -> Option<String> {
    Some(match kind {
        DataKind::Integer | DataKind::BigInteger => text.parse::<i64>().ok()?.checked_add(steps)?.to_string(),
        DataKind::Decimal | DataKind::Float => {
            let places = text.split_once('.').map_or(0, |(_, fraction)| fraction.len().min(6));
            format!("{:.places$}", text.parse::<f64>().ok()? + steps as f64)
        }
        DataKind::Boolean => (!text.starts_with(['t', 'T'])).to_string(),
        DataKind::Date => spelled(moment(text)?.checked_add_signed(TimeDelta::days(steps))?, kind),
        DataKind::Time => spelled(moment(&format!("2026-01-01 {text}"))? + TimeDelta::minutes(61 * steps.abs()), kind),
        // A step of one moves the hour and the minute, and a long one the date too.
        DataKind::Timestamp | DataKind::ZonedTimestamp => {
            let days = if steps.abs() > 1 { steps } else { 0 };
            spelled(
                moment(text)?.checked_add_signed(TimeDelta::days(days) + TimeDelta::seconds(3_661 * steps.signum()))?,
                kind,
            )
        }
        DataKind::Text => {
            let kinds = [DataKind::BigInteger, DataKind::Float, DataKind::Date, DataKind::Timestamp];
            let as_other = kinds.into_iter().find(|own| spells(text, *own)).and_then(|own| shifted(text, own, steps));
            as_other.unwrap_or_else(|| if steps > 1 { format!("z{text}q") } else { format!("{text}x") })
        }
    })
}
