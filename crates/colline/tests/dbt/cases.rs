//! Runs the small projects in `cases/*.txt`.

use std::fmt::Write;
use std::path::Path;

use colline::{Lineage, Text};

use crate::support::{colline_with, describe_edges, folder_of};

/// The files and options of one case.
struct Project<'t> {
    files: Vec<(&'t str, String)>,
    options: Vec<(&'t str, &'t str)>,
}

impl<'t> Project<'t> {
    fn read(input: &'t str) -> Self {
        let mut project = Self { files: Vec::new(), options: Vec::new() };
        for line in input.lines() {
            match (line.strip_prefix("--- "), project.files.last_mut()) {
                (Some(name), _) => project.files.push((name, String::new())),
                (None, Some((_, content))) => writeln!(content, "{line}").unwrap(),
                (None, None) => {
                    project.options.push(line.strip_prefix("# ").and_then(|option| option.split_once(": ")).unwrap())
                }
            }
        }
        match project.files.iter_mut().find(|(name, _)| *name == "dbt_project.yml") {
            Some((_, content)) => content.insert_str(0, "name: p\nprofile: p\n"),
            None => project.files.push(("dbt_project.yml", "name: p\nprofile: p\n".into())),
        }
        project
    }

    fn option(&self, name: &'t str) -> impl Iterator<Item = &'t str> {
        self.options.iter().filter(move |(own, _)| *own == name).flat_map(|(_, words)| words.split(' '))
    }

    fn result(&self) -> String {
        let folder = folder_of(&self.files);
        let mut flags: Vec<&str> = self.option("flags").collect();
        if !flags.contains(&"--dialect") && self.files.iter().all(|(name, _)| *name != "profiles.yml") {
            flags.extend(["--dialect", "duckdb"]);
        }
        let variables: Vec<(&str, &str)> = self.option("env").map(|pair| pair.split_once('=').unwrap()).collect();
        let run = |command: &[&str]| colline_with(folder.path(), &[command, &flags].concat(), "", &variables);
        let exported = run(&["export", "json"]);
        assert_eq!(exported.code, 0, "{}", exported.err);
        let lineage = Lineage::from_json(&exported.out).unwrap();
        assert_eq!(lineage.to_json(), exported.out, "the document reads back the same");

        let mut out = describe_edges(&lineage);
        self.option("show").for_each(|part| out += &describe(part, &lineage));
        for model in self.option("render") {
            writeln!(out, "{model}: {}", run(&["render", model]).out.split_whitespace().collect::<Vec<_>>().join(" "))
                .unwrap();
        }
        for diagnostic in lineage.diagnostics() {
            let (file, line, column) =
                (diagnostic.file.as_ref().unwrap(), diagnostic.line.unwrap(), diagnostic.column.unwrap());
            writeln!(out, "! {file}:{line}:{column} {diagnostic}").unwrap();
        }
        out.replace("p.main.", "").replace("\"p\".\"main\".", "").trim().into()
    }
}

fn joined(names: &[Text]) -> String {
    names.iter().map(Text::as_str).collect::<Vec<_>>().join(", ")
}

fn describe(part: &str, lineage: &Lineage) -> String {
    let lines: Vec<String> = match part {
        "nodes" => (lineage.nodes().iter())
            .map(|node| {
                let columns: Vec<Text> = node.columns.iter().map(|column| column.name.clone()).collect();
                format!("{} is {}({})", node.dbt.as_deref().unwrap_or("-"), node.id, joined(&columns))
            })
            .collect(),
        "jobs" => {
            lineage.jobs().iter().map(|job| format!("job {} reads [{}]", job.name, joined(&job.inputs))).collect()
        }
        "namespace" => vec![format!("namespace {}", lineage.namespace())],
        // Anything else is a key of the document, or of its nodes.
        key => {
            let document: serde_json::Value = serde_json::from_str(&lineage.to_json()).unwrap();
            let own = document[key].as_array().into_iter().flatten().map(|item| item.to_string());
            let nodes = document["nodes"].as_array().unwrap().iter();
            let of_nodes = nodes.filter_map(|node| Some(format!("{} {key} {}", node["id"], node.get(key)?)));
            own.chain(of_nodes).map(|line| line.replace('"', "")).collect()
        }
    };
    lines.into_iter().map(|line| line + "\n").collect()
}

#[test]
fn every_project_gives_its_expected_lineage() {
    let mut failures = Vec::new();
    for name in ["configuration", "introspection", "macros", "partial", "resources"] {
        let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/dbt/cases/{name}.txt"));
        let (text, mut filled) = (format!("\n{}", std::fs::read_to_string(&file).unwrap()), Vec::new());
        for block in text.split("\n== ").skip(1) {
            let (title, rest) = block.split_once('\n').unwrap();
            let (input, expected) = rest.split_once("\n----\n").unwrap_or((rest, ""));
            let found = Project::read(input.trim_end()).result();
            if found != expected.trim() || found.is_empty() {
                failures.push(format!("{name}: {title}\n-- expected\n{expected}\n-- found\n{found}\n"));
            }
            filled.push(format!("== {title}\n{}\n----\n{found}\n", input.trim_end()));
        }
        if std::env::var_os("FILL_CASES").is_some() {
            std::fs::write(&file, filled.join("\n")).unwrap();
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
