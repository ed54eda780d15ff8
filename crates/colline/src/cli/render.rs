//! The `render` command.

use colline_project::Analysis;

use super::output::{Output, printable_lines};
use super::{Failure, Outcome, diagnostics};

pub(super) fn run(analysis: &Analysis, name: &str, output: &Output) -> Result<Outcome, Failure> {
    let lineage = &analysis.lineage;
    let subject = lineage.find(name)?;
    let node = lineage.node(&subject.table).filter(|_| subject.column.is_none());
    diagnostics::warn(
        lineage.diagnostics().iter().filter(|diagnostic| diagnostic.job.as_ref() == Some(&subject.table)),
    );
    let refusal = match node.and_then(|node| node.dbt.as_deref()) {
        Some(id) if let Some(sql) = analysis.rendered.get(id) => {
            return output.write(|out| writeln!(out, "{}", printable_lines(sql.trim())));
        }
        Some(id) if id.starts_with("seed.") || id.starts_with("source.") => {
            format!("{id} is not a model, and has no SQL")
        }
        Some(id) if analysis.sources.files.is_empty() && analysis.rendered.is_empty() => {
            format!("a saved document does not hold the SQL of {id}; give the dbt project instead")
        }
        Some(id) => format!("{id} could not be rendered as SQL"),
        None => format!("{subject} is not a dbt model"),
    };
    Err(Failure::Refused(refusal))
}
