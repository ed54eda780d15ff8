//! dbt projects and manifests, as SQL for the engine and facts for the graph. It needs no dbt and no warehouse.
//!
//! A [`Project`] is loaded and rendered into a [`Build`], which gives each model's [`Query`] and then describes the graph
//! that the engine makes of those.

mod adapter;
mod annotate;
mod artifacts;
mod config;
mod context;
mod describe;
mod load;
mod mesh;
mod render;
mod resource;
mod semantics;
mod setting;
mod tests_sql;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use annotate::{Annotated, Mention, annotate_yaml, column_mentions, names_columns};
pub use artifacts::{catalog_tables, is_manifest};
use colline_graph::{Column, ColumnRef, Diagnostic, Node, Text};
pub use load::{Layout, PROJECT_FILE, holds_models, local_packages};
pub use mesh::introduce;
pub use render::{Build, Edit, MacroPlace, ProjectTable, Query, Script, TableName};

use self::resource::{DeclaredExposure, DeclaredTest, Fixture, Resource};
use self::setting::Setting;

/// What the command line says of a project.
#[derive(Clone)]
pub struct Options {
    /// Its name, which then stands for the adapter too.
    pub dialect: Option<String>,
    pub target: Option<String>,
    /// Each value is YAML.
    pub variables: BTreeMap<String, String>,
    pub default_database: Option<String>,
    pub default_schema: Option<String>,
    /// The columns that YAML lists for a source are all that it has.
    pub trusts_yaml: bool,
    /// The variables of the project's `.env` file. Reading the project fills this in.
    pub dot_env: Arc<BTreeMap<String, String>>,
    /// The project's folder, as the graph should name it: empty, or ending in `/`.
    pub shown_as: String,
    pub files: Arc<dyn Files>,
}

impl Options {
    /// An environment variable. The process's own come before those of `.env`.
    fn variable(&self, name: &str) -> Option<String> {
        if name.is_empty() || name.contains(['=', '\0']) {
            return None;
        }
        std::env::var(name).ok().or_else(|| self.dot_env.get(name).cloned())
    }

    /// The variable that stands for one of dbt's flags, in its newer spelling or else in its older one.
    fn flag(&self, name: &str) -> Option<String> {
        let mut values = ["DBT_ENGINE_", "DBT_"].iter().filter_map(|prefix| self.variable(&format!("{prefix}{name}")));
        values.find(|value| !value.is_empty())
    }
}

/// Where a project's text comes from.
pub trait Files: Send + Sync {
    /// A file's text, or about this many bytes from its start.
    fn read(&self, path: &Path, bytes: Option<u64>) -> io::Result<String>;

    /// The files under a folder that can be read though they are not on disk, by their paths from that folder.
    fn unsaved_within(&self, folder: &Path) -> Vec<PathBuf>;
}

/// The start of a run of a model's SQL, and where in its template that came from.
#[derive(Clone, Copy)]
pub struct Origin {
    pub in_output: usize,
    pub in_template: usize,
    /// It is the template's own text, not an expression's value.
    pub is_verbatim: bool,
}

/// Why a project cannot be read at all.
#[derive(Debug)]
pub struct Error {
    pub path: PathBuf,
    pub cause: String,
}

/// A table by the parts of its name. A column named `*` says that it has others too.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    pub name: Vec<Text>,
    pub columns: Vec<Column>,
}

/// What a project asks of the SQL engine.
pub trait Engine: Send + Sync {
    /// The columns that a query gives, or `None` if it cannot be read. `parents` come before the user's catalogs.
    fn output_columns(&self, sql: &str, parents: Vec<Table>) -> Option<Vec<Column>>;

    /// The stored columns that a query names, and its names that resolve to nothing. `None` if it cannot be read.
    fn named_columns(&self, sql: &str, parents: Vec<Table>) -> Option<(Vec<ColumnRef>, Vec<Text>)>;

    /// The columns that the user's catalogs list for a table.
    fn listed_columns(&self, name: &[Text]) -> Option<Vec<Column>>;

    /// The columns that a template is told of a table that its project does not build. Another input may build it.
    fn known_columns(&self, name: &[Text]) -> Option<Vec<Column>>;

    /// The id of the node of a table whose name SQL spells so.
    fn table_id(&self, relation: &str) -> Text;

    /// A node with no columns, for such an id.
    fn new_node(&self, id: &Text) -> Node;

    /// The name in the graph of a column that a seed or YAML spells so.
    fn column_id(&self, name: &str) -> Text;

    /// Whether the platform refuses rows that break a key.
    fn enforces_keys(&self) -> bool;
}

/// Where a project's SQL runs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Platform {
    /// The adapter's name, or that of the dialect nearest to it.
    pub dialect: String,
    pub database: Option<String>,
    pub schema: Option<String>,
    pub namespace: Option<String>,
}

/// A project's enabled resources, each with its configuration and its relation.
pub struct Project {
    setting: Arc<Setting>,
    resources: Vec<Resource>,
    tests: Vec<DeclaredTest>,
    fixtures: Vec<Fixture>,
    exposures: Vec<DeclaredExposure>,
    /// Those of its semantic layer, each with the name of its package.
    semantic_files: Vec<(String, colline_semantic::File)>,
    /// The names of what is declared but not enabled, and its relations' identifiers.
    disabled: Vec<String>,
    disabled_model_files: Vec<Text>,
    diagnostics: Vec<Diagnostic>,
    files: Vec<(String, PathBuf)>,
    folders: Vec<PathBuf>,
    others: mesh::OtherProjects,
    /// That of the projects which it is tied to by references.
    shared_namespace: Option<String>,
}

impl Project {
    fn empty(setting: Arc<Setting>) -> Self {
        Self {
            setting,
            resources: Vec::new(),
            tests: Vec::new(),
            fixtures: Vec::new(),
            exposures: Vec::new(),
            semantic_files: Vec::new(),
            disabled: Vec::new(),
            disabled_model_files: Vec::new(),
            diagnostics: Vec::new(),
            files: Vec::new(),
            folders: Vec::new(),
            others: mesh::OtherProjects::default(),
            shared_namespace: None,
        }
    }

    /// Reads the folder that holds `dbt_project.yml`.
    pub fn from_folder(folder: &Path, options: &Options) -> Result<Self, Error> {
        load::project(folder, options)
    }

    /// Reads a `manifest.json`, and the `catalog.json` beside it.
    pub fn from_manifest(path: &Path, text: &str, options: &Options) -> Result<Self, Error> {
        artifacts::project(path, text, options)
    }

    pub fn name(&self) -> &str {
        &self.setting.root
    }

    pub fn platform(&self) -> &Platform {
        &self.setting.platform
    }

    /// The namespace of its tables, if its profile or that of a project which it is tied to gives one.
    pub fn namespace(&self) -> Option<String> {
        self.shared_namespace.clone().or_else(|| self.platform().namespace.clone())
    }

    /// The files that were read, by the names that the graph gives them. A profile is never among them.
    pub fn files(&self) -> &[(String, PathBuf)] {
        &self.files
    }

    /// Its own folder, and its packages'. A manifest has none.
    pub fn folders(&self) -> &[PathBuf] {
        &self.folders
    }

    /// Those of [`Self::files`] whose models are not enabled.
    pub fn disabled_model_files(&self) -> &[Text] {
        &self.disabled_model_files
    }

    /// Renders every model that has no compiled SQL. It uses the current rayon pool, and needs large stacks.
    /// A model that is just as it was in `previous` keeps its SQL from there.
    pub fn render(self, engine: Arc<dyn Engine>, previous: Option<&Build>) -> Build {
        render::project(self, engine, previous)
    }
}
