//! What several test programs need.

// Each program uses only some of it.
#![allow(dead_code, unused_imports)]

mod cases;
mod command;
mod edges;
pub(crate) mod events;
mod programs;
mod transcript;

use std::path::{Path, PathBuf};

pub(crate) use cases::{Case, run_cases};
pub(crate) use command::{Run, colline, colline_with};
pub(crate) use edges::describe_edges;
pub(crate) use programs::{duckdb, new_postgres_database, postgres_server, psql};
pub(crate) use transcript::{project_of, transcript};

/// A new folder that holds these files.
pub(crate) fn folder_of<T: AsRef<[u8]>>(files: &[(&str, T)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
    folder
}

pub(crate) fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}
