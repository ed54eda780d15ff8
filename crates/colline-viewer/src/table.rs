//! Each table's line of the data. Whatever needs a rule of lineage is worked out here, and the page only follows numbers.

use std::collections::BTreeSet;

use colline_graph::query::{Hop, Index, Stop};
use colline_graph::{
    Certainty, ColumnRef, Job, Key, Node, Piece, Provenance, RowKind, SharedValue, Subject, Test, Text, Transformation,
    ValueRole, Verification, marker, shared_values,
};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;
use serde::Serialize;

pub(crate) struct Tables<'g> {
    index: &'g Index<'g>,
    tables: IndexMap<Text, Table<'g>, FxBuildHasher>,
    pub is_cut: bool,
}

/// A table's ports are its rows, as 0, and then its columns. A port's number is that of its first stop in each direction.
#[derive(Default)]
pub(crate) struct Table<'g> {
    /// A file has none.
    pub node: Option<&'g Node>,
    /// How many of its columns the graph lists. The others are assumed to be behind a star.
    pub listed: usize,
    columns: IndexSet<Text, FxBuildHasher>,
    /// For each stop: its port, and then a table, a stop of that and a look for each hop.
    up: Vec<Vec<usize>>,
    down: Vec<Vec<usize>>,
    /// The tables whose tests look at this one.
    referrers: BTreeSet<usize>,
    /// The first are its columns', in their order.
    values: Vec<Value>,
}

/// Its column, its job, its role, whether it is an atom, its pieces and its notes.
#[derive(Serialize)]
struct Value(usize, Option<usize>, Role, u8, Vec<ValuePiece>, Vec<String>);

#[derive(Serialize)]
#[serde(untagged)]
enum Role {
    /// 0 for a column, and 1 for a definition.
    Plain(u8),
    Step(Text),
}

#[derive(Serialize)]
#[serde(untagged)]
enum ValuePiece {
    Text(Text),
    /// A table, a value of that, and 1 if it is enclosed or 2 and more for a later use in a self join.
    Value([usize; 3]),
}

#[derive(Serialize)]
pub(crate) struct Line<'t> {
    columns: Vec<ColumnLine<'t>>,
    description: Option<&'t Text>,
    materialized: Option<&'t Text>,
    model: Option<&'t Text>,
    temporary: bool,
    tags: &'t [Text],
    keys: &'t [Key],
    tests: &'t [Test],
    referrers: &'t BTreeSet<usize>,
    up: &'t [Vec<usize>],
    down: &'t [Vec<usize>],
    values: &'t [Value],
    /// For each port, the statements that fail without it.
    breaks: Vec<Vec<Break>>,
}

/// A table or a name, a job, and how that uses the port.
type Break = (Target, Option<usize>, BTreeSet<&'static str>);

#[derive(Serialize)]
#[serde(untagged)]
enum Target {
    Table(usize),
    Name(Text),
}

/// Its name, type, description and tags.
#[derive(Serialize)]
struct ColumnLine<'t>(&'t Text, Option<&'t Text>, Option<&'t Text>, &'t [Text]);

impl<'g> Tables<'g> {
    pub(crate) fn new(index: &'g Index<'g>, subjects: &[Subject]) -> Self {
        let (lineage, hops) = (index.lineage, index.hops(subjects));
        let mut own = Self { index, tables: IndexMap::default(), is_cut: hops.is_cut };
        for node in lineage.nodes() {
            let columns: IndexSet<Text, _> = node.columns.iter().map(|column| column.name.clone()).collect();
            own.tables.insert(
                node.id.clone(),
                Table { node: Some(node), listed: columns.len(), columns, ..Table::default() },
            );
        }
        for Subject { table, column, .. } in hops.upstream.iter().chain(&hops.downstream).map(|stop| &stop.subject) {
            own.add(table, column.as_ref());
        }
        let columns =
            own.tables.iter().flat_map(|(id, table)| table.columns.iter().map(move |name| ColumnRef::new(id, name)));
        let values = shared_values(lineage, columns.collect::<Vec<_>>());
        values.iter().for_each(|value| own.add(&value.column.table, Some(&value.column.column)));
        own.place_stops(&hops.upstream, |table| &mut table.up);
        own.place_stops(&hops.downstream, |table| &mut table.down);
        own.place_values(values);
        for test in lineage.tests() {
            let referrer = own.tables.get_index_of(&test.table);
            let referred = test.references.as_ref().and_then(|id| own.tables.get_mut(id));
            referred.into_iter().for_each(|table| table.referrers.extend(referrer));
        }
        own
    }

    fn add(&mut self, id: &Text, column: Option<&Text>) {
        let table = self.tables.entry(id.clone()).or_default();
        table.columns.extend(column.cloned());
        if table.node.is_none() {
            table.listed = table.columns.len();
        }
    }

    fn port(&self, table: &Text, column: Option<&Text>) -> (usize, usize) {
        let (position, _, table) = self.tables.get_full(table).expect("every table was added");
        (position, column.and_then(|name| table.columns.get_index_of(name)).map_or(0, |at| at + 1))
    }

    fn place_stops(&mut self, stops: &[Stop], side: for<'t> fn(&'t mut Table<'g>) -> &'t mut Vec<Vec<usize>>) {
        for table in self.tables.values_mut() {
            *side(table) = (0..=table.columns.len()).map(|port| vec![port]).collect();
        }
        let mut places = Vec::with_capacity(stops.len());
        for stop in stops {
            let (table, port) = self.port(&stop.subject.table, stop.subject.column.as_ref());
            let own = side(&mut self.tables[table]);
            own.extend((!stop.is_start).then(|| vec![port]));
            places.push([table, if stop.is_start { port } else { own.len() - 1 }]);
        }
        for (stop, [table, at]) in stops.iter().zip(&places) {
            let hops = stop.hops.iter().flat_map(|hop| places[hop.to].into_iter().chain([look(hop)]));
            side(&mut self.tables[*table])[*at].extend(hops);
        }
    }

    fn place_values(&mut self, values: Vec<SharedValue<'g>>) {
        let mut counts: Vec<usize> = self.tables.values().map(|table| table.columns.len()).collect();
        let place = |value: &SharedValue| {
            let (table, port) = self.port(&value.column.table, Some(&value.column.column));
            let is_first = matches!(value.role, ValueRole::Column);
            counts[table] += usize::from(!is_first);
            (table, if is_first { port - 1 } else { counts[table] - 1 }, port - 1)
        };
        let places: Vec<(usize, usize, usize)> = values.iter().map(place).collect();
        for (table, count) in self.tables.values_mut().zip(counts) {
            let source = |column| Value(column, None, Role::Plain(0), 1, Vec::new(), Vec::new());
            table.values = (0..count).map(source).collect();
        }
        for (value, (table, at, column)) in values.into_iter().zip(&places) {
            let refer = |position: usize, how| ValuePiece::Value([places[position].0, places[position].1, how]);
            let pieces = value.pieces.into_iter().map(|piece| match piece {
                Piece::Text(text) => ValuePiece::Text(text),
                Piece::Value { position, is_enclosed } => refer(position, is_enclosed.into()),
                Piece::Repeat { position, repeat } => refer(position, repeat as usize + 1),
            });
            let role = match value.role {
                ValueRole::Column | ValueRole::Version => Role::Plain(0),
                ValueRole::Definition => Role::Plain(1),
                ValueRole::Step(name) => Role::Step(name),
            };
            let job = value.job.and_then(|job| self.job(job));
            self.tables[*table].values[*at] =
                Value(*column, job, role, value.is_atom.into(), pieces.collect(), value.notes);
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&Text, &Table<'g>)> {
        self.tables.iter()
    }

    /// Its position among the graph's jobs, of which events can give several one name.
    pub(crate) fn job(&self, job: &Job) -> Option<usize> {
        self.index.lineage.jobs().element_offset(job)
    }

    pub(crate) fn lines<'t>(&'t self) -> impl Iterator<Item = Line<'t>> {
        self.tables.iter().map(|(id, table)| {
            let (node, tests) = (table.node, self.index.lineage.tests());
            let column = |(at, name): (usize, &'t Text)| match node
                .and_then(|node| node.columns.get(at))
                .filter(|own| own.name == *name)
            {
                Some(own) => ColumnLine(name, own.data_type.as_ref(), own.label.as_ref(), &own.tags),
                None => ColumnLine(name, None, None, &[]),
            };
            let ports =
                [Subject::table(id)].into_iter().chain(table.columns.iter().map(|name| Subject::column(id, name)));
            let from_first = &tests[tests.partition_point(|test| test.table < *id)..];
            Line {
                columns: table.columns.iter().enumerate().map(column).collect(),
                description: node.and_then(|node| node.description.as_ref()),
                materialized: node.and_then(|node| node.materialized.as_ref()),
                model: node.and_then(|node| node.dbt.as_ref()),
                temporary: node.is_some_and(|node| node.temporary),
                tags: node.map_or(&[], |node| &node.tags),
                keys: node.map_or(&[], |node| &node.keys),
                tests: &from_first[..from_first.partition_point(|test| test.table == *id)],
                referrers: &table.referrers,
                up: &table.up,
                down: &table.down,
                values: &table.values,
                breaks: ports.map(|port| self.breaks(&port)).collect(),
            }
        })
    }

    fn breaks(&self, subject: &Subject) -> Vec<Break> {
        let jobs = self.index.lineage.jobs();
        let places = self.index.breaking(subject).into_iter().map(|place| {
            let job = place.job.and_then(|name| jobs.binary_search_by(|job| job.name.cmp(&name)).ok());
            let table = self.tables.get_index_of(&place.subject.table).filter(|_| place.subject.table != marker::FILE);
            (table.map_or(Target::Name(place.subject.table), Target::Table), job, place.uses)
        });
        places.collect()
    }
}

impl Table<'_> {
    /// The tables that it reads.
    pub(crate) fn parents(&self) -> BTreeSet<usize> {
        self.up.iter().flat_map(|stop| stop.iter().skip(1).step_by(3)).copied().collect()
    }
}

/// Bits 0 to 2 are the kind, 3 and 4 the certainty, 5 whether it is verified, 6 whether a run reported it, 7 to 10 the
/// clauses of a row edge, and 11 whether it is the condition of a DELETE.
fn look(hop: &Hop) -> usize {
    let deletes = hop.edge.is_some_and(|edge| edge.target_column == marker::DELETION);
    let kind = match (hop.edge, hop.row_edge) {
        _ if deletes => 3,
        (Some(edge), _) => match edge.transformation {
            Some(Transformation::Identity) => 0,
            Some(Transformation::Aggregation) => 2,
            _ => 1,
        },
        (None, Some(_)) => 3,
        (None, None) => 4,
    };
    let certainty = [Certainty::Exact, Certainty::Inferred].iter().position(|own| *own == hop.certainty).unwrap_or(2);
    let is_verified = hop.edge.is_some_and(|edge| edge.verification == Some(Verification::Confirmed));
    let provenance = hop.edge.map(|edge| edge.provenance).or(hop.row_edge.map(|edge| edge.provenance));
    let is_observed = provenance.is_some_and(|own| own != Provenance::Declared);
    let clauses = [RowKind::Filter, RowKind::Join, RowKind::GroupBy, RowKind::Sort].iter().enumerate();
    let clauses = clauses.filter(|(_, kind)| hop.row_edge.is_some_and(|edge| edge.kinds.contains(kind)));
    kind | certainty << 3
        | usize::from(is_verified) << 5
        | usize::from(is_observed) << 6
        | usize::from(deletes) << 11
        | clauses.map(|(bit, _)| 1 << (7 + bit)).sum::<usize>()
}
