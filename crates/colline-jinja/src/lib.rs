//! minijinja, made to behave as Python's Jinja does, and YAML as Python reads it. Nothing here knows what a model is.

mod arguments;
mod blocks;
mod containers;
mod dates;
mod filters;
mod json;
mod patterns;
mod prepare;
mod strings;
mod yaml;

pub use arguments::Arguments;
pub use blocks::{Block, blocks};
use colline_graph::Notation;
pub use containers::{data_copy, dict, frozen, list, own, pairs};
pub use dates::{Moment, datetime_function};
pub use json::{from_json, to_json, to_json_text};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::ValueKind;
use minijinja::{AutoEscape, Environment, Error, ErrorKind, State, Value};
pub use patterns::{re_flag, re_function};
pub use prepare::{CALLEE_FILTER, Prepared, parameters};
pub use yaml::{YamlError, parse_yaml};

/// About how many instructions one template may run.
pub const MAX_TEMPLATE_STEPS: u64 = 5_000_000;

/// The longest text that a template may make.
pub const MAX_TEXT_BYTES: usize = 64 << 20;

pub type Outcome = Result<Value, Error>;

pub fn failure(cause: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidOperation, cause.into())
}

/// An error's cause, without its place.
pub fn cause(error: &Error) -> String {
    match (error.kind(), error.detail()) {
        (ErrorKind::OutOfFuel, _) => format!("it was stopped after {MAX_TEMPLATE_STEPS} steps"),
        (ErrorKind::InvalidOperation, Some(detail)) => Notation::Jinja.describe(detail),
        (kind, Some(detail)) => format!("{kind}: {}", Notation::Jinja.describe(detail)),
        (kind, None) => kind.to_string(),
    }
}

pub fn environment() -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_debug(false);
    environment.set_fuel(Some(MAX_TEMPLATE_STEPS));
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_syntax(syntax());
    environment.set_unknown_method_callback(method);
    environment.remove_global("debug");
    filters::add(&mut environment);
    environment
}

fn syntax() -> SyntaxConfig {
    static SYNTAX: std::sync::LazyLock<SyntaxConfig> =
        std::sync::LazyLock::new(|| SyntaxConfig::builder().keep_trailing_newline(true).build().unwrap_or_default());
    SYNTAX.clone()
}

/// Python's methods, on values that are not our own lists and dicts.
fn method(state: &mut State, value: &Value, name: &str, arguments: &[Value]) -> Outcome {
    if let Some(outcome) = value.as_str().and_then(|text| strings::method(text, name, Arguments::new(arguments))) {
        return outcome;
    }
    match value.kind() {
        // A value that has no name yet, as in `text.split('.').pop()`, has no other holder to see a change.
        ValueKind::Seq | ValueKind::Iterable | ValueKind::Map if containers::is_plain(value) => {
            containers::method(state, &own(state, value.clone())?, name, arguments)
        }
        _ => minijinja_contrib::pycompat::unknown_method_callback(state, value, name, arguments),
    }
}
