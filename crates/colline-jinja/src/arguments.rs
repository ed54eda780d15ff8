use minijinja::{Error, Value};

use super::{failure, pairs};

/// A call's arguments, each of which may be given by position or by name.
#[derive(Clone, Copy)]
pub struct Arguments<'a> {
    pub positional: &'a [Value],
    named: Option<&'a Value>,
}

impl<'a> Arguments<'a> {
    pub fn new(values: &'a [Value]) -> Self {
        match values.split_last() {
            Some((named, positional)) if named.is_kwargs() => Self { positional, named: Some(named) },
            _ => Self { positional: values, named: None },
        }
    }

    pub fn named(self) -> Vec<(Value, Value)> {
        self.named.map(pairs).unwrap_or_default()
    }

    pub fn by_name(self, name: &str) -> Option<Value> {
        self.named?.as_object()?.get_value_by_str(name)
    }

    /// The argument, even if it is `None`.
    pub fn any(self, position: usize, name: &str) -> Option<Value> {
        self.positional.get(position).cloned().or_else(|| self.by_name(name))
    }

    pub fn get(self, position: usize, name: &str) -> Option<Value> {
        self.any(position, name).filter(|value| !value.is_none() && !value.is_undefined())
    }

    pub fn required(self, position: usize, name: &str) -> Result<Value, Error> {
        self.any(position, name).ok_or_else(|| failure(format!("the argument `{name}` is missing")))
    }

    pub fn text(self, position: usize, name: &str) -> Option<String> {
        self.get(position, name).map(|value| value.to_string())
    }

    pub fn required_text(self, position: usize, name: &str) -> Result<String, Error> {
        self.required(position, name).map(|value| value.to_string())
    }

    pub fn integer(self, position: usize, name: &str) -> Option<i64> {
        self.get(position, name)?.as_i64()
    }

    pub fn flag(self, position: usize, name: &str) -> Option<bool> {
        self.get(position, name).map(|value| value.is_true())
    }
}
