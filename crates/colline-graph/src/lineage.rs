use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    Column, DEFAULT_NAMESPACE, Diagnostic, Edge, Exposure, FieldLink, Job, KeyCheck, LineageBuilder, Node, RowEdge,
    Subject, Test, Text,
};

/// A lineage graph. Everything in it is sorted, and every endpoint of an edge is a listed column of a listed node.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lineage {
    pub(crate) metadata: Option<Metadata>,
    pub(crate) namespace: Option<Text>,
    pub(crate) nodes: Vec<Node>,
    pub(crate) edges: Vec<Edge>,
    pub(crate) row_edges: Vec<RowEdge>,
    pub(crate) jobs: Vec<Job>,
    pub(crate) tests: Vec<Test>,
    pub(crate) exposures: Vec<Exposure>,
    pub(crate) key_checks: Vec<KeyCheck>,
    pub(crate) diagnostics: Vec<Diagnostic>,
    pub(crate) diagnostics_omitted: u64,
}

impl Lineage {
    /// Starts a graph made by hand.
    pub fn builder() -> LineageBuilder {
        LineageBuilder::default()
    }

    /// What made the graph. One made by hand has none.
    pub fn metadata(&self) -> Option<&Metadata> {
        self.metadata.as_ref()
    }

    /// The namespace of every node that does not give its own.
    pub fn namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or(DEFAULT_NAMESPACE)
    }

    /// The nodes, by id.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The node with exactly this id.
    pub fn node(&self, id: &str) -> Option<&Node> {
        self.node_index(id).map(|index| &self.nodes[index])
    }

    /// The value edges, by their endpoints.
    pub fn edges(&self) -> &[Edge] {
        &self.edges
    }

    /// The row edges, by their endpoints.
    pub fn row_edges(&self) -> &[RowEdge] {
        &self.row_edges
    }

    /// The links of each edge that reads or writes a part of a column.
    pub fn field_edges(&self) -> Vec<(&Edge, &FieldLink)> {
        let partial = self.edges.iter().filter(|edge| edge.fields.iter().any(FieldLink::is_partial));
        partial.flat_map(|edge| edge.fields.iter().map(move |link| (edge, link))).collect()
    }

    /// The jobs, by name.
    pub fn jobs(&self) -> &[Job] {
        &self.jobs
    }

    /// A dbt project's data tests, by table.
    pub fn tests(&self) -> &[Test] {
        &self.tests
    }

    /// The dashboards, charts and dbt exposures, by name.
    pub fn exposures(&self) -> &[Exposure] {
        &self.exposures
    }

    /// The keys and relationships that `colline verify` counted, by table.
    pub fn key_checks(&self) -> &[KeyCheck] {
        &self.key_checks
    }

    /// What could not be worked out, by file and line.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// How many more diagnostics there were, beyond the ten that each statement lists.
    pub fn diagnostics_omitted(&self) -> u64 {
        self.diagnostics_omitted
    }

    /// The graph with this tag on each of these columns or fields. One that a table is not known to have is added to it.
    #[must_use]
    pub fn with_tag(mut self, tag: &str, columns: impl IntoIterator<Item = impl Into<Subject>>) -> Self {
        for subject in columns {
            let Subject { table, column, field } = subject.into();
            let (Some(index), Some(column)) = (self.node_index(&table), column) else { continue };
            let columns = &mut self.nodes[index].columns;
            let position = columns.iter().position(|known| known.name == column).unwrap_or_else(|| {
                columns.push(Column::new(column));
                columns.len() - 1
            });
            let tags = match field {
                Some(field) => &mut columns[position].tagged_fields.entry(field).or_default().tags,
                None => &mut columns[position].tags,
            };
            if let Err(place) = tags.binary_search_by(|known| known.as_str().cmp(tag)) {
                tags.insert(place, tag.into());
            }
        }
        self
    }

    pub(crate) fn key_checks_of(&self, table: &Text) -> &[KeyCheck] {
        let from_first = &self.key_checks[self.key_checks.partition_point(|check| check.table < *table)..];
        &from_first[..from_first.partition_point(|check| check.table == *table)]
    }

    pub(crate) fn node_index(&self, id: &str) -> Option<usize> {
        self.nodes.binary_search_by(|node| node.id.as_str().cmp(id)).ok()
    }
}

/// What made a graph.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Metadata {
    /// The SQL dialect, or `mixed`.
    pub dialect: Option<Text>,
    /// The tool that worked the lineage out, or `mixed`.
    pub engine: Option<Text>,
    /// The nodes that are built here, by id.
    pub models: BTreeMap<Text, Model>,
    /// Keys that another tool wrote, kept so that they are written back.
    pub(crate) extra: serde_json::Map<String, serde_json::Value>,
}

/// What made one node.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Model {
    /// Its SQL. colline leaves this out, since a script can hold credentials.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sql: Option<Text>,
    /// The tool that worked its lineage out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub engine: Option<Text>,
    /// Its SQL dialect.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dialect: Option<Text>,
    /// The OpenLineage namespace of the connection that it was read through.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<Text>,
}
