//! Counts what could not be read, as one diagnostic for each log and cause.

use std::collections::BTreeMap;

use colline_graph::{Diagnostic, DiagnosticCode, Text};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Cause {
    Damaged,
    Cut,
    NoText,
    Unclosed,
    Syntax,
    Status,
    Count,
    Time,
    RoundedSession,
    Spelling,
    LongChain,
    NoStatements,
}

#[derive(Default)]
pub(crate) struct Unread {
    /// For each log and cause, the first line and the count.
    counts: BTreeMap<(u32, Cause), (u32, u64)>,
}

impl Unread {
    pub(crate) fn note(&mut self, file: u32, line: u32, cause: Cause, count: u64) {
        let (first_line, total) = self.counts.entry((file, cause)).or_insert((line, 0));
        *first_line = line.min(*first_line);
        *total = total.saturating_add(count);
    }

    /// None of them quotes the log, whose text is private.
    pub(crate) fn into_diagnostics(self, files: &[Text]) -> Vec<Diagnostic> {
        let mut diagnostics = Vec::new();
        for ((file, cause), (line, count)) in self.counts {
            let rows = format!("{count} {} of the log", if count == 1 { "row" } else { "rows" });
            let queries = format!("{count} logged {}", if count == 1 { "query" } else { "queries" });
            let (subject, detail) = match cause {
                Cause::Damaged => (rows, "the row is not valid JSON, or does not fit the header"),
                Cause::Cut => (queries, "the warehouse cut the text short"),
                Cause::NoText => (queries, "the row has no text"),
                Cause::Unclosed => (queries, "a quote or a comment never closes, as when the text is cut short"),
                Cause::Syntax => (queries, "the text is cut short, or is not SQL of the dialect"),
                Cause::Status => (rows, "the status says neither that the query succeeded nor that it failed"),
                Cause::Count => (rows, "the count is not a plain whole number, such as 1000"),
                Cause::Time => {
                    (format!("the time of {queries}"), "write it as 2031-01-31 23:59:00, with the year first")
                }
                Cause::RoundedSession => {
                    (format!("the session of {queries}"), "a spreadsheet has rounded its id; export the log again")
                }
                Cause::Spelling => (
                    format!("the database or schema of {rows}"),
                    "its name is an earlier one but for punctuation or the form of its letters, and is taken as another",
                ),
                Cause::LongChain => {
                    (format!("the temporary tables of {queries}"), "too many different queries lead up to them")
                }
                Cause::NoStatements => {
                    ("any statement in the log".into(), "set log_statement to all, and lc_messages to C")
                }
            };
            let detail = if count > 1 { format!("{detail}; this is the first") } else { detail.into() };
            let mut diagnostic = Diagnostic::of(DiagnosticCode::UnreadHistory, subject).with_detail(detail);
            diagnostic.file = Some(files[file as usize].clone());
            diagnostic.line = Some(line);
            diagnostics.push(diagnostic);
        }
        diagnostics
    }
}
