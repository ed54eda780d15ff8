//! The state of following one file: its scopes, the modules that it imports, and the arms of its conditions.

use std::collections::VecDeque;
use std::rc::Rc;

use colline_graph::{Diagnostic, DiagnosticCode, Text};
use indexmap::IndexMap;
use ruff_text_size::Ranged;
use rustc_hash::FxHashMap;
use serde_json::Value as Json;

use super::airflow::Dag;
use super::calls::{Function, FunctionId};
use super::findings::Findings;
use super::modules::Modules;
use super::texts::Texts;
use super::value::{Unknown, Value};
use crate::rules::FileSettings;
use crate::traced::{Place, Traced, placeholder_text};
use crate::{Estate, stem_of};

/// After about this many steps, and some more for each byte of the file, calls and loops are no longer followed.
const BASE_STEPS: usize = 300_000;
const STEPS_FOR_EACH_BYTE: usize = 20;

/// How deep expressions, calls and imports may be in one another.
const MAX_DEPTH: usize = 1_000;

/// What `__file__` starts with. No real folder is named so.
pub(super) const ROOT: &str = "/\0/";

pub(super) type ScopeId = usize;

pub(super) struct Interpreter<'m> {
    pub estate: &'m Estate,
    pub modules: &'m Modules<'m>,
    pub entry: usize,
    pub settings: FileSettings,
    pub findings: Findings,
    pub context: Context,
    pub scopes: Vec<Scope<'m>>,
    /// The functions of the entry whose definitions have been passed.
    pub defined: VecDeque<Rc<Function<'m>>>,
    /// The functions that are being followed, each with what it has returned so far.
    pub stack: Vec<(FunctionId, Option<Value<'m>>)>,
    /// The scope of each module that has been run.
    loaded: FxHashMap<usize, ScopeId>,
    imports: FxHashMap<(usize, u32, Text), Option<usize>>,
    /// What the open arms have overwritten in the scopes that were there before them.
    journal: Vec<(ScopeId, Text, Option<Value<'m>>)>,
    scopes_before_arm: usize,
    conditions: u32,
    steps_left: usize,
    depth: usize,
}

/// What the code in hand runs as a part of.
#[derive(Clone, Default)]
pub(super) struct Context {
    pub task: Option<Text>,
    pub dag: Option<Rc<Dag>>,
    /// The ids of the open task groups, each with a dot after it.
    pub group: String,
    /// The function that is followed though nothing is known to call it.
    pub uncalled: Option<FunctionId>,
    pub is_conditional: bool,
    /// It is run only for the values that it gives its names.
    pub is_silent: bool,
    pub is_in_model: bool,
}

#[derive(Default)]
pub(super) struct Scope<'m> {
    pub variables: FxHashMap<Text, Value<'m>>,
    /// Where its code looks for other names.
    pub parent: Option<ScopeId>,
    /// The class of an instance, or the first base of a class.
    pub base: Option<ScopeId>,
    /// For a class, its name and that of any base from outside the project.
    pub origin: Text,
    /// The modules of `from … import *`.
    pub stars: Vec<ScopeId>,
    /// The names of `global` and `nonlocal`.
    pub outer_names: Vec<Text>,
}

/// Where some code is, and where its names are.
#[derive(Clone, Copy)]
pub(super) struct Code<'m> {
    pub source: &'m Traced,
    pub module: usize,
    pub scope: ScopeId,
}

impl Code<'_> {
    pub(super) fn place(&self, node: &impl Ranged) -> Place {
        self.source.place_at(node.start().to_usize())
    }
}

type Writes<'m> = IndexMap<(ScopeId, Text), Value<'m>>;

impl<'m> Interpreter<'m> {
    pub(super) fn new(estate: &'m Estate, modules: &'m Modules<'m>, entry: usize, settings: FileSettings) -> Self {
        let bytes = modules.get(entry).file.text.len();
        Self {
            estate,
            modules,
            entry,
            settings,
            findings: Findings::new(modules.name(entry)),
            context: Context::default(),
            scopes: Vec::new(),
            defined: VecDeque::new(),
            stack: Vec::new(),
            loaded: FxHashMap::default(),
            imports: FxHashMap::default(),
            journal: Vec::new(),
            scopes_before_arm: 0,
            conditions: 0,
            steps_left: BASE_STEPS + STEPS_FOR_EACH_BYTE * bytes,
            depth: 0,
        }
    }

    pub(super) fn follow_file(mut self) -> Findings {
        self.run_module(self.entry);
        self.follow_uncalled_functions();
        let module = self.modules.get(self.entry);
        self.findings.fault.clone_from(&module.fault);
        if self.is_spent() && !self.findings.is_empty() {
            let detail = "its calls and loops take too many steps, so not all of them were followed";
            let diagnostic = Diagnostic::of(DiagnosticCode::LimitExceeded, "Python code").with_detail(detail);
            self.findings.fault.get_or_insert(module.file.at(0).report(diagnostic));
        }
        self.findings
    }

    pub(super) fn constant(mut self, name: &str) -> Json {
        self.context.is_silent = true;
        let scope = self.run_module(self.entry);
        self.lookup(scope, name).map_or(Json::Null, |value| value.to_json())
    }

    pub(super) fn spend(&mut self, steps: usize) {
        self.steps_left = self.steps_left.saturating_sub(steps);
    }

    pub(super) fn is_spent(&self) -> bool {
        self.steps_left == 0
    }

    /// Does work that may recurse. There is no result past the limit.
    pub(super) fn deeper<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth == MAX_DEPTH {
            return None;
        }
        self.spend(1);
        self.depth += 1;
        let result = colline_sql::with_stack(|| work(self));
        self.depth -= 1;
        Some(result)
    }

    /// Does some work in a changed context.
    pub(super) fn within<T>(&mut self, change: impl FnOnce(&mut Context), work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.context.clone();
        change(&mut self.context);
        let result = work(self);
        self.context = outer;
        result
    }

    pub(super) fn new_scope(&mut self, scope: Scope<'m>) -> ScopeId {
        self.scopes.push(scope);
        self.scopes.len() - 1
    }

    /// Runs a module once. Only the entry's own statements are findings.
    pub(super) fn run_module(&mut self, module: usize) -> ScopeId {
        if let Some(scope) = self.loaded.get(&module) {
            return *scope;
        }
        let scope = self.new_scope(Scope::default());
        self.loaded.insert(module, scope);
        let parsed = self.modules.get(module);
        let (name, place) = (self.modules.name(module), parsed.file.at(0));
        let is_entry = module == self.entry;
        self.set(scope, "__name__", Value::made(if is_entry { "__main__" } else { stem_of(name) }, &place));
        self.set(scope, "__file__", Value::made(format!("{ROOT}{name}"), &place));
        let is_silent = self.context.is_silent || !is_entry;
        self.within(
            |context| *context = Context { is_silent, ..Context::default() },
            |this| this.run_parts(parsed, module, scope),
        );
        scope
    }

    pub(super) fn imported_module(&mut self, (importer, level): (usize, u32), dotted: &str) -> Option<ScopeId> {
        let modules = self.modules;
        let found = self.imports.entry((importer, level, dotted.into()));
        let module = (*found.or_insert_with(|| modules.imported(importer, level, dotted)))?;
        self.deeper(|this| this.run_module(module))
    }

    /// An imported name's value, if a module of the project gives it one.
    pub(super) fn resolved(&mut self, value: Value<'m>) -> Value<'m> {
        let Value::Unknown(unknown) = &value else { return value };
        let Some(import) = unknown.import else { return value };
        let (module, name) = unknown.origin.rsplit_once('.').unwrap_or(("", &unknown.origin));
        if module.is_empty() && import.1 == 0 {
            return value;
        }
        let found = self.imported_module(import, module).and_then(|scope| self.own_variable(scope, name));
        match found {
            // `from . import a` in a package's own file names itself.
            Some(Value::Unknown(other)) if other.origin == unknown.origin => Value::Unknown(other),
            Some(found) => self.deeper(|this| this.resolved(found)).unwrap_or(value),
            None => value,
        }
    }

    fn own_variable(&self, scope: ScopeId, name: &str) -> Option<Value<'m>> {
        let stars = self.scopes[scope].stars.iter().rev().copied();
        [scope].into_iter().chain(stars).find_map(|scope| self.scopes[scope].variables.get(name).cloned())
    }

    pub(super) fn lookup(&mut self, scope: ScopeId, name: &str) -> Option<Value<'m>> {
        let mut enclosing = std::iter::successors(Some(scope), |scope| self.scopes[*scope].parent);
        let value = enclosing.find_map(|scope| self.own_variable(scope, name))?;
        Some(self.resolved(value))
    }

    /// Gives a name a value, in the scope that its code means. An unknown value is called after it from then on.
    pub(super) fn assign_name(&mut self, scope: ScopeId, name: &str, value: Value<'m>) {
        let value = named(value, name);
        if !self.scopes[scope].outer_names.iter().any(|outer| outer == name) {
            return self.set(scope, name, value);
        }
        let enclosing: Vec<ScopeId> =
            std::iter::successors(self.scopes[scope].parent, |it| self.scopes[*it].parent).collect();
        let holder = enclosing.iter().find(|scope| self.scopes[**scope].variables.contains_key(name));
        self.set(holder.or(enclosing.last()).copied().unwrap_or(scope), name, value);
    }

    pub(super) fn set(&mut self, scope: ScopeId, name: &str, value: Value<'m>) {
        let old = self.scopes[scope].variables.insert(name.into(), value);
        if scope < self.scopes_before_arm {
            self.journal.push((scope, name.into(), old));
        }
    }

    /// Follows both arms of a condition that is not known. Each gives whether the code after the condition can follow it.
    pub(super) fn both_ways(
        &mut self,
        place: &Place,
        if_held: impl FnOnce(&mut Self) -> bool,
        if_not: impl FnOnce(&mut Self) -> bool,
    ) -> bool {
        let condition = self.new_condition();
        let (held_goes_on, held) = self.arm(if_held);
        let (other_goes_on, mut other) = self.arm(if_not);
        if held_goes_on != other_goes_on {
            for ((scope, name), value) in if held_goes_on { held } else { other } {
                self.set(scope, &name, value);
            }
            return true;
        }
        let mut pairs = Vec::new();
        for (key, value) in held {
            let other_value = other.swap_remove(&key);
            pairs.push((key, Some(value), other_value));
        }
        pairs.extend(other.into_iter().map(|(key, value)| (key, None, Some(value))));
        for ((scope, name), if_held, if_not) in pairs {
            let before = self.scopes[scope].variables.get(&name).cloned();
            let merged = match (if_held.or(before.clone()), if_not.or(before)) {
                (Some(if_held), Some(if_not)) => named(self.either(condition, if_held, if_not, place), &name),
                (Some(only), None) | (None, Some(only)) => only,
                (None, None) => continue,
            };
            self.set(scope, &name, merged);
        }
        held_goes_on
    }

    pub(super) fn new_condition(&mut self) -> u32 {
        self.conditions += 1;
        self.conditions
    }

    /// Runs an arm, and takes back what it writes.
    fn arm(&mut self, run: impl FnOnce(&mut Self) -> bool) -> (bool, Writes<'m>) {
        let start = self.journal.len();
        let outer = std::mem::replace(&mut self.scopes_before_arm, self.scopes.len());
        let goes_on = self.within(|context| context.is_conditional = true, run);
        let mut writes = Writes::new();
        for (scope, name, old) in self.journal.split_off(start).into_iter().rev() {
            let variables = &mut self.scopes[scope].variables;
            let written = match old {
                Some(old) => variables.insert(name.clone(), old),
                None => variables.remove(&name),
            };
            if let Some(written) = written {
                writes.entry((scope, name)).or_insert(written);
            }
        }
        self.scopes_before_arm = outer;
        (goes_on, writes)
    }

    /// What a value is after a condition that is not known.
    pub(super) fn either(&mut self, condition: u32, if_held: Value<'m>, if_not: Value<'m>, place: &Place) -> Value<'m> {
        match (&if_held, &if_not) {
            (Value::Text(_), Value::Text(_) | Value::Unknown(_)) | (Value::Unknown(_), Value::Text(_)) => {
                let texts = [&if_held, &if_not].map(|value| self.to_texts(value, place));
                self.spend((texts[0].bytes() + texts[1].bytes()) / 64);
                Texts::either(condition, &texts[0], &texts[1]).into()
            }
            (Value::Frame(a), Value::Frame(b)) if Rc::ptr_eq(a, b) => if_held,
            (Value::Frame(_), Value::Frame(_)) => Self::changed_frame([&if_held, &if_not]).unwrap_or(if_held),
            // A string that may be missing is not used while it is.
            (Value::Text(text), Value::None) | (Value::None, Value::Text(text)) => Value::Text(text.clone()),
            (Value::List(a), Value::List(b)) => {
                let (longer, shorter) = if a.items.len() < b.items.len() { (b, a) } else { (a, b) };
                let is_extension = longer.items.iter().zip(&shorter.items).all(|(a, b)| a.equals(b) != Some(false));
                if is_extension { Value::List(longer.clone()) } else { Value::unknown("list") }
            }
            (Value::Dict(a), Value::Dict(b)) if Rc::ptr_eq(a, b) => if_held,
            (Value::Dict(_), Value::Dict(_)) => {
                self.spend(if_held.weight() * if_not.weight() / 64);
                let mut entries = if_not.entries().to_vec();
                for (key, value) in if_held.entries() {
                    let other = key.constant().and_then(|key| if_not.get(key)).cloned();
                    let merged =
                        other.and_then(|other| self.deeper(|it| it.either(condition, value.clone(), other, place)));
                    entries.push((key.clone(), merged.unwrap_or(value.clone())));
                }
                Value::dict(entries)
            }
            (Value::None | Value::Bool(_) | Value::Integer(_), Value::None | Value::Bool(_) | Value::Integer(_)) => {
                if if_held.equals(&if_not) == Some(true) {
                    if_held
                } else {
                    Value::unknown("value")
                }
            }
            (Value::None | Value::Bool(_) | Value::Integer(_), _) => if_not,
            _ => if_held,
        }
    }

    /// A value as it stands in a string. One that is not known is its variable's value, or else a placeholder.
    pub(super) fn to_texts(&self, value: &Value<'m>, place: &Place) -> Texts {
        let name = match value {
            Value::Text(texts) => return texts.clone(),
            Value::Integer(number) => return Traced::made(number.to_string(), place).into(),
            Value::Bool(flag) => return Traced::made(if *flag { "True" } else { "False" }, place).into(),
            Value::None => return Traced::made("None", place).into(),
            Value::Unknown(unknown) => &unknown.name,
            _ => "value",
        };
        if let Some(given) = self.variable(name) {
            return Traced::made(given, place).into();
        }
        let detail = format!("{name} is not constant; give it a value with --var {name}=VALUE");
        Traced::placeholder(name, place, missing_value(detail)).into()
    }

    /// The value that the user has given a name.
    pub(super) fn variable(&self, name: &str) -> Option<&str> {
        let variables = &self.settings.settings.variables;
        let in_any_case =
            || variables.iter().find(|(other, _)| other.eq_ignore_ascii_case(name)).map(|(_, value)| value);
        variables.get(name).or_else(in_any_case).map(String::as_str)
    }

    /// A setting that the program reads as it runs. Its default stands for it, and that is said.
    pub(super) fn setting(&self, name: &str, default: Option<&Value<'m>>, place: &Place) -> Value<'m> {
        if let Some(given) = self.variable(name) {
            return Value::made(given, place);
        }
        match default.and_then(Value::texts) {
            Some(texts) if !texts.first().is_blank() => {
                texts.map(|text| Some(text.clone().with_doubt(place, assumed_default(name)))).into()
            }
            _ => Unknown::new("setting").called(name).into(),
        }
    }
}

fn missing_value(detail: String) -> Diagnostic {
    Diagnostic::of(DiagnosticCode::MissingVariable, "SQL in Python").with_detail(detail)
}

pub(super) fn assumed_default(name: &str) -> Diagnostic {
    let detail = format!("{name} is taken to have its default; to settle that, give --var {name}=VALUE");
    missing_value(detail).with_reference(placeholder_text(name))
}

/// An unknown value that has no better name takes that of its variable.
pub(super) fn named<'m>(value: Value<'m>, name: &str) -> Value<'m> {
    match &value {
        Value::Unknown(unknown) if unknown.origin != "setting" && unknown.name != name => {
            Unknown::clone(unknown).called(name).into()
        }
        _ => value,
    }
}
