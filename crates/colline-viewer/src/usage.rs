//! What query history says of each table, column and job.

use std::collections::BTreeMap;

use colline_graph::history::{Reads, TableReads, logged_reads};
use colline_graph::{Job, Resolver, Text, marker};

use crate::model::Usage;

/// There is no map for a graph that has no history, where 0 reads would mean nothing.
pub(crate) struct Usages<'g>(Option<BTreeMap<&'g Text, TableReads<'g>>>);

impl<'g> Usages<'g> {
    pub(crate) fn new(resolver: &Resolver<'g>) -> Self {
        Self(if resolver.lineage().has_history() { Some(logged_reads(resolver)) } else { None })
    }

    pub(crate) fn of_table(&self, table: &Text) -> Option<Usage> {
        Some(usage(self.0.as_ref()?.get(table).map(|reads| &reads.table)))
    }

    pub(crate) fn of_column(&self, table: &Text, column: &Text) -> Option<Usage> {
        if !marker::is_real_column(column) {
            return None;
        }
        Some(usage(self.0.as_ref()?.get(table).and_then(|reads| reads.columns.get(column))))
    }
}

fn usage(reads: Option<&Reads>) -> Usage {
    Usage {
        count: reads.map_or(0, |reads| reads.count as usize),
        last: reads.and_then(|reads| reads.last).map(Text::to_string),
    }
}

pub(crate) fn runs_of(job: &Job) -> Option<Usage> {
    if !job.is_logged() {
        return None;
    }
    Some(Usage { count: job.executions as usize, last: job.last_executed.as_ref().map(Text::to_string) })
}
