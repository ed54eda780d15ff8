//! The names that dbt gives a template, and the state of one rendering.

mod constants;
mod functions;
mod introspection;
mod macros;
mod node;
mod relation;
mod unknown;

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use colline_graph::DiagnosticCode;
pub(crate) use macros::{Macro, Macros};
use minijinja::value::{Object, ValueKind};
use minijinja::{Environment, Error, ErrorKind, OutputSpanKind, State, Value};
pub(crate) use node::{graph, node};
pub(crate) use relation::Relation;
use serde_json::Value as Json;

use self::functions::Native;
use self::introspection::UNKNOWN_TYPE;
use self::unknown::Unknown;
use crate::Origin;
use crate::render::Registry;
use crate::resource::{Doubt, Map, Reference, Resource};
use crate::setting::Setting;
use colline_jinja::{self as jinja, CALLEE_FILTER, MAX_TEXT_BYTES, Outcome, Prepared, failure, to_json};

/// How deep macros, and vars that are templates, may call one another.
const MAX_CALL_DEPTH: usize = 100;

/// About how many instructions a model may run, with all the macros that it calls.
const MAX_STEPS: u64 = 20_000_000;

/// How many of a model's doubts are reported.
const MAX_DOUBTS: usize = 10;

/// The name under which a template's context gives itself.
const SESSION: &str = "__session";

/// The name of a template that is a value in YAML, where dbt's `as_bool` and its kin convert.
const YAML_VALUE: &str = "<yaml>";

/// One rendering of one template.
pub(crate) struct Session {
    setting: Arc<Setting>,
    package: String,
    pass: Pass,
    progress: Mutex<Progress>,
}

pub(crate) enum Pass {
    /// A value in YAML, or a macro that makes a name.
    Naming,
    /// dbt's first pass, in which `execute` is false and only `ref`, `source` and `config` count.
    Parsing(Box<Resource>),
    Executing(Execution),
}

#[derive(Clone)]
pub(crate) struct Execution {
    pub registry: Arc<Registry>,
    pub index: usize,
    /// In a later run of an incremental model, the SQL of its first build and what that reads.
    pub first_build: Option<Arc<(String, Vec<usize>)>>,
    /// The names of the unknown values that print as nothing, not as a placeholder.
    pub omitted: Vec<String>,
    /// The template is a hook's, so the queries that it runs are wanted too.
    pub is_hook: bool,
}

impl Execution {
    /// The first build of the resource at this position.
    pub(crate) fn of(registry: &Arc<Registry>, index: usize) -> Self {
        Self { registry: registry.clone(), index, first_build: None, omitted: Vec::new(), is_hook: false }
    }

    /// A model that is built in batches reads only a batch of each table that has an `event_time`.
    fn relation(&self, package: &str, reference: &Reference) -> Result<Relation, String> {
        let parent = &self.registry.resources[self.registry.resolve(package, reference)?];
        let mut relation = parent.relation.clone();
        if !self.is_hook
            && self.registry.resources[self.index].is_microbatch()
            && let Some(time) = parent.setting("event_time").as_str()
        {
            // dbt writes a batch's end as a literal, which fits a column of any type of time.
            let query = format!("(select * from {relation} where {time} < '9999-12-31')");
            relation.printed_as = Some(query);
        }
        Ok(relation)
    }
}

/// What a rendering has found out, beside its text.
#[derive(Default)]
pub(crate) struct Progress {
    pub config: Map,
    pub references: Vec<Reference>,
    pub doubts: Vec<Doubt>,
    /// It asked whether its own table exists.
    pub asked_if_built: bool,
    /// It asked about a model that is not rendered yet.
    pub is_early: bool,
    /// It asked for some table's columns or values, or whether one exists.
    pub asked_about_tables: bool,
    /// In the order that it used them, with repeats.
    pub uses: Vec<Use>,
    /// The SQL that it would have run by `run_query` or `statement`.
    pub queries: Vec<String>,
    /// It, or a macro that it called, is not valid Jinja.
    has_syntax_error: bool,
    /// A type that it read and that is not known.
    type_doubt: Option<Doubt>,
    /// Where the model's own template has got to.
    at: usize,
    /// The macros that are running, outermost first.
    calls: Vec<String>,
    /// The most that have been running at once.
    deepest: usize,
    returned: Option<Value>,
    /// How often it has read or changed something that is the model's own.
    own_uses: u64,
    /// The error that is on its way up already names its macro.
    is_error_placed: bool,
    steps: u64,
}

/// A template's text, and where each part of it came from.
#[derive(Default)]
pub(crate) struct Output {
    pub text: String,
    pub origins: Vec<Origin>,
}

/// Something of the project that a rendering depends on, beside its own model and the tables that it names.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Use {
    /// By its position among the macros.
    Macro(usize),
    /// It read a list of all the resources.
    WholeProject,
}

pub(crate) fn environment(macros: Arc<Macros>) -> Environment<'static> {
    let mut environment = jinja::environment();
    environment.set_loader(move |name| Ok(macros.template(name)));
    environment.add_filter(CALLEE_FILTER, callee);
    environment.add_filter("as_text", |value: Value| value);
    for name in ["as_bool", "as_number", "as_native"] {
        environment.add_filter(name, |state: &State, value: Value| {
            let text = value.as_str().filter(|_| state.name() == YAML_VALUE);
            text.and_then(|text| crate::load::parse_yaml(text).ok()).map_or(value, |json| jinja::from_json(&json))
        });
    }
    environment
}

/// Notes where a call is, and lets one of a name that nothing defines go on.
fn callee(state: &State, value: Value, name: &str, at: usize) -> Value {
    let Some(session) = state.lookup(SESSION).and_then(|session| session.downcast_object::<Session>()) else {
        return value;
    };
    let mut progress = session.progress();
    if progress.calls.is_empty() {
        progress.at = at;
    }
    drop(progress);
    if value.is_undefined() { Unknown::missing(&session, name) } else { value }
}

impl Session {
    pub(crate) fn new(setting: &Arc<Setting>, package: &str, pass: Pass) -> Arc<Self> {
        Arc::new(Self { setting: setting.clone(), package: package.into(), pass, progress: Mutex::default() })
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn finish(&self) -> Progress {
        std::mem::take(&mut self.progress())
    }

    fn execution(&self) -> Option<&Execution> {
        if let Pass::Executing(execution) = &self.pass { Some(execution) } else { None }
    }

    fn resource(&self) -> Option<&Resource> {
        self.note_own_use();
        match &self.pass {
            Pass::Naming => None,
            Pass::Parsing(resource) => Some(resource),
            Pass::Executing(execution) => Some(&execution.registry.resources[execution.index]),
        }
    }

    /// Renders a model's template. A failure is its last doubt.
    pub(crate) fn render(self: &Arc<Self>, template: &str) -> Option<Output> {
        let prepared = Prepared::new(template);
        let rendered = self.guarded(|| {
            let compiled = self.setting.environment.template_from_str(&prepared.text)?;
            compiled.render_with_spans(Value::from_dyn_object(self.clone()))
        });
        let (text, spans) = match rendered {
            Ok((text, _)) if text.len() > MAX_TEXT_BYTES => {
                self.doubt(None, format!("a model's SQL is limited to {MAX_TEXT_BYTES} bytes"), true);
                return None;
            }
            Ok(rendered) => rendered,
            Err(error) => {
                let at = error.range().map(|range| prepared.original_offset(range.start));
                let mut progress = self.progress();
                let at = at.unwrap_or(progress.at);
                let mut doubt = Doubt { at, ..Doubt::new(None, jinja::cause(&error), true) };
                if progress.has_syntax_error || error.kind() == ErrorKind::SyntaxError {
                    doubt.code = DiagnosticCode::InvalidTemplate;
                }
                progress.doubts.push(doubt);
                return None;
            }
        };
        // A type that is only passed on shows as unknown. One that does not show has decided something.
        let mut progress = self.progress();
        if let Some(doubt) = progress.type_doubt.take().filter(|_| !text.to_lowercase().contains(UNKNOWN_TYPE)) {
            progress.doubts.push(doubt);
        }
        let origin = |span: &minijinja::OutputSpan| Origin {
            in_output: span.output_range().start,
            in_template: prepared.original_offset(span.source_range().start),
            is_verbatim: span.kind() == OutputSpanKind::Raw,
        };
        Some(Output { origins: spans.iter().map(origin).collect(), text })
    }

    /// A value from YAML, with each template in it rendered. One that is a lone expression keeps its type.
    pub(crate) fn render_value(self: &Arc<Self>, value: &Json) -> Json {
        match value {
            Json::String(text) if is_template(text) => self.guarded(|| self.evaluate(text)).map_or_else(
                |error| {
                    self.doubt(None, jinja::cause(&error), false);
                    Json::Null
                },
                |value| to_json(&value),
            ),
            Json::Array(items) => items.iter().map(|item| self.render_value(item)).collect(),
            Json::Object(entries) => entries.iter().map(|(key, item)| (key.clone(), self.render_value(item))).collect(),
            _ => value.clone(),
        }
    }

    fn evaluate(self: &Arc<Self>, text: &str) -> Outcome {
        let inner = text.trim().strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}"));
        let lone = inner.filter(|inner| !inner.contains("{{") && !inner.contains("{%"));
        let source = lone.map_or(text.into(), |inner| format!("{{% set value = {} %}}", inner.trim_matches('-')));
        let prepared = Prepared::new(&source);
        let template = self.setting.environment.template_from_named_str(YAML_VALUE, &prepared.text)?;
        let captured = template.render_captured(Value::from_dyn_object(self.clone()))?;
        let value = captured.state().lookup("value").filter(|_| lone.is_some());
        let is_data = |value: &Value| !matches!(value.kind(), ValueKind::Undefined | ValueKind::Plain);
        Ok(value.map_or_else(
            || captured.output().into(),
            |value| if is_data(&value) { value } else { value.to_string().into() },
        ))
    }

    /// Runs a macro by its name, as dbt runs `generate_schema_name`.
    pub(crate) fn call_macro(self: &Arc<Self>, name: &str, arguments: &[Value]) -> Option<Value> {
        let called = self.guarded(|| {
            self.lookup(name).unwrap_or_default().call(&mut self.setting.environment.empty_state(), arguments)
        });
        called.map_err(|error| self.doubt(Some(name), jinja::cause(&error), false)).ok()
    }

    /// A panic is our bug, and costs this template alone.
    fn guarded<T>(&self, work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        let mut progress = self.progress();
        (progress.returned, progress.is_error_placed) = (None, false);
        outcome.unwrap_or_else(|_| Err(failure("colline has a bug here; please report this template")))
    }

    /// Runs a macro or a var's template, within the limits.
    fn nested<T>(&self, name: &str, work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        // Starting a template costs about this many instructions.
        self.charge(50)?;
        let mut progress = self.progress();
        if progress.calls.len() >= MAX_CALL_DEPTH {
            return Err(failure(format!("macros may call one another at most {MAX_CALL_DEPTH} deep")));
        }
        progress.calls.push(name.into());
        progress.deepest = progress.deepest.max(progress.calls.len());
        drop(progress);
        let outcome = work();
        self.progress().calls.pop();
        outcome
    }

    /// The macros that are running may give another model another result.
    fn note_own_use(&self) {
        self.progress().own_uses += 1;
    }

    fn charge(&self, steps: u64) -> Result<(), Error> {
        let mut progress = self.progress();
        progress.steps += steps;
        if progress.steps > MAX_STEPS {
            Err(failure(format!("it was stopped after {MAX_STEPS} steps")))
        } else {
            Ok(())
        }
    }

    fn count_steps(&self, state: &State) {
        self.progress().steps += state.fuel_levels().map_or(0, |(consumed, _)| consumed);
    }

    /// Renders a template inside this one.
    fn render_inner(self: &Arc<Self>, name: &str, text: &str) -> Outcome {
        self.nested(name, || {
            let prepared = Prepared::new(text);
            let rendered = self.setting.environment.template_from_str(&prepared.text).and_then(|template| {
                let captured = template.render_captured(Value::from_dyn_object(self.clone()))?;
                self.count_steps(captured.state());
                Ok(captured.into_output().into())
            });
            // The error's place is in the inner template, and the outer one's is wanted.
            rendered.map_err(|error| failure(jinja::cause(&error)))
        })
    }

    fn placed_doubt(&self, reference: Option<&str>, detail: String, opens: bool) -> Doubt {
        let mut progress = self.progress();
        progress.own_uses += 1;
        let caller = progress.calls.first().filter(|caller| Some(caller.as_str()) != reference);
        let detail = caller.map_or(detail.clone(), |caller| format!("{detail} (in {caller})"));
        Doubt { at: progress.at, ..Doubt::new(reference, detail, opens) }
    }

    fn doubt(&self, reference: Option<&str>, detail: String, opens: bool) {
        let doubt = self.placed_doubt(reference, detail, opens);
        self.note(doubt);
    }

    fn note(&self, doubt: Doubt) {
        let doubts = &mut self.progress().doubts;
        match doubts.iter().position(|known| known.detail == doubt.detail) {
            Some(known) => doubts[known].opens |= doubt.opens,
            None if doubts.len() < MAX_DOUBTS => doubts.push(doubt),
            None => doubts[0].opens |= doubt.opens,
        }
    }

    /// The model's package, the root project, dbt's own names, then packages.
    fn lookup(self: &Arc<Self>, name: &str) -> Option<Value> {
        if name == SESSION {
            return Some(Value::from_dyn_object(self.clone()));
        }
        let own = [&*self.package, &*self.setting.root].into_iter().find_map(|package| self.macro_in(package, name));
        own.or_else(|| self.built_in(name)).or_else(|| {
            self.setting.macros.has_package(name).then(|| Native::value(self, &format!("{}{name}", functions::PACKAGE)))
        })
    }

    fn built_in(self: &Arc<Self>, name: &str) -> Option<Value> {
        functions::named(self, name).or_else(|| self.macro_in(macros::DBT, name))
    }
}

pub(crate) fn is_template(text: &str) -> bool {
    text.contains("{{") || text.contains("{%") || text.contains("{#")
}

impl Object for Session {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.lookup(key.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, key: &str) -> Option<Value> {
        self.lookup(key)
    }

    fn is_true(self: &Arc<Self>) -> bool {
        true
    }
}

/// It must show nothing of the setting, since a template can print this.
impl fmt::Debug for Session {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("context")
    }
}
