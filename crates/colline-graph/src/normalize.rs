//! Establishes what [`Lineage`] promises: everything sorted, with no repeats, and every endpoint listed.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use crate::merge::{Mergeable, sort_unique};
use crate::numbering::{Names, sort_and_merge};
use crate::{Column, Edge, Lineage, Node, NodeKind, RowEdge, Text, annotate};

/// A graph with its edges' names as numbers.
pub(crate) struct Numbered {
    pub graph: Lineage,
    names: Names,
    /// For each edge, its source, source column, target and target column.
    edges: Vec<[u32; 4]>,
    row_edges: Vec<[u32; 3]>,
    /// Those of `edges` that are plain copies.
    copies: Vec<[u32; 4]>,
}

impl Lineage {
    pub(crate) fn finished(self) -> Self {
        Numbered::new(self).finished()
    }

    /// It adds no fact.
    pub(crate) fn normalized(self) -> Self {
        Numbered::new(self).graph
    }
}

impl Numbered {
    pub(crate) fn new(graph: Lineage) -> Self {
        let mut names = Names::default();
        let edges =
            graph.edges.iter().map(|edge| [&edge.source, &edge.source_column, &edge.target, &edge.target_column]);
        let edges = names.number_each(edges);
        let row_edges =
            names.number_each(graph.row_edges.iter().map(|edge| [&edge.source, &edge.source_column, &edge.target]));
        let mut numbered = Self { graph, names, edges, row_edges, copies: Vec::new() };
        // Columns that only edges name are listed in the order that those came in.
        numbered.normalize_all_but_edges();
        numbered.normalize_edges();
        numbered
    }

    /// Works out each node's kind, and spreads types and labels.
    pub(crate) fn finished(mut self) -> Lineage {
        self.classify_nodes();
        annotate::spread(&mut self.graph, &self.copies, &mut self.names);
        self.graph
    }

    /// Works out each node's kind, and leaves the types and labels as they are declared.
    pub(crate) fn classified(mut self) -> Lineage {
        self.classify_nodes();
        self.graph
    }

    fn normalize_edges(&mut self) {
        let Lineage { edges, row_edges, .. } = &mut self.graph;
        let touch = |edge: &Edge| {
            let texts =
                edge.source.len() + edge.target_column.len() + edge.expression.as_ref().map_or(0, |own| own.len());
            texts + edge.derivations.len() + edge.files.len() + edge.versions.len()
        };
        sort_and_merge(edges, &mut self.edges, &self.names, touch, Edge::absorb);
        for (edge, key) in edges.iter_mut().zip(&self.edges) {
            edge.settle();
            self.copies.extend(edge.is_identity().then_some(*key));
        }
        let touch = |edge: &RowEdge| edge.source.len() + edge.kinds.len() + edge.versions.len();
        sort_and_merge(row_edges, &mut self.row_edges, &self.names, touch, RowEdge::absorb);
        row_edges.iter_mut().for_each(RowEdge::settle);
    }

    pub(crate) fn normalize_all_but_edges(&mut self) {
        merge_nodes(&mut self.graph.nodes);
        self.list_endpoints();
        let graph = &mut self.graph;
        for job in &mut graph.jobs {
            sort_unique(&mut job.inputs);
            sort_unique(&mut job.outputs);
            sort_unique(&mut job.mentions);
            job.calls.sort();
            job.calls.dedup_by(|later, first| later.routine == first.routine);
        }
        graph.jobs.sort_by(|a, b| a.name.cmp(&b.name));
        graph.diagnostics.sort_by(|a, b| (&a.file, a.line, a.column).cmp(&(&b.file, b.line, b.column)));
        graph.diagnostics.dedup();
        for exposure in &mut graph.exposures {
            sort_unique(&mut exposure.tables);
            sort_unique(&mut exposure.columns);
        }
        sort_unique(&mut graph.exposures);
        sort_unique(&mut graph.tests);
        sort_unique(&mut graph.key_checks);
    }

    fn list_endpoints(&mut self) {
        /// In place of a column, it stands for the table.
        const WHOLE: u32 = u32::MAX;
        let (Lineage { nodes, jobs, .. }, names) = (&mut self.graph, &mut self.names);
        let mut listed = FxHashSet::default();
        listed.reserve(nodes.iter().map(|node| 1 + node.columns.len()).sum());
        for node in nodes.iter() {
            let table = names.number(&node.id);
            listed
                .extend(node.columns.iter().map(|column| (table, names.number(&column.name))).chain([(table, WHOLE)]));
        }
        let mentions = jobs.iter().flat_map(|job| &job.mentions);
        let mut of_jobs: Vec<_> =
            mentions.map(|named| (names.number(&named.table), names.number(&named.column))).collect();
        of_jobs.extend(
            jobs.iter().flat_map(|job| job.inputs.iter().chain(&job.outputs)).map(|id| (names.number(id), WHOLE)),
        );

        let written = self.edges.iter().map(|[_, _, table, column]| (*table, *column));
        let read = self.edges.iter().map(|[table, column, ..]| (*table, *column));
        let rows = self.row_edges.iter().flat_map(|[source, column, target]| [(*source, *column), (*target, WHOLE)]);
        let mut missing: BTreeMap<&Text, Vec<&Text>> = BTreeMap::new();
        written.chain(read).chain(rows).chain(of_jobs).filter(|end| listed.insert(*end)).for_each(|(table, column)| {
            missing.entry(names.name(table)).or_default().extend((column != WHOLE).then(|| names.name(column)));
        });
        if !missing.is_empty() {
            nodes.extend(missing.into_iter().map(|(id, columns)| Node::new(id, columns)));
            merge_nodes(nodes);
        }
    }

    /// Every table has a number by now, and all that declares a type has had its say.
    fn classify_nodes(&mut self) {
        let names = &mut self.names;
        let (mut is_read, mut is_fed) = (vec![false; names.count()], vec![false; names.count()]);
        let links =
            self.edges.iter().map(|key| (key[0], key[2])).chain(self.row_edges.iter().map(|key| (key[0], key[2])));
        for (source, target) in links.filter(|(source, target)| source != target) {
            (is_read[source as usize], is_fed[target as usize]) = (true, true);
        }
        for job in self.graph.jobs.iter().filter(|job| !job.outputs.is_empty()) {
            let mut others = job.inputs.iter().filter(|input| !job.outputs.contains(input)).peekable();
            if others.peek().is_some() {
                job.outputs.iter().for_each(|id| is_fed[names.number(id) as usize] = true);
            }
            others.for_each(|id| is_read[names.number(id) as usize] = true);
        }
        for node in &mut self.graph.nodes {
            for column in node.columns.iter_mut().filter(|column| column.inferred_type.is_some()) {
                column.data_type = column.data_type.take().or(column.inferred_type.take());
            }
            let number = names.number(&node.id) as usize;
            let is_built = match node.kind {
                NodeKind::Other(_) => continue,
                NodeKind::Source => is_fed[number],
                NodeKind::Transform | NodeKind::Target => true,
            };
            if is_built {
                node.kind = if is_read[number] { NodeKind::Transform } else { NodeKind::Target };
            }
        }
    }
}

fn merge_nodes(nodes: &mut Vec<Node>) {
    nodes.sort_by(|a, b| a.id.cmp(&b.id));
    nodes.dedup_by(|next, kept| (next.id == kept.id).then(|| absorb_node(kept, next)).is_some());
    for node in nodes {
        merge_columns(&mut node.columns);
        sort_unique(&mut node.aliases);
        sort_unique(&mut node.keys);
        sort_unique(&mut node.tags);
        sort_unique(&mut node.measures);
        node.versions.sort_by_key(|listed| listed.version);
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
    kept.platform = kept.platform.take().or(next.platform.take());
    kept.measures.append(&mut next.measures);
    kept.config = kept.config.take().or(next.config.take());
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
        kept.inferred_type = kept.inferred_type.take().or(column.inferred_type);
        kept.label = kept.label.take().or(column.label);
        kept.tagged_fields.extend(column.tagged_fields);
        kept.not_null |= column.not_null;
        kept.reads = kept.reads.max(column.reads);
        kept.tags.extend(column.tags);
        sort_unique(&mut kept.tags);
        kept.meta = column.meta.into_iter().chain(std::mem::take(&mut kept.meta)).collect();
    }
    columns.extend(merged.into_values());
}
