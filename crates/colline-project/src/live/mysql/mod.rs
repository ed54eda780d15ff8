//! MySQL and MariaDB, through `information_schema`.

mod connect;
mod definitions;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use colline_graph::{Column, Key, KeyKind};
use colline_sql::{Catalog, CatalogError, CatalogTable, Dialect, MemoryCatalog};
use mysql::Conn;
use mysql::prelude::Queryable;

use self::connect::{Server, describe_error};
use super::{Connection, Database};
use crate::Error;

pub(super) fn connection(address: &str) -> Result<Connection, Error> {
    let server = Arc::new(Server::new(address).map_err(Error::Connection)?);
    Ok(Connection {
        namespace: server.namespace(),
        dialect: Dialect::MySql,
        database: Database::MySql,
        catalog: Arc::new(MySql { server: server.clone(), state: Mutex::default() }),
        definitions: Box::new(move || definitions::read(&mut server.connect()?, server.database())),
    })
}

struct MySql {
    server: Arc<Server>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// A failure to connect is kept, so that it is waited for only once.
    client: Option<Result<Conn, String>>,
    /// The tables of each database that has been asked about.
    databases: BTreeMap<String, Result<MemoryCatalog, String>>,
}

impl Catalog for MySql {
    fn table(&self, name: &[&str]) -> Result<Option<CatalogTable>, CatalogError> {
        let State { client, databases } = &mut *self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let client = client.get_or_insert_with(|| self.server.connect()).as_mut().map_err(|cause| cause.clone())?;
        let (database, table) = match (name, self.server.database()) {
            (&[table], Some(database)) | (&[.., database, table], _) => (database, table),
            _ => return Err("the name has no database, and neither has the URL".into()),
        };
        let catalog = databases.entry(database.into()).or_insert_with(|| {
            let mut catalog = MemoryCatalog::default();
            for table in read_tables(client, database, self.server.database())?.into_values() {
                catalog.insert("", table.listed);
            }
            Ok(catalog)
        });
        let found = catalog.as_ref().map_err(String::clone)?.table(&[database, table])?;
        if found.as_ref().is_some_and(|table| table.view_sql.as_deref() == Some("")) {
            return Err(HIDDEN_VIEW.into());
        }
        Ok(found)
    }
}

const HIDDEN_VIEW: &str = "the user may not see the view's query; grant it SHOW VIEW";

struct Table {
    listed: CatalogTable,
    /// The expression of each generated column, by the column's position.
    generated: BTreeMap<usize, String>,
}

/// The rows of a query that takes a database's name, with the empty text for NULL.
fn rows<const N: usize>(client: &mut Conn, query: &str, database: &str) -> Result<Vec<[String; N]>, String> {
    let rows: Vec<mysql::Row> = client.exec(query, (database,)).map_err(|error| describe_error(&error))?;
    let text = |row: &mysql::Row, at: usize| match row.as_ref(at) {
        Some(mysql::Value::Bytes(bytes)) => String::from_utf8_lossy(bytes).into_owned(),
        _ => String::new(),
    };
    Ok(rows.iter().map(|row| std::array::from_fn(|at| text(row, at))).collect())
}

/// The tables and views of a database, by name. Those of the `chosen` database are named without it, as its scripts do.
fn read_tables(client: &mut Conn, database: &str, chosen: Option<&str>) -> Result<BTreeMap<String, Table>, String> {
    const COLUMNS: &str = "select table_schema, table_name, column_name, column_type, is_nullable, column_comment, \
        generation_expression from information_schema.columns where lower(table_schema) = lower(?) \
        order by table_name, ordinal_position";
    const KEYS: &str = "select table_name, constraint_name, column_name, referenced_table_schema, referenced_table_name, \
        referenced_column_name from information_schema.key_column_usage where lower(table_schema) = lower(?) \
        order by table_name, constraint_name, referenced_table_name, ordinal_position";
    const VIEWS: &str =
        "select table_name, view_definition from information_schema.views where lower(table_schema) = lower(?)";
    let if_any = |text: String| if text.is_empty() { None } else { Some(text.into()) };

    let mut tables: BTreeMap<String, Table> = BTreeMap::new();
    for [schema, table, name, data_type, is_nullable, label, generated] in rows(client, COLUMNS, database)? {
        let new = || Table { listed: CatalogTable::default(), generated: BTreeMap::new() };
        let Table { listed, generated: expressions } = tables.entry(table.clone()).or_insert_with(new);
        listed.name = vec![schema.into(), table.into()];
        if !generated.is_empty() {
            expressions.insert(listed.columns.len(), generated);
        }
        let mut column = Column::new(name).with_type(data_type);
        column.not_null = is_nullable == "NO";
        column.label = if_any(label);
        listed.columns.push(column);
    }
    for of_key in rows::<6>(client, KEYS, database)?.chunk_by(|a, b| a[..2] == b[..2] && a[4] == b[4]) {
        let [table, name, _, other_database, other_table, _] = &of_key[0];
        let kind = match (name.as_str(), other_table.is_empty()) {
            ("PRIMARY", _) => KeyKind::Primary,
            (_, true) => KeyKind::Unique,
            (_, false) => KeyKind::Foreign,
        };
        let mut key = Key::new(kind, of_key.iter().map(|row| row[2].as_str()));
        if kind == KeyKind::Foreign {
            let qualifier = if chosen == Some(other_database) { String::new() } else { format!("{other_database}.") };
            key.references = Some(format!("{qualifier}{other_table}").to_lowercase().into());
            key.referenced_columns = of_key.iter().map(|row| row[5].as_str().into()).collect();
        }
        if let Some(table) = tables.get_mut(table) {
            table.listed.keys.push(key);
        }
    }
    for [name, query] in rows(client, VIEWS, database)? {
        // The server writes each name of a view's query in full.
        let query = chosen.map_or(query.clone(), |chosen| query.replace(&format!("`{chosen}`.`"), "`"));
        // A view that has lost one of its tables lists no columns.
        let new = || {
            let mut listed = CatalogTable::default();
            listed.name = vec![database.into(), name.as_str().into()];
            Table { listed, generated: BTreeMap::new() }
        };
        tables.entry(name.clone()).or_insert_with(new).listed.view_sql = Some(query);
    }
    Ok(tables)
}
