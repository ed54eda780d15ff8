//! Takes the temporary and scratch tables out of a graph of logged queries.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::query::Index;
use crate::{Job, Lineage, Provenance, TableUse, Text, marker};

/// The `action` of a logged job that renames or swaps tables.
pub const RENAME: &str = "RENAME";

/// What a logged string has become, as the text of a column's comment.
const MASKED_LABEL: &str = "?";

impl Lineage {
    /// Finishes the graph that the linker makes of logged queries. There, a shape has a job for each way in which
    /// sessions have filled its temporary tables, numbered `#2`, `#3`…, and each has the runs of the whole shape.
    #[doc(hidden)]
    #[must_use]
    pub fn into_history(mut self) -> Self {
        let scratch: FxHashSet<Text> =
            self.nodes.iter().filter(|node| node.temporary).map(|node| node.id.clone()).collect();
        // Hiding a table adds to its readers' `reads`, and that must not count as their reading its sources.
        let mut reads: FxHashMap<Text, Vec<TableUse>> = FxHashMap::default();
        for job in &self.jobs {
            let is_stored = |used: &&TableUse| !scratch.contains(&used.table) && used.table != marker::FILE;
            reads.insert(job.name.clone(), job.reads.iter().filter(is_stored).cloned().collect());
        }
        self.pass_diagnostics_through(&scratch);

        let mut graph = self.with_tables_built_in_place(&scratch).without_temporary();
        graph.remove_idle_renames();
        for job in &mut graph.jobs {
            job.reads = reads.remove(&job.name).unwrap_or_default();
            let named = job.mentions.iter().map(|named| &named.table);
            job.inputs.extend(named.filter(|table| !job.outputs.contains(table)).cloned());
        }
        // Nothing orders one session against another.
        graph.forget_versions(&graph.nodes.iter().map(|node| node.id.clone()).collect());
        for column in graph.nodes.iter_mut().flat_map(|node| &mut node.columns) {
            column.label.take_if(|label| *label == MASKED_LABEL);
        }
        graph.edges.iter_mut().for_each(|edge| edge.provenance = Provenance::Observed);
        graph.row_edges.iter_mut().for_each(|edge| edge.provenance = Provenance::Observed);
        graph.name_jobs_by_shape();
        graph.merge_logged_jobs(|kept, _| kept.executions);
        graph.normalized()
    }

    /// What is not known of a scratch table is not known of the tables that are made from it either.
    fn pass_diagnostics_through(&mut self, scratch: &FxHashSet<Text>) {
        let index = Index::new(self);
        let mut passed = Vec::new();
        for diagnostic in &self.diagnostics {
            let Some(name) = &diagnostic.job else { continue };
            let Ok(position) = self.jobs.binary_search_by(|job| job.name.cmp(name)) else { continue };
            let mut pending = vec![&self.jobs[position]];
            let mut seen = FxHashSet::default();
            while let Some(job) = pending.pop() {
                for table in job.outputs.iter().filter(|table| scratch.contains(*table) && seen.insert(*table)) {
                    for &reader in index.readers(table) {
                        if reader.outputs.iter().any(|output| !scratch.contains(output)) {
                            passed.push(diagnostic.clone().in_job(reader));
                        }
                        pending.push(reader);
                    }
                }
            }
        }
        self.diagnostics.append(&mut passed);
    }

    /// A scratch table that is renamed to a stored one, or swapped with it, is that table from the start.
    fn with_tables_built_in_place(mut self, scratch: &FxHashSet<Text>) -> Self {
        let renames: FxHashSet<Text> =
            self.jobs.iter().filter(|job| is_rename(job)).map(|job| job.name.clone()).collect();
        let is_by_rename = |jobs: &[Text]| !jobs.is_empty() && jobs.iter().all(|job| renames.contains(job));
        let mut pairs: Vec<(&Text, &Text)> = Vec::new();
        for edge in &self.edges {
            if is_by_rename(&edge.jobs) && scratch.contains(&edge.source) && !scratch.contains(&edge.target) {
                pairs.push((&edge.source, &edge.target));
            }
        }
        crate::merge::sort_unique(&mut pairs);
        let mut final_names: FxHashMap<Text, Text> = FxHashMap::default();
        for of_table in pairs.chunk_by(|a, b| a.0 == b.0) {
            if let [(table, name)] = of_table {
                final_names.insert(Text::clone(table), Text::clone(name));
            }
        }
        if final_names.is_empty() {
            return self;
        }

        let is_renaming = |from: &Text, to: &Text| final_names.get(from) == Some(to);
        self.edges.retain(|edge| {
            !(is_by_rename(&edge.jobs)
                && (is_renaming(&edge.source, &edge.target) || is_renaming(&edge.target, &edge.source)))
        });
        self.forget_versions(&final_names.iter().flat_map(|(table, name)| [table.clone(), name.clone()]).collect());
        for node in self.nodes.iter_mut().filter(|node| final_names.contains_key(&node.id)) {
            node.temporary = false;
        }
        self.rename_nodes(&final_names);
        self.normalized()
    }

    /// Removes the renames that only put a table in place, or move its old rows out of the way.
    fn remove_idle_renames(&mut self) {
        let makers: FxHashSet<&Text> = self.edges.iter().flat_map(|edge| &edge.jobs).collect();
        let is_idle = |job: &&Job| is_rename(job) && !makers.contains(&job.name);
        let idle: FxHashSet<Text> = self.jobs.iter().filter(is_idle).map(|job| job.name.clone()).collect();
        self.jobs.retain(|job| !idle.contains(&job.name));
        self.row_edges.retain(|edge| edge.jobs.is_empty() || !edge.jobs.iter().all(|job| idle.contains(job)));
        self.diagnostics.retain(|diagnostic| !diagnostic.job.as_ref().is_some_and(|job| idle.contains(job)));
    }

    fn name_jobs_by_shape(&mut self) {
        let logged = self.logged_job_names();
        let rename = |name: &mut Text| {
            if let Some((shape, _)) = name.split_once('#')
                && logged.contains(name)
            {
                *name = shape.into();
            }
        };
        self.jobs.iter_mut().map(|job| &mut job.name).for_each(rename);
        self.diagnostics.iter_mut().flat_map(|diagnostic| &mut diagnostic.job).for_each(rename);
        self.for_each_list_of_jobs(|_, jobs| jobs.iter_mut().for_each(rename));
    }
}

fn is_rename(job: &Job) -> bool {
    job.action.as_deref() == Some(RENAME)
}
