//! Where results are written.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use annotate_snippets::renderer::{AnsiColor, Style};
use anstream::{AutoStream, ColorChoice};
use clap::{Args, ValueEnum};
use colline::Text;
use colline_project::Listing;
use flate2::Compression;
use flate2::write::GzEncoder;

use super::{Failure, Outcome};

#[derive(Args)]
pub(super) struct Output {
    /// Write to this file, not to standard output
    #[arg(short = 'o', long = "output", value_name = "FILE")]
    pub file: Option<PathBuf>,
}

impl Output {
    pub(super) fn write(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<Outcome, Failure> {
        match self.file.as_deref().filter(|path| path.as_os_str() != "-") {
            Some(path) => to_file(path, write),
            None => to_standard_output(write),
        }
    }
}

/// The flags of a command whose result is for people or for programs.
#[derive(Args)]
pub(super) struct Printing {
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

impl Printing {
    pub(super) fn write(
        &self,
        as_json: impl FnOnce(&mut dyn Write) -> io::Result<()>,
        as_text: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Outcome, Failure> {
        self.output.write(|out| match self.format {
            Format::Json => as_json(out),
            Format::Text => as_text(out),
        })
    }
}

/// A reader that has gone away, as `head` does, is no failure.
pub(super) fn to_standard_output(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<Outcome, Failure> {
    match buffered(io::stdout().lock(), write) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::Write { place: "standard output".into(), cause })
        }
        _ => Ok(Outcome::Done),
    }
}

pub(super) fn to_file(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<Outcome, Failure> {
    let _ = HAS_COLOUR.set(false);
    let written = if path.extension().is_some_and(|extension| extension == "gz") {
        replace_file(path, |out| gzipped(out, write))
    } else {
        replace_file(path, write)
    };
    written.map(|()| Outcome::Done).map_err(|cause| Failure::Write { place: path.display().to_string(), cause })
}

fn gzipped(out: &mut dyn Write, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut encoder = GzEncoder::new(out, Compression::default());
    buffered(&mut encoder, write)?;
    encoder.finish().map(drop)
}

fn buffered(out: impl Write, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::new(out);
    write(&mut out).and_then(|()| out.flush())
}

/// Writes beside the file and renames, so that a failure leaves the old file whole.
fn replace_file(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    // A device or a pipe must not be replaced.
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return buffered(File::create(path)?, write);
    }
    let path = path.canonicalize().unwrap_or_else(|_| Path::new(".").join(path));
    let create = |path: &Path| File::options().write(true).create_new(true).open(path);
    let make = || tempfile::Builder::new().prefix(".colline-").make_in(path.parent().unwrap_or(&path), create);
    let (mut file, _listing) = Listing::of(make, |file| file.path()).map_err(|cause| io::Error::from(cause.kind()))?;
    buffered(&mut file, write)?;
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

pub(super) fn write_json(value: &impl serde::Serialize, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}

/// A line on standard error. There is nowhere to report a failure to write it.
pub(super) fn say(line: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(line));
}

/// `file:line`, or as much of that as is known.
pub(super) fn place(file: Option<&Text>, line: Option<u32>) -> String {
    file.map(|file| line.map_or(file.to_string(), |line| format!("{file}:{line}"))).unwrap_or_default()
}

/// Whether results go to a terminal that wants colour.
static HAS_COLOUR: OnceLock<bool> = OnceLock::new();

pub(super) fn has_colour() -> bool {
    *HAS_COLOUR.get_or_init(|| AutoStream::choice(&io::stdout()) != ColorChoice::Never)
}

pub(super) enum Tone {
    Plain,
    Heading,
    Warning,
    Error,
}

pub(super) fn toned(tone: Tone, text: &str) -> String {
    let style = match tone {
        _ if !has_colour() => Style::new(),
        Tone::Plain => Style::new(),
        Tone::Heading => Style::new().bold(),
        Tone::Warning => AnsiColor::Yellow.on_default(),
        Tone::Error => AnsiColor::Red.on_default().bold(),
    };
    format!("{style}{}{style:#}", printable(text))
}
