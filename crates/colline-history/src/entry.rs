//! What a row of each system's log says: which query ran, where and when, and whether it ended well.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::fields::{Field, Row, System};
use crate::time::{Time, parse_time};
use crate::unread::Cause;

/// Snowflake and ClickHouse cut a query's text at 100K characters, and Redshift at 4,000.
const CUT_AT_100K: std::ops::RangeInclusive<usize> = 100_000..=102_400;
pub(crate) const REDSHIFT_PIECE: usize = 4_000;

/// One query of a log.
#[derive(Serialize, Deserialize)]
pub(crate) struct Entry<'r> {
    pub system: System,
    pub place: Place,
    pub query: Cow<'r, str>,
    /// These four are empty where the row does not say.
    pub database: Cow<'r, str>,
    pub schema: Cow<'r, str>,
    pub session: Cow<'r, str>,
    pub user: Cow<'r, str>,
    pub time: Option<Time>,
    /// It orders the queries of a session that have one time.
    pub sequence: u64,
    /// How many queries the row stands for.
    pub count: u64,
    pub outcome: Outcome,
    pub is_cut: bool,
    /// What else is wrong with the row, though its query is read.
    pub doubt: Option<Cause>,
    /// Set if it means nothing without the other rows that have this id.
    pub part: Option<(Cow<'r, str>, Part)>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Place {
    /// The number of the log.
    pub file: u32,
    pub line: u32,
    pub row: u64,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Outcome {
    Succeeded,
    /// It was logged as it started, and a later row says so if it failed.
    Started,
    /// The query of its session that started last has failed, if it had this text.
    Failed,
}

/// What a row is to the others of its id.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Part {
    /// The query, whose text may be in pieces too.
    Head,
    Piece(u64),
    /// A script, whose statements may have rows of their own.
    Script,
    StatementOfScript,
}

pub(crate) enum Reading<'r> {
    Entry(Box<Entry<'r>>),
    Unread(Cause),
    /// The row is of no query that ran.
    Nothing,
}

impl<'r> Entry<'r> {
    /// With `escapes_text`, a backslash and a letter stand for a line break or a tab.
    pub(crate) fn read(row: &'r Row, system: System, escapes_text: bool, place: Place) -> Reading<'r> {
        let Some(count) = parse_count(row.get(Field::Count)) else { return Reading::Unread(Cause::Count) };
        let time = parse_time(row.get(Field::Time));
        let sequence = if system == System::PostgresLog { Field::LineNumber } else { Field::Id };
        let mut entry = Self {
            system,
            place,
            query: row.get(Field::Query).into(),
            database: row.get(Field::Database).into(),
            schema: row.get(Field::Schema).into(),
            session: row.get(Field::Session).into(),
            user: row.get(Field::User).into(),
            time,
            sequence: row.get(sequence).parse().unwrap_or(0),
            count,
            outcome: Outcome::Succeeded,
            is_cut: false,
            doubt: None,
            part: None,
        };
        if time.is_none() && !row.get(Field::Time).is_empty() {
            entry.doubt = Some(Cause::Time);
        }
        if is_rounded(&entry.session) {
            entry.session = "".into();
            entry.doubt = Some(Cause::RoundedSession);
        }
        if escapes_text {
            entry.query = unescaped(&entry.query, true).into();
        }
        if system == System::PostgresLog {
            return entry.of_postgres(row);
        }

        let status = match system {
            System::ClickHouse => row.get(Field::Event),
            _ => row.get(Field::Status),
        };
        let Some(has_succeeded) = has_succeeded(status, system) else { return Reading::Unread(Cause::Status) };
        let has_error = !matches!(row.get(Field::Error), "" | "0" | "{}");
        if !has_succeeded || has_error || count == 0 {
            entry.outcome = Outcome::Failed;
        }
        match system {
            System::Redshift => entry.take_piece(row),
            System::BigQuery => entry.take_job(row),
            System::ClickHouse if matches!(row.get(Field::IsInitial), "0" | "false" | "False" | "FALSE") => {
                entry.outcome = Outcome::Failed;
            }
            System::Snowflake | System::ClickHouse if entry.query.len() >= *CUT_AT_100K.start() => {
                entry.is_cut =
                    [entry.query.len(), entry.query.chars().count()].iter().any(|it| CUT_AT_100K.contains(it));
            }
            _ => {}
        }
        if entry.outcome == Outcome::Failed && entry.part.is_none() {
            return Reading::Nothing;
        }
        Reading::Entry(Box::new(entry))
    }

    fn of_postgres(mut self, row: &'r Row) -> Reading<'r> {
        if matches!(row.get(Field::Severity), "ERROR" | "FATAL" | "PANIC") {
            // A statement that fails before it is executed has not been logged.
            if matches!(row.get(Field::CommandTag), "PARSE" | "BIND") || self.session.is_empty() {
                return Reading::Nothing;
            }
            if self.query.is_empty() {
                self.query = row.get(Field::FailedStatement).into();
            }
            return Reading::Entry(Box::new(Self { outcome: Outcome::Failed, doubt: None, ..self }));
        }
        let mut message = row.get(Field::Message);
        // `log_min_duration_statement` logs a statement once it has ended well.
        match message.strip_prefix("duration: ").and_then(|rest| rest.split_once(" ms")) {
            Some((_, rest)) => message = rest.trim_start(),
            None => self.outcome = Outcome::Started,
        }
        let query = match message.split_once(": ") {
            Some(("statement", query)) => query,
            Some((start, query)) if start.starts_with("execute ") && !start.starts_with("execute fetch from ") => query,
            // Text that was copied from a web page can have no-break spaces in place of all its own.
            None if message.contains(":\u{a0}") => return Reading::Unread(Cause::Syntax),
            _ => return Reading::Nothing,
        };
        Reading::Entry(Box::new(Self { query: query.into(), ..self }))
    }

    fn take_piece(&mut self, row: &'r Row) {
        let part = match row.get(Field::Sequence).parse() {
            Ok(number) => Part::Piece(number),
            Err(_) => Part::Head,
        };
        let piece = row.get(Field::Piece);
        if !piece.is_empty() && (part != Part::Head || self.query.is_empty()) {
            self.query = piece.into();
        }
        self.is_cut = self.query.len() >= REDSHIFT_PIECE && self.query.chars().count() <= REDSHIFT_PIECE;
        match row.get(Field::Id) {
            "" => self.query = unescaped(&self.query, false).into(),
            id => self.part = Some((id.into(), part)),
        }
    }

    fn take_job(&mut self, row: &'r Row) {
        let kind = row.get(Field::Kind);
        let parent = row.get(Field::Parent);
        if self.session.is_empty() {
            self.session = parent.into();
        }
        if kind.eq_ignore_ascii_case("script") {
            self.part = Some((row.get(Field::Id).into(), Part::Script));
        } else if !parent.is_empty() {
            self.part = Some((parent.into(), Part::StatementOfScript));
        }
        // A load has no SQL, and reads no table.
        if row.get(Field::JobType).eq_ignore_ascii_case("load") {
            self.outcome = Outcome::Failed;
        }

        let parts = [Field::DestinationProject, Field::DestinationDataset, Field::DestinationTable];
        let parts = parts.iter().flat_map(|field| row.get(*field).split(['.', ':']));
        let parts: Vec<&str> = parts.filter(|part| !part.is_empty()).collect();
        let first_word =
            self.query.trim_start().split(|letter: char| !letter.is_alphabetic()).next().unwrap_or_default();
        let starts_query = ["select", "with"].iter().any(|word| first_word.eq_ignore_ascii_case(word));
        // The result of any other SELECT goes to a dataset whose name starts with an underscore.
        if let [.., dataset, _] = parts[..]
            && !dataset.starts_with('_')
            && (kind.eq_ignore_ascii_case("select") || (kind.is_empty() && starts_query))
        {
            let name = parts.join(".").replace('`', "");
            let table = name.split_once('$').map_or(name.as_str(), |(table, _partition)| table);
            self.query = format!("create or replace table `{table}` as {}", self.query).into();
        }
    }
}

/// There is no answer for a word that we do not know.
fn has_succeeded(status: &str, system: System) -> Option<bool> {
    const SUCCESSES: [&str; 7] = ["succe", "finish", "done", "complete", "ok", "queryfinish", "true"];
    const OTHERS: [&str; 20] = [
        "fail",
        "error",
        "incident",
        "cancel",
        "abort",
        "exception",
        "time",
        "kill",
        "false",
        "querystart",
        "run",
        "queue",
        "pending",
        "plan",
        "start",
        "block",
        "resum",
        "return",
        "wait",
        "finishing",
    ];
    let starts_with = |word: &&str| status.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    match status {
        "" => Some(true),
        "1" | "2" | "3" | "4" if system == System::ClickHouse => Some(status == "2"),
        _ if OTHERS.iter().any(starts_with) => Some(false),
        _ if SUCCESSES.iter().any(starts_with) => Some(true),
        _ => None,
    }
}

/// A row with no count is one query. `1.000` is refused, since it is a thousand in some countries and one in others.
fn parse_count(text: &str) -> Option<u64> {
    if text.is_empty() {
        return Some(1);
    }
    if let Ok(count) = text.parse() {
        return Some(count);
    }
    let groups: Vec<&str> = text.split([',', '.', ' ', '\'', '_', '\u{a0}', '\u{202f}']).collect();
    let (last, before) = groups.split_last()?;
    let has_zero_fraction = last.len() != 3 && last.bytes().all(|digit| digit == b'0');
    let whole = if has_zero_fraction { before } else { &groups[..] };
    let is_grouped = whole.iter().skip(1).all(|group| group.len() == 3);
    if !is_grouped || (whole.len() == 2 && text.ends_with(".000")) {
        return None;
    }
    whole.concat().parse().ok()
}

/// Whether a spreadsheet has made a long number into one such as `1.23457E+15`, which many sessions would share.
fn is_rounded(id: &str) -> bool {
    id.split_once("E+").is_some_and(|(digits, power)| digits.len() < 15 && power.parse::<u8>().is_ok())
}

/// The text with its line breaks and tabs back. With `is_complete`, a backslash and a quote are escaped too.
pub(crate) fn unescaped(text: &str, is_complete: bool) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut letters = text.chars();
    while let Some(letter) = letters.next() {
        if letter != '\\' {
            plain.push(letter);
            continue;
        }
        match letters.next() {
            Some('n' | 'r') => plain.push('\n'),
            Some('t') => plain.push('\t'),
            Some(escaped) if is_complete => plain.push(escaped),
            other => plain.extend(['\\'].into_iter().chain(other)),
        }
    }
    plain
}
