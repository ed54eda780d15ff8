//! Gives each dataset its node, with the columns that the units and the catalog show it to have.

use colline_graph::{Column, Model, Node, NodeKind, Text, marker};
use indexmap::IndexSet;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::schedule::FinalDefinition;
use super::tables::Tables;
use super::versions::{Event, Versions};
use crate::Dialect;
use crate::plan::Dataset;
use crate::schema::{Schema, TableId};
use crate::syntax::VariableId;

/// The id of a variable's node starts with this. Such a node is hidden before the graph is returned.
pub(super) const VARIABLE_PREFIX: &str = "__variable__.";

/// What `metadata` calls the tool that worked the lineage out.
pub(super) const ENGINE: &str = "colline";

/// Fewer nodes than this are not worth sharing among threads.
const NODES_PER_TASK: usize = 64;

pub(super) struct Datasets<'d> {
    /// In the order that they are first met.
    pub entries: Vec<Entry<'d>>,
    tables: &'d Tables,
    definitions: &'d [Option<FinalDefinition>],
    /// The position of the entry of each table by its id, and then of the two markers.
    positions: Vec<Option<usize>>,
    variables: FxHashMap<VariableId, usize>,
    reports: FxHashMap<Text, usize>,
}

#[derive(Default)]
pub(super) struct Entry<'d> {
    pub id: Text,
    /// Its namespace, if that is not the graph's own.
    namespace: Option<Text>,
    is_inside_tool: bool,
    pub schema: Option<&'d Schema>,
    pub is_used: bool,
    /// The dialect of the last statement that builds it.
    pub built_in: Option<Dialect>,
    pub temporary: bool,
    /// How many statements write edges into it.
    pub writers: usize,
    pub events: Vec<Event>,
    pub versions: Option<Versions>,
    /// The columns that statements write, in the order that they first do.
    pub written: IndexSet<Text, FxBuildHasher>,
    /// For a table that only the catalog defines, the columns that are read.
    pub read: Option<FxHashSet<Text>>,
    /// For the rows of bare queries, the type of each name on which all of them agree.
    pub result_types: FxHashMap<Text, Option<Text>>,
}

impl<'d> Datasets<'d> {
    pub(super) fn new(tables: &'d Tables, definitions: &'d [Option<FinalDefinition>]) -> Self {
        let positions = vec![None; tables.id_limit() + 2];
        Self {
            entries: Vec::new(),
            tables,
            definitions,
            positions,
            variables: FxHashMap::default(),
            reports: FxHashMap::default(),
        }
    }

    pub(super) fn entry(&mut self, dataset: &Dataset) -> &mut Entry<'d> {
        let (place, id) = match dataset {
            Dataset::Table(id, _) => return self.table_entry(*id),
            Dataset::Variable(variable) => return self.variable_entry(*variable),
            Dataset::Result(id) if id != marker::RESULT => return self.report_entry(id),
            Dataset::Result(_) => (self.tables.id_limit(), marker::RESULT),
            Dataset::Files(_) => (self.tables.id_limit() + 1, marker::FILE),
        };
        self.entry_at(place, || Entry { id: id.into(), ..Entry::default() })
    }

    pub(super) fn table_entry(&mut self, id: TableId) -> &mut Entry<'d> {
        let tables = self.tables;
        let definition = &self.definitions[id.0 as usize];
        self.entry_at(id.0 as usize, || {
            let table = tables.get(id);
            let mut entry = Entry {
                id: table.node.clone(),
                namespace: table.namespace.clone(),
                is_inside_tool: table.is_inside_tool,
                temporary: table.temporary,
                ..Entry::default()
            };
            if let Some(definition) = definition {
                entry.schema = Some(&definition.schema);
            } else if let Some(found) = table.found() {
                entry.schema = Some(&found.schema);
                entry.read = Some(FxHashSet::default());
            }
            entry
        })
    }

    fn entry_at(&mut self, place: usize, new: impl FnOnce() -> Entry<'d>) -> &mut Entry<'d> {
        let position = *self.positions[place].get_or_insert_with(|| {
            self.entries.push(new());
            self.entries.len() - 1
        });
        &mut self.entries[position]
    }

    fn report_entry(&mut self, id: &Text) -> &mut Entry<'d> {
        let position = *self.reports.entry(id.clone()).or_insert_with(|| {
            self.entries.push(Entry { id: id.clone(), ..Entry::default() });
            self.entries.len() - 1
        });
        &mut self.entries[position]
    }

    fn variable_entry(&mut self, variable: VariableId) -> &mut Entry<'d> {
        let number = self.variables.len();
        let position = *self.variables.entry(variable).or_insert_with(|| {
            let id = format!("{VARIABLE_PREFIX}{number:09}").into();
            self.entries.push(Entry { id, temporary: true, ..Entry::default() });
            self.entries.len() - 1
        });
        &mut self.entries[position]
    }

    /// What made each table that is built here, by its id.
    pub(super) fn models(&self) -> impl Iterator<Item = (Text, Model)> {
        self.entries.iter().filter(|entry| entry.is_used && entry.id != marker::FILE).filter_map(|entry| {
            let mut model = Model::default();
            model.dialect = Some(entry.built_in?.name().into());
            model.engine = Some(ENGINE.into());
            Some((entry.id.clone(), model))
        })
    }

    pub(super) fn into_nodes(self) -> Vec<Node> {
        let entries = self.entries.into_par_iter().with_min_len(NODES_PER_TASK);
        entries.filter(|entry| entry.is_used).map(Entry::into_node).collect()
    }
}

impl Entry<'_> {
    /// Columns that are only read by name are added when the graph is built.
    fn into_node(mut self) -> Node {
        let mut columns = Vec::new();
        if let Some(schema) = self.schema {
            if self.read.is_none() {
                columns.reserve_exact(schema.columns.len());
            }
            for column in schema.columns.iter() {
                let name = &column.name.text;
                let is_listed = if column.name.is_star() {
                    self.written.contains(name)
                } else {
                    !self.written.is_empty() || self.read.as_ref().is_none_or(|read| read.contains(name))
                };
                if is_listed {
                    let mut listed = Column::from(column);
                    listed.inferred_type = self.built_in.and_then(|dialect| column.inferred_type(dialect.rules()));
                    columns.push(listed);
                }
            }
        }
        if !self.written.iter().eq(columns.iter().map(|column| &column.name)) {
            columns.extend(self.written.drain(..).map(Column::new));
        }
        if !self.result_types.is_empty() {
            for column in &mut columns {
                column.inferred_type = self.result_types.remove(&column.name).flatten();
            }
        }
        let mut node = Node::new(self.id, columns);
        if let Some(namespace) = self.namespace {
            node.name = Some(node.id[namespace.len() + 1..].into());
            node.namespace = Some(namespace);
        }
        if let Some(listed) = self.schema.and_then(|schema| schema.semantics.as_ref()) {
            node.platform = Some(listed.platform.clone());
            node.measures.clone_from(&listed.measures);
        } else if self.is_inside_tool {
            node.platform.clone_from(&node.namespace);
        }
        node.kind = if self.built_in.is_some() { NodeKind::Target } else { NodeKind::Source };
        node.temporary = self.temporary;
        node.keys = self.schema.map(|schema| schema.keys.iter().cloned().collect()).unwrap_or_default();
        node.versions = self.versions.map(|versions| versions.listed).unwrap_or_default();
        node
    }
}
