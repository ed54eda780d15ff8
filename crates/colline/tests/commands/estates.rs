//! Runs the cases in `estates/*.txt`. `estates/README.md` gives their format.

use std::collections::BTreeMap;
use std::fmt::Write;

use colline::Lineage;

use crate::support::{Case, colline, folder_of, run_cases, transcript};

/// The edges into each column, the place of each job, and the diagnostics.
fn described(lineage: &Lineage) -> String {
    let mut sources: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for edge in lineage.edges() {
        let target = format!("{}.{}", edge.target, edge.target_column);
        sources.entry(target).or_default().push(format!("{}.{}", edge.source, edge.source_column));
    }
    for edge in lineage.row_edges() {
        let target = format!("{} (rows)", edge.target);
        sources.entry(target).or_default().push(format!("{}.{}", edge.source, edge.source_column));
    }
    let mut text = String::new();
    sources.iter().for_each(|(target, sources)| writeln!(text, "{target} <- {}", sources.join(", ")).unwrap());
    for job in lineage.jobs() {
        writeln!(text, "job {} at {}:{}", job.name, job.file.as_deref().unwrap_or("-"), job.line.unwrap_or(0)).unwrap();
    }
    for test in lineage.tests() {
        let columns: Vec<&str> = test.columns.iter().chain(&test.reads).map(|name| name.as_str()).collect();
        writeln!(text, "test {} of {}: {}", test.name, test.table, columns.join(", ")).unwrap();
    }
    for diagnostic in lineage.diagnostics() {
        let place = [diagnostic.line, diagnostic.column].map(|number| number.unwrap_or(0).to_string()).join(":");
        let (code, file) = (diagnostic.code.as_ref().unwrap(), diagnostic.file.as_deref().unwrap_or("-"));
        writeln!(text, "! {code} at {file}:{place}: {}", diagnostic.detail.as_deref().unwrap_or_default()).unwrap();
    }
    text
}

fn graph_of(case: &Case, line_end: &str) -> String {
    let files: Vec<(&str, String)> =
        case.files.iter().map(|(name, text)| (*name, text.replace('\n', line_end))).collect();
    let arguments: Vec<&str> = ["export", "json"].into_iter().chain(case.option("arguments")).collect();
    let run = colline(folder_of(&files).path(), &arguments.join(" "), "");
    described(&Lineage::from_json(&run.out).unwrap_or_else(|cause| panic!("{cause}\n{}", run.err)))
}

#[test]
fn every_estate_gives_its_expected_graph_with_either_line_ending() {
    run_cases("tests/commands/estates", |case| {
        if case.expected.starts_with("$ ") {
            return transcript(&case);
        }
        let graph = graph_of(&case, "\n");
        assert_eq!(graph_of(&case, "\r\n"), graph);
        graph
    });
}

#[test]
fn a_file_that_is_cut_short_anywhere_never_stops_the_analysis() {
    let mut random = fastrand::Rng::with_seed(20);
    for page in ["python", "notebooks", "sqlmesh", "dataform", "templates"] {
        let path = format!("{}/tests/commands/estates/{page}.txt", env!("CARGO_MANIFEST_DIR"));
        let cases = std::fs::read_to_string(path).unwrap();
        for case in cases.split("\n== ") {
            let inputs = case.split("\n----\n").next().unwrap();
            let whole: Vec<(&str, &str)> =
                inputs.split("\n--- ").skip(1).filter_map(|file| file.split_once('\n')).collect();
            for _ in 0..rounds() {
                let damaged = |(name, text): &(&str, &str)| {
                    let start = text.floor_char_boundary(random.usize(..=text.len()));
                    let end =
                        text.floor_char_boundary(if random.bool() { text.len() } else { start + random.usize(..8) });
                    (name.to_string(), format!("{}{}", &text[..start], &text[end..]))
                };
                let files: Vec<(String, String)> = whole.iter().map(damaged).collect();
                let folder = folder_of(&files.iter().map(|(name, text)| (name.as_str(), text)).collect::<Vec<_>>());
                if let Ok(lineage) = colline::Analyzer::new().threads(1).analyze_paths([folder.path()]) {
                    let is_bug = |diagnostic: &colline::Diagnostic| diagnostic.category == colline::Category::Internal;
                    assert!(!lineage.diagnostics().iter().any(is_bug), "{files:?}");
                }
            }
        }
    }
}

fn rounds() -> usize {
    std::env::var("PROPTEST_CASES").ok().and_then(|count| count.parse().ok()).unwrap_or(3)
}

#[test]
fn code_that_would_run_for_ever_or_nest_without_end_is_stopped_and_reported() {
    let doubling = format!("sql = 'SELECT a FROM t'\n{}cursor.execute(sql)\n", "sql = sql + sql\n".repeat(60));
    let nested = format!("cursor.execute({}'SELECT a FROM t'{})\n", "(".repeat(20_000), ")".repeat(20_000));
    let looping = "for a in range(900):\n for b in range(900):\n  cursor.execute(f'SELECT a FROM t WHERE b = {a}')\n";
    for (name, text, code) in [
        ("a.py", doubling.as_str(), "dynamic-sql"),
        ("a.py", &nested, "limit-exceeded"),
        ("a.py", looping, "limit-exceeded"),
        ("definitions/a.sqlx", "config { type: 'view' }\njs { while (true) {} }\nSELECT 1 AS a", "unrendered-template"),
        ("models/a.sql", "MODEL (name a.b);\n@DEF(f, x -> @f(x) + @f(x));\nSELECT @f(1) AS a", "unrendered-template"),
        (
            "a.sql",
            "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}",
            "unrendered-template",
        ),
    ] {
        let run = colline(folder_of(&[(name, text)]).path(), "analyze --format json", "");
        let found = run.json()["diagnostics"].as_array().unwrap().clone();
        assert!(found.iter().any(|diagnostic| diagnostic["code"] == code), "{name}: {found:?}");
    }
}

#[test]
fn a_workspace_follows_edits_to_a_dag_and_to_the_file_that_it_runs() {
    let dag = |schema: &str| {
        format!("from airflow import x\nx.SQLOperator(task_id='t', sql='q.sql', params={{'s': '{schema}'}})\n")
    };
    let folder = folder_of(&[("dag.py", dag("one")), ("q.sql", "INSERT INTO o SELECT a FROM {{ params.s }}.t".into())]);
    let mut workspace = colline::Analyzer::new().workspace([folder.path()]).unwrap();
    assert_eq!(workspace.lineage().edges()[0].endpoints(), ("one.t", "a", "o", "a"));

    workspace.set_text(folder.path().join("dag.py"), dag("two"));
    workspace.update().unwrap();
    assert_eq!(workspace.lineage().edges()[0].endpoints(), ("two.t", "a", "o", "a"));

    workspace.set_text(folder.path().join("q.sql"), "INSERT INTO o SELECT b FROM {{ params.s }}.t");
    workspace.update().unwrap();
    assert_eq!(workspace.lineage().edges()[0].endpoints(), ("two.t", "b", "o", "b"));
}

#[test]
fn a_gzipped_document_opens_as_a_plain_one_does() {
    let folder = folder_of(&[("sql/a.sql", "CREATE TABLE t AS SELECT a + b AS c FROM s")]);
    colline(folder.path(), "export json sql -o saved.json.gz", "");
    assert!(std::fs::read(folder.path().join("saved.json.gz")).unwrap().starts_with(b"\x1f\x8b"));
    let from_files = colline(folder.path(), "export json sql", "").out;
    assert!(from_files.contains("a + b"));
    assert_eq!(colline(folder.path(), "export json saved.json.gz", "").out, from_files);
}
