//! The tables and column lineage of the SQL that a job ran. The SQL itself goes no further.

use std::collections::{BTreeMap, BTreeSet};

use colline_graph::openlineage::model::{Field, Schema};
use colline_graph::openlineage::stored_column;
use colline_graph::{Column, DataFile, Lineage, Node, Text, last_part, marker};
use colline_sql::{Catalog, CatalogError, CatalogTable, MemoryCatalog, Settings, Unit, Workers};
use indexmap::IndexMap;

use crate::datasets::{Datasets, schema};
use crate::frames::Frames;
use crate::names::{Attached, SessionNames, is_stand_in};
use crate::run_graph::{Mapped, Mapping, RunGraph};
use crate::spool::{Fields, Session, Statement};

#[derive(Default)]
pub(crate) struct Statements {
    /// In the order in which they first ran.
    sessions: IndexMap<Session, Vec<Statement>>,
    catalogs: BTreeMap<Text, MemoryCatalog>,
    attached: Attached,
}

impl Statements {
    pub(crate) fn add(&mut self, statement: Statement) {
        self.sessions.entry(statement.session.clone()).or_default().push(statement);
    }

    pub(crate) fn attach(&mut self, to: Text, name: Text, namespace: Text) {
        self.attached.insert((to, name), namespace);
    }

    pub(crate) fn add_table(&mut self, namespace: Text, parts: Vec<Text>, fields: Fields) {
        let mut table = CatalogTable::new(fields.into_iter().map(|(name, kind)| Column::new(name).with_type(kind)));
        table.name = parts;
        self.catalogs.entry(namespace).or_default().insert("", table);
    }

    pub(crate) fn analyse(mut self, job: &str, frames: &Frames, workers: &Workers) -> Vec<SessionLineage> {
        let mut analysed = Vec::new();
        for (session, statements) in &self.sessions {
            let (namespace, dialect, default_database, default_schema) = session.place.clone();
            let catalog = self.catalogs.entry(namespace.as_str().into()).or_default();
            let namespace =
                Some(if namespace.ends_with(":memory:") { format!("{namespace}/{job}") } else { namespace });
            let settings = Settings {
                dialect: dialect.parse().unwrap_or_default(),
                default_database,
                default_schema,
                namespace,
                ..Settings::default()
            };
            let analyse = |texts: Vec<&str>, catalog: &MemoryCatalog| {
                let script = Unit::new(None, [&[session.setting.as_str()], &texts[..]].concat().join("\n;\n"));
                colline_sql::analyze(vec![script], &settings, &WithFrames { catalog, frames }, workers).0
            };
            for statement in statements.iter().filter(|statement| !statement.columns.is_empty()) {
                if let Some(table) = starred_table(&analyse(vec![&statement.text], catalog)) {
                    catalog.insert(&table, CatalogTable::new(&statement.columns));
                }
            }
            let executed = statements.iter().filter(|statement| !statement.is_described);
            let lineage = analyse(executed.map(|statement| statement.text.as_str()).collect(), catalog);
            let lineage = lineage.without_temporary();
            let names = SessionNames::new(&lineage, session, catalog, &self.attached);
            analysed.push(SessionLineage { lineage, names });
        }
        analysed
    }
}

/// A database's catalog, and the tables that stand for data frames in its SQL.
struct WithFrames<'c> {
    catalog: &'c MemoryCatalog,
    frames: &'c Frames,
}

impl Catalog for WithFrames<'_> {
    fn table(&self, name: &[&str]) -> Result<Option<CatalogTable>, CatalogError> {
        match name.last().and_then(|id| self.frames.columns_of(id)) {
            Some(columns) => Ok(Some(CatalogTable::new(columns))),
            None => self.catalog.table(name),
        }
    }
}

/// The lineage of all that one session ran, in that session's own names.
pub(crate) struct SessionLineage {
    lineage: Lineage,
    names: SessionNames,
}

impl SessionLineage {
    pub(crate) fn add_datasets(&self, datasets: &mut Datasets) {
        add_tables(&self.lineage, &self.names, datasets);
        add_files(&self.lineage, &self.names, datasets);
    }

    pub(crate) fn add_to(&self, graph: &mut RunGraph, frames: &Frames) {
        for node in self.lineage.nodes().iter().filter(|node| last_part(&node.id).starts_with("colline_query_")) {
            graph.add_result(last_part(&node.id), node.columns.iter().map(|column| column.name.clone()).collect());
        }
        graph.add(&self.lineage, &SessionMapping { session: self, frames });
    }
}

struct SessionMapping<'m> {
    session: &'m SessionLineage,
    frames: &'m Frames,
}

impl Mapping for SessionMapping<'_> {
    fn tables(&self, graph: &mut RunGraph, table: &Text, files: &[DataFile]) -> Vec<Text> {
        let SessionLineage { lineage, names } = self.session;
        if *table == marker::FILE {
            return files.iter().filter_map(|file| names.file(file)).map(|dataset| graph.node_of(&dataset)).collect();
        }
        if is_stand_in(last_part(table)) {
            return vec![graph.hidden_node(last_part(table))];
        }
        let found = lineage.node(table).and_then(|node| names.table(node));
        found.map(|table| graph.node_of(&table.dataset)).into_iter().collect()
    }

    fn columns(&self, graph: &mut RunGraph, table: &Text, files: &[DataFile], column: &Text) -> Vec<Mapped> {
        let name = match self.frames.columns_of(last_part(table)) {
            Some(listed) => {
                listed.iter().find(|name| name.to_lowercase() == column.to_lowercase()).unwrap_or(column).clone()
            }
            None if is_stand_in(last_part(table)) => column.clone(),
            None => stored_column(&self.session.lineage, table, column).into(),
        };
        self.tables(graph, table, files).into_iter().map(|node| Mapped::exact(node, name.clone())).collect()
    }
}

/// The table whose columns are exactly those of the query.
fn starred_table(lineage: &Lineage) -> Option<Text> {
    let is_one_star = lineage.node(marker::RESULT)?.columns.len() == 1 && lineage.diagnostics().is_empty();
    let [edge] = lineage.edges() else { return None };
    let is_whole = edge.source_column == marker::STAR && edge.target_column == marker::STAR && edge.except.is_empty();
    (is_one_star && is_whole && edge.source != marker::FILE).then(|| edge.source.clone())
}

/// A table's schema is the database's own, else that of the DDL that ran, else the columns that the SQL gave it.
fn add_tables(lineage: &Lineage, names: &SessionNames, datasets: &mut Datasets) {
    let read: BTreeSet<&Text> = lineage.jobs().iter().flat_map(|job| &job.inputs).collect();
    let written: BTreeSet<&Text> = lineage.jobs().iter().flat_map(|job| &job.outputs).collect();
    for node in lineage.nodes() {
        let Some(table) = names.table(node) else { continue };
        let is_written = written.contains(&node.id);
        let is_declared =
            is_written && !node.columns.is_empty() && node.columns.iter().all(|column| column.data_type.is_some());
        let field = |column: &Column| (column.name.clone(), column.data_type.clone().unwrap_or_default());
        let known = match &table.listed {
            Some(listed) => Some(schema(listed.columns.iter().map(field).collect())),
            None if is_declared => schema_of(lineage, node, |_| true),
            None => None,
        };
        if read.contains(&node.id) {
            let facets = datasets.inputs.entry(table.dataset.clone()).or_default();
            facets.schema = known.clone().or(facets.schema.take());
        }
        if is_written {
            let facets = datasets.outputs.entry(table.dataset.clone()).or_default();
            facets.schema = known.or(facets.schema.take()).or_else(|| schema_of(lineage, node, |_| true));
        }
    }
}

fn add_files(lineage: &Lineage, names: &SessionNames, datasets: &mut Datasets) {
    let mut written: BTreeMap<_, BTreeSet<&Text>> = BTreeMap::new();
    for edge in lineage.edges().iter().flat_map(|edge| edge.each_write()) {
        if edge.source == marker::FILE {
            for dataset in edge.files.iter().filter_map(|file| names.file(file)) {
                datasets.inputs.entry(dataset).or_default();
            }
        }
        if edge.target == marker::FILE {
            for dataset in edge.files_written().iter().filter_map(|file| names.file(file)) {
                written.entry(dataset).or_default().insert(&edge.target_column);
            }
        }
    }
    // All files share one node, so each has only those of its columns that it is given.
    for (dataset, columns) in written {
        let facets = datasets.outputs.entry(dataset).or_default();
        if facets.schema.is_none() {
            let files = lineage.node(marker::FILE);
            facets.schema = files.and_then(|node| schema_of(lineage, node, |name| columns.contains(name)));
        }
    }
}

fn schema_of(lineage: &Lineage, node: &Node, is_wanted: impl Fn(&Text) -> bool) -> Option<Schema> {
    let is_real = |name: &Text| *name != marker::STAR && *name != marker::DELETION;
    let columns = node.columns.iter().filter(|column| is_real(&column.name) && is_wanted(&column.name));
    let field = |column: &Column| Field {
        name: stored_column(lineage, &node.id, &column.name).into(),
        data_type: column.data_type.clone(),
        description: None,
    };
    let fields: Vec<Field> = columns.map(field).collect();
    if fields.is_empty() { None } else { Some(Schema { fields }) }
}
