//! Text files of cases, each of which holds several files.

use std::fmt::Write;
use std::path::Path;

pub(crate) struct Case<'t> {
    pub files: Vec<(&'t str, String)>,
    /// Its `# name: value` lines.
    pub options: Vec<(&'t str, &'t str)>,
    pub expected: &'t str,
}

/// Compares each case's result with its expected one. Under `FILL_CASES`, the results are written in too.
pub(crate) fn run_cases(folder: &str, result: impl Fn(Case) -> String) {
    let entries = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
    let (mut failures, mut count) = (Vec::new(), 0);
    for file in entries.map(|entry| entry.unwrap().path()).filter(|path| path.extension().unwrap() == "txt") {
        let (text, mut filled) = (format!("\n{}", std::fs::read_to_string(&file).unwrap()), Vec::new());
        for block in text.split("\n== ").skip(1) {
            let (title, rest) = block.split_once('\n').unwrap();
            let (input, expected) = rest.split_once("\n----\n").unwrap_or((rest, ""));
            let found = result(read(input.trim_end(), expected.trim()));
            if found.trim() != expected.trim() || found.trim().is_empty() {
                failures.push(format!("{}: {title}\n-- expected\n{expected}\n-- found\n{found}\n", file.display()));
            }
            filled.push(format!("== {title}\n{}\n----\n{}\n", input.trim_end(), found.trim()));
        }
        count += filled.len();
        if std::env::var_os("FILL_CASES").is_some() {
            std::fs::write(&file, filled.join("\n")).unwrap();
        }
    }
    assert!(failures.is_empty() && count > 0, "{}", failures.join("\n"));
}

fn read<'t>(input: &'t str, expected: &'t str) -> Case<'t> {
    let mut case = Case { files: Vec::new(), options: Vec::new(), expected };
    for line in input.lines() {
        match (line.strip_prefix("--- "), case.files.last_mut()) {
            (Some(name), _) => case.files.push((name, String::new())),
            (None, Some((_, content))) => writeln!(content, "{line}").unwrap(),
            (None, None) => {
                case.options.push(line.strip_prefix("# ").and_then(|option| option.split_once(": ")).unwrap())
            }
        }
    }
    case
}

impl<'t> Case<'t> {
    /// The words of the options of this name.
    pub(crate) fn option(&self, name: &'t str) -> impl Iterator<Item = &'t str> {
        self.options.iter().filter(move |(own, _)| *own == name).flat_map(|(_, words)| words.split(' '))
    }
}
