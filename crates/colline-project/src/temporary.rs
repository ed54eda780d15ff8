//! Lists the temporary files and folders that exist, so that a program can remove them when it is interrupted.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

static LISTED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn listed() -> MutexGuard<'static, Vec<PathBuf>> {
    LISTED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Keeps a path in the list until it is dropped. Whatever made the path must remove it before that.
pub struct Listing(PathBuf);

impl Listing {
    /// Makes something temporary, and lists the path that `path_of` gives. An interruption waits until both are done.
    pub fn of<T, E>(make: impl FnOnce() -> Result<T, E>, path_of: impl FnOnce(&T) -> &Path) -> Result<(T, Self), E> {
        let mut listed = listed();
        let made = make()?;
        let path = path_of(&made).to_owned();
        listed.push(path.clone());
        Ok((made, Self(path)))
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        listed().retain(|path| *path != self.0);
    }
}

/// Runs work that must not be left half done. An interruption waits for it.
pub(crate) fn without_interruption<T>(work: impl FnOnce() -> T) -> T {
    let _listed = listed();
    work()
}

/// Removes all that is listed, and then calls `end`, which should end the process. Nothing more is made meanwhile.
pub fn remove_temporary_files(end: impl FnOnce()) {
    let listed = listed();
    for path in listed.iter() {
        let _ = std::fs::remove_file(path).or_else(|_| std::fs::remove_dir_all(path));
    }
    end();
}
