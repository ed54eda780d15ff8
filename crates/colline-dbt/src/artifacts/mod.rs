//! What dbt writes: `manifest.json` and `catalog.json`.

mod catalog;
mod ephemeral;
mod manifest;

pub(crate) use catalog::add_catalog;
pub use catalog::catalog_tables;
pub use manifest::is_manifest;
pub(crate) use manifest::project;
