//! dbt's `Relation`.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use colline_graph::Text;
use minijinja::value::{DynObject, Enumerator, Object};
use minijinja::{ErrorKind, State, Value};

use colline_jinja::{Arguments, Outcome, dict};

const PARTS: [&str; 3] = ["database", "schema", "identifier"];

/// A table's name. Each array is of the database, the schema and the identifier.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Relation {
    pub parts: [Option<String>; 3],
    pub is_quoted: [bool; 3],
    pub is_left_out: [bool; 3],
    pub quote: char,
    pub is_view: bool,
    /// What SQL has in place of its name: a file, or a query of some of its rows.
    pub printed_as: Option<String>,
}

impl Relation {
    pub(crate) fn new(adapter: &crate::adapter::Adapter, parts: [Option<String>; 3], is_quoted: [bool; 3]) -> Self {
        Self {
            parts,
            is_quoted,
            is_left_out: [!adapter.has_databases, false, false],
            quote: adapter.quote,
            is_view: false,
            printed_as: None,
        }
    }

    pub(crate) fn identifier(&self) -> &str {
        self.parts[2].as_deref().unwrap_or_default()
    }

    fn shown(&self) -> impl Iterator<Item = (&str, bool)> {
        let parts = (0..3).filter(|at| !self.is_left_out[*at]);
        parts.filter_map(|at| Some((self.parts[at].as_deref().filter(|part| !part.is_empty())?, self.is_quoted[at])))
    }

    /// The parts as a catalog lists them.
    pub(crate) fn name(&self) -> Vec<Text> {
        self.shown().map(|(part, _)| part.trim_matches(['"', '`']).into()).collect()
    }

    /// Equal for the names of one table.
    pub(crate) fn key(&self) -> String {
        self.name().join(".").to_lowercase()
    }

    /// What a template passed as a relation: one of ours, or the text that one printed as.
    pub(super) fn key_of(value: &Value) -> String {
        value
            .downcast_object_ref::<Self>()
            .map_or_else(|| value.to_string().trim().replace(['"', '`'], "").to_lowercase(), Self::key)
    }

    /// The relation with what the arguments say of each part.
    fn with(&self, arguments: Arguments, change: impl Fn(&mut Self, usize, Value)) -> Self {
        let mut changed = self.clone();
        for (at, value) in PARTS.iter().enumerate().filter_map(|(at, part)| Some((at, arguments.any(at, part)?))) {
            change(&mut changed, at, value);
        }
        changed
    }

    pub(super) fn with_parts(&self, arguments: Arguments) -> Self {
        self.with(arguments, |relation, at, value| relation.parts[at] = (!value.is_none()).then(|| value.to_string()))
    }
}

impl fmt::Display for Relation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(text) = &self.printed_as {
            return formatter.write_str(text);
        }
        for (at, (part, is_quoted)) in self.shown().enumerate() {
            // A stand-in for a profile's name, or for an environment variable, can hold anything.
            let needs_quotes = part.contains(['{', '-', ' ']) && !part.contains(self.quote);
            let quote = if is_quoted || needs_quotes { self.quote.to_string() } else { String::new() };
            write!(formatter, "{}{quote}{part}{quote}", if at > 0 { "." } else { "" })?;
        }
        Ok(())
    }
}

/// It is a mapping, as dbt's is: packages test that to tell a relation from a string.
impl Object for Relation {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let part = |at: usize| Value::from(self.parts[at].clone());
        let by_part = |value: &dyn Fn(usize) -> Value| dict(PARTS.into_iter().zip((0..3).map(value)));
        Some(match key.as_str()? {
            "database" | "project" | "catalog" => part(0),
            "schema" | "dataset" => part(1),
            "identifier" | "name" | "table" => part(2),
            "type" => if self.is_view { "view" } else { "table" }.into(),
            "is_view" => self.is_view.into(),
            "is_table" => (!self.is_view).into(),
            "is_cte" | "is_materialized_view" | "is_dynamic_table" => false.into(),
            "metadata" => dict([("type", "BaseRelation".into())]),
            "path" => by_part(&part),
            "quote_policy" => by_part(&|at| self.is_quoted[at].into()),
            "include_policy" => by_part(&|at| (!self.is_left_out[at]).into()),
            _ => return None,
        })
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::NonEnumerable
    }

    fn call_method(self: &Arc<Self>, _: &mut State<'_, '_>, name: &str, arguments: &[Value]) -> Outcome {
        let arguments = Arguments::new(arguments);
        Ok(Value::from_object(match name {
            // This is how a model opts out of the filter of its batch.
            "render" if self.printed_as.as_ref().is_some_and(|text| text.starts_with('(')) => {
                return Ok(Self { printed_as: None, ..(**self).clone() }.to_string().into());
            }
            "render" | "render_limited" | "__str__" => return Ok(self.to_string().into()),
            "get" => return Ok(self.get_value(&arguments.required(0, "key")?).or(arguments.any(1, "default")).into()),
            "include" => self.with(arguments, |relation, at, value| relation.is_left_out[at] = !value.is_true()),
            "quote" => self.with(arguments, |relation, at, value| relation.is_quoted[at] = value.is_true()),
            "replace_path" => self.with_parts(arguments),
            "incorporate" => {
                let path = arguments.by_name("path").unwrap_or_default();
                let given = |at: usize| path.get_attr(PARTS[at]).ok().filter(|part| !part.is_undefined());
                let parts =
                    [0, 1, 2].map(|at| given(at).map_or(self.parts[at].clone(), |part| part.as_str().map(Into::into)));
                Self { parts, ..(**self).clone() }
            }
            "without_identifier" => {
                Self { parts: [self.parts[0].clone(), self.parts[1].clone(), None], ..(**self).clone() }
            }
            "information_schema" => Self {
                parts: [self.parts[0].clone(), Some("information_schema".into()), arguments.text(0, "view_name")],
                is_quoted: [self.is_quoted[0], false, false],
                ..(**self).clone()
            },
            _ => return Err(ErrorKind::UnknownMethod.into()),
        }))
    }

    fn custom_cmp(self: &Arc<Self>, other: &DynObject) -> Option<Ordering> {
        Some(self.key().cmp(&other.downcast_ref::<Self>()?.key()))
    }

    fn render(self: &Arc<Self>, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
