//! Shows diagnostics to a person.

use std::collections::BTreeMap;
use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use colline::{Category, Diagnostic, Lineage};
use colline_project::{Analysis, read_text};
use colline_sql::mask_script;

use super::grouping::{Entry, entries, kind_of};
use super::output::{has_colour, printable, say};
use super::summary::counted;

const STANDARD_INPUT: &str = "<stdin>";
const MAX_WARNINGS: usize = 10;

/// How many characters of a long line are shown on each side of the place.
const LINE_REACH: usize = 200;

pub(super) fn write_in_sources(analysis: &Analysis, shows_all: bool, out: &mut dyn Write) -> io::Result<()> {
    let renderer = if has_colour() { Renderer::styled() } else { Renderer::plain() };
    let dialect = analysis.lineage.metadata().and_then(|metadata| metadata.dialect.as_deref()?.parse().ok());
    let dialect = dialect.unwrap_or_default();
    let all = analysis.lineage.diagnostics();
    let entries = if shows_all { all.iter().map(Entry::of).collect() } else { entries(all) };
    for in_file in entries.chunk_by(|a, b| a.first.file == b.first.file) {
        let text = match &in_file[0].first.file {
            // A saved document could name any file, and its sources may have changed since.
            Some(file) => analysis.sources.files.get(file.as_str()).and_then(|path| read_text(path).ok()),
            None => analysis.sources.standard_input.clone(),
        };
        let text = mask_script(&text.unwrap_or_default().replace("\r\n", "\n"), dialect);
        let lines: Vec<&str> = text.split_terminator(['\n', '\r']).collect();
        for entry in in_file {
            let line = entry.first.line.and_then(|line| lines.get((line as usize).checked_sub(1)?));
            writeln!(out, "{}", render(entry.first, line.copied(), &renderer))?;
            if let Some(more) = entry.more() {
                writeln!(out, "  {more}, which --all-diagnostics shows")?;
                writeln!(out, "  most often: {}", printable(&entry.commonest()))?;
            }
            writeln!(out)?;
        }
    }
    Ok(())
}

fn render(diagnostic: &Diagnostic, line: Option<&str>, renderer: &Renderer) -> String {
    let (message, file) = (diagnostic.to_string(), printable(diagnostic.file.as_deref().unwrap_or(STANDARD_INPUT)));
    let group = Group::with_title(Level::WARNING.primary_title(printable(&message)).id(kind_of(diagnostic)));
    let label = diagnostic
        .detail
        .as_deref()
        .filter(|_| matches!(diagnostic.category, Category::Unresolved | Category::Ambiguous))
        .map(printable);
    let (number, column) = (diagnostic.line.unwrap_or(1) as usize, diagnostic.column.unwrap_or(1).max(1) as usize);
    let Some(line) = line.filter(|_| column <= 100 * LINE_REACH) else {
        let group = group.element(Origin::path(file).line(number).char_column(column));
        return renderer.render(&[group.elements(label.map(|label| Level::NOTE.message(label)))]);
    };
    let line: String = line.chars().take(column + LINE_REACH).collect();
    let start = line.char_indices().nth(column - 1).map_or(line.len(), |(index, _)| index);
    let annotation =
        AnnotationKind::Primary.span(start..start + underlined_length(diagnostic, &line[start..])).label(label);
    renderer.render(&[group.element(Snippet::source(&line).line_start(number).path(file).annotation(annotation))])
}

/// How many bytes of the rest of its line a diagnostic is about: its range, or where it has none the first word.
fn underlined_length(diagnostic: &Diagnostic, rest: &str) -> usize {
    match (diagnostic.column, diagnostic.end_column) {
        (Some(_), Some(_)) if diagnostic.end_line != diagnostic.line => rest.len(),
        (Some(start), Some(end)) => rest.chars().take(end.saturating_sub(start) as usize).map(char::len_utf8).sum(),
        _ => rest.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(rest.len()),
    }
}

/// How many diagnostics there are, of each category.
pub(super) fn tally(lineage: &Lineage) -> String {
    let mut counts: BTreeMap<Category, usize> = BTreeMap::new();
    lineage.diagnostics().iter().for_each(|diagnostic| *counts.entry(diagnostic.category).or_default() += 1);
    let mut parts: Vec<String> =
        counts.iter().map(|(category, count)| format!("{count} {}", category.as_str())).collect();
    parts.extend(
        (lineage.diagnostics_omitted() > 0).then(|| format!("{} more not listed", lineage.diagnostics_omitted())),
    );
    if parts.is_empty() {
        "No diagnostics".into()
    } else {
        format!("{}: {}", counted(lineage.diagnostics().len(), "diagnostic"), parts.join(", "))
    }
}

/// Says on standard error that a result is incomplete, and where.
pub(super) fn warn<'d>(diagnostics: impl IntoIterator<Item = &'d Diagnostic>) {
    let (lines, more) = first_entries(diagnostics, MAX_WARNINGS);
    lines.iter().for_each(|line| say(&format!("warning: {line}")));
    if more > 0 {
        say(&format!("warning: {more} more; `colline analyze` shows them all"));
    }
}

/// A line for each of the first entries, and how many diagnostics the other entries have.
pub(super) fn first_entries<'d>(
    diagnostics: impl IntoIterator<Item = &'d Diagnostic>,
    count: usize,
) -> (Vec<String>, usize) {
    let entries = entries(diagnostics);
    let line =
        |entry: &Entry| with_place(entry.first) + &entry.more().map(|more| format!(" ({more})")).unwrap_or_default();
    (entries.iter().take(count).map(line).collect(), entries.iter().skip(count).map(Entry::count).sum())
}

pub(super) fn with_place(diagnostic: &Diagnostic) -> String {
    let file = diagnostic.file.as_deref().unwrap_or(STANDARD_INPUT);
    format!("{file}:{}:{}: {diagnostic}", diagnostic.line.unwrap_or(1), diagnostic.column.unwrap_or(1))
}
