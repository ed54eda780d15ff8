//! Deleting a job or a dataset.
//!
//! A deletion is an event like any other, so it survives a rebuild and a move to another database.

use colline_graph::Identity;
use colline_graph::openlineage::model::{DatasetFacets, Deletion, JobFacets, OutgoingEvent};
use rustc_hash::FxHashMap;

use crate::{Entity, Event, Flow, Key, Time, format_time};

impl Event {
    /// The event that deletes a job, with all that was said of it up to this time.
    pub fn deleting_job(job: Identity, time: Time) -> Result<Self, String> {
        let facets = JobFacets { deletion: Some(Deletion {}), ..JobFacets::default() };
        Self::read(OutgoingEvent::of_job(job, facets, format_time(time)).to_string())
    }

    /// The event that deletes a dataset, until one of a later time names it.
    pub fn deleting_dataset(dataset: Identity, time: Time) -> Result<Self, String> {
        let facets = DatasetFacets { deletion: Some(Deletion {}), ..DatasetFacets::default() };
        Self::read(OutgoingEvent::of_dataset(dataset, facets, format_time(time)).to_string())
    }
}

/// When jobs and datasets were deleted, by their keys.
#[derive(Default)]
pub struct Deletions {
    jobs: FxHashMap<Key, Time>,
    datasets: FxHashMap<Key, Time>,
}

impl Deletions {
    /// A job that comes back has only the lineage that is reported after its deletion. A dataset comes back whole.
    pub fn new<'e>(jobs: impl IntoIterator<Item = &'e Entity>, datasets: impl IntoIterator<Item = &'e Entity>) -> Self {
        let deletion = |entity: &Entity| Some((Key::of_name(&entity.identity), entity.deleted?));
        Self {
            jobs: jobs.into_iter().filter_map(deletion).collect(),
            datasets: datasets.into_iter().filter(|dataset| dataset.is_deleted()).filter_map(deletion).collect(),
        }
    }

    /// What is left of a flow without what has been deleted since it was last reported.
    pub fn apply(&self, mut flow: Flow) -> Option<Flow> {
        let updated = flow.updated;
        let is_gone = |times: &FxHashMap<Key, Time>, name: &Identity| {
            !times.is_empty() && times.get(&Key::of_name(name)).is_some_and(|deleted| *deleted >= updated)
        };
        if flow.job.as_ref().is_some_and(|job| is_gone(&self.jobs, job))
            || flow.output.as_ref().is_some_and(|output| is_gone(&self.datasets, output))
        {
            return None;
        }
        if flow.inputs.iter().any(|input| is_gone(&self.datasets, input)) {
            flow.inputs.retain(|input| !is_gone(&self.datasets, input));
            flow.links.retain(|link| flow.inputs.contains(&link.source));
            flow.published = None;
            flow.computation = None;
        }
        Some(flow)
    }
}
