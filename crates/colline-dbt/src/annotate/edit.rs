//! Adds to a YAML text whatever it lacks of some value, in the style of what is around.

use std::ops::Range;

use serde_json::{Map, Value as Json};

use colline_yaml::{Tree, Value};

pub(super) struct Editor<'t> {
    text: &'t str,
    /// Each is some text, and the range that it takes the place of. The range is empty unless it holds an empty value.
    edits: Vec<(Range<usize>, String)>,
    skipped: Vec<String>,
}

impl<'t> Editor<'t> {
    pub(super) fn new(text: &'t str) -> Self {
        Self { text, edits: Vec::new(), skipped: Vec::new() }
    }

    /// The new text, and the names of the items that could not be added to.
    pub(super) fn finish(mut self) -> (String, Vec<String>) {
        // Of two additions at one place, the inner one was made first, and must come first.
        self.edits.sort_by_key(|(range, _)| range.start);
        let line_end = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        let mut edited = String::new();
        let mut copied = 0;
        for (range, text) in &self.edits {
            edited += &self.text[copied..range.start.max(copied)];
            edited += &text.replace('\n', line_end);
            copied = range.end.max(copied);
        }
        (edited + &self.text[copied..], self.skipped)
    }

    /// `name` is that of the item which `tree` is in, for saying what was skipped.
    pub(super) fn merge(&mut self, tree: &Tree, wanted: &Json, name: &str) {
        let has_shared_items = matches!(tree.value, Value::List(_))
            && tree.children().iter().any(|item| item.is_shared && item.children().is_empty());
        if tree.is_shared || tree.get("<<").is_some() || (has_shared_items && wanted[0].is_object()) {
            if !Self::has_all(tree, wanted) {
                self.skipped.push(name.into());
            }
            return;
        }
        match (&tree.value, wanted) {
            (Value::Map(_), Json::Object(entries)) => self.merge_entries(tree, entries, name),
            (Value::List(_), Json::Array(items)) => self.merge_items(tree, items, name),
            (Value::Text(text), Json::String(_)) if text.is_empty() => {
                self.edits.push((tree.range.clone(), flow(wanted)))
            }
            // One tag may stand with no list around it.
            (Value::Text(only), Json::Array(items)) => {
                let all = [Json::from(only.as_str())].into_iter().chain(items.iter().cloned());
                self.edits.push((tree.range.clone(), flow(&all.collect())));
            }
            _ => {}
        }
    }

    /// What an alias stands for is taken to be enough where a text is wanted.
    fn has_all(tree: &Tree, wanted: &Json) -> bool {
        match wanted {
            Json::Object(entries) => {
                entries.iter().all(|(key, value)| tree.get(key).is_some_and(|own| Self::has_all(own, value)))
            }
            Json::Array(items) => items.iter().all(|item| {
                item["name"].as_str().and_then(|name| tree.named(name)).is_some_and(|own| Self::has_all(own, item))
            }),
            _ => true,
        }
    }

    fn merge_entries(&mut self, map: &Tree, wanted: &Map<String, Json>, name: &str) {
        let indent = map.children().first().map_or(0, |key| self.column(key.range.start));
        let mut missing = Map::new();
        for (key, value) in wanted {
            match map.entry(key) {
                None => _ = missing.insert(key.clone(), value.clone()),
                Some((own_key, own)) if matches!(own.value, Value::Null) && !own.is_shared => {
                    self.fill(own_key, own, value, (!map.is_flow).then_some(indent));
                }
                Some((_, own)) => self.merge(own, value, name),
            }
        }
        if map.is_flow {
            return self
                .append_in_flow(map, missing.iter().map(|(key, value)| format!("{}: {}", scalar(key), flow(value))));
        }
        // A description belongs right under its name, and anything else at the end.
        if let Some((_, own_name)) = map.entry("name")
            && let Some(description) = missing.shift_remove("description")
        {
            let at = self.line_end(own_name.range.end);
            let first_here = self.edits.iter().position(|(range, _)| range.start == at).unwrap_or(self.edits.len());
            self.edits.insert(first_here, (at..at, format!("\n{:indent$}description: {}", "", flow(&description))));
        }
        if !missing.is_empty() {
            self.insert_line_after(map.range.end, block(&missing.into(), indent));
        }
    }

    /// Gives a key that has no value one. `indent` is the key's, unless it is between braces.
    fn fill(&mut self, key: &Tree, null: &Tree, wanted: &Json, indent: Option<usize>) {
        let colon = key.range.end + self.text[key.range.end..].find(':').map_or(0, |at| at + 1);
        match indent {
            _ if !null.range.is_empty() => self.edits.push((null.range.clone(), flow(wanted))),
            Some(indent) if !is_inline(wanted) => self.insert_line_after(colon, block(wanted, indent + 2)),
            _ => self.edits.push((colon..colon, format!(" {}", flow(wanted)))),
        }
    }

    fn merge_items(&mut self, list: &Tree, wanted: &[Json], name: &str) {
        let mut missing = Vec::new();
        for item in wanted {
            let item_name = item["name"].as_str();
            match item_name.and_then(|item_name| Some((item_name, list.named(item_name)?))) {
                Some((item_name, own)) => self.merge(own, item, format!("{name}.{item_name}").trim_start_matches('.')),
                None => missing.push(item.clone()),
            }
        }
        if list.is_flow {
            self.append_in_flow(list, missing.iter().map(flow));
        } else if let (Some(first), false) = (list.children().first(), missing.is_empty()) {
            let dash = self.text[..first.range.start].rfind('-').unwrap_or(0);
            self.insert_line_after(list.range.end, block(&missing.into(), self.column(dash)));
        }
    }

    fn append_in_flow(&mut self, collection: &Tree, items: impl Iterator<Item = String>) {
        let items: Vec<String> = items.collect();
        if items.is_empty() {
            return;
        }
        let (at, comma) = match collection.children().last() {
            Some(last) => (last.range.end, ", "),
            None => (collection.range.start + 1, ""),
        };
        self.edits.push((at..at, format!("{comma}{}", items.join(", "))));
    }

    fn insert_line_after(&mut self, offset: usize, lines: String) {
        let at = self.line_end(offset);
        self.edits.push((at..at, lines));
    }

    fn line_end(&self, offset: usize) -> usize {
        self.text[offset..].find(['\r', '\n']).map_or(self.text.len(), |length| offset + length)
    }

    fn column(&self, offset: usize) -> usize {
        offset - self.text[..offset].rfind('\n').map_or(0, |at| at + 1)
    }
}

/// A text, in quotes unless every reader of YAML takes it for that text.
fn scalar(text: &str) -> String {
    let is_plain = text.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && !text.ends_with(' ')
        && text.chars().all(|letter| letter.is_alphanumeric() || " _.-/()'".contains(letter))
        && !["y", "n", "yes", "no", "on", "off", "true", "false", "null"].contains(&&*text.to_lowercase());
    if is_plain { text.into() } else { Json::from(text).to_string() }
}

fn flow(value: &Json) -> String {
    match value {
        Json::String(text) => scalar(text),
        Json::Array(items) => format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", ")),
        Json::Object(entries) => {
            let entries: Vec<String> =
                entries.iter().map(|(key, value)| format!("{}: {}", scalar(key), flow(value))).collect();
            format!("{{{}}}", entries.join(", "))
        }
        other => other.to_string(),
    }
}

/// Whether a value goes on its key's line.
fn is_inline(value: &Json) -> bool {
    !value.is_object() && !value[0].is_object()
}

/// The lines of a mapping or a list, each after a line's end.
fn block(value: &Json, indent: usize) -> String {
    let start = format!("\n{:indent$}", "");
    let after_key =
        |value: &Json| if is_inline(value) { format!(" {}", flow(value)) } else { block(value, indent + 2) };
    match value {
        Json::Object(entries) => {
            entries.iter().map(|(key, value)| format!("{start}{}:{}", scalar(key), after_key(value))).collect()
        }
        Json::Array(items) => {
            items.iter().map(|item| format!("{start}- {}", block(item, indent + 2).trim_start())).collect()
        }
        other => format!("{start}{}", flow(other)),
    }
}
