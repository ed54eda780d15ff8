//! dbt projects and manifests, as SQL for the engine and facts for the graph. It needs no dbt and no warehouse.
//!
//! A [`Project`] is loaded, rendered into a [`Build`], and then describes the graph that the engine makes of its SQL.

mod adapter;
mod artifacts;
mod context;
mod describe;
mod jinja;
mod load;
mod render;
mod resource;
mod setting;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use artifacts::{catalog_tables, is_manifest};
use colline_graph::{Column, Diagnostic, Text};
pub use load::{Layout, PROJECT_FILE, holds_models, local_packages};
pub use render::{Build, Query};

use self::resource::{DeclaredExposure, DeclaredTest, Resource};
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
    /// The project's folder, as the graph should name it: empty, or ending in `/`.
    pub shown_as: String,
    /// Gives a file's text, or about this many bytes from its start.
    pub read: fn(&Path, Option<u64>) -> io::Result<String>,
}

/// Why a project cannot be read at all.
#[derive(Debug)]
pub struct Error {
    pub path: PathBuf,
    pub cause: String,
}

/// A table by the parts of its name. A column named `*` says that it has others too.
#[derive(Clone, Debug)]
pub struct Table {
    pub name: Vec<Text>,
    pub columns: Vec<Column>,
}

/// What a project asks of the SQL engine.
pub trait Engine: Send + Sync {
    /// The columns that a query gives, or `None` if it cannot be read. `parents` come before the user's catalogs.
    fn output_columns(&self, sql: &str, parents: Vec<Table>) -> Option<Vec<Column>>;

    /// The columns that the user's catalogs list for a table.
    fn listed_columns(&self, name: &[Text]) -> Option<Vec<Column>>;

    /// The id of the node of a table whose name SQL spells so.
    fn table_id(&self, relation: &str) -> Text;

    /// The name in the graph of a column that a seed or YAML spells so.
    fn column_id(&self, name: &str) -> Text;

    /// Whether the platform refuses rows that break a key.
    fn enforces_keys(&self) -> bool;
}

/// Where a project's SQL runs.
#[derive(Clone, Debug)]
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
    exposures: Vec<DeclaredExposure>,
    /// The names of what is declared but not enabled, and its relations' identifiers.
    disabled: Vec<String>,
    disabled_model_files: Vec<Text>,
    diagnostics: Vec<Diagnostic>,
    files: Vec<(String, PathBuf)>,
}

impl Project {
    fn empty(setting: Arc<Setting>) -> Self {
        Self {
            setting,
            resources: Vec::new(),
            tests: Vec::new(),
            exposures: Vec::new(),
            disabled: Vec::new(),
            disabled_model_files: Vec::new(),
            diagnostics: Vec::new(),
            files: Vec::new(),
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

    /// The files that were read, by the names that the graph gives them. A profile is never among them.
    pub fn files(&self) -> &[(String, PathBuf)] {
        &self.files
    }

    /// Those of [`Self::files`] whose models are not enabled.
    pub fn disabled_model_files(&self) -> &[Text] {
        &self.disabled_model_files
    }

    /// Renders every model that has no compiled SQL. It uses the current rayon pool, and needs large stacks.
    pub fn render(self, engine: Arc<dyn Engine>) -> Build {
        render::project(self, engine)
    }
}
