//! What a project says of a table beside its SQL, and how that enters the graph.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use colline_graph::{Column, Config, Diagnostic, DiagnosticCode, Draft, Job, Node, Requirement, Test, Text, marker};
use colline_sql::{CatalogTable, MemoryCatalog, Settings, column_id, named_columns, table_id};

use crate::traced::Place;

/// How many names a diagnostic lists.
const MAX_LISTED: usize = 5;

/// A table that a schema file, a SQLMesh model or a Dataform action describes.
#[derive(Clone)]
pub struct Declared {
    /// Its name, as SQL spells it. With none, it is the table that `built_by` builds.
    pub(crate) relation: String,
    pub(crate) built_by: Option<Text>,
    pub(crate) settings: Arc<Settings>,
    pub(crate) place: Place,
    pub(crate) columns: Vec<Column>,
    /// It has no other columns than those.
    pub(crate) lists_all_columns: bool,
    pub(crate) description: Option<Text>,
    pub(crate) tags: Vec<Text>,
    /// How its project builds it, such as `view`.
    pub(crate) materialized: Option<Text>,
    /// It is never stored, but is put into the queries that read it.
    pub(crate) is_embedded: bool,
    /// The settings that decide which rows it holds.
    pub(crate) row_settings: BTreeMap<Text, Text>,
    pub(crate) requires: Vec<Requirement>,
    pub(crate) tests: Vec<DeclaredTest>,
}

#[derive(Clone)]
pub(crate) struct DeclaredTest {
    pub name: String,
    pub kind: Option<String>,
    pub columns: Vec<String>,
    /// A query of the table, which names more columns.
    pub query: Option<String>,
}

impl Declared {
    pub(crate) fn new(relation: String, settings: &Arc<Settings>, place: &Place) -> Self {
        Self {
            relation,
            built_by: None,
            settings: settings.clone(),
            place: place.clone(),
            columns: Vec::new(),
            lists_all_columns: false,
            description: None,
            tags: Vec::new(),
            materialized: None,
            is_embedded: false,
            row_settings: BTreeMap::new(),
            requires: Vec::new(),
            tests: Vec::new(),
        }
    }

    /// Adds the table to a catalog, if its name and any of its columns are known.
    pub fn list_in(&self, catalog: &mut MemoryCatalog) {
        let mut columns: Vec<Column> = self.columns.iter().filter(|it| !it.name.contains('.')).cloned().collect();
        if self.relation.is_empty() || columns.is_empty() {
            return;
        }
        if !self.lists_all_columns {
            columns.retain(|column| column.data_type.is_some());
            columns.push(Column::new(marker::STAR));
        }
        catalog.insert(&table_id(&self.relation, &self.settings), CatalogTable::new(columns));
    }

    /// Adds what is declared of these tables to their nodes. It must run on one of the workers.
    pub fn describe_all<'d>(tables: impl IntoIterator<Item = &'d Self>, draft: &mut Draft) {
        let mut tables = tables.into_iter().peekable();
        if tables.peek().is_none() {
            return;
        }
        let mut positions: BTreeMap<String, usize> =
            draft.nodes.iter().enumerate().map(|(position, node)| (node.id.to_lowercase(), position)).collect();
        let mut builders: BTreeMap<&Text, &Job> = BTreeMap::new();
        let mut outputs_of_files: BTreeMap<&Text, &Text> = BTreeMap::new();
        for job in draft.jobs {
            for output in &job.outputs {
                builders.entry(output).or_insert(job);
                outputs_of_files.extend(job.file.as_ref().map(|file| (file, output)));
            }
        }
        for table in tables {
            let id = match &table.built_by {
                Some(file) if table.relation.is_empty() => outputs_of_files.get(file).map(|id| (*id).clone()),
                _ => Some(table_id(&table.relation, &table.settings)),
            };
            let Some(id) = id else { continue };
            if table.materialized.is_some() || !table.tests.is_empty() {
                positions.entry(id.to_lowercase()).or_insert_with(|| {
                    draft.nodes.push(Node::new(&id, [""; 0]));
                    draft.nodes.len() - 1
                });
            }
            let Some(position) = positions.get(&id.to_lowercase()) else { continue };
            let node = &mut draft.nodes[*position];
            let builder = builders.get(&node.id).copied();
            draft.diagnostics.extend(builder.and_then(|job| table.difference_from_query(node, job)));
            table.describe(node, builder);
            draft.tests.extend(table.tests.iter().map(|test| table.test(test, node)));
        }
        draft.nodes.sort_by(|a, b| a.id.cmp(&b.id));
    }

    fn describe(&self, node: &mut Node, builder: Option<&Job>) {
        let is_open = node.column(marker::STAR).is_some();
        // A source lists only the columns that are read.
        let takes_columns = self.lists_all_columns
            && (is_open || (builder.is_none_or(|job| job.writes.is_empty()) && self.materialized.is_some()));
        let mut positions: BTreeMap<String, usize> =
            node.columns.iter().enumerate().map(|(position, column)| (column.name.to_lowercase(), position)).collect();
        for declared in &self.columns {
            let name = column_id(&declared.name, &self.settings);
            if takes_columns {
                positions.entry(name.to_lowercase()).or_insert_with(|| {
                    node.columns.push(Column::new(&name));
                    node.columns.len() - 1
                });
            }
            let Some(position) = positions.get(&name.to_lowercase()) else { continue };
            let column = &mut node.columns[*position];
            column.data_type = column.data_type.take().or(declared.data_type.clone());
            column.label = declared.label.clone().or(column.label.take());
            column.not_null |= declared.not_null;
            column.tags.extend(declared.tags.iter().cloned());
        }
        node.description = node.description.take().or(self.description.clone());
        node.tags.extend(self.tags.iter().cloned());
        node.temporary |= self.is_embedded;
        if self.materialized.is_some() && node.config.is_none() {
            node.materialized.clone_from(&self.materialized);
            let mut config = Config::default();
            config.settings.clone_from(&self.row_settings);
            config.requires.clone_from(&self.requires);
            config.file = Some(self.place.file.name.clone());
            node.config = Some(Box::new(config));
        }
    }

    /// A query and the schema that is declared for it should agree. If not, one of them is stale.
    fn difference_from_query(&self, node: &Node, builder: &Job) -> Option<Diagnostic> {
        if !self.lists_all_columns || builder.amends || builder.writes.is_empty() {
            return None;
        }
        let names = |columns: &[Column]| -> BTreeSet<String> {
            let real = columns.iter().filter(|column| marker::is_real_column(&column.name));
            real.map(|column| column.name.to_lowercase()).collect()
        };
        let (declared, given) = (names(&self.columns), names(&node.columns));
        let mut differences = Vec::from_iter(listed(given.difference(&declared), "the SQL"));
        if node.column(marker::STAR).is_none() {
            differences.extend(listed(declared.difference(&given), "the schema"));
        }
        if differences.is_empty() {
            return None;
        }
        let mut diagnostic = Diagnostic::of(DiagnosticCode::ColumnMismatch, format!("the schema of {}", node.id))
            .with_reference(differences.join("; "))
            .with_detail("the schema or the SQL is stale");
        diagnostic.job = Some(builder.name.clone());
        Some(self.place.report(diagnostic))
    }

    fn test(&self, declared: &DeclaredTest, node: &Node) -> Test {
        let mut test = Test::default();
        test.table = node.id.clone();
        test.name = declared.name.as_str().into();
        test.kind = declared.kind.as_deref().map(Into::into);
        test.columns = declared.columns.iter().map(|name| column_id(name, &self.settings)).collect();
        test.file = Some(self.place.file.name.clone());
        let Some(query) = &declared.query else { return test };

        let mut columns: Vec<Column> = node.columns.iter().map(|column| Column::new(&column.name)).collect();
        if columns.is_empty() || node.materialized.is_none() {
            columns.push(Column::new(marker::STAR));
        }
        let catalog = MemoryCatalog::default().with_table(&node.id, columns);
        let named = named_columns(query, &self.settings, &catalog).unwrap_or_default();
        let of_table = named.found.into_iter().filter(|found| found.table.eq_ignore_ascii_case(&node.id));
        let reads: BTreeSet<Text> = of_table.map(|found| found.column).collect();
        test.reads = reads.into_iter().filter(|name| !test.columns.contains(name)).collect();
        test.unresolved = BTreeSet::from_iter(named.unresolved).into_iter().collect();
        test
    }
}

fn listed<'n>(names: impl Iterator<Item = &'n String>, side: &str) -> Option<String> {
    let names: Vec<&str> = names.map(String::as_str).collect();
    let more = match names.len() {
        0 => return None,
        count if count > MAX_LISTED => format!(" and {} more", count - MAX_LISTED),
        _ => String::new(),
    };
    Some(format!("only {side} has {}{more}", names[..names.len().min(MAX_LISTED)].join(", ")))
}
