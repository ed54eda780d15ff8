//! Everything around the engine that touches the world: finding and reading files, configuration, and catalogs.

mod analyzer;
mod catalogs;
mod changes;
mod config;
mod discover;
mod error;
mod files;
mod git;
mod init;
mod inputs;
mod inspection;
mod linking;
mod live;
mod ontology;
mod readers;
mod rewrite;
mod schema;
mod tags;
mod temporary;
mod text;
mod verify;
mod workspace;

pub use analyzer::{Analysis, Analyzer};
pub use changes::Stamps;
pub use colline_dbt::{
    Annotated, MacroPlace, Mention, ProjectTable, TableName, annotate_yaml, column_mentions, names_columns,
};
pub use colline_estate::{BATCH_BREAK, seed_file, settings_of_columns};
pub use colline_sql::Depth;
pub use config::{Config, MeasuresOver, OntologyConfig};
pub use discover::holds_sql;
pub use error::Error;
pub use files::real_path;
pub use git::{Revision, repository_top};
pub use init::propose_config;
pub use inputs::Sources;
pub use inspection::{Inspection, Trial};
#[cfg(feature = "postgres")]
pub use live::postgres_connector;
pub use rewrite::{Rewrite, rewrite_all};
pub use tags::Tags;
pub use temporary::{Listing, remove_temporary_files};
pub use text::read_text;
pub use verify::{Limits, VerifyOptions, read_results};
pub use workspace::{TwoVersions, Update, Workspace, analyze};
