//! Makes a model's unit, and says what its header declares.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use colline_graph::{Column, Diagnostic, DiagnosticCode, Requirement, RequirementKind};
use colline_sql::{BareQueries, Model, Unit};
use regex::Regex;
use serde_json::Value as Json;

use super::KnownColumns;
use super::header::{self, Block, BlockKind, Properties};
use super::macros::{Expander, moment_variables};
use super::project::{Project, typed_columns, with_dialect};
use crate::python::PythonModel;
use crate::template::Template;
use crate::traced::Traced;
use crate::{Declared, Reading, folder_of, has_extension, joined, scan};

/// How much of a seed is read for its header.
const HEADER_BYTES: u64 = 1 << 20;

/// The settings of a kind that name columns which decide the rows.
const ROW_KEYS: [&str; 4] = ["unique_key", "time_column", "updated_at_name", "columns"];
const LAYOUT_KEYS: [&str; 2] = ["partitioned_by", "clustered_by"];

static JINJA_BLOCK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?is)\bJINJA_(?:QUERY|STATEMENT)_BEGIN\s*;(.*?)\bJINJA_END\b").expect("it is valid"));

impl Project<'_> {
    /// Gives too whether a macro asked for the columns of some table.
    pub(super) fn read_block(&self, block: &Block, known: &KnownColumns) -> (Reading, bool) {
        let mut reading = Reading::default();
        let mut has_asked = false;
        let is_standalone = block.properties.text("standalone").is_some_and(|flag| flag.eq_ignore_ascii_case("true"));
        match block.kind {
            BlockKind::Model => {
                for blueprint in self.blueprints(block, known) {
                    let mut expander = Expander::new(self, known, blueprint);
                    self.add_model(block, &mut expander, &mut reading);
                    has_asked |= expander.has_asked;
                }
            }
            BlockKind::Audit if is_standalone => {
                let query = Expander::new(self, known, Properties::default()).expand(&block.body);
                self.add_report(block, query, &mut reading);
            }
            BlockKind::Audit => {}
            BlockKind::Metric => {
                if let Some(query) = block.properties.get("expression").and_then(query_of_metric) {
                    self.add_report(block, query, &mut reading);
                }
            }
        }
        (reading, has_asked)
    }

    /// The variables of each model that a block stands for.
    fn blueprints(&self, block: &Block, known: &KnownColumns) -> Vec<Properties> {
        let Some(list) = block.properties.get("blueprints") else { return vec![Properties::default()] };
        let list = Expander::new(self, known, Properties::default()).expand(list);
        let items = header::items(&list);
        if items.iter().all(|item| item.as_str().starts_with('(')) {
            items.iter().map(Properties::of).collect()
        } else {
            vec![Properties::of(&list)]
        }
    }

    /// The statements of `before_all` and `after_all`. One that is only a macro in Python is reported.
    pub(super) fn read_hooks(&self, known: &KnownColumns) -> Reading {
        let mut reading = Reading::default();
        let mut statements = Vec::new();
        for hook in &self.hooks {
            let statement = Expander::new(self, known, Properties::default()).expand(hook).trimmed();
            if statement.as_str().starts_with("${") {
                reading.diagnostics.extend(statement.diagnostics());
            } else {
                statements.push(statement);
            }
        }
        if let Some(first) = self.hooks.first() {
            let unit = Traced::join(&statements, "\n;\n").into_unit(&first.place_at(0).file);
            reading.units.push(Arc::new(Unit {
                is_hook: true,
                defaults: Some(self.settings.clone()),
                project: Some(self.id()),
                ..unit
            }));
        }
        reading
    }

    fn add_report(&self, block: &Block, query: Traced, reading: &mut Reading) {
        let name = block.properties.text("name").unwrap_or_default();
        reading.units.push(Arc::new(Unit {
            bare_queries: BareQueries::Reports(name.as_str().into()),
            task: Some(name.into()),
            defaults: Some(with_dialect(&self.settings, block.properties.text("dialect").as_deref())),
            project: Some(self.id()),
            ..query.into_unit(&block.place.file)
        }));
    }

    fn add_model(&self, block: &Block, expander: &mut Expander, reading: &mut Reading) {
        let expanded = |(key, value): &(String, Traced)| {
            // An audit's arguments may be for the audit to expand, and a signal's are no SQL.
            let is_lazy = ["audits", "signals", "blueprints", "kind"].contains(&key.to_lowercase().as_str());
            (key.clone(), if is_lazy { value.clone() } else { expander.expand(value) })
        };
        let properties = Properties(block.properties.0.iter().map(expanded).collect());
        if properties.get("enabled").is_some_and(|condition| expander.holds(condition) == Some(false)) {
            return;
        }
        let written_name = properties
            .get("name")
            .map(|name| if name.as_str().starts_with('\'') { scan::unquoted(name) } else { name.clone() });
        let name = written_name
            .as_ref()
            .map_or_else(|| self.name_from_path(&block.place.file.name), |name| name.as_str().into());
        let settings = with_dialect(&self.settings, properties.text("dialect").as_deref());
        expander.enter_model(&name, &settings);

        let usual_kind = &self.model_defaults["kind"];
        let usual_kind = usual_kind.as_str().or(usual_kind["name"].as_str()).unwrap_or("view");
        let (kind, of_kind) = header::call(
            &properties.get("kind").map_or(Traced::made(usual_kind, &block.place), |it| expander.expand(it)),
        );
        let mut table = Declared::new(name.clone(), &settings, &block.place);
        declare(&mut table, &kind, &of_kind, &properties);
        table.description = properties.text("description").or(block.comment.clone()).map(Into::into);
        for audit in properties.get("audits").map(header::items).unwrap_or_default() {
            self.add_audit(&audit, expander, &mut table);
        }
        if kind == "seed" {
            self.add_seed_columns(&of_kind, &mut table, reading);
        }
        if kind != "seed" && kind != "external" {
            let mut model =
                Model { id: name.as_str().into(), name: name.as_str().into(), relation: name, ..Model::default() };
            model.is_private = table.is_embedded;
            model.reads = properties.texts("depends_on");
            model.diagnostics = written_name.map(|name| name.diagnostics()).unwrap_or_default();
            let text = self.sql_of(block, (&kind, &of_kind), expander, &mut model);
            reading.units.push(self.model_unit(text, model, &table));
        }
        reading.tables.push(table);
    }

    /// `models/sales/orders.sql` is `sales.orders`.
    fn name_from_path(&self, file: &str) -> String {
        let within = file.rsplit_once("models/").map_or(file, |(_, within)| within);
        let parts: Vec<&str> = within.rsplit_once('.').map_or(within, |(stem, _)| stem).split('/').collect();
        parts[parts.len().saturating_sub(3)..].join(".")
    }

    fn model_unit(&self, text: Traced, mut model: Model, table: &Declared) -> Arc<Unit> {
        model.is_open |= text.may_hide_columns();
        let mut unit = text.into_unit(&table.place.file);
        unit.source_map.iter_mut().for_each(|map| map.start = table.place.offset);
        let columns = if table.lists_all_columns { table.columns.clone() } else { Vec::new() };
        Arc::new(Unit {
            model: Some(model),
            columns,
            defaults: Some(table.settings.clone()),
            project: Some(self.id()),
            ..unit
        })
    }

    /// The model's query, between the statements that run before and after it.
    fn sql_of(
        &self,
        block: &Block,
        (kind, of_kind): (&str, &Properties),
        expander: &mut Expander,
        model: &mut Model,
    ) -> Traced {
        let mut text = Traced::made("", &block.place);
        for (run, body) in self.with_jinja_rendered(&block.body, expander).iter().enumerate() {
            if run > 0 {
                model.later_runs_from = Some(text.len());
            }
            let mut has_query = false;
            for statement in scan::split(body, ";") {
                let first = scan::tokens(statement.as_str()).next();
                if first.is_some_and(|first| first.is_any(&["on_virtual_update_begin", "on_virtual_update_end"])) {
                    continue;
                }
                let statement = expander.expand(&statement).trimmed();
                if statement.as_str().starts_with("${") {
                    model.diagnostics.extend(statement.diagnostics());
                    continue;
                }
                let is_query = scan::is_query(statement.as_str());
                has_query |= is_query;
                text.push(&if is_query && kind.starts_with("scd_type_2") {
                    with_validity(&statement, kind, of_kind)
                } else {
                    statement
                });
                text.push_str("\n;\n");
            }
            model.is_open |= !has_query;
        }
        text
    }

    /// The body as it is, or as each of two ways through the conditions that its Jinja blocks leave open.
    fn with_jinja_rendered(&self, body: &Traced, expander: &Expander) -> Vec<Traced> {
        if !body.as_str().contains('{') || !JINJA_BLOCK.is_match(body.as_str()) {
            return vec![body.clone()];
        }
        let variables: BTreeMap<String, String> = expander.variable_texts();
        let file = body.place_at(0).file;
        let mut template = Template::new(self.estate, &variables, &file.name);
        template.given.extend(moment_variables().map(|(name, value)| (name, value.into())));
        let mut ways = [Traced::default(), Traced::default()];
        let mut copied = 0;
        for found in JINJA_BLOCK.captures_iter(body.as_str()) {
            let (Some(whole), Some(inner)) = (found.get(0), found.get(1)) else { continue };
            let source = Traced::join([&self.jinja_macros, &body.slice(inner.range())], "");
            let renderings = template.renderings(&source, &mut Default::default());
            for (way, rendering) in ways.iter_mut().zip([&renderings[0], renderings.get(1).unwrap_or(&renderings[0])]) {
                way.push(&body.slice(copied..whole.start()));
                way.push(rendering);
            }
            copied = whole.end();
        }
        ways.iter_mut().for_each(|way| way.push(&body.from(copied)));
        let mut ways = Vec::from(ways);
        ways.dedup_by(|a, b| a.as_str() == b.as_str());
        ways
    }

    fn add_seed_columns(&self, of_kind: &Properties, table: &mut Declared, reading: &mut Reading) {
        let path = of_kind.text("path").unwrap_or_default();
        let (folder, path) = path
            .strip_prefix("$root/")
            .map_or((folder_of(&table.place.file.name), path.as_str()), |path| (&self.root, path));
        let name = joined(folder, path).unwrap_or_else(|| format!("{folder}{path}"));
        let is_table = has_extension(&name, &["csv", "tsv", "txt"]);
        let Some(text) =
            self.estate.files.read(&name, Some(HEADER_BYTES)).ok().filter(|text| is_table && !text.is_empty())
        else {
            let diagnostic =
                Diagnostic::of(DiagnosticCode::UnreadableFile, "a seed").with_detail(format!("{path} cannot be read"));
            return reading.diagnostics.push(table.place.report(diagnostic));
        };
        reading.files.insert(name);
        if table.lists_all_columns {
            return;
        }
        let delimiter = of_kind.get("csv_settings").and_then(|settings| Properties::of(settings).text("delimiter"));
        let delimiter = delimiter.and_then(|text| text.replace("\\t", "\t").bytes().next()).unwrap_or(b',');
        let mut rows = csv::ReaderBuilder::new().delimiter(delimiter).from_reader(text.as_bytes());
        let described = std::mem::take(&mut table.columns);
        for name in rows.headers().into_iter().flatten().map(str::trim) {
            let known = described.iter().find(|column| column.name.eq_ignore_ascii_case(name));
            table.columns.push(known.cloned().unwrap_or(Column::new(name)));
        }
        table.lists_all_columns = true;
    }

    pub(super) fn python_model(&self, found: &PythonModel) -> Reading {
        let mut reading = Reading::default();
        let arguments = &found.arguments;
        reading.files.insert(found.place.file.name.to_string());
        if arguments["enabled"] == false {
            return reading;
        }
        let name = arguments["0"].as_str().or(arguments["name"].as_str());
        let name = name.map_or_else(|| self.name_from_path(&found.place.file.name), Into::into);
        let settings = with_dialect(&self.settings, arguments["dialect"].as_str());
        let kind = arguments["kind"].as_str().or(arguments["kind"]["name"].as_str()).unwrap_or("full").to_lowercase();

        let mut table = Declared::new(name.clone(), &settings, &found.place);
        declare(&mut table, &kind, &Properties::from_data(&arguments["kind"], &found.place), &Properties::default());
        table.columns = typed_columns(&arguments["columns"]);
        table.lists_all_columns = !table.columns.is_empty();
        table.description = arguments["description"].as_str().map(Into::into);
        table.tags = texts(&arguments["tags"]).map(Into::into).collect();
        for audit in arguments["audits"].as_array().into_iter().flatten() {
            self.add_audit_from_data(audit.as_str().or(audit[0].as_str()).unwrap_or_default(), &audit[1], &mut table);
        }

        let mut model =
            Model { id: name.as_str().into(), name: name.as_str().into(), relation: name, ..Model::default() };
        model.is_private = table.is_embedded;
        model.reads = found.reads.iter().cloned().chain(texts(&arguments["depends_on"]).map(Into::into)).collect();
        let known = KnownColumns::new();
        let text = match &found.sql {
            Some(sql) if arguments["is_sql"] == true => Expander::new(self, &known, Properties::default()).expand(sql),
            _ => {
                let diagnostic =
                    Diagnostic::of(DiagnosticCode::OtherLanguage, "a Python model").with_reference(model.name.clone());
                model
                    .diagnostics
                    .push(found.place.report(diagnostic.with_detail("only the tables that it asks for are known")));
                Traced::made("", &found.place)
            }
        };
        reading.units.push(self.model_unit(text, model, &table));
        reading.tables.push(table);
        reading
    }
}

fn texts(list: &Json) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Json::as_str)
}

/// Gives a table what its kind and the rest of its header say.
fn declare(table: &mut Declared, kind: &str, of_kind: &Properties, properties: &Properties) {
    table.materialized = if kind == "external" { None } else { Some(kind.into()) };
    table.is_embedded = kind == "embedded";
    table.tags = properties.texts("tags").into_iter().map(Into::into).collect();
    let is_name = |text: &String| text.chars().all(scan::is_word_letter);
    for key in ROW_KEYS {
        // A time column can be followed by its format.
        let names = of_kind.texts(key).into_iter().take(if key == "time_column" { 1 } else { usize::MAX });
        table.requires.extend(names.filter(is_name).map(|name| Requirement::new(name, RequirementKind::Rows, key)));
        table.row_settings.extend(of_kind.get(key).map(|value| (key.into(), of_kind_text(value).into())));
    }
    for key in LAYOUT_KEYS {
        let names = properties.texts(key).into_iter().filter(is_name);
        table.requires.extend(names.map(|name| Requirement::new(name, RequirementKind::Other, key)));
    }

    for (name, data_type) in properties.get("columns").map(Properties::of).unwrap_or_default().0 {
        table.columns.push(Column::new(name).with_type(data_type.as_str()));
    }
    table.lists_all_columns = !table.columns.is_empty();
    for (name, description) in properties.get("column_descriptions").map(Properties::of).unwrap_or_default().0 {
        let label = scan::unquoted(&description);
        match table.columns.iter_mut().find(|column| column.name.eq_ignore_ascii_case(&name)) {
            Some(column) => column.label = Some(label.as_str().into()),
            None if table.lists_all_columns => {}
            None => table.columns.push(Column::new(name).with_label(label.as_str())),
        }
    }
}

/// A setting's value, whatever its layout.
fn of_kind_text(value: &Traced) -> String {
    header::items(value).iter().map(Traced::as_str).collect::<Vec<_>>().join(", ")
}

/// A query of a slowly changing dimension, with the two columns that SQLMesh adds.
fn with_validity(query: &Traced, kind: &str, of_kind: &Properties) -> Traced {
    let setting = |key: &str| of_kind.text(&format!("{key}_name"));
    let usual = if kind == "scd_type_2_by_column" { "CURRENT_TIMESTAMP" } else { "updated_at" };
    let time = setting("updated_at").unwrap_or(usual.into());
    let [from, to] = ["valid_from", "valid_to"].map(|key| setting(key).unwrap_or(key.into()));
    Traced::compose(
        &format!("SELECT *, {time} AS {from}, {time} AS {to} FROM (\n{{}}\n) AS current_rows"),
        &[query],
        &query.place_at(0),
    )
}

/// A metric's expression names each column with its table. One that is made of other metrics has no query.
fn query_of_metric(expression: &Traced) -> Option<Traced> {
    static COLUMN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(\w+(?:\.\w+)+)\.\w+").expect("it is valid"));
    let mut tables: Vec<Traced> = Vec::new();
    for table in COLUMN.captures_iter(expression.as_str()).filter_map(|found| found.get(1)) {
        if tables.iter().all(|known| known.as_str() != table.as_str()) {
            tables.push(expression.slice(table.range()));
        }
    }
    if tables.is_empty() {
        return None;
    }
    Some(Traced::compose(
        "SELECT {} AS value FROM {}",
        &[expression, &Traced::join(&tables, ", ")],
        &expression.place_at(0),
    ))
}
