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
mod schema;
mod text;

pub use analyzer::{Analysis, Analyzer, analyze};
pub use config::Config;
pub use error::Error;
pub use git::{Revision, repository_top};
pub use inputs::Sources;
pub use text::read_text;
