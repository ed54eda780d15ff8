//! Tells when the files of an analysis have changed.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use crate::discover::{has_extension, is_sql, own_files};

/// Beside SQL, these hold models, seeds, settings and definitions.
const OTHER_EXTENSIONS: [&str; 12] =
    ["yml", "yaml", "toml", "json", "jsonl", "ndjson", "csv", "md", "py", "jinja", "ttl", "rdf"];

/// It differs once a file at or under these paths is added, removed or written. Sizes and times are read and no events are
/// waited for, since a mounted or shared folder gives none.
pub fn fingerprint<'p>(paths: impl IntoIterator<Item = &'p PathBuf>) -> u64 {
    let is_read = |path: &PathBuf| is_sql(path) || has_extension(path, &OTHER_EXTENSIONS);
    let files = paths.into_iter().flat_map(|path| {
        let within = path.is_dir().then(|| own_files(path).filter(is_read));
        within.into_iter().flatten().chain((!path.is_dir()).then(|| path.clone()))
    });
    files.map(|file| of_file(&file)).fold(0, u64::wrapping_add)
}

fn of_file(path: &Path) -> u64 {
    let mut hasher = DefaultHasher::new();
    (path, path.metadata().ok().map(|facts| (facts.len(), facts.modified().ok()))).hash(&mut hasher);
    hasher.finish()
}
