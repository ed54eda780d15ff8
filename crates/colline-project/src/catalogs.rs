//! Where the columns of the tables that no unit defines come from, and in which order.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use colline_dbt::Table;
use colline_estate::Declared;
use colline_graph::{Job, Lineage, Node, NodeKind, Text};
use colline_sql::{Catalog, CatalogError, CatalogTable, MemoryCatalog};

use crate::readers::add_tables;
use crate::schema::add_nodes;

/// In order: the projects' seeds, the user's catalogs, saved documents, the projects' own catalogs, and their YAML.
pub(crate) struct Catalogs {
    /// The user's, which serve every namespace.
    given: FirstOf,
    /// What the saved documents build, by namespace.
    saved: BTreeMap<Text, Arc<MemoryCatalog>>,
    projects: Vec<ProjectTables>,
    /// The tables that schema files beside queries, SQLMesh and Dataform declare, by namespace.
    declared: BTreeMap<Text, MemoryCatalog>,
    /// All of those in their order, for each namespace that has more than the user's.
    by_namespace: BTreeMap<Text, FirstOf>,
}

/// The tables that a project lists and has no SQL for.
pub(crate) struct ProjectTables {
    pub project: Text,
    pub namespace: Text,
    /// The project's own files say what their columns are.
    pub certain: Vec<Table>,
    /// As they were when the project's catalog was made.
    pub cataloged: Vec<Table>,
    /// Each has some of the names that its table is said to have.
    pub documented: Vec<Table>,
}

impl Catalogs {
    pub(crate) fn new(given: Vec<Arc<dyn Catalog>>, documents: &[Lineage]) -> Self {
        let mut saved: BTreeMap<Text, MemoryCatalog> = BTreeMap::new();
        for document in documents {
            add_nodes(defined_nodes(document), saved.entry(document.namespace().into()).or_default());
        }
        let saved = saved.into_iter().map(|(namespace, catalog)| (namespace, Arc::new(catalog))).collect();
        let mut catalogs = Self {
            given: FirstOf(given),
            saved,
            projects: Vec::new(),
            declared: BTreeMap::new(),
            by_namespace: BTreeMap::new(),
        };
        for document in documents {
            catalogs.put_in_order(document.namespace().into());
        }
        catalogs
    }

    pub(crate) fn add_project(&mut self, tables: ProjectTables) {
        let namespace = tables.namespace.clone();
        self.projects.push(tables);
        self.put_in_order(namespace);
    }

    pub(crate) fn add_declared<'d>(&mut self, namespace: &str, tables: impl IntoIterator<Item = &'d Declared>) {
        let mut tables = tables.into_iter().peekable();
        if tables.peek().is_some() {
            let catalog = self.declared.entry(namespace.into()).or_default();
            tables.for_each(|table| table.list_in(catalog));
            self.put_in_order(namespace.into());
        }
    }

    pub(crate) fn of(&self, namespace: &str) -> &dyn Catalog {
        self.by_namespace.get(namespace).unwrap_or(&self.given)
    }

    /// The user's catalogs and the saved documents alone.
    pub(crate) fn outside_projects(&self, namespace: &str) -> FirstOf {
        let saved = self.saved.get(namespace).map(|saved| saved.clone() as Arc<dyn Catalog>);
        FirstOf(self.given.0.iter().cloned().chain(saved).collect())
    }

    /// The tables that the other projects are certain of.
    pub(crate) fn listed_outside(&self, project: &Text, namespace: &str) -> impl Iterator<Item = &Table> {
        let others =
            self.projects.iter().filter(move |other| other.project != *project && other.namespace == namespace);
        others.flat_map(|other| &other.certain)
    }

    fn put_in_order(&mut self, namespace: Text) {
        let [mut certain, mut cataloged, mut documented] = [(); 3].map(|()| MemoryCatalog::default());
        for project in self.projects.iter().filter(|project| project.namespace == namespace) {
            add_tables(project.certain.iter().cloned(), &mut certain);
            add_tables(project.cataloged.iter().cloned(), &mut cataloged);
            for source in project.documented.iter().filter(|source| !source.name.is_empty()) {
                let mut table = CatalogTable::default();
                table.name = source.name.clone();
                table.documented = source.columns.iter().map(|column| column.name.clone()).collect();
                documented.insert("", table);
            }
        }
        let outside = self.outside_projects(&namespace);
        let declared = self.declared.get(&namespace).cloned().unwrap_or_default();
        let all = FirstOf(vec![
            Arc::new(certain),
            Arc::new(outside),
            Arc::new(declared),
            Arc::new(cataloged),
            Arc::new(documented),
        ]);
        self.by_namespace.insert(namespace, all);
    }
}

/// The tables that a document builds or declares. Of any other it has only the columns that are read.
fn defined_nodes(document: &Lineage) -> impl Iterator<Item = &Node> {
    let outputs: BTreeSet<&Text> = document.jobs().iter().flat_map(|job| &job.outputs).collect();
    // A log that only adds rows to a table does not show all its columns.
    let is_amended = |job: &&Job| job.is_logged() && job.amends;
    let mut only_amended: BTreeSet<&Text> =
        document.jobs().iter().filter(is_amended).flat_map(|job| &job.outputs).collect();
    for table in document.jobs().iter().filter(|job| !is_amended(job)).flat_map(|job| &job.outputs) {
        only_amended.remove(table);
    }
    document.nodes().iter().filter(move |node| !only_amended.contains(&node.id)).filter(move |node| {
        let is_declared = outputs.contains(&node.id) && node.columns.iter().all(|column| column.data_type.is_some());
        node.kind != NodeKind::Source || node.materialized.is_some() || is_declared
    })
}

/// The first catalog that has the table answers. A failure counts only if none of the others has it.
pub(crate) struct FirstOf(pub Vec<Arc<dyn Catalog>>);

impl Catalog for FirstOf {
    fn table(&self, name: &[&str]) -> Result<Option<CatalogTable>, CatalogError> {
        let mut failure = None;
        for catalog in &self.0 {
            match catalog.table(name) {
                Ok(None) => {}
                Ok(found) => return Ok(found),
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        failure.map_or(Ok(None), Err)
    }
}
