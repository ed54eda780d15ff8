//! The lineage graph and its JSON document. This crate knows nothing of SQL and does no I/O of its own.

mod annotate;
mod builder;
mod combine;
mod config;
mod consumer;
mod diagnostic;
mod diagnostic_code;
pub mod diff;
mod digest;
mod document;
mod draft;
mod edge;
mod excerpt;
mod field;
mod flatten;
mod formula;
mod guarantees;
mod hide;
pub mod history;
mod inheritance;
mod job;
mod library_limits;
mod lineage;
mod lookup;
mod merge;
mod node;
mod normalize;
mod numbering;
pub mod openlineage;
mod operation;
mod patch;
pub mod query;
pub mod resolve;
mod roles;
mod text;
mod verification;

pub use builder::LineageBuilder;
pub use config::{Config, Requirement, RequirementKind};
pub use consumer::{Exposure, Test};
pub use diagnostic::{Category, Diagnostic};
pub use diagnostic_code::DiagnosticCode;
pub use digest::{Digest, Digests, FNV_START, fnv1a};
pub use document::{DocumentError, FORMAT_VERSION, JsonOptions};
pub use draft::Draft;
pub use edge::{Certainty, DataFile, Edge, MAX_CONDITIONS, Provenance, RowEdge, RowKind, Transformation, VersionPair};
pub use excerpt::Excerpt;
pub use field::{FieldLink, FieldPath, MAX_FIELD_DEPTH};
pub use formula::{
    Clause, ClauseKind, Clauses, EdgesVerified, Explanation, Formula, Formulas, Part, Piece, SharedValue, Step,
    ValueRole, explain, set_name, shared_values,
};
pub use guarantees::{Basis, Guarantee, Guarantees, Promise};
pub use job::{ColumnRef, Job, Position, RoutineCall, TableUse};
pub use library_limits::Notation;
pub use lineage::{Lineage, Metadata, Model};
pub use lookup::{Finder, NameError, Subject};
pub use node::{Column, FieldTags, Key, KeyKind, Meta, Node, NodeKind, Version, lost_spelling, real_column_count};
pub use openlineage::Identity;
pub use operation::{Derivation, MAX_DERIVATIONS, Operation, OperationKind, RelationType};
pub use patch::{PatchScope, Patcher};
pub use query::{last_part, name_parts};
pub use resolve::Resolver;
pub use roles::{Role, Roles};
pub use text::Text;
pub use verification::{KeyCheck, Verification, with_verification};

/// Names that stand for something other than a stored table or column.
pub mod marker {
    /// The table of a statement's own rows.
    pub const RESULT: &str = "__result__";
    /// The column that a DELETE writes, fed by the columns that choose the rows.
    pub const DELETION: &str = "__deletion__";
    /// The table that stands for the files a statement loads or unloads.
    pub const FILE: &str = "__file__";
    /// The columns hidden by a star that could not be expanded.
    pub const STAR: &str = "*";

    /// How a job's `file` starts where the job is a database's own definition.
    pub const DATABASE: &str = "<database>/";

    /// How the columns start that hold a variable's whole value, or its field at a position. No document has them.
    #[doc(hidden)]
    pub const VARIABLE_COLUMN: &str = "__variable__";

    /// Whether a column of this name is a table's own, and not a marker.
    pub fn is_real_column(name: &str) -> bool {
        name != STAR && name != DELETION && !name.starts_with(VARIABLE_COLUMN)
    }
}

/// The namespace of datasets when neither an option nor a connection gives one.
pub const DEFAULT_NAMESPACE: &str = "default";
