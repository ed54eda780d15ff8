//! dbt's functions and variables that are not macros.

use std::fmt;
use std::sync::Arc;

use colline_graph::DiagnosticCode;
use md5::{Digest, Md5};
use minijinja::value::{Object, ObjectRepr, ValueKind};
use minijinja::{State, Value};
use serde_json::{Value as Json, json};

use super::macros::DBT;
use super::unknown::{Unknown, placeholder};
use super::{Relation, Session, Use, is_template, node};
use crate::adapter::NO_ADAPTER;
use crate::mesh::Crossing;
use crate::resource::{Doubt, Kind, Map, Reference, merge_config};
use colline_jinja::{self as jinja, Arguments, Moment, Outcome, failure, from_json, list, to_json};

/// Starts the path of a package, so that it cannot be taken for one of dbt's names.
pub(super) const PACKAGE: &str = "package ";

const FUNCTIONS: [&str; 36] = [
    "adapter",
    "api",
    "builtins",
    "config",
    "debug",
    "doc",
    "env_var",
    "exceptions",
    "fromjson",
    "fromyaml",
    "function",
    "is_incremental",
    "load_result",
    "local_md5",
    "log",
    "modules",
    "print",
    "ref",
    "render",
    "return",
    "run_query",
    "set",
    "set_strict",
    "source",
    "statement",
    "store_result",
    "target",
    "tojson",
    "toyaml",
    "var",
    "zip",
    "zip_strict",
    "get_columns_in_query",
    "load_relation",
    "load_cached_relation",
    "colline",
];

pub(super) fn named(session: &Arc<Session>, name: &str) -> Option<Value> {
    let target = |key: &str| session.setting.target.get(key).map(from_json);
    if matches!(name, "graph" | "selected_resources") {
        session.progress().uses.push(Use::WholeProject);
    }
    Some(match name {
        _ if FUNCTIONS.contains(&name) => Native::value(session, name),
        "execute" => session.execution().is_some().into(),
        "this" => Value::from_object(session.resource()?.relation.clone()),
        "model" => {
            let parents = session.execution().map(|execution| execution.registry.parent_ids(execution.index));
            node(session.resource()?, parents.unwrap_or_default())
        }
        "graph" => session
            .execution()
            .map_or_else(|| from_json(&json!({"nodes": {}, "sources": {}})), |execution| execution.registry.graph()),
        "context" => Value::from_dyn_object(session.clone()),
        "project_name" => session.setting.root.as_str().into(),
        "database" | "schema" => match session.resource() {
            Some(resource) => resource.relation.parts[usize::from(name == "schema")].clone().into(),
            None => target(name)?,
        },
        "run_started_at" => Moment::run_start(),
        "invocation_id" => "00000000-0000-0000-0000-000000000000".into(),
        "thread_id" => "Thread-1".into(),
        "dbt_version" => "1.12.0".into(),
        "flags" => from_json(&json!({"WHICH": "run", "FULL_REFRESH": false, "STORE_FAILURES": false, "EMPTY": false})),
        "invocation_args_dict" => from_json(&json!({"which": "run", "vars": session.setting.command_line_vars})),
        "dbt_metadata_envs" => from_json(&json!({})),
        "selected_resources" => list(
            session
                .execution()
                .iter()
                .flat_map(|execution| execution.registry.resources.iter().map(|resource| resource.id())),
        ),
        _ => return None,
    })
}

/// A function or a group of them, by its dotted path.
pub(super) struct Native {
    session: Arc<Session>,
    path: String,
}

impl Native {
    pub(super) fn value(session: &Arc<Session>, path: &str) -> Value {
        Value::from_object(Self { session: session.clone(), path: path.into() })
    }

    fn member(&self, name: &str) -> Option<Value> {
        let session = &self.session;
        match (self.path.strip_prefix(PACKAGE), &*self.path, name) {
            (Some(DBT), ..) | (_, "builtins", _) => session.built_in(name),
            // Before version 1, dbt_utils held the macros that dbt now has itself.
            (Some(package @ "dbt_utils"), ..) => {
                session.macro_in(package, name).or_else(|| session.macro_in(DBT, name))
            }
            (Some(package), ..) => session.macro_in(package, name),
            (_, "target", _) => session.target(name),
            (_, "modules.re", _) if name.starts_with(char::is_uppercase) => jinja::re_flag(name),
            (_, "modules.pytz" | "modules.datetime.timezone", "utc" | "UTC") => Some("UTC".into()),
            (_, "adapter", "config") => {
                let [database, schema, identifier] =
                    session.setting.quoting(&[&session.setting.root_project()["quoting"]]);
                Some(from_json(&json!({"quoting": {"database": database, "schema": schema, "identifier": identifier}})))
            }
            (_, "config", "model") => named(session, "model"),
            (_, "config", _) => session.config(name),
            _ => Some(Self::value(session, &format!("{}.{name}", self.path))),
        }
    }
}

impl Object for Native {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        // `name in package` works only on a mapping.
        if self.path.starts_with(PACKAGE) || self.path == "target" { ObjectRepr::Map } else { ObjectRepr::Plain }
    }

    fn is_true(self: &Arc<Self>) -> bool {
        true
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.member(key.as_str()?)
    }

    fn call(self: &Arc<Self>, state: &mut State<'_, '_>, arguments: &[Value]) -> Outcome {
        self.session.call(state, &self.path, arguments)
    }

    fn call_method(self: &Arc<Self>, state: &mut State<'_, '_>, name: &str, arguments: &[Value]) -> Outcome {
        if self.path == "config" {
            return self.session.call(state, &format!("config.{name}"), arguments);
        }
        match (self.member(name), arguments) {
            (Some(member), _) => member.call(state, arguments),
            (None, [key, default @ ..]) if name == "get" => Ok(self.get_value(key).or(default.first().cloned()).into()),
            (None, _) => {
                Ok(Unknown::missing_macro(&self.session, &format!("{}.{name}", self.path.trim_start_matches(PACKAGE))))
            }
        }
    }
}

impl fmt::Debug for Native {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "<{}>", self.path)
    }
}

impl Session {
    fn call(self: &Arc<Self>, state: &mut State, path: &str, given: &[Value]) -> Outcome {
        let arguments = Arguments::new(given);
        let text = |name| arguments.required_text(0, name);
        if let Some(name) = path.strip_prefix("modules.") {
            return self.call_module(state, name, given);
        }
        Ok(match path {
            "ref" => {
                let mut names: Vec<String> = arguments.positional.iter().map(Value::to_string).collect();
                let name = names.pop().ok_or_else(|| failure("ref needs a name"))?;
                let version = ["version", "v"].into_iter().find_map(|key| arguments.text(usize::MAX, key));
                self.refer(Reference::Model { package: names.pop(), name, version })
            }
            "source" => self.refer(Reference::Source {
                source: text("source_name")?,
                table: arguments.required_text(1, "table_name")?,
            }),
            "function" => self.function(&arguments.positional.last().map(Value::to_string).unwrap_or_default()),
            "config" => {
                self.note_own_use();
                let given = arguments
                    .positional
                    .first()
                    .map(jinja::pairs)
                    .unwrap_or_default()
                    .into_iter()
                    .chain(arguments.named());
                let config: Map = given.map(|(key, value)| (key.to_string(), to_json(&value))).collect();
                merge_config(&mut self.progress().config, config);
                "".into()
            }
            "config.get" | "config.require" => self.config(&text("name")?).or(arguments.any(1, "default")).into(),
            "config.meta_get" | "config.meta_require" => {
                let found = self.config("meta").and_then(|meta| meta.get_item(&text("name").ok()?.into()).ok());
                found.filter(|value| !value.is_undefined()).or(arguments.any(1, "default")).into()
            }
            "config.set" => {
                self.note_own_use();
                self.progress().config.insert(text("name")?, to_json(&arguments.required(1, "value")?));
                "".into()
            }
            "config.persist_relation_docs" | "config.persist_column_docs" => false.into(),
            "var" => self.var(&text("var_name")?, arguments.any(1, "default"))?,
            "var.has_var" => self.setting.var(&self.package, &text("var_name")?).is_some().into(),
            "env_var" => self.env_var(&text("var")?, arguments.any(1, "default")),
            "doc" => {
                let name = arguments.positional.last().map(Value::to_string).unwrap_or_default();
                let block =
                    self.setting.docs.get(&name).ok_or_else(|| failure(format!("no docs block is named {name}")))?;
                self.render_inner("doc", block.trim())?
            }
            "return" => {
                self.count_steps(state);
                self.progress().returned = Some(jinja::own(state, arguments.any(0, "data").unwrap_or(().into()))?);
                return Err(failure("return is outside a macro"));
            }
            "render" => self.render_inner(path, &text("string")?)?,
            "log" | "print" | "debug" | "store_result" | "exceptions.warn" => "".into(),
            _ if path.starts_with("exceptions.") => {
                return Err(failure(
                    arguments
                        .text(0, "msg")
                        .map_or(path.into(), |message| message.split_whitespace().collect::<Vec<_>>().join(" ")),
                ));
            }
            "tojson" | "toyaml" => jinja::to_json_text(&arguments.required(0, "value")?).into(),
            "fromjson" | "fromyaml" => {
                let source = text("string")?;
                state.consume_fuel(source.len() as u64 / 8)?;
                let parsed = if path == "fromjson" {
                    serde_json::from_str(&source).ok()
                } else {
                    crate::load::parse_yaml(&source).ok()
                };
                parsed.as_ref().map(from_json).or(arguments.any(1, "default")).into()
            }
            "set" | "set_strict" => {
                list(arguments.required(0, "value")?.try_iter()?.collect::<indexmap::IndexSet<Value>>())
            }
            "zip" | "zip_strict" => list(state.apply_filter("zip", arguments.positional)?.try_iter()?),
            "local_md5" => {
                Md5::digest(text("value")?).iter().map(|byte| format!("{byte:02x}")).collect::<String>().into()
            }
            "adapter.dispatch" => {
                let name = text("macro_name")?;
                let found = self.dispatch(&name, arguments.text(1, "macro_namespace").as_deref(), state);
                found.ok_or_else(|| {
                    failure(format!("{name} has no version for the {} adapter", self.setting.adapter.name))
                })?
            }
            "colline.dialect" => self.setting.adapter.dialect.as_str().into(),
            "adapter.type" => self.target("type").into(),
            "adapter.quote" | "adapter.quote_as_configured" => self.quoted(&text("identifier")?).into(),
            "api.Relation.create" | "adapter.Relation.create" => {
                Value::from_object(self.new_relation().with_parts(arguments))
            }
            "api.Column.translate_type" => self.setting.adapter.type_named(&text("dtype")?).into(),
            "api.Column.string_type" => format!("character varying({})", text("size")?).into(),
            "api.Column.numeric_type" => match (arguments.text(1, "precision"), arguments.text(2, "scale")) {
                (Some(precision), Some(scale)) => format!("{}({precision},{scale})", text("dtype")?).into(),
                _ => text("dtype")?.into(),
            },
            _ => self.ask_warehouse(state, path, arguments)?,
        })
    }

    fn call_module(self: &Arc<Self>, state: &mut State, path: &str, given: &[Value]) -> Outcome {
        let lists = || given.iter().filter(|value| !value.is_kwargs()).map(|value| Ok(value.try_iter()?.collect()));
        let outcome = match path.split_once('.') {
            Some(("re", name)) => Some(jinja::re_function(state, name, given)),
            Some(("datetime" | "pytz", name)) => jinja::datetime_function(name, Arguments::new(given)),
            Some(("itertools", "chain")) => {
                Some(lists().collect::<Result<Vec<Vec<Value>>, _>>().map(|lists| list(lists.concat())))
            }
            Some(("itertools", "product")) => Some(product(state, lists().collect::<Result<_, minijinja::Error>>()?)),
            _ => None,
        };
        outcome.unwrap_or_else(|| {
            Ok(Unknown::reported(self, &format!("modules.{path}"), format!("colline has no modules.{path}")))
        })
    }

    pub(super) fn quoted(&self, name: &str) -> String {
        if name == colline_graph::marker::STAR { name.into() } else { self.setting.adapter.quoted(name) }
    }

    pub(super) fn new_relation(&self) -> Relation {
        Relation::new(
            &self.setting.adapter,
            Default::default(),
            self.setting.quoting(&[&self.setting.root_project()["quoting"]]),
        )
    }

    fn target(&self, key: &str) -> Option<Value> {
        if key == "type" && self.setting.adapter.name == NO_ADAPTER {
            self.doubt(Some("target.type"), "target.type is not known with no profile; give --dialect".into(), false);
        }
        self.setting.target.get(key).map(from_json)
    }

    fn config(&self, key: &str) -> Option<Value> {
        self.note_own_use();
        let called = self.progress().config.get(key).filter(|_| self.execution().is_none()).map(from_json);
        let declared = || self.resource()?.config.get(key).map(from_json);
        let usual = || Some(self.resource().filter(|_| key == "materialized")?.materialized().into());
        called.or_else(declared).or_else(usual).filter(|value| !value.is_none())
    }

    /// A table that the project lacks is still named, so that what reads it keeps its edges.
    fn refer(self: &Arc<Self>, reference: Reference) -> Value {
        self.note_own_use();
        let mut found = self.execution().map(|execution| execution.relation(&self.package, &reference));
        let crossing = self.execution().and_then(|execution| execution.registry.others.cross(&reference));
        if let Some(Crossing { relation, fault }) = crossing {
            if let (Some(detail), Reference::Model { name, .. }) = (fault, &reference) {
                self.note(Doubt { code: DiagnosticCode::UnknownModel, ..self.placed_doubt(Some(name), detail, false) });
            }
            found = relation.map(Ok);
        }
        let relation = match found {
            Some(Ok(relation)) => relation,
            _ => {
                let (schema, name) = match &reference {
                    Reference::Model { name, .. } | Reference::Id(name) => (self.setting.platform.schema.clone(), name),
                    Reference::Source { source, table } => (Some(source.clone()), table),
                };
                if let Some(Err(detail)) = found {
                    let mut doubt = self.placed_doubt(Some(name), detail, false);
                    if self.execution().is_some_and(|execution| execution.registry.surely_lacks(&reference)) {
                        doubt.code = DiagnosticCode::UnknownModel;
                    }
                    self.note(doubt);
                }
                Relation {
                    parts: [self.setting.platform.database.clone(), schema, Some(name.clone())],
                    ..self.new_relation()
                }
            }
        };
        let references = &mut self.progress().references;
        if references.last() != Some(&reference) {
            references.push(reference);
        }
        Value::from_object(relation)
    }

    /// The name by which SQL calls one of the project's functions.
    fn function(self: &Arc<Self>, name: &str) -> Value {
        self.note_own_use();
        self.progress().uses.push(Use::WholeProject);
        let Some(execution) = self.execution() else { return name.into() };
        let mut functions = execution.registry.resources.iter().filter(|resource| resource.kind == Kind::Function);
        match functions.find(|function| function.name == name) {
            Some(function) => Value::from_object(function.relation.clone()),
            None => {
                self.doubt(Some(name), format!("no function is named {name}"), false);
                name.into()
            }
        }
    }

    fn var(self: &Arc<Self>, name: &str, default: Option<Value>) -> Outcome {
        match (self.setting.var(&self.package, name), default) {
            (Some(Json::String(text)), _) if is_template(text) => self.render_inner(&format!("var('{name}')"), text),
            (Some(value), _) => Ok(from_json(value)),
            (None, Some(default)) => {
                if !self.setting.projects.contains_key(&self.package) && self.execution().is_some() {
                    self.doubt(
                        Some(name),
                        format!("a manifest holds no vars, so {name} has its default; give it with --var"),
                        false,
                    );
                }
                Ok(default)
            }
            (None, None) => Ok(Unknown::reported(
                self,
                name,
                format!("the var {name} has no value; give one with --var {name}=VALUE"),
            )),
        }
    }

    /// A secret is never read.
    fn env_var(&self, name: &str, default: Option<Value>) -> Value {
        if name.starts_with("DBT_ENV_SECRET") || self.setting.secret_variables.contains(name) {
            return placeholder(name).into();
        }
        let value = self.setting.options.variable(name).map(Value::from);
        value.or(default.filter(|default| default.kind() != ValueKind::Undefined)).unwrap_or_else(|| {
            self.doubt(Some(name), format!("the environment variable {name} is not set"), false);
            placeholder(name).into()
        })
    }
}

fn product(state: &State, lists: Vec<Vec<Value>>) -> Outcome {
    state
        .consume_fuel(lists.iter().fold(lists.len() as u64, |count, items| count.saturating_mul(items.len() as u64)))?;
    let mut rows: Vec<Vec<Value>> = vec![Vec::new()];
    for items in lists {
        rows = rows
            .iter()
            .flat_map(|row| items.iter().map(|item| [&row[..], std::slice::from_ref(item)].concat()))
            .collect();
    }
    Ok(list(rows.into_iter().map(minijinja::value::Tuple::from)))
}
