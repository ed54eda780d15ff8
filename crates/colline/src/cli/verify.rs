//! The `verify` command.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use colline::{KeyCheck, Lineage, Verification};
use colline_project::{Depth, Limits, VerifyOptions, read_results, read_text};
use colline_verify::{Failure as EngineFailure, ModelReport, Report, Rows};

use super::arguments::Verify;
use super::output::{Tone, place, printable, say, to_file, toned, write_json};
use super::summary::counted;
use super::{Failure, Outcome, diagnostics};

/// The JSON has them all.
const MAX_LISTED: usize = 50;

pub(super) fn run(
    Verify { select: names, claimed, rows, rounds, timeout, no_save, printing, inputs }: Verify,
) -> Result<Outcome, Failure> {
    let inputs = inputs.of_code();
    let config = inputs.config()?;
    let unreadable =
        |path: &std::path::Path, cause: String| Failure::Refused(format!("cannot read {}: {cause}", path.display()));
    let read = |path: &std::path::Path| {
        let text = read_text(path).map_err(|cause| unreadable(path, cause.to_string()))?;
        Lineage::from_json(&text).map_err(|cause| unreadable(path, cause.to_string()))
    };
    let claimed = claimed.as_deref().map(read).transpose()?;
    inputs.with_depth(Depth::Queries, |analysis| {
        let part = if names.is_empty() { None } else { Some(colline::select(&analysis.lineage, &names)?) };
        let file = analysis.results_file().filter(|_| !no_save && claimed.is_none());
        // Results that cannot be read may be a newer release's, and are not written over.
        let results = file.as_deref().map(read_results).transpose()?;
        diagnostics::warn(analysis.lineage.diagnostics());

        let limits = Limits { time_out: Duration::from_secs(timeout), interrupted: Arc::new(AtomicBool::new(false)) };
        let interrupted = limits.interrupted.clone();
        let _ = ctrlc::set_handler(move || interrupted.store(true, Ordering::Relaxed));
        let options = VerifyOptions {
            claimed: claimed.as_ref(),
            selected: part.as_ref().map(|part| part.nodes().iter().map(|node| node.id.clone()).collect()),
            sample_rows: rows as usize,
            rounds: rounds.into(),
            limits: limits.clone(),
            threads: config.threads.unwrap_or(0),
            progress: &show_progress,
        };
        let report = analysis.verify(&analysis.ontology(&config.ontology, None)?, options);
        if io::stderr().is_terminal() {
            let _ = write!(io::stderr(), "\r\x1b[K");
        }
        let report = match report {
            Err(EngineFailure::Interrupted) | Ok(_) if limits.interrupted.load(Ordering::Relaxed) => {
                return Ok(Outcome::Interrupted);
            }
            report => report.map_err(|failure| Failure::Refused(failure.to_string()))?,
        };
        printing.write(|out| write_json(&report, out), |out| write_text(&report, out))?;
        if let Some((file, mut results)) = file.zip(results) {
            results
                .update(&report, &analysis.plans, &|table| part.as_ref().is_none_or(|part| part.node(table).is_some()));
            if let Err(failure) = to_file(&file, |out| write_json(&results, out)) {
                say(&format!("warning: the results are not kept: {failure}"));
            }
        }
        let has_gaps = report.models.iter().any(|model| model.rows.is_none())
            || report.key_checks.iter().any(|check| check.fault().is_some());
        Ok(if report.totals.unexplained > 0 || (config.strict && has_gaps) { Outcome::Findings } else { Outcome::Done })
    })
}

/// On a terminal it is one line that changes. In a log, it is a line for each tenth of the work.
fn show_progress(done: usize, total: usize, table: &str) {
    let line =
        if total == 0 { format!("Finding rows for {table}") } else { format!("Checked {done} of {total}: {table}") };
    if io::stderr().is_terminal() {
        let _ = write!(io::stderr(), "\r\x1b[K{}", printable(&line).chars().take(78).collect::<String>());
    } else if total > 0 && 10 * done / total > 10 * (done - 1) / total {
        say(&line);
    }
}

fn section(out: &mut dyn Write, tone: Tone, heading: &str, lines: Vec<String>) -> io::Result<()> {
    if lines.is_empty() {
        return Ok(());
    }
    let shown = if matches!(tone, Tone::Error) { lines.len() } else { MAX_LISTED };
    writeln!(out, "\n{}", toned(tone, heading))?;
    lines.iter().take(shown).try_for_each(|line| writeln!(out, "  {}", printable(line)))?;
    if lines.len() > shown {
        writeln!(out, "  and {} more, which --format json lists", lines.len() - shown)
    } else {
        Ok(())
    }
}

fn write_text(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let width =
        report.models.iter().map(|model| model.table.chars().count()).max().unwrap_or(0).clamp("MODEL".len(), 60);
    writeln!(out, "{:width$}  {:8}  CONFIRMED", "MODEL", "ROWS")?;
    for model in &report.models {
        let rows = match model.rows {
            Some(Rows::Database) => "database",
            Some(Rows::Seeds) => "seeds",
            Some(Rows::MadeUp) => "made up",
            None => "skipped",
        };
        let confirmed = model.count(Some(Verification::Confirmed));
        writeln!(out, "{:width$}  {rows:8}  {confirmed} of {}", printable(&model.table), model.edges.len())?;
    }
    let each = |lines: &dyn Fn(&ModelReport) -> Vec<String>| report.models.iter().flat_map(lines).collect();
    let placed = |model: &ModelReport, text: String| {
        let place = place(model.file.as_ref(), model.line);
        if place.is_empty() { text } else { format!("{text} ({place})") }
    };
    let explained = |model: &ModelReport| {
        model
            .influences
            .iter()
            .filter_map(|own| Some(format!("{} via {}", own.effect(&model.table), own.via.as_ref()?)))
            .collect()
    };
    let not_exercised = |model: &ModelReport| {
        let edges = model.edges.iter().filter(|edge| edge.verification == Some(Verification::NotExercised));
        edges
            .map(|edge| format!("{}.{} -> {}.{}", edge.source, edge.source_column, model.table, edge.target_column))
            .collect()
    };
    let skipped = |model: &ModelReport| {
        model.skipped.iter().map(|reason| placed(model, format!("{}: {reason}", model.table))).collect()
    };
    let unexplained =
        |model: &ModelReport| model.unexplained().map(|own| placed(model, own.effect(&model.table))).collect();
    let (held, broken): (Vec<&KeyCheck>, Vec<&KeyCheck>) =
        report.key_checks.iter().partition(|check| check.fault().is_none());
    section(out, Tone::Heading, "Influences that a recorded clause explains", each(&explained))?;
    section(out, Tone::Heading, "Keys and relationships that hold", held.into_iter().map(described).collect())?;
    section(
        out,
        Tone::Warning,
        "Keys and relationships that do not hold",
        broken.into_iter().map(described).collect(),
    )?;
    section(out, Tone::Warning, "Edges that were not exercised", each(&not_exercised))?;
    section(out, Tone::Warning, "Statements that were skipped", each(&skipped))?;
    section(out, Tone::Error, "Influences that are unexplained", each(&unexplained))?;

    let totals = &report.totals;
    let share = (totals.edges > 0)
        .then(|| format!(" ({:.1}%)", (1_000 * totals.confirmed / totals.edges.max(1)) as f64 / 10.0));
    writeln!(out, "\nRan {} of {}.", totals.models_run, counted(totals.models, "model"))?;
    writeln!(
        out,
        "{}: {} confirmed{}, {} not exercised and {} not run.",
        counted(totals.edges, "edge"),
        totals.confirmed,
        share.unwrap_or_default(),
        totals.not_exercised,
        totals.not_run
    )?;
    writeln!(out, "{} unexplained.", counted(totals.unexplained, "influence"))
}

fn described(check: &KeyCheck) -> String {
    let target = check
        .references
        .as_ref()
        .zip(check.referenced_column.as_ref())
        .map(|(table, column)| format!(" -> {table}.{column}"));
    let verdict = check.fault().unwrap_or_else(|| counted(check.rows as usize, "row"));
    format!("{}.{}{}: {verdict}", check.table, check.column, target.unwrap_or_default())
}
