//! An action whose SQL is made, from a project's files or its compiled graph, and the units that it gives.

use std::sync::Arc;

use colline_graph::{Column, Diagnostic, DiagnosticCode, Requirement, RequirementKind};
use colline_sql::{BareQueries, Model, Settings, Unit};
use serde_json::Value as Json;

use crate::declared::DeclaredTest;
use crate::template::BATCH_BREAK;
use crate::traced::{Place, Traced};
use crate::{Declared, Reading, scan};

pub(super) struct Target {
    pub database: Option<String>,
    pub schema: Option<String>,
    pub name: String,
}

pub(super) struct Built {
    pub relation: String,
    pub place: Place,
    /// As a `config` block has it.
    pub config: Json,
    /// The first build, and for an incremental table a later run.
    pub runs: Vec<Run>,
    pub reads: Vec<String>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Default)]
pub(super) struct Run {
    pub before: Traced,
    pub query: Traced,
    pub after: Traced,
}

impl Target {
    /// As the project's warehouse quotes it.
    pub(super) fn relation(&self, project: &Json) -> String {
        let parts: Vec<&str> =
            self.database.iter().chain(&self.schema).chain([&self.name]).map(String::as_str).collect();
        let is_bigquery = project["warehouse"].as_str().is_none_or(|warehouse| warehouse == "bigquery");
        if is_bigquery { format!("`{}`", parts.join(".")) } else { parts.join(".") }
    }
}

/// One text, or a list of them.
fn texts(json: &Json) -> Vec<String> {
    let items = json.as_array().map_or(std::slice::from_ref(json), Vec::as_slice);
    items.iter().filter_map(Json::as_str).map(Into::into).collect()
}

impl Built {
    pub(super) fn add_to(mut self, reading: &mut Reading, settings: &Arc<Settings>, project: &str) {
        if self.config["disabled"] == true {
            return;
        }
        let kind = self.config["type"].as_str().unwrap_or_default().to_owned();
        let file = self.place.file.clone();
        let unit = |text: Traced| Unit {
            defaults: Some(settings.clone()),
            project: Some(project.into()),
            ..text.into_unit(&file)
        };
        let name = self.relation.replace('`', "");
        match kind.as_str() {
            "declaration" => reading.diagnostics.append(&mut self.diagnostics),
            "table" | "view" | "incremental" | "assertion" => {
                let (text, later_runs_from) = self.queries();
                let mut after: Vec<&Traced> =
                    self.runs.iter().map(|run| &run.after).filter(|sql| !sql.is_blank()).collect();
                after.dedup_by_key(|sql| sql.as_str());
                if !after.is_empty() {
                    reading.units.push(Arc::new(Unit { is_hook: true, ..unit(Traced::join(after, BATCH_BREAK)) }));
                }
                let is_unrendered =
                    |diagnostic: &Diagnostic| diagnostic.code == Some(DiagnosticCode::UnrenderedTemplate);
                let model = Model {
                    id: name.as_str().into(),
                    name: name.into(),
                    relation: self.relation.clone(),
                    later_runs_from,
                    is_open: self.diagnostics.iter().any(is_unrendered),
                    reads: std::mem::take(&mut self.reads),
                    diagnostics: std::mem::take(&mut self.diagnostics),
                    ..Model::default()
                };
                let mut unit = Unit { model: Some(model), ..unit(text) };
                unit.source_map.iter_mut().for_each(|map| map.start = self.place.offset);
                reading.units.push(Arc::new(unit));
            }
            "operations" => {
                reading.diagnostics.append(&mut self.diagnostics);
                let script = self.runs.swap_remove(0).query;
                reading.units.push(Arc::new(Unit { bare_queries: BareQueries::Reports(name.into()), ..unit(script) }));
            }
            // A unit test reads only the rows that it gives.
            _ => return,
        }
        reading.tables.push(self.declared(&kind, settings));
    }

    /// Each run's query after the statements that prepare it, and where the second run starts.
    fn queries(&self) -> (Traced, Option<usize>) {
        let mut scripts: Vec<Traced> =
            self.runs.iter().map(|run| Traced::join([&run.before, &run.query], "\n;\n")).collect();
        scripts.dedup_by(|a, b| a.as_str() == b.as_str());
        (Traced::join(&scripts, "\n"), scripts.get(1).map(|_| scripts[0].len()))
    }

    fn declared(&self, kind: &str, settings: &Arc<Settings>) -> Declared {
        let config = &self.config;
        let mut table = Declared::new(self.relation.clone(), settings, &self.place);
        if !["declaration", "operations"].contains(&kind) {
            table.materialized = Some(kind.into());
            table.tags = texts(&config["tags"]).into_iter().map(Into::into).collect();
        }
        table.description = config["description"].as_str().map(Into::into);
        for (name, entry) in config["columns"].as_object().into_iter().flatten() {
            let mut column = Column::new(name.as_str());
            column.label = entry.as_str().or(entry["description"].as_str()).map(Into::into);
            column.tags = texts(&entry["tags"]).into_iter().map(Into::into).collect();
            table.columns.push(column);
        }
        let keys = texts(&config["uniqueKey"]);
        if !keys.is_empty() && kind == "incremental" {
            table.row_settings.insert("uniqueKey".into(), keys.join(", ").into());
            table
                .requires
                .extend(keys.iter().map(|key| Requirement::new(key.as_str(), RequirementKind::Rows, "uniqueKey")));
        }
        for key in ["partitionBy", "clusterBy"] {
            let written = texts(config["bigquery"].get(key).unwrap_or(&config[key]));
            let names = written.iter().filter_map(|expression| partitioning_column(expression));
            table.requires.extend(names.map(|name| Requirement::new(name, RequirementKind::Other, key)));
        }
        table.tests = self.assertions();
        table
    }

    fn assertions(&self) -> Vec<DeclaredTest> {
        let declared = &self.config["assertions"];
        let table = self.config["name"].as_str().unwrap_or_default();
        let test = |kind: &str, columns: Vec<String>, query: Option<String>| {
            let name =
                [kind, table].into_iter().chain(columns.iter().map(String::as_str)).collect::<Vec<_>>().join("_");
            DeclaredTest { name, kind: Some(kind.into()), columns, query }
        };
        let several =
            declared["uniqueKeys"].as_array().into_iter().flatten().map(|key| key.get("uniqueKey").unwrap_or(key));
        let keys = several.chain([&declared["uniqueKey"]]).map(texts).filter(|key| !key.is_empty());
        let mut tests: Vec<DeclaredTest> = keys
            .map(|key| test(if key.len() == 1 { "unique" } else { "unique_combination_of_columns" }, key, None))
            .collect();
        tests.extend(texts(&declared["nonNull"]).into_iter().map(|column| test("not_null", vec![column], None)));
        let conditions = texts(&declared["rowConditions"]);
        if !conditions.is_empty() {
            tests.push(test(
                "row_conditions",
                Vec::new(),
                Some(format!("SELECT {} FROM {}", conditions.join("\n, "), self.relation)),
            ));
        }
        tests
    }
}

/// The column of `day` or of `DATE_TRUNC(day, MONTH)`. One that BigQuery keeps by itself starts with `_`.
fn partitioning_column(expression: &str) -> Option<&str> {
    let tokens: Vec<scan::Token> = scan::tokens(expression).collect();
    let is_column = |position: &usize| {
        tokens[*position].kind == scan::Kind::Word && tokens.get(position + 1).is_none_or(|next| !next.is("("))
    };
    (0..tokens.len()).find(is_column).map(|position| tokens[position].text).filter(|name| !name.starts_with('_'))
}
