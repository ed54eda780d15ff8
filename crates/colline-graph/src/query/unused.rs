//! The columns that reach no target.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;
use serde::Serialize;

use super::{Direction, Gaps, Index, Via};
use crate::{Lineage, NodeKind, Subject, Text, marker};

#[derive(Serialize)]
pub struct Unused {
    pub columns: Vec<UnusedColumn>,
    #[serde(flatten)]
    pub gaps: Gaps,
}

#[derive(Serialize)]
pub struct UnusedColumn {
    #[serde(flatten)]
    pub subject: Subject,
    /// The tables whose statements name it all the same, and must change before it is dropped.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub named_by: BTreeSet<Text>,
}

/// A column is used if its values reach a target or an exposure's table, or if it decides the rows of one.
pub fn unused(lineage: &Lineage) -> Unused {
    let index = Index::new(lineage);
    let exposed: FxHashSet<&Text> = lineage.exposures.iter().flat_map(|exposure| &exposure.tables).collect();
    let is_end = |node: &crate::Node| {
        !matches!(node.kind, NodeKind::Source | NodeKind::Transform)
            || exposed.contains(&node.id)
            || node.id == marker::FILE
    };
    let files: BTreeSet<Text> =
        index.edges_into_table(marker::FILE).iter().flat_map(|edge| edge.target_ids()).collect();
    let of_files = index.starts(&Subject::table(marker::FILE));
    let mut starts: Vec<_> = lineage
        .nodes
        .iter()
        .filter(|node| is_end(node))
        .flat_map(|node| index.starts(&Subject::table(&node.id)))
        .collect();
    starts.extend(
        files
            .iter()
            .flat_map(|file| of_files.iter().map(|spot| super::walk::Spot { table: file.clone(), ..spot.clone() })),
    );
    let used: FxHashSet<Subject> =
        index.walk(starts, Direction::Upstream, Via::Rows, None).keys().map(|spot| spot.subject()).collect();

    let is_taken_by_star = |table: &Text, column: &Text| {
        let takes = |star: &crate::Edge| {
            !star.except.contains(column) && used.contains(&Subject::column(&star.target, &star.target_column))
        };
        index.edges_into(table, column).is_empty() && index.edges_from(table, marker::STAR).iter().any(takes)
    };
    let mut columns = Vec::new();
    for node in lineage.nodes.iter().filter(|node| !is_end(node)) {
        for name in node
            .columns
            .iter()
            .map(|column| &column.name)
            .filter(|name| **name != marker::STAR && **name != marker::DELETION)
        {
            let subject = Subject::column(&node.id, name);
            if !used.contains(&subject) && !is_taken_by_star(&node.id, name) {
                let by_edges =
                    index.edges_from(&node.id, name).iter().filter(|edge| !edge.by_star).map(|edge| &edge.target);
                let mentioning = index
                    .readers(&node.id)
                    .iter()
                    .filter(|job| job.mentions.iter().any(|named| named.table == node.id && named.column == *name));
                let by_rows = index.row_edges_from(&node.id, name).iter().map(|edge| &edge.target);
                let named_by = by_edges
                    .chain(by_rows)
                    .chain(mentioning.map(|job| job.outputs.first().unwrap_or(&job.name)))
                    .cloned()
                    .collect();
                columns.push(UnusedColumn { subject, named_by });
            }
        }
    }
    // A reader that could not be analysed may use any column that reaches it.
    let all: BTreeSet<Text> =
        lineage.nodes.iter().filter(|_| !columns.is_empty()).map(|node| node.id.clone()).collect();
    let mut gaps = index.gaps(Direction::Downstream, &all);
    gaps.notes.extend(index.lack_of_rows());
    Unused { columns, gaps }
}
