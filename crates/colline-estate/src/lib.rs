//! The SQL of an estate that is not dbt: in templates, Python, notebooks, SQLMesh and Dataform.
//!
//! Each reader turns files into [`Unit`]s, and none runs the user's code. Templates run in the sandbox, and Python and
//! JavaScript are only followed as far as their constants go. Files come through [`Files`], so nothing here does I/O.

mod bigquery_schema;
mod dataform;
mod declared;
mod json_text;
mod mentions;
mod notebook;
mod propose;
mod python;
mod rules;
mod scan;
mod script;
mod sqlmesh;
mod template;
mod traced;

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;

pub use bigquery_schema::schema_names;
use colline_graph::{Diagnostic, DiagnosticCode};
use colline_sql::{Settings, Unit};
pub use dataform::is_compiled_graph;
pub use declared::Declared;
pub use mentions::{seed_file, settings_of_columns};
pub use propose::propose;
use rules::FileSettings;
pub use rules::{FileRule, Rules, dialect_by_name, texts_by_name};
pub use script::is_more_than_sql;
pub use template::BATCH_BREAK;
use traced::SourceFile;

/// The extensions of SQL files.
pub const SQL_EXTENSIONS: [&str; 7] = ["sql", "ddl", "hql", "psql", "pgsql", "tsql", "bqsql"];

/// Where text comes from. A name is a path from the graph's root, with `/` between its parts.
pub trait Files: Send + Sync {
    /// A file's text, or about this many bytes from its start.
    fn read(&self, name: &str, bytes: Option<u64>) -> io::Result<String>;

    /// The name of the root folder's parent, its parent's and so on, as far as a project's settings are looked for.
    fn folders_above(&self) -> Vec<String>;

    /// The names of the files under a folder that is above the root.
    fn list(&self, folder: &str) -> Vec<String>;
}

/// What every reader is given.
#[derive(Clone)]
pub struct Estate {
    files: Arc<dyn Files>,
    /// The names of all the files that were found.
    names: Arc<BTreeSet<String>>,
    /// Some of those are JSON or YAML.
    has_data_files: bool,
    /// Those of the analysis.
    pub settings: Arc<Settings>,
    pub rules: Arc<Rules>,
}

/// What a reader has made of some files.
#[derive(Default)]
pub struct Reading {
    pub units: Vec<Arc<Unit>>,
    pub tables: Vec<Declared>,
    /// Those that are of no unit.
    pub diagnostics: Vec<Diagnostic>,
    /// The files that it depends on.
    pub files: BTreeSet<String>,
    /// The SQL files that it has read in its own way, and that are no scripts of their own.
    pub claimed: BTreeSet<String>,
}

impl Reading {
    fn append(&mut self, mut other: Self) {
        self.units.append(&mut other.units);
        self.tables.append(&mut other.tables);
        self.diagnostics.append(&mut other.diagnostics);
        self.files.append(&mut other.files);
        self.claimed.append(&mut other.claimed);
    }

    pub fn is_empty(&self) -> bool {
        self.units.is_empty() && self.tables.is_empty() && self.diagnostics.is_empty()
    }
}

impl Estate {
    pub fn new(files: Arc<dyn Files>, names: BTreeSet<String>, settings: Settings, rules: Arc<Rules>) -> Self {
        let has_data_files = names.iter().any(|name| has_extension(name, &bigquery_schema::EXTENSIONS));
        Self { files, names: Arc::new(names), has_data_files, settings: Arc::new(settings), rules }
    }

    /// Reads every file that is not a plain script. `special` has the SQL files that [`is_more_than_sql`] picks.
    /// It must run on one of the workers.
    pub fn read(&self, special: &BTreeSet<String>, compiled_graphs: &[String]) -> Reading {
        let mut reading = dataform::read(self, compiled_graphs);
        reading.append(sqlmesh::read(self, special));
        let is_program = |name: &&String| has_extension(name, &["py", "ipynb"]) || special.contains(*name);
        let programs: Vec<&str> = (self.names.iter().filter(is_program))
            .filter(|name| !reading.claimed.contains(*name) && !self.rules.skips(name))
            .map(String::as_str)
            .collect();
        let from_programs = python::read(self, &programs, &self.settings);
        reading.append(from_programs.reading);
        sqlmesh::add_lone_python_models(self, &from_programs.models, &mut reading);
        reading.append(bigquery_schema::read_those_with_rules(self));
        reading
    }

    fn open(&self, name: &str) -> io::Result<Arc<SourceFile>> {
        Ok(SourceFile::new(name, self.files.read(name, None)?))
    }

    /// Opens a file that a reading depends on. One that cannot be read is reported.
    fn open_for(&self, name: &str, reading: &mut Reading) -> Option<Arc<SourceFile>> {
        reading.files.insert(name.into());
        match self.open(name) {
            Ok(file) => Some(file),
            Err(cause) => {
                reading.diagnostics.push(unreadable(name, &cause));
                None
            }
        }
    }

    fn settings_of(&self, name: &str) -> FileSettings {
        self.rules.apply(name, &self.settings)
    }

    /// The names of the files under a folder, which is empty or ends in `/`.
    fn files_under(&self, folder: &str) -> Vec<String> {
        if folder.starts_with("../") {
            return self.files.list(folder);
        }
        self.names.range(folder.to_owned()..).take_while(|name| name.starts_with(folder)).cloned().collect()
    }
}

fn unreadable(name: &str, cause: &io::Error) -> Diagnostic {
    let diagnostic = Diagnostic::of(DiagnosticCode::UnreadableFile, "a file that cannot be read");
    SourceFile::new(name, String::new()).at(0).report(diagnostic.with_detail(cause.to_string()))
}

/// In any case.
fn has_extension(name: &str, extensions: &[&str]) -> bool {
    name.rsplit_once('.').is_some_and(|(_, last)| extensions.iter().any(|other| last.eq_ignore_ascii_case(other)))
}

/// The folder of a file, which is empty or ends in `/`.
fn folder_of(name: &str) -> &str {
    &name[..name.rfind('/').map_or(0, |slash| slash + 1)]
}

/// The folder of a file and each one above it, up to the root.
fn folders_of(name: &str) -> impl Iterator<Item = &str> {
    name.rmatch_indices('/').map(|(slash, _)| &name[..=slash]).chain([""])
}

/// A file's name without its folder and its extension.
fn stem_of(name: &str) -> &str {
    let file = &name[folder_of(name).len()..];
    file.rsplit_once('.').map_or(file, |(stem, _)| stem)
}

/// The name of the file that a relative path means from a folder. There is none if the path climbs out of the root.
fn joined(folder: &str, path: &str) -> Option<String> {
    let mut parts: Vec<&str> = folder.split('/').filter(|part| !part.is_empty()).collect();
    for part in path.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." => {
                parts.pop().filter(|popped| *popped != "..")?;
            }
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}
