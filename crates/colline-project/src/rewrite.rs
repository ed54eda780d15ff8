//! Gives several files new text, each in the encoding that it has. All of them are written, or none.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::Listing;
use crate::temporary::without_interruption;
use crate::text::{decode, encode_like};

/// A file, the text that it should have now, and the text that it is to have.
pub struct Rewrite<'r> {
    pub path: &'r Path,
    pub old: &'r str,
    pub new: &'r str,
}

/// A file's new bytes and its old ones, each ready to be renamed over it.
struct Staged {
    path: PathBuf,
    new: NamedTempFile,
    old: NamedTempFile,
}

/// The error has the file at fault.
pub fn rewrite_all(rewrites: &[Rewrite]) -> Result<(), (PathBuf, io::Error)> {
    let mut listings = Vec::new();
    let mut staged = Vec::new();
    for rewrite in rewrites {
        staged.push(stage(rewrite, &mut listings).map_err(|cause| (rewrite.path.to_owned(), cause))?);
    }
    without_interruption(|| {
        let mut replaced: Vec<(PathBuf, NamedTempFile)> = Vec::new();
        for Staged { path, new, old } in staged {
            if let Err(failure) = new.persist(&path) {
                for (path, old) in replaced {
                    old.persist(&path).map_err(|undoing| (path, undoing.error))?;
                }
                return Err((path, failure.error));
            }
            replaced.push((path, old));
        }
        Ok(())
    })
}

fn stage(rewrite: &Rewrite, listings: &mut Vec<Listing>) -> io::Result<Staged> {
    let path = rewrite.path.canonicalize()?;
    let saved = fs::read(&path)?;
    let permissions = fs::metadata(&path)?.permissions();
    if permissions.readonly() {
        return Err(io::Error::other("it is read-only"));
    }
    if decode(saved.clone()) != rewrite.old {
        return Err(io::Error::other("it has changed since it was read, or has edits that are not saved"));
    }
    let bytes = encode_like(&saved, rewrite.new);
    let bytes = bytes.ok_or_else(|| io::Error::other("its encoding cannot hold the new text; save it as UTF-8"))?;
    let mut beside = |bytes: &[u8]| {
        let make = || tempfile::Builder::new().prefix(".colline-").tempfile_in(path.parent().unwrap_or(&path));
        let (mut file, listing) = Listing::of(make, |file| file.path())?;
        listings.push(listing);
        file.write_all(bytes)?;
        file.as_file().set_permissions(permissions.clone())?;
        io::Result::Ok(file)
    };
    let new = beside(&bytes)?;
    let old = beside(&saved)?;
    Ok(Staged { path, new, old })
}
