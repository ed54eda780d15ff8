//! DuckDB, through its command line, since its library is too long a build.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, OnceLock};

use colline_sql::{Catalog, CatalogError, CatalogTable, Dialect, MemoryCatalog};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{Connection, Database, Description};
use crate::readers::Definition;

/// The arguments that keep `~/.duckdbrc` from being run. Before 1.5 there is no `-no-init`.
pub(crate) const NO_START_UP_FILE: [&str; 3] = ["-batch", "-init", if cfg!(windows) { "NUL" } else { "/dev/null" }];

pub(super) fn connection(path: &str) -> Connection {
    let catalog = Arc::new(DuckDb { path: path.into(), tables: OnceLock::new() });
    let file = PathBuf::from(path);
    Connection {
        catalog,
        definitions: Box::new(move || read_definitions(&file)),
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
    let mut catalog = MemoryCatalog::default();
    for description in query::<Description>(path, include_str!("duckdb.sql"))? {
        catalog.insert("", description.into());
    }
    Ok(catalog)
}

fn read_definitions(path: &Path) -> Result<Vec<Definition>, String> {
    #[derive(Deserialize)]
    struct Row {
        name: Vec<String>,
        sql: String,
    }
    let rows = query::<Row>(path, include_str!("duckdb_definitions.sql"))?;
    Ok(rows.into_iter().map(|row| Definition { name: row.name, sql: Ok(row.sql), sets_defaults: false }).collect())
}

/// The rows of a query that gives each as JSON.
fn query<Row: DeserializeOwned>(path: &Path, sql: &str) -> Result<Vec<Row>, String> {
    // An absolute path cannot be taken for an option, or for the address of a hosted database.
    let file = path.canonicalize().map_err(|cause| format!("cannot read {}: {cause}", path.display()))?;
    let mut command = Command::new("duckdb");
    command.args(NO_START_UP_FILE).args(["-readonly", "-bail", "-list", "-noheader"]).arg(file).arg("-c").arg(sql);
    let output = command.stdin(Stdio::null()).output().map_err(|cause| duckdb_failure(&cause))?;
    if !output.status.success() {
        return Err(format!(
            "duckdb: {}",
            String::from_utf8_lossy(&output.stderr)
                .lines()
                .find(|line| !line.is_empty() && !line.starts_with("--"))
                .unwrap_or("it failed")
        ));
    }
    let rows = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
    rows.collect::<Result<_, _>>().map_err(|error| format!("duckdb's answer could not be read: {error}"))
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
