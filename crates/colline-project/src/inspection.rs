//! What a workspace can tell an editor or a rename, beside its graph.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use colline_dbt::{MacroPlace, PROJECT_FILE, ProjectTable, TableName};
use colline_graph::{Lineage, Text};
use colline_ontology::FileKind;
use colline_sql::names::FileNames;
use colline_sql::{Linker, Plans, Unit};

use crate::discover::own_files;
use crate::files::real_path;
use crate::{Config, Workspace};

/// Borrows a workspace as of its last update. A `file` is a name in the graph.
#[derive(Clone, Copy)]
pub struct Inspection<'w>(pub(crate) &'w Workspace);

/// SQL that was analysed against a workspace, and left it as it was.
pub struct Trial {
    pub lineage: Lineage,
    linker: Linker,
}

impl Trial {
    pub fn plans(&self) -> Plans {
        self.linker.plans()
    }

    pub fn names(&self, file: &str) -> FileNames {
        colline_sql::with_stack(|| self.linker.names(file))
    }
}

impl<'w> Inspection<'w> {
    pub fn lineage(self) -> &'w Lineage {
        self.0.lineage()
    }

    /// The name of a file that was read.
    pub fn file_name(self, path: &Path) -> Option<&'w str> {
        self.0.names.get(&real_path(path))?.first().map(String::as_str)
    }

    /// Whether a file was read, or is where one that is added would be looked for.
    pub fn covers(self, path: &Path) -> bool {
        let path = real_path(path);
        let mut given = self.0.request.real_paths().into_iter().chain(self.0.analysis().folders.iter().cloned());
        self.0.names.contains_key(&path) || given.any(|folder| path.starts_with(folder))
    }

    pub fn path(self, file: &str) -> PathBuf {
        real_path(&self.0.analysis().sources.files.get(file).cloned().unwrap_or_else(|| self.0.root().join(file)))
    }

    /// The files that were read.
    pub fn files(self) -> impl Iterator<Item = &'w String> {
        self.0.analysis().sources.files.keys()
    }

    /// Those of the dbt models that the target leaves disabled.
    pub fn disabled_files(self) -> impl Iterator<Item = &'w String> {
        self.0.analysis().disabled.iter()
    }

    /// What is not saved, or else what is on disk.
    pub fn text(self, file: &str) -> io::Result<String> {
        self.0.request.files.text(&self.path(file))
    }

    /// What [`Workspace::set_text`] last gave for a file.
    pub fn unsaved_text(self, path: &Path) -> Option<String> {
        self.0.request.files.unsaved_text(path)
    }

    pub fn names(self, file: &str) -> FileNames {
        let linker = &self.0.linking.linker;
        if !linker.units_of(file).is_empty() {
            return self.0.request.workers.run(|| linker.names(file));
        }
        // A dbt test that is written as a query is no unit of the link.
        let units = self.text(file).ok().and_then(|text| self.units_with(file, &text));
        units.map(|units| self.try_units(units).names(file)).unwrap_or_default()
    }

    /// The files whose SQL creates or alters a table.
    pub fn files_defining(self, table: &str) -> BTreeSet<Text> {
        self.0.linking.linker.files_defining(table)
    }

    /// The files whose SQL names a table, those of tests too.
    pub fn files_naming(self, table: &str) -> BTreeSet<Text> {
        let mut files = self.0.linking.linker.files_naming(table);
        let queries = self.lineage().tests().iter().filter(|test| test.table == table && test.kind.is_none());
        files.extend(queries.filter_map(|test| test.file.clone()));
        files
    }

    /// The units that a file would give if it had this text. There are none if only reading it again can tell.
    pub fn units_with(self, file: &str, text: &str) -> Option<Vec<Arc<Unit>>> {
        let projects = &self.0.linking.readers.projects;
        let render = || projects.iter().flat_map(|project| project.preview(file, text)).collect::<Vec<_>>();
        let rendered = self.0.request.workers.run(render);
        if !rendered.is_empty() {
            return Some(rendered);
        }
        let [saved] = &self.units(file)[..] else { return None };
        if saved.source_map.is_some() {
            return None;
        }
        let text = Unit::new(None, text.into()).text;
        Some(vec![Arc::new(Unit { text, ..Unit::clone(saved) })])
    }

    /// Those of the last link.
    pub fn units(self, file: &str) -> Vec<Arc<Unit>> {
        self.0.linking.linker.units_of(file)
    }

    /// A unit of SQL that is in none of the files, read as the first dbt project's is, or else as the scripts are.
    pub fn loose_unit(self, name: Option<&str>, sql: String) -> Unit {
        let defaults = self.0.linking.readers.projects.first().map(|project| project.settings.clone());
        Unit { defaults, ..Unit::new(name, sql) }
    }

    pub fn try_units(self, units: Vec<Arc<Unit>>) -> Trial {
        let linking = &self.0.linking;
        let settings = units.first().and_then(|unit| unit.defaults.as_deref()).unwrap_or(linking.linker.settings());
        let catalog = linking.catalogs.of(settings.namespace());
        let (linker, lineage) = self.0.request.workers.run(|| linking.linker.beside(units, catalog));
        Trial { lineage, linker }
    }

    pub fn dbt_tables(self) -> Vec<ProjectTable> {
        self.0.linking.readers.projects.iter().flat_map(|project| project.build.tables()).collect()
    }

    /// The table that a `ref` or a `source` means in a file. That file's own project is asked first.
    pub fn dbt_table(self, name: &TableName, file: &str) -> Option<ProjectTable> {
        let mut projects: Vec<_> = self.0.linking.readers.projects.iter().collect();
        projects.sort_by_key(|project| !project.has_file(file));
        projects.into_iter().find_map(|project| project.build.table_named(name, file))
    }

    /// Those of a file's own project, or of all if it is in none.
    pub fn dbt_macros(self, file: &str) -> Vec<MacroPlace> {
        let projects = &self.0.linking.readers.projects;
        match projects.iter().find(|project| project.has_file(file)) {
            Some(project) => project.build.macros(),
            None => projects.iter().flat_map(|project| project.build.macros()).collect(),
        }
    }

    /// Whether a dbt project has the file.
    pub fn is_dbt_file(self, file: &str) -> bool {
        self.0.linking.readers.projects.iter().any(|project| project.has_file(file))
    }

    /// The dbt projects' property files, and the `dbt_project.yml` of each.
    pub fn dbt_yaml_files(self) -> BTreeSet<String> {
        let is_yaml = |file: &&String| (file.ends_with(".yml") || file.ends_with(".yaml")) && self.is_dbt_file(file);
        let folders = self.0.linking.readers.projects.iter().flat_map(|project| &project.folders);
        let project_files = folders.map(|folder| self.name_from_root(&folder.join(PROJECT_FILE)));
        self.files().filter(is_yaml).cloned().chain(project_files).collect()
    }

    /// The files that name columns as `TABLE.COLUMN`: `colline.toml` and each `definitions.yml`.
    pub fn declaration_files(self) -> BTreeSet<String> {
        let is_definitions = |path: &PathBuf| {
            path.file_name().and_then(|name| FileKind::found(&name.to_string_lossy())) == Some(FileKind::Definitions)
        };
        let definitions = self.0.analysis().folders.iter().flat_map(|folder| own_files(folder)).filter(is_definitions);
        let config = Config::for_paths(&self.0.request.paths).ok().and_then(|config| config.file);
        definitions.chain(config).map(|path| self.name_from_root(&path)).collect()
    }

    fn name_from_root(self, path: &Path) -> String {
        let path = real_path(path);
        let root = self.0.root();
        let shared = root.iter().zip(&path).take_while(|(a, b)| a == b).count();
        let ups = root.iter().skip(shared).map(|_| "..".into());
        ups.chain(path.iter().skip(shared).map(|part| part.to_string_lossy())).collect::<Vec<_>>().join("/")
    }
}
