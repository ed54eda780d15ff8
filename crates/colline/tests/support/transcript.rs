//! Cases whose result is all that some commands print.

use std::path::PathBuf;

use super::{Case, colline, folder_of};

/// The project's name is its folder's.
pub(crate) fn project_of(files: &[(&str, String)]) -> (tempfile::TempDir, PathBuf) {
    let names: Vec<String> = files.iter().map(|(name, _)| format!("shop/{name}")).collect();
    let folder =
        folder_of(&names.iter().map(String::as_str).zip(files.iter().map(|(_, text)| text)).collect::<Vec<_>>());
    let project = folder.path().join("shop");
    (folder, project)
}

/// `$ COMMAND | a | b` keeps only the lines of standard output that have `a` or `b`. `$ mv A B` renames a file.
pub(crate) fn transcript(case: &Case) -> String {
    let ((_folder, project), mut transcript) = (project_of(&case.files), String::new());
    for line in case.expected.lines().filter_map(|line| line.strip_prefix("$ ")) {
        transcript += &format!("$ {line}\n");
        if let Some((from, to)) = line.strip_prefix("mv ").and_then(|names| names.split_once(' ')) {
            std::fs::rename(project.join(from), project.join(to)).unwrap();
            continue;
        }
        let mut words = line.split(" | ");
        let (run, wanted) = (colline(&project, words.next().unwrap(), ""), words.collect::<Vec<_>>());
        let is_wanted = |line: &&str| wanted.is_empty() || wanted.iter().any(|word| line.contains(word));
        let shown = run.out.lines().filter(|line| !line.is_empty() && !line.ends_with(": kept") && *line != "Rules");
        // Progress comes in the order in which threads finish.
        let said = run.err.lines().filter(|line| !line.starts_with("Checked "));
        let lines: String = shown.filter(is_wanted).chain(said).map(|line| format!("{line}\n")).collect();
        transcript += &lines.replace(&format!("{}/", project.display()), "");
        if run.code != 0 {
            transcript += &format!("[exit {}]\n", run.code);
        }
    }
    transcript
}
