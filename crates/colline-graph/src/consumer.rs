//! What depends on tables without building any: tests and exposures.

use serde::{Deserialize, Serialize};

use crate::{ColumnRef, Text};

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
    /// The columns of the table that its own SQL names: its query, its expression or its filter.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reads: Vec<Text>,
    /// The names in that SQL that no table has.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unresolved: Vec<Text>,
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

impl Test {
    /// Whether it looks at a changed column. One that is declared on none may look at any of a touched table's.
    pub(crate) fn is_reached(
        &self,
        is_touched: impl Fn(&Text) -> bool,
        is_changed: impl Fn(&Text, &Text) -> bool,
    ) -> bool {
        (self.columns.is_empty() && is_touched(&self.table))
            || self.columns.iter().chain(&self.reads).any(|column| is_changed(&self.table, column))
            || self.references.iter().zip(&self.referenced_column).any(|(table, column)| is_changed(table, column))
    }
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
    /// The columns that it uses. Of a table that has none here, it may use any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<ColumnRef>,
    /// The relative path of the file that declares it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<Text>,
}

impl Exposure {
    /// Whether it uses a changed column, or a touched table of which it may use any.
    pub(crate) fn is_reached(
        &self,
        is_touched: impl Fn(&Text) -> bool,
        is_changed: impl Fn(&Text, &Text) -> bool,
    ) -> bool {
        self.whole_tables().any(is_touched) || self.columns.iter().any(|used| is_changed(&used.table, &used.column))
    }

    /// The tables of which it may use any column.
    pub(crate) fn whole_tables(&self) -> impl Iterator<Item = &Text> {
        self.tables.iter().filter(|table| self.columns.binary_search_by(|used| used.table.cmp(table)).is_err())
    }
}
