//! The tools that judge an agent's own work: its edits to the project, and a query that it has written.

use std::io;
use std::path::{Path, PathBuf};

use colline::answers::Gaps;
use colline::{Category, CheckOptions, Project, Subject, Workspace, marker};
use colline_project::{Depth, TwoVersions, real_path};
use serde_json::{Value, json};

use super::page::Answer;
use super::questions::Asker;
use super::tools::{Arguments, FailOn};
use crate::cli::Failure;
use crate::cli::inputs::Inputs;
use crate::cli::output::place;
use crate::cli::report::Report;
use crate::cli::summary::counted;

/// `root` is the folder that holds all the paths.
pub(super) fn against_commit(inputs: &Inputs, root: &Path, arguments: &Arguments) -> Result<Answer, Failure> {
    let revision = arguments.revision.as_deref().unwrap_or("HEAD");
    let revision = revision.strip_prefix("git:").unwrap_or(revision);
    // `REV:PATH` would read another folder of the repository.
    if revision.contains(':') || revision.starts_with('-') {
        return Err(Failure::Refused("revision must be a commit or a branch, with no path".into()));
    }
    let paths = inputs.paths();
    let mut versions = TwoVersions::default();
    let mut read = |paths: &[PathBuf]| -> Result<Project, Failure> {
        let config = inputs.options.config(paths)?;
        let analysis = versions.analyze(&inputs.options.analyzer(&config), paths, &mut io::empty(), Depth::Graph)?;
        Ok(Project::from_analysis(analysis, config))
    };
    let old = match &paths[..] {
        [only] => Project::from_commit(revision, only, |copy| read(&[copy.to_owned()]))?,
        several => Project::from_commit(revision, root, |copy| {
            let copied = several.iter().filter_map(|path| Some(copy.join(real_path(path).strip_prefix(root).ok()?)));
            read(&copied.filter(|path| path.exists()).collect::<Vec<_>>())
        })?,
    };
    let new = read(&paths)?;
    let fail_on = match arguments.fail_on {
        Some(FailOn::Build) => colline::FailOn::Build,
        Some(FailOn::Any) => colline::FailOn::Any,
        Some(FailOn::Breaking) | None => colline::FailOn::Breaking,
    };
    let verdict = colline::check(&old, &new, &CheckOptions::default().fail_on(fail_on));
    let report = Report::new(&verdict, fail_on);
    let review = &verdict.diff().review;

    let mut items = Vec::new();
    for (entry, change) in report.changes() {
        items.push(json!({"level": entry.level, "change": change, "at": place(entry.file.as_ref(), entry.line)}));
    }
    let downstream: Vec<_> = review.tables.iter().filter(|table| table.from.is_some()).collect();
    items.extend(review.exposures.iter().map(|exposure| json!({"exposure": exposure.name, "owner": exposure.owner})));
    items.extend(downstream.iter().map(|table| json!({"reaches": table.name, "columns": table.columns})));
    let summary = format!("{} It reaches {}.", report.headline(), counted(downstream.len(), "other table"));
    let mut gaps = Gaps::default();
    gaps.diagnostics.extend(new.lineage().diagnostics().iter().filter(|it| it.category.leaves_code_unread()).cloned());
    gaps.notes.clone_from(&verdict.diff().notes);
    Ok(Answer::new(summary, json!({"passed": verdict.passed()}), items, &gaps))
}

pub(super) fn of_query(workspace: &Workspace, asker: &Asker, sql: &str) -> Answer {
    let checked = colline::editor::check_query(workspace, sql);
    let lineage = &checked.lineage;
    let mut items: Vec<Value> = Vec::new();
    for (table, likeliest) in &checked.unknown_tables {
        items.push(json!({"fault": "unknown-table", "message": format!("the project has no table {table}"), "did_you_mean": likeliest}));
    }
    for diagnostic in lineage.diagnostics() {
        let detail = if matches!(diagnostic.category, Category::Unresolved | Category::Ambiguous) {
            diagnostic.detail.as_ref()
        } else {
            None
        };
        items.push(json!({"fault": diagnostic.code, "line": diagnostic.line, "message": diagnostic.to_string(), "detail": detail}));
    }
    let faults = items.len();
    for (line, message) in &checked.repeating_joins {
        items.push(json!({"fault": "repeated-rows", "line": line, "message": message}));
    }

    let mut outputs = 0;
    let written = lineage.nodes().iter().filter(|node| lineage.jobs().iter().any(|job| job.outputs.contains(&node.id)));
    for node in written {
        for column in &node.columns {
            let edges =
                lineage.edges().iter().filter(|edge| edge.target == node.id && edge.target_column == column.name);
            let sources: Vec<String> =
                edges.map(|edge| asker.name(&Subject::column(&edge.source, &edge.source_column))).collect();
            let table = if node.id == marker::RESULT { None } else { Some(&node.id) };
            items.push(json!({"column": column.name, "table": table, "type": column.data_type, "from": sources}));
            outputs += 1;
        }
    }
    for edge in lineage.row_edges() {
        items.push(
            json!({"decides_rows": asker.name(&Subject::column(&edge.source, &edge.source_column)), "by": edge.kinds}),
        );
    }
    let summary = format!(
        "{}, {} that a join can multiply, and {}.",
        counted(faults, "fault"),
        counted(checked.repeating_joins.len(), "aggregate"),
        counted(outputs, "output column"),
    );
    let mut gaps = Gaps::default();
    gaps.diagnostics.extend(lineage.diagnostics().iter().filter(|it| it.category.leaves_code_unread()).cloned());
    let mut answer =
        Answer::new(summary, json!({"passed": faults == 0 && checked.repeating_joins.is_empty()}), items, &gaps);
    let guessed =
        lineage.edges().iter().filter(|edge| edge.certainty != colline::Certainty::Exact).map(|edge| &edge.source);
    for table in guessed.collect::<std::collections::BTreeSet<_>>() {
        answer.gaps.push(format!("the columns of {table} are not all known, so a wrong name there is not found"));
    }
    answer
}
