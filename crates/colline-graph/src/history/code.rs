//! Joins the edges that ran to those of the code. The code says more of an edge, so its account is the one that is kept.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::jobs::forget_formulas;
use crate::merge::Mergeable;
use crate::resolve::{Aspect, Carrier, Direction, Point};
use crate::{Job, Lineage, Provenance, Resolver, Text};

/// An edge, by its position in the graph.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum EdgeAt {
    Values(usize),
    Rows(usize),
}

impl Lineage {
    /// The graph must be sorted, and needs sorting again afterwards.
    pub(super) fn prefer_edges_of_code(&mut self) {
        if self.jobs.iter().all(Job::is_logged) {
            return;
        }
        let logged = self.logged_job_names();
        self.edges.iter_mut().for_each(|edge| drop_logged_writes(edge, &logged));
        self.row_edges.iter_mut().for_each(|edge| drop_logged_writes(edge, &logged));
        self.name_makers_in_code();
        self.drop_edges_along_code(&logged);

        let of_rows = self.row_edges.iter().flat_map(|edge| &edge.jobs);
        let makers: FxHashSet<&Text> = self.edges.iter().flat_map(|edge| &edge.jobs).chain(of_rows).collect();
        let of_code = self.jobs.iter().filter(|job| !job.is_logged());
        let written: FxHashSet<Text> = of_code.flat_map(|job| &job.outputs).cloned().collect();
        for job in self.jobs.iter_mut().filter(|job| job.is_logged() && !makers.contains(&job.name)) {
            if job.outputs.iter().all(|table| written.contains(table)) {
                forget_formulas(job);
            }
        }
    }

    /// An edge names its jobs where its target has several writers, as some now do.
    fn name_makers_in_code(&mut self) {
        let mut writers: BTreeMap<&Text, Vec<&Job>> = BTreeMap::new();
        let mut logged_outputs = FxHashSet::default();
        for job in &self.jobs {
            for table in &job.outputs {
                if job.is_logged() {
                    logged_outputs.insert(table);
                } else {
                    writers.entry(table).or_default().push(job);
                }
            }
        }
        let name = |source: &Text, target: &Text, jobs: &mut Vec<Text>| {
            if !jobs.is_empty() || !logged_outputs.contains(target) {
                return;
            }
            let writers = writers.get(target).map_or(&[][..], Vec::as_slice);
            let readers = writers.iter().filter(|job| job.tables_read().any(|table| table == source));
            jobs.extend(readers.map(|job| job.name.clone()));
            if jobs.is_empty() {
                jobs.extend(writers.iter().map(|job| job.name.clone()));
            }
        };
        for edge in &mut self.edges {
            name(&edge.source, &edge.target, &mut edge.jobs);
            edge.writes.iter_mut().for_each(|write| name(&edge.source, &edge.target, &mut write.jobs));
        }
        for edge in &mut self.row_edges {
            name(&edge.source, &edge.target, &mut edge.jobs);
            edge.writes.iter_mut().for_each(|write| name(&edge.source, &edge.target, &mut write.jobs));
        }
    }

    /// History shows no temporary table and no ephemeral model. A logged edge that the code makes through those, or
    /// through a star, gives way to the code's path.
    fn drop_edges_along_code(&mut self, logged: &FxHashSet<Text>) {
        let resolver = Resolver::new(self);
        let mut by_target: BTreeMap<(&Text, Aspect), Vec<_>> = BTreeMap::new();
        for (position, edge) in self.edges.iter().enumerate().filter(|(_, edge)| are_logged(&edge.jobs, logged)) {
            let sources = by_target.entry((&edge.target, Aspect::of_column(&edge.target_column))).or_default();
            sources.push((&edge.source, &edge.source_column, EdgeAt::Values(position)));
        }
        for (position, edge) in self.row_edges.iter().enumerate().filter(|(_, edge)| are_logged(&edge.jobs, logged)) {
            let sources = by_target.entry((&edge.target, Aspect::Rows)).or_default();
            sources.push((&edge.source, &edge.source_column, EdgeAt::Rows(position)));
        }

        let mut dropped = FxHashSet::default();
        let mut ran = Vec::new();
        for ((target, aspect), sources) in by_target {
            let Some(dataset) = resolver.dataset(target) else { continue };
            if resolver.index.writers(target).iter().all(|job| job.is_logged()) {
                continue;
            }
            let paths = Paths::into(&resolver, resolver.start(dataset, aspect, Direction::Upstream));
            for (source, column, edge) in sources {
                let path = paths.edges_from(&resolver, source, column);
                if !path.is_empty() {
                    dropped.insert(edge);
                    ran.extend(path);
                }
            }
        }
        drop(resolver);

        for edge in ran {
            match edge {
                EdgeAt::Values(position) => self.edges[position].provenance.add(Provenance::Observed),
                EdgeAt::Rows(position) => self.row_edges[position].provenance.add(Provenance::Observed),
            }
        }
        let mut positions = (0..).map(EdgeAt::Values);
        self.edges.retain(|_| positions.next().is_some_and(|edge| !dropped.contains(&edge)));
        let mut positions = (0..).map(EdgeAt::Rows);
        self.row_edges.retain(|_| positions.next().is_some_and(|edge| !dropped.contains(&edge)));
    }
}

fn are_logged(jobs: &[Text], logged: &FxHashSet<Text>) -> bool {
    !jobs.is_empty() && jobs.iter().all(|job| logged.contains(job))
}

/// Sums an edge up again from its other writes, if it has any. Each write has the provenance of the whole edge.
fn drop_logged_writes<E: Mergeable>(edge: &mut E, logged: &FxHashSet<Text>) {
    let writes = edge.writes_mut();
    let logged_count = writes.iter().filter(|write| are_logged(write.write_key().1, logged)).count();
    if logged_count == 0 || logged_count == writes.len() {
        return;
    }
    let mut others = std::mem::take(writes);
    others.retain(|write| !are_logged(write.write_key().1, logged));
    *edge = others.remove(0);
    others.iter_mut().for_each(|write| edge.absorb(write));
}

/// The code's paths into one column, or into a table's rows, as far back as the nearest stored tables.
struct Paths {
    points: IndexSet<Point, FxBuildHasher>,
    /// For each point, the positions of those that it feeds, each with the edge between the two.
    feeds: Vec<Vec<(usize, Option<EdgeAt>)>>,
}

impl Paths {
    fn into(resolver: &Resolver, end: Point) -> Self {
        let lineage = resolver.lineage();
        let mut paths = Self { points: IndexSet::from_iter([end]), feeds: vec![Vec::new()] };
        let mut pending = vec![0];
        while let Some(position) = pending.pop() {
            let point = paths.points[position].clone();
            let mut hops = resolver.whole_hops(&point, Direction::Upstream);
            if point.aspect == Aspect::Rows {
                hops.extend(resolver.feeds(&point.with_aspect(Aspect::Order)));
            }
            for hop in hops {
                if hop.flow.and_then(|flow| flow.job).is_some_and(Job::is_logged) {
                    continue;
                }
                let edge = match hop.flow.map(|flow| flow.carrier) {
                    Some(Carrier::Values { edge, .. }) => lineage.edges.element_offset(edge).map(EdgeAt::Values),
                    Some(Carrier::Rows { edge, .. }) => lineage.row_edges.element_offset(edge).map(EdgeAt::Rows),
                    Some(Carrier::Job) | None => None,
                };
                let goes_on = hop.flow.is_none() || resolver.node(hop.to.dataset).is_some_and(|node| node.temporary);
                let (source, is_new) = paths.points.insert_full(hop.to);
                if is_new {
                    paths.feeds.push(Vec::new());
                }
                if is_new && goes_on {
                    pending.push(source);
                }
                paths.feeds[source].push((position, edge));
            }
        }
        paths
    }

    /// The edges of the paths that start at this column.
    fn edges_from(&self, resolver: &Resolver, table: &Text, column: &Text) -> Vec<EdgeAt> {
        let aspect = Aspect::of_column(column);
        let is_start = |position: &usize| {
            let point = &self.points[*position];
            point.aspect == aspect && *table == resolver.node_id(point.dataset)
        };
        let mut pending: Vec<usize> = (0..self.points.len()).filter(is_start).collect();
        let mut seen: FxHashSet<usize> = pending.iter().copied().collect();
        let mut edges = Vec::new();
        while let Some(position) = pending.pop() {
            for &(next, edge) in &self.feeds[position] {
                edges.extend(edge);
                if seen.insert(next) {
                    pending.push(next);
                }
            }
        }
        edges
    }
}
