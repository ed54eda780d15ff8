//! Dataform projects, from their `.sqlx` and JavaScript files or from their compiled graph.

mod actions;
mod built;
mod compiled;
mod expressions;
mod library;
mod machine;
mod sqlx;
mod statements;

use std::collections::BTreeMap;
use std::sync::Arc;

use colline_graph::{Diagnostic, DiagnosticCode};
use colline_sql::{Dialect, Settings};
pub use compiled::is_compiled_graph;
use serde_json::Value as Json;

use self::machine::Machine;
use crate::{Estate, Reading, folder_of, folders_of, has_extension, json_text};

const SETTINGS_FILES: [&str; 2] = ["workflow_settings.yaml", "dataform.json"];

/// Each key of `workflow_settings.yaml`, with the one that `dataform.json` and a project's code have for it.
const NEWER_KEYS: [(&str, &str); 6] = [
    ("defaultProject", "defaultDatabase"),
    ("defaultDataset", "defaultSchema"),
    ("defaultAssertionDataset", "assertionSchema"),
    ("projectSuffix", "databaseSuffix"),
    ("datasetSuffix", "schemaSuffix"),
    ("namePrefix", "tablePrefix"),
];

pub(crate) fn read(estate: &Estate, compiled_graphs: &[String]) -> Reading {
    let mut reading = Reading::default();
    compiled_graphs.iter().for_each(|name| compiled::read(estate, name, &mut reading));

    let mut by_root: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    let mut roots: BTreeMap<&str, Option<String>> = BTreeMap::new();
    for name in estate.names.iter().filter(|name| is_definition(name) && !estate.rules.skips(name)) {
        let root = roots.entry(folder_of(name)).or_insert_with(|| root_of(estate, name));
        match root {
            Some(root) => by_root.entry(root.clone()).or_default().push(name),
            None if has_extension(name, &["sqlx"]) => {
                let above_definitions = folders_of(name).find_map(|folder| folder.strip_suffix("definitions/"));
                by_root.entry(above_definitions.unwrap_or_default().into()).or_default().push(name);
            }
            None => {}
        }
    }
    for (root, files) in by_root {
        let config = read_settings(estate, &root, &mut reading);
        Machine::new(estate, root, config).read_project(&files, &mut reading);
    }
    reading
}

fn is_definition(name: &str) -> bool {
    let is_in_definitions = name.starts_with("definitions/") || name.contains("/definitions/");
    has_extension(name, &["sqlx"])
        || (is_in_definitions && (has_extension(name, &["js"]) || name.ends_with("/actions.yaml")))
}

/// The nearest folder at or above a file that has Dataform's settings.
fn root_of(estate: &Estate, name: &str) -> Option<String> {
    let above = estate.files.folders_above();
    let has_settings = |folder: &&str| {
        SETTINGS_FILES.iter().any(|file| estate.files.read(&format!("{folder}{file}"), Some(1)).is_ok())
    };
    folders_of(name).chain(above.iter().map(String::as_str)).find(has_settings).map(Into::into)
}

/// What a project's code sees as `dataform.projectConfig`.
fn read_settings(estate: &Estate, root: &str, reading: &mut Reading) -> Json {
    let mut config = serde_json::json!({});
    if let Some(file) = SETTINGS_FILES.iter().find_map(|name| estate.open(&format!("{root}{name}")).ok()) {
        reading.files.insert(file.name.to_string());
        let parsed = if has_extension(&file.name, &["json"]) {
            json_text::parse(&file, "Dataform's settings")
        } else {
            colline_jinja::parse_yaml(&file.text).map_err(|error| {
                let diagnostic =
                    Diagnostic::of(DiagnosticCode::InvalidYaml, "Dataform's settings").with_detail(error.cause);
                Box::new(file.at_line(error.place.0 as usize, error.place.1 as usize).report(diagnostic))
            })
        };
        match parsed {
            Ok(found @ Json::Object(_)) => config = found,
            Ok(_) => {}
            Err(diagnostic) => reading.diagnostics.push(*diagnostic),
        }
    }
    for (newer, older) in NEWER_KEYS {
        if let Some(value) = config.get(newer).cloned() {
            config[older] = value;
        }
    }
    for (key, given) in
        [("defaultDatabase", &estate.settings.default_database), ("defaultSchema", &estate.settings.default_schema)]
    {
        if let Some(given) = given {
            config[key] = given.as_str().into();
        }
    }
    if !config["vars"].is_object() {
        config["vars"] = serde_json::json!({});
    }
    for (name, value) in &estate.settings.variables {
        config["vars"][name] = value.as_str().into();
    }
    config
}

/// How a project's SQL is read. Its variables are not the parser's to fill.
fn sql_settings(estate: &Estate, config: &Json) -> Arc<Settings> {
    Arc::new(Settings {
        dialect: config["warehouse"].as_str().and_then(|name| name.parse().ok()).unwrap_or(Dialect::BigQuery),
        default_database: config["defaultDatabase"]
            .as_str()
            .map(Into::into)
            .or(estate.settings.default_database.clone()),
        variables: BTreeMap::new(),
        ..Settings::clone(&estate.settings)
    })
}
