//! `rename`. `checks/renames.py` builds the results in DuckDB.

use std::fs;

use crate::support::{colline, colline_with, files_under, folder_of, project_of, run_cases};

/// Each `$` line is run on the case's own files. Of its diff, the new lines are shown under their file's name.
#[test]
fn each_case_gets_its_edits() {
    run_cases("tests/commands/renames", |case| {
        let (_folder, project) = project_of(&case.files);
        let mut transcript = String::new();
        for command in case.expected.lines().filter_map(|line| line.strip_prefix("$ ")) {
            let run = colline(&project, command, "");
            transcript += &format!("$ {command}\n");
            for line in run.out.lines().filter_map(|line| line.strip_prefix('+')).chain(run.err.lines()) {
                transcript +=
                    &format!("{}\n", line.strip_prefix("++ b/").map_or(line.into(), |file| format!("[{file}]")));
            }
            assert_eq!(run.code, if run.err.contains("error: ") { 2 } else { 0 }, "{command}");
        }
        transcript
    });
}

const TABLE: &str = "-- café\r\ncreate table a (prix int, x int);\r\n";
const VIEW: &str = "create view b as select 'é€' as sign, prix as p\r\nfrom a;";

#[test]
fn a_file_keeps_its_encoding_and_its_line_ends() {
    let encodings: [fn(&str) -> Vec<u8>; 5] = [
        |text| text.into(),
        |text| format!("\u{feff}{text}").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        |text| text.chars().map(|letter| if letter == '€' { 0x80 } else { letter as u8 }).collect(),
    ];
    for encode in encodings {
        let folder = folder_of(&[("a.sql", encode(TABLE)), ("b.sql", encode(VIEW))]);
        let run = colline(folder.path(), "rename a.prix coût --write", "");
        assert_eq!((run.code, run.out.as_str()), (0, "Changed 2 files.\n"), "{}", run.err);
        for (file, text) in [("a.sql", TABLE), ("b.sql", VIEW)] {
            assert_eq!(fs::read(folder.path().join(file)).unwrap(), encode(&text.replace("prix", "coût")));
        }
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }
}

#[test]
fn no_file_is_written_unless_all_can_be() {
    let folder = folder_of(&[("a.sql", TABLE), ("b.sql", VIEW)]);
    let before = files_under(folder.path());
    let last = folder.path().join("b.sql");
    let mut permissions = fs::metadata(&last).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&last, permissions).unwrap();

    let run = colline(folder.path(), "rename a.prix price --write", "");
    assert!(run.code == 2 && run.err.contains("b.sql: it is read-only"), "{}", run.err);
    assert_eq!(files_under(folder.path()), before);
}

#[test]
fn a_file_that_has_changed_since_is_not_written_over() {
    let folder = folder_of(&[("a.sql", TABLE), ("b.sql", VIEW)]);
    let mut workspace = colline::Analyzer::new().workspace([folder.path()]).unwrap();
    let lineage = workspace.lineage().clone();
    let rename = colline::rename(&mut workspace, "a.prix", "price").unwrap();
    assert_eq!(*workspace.lineage(), lineage);

    fs::write(folder.path().join("b.sql"), "select 1").unwrap();
    assert!(rename.write().unwrap_err().to_string().contains("has changed since"));
    assert_eq!(fs::read_to_string(folder.path().join("a.sql")).unwrap(), TABLE);
}

#[test]
fn git_applies_the_diff() {
    let folder = folder_of(&[("a.sql", format!("\u{feff}{TABLE}")), ("b.sql", VIEW.into())]);
    assert_eq!(colline_with(folder.path(), &["rename", "a.prix", "unit price", "-o", "patch"], "", &[]).code, 0);
    let applied =
        std::process::Command::new("git").args(["apply", "patch"]).current_dir(folder.path()).output().unwrap();
    assert!(applied.status.success(), "{applied:?}");
    assert_eq!(fs::read_to_string(folder.path().join("b.sql")).unwrap(), VIEW.replace("prix", "\"unit price\""));
}
