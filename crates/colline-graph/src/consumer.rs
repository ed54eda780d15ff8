//! What depends on tables without building any: tests and exposures.

use serde::{Deserialize, Serialize};

use crate::Text;

/// A data test on one table. A test that reads several tables is listed once for each.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Test {
    /// The id of the node that it tests.
    pub table: Text,
    /// Its name.
    pub name: Text,
    /// What it checks, such as `unique` or `dbt_utils.expression_is_true`. One that is written as a query has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<Text>,
    /// The columns that it is declared on. With none, it may read any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<Text>,
    /// Its one column as it is written, where that has capitals between its words that `columns` has lost.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spelling: Option<Text>,
    /// The table that a `relationships` test looks in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub references: Option<Text>,
    /// The column that it looks in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub referenced_column: Option<Text>,
    /// It can pass though some rows fail it, because of a filter, a threshold or its severity.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub tolerant: bool,
    /// The relative path of the file that declares it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<Text>,
}

/// A dashboard, notebook or application that reads tables.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Exposure {
    /// Its name.
    pub name: Text,
    /// What it is, such as `dashboard`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<Text>,
    /// Who answers for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<Text>,
    /// The ids of the nodes that it reads.
    #[serde(default)]
    pub tables: Vec<Text>,
    /// The relative path of the file that declares it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<Text>,
}
