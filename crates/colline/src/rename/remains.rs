//! What a rename leaves to the user, though the lineage of its result is right.

use std::collections::BTreeSet;
use std::ops::Range;

use colline_graph::last_part;
use colline_sql::names::{Extent, FileNames, Meaning};

use super::Unedited;
use super::edits::Plan;
use crate::answers::Gaps;
use crate::source::{Lines, Spread, is_same_name, jinja, sql_words, words};
use crate::{ColumnRef, Lineage, Subject, Text, WalkOptions};

pub(super) fn list(spread: &Spread, plan: &Plan) -> Vec<Unedited> {
    let lineage = spread.project.lineage();
    let mut remains = plan.notes.clone();
    for node in spread.tables.iter().filter_map(|table| lineage.node(table)) {
        let remedy = match node.materialized.as_deref() {
            Some("incremental") => "build it with --full-refresh",
            Some(kind) if kind.starts_with("scd_type_2") => "rename the column in its table before the next run",
            Some("snapshot") => "rename the column in its table before the next snapshot",
            _ => continue,
        };
        let file = node.config.as_ref().and_then(|config| config.file.as_ref());
        remains.push(Unedited::new(file, None, format!("{} keeps its earlier rows, so {remedy}", node.id)));
    }

    let unread = lineage.diagnostics().iter().filter(|it| it.category.leaves_code_unread() && it.job.is_none());
    let mut files: BTreeSet<Text> = unread.filter_map(|diagnostic| diagnostic.file.clone()).collect();
    files.extend(spread.files.keys().cloned());
    files.extend(spread.project.disabled_files().map(|file| file.as_str().into()));
    // Any other code counts if it has the table's name too, as a GRANT does.
    let is_code = |file: &&String| ![".csv", ".yml", ".yaml"].iter().any(|ending| file.ends_with(ending));
    let mut all_files = files.clone();
    all_files.extend(spread.project.files().filter(is_code).map(|file| file.as_str().into()));
    for file in all_files {
        let Ok(text) = spread.project.text(&file) else { continue };
        let found = words(&text, 0..text.len(), &spread.name);
        let is_named = |table: &Text| !words(&text, 0..text.len(), last_part(table)).is_empty();
        if found.is_empty() || !(files.contains(&file) || spread.tables.iter().any(is_named)) {
            continue;
        }
        let names = spread.files.get(&file).map_or_else(|| spread.project.names(&file).into(), |it| it.names.clone());
        let lines = Lines::new(&text);
        for word in unexplained(&text, found, &names, &spread.name) {
            if !plan.edits(&file, lines.position(word.start)) {
                let reason = "the name is here too, and it is not known whether it means the column";
                remains.push(Unedited::new(Some(&file), Some(lines.position(word.start).line), reason));
            }
        }
    }
    remains
}

/// The exposures, BI fields, logged queries and reported jobs that read the columns. Only `whole` has the last three.
pub(super) fn readers_outside(columns: &[ColumnRef], code: &Lineage, whole: Option<&Lineage>) -> Vec<Unedited> {
    let mut readers = Vec::new();
    for exposure in whole.unwrap_or(code).exposures() {
        for column in columns.iter().filter(|column| exposure.tables.contains(&column.table)) {
            let used: Vec<_> = exposure.columns.iter().filter(|used| used.table == column.table).collect();
            let reason = if used.is_empty() {
                format!("the exposure {} reads {}, and may name the column", exposure.name, column.table)
            } else if used.iter().any(|used| is_same_name(&used.column, &column.column)) {
                format!("the exposure {} names {}.{}", exposure.name, column.table, column.column)
            } else {
                continue;
            };
            readers.push(Unedited::new(exposure.file.as_ref(), None, reason));
        }
    }
    let Some(whole) = whole else { return readers };
    for column in columns {
        let name = format!("{}.{}", column.table, column.column);
        let Ok(impact) = crate::impact(whole, Subject::from(column.clone())) else { continue };
        let logged: u64 = impact.breaks.iter().filter_map(|place| place.executions).sum();
        if logged > 0 {
            let queries =
                if logged == 1 { "1 logged query names".into() } else { format!("{logged} logged queries name") };
            readers.push(Unedited::new(None, None, format!("{queries} {name}; `colline impact` lists them")));
        }
        for place in impact.breaks.iter().filter(|it| it.executions.is_none() && code.node(&it.subject.table).is_none())
        {
            readers.push(Unedited::new(place.file.as_ref(), place.line, format!("{} names {name}", place.subject)));
        }
    }
    readers
}

/// Those of the words whose meaning is not known: in a template's string or its other branch, in a statement that is
/// skipped, or in a clause that the parser passes over.
fn unexplained(text: &str, mut found: Vec<Range<usize>>, names: &FileNames, name: &str) -> Vec<Range<usize>> {
    let lines = Lines::new(text);
    let tags = jinja::tags(text);
    let resolved = names.occurrences.iter().filter(|occurrence| occurrence.meaning != Meaning::Column(Vec::new()));
    let resolved: Vec<Extent> = resolved.map(|occurrence| occurrence.extent).collect();
    found.retain(|word| {
        if let Some(tag) = tags.iter().find(|tag| tag.range.contains(&word.start)) {
            return tag.sql_strings(text).into_iter().any(|string| sql_words(text, string, name).contains(word));
        }
        let at = lines.position(word.start);
        let before = &text[..word.start];
        let on_line = &before[lines.line(at.line).start..];
        if on_line.contains("--") || before.rfind("/*").is_some_and(|opening| !before[opening..].contains("*/")) {
            return false;
        }
        let previous = before.trim_end();
        let is_type_or_alias = previous.ends_with("::")
            || previous.rsplit(char::is_whitespace).next().is_some_and(|it| it.eq_ignore_ascii_case("as"));
        let is_no_column = is_type_or_alias
            || text[word.end..].starts_with(['(', '.', '{'])
            || before.ends_with('}')
            || !on_line.matches('\'').count().is_multiple_of(2);
        let is_analysed = names.analysed.iter().any(|analysed| analysed.touches(at));
        let is_explained = (is_analysed && is_no_column) || resolved.iter().any(|extent| extent.touches(at));
        !is_explained
    });
    found
}

/// The diagnostics that could hide a use of any of the renamed columns.
pub(super) fn gaps(spread: &Spread) -> Gaps {
    let mut gaps = Gaps::default();
    for table in &spread.tables {
        let column = Subject::column(table, &spread.name);
        let Ok(near) = crate::downstream(spread.project.lineage(), column, WalkOptions::default().depth(1)) else {
            continue;
        };
        for diagnostic in near.gaps.diagnostics {
            if !gaps.diagnostics.contains(&diagnostic) {
                gaps.diagnostics.push(diagnostic);
            }
        }
    }
    gaps.complete = gaps.diagnostics.is_empty();
    gaps
}
