//! Finds a graph's edges and jobs by either end.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::Direction;
use crate::{Diagnostic, Edge, Job, Lineage, RowEdge, Text, VersionPair};

type ByTable<'g, T> = FxHashMap<&'g str, Vec<&'g T>>;

/// Edges are sorted by source, so only the other tables are built, each when it is first needed.
pub struct Index<'g> {
    pub lineage: &'g Lineage,
    into: OnceCell<ByTable<'g, Edge>>,
    rows_into: OnceCell<ByTable<'g, RowEdge>>,
    writers: OnceCell<ByTable<'g, Job>>,
    readers: OnceCell<ByTable<'g, Job>>,
    seen_versions: RefCell<FxHashMap<(Text, u32), Vec<u32>>>,
}

/// What an answer may lack.
#[derive(Default, Serialize)]
pub struct Gaps {
    /// Whether no diagnostic lies on its path.
    pub complete: bool,
    pub diagnostics: Vec<Diagnostic>,
    /// What was assumed, and what the document does not hold.
    pub notes: Vec<String>,
}

fn grouped<'g, T>(pairs: impl Iterator<Item = (&'g Text, &'g T)>) -> ByTable<'g, T> {
    let mut by_table = ByTable::default();
    pairs.for_each(|(table, item)| by_table.entry(table.as_str()).or_default().push(item));
    by_table
}

fn listed<'m, 'g, T>(by_table: &'m ByTable<'g, T>, table: &str) -> &'m [&'g T] {
    by_table.get(table).map_or(&[], Vec::as_slice)
}

/// The run of sorted items whose key is `wanted`.
fn run<'i, T, K: Ord>(items: &'i [T], wanted: K, key: impl Fn(&'i T) -> K) -> &'i [T] {
    // `partition_point` would not let a key borrow from an item.
    let point = |is_before: &dyn Fn(K) -> bool| {
        let (mut low, mut high) = (0, items.len());
        while low < high {
            let middle = (low + high) / 2;
            if is_before(key(&items[middle])) { low = middle + 1 } else { high = middle }
        }
        low
    };
    &items[point(&|own| own < wanted)..point(&|own| own <= wanted)]
}

impl<'g> Index<'g> {
    pub fn new(lineage: &'g Lineage) -> Self {
        Self {
            lineage,
            into: OnceCell::new(),
            rows_into: OnceCell::new(),
            writers: OnceCell::new(),
            readers: OnceCell::new(),
            seen_versions: RefCell::default(),
        }
    }

    pub(crate) fn edges_from_table(&self, table: &str) -> &'g [Edge] {
        run(&self.lineage.edges, table, |edge| edge.source.as_str())
    }

    pub fn edges_from(&self, table: &str, column: &str) -> &'g [Edge] {
        run(&self.lineage.edges, (table, column), |edge| (edge.source.as_str(), edge.source_column.as_str()))
    }

    pub(crate) fn row_edges_from_table(&self, table: &str) -> &'g [RowEdge] {
        run(&self.lineage.row_edges, table, |edge| edge.source.as_str())
    }

    pub fn row_edges_from(&self, table: &str, column: &str) -> &'g [RowEdge] {
        run(self.row_edges_from_table(table), column, |edge| edge.source_column.as_str())
    }

    /// Sorted by their target's column.
    pub fn edges_into_table(&self, table: &str) -> &[&'g Edge] {
        let by_table = self.into.get_or_init(|| {
            let mut by_table = grouped(self.lineage.edges.iter().map(|edge| (&edge.target, edge)));
            #[allow(clippy::iter_over_hash_type, reason = "each list is sorted alone")]
            for edges in by_table.values_mut() {
                edges.sort_by(|a, b| a.target_column.cmp(&b.target_column));
            }
            by_table
        });
        listed(by_table, table)
    }

    pub fn edges_into(&self, table: &str, column: &str) -> &[&'g Edge] {
        run(self.edges_into_table(table), column, |edge| edge.target_column.as_str())
    }

    pub fn row_edges_into(&self, table: &str) -> &[&'g RowEdge] {
        listed(
            self.rows_into.get_or_init(|| grouped(self.lineage.row_edges.iter().map(|edge| (&edge.target, edge)))),
            table,
        )
    }

    pub fn writers(&self, table: &str) -> &[&'g Job] {
        let pairs = || self.lineage.jobs.iter().flat_map(|job| job.outputs.iter().map(move |table| (table, job)));
        listed(self.writers.get_or_init(|| grouped(pairs())), table)
    }

    pub fn readers(&self, table: &str) -> &[&'g Job] {
        let pairs = || self.lineage.jobs.iter().flat_map(|job| job.inputs.iter().map(move |table| (table, job)));
        listed(self.readers.get_or_init(|| grouped(pairs())), table)
    }

    /// The jobs that make an edge from `source` to `target`, given the edge's own list of them.
    pub(crate) fn makers(&self, source: &Text, target: &str, named: &[Text]) -> Vec<&'g Job> {
        let writers = self.writers(target).iter().copied();
        let mut found: Vec<&Job> = writers.filter(|job| named.is_empty() || named.contains(&job.name)).collect();
        if found.len() > 1 && found.iter().any(|job| job.inputs.contains(source)) {
            found.retain(|job| job.inputs.contains(source) || source == target);
        }
        found
    }

    /// Whether a reader of one version of a table sees another's write. `None` is every version.
    pub(crate) fn version_sees(&self, table: &Text, read: Option<u32>, written: Option<u32>) -> bool {
        let (Some(read), Some(written)) = (read, written) else { return true };
        let mut seen = self.seen_versions.borrow_mut();
        let of_node = || self.lineage.node(table).map_or(vec![read], |node| node.versions_seen_from(read));
        seen.entry((table.clone(), read)).or_insert_with(of_node).binary_search(&written).is_ok()
    }

    /// Whether a reader of `version` sees the write of an edge that has these versions.
    pub(crate) fn sees(&self, table: &Text, version: Option<u32>, pairs: &[VersionPair]) -> bool {
        pairs.is_empty() || pairs.iter().any(|pair| self.version_sees(table, version, pair.target))
    }

    /// The versions that a job's edges into a table link. Where jobs share an edge, its pairs are not told apart.
    fn pairs_of<'e>(edges: &'e [&Edge], job: Option<&'e Job>) -> impl Iterator<Item = &'e VersionPair> {
        let is_own = move |edge: &&&Edge| job.is_none_or(|job| edge.jobs.is_empty() || edge.jobs.contains(&job.name));
        edges.iter().filter(is_own).flat_map(|edge| &edge.versions)
    }

    pub(crate) fn sees_job(&self, table: &Text, version: Option<u32>, job: &Job) -> bool {
        if version.is_none() {
            return true;
        }
        let edges = self.edges_into_table(table);
        let unshared: Vec<&Edge> = edges.iter().copied().filter(|edge| edge.jobs.len() < 2).collect();
        let mut pairs: Vec<VersionPair> = Self::pairs_of(&unshared, Some(job)).copied().collect();
        if pairs.is_empty() {
            pairs.extend(Self::pairs_of(edges, Some(job)));
        }
        self.sees(table, version, &pairs)
    }

    /// The version of `source` that a job reads to write a column, if that is one version.
    pub(crate) fn version_read(&self, source: &Text, target: &str, column: &str, job: Option<&Job>) -> Option<u32> {
        let edges: Vec<&Edge> =
            self.edges_into(target, column).iter().copied().filter(|edge| edge.source == *source).collect();
        let mut versions = Self::pairs_of(&edges, job).map(|pair| pair.source);
        versions.next()?.filter(|first| versions.all(|other| other == Some(*first)))
    }

    /// The diagnostics that could hide a path from or to these tables. One with no job could hide any.
    pub fn gaps(&self, direction: Direction, tables: &BTreeSet<Text>) -> Gaps {
        let touching = |table: &Text| match direction {
            Direction::Upstream => self.writers(table),
            Direction::Downstream => self.readers(table),
        };
        let has_any = !self.lineage.diagnostics.is_empty();
        let jobs: BTreeSet<&Text> = tables.iter().filter(|_| has_any).flat_map(touching).map(|job| &job.name).collect();
        let on_path = self
            .lineage
            .diagnostics
            .iter()
            .filter(|diagnostic| diagnostic.job.as_ref().is_none_or(|job| jobs.contains(job)));
        let diagnostics: Vec<Diagnostic> = on_path.cloned().collect();
        Gaps { complete: diagnostics.is_empty(), diagnostics, notes: Vec::new() }
    }
}

/// A table's own name, without its schema, its namespace or its script.
pub fn last_part(id: &str) -> &str {
    let (id, marks): (&str, &[u8]) = id.strip_suffix('"').map_or((id, b"./"), |rest| (rest, b"\""));
    let last = &id[id.bytes().rposition(|byte| marks.contains(&byte)).map_or(0, |at| at + 1)..];
    last.bytes().position(|byte| byte == b'@').filter(|at| *at > 0).map_or(last, |at| &last[..at])
}

/// Each part of a node's name, and whether that has it in quotes.
pub fn name_parts(mut name: &str) -> Vec<(&str, bool)> {
    let mut parts = Vec::new();
    loop {
        let quoted = name
            .strip_prefix('"')
            .and_then(|rest| rest.split_once("\".").or_else(|| Some((rest.strip_suffix('"')?, ""))));
        let (part, rest) = quoted.or(name.split_once('.')).unwrap_or((name, ""));
        parts.push((part, quoted.is_some()));
        if rest.is_empty() {
            return parts;
        }
        name = rest;
    }
}

/// Each table's shortest name that no other table of the graph has.
pub struct ShortNames {
    counts: FxHashMap<Text, usize>,
}

fn suffixes(id: &str) -> impl Iterator<Item = &str> {
    let is_outside_quotes = move |at: &usize| id[*at..].matches('"').count().is_multiple_of(2);
    id.rmatch_indices('.').map(|(at, _)| at + 1).filter(is_outside_quotes).map(move |at| &id[at..]).chain([id])
}

impl ShortNames {
    pub fn new(lineage: &Lineage) -> Self {
        let mut counts: FxHashMap<Text, usize> = FxHashMap::default();
        lineage
            .nodes
            .iter()
            .flat_map(|node| suffixes(&node.id))
            .for_each(|suffix| *counts.entry(suffix.into()).or_default() += 1);
        Self { counts }
    }

    pub fn of(&self, id: &str) -> String {
        suffixes(id).find(|suffix| self.counts.get(*suffix) == Some(&1) && !suffix.contains('/')).unwrap_or(id).into()
    }
}
