//! DuckDB, through its command line, since its library is too long a build.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, OnceLock};

use colline_sql::{Catalog, CatalogError, CatalogTable, Dialect, MemoryCatalog};

use super::{Connection, Database, Description};

pub(super) fn connection(path: &str) -> Connection {
    let catalog = Arc::new(DuckDb { path: path.into(), tables: OnceLock::new() });
    Connection {
        catalog,
        dialect: Dialect::DuckDb,
        namespace: format!("duckdb://{path}"),
        database: Database::DuckDb(path.into()),
    }
}

struct DuckDb {
    path: PathBuf,
    tables: OnceLock<Result<MemoryCatalog, String>>,
}

impl Catalog for DuckDb {
    fn table(&self, name: &[&str]) -> Result<Option<CatalogTable>, CatalogError> {
        self.tables.get_or_init(|| read_tables(&self.path)).as_ref().map_err(String::clone)?.table(name)
    }
}

fn read_tables(path: &Path) -> Result<MemoryCatalog, String> {
    // An absolute path cannot be taken for an option, or for the address of a hosted database.
    let file = path.canonicalize().map_err(|cause| format!("cannot read {}: {cause}", path.display()))?;
    let mut command = Command::new("duckdb");
    command
        .args(["-no-init", "-readonly", "-bail", "-list", "-noheader"])
        .arg(file)
        .arg("-c")
        .arg(include_str!("duckdb.sql"));
    let output = command.stdin(Stdio::null()).output().map_err(|cause| duckdb_failure(&cause))?;
    if !output.status.success() {
        return Err(format!(
            "duckdb: {}",
            String::from_utf8_lossy(&output.stderr).lines().find(|line| !line.is_empty()).unwrap_or("it failed")
        ));
    }
    let mut catalog = MemoryCatalog::default();
    for description in serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Description>() {
        catalog.insert("", description.map_err(|error| format!("duckdb's answer could not be read: {error}"))?.into());
    }
    Ok(catalog)
}

/// Why the program could not be started.
pub(crate) fn duckdb_failure(cause: &std::io::Error) -> String {
    match cause.kind() {
        ErrorKind::NotFound => {
            "the duckdb program is not on PATH; install it, for example with `pip install duckdb-cli`".into()
        }
        _ => format!("cannot run duckdb: {cause}"),
    }
}
