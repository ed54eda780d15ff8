//! Gives a unit's problems their job, and their place in the user's file.

use colline_graph::{Category, Diagnostic, DiagnosticCode, Text};
use rustc_hash::FxHashSet;

use super::parsed::ParsedUnit;
use crate::limits::MAX_STATEMENT_DIAGNOSTICS;
use crate::problem::{Offset, Problem};

pub(super) struct UnitDiagnostics<'u> {
    unit: &'u ParsedUnit,
    pub listed: Vec<Diagnostic>,
    /// How many more there are.
    pub omitted: u64,
}

impl<'u> UnitDiagnostics<'u> {
    pub(super) fn new(unit: &'u ParsedUnit) -> Self {
        Self { unit, listed: Vec::new(), omitted: 0 }
    }

    /// Adds those of one statement, each once and up to the limit.
    pub(super) fn add_problems(&mut self, mut problems: Vec<Problem>, job: Option<&Text>) {
        let mut seen = FxHashSet::default();
        problems.retain(|problem| !self.is_only_an_argument(problem));
        problems.sort_by_key(|problem| problem.at);
        // Each of a view's fields is a definition of its own.
        let most = if self.unit.layer().is_some() { usize::MAX } else { MAX_STATEMENT_DIAGNOSTICS };
        problems.retain(|Problem { diagnostic, .. }| {
            seen.insert((diagnostic.to_string(), diagnostic.detail.clone(), diagnostic.reference.clone()))
        });
        self.omitted += problems.len().saturating_sub(most) as u64;
        for problem in problems.into_iter().take(most) {
            let start = self.unit.position(problem.at);
            let mut diagnostic = problem.diagnostic;
            if self.unit.unit.is_hook && diagnostic.category == Category::Syntax {
                diagnostic = Diagnostic::of(DiagnosticCode::UnreadHook, "a hook").with_detail(diagnostic.to_string());
            }
            diagnostic.job = if hides_tables(&diagnostic) { None } else { job.cloned() };
            diagnostic.file = self.unit.file_at(problem.at);
            diagnostic.line = Some(start.line);
            diagnostic.column = Some(start.column);
            if problem.end > problem.at
                && let Some(end) = self.unit.end_position(problem.end)
                && end > start
            {
                diagnostic.end_line = Some(end.line);
                diagnostic.end_column = Some(end.column);
            }
            self.listed.push(diagnostic);
        }
    }

    /// Whether a name that is no column is passed to a macro that was not run, which may take it for anything.
    fn is_only_an_argument(&self, problem: &Problem) -> bool {
        let unit = &self.unit.unit;
        if problem.diagnostic.code != Some(DiagnosticCode::UnknownColumn) {
            return false;
        }
        let at = problem.at as usize;
        let Some(remark) = unit.remarks[..unit.remarks.partition_point(|remark| remark.in_unit < at)].last() else {
            return false;
        };
        let since_macro = unit.text.get(remark.in_unit..at).zip(remark.diagnostic.reference.as_deref());
        let Some(arguments) = since_macro.and_then(|(text, name)| text.strip_prefix(name)?.strip_prefix('(')) else {
            return false;
        };
        let mut depth = 1;
        arguments.bytes().all(|byte| {
            depth += i32::from(byte == b'(') - i32::from(byte == b')');
            depth > 0
        })
    }

    /// Adds the reader's remarks. `jobs` has the offset and the job of each statement that names a table, in order.
    pub(super) fn add_remarks(&mut self, jobs: &[(Offset, Text)]) {
        let remarks = &self.unit.unit.remarks;
        let explained: FxHashSet<&str> = remarks.iter().filter_map(|it| it.diagnostic.reference.as_deref()).collect();
        let is_explained = |name: &str| {
            let placeholders = name.match_indices("${").map(|(start, _)| &name[start..]);
            placeholders.filter_map(|rest| rest.split_inclusive('}').next()).any(|it| explained.contains(it))
        };
        self.listed.retain(|diagnostic| {
            diagnostic.code != Some(DiagnosticCode::MissingVariable)
                || !diagnostic.reference.as_deref().is_some_and(is_explained)
        });
        let mut seen = FxHashSet::default();
        for remark in remarks {
            let passed = jobs.partition_point(|(at, _)| *at as usize <= remark.in_unit);
            let place = self.unit.position_in_file(remark.in_file);
            let mut diagnostic = remark.diagnostic.clone();
            if !hides_tables(&diagnostic) {
                diagnostic.job = jobs.get(passed.saturating_sub(1)).map(|(_, job)| job.clone());
            }
            diagnostic.file = self.unit.unit.path.clone();
            diagnostic.line = Some(place.line);
            diagnostic.column = Some(place.column);
            if seen.insert((diagnostic.job.clone(), diagnostic.reference.clone(), diagnostic.detail.clone())) {
                self.listed.push(diagnostic);
            }
        }
    }

    /// Adds what the reader of a model could not work out. A diagnostic that has no job yet takes the model's.
    pub(super) fn add_of_model(&mut self, job: &Text) {
        let Some(model) = &self.unit.unit.model else { return };
        if model.explains_placeholders {
            self.listed.retain(|diagnostic| diagnostic.category != Category::Template);
        }
        self.listed.extend(model.diagnostics.iter().cloned());
        if self.listed.is_empty() && self.unit.stand_in_job.is_some() {
            let start = self.unit.start();
            let mut diagnostic = Diagnostic::of(DiagnosticCode::EmptyModel, "a model")
                .with_reference(&model.name)
                .with_detail("its SQL holds no query");
            diagnostic.file = self.unit.unit.path.clone();
            diagnostic.line = Some(start.line);
            diagnostic.column = Some(start.column);
            self.listed.push(diagnostic);
        }
        // Nothing shows which tables a tool's unread SQL names, so it could hide a part of any answer.
        if model.layer.is_some() && self.unit.stand_in_job.is_some() {
            return;
        }
        for diagnostic in &mut self.listed {
            diagnostic.job.get_or_insert_with(|| job.clone());
        }
    }
}

/// Code that was not read can touch any table, whatever its statement names.
fn hides_tables(diagnostic: &Diagnostic) -> bool {
    matches!(diagnostic.code, Some(DiagnosticCode::UnknownProcedure | DiagnosticCode::DynamicSql))
}
