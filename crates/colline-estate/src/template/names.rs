//! What a template's names mean, and what stands for one that has no value.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use colline_jinja::{Arguments, Outcome, from_json, parse_yaml};
use minijinja::value::{Enumerator, Object, ObjectRepr, Rest, ValueOrKwargs};
use minijinja::{Environment, State, Value};
use serde_json::Value as Json;

use super::airflow;
use crate::traced::placeholder_text;

/// The calls that give a variable by its name, with a default.
const GETTERS: [&str; 6] = ["var", "env_var", "blueprint_var", "params.get", "var.value.get", "dag_run.conf.get"];

/// The objects of Airflow's that only hold variables.
const SCOPES: [&str; 4] = ["params.", "var.value.", "var.json.", "dag_run.conf."];

/// Which of the conditions that are not known hold.
#[derive(Clone)]
pub(super) enum Branches {
    All,
    /// By its position in the template.
    Only(Option<usize>),
}

/// What a template did with a name that has no value, beside printing it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Use {
    /// With its position among the `if`s, unless it is inside an expression.
    Condition(Option<usize>),
    Loop,
    Call,
    /// Something that could not be followed, such as a comparison outside an `if`.
    Other,
}

/// One run of a template.
pub(super) struct Rendering {
    pub variables: BTreeMap<String, String>,
    given: BTreeMap<String, Value>,
    branches: Branches,
    progress: Mutex<Progress>,
}

#[derive(Default)]
pub(super) struct Progress {
    pub uses: BTreeMap<String, Use>,
    /// Whether each condition that is not known was taken to hold.
    pub decisions: BTreeMap<usize, bool>,
    pub included: BTreeSet<String>,
    /// It used the date of the run, which was not given.
    pub has_assumed_date: bool,
    /// Each unknown value that was made.
    made: Vec<Made>,
}

struct Made {
    name: String,
    /// Something was done with it that we could follow.
    is_followed: bool,
    /// What was done with it gave a value that is known.
    is_settled: bool,
}

/// The number under which all the conditions inside expressions are decided together.
const INLINE_CONDITIONS: usize = 0;

impl Rendering {
    pub(super) fn new(
        variables: BTreeMap<String, String>,
        given: BTreeMap<String, Value>,
        branches: Branches,
    ) -> Arc<Self> {
        Arc::new(Self { variables, given, branches, progress: Mutex::default() })
    }

    pub(super) fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn finish(&self) -> Progress {
        let mut progress = std::mem::take(&mut *self.progress());
        let followed: BTreeSet<&String> = progress.made.iter().filter(|it| it.is_followed).map(|it| &it.name).collect();
        for made in progress.made.iter().filter(|made| !followed.contains(&made.name)) {
            progress.uses.entry(made.name.clone()).or_insert(Use::Other);
        }
        progress
    }

    pub(super) fn note_included(&self, name: String) {
        self.progress().included.insert(name);
    }

    pub(super) fn context(self: &Arc<Self>, environment: &Environment) -> Value {
        let built_in = environment.globals().map(|(name, _)| name.to_owned()).collect();
        Value::from_object(Context { rendering: self.clone(), built_in })
    }

    pub(super) fn add_to(self: &Arc<Self>, environment: &mut Environment) {
        let rendering = self.clone();
        environment.add_function("__mark", move || rendering.progress().made.len());
        let rendering = self.clone();
        environment.add_function("__decide", move |condition: usize, mark: usize, value: Value| {
            rendering.decide(condition, mark, &value)
        });
        for name in ["default", "d"] {
            environment.add_filter(name, |value: Value, given: Rest<ValueOrKwargs>| {
                let values = given.into_values();
                let arguments = Arguments::new(&values);
                let is_unknown = value.downcast_object_ref::<Unknown>().inspect(|unknown| unknown.settle()).is_some();
                let is_absent = is_unknown
                    || value.is_undefined()
                    || (arguments.flag(1, "boolean") == Some(true) && !value.is_true());
                if is_absent { arguments.any(0, "default_value").unwrap_or("".into()) } else { value }
            });
        }
    }

    /// Whether a condition holds. `mark` is how many unknown values had been made before it was worked out.
    fn decide(&self, condition: usize, mark: usize, value: &Value) -> bool {
        let mut progress = self.progress();
        let held = value.downcast_object_ref::<Unknown>().map(|unknown| unknown.number);
        let looked_at: Vec<usize> = (mark..progress.made.len()).chain(held).collect();
        let mut is_unknown = false;
        for number in looked_at {
            let made = &mut progress.made[number];
            if !made.is_settled {
                made.is_followed = true;
                let name = made.name.clone();
                progress.uses.insert(name, Use::Condition(Some(condition)));
                is_unknown = true;
            }
        }
        drop(progress);
        if is_unknown { self.choose(condition) } else { value.is_true() }
    }

    fn choose(&self, condition: usize) -> bool {
        let holds = match self.branches {
            Branches::All => true,
            Branches::Only(chosen) => chosen == Some(condition),
        };
        self.progress().decisions.insert(condition, holds);
        holds
    }

    /// What a dotted path means.
    fn value(self: &Arc<Self>, path: &str) -> Value {
        self.known(path).unwrap_or_else(|| self.unknown(path))
    }

    fn known(self: &Arc<Self>, path: &str) -> Option<Value> {
        // A table of parameters in colline.toml is asked key by key, since the code may give others.
        let is_scope = SCOPES.iter().any(|scope| scope.strip_suffix('.') == Some(path));
        let variable = [path, without_scope(path)].into_iter().find_map(|name| self.variables.get(name));
        let variable = if is_scope { None } else { variable.map(|text| typed(text)) };
        self.given
            .get(path)
            .cloned()
            .or_else(|| airflow::moment(self, path))
            .or(variable)
            .or_else(|| airflow::date_text(self, path))
    }

    fn unknown(self: &Arc<Self>, path: &str) -> Value {
        let mut progress = self.progress();
        progress.made.push(Made { name: without_scope(path).into(), is_followed: false, is_settled: false });
        Value::from_object(Unknown { rendering: self.clone(), path: path.into(), number: progress.made.len() - 1 })
    }
}

fn without_scope(path: &str) -> &str {
    SCOPES.iter().find_map(|scope| path.strip_prefix(scope)).unwrap_or(path)
}

/// A variable's text as a flag, a number, a list or a mapping, where that prints as it was written or not at all.
fn typed(text: &str) -> Value {
    match parse_yaml(text) {
        Ok(json @ Json::Bool(_)) if ["true", "false"].contains(&text.to_lowercase().as_str()) => from_json(&json),
        Ok(Json::Number(number)) if number.to_string() == text => from_json(&Json::Number(number)),
        Ok(json @ (Json::Array(_) | Json::Object(_))) if text.starts_with(['[', '{']) => from_json(&json),
        _ => text.into(),
    }
}

struct Context {
    rendering: Arc<Rendering>,
    built_in: BTreeSet<String>,
}

impl Object for Context {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let name = key.as_str()?;
        if self.built_in.contains(name) || ["caller", "varargs", "kwargs", "loop"].contains(&name) {
            return self.rendering.known(name);
        }
        Some(self.rendering.value(name))
    }

    fn is_true(self: &Arc<Self>) -> bool {
        true
    }
}

/// It must show no variable, since a template can print this.
impl fmt::Debug for Context {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("context")
    }
}

/// A name with no value. Whatever is done with it gives another, and it prints as a placeholder.
struct Unknown {
    rendering: Arc<Rendering>,
    path: String,
    /// Its position among those that were made.
    number: usize,
}

impl Unknown {
    fn note(&self, used: Option<Use>) {
        let mut progress = self.rendering.progress();
        let Some(made) = progress.made.get_mut(self.number) else { return };
        made.is_followed = true;
        let name = made.name.clone();
        progress.uses.extend(used.map(|used| (name, used)));
    }

    /// Says that what it gave stands in its place.
    fn settle(&self) {
        if let Some(made) = self.rendering.progress().made.get_mut(self.number) {
            made.is_followed = true;
            made.is_settled = true;
        }
    }

    fn called(&self, path: &str, given: &[Value]) -> Outcome {
        self.settle();
        let arguments = Arguments::new(given);
        if GETTERS.contains(&path) {
            let name = arguments.required_text(0, "name")?;
            let full = if path == "params.get" { format!("params.{name}") } else { format!("var.value.{name}") };
            let default = arguments.any(1, "default");
            return Ok(self.rendering.known(&full).or(default).unwrap_or_else(|| self.rendering.unknown(&full)));
        }
        // A function of an unknown value is as unknown as that.
        if let Some(unknown) = given.iter().find(|value| value.downcast_object_ref::<Self>().is_some())
            && path.starts_with("macros.")
        {
            return Ok(unknown.clone());
        }
        if let Some(outcome) = airflow::call(path, arguments) {
            return outcome;
        }
        given.iter().filter_map(Value::downcast_object_ref::<Self>).for_each(|unknown| unknown.note(None));
        let result = self.rendering.unknown(path);
        // These only fetch or respell a value, which stands in the SQL as any other does.
        let gives_value =
            ["xcom_pull", "upper", "lower", "strip", "replace", "strftime"].iter().any(|it| path.ends_with(it));
        if let Some(unknown) = result.downcast_object_ref::<Self>() {
            unknown.note(if gives_value { None } else { Some(Use::Call) });
        }
        Ok(result)
    }
}

impl Object for Unknown {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.settle();
        Some(self.rendering.value(&format!("{}.{key}", self.path)))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        self.note(Some(Use::Loop));
        let item = self.rendering.unknown(&format!("{}_item", self.path));
        item.downcast_object_ref::<Self>().inspect(|item| item.note(None));
        Enumerator::Values(vec![item])
    }

    fn is_true(self: &Arc<Self>) -> bool {
        self.note(Some(Use::Condition(None)));
        let holds = matches!(self.rendering.branches, Branches::All);
        self.rendering.progress().decisions.entry(INLINE_CONDITIONS).or_insert(holds);
        holds
    }

    fn call(self: &Arc<Self>, _: &mut State<'_, '_>, arguments: &[Value]) -> Outcome {
        self.called(&self.path, arguments)
    }

    fn call_method(self: &Arc<Self>, _: &mut State<'_, '_>, method: &str, arguments: &[Value]) -> Outcome {
        self.called(&format!("{}.{method}", self.path), arguments)
    }

    fn render(self: &Arc<Self>, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.note(None);
        formatter.write_str(&placeholder_text(without_scope(&self.path)))
    }
}

impl fmt::Debug for Unknown {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&placeholder_text(without_scope(&self.path)))
    }
}
