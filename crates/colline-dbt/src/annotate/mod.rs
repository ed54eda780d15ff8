//! Writes descriptions and tags into a property file. It only ever adds text, so comments and layout stay as they are.

mod edit;
mod mentions;

use colline_graph::Text;
use colline_graph::query::Inherited;
use serde_json::{Value as Json, json};

use self::edit::Editor;
use colline_yaml::Tree;

pub use self::mentions::{Mention, column_mentions, names_columns};
use crate::load::parse_yaml;

/// What one model's columns are to be given.
pub struct Annotated<'a> {
    pub name: &'a str,
    pub is_snapshot: bool,
    /// Its contract lists every column, so no entry may be added.
    pub has_contract: bool,
    pub columns: Vec<(&'a Text, &'a Inherited)>,
}

/// A property file's new text, and the names of what had to be left out because an anchor or an alias shares it.
/// A file that is not there yet has no text.
pub fn annotate_yaml(text: &str, models: &[Annotated]) -> Result<(String, Vec<String>), String> {
    let (mark, body) = text.split_at(if text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 });
    let body = if body.trim().is_empty() { "version: 2\n" } else { body };
    let tree = Tree::parse(body).map_err(|fault| fault.to_string())?;
    let mut wanted = json!({});
    for model in models {
        // People list a snapshot under `models:` too.
        let is_under_models = tree.get("models").and_then(|list| list.named(model.name)).is_some();
        let section = if model.is_snapshot && !is_under_models { "snapshots" } else { "models" };
        let entries = tree.get(section).and_then(|list| list.named(model.name)?.get("columns"));
        let mut columns = Vec::new();
        for (name, given) in &model.columns {
            let entry = entries.and_then(|entries| entries.named(name));
            if entry.is_some() || !model.has_contract {
                columns.push(column_entry(name, given, entry));
            }
        }
        if !columns.is_empty() {
            let listed = wanted[section].as_array().into_iter().flatten().cloned();
            wanted[section] = listed.chain([json!({"name": model.name, "columns": columns})]).collect();
        }
    }
    let mut editor = Editor::new(body);
    editor.merge(&tree, &wanted, "");
    let (edited, skipped) = editor.finish();
    let parsed =
        |text: &str| parse_yaml(text).map_err(|error| format!("it is not valid YAML, at line {}", error.place.0));
    if !keeps_all(&parsed(body)?, &parsed(&edited).unwrap_or_default()) {
        return Err("its layout is one that colline cannot add to safely".into());
    }
    Ok((if edited == body { text.into() } else { [mark, &edited].concat() }, skipped))
}

fn column_entry(name: &str, given: &Inherited, known: Option<&Tree>) -> Json {
    let mut entry = json!({"name": name});
    if let Some(description) = &given.description {
        // dbt renders a description as a template.
        let is_template = crate::context::is_template(description);
        entry["description"] =
            if is_template { format!("{{% raw %}}{description}{{% endraw %}}") } else { description.to_string() }
                .into();
    }
    let flags: serde_json::Map<String, Json> = given.flags.iter().map(|key| (key.to_string(), true.into())).collect();
    for (key, value, is_empty) in
        [("tags", json!(given.tags), given.tags.is_empty()), ("meta", flags.into(), given.flags.is_empty())]
    {
        // Before dbt 1.10 these stood beside `config`, and dbt refuses a column that has them in both places.
        match known.and_then(|known| known.get(key)) {
            _ if is_empty => {}
            Some(_) => entry[key] = value,
            None => entry["config"][key] = value,
        }
    }
    entry
}

/// Whether `new` says all that `old` does.
fn keeps_all(old: &Json, new: &Json) -> bool {
    match (old, new) {
        (Json::Object(old), Json::Object(new)) => {
            old.iter().all(|(key, old)| new.get(key).is_some_and(|new| keeps_all(old, new)))
        }
        (Json::Array(old), Json::Array(new)) => {
            old.len() <= new.len() && old.iter().zip(new).all(|(old, new)| keeps_all(old, new))
        }
        (Json::String(only), Json::Array(new)) => new.first().is_some_and(|first| first == only),
        (Json::Null, _) => true,
        _ => old == new || *old == "",
    }
}
