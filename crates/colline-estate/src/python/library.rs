//! The functions of Python and its usual libraries that constants, paths and settings pass through.

use super::calls::Call;
use super::interpreter::{Interpreter, ROOT};
use super::texts::Texts;
use super::value::{Unknown, Value};
use crate::traced::Traced;

/// The longest `range` that is looped over.
const MAX_RANGE: i64 = 1_000;

/// Each gives its first argument back, as far as the SQL or the path in it goes.
const UNCHANGING: [&str; 16] = [
    "str",
    "text",
    "SQL",
    "Template",
    "from_string",
    "dedent",
    "cleandoc",
    "abspath",
    "realpath",
    "normpath",
    "fspath",
    "col",
    "to_column",
    "closing",
    "deepcopy",
    "tqdm",
];

/// Each only shows its arguments.
const SHOWING: [&str; 12] = [
    "print",
    "pprint",
    "debug",
    "info",
    "warn",
    "warning",
    "error",
    "exception",
    "critical",
    "echo",
    "add_argument",
    "display",
];

pub(super) fn parent_path(path: &Traced) -> Traced {
    path.slice(0..path.as_str().trim_end_matches('/').rfind('/').unwrap_or(0))
}

impl<'m> Interpreter<'m> {
    pub(super) fn library_call(&mut self, callee: &Unknown<'m>, call: &Call<'m>) -> Option<Value<'m>> {
        let (name, place) = (callee.last(), &call.place);
        let first = call.positional.first();
        let is_built_in = callee.origin == name;
        if let Some(setting) = self.read_setting(callee, call) {
            return Some(setting);
        }
        Some(match (name, first) {
            _ if SHOWING.contains(&name) || name.ends_with("Error") || name.ends_with("Exception") => {
                call.values()
                    .filter_map(Value::texts)
                    .flat_map(Texts::iter)
                    .for_each(|text| self.findings.note_use(text));
                Value::None
            }
            ("str", Some(number @ Value::Integer(_))) => Value::Text(self.to_texts(number, place)),
            (_, Some(value @ (Value::Text(_) | Value::Unknown(_) | Value::List(_)))) if UNCHANGING.contains(&name) => {
                value.clone()
            }
            ("Identifier", Some(_)) => {
                let quoted =
                    |part| self.to_texts(part, place).map(|text| Some(Traced::compose("\"{}\"", &[text], place)));
                let parts: Vec<Traced> =
                    call.positional.iter().filter_map(quoted).map(|it| it.first().clone()).collect();
                // A placeholder is only seen as one outside quotes.
                let is_constant = call.positional.iter().all(|part| part.constant().is_some());
                if is_constant { Traced::join(&parts, ".").into() } else { call.positional.last()?.clone() }
            }
            ("Literal" | "Placeholder", _) if callee.comes_from(&["psycopg", "psycopg2"]) => Value::made("?", place),
            ("Path" | "PurePath", Some(_)) => self.join_paths(&call.positional, place),
            ("join", Some(_)) if callee.comes_from(&["path"]) => self.join_paths(&call.positional, place),
            ("dirname", Some(Value::Text(path))) => path.map(|path| Some(parent_path(path))).into(),
            ("open", Some(path)) if is_built_in || callee.comes_from(&["io", "codecs"]) => {
                Value::File(self.to_texts(path, place))
            }
            // The URL's scheme tells the engine. Nothing else of it is kept, since it can hold a password.
            ("create_engine" | "create_async_engine", Some(Value::Text(url))) => {
                let scheme = url.first().as_str().split([':', '+']).next().unwrap_or_default();
                callee.member(scheme).member("engine").unimported().into()
            }
            ("partial", Some(function @ Value::Function(_))) => function.clone(),
            _ if is_built_in => return built_in(name, call),
            _ => return None,
        })
    }

    /// An environment variable, a widget, or a variable of Airflow's or Spark's.
    fn read_setting(&mut self, callee: &Unknown<'m>, call: &Call<'m>) -> Option<Value<'m>> {
        let name = call.argument(0, &["key", "name"])?.constant()?;
        let default = call.argument(1, &["default", "default_var", "defaultValue"]);
        let is_widget = callee.comes_from(&["widgets"]);
        match callee.last() {
            "text" | "dropdown" | "combobox" if is_widget => {
                let default = default.and_then(Value::constant).filter(|default| !default.is_empty());
                self.findings.widgets.extend(default.map(|default| (name.into(), default.into())));
                Some(Value::None)
            }
            "get" | "getArgument" if is_widget || callee.origin == "getArgument" => {
                let default = self.findings.widgets.get(name).map(|default| Value::made(default.as_str(), &call.place));
                Some(self.setting(name, default.as_ref(), &call.place))
            }
            "getenv" => Some(self.setting(name, default, &call.place)),
            "get" | "var" if callee.comes_from(&["environ", "Variable", "conf", "context", "evaluator"]) => {
                Some(self.setting(name, default, &call.place))
            }
            _ => None,
        }
    }

    /// The text of a SQL file. No other file is opened.
    pub(super) fn read_file(&mut self, paths: &Texts, module: usize) -> Value<'m> {
        let texts = paths.map(|path| self.sql_file(path.as_str(), module));
        texts.map_or_else(|| Value::unknown("file.sql"), Value::Text)
    }

    pub(super) fn sql_file(&mut self, path: &str, module: usize) -> Option<Traced> {
        self.spend(100);
        let from_root = path.strip_prefix(ROOT).and_then(|path| crate::joined("", path));
        let name = self.modules.sql_file(module, from_root.as_deref().unwrap_or(path))?;
        let file = self.estate.open(&name).ok()?;
        self.findings.files.insert(name);
        Some(file.whole())
    }
}

fn built_in<'m>(name: &str, call: &Call<'m>) -> Option<Value<'m>> {
    let first = call.positional.first();
    Some(match name {
        "list" | "tuple" | "set" | "sorted" | "frozenset" => Value::list(first.map_or(Some(Vec::new()), Value::items)?),
        "dict" if first.is_none_or(|first| matches!(first, Value::Dict(_))) => {
            let named =
                call.keywords.iter().map(|(key, value)| (Value::made(key.as_str(), &call.place), value.clone()));
            Value::dict(first.map_or(&[][..], Value::entries).iter().cloned().chain(named).collect())
        }
        "range" => match call.positional[..] {
            [Value::Integer(end)] if end <= MAX_RANGE => Value::list((0..end).map(Value::Integer).collect()),
            [Value::Integer(start), Value::Integer(end)] if end.saturating_sub(start) <= MAX_RANGE => {
                Value::list((start..end).map(Value::Integer).collect())
            }
            _ => return None,
        },
        "enumerate" if call.values().count() == 1 => Value::list(
            (0..).zip(first?.items()?).map(|(number, item)| Value::list(vec![Value::Integer(number), item])).collect(),
        ),
        "zip" => {
            let lists: Vec<Vec<Value>> = call.positional.iter().map(Value::items).collect::<Option<_>>()?;
            let row = |position: usize| Value::list(lists.iter().map(|list| list[position].clone()).collect());
            Value::list((0..lists.iter().map(Vec::len).min()?).map(row).collect())
        }
        "len" => Value::unknown("length"),
        _ => return None,
    })
}
