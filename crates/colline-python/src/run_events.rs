//! The two events of a run.

use colline_export::{PRODUCER, SPECIFICATION, facet};
use colline_graph::Identity;
use serde_json::{Value as Json, json};
use uuid::Uuid;

use crate::datasets::{Datasets, Side};

const MAX_GAPS: usize = 100;

pub(crate) struct Run {
    id: Uuid,
    job: Identity,
    parent: Option<Json>,
}

/// `NAMESPACE/JOB/RUN`, as Airflow and dbt-ol write it. The namespace may hold slashes.
fn parent_of(variable: &str) -> Option<Json> {
    let text = std::env::var(variable).ok()?;
    let [run, name, namespace] = <[&str; 3]>::try_from(text.trim().rsplitn(3, '/').collect::<Vec<_>>()).ok()?;
    Some(json!({"run": {"runId": Uuid::try_parse(run).ok()?}, "job": {"namespace": namespace, "name": name}}))
}

impl Run {
    /// The second is a warning.
    pub(crate) fn new(job: Identity) -> (Self, Option<String>) {
        let mut parent = parent_of("OPENLINEAGE_PARENT_ID");
        if let Some((parent, root)) = parent.as_mut().zip(parent_of("OPENLINEAGE_ROOT_PARENT_ID")) {
            parent["root"] = root;
        }
        let is_unread =
            parent.is_none() && std::env::var_os("OPENLINEAGE_PARENT_ID").is_some_and(|own| !own.is_empty());
        (
            Self { id: Uuid::now_v7(), job, parent },
            is_unread.then(|| "OPENLINEAGE_PARENT_ID is not NAMESPACE/JOB/UUID".into()),
        )
    }

    /// What makes it the parent of the runs that it starts.
    pub(crate) fn as_parent(&self) -> String {
        format!("{}/{}/{}", self.job.namespace, self.job.name, self.id)
    }

    pub(crate) fn event(&self, kind: &str) -> Json {
        let job_type = json!({"processingType": "BATCH", "integration": "PYTHON", "jobType": "JOB"});
        let parent = self.parent.iter().map(|parent| ("parent", facet("1-2-0", "ParentRunFacet", parent.clone())));
        json!({
            "eventType": kind,
            "eventTime": chrono::Utc::now().to_rfc3339_opts(chrono::SecondsFormat::Micros, true),
            "producer": PRODUCER,
            "schemaURL": format!("{SPECIFICATION}/2-0-2/OpenLineage.json#/$defs/RunEvent"),
            "run": {"runId": self.id, "facets": parent.collect::<Json>()},
            "job": {"namespace": self.job.namespace, "name": self.job.name, "facets": {"jobType": facet("2-0-4", "JobTypeJobFacet", job_type)}},
            "inputs": [],
            "outputs": [],
        })
    }
}

pub(crate) fn add_outcome(event: &mut Json, cause: &str, datasets: &Datasets) {
    let listed = |side: &Side| {
        side.iter()
            .map(|(own, facets)| json!({"namespace": own.namespace, "name": own.name, "facets": facets}))
            .collect()
    };
    (event["inputs"], event["outputs"]) = (listed(&datasets.inputs), listed(&datasets.outputs));
    let facets = &mut event["run"]["facets"];
    if !cause.is_empty() {
        facets["errorMessage"] =
            facet("1-0-1", "ErrorMessageRunFacet", json!({"message": cause, "programmingLanguage": "python"}));
    }
    let gaps: Vec<Json> =
        datasets.faults.iter().chain(&datasets.gaps).map(|gap| json!({"errorMessage": gap})).collect();
    if !gaps.is_empty() {
        let errors =
            json!({"totalTasks": gaps.len(), "failedTasks": gaps.len(), "errors": gaps[..gaps.len().min(MAX_GAPS)]});
        facets["extractionError"] = facet("1-1-2", "ExtractionErrorRunFacet", errors);
    }
}
