//! Reads OpenLineage events, and adds them up to runs, jobs, datasets and lineage. It does no I/O.
//!
//! Every state here has a `merge` that is commutative, associative and idempotent. That is why the order and the
//! repetition of events cannot show, and why a store needs only to merge a batch into what it has.

mod analyses;
mod batch;
mod columns;
mod deletions;
mod entity;
mod error_text;
mod event;

mod facets;
mod file;
mod flow;
mod graph;
mod json;
mod key;
mod namesakes;
mod observed;
mod published;
mod report;
mod run;
mod slot;
mod sql;
mod stars;
mod time;

pub use analyses::{Analysed, Unanalysed};
pub use batch::{Batch, Interpreter, MAX_EXTRACTION_ERRORS};
pub use colline_graph::openlineage::model::Field;
pub use columns::Link;
pub use deletions::Deletions;
pub use entity::{Entity, LastRun};
pub use error_text::clean_error_text;
pub use event::{Event, run_id};
pub use facets::Facets;
pub use file::{holds_events, read_files};
pub use flow::Flow;
pub use graph::graph;
pub use json::events_of_body;
pub use key::Key;
pub use observed::{DatasetMatch, DatasetNames, Relation, Stars, described_links, observed_links};
pub use report::Use;
pub use run::{Run, RunState};
pub use slot::Slot;
pub use stars::{LinkEnds, Passage, StarGraph, StarGraphBuilder};
pub use time::{Time, format_time, parse_time};
