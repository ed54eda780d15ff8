//! The readers of BI tools and semantic layers. `README.md` gives the format of the cases.

#[path = "../support/mod.rs"]
mod support;

use support::{Case, colline, files_under, folder_of, repository, run_cases, transcript};

const TOOLS: [&str; 6] = ["cube", "databricks", "dbt", "looker", "powerbi", "superset"];

/// What the fuzz test puts into files: the marks of each syntax, and letters of several bytes.
const MARKS: [&str; 36] = [
    "{",
    "}",
    "[",
    "]",
    "(",
    ")",
    "${",
    "@{",
    ";;",
    "\"",
    "'",
    "\\",
    ":",
    ",",
    "=",
    "=>",
    "\t",
    "\n",
    "```",
    "{%",
    "%}",
    "{{",
    "}}",
    "{% if a %}",
    "{% else %}",
    "#\"",
    "--",
    "/*",
    "é",
    "😀",
    ".",
    "__",
    " each ",
    "&a ",
    "*a ",
    "+",
];

fn examples() -> Vec<(String, String)> {
    files_under(&repository().join("crates/colline/tests/semantic/examples"))
}

#[test]
fn every_command_gives_its_expected_answer() {
    run_cases("tests/semantic/cases", |case| {
        let tools: Vec<&str> = case.option("with").collect();
        let mut folders: Vec<String> = case.option("in").map(|folder| format!("{folder}/")).collect();
        if folders.is_empty() {
            folders.push(String::new());
        }
        let mut shared = Vec::new();
        for (name, text) in examples() {
            let is_wanted =
                tools.iter().any(|tool| name.starts_with(tool) || (name == "warehouse.sql" && *tool != "dbt"));
            if is_wanted {
                shared.extend(folders.iter().map(|folder| (format!("{folder}{name}"), text.clone())));
            }
        }
        let files = shared.iter().map(|(name, text)| (name.as_str(), text.clone())).chain(case.files).collect();
        transcript(&Case { files, options: Vec::new(), expected: case.expected })
    });
}

fn document_of(files: &[(String, String)]) -> serde_json::Value {
    let folder = folder_of(&files.iter().map(|(name, text)| (name.as_str(), text)).collect::<Vec<_>>());
    let run = colline(folder.path(), "export json", "");
    assert!(run.code == 0 && !run.err.contains("panicked"), "{}", run.err);
    run.json()
}

#[test]
fn a_byte_order_mark_and_carriage_returns_change_nothing() {
    let plain = examples();
    let windows: Vec<_> =
        plain.iter().map(|(name, text)| (name.clone(), format!("\u{feff}{}", text.replace('\n', "\r\n")))).collect();
    let (plain, windows) = (document_of(&plain), document_of(&windows));
    for part in ["nodes", "edges", "exposures", "diagnostics"] {
        assert_eq!(plain[part], windows[part], "{part}");
    }
    assert!(!plain.to_string().contains("hunter2"));
}

#[test]
fn a_file_that_cannot_be_parsed_is_one_diagnostic() {
    let examples = examples();
    for (position, (name, text)) in examples.iter().enumerate().filter(|(_, (name, _))| name.contains('/')) {
        if name.starts_with("dbt/") && !name.ends_with("semantics.yml") {
            continue;
        }
        let tool = name.split('/').next().unwrap();
        let mut files = examples.clone();
        files[position].1 = format!("{text}\n}} ] {{ \"");
        files.retain(|(name, _)| name.starts_with(tool) || (name == "warehouse.sql" && tool != "dbt"));
        let document = document_of(&files);
        let places: Vec<_> =
            document["diagnostics"].as_array().unwrap().iter().map(|it| it["file"].as_str().unwrap()).collect();
        assert!(matches!(places[..], [only] if name.ends_with(only)), "{name}: {}", document["diagnostics"]);
    }
}

fn mutated(text: &str, rng: &mut fastrand::Rng) -> String {
    let mut text = text.to_owned();
    for _ in 0..rng.usize(1..4) {
        let start = text.floor_char_boundary(rng.usize(..=text.len()));
        let end = text.floor_char_boundary(start + rng.usize(..40));
        match rng.u8(..8) {
            0 => text.truncate(start),
            1 | 2 => text.replace_range(start..end, ""),
            3 => text.insert_str(text.floor_char_boundary(rng.usize(..=text.len())), &text.clone()[start..end]),
            4 => text.insert_str(start, &MARKS[rng.usize(..MARKS.len())].repeat(3000)),
            _ => text.insert_str(start, MARKS[rng.usize(..MARKS.len())]),
        }
    }
    text
}

#[test]
fn no_damage_to_a_file_makes_a_reader_fail() {
    let examples = examples();
    let rounds = std::env::var("FUZZ_ROUNDS").map_or(2, |rounds| rounds.parse().unwrap());
    for (round, tool) in (0..rounds).flat_map(|round| TOOLS.map(|tool| (round, tool))) {
        let mut rng = fastrand::Rng::with_seed(round);
        let mut files = Vec::new();
        for copy in 0..if tool == "dbt" { 10 } else { 60 } {
            for (name, text) in examples.iter().filter(|(name, _)| name.starts_with(tool)) {
                let is_changed = if tool == "dbt" { name.ends_with("semantics.yml") } else { rng.u8(..3) > 0 };
                files.push((format!("{copy}/{name}"), if is_changed { mutated(text, &mut rng) } else { text.clone() }));
            }
        }
        let document = document_of(&files);
        assert!(document["nodes"].as_array().unwrap().iter().any(|node| node["platform"] == tool), "{tool} {round}");
        for diagnostic in document["diagnostics"].as_array().unwrap() {
            assert_ne!(diagnostic["category"], "internal", "{tool} {round}: {diagnostic}");
        }
    }
}
