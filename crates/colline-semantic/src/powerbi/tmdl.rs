//! A semantic model's files, as one kind of tree: TMDL, which nests by indentation, and the JSON of `model.bim`.

use serde_json::Value as Json;

use crate::sql::At;

/// Far deeper than any model's objects.
const MAX_DEPTH: usize = 30;

const FENCE: &str = "```";

/// A line such as `measure Total = SUM(...)` or `dataType: string`, with the lines that are indented under it.
#[derive(Default)]
pub(super) struct Object {
    pub kind: String,
    pub name: String,
    /// What follows its `=` or its `:`.
    pub value: String,
    pub at: At,
    pub description: Option<String>,
    pub children: Vec<Object>,
}

impl Object {
    pub(super) fn all(&self, kind: &'static str) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(move |child| child.kind.eq_ignore_ascii_case(kind))
    }

    pub(super) fn value_of(&self, kind: &'static str) -> Option<&str> {
        Some(&self.all(kind).next()?.value)
    }

    /// A property that is a name, without its quotes.
    pub(super) fn name_in(&self, kind: &'static str) -> Option<String> {
        let value = self.value_of(kind)?;
        Some(match value.chars().next() {
            Some('\'') => take_name(value, "").0,
            Some('"') => value.trim_matches('"').replace("\"\"", "\""),
            _ => value.into(),
        })
    }
}

/// The name that a text starts with, and the rest. One with no quotes ends at any of `stops`.
pub(super) fn take_name<'t>(text: &'t str, stops: &str) -> (String, &'t str) {
    let Some(quoted) = text.strip_prefix('\'') else {
        let end = text.find(|letter| stops.contains(letter)).unwrap_or(text.len());
        return (text[..end].trim().into(), &text[end..]);
    };
    let mut end = 0;
    while let Some(found) = quoted[end..].find('\'') {
        end += found;
        if !quoted[end + 1..].starts_with('\'') {
            return (quoted[..end].replace("''", "'"), quoted[end + 1..].trim_start());
        }
        end += 2;
    }
    (quoted.into(), "")
}

struct Line<'t> {
    offset: usize,
    level: usize,
    /// Without the space around it.
    text: &'t str,
}

fn lines(text: &str) -> Vec<Line<'_>> {
    let spaces = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let first_indented = text.lines().find(|line| line.starts_with([' ', '\t']) && !line.trim().is_empty());
    let width = first_indented.map_or(0, spaces);
    let mut offset = 0;
    let mut lines = Vec::new();
    for line in text.split_inclusive('\n') {
        let level = spaces(line).checked_div(width).unwrap_or(line.len() - line.trim_start_matches('\t').len());
        if !line.trim().is_empty() {
            lines.push(Line { offset: offset + line.len() - line.trim_start().len(), level, text: line.trim() });
        }
        offset += line.len();
    }
    lines
}

/// The file as one object, or the cause of a fault and its offset.
pub(super) fn parse(text: &str, file: usize) -> Result<Object, (&'static str, usize)> {
    let lines = lines(text);
    // Each of the objects that may still get children, with the level that those are at.
    let mut open = vec![(0, Object::default())];
    let mut description: Vec<&str> = Vec::new();
    let mut next = 0;
    while let Some(line) = lines.get(next) {
        next += 1;
        if let Some(words) = line.text.strip_prefix("///") {
            description.push(words.trim());
            continue;
        }
        let (kind, rest) =
            line.text.split_at(line.text.find(|letter: char| !letter.is_alphanumeric()).unwrap_or(line.text.len()));
        if kind.is_empty() || open.len() > MAX_DEPTH {
            return Err(("a line is neither an object nor a property", line.offset));
        }
        let (name, rest) = take_name(rest.trim_start(), "=:");
        let mut object = Object { kind: kind.into(), name, at: At { file, offset: line.offset }, ..Object::default() };
        if !description.is_empty() {
            object.description = Some(std::mem::take(&mut description).join("\n"));
        }
        object.value = rest.get(1..).unwrap_or_default().trim().into();
        if rest.starts_with('=') {
            // An object's properties are one level in, and its expression is two.
            let least = line.level + if object.name.is_empty() { 1 } else { 2 };
            let is_fenced = object.value == FENCE;
            let is_part = |line: &&Line| if is_fenced { line.text != FENCE } else { line.level >= least };
            let body: Vec<&str> = lines[next..].iter().take_while(is_part).map(|line| line.text).collect();
            next += body.len() + usize::from(is_fenced);
            if next > lines.len() {
                return Err(("an expression does not end", line.offset));
            }
            object.value = format!("{}\n{}", if is_fenced { "" } else { &object.value }, body.join("\n")).trim().into();
        }
        close_down_to(&mut open, line.level);
        open.push((line.level + 1, object));
    }
    close_down_to(&mut open, 0);
    Ok(open.swap_remove(0).1)
}

fn close_down_to(open: &mut Vec<(usize, Object)>, level: usize) {
    while let Some((_, closed)) = open.pop_if(|(inner_level, _)| *inner_level > level) {
        if let Some((_, parent)) = open.last_mut() {
            parent.children.push(closed);
        }
    }
}

/// A value of `model.bim`, where a text of several lines is a list.
fn text_of(json: &Json) -> String {
    match json {
        Json::String(text) => text.clone(),
        Json::Array(lines) => lines.iter().filter_map(Json::as_str).collect::<Vec<_>>().join("\n"),
        Json::Bool(flag) => flag.to_string(),
        _ => String::new(),
    }
}

/// What TMDL would say of an object of `model.bim`. It is placed at the first mention of its name after its parent's.
pub(super) fn from_json(kind: &str, json: &Json, text: &str, mut at: At) -> Object {
    let name = text_of(&json["name"]);
    let is_placed = ["table", "column", "measure", "partition"].contains(&kind);
    if is_placed && let Some(found) = text[at.offset..].find(&format!("\"name\": {}", json["name"])) {
        at.offset += found;
    }
    let value = match kind {
        _ if !json.is_object() => text_of(json),
        "partition" => text_of(&json["source"]["type"]),
        "tablePermission" => text_of(&json["filterExpression"]),
        _ => text_of(&json["expression"]),
    };
    let description = json.get("description").map(text_of);
    let mut object = Object { kind: kind.into(), name, value, at, description, children: Vec::new() };
    for (key, value) in json.as_object().into_iter().flatten() {
        match value {
            Json::Array(items) if items.iter().all(Json::is_object) => {
                let singular = if key == "hierarchies" { "hierarchy" } else { key.trim_end_matches('s') };
                object.children.extend(items.iter().map(|item| from_json(singular, item, text, at)));
            }
            _ if key == "expression" => {}
            _ => object.children.push(from_json(key, value, text, at)),
        }
    }
    object
}
