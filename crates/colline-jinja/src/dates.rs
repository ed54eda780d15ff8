//! Python's `datetime`, on a clock that stands still so that a project renders alike on every run. Every zone is UTC.

use std::cmp::Ordering;
use std::fmt::{self, Write};
use std::sync::Arc;

use chrono::{Datelike, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Timelike};
use minijinja::value::{DynObject, Object, ObjectRepr};
use minijinja::{Error, ErrorKind, State, Value};

use super::{Arguments, Outcome, failure};

const TODAY: NaiveDate = NaiveDate::from_ymd_opt(2027, 1, 1).unwrap();

#[derive(Clone, Copy, Debug)]
pub struct Moment {
    at: NaiveDateTime,
    form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    Date,
    Naive,
    Zoned,
}

#[derive(Debug)]
struct Span(TimeDelta);

impl Moment {
    pub fn run_start() -> Value {
        Self::value(TODAY.into(), Form::Zoned)
    }

    /// A moment in UTC.
    pub fn zoned(at: NaiveDateTime) -> Value {
        Self::value(at, Form::Zoned)
    }

    /// The date and the time of a value that is a moment.
    pub fn of(value: &Value) -> Option<NaiveDateTime> {
        value.downcast_object_ref::<Self>().map(|moment| moment.at)
    }

    fn value(at: NaiveDateTime, form: Form) -> Value {
        Value::from_object(Self { at: if form == Form::Date { at.date().into() } else { at }, form })
    }

    fn formatted(&self, pattern: &str) -> Result<String, Error> {
        let mut text = String::new();
        write!(text, "{}", self.at.and_utc().format(&pattern.replace("%f", "%6f")))
            .map_err(|_| failure(format!("{pattern:?} is not a format of dates")))?;
        Ok(text)
    }

    fn iso(&self, separator: &str) -> String {
        let zone = if self.form == Form::Zoned { "+00:00" } else { "" };
        if self.form == Form::Date {
            self.at.date().to_string()
        } else {
            format!("{}{separator}{}{zone}", self.at.date(), self.at.time())
        }
    }

    /// The moment with the fields that the arguments give, from `year` to `second`.
    fn replaced(&self, arguments: Arguments) -> Outcome {
        let field = |position, name, own: u32| {
            arguments.integer(position, name).map_or(Some(own), |given| given.try_into().ok())
        };
        let at = self.at;
        let changed = || {
            let year = field(0, "year", at.year() as u32)?.try_into().ok()?;
            let date = NaiveDate::from_ymd_opt(year, field(1, "month", at.month())?, field(2, "day", at.day())?)?;
            date.and_hms_opt(
                field(3, "hour", at.hour())?,
                field(4, "minute", at.minute())?,
                field(5, "second", at.second())?,
            )
        };
        changed().map(|at| Self::value(at, self.form)).ok_or_else(|| failure("there is no such date"))
    }
}

/// A function under `modules.datetime` or `modules.pytz`, by its dotted name there.
pub fn datetime_function(name: &str, arguments: Arguments) -> Option<Outcome> {
    let form = if name.starts_with("date.") || name == "date" { Form::Date } else { Form::Naive };
    let parsed = |patterns: &[&str]| {
        let text = arguments.required_text(0, "date_string")?;
        let parse = |pattern: &&str| {
            NaiveDateTime::parse_from_str(&text, pattern)
                .ok()
                .or(NaiveDate::parse_from_str(&text, pattern).ok().map(Into::into))
        };
        patterns
            .iter()
            .find_map(parse)
            .map(|at| Moment::value(at, form))
            .ok_or_else(|| failure(format!("{text:?} is not such a date")))
    };
    Some(match name {
        "datetime.now" | "datetime.utcnow" | "datetime.today" | "date.today" => Ok(Moment::value(TODAY.into(), form)),
        "datetime" | "date" => Moment { at: TODAY.and_time(NaiveTime::MIN), form }.replaced(arguments),
        "datetime.strptime" => parsed(&[&arguments.text(1, "format").unwrap_or_default()]),
        "datetime.fromisoformat" | "date.fromisoformat" => {
            parsed(&["%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%d"])
        }
        "timedelta" => {
            let units = [
                (0, "days", 86_400.0),
                (1, "seconds", 1.0),
                (4, "minutes", 60.0),
                (5, "hours", 3_600.0),
                (6, "weeks", 604_800.0),
            ];
            let amount =
                |(position, name, seconds)| Some(f64::try_from(arguments.get(position, name)?).ok()? * seconds);
            let span = TimeDelta::try_seconds(units.into_iter().filter_map(amount).sum::<f64>() as i64);
            span.map(|span| Value::from_object(Span(span))).ok_or_else(|| failure("the span of time is too long"))
        }
        "timezone" => Ok("UTC".into()),
        _ => return None,
    })
}

/// `left + right`, or `left - right`, where both are dates or spans of time.
pub(crate) fn shift(left: &Value, right: &Value, subtracts: bool) -> Option<Value> {
    let moment = |value: &Value| value.downcast_object_ref::<Moment>().copied();
    let span = |value: &Value| value.downcast_object_ref::<Span>().map(|span| span.0);
    let signed = span(right).map(|span| if subtracts { -span } else { span });
    match (moment(left), moment(right)) {
        (Some(left), Some(right)) => subtracts.then(|| Value::from_object(Span(left.at - right.at))),
        (Some(left), None) => Some(Moment::value(left.at.checked_add_signed(signed?)?, left.form)),
        (None, Some(right)) => Some(Moment::value(right.at.checked_add_signed(span(left)?)?, right.form)),
        (None, None) => Some(Value::from_object(Span(span(left)?.checked_add(&signed?)?))),
    }
}

impl Object for Moment {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        Some(match key.as_str()? {
            "year" => self.at.year().into(),
            "month" => self.at.month().into(),
            "day" => self.at.day().into(),
            "hour" => self.at.hour().into(),
            "minute" => self.at.minute().into(),
            "second" => self.at.second().into(),
            _ => return None,
        })
    }

    fn call_method(self: &Arc<Self>, _: &mut State<'_, '_>, name: &str, arguments: &[Value]) -> Outcome {
        let arguments = Arguments::new(arguments);
        Ok(match name {
            "strftime" => self.formatted(&arguments.required_text(0, "format")?)?.into(),
            "isoformat" => self.iso(&arguments.text(0, "sep").unwrap_or("T".into())).into(),
            "astimezone" => Self::value(self.at, Form::Zoned),
            "date" => Self::value(self.at, Form::Date),
            "replace" => self.replaced(arguments)?,
            // Airflow's moments are Pendulum's, which have these too.
            "to_date_string" => self.at.date().to_string().into(),
            "add" | "subtract" if ["months", "years"].iter().all(|unit| arguments.by_name(unit).is_none()) => {
                let span = datetime_function("timedelta", arguments).transpose()?.unwrap_or_default();
                let shifted = shift(&Value::from_object(**self), &span, name == "subtract");
                shifted.ok_or_else(|| failure("there is no such date"))?
            }
            "timestamp" => (self.at.and_utc().timestamp() as f64).into(),
            "weekday" => self.at.weekday().num_days_from_monday().into(),
            "isoweekday" => self.at.weekday().number_from_monday().into(),
            _ => return Err(ErrorKind::UnknownMethod.into()),
        })
    }

    fn custom_cmp(self: &Arc<Self>, other: &DynObject) -> Option<Ordering> {
        Some(self.at.cmp(&other.downcast_ref::<Self>()?.at))
    }

    fn render(self: &Arc<Self>, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.iso(" "))
    }
}

impl Object for Span {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        match key.as_str()? {
            "days" => Some(self.0.num_seconds().div_euclid(86_400).into()),
            "seconds" => Some(self.0.num_seconds().rem_euclid(86_400).into()),
            _ => None,
        }
    }

    fn call_method(self: &Arc<Self>, _: &mut State<'_, '_>, name: &str, _: &[Value]) -> Outcome {
        if name == "total_seconds" {
            Ok((self.0.num_seconds() as f64).into())
        } else {
            Err(ErrorKind::UnknownMethod.into())
        }
    }

    fn custom_cmp(self: &Arc<Self>, other: &DynObject) -> Option<Ordering> {
        Some(self.0.cmp(&other.downcast_ref::<Self>()?.0))
    }
}
