//! The lineage document: dplyneage's format, with our own keys added. `docs/document.md` describes it.

mod json;
mod read;
#[cfg(test)]
mod schema;
mod write;

pub use read::DocumentError;
pub use write::JsonOptions;

/// The `format_version` that this release writes.
pub const FORMAT_VERSION: u64 = 1;
