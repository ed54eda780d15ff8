//! The part of a graph around some tables or columns.

use rustc_hash::FxHashSet;

use super::{Direction, Via};
use crate::resolve::{Carrier, Point, Route};
use crate::{Job, Lineage, Resolver, Subject, Text};

/// What lies on the subjects' paths.
#[derive(Default)]
struct Selection<'g> {
    /// Positions among the graph's edges.
    edges: FxHashSet<usize>,
    row_edges: FxHashSet<usize>,
    tables: FxHashSet<&'g str>,
    columns: FxHashSet<(&'g str, Text)>,
}

/// The subjects, with what they come from and what they reach. A column brings its values' path, and the row edges of
/// that path's columns; a table brings the paths of its rows too.
pub fn select(lineage: &Lineage, subjects: &[Subject]) -> Lineage {
    let resolver = Resolver::new(lineage);
    let mut selection = Selection::default();
    for subject in subjects {
        let via = if subject.column.is_some() { Via::Values } else { Via::Rows };
        for direction in [Direction::Upstream, Direction::Downstream] {
            for point in resolver.walk(resolver.starts(subject, direction, via), Route::new(direction, via)).keys() {
                selection.add(&resolver, point, direction);
            }
        }
    }
    selection.part_of(lineage, subjects)
}

impl<'g> Selection<'g> {
    fn add(&mut self, resolver: &Resolver<'g>, point: &Point, direction: Direction) {
        let (lineage, table) = (resolver.lineage(), resolver.node_id(point.dataset));
        self.tables.insert(table);
        self.columns.extend(point.aspect.column().map(|column| (table, column)));
        for hop in resolver.hops(point, direction) {
            self.tables.insert(resolver.node_id(hop.to.dataset));
            match hop.flow.map(|flow| flow.carrier) {
                Some(Carrier::Values { edge, .. }) => {
                    self.edges.extend(lineage.edges.element_offset(edge));
                    self.columns.insert((&edge.source, edge.source_column.clone()));
                    self.columns.insert((&edge.target, edge.target_column.clone()));
                }
                Some(Carrier::Rows { edge, .. }) => self.row_edges.extend(lineage.row_edges.element_offset(edge)),
                Some(Carrier::Job) | None => {}
            }
        }
    }

    fn part_of(&self, lineage: &Lineage, subjects: &[Subject]) -> Lineage {
        let has = |table: &Text| self.tables.contains(table.as_str());
        let mut part =
            Lineage { metadata: lineage.metadata.clone(), namespace: lineage.namespace.clone(), ..Lineage::default() };
        part.edges = at_positions(&lineage.edges, &self.edges);
        part.row_edges = at_positions(&lineage.row_edges, &self.row_edges);
        for node in lineage.nodes.iter().filter(|node| has(&node.id)) {
            let mut kept = node.clone();
            if !subjects.contains(&Subject::table(&node.id)) {
                kept.columns.retain(|column| self.columns.contains(&(&node.id, column.name.clone())));
            }
            part.nodes.push(kept);
        }
        part.jobs = lineage.jobs.iter().filter_map(|job| self.part_of_job(job, subjects)).collect();
        let jobs: FxHashSet<&Text> = part.jobs.iter().map(|job| &job.name).collect();
        let diagnostics = lineage
            .diagnostics
            .iter()
            .filter(|diagnostic| diagnostic.job.as_ref().is_none_or(|job| jobs.contains(job)));
        part.diagnostics = diagnostics.cloned().collect();
        part.tests = lineage.tests.iter().filter(|test| has(&test.table)).cloned().collect();
        part.key_checks = lineage.key_checks.iter().filter(|check| has(&check.table)).cloned().collect();
        part.exposures = lineage.exposures.iter().filter(|exposure| exposure.tables.iter().any(has)).cloned().collect();
        for exposure in &mut part.exposures {
            exposure.tables.retain(has);
        }
        if let Some(metadata) = &mut part.metadata {
            metadata.models.retain(|id, _| has(id));
        }
        part.normalized()
    }

    /// A job that has lost all its inputs is left out, unless it writes a subject.
    fn part_of_job(&self, job: &Job, subjects: &[Subject]) -> Option<Job> {
        let has = |table: &Text| self.tables.contains(table.as_str());
        let writes_subject = subjects.iter().any(|subject| job.outputs.contains(&subject.table));
        let has_inputs = job.inputs.is_empty() || job.inputs.iter().any(has);
        let is_logged_reader = job.is_logged() && job.outputs.is_empty() && job.inputs.iter().any(has);
        if !is_logged_reader && (!job.outputs.iter().any(has) || !(has_inputs || writes_subject)) {
            return None;
        }
        let mut part = job.clone();
        part.inputs.retain(has);
        part.outputs.retain(has);
        part.reads.retain(|used| has(&used.table));
        part.writes.retain(|used| has(&used.table));
        part.mentions.retain(|named| self.columns.contains(&(&named.table, named.column.clone())));
        Some(part)
    }
}

fn at_positions<T: Clone>(items: &[T], positions: &FxHashSet<usize>) -> Vec<T> {
    items
        .iter()
        .enumerate()
        .filter(|(position, _)| positions.contains(position))
        .map(|(_, item)| item.clone())
        .collect()
}
