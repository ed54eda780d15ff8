//! What the questions and [`diff`](crate::diff()) give. An answer serialises to the JSON that its command prints.

pub use colline_graph::diff::{
    About, Affected, AffectedModel, Change, Diff, Entry, EntryKind, Finding, Level, ReachedTable, Reason, Review,
    Severity,
};
pub use colline_graph::query::{
    Audit, Direction, Exposed, Gaps, Impact, Place, Reach, Reached, TagUse, Tagged, Untagged, Unused, UnusedColumn, Via,
};
pub use colline_graph::query::{ObservedEdge, Usage, Used};
pub use colline_graph::{Clauses, EdgesVerified, Explanation, Formulas, Step};
