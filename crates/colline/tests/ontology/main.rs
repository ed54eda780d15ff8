//! The ontology and its exports, by the text files beside this one. `README.md` gives their formats.

#[path = "../support/mod.rs"]
mod support;

use support::{Case, colline, folder_of, project_of, repository, run_cases, transcript};

#[test]
fn every_command_gives_its_expected_answer() {
    run_cases("tests/ontology/cases", |case| transcript(&case));
}

/// Each line of `queries` is a table of its own, whose column `v` is a measure.
fn measures_of(case: &Case) -> String {
    let queries = case.files.iter().filter(|(name, _)| *name == "queries").flat_map(|(_, text)| text.lines());
    let (mut files, mut terms) = (case.files.clone(), String::from("terms:\n"));
    let names: Vec<String> = (1..=queries.clone().count()).map(|number| format!("m{number:02}.sql")).collect();
    for (name, query) in names.iter().zip(queries) {
        terms += &format!("  - {{name: {0}, definition: It is., kind: measure, columns: [{0}.v]}}\n", &name[..3]);
        files.push((name, query.into()));
    }
    files.extend([("definitions.yml", terms), ("tables.sql", include_str!("measures/tables.sql").into())]);
    let (_folder, project) = project_of(&files);
    let dialect = case.option("dialect").next().unwrap_or("duckdb");
    let run = |command: &str| colline(&project, &format!("{command} --dialect {dialect}"), "");
    let exports: Vec<_> = case.option("export").map(|format| (format, run(&format!("export {format}")))).collect();

    let mut lines = String::new();
    for measure in run("ontology --format json").json()["measures"].as_array().unwrap() {
        let (name, fault) = (measure["name"].as_str().unwrap(), &measure["unsafe"]);
        lines += &match fault["rule"].as_str() {
            Some(rule) => format!("{name} {rule}: {}\n", fault["reason"].as_str().unwrap()),
            None => format!("{name} = {}\n", measure["formula"].as_str().unwrap()),
        };
        for (format, export) in &exports {
            let text = export.out.clone() + &export.err;
            let left_out = text.split_once(&format!("measure {name} ({name}): ")).map(|(_, rest)| rest);
            let as_metric = || Some(text.split_once(&format!(".{name} AS "))?.1);
            let in_yaml = || {
                let rest = text.split_once(&format!("- name: {name}\n"))?.1;
                Some(rest.split_once(if *format == "ossie" { "  expression: " } else { "expr: " })?.1)
            };
            lines += &format!(
                "  {format}: {}\n",
                left_out.or_else(as_metric).or_else(in_yaml).unwrap().lines().next().unwrap()
            );
        }
    }
    lines
}

#[test]
fn every_measure_has_its_expected_formula_or_reason() {
    run_cases("tests/ontology/measures", |case| measures_of(&case));
}

#[test]
fn the_examples_break_no_rule_and_give_metrics_in_every_export() {
    for (example, formula) in [("shop", "quantity * "), ("bikes", "cents / 100.0")] {
        for format in ["ossie", "owl", "semantic-view", "metric-view"] {
            let run = colline(&repository(), &format!("export {format} examples/{example} --strict"), "");
            assert!(run.code == 0 && run.out.contains(formula), "{example} {format}: {}", run.err);
        }
    }
}

#[test]
fn deep_and_doubling_formulas_end_quickly() {
    let chain = (1..=3_000).map(|n| format!("create view v{n} as select x from v{};", n - 1));
    let doubling = (1..=60).map(|n| format!("create view d{n} as select x + x as x from d{};", n - 1));
    let joins = (1..=40).map(|n| format!(", c{n} as (select id, a.x from c{0} a join c{0} b using (id))", n - 1));
    let sql = format!(
        "{} create table t (id int primary key, x int); create view deep as select sum(x) as v from v3000;
         create view wide as select sum(x) as v from d60;
         create view joined as with c0 as (select * from t){} select sum(x) as v from c40",
        chain.chain(doubling).collect::<String>(),
        joins.collect::<String>()
    );
    let term = |name| format!("  - {{name: {name}, definition: It is., columns: [{name}.v]}}\n");
    let terms = format!("terms:\n{}", ["deep", "joined", "wide"].map(term).concat());
    let folder = folder_of(&[("a.sql", sql), ("definitions.yml", terms)]);
    let measures = &colline(folder.path(), "ontology --format json", "").json()["measures"];
    assert_eq!(measures[0]["formula"], "SUM(v0.x)");
    assert_eq!((&measures[1]["formula"], &measures[1]["unsafe"]), (&"SUM(t.x)".into(), &serde_json::Value::Null));
    assert_eq!(measures[2]["unsafe"]["reason"], "its formula is too long to use");
}

/// Each pack gets a schema with the table of each of its blocks, and a loader's column so that no name is needed.
#[test]
fn each_built_in_pack_matches_its_own_tables_and_no_others() {
    for (name, pack) in colline_ontology::built_in_packs() {
        let mut sql = String::new();
        for (number, block) in
            pack.text.lines().filter_map(|line| line.strip_prefix("  - ")?.strip_suffix(']')).enumerate()
        {
            let Some((table, columns)) = block.split_once(": [") else { continue };
            let columns = columns.replace(',', " int,");
            sql += &format!("create table {name}_{number}.\"{table}\" (_fivetran_synced int, {columns} int);\n");
        }
        let folder = folder_of(&[("tables.sql", sql)]);
        let ontology = colline(folder.path(), "ontology --format json", "").json();
        let own = pack.text.lines().find_map(|line| line.strip_prefix("name: ")).unwrap();
        assert_eq!(ontology["packs"], serde_json::json!([own]), "{name}");
        assert_eq!(ontology["warnings"], serde_json::json!([]), "{name}");
    }
}
