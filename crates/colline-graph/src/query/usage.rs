//! How often query history reads each table and column, and what ran that no code has.

use serde::Serialize;

use super::{Direction, Gaps};
use crate::history::{Reads, logged_reads};
use crate::{Job, Lineage, Provenance, Resolver, Subject, Text, marker};

/// Tables and columns by how often query history reads them.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Usage {
    /// How many logged queries read or write a stored table. A row of the log that has several statements counts each.
    pub queries: u64,
    /// How many shapes those queries have.
    pub shapes: usize,
    /// When the last of them started, if the log says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_executed: Option<Text>,
    /// Every table, the most read first.
    pub tables: Vec<Used>,
    /// Every column, the most read first.
    pub columns: Vec<Used>,
    /// The edges that logged queries make and that no code does. With no code there are none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub only_observed: Vec<ObservedEdge>,
    /// Why the counts may be too low.
    #[serde(flatten)]
    pub gaps: Gaps,
}

/// A table or a column, with the logged queries that read it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Used {
    /// The table or the column.
    #[serde(flatten)]
    pub subject: Subject,
    /// How many read it.
    pub reads: u64,
    /// When the last of them started, if the log says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_read: Option<Text>,
    /// Who ran them, if their names were kept.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub users: Vec<Text>,
}

/// An edge that ran and is in no code.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ObservedEdge {
    /// The id of the node that is read.
    pub source: Text,
    /// The column that is read.
    pub source_column: Text,
    /// The id of the node that is written.
    pub target: Text,
    /// The column that is written. An edge that only decides rows has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target_column: Option<Text>,
    /// How many logged queries have the shapes that make it.
    pub executions: u64,
    /// When the last of them started, if the log says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_executed: Option<Text>,
    /// The log that has that query.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<Text>,
    /// Its line there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}

/// With any `subjects`, the answer is about those tables and columns alone.
pub fn usage(lineage: &Lineage, subjects: &[Subject]) -> Usage {
    let resolver = Resolver::new(lineage);
    let reads = logged_reads(&resolver);
    let is_asked_table = |table: &Text| subjects.is_empty() || subjects.iter().any(|asked| asked.table == *table);
    let is_asked = |subject: &Subject| subjects.is_empty() || subjects.iter().any(|asked| asked.holds(subject));
    let mut tables = Vec::new();
    let mut columns = Vec::new();
    let is_marker = |id: &Text| *id == marker::FILE || *id == marker::RESULT;
    for node in lineage.nodes.iter().filter(|node| !node.temporary && !is_marker(&node.id) && is_asked_table(&node.id))
    {
        let of_table = reads.get(&node.id);
        tables.push(Used::new(Subject::table(&node.id), of_table.map(|reads| &reads.table)));
        for name in node.columns.iter().map(|column| &column.name).filter(|name| marker::is_real_column(name)) {
            columns
                .push(Used::new(Subject::column(&node.id, name), of_table.and_then(|reads| reads.columns.get(name))));
        }
    }
    columns.retain(|used| is_asked(&used.subject));
    tables.sort_by_key(|used| std::cmp::Reverse(used.reads));
    columns.sort_by_key(|used| std::cmp::Reverse(used.reads));

    let mut only_observed = edges_in_no_code(&resolver);
    only_observed.retain(|edge| is_asked_table(&edge.source) || is_asked_table(&edge.target));
    let queries = || lineage.jobs.iter().filter(|job| job.is_logged() && job.routine.is_none());
    let asked = tables.iter().filter_map(|used| resolver.dataset(&used.subject.table));
    let mut gaps = resolver.gaps(Direction::Downstream, asked);
    if !lineage.has_history() {
        gaps.notes.push("no logged query reads or writes a table".into());
    }
    Usage {
        queries: runs(queries()),
        shapes: queries().count(),
        last_executed: queries().filter_map(|job| job.last_executed.clone()).max(),
        tables,
        columns,
        only_observed,
        gaps,
    }
}

impl Used {
    fn new(subject: Subject, reads: Option<&Reads>) -> Self {
        Self {
            subject,
            reads: reads.map_or(0, |reads| reads.count),
            last_read: reads.and_then(|reads| reads.last.cloned()),
            users: reads.iter().flat_map(|reads| reads.users.iter().copied().cloned()).collect(),
        }
    }
}

fn runs<'j>(jobs: impl Iterator<Item = &'j Job>) -> u64 {
    jobs.fold(0, |sum, job| sum.saturating_add(job.executions))
}

fn edges_in_no_code(resolver: &Resolver) -> Vec<ObservedEdge> {
    let lineage = resolver.lineage();
    let mut found = Vec::new();
    if lineage.jobs.iter().all(|job| job.is_logged() || job.file.is_none() && job.writes.is_empty()) {
        return found;
    }
    let mut add = |source: &Text, source_column: &Text, target: &Text, target_column: Option<&Text>, jobs: &[Text]| {
        let mut makers = resolver.index.makers(source, target, jobs);
        makers.retain(|job| job.is_logged());
        let Some(last) = makers.iter().max_by_key(|job| (&job.last_executed, job.line)) else { return };
        found.push(ObservedEdge {
            source: source.clone(),
            source_column: source_column.clone(),
            target: target.clone(),
            target_column: target_column.cloned(),
            executions: runs(makers.iter().copied()),
            last_executed: last.last_executed.clone(),
            file: last.file.clone(),
            line: last.line,
        });
    };
    for edge in &lineage.edges {
        // The condition of a DELETE is a row edge too.
        if edge.provenance == Provenance::Observed && edge.target_column != marker::DELETION {
            add(&edge.source, &edge.source_column, &edge.target, Some(&edge.target_column), &edge.jobs);
        }
    }
    for edge in lineage.row_edges.iter().filter(|edge| edge.provenance == Provenance::Observed) {
        add(&edge.source, &edge.source_column, &edge.target, None, &edge.jobs);
    }
    found.sort_by(|a, b| a.target.cmp(&b.target));
    found
}
