//! What is derived. It serialises as `colline ontology --format json` prints it.

use std::collections::{BTreeMap, BTreeSet};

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
    /// The foreign keys that are no relationship, since they have several columns or lead to no entity.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub references: Vec<Reference>,
    pub measures: Vec<Measure>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub same_formulas: Vec<SameFormula>,
    /// Drafts of terms, if they were asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub suggestions: Vec<Term>,
    /// Those that are neither a measure's nor an entity's own.
    pub terms: Vec<Term>,
    /// The packs that match.
    pub packs: Vec<String>,
    pub rules: Vec<Rule>,
    pub warnings: Vec<Finding>,
    /// Those that hold an entity, have a key or a relationship, or are read by a measure, by id.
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

/// That some columns of one table refer to some of another.
#[derive(Serialize)]
pub struct Reference {
    pub from: Text,
    pub from_columns: Vec<Text>,
    pub to: Text,
    pub to_columns: Vec<Text>,
    pub confidence: Confidence,
    pub evidence: Vec<Evidence>,
}

/// One formula that semantic layers have under several names.
#[derive(Serialize)]
pub struct SameFormula {
    pub formula: String,
    pub metrics: Vec<ColumnRef>,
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
    pub primary_key: Vec<Text>,
    pub unique_keys: Vec<Vec<Text>>,
    /// It has a key of several columns or is in a relationship, so an export has it even with no entity and no measure.
    pub is_keyed: bool,
    /// Each column that is no dimension, with the tag that it shows.
    pub sensitive: BTreeMap<Text, String>,
    /// The columns that some key, relationship or measure names.
    pub named: BTreeSet<Text>,
    /// A column that is never NULL.
    pub counted_by: Option<Text>,
}

impl Ontology {
    pub fn violations(&self) -> impl Iterator<Item = (&'static str, &Finding)> {
        self.rules.iter().flat_map(|rule| rule.violations.iter().map(|violation| (rule.name, violation)))
    }
}

impl Reference {
    pub(crate) fn new(
        (from, from_columns): (Text, Vec<Text>),
        (to, to_columns): (Text, Vec<Text>),
        evidence: Evidence,
    ) -> Self {
        Self { from, from_columns, to, to_columns, confidence: evidence.confidence, evidence: vec![evidence] }
    }
}

impl Relation {
    pub(crate) fn has_key(&self, columns: &[Text]) -> bool {
        let mut keys = self.unique_keys.iter().chain([&self.primary_key]);
        keys.any(|key| key.len() == columns.len() && key.iter().all(|column| columns.contains(column)))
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
