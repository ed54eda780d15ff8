//! Makes one job of the logged jobs that have one name.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::merge::sort_unique;
use crate::{Job, Lineage, Position, TableUse, Text};

impl Lineage {
    /// Merges the jobs that different logs give one shape, and adds up their runs.
    pub(super) fn add_up_logged_jobs(&mut self) {
        self.merge_logged_jobs(|kept, other| {
            // A job that both graphs have, down to its place and its time, is the same queries twice.
            let is_repeat = kept.last_executed.is_some()
                && (kept.executions, last_run(kept)) == (other.executions, last_run(other));
            if is_repeat { kept.executions } else { kept.executions.saturating_add(other.executions) }
        });
    }

    /// `executions` gives the runs of two jobs together.
    pub(super) fn merge_logged_jobs(&mut self, executions: impl Fn(&Job, &Job) -> u64) {
        self.jobs.sort_by(|a, b| a.name.cmp(&b.name));
        self.jobs.dedup_by(|next, kept| {
            let is_same_shape = next.name == kept.name && next.is_logged() && kept.is_logged();
            if is_same_shape {
                kept.executions = executions(kept, next);
                absorb(kept, next);
            }
            is_same_shape
        });
        for job in self.jobs.iter_mut().filter(|job| job.is_logged()) {
            move_to_its_line(job);
            merge_uses(&mut job.reads);
            merge_uses(&mut job.writes);
            sort_unique(&mut job.users);
        }
        self.move_diagnostics_to_logged_jobs();
    }

    /// A shape has each of its diagnostics once, at its last run.
    fn move_diagnostics_to_logged_jobs(&mut self) {
        let logged = self.jobs.iter().filter(|job| job.is_logged());
        let jobs: FxHashMap<&Text, &Job> = logged.map(|job| (&job.name, job)).collect();
        let mut seen = FxHashSet::default();
        self.diagnostics.retain_mut(|diagnostic| {
            let Some(job) = diagnostic.job.as_ref().and_then(|name| jobs.get(name)) else { return true };
            *diagnostic = diagnostic.clone().in_job(job);
            seen.insert((&job.name, diagnostic.to_string(), diagnostic.detail.clone()))
        });
    }
}

fn last_run(job: &Job) -> (&Option<Text>, &Option<Text>, Option<u32>) {
    (&job.last_executed, &job.file, job.line)
}

fn absorb(kept: &mut Job, other: &mut Job) {
    if last_run(other) > last_run(kept) {
        kept.last_executed = other.last_executed.take();
        kept.file = other.file.take();
        kept.line = other.line;
    }
    other.line = kept.line;
    move_to_its_line(kept);
    move_to_its_line(other);

    let computes_alike =
        (&kept.formulas, &kept.clauses, &kept.digests) == (&other.formulas, &other.clauses, &other.digests);
    if kept.outputs.is_empty() {
        kept.formulas = std::mem::take(&mut other.formulas);
        kept.clauses = std::mem::take(&mut other.clauses);
        kept.digests = other.digests.take();
    } else if !other.outputs.is_empty() && !computes_alike {
        // Its temporary tables were filled in different ways, so only its edges can say how each column is computed.
        forget_formulas(kept);
    }
    kept.inputs.append(&mut other.inputs);
    kept.outputs.append(&mut other.outputs);
    kept.mentions.append(&mut other.mentions);
    kept.calls.append(&mut other.calls);
    kept.reads.append(&mut other.reads);
    kept.writes.append(&mut other.writes);
    kept.users.append(&mut other.users);
    kept.expands |= other.expands;
}

pub(super) fn forget_formulas(job: &mut Job) {
    job.formulas.clear();
    job.clauses.clear();
    job.digests = None;
}

/// A log has no place finer than a row.
fn move_to_its_line(job: &mut Job) {
    let place = Position { line: job.line.unwrap_or(1), column: 1 };
    for used in job.reads.iter_mut().chain(&mut job.writes) {
        used.at = Some(place);
        used.columns.iter_mut().for_each(|(_, at)| *at = place);
    }
    job.calls.iter_mut().for_each(|call| call.at = Some(place));
    job.clauses.iter_mut().for_each(|clause| clause.at = Some(place));
}

fn merge_uses(uses: &mut Vec<TableUse>) {
    uses.sort_by(|a, b| a.table.cmp(&b.table));
    uses.dedup_by(|next, kept| {
        let is_same_table = next.table == kept.table;
        if is_same_table {
            kept.columns.append(&mut next.columns);
        }
        is_same_table
    });
    for used in uses {
        used.version = None;
        sort_unique(&mut used.columns);
    }
}
