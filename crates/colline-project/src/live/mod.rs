//! Catalogs of running databases. They only ever read, and connect only when something is first asked for.

#[cfg(any(feature = "mysql", feature = "postgres"))]
mod address;
mod duckdb;
#[cfg(feature = "postgres")]
mod libpq;
#[cfg(feature = "mysql")]
mod mysql;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "postgres")]
mod tls;

use std::path::PathBuf;
use std::sync::Arc;

use colline_graph::{Column, Key, KeyKind, Text};
use colline_sql::{Catalog, CatalogTable, Dialect};
use serde::Deserialize;

pub(crate) use self::duckdb::{NO_START_UP_FILE, duckdb_failure};
#[cfg(feature = "postgres")]
pub use self::postgres::postgres_connector;
#[cfg(feature = "postgres")]
pub(crate) use self::postgres::{PostgresServer, describe_error};
use crate::Error;
use crate::readers::Definition;

#[cfg(not(feature = "mysql"))]
mod mysql {
    use super::{Connection, Error};

    pub(super) fn connection(_address: &str) -> Result<Connection, Error> {
        Err(Error::Connection("this colline was built without the `databases` feature, which MySQL needs".into()))
    }
}

#[cfg(not(feature = "postgres"))]
mod postgres {
    use super::{Connection, Error};

    pub(super) fn connection(_address: &str) -> Result<Connection, Error> {
        Err(Error::Connection("this colline was built without the `databases` feature, which PostgreSQL needs".into()))
    }
}

pub(crate) struct Connection {
    pub catalog: Arc<dyn Catalog>,
    pub dialect: Dialect,
    /// As OpenLineage names the platform.
    pub namespace: String,
    pub database: Database,
    pub definitions: Box<ReadDefinitions>,
}

/// Reads all that a database defines. Its error holds no credentials.
type ReadDefinitions = dyn Fn() -> Result<Vec<Definition>, String>;

/// Where another connection can be opened.
pub(crate) enum Database {
    DuckDb(PathBuf),
    #[cfg(feature = "postgres")]
    Postgres(Arc<PostgresServer>),
    /// No query is run there.
    #[cfg(feature = "mysql")]
    MySql,
}

impl Connection {
    pub(crate) fn new(address: &str) -> Result<Self, Error> {
        match address.split_once("://") {
            Some(("postgres" | "postgresql", _)) => postgres::connection(address),
            Some(("mysql" | "mariadb", _)) => mysql::connection(address),
            None if ["host=", "hostaddr=", "dbname=", "service="].iter().any(|key| address.contains(key)) => {
                postgres::connection(address)
            }
            Some(("duckdb", path)) => Ok(duckdb::connection(path)),
            None if !address.contains(['=', '@']) || std::path::Path::new(address).is_file() => {
                Ok(duckdb::connection(address))
            }
            _ => Err(Error::Connection(
                "expected postgres://USER@HOST/DATABASE, mysql://USER@HOST/DATABASE, or the path of a DuckDB file"
                    .into(),
            )),
        }
    }
}

/// A table as each database's query describes it, in JSON.
#[derive(Deserialize)]
struct Description {
    name: Vec<Text>,
    columns: Option<Vec<ColumnDescription>>,
    keys: Option<Vec<KeyDescription>>,
    view_sql: Option<String>,
}

#[derive(Deserialize)]
struct ColumnDescription {
    name: Text,
    data_type: Option<Text>,
    label: Option<Text>,
    not_null: bool,
}

#[derive(Deserialize)]
struct KeyDescription {
    kind: KeyKind,
    columns: Vec<Text>,
    #[serde(default)]
    unenforced: bool,
    referenced_table: Option<Text>,
    referenced_columns: Option<Vec<Text>>,
}

impl From<Description> for CatalogTable {
    fn from(description: Description) -> Self {
        let mut table = Self::new(description.columns.into_iter().flatten().map(|described| {
            let mut column = Column::new(described.name);
            (column.data_type, column.label, column.not_null) =
                (described.data_type, described.label, described.not_null);
            column
        }));
        table.keys.extend(description.keys.into_iter().flatten().map(|described| {
            let mut key = Key::new(described.kind, described.columns);
            (key.references, key.referenced_columns) =
                (described.referenced_table, described.referenced_columns.unwrap_or_default());
            key.unenforced = described.unenforced;
            key
        }));
        (table.name, table.view_sql) = (description.name, description.view_sql);
        table
    }
}
