//! What the page says of a table's columns, and of the tests that read them.

use colline_graph::{KeyKind, Lineage, Node, Text, marker};
use rustc_hash::FxHashMap;

use crate::model::{Column, KeyMark, Marker, Test};

/// A graph's tests, by the id of each table that they read.
pub(crate) struct Tests<'g>(FxHashMap<&'g Text, Vec<Reading<'g>>>);

/// One test's use of one table.
struct Reading<'g> {
    shown: Test,
    /// There are none if it may read any.
    columns: &'g [Text],
    /// What it tests those columns to be.
    key: Option<KeyMark>,
}

impl<'g> Tests<'g> {
    pub(crate) fn new(lineage: &'g Lineage) -> Self {
        let mut by_table: FxHashMap<&Text, Vec<Reading>> = FxHashMap::default();
        for (id, test) in lineage.tests().iter().enumerate() {
            let shown = Test { id, name: test.name.to_string() };
            if let (Some(table), Some(column)) = (&test.references, &test.referenced_column) {
                let reading = Reading { shown: shown.clone(), columns: std::slice::from_ref(column), key: None };
                by_table.entry(table).or_default().push(reading);
            }
            let key = match (test.kind.as_deref(), test.columns.len()) {
                (Some("relationships"), 1) => Some(KeyMark::Foreign),
                (Some("unique"), 1) => Some(KeyMark::Unique),
                _ => None,
            };
            by_table.entry(&test.table).or_default().push(Reading {
                shown: shown.clone(),
                columns: &test.columns,
                key,
            });
            if !test.reads.is_empty() {
                by_table.entry(&test.table).or_default().push(Reading { shown, columns: &test.reads, key: None });
            }
        }
        Self(by_table)
    }

    fn of_table(&self, table: &Text) -> impl Iterator<Item = &Reading<'g>> + Clone {
        self.0.get(table).into_iter().flatten()
    }

    /// Those that may read any column of a table, and those that read particular ones.
    pub(crate) fn of_whole_and_of_columns(&self, table: &Text) -> (Vec<Test>, Vec<Test>) {
        let with = |names_columns: bool| {
            let readings = self.of_table(table).filter(|reading| reading.columns.is_empty() != names_columns);
            readings.map(|reading| reading.shown.clone()).collect()
        };
        (with(false), with(true))
    }

    /// The column at a position of a table. A file has no node, and a column behind a star is not among its node's.
    pub(crate) fn column(&self, table: &Text, node: Option<&Node>, position: usize, name: &Text) -> Column {
        let listed = node.and_then(|node| node.columns.get(position)).filter(|column| column.name == *name);
        let readings = self.of_table(table).filter(|reading| reading.columns.contains(name));
        let declared = node.iter().flat_map(|node| &node.keys).filter(|key| key.columns.contains(name));
        let declared = declared.map(|key| match key.kind {
            KeyKind::Primary => KeyMark::Primary,
            KeyKind::Foreign => KeyMark::Foreign,
            _ => KeyMark::Unique,
        });
        let mut tests: Vec<Test> = readings.clone().map(|reading| reading.shown.clone()).collect();
        tests.dedup_by_key(|test| test.id);
        let tags = listed.iter().flat_map(|column| &column.tags).map(Text::to_string);
        Column {
            name: name.to_string(),
            marker: match name.as_str() {
                marker::STAR => Some(Marker::Star),
                marker::DELETION => Some(Marker::Deletion),
                _ => None,
            },
            data_type: listed.and_then(|column| column.data_type.as_deref()).map(Into::into),
            description: listed.and_then(|column| column.label.as_deref()).map(Into::into),
            tags: if_any(tags.collect()),
            key: declared.chain(readings.filter_map(|reading| reading.key)).min(),
            tests: if_any(tests),
            fields: None,
            usage: None,
        }
    }
}

pub(crate) fn if_any<T>(items: Vec<T>) -> Option<Vec<T>> {
    if items.is_empty() { None } else { Some(items) }
}
