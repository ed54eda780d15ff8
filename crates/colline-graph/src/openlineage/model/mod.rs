//! OpenLineage's events and facets, as colline both reads and writes them.
//!
//! Reading is tolerant, since producers differ: whatever may be absent is optional, and unknown keys are passed over.

mod event;
mod facets;
mod lineage;
mod published;

pub use event::{Dataset, Event, Job, OutgoingEvent, Run, RunId};
pub use facets::{
    DatasetFacets, Documentation, EmissionPattern, ErrorMessage, ExtractionError, Facet, Field, JobFacets, JobType,
    LifecycleStateChange, NominalTime, Parent, ParentRun, ProcessingEngine, RunFacets, Schema, SourceCodeLocation, Sql,
    Symlinks, Tag, Tags, TaskError,
};
pub use lineage::{ColumnLineage, FieldLineage, InputField, JobLineage, JobLineageEntry};
pub use published::{Computation, Deletion, Published, UncertainInput};

/// What the `_producer` of colline's facets starts with, in every release.
pub const PRODUCER_PREFIX: &str = "urn:colline:";

/// The `integration` of the jobs that `export openlineage` makes. They describe code, even where they have a run.
pub const EXPORT_INTEGRATION: &str = "COLLINE";

/// The `$id` of docs/facets.schema.json.
const OWN_SCHEMA: &str = "urn:colline:facets:1-0-0";
const PRODUCER: &str = concat!("urn:colline:", env!("CARGO_PKG_VERSION"));
const SPECIFICATION: &str = "https://openlineage.io/spec";
