//! Tables and jobs. Each is referred to by its position in the header.

use std::collections::BTreeMap;

use serde::Serialize;

/// The first line of the data.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Header {
    pub title: String,
    pub dialect: Option<String>,
    /// The page opens on their paths.
    pub subjects: Vec<Subject>,
    pub tables: Vec<TableOutline>,
    pub jobs: Vec<Job>,
    pub looks: Vec<Look>,
    pub column_count: usize,
    pub edge_count: usize,
    pub diagnostics: Vec<Diagnostic>,
    /// The positions of the diagnostics that could hide any path.
    pub general_diagnostics: Vec<usize>,
    pub diagnostics_omitted: usize,
    pub exposures: Vec<Exposure>,
    pub has_ontology: bool,
    pub ontology_error: Option<String>,
    pub has_changes: bool,
    /// Whether stars carried so many names that some paths end early.
    pub is_cut: bool,
}

/// A table, or one of its columns.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Subject {
    pub table: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub column: Option<String>,
}

/// What the page needs of a table before it shows that.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(crate) struct TableOutline {
    pub id: String,
    /// The id as it is shown.
    pub label: String,
    /// The shortest name that no other table has, as it is shown.
    pub short: String,
    /// That name as a formula writes it.
    pub name_in_formulas: String,
    /// Its own name.
    pub name: String,
    /// What comes before its own name.
    pub qualifier: String,
    /// Its OpenLineage names. The first is the one that it is published under.
    pub datasets: Vec<Name>,
    pub kind: String,
    /// Whether it has a card. The node that stands for all files has none once each file has one.
    pub is_drawn: bool,
    /// How many ports after the first the graph lists. Any further ones are only assumed to be behind a star.
    pub listed_count: usize,
    /// How many of those are columns of its own, and not markers.
    pub column_count: usize,
    /// How many ports after the first a question about the whole table starts from.
    pub known_count: usize,
    pub parents: Vec<usize>,
    pub writers: Vec<usize>,
    pub readers: Vec<usize>,
    /// The logged queries that read it. Every table has this in a graph with query history.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub usage: Option<Usage>,
}

/// Some logged queries.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Usage {
    pub count: usize,
    /// When the last of them started.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub last: Option<String>,
}

/// A job or a dataset, as OpenLineage names it.
#[derive(PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Name {
    pub namespace: String,
    pub name: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Job {
    pub name: String,
    /// That of a job which events report.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub namespace: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// The logged queries that it stands for.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub runs: Option<Usage>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Diagnostic {
    pub message: String,
    pub detail: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Exposure {
    pub name: String,
    pub tables: Vec<String>,
    /// The names of the columns that it uses, by table. It may use any column of a table that is not here.
    pub columns: Vec<(String, Vec<String>)>,
}

/// What kind of edge a hop is.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Look {
    /// A hop that is no edge has none. It leads to the same column, as that is after other writes.
    pub kind: Option<LineKind>,
    pub certainty: Certainty,
    pub is_verified: bool,
    /// Whether a walk along values takes it.
    pub carries_values: bool,
    /// All of it in words.
    pub words: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(crate) enum LineKind {
    Copied,
    Derived,
    Aggregated,
    Rows,
    Table,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(crate) enum Certainty {
    Exact,
    Inferred,
    Ambiguous,
}

/// A table's line of the data. Its ports are its rows, as 0, and then its columns.
#[derive(Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(crate) struct TableDetails {
    pub columns: Vec<Column>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub materialized: Option<String>,
    pub is_model: bool,
    pub is_temporary: bool,
    pub tags: Vec<String>,
    /// The tests that could read any of its columns.
    pub tests: Vec<Test>,
    /// The tests that read particular columns of it, and so change with its rows.
    pub column_tests: Vec<Test>,
    /// The stops of a walk upstream. The first are the ports'.
    pub up: Vec<Stop>,
    /// The stops of a walk downstream. The first are the ports'.
    pub down: Vec<Stop>,
    /// The first are the columns'.
    pub values: Vec<Value>,
    /// For each port, the statements that fail without it.
    pub breaks: Vec<Vec<Break>>,
    /// If it is a view, the statements that fail for as long as it does.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub failing_with_it: Option<Vec<Break>>,
    /// The statements that read it and may use any column, since their code could not be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub unread_readers: Option<Vec<Break>>,
    /// The positions of the diagnostics that could hide a path into it.
    pub upstream_diagnostics: Vec<usize>,
    /// The positions of the diagnostics that could hide a path from it.
    pub downstream_diagnostics: Vec<usize>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Column {
    pub name: String,
    /// What it stands for, if it is not a column of the table's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub marker: Option<Marker>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub data_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub tags: Option<Vec<String>>,
    /// The key that it is declared or tested to be.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub key: Option<KeyMark>,
    /// The tests that read it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub tests: Option<Vec<Test>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub fields: Option<Vec<Field>>,
    /// The logged queries that read it, in a graph with query history.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub usage: Option<Usage>,
}

/// A part of a column that an edge reads or writes, or that has a tag.
#[derive(Clone, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Field {
    /// Its column's name, and then its path.
    pub name: String,
    pub tags: Vec<String>,
    pub sources: Vec<FieldEnd>,
    pub readers: Vec<FieldEnd>,
}

/// The other end of a field's edge.
#[derive(Clone, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct FieldEnd {
    pub table: usize,
    pub column: String,
    /// The column's name, and then its own field's path if it has one.
    pub name: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(crate) enum Marker {
    /// The columns behind a star that could not be expanded.
    Star,
    /// The rows that a DELETE removes.
    Deletion,
}

/// A column that is several of these is shown as the first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(crate) enum KeyMark {
    Primary,
    Foreign,
    Unique,
}

#[derive(Clone, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Test {
    /// It differs for each test of the graph.
    pub id: usize,
    pub name: String,
}

/// A port in one of its states.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Stop {
    pub port: usize,
    pub hops: Vec<Hop>,
}

/// A step of a walk.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Hop {
    pub table: usize,
    /// A position among that table's stops.
    pub stop: usize,
    /// A position among the header's looks.
    pub look: usize,
}

/// A formula or a part of one, which other formulas share.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Value {
    /// A position among its table's columns.
    pub column: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub job: Option<usize>,
    pub role: ValueRole,
    /// The name of a step.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub step: Option<String>,
    /// Whether it needs no brackets as an operand.
    pub is_atom: bool,
    pub is_source: bool,
    /// Whether all that is known of it is what it is computed from, so that it is written `?(…)`.
    pub is_opaque: bool,
    pub pieces: Vec<Piece>,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(crate) enum ValueRole {
    Column,
    /// One way in which a column is computed.
    Definition,
    /// A value inside a statement.
    Step,
}

/// SQL, or another value.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(untagged)]
pub(crate) enum Piece {
    Text(String),
    Reference(Reference),
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Reference {
    pub table: usize,
    /// A position among that table's values.
    pub value: usize,
    pub form: ReferenceForm,
    /// Which use of its table a repeat is, from 2.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub ordinal: Option<u32>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(crate) enum ReferenceForm {
    /// It is written out, in brackets unless it is an atom.
    Operand,
    /// It is written out where brackets are never needed.
    Enclosed,
    /// It is named, as a later use of its table in a self join.
    Repeat,
    /// It is taken but not written, as through a variable.
    Unwritten,
}

/// A statement that fails without a table or a column.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Break {
    /// The id of what it writes.
    pub output: String,
    /// The position of that, unless it is no table.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub table: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub job: Option<usize>,
    /// The position of the view that it defines, if it does.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub view: Option<usize>,
    /// How it uses the table or the column.
    pub uses: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub line: Option<u32>,
}

/// A job's line of the data.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(crate) struct JobDetails {
    pub joins: Vec<String>,
    pub filters: Vec<String>,
    pub grouping: Vec<String>,
    pub sql: Vec<Excerpt>,
}

/// A statement's SQL.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Excerpt {
    /// The id of the table that it writes.
    pub table: String,
    /// The number of its first line in its file.
    pub line: u32,
    pub text: String,
    /// How many more lines the statement has.
    pub omitted: usize,
    /// For each column that it writes, the lines of `text` that compute or carry it, from 0.
    pub columns: BTreeMap<String, Vec<u32>>,
    /// The lines that join, filter or group.
    pub rows: Vec<u32>,
}
