//! JavaScript's own functions and methods, and the project's includes.

use indexmap::IndexMap;

use super::machine::{Machine, ScopeId, Value, Within};
use crate::traced::{Place, SourceFile, Traced};
use crate::{folder_of, has_extension, joined};

const NATIVES: [&str; 23] = [
    "Array",
    "Boolean",
    "JSON",
    "Number",
    "Object",
    "String",
    "console",
    "parseInt",
    "require",
    "dataform",
    "publish",
    "declare",
    "operate",
    "assert",
    "ctx",
    "ref",
    "resolve",
    "self",
    "when",
    "incremental",
    "name",
    "schema",
    "database",
];

impl Machine<'_> {
    /// A name that no code in scope declares: a file of `includes`, or something built in.
    pub(super) fn global(&mut self, name: &str) -> Value {
        if let Some(exports) = self.require(&format!("{}includes/{name}.js", self.root)) {
            return exports;
        }
        if NATIVES.contains(&name) { Value::Native(name.into()) } else { Value::unknown(name) }
    }

    /// What a file exports. It runs the first time that it is asked for.
    fn require(&mut self, name: &str) -> Option<Value> {
        if let Some(exports) = self.modules.get(name) {
            return exports.clone();
        }
        self.modules.insert(name.into(), None);
        let file = self.estate.open(name).ok()?;
        self.files.insert(name.into());
        let exports = if has_extension(name, &["json"]) {
            self.value_of(&serde_json::from_str(&file.text).ok()?, &file.at(0))
        } else {
            let was_in_definition = std::mem::replace(&mut self.compiling.is_in_definition, false);
            let exports = self.run_file(&file);
            self.compiling.is_in_definition = was_in_definition;
            exports
        };
        self.modules.insert(name.into(), Some(exports.clone()));
        Some(exports)
    }

    /// Gives what it exports.
    pub(super) fn run_file(&mut self, file: &std::sync::Arc<SourceFile>) -> Value {
        let exports = self.object(IndexMap::new());
        let module = self.object(IndexMap::from([("exports".into(), exports.clone())]));
        let scope = self.new_scope(None);
        self.scopes[scope].variables.extend([("module".into(), module.clone()), ("exports".into(), exports)]);
        self.run_source(file.whole(), scope);
        self.member(&module, "exports", &file.at(0))
    }

    pub(super) fn run_source(&mut self, source: Traced, scope: ScopeId) {
        if let Some(code) = self.parse(source) {
            self.run_all(code.tree.root_node(), Within { code: &code, scope });
        }
    }

    pub(super) fn library_call(&mut self, name: &str, arguments: &[Value], place: &Place) -> Option<Value> {
        let text = |text: &str| Value::from(Traced::made(text, place));
        Some(match (name, arguments.first()?) {
            _ if name.starts_with("console.") => Value::Undefined,
            (_, unknown @ Value::Unknown(_)) => unknown.clone(),
            ("require", path) => {
                let path = path.as_str()?;
                let folder =
                    if path.starts_with('.') { folder_of(&place.file.name).to_owned() } else { self.root.clone() };
                let name = joined(&folder, path)?;
                let mut names = [name.clone(), format!("{name}.js"), format!("{name}/index.js")].into_iter();
                let exports = names
                    .find_map(|name| if has_extension(&name, &["js", "json"]) { self.require(&name) } else { None });
                exports.unwrap_or(Value::unknown(path))
            }
            ("JSON.parse", json) => self.value_of(&serde_json::from_str(json.as_str()?).ok()?, place),
            ("JSON.stringify", value) => text(&self.data_of(value).to_string()),
            ("String", value) => self.print(value, place).into(),
            ("Boolean", value) => Value::Bool(value.is_true()?),
            ("Number" | "parseInt", value) => Value::Number(self.print(value, place).as_str().trim().parse().ok()?),
            ("Array.isArray", value) => Value::Bool(matches!(value, Value::List(_))),
            ("Object.freeze", value) | ("Array.from", value @ Value::List(_)) => value.clone(),
            ("Object.assign", Value::Object(target)) => {
                for source in &arguments[1..] {
                    let entries = if let Value::Object(source) = source {
                        self.objects[*source].clone()
                    } else {
                        IndexMap::new()
                    };
                    self.spend(entries.len());
                    self.objects[*target].extend(entries);
                }
                Value::Object(*target)
            }
            ("Object.keys" | "Object.values" | "Object.entries", Value::Object(object)) => {
                let item = |this: &mut Self, (key, value): (String, Value)| match name {
                    "Object.keys" => text(&key),
                    "Object.values" => value,
                    _ => this.list(vec![text(&key), value]),
                };
                let items = self.objects[*object].clone().into_iter().map(|entry| item(self, entry)).collect();
                self.list(items)
            }
            _ => return None,
        })
    }

    pub(super) fn text_method(&mut self, text: &Traced, name: &str, arguments: &[Value], place: &Place) -> Value {
        self.spend(text.len() / 16);
        let whole = text.as_str();
        let offset = |position: usize, usual: usize| match arguments.get(position) {
            Some(Value::Number(number)) if *number < 0.0 => (whole.len() as f64 + number) as usize,
            Some(Value::Number(number)) => *number as usize,
            _ => usual,
        };
        match (name, arguments.first().and_then(Value::as_str)) {
            ("concat", _) => self.join(&[&[text.clone().into()], arguments].concat(), "", place),
            ("toUpperCase", _) => text.with_case(str::make_ascii_uppercase).into(),
            ("toLowerCase", _) => text.with_case(str::make_ascii_lowercase).into(),
            ("trim", _) => text.trimmed().into(),
            ("toString", _) => text.clone().into(),
            _ if !text.is_certain() => Value::unknown(name),
            ("slice" | "substring", _) => text.slice(offset(0, 0)..offset(1, whole.len())).into(),
            ("includes", Some(part)) => Value::Bool(whole.contains(part)),
            ("startsWith", Some(part)) => Value::Bool(whole.starts_with(part)),
            ("endsWith", Some(part)) => Value::Bool(whole.ends_with(part)),
            ("split", Some(separator)) => {
                self.list(whole.split(separator).map(|part| text.part(part).into()).collect())
            }
            ("replace" | "replaceAll", Some(old)) if let Some(Value::Text(new)) = arguments.get(1) => {
                let end =
                    if name == "replace" { whole.find(old).map_or(0, |start| start + old.len()) } else { whole.len() };
                let replaced = text.slice(0..end).replace(old, new);
                replaced.map_or(Value::unknown(name), |start| Traced::join([&start, &text.from(end)], "").into())
            }
            _ => Value::unknown(name),
        }
    }

    pub(super) fn list_method(&mut self, list: usize, name: &str, arguments: &[Value], place: &Place) -> Value {
        if name == "push" {
            self.lists[list].extend_from_slice(arguments);
            self.spend(arguments.len());
            return Value::Number(self.lists[list].len() as f64);
        }
        let items = self.lists[list].clone();
        self.spend(items.len());
        match (name, arguments.first()) {
            ("join", separator) => self.join(&items, separator.and_then(Value::as_str).unwrap_or(","), place),
            ("concat", _) => {
                self.list(items.into_iter().chain(arguments.iter().flat_map(|more| self.one_or_many(more))).collect())
            }
            ("flat", _) => self.list(items.iter().flat_map(|item| self.one_or_many(item)).collect()),
            ("includes", Some(wanted)) => Value::Bool(items.iter().any(|item| item.equals(wanted, true) == Some(true))),
            ("slice", _) => {
                let bound = |position: usize, usual: usize| match arguments.get(position) {
                    Some(Value::Number(number)) => {
                        ((if *number < 0.0 { items.len() as f64 + number } else { *number }) as usize).min(items.len())
                    }
                    _ => usual,
                };
                self.list(items.get(bound(0, 0)..bound(1, items.len())).unwrap_or_default().to_vec())
            }
            ("reduce", Some(function)) => {
                let mut items = arguments.get(1).cloned().into_iter().chain(items);
                let first = items.next().unwrap_or(Value::Undefined);
                items.fold(first, |so_far, item| self.call(function, vec![so_far, item], name, place))
            }
            ("map" | "flatMap" | "forEach" | "filter" | "find" | "some" | "every", Some(function)) => {
                let mut results = Vec::new();
                for (index, item) in items.iter().enumerate() {
                    let result = self.call(
                        function,
                        vec![item.clone(), Value::Number(index as f64), Value::List(list)],
                        name,
                        place,
                    );
                    match name {
                        "map" | "forEach" => results.push(result),
                        "flatMap" => results.extend(self.one_or_many(&result)),
                        _ if self.holds(&result, place) => results.push(item.clone()),
                        _ => {}
                    }
                }
                match name {
                    "find" => results.into_iter().next().unwrap_or(Value::Undefined),
                    "some" => Value::Bool(!results.is_empty()),
                    "every" => Value::Bool(results.len() == items.len()),
                    _ => self.list(results),
                }
            }
            // The order of a list changes no lineage.
            ("sort" | "reverse", _) => Value::List(list),
            _ => Value::unknown(name),
        }
    }
}
