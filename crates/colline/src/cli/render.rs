//! The `render` command.

use colline::{Job, Lineage, Text};
use colline_project::Analysis;
use colline_sql::{Unit, mask_script};

use super::output::{Output, printable_lines};
use super::{Failure, Outcome, diagnostics};

const STATEMENT_BREAK: &str = "\n;\n";

pub(super) fn run(analysis: &Analysis, name: &str, output: &Output) -> Result<Outcome, Failure> {
    let lineage = &analysis.lineage;
    let found = lineage.find(name);
    let table = found.as_ref().ok().filter(|subject| subject.column.is_none()).map(|subject| &subject.table);
    let units = made_units(analysis, name, table);
    if !units.is_empty() {
        let files: Vec<_> = units.iter().map(|unit| &unit.path).collect();
        diagnostics::warn(lineage.diagnostics().iter().filter(|diagnostic| files.contains(&&diagnostic.file)));
        let texts: Vec<String> = units.into_iter().map(|unit| shown_sql(unit, lineage)).collect();
        return output.write(|out| writeln!(out, "{}", texts.join(STATEMENT_BREAK)));
    }
    let subject = found?;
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

/// The units of the task or the file that has this name, or else those that write this table.
fn made_units<'a>(analysis: &'a Analysis, name: &str, table: Option<&Text>) -> Vec<&'a Unit> {
    let ends_with_name = |whole: &Option<Text>, separator: char| {
        let before = whole.as_deref().and_then(|whole| whole.strip_suffix(name));
        before.is_some_and(|before| before.is_empty() || before.ends_with(separator))
    };
    let all = || analysis.made_units.iter().map(|unit| &**unit);
    let is_file = |unit: &Unit| name.contains('.') && ends_with_name(&unit.path, '/');
    let named: Vec<&Unit> = all().filter(|unit| ends_with_name(&unit.task, '.') || is_file(unit)).collect();
    let (Some(table), true) = (table, named.is_empty()) else { return named };
    let writers: Vec<&Job> = analysis.lineage.jobs().iter().filter(|job| job.outputs.contains(table)).collect();
    let is_unit_of = |unit: &Unit, job: &Job| match (&unit.task, &unit.model) {
        (Some(task), _) => job.name.split('#').next() == Some(task),
        (_, Some(model)) => job.file == unit.path && table.to_lowercase().ends_with(&model.name.to_lowercase()),
        _ => job.file == unit.path,
    };
    all().filter(|unit| writers.iter().any(|job| is_unit_of(unit, job))).collect()
}

fn shown_sql(unit: &Unit, lineage: &Lineage) -> String {
    let of_graph = || lineage.metadata()?.dialect.as_deref()?.parse().ok();
    let dialect = unit.defaults.as_ref().map(|settings| settings.dialect).or_else(of_graph).unwrap_or_default();
    printable_lines(mask_script(&unit.text.replace(colline_project::BATCH_BREAK, STATEMENT_BREAK), dialect).trim())
}
