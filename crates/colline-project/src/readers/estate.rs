//! Reads the files that hold SQL among other things: Python, notebooks, SQLMesh and Dataform.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use colline_dbt::Files as _;
use colline_estate::{Declared, Estate, FileRule, Reading, Rules};
use colline_graph::Draft;
use colline_sql::{Settings, Unit};

use super::{Edited, Reader};
use crate::catalogs::Catalogs;
use crate::discover::{own_files, slashed};
use crate::files::Files;
use crate::repository_top;

/// How many folders above the root a project's settings are looked for, outside a repository.
const MAX_FOLDERS_ABOVE: usize = 3;

/// The `[[files]]` rules, with the folder that their paths start from.
#[derive(Clone, Default)]
pub(crate) struct PlacedRules {
    pub rules: Vec<FileRule>,
    pub folder: PathBuf,
}

/// The files that have been found for the estate's readers.
#[derive(Default)]
pub(crate) struct FoundEstate {
    pub rules: Arc<Rules>,
    /// By their names in the graph, as the others here are.
    pub names: BTreeSet<String>,
    /// The SQL files that are SQLMesh's or notebooks.
    pub special: BTreeSet<String>,
    pub compiled_graphs: Vec<String>,
}

pub(crate) struct EstateReader {
    pub reading: Reading,
    namespace: String,
}

impl PlacedRules {
    /// The rules, for the files under this root.
    pub(crate) fn under(&self, root: &Path) -> Rules {
        let as_folder = |path: &Path| if path.as_os_str().is_empty() { String::new() } else { slashed(path) + "/" };
        // A commit's copy has its own top, under which the work tree's rules hold as they do under the real one.
        let in_copy =
            || Some(repository_top(root)?.join(self.folder.strip_prefix(repository_top(&self.folder)?).ok()?));
        let is_related = |folder: &PathBuf| root.starts_with(folder) || folder.starts_with(root);
        let folder = Some(self.folder.clone()).filter(is_related).or_else(in_copy).unwrap_or_default();
        let root_from_rules = root.strip_prefix(&folder).ok().filter(|path| path.is_relative()).map(as_folder);
        let rules_from_root = folder.strip_prefix(root).map(as_folder);
        Rules::new(self.rules.clone(), root_from_rules.unwrap_or_default(), rules_from_root.unwrap_or_default())
    }
}

impl FoundEstate {
    /// What the readers are given.
    pub(crate) fn estate(&mut self, files: &Arc<Files>, root: &Path, settings: &Settings) -> Estate {
        let files = Arc::new(RootedFiles { files: files.clone(), root: root.into() });
        Estate::new(files, std::mem::take(&mut self.names), settings.clone(), self.rules.clone())
    }
}

impl EstateReader {
    /// It must run on one of the workers.
    pub(crate) fn new(estate: &Estate, found: &FoundEstate) -> Self {
        Self {
            reading: estate.read(&found.special, &found.compiled_graphs),
            namespace: estate.settings.namespace().into(),
        }
    }
}

impl Reader for EstateReader {
    fn units(&self) -> Vec<Arc<Unit>> {
        self.reading.units.clone()
    }

    fn edit(&mut self, name: &str, _: &Path) -> Edited {
        let is_ours = self.reading.files.contains(name) || self.reading.claimed.contains(name);
        if is_ours { Edited::NeedsReading } else { Edited::Done }
    }

    fn list_tables(&self, catalogs: &mut Catalogs) {
        catalogs.add_declared(&self.namespace, &self.reading.tables);
    }

    fn describe_own_tables(&mut self, draft: &mut Draft) {
        Declared::describe_all(&self.reading.tables, draft);
        draft.diagnostics.extend_from_slice(&self.reading.diagnostics);
    }

    fn can_patch(&self) -> bool {
        self.reading.tables.is_empty() && self.reading.diagnostics.is_empty()
    }
}

struct RootedFiles {
    files: Arc<Files>,
    /// It is empty if no path was given. No file is opened then.
    root: PathBuf,
}

impl colline_estate::Files for RootedFiles {
    fn read(&self, name: &str, bytes: Option<u64>) -> io::Result<String> {
        if self.root.as_os_str().is_empty() || Path::new(name).has_root() {
            return Err(io::ErrorKind::NotFound.into());
        }
        self.files.read(&self.root.join(name), bytes)
    }

    fn folders_above(&self) -> Vec<String> {
        let in_repository = repository_top(&self.root).and_then(|top| self.root.strip_prefix(top).ok());
        let count = in_repository.map_or(MAX_FOLDERS_ABOVE, |path| path.iter().count());
        (1..=count).map(|levels| "../".repeat(levels)).collect()
    }

    fn list(&self, folder: &str) -> Vec<String> {
        let Ok(real) = self.root.join(folder).canonicalize() else { return Vec::new() };
        let name = |path: PathBuf| match path.strip_prefix(&self.root) {
            Ok(within_root) => Some(slashed(within_root)),
            Err(_) => Some(format!("{folder}{}", slashed(path.strip_prefix(&real).ok()?))),
        };
        own_files(&real).filter_map(name).collect::<BTreeSet<_>>().into_iter().collect()
    }
}
