//! Which datasets the tables and files of one database session are.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, PathBuf};

use colline_graph::openlineage::stored_name;
use colline_graph::{DataFile, Identity, Lineage, Node, Text, marker, name_parts};
use colline_sql::{Catalog, CatalogTable, MemoryCatalog};

use crate::datasets::file;
use crate::spool::Session;

/// Drivers and libraries ask these about the database itself.
const SYSTEM_SCHEMAS: [&str; 2] = ["information_schema", "pg_catalog"];
const SYSTEM_PREFIXES: [&str; 4] = ["pg_", "sqlite_", "duckdb_", "snowpark_temp_"];

/// The namespace of a database's file, by that of the session which attached it and the name that it gave it.
pub(crate) type Attached = BTreeMap<(Text, Text), Text>;

pub(crate) struct SessionNames {
    /// The job's current folder, which relative paths start from.
    folder: PathBuf,
    /// The nodes that are datasets, by id.
    tables: BTreeMap<Text, SessionTable>,
}

pub(crate) struct SessionTable {
    pub dataset: Identity,
    /// What the database's catalog says of it.
    pub listed: Option<CatalogTable>,
}

impl SessionNames {
    pub(crate) fn new(lineage: &Lineage, session: &Session, catalog: &MemoryCatalog, attached: &Attached) -> Self {
        let written: BTreeSet<&Text> = lineage.jobs().iter().flat_map(|job| &job.outputs).collect();
        let mut tables = BTreeMap::new();
        for node in lineage.nodes().iter().filter(|node| node.id != marker::FILE && node.id != marker::RESULT) {
            let parts: Vec<&str> = name_parts(&node.id).into_iter().map(|(part, _)| part).collect();
            let name = parts.last().copied().unwrap_or_default();
            if is_stand_in(name) {
                continue;
            }
            let listed = catalog.table(&parts).ok().flatten();
            let is_known = listed.is_some() || (written.contains(&node.id) && !name.starts_with("snowpark_temp_"));
            let looks_like_no_table = SYSTEM_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
            if parts.iter().any(|part| SYSTEM_SCHEMAS.contains(part)) || (looks_like_no_table && !is_known) {
                continue;
            }
            let stored = stored_name(lineage, node);
            let dataset = in_attached_database(&stored, session, attached).unwrap_or(stored);
            tables.insert(node.id.clone(), SessionTable { dataset, listed });
        }
        Self { folder: session.folder.clone(), tables }
    }

    pub(crate) fn table(&self, node: &Node) -> Option<&SessionTable> {
        self.tables.get(&node.id)
    }

    /// A file as the rest of the job names it. A pipe to the client, or a stage, is none.
    pub(crate) fn file(&self, named: &DataFile) -> Option<Identity> {
        match named.namespace.as_str() {
            "stage" => None,
            "file" if ["stdin", "stdout"].contains(&named.name.to_lowercase().as_str()) => None,
            // A parameter stands for it, and the tracker has noted its value.
            "file" if named.name.starts_with(['?', '$']) => None,
            "file" => {
                let mut path = PathBuf::new();
                for part in self.folder.join(named.name.as_str()).components() {
                    if part == Component::ParentDir {
                        path.pop();
                    } else {
                        path.push(part);
                    }
                }
                Some(file(&*path.to_string_lossy()))
            }
            _ => Some(named.into()),
        }
    }
}

/// Whether the tracker put this table into the job's SQL, for a data frame or for a query's result.
pub(crate) fn is_stand_in(name: &str) -> bool {
    name.starts_with("colline_frame_") || name.starts_with("colline_query_")
}

/// A table of an attached database, as a connection to that database names it.
fn in_attached_database(table: &Identity, session: &Session, attached: &Attached) -> Option<Identity> {
    let attached = |name: &str| attached.get(&(session.place.0.as_str().into(), name.into()));
    let (namespace, schema, name) = match table.name.split('.').collect::<Vec<_>>()[..] {
        [database, schema, name] if attached(database).is_some() => (attached(database)?, schema, name),
        [_, database, name] | [database, name] => (attached(database)?, "main", name),
        _ => return None,
    };
    // DuckDB names a database after its file.
    let file = namespace.strip_prefix("duckdb://").and_then(|path| path.rsplit(['/', '\\']).next()?.split('.').next());
    let database = file.map(|file| format!("{}.", file.to_lowercase())).unwrap_or_default();
    Some(Identity::new(namespace, format!("{database}{schema}.{name}")))
}
