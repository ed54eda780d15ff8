//! `usage`: what query history reads, and what ran that no code has.

use std::io::{self, Write};

use colline::Text;
use colline::answers::{Place, Usage, Used};

use super::answers::{gaps, section};
use super::inputs::Inputs;
use super::output::{Printing, place, write_json};
use super::summary::counted;
use super::{Failure, Outcome};

pub(super) fn run(names: &[String], printing: &Printing, inputs: Inputs) -> Result<Outcome, Failure> {
    inputs.with_analysis(|analysis| {
        if !analysis.lineage.has_history() && analysis.sources.logs == 0 {
            let advice = "name a log, or a document that was exported from one, since a folder's logs are not read";
            return Err(Failure::Refused(format!("none of the paths is query history; {advice}")));
        }
        let answer = colline::usage_of(&analysis.lineage, names)?;
        printing.write(|out| write_json(&answer, out), |out| write_text(&answer, out))
    })
}

fn write_text(answer: &Usage, out: &mut dyn Write) -> io::Result<()> {
    let queries = if answer.queries == 1 { "query" } else { "queries" };
    let until = answer.last_executed.as_ref().map(|time| format!(", up to {time}")).unwrap_or_default();
    writeln!(out, "Usage by {} logged {queries} of {}{until}", answer.queries, counted(answer.shapes, "shape"))?;
    for (heading, ranked) in [("Tables by reads", &answer.tables), ("Columns by reads", &answer.columns)] {
        let width = ranked.first().map_or(0, |most| most.reads.to_string().len());
        let row = |used: &Used| {
            [format!("{:>width$}", used.reads), used.subject.to_string(), last(&used.last_read), used.users.join(", ")]
        };
        section(out, heading, ranked.iter().filter(|used| used.reads > 0).map(row))?;
    }
    let unread_tables: Vec<&Text> =
        answer.tables.iter().filter(|used| used.reads == 0).map(|used| &used.subject.table).collect();
    section(out, "Tables that no logged query reads", unread_tables.iter().map(|table| [table.to_string()]))?;
    let is_unread = |used: &&Used| used.reads == 0 && unread_tables.binary_search(&&used.subject.table).is_err();
    let unread_columns = answer.columns.iter().filter(is_unread).map(|used| [used.subject.to_string()]);
    section(out, "Other columns that no logged query reads", unread_columns)?;

    let edges = answer.only_observed.iter().map(|edge| {
        let target = match &edge.target_column {
            Some(column) => format!("{}.{column}", edge.target),
            None => format!("the rows of {}", edge.target),
        };
        let ends = format!("{}.{} -> {target}", edge.source, edge.source_column);
        [ends, place(edge.file.as_ref(), edge.line), runs(edge.executions), last(&edge.last_executed)]
    });
    section(out, "Edges that ran and are in no code", edges)?;
    gaps(&answer.gaps, out)
}

/// Those of the places that are logged queries, the most often run first.
pub(super) fn logged_queries(out: &mut dyn Write, heading: &str, places: &[&Place]) -> io::Result<bool> {
    let mut logged: Vec<(u64, &Place)> = places.iter().filter_map(|found| Some((found.executions?, *found))).collect();
    logged.sort_by_key(|(executions, _)| std::cmp::Reverse(*executions));
    let row = |(executions, found): (u64, &Place)| {
        [
            found.subject.to_string(),
            place(found.file.as_ref(), found.line),
            runs(executions),
            last(&found.last_executed),
        ]
    };
    section(out, heading, logged.into_iter().map(row))
}

fn runs(count: u64) -> String {
    format!("{count} run{}", if count == 1 { "" } else { "s" })
}

fn last(time: &Option<Text>) -> String {
    time.as_ref().map(|time| format!("last {time}")).unwrap_or_default()
}
