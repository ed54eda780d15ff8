//! What is wrong in each file, and which of that an open file's edits have brought about.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::PathBuf;

use colline_graph::diff::{Unmet, unmet_requirements};
use colline_project::Inspection;

use super::{Editor, Location};
use crate::comparison::with_judge;
use crate::source::{Lines, sql_words, words, yaml_mentions};
use crate::{Category, Diagnostic, DiagnosticCode, Lineage, Position, Text, marker};

/// How many of the faults that an edit has brought about are linked to from it.
const MAX_RELATED: usize = 50;

#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    /// It is empty where only its start is known.
    pub range: Range<Position>,
    /// The code will fail, as against being beyond colline.
    pub is_error: bool,
    pub code: Text,
    pub message: String,
    pub related: Vec<(Location, String)>,
}

#[derive(Default)]
pub(super) struct FaultFinder {
    /// Where each unmet requirement is asked for, by its table and its words. Finding that takes reading a file.
    places: BTreeMap<(Text, String), Option<Location>>,
    /// The tables that are built, and those that were and still have readers.
    built: BTreeSet<Text>,
}

impl Fault {
    fn new(range: Range<Position>, code: &str, message: String) -> Self {
        Self { range, is_error: true, code: code.into(), message, related: Vec::new() }
    }

    fn of(diagnostic: &Diagnostic) -> Self {
        use DiagnosticCode as Code;
        let start = Position { line: diagnostic.line.unwrap_or(1), column: diagnostic.column.unwrap_or(1) };
        let end =
            diagnostic.end_line.zip(diagnostic.end_column).map_or(start, |(line, column)| Position { line, column });
        let message = match (&diagnostic.detail, diagnostic.category) {
            (Some(detail), Category::Unresolved | Category::Ambiguous) => format!("{diagnostic} ({detail})"),
            _ => diagnostic.to_string(),
        };
        let code = diagnostic.code.as_ref().map_or(diagnostic.category.as_str(), Code::as_str);
        let is_error = matches!(diagnostic.category, Category::Syntax | Category::Invalid)
            || matches!(
                diagnostic.code,
                Some(Code::UnknownColumn | Code::UnknownWindow | Code::UnknownModel | Code::InvalidTemplate)
            );
        Self { is_error, ..Self::new(start..end, code, message) }
    }
}

impl FaultFinder {
    pub(super) fn forget_places(&mut self, is_stale: impl Fn(&str) -> bool) {
        self.places.retain(|_, place| place.as_ref().is_some_and(|place| !is_stale(&place.file)));
    }

    /// Each with its file. The ranges are in the text that was analysed.
    fn find(&mut self, project: Inspection) -> Vec<(Text, Fault)> {
        let lineage = project.lineage();
        let placed = |diagnostic: &Diagnostic| Some((diagnostic.file.clone()?, Fault::of(diagnostic)));
        let mut faults: Vec<(Text, Fault)> = lineage.diagnostics().iter().filter_map(placed).collect();

        let mut known = std::mem::take(&mut self.places);
        for unmet in with_judge(lineage, lineage, |judge| unmet_requirements(lineage, judge)) {
            let key = (unmet.table.clone(), unmet.detail.clone());
            if self.places.contains_key(&key) {
                continue;
            }
            let place = known.remove(&key).unwrap_or_else(|| place_of(project, &unmet));
            if let Some(Location { file, range }) = place.clone() {
                let message = format!("{} does not fit what is declared of it: {}", unmet.table, unmet.detail);
                faults.push((file, Fault::new(range, "unmet-declaration", message)));
            }
            self.places.insert(key, place);
        }
        self.add_orphans(lineage, &mut faults);
        faults
    }

    /// A table that nothing makes any longer looks like a source, so reading it gives no diagnostic.
    fn add_orphans(&mut self, lineage: &Lineage, faults: &mut Vec<(Text, Fault)>) {
        let made = lineage.jobs().iter().filter(|job| !job.amends).flat_map(|job| &job.outputs);
        let built: BTreeSet<Text> =
            made.filter(|table| **table != marker::RESULT && **table != marker::FILE).cloned().collect();
        let earlier = std::mem::replace(&mut self.built, built);
        for table in earlier {
            if self.built.contains(&table) || lineage.node(&table).is_none_or(|node| node.dbt.is_some()) {
                continue;
            }
            for job in lineage.jobs().iter().filter(|job| job.inputs.contains(&table)) {
                let at = job.place_of_read(&table, None).unwrap_or(Position { line: job.line.unwrap_or(1), column: 1 });
                let fault = Fault::new(at..at, "removed-table", format!("nothing makes {table} any longer"));
                faults.extend(job.file.clone().map(|file| (file, fault)));
            }
            self.built.insert(table);
        }
    }
}

/// Where a test, a contract or a setting names the column. Failing that, it is the start of the likeliest file.
fn place_of(project: Inspection, unmet: &Unmet) -> Option<Location> {
    for file in &unmet.files {
        let Ok(text) = project.text(file) else { continue };
        let found = if file.ends_with(".yml") || file.ends_with(".yaml") {
            let naming = |range: &Range<usize>| sql_words(&text, range.clone(), &unmet.column).into_iter().next();
            let mentions = yaml_mentions(project, file, &text, |mention| naming(&mention.range).is_some());
            mentions.iter().find(|(table, _)| *table == unmet.table).and_then(|(_, mention)| naming(&mention.range))
        } else {
            words(&text, 0..text.len(), &unmet.column).into_iter().next()
        };
        if let Some(word) = found {
            return Some(Location { file: file.clone(), range: Lines::new(&text).positions(word) });
        }
    }
    let start = Position { line: 1, column: 1 };
    Some(Location { file: unmet.files.first()?.clone(), range: start..start })
}

impl Editor {
    /// `edited` has the documents that the update has just taken in.
    pub(super) fn find_faults(&mut self, edited: &[PathBuf]) {
        let project = self.workspace.inspect();
        let mut faults: BTreeMap<Text, Vec<Fault>> = BTreeMap::new();
        for (file, fault) in self.fault_finder.find(project) {
            faults.entry(file).or_default().push(fault);
        }
        let had = |file: &Text, fault: &Fault| {
            self.faults.get(file).into_iter().flatten().any(|it| it.message == fault.message)
        };
        // What is shown for these is not what the graph has of them.
        let held_back = self.documents.iter().filter(|(_, document)| document.unparsed.is_some());
        let held_back: BTreeSet<&str> = held_back.filter_map(|(path, _)| project.file_name(path)).collect();
        let mut own_faults = Vec::new();
        for (path, document) in &mut self.documents {
            let Some(own_file) = project.file_name(path) else { continue };
            let mut broken = Vec::new();
            for (file, of_file) in
                faults.iter().filter(|(file, _)| **file != own_file && !held_back.contains(file.as_str()))
            {
                for fault in of_file.iter().filter(|fault| fault.is_error) {
                    let is_new = edited.contains(path) && !had(file, fault);
                    if is_new || document.breaks.contains(&(file.clone(), fault.message.clone())) {
                        broken
                            .push((Location { file: file.clone(), range: fault.range.clone() }, fault.message.clone()));
                    }
                }
            }
            document.breaks = broken.iter().map(|(place, message)| (place.file.clone(), message.clone())).collect();
            let unparsed = document.unparsed.as_ref().map(|diagnostics| diagnostics.iter().map(Fault::of).collect());
            own_faults.push((Text::from(own_file), unparsed, summary(document.last_edit, broken)));
        }
        for (file, unparsed, summary) in own_faults {
            let of_file = faults.entry(file).or_default();
            if let Some(unparsed) = unparsed {
                *of_file = unparsed;
            }
            of_file.extend(summary);
        }
        faults.retain(|_, of_file| !of_file.is_empty());
        self.faults = faults;
    }
}

/// Says at an edit what it has broken elsewhere.
fn summary(at: Position, mut broken: Vec<(Location, String)>) -> Option<Fault> {
    let (first, message) = broken.first()?;
    let more = if broken.len() > 1 { format!(", and {} more", broken.len() - 1) } else { String::new() };
    let message = format!("this edit breaks {}:{}: {message}{more}", first.file, first.range.start.line);
    broken.truncate(MAX_RELATED);
    Some(Fault { is_error: false, related: broken, ..Fault::new(at..at, "breaks-others", message) })
}
