//! The `[[files]]` rules of `colline.toml`.

use std::collections::BTreeMap;
use std::sync::Arc;

use colline_sql::{Dialect, Settings};
use regex::Regex;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::Value as Json;

/// How the files that match a pattern are read. In its other values, `{name}` stands for what the pattern matched.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FileRule {
    path: Pattern,
    table: Option<String>,
    #[serde(default, deserialize_with = "dialect_by_name")]
    dialect: Option<Dialect>,
    #[serde(alias = "default-database")]
    default_database: Option<String>,
    #[serde(alias = "default-schema")]
    default_schema: Option<String>,
    jinja: Option<bool>,
    #[serde(default, alias = "vars", deserialize_with = "texts_by_name")]
    var: BTreeMap<String, String>,
    #[serde(default)]
    skip: bool,
}

/// Reads a dialect's name.
pub fn dialect_by_name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Dialect>, D::Error> {
    String::deserialize(deserializer)?.parse().map(Some).map_err(D::Error::custom)
}

/// Reads a table of variables. TOML makes a table of `params.raw = "x"`, so each of a table's keys is a variable too.
pub fn texts_by_name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<String, String>, D::Error> {
    let mut pending: Vec<(String, Json)> = serde_json::Map::deserialize(deserializer)?.into_iter().collect();
    let mut texts = BTreeMap::new();
    while let Some((name, value)) = pending.pop() {
        // This is how a date of TOML's comes.
        let date = value.get("$__toml_private_datetime").and_then(Json::as_str);
        if let Some(text) = value.as_str().or(date) {
            texts.insert(name, text.to_owned());
            continue;
        }
        for (key, inner) in value.as_object().into_iter().flatten() {
            pending.push((format!("{name}.{key}"), inner.clone()));
        }
        texts.insert(name, value.to_string());
    }
    Ok(texts)
}

/// A glob, in which `{name}` matches a part of one name and keeps it.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Pattern {
    written: String,
    /// There is none for a plain path, which most rules of a large file have.
    regex: Option<Regex>,
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.written == other.written
    }
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        let is_anchored = written.trim_end_matches('/').contains('/');
        let glob = written.trim_start_matches("./").trim_matches('/');
        if is_anchored && !glob.contains(['*', '?', '[', '{']) {
            return Ok(Self { written: glob.into(), regex: None });
        }
        let unclosed = || format!("the path \"{written}\" has a bracket that does not close");
        let mut regex = String::from(if is_anchored { "^" } else { "(?:^|/)" });
        let mut rest = glob;
        while let Some(first) = rest.chars().next() {
            let (piece, after) = match first {
                '*' if rest.starts_with("**/") => ("(?:.*/)?".into(), &rest[3..]),
                '*' if rest.starts_with("**") => (".*".into(), &rest[2..]),
                '*' => ("[^/]*".into(), &rest[1..]),
                '?' => ("[^/]".into(), &rest[1..]),
                '[' => {
                    let (class, after) = rest[1..].split_once(']').ok_or_else(unclosed)?;
                    let class = class.replace('\\', "\\\\").replace('[', "\\[");
                    (class.strip_prefix('!').map_or(format!("[{class}]"), |others| format!("[^/{others}]")), after)
                }
                '{' => {
                    let (name, after) = rest[1..].split_once('}').ok_or_else(unclosed)?;
                    let choices: Vec<String> = name.split(',').map(regex::escape).collect();
                    let is_name = choices.len() == 1;
                    (if is_name { format!("(?P<{name}>[^/]+)") } else { format!("(?:{})", choices.join("|")) }, after)
                }
                _ => (regex::escape(&rest[..first.len_utf8()]), &rest[first.len_utf8()..]),
            };
            regex.push_str(&piece);
            rest = after;
        }
        // A folder stands for all that is in it.
        regex.push_str(if glob.is_empty() || glob == "." { "|^" } else { "(?:/|$)" });
        let refused =
            |_| format!("the path \"{written}\" is no pattern; each {{name}} must be one word, and stand once");
        let regex = Regex::new(&regex).map_err(refused)?;
        Ok(Self { written, regex: Some(regex) })
    }
}

impl Pattern {
    /// What each name matched, if the path matches.
    pub(crate) fn captures(&self, path: &str) -> Option<BTreeMap<String, String>> {
        let Some(regex) = &self.regex else {
            let rest = path.strip_prefix(&self.written)?;
            return if rest.is_empty() || rest.starts_with('/') { Some(BTreeMap::new()) } else { None };
        };
        let found = regex.captures(path)?;
        Some(
            regex
                .capture_names()
                .flatten()
                .filter_map(|name| Some((name.into(), found.name(name)?.as_str().into())))
                .collect(),
        )
    }
}

/// The rules of an analysis.
#[derive(Default)]
pub struct Rules {
    rules: Vec<FileRule>,
    /// The path of the graph's root from the rules' folder, or of that folder from the root. Each is empty or ends in `/`.
    root_from_rules: String,
    rules_from_root: String,
}

/// How one file is read.
#[derive(Clone)]
pub(crate) struct FileSettings {
    pub settings: Arc<Settings>,
    /// A rule gives its dialect, which then comes before what its code suggests.
    pub has_dialect: bool,
    pub table: Option<String>,
    pub jinja: Option<bool>,
}

impl Rules {
    pub fn new(rules: Vec<FileRule>, root_from_rules: String, rules_from_root: String) -> Self {
        Self { rules, root_from_rules, rules_from_root }
    }

    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    fn first_match(&self, name: &str) -> Option<(&FileRule, BTreeMap<String, String>)> {
        if self.rules.is_empty() || name.is_empty() {
            return None;
        }
        let path = format!("{}{}", self.root_from_rules, name.strip_prefix(&self.rules_from_root)?);
        self.rules.iter().find_map(|rule| Some((rule, rule.path.captures(&path)?)))
    }

    /// Whether a file is to be left out.
    pub fn skips(&self, name: &str) -> bool {
        self.rules.iter().any(|rule| rule.skip) && self.first_match(name).is_some_and(|(rule, _)| rule.skip)
    }

    /// The settings of a file, where those of the files with no rule are `usual`.
    pub(crate) fn apply(&self, name: &str, usual: &Arc<Settings>) -> FileSettings {
        let Some((rule, captured)) = self.first_match(name) else {
            return FileSettings { settings: usual.clone(), has_dialect: false, table: None, jinja: None };
        };
        let filled = |text: &String| {
            captured.iter().fold(text.clone(), |text, (name, value)| text.replace(&format!("{{{name}}}"), value))
        };
        let mut settings = Settings::clone(usual);
        settings.dialect = rule.dialect.unwrap_or(usual.dialect);
        settings.default_database = rule.default_database.as_ref().map(filled).or(settings.default_database);
        settings.default_schema = rule.default_schema.as_ref().map(filled).or(settings.default_schema);
        settings.variables.extend(captured.clone());
        settings.variables.extend(rule.var.iter().map(|(name, value)| (name.clone(), filled(value))));
        let from_path = || {
            let table = captured.get("table")?;
            let database = captured.get("database");
            let schema = captured.get("schema").or(database.and(settings.default_schema.as_ref()));
            Some(database.into_iter().chain(schema).chain([table]).map(String::as_str).collect::<Vec<_>>().join("."))
        };
        let table = rule.table.as_ref().map(filled).or_else(from_path);
        FileSettings { settings: Arc::new(settings), has_dialect: rule.dialect.is_some(), table, jinja: rule.jinja }
    }
}

impl FileSettings {
    /// The settings of SQL that the code is seen to send to an engine of this dialect.
    pub(crate) fn for_dialect(&self, dialect: Option<Dialect>) -> Arc<Settings> {
        let is_spark = |dialect| matches!(dialect, Dialect::Spark | Dialect::Databricks);
        let usual = self.settings.dialect;
        match dialect {
            Some(dialect) if !self.has_dialect && dialect != usual && !(is_spark(dialect) && is_spark(usual)) => {
                Arc::new(Settings { dialect, ..Settings::clone(&self.settings) })
            }
            _ => self.settings.clone(),
        }
    }
}
