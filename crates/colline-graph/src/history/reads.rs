//! Counts the logged queries that read each table and column.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Job, Lineage, Resolver, Text, marker};

/// The logged queries that read a table or a column.
#[derive(Clone, Default)]
pub struct Reads<'g> {
    pub count: u64,
    pub last: Option<&'g Text>,
    pub users: BTreeSet<&'g Text>,
}

#[derive(Default)]
pub struct TableReads<'g> {
    pub table: Reads<'g>,
    /// A column that no query reads is not here.
    pub columns: BTreeMap<&'g Text, Reads<'g>>,
}

impl<'g> Reads<'g> {
    fn add(&mut self, job: &'g Job) {
        self.count = self.count.saturating_add(job.executions);
        self.last = self.last.max(job.last_executed.as_ref());
        self.users.extend(&job.users);
    }
}

/// By the table's id. A query counts once for each thing that it reads, itself or in the routines that it runs.
pub fn logged_reads<'g>(resolver: &Resolver<'g>) -> BTreeMap<&'g Text, TableReads<'g>> {
    let lineage = resolver.lineage();
    let mut by_table: BTreeMap<&Text, TableReads> = BTreeMap::new();
    for job in lineage.jobs.iter().filter(|job| job.is_logged()) {
        for (table, mut columns) in resolver.columns_read_by(job) {
            // A star that could not be expanded reads every column that the table turns out to have.
            if columns.iter().any(|column| **column == marker::STAR) {
                let listed = lineage.node(table).into_iter().flat_map(|node| &node.columns);
                columns.extend(listed.map(|column| &column.name).filter(|name| marker::is_real_column(name)));
            }
            let reads = by_table.entry(table).or_default();
            reads.table.add(job);
            for column in columns {
                reads.columns.entry(column).or_default().add(job);
            }
        }
    }
    by_table
}

impl<'g> Resolver<'g> {
    /// The columns that a logged query reads, by table. Defining a routine does not run its statements.
    pub(crate) fn columns_read_by(&self, query: &'g Job) -> BTreeMap<&'g Text, BTreeSet<&'g Text>> {
        let mut read: BTreeMap<&Text, BTreeSet<&Text>> = BTreeMap::new();
        if query.routine.is_some() {
            return read;
        }
        for job in self.called_by(&[query]).into_iter().chain([query]) {
            for used in job.reads.iter().filter(|used| used.table != marker::FILE) {
                // A job of the code lists the columns that it writes among those that it names.
                let is_written = |column: &Text| {
                    let mut writes = job.writes.iter().filter(|written| written.table == used.table);
                    !job.is_logged() && writes.any(|written| written.columns.iter().any(|(name, _)| name == column))
                };
                let columns: Vec<&Text> =
                    used.columns.iter().map(|(name, _)| name).filter(|name| !is_written(name)).collect();
                if !columns.is_empty() || job.is_logged() || job.inputs.contains(&used.table) {
                    read.entry(&used.table).or_default().extend(columns);
                }
            }
        }
        read
    }
}

impl Lineage {
    /// Gives each column its `reads`.
    pub(super) fn count_reads(&mut self) {
        let reads = logged_reads(&Resolver::new(self));
        let mut counts = Vec::new();
        for node in &self.nodes {
            let of_table = reads.get(&node.id);
            let count = |name: &Text| Some(of_table?.columns.get(name)?.count);
            counts.extend(node.columns.iter().map(|column| count(&column.name).unwrap_or(0)));
        }
        for (column, count) in self.nodes.iter_mut().flat_map(|node| &mut node.columns).zip(counts) {
            column.reads = count;
        }
    }
}
