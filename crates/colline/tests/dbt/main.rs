//! Tests of dbt projects and manifests. `cases/README.md` gives the format of the text files.

mod artifacts;
mod cases;
#[path = "../support/mod.rs"]
mod support;
mod templates;
mod users;
