//! A project's actions: how they are defined, how `ref` finds one, and how each one's SQL is made.

use std::rc::Rc;
use std::sync::Arc;

use colline_graph::{Diagnostic, DiagnosticCode};
use serde_json::Value as Json;

use super::built::{Built, Run, Target};
use super::machine::{Machine, Value, Within, children};
use super::sqlx::{self, Piece, Sqlx};
use crate::traced::{Place, SourceFile, Traced};
use crate::{Reading, folder_of, has_extension, joined, stem_of};

pub(super) struct Action {
    place: Place,
    /// Its `config`, with its `name` and its `type`.
    config: Json,
    body: Body,
    /// What could not be worked out of its definition.
    doubts: Vec<Diagnostic>,
}

enum Body {
    File(Rc<Sqlx>),
    /// Each is SQL, a list of it, or a function that gives that.
    Values {
        before: Value,
        query: Value,
        after: Value,
    },
}

/// What the code in hand is run for.
#[derive(Default)]
pub(super) struct Compiling {
    /// The position of the action whose SQL is being made.
    pub action: Option<usize>,
    /// It is the code of a JavaScript file of `definitions`.
    pub is_in_definition: bool,
    is_incremental: bool,
    /// The tables that the action has referred to.
    reads: Vec<String>,
}

impl Machine<'_> {
    pub(super) fn read_project(mut self, names: &[&str], reading: &mut Reading) {
        for name in names {
            let Some(file) = self.estate.open_for(name, reading) else { continue };
            self.start_afresh();
            if has_extension(name, &["sqlx"]) {
                self.define_by_sqlx(&file);
            } else if has_extension(name, &["js"]) {
                self.compiling.is_in_definition = true;
                self.run_file(&file);
                self.compiling.is_in_definition = false;
            } else {
                self.define_by_yaml(&file, reading);
            }
            reading.diagnostics.append(&mut self.doubts);
        }
        for (position, action) in self.actions.iter().enumerate() {
            self.actions_by_name
                .entry(action.config["name"].as_str().unwrap_or_default().into())
                .or_default()
                .push(position);
        }
        let settings = super::sql_settings(self.estate, &self.config);
        let project = format!("dataform:{}", self.root);
        for position in 0..self.actions.len() {
            self.compile(position).add_to(reading, &settings, &project);
        }
        reading.files.append(&mut self.files);
    }

    fn define_by_sqlx(&mut self, file: &Arc<SourceFile>) {
        let parsed = match sqlx::parse(&file.whole()) {
            Ok(parsed) => parsed,
            Err(diagnostic) => return self.doubts.push(*diagnostic),
        };
        let place = parsed.config.as_ref().map_or(file.at(0), |config| config.place_at(0));
        let scope = self.new_scope(None);
        parsed.scripts.iter().for_each(|script| self.run_source(script.clone(), scope));
        // The blocks are run again for the SQL, and their doubts are that run's.
        self.doubts.clear();
        let config = parsed.config.as_ref().map_or(Value::Undefined, |config| self.value_of_source(config, scope));
        let action = self.define(stem_of(&file.name), "operations", &config, Body::File(Rc::new(parsed)), &place);
        self.actions[action].doubts = std::mem::take(&mut self.doubts);
    }

    /// The entries of `actions.yaml`, whose SQL is in plain files.
    fn define_by_yaml(&mut self, file: &Arc<SourceFile>, reading: &mut Reading) {
        let Ok(listed) = colline_jinja::parse_yaml(&file.text) else {
            let diagnostic =
                Diagnostic::of(DiagnosticCode::InvalidYaml, "Dataform's actions").with_detail("it is not valid YAML");
            return self.doubts.push(file.at(0).report(diagnostic));
        };
        for (kind, entry) in
            listed["actions"].as_array().into_iter().flatten().filter_map(|it| it.as_object()?.iter().next())
        {
            let name =
                entry["filename"].as_str().and_then(|path| joined(folder_of(&file.name), path)).unwrap_or_default();
            let sql = if has_extension(&name, &["sql"]) { self.estate.open_for(&name, reading) } else { None };
            if sql.is_none() && kind != "declaration" {
                continue;
            }
            reading.claimed.insert(name.clone());
            let place = sql.as_ref().unwrap_or(file).at(0);
            let query = sql.map_or(Value::Undefined, |sql| sql.whole().into());
            let config = self.value_of(entry, &place);
            let kind = if kind == "operation" { "operations" } else { kind.trim_end_matches("Table") };
            self.define(
                stem_of(&name),
                kind,
                &config,
                Body::Values { before: Value::Undefined, query, after: Value::Undefined },
                &place,
            );
        }
    }

    fn define(&mut self, name: &str, kind: &str, config: &Value, body: Body, place: &Place) -> usize {
        let usual = serde_json::json!({"name": name, "type": kind});
        self.actions.push(Action { place: place.clone(), config: usual, body, doubts: Vec::new() });
        self.configure(self.actions.len() - 1, config);
        self.actions.len() - 1
    }

    fn configure(&mut self, action: usize, config: &Value) {
        let Value::Object(object) = config else { return };
        let place = self.actions[action].place.clone();
        for (key, value) in self.objects[*object].clone() {
            let key = match key.as_str() {
                "project" => "database",
                "dataset" => "schema",
                other => other,
            };
            let data = match (key, &value) {
                (_, Value::Undefined | Value::Null) => continue,
                ("database" | "schema" | "name", _) => {
                    let part = self.print(&value, &place);
                    self.actions[action].doubts.extend(part.diagnostics());
                    part.as_str().into()
                }
                _ => self.data_of(&value),
            };
            self.actions[action].config[key] = data;
        }
    }

    /// The value of an expression, or of a `${…}`.
    fn value_of_source(&mut self, source: &Traced, scope: usize) -> Value {
        let inner = if source.as_str().starts_with('$') { source.slice(2..source.len() - 1) } else { source.clone() };
        let Some(code) = self.parse(Traced::compose("({}\n)", &[&inner], &source.place_at(0))) else {
            return Value::Undefined;
        };
        let statement = children(code.tree.root_node()).into_iter().next();
        statement.map_or(Value::Undefined, |statement| self.evaluate(statement, Within { code: &code, scope }))
    }

    /// A function of Dataform's, with or without `ctx.` before it.
    pub(super) fn dataform_call(&mut self, name: &str, arguments: &[Value], place: &Place) -> Option<Value> {
        let name = name.strip_prefix("ctx.").unwrap_or(name);
        let argument = |position: usize| arguments.get(position).cloned().unwrap_or(Value::Undefined);
        let text = |text: String| Value::from(Traced::made(text, place));
        let this = self.compiling.action.map(|action| self.target(action));
        Some(match name {
            "publish" | "operate" | "assert" | "declare" if this.is_none() => {
                let kind = match name {
                    "publish" => "table",
                    "operate" => "operations",
                    "assert" => "assertion",
                    _ => "declaration",
                };
                let given_name = if name == "declare" { Traced::default() } else { self.print(&argument(0), place) };
                let given = argument(usize::from(name != "declare"));
                let query = if matches!(given, Value::Object(_)) { Value::Undefined } else { given.clone() };
                let body = Body::Values { before: Value::Undefined, query, after: Value::Undefined };
                let action = self.define(given_name.as_str(), kind, &given, body, place);
                self.actions[action].doubts.extend(given_name.diagnostics());
                Value::Action(action)
            }
            "ref" | "resolve" => self.refer(arguments, name == "ref", place).into(),
            "when" => {
                let holds = self.holds(&argument(0), place);
                arguments.get(if holds { 1 } else { 2 }).cloned().unwrap_or(text(String::new()))
            }
            "incremental" => Value::Bool(self.compiling.is_incremental),
            "self" => text(this?.relation(&self.config)),
            "name" => text(this?.name),
            "schema" => text(this?.schema?),
            "database" => text(this?.database?),
            _ => return None,
        })
    }

    pub(super) fn action_method(&mut self, action: usize, name: &str, arguments: &[Value]) -> Value {
        let given = arguments.first().cloned().unwrap_or(Value::Bool(true));
        match (name, &mut self.actions[action].body) {
            ("query" | "queries", Body::Values { query, .. }) => *query = given,
            ("preOps", Body::Values { before, .. }) => *before = given,
            ("postOps", Body::Values { after, .. }) => *after = given,
            ("config", _) => self.configure(action, &given),
            _ => {
                let config = self.object([(name.to_owned(), given)].into());
                self.configure(action, &config);
            }
        }
        Value::Action(action)
    }

    /// The table of an action, as its own configuration and the project's defaults give it.
    fn declared_target(&self, action: usize) -> Target {
        let config = &self.actions[action].config;
        let part = |key: &str, default: &str| config[key].as_str().or(self.config[default].as_str()).map(String::from);
        let is_assertion = config["type"] == "assertion" && self.config["assertionSchema"].is_string();
        Target {
            database: part("database", "defaultDatabase"),
            schema: part("schema", if is_assertion { "assertionSchema" } else { "defaultSchema" }),
            name: config["name"].as_str().unwrap_or_default().into(),
        }
    }

    /// That table, with the suffixes and the prefix that the project gives to those that it builds.
    fn target(&self, action: usize) -> Target {
        let mut target = self.declared_target(action);
        if self.actions[action].config["type"] == "declaration" {
            return target;
        }
        let setting = |key: &str| self.config[key].as_str().filter(|text| !text.is_empty());
        for (part, key) in [(&mut target.database, "databaseSuffix"), (&mut target.schema, "schemaSuffix")] {
            if let (Some(part), Some(suffix)) = (part, setting(key)) {
                *part = format!("{part}_{suffix}");
            }
        }
        if let Some(prefix) = setting("tablePrefix") {
            target.name = format!("{prefix}_{}", target.name);
        }
        target
    }

    /// A table that the project lacks is still named, so that what reads it keeps its edges.
    fn refer(&mut self, arguments: &[Value], is_dependency: bool, place: &Place) -> Traced {
        let given = match arguments {
            [object @ Value::Object(_)] => {
                let mut part = |key: &str, other: &str| match self.member(object, key, place) {
                    Value::Undefined => self.member(object, other, place),
                    found => found,
                };
                vec![part("database", "project"), part("schema", "dataset"), part("name", "name")]
            }
            [list @ Value::List(_)] => self.one_or_many(list),
            _ => arguments.to_vec(),
        };
        let mut is_certain = true;
        let mut parts = Vec::new();
        for part in given.iter().rev().take(3) {
            let text = if matches!(part, Value::Undefined) { None } else { Some(self.print(part, place)) };
            is_certain &= text.as_ref().is_none_or(Traced::is_certain);
            self.doubts.extend(text.iter().flat_map(Traced::diagnostics));
            parts.push(text.map(|text| text.as_str().to_owned()));
        }
        parts.resize(3, None);
        let wanted =
            Target { name: parts[0].take().unwrap_or_default(), schema: parts[1].take(), database: parts[2].take() };

        let fits = |action: &&usize| {
            [self.declared_target(**action), self.target(**action)].iter().any(|target| {
                (wanted.schema.is_none() || wanted.schema == target.schema)
                    && (wanted.database.is_none() || wanted.database == target.database)
            })
        };
        let found: Vec<usize> =
            self.actions_by_name.get(&wanted.name).into_iter().flatten().filter(fits).copied().collect();
        if found.len() != 1 && is_certain && self.compiling.action.is_some() {
            let detail =
                format!("{} action is named {}", if found.is_empty() { "no" } else { "more than one" }, wanted.name);
            let diagnostic = Diagnostic::of(DiagnosticCode::UnknownModel, "a ref").with_reference(wanted.name.as_str());
            self.doubts.push(place.report(diagnostic.with_detail(detail)));
        }
        let target = found.first().map(|action| self.target(*action)).unwrap_or_else(|| {
            let or_default = |part: Option<String>, key: &str| part.or(self.config[key].as_str().map(Into::into));
            Target {
                database: or_default(wanted.database, "defaultDatabase"),
                schema: or_default(wanted.schema, "defaultSchema"),
                ..wanted
            }
        });
        let relation = target.relation(&self.config);
        if is_dependency {
            self.compiling.reads.push(relation.clone());
        }
        Traced::made(relation, place)
    }

    fn compile(&mut self, action: usize) -> Built {
        self.compiling = Compiling { action: Some(action), ..Compiling::default() };
        let mut runs = vec![self.one_run(action)];
        if self.actions[action].config["type"] == "incremental" {
            self.compiling.is_incremental = true;
            runs.push(self.one_run(action));
        }
        let mut diagnostics = std::mem::take(&mut self.actions[action].doubts);
        for doubt in self.doubts.drain(..) {
            if !diagnostics.contains(&doubt) {
                diagnostics.push(doubt);
            }
        }
        let Action { place, config, .. } = &self.actions[action];
        let relation = self.target(action).relation(&self.config);
        Built {
            relation,
            place: place.clone(),
            config: config.clone(),
            runs,
            reads: std::mem::take(&mut self.compiling.reads),
            diagnostics,
        }
    }

    fn one_run(&mut self, action: usize) -> Run {
        self.start_afresh();
        let place = self.actions[action].place.clone();
        match &self.actions[action].body {
            Body::File(sqlx) => {
                let sqlx = sqlx.clone();
                let scope = self.new_scope(None);
                sqlx.scripts.iter().for_each(|script| self.run_source(script.clone(), scope));
                let [before, query, after] =
                    [&sqlx.before, &sqlx.query, &sqlx.after].map(|pieces| self.sql_of_pieces(pieces, scope));
                Run { before, query, after }
            }
            Body::Values { before, query, after } => {
                let [before, query, after] =
                    [before, query, after].map(Value::clone).map(|value| self.sql_of_value(value, &place));
                Run { before, query, after }
            }
        }
    }

    fn sql_of_pieces(&mut self, pieces: &[Piece], scope: usize) -> Traced {
        let mut sql = Traced::default();
        for piece in pieces {
            match piece {
                Piece::Sql(text) => sql.push(text),
                Piece::JavaScript(source) => {
                    let value = self.value_of_source(source, scope);
                    sql.push(&self.print(&value, &source.place_at(0)));
                }
            }
        }
        sql
    }

    fn sql_of_value(&mut self, mut value: Value, place: &Place) -> Traced {
        if let Value::Function(function) = &value {
            value = self.call_function(function, vec![Value::Native("ctx".into())]);
        }
        let statements = if matches!(value, Value::Undefined) { Vec::new() } else { self.one_or_many(&value) };
        let sql = self.join(&statements, "\n;\n", place);
        self.print(&sql, place)
    }
}
