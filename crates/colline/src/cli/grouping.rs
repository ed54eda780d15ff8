//! Folds diagnostics of one kind into one entry, where there are too many to read.

use std::collections::{BTreeMap, BTreeSet};

use colline::Diagnostic;

use super::summary::counted;

/// A kind that has more diagnostics than this is one entry.
const MAX_OF_ONE_KIND: usize = 10;

/// How many of an entry's commonest names or causes are given.
const MAX_CAUSES: usize = 3;
const MAX_CAUSE_BYTES: usize = 80;

/// A diagnostic, and the others of its kind that it stands for.
pub(super) struct Entry<'d> {
    pub first: &'d Diagnostic,
    others: Vec<&'d Diagnostic>,
}

pub(super) fn kind_of(diagnostic: &Diagnostic) -> &str {
    diagnostic.code.as_ref().map_or(diagnostic.category.as_str(), |code| code.as_str())
}

/// In the order of their first diagnostics.
pub(super) fn entries<'d>(diagnostics: impl IntoIterator<Item = &'d Diagnostic>) -> Vec<Entry<'d>> {
    let diagnostics: Vec<&Diagnostic> = diagnostics.into_iter().collect();
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    diagnostics.iter().for_each(|diagnostic| *counts.entry(kind_of(diagnostic)).or_default() += 1);
    let mut entries: Vec<Entry> = Vec::new();
    let mut positions: BTreeMap<&str, usize> = BTreeMap::new();
    for diagnostic in diagnostics {
        let kind = kind_of(diagnostic);
        if let Some(position) = positions.get(kind) {
            entries[*position].others.push(diagnostic);
            continue;
        }
        if counts[kind] > MAX_OF_ONE_KIND {
            positions.insert(kind, entries.len());
        }
        entries.push(Entry::of(diagnostic));
    }
    entries
}

impl<'d> Entry<'d> {
    pub(super) fn of(diagnostic: &'d Diagnostic) -> Self {
        Self { first: diagnostic, others: Vec::new() }
    }

    pub(super) fn count(&self) -> usize {
        1 + self.others.len()
    }

    /// How many more there are, if there are any.
    pub(super) fn more(&self) -> Option<String> {
        let files: BTreeSet<_> = self.others.iter().map(|diagnostic| &diagnostic.file).collect();
        if files.is_empty() {
            return None;
        }
        Some(format!("and {} more like it, in {}", self.others.len(), counted(files.len(), "file")))
    }

    /// The names or the causes that most of them have, each with its count.
    pub(super) fn commonest(&self) -> String {
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        for diagnostic in self.others.iter().chain([&self.first]) {
            let cause = diagnostic.reference.as_deref().or(diagnostic.detail.as_deref()).unwrap_or_default();
            *counts.entry(&cause[..cause.floor_char_boundary(MAX_CAUSE_BYTES)]).or_default() += 1;
        }
        let mut ranked: Vec<(&str, usize)> = counts.into_iter().collect();
        ranked.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        ranked.iter().take(MAX_CAUSES).map(|(cause, count)| format!("{cause} ({count})")).collect::<Vec<_>>().join(", ")
    }
}
