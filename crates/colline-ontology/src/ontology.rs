//! What is derived. It serialises as `colline ontology --format json` prints it.

use std::collections::BTreeMap;

use colline_graph::{Column, ColumnRef, Text};
use colline_sql::Expression;
use serde::Serialize;

use crate::read::OssieModel;
use crate::{Finding, Place, Term};

#[derive(Serialize)]
pub struct Ontology {
    pub name: String,
    pub iri: String,
    pub entities: Vec<Entity>,
    pub relationships: Vec<Relationship>,
    pub measures: Vec<Measure>,
    /// Those that are neither a measure's nor an entity's own.
    pub terms: Vec<Term>,
    /// The packs that match.
    pub packs: Vec<String>,
    pub rules: Vec<Rule>,
    pub warnings: Vec<Finding>,
    /// Those that hold an entity or that a measure reads, by id.
    #[serde(skip)]
    pub(crate) relations: BTreeMap<Text, Relation>,
    #[serde(skip)]
    pub(crate) authored: Vec<OssieModel>,
    /// Names that are not quoted are kept in upper case.
    #[serde(skip)]
    pub(crate) folds_to_upper_case: bool,
}

#[derive(Serialize)]
pub struct Entity {
    pub name: String,
    pub confidence: Confidence,
    pub keys: Vec<EntityKey>,
    /// The ids of the tables that hold it.
    pub relations: Vec<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub term: Option<Term>,
}

#[derive(Serialize)]
pub struct EntityKey {
    #[serde(flatten)]
    pub column: ColumnRef,
    /// It is known to be.
    pub unique: bool,
    pub confidence: Confidence,
    pub evidence: Vec<Evidence>,
}

#[derive(Serialize)]
pub struct Relationship {
    /// A table that refers to an entity need not hold one itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from_entity: Option<String>,
    pub to_entity: String,
    pub from: ColumnRef,
    pub to: ColumnRef,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cardinality: Option<Cardinality>,
    pub tested: bool,
    pub confidence: Confidence,
    pub evidence: Vec<Evidence>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cardinality {
    ManyToOne,
    OneToOne,
}

#[derive(Serialize)]
pub struct Measure {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entity: Option<String>,
    /// Those of its term's that exist.
    pub columns: Vec<ColumnRef>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub composed_from: Option<ColumnRef>,
    /// As its statements spell it. It gives the measure's value only if that is not unsafe.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub formula: Option<String>,
    pub aggregate: bool,
    /// The ids of the tables that the formula reads.
    pub sources: Vec<Text>,
    #[serde(rename = "unsafe", skip_serializing_if = "Option::is_none")]
    pub fault: Option<Unsafe>,
    pub confidence: Confidence,
    pub evidence: Vec<Evidence>,
    pub term: Term,
    #[serde(skip)]
    pub(crate) expression: Option<Expression>,
    #[serde(skip)]
    pub(crate) joins: Vec<(ColumnRef, ColumnRef)>,
}

/// Why a measure has no formula that can be trusted.
#[derive(Clone, Serialize)]
pub struct Unsafe {
    pub rule: &'static str,
    pub reason: String,
    #[serde(flatten)]
    pub place: Place,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct Evidence {
    pub kind: &'static str,
    pub detail: String,
    pub confidence: Confidence,
    #[serde(flatten)]
    pub place: Place,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Confidence {
    #[default]
    Inferred,
    Declared,
    Verified,
}

#[derive(Serialize)]
pub struct Rule {
    pub name: &'static str,
    pub violations: Vec<Finding>,
}

/// A table, as the exports need it.
pub(crate) struct Relation {
    /// Dotted, without its namespace.
    pub name: Text,
    pub description: Option<Text>,
    /// The position of the entity that it holds.
    pub entity: Option<usize>,
    pub columns: Vec<Column>,
    /// Those whose name is in lower case and must be quoted to stay so.
    pub quoted_in_lower_case: Vec<Text>,
    /// Only keys that are known to be unique are among these two.
    pub primary_key: Option<Text>,
    pub unique_keys: Vec<Text>,
    /// A column that is never NULL.
    pub counted_by: Option<Text>,
}

impl Ontology {
    pub fn violations(&self) -> impl Iterator<Item = (&'static str, &Finding)> {
        self.rules.iter().flat_map(|rule| rule.violations.iter().map(|violation| (rule.name, violation)))
    }
}

impl Cardinality {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::ManyToOne => "many-to-one",
            Self::OneToOne => "one-to-one",
        }
    }
}

impl Confidence {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Inferred => "inferred",
            Self::Declared => "declared",
            Self::Verified => "verified",
        }
    }

    /// A fact is as sure as its best evidence.
    pub(crate) fn of(evidence: &[Evidence]) -> Self {
        evidence.iter().map(|own| own.confidence).max().unwrap_or_default()
    }
}

impl Evidence {
    pub(crate) fn declared(kind: &'static str, detail: impl Into<String>, place: Place) -> Self {
        Self { kind, detail: detail.into(), confidence: Confidence::Declared, place }
    }

    pub(crate) fn inferred(kind: &'static str, detail: impl Into<String>, place: Place) -> Self {
        Self { confidence: Confidence::Inferred, ..Self::declared(kind, detail, place) }
    }
}

impl std::fmt::Display for Unsafe {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let place = if self.place.file.is_some() { format!(", {}", self.place) } else { String::new() };
        write!(formatter, "{} ({}{place})", self.reason, self.rule)
    }
}
