use std::collections::BTreeMap;

use serde::Serialize;

use crate::Text;

/// A statement's SQL, fit to show: its credentials are masked. It is never part of a document.
#[derive(Clone, Debug, Serialize)]
pub struct Excerpt {
    /// Its script's path, or its dbt model's unique id.
    #[serde(skip)]
    pub script: Option<Text>,
    /// That of its first line in the script, from 1.
    pub line: u32,
    pub text: String,
    /// How many more lines the statement has.
    pub omitted: usize,
    /// For each column that it writes, the lines of `text` that compute or carry it, from 0.
    pub columns: BTreeMap<Text, Vec<u32>>,
    /// The lines that name a column in order to join, filter or group.
    pub rows: Vec<u32>,
}
