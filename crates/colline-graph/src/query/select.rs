//! The part of a graph around some tables or columns.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::walk::By;
use super::{Direction, Index, Via};
use crate::{Edge, Lineage, RowEdge, Subject, Text, marker};

/// The subjects, with what they come from and what they reach. A column brings its values' path, and the row edges of
/// that path's columns; a table brings the paths of its rows too.
pub fn select(lineage: &Lineage, subjects: &[Subject]) -> Lineage {
    let index = Index::new(lineage);
    let (mut edges, mut row_edges) = (FxHashSet::<*const Edge>::default(), FxHashSet::<*const RowEdge>::default());
    let (mut kept, mut whole): (FxHashSet<Subject>, BTreeSet<&Text>) = Default::default();
    for subject in subjects {
        whole.extend(subject.column.is_none().then_some(&subject.table));
        let via = if subject.column.is_some() { Via::Values } else { Via::Rows };
        for direction in [Direction::Upstream, Direction::Downstream] {
            for spot in index.walk(index.starts(subject), direction, via, None).into_keys() {
                kept.extend([spot.subject(), Subject::table(&spot.table)]);
                for link in
                    index.links(&spot, direction, if direction == Direction::Downstream { Via::Rows } else { via })
                {
                    kept.insert(Subject::table(link.to.table));
                    match link.by {
                        By::Edge(edge) => edges.insert(edge),
                        By::RowEdge(edge) => row_edges.insert(edge),
                        By::Job | By::Table => false,
                    };
                }
            }
        }
    }
    let edges: Vec<Edge> =
        lineage.edges.iter().filter(|edge| edges.contains(&std::ptr::from_ref(*edge))).cloned().collect();
    let row_edges: Vec<RowEdge> =
        lineage.row_edges.iter().filter(|edge| row_edges.contains(&std::ptr::from_ref(*edge))).cloned().collect();
    let has = |table: &Text| {
        kept.contains(&Subject::table(table))
            || (*table == marker::FILE && edges.iter().any(|edge| edge.source == *table || edge.target == *table))
    };

    let mut part =
        Lineage { metadata: lineage.metadata.clone(), namespace: lineage.namespace.clone(), ..Lineage::default() };
    let on_edges: FxHashSet<(&Text, &Text)> = edges
        .iter()
        .flat_map(|edge| [(&edge.source, &edge.source_column), (&edge.target, &edge.target_column)])
        .collect();
    for node in lineage.nodes.iter().filter(|node| has(&node.id)) {
        let mut node = node.clone();
        let id = &node.id;
        node.columns.retain(|column| {
            whole.contains(id)
                || on_edges.contains(&(id, &column.name))
                || kept.contains(&Subject::column(id, &column.name))
        });
        part.nodes.push(node);
    }
    for job in lineage.jobs.iter().filter(|job| job.outputs.iter().any(has)) {
        let mut job = job.clone();
        let had_inputs = !job.inputs.is_empty();
        job.inputs.retain(has);
        job.outputs.retain(has);
        job.mentions.retain(|named| kept.contains(&Subject::column(&named.table, &named.column)));
        part.jobs.extend(
            (!job.inputs.is_empty()
                || !had_inputs
                || job.outputs.iter().any(|id| subjects.iter().any(|subject| subject.table == *id)))
            .then_some(job),
        );
    }
    let jobs: FxHashSet<&Text> = part.jobs.iter().map(|job| &job.name).collect();
    part.diagnostics = lineage
        .diagnostics
        .iter()
        .filter(|diagnostic| diagnostic.job.as_ref().is_none_or(|job| jobs.contains(job)))
        .cloned()
        .collect();
    part.tests = lineage.tests.iter().filter(|test| has(&test.table)).cloned().collect();
    part.key_checks = lineage.key_checks.iter().filter(|check| has(&check.table)).cloned().collect();
    part.exposures = lineage.exposures.iter().filter(|exposure| exposure.tables.iter().any(has)).cloned().collect();
    part.exposures.iter_mut().for_each(|exposure| exposure.tables.retain(has));
    part.metadata.iter_mut().for_each(|metadata| metadata.models.retain(|id, _| has(id)));
    (part.edges, part.row_edges) = (edges.clone(), row_edges);
    part.normalized()
}
