//! Where results are written.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use super::Failure;

/// A reader that has gone away, as `head` does, is no failure.
pub(super) fn to_standard_output(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::Write { place: "standard output".into(), cause })
        }
        _ => Ok(()),
    }
}

pub(super) fn to_file_or_standard_output(
    path: Option<&Path>,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Failure> {
    match path.filter(|path| path.as_os_str() != "-") {
        Some(path) => {
            replace_file(path, write).map_err(|cause| Failure::Write { place: path.display().to_string(), cause })
        }
        None => to_standard_output(write),
    }
}

/// Writes beside the file and renames, so that a failure leaves the old file whole.
fn replace_file(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    // A device or a pipe must not be replaced.
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return write(&mut File::create(path)?);
    }
    let path = path.canonicalize().unwrap_or_else(|_| Path::new(".").join(path));
    let create = |path: &Path| File::options().write(true).create_new(true).open(path);
    let mut file = tempfile::Builder::new()
        .prefix(".colline-")
        .make_in(path.parent().unwrap_or(&path), create)
        .map_err(|cause| io::Error::from(cause.kind()))?;
    write(&mut file)?;
    existing.map_or(Ok(()), |existing| file.as_file().set_permissions(existing.permissions()))?;
    file.persist(&path).map(drop).map_err(|failure| failure.error)
}

/// The text with its control characters spelled out, so that a name cannot drive the terminal.
pub(super) fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return text.into();
    }
    text.chars()
        .map(|letter| if letter.is_control() { letter.escape_default().to_string() } else { letter.into() })
        .collect()
}

/// As [`printable`], for text that keeps its lines and tabs.
pub(super) fn printable_lines(text: &str) -> String {
    let line = |line: &str| line.split('\t').map(printable).collect::<Vec<_>>().join("\t");
    text.lines().map(line).collect::<Vec<_>>().join("\n")
}
