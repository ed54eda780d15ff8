//! dbt projects, from the command line.

use crate::support::{colline, colline_with, folder_of, repository};

#[test]
fn no_secret_reaches_any_output() {
    let profile = "p:\n  target: dev\n  outputs:\n    dev:\n      type: postgres\n      host: db.example.com\n      dbname: shop
      user: hunter2-user\n      password: hunter2-inline\n      token: \"{{ env_var('DB_TOKEN') }}\"\n      path: md:shop?token=hunter2-path";
    let model = "select '{{ env_var('DBT_ENV_SECRET_KEY') }} {{ env_var('DB_TOKEN') }} {{ target.password }} {{ target.user }}
        {{ target }} {{ target.get('token') }} {{ target.path }} {{ context }} {{ tojson(target) }} {{ model }}' || name as label from raw.t
        {{ exceptions.warn(env_var('DBT_ENV_SECRET_KEY')) }}";
    let folder = folder_of(&[
        ("dbt_project.yml", "name: p\nprofile: p\nmodels: {+meta: {key: \"{{ env_var('DBT_ENV_SECRET_KEY') }}\"}}"),
        ("profiles.yml", profile),
        ("models/m.sql", model),
        ("models/bad.sql", "{{ exceptions.raise_compiler_error(env_var('DBT_ENV_SECRET_KEY')) }}"),
    ]);
    let variables = [("DBT_ENV_SECRET_KEY", "hunter2-secret"), ("DB_TOKEN", "hunter2-token")];
    for (command, shown) in [
        (&["export", "json"][..], "postgres://db.example.com:5432"),
        (&["analyze"], "bad.sql"),
        (&["render", "m"], "${DB_TOKEN}"),
    ] {
        let run = colline_with(folder.path(), command, "", &variables);
        assert!(
            run.code == 0 && run.out.contains(shown) && !(run.out.clone() + &run.err).contains("hunter2"),
            "{}{}",
            run.out,
            run.err
        );
    }
    std::fs::write(folder.path().join("profiles.yml"), "p:\n  password: [hunter2\n  b: 'c").unwrap();
    let run = colline(folder.path(), "analyze", "");
    assert!(
        run.code == 2
            && run.err.contains("profiles.yml: it is not valid YAML, at line")
            && !run.err.contains("hunter2"),
        "{}",
        run.err
    );
}

#[test]
fn render_takes_any_name_of_a_model_and_refuses_other_things() {
    let bikes = repository().join("examples/bikes");
    for name in ["stg_payments", "bikes.stg_payments", "model.bikes.stg_payments", "main_staging.STG_PAYMENTS"] {
        let run = colline(&bikes, &format!("render {name}"), "");
        assert!(
            run.code == 0 && run.out.contains("cents / 100.0 as euros\nfrom \"bikes\".\"main_raw\".\"raw_payments\""),
            "{}",
            run.err
        );
    }
    for (name, message) in [
        ("stg_paymnets", "did you mean stg_payments?"),
        ("raw_rides", "is not a model"),
        ("rides.euros", "is not a dbt model"),
    ] {
        let run = colline(&bikes, &format!("render {name}"), "");
        assert!(run.code == 2 && run.err.contains(message), "{}", run.err);
    }
}

#[test]
fn a_model_or_its_folder_stands_for_the_project_on_any_number_of_threads() {
    let export =
        |arguments: &str| colline(&repository().join("examples/bikes"), &format!("export json {arguments}"), "").out;
    let whole = export(".");
    assert!(whole.contains("model.bikes.riders") && !whole.contains("diagnostics"));
    for arguments in ["models", "models/marts/rides.sql", "dbt_project.yml", ". models --threads 1", "--threads 8"] {
        assert!(export(arguments) == whole, "{arguments}");
    }
}

#[test]
fn files_as_windows_saves_them_give_the_same_graph() {
    let files = [
        ("dbt_project.yml", "name: p\nseeds:\n  +schema: raw\n"),
        ("seeds/people.csv", "id,prénom\n1,Zoé\n"),
        ("macros/m.sql", "{% macro shout(name) -%}\n  upper({{ name }})\n{%- endmacro %}\n"),
        ("models/m.sql", "select\n  {{\u{a0}shout('prénom') }} as loud,\n  missing\nfrom {{ ref('people') }}\n"),
        ("models/m.yml", "models:\n  - name: m\n    description: |\n      Première\n      ligne\n"),
    ];
    let export = |save: fn(String) -> Vec<u8>| {
        let saved: Vec<_> = files.iter().map(|(name, text)| (*name, save(text.to_string()))).collect();
        colline(folder_of(&saved).path(), "export json", "").out
    };
    let clean = export(String::into_bytes);
    assert!(clean.contains("UPPER(prénom)") && clean.contains("\"line\": 3"), "{clean}");
    assert_eq!(export(|text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes()), clean);
    assert_eq!(export(|text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()), clean);
    assert_eq!(export(|text| text.chars().map(|letter| letter as u8).collect()), clean);
}

#[test]
fn a_project_that_cannot_be_read_at_all_says_why() {
    let profile = "p:\n  target: dev\n  outputs: {dev: {type: duckdb}, prod: {type: duckdb}}";
    for (project, arguments, message) in [
        ("name: [", "analyze", "dbt_project.yml: it is not valid YAML"),
        ("version: 1", "analyze", "it has no `name`"),
        (
            "name: p\nprofile: p",
            "analyze --target staging",
            "no target named staging; choose one with --target: dev, prod",
        ),
    ] {
        let run = colline(folder_of(&[("dbt_project.yml", project), ("profiles.yml", profile)]).path(), arguments, "");
        assert!(run.code == 2 && run.err.contains(message), "{}", run.err);
    }
}

#[test]
fn scripts_beside_a_project_feed_its_sources_and_read_its_models() {
    let folder = folder_of(&[
        ("load/raw.sql", "create table raw.people (id int, name text)"),
        ("reports/names.sql", "create view reports.names as select * from main.people"),
        ("transform/dbt_project.yml", "name: p"),
        ("transform/packages.yml", "packages: [local: ../library]"),
        ("transform/models/sources.yml", "sources: [{name: raw, tables: [name: people]}]"),
        (
            "transform/models/people.sql",
            "select {{ dbt_utils.star(source('raw', 'people'), except=['id']) }} from {{ source('raw', 'people') }}",
        ),
        ("transform/target/compiled/people.sql", "not sql"),
        ("library/dbt_project.yml", "name: library"),
        ("library/models/one.sql", "select 1 as n"),
    ]);
    let lineage = colline::Lineage::from_json(&colline(folder.path(), "export json --dialect duckdb", "").out).unwrap();
    assert_eq!(
        crate::support::describe_edges(&lineage),
        "p.main.people.name <- p.raw.people.name\np.reports.names.name <- p.main.people.name\n"
    );
    let files: Vec<&str> = lineage.jobs().iter().map(|job| job.file.as_deref().unwrap()).collect();
    assert_eq!(files, ["library/models/one.sql", "transform/models/people.sql", "load/raw.sql", "reports/names.sql"]);
}

#[test]
fn a_check_names_the_changed_models_that_are_disabled() {
    let model = |column: &str| format!("{{{{ config(enabled=var('extras', false)) }}}} select {column} from raw.t");
    let folder = folder_of(&[
        ("old/dbt_project.yml", "name: p".into()),
        ("old/models/edited.sql", model("a")),
        ("old/models/same.sql", model("a")),
        ("new/dbt_project.yml", "name: p".into()),
        ("new/models/edited.sql", model("b")),
        ("new/models/same.sql", model("a")),
    ]);
    let run = colline(folder.path(), "check old new --dialect duckdb --format json", "");
    let note = "models/edited.sql has changed, but is disabled and so not compared; --target or --var may enable it";
    assert_eq!((run.code, &run.json()["notes"]), (0, &serde_json::json!([note])));
    let run = colline(folder.path(), "check old new --dialect duckdb --format json --var extras=true", "");
    assert_eq!((run.code, &run.json()["notes"]), (1, &serde_json::json!([])));
}

#[test]
fn notes_in_a_comment_keep_file_names_as_text_and_fit() {
    let names: Vec<String> = (0..600).map(|number| format!("new/models/@team [x](y) {number}.sql")).collect();
    let mut files = vec![("old/dbt_project.yml", "name: p"), ("new/dbt_project.yml", "name: p")];
    files.extend([("old/models/m.sql", "select 1 as n"), ("new/models/m.sql", "select 1 as n")]);
    files.extend(names.iter().map(|name| (name.as_str(), "{{ config(enabled=false) }} select 1 as n")));
    let page = colline(folder_of(&files).path(), "diff old new --dialect duckdb --format markdown", "").out;
    assert!(page.contains("<code>models/&#64;team &#91;x&#93;(y) 0.sql has changed"), "{page}");
    assert!(!page.contains('@') && page.contains("more notes") && page.len() < 65_536, "{page}");
}
