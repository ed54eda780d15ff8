//! Query history in a graph. A logged job stands for all the queries of one shape, and is named after that shape.
//!
//! Its `reads` list every column that it reads, whether by name or by a star, and its `mentions` every column that it
//! names. Counts are worked out from those, so the graphs of different days add up when they are combined.

mod code;
mod jobs;
mod names;
mod reads;
mod scratch;

use rustc_hash::FxHashSet;

pub use reads::{Reads, TableReads, logged_reads};
pub use scratch::RENAME;

use crate::{Job, Lineage, Text};

impl Job {
    /// Whether it stands for queries of a log, as against a statement of the code.
    pub fn is_logged(&self) -> bool {
        self.executions > 0
    }
}

impl Lineage {
    /// Whether any of its jobs comes from query history.
    pub fn has_history(&self) -> bool {
        self.jobs.iter().any(Job::is_logged)
    }

    /// Whether it has query history, and no code that reads or computes anything.
    pub(crate) fn is_only_history(&self) -> bool {
        let is_code = |job: &Job| !job.is_logged() && (!job.reads.is_empty() || !job.writes.is_empty());
        self.has_history() && !self.jobs.iter().any(is_code)
    }

    fn logged_job_names(&self) -> FxHashSet<Text> {
        self.jobs.iter().filter(|job| job.is_logged()).map(|job| job.name.clone()).collect()
    }

    /// Finishes a graph that two have been combined into, and that has query history.
    pub(crate) fn with_history_joined(mut self) -> Self {
        self.add_up_logged_jobs();
        let mut graph = self.normalized();
        graph.prefer_edges_of_code();
        graph.report_unjoined_names();
        let mut graph = graph.finished();
        graph.count_reads();
        graph
    }
}
