//! Gives each dataset its node, with the columns that the scripts and the catalog show it to have.

use std::sync::Arc;

use colline_graph::{Column, Node, NodeKind, Text, marker};
use indexmap::IndexSet;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::tables::Tables;
use super::versions::{Event, Versions};
use crate::plan::Dataset;
use crate::schema::{Schema, TableId};
use crate::syntax::VariableId;

/// A variable's node is hidden before the graph is returned. No table's id starts with this.
pub(super) const VARIABLE_PREFIX: char = '\0';

/// The tables by their ids, then the two markers, then the variables.
pub(super) struct Datasets {
    pub entries: Vec<Entry>,
    tables: usize,
    variables: FxHashMap<(usize, VariableId), usize>,
}

#[derive(Default)]
pub(super) struct Entry {
    pub id: Text,
    pub is_used: bool,
    pub is_built: bool,
    pub temporary: bool,
    /// How many statements write edges into it.
    pub writers: usize,
    pub events: Vec<Event>,
    pub versions: Option<Versions>,
    /// The columns that statements write, in the order that they first do.
    pub written: IndexSet<Text, FxBuildHasher>,
    /// For a table that only the catalog defines, the columns that are read.
    pub read: Option<FxHashSet<Text>>,
}

impl Datasets {
    pub(super) fn new(tables: &Tables, defined: &[Option<Arc<Schema>>]) -> Self {
        let entry = |(index, schema): (usize, &Option<Arc<Schema>>)| {
            let table = tables.get(TableId(index as u32));
            Entry {
                id: table.node.clone(),
                temporary: table.temporary,
                read: table.found().filter(|_| schema.is_none()).map(|_| FxHashSet::default()),
                ..Entry::default()
            }
        };
        let markers = [marker::RESULT, marker::FILE].map(|id| Entry { id: id.into(), ..Entry::default() });
        Self {
            entries: defined.iter().enumerate().map(entry).chain(markers).collect(),
            tables: tables.len(),
            variables: FxHashMap::default(),
        }
    }

    pub(super) fn entry(&mut self, dataset: &Dataset, script: usize) -> &mut Entry {
        let index = match dataset {
            Dataset::Table(id, _) => id.0 as usize,
            Dataset::Result => self.tables,
            Dataset::Files(_) => self.tables + 1,
            Dataset::Variable(variable) => *self.variables.entry((script, *variable)).or_insert_with(|| {
                self.entries.push(Entry {
                    id: format!("{VARIABLE_PREFIX}{}", self.entries.len()).into(),
                    temporary: true,
                    ..Entry::default()
                });
                self.entries.len() - 1
            }),
        };
        &mut self.entries[index]
    }

    pub(super) fn into_nodes(self, tables: &Tables, defined: &[Option<Arc<Schema>>]) -> Vec<Node> {
        let node = |(index, entry): (usize, Entry)| {
            let found = || Some(&tables.get(TableId(index as u32)).found()?.schema);
            let schema = defined.get(index).and_then(|schema| schema.as_ref().or_else(found));
            entry.into_node(schema.map(|schema| &**schema))
        };
        self.entries.into_par_iter().enumerate().filter(|(_, entry)| entry.is_used).map(node).collect()
    }
}

impl Entry {
    /// Columns that are only read by name are added when the graph is built.
    fn into_node(mut self, schema: Option<&Schema>) -> Node {
        let mut columns = Vec::with_capacity(schema.filter(|_| self.read.is_none()).map_or(0, |own| own.columns.len()));
        for column in schema.iter().flat_map(|schema| &schema.columns) {
            let name = &column.name.text;
            let is_listed = if column.name.is_star() {
                self.written.contains(name)
            } else {
                !self.written.is_empty() || self.read.as_ref().is_none_or(|read| read.contains(name))
            };
            columns.extend(is_listed.then(|| Column::from(column)));
        }
        if !self.written.iter().eq(columns.iter().map(|column| &column.name)) {
            columns.extend(self.written.drain(..).map(Column::new));
        }
        let mut node = Node::new(self.id, columns);
        node.kind = if self.is_built { NodeKind::Target } else { NodeKind::Source };
        node.temporary = self.temporary;
        node.keys = schema.map(|schema| schema.keys.clone()).unwrap_or_default();
        node.versions = self.versions.map(|versions| versions.listed).unwrap_or_default();
        node
    }
}
