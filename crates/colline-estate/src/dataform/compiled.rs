//! The graph that `dataform compile --json` prints.

use std::collections::BTreeMap;

use colline_graph::{Diagnostic, DiagnosticCode};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value as Json;
use serde_json::value::RawValue;

use super::built::{Built, Run, Target};
use crate::traced::Traced;
use crate::{Estate, Reading, json_text};

type Entry<'f> = BTreeMap<String, &'f RawValue>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Graph<'f> {
    project_config: Json,
    graph_errors: Json,
    #[serde(borrow)]
    tables: Vec<Entry<'f>>,
    #[serde(borrow)]
    operations: Vec<Entry<'f>>,
    #[serde(borrow)]
    assertions: Vec<Entry<'f>>,
    #[serde(borrow)]
    declarations: Vec<Entry<'f>>,
}

/// Whether JSON text is such a graph.
pub fn is_compiled_graph(text: &str) -> bool {
    let has_key = |keys: BTreeMap<String, IgnoredAny>| keys.contains_key("projectConfig");
    text.contains("\"projectConfig\"")
        && text.trim_start().starts_with('{')
        && serde_json::from_str(text).map_or(true, has_key)
}

pub(super) fn read(estate: &Estate, name: &str, reading: &mut Reading) {
    let Some(file) = estate.open_for(name, reading) else { return };
    let graph: Graph = match json_text::parse(&file, "Dataform's compiled graph") {
        Ok(graph) => graph,
        Err(diagnostic) => return reading.diagnostics.push(*diagnostic),
    };
    for error in graph.graph_errors["compilationErrors"].as_array().into_iter().flatten() {
        let detail = format!("Dataform could not compile {}", error["fileName"].as_str().unwrap_or("a file"));
        let diagnostic =
            Diagnostic::of(DiagnosticCode::UnrenderedTemplate, "Dataform's compiled graph").with_detail(detail);
        reading.diagnostics.push(file.at(0).report(diagnostic));
    }
    let settings = super::sql_settings(estate, &graph.project_config);
    let kinds = [
        ("table", &graph.tables),
        ("operations", &graph.operations),
        ("assertion", &graph.assertions),
        ("declaration", &graph.declarations),
    ];
    for (kind, entry) in kinds.into_iter().flat_map(|(kind, entries)| entries.iter().map(move |entry| (kind, entry))) {
        let data =
            |key: &str| entry.get(key).and_then(|value| serde_json::from_str(value.get()).ok()).unwrap_or(Json::Null);
        let sql = |key: &str| {
            Traced::join(&entry.get(key).map(|value| json_text::strings(&file, value)).unwrap_or_default(), "\n;\n")
        };
        let query = sql(if kind == "operations" { "queries" } else { "query" });
        let place = if query.is_blank() { file.at(0) } else { query.place_at(0) };
        let mut runs = vec![Run { before: sql("preOps"), query, after: sql("postOps") }];
        if entry.contains_key("incrementalQuery") {
            runs.push(Run {
                before: sql("incrementalPreOps"),
                query: sql("incrementalQuery"),
                after: sql("incrementalPostOps"),
            });
        }
        let relation = |target: &Json| {
            let part = |key: &str| target[key].as_str().map(String::from);
            Target { database: part("database"), schema: part("schema"), name: part("name").unwrap_or_default() }
                .relation(&graph.project_config)
        };
        let built = Built {
            relation: relation(&data("target")),
            place,
            config: config(kind, data),
            runs,
            reads: Vec::new(),
            diagnostics: Vec::new(),
        };
        built.add_to(reading, &settings, name);
    }
}

/// An entry's settings, as a `config` block has them.
fn config(kind: &str, data: impl Fn(&str) -> Json) -> Json {
    let descriptor = data("actionDescriptor");
    let described = descriptor["columns"].as_array().into_iter().flatten();
    let columns: Json = described
        .filter(|column| column["path"][1].is_null())
        .filter_map(|it| Some((it["path"][0].as_str()?, it.clone())))
        .collect();
    let mut config = serde_json::json!({"type": data("type").as_str().unwrap_or(kind), "description": descriptor["description"], "columns": columns});
    for key in ["tags", "disabled", "uniqueKey", "bigquery"] {
        config[key] = data(key);
    }
    config
}
