//! One ontology from a graph, its plans and what a project declares, and its four exports. Nothing here does I/O.

mod derive;
mod export;
mod naming;
mod ontology;
mod read;
mod term;

use std::fmt;

pub use derive::derive;
pub use export::{Exported, Format, OssieVersion, export, is_absolute_iri, suggested_definitions};
pub use ontology::{
    Cardinality, Confidence, Entity, EntityKey, Evidence, Measure, Ontology, Reference, Relationship, Rule,
    SameFormula, Unsafe,
};
pub use read::{FileKind, IcebergTable, built_in_packs};
use serde::Serialize;
pub use term::{Owner, Status, Term, TermKind};

/// What a project says beyond its SQL.
#[derive(Default)]
pub struct Declarations {
    pub project: String,
    /// What the IRIs of the OWL export start with.
    pub iri: Option<String>,
    pub files: Vec<File>,
    /// A measure's formula is of the tables that its aggregates read, and not of the sources behind those.
    pub is_over_models: bool,
    pub wants_suggestions: bool,
    /// A column that has one of these, or shows one that does, is no dimension of an export.
    pub sensitive_tags: Vec<String>,
}

pub struct File {
    /// Its relative path.
    pub name: String,
    pub kind: FileKind,
    pub text: String,
}

/// Where something is written.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Place {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}

/// An error, a warning or a violation of a rule.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Finding {
    #[serde(flatten)]
    pub place: Place,
    pub message: String,
}

impl File {
    /// Whether it is this project's own export.
    pub fn is_derived_from(&self, project: &str) -> bool {
        let mark = export::derivation_mark(project);
        self.kind == FileKind::Ossie && self.text.lines().any(|line| line == mark)
    }
}

impl Place {
    fn new(file: &str, line: impl Into<Option<u32>>) -> Self {
        Self { file: Some(file.into()), line: line.into() }
    }

    fn says(&self, message: impl Into<String>) -> Finding {
        Finding { place: self.clone(), message: message.into() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.file.as_deref().unwrap_or_default())?;
        self.line.map_or(Ok(()), |line| write!(formatter, ":{line}"))
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.place.file.is_some() {
            write!(formatter, "{}: ", self.place)?;
        }
        formatter.write_str(&self.message)
    }
}
