//! Query history and exports of catalogs as a PATH. The files in `cases/` are model-labelled, and the logs in them are
//! made up from each vendor's list of columns. `checks/history_postgres.py` has a real server's.
//!
//! Each case runs commands, and `$ graph ARGUMENT...` lists the edges, the reads and the diagnostics of `export json`.

mod files;
mod properties;
#[path = "../support/mod.rs"]
mod support;

use std::fmt::Write;

use colline::{Lineage, Provenance};
use support::{Case, colline, describe_edges, project_of, run_cases, transcript};

/// All but the names and places of the jobs, which depend on where a log was cut.
fn describe(lineage: &Lineage) -> String {
    let mut text = describe_edges(lineage);
    let of_rows = lineage.row_edges().iter().map(|edge| edge.provenance);
    let provenances: Vec<Provenance> = lineage.edges().iter().map(|edge| edge.provenance).chain(of_rows).collect();
    let count = |wanted| provenances.iter().filter(|provenance| **provenance == wanted).count();
    let [declared, observed, both] = [Provenance::Declared, Provenance::Observed, Provenance::Both].map(count);
    if lineage.has_history() && declared + both > 0 {
        writeln!(text, "{declared} declared, {observed} observed, {both} both").unwrap();
    }
    for node in lineage.nodes() {
        let read = node.columns.iter().filter(|column| column.reads > 0);
        let mut counts: Vec<String> = read.map(|column| format!("{} {}", column.name, column.reads)).collect();
        counts.sort();
        if !counts.is_empty() {
            writeln!(text, "reads of {}: {}", node.id, counts.join(", ")).unwrap();
        }
    }
    if lineage.has_history() {
        let usage = colline::usage(lineage);
        let last = usage.last_executed.map(|time| format!(", last {time}")).unwrap_or_default();
        writeln!(text, "{} queries of {} shapes{last}", usage.queries, usage.shapes).unwrap();
    }
    for diagnostic in lineage.diagnostics() {
        writeln!(text, "line {}: {diagnostic}", diagnostic.line.unwrap_or(0)).unwrap();
    }
    text
}

#[test]
fn every_case_gives_its_expected_answer() {
    run_cases("tests/history/cases", |case| {
        let command = |line: &str| match line.strip_prefix("$ graph ") {
            Some(arguments) => {
                let (_folder, project) = project_of(&case.files);
                let run = colline(&project, &format!("export json {arguments}"), "");
                let lineage = Lineage::from_json(&run.out).unwrap_or_else(|_| panic!("{line}: {}", run.err));
                assert_eq!(lineage.to_json(), run.out, "{line}");
                format!("{line}\n{}", describe(&lineage))
            }
            None => transcript(&Case { files: case.files.clone(), options: Vec::new(), expected: line }),
        };
        case.expected.lines().filter(|line| line.starts_with("$ ")).map(command).collect()
    });
}
