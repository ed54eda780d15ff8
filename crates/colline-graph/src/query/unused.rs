//! The columns that reach no target, and the tables that lead to no root.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;
use serde::Serialize;

use super::breaks::output_of;
use super::{Direction, Gaps, Place, Via};
use crate::resolve::{Aspect, DatasetId, Point, Route};
use crate::{Exposure, Lineage, Node, NodeKind, Resolver, Subject, Text, marker};

/// The columns that nothing depends on.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Unused {
    /// Each column that reaches no target and no exposure, by table.
    pub columns: Vec<UnusedColumn>,
    /// Each table that is built here, and that no exposure and no given root is made from.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tables: Vec<Place>,
    /// Why the answer may be wrong.
    #[serde(flatten)]
    pub gaps: Gaps,
}

/// A column that reaches no target and no exposure.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct UnusedColumn {
    /// The column.
    #[serde(flatten)]
    pub subject: Subject,
    /// The tables whose statements name it all the same, and must change before it is dropped.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub named_by: BTreeSet<Text>,
}

/// A column is used if its values reach a target or an exposure's table, or if it decides the rows of one. Any `roots`
/// take the place of the targets. What a logged query gives to whoever runs it is used too. A BI tool's views count as
/// targets, since people query their fields outside any chart.
pub fn unused(lineage: &Lineage, roots: &[Subject]) -> Unused {
    let resolver = Resolver::new(lineage);
    let exposed = lineage.exposures.iter().flat_map(|exposure| &exposure.tables);
    let whole_roots = roots.iter().filter(|root| root.column.is_none()).map(|root| &root.table);
    let wanted: FxHashSet<&Text> =
        lineage.exposures.iter().flat_map(Exposure::whole_tables).chain(whole_roots).collect();
    let queried = queried_columns(&resolver);
    let mut needed: Vec<&Text> = exposed.clone().chain(roots.iter().map(|root| &root.table)).collect();
    if !needed.is_empty() {
        needed.extend(queried.keys().copied());
        if roots.is_empty() {
            needed.extend(lineage.nodes.iter().filter(|node| node.platform.is_some()).map(|node| &node.id));
        }
    }
    let needed = tables_behind(&resolver, needed);
    let is_target = |node: &Node| {
        !matches!(node.kind, NodeKind::Source | NodeKind::Transform)
            || node.id == marker::FILE
            || node.platform.is_some()
    };
    let targets = lineage.nodes.iter().filter(|node| is_target(node)).map(|node| &node.id);
    let leading_to_ends = tables_behind(&resolver, targets.chain(exposed).collect());
    let is_end = |node: &Node| {
        // Tables that feed only one another, as a table and its partition do, are read by something outside the project.
        let is_in_last_cycle = node.kind == NodeKind::Transform && !leading_to_ends.contains(&node.id);
        (roots.is_empty() && (is_target(node) || is_in_last_cycle))
            || wanted.contains(&node.id)
            || !resolver.unread_readers(&node.id).is_empty()
    };
    let is_dead = |node: &&Node| {
        let is_built = node.kind != NodeKind::Source || node.materialized.is_some();
        is_built
            && !needed.is_empty()
            && !needed.contains(&node.id)
            && node.id != marker::FILE
            && node.id != marker::RESULT
    };
    let tables: Vec<Place> = lineage.nodes.iter().filter(is_dead).map(|node| place_of(node, &resolver)).collect();
    let (ends, others): (Vec<DatasetId>, Vec<DatasetId>) =
        resolver.datasets().partition(|dataset| resolver.node(*dataset).is_none_or(is_end));
    let shown = lineage.exposures.iter().flat_map(|exposure| &exposure.columns).cloned().map(Subject::from);
    let used = used_by(&resolver, &ends, &roots.iter().cloned().chain(shown).collect::<Vec<_>>(), &queried);

    let mut columns = Vec::new();
    for (dataset, node) in others.into_iter().filter_map(|dataset| Some((dataset, resolver.node(dataset)?))) {
        // Listing a dead table says so of all its columns.
        if !roots.is_empty() && is_dead(&node) {
            continue;
        }
        for name in node.columns.iter().map(|column| &column.name) {
            if marker::is_real_column(name) && !used.contains(&(dataset, Aspect::Column(name.clone()))) {
                let named_by = namers(&resolver, dataset, name);
                columns.push(UnusedColumn { subject: Subject::column(&node.id, name), named_by });
            }
        }
    }
    // A reader that could not be analysed may use any column that reaches it.
    let doubted = if columns.is_empty() && tables.is_empty() { Vec::new() } else { resolver.datasets().collect() };
    let mut gaps = resolver.gaps(Direction::Downstream, doubted);
    gaps.notes.extend(resolver.lack_of_rows());
    Unused { columns, tables, gaps }
}

fn place_of(node: &Node, resolver: &Resolver) -> Place {
    let mut place = Place::new(Subject::table(&node.id), resolver.index.main_writer(&node.id), None);
    place.file = place.file.or_else(|| node.config.as_ref()?.file.clone());
    place
}

/// These tables, and those that jobs and edges lead to them from.
fn tables_behind<'t>(resolver: &Resolver<'t>, mut pending: Vec<&'t Text>) -> FxHashSet<&'t Text> {
    let index = &resolver.index;
    let mut found = FxHashSet::default();
    while let Some(table) = pending.pop() {
        if found.insert(table) {
            pending.extend(index.writers(table).iter().flat_map(|job| &job.inputs));
            pending.extend(index.edges_into_table(table).iter().map(|edge| &edge.source));
            pending.extend(index.row_edges_into(table).iter().map(|edge| &edge.source));
        }
    }
    found
}

/// Columns, by their table.
type Columns<'g> = BTreeMap<&'g Text, BTreeSet<&'g Text>>;

/// What the logged queries that write no table read.
fn queried_columns<'g>(resolver: &Resolver<'g>) -> Columns<'g> {
    let mut queried = Columns::new();
    for job in resolver.lineage().jobs.iter().filter(|job| job.is_logged() && job.outputs.is_empty()) {
        for (table, columns) in resolver.columns_read_by(job) {
            queried.entry(table).or_default().extend(columns);
        }
    }
    queried
}

/// Everything upstream of these datasets, roots and columns. What only sorts a table on the way counts too, to be on the safe side.
fn used_by(
    resolver: &Resolver,
    ends: &[DatasetId],
    roots: &[Subject],
    queried: &Columns,
) -> FxHashSet<(DatasetId, Aspect)> {
    let route = Route::new(Direction::Upstream, Via::Rows);
    let whole = |end: &DatasetId| resolver.starts(&Subject::table(resolver.id(*end)), route.direction, route.via);
    let of_roots = roots.iter().flat_map(|root| resolver.starts(root, route.direction, route.via));
    let mut starts: Vec<Point> = ends.iter().flat_map(whole).chain(of_roots).collect();
    for (table, columns) in queried {
        let Some(dataset) = resolver.dataset(table) else { continue };
        if columns.iter().any(|column| **column == marker::STAR) {
            starts.extend(whole(&dataset));
        }
        let aspects = columns.iter().map(|column| Aspect::of_column(column)).chain([Aspect::Rows]);
        starts.extend(aspects.map(|aspect| resolver.start(dataset, aspect, route.direction)));
    }
    let reached = resolver.walk(starts, route);
    let orders =
        reached.keys().filter(|point| point.aspect == Aspect::Rows).map(|point| point.with_aspect(Aspect::Order));
    let sorting = resolver.walk(orders.collect(), route);
    reached
        .into_keys()
        .chain(sorting.into_keys())
        .map(|Point { dataset, aspect, .. }| (dataset, aspect.whole()))
        .collect()
}

/// The tables whose statements name a column.
fn namers(resolver: &Resolver, dataset: DatasetId, column: &Text) -> BTreeSet<Text> {
    let table = resolver.id(dataset);
    let by_values =
        resolver.index.edges_from(table, column).iter().filter(|edge| !edge.by_star).map(|edge| &edge.target);
    let by_rows = resolver
        .index
        .row_edges_from(table, column)
        .iter()
        .filter(|edge| edge.names_its_column())
        .map(|edge| &edge.target);
    let by_mentions = resolver.jobs_mentioning(dataset, column).iter().map(|job| output_of(job));
    by_values.chain(by_rows).chain(by_mentions).chain(resolver.index.referrers(table, Some(column))).cloned().collect()
}
