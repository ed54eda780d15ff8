//! What an answer may lack.

use rustc_hash::FxHashSet;
use serde::Serialize;

use super::Direction;
use super::unfilled::UnfilledNames;
use crate::resolve::{DatasetId, MAX_CARRIED_NAMES, MAX_WALKED_FIELDS};
use crate::{Diagnostic, DiagnosticCode, Job, Resolver, Subject, Text, marker};

/// Why an answer may be incomplete.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Gaps {
    /// Whether nothing that went unread could change the answer.
    pub complete: bool,
    /// The diagnostics that could hide a part of the answer.
    pub diagnostics: Vec<Diagnostic>,
    /// What was assumed, and what the document does not hold.
    pub notes: Vec<String>,
}

impl Resolver<'_> {
    /// The diagnostics that could hide a path from or to these datasets. One with no job could hide any.
    pub(crate) fn gaps(&self, direction: Direction, passed: impl IntoIterator<Item = DatasetId>) -> Gaps {
        let all = &self.lineage().diagnostics;
        let passed: Vec<DatasetId> = passed.into_iter().collect();
        let mut notes = Vec::new();
        if passed.iter().any(|dataset| self.has_cut_fields(*dataset)) {
            notes.push(format!("past {MAX_WALKED_FIELDS} fields of one table, whole columns are followed, so the answer may hold too much"));
        }
        let mut diagnostics = Vec::new();
        if !all.is_empty() {
            let tables: FxHashSet<&str> = passed.iter().map(|dataset| self.node_id(*dataset)).collect();
            let jobs = self.jobs_on_path(direction, passed);
            let mut unfilled = UnfilledNames::new(self.lineage(), direction, &tables);
            let is_on_path = |diagnostic: &&Diagnostic| {
                diagnostic.job.as_ref().is_none_or(|job| jobs.contains(job))
                    || is_about_name_of_any(diagnostic, &tables)
                    || unfilled.may_touch(diagnostic)
            };
            diagnostics.extend(all.iter().filter(is_on_path).cloned());
        }
        if self.has_cut_names() {
            let detail =
                format!("stars are followed for {MAX_CARRIED_NAMES} pairs of a table and a name, and carry more");
            diagnostics
                .push(Diagnostic::of(DiagnosticCode::LimitExceeded, "the columns behind stars").with_detail(detail));
        }
        Gaps { complete: diagnostics.is_empty(), diagnostics, notes }
    }

    /// The names of the jobs whose diagnostics could hide a path from or to these datasets.
    pub fn jobs_on_path(&self, direction: Direction, passed: impl IntoIterator<Item = DatasetId>) -> FxHashSet<&Text> {
        let mut seen = FxHashSet::default();
        let mut jobs: Vec<&Job> = Vec::new();
        for table in passed.into_iter().map(|dataset| self.node_id(dataset)).filter(|table| seen.insert(*table)) {
            jobs.extend(match direction {
                Direction::Upstream => self.index.writers(table),
                Direction::Downstream => self.index.readers(table),
            });
        }
        // A job that fills a variable or a hidden table has no output, yet the other jobs of its file may use its result.
        if direction == Direction::Upstream {
            let callers =
                self.callers_of(jobs.iter().flat_map(|job| &job.routine).collect(), &mut FxHashSet::default());
            jobs.extend(callers.into_iter().map(|(job, _)| job));
            jobs.extend(self.called_by(&jobs));
            let files: FxHashSet<&Option<Text>> = jobs.iter().map(|job| &job.file).collect();
            let is_in_between = |job: &&Job| job.outputs.is_empty() && !job.is_logged() && files.contains(&job.file);
            jobs.extend(self.lineage().jobs.iter().filter(is_in_between));
        }
        jobs.into_iter().map(|job| &job.name).collect()
    }

    /// A note for an answer that is empty, which says how much there was to search.
    pub(super) fn searched(&self) -> String {
        let lineage = self.lineage();
        let counted = |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        let files: FxHashSet<&Text> = lineage.jobs.iter().filter_map(|job| job.file.as_ref()).collect();
        let tables = lineage.nodes.iter().filter(|node| node.id != marker::FILE && node.id != marker::RESULT).count();
        let mut searched = counted(tables, "table");
        if !lineage.jobs.is_empty() {
            searched += &format!(" and {}", counted(lineage.jobs.len(), "job"));
        }
        if !files.is_empty() {
            searched += &format!(" from {}", counted(files.len(), "file"));
        }
        format!("searched {searched}; code that was not given is not covered")
    }

    /// A note for a subject that is only assumed to exist.
    pub(super) fn assumption(&self, subject: &Subject) -> Option<String> {
        let (table, column) = (&subject.table, subject.column.as_ref()?);
        if self.lineage().node(table)?.column(column).is_some() {
            return None;
        }
        Some(format!("{table} is not known to have {column}; it is assumed to be behind its {}", marker::STAR))
    }

    /// A note for a document that says nothing of rows.
    pub(super) fn lack_of_rows(&self) -> Option<String> {
        if !self.lineage().jobs.is_empty() || !self.lineage().row_edges.is_empty() {
            return None;
        }
        Some("the document has no jobs or row edges, so it does not hold the columns that only join or filter".into())
    }
}

/// Whether it says that one of these tables may have another name. Its reference is the longer of the two names.
fn is_about_name_of_any(diagnostic: &Diagnostic, tables: &FxHashSet<&str>) -> bool {
    let (Some(DiagnosticCode::SimilarNames), Some(longer)) = (&diagnostic.code, &diagnostic.reference) else {
        return false;
    };
    let (namespace, name) = longer.split_at(longer.rfind('/').map_or(0, |slash| slash + 1));
    let is_passed = |(dot, _): (usize, &str)| tables.contains([namespace, &name[dot + 1..]].concat().as_str());
    tables.contains(longer.as_str()) || name.match_indices('.').any(is_passed)
}
