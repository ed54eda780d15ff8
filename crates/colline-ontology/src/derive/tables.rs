//! The graph's tables, with all their known columns, and those that only an Iceberg file or an Ossie model has.

use std::borrow::Cow;
use std::collections::BTreeMap;

use colline_graph::{Basis, Column, Finder, Guarantees, Lineage, Node, NodeKind, Promise, Text, marker};
use colline_sql::Plans;

use crate::read::{IcebergTable, OssieDataset, OssieModel};
use crate::{Evidence, Finding, Place};

pub(super) struct Tables<'a> {
    lineage: &'a Lineage,
    by_id: BTreeMap<Text, Cow<'a, Node>>,
}

impl<'a> Tables<'a> {
    pub(super) fn new(lineage: &'a Lineage, plans: &Plans) -> Self {
        let stored = lineage.nodes().iter().filter(|node| node.id != marker::RESULT && node.id != marker::FILE);
        let mut tables = Self { lineage, by_id: stored.map(|node| (node.id.clone(), Cow::Borrowed(node))).collect() };
        for node in lineage.nodes().iter().filter(|node| node.kind == NodeKind::Source) {
            let keyed = node.keys.iter().flat_map(|key| &key.columns).map(Column::new);
            tables.add_columns(&node.id, plans.listed_columns(&node.id).into_iter().chain(keyed));
        }
        // A test names a column of a source, or one behind a star, that no SQL need read.
        for test in lineage.tests() {
            let named = test.columns.iter().map(|column| (&test.table, column));
            for (table, column) in named.chain(test.references.as_ref().zip(test.referenced_column.as_ref())) {
                if tables.get(table).is_some_and(is_open) && column.chars().all(|letter| !"(|+".contains(letter)) {
                    tables.add_columns(table, [Column::new(column)]);
                }
            }
        }
        tables
    }

    /// Those that hold rows. A tool's view holds none, so its keys count for the table under it.
    pub(super) fn all(&self) -> impl Iterator<Item = &Node> {
        self.with_views_of_tools().filter(|node| node.platform.is_none())
    }

    pub(super) fn with_views_of_tools(&self) -> impl Iterator<Item = &Node> {
        self.by_id.values().map(|node| &**node)
    }

    pub(super) fn get(&self, id: &str) -> Option<&Node> {
        self.by_id.get(id).map(|node| &**node)
    }

    /// The table's own spelling of a column.
    pub(super) fn column(&self, table: &str, name: &str) -> Option<&Column> {
        let node = self.get(table)?;
        node.column(name).or_else(|| node.columns.iter().find(|column| column.name.eq_ignore_ascii_case(name)))
    }

    fn add_columns(&mut self, table: &Text, columns: impl IntoIterator<Item = Column>) {
        for column in columns {
            if self.column(table, &column.name).is_none()
                && let Some(node) = self.by_id.get_mut(table)
            {
                node.to_mut().columns.push(column);
            }
        }
    }

    /// Adds the tables' keys to the guarantees, and gives the evidence that those refer to.
    pub(super) fn add_declared(
        &mut self,
        iceberg: &[IcebergTable],
        models: &mut [OssieModel],
        guarantees: &mut Guarantees,
        warnings: &mut Vec<Finding>,
    ) -> Vec<Evidence> {
        let mut stated = Vec::new();
        let finder =
            Finder::new(self.lineage, self.lineage.nodes().iter().filter(|_| iceberg.len() + models.len() > 0));
        for table in iceberg.iter().filter(|table| !table.name.is_empty()) {
            let (name, place) = (table.name.join("."), Place::new(&table.file, None));
            // A location shows a table's own name more surely than its schema.
            let is_source = |id: &Text| self.get(id).is_some_and(|node| node.kind == NodeKind::Source);
            let by_own_name = || table_named(&finder, &table.name[table.name.len() - 1]).filter(is_source);
            let id = table_named(&finder, &name).or_else(by_own_name).unwrap_or(name.into());
            self.by_id.entry(id.clone()).or_insert_with(|| Cow::Owned(Node::new(&id, [""; 0])));
            self.add_columns(&id, table.columns.iter().cloned());
            let columns = table.identifier.iter().filter_map(|name| Some(self.column(&id, name)?.name.clone()));
            if !table.identifier.is_empty() {
                guarantees.add_identity(&id, columns.collect(), Basis::Stated(stated.len()));
                stated.push(Evidence::declared("identifier_field", "Iceberg identifier field, not enforced", place));
            }
        }
        for dataset in models.iter_mut().flat_map(|model| &mut model.datasets) {
            dataset.table = self.add_dataset(&finder, dataset, warnings);
            let Some(id) = &dataset.table else { continue };
            for (position, key) in dataset.keys.iter().enumerate().filter(|(_, key)| !key.is_empty()) {
                let columns = key.iter().map(|name| self.of_dataset(dataset, name).map(|column| column.name.clone()));
                let Some(columns) = columns.collect::<Option<Vec<Text>>>() else {
                    warnings.push(dataset.place.says(format!("{id} does not have the key {}", key.join(", "))));
                    continue;
                };
                let (basis, place) = (Basis::Stated(stated.len()), dataset.place.clone());
                stated.push(if position == 0 {
                    guarantees.add_identity(id, columns, basis);
                    Evidence::declared("primary_key", "primary key of an Ossie dataset, not enforced", place)
                } else {
                    guarantees.add(id, columns, Promise::Unique, basis);
                    Evidence::declared("unique_key", "unique key of an Ossie dataset, not enforced", place)
                });
            }
        }
        stated
    }

    fn add_dataset(&mut self, finder: &Finder, dataset: &OssieDataset, warnings: &mut Vec<Finding>) -> Option<Text> {
        let OssieDataset { name, source, place, .. } = dataset;
        if source.split('"').step_by(2).any(|part| part.contains(char::is_whitespace)) {
            warnings.push(place.says(format!("the source of the dataset {name} is a query, so it holds no entity")));
            return None;
        }
        // The SQL may leave out a database that the model gives.
        let shorter = source.match_indices('.').map(|(at, _)| &source[at + 1..]);
        let whole_id = |name: &str| table_named(finder, name).filter(|id| id.eq_ignore_ascii_case(name));
        let id = table_named(finder, source).or_else(|| shorter.into_iter().find_map(whole_id)).unwrap_or_else(|| {
            warnings.push(place.says(format!("no SQL reads or builds {source}, the source of the dataset {name}")));
            source.to_lowercase().into()
        });
        let node = self.by_id.entry(id.clone()).or_insert_with(|| Cow::Owned(Node::new(&id, [""; 0])));
        if node.description.is_none() {
            node.to_mut().description = dataset.description.as_deref().map(Into::into);
        }
        if is_open(node) {
            let fields = dataset.fields.iter().filter_map(|field| {
                Some(field.description.as_deref().into_iter().fold(Column::new(field.column()?), Column::with_label))
            });
            let is_field = |name: &&String| dataset.fields.iter().any(|field| field.name == **name);
            let keyed = dataset.keys.iter().flatten().filter(|name| !is_field(name));
            self.add_columns(&id, fields.chain(keyed.map(|name| Column::new(name.to_lowercase()))));
        }
        Some(id)
    }

    /// The column that a dataset means by a name, which may be a field's.
    pub(super) fn of_dataset(&self, dataset: &OssieDataset, name: &str) -> Option<&Column> {
        let field = dataset.fields.iter().find(|field| field.name.eq_ignore_ascii_case(name));
        self.column(dataset.table.as_ref()?, &field.and_then(|field| field.column()).unwrap_or(name.into()))
    }
}

/// Whether it may have columns that the graph does not list.
fn is_open(node: &Node) -> bool {
    node.kind == NodeKind::Source || node.column(marker::STAR).is_some()
}

fn table_named(finder: &Finder, name: &str) -> Option<Text> {
    finder.find(name).ok().filter(|subject| subject.column.is_none()).map(|subject| subject.table)
}
