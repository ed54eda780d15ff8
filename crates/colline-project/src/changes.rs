//! Tells which files have changed on disk.
//!
//! Sizes and times are read and no events are waited for, since a mounted or shared folder gives none.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::discover::{has_extension, may_be_read, own_files};

/// Beside what a folder yields, these hold seeds, settings, events and definitions.
const OTHER_EXTENSIONS: [&str; 7] = ["toml", "jsonl", "ndjson", "csv", "md", "ttl", "rdf"];

/// The size and the time of some files. It differs once one of them is added, removed or written.
#[derive(Default, PartialEq, Eq)]
pub struct Stamps(BTreeMap<PathBuf, (u64, Option<SystemTime>)>);

impl Stamps {
    /// Those of the files at or under these paths.
    pub fn of<'p>(paths: impl IntoIterator<Item = &'p PathBuf>) -> Self {
        let mut stamps = Self::default();
        stamps.add(paths);
        stamps
    }

    /// Adds the files at or under these paths, but keeps the stamp of one that it has.
    pub(crate) fn add<'p>(&mut self, paths: impl IntoIterator<Item = &'p PathBuf>) {
        for path in paths {
            if self.0.contains_key(path) {
                continue;
            }
            if !path.is_dir() {
                self.add_file(path);
                continue;
            }
            for file in own_files(path).filter(|file| may_be_read(file) || has_extension(file, &OTHER_EXTENSIONS)) {
                self.add_file(&file);
            }
        }
    }

    fn add_file(&mut self, path: &Path) {
        if let Ok(facts) = path.metadata() {
            self.0.entry(path.to_owned()).or_insert((facts.len(), facts.modified().ok()));
        }
    }

    /// The files that only one of the two has, or that they disagree on.
    pub(crate) fn differences<'s>(&'s self, newer: &'s Self) -> impl Iterator<Item = &'s PathBuf> {
        let removed = self.0.keys().filter(|path| !newer.0.contains_key(*path));
        let written = newer.0.iter().filter(|(path, stamp)| self.0.get(*path) != Some(stamp));
        removed.chain(written.map(|(path, _)| path))
    }
}
