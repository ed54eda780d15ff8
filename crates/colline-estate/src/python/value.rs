//! What a Python expression is known to be. No value changes: a method that would is an assignment to its receiver.

use std::rc::Rc;

use colline_graph::Text;
use serde_json::Value as Json;

use super::airflow::Dag;
use super::calls::Function;
use super::frames::Frame;
use super::interpreter::ScopeId;
use super::texts::Texts;
use crate::traced::{Place, Traced};

/// A value that holds more values than this, at any depth, is not known.
const MAX_WEIGHT: usize = 5_000;

/// How much of the start of an unknown value's origin is kept.
const MAX_ORIGIN_BYTES: usize = 160;

#[derive(Clone)]
pub(super) enum Value<'m> {
    None,
    Bool(bool),
    Integer(i64),
    /// A string or a path.
    Text(Texts),
    /// A list, a tuple or a set.
    List(Rc<Weighed<Value<'m>>>),
    Dict(Rc<Weighed<(Value<'m>, Value<'m>)>>),
    Function(Rc<Function<'m>>),
    Class(ScopeId),
    Instance(ScopeId),
    /// An open file, by its path.
    File(Texts),
    Frame(Rc<Frame>),
    Dag(Rc<Dag>),
    Unknown(Rc<Unknown<'m>>),
}

pub(super) struct Weighed<T> {
    pub items: Vec<T>,
    weight: usize,
}

/// A value that comes from outside, such as a connection, an argument or an imported function.
#[derive(Clone)]
pub(super) struct Unknown<'m> {
    /// The dotted names that led to it, as in `psycopg2.connect.cursor`.
    pub origin: Text,
    /// What its placeholder is called.
    pub name: Text,
    /// Those of the call that gave it. One that has no name is under its position.
    pub arguments: Vec<(Text, Value<'m>)>,
    /// If it may be a module of the project's or a name in one: the importer, and the dots before the name.
    pub import: Option<(usize, u32)>,
    weight: usize,
}

impl<'m> Unknown<'m> {
    pub(super) fn new(origin: impl Into<Text>) -> Self {
        let origin: Text = origin.into();
        let name = origin.rsplit('.').next().unwrap_or_default().into();
        Self { origin, name, arguments: Vec::new(), import: None, weight: 1 }
    }

    pub(super) fn member(&self, name: &str) -> Self {
        let start = &self.origin[..self.origin.floor_char_boundary(MAX_ORIGIN_BYTES)];
        Self {
            import: self.import,
            ..Self::new(if start.is_empty() { name.into() } else { format!("{start}.{name}") })
        }
    }

    pub(super) fn called(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    /// As `import` gives it to a module. `level` counts the dots before its name.
    pub(super) fn imported(self, importer: usize, level: u32) -> Self {
        Self { import: Some((importer, level)), ..self }
    }

    /// As a value that is made from an imported name, and is no such name itself.
    pub(super) fn unimported(self) -> Self {
        Self { import: None, ..self }
    }

    pub(super) fn with_arguments(mut self, arguments: Vec<(Text, Value<'m>)>) -> Self {
        let weight = 1 + arguments.iter().map(|(_, value)| value.weight()).sum::<usize>();
        if weight <= MAX_WEIGHT {
            self.arguments = arguments;
            self.weight = weight;
        }
        self
    }

    pub(super) fn argument(&self, name: &str) -> Option<&Value<'m>> {
        self.arguments.iter().rfind(|(key, _)| key == name).map(|(_, value)| value)
    }

    /// The last name of its origin.
    pub(super) fn last(&self) -> &str {
        self.origin.rsplit('.').next().unwrap_or_default()
    }

    /// Whether any name of its origin is one of these.
    pub(super) fn comes_from(&self, names: &[&str]) -> bool {
        self.origin.split('.').any(|part| names.contains(&part))
    }
}

impl<'m> From<Unknown<'m>> for Value<'m> {
    fn from(unknown: Unknown<'m>) -> Self {
        Self::Unknown(Rc::new(unknown))
    }
}

impl From<Traced> for Value<'_> {
    fn from(text: Traced) -> Self {
        Self::Text(text.into())
    }
}

impl From<Option<Texts>> for Value<'_> {
    fn from(texts: Option<Texts>) -> Self {
        texts.map_or_else(|| Self::unknown("text"), Self::Text)
    }
}

impl<'m> Value<'m> {
    pub(super) fn unknown(origin: impl Into<Text>) -> Self {
        Unknown::new(origin).into()
    }

    pub(super) fn made(text: impl Into<String>, place: &Place) -> Self {
        Traced::made(text, place).into()
    }

    pub(super) fn list(items: Vec<Self>) -> Self {
        let weight = 1 + items.iter().map(Self::weight).sum::<usize>();
        if weight > MAX_WEIGHT { Self::unknown("list") } else { Self::List(Rc::new(Weighed { items, weight })) }
    }

    /// Of the entries that have one key, the last value stands in the place of the first.
    pub(super) fn dict(entries: Vec<(Self, Self)>) -> Self {
        let weight = 1 + entries.iter().map(|(key, value)| key.weight() + value.weight()).sum::<usize>();
        if weight > MAX_WEIGHT {
            return Self::unknown("dict");
        }
        let mut items: Vec<(Self, Self)> = Vec::with_capacity(entries.len());
        let mut positions = rustc_hash::FxHashMap::default();
        for (key, value) in entries {
            let position =
                key.constant().map_or(items.len(), |name| *positions.entry(Text::from(name)).or_insert(items.len()));
            match items.get_mut(position) {
                Some(earlier) => earlier.1 = value,
                None => items.push((key, value)),
            }
        }
        Self::Dict(Rc::new(Weighed { items, weight }))
    }

    pub(super) fn weight(&self) -> usize {
        match self {
            Self::List(list) => list.weight,
            Self::Dict(dict) => dict.weight,
            Self::Unknown(unknown) => unknown.weight,
            _ => 1,
        }
    }

    pub(super) fn texts(&self) -> Option<&Texts> {
        if let Self::Text(texts) = self { Some(texts) } else { None }
    }

    pub(super) fn constant(&self) -> Option<&str> {
        self.texts()?.constant()
    }

    /// What a loop over it takes.
    pub(super) fn items(&self) -> Option<Vec<Self>> {
        match self {
            Self::List(list) => Some(list.items.clone()),
            Self::Dict(dict) => Some(dict.items.iter().map(|(key, _)| key.clone()).collect()),
            _ => None,
        }
    }

    /// Its items if it is a list, or else itself.
    pub(super) fn one_or_many(&self) -> Vec<Self> {
        if let Self::List(list) = self { list.items.clone() } else { vec![self.clone()] }
    }

    pub(super) fn entries(&self) -> &[(Self, Self)] {
        if let Self::Dict(dict) = self { &dict.items } else { &[] }
    }

    /// The value of a dict under this key, unless that is `None`.
    pub(super) fn get(&self, key: &str) -> Option<&Self> {
        let (_, value) = self.entries().iter().find(|(other, _)| other.constant() == Some(key))?;
        if matches!(value, Self::None) { None } else { Some(value) }
    }

    /// There is no answer if it is not known.
    pub(super) fn is_true(&self) -> Option<bool> {
        match self {
            Self::None => Some(false),
            Self::Bool(flag) => Some(*flag),
            Self::Integer(number) => Some(*number != 0),
            Self::Text(texts) => Some(!texts.constant()?.is_empty()),
            Self::List(list) => Some(!list.items.is_empty()),
            Self::Dict(dict) => Some(!dict.items.is_empty()),
            Self::Unknown(_) | Self::Frame(_) => None,
            _ => Some(true),
        }
    }

    /// There is no answer if it is not known.
    pub(super) fn equals(&self, other: &Self) -> Option<bool> {
        match (self, other) {
            (Self::Unknown(_), _) | (_, Self::Unknown(_)) => None,
            (Self::None, Self::None) => Some(true),
            (Self::None, _) | (_, Self::None) => Some(false),
            (Self::Bool(a), Self::Bool(b)) => Some(a == b),
            (Self::Integer(a), Self::Integer(b)) => Some(a == b),
            _ => Some(self.constant()? == other.constant()?),
        }
    }

    /// What is not constant is null, but for the result of a call, and a name in capitals such as an enum's member.
    pub(super) fn to_json(&self) -> Json {
        match self {
            Self::Bool(flag) => (*flag).into(),
            Self::Integer(number) => (*number).into(),
            Self::Text(texts) => texts.first().as_str().into(),
            Self::List(list) => list.items.iter().map(Self::to_json).collect(),
            Self::Dict(dict) => {
                dict.items.iter().filter_map(|(key, value)| Some((key.constant()?, value.to_json()))).collect()
            }
            Self::Unknown(unknown) if !unknown.arguments.is_empty() => {
                unknown.arguments.iter().map(|(key, value)| (key.as_str(), value.to_json())).collect()
            }
            Self::Unknown(unknown) if !unknown.last().contains(char::is_lowercase) => unknown.last().into(),
            _ => Json::Null,
        }
    }
}
