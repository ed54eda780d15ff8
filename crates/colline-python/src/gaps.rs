//! What could not be worked out of a run, as its `extractionError` facet lists it.

use colline_events::MAX_EXTRACTION_ERRORS;
use colline_graph::openlineage::model::TaskError;
use colline_graph::{Diagnostic, DiagnosticCode, Identity};

use crate::spool::Gap;

/// An error that touches more outputs than this is taken to touch all, so that it need not list them.
const MAX_OUTPUTS: usize = 100;

pub(crate) fn of_operation(gap: &Gap) -> Diagnostic {
    let mut diagnostic = Diagnostic::of(DiagnosticCode::UnknownOperation, &gap.operation).with_detail(&gap.detail);
    if !gap.file.is_empty() {
        diagnostic.file = Some(gap.file.clone());
        diagnostic.line = Some(gap.line);
    }
    diagnostic
}

/// An error that makes the lineage of these outputs incomplete. With none, it may touch any.
pub(crate) fn error(diagnostic: Diagnostic, mut outputs: Vec<Identity>) -> TaskError {
    if outputs.len() > MAX_OUTPUTS {
        outputs.clear();
    }
    TaskError { outputs, diagnostic: Some(diagnostic.clone()), ..remark(&diagnostic) }
}

/// An error that touches no dataset, such as one in a query whose result only Python reads.
pub(crate) fn remark(diagnostic: &Diagnostic) -> TaskError {
    let error_message = match (&diagnostic.file, diagnostic.line) {
        (Some(file), Some(line)) => format!("{file}:{line}: {diagnostic}"),
        _ => diagnostic.to_string(),
    };
    TaskError { error_message, diagnostic: None, outputs: Vec::new() }
}

/// As many errors as an event holds. If some are left out, the last one says so of every output.
pub(crate) fn listed(faults: &[String], gaps: &[TaskError]) -> Vec<TaskError> {
    let of_fault = |fault: &String| {
        let diagnostic =
            Diagnostic::of(DiagnosticCode::UnknownOperation, "a part of the job").with_detail(fault.as_str());
        TaskError { error_message: fault.clone(), diagnostic: Some(diagnostic), outputs: Vec::new() }
    };
    let mut errors: Vec<TaskError> = faults.iter().map(of_fault).chain(gaps.iter().cloned()).collect();
    if errors.len() > MAX_EXTRACTION_ERRORS {
        let left_out = errors.split_off(MAX_EXTRACTION_ERRORS - 1).len();
        let diagnostic = Diagnostic::of(DiagnosticCode::LimitExceeded, "a run's extraction errors");
        errors.push(error(diagnostic.with_detail(format!("{left_out} more are not listed")), Vec::new()));
    }
    errors
}
