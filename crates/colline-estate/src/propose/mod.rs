//! Proposes a `colline.toml` for a folder: its dialects, the variables that it lacks, and how its paths name tables.

mod dialects;
mod names;
mod variables;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use colline_graph::Lineage;
use colline_sql::Dialect;
use serde_json::Value as Json;

use crate::rules::Pattern;
use crate::{Estate, SQL_EXTENSIONS, folders_of, has_extension};

/// The names of folders whose SQL is made up for tests.
const TEST_FOLDERS: [&str; 5] = ["test", "tests", "testdata", "fixtures", "__tests__"];

#[derive(Default)]
struct Proposal {
    dialect: Option<Dialect>,
    variables: BTreeMap<String, Variable>,
    /// How many more have no value.
    unlisted_variables: usize,
    skipped: BTreeSet<String>,
    /// By the file's name.
    of_files: BTreeMap<String, Rule>,
    naming: Vec<Rule>,
    /// The folders whose dialect is not the usual one.
    dialects: BTreeMap<String, Dialect>,
}

#[derive(Clone, Default)]
struct Rule {
    comment: String,
    path: String,
    table: Option<String>,
    dialect: Option<Dialect>,
    default_database: Option<String>,
    default_schema: Option<String>,
    variables: BTreeMap<String, String>,
}

struct Variable {
    /// With none, its line is a comment for the user to fill in.
    value: Option<String>,
    comment: String,
}

/// The text of the file. `analyse` gives the folder's graph under the text of another.
pub fn propose<E>(estate: &Estate, analyse: impl Fn(&str) -> Result<Lineage, E>) -> Result<String, E> {
    let mut proposal = Proposal::default();
    let test_folder = |name: &str| {
        let is_test = |folder: &&str| {
            folder.trim_end_matches('/').rsplit('/').next().is_some_and(|last| TEST_FOLDERS.contains(&last))
        };
        folders_of(name).filter(is_test).last().map(String::from)
    };
    let (in_tests, others): (Vec<&String>, Vec<&String>) = estate
        .names
        .iter()
        .filter(|name| has_extension(name, &SQL_EXTENSIONS))
        .partition(|name| test_folder(name).is_some());
    dialects::propose(estate, if others.is_empty() { &in_tests } else { &others }, &mut proposal);

    let mut lineage = analyse(&proposal.to_toml())?;
    let read =
        lineage.jobs().iter().flat_map(|job| &job.file).chain(lineage.diagnostics().iter().flat_map(|it| &it.file));
    let read: BTreeSet<&str> = read.map(|file| file.as_str()).filter(|file| estate.names.contains(*file)).collect();
    if read.iter().any(|file| test_folder(file).is_none()) {
        proposal.skipped = read.iter().filter_map(|file| test_folder(file)).collect();
    }
    if !proposal.skipped.is_empty() {
        lineage = analyse(&proposal.to_toml())?;
    }
    variables::propose(estate, &lineage, &mut proposal);
    if !proposal.of_files.is_empty() || proposal.variables.values().any(|variable| variable.value.is_some()) {
        lineage = analyse(&proposal.to_toml())?;
    }
    proposal.naming = names::propose(estate, &lineage, &proposal);
    Ok(proposal.to_toml())
}

/// A TOML string. JSON's escapes are TOML's too.
fn quoted(text: &str) -> String {
    Json::from(text).to_string().replace('\u{7f}', "\\u007f")
}

fn key(name: &str) -> String {
    if name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_') { name.into() } else { quoted(name) }
}

/// A path as a pattern that matches only itself.
fn literal_pattern(path: &str) -> String {
    path.chars().map(|letter| if "*?[{".contains(letter) { format!("[{letter}]") } else { letter.into() }).collect()
}

impl Proposal {
    fn dialect_of(&self, path: &str) -> Option<Dialect> {
        self.dialects.iter().find(|(folder, _)| path.starts_with(*folder)).map(|(_, dialect)| *dialect)
    }

    /// Only the first rule that matches applies, so a file's own takes in what a later one would give it.
    fn whole_rule(&self, name: &str, rule: &Rule) -> Rule {
        let mut rule =
            Rule { path: format!("./{}", literal_pattern(name)), dialect: self.dialect_of(name), ..rule.clone() };
        let matching =
            |later: &Rule| Some((later.clone(), Pattern::try_from(later.path.clone()).ok()?.captures(name)?));
        if let Some((later, captured)) = self.naming.iter().find_map(matching) {
            let filled = |text: String| {
                captured.iter().fold(text, |text, (name, value)| text.replace(&format!("{{{name}}}"), value))
            };
            let parts: Vec<&str> =
                ["database", "schema", "table"].iter().filter_map(|part| Some(captured.get(*part)?.as_str())).collect();
            let from_path = if captured.contains_key("table") { Some(parts.join(".")) } else { None };
            rule.table = later.table.map(filled).or(from_path);
            rule.default_database = rule.default_database.or(later.default_database.map(filled));
            rule.default_schema = rule.default_schema.or(later.default_schema.map(filled));
        }
        rule
    }

    fn to_toml(&self) -> String {
        let mut text = String::from("# Proposed by `colline init`. Check each line before you rely on it.\n");
        match self.dialect {
            Some(dialect) => _ = writeln!(text, "dialect = \"{dialect}\""),
            None => text.push_str("# Nothing tells the dialect of the plain SQL files.\n# dialect = \"postgres\"\n"),
        }
        if !self.variables.is_empty() {
            text.push_str("\n[var]\n");
        }
        for (name, Variable { value, comment }) in &self.variables {
            let mark = if value.is_some() { "" } else { "# " };
            _ = writeln!(text, "{mark}{} = {}  # {comment}", key(name), quoted(value.as_deref().unwrap_or_default()));
        }
        if self.unlisted_variables > 0 {
            let count = self.unlisted_variables;
            _ = writeln!(text, "# `colline analyze --all-diagnostics` names the rarer ones: {count} more.");
        }
        for folder in &self.skipped {
            let path = quoted(&format!("./{}", literal_pattern(folder)));
            _ = write!(text, "\n# The tables of tests are made up.\n[[files]]\npath = {path}\nskip = true\n");
        }
        for (position, (name, rule)) in self.of_files.iter().enumerate() {
            let comment = if position == 0 {
                "These values are from each file's own example of use, or its widgets."
            } else {
                ""
            };
            Rule { comment: comment.into(), ..self.whole_rule(name, rule) }.write(&mut text);
        }
        for rule in &self.naming {
            Rule { dialect: self.dialect_of(rule.path.trim_start_matches("./")), ..rule.clone() }.write(&mut text);
        }
        for (folder, dialect) in &self.dialects {
            Rule { path: format!("./{}", literal_pattern(folder)), dialect: Some(*dialect), ..Rule::default() }
                .write(&mut text);
        }
        text
    }
}

impl Rule {
    fn write(&self, text: &mut String) {
        text.push('\n');
        if !self.comment.is_empty() {
            _ = writeln!(text, "# {}", self.comment.replace(char::is_control, " "));
        }
        // A path with a folder in it is anchored as it is.
        let path =
            self.path.strip_prefix("./").filter(|path| path.trim_end_matches('/').contains('/')).unwrap_or(&self.path);
        _ = writeln!(text, "[[files]]\npath = {}", quoted(path));
        let dialect = self.dialect.map(|dialect| dialect.name().to_owned());
        let settings = [
            ("table", &self.table),
            ("dialect", &dialect),
            ("default_database", &self.default_database),
            ("default_schema", &self.default_schema),
        ];
        for (name, value) in settings {
            if let Some(value) = value {
                _ = writeln!(text, "{name} = {}", quoted(value));
            }
        }
        if !self.variables.is_empty() {
            let pairs: Vec<String> =
                self.variables.iter().map(|(name, value)| format!("{} = {}", key(name), quoted(value))).collect();
            _ = writeln!(text, "var = {{ {} }}", pairs.join(", "));
        }
    }
}
