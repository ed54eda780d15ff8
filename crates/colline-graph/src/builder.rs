use crate::{Diagnostic, Edge, Job, Lineage, Metadata, Node, RowEdge, Text};

/// Collects the parts of a graph in any order, with repeats.
#[derive(Debug, Default)]
#[must_use]
pub struct LineageBuilder {
    pub(crate) graph: Lineage,
}

impl LineageBuilder {
    /// Adds a table. Several of one id are merged.
    pub fn node(self, node: Node) -> Self {
        self.nodes([node])
    }

    /// Adds tables.
    pub fn nodes(mut self, nodes: impl IntoIterator<Item = Node>) -> Self {
        append(&mut self.graph.nodes, nodes);
        self
    }

    /// Adds a value edge. Its endpoints need not be listed, and several between the same columns are merged.
    pub fn edge(self, edge: Edge) -> Self {
        self.edges([edge])
    }

    /// Adds value edges.
    pub fn edges(mut self, edges: impl IntoIterator<Item = Edge>) -> Self {
        append(&mut self.graph.edges, edges);
        self
    }

    /// Adds row edges.
    pub fn row_edges(mut self, edges: impl IntoIterator<Item = RowEdge>) -> Self {
        append(&mut self.graph.row_edges, edges);
        self
    }

    /// Adds jobs.
    pub fn jobs(mut self, jobs: impl IntoIterator<Item = Job>) -> Self {
        append(&mut self.graph.jobs, jobs);
        self
    }

    /// Adds diagnostics, and the count of further ones that are not listed.
    pub fn diagnostics(mut self, diagnostics: impl IntoIterator<Item = Diagnostic>, omitted: u64) -> Self {
        append(&mut self.graph.diagnostics, diagnostics);
        self.graph.diagnostics_omitted = self.graph.diagnostics_omitted.saturating_add(omitted);
        self
    }

    /// Sets the default namespace.
    pub fn namespace(mut self, namespace: impl Into<Text>) -> Self {
        self.graph.namespace = Some(namespace.into());
        self
    }

    /// Says what made the graph.
    pub fn metadata(mut self, metadata: Metadata) -> Self {
        self.graph.metadata = Some(metadata);
        self
    }

    /// Makes the graph: merges repeats, lists every endpoint, works out each node's kind,
    /// and spreads types and labels along identity edges.
    pub fn build(self) -> Lineage {
        self.graph.finished()
    }
}

/// Takes a vector whole when it is the first, since a large project's edges are most of its memory.
fn append<T>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) {
    if list.is_empty() { *list = items.into_iter().collect() } else { list.extend(items) }
}
