//! Renames a column wherever the project names it.
//!
//! `definition` finds where the name is given, and a `Spread` follows it from there. `edits` and `declarations` change the
//! text, and `compare` holds the lineage of the result to that of the original.

mod compare;
mod declarations;
mod definition;
mod edits;
mod remains;

use std::collections::BTreeSet;
use std::fmt;
use std::io;
use std::ops::Range;
use std::path::PathBuf;

use colline_project::{Rewrite, rewrite_all};
use colline_sql::names::{Extent, NewName};

use self::edits::{Edits, Strings};
use crate::answers::Gaps;
use crate::source::{Spread, is_same_name};
use crate::{ColumnRef, Error, Name, NameError, Position, Subject, Text, Workspace, marker};

/// The edits that rename a column. Nothing is written until [`write`](Self::write) is called.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rename {
    /// Each column that takes the new name, under its old one.
    pub columns: Vec<ColumnRef>,
    /// The files to change, by name.
    pub files: Vec<RenamedFile>,
    /// What still has the old name, or may have, and is left to the caller.
    pub unedited: Vec<Unedited>,
    /// Why there may be uses that were not found.
    pub gaps: Gaps,
}

/// One file's part of a [`Rename`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RenamedFile {
    /// Its name in the graph.
    pub file: String,
    /// Where it is.
    pub path: PathBuf,
    /// Its present text.
    pub old: String,
    /// All of its new text.
    pub new: String,
    /// The ranges of the present text that change, in order, each with what takes its place.
    pub edits: Vec<(Range<Position>, String)>,
}

/// Something that a rename cannot edit.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Unedited {
    /// The relative path of its file.
    pub file: Option<Text>,
    /// The line, from 1.
    pub line: Option<u32>,
    /// What it is, as a clause.
    pub reason: String,
}

/// Why a column was not renamed. No file has been changed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RenameError {
    /// The name finds no column.
    #[error(transparent)]
    Name(#[from] NameError),
    /// The project could not be analysed.
    #[error(transparent)]
    Analysis(#[from] Error),
    /// The result would not be the same project under another name.
    #[error("cannot rename {name}: {reason}")]
    #[non_exhaustive]
    Refused {
        /// The column.
        name: String,
        /// Why.
        reason: String,
        /// The places that are likely to be the cause.
        unedited: Vec<Unedited>,
    },
    /// A file could not be written.
    #[error("cannot write {path}: {cause}")]
    #[non_exhaustive]
    Write {
        /// The file.
        path: PathBuf,
        /// The system's error.
        cause: io::Error,
    },
}

/// What is to be renamed.
pub(crate) enum Start {
    Column(ColumnRef),
    /// The select item or the alias that is written here.
    #[cfg(feature = "editors")]
    Item {
        file: Text,
        extent: Extent,
        name: Text,
    },
}

/// The edits that give a column another name: in its definition, in each reference, and in dbt's YAML and tests.
///
/// The new name goes on through stars and bare references, and stops at an alias. The result is analysed, and is refused
/// if any other lineage would differ. Unsaved text counts, and the workspace is left as it was.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let folder = folder.path();
/// std::fs::write(folder.join("tables.sql"), "create table orders (amt numeric)")?;
/// std::fs::write(folder.join("sales.sql"), "select sum(amt) as total from orders")?;
/// let mut workspace = colline::Analyzer::new().workspace([folder])?;
///
/// colline::rename(&mut workspace, "orders.amt", "amount")?.write()?;
///
/// assert_eq!(std::fs::read_to_string(folder.join("sales.sql"))?, "select sum(amount) as total from orders");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn rename(workspace: &mut Workspace, column: impl Name, new_name: &str) -> Result<Rename, RenameError> {
    workspace.update()?;
    match crate::questions::find_all(workspace.lineage(), [column])?.remove(0) {
        Subject { table, column: Some(column), field: None, .. } if marker::is_real_column(&column) => {
            rename_from(workspace, &Start::Column(ColumnRef::new(table, column)), new_name)
        }
        other => Err(refusal(&other.to_string(), "only a column can be renamed, and not a table or a field")),
    }
}

fn refusal(name: &str, reason: impl Into<String>) -> RenameError {
    RenameError::Refused { name: name.into(), reason: reason.into(), unedited: Vec::new() }
}

pub(crate) fn rename_from(workspace: &mut Workspace, start: &Start, new_name: &str) -> Result<Rename, RenameError> {
    workspace.with_code_only(|code, whole| {
        let mut rename = rename_in_code(code, start, new_name)?;
        let readers = remains::readers_outside(&rename.columns, code.lineage(), whole);
        // These say more than that the name is on their line.
        let lines: BTreeSet<_> =
            readers.iter().filter(|it| it.line.is_some()).map(|it| (it.file.clone(), it.line)).collect();
        rename.unedited.retain(|it| !lines.contains(&(it.file.clone(), it.line)));
        rename.unedited.extend(readers);
        rename.unedited.sort();
        rename.unedited.dedup();
        Ok(rename)
    })?
}

fn rename_in_code(workspace: &mut Workspace, start: &Start, new_name: &str) -> Result<Rename, RenameError> {
    let project = workspace.inspect();
    let (shown, mut spread) = match start {
        Start::Column(ColumnRef { table, column, .. }) => {
            (format!("{table}.{column}"), Spread::new(project, column.clone()))
        }
        #[cfg(feature = "editors")]
        Start::Item { name, .. } => (name.to_string(), Spread::new(project, name.clone())),
    };
    let refuse = |reason: String| refusal(&shown, reason);
    let new = NewName::new(new_name)
        .ok_or_else(|| refuse("the new name is empty, or holds a quote, a bracket or a control character".into()))?;
    if new.is_dotted() {
        return Err(refuse("give the new name alone, with no table; quote it if it is to hold a dot".into()));
    }
    let mut notes = Vec::new();
    match start {
        Start::Column(column) => notes.extend(definition::start_at(&mut spread, &column.table).map_err(refuse)?),
        #[cfg(feature = "editors")]
        Start::Item { file, extent, .. } => spread.add_item(file, *extent),
    }
    spread.follow();
    for node in spread.tables.iter().filter_map(|table| project.lineage().node(table)) {
        if let Some(taken) = node.columns.iter().find(|column| is_same_name(&column.name, &new.text)) {
            return Err(refuse(format!("{} already has a column {}", node.id, taken.name)));
        }
    }

    // A string in a template may or may not be the column. Most are not, so those are edited only if that is needed.
    let mut attempts = Vec::new();
    for strings in [Strings::ThatNameIt, Strings::All] {
        let edits = Edits::plan(&spread, &new, strings).map_err(refuse)?;
        attempts.push(edits.finish());
    }
    attempts.dedup_by(|later, first| later.files == first.files);
    let attempts: Vec<_> = attempts.into_iter().map(|plan| (remains::list(&spread, &plan), plan)).collect();
    let columns: Vec<ColumnRef> = spread.tables.iter().map(|table| ColumnRef::new(table, &spread.name)).collect();
    let gaps = remains::gaps(&spread);
    let Spread { name, tables, .. } = spread;

    let before = workspace.lineage().clone();
    let mut first_refusal = None;
    for (mut unedited, plan) in attempts {
        let renaming = compare::Renaming { old: &name, new: &new.text, tables: &tables, plan: &plan };
        let difference = with_edits(workspace, &plan.files, |edited| renaming.difference(&before, edited.lineage()))?;
        match difference {
            None if !plan.files.is_empty() => {
                unedited.append(&mut notes);
                return Ok(Rename { columns, files: plan.files, unedited, gaps });
            }
            None => _ = first_refusal.get_or_insert(("no file that can be edited names it".into(), plan.blocked)),
            Some(difference) => _ = first_refusal.get_or_insert((difference, plan.blocked)),
        }
    }
    let (reason, unedited) = first_refusal.unwrap_or_default();
    Err(RenameError::Refused { name: shown, reason, unedited })
}

/// Looks at the workspace as it would be after the edits.
fn with_edits<T>(
    workspace: &mut Workspace,
    files: &[RenamedFile],
    look: impl FnOnce(&Workspace) -> T,
) -> Result<T, Error> {
    let unsaved: Vec<Option<String>> = files.iter().map(|file| workspace.inspect().unsaved_text(&file.path)).collect();
    files.iter().for_each(|file| workspace.set_text(&file.path, &file.new));
    let seen = workspace.update().map(|_| look(workspace));
    for (file, text) in files.iter().zip(unsaved) {
        match text {
            Some(text) => workspace.set_text(&file.path, text),
            None => workspace.clear_text(&file.path),
        }
    }
    workspace.update()?;
    seen
}

impl Rename {
    /// Writes all the files or none, each in the encoding that it has. It fails if one is no longer as it was read.
    pub fn write(&self) -> Result<(), RenameError> {
        let rewrites: Vec<Rewrite> =
            self.files.iter().map(|file| Rewrite { path: &file.path, old: &file.old, new: &file.new }).collect();
        rewrite_all(&rewrites).map_err(|(path, cause)| RenameError::Write { path, cause })
    }
}

impl Unedited {
    fn new(file: Option<&Text>, line: Option<u32>, reason: impl Into<String>) -> Self {
        Self { file: file.cloned(), line, reason: reason.into() }
    }

    fn at(file: &Text, extent: Extent, reason: impl Into<String>) -> Self {
        Self::new(Some(file), Some(extent.start.line), reason)
    }
}

/// `file:line: reason`, with as much of the place as is known.
impl fmt::Display for Unedited {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(formatter, "{file}:{line}: {}", self.reason),
            (Some(file), None) => write!(formatter, "{file}: {}", self.reason),
            (None, _) => formatter.write_str(&self.reason),
        }
    }
}
