//! What running the SQL has shown.

use serde::{Deserialize, Serialize};

use crate::{Diagnostic, Edge, Lineage, Text};

/// What happened to an edge's target when its source was changed and the SQL was run again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub enum Verification {
    /// Its values did not move. That does not show the edge to be wrong.
    #[serde(rename = "not exercised")]
    NotExercised,
    /// Its values moved.
    #[serde(rename = "confirmed")]
    Confirmed,
}

impl Verification {
    /// The name that the document uses.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::NotExercised => "not exercised",
            Self::Confirmed => "confirmed",
        }
    }
}

/// A key or a relationship, counted over its whole table.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct KeyCheck {
    /// The id of the node that has the column.
    pub table: Text,
    /// The key, or the column that refers to one.
    pub column: Text,
    /// The table that a relationship refers to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub references: Option<Text>,
    /// The column that it refers to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub referenced_column: Option<Text>,
    /// How many rows the table had.
    pub rows: u64,
    /// In how many of them the column was NULL.
    pub nulls: u64,
    /// How many had a key that an earlier one had.
    pub repeats: u64,
    /// How many referred to nothing.
    pub missing: u64,
}

impl KeyCheck {
    /// What is wrong, if anything is. A relationship may have NULLs.
    pub fn fault(&self) -> Option<String> {
        let nulls = if self.references.is_none() { self.nulls } else { 0 };
        let counts = [(self.repeats, "repeated"), (nulls, "NULL"), (self.missing, "with no match")];
        let faults: Vec<String> =
            counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")).collect();
        (!faults.is_empty()).then(|| format!("{} in {} rows", faults.join(" and "), self.rows))
    }
}

/// An edge for which `of_edge` has nothing keeps what it had.
pub fn with_verification(
    mut lineage: Lineage,
    of_edge: impl Fn(&Edge) -> Option<Verification>,
    key_checks: Vec<KeyCheck>,
    diagnostics: Vec<Diagnostic>,
) -> Lineage {
    lineage.edges.iter_mut().for_each(|edge| edge.verification = of_edge(edge).or(edge.verification));
    lineage.key_checks.extend(key_checks);
    lineage.diagnostics.extend(diagnostics);
    lineage.normalized()
}
