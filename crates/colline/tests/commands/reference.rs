//! `docs/commands.md` is the commands' own help.

use std::fmt::Write;
use std::path::Path;

use crate::support::colline_with;

const SHARED: &str = "Reading (";

fn help(command: &[&str]) -> String {
    let run = colline_with(&std::env::temp_dir(), &[command, &["--help"]].concat(), "", &[("COLUMNS", "100")]);
    assert_eq!(run.code, 0, "{}", run.err);
    run.out.lines().map(str::trim_end).collect::<Vec<_>>().join("\n").replace("colline.exe", "colline")
}

/// Adds the command and those under it. The reading options are the same wherever they stand, so they are set aside.
fn describe(command: &[&str], page: &mut String, shared: &mut Option<String>) {
    let text = help(command);
    let (own, reading) = text.split_at(text.find(SHARED).unwrap_or(text.len()));
    let title = if command.is_empty() { "colline".into() } else { command.join(" ") };
    writeln!(page, "\n## {title}\n\n```\n{}\n```", own.trim()).unwrap();
    if !reading.is_empty() {
        let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        assert_eq!(words(shared.get_or_insert(reading.into())), words(reading), "{title}");
        page.push_str("\nIt takes [the reading options](#reading-options) too.\n");
    }
    let listed = text.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listed.filter(|line| !line.starts_with("   ")).filter_map(|line| line.split_whitespace().next());
    for name in names.filter(|name| *name != "help") {
        describe(&[command, &[name]].concat(), page, shared);
    }
}

#[test]
fn the_command_reference_is_the_help() {
    let mut page = "# Commands\n\nGenerated from `--help`. [usage.md](usage.md) says what a PATH is.\n".to_owned();
    let mut shared = None;
    describe(&[], &mut page, &mut shared);
    writeln!(page, "\n## Reading options\n\n```\n{}\n```", shared.unwrap().trim()).unwrap();

    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/commands.md");
    if std::env::var_os("FILL_CASES").is_some() {
        std::fs::write(&file, &page).unwrap();
    }
    let stored = std::fs::read_to_string(file).unwrap().replace("\r\n", "\n");
    assert!(stored == page, "docs/commands.md is stale; run the tests with FILL_CASES=1");
}
