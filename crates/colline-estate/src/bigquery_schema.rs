//! A table's fields as BigQuery lists them, in JSON or YAML.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use colline_graph::{Column, Diagnostic, DiagnosticCode};
use colline_sql::{Settings, Unit};
use rayon::prelude::*;
use regex::Regex;
use serde_json::Value as Json;

use crate::traced::SourceFile;
use crate::{Declared, Estate, Reading, folder_of, has_extension, stem_of};

pub(crate) const EXTENSIONS: [&str; 3] = ["json", "yaml", "yml"];

/// The names of a query's file that say nothing of its table, so that its folder must be that table's.
const GENERIC_STEMS: [&str; 4] = ["query", "view", "materialized_view", "table"];

/// A tag of some tool's own, as in `description: !include …`.
static YAML_TAG: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)(: |- )![A-Za-z][\w-]*( |$)").expect("it is valid"));

/// Gives a SQL file the schema that lies beside it.
pub(crate) fn add_the_one_beside(estate: &Estate, unit: &mut Unit, settings: &Arc<Settings>, reading: &mut Reading) {
    let Some(name) = unit.path.as_deref() else { return };
    let Some(schema) = name_of_the_one_beside(estate, name) else { return };
    let Some(mut table) = read(estate, &schema, settings, reading) else { return };
    table.relation = unit.table.clone().unwrap_or_default();
    table.built_by = unit.path.clone();
    if table.lists_all_columns {
        unit.columns.clone_from(&table.columns);
    }
    reading.tables.push(table);
}

/// The names that the schema of a SQL file can have, the likeliest first.
pub fn schema_names(query: &str) -> Vec<String> {
    let (folder, stem) = (folder_of(query), stem_of(query));
    let mut stems = vec![format!("{stem}.schema"), format!("{stem}_schema"), stem.into()];
    if GENERIC_STEMS.contains(&stem) || folder.trim_end_matches('/').rsplit('/').next() == Some(stem) {
        stems.push("schema".into());
    }
    stems.iter().flat_map(|stem| EXTENSIONS.map(|extension| format!("{folder}{stem}.{extension}"))).collect()
}

fn name_of_the_one_beside(estate: &Estate, query: &str) -> Option<String> {
    if !estate.has_data_files {
        return None;
    }
    schema_names(query).into_iter().find(|name| estate.names.contains(name))
}

/// Reads the schemas that a rule gives a table's name, and that lie beside no query.
pub(crate) fn read_those_with_rules(estate: &Estate) -> Reading {
    let mut reading = Reading::default();
    if estate.rules.is_empty() {
        return reading;
    }
    let queries = estate.names.iter().filter(|name| has_extension(name, &crate::SQL_EXTENSIONS));
    let beside: BTreeSet<String> = queries.filter_map(|name| name_of_the_one_beside(estate, name)).collect();
    let read_one = |name: &String| {
        if !has_extension(name, &EXTENSIONS) || beside.contains(name) || estate.rules.skips(name) {
            return None;
        }
        let rule = estate.settings_of(name);
        let relation = rule.table?;
        let mut reading = Reading::default();
        if let Some(table) = read(estate, name, &rule.settings, &mut reading) {
            reading.tables.push(Declared { relation, ..table });
        }
        Some(reading)
    };
    for found in estate.names.par_iter().filter_map(read_one).collect::<Vec<_>>() {
        reading.append(found);
    }
    reading
}

/// There is nothing for a file that is some other JSON or YAML.
fn read(estate: &Estate, name: &str, settings: &Arc<Settings>, reading: &mut Reading) -> Option<Declared> {
    let file = estate.open(name).ok()?;
    let root = match parse(&file) {
        Ok(root) => root,
        Err(diagnostic) => {
            let is_meant_as_schema = stem_of(name).ends_with("schema") || file.text.contains("mode");
            if is_meant_as_schema {
                reading.files.insert(name.into());
                reading.diagnostics.push(*diagnostic);
            }
            return None;
        }
    };
    let fields = [&root, &root["fields"], &root["schema"]["fields"]].into_iter().find_map(Json::as_array)?;
    let columns: Vec<Column> = fields.iter().filter(|field| field["type"].is_string()).filter_map(column).collect();
    if columns.is_empty() {
        return None;
    }
    reading.files.insert(name.into());
    let mut table = Declared::new(String::new(), settings, &file.at(0));
    // An entry that has no name takes its fields from some other file.
    table.lists_all_columns = columns.len() == fields.len();
    table.columns = columns;
    Some(table)
}

fn parse(file: &Arc<SourceFile>) -> Result<Json, Box<Diagnostic>> {
    let refused = |code, cause: String, line, column| {
        Box::new(file.at_line(line, column).report(Diagnostic::of(code, "a table's schema").with_detail(cause)))
    };
    if has_extension(&file.name, &["json"]) {
        return crate::json_text::parse(file, "a table's schema");
    }
    colline_jinja::parse_yaml(&YAML_TAG.replace_all(&file.text, "$1")).map_err(|error| {
        refused(DiagnosticCode::InvalidYaml, error.cause, error.place.0 as usize, error.place.1 as usize)
    })
}

pub(crate) fn column(field: &Json) -> Option<Column> {
    let mut column = Column::new(field["name"].as_str()?);
    column.data_type = data_type(field).map(Into::into);
    column.label = field["description"].as_str().map(str::trim).filter(|text| !text.is_empty()).map(Into::into);
    column.not_null = has_mode(field, "REQUIRED");
    Some(column)
}

fn has_mode(field: &Json, mode: &str) -> bool {
    field["mode"].as_str().is_some_and(|declared| declared.eq_ignore_ascii_case(mode))
}

/// As SQL spells it. A record has none unless all its fields do.
fn data_type(field: &Json) -> Option<String> {
    let single = match field["type"].as_str()?.to_uppercase().as_str() {
        "INTEGER" => "INT64".into(),
        "FLOAT" => "FLOAT64".into(),
        "BOOLEAN" => "BOOL".into(),
        "RECORD" | "STRUCT" => {
            let spelled = |inner: &Json| {
                let name = inner["name"].as_str()?;
                let quote = if name.chars().all(crate::scan::is_word_letter) { "" } else { "`" };
                Some(format!("{quote}{name}{quote} {}", data_type(inner)?))
            };
            let inner: Option<Vec<String>> = field["fields"].as_array()?.iter().map(spelled).collect();
            format!("STRUCT<{}>", inner?.join(", "))
        }
        other => other.into(),
    };
    Some(if has_mode(field, "REPEATED") { format!("ARRAY<{single}>") } else { single })
}
