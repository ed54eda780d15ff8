//! The text of files: what an editor has not saved yet, or else what is on disk.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{PoisonError, RwLock};

use crate::text::{read_start, read_text};

#[derive(Default)]
pub(crate) struct Files {
    /// By real path.
    unsaved: RwLock<BTreeMap<PathBuf, String>>,
}

impl Files {
    /// With no text, the file is read from disk again.
    pub(crate) fn set_unsaved(&self, real_path: PathBuf, text: Option<String>) {
        let mut unsaved = self.unsaved.write().unwrap_or_else(PoisonError::into_inner);
        match text {
            Some(text) => unsaved.insert(real_path, text),
            None => unsaved.remove(&real_path),
        };
    }

    pub(crate) fn text(&self, path: &Path) -> io::Result<String> {
        self.unsaved_text(path).map_or_else(|| read_text(path), Ok)
    }

    pub(crate) fn exists(&self, real_path: &Path) -> bool {
        self.unsaved.read().unwrap_or_else(PoisonError::into_inner).contains_key(real_path) || real_path.is_file()
    }

    pub(crate) fn unsaved_text(&self, path: &Path) -> Option<String> {
        let unsaved = self.unsaved.read().unwrap_or_else(PoisonError::into_inner);
        if unsaved.is_empty() {
            return None;
        }
        let text = unsaved.get(&real_path(path))?;
        Some(text.strip_prefix('\u{feff}').unwrap_or(text).to_owned())
    }
}

impl colline_dbt::Files for Files {
    fn read(&self, path: &Path, bytes: Option<u64>) -> io::Result<String> {
        self.unsaved_text(path).map_or_else(|| read_start(path, bytes), Ok)
    }

    fn unsaved_within(&self, folder: &Path) -> Vec<PathBuf> {
        let unsaved = self.unsaved.read().unwrap_or_else(PoisonError::into_inner);
        if unsaved.is_empty() {
            return Vec::new();
        }
        let folder = real_path(folder);
        let is_hidden = |path: &Path| path.iter().any(|part| part.as_encoded_bytes().starts_with(b"."));
        let within = unsaved.keys().filter(|path| !path.exists()).filter_map(|path| path.strip_prefix(&folder).ok());
        within.filter(|path| !is_hidden(path)).map(Path::to_owned).collect()
    }
}

/// The absolute path with no links in it, which is the same however a file is reached. The file need not exist.
pub fn real_path(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    for existing in path.ancestors() {
        if let (Ok(mut real), Ok(rest)) = (existing.canonicalize(), path.strip_prefix(existing)) {
            real.extend(rest);
            return real;
        }
    }
    path
}
