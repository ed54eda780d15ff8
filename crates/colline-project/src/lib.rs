//! Everything around the engine that touches the world: finding and reading files, configuration, and catalogs.

mod analyzer;
mod catalogs;
mod config;
mod dbt;
mod discover;
mod error;
mod git;
mod inputs;
mod live;
mod ontology;
mod schema;
mod text;

pub use analyzer::{Analysis, Analyzer, Depth, analyze};
pub use config::{Config, OntologyConfig};
pub use error::Error;
pub use git::{Revision, repository_top};
pub use inputs::Sources;
pub use text::read_text;
