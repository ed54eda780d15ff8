//! Reads SQL files, each of which is one unit.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use colline_estate::{Declared, Estate, Reading, is_more_than_sql};
use colline_graph::Draft;
use colline_sql::Unit;
use rayon::prelude::*;

use super::{Edited, Reader};
use crate::catalogs::Catalogs;
use crate::files::Files;
use crate::inputs::is_other_than_sql;

pub(crate) struct SqlFiles {
    files: Arc<Files>,
    estate: Estate,
    /// By the file's name in the graph. Text from standard input has none.
    by_name: BTreeMap<Option<String>, SqlFile>,
    /// Some file's unit depends on other files, such as its schema or a template that it includes.
    has_companions: bool,
}

/// A SQL file that is yet to be read.
pub(crate) struct Script {
    pub name: Option<String>,
    pub text: String,
    /// It was named, not found in a folder, so its text tells what kind of input it is.
    pub is_named: bool,
}

struct SqlFile {
    reading: Reading,
    is_named: bool,
}

impl SqlFiles {
    /// It must run on one of the workers.
    pub(crate) fn new(files: Arc<Files>, estate: Estate, scripts: Vec<Script>) -> Self {
        let read = |Script { name, text, is_named }| {
            let reading = estate.read_script(name.as_deref().unwrap_or_default(), text);
            (name, SqlFile { reading, is_named })
        };
        let by_name: BTreeMap<_, _> = scripts.into_par_iter().map(read).collect();
        let has_companions = by_name.values().any(|file| !file.reading.files.is_empty());
        Self { files, estate, by_name, has_companions }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.by_name.is_empty()
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &String> {
        self.by_name.keys().flatten()
    }

    /// The files beside its own that were read for them.
    pub(crate) fn companions(&self) -> BTreeSet<&String> {
        self.by_name.values().flat_map(|file| &file.reading.files).collect()
    }

    /// Adds a file, or reads it anew. One that is more than SQL, or that needs other files, takes more than that.
    pub(crate) fn set(&mut self, name: &str, text: String, is_named: bool) -> Edited {
        if is_more_than_sql(&text) || self.estate.rules.skips(name) {
            return Edited::NeedsReading;
        }
        let reading = self.estate.read_script(name, text);
        if self.has_companions || !reading.files.is_empty() {
            return Edited::NeedsReading;
        }
        self.by_name.insert(Some(name.into()), SqlFile { reading, is_named });
        Edited::Done
    }

    pub(crate) fn remove(&mut self, name: &str) -> Edited {
        self.by_name.remove(&Some(name.to_owned()));
        if self.has_companions { Edited::NeedsReading } else { Edited::Done }
    }

    fn tables(&self) -> impl Iterator<Item = &Declared> {
        self.by_name.values().flat_map(|file| &file.reading.tables)
    }
}

impl Reader for SqlFiles {
    fn units(&self) -> Vec<Arc<Unit>> {
        self.by_name.values().flat_map(|file| file.reading.units.iter().cloned()).collect()
    }

    fn edit(&mut self, name: &str, path: &Path) -> Edited {
        let Some(SqlFile { is_named, .. }) = self.by_name.get(&Some(name.to_owned())) else {
            return if self.has_companions { Edited::NeedsReading } else { Edited::Done };
        };
        match self.files.text(path) {
            Ok(text) if !(*is_named && is_other_than_sql(path, &text)) => self.set(name, text, *is_named),
            _ => Edited::NeedsReading,
        }
    }

    fn list_tables(&self, catalogs: &mut Catalogs) {
        catalogs.add_declared(self.estate.settings.namespace(), self.tables());
    }

    fn describe_own_tables(&mut self, draft: &mut Draft) {
        if self.has_companions {
            Declared::describe_all(self.tables(), draft);
            draft.diagnostics.extend(self.by_name.values().flat_map(|file| &file.reading.diagnostics).cloned());
        }
    }

    fn can_patch(&self) -> bool {
        !self.has_companions
    }
}
