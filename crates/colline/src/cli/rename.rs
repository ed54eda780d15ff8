//! `rename`.

use std::io::{self, Write};

use clap::Args;
use colline::{RenameError, RenamedFile};
use colline_project::{Config, Depth};
use similar::TextDiff;

use super::inputs::Inputs;
use super::output::{Output, say};
use super::summary::counted;
use super::{Failure, Outcome, diagnostics};

#[derive(Args)]
pub(super) struct Rename {
    /// The column, as TABLE.COLUMN; a dbt name or a unique suffix will do
    old: String,
    /// Its new name
    new: String,
    /// Change the files
    #[arg(long)]
    write: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    inputs: Inputs,
}

pub(super) fn run(Rename { old, new, write, output, inputs }: Rename) -> Result<Outcome, Failure> {
    let inputs = inputs.of_code();
    let config = inputs.config_for_editing()?;
    let mut workspace = inputs.options.workspace(&config, &inputs.paths(), &mut io::empty(), Depth::Graph)?;
    // The new name may be given with its table, as the old one is.
    let table = old.rsplit_once('.').map_or("", |(table, _)| table);
    let new = new.strip_prefix(table).and_then(|rest| rest.strip_prefix('.')).unwrap_or(&new);
    let renamed = colline::rename(&mut workspace, &old, new).map_err(failure)?;
    std::mem::forget(workspace);

    let names: Vec<String> = renamed.columns.iter().map(|it| format!("{}.{}", it.table, it.column)).collect();
    if write {
        renamed.write().map_err(failure)?;
        output.write(|out| writeln!(out, "Changed {}.", counted(renamed.files.len(), "file")))?;
    } else {
        output.write(|out| renamed.files.iter().try_for_each(|file| write_diff(file, out)))?;
    }
    say(&format!("note: the new name goes to {}", names.join(", ")));
    renamed.unedited.iter().for_each(|place| say(&format!("warning: not edited: {place}")));
    if !renamed.gaps.complete {
        say("warning: there may be other uses, in code that could not be analysed in full");
        diagnostics::warn(&renamed.gaps.diagnostics);
    }
    let has_findings = config.strict && !(renamed.unedited.is_empty() && renamed.gaps.complete);
    Ok(if has_findings { Outcome::Findings } else { Outcome::Done })
}

fn failure(error: RenameError) -> Failure {
    if let RenameError::Refused { unedited, .. } = &error {
        unedited.iter().for_each(|place| say(&format!("warning: cannot edit {place}")));
    }
    Failure::Refused(format!("{error}; no file was changed"))
}

fn write_diff(file: &RenamedFile, out: &mut dyn Write) -> io::Result<()> {
    // A patch must have the mark that the file starts with.
    let has_mark = std::fs::read(&file.path)?.starts_with("\u{feff}".as_bytes());
    let [old, new] = [&file.old, &file.new].map(|text| [if has_mark { "\u{feff}" } else { "" }, text].concat());
    let diff = TextDiff::from_lines(&old, &new);
    diff.unified_diff().header(&format!("a/{}", file.file), &format!("b/{}", file.file)).to_writer(out)
}

impl Inputs {
    /// For a command that works on the files' own text, in which a temporary table is a table like any other.
    pub(super) fn config_for_editing(&self) -> Result<Config, Failure> {
        if self.paths.iter().any(|path| path.as_os_str() == "-") {
            return Err(Failure::Refused("this command works on files, and cannot read standard input".into()));
        }
        Ok(Config { hide_temporary: false, ..self.config()? })
    }
}
