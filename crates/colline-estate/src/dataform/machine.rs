//! The values and the state of working out a project's JavaScript.
//!
//! Only strings, lists, objects and plain functions are followed, within a number of steps. Nothing reaches a file, a clock
//! or a network. Whatever else the code does is unknown, and a placeholder with a diagnostic where it enters the SQL.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::rc::Rc;

use colline_graph::{Diagnostic, DiagnosticCode};
use indexmap::IndexMap;
use serde_json::Value as Json;
use tree_sitter::{Node, Parser, Tree};

use super::actions::{Action, Compiling};
use crate::Estate;
use crate::traced::{MAX_MADE_BYTES, Place, Traced};

/// For one file, or one query.
const MAX_STEPS: usize = 2_000_000;
const MAX_DEPTH: usize = 400;

/// How deep lists and objects are printed.
const MAX_PRINTED_DEPTH: usize = 8;

pub(super) const SUBJECT: &str = "JavaScript";

pub(super) type ScopeId = usize;

#[derive(Clone)]
pub(super) enum Value {
    Undefined,
    Null,
    Bool(bool),
    Number(f64),
    Text(Rc<Traced>),
    /// By its position among the machine's.
    List(usize),
    Object(usize),
    Function(Rc<Function>),
    /// One of JavaScript's or Dataform's own, by its dotted name.
    Native(Rc<str>),
    /// What `publish` and its kin give.
    Action(usize),
    /// With the name of what could not be worked out.
    Unknown(Rc<str>),
}

pub(super) struct Function {
    pub code: Rc<Code>,
    pub range: Range<usize>,
    pub scope: ScopeId,
}

/// Some JavaScript, parsed.
pub(super) struct Code {
    pub source: Traced,
    pub tree: Tree,
}

/// Some code, and where its names are.
#[derive(Clone, Copy)]
pub(super) struct Within<'c> {
    pub code: &'c Rc<Code>,
    pub scope: ScopeId,
}

#[derive(Default)]
pub(super) struct Scope {
    pub variables: BTreeMap<String, Value>,
    pub parent: Option<ScopeId>,
    /// It is that of a block or a loop, and not of a function or a file.
    pub is_block: bool,
}

pub(super) struct Machine<'e> {
    pub estate: &'e Estate,
    /// The project's folder, which is empty or ends in `/`.
    pub root: String,
    pub config: Json,
    pub lists: Vec<Vec<Value>>,
    pub objects: Vec<IndexMap<String, Value>>,
    pub scopes: Vec<Scope>,
    /// What each file that has been asked for exports, if it is there.
    pub modules: BTreeMap<String, Option<Value>>,
    pub files: BTreeSet<String>,
    pub actions: Vec<Action>,
    /// The positions of the actions, by their names.
    pub actions_by_name: BTreeMap<String, Vec<usize>>,
    pub compiling: Compiling,
    /// What could not be worked out since these were last taken.
    pub doubts: Vec<Diagnostic>,
    parser: Parser,
    steps_left: usize,
    depth: usize,
}

impl Within<'_> {
    pub(super) fn place(&self, node: Node) -> Place {
        self.code.source.place_at(node.start_byte())
    }

    pub(super) fn text(&self, node: Node) -> &str {
        self.code.source.as_str().get(node.byte_range()).unwrap_or_default()
    }
}

impl From<Traced> for Value {
    fn from(text: Traced) -> Self {
        if text.len() > MAX_MADE_BYTES { Self::unknown("a very long text") } else { Self::Text(Rc::new(text)) }
    }
}

impl Value {
    pub(super) fn unknown(name: &str) -> Self {
        Self::Unknown(name.into())
    }

    pub(super) fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text.as_str()) } else { None }
    }

    /// There is no answer if it is not known.
    pub(super) fn is_true(&self) -> Option<bool> {
        match self {
            Self::Undefined | Self::Null => Some(false),
            Self::Bool(flag) => Some(*flag),
            Self::Number(number) => Some(*number != 0.0 && !number.is_nan()),
            Self::Text(text) => Some(text.len() > 0),
            Self::Unknown(_) => None,
            _ => Some(true),
        }
    }

    /// There is no answer if it is not known.
    pub(super) fn equals(&self, other: &Self, is_strict: bool) -> Option<bool> {
        Some(match (self, other) {
            (Self::Unknown(_), _) | (_, Self::Unknown(_)) => return None,
            (Self::Text(a), Self::Text(b)) if !a.is_certain() || !b.is_certain() => return None,
            (Self::Text(a), Self::Text(b)) => a.as_str() == b.as_str(),
            (Self::Undefined, Self::Undefined) | (Self::Null, Self::Null) => true,
            (Self::Undefined | Self::Null, Self::Undefined | Self::Null) => !is_strict,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Number(a), Self::Number(b)) => a == b,
            (Self::Text(text), Self::Number(number)) | (Self::Number(number), Self::Text(text)) => {
                !is_strict && text.as_str().parse() == Ok(*number)
            }
            (Self::List(a), Self::List(b)) | (Self::Object(a), Self::Object(b)) => a == b,
            _ => false,
        })
    }
}

impl<'e> Machine<'e> {
    pub(super) fn new(estate: &'e Estate, root: String, config: Json) -> Self {
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_javascript::LANGUAGE.into()).expect("the grammar suits the parser's version");
        Self {
            estate,
            root,
            config,
            lists: Vec::new(),
            objects: Vec::new(),
            scopes: Vec::new(),
            modules: BTreeMap::new(),
            files: BTreeSet::new(),
            actions: Vec::new(),
            actions_by_name: BTreeMap::new(),
            compiling: Compiling::default(),
            doubts: Vec::new(),
            parser,
            steps_left: MAX_STEPS,
            depth: 0,
        }
    }

    /// Code with a fault gives a doubt, and the statements around the fault still run.
    pub(super) fn parse(&mut self, source: Traced) -> Option<Rc<Code>> {
        let tree = self.parser.parse(source.as_str(), None)?;
        let mut faulty = tree.root_node();
        if faulty.has_error() {
            while let Some(inner) = children(faulty).into_iter().find(Node::has_error) {
                faulty = inner;
            }
            let diagnostic =
                Diagnostic::of(DiagnosticCode::InvalidSource, SUBJECT).with_detail("it cannot be parsed here");
            self.doubts.push(source.place_at(faulty.start_byte()).report(diagnostic));
        }
        Some(Rc::new(Code { source, tree }))
    }

    pub(super) fn start_afresh(&mut self) {
        self.steps_left = MAX_STEPS;
    }

    pub(super) fn spend(&mut self, steps: usize) {
        self.steps_left = self.steps_left.saturating_sub(steps);
    }

    pub(super) fn is_spent(&self) -> bool {
        self.steps_left == 0
    }

    /// Does one step, which may recurse. There is no result past the limits.
    pub(super) fn step<T>(&mut self, place: impl FnOnce() -> Place, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.is_spent() || self.depth == MAX_DEPTH {
            self.steps_left = 0;
            self.doubt(format!("it was stopped after {MAX_STEPS} steps, or {MAX_DEPTH} levels"), &place());
            return None;
        }
        self.steps_left -= 1;
        self.depth += 1;
        let result = colline_sql::with_stack(|| work(self));
        self.depth -= 1;
        Some(result)
    }

    pub(super) fn doubt(&mut self, detail: String, place: &Place) {
        if self.doubts.iter().all(|doubt| doubt.detail.as_deref() != Some(&detail)) {
            self.doubts
                .push(place.report(Diagnostic::of(DiagnosticCode::UnrenderedTemplate, SUBJECT).with_detail(detail)));
        }
    }

    /// A condition that is not known is taken to hold, and that is said.
    pub(super) fn holds(&mut self, condition: &Value, place: &Place) -> bool {
        if let Value::Unknown(name) = condition {
            self.doubt(format!("a condition on {name} could not be worked out, and is taken to hold"), place);
        }
        condition.is_true().unwrap_or(true)
    }

    pub(super) fn new_scope(&mut self, parent: Option<ScopeId>) -> ScopeId {
        self.scopes.push(Scope { parent, ..Scope::default() });
        self.scopes.len() - 1
    }

    pub(super) fn holder_of(&self, name: &str, scope: ScopeId) -> Option<ScopeId> {
        std::iter::successors(Some(scope), |scope| self.scopes[*scope].parent)
            .find(|scope| self.scopes[*scope].variables.contains_key(name))
    }

    pub(super) fn list(&mut self, items: Vec<Value>) -> Value {
        self.spend(items.len());
        self.lists.push(items);
        Value::List(self.lists.len() - 1)
    }

    pub(super) fn object(&mut self, entries: IndexMap<String, Value>) -> Value {
        self.spend(entries.len());
        self.objects.push(entries);
        Value::Object(self.objects.len() - 1)
    }

    /// Its items if it is a list, or else itself.
    pub(super) fn one_or_many(&self, value: &Value) -> Vec<Value> {
        if let Value::List(list) = value { self.lists[*list].clone() } else { vec![value.clone()] }
    }

    pub(super) fn print(&mut self, value: &Value, place: &Place) -> Traced {
        self.print_to_depth(value, place, MAX_PRINTED_DEPTH)
    }

    fn print_to_depth(&mut self, value: &Value, place: &Place, depth: usize) -> Traced {
        let name = match value {
            Value::Text(text) => {
                self.spend(text.len() / 16);
                return Traced::clone(text);
            }
            Value::Undefined => return Traced::made("undefined", place),
            Value::Null => return Traced::made("null", place),
            Value::Bool(flag) => return Traced::made(flag.to_string(), place),
            Value::Number(number) => return Traced::made(number.to_string(), place),
            Value::List(list) if depth > 0 && !self.is_spent() => {
                let items = self.lists[*list].clone();
                return self.print_all(&items, ",", place, depth - 1);
            }
            Value::Unknown(name) | Value::Native(name) => &**name,
            _ => "an object",
        };
        let diagnostic = Diagnostic::of(DiagnosticCode::UnrenderedTemplate, SUBJECT);
        Traced::placeholder(
            name,
            place,
            diagnostic.with_detail(format!("{name} could not be worked out without running it")),
        )
    }

    pub(super) fn join(&mut self, items: &[Value], separator: &str, place: &Place) -> Value {
        self.print_all(items, separator, place, MAX_PRINTED_DEPTH).into()
    }

    fn print_all(&mut self, items: &[Value], separator: &str, place: &Place, depth: usize) -> Traced {
        let mut text = Traced::made("", place);
        for (position, item) in items.iter().enumerate() {
            self.spend(1 + separator.len() / 16);
            if position > 0 {
                text.push_str(separator);
            }
            text.push(&self.print_to_depth(item, place, depth));
            if text.len() > MAX_MADE_BYTES {
                break;
            }
        }
        text
    }

    pub(super) fn value_of(&mut self, json: &Json, place: &Place) -> Value {
        match json {
            Json::Null => Value::Null,
            Json::Bool(flag) => Value::Bool(*flag),
            Json::Number(number) => Value::Number(number.as_f64().unwrap_or_default()),
            Json::String(text) => Traced::made(text.as_str(), place).into(),
            Json::Array(items) => {
                let items = items.iter().map(|item| self.value_of(item, place)).collect();
                self.list(items)
            }
            Json::Object(entries) => {
                let entries = entries.iter().map(|(key, value)| (key.clone(), self.value_of(value, place))).collect();
                self.object(entries)
            }
        }
    }

    /// What is not data is null.
    pub(super) fn data_of(&mut self, value: &Value) -> Json {
        self.data_to_depth(value, MAX_PRINTED_DEPTH)
    }

    fn data_to_depth(&mut self, value: &Value, depth: usize) -> Json {
        self.spend(1);
        match value {
            Value::Bool(flag) => (*flag).into(),
            Value::Number(number) => (*number).into(),
            Value::Text(text) => {
                self.spend(text.len() / 16);
                text.as_str().into()
            }
            _ if depth == 0 || self.is_spent() => Json::Null,
            Value::List(list) => {
                self.lists[*list].clone().iter().map(|item| self.data_to_depth(item, depth - 1)).collect()
            }
            Value::Object(object) => self.objects[*object]
                .clone()
                .into_iter()
                .map(|(key, value)| (key, self.data_to_depth(&value, depth - 1)))
                .collect(),
            _ => Json::Null,
        }
    }
}

/// The named children of a node, without comments.
pub(super) fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| child.kind() != "comment").collect()
}
