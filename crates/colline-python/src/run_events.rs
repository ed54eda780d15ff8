//! The two events of a run.

use colline_graph::Identity;
use colline_graph::openlineage::model::{
    Dataset, ErrorMessage, ExtractionError, JobFacets, OutgoingEvent, Parent, ParentRun, RunFacets, RunId,
};
use serde_json::{Value as Json, json};
use uuid::Uuid;

use crate::datasets::{Datasets, Side};
use crate::gaps;

const CONTEXT: &str = "OPENLINEAGE_CONTEXT";

pub(crate) struct Run {
    id: Uuid,
    job: Identity,
    parent: Option<Parent>,
}

/// `NAMESPACE/JOB/RUN`, as Airflow and dbt-ol write it. The namespace may hold slashes.
fn parent_of(variable: &str) -> Option<Parent> {
    let text = std::env::var(variable).ok()?;
    let (job, run) = text.trim().rsplit_once('/')?;
    let (namespace, name) = job.rsplit_once('/')?;
    let run_id = RunId::new(&Uuid::try_parse(run).ok()?.to_string());
    Some(Parent { run: Some(ParentRun { run_id }), job: Identity::new(namespace, name), root: None })
}

/// `OPENLINEAGE_CONTEXT`, which is JSON that holds a `parent` facet.
fn parent_of_context() -> Option<Parent> {
    let context: Json = serde_json::from_str(&std::env::var(CONTEXT).ok()?).ok()?;
    let parent_in = |facet: &Json| {
        let run_id = RunId::new(&Uuid::try_parse(facet["run"]["runId"].as_str()?).ok()?.to_string());
        let job = Identity::new(facet["job"]["namespace"].as_str()?, facet["job"]["name"].as_str()?);
        Some(Parent { run: Some(ParentRun { run_id }), job, root: None })
    };
    Some(Parent { root: parent_in(&context["parent"]["root"]).map(Box::new), ..parent_in(&context["parent"])? })
}

fn parent_of_ids() -> Option<Parent> {
    Some(Parent { root: parent_of("OPENLINEAGE_ROOT_PARENT_ID").map(Box::new), ..parent_of("OPENLINEAGE_PARENT_ID")? })
}

impl Run {
    pub(crate) fn new(job: Identity) -> Self {
        let parent = parent_of_context().or_else(parent_of_ids);
        Self { id: Uuid::now_v7(), job, parent }
    }

    /// The warning for a parent that was named, and could not be read.
    pub(crate) fn parent_warning(&self) -> Option<String> {
        let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        match self.parent {
            None if is_set("OPENLINEAGE_PARENT_ID") => Some("OPENLINEAGE_PARENT_ID is not NAMESPACE/JOB/UUID".into()),
            None if is_set(CONTEXT) => Some(format!("{CONTEXT} is not JSON with a parent's run and job")),
            _ => None,
        }
    }

    /// The variables that make it the parent of the runs that it starts. A context wins over an id, so one that is set
    /// is replaced.
    pub(crate) fn as_parent(&self) -> Vec<(&'static str, String)> {
        let mut variables =
            vec![("OPENLINEAGE_PARENT_ID", format!("{}/{}/{}", self.job.namespace, self.job.name, self.id))];
        if std::env::var_os(CONTEXT).is_some() {
            let root = self.parent.clone().map(|parent| parent.root.clone().unwrap_or(Box::new(parent)));
            let run = Some(ParentRun { run_id: RunId::new(&self.id.to_string()) });
            variables.push((CONTEXT, json!({"parent": Parent { run, job: self.job.clone(), root }}).to_string()));
        }
        variables
    }

    /// An event of this type, at this moment.
    pub(crate) fn event(&self, event_type: &str) -> OutgoingEvent {
        let time = chrono::Utc::now().to_rfc3339_opts(chrono::SecondsFormat::Micros, true);
        let facets = RunFacets { parent: self.parent.clone(), ..RunFacets::default() };
        let event = OutgoingEvent::of_job(self.job.clone(), JobFacets::of_batch("PYTHON", "JOB"), time);
        event.in_run(event_type, RunId::new(&self.id.to_string()), facets)
    }
}

/// Gives a run's last event its datasets, what could not be worked out, and the cause of its failure if it has one.
pub(crate) fn add_outcome(event: &mut OutgoingEvent, cause: &str, datasets: &Datasets) {
    let listed = |side: &Side| {
        side.iter().map(|(dataset, facets)| Dataset::new(dataset.clone(), Some(facets.clone()))).collect()
    };
    event.inputs = Some(listed(&datasets.inputs));
    event.outputs = Some(listed(&datasets.outputs));
    let Some(facets) = event.run.as_mut().and_then(|run| run.facets.as_mut()) else { return };
    if !cause.is_empty() {
        facets.error_message = Some(ErrorMessage { message: cause.into(), programming_language: "python" });
    }
    let count = datasets.faults.len() + datasets.gaps.len();
    if count > 0 {
        let errors = gaps::listed(&datasets.faults, &datasets.gaps);
        facets.extraction_error = Some(ExtractionError { total_tasks: count, failed_tasks: count, errors });
    }
}
