//! Tracks what Python jobs read and write.
//!
//! The tracker in `python/` only adds observations to a spool file. A watcher, which is a process of its own, makes events
//! of those, so neither a slow backend nor the job's death can touch them. `colline run` and `colline.track` both start one.

mod addresses;
mod client_settings;
mod columns;
mod datasets;
mod delivery;
mod filter;
mod frames;
mod gaps;
mod job;
mod masking;
mod names;
mod run_events;
mod run_graph;
mod spool;
mod sql;
mod watcher;

#[cfg(unix)]
pub use job::is_signal_ignored;
pub use job::run_job;
pub use watcher::{Options, watch};
