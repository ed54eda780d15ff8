//! What was found. It serialises as `colline verify --format json` prints it.

use colline_graph::query::Index;
use colline_graph::{Edge, KeyCheck, Text, Verification};
use serde::{Deserialize, Serialize};

use crate::trial::Outcome;

#[derive(Serialize)]
pub struct Report {
    pub totals: Totals,
    pub models: Vec<ModelReport>,
    pub key_checks: Vec<KeyCheck>,
}

#[derive(Default, Serialize)]
pub struct Totals {
    pub models: usize,
    pub models_run: usize,
    pub edges: usize,
    pub confirmed: usize,
    pub not_exercised: usize,
    pub not_run: usize,
    pub unexplained: usize,
}

#[derive(Serialize)]
pub struct ModelReport {
    pub table: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// Where the first rows were from for which it gave any. There are none if it was not run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows: Option<Rows>,
    /// A reason for each of its statements that was not run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<String>,
    pub edges: Vec<CheckedEdge>,
    /// What moved outputs that it has no edge to.
    pub influences: Vec<Influence>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Rows {
    MadeUp,
    Seeds,
    Database,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct CheckedEdge {
    pub source: Text,
    pub source_column: Text,
    pub target_column: Text,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verification: Option<Verification>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Influence {
    pub source: Text,
    pub source_column: Text,
    /// With none, it changed which rows there are.
    pub columns: Vec<Text>,
    /// The recorded join, filter or grouping that explains it. With none, it is unexplained.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub via: Option<String>,
}

impl CheckedEdge {
    pub(crate) fn new(edge: &Edge, verification: Option<Verification>) -> Self {
        Self {
            source: edge.source.clone(),
            source_column: edge.source_column.clone(),
            target_column: edge.target_column.clone(),
            verification,
        }
    }

    pub(crate) fn ends(&self) -> (&Text, &Text, &Text) {
        (&self.target_column, &self.source, &self.source_column)
    }
}

impl Influence {
    /// What is unexplained outweighs what is explained.
    pub(crate) fn absorb(&mut self, other: &Self) {
        match (&self.via, &other.via) {
            (Some(_), None) => *self = other.clone(),
            (None, Some(_)) => {}
            _ => self
                .columns
                .extend(other.columns.iter().filter(|name| !self.columns.contains(name)).cloned().collect::<Vec<_>>()),
        }
    }

    /// What it moves, after the model's name.
    pub fn effect(&self, model: &str) -> String {
        let columns: Vec<String> = self.columns.iter().map(|column| format!("{model}.{column}")).collect();
        let moved = if columns.is_empty() { format!("the rows of {model}") } else { columns.join(", ") };
        format!("{}.{} moves {moved}", self.source, self.source_column)
    }
}

impl ModelReport {
    pub(crate) fn new(table: &Text, index: &Index) -> Self {
        let job = index.writers(table).iter().find(|job| !job.inputs.is_empty()).or(index.writers(table).first());
        let (file, line) = job.map(|job| (job.file.clone(), job.line)).unwrap_or_default();
        Self {
            table: table.clone(),
            file,
            line,
            rows: None,
            skipped: Vec::new(),
            edges: Vec::new(),
            influences: Vec::new(),
        }
    }

    pub(crate) fn absorb(&mut self, outcome: Outcome) {
        match outcome {
            Outcome::Skipped(reason) => self.skipped.push(reason),
            Outcome::Ran { rows, edges, influences } => {
                self.rows.get_or_insert(rows);
                self.edges.extend(edges);
                self.influences.extend(influences);
            }
        }
    }

    pub fn unexplained(&self) -> impl Iterator<Item = &Influence> {
        self.influences.iter().filter(|own| own.via.is_none())
    }

    pub fn count(&self, verification: Option<Verification>) -> usize {
        self.edges.iter().filter(|edge| edge.verification == verification).count()
    }
}

impl Report {
    pub(crate) fn new(mut models: Vec<ModelReport>, key_checks: Vec<KeyCheck>, claims: &Index) -> Self {
        let mut totals = Totals { models: models.len(), ..Totals::default() };
        for model in &mut models {
            // An edge that several statements make has its best result.
            model.edges.extend(claims.edges_into_table(&model.table).iter().map(|edge| CheckedEdge::new(edge, None)));
            model.edges.sort_by(|a, b| a.ends().cmp(&b.ends()).then(b.verification.cmp(&a.verification)));
            model.edges.dedup_by(|next, kept| next.ends() == kept.ends());
            if model.rows.is_none() && model.skipped.is_empty() {
                model.skipped.push("it has no SQL that could be read".into());
            }
            totals.models_run += usize::from(model.rows.is_some());
            totals.edges += model.edges.len();
            totals.confirmed += model.count(Some(Verification::Confirmed));
            totals.not_exercised += model.count(Some(Verification::NotExercised));
            totals.not_run += model.count(None);
            totals.unexplained += model.unexplained().count();
        }
        Self { totals, models, key_checks }
    }
}
