use serde::{Deserialize, Serialize};

use crate::{Clause, Formula, Text};

/// A statement, model or task, with the tables that it reads and writes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Job {
    /// Its output's or model's name, with `#2`, `#3`… after the first job of that name.
    pub name: Text,
    /// Its OpenLineage namespace, if events report it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<Text>,
    /// The ids of the nodes that it reads.
    #[serde(default)]
    pub inputs: Vec<Text>,
    /// The ids of the nodes that it writes.
    #[serde(default)]
    pub outputs: Vec<Text>,
    /// The relative path of its source file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<Text>,
    /// The line that it starts on, from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// Stored columns that it names but that are on none of its edges.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mentions: Vec<ColumnRef>,
    /// It adds to or changes a table that is already there.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub amends: bool,
    /// How it computes the columns whose edges do not say all of that, and the steps that those need.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub formulas: Vec<Formula>,
    /// What decides its rows, innermost first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub clauses: Vec<Clause>,
}

impl Job {
    /// A job that reads and writes nothing yet.
    pub fn new(name: impl Into<Text>) -> Self {
        Self {
            name: name.into(),
            namespace: None,
            inputs: Vec::new(),
            outputs: Vec::new(),
            file: None,
            line: None,
            mentions: Vec::new(),
            amends: false,
            formulas: Vec::new(),
            clauses: Vec::new(),
        }
    }
}

/// A column of a node.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ColumnRef {
    /// The node's id.
    pub table: Text,
    /// The column's name.
    pub column: Text,
}

impl ColumnRef {
    /// This column of this node.
    pub fn new(table: impl Into<Text>, column: impl Into<Text>) -> Self {
        Self { table: table.into(), column: column.into() }
    }
}
