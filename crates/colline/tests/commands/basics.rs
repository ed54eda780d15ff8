//! Options, output files and exit statuses.

use std::path::Path;

use serde_json::Value;

use crate::support::{colline, folder_of};

#[test]
fn the_readme_shows_what_its_first_command_prints() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let run = colline(&root, "analyze examples/shop", "");
    assert_eq!((run.code, &*run.err), (0, ""));
    assert!(
        run.out.ends_with("No diagnostics.\n")
            && std::fs::read_to_string(root.join("README.md")).unwrap().contains(&run.out),
        "{}",
        run.out
    );
}

#[test]
fn diagnostics_are_shown_in_their_source_and_fail_only_under_strict() {
    let folder = folder_of(&[("m.sql", "create table t (amount int);\ncreate view v as\n\tselect é.x, amuont from t")]);
    let run = colline(folder.path(), "analyze", "");
    assert_eq!(run.code, 0);
    insta::assert_snapshot!(run.out);
    assert_eq!(colline(folder.path(), "analyze --strict", "").code, 1);

    let run = colline(folder.path(), "export json --strict", "");
    let document: Value = serde_json::from_str(&run.out).unwrap();
    assert_eq!(
        (run.code, &document["diagnostics"][1]["column"], &document["diagnostics"][1]["job"]),
        (1, &14.into(), &"v".into())
    );
    assert!(run.err.contains("warning: m.sql:3:14: unresolved reference in SELECT: amuont"), "{}", run.err);
}

#[test]
fn a_saved_document_works_where_its_sources_do() {
    let folder = folder_of(&[(
        "m.sql",
        "create temp table s as select a from t where b > 0; create table o as select a from s",
    )]);
    assert_eq!(colline(folder.path(), "export json --indirect --compact -o saved.json", "").out, "");
    assert_eq!(std::fs::read_to_string(folder.path().join("saved.json")).unwrap().lines().count(), 1);
    for command in ["export json", "export json --hide-temporary", "analyze", "analyze --format json"] {
        assert_eq!(
            colline(folder.path(), &format!("{command} saved.json"), "").out,
            colline(folder.path(), command, "").out
        );
    }
}

#[test]
fn a_flag_wins_over_the_configuration() {
    let config = "dialect = 'mssql'\ndefault-schema = 'dbo'\nschema = 's.json'\nnamespace = 'lab'\nstrict = true\n[var]\nname = 't'\n";
    let folder =
        folder_of(&[("colline.toml", config), ("s.json", r#"{"t": ["a"]}"#), ("m.sql", "select * from $(name)")]);
    let first_edge = |folder: &Path, arguments: &str| {
        let document: Value = serde_json::from_str(&colline(folder, arguments, "").out).unwrap();
        format!(
            "{} {} {}.{}",
            document["namespace"],
            document["metadata"]["dialect"],
            document["edges"][0]["source"],
            document["edges"][0]["source_column"]
        )
        .replace('"', "")
    };
    assert_eq!(
        first_edge(Path::new("/"), &format!("export json {}", folder.path().join("m.sql").display())),
        "lab tsql dbo.t.a"
    );
    assert_eq!(
        first_edge(folder.path(), "export json --default-schema x --var name=u --namespace n --dialect pg"),
        "n postgres x.u.*"
    );
}

#[test]
fn what_cannot_run_exits_2_and_names_the_cause() {
    let folder = folder_of(&[("old.json", r#"{"format_version": 2}"#), ("kept.json", "kept")]);
    let refusals = [
        ("analyze missing.sql", "cannot read missing.sql"),
        ("analyze", "no SQL file or dbt project was found"),
        ("analyze - --dialect cobol", "unknown dialect \"cobol\"; the dialects are generic"),
        ("analyze - --var x", "expected NAME=VALUE"),
        ("export json old.json -o kept.json", "unknown \"format_version\" 2"),
        ("export json - -o no/such/folder.json", "cannot write no/such/folder.json"),
        ("analyze - --connect oracle://me:hunter2@db/x", "expected postgres://"),
    ];
    for (arguments, cause) in refusals {
        let run = colline(folder.path(), arguments, "select 1");
        assert!(
            run.code == 2 && run.err.contains(cause) && !run.err.contains("hunter2") && run.out.is_empty(),
            "{arguments}: {}",
            run.err
        );
    }
    assert_eq!(std::fs::read_to_string(folder.path().join("kept.json")).unwrap(), "kept");
    for (config, cause) in [
        ("\ndialekt = 'x'", "line 2: unknown field `dialekt`"),
        ("connect = 'postgres://me:hunter2@db'", "given by --connect"),
    ] {
        let run = colline(folder_of(&[("colline.toml", config)]).path(), "analyze -", "select 1");
        assert!(run.code == 2 && run.err.contains(cause) && !run.err.contains("hunter2"), "{}", run.err);
    }
}

#[test]
fn credentials_and_control_characters_do_not_reach_the_terminal() {
    let sql = "copy t (a) from ( credentials 'aws_secret_access_key=hunter2';\ncreate table \"\u{1b}[2J\" as select z.a from s";
    for command in ["analyze - --dialect postgres", "export json - --dialect postgres"] {
        let run = colline(folder_of::<&str>(&[]).path(), command, sql);
        let shown = run.out + &run.err;
        assert!(
            shown.contains("syntax error in COPY") && !shown.contains("hunter2") && !shown.contains('\u{1b}'),
            "{shown}"
        );
    }
}

#[test]
fn every_result_can_go_to_a_file() {
    let folder = folder_of(&[("a.sql", "create table a as select x, y from t")]);
    for command in ["analyze", "upstream a.x", "downstream t.x", "impact t.x", "explain a.x", "unused", "ontology"] {
        for format in ["text", "json"] {
            let printed = colline(folder.path(), &format!("{command} --format {format}"), "");
            let written = colline(folder.path(), &format!("{command} --format {format} -o result"), "");
            assert_eq!((written.code, &*written.out), (0, ""), "{command}");
            assert_eq!(std::fs::read_to_string(folder.path().join("result")).unwrap(), printed.out, "{command}");
        }
    }
}
