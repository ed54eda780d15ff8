//! The facets that colline understands, but for those of lineage.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use super::{ColumnLineage, Deletion, JobLineage, OWN_SCHEMA, PRODUCER, Published, RunId, SPECIFICATION};
use crate::{Diagnostic, Identity, Text};

/// A facet of a run, a job or a dataset.
pub trait Facet {
    /// Its key among the other facets.
    const KEY: &'static str;
}

/// A facet that colline writes, and which must then name its schema.
trait WrittenFacet: Serialize {
    fn schema_url() -> String;
}

impl WrittenFacet for Published {
    fn schema_url() -> String {
        format!("{OWN_SCHEMA}#/$defs/CollineLineageDatasetFacet")
    }
}

impl WrittenFacet for Deletion {
    fn schema_url() -> String {
        format!("{OWN_SCHEMA}#/$defs/CollineDeletionFacet")
    }
}

macro_rules! facets {
    ($($facet:ident $key:literal $(written as $schema:literal $version:literal)?;)*) => {$(
        impl Facet for $facet {
            const KEY: &'static str = $key;
        }
        $(impl WrittenFacet for $facet {
            fn schema_url() -> String {
                format!("{SPECIFICATION}/facets/{0}/{1}.json#/$defs/{1}", $version, $schema)
            }
        })?
    )*};
}

facets! {
    ColumnLineage "columnLineage" written as "ColumnLineageDatasetFacet" "1-2-0";
    Deletion "colline_deletion";
    Documentation "documentation" written as "DocumentationDatasetFacet" "1-1-0";
    ErrorMessage "errorMessage" written as "ErrorMessageRunFacet" "1-0-1";
    ExtractionError "extractionError" written as "ExtractionErrorRunFacet" "1-1-2";
    JobLineage "lineage";
    JobType "jobType" written as "JobTypeJobFacet" "2-0-4";
    LifecycleStateChange "lifecycleStateChange";
    NominalTime "nominalTime";
    Parent "parent" written as "ParentRunFacet" "1-2-0";
    ProcessingEngine "processing_engine" written as "ProcessingEngineRunFacet" "1-1-1";
    Published "colline_lineage";
    Schema "schema" written as "SchemaDatasetFacet" "1-2-0";
    SourceCodeLocation "sourceCodeLocation";
    Sql "sql";
    Symlinks "symlinks";
    Tags "tags";
}

/// The facets that colline gives a run.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RunFacets {
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "signed")]
    pub parent: Option<Parent>,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "signed")]
    pub error_message: Option<ErrorMessage>,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "signed")]
    pub extraction_error: Option<ExtractionError>,
    #[serde(rename = "processing_engine", skip_serializing_if = "Option::is_none", serialize_with = "signed")]
    pub processing_engine: Option<ProcessingEngine>,
}

/// The facets that colline gives a job.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct JobFacets {
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "signed")]
    pub job_type: Option<JobType>,
    #[serde(rename = "colline_deletion", skip_serializing_if = "Option::is_none", serialize_with = "signed")]
    pub deletion: Option<Deletion>,
}

/// The facets that colline gives a dataset.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DatasetFacets {
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "signed")]
    pub schema: Option<Schema>,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "signed")]
    pub column_lineage: Option<ColumnLineage>,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "signed")]
    pub documentation: Option<Documentation>,
    #[serde(rename = "colline_lineage", skip_serializing_if = "Option::is_none", serialize_with = "signed")]
    pub published: Option<Published>,
    #[serde(rename = "colline_deletion", skip_serializing_if = "Option::is_none", serialize_with = "signed")]
    pub deletion: Option<Deletion>,
}

impl JobFacets {
    /// Those of a batch job, such as a `QUERY` that the integration `COLLINE` reports.
    pub fn of_batch(integration: &str, job_type: &str) -> Self {
        let job_type = JobType {
            processing_type: Some("BATCH".into()),
            integration: Some(integration.into()),
            job_type: Some(job_type.into()),
            emission_pattern: None,
        };
        Self { job_type: Some(job_type), deletion: None }
    }
}

/// Writes a facet with the two keys that every facet must have.
fn signed<F: WrittenFacet, S: Serializer>(facet: &Option<F>, serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Signed<'f, F> {
        #[serde(flatten)]
        facet: &'f Option<F>,
        #[serde(rename = "_producer")]
        producer: &'static str,
        #[serde(rename = "_schemaURL")]
        schema_url: String,
    }
    Signed { facet, producer: PRODUCER, schema_url: F::schema_url() }.serialize(serializer)
}

/// Takes a value of the wrong type for none, so that it does not cost the rest of its facet.
fn lenient<'de, T: DeserializeOwned, D: Deserializer<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    Ok(serde_json::from_str(<&RawValue>::deserialize(deserializer)?.get()).ok())
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Schema {
    pub fields: Vec<Field>,
}

/// A column of a [`Schema`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Field {
    pub name: Text,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub data_type: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<Text>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Documentation {
    pub description: Text,
}

/// A dataset's other names.
#[derive(Deserialize)]
pub struct Symlinks {
    pub identifiers: Vec<Identity>,
}

#[derive(Deserialize)]
pub struct LifecycleStateChange {
    #[serde(rename = "lifecycleStateChange")]
    pub change: Text,
}

#[derive(Deserialize)]
pub struct Tags {
    pub tags: Vec<Tag>,
}

#[derive(Deserialize)]
pub struct Tag {
    pub key: Text,
    pub value: Option<Text>,
    /// The column that has the tag. Without one, the whole job or dataset has it.
    pub field: Option<Text>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct JobType {
    #[serde(deserialize_with = "lenient")]
    pub processing_type: Option<Text>,
    #[serde(deserialize_with = "lenient")]
    pub integration: Option<Text>,
    #[serde(deserialize_with = "lenient")]
    pub job_type: Option<Text>,
    #[serde(deserialize_with = "lenient", skip_serializing_if = "Option::is_none")]
    pub emission_pattern: Option<EmissionPattern>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EmissionPattern {
    /// With `COMPLETE_SNAPSHOT`, each event names all of its run's datasets.
    pub event_content_mode: Text,
}

#[derive(Deserialize)]
pub struct Sql {
    pub query: Text,
    #[serde(default, deserialize_with = "lenient")]
    pub dialect: Option<Text>,
}

#[derive(Deserialize)]
pub struct SourceCodeLocation {
    pub url: Text,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NominalTime {
    #[serde(deserialize_with = "lenient")]
    pub nominal_start_time: Option<Text>,
    #[serde(deserialize_with = "lenient")]
    pub nominal_end_time: Option<Text>,
}

/// The run that started another.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parent {
    pub run: Option<ParentRun>,
    pub job: Identity,
    /// The first of the runs that started one another. colline passes it on, and does not read it.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub root: Option<Box<Parent>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ParentRun {
    pub run_id: RunId,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ErrorMessage {
    pub message: String,
    pub programming_language: &'static str,
}

/// The program that made a run.
#[derive(Clone, Debug, Serialize)]
pub struct ProcessingEngine {
    pub name: &'static str,
    pub version: &'static str,
}

/// What a producer could not work out of a run's lineage.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ExtractionError {
    pub total_tasks: usize,
    pub failed_tasks: usize,
    pub errors: Vec<TaskError>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskError {
    pub error_message: String,
    /// The same fault as a diagnostic, where colline's tracker knows that it makes lineage incomplete.
    #[serde(rename = "colline_diagnostic", default, skip_serializing_if = "Option::is_none")]
    pub diagnostic: Option<Diagnostic>,
    /// The outputs whose lineage that is. With none, it may be any.
    #[serde(rename = "colline_outputs", default, skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<Identity>,
}
