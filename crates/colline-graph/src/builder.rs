use std::collections::BTreeMap;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::edge::sort_unique;
use crate::sort::sort_by_names;
use crate::{Column, Diagnostic, Edge, Job, Lineage, Metadata, Node, NodeKind, RowEdge, Text, annotate};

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

impl Lineage {
    pub(crate) fn finished(self) -> Self {
        let mut graph = self.normalized();
        graph.classify_nodes();
        annotate::spread(&mut graph);
        graph
    }

    /// Establishes what [`Lineage`] promises, and adds no fact.
    pub(crate) fn normalized(mut self) -> Self {
        self.merge_nodes();
        self.list_endpoints();

        sort_by_names(&mut self.edges, |edge| [&edge.source, &edge.source_column, &edge.target, &edge.target_column]);
        let is_repeat = |a: &Edge, b: &Edge| {
            (&a.target, &a.target_column, &a.source_column, &a.source)
                == (&b.target, &b.target_column, &b.source_column, &b.source)
        };
        self.edges.dedup_by(|next, kept| is_repeat(next, kept).then(|| kept.absorb(next)).is_some());
        self.edges.iter_mut().for_each(Edge::settle);

        sort_by_names(&mut self.row_edges, |edge| [&edge.source, &edge.source_column, &edge.target]);
        self.row_edges
            .dedup_by(|next, kept| (next.endpoints() == kept.endpoints()).then(|| kept.absorb(next)).is_some());
        self.row_edges.iter_mut().for_each(RowEdge::settle);

        for job in &mut self.jobs {
            sort_unique(&mut job.inputs);
            sort_unique(&mut job.outputs);
            sort_unique(&mut job.mentions);
        }
        self.jobs.sort_by(|a, b| a.name.cmp(&b.name));
        self.diagnostics.sort_by(|a, b| (&a.file, a.line, a.column).cmp(&(&b.file, b.line, b.column)));
        self.diagnostics.dedup();
        self.exposures.iter_mut().for_each(|exposure| sort_unique(&mut exposure.tables));
        sort_unique(&mut self.exposures);
        sort_unique(&mut self.tests);
        sort_unique(&mut self.key_checks);
        self
    }

    fn merge_nodes(&mut self) {
        self.nodes.sort_by(|a, b| a.id.cmp(&b.id));
        self.nodes.dedup_by(|next, kept| (next.id == kept.id).then(|| absorb_node(kept, next)).is_some());
        for node in &mut self.nodes {
            merge_columns(&mut node.columns);
            sort_unique(&mut node.aliases);
            sort_unique(&mut node.keys);
            sort_unique(&mut node.tags);
            node.versions.sort_by_key(|listed| listed.version);
        }
    }

    fn list_endpoints(&mut self) {
        let mut listed: IndexMap<&Text, FxHashSet<&Text>, FxBuildHasher> = self
            .nodes
            .iter()
            .map(|node| (&node.id, node.columns.iter().map(|column| &column.name).collect()))
            .collect();
        let mut missing: BTreeMap<Text, Vec<Text>> = BTreeMap::new();

        let written = self.edges.iter().map(|edge| (&edge.target, Some(&edge.target_column)));
        let read = self.edges.iter().map(|edge| (&edge.source, Some(&edge.source_column)));
        let rows =
            self.row_edges.iter().flat_map(|edge| [(&edge.source, Some(&edge.source_column)), (&edge.target, None)]);
        let mentioned = self.jobs.iter().flat_map(|job| &job.mentions).map(|named| (&named.table, Some(&named.column)));
        let tables = self.jobs.iter().flat_map(|job| job.inputs.iter().chain(&job.outputs)).map(|table| (table, None));
        let mut latest = 0;
        written.chain(read).chain(rows).chain(mentioned).chain(tables).for_each(|(table, column)| {
            if listed.get_index(latest).is_none_or(|(known, _)| *known != table) {
                let entry = listed.entry(table);
                latest = entry.index();
                entry.or_insert_with(|| {
                    missing.insert(table.clone(), Vec::new());
                    FxHashSet::default()
                });
            }
            if let Some(column) = column.filter(|column| listed[latest].insert(column)) {
                missing.entry(table.clone()).or_default().push(column.clone());
            }
        });
        if !missing.is_empty() {
            self.nodes.extend(missing.into_iter().map(|(id, columns)| Node::new(id, columns)));
            self.merge_nodes();
        }
    }

    fn classify_nodes(&mut self) {
        let links = self.edges.iter().map(|edge| (&edge.source, &edge.target));
        let links = links.chain(self.row_edges.iter().map(|edge| (&edge.source, &edge.target)));
        let (mut read, mut fed) = (FxHashSet::default(), FxHashSet::default());
        let mut latest = None;
        links.filter(|(source, target)| source != target).for_each(|(source, target)| {
            // Edges are sorted by source.
            read.extend((latest.replace(source) != Some(source)).then_some(source));
            fed.insert(target);
        });
        for job in self.jobs.iter().filter(|job| !job.outputs.is_empty()) {
            let mut others = job.inputs.iter().filter(|input| !job.outputs.contains(input)).peekable();
            if others.peek().is_some() {
                fed.extend(&job.outputs);
            }
            read.extend(others);
        }
        for node in &mut self.nodes {
            let built = match node.kind {
                NodeKind::Other(_) => continue,
                NodeKind::Source => fed.contains(&node.id),
                NodeKind::Transform | NodeKind::Target => true,
            };
            if built {
                node.kind = if read.contains(&node.id) { NodeKind::Transform } else { NodeKind::Target };
            }
        }
    }
}

fn absorb_node(kept: &mut Node, next: &mut Node) {
    // The side that builds the table knows the order of its columns.
    if kept.kind == NodeKind::Source && next.kind != NodeKind::Source {
        std::mem::swap(kept, next);
    }
    kept.columns.append(&mut next.columns);
    kept.aliases.append(&mut next.aliases);
    kept.keys.append(&mut next.keys);
    kept.versions.append(&mut next.versions);
    kept.temporary |= next.temporary;
    kept.namespace = kept.namespace.take().or(next.namespace.take());
    kept.name = kept.name.take().or(next.name.take());
    kept.dbt = kept.dbt.take().or(next.dbt.take());
    kept.description = kept.description.take().or(next.description.take());
    kept.materialized = kept.materialized.take().or(next.materialized.take());
    kept.tags.append(&mut next.tags);
    next.meta.append(&mut kept.meta);
    kept.meta = std::mem::take(&mut next.meta);
}

fn merge_columns(columns: &mut Vec<Column>) {
    let distinct: FxHashSet<&Text> = columns.iter().map(|column| &column.name).collect();
    if distinct.len() == columns.len() {
        return;
    }
    let mut merged: IndexMap<Text, Column> = IndexMap::new();
    for column in columns.drain(..) {
        let kept = merged.entry(column.name.clone()).or_insert_with(|| Column::new(&column.name));
        kept.data_type = kept.data_type.take().or(column.data_type);
        kept.label = kept.label.take().or(column.label);
        kept.not_null |= column.not_null;
        kept.tags.extend(column.tags);
        sort_unique(&mut kept.tags);
        kept.meta = column.meta.into_iter().chain(std::mem::take(&mut kept.meta)).collect();
    }
    columns.extend(merged.into_values());
}
