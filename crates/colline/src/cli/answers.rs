//! Answers, as text for a person.

use std::io::{self, Write};

use colline::{Certainty, Exposure, Text};
use colline_graph::Explanation;
use colline_graph::query::{Audit, Direction, Exposed, Gaps, Impact, Reach, Tagged, Unused, Via};

use super::diagnostics::first_entries;
use super::output::{Tone, place, printable, toned};
use super::usage::logged_queries;

const MAX_LISTED_DIAGNOSTICS: usize = 10;

/// Beyond this, one long cell would push every row's next one off the screen.
const WIDEST_ALIGNED: usize = 80;

/// A heading with its count, and aligned rows under it. With no rows there is nothing.
pub(super) fn section<const N: usize>(
    out: &mut dyn Write,
    title: &str,
    rows: impl IntoIterator<Item = [String; N]>,
) -> io::Result<bool> {
    let rows: Vec<[String; N]> = rows.into_iter().collect();
    let width = |at: usize| {
        rows.iter().map(|row| row[at].chars().count()).filter(|width| *width <= WIDEST_ALIGNED).max().unwrap_or(0)
    };
    let widths: [usize; N] = std::array::from_fn(width);
    if !rows.is_empty() {
        writeln!(out, "\n{}", toned(Tone::Heading, &format!("{title} ({})", rows.len())))?;
    }
    for row in &rows {
        let cells = row.iter().zip(widths).filter(|(cell, width)| *width > 0 || !cell.is_empty());
        writeln!(
            out,
            "{}",
            cells.map(|(cell, width)| format!("  {:width$}", printable(cell))).collect::<String>().trim_end()
        )?;
    }
    Ok(!rows.is_empty())
}

fn title(out: &mut dyn Write, text: &str) -> io::Result<()> {
    writeln!(out, "{}", printable(text))
}

fn joined<'t>(names: impl IntoIterator<Item = &'t Text>) -> String {
    names.into_iter().map(Text::as_str).collect::<Vec<_>>().join(", ")
}

pub(super) fn gaps(gaps: &Gaps, out: &mut dyn Write) -> io::Result<()> {
    if !gaps.complete {
        writeln!(out, "\n{}", toned(Tone::Warning, "This answer may be incomplete, because of:"))?;
    }
    let (lines, more) = first_entries(&gaps.diagnostics, MAX_LISTED_DIAGNOSTICS);
    lines.iter().try_for_each(|line| writeln!(out, "  {}", printable(line)))?;
    if more > 0 {
        writeln!(out, "  and {more} more, which --format json lists")?;
    }
    gaps.notes
        .iter()
        .enumerate()
        .try_for_each(|(at, note)| writeln!(out, "{}Note: {}.", if at == 0 { "\n" } else { "" }, printable(note)))
}

pub(super) fn reach(answer: &Reach, out: &mut dyn Write) -> io::Result<()> {
    let (side, values, rows) = match answer.direction {
        Direction::Upstream => ("Upstream", "Values come from", "Rows are decided by"),
        Direction::Downstream => ("Downstream", "Values reach", "Rows are decided in"),
    };
    title(out, &format!("{side} of {}, by depth", answer.subject))?;
    let of_column = answer.subject.column.is_some();
    let mut has_any = false;
    for (via, heading) in [(Via::Values, values), (Via::Rows, rows)] {
        let are_columns = of_column && (via == Via::Values || answer.direction == Direction::Upstream);
        let found =
            if are_columns { &answer.columns } else { &answer.tables }.iter().filter(|reached| reached.via == via);
        let doubt = |certainty: Certainty| if certainty == Certainty::Exact { "" } else { certainty.as_str() };
        has_any |= section(
            out,
            heading,
            found.map(|reached| {
                [reached.depth.to_string(), reached.subject.to_string(), doubt(reached.certainty).into()]
            }),
        )?;
    }
    // `COUNT(*)` comes from a table, and from none of its columns.
    let has_column = |table: &Text| answer.columns.iter().any(|reached| reached.subject.table == *table);
    let others = answer
        .tables
        .iter()
        .filter(|reached| of_column && answer.direction == Direction::Upstream && !has_column(&reached.subject.table));
    has_any |=
        section(out, "Rows come from", others.map(|reached| [reached.depth.to_string(), reached.subject.to_string()]))?;
    if has_any { Ok(()) } else { writeln!(out, "\nNothing.") }
}

pub(super) fn tagged(answer: &Tagged, out: &mut dyn Write) -> io::Result<()> {
    title(out, &format!("Downstream of the columns tagged {}", answer.tag))?;
    section(out, "Tagged", answer.tagged.iter().map(|subject| [subject.to_string()]))?;
    let headings = [
        (Exposed::Copied, "Copied"),
        (Exposed::Derived, "Derived"),
        (Exposed::Hashed, "Hashed"),
        (Exposed::FilterOnly, "Filter only"),
    ];
    for (exposed, heading) in headings {
        let uses = answer.uses.iter().filter(|found| found.exposed == exposed);
        section(out, heading, uses.map(|found| [found.subject.to_string(), format!("from {}", found.from)]))?;
    }
    Ok(())
}

pub(super) fn impact(answer: &Impact, out: &mut dyn Write) -> io::Result<()> {
    title(out, &format!("Impact of {}", answer.subject))?;
    let mut has_any = false;
    for (heading, places, is_listed_apart) in [
        ("Breaks if it is dropped", &answer.breaks, true),
        ("Fails with a view that breaks", &answer.also_fail, true),
        ("Values change", &answer.values_change, false),
        ("Rows change", &answer.rows_change, false),
        ("May use it, in code that could not be read", &answer.may_use, false),
    ] {
        let rows = places.iter().filter(|found| found.executions.is_none() || !is_listed_apart).map(|found| {
            [
                found.subject.to_string(),
                place(found.file.as_ref(), found.line),
                Vec::from_iter(found.uses.iter().copied()).join(", "),
            ]
        });
        has_any |= section(out, heading, rows)?;
    }
    let failing: Vec<_> = answer.breaks.iter().chain(&answer.also_fail).collect();
    has_any |= logged_queries(out, "Logged queries that would break", &failing)?;
    has_any |= logged_queries(out, "Logged queries whose results change", &Vec::from_iter(&answer.results_change))?;
    let tests = answer
        .tests
        .iter()
        .map(|test| [test.name.to_string(), test.table.to_string(), place(test.file.as_ref(), None)]);
    has_any |= section(out, "Tests reached", tests)?;
    has_any |= exposures(&answer.exposures, out)?;
    if has_any { Ok(()) } else { writeln!(out, "\nNothing depends on it.") }
}

fn exposures(exposures: &[Exposure], out: &mut dyn Write) -> io::Result<bool> {
    let row = |found: &Exposure| {
        [found.name.to_string(), joined(found.kind.iter().chain(&found.owner)), place(found.file.as_ref(), None)]
    };
    section(out, "Exposures reached", exposures.iter().map(row))
}

pub(super) fn audit(answer: &Audit, out: &mut dyn Write) -> io::Result<()> {
    title(out, &format!("Audit of {} tagged {}", super::summary::counted(answer.tagged.len(), "column"), answer.tag))?;
    for (heading, columns) in
        [("Copies that lack the tag", &answer.untagged), ("Derived from them, and not tagged", &answer.derived)]
    {
        let rows = columns.iter().map(|found| {
            [
                found.place.subject.to_string(),
                place(found.place.file.as_ref(), found.place.line),
                format!("from {}", found.from),
            ]
        });
        section(out, heading, rows)?;
    }
    exposures(&answer.exposures, out)?;
    if answer.untagged.is_empty() { writeln!(out, "\nEvery copy has the tag.") } else { Ok(()) }
}

pub(super) fn explanation(answer: &Explanation, out: &mut dyn Write) -> io::Result<()> {
    for column in &answer.columns {
        let name = format!("{}.{}", answer.subject.table, column.column);
        writeln!(out, "{} = {}", toned(Tone::Heading, &name), printable(&column.formula))?;
        for (at, (name, formula)) in column.named.iter().rev().enumerate() {
            writeln!(
                out,
                "  {} {} = {}",
                if at == 0 { "where" } else { "  and" },
                printable(name),
                printable(formula)
            )?;
        }
    }
    for step in &answer.steps {
        writeln!(
            out,
            "\n{}",
            format!("{}  {}", toned(Tone::Heading, &step.table), printable(&place(step.file.as_ref(), step.line)))
                .trim_end()
        )?;
        let expressions = step.expressions.iter().map(|(column, expression)| format!("{column} = {expression}"));
        let clauses = step.clauses.joins.iter().chain(&step.clauses.filters).chain(&step.clauses.grouping).cloned();
        expressions.chain(clauses).try_for_each(|line| writeln!(out, "  {}", printable(&line)))?;
    }
    section(out, "Sources", answer.sources.iter().map(|source| [format!("{}.{}", source.table, source.column)]))?;
    let Some(verified) = &answer.verification else { return Ok(()) };
    section(out, "Edges that were not exercised", verified.not_exercised.iter().map(|edge| [edge.clone()]))?;
    let total = verified.confirmed + verified.not_exercised.len() + verified.not_run;
    writeln!(
        out,
        "\nRunning the SQL confirmed {} of the {} on the way.",
        verified.confirmed,
        super::summary::counted(total, "edge")
    )
}

pub(super) fn unused(answer: &Unused, out: &mut dyn Write) -> io::Result<()> {
    let named = |tables: String| if tables.is_empty() { tables } else { format!("named by {tables}") };
    let mut listing = Vec::new();
    let tables = answer.tables.iter().map(|table| [table.subject.to_string(), place(table.file.as_ref(), None)]);
    section(&mut listing, "Tables that no exposure or root is made from", tables)?;
    section(
        &mut listing,
        "Columns that reach no target",
        answer.columns.iter().map(|column| [column.subject.to_string(), named(joined(&column.named_by))]),
    )?;
    out.write_all(listing.get(1..).unwrap_or(b"Every known column reaches a target.\n"))
}
