//! What an editor and an agent ask of a workspace. The commands `lsp` and `mcp` only put it on the wire.
//!
//! Every position that goes in or comes out is in the text that the editor shows.

mod completion;
mod faults;
mod hover;
mod navigation;
mod outline;
mod query;
mod shift;
mod symbol;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use colline_project::{Inspection, real_path};

pub use self::completion::{Completion, CompletionKind};
pub use self::faults::Fault;
use self::faults::FaultFinder;
pub use self::hover::Block;
pub use self::outline::{Dependants, Outlined, OutlinedKind};
pub use self::query::{CheckedQuery, check_query};
use self::shift::Shift;
pub use crate::source::Lines;
use crate::{Category, Diagnostic, DiagnosticCode, Error, Lineage, Position, Text, Workspace};

pub struct Editor {
    workspace: Workspace,
    /// The open files, by their real paths.
    documents: BTreeMap<PathBuf, Document>,
    fault_finder: FaultFinder,
    /// By file, as of the last update.
    faults: BTreeMap<Text, Vec<Fault>>,
}

struct Document {
    text: String,
    /// The workspace has not been told of `text` yet.
    is_edited: bool,
    /// The diagnostics of `text`, while it cannot be parsed. The workspace then keeps the last text that could.
    unparsed: Option<Vec<Diagnostic>>,
    /// Where it was last edited.
    last_edit: Position,
    /// The faults that its edits have brought about in other files, by file and message.
    breaks: BTreeSet<(Text, String)>,
}

/// A range of a file that has this name in the graph.
#[derive(Clone, Debug, PartialEq)]
pub struct Location {
    pub file: Text,
    pub range: Range<Position>,
}

impl Editor {
    pub fn new(workspace: Workspace) -> Self {
        Self { workspace, documents: BTreeMap::new(), fault_finder: FaultFinder::default(), faults: BTreeMap::new() }
    }

    pub fn lineage(&self) -> &Lineage {
        self.workspace.lineage()
    }

    pub fn project(&self) -> Inspection<'_> {
        self.workspace.inspect()
    }

    /// Says that a file is open, and has this text.
    pub fn set_text(&mut self, path: &Path, text: &str) {
        let path = real_path(path);
        if !self.project().covers(&path) {
            return;
        }
        let document = self.documents.entry(path.clone()).or_insert_with(|| {
            let saved = colline_project::read_text(&path).ok();
            // What is saved later may not parse, and must not take the place of this.
            saved.iter().for_each(|saved| self.workspace.hold_text(&path, saved.clone()));
            Document {
                is_edited: saved.is_none(),
                text: saved.unwrap_or_default(),
                unparsed: None,
                last_edit: [1, 1].into(),
                breaks: BTreeSet::new(),
            }
        });
        if document.text != text {
            document.last_edit = Lines::new(text).position(shift::common_prefix(&document.text, text));
            document.text = text.into();
            document.is_edited = true;
        }
    }

    pub fn close(&mut self, path: &Path) {
        if self.documents.remove(&real_path(path)).is_some() {
            self.workspace.clear_text(path);
        }
    }

    /// Gives whether any file has changed on disk.
    pub fn look_for_changes(&mut self) -> bool {
        let has_changed = self.workspace.look_for_changes();
        if has_changed {
            self.fault_finder.forget_places(|_| true);
        }
        has_changed
    }

    /// Takes in every change. An edit that leaves a file with a new syntax error is held back, but for that error.
    pub fn update(&mut self) -> Result<(), Error> {
        let edited: Vec<PathBuf> =
            self.documents.iter().filter(|(_, it)| it.is_edited).map(|(path, _)| path.clone()).collect();
        let mut untried = Vec::new();
        for path in &edited {
            let project = self.workspace.inspect();
            let Some(document) = self.documents.get_mut(path) else { continue };
            document.is_edited = false;
            document.unparsed = None;
            if let Some(file) = project.file_name(path) {
                self.fault_finder.forget_places(|placed_in| placed_in == file);
                let known_errors = syntax_errors(project.lineage(), file);
                match project.units_with(file, &document.text).map(|units| project.try_units(units).lineage) {
                    Some(trial) if syntax_errors(&trial, file) > known_errors => {
                        document.unparsed = Some(diagnostics_of(&trial, file));
                        continue;
                    }
                    Some(_) => {}
                    None => untried.push((path, file.to_owned(), known_errors, project.unsaved_text(path))),
                }
            }
            self.workspace.set_text(path, &document.text);
        }
        self.workspace.update()?;
        // Whether these parse could be told only by taking them in.
        for (path, file, known_errors, last_text) in untried {
            if let (Some(document), Some(last_text)) = (self.documents.get_mut(path), last_text)
                && syntax_errors(self.workspace.lineage(), &file) > known_errors
            {
                document.unparsed = Some(diagnostics_of(self.workspace.lineage(), &file));
                self.workspace.set_text(path, last_text);
            }
        }
        self.workspace.update()?;
        self.find_faults(&edited);
        Ok(())
    }

    /// What is wrong in each file, as of the last update.
    pub fn faults(&self) -> &BTreeMap<Text, Vec<Fault>> {
        &self.faults
    }

    /// A file's text as the editor shows it.
    pub fn shown_text(&self, file: &str) -> String {
        match self.documents.get(&self.project().path(file)) {
            Some(document) => document.text.clone(),
            None => self.project().text(file).unwrap_or_default(),
        }
    }

    /// There is none if the file is analysed as it is shown.
    fn shift(&self, file: &str) -> Option<Shift> {
        let mut held_back = self.documents.iter().filter(|(_, document)| document.unparsed.is_some());
        let (_, document) = held_back.find(|(path, _)| self.project().file_name(path) == Some(file))?;
        Some(Shift::new(self.project().text(file).ok()?, document.text.clone()))
    }

    /// A range of the analysed text, where it is shown.
    fn locate(&self, file: &str, range: Range<Position>) -> Location {
        let range = match self.shift(file) {
            Some(shift) => shift.to_shown(range.start)..shift.to_shown(range.end),
            None => range,
        };
        Location { file: file.into(), range }
    }
}

fn syntax_errors(lineage: &Lineage, file: &str) -> usize {
    let of_file = lineage.diagnostics().iter().filter(|diagnostic| diagnostic.file.as_deref() == Some(file));
    of_file.filter(|it| it.category == Category::Syntax || it.code == Some(DiagnosticCode::InvalidTemplate)).count()
}

fn diagnostics_of(lineage: &Lineage, file: &str) -> Vec<Diagnostic> {
    lineage.diagnostics().iter().filter(|diagnostic| diagnostic.file.as_deref() == Some(file)).cloned().collect()
}
