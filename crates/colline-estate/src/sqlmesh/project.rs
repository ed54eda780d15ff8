//! A project's folder and its configuration.

use std::collections::BTreeMap;
use std::sync::Arc;

use colline_graph::{Column, Diagnostic, DiagnosticCode, Text};
use colline_sql::Settings;
use serde_json::Value as Json;

use super::header::{Block, BlockKind, Properties};
use crate::template::Template;
use crate::traced::{SourceFile, Traced};
use crate::{Declared, Estate, Reading, folder_of, folders_of, has_extension, python};

const CONFIG_FILES: [&str; 5] = ["config.yaml", "config.yml", "sqlmesh.yaml", "sqlmesh.yml", "config.py"];

pub(super) struct Project<'e> {
    pub estate: &'e Estate,
    /// It is empty or ends in `/`.
    pub root: String,
    /// Those of a model that gives no dialect.
    pub settings: Arc<Settings>,
    /// By their names in lower case.
    pub variables: BTreeMap<String, Json>,
    pub gateway: String,
    pub model_defaults: Json,
    /// The statements that run before and after all the models.
    pub hooks: Vec<Traced>,
    /// The text of all its Jinja macros.
    pub jinja_macros: Traced,
    /// The defaults and the query of each audit, by its name in lower case.
    pub audits: BTreeMap<String, (Properties, Traced)>,
}

fn config_in(estate: &Estate, folder: &str) -> Option<Arc<SourceFile>> {
    let is_config =
        |file: &Arc<SourceFile>| ["model_defaults", "gateways", "sqlmesh"].iter().any(|key| file.text.contains(key));
    CONFIG_FILES.iter().filter_map(|name| estate.open(&format!("{folder}{name}")).ok()).find(is_config)
}

/// The folder of the project that a file is in: the nearest that has a configuration, or else the one above `models`.
pub(super) fn root_of(estate: &Estate, name: &str) -> String {
    let above = estate.files.folders_above();
    let mut folders = folders_of(name).chain(above.iter().map(String::as_str));
    let above_models =
        || folders_of(name).find_map(|folder| folder.strip_suffix("models/").or(folder.strip_suffix("audits/")));
    folders.find(|folder| config_in(estate, folder).is_some()).or_else(above_models).unwrap_or(folder_of(name)).into()
}

impl<'e> Project<'e> {
    pub(super) fn read(estate: &'e Estate, root: String, blocks: &[Block], reading: &mut Reading) -> Self {
        let config_file = config_in(estate, &root);
        let config = config_file.as_ref().map(|file| parse_config(estate, file, reading)).unwrap_or_default();
        let listed = ["before_all", "after_all"].into_iter().flat_map(|key| config[key].as_array()).flatten();
        let placed = |sql: &Json| {
            let (sql, file) = (sql.as_str()?, config_file.as_ref()?);
            Some(
                file.text
                    .find(sql)
                    .map_or(Traced::made(sql, &file.at(0)), |start| Traced::verbatim(file, start..start + sql.len())),
            )
        };
        let hooks = listed.filter_map(placed).collect();
        let gateways = config["gateways"].as_object();
        let first_gateway = gateways.and_then(|gateways| gateways.keys().next()).map(String::as_str);
        let gateway = config["default_gateway"].as_str().or(first_gateway).unwrap_or_default().to_owned();

        let mut variables = BTreeMap::new();
        for declared in [&config["variables"], &config["gateways"][&gateway]["variables"]] {
            let entries = declared.as_object().into_iter().flatten();
            variables.extend(entries.map(|(name, value)| (name.to_lowercase(), value.clone())));
        }
        for (name, text) in &estate.settings.variables {
            let value = colline_jinja::parse_yaml(text).ok().filter(|value| !value.is_null());
            variables.insert(name.to_lowercase(), value.unwrap_or(text.as_str().into()));
        }
        let model_defaults = config["model_defaults"].clone();
        let settings = with_dialect(&estate.settings, model_defaults["dialect"].as_str());

        let mut jinja_macros = Traced::default();
        for name in estate.files_under(&format!("{root}macros/")) {
            if has_extension(&name, &["sql"])
                && let Some(file) = estate.open_for(&name, reading)
            {
                jinja_macros.push(&file.whole());
            }
            reading.claimed.insert(name);
        }
        let audit = |block: &Block| {
            let defaults = block.properties.get("defaults").map(Properties::of).unwrap_or_default();
            Some((block.properties.text("name")?.to_lowercase(), (defaults, block.body.clone())))
        };
        let audits = blocks.iter().filter(|block| block.kind == BlockKind::Audit).filter_map(audit).collect();
        Self { estate, root, settings, variables, gateway, model_defaults, hooks, jinja_macros, audits }
    }

    /// What tells its units from those of other projects.
    pub(super) fn id(&self) -> Text {
        format!("sqlmesh:{}", self.root).into()
    }

    /// The tables that it reads and does not build, as its YAML lists them.
    pub(super) fn external_models(&self) -> Reading {
        let mut reading = Reading::default();
        let mut names = self.estate.files_under(&format!("{}external_models/", self.root));
        names.retain(|name| has_extension(name, &["yaml", "yml"]));
        names.extend(["external_models.yaml", "schema.yaml"].map(|name| format!("{}{name}", self.root)));
        for file in names.iter().filter_map(|name| self.estate.open(name).ok()) {
            reading.files.insert(file.name.to_string());
            let listed = parse_yaml(&file, &file.text, &mut reading);
            for entry in listed.as_array().into_iter().flatten() {
                let is_ours =
                    entry["gateway"].as_str().is_none_or(|gateway| gateway.eq_ignore_ascii_case(&self.gateway));
                let (Some(name), true) = (entry["name"].as_str(), is_ours) else { continue };
                let settings = with_dialect(&self.settings, entry["dialect"].as_str());
                let mut table = Declared::new(name.into(), &settings, &file.at(0));
                table.columns = typed_columns(&entry["columns"]);
                table.lists_all_columns = !table.columns.is_empty();
                table.description = entry["description"].as_str().map(Into::into);
                for audit in entry["audits"].as_array().into_iter().flatten() {
                    self.add_audit_from_data(audit["name"].as_str().unwrap_or_default(), audit, &mut table);
                }
                reading.tables.push(table);
            }
        }
        reading
    }
}

/// The settings, in a dialect as SQLMesh spells one. Its variables are not the parser's to fill.
pub(super) fn with_dialect(settings: &Arc<Settings>, dialect: Option<&str>) -> Arc<Settings> {
    let dialect = dialect.and_then(|dialect| dialect.split(',').next()?.trim().parse().ok());
    Arc::new(Settings {
        dialect: dialect.unwrap_or(settings.dialect),
        variables: BTreeMap::new(),
        ..Settings::clone(settings)
    })
}

/// The columns of a mapping from names to types.
pub(super) fn typed_columns(types: &Json) -> Vec<Column> {
    let column = |(name, data_type): (&String, &Json)| {
        data_type.as_str().into_iter().fold(Column::new(name.as_str()), Column::with_type)
    };
    types.as_object().into_iter().flatten().map(column).collect()
}

fn parse_config(estate: &Estate, file: &Arc<SourceFile>, reading: &mut Reading) -> Json {
    reading.files.insert(file.name.to_string());
    if has_extension(&file.name, &["py"]) {
        reading.claimed.insert(file.name.to_string());
        return python::constant(estate, &file.name, "config");
    }
    // The file is a template. The environment is not read, since it holds the credentials.
    let rendered =
        Template::new(estate, &estate.settings.variables, &file.name).renderings(&file.whole(), &mut reading.files);
    parse_yaml(file, rendered[0].as_str(), reading)
}

fn parse_yaml(file: &Arc<SourceFile>, text: &str, reading: &mut Reading) -> Json {
    colline_jinja::parse_yaml(text).unwrap_or_else(|error| {
        // The cause can quote the file, which can hold a password.
        let diagnostic =
            Diagnostic::of(DiagnosticCode::InvalidYaml, "a file of SQLMesh").with_detail("it is not valid YAML");
        reading.diagnostics.push(file.at_line(error.place.0 as usize, error.place.1 as usize).report(diagnostic));
        Json::Null
    })
}
