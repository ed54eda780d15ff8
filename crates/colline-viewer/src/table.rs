//! Each table's line of the data. Whatever needs a rule of lineage is worked out here, and the page only follows numbers.

use std::collections::BTreeSet;

use colline_graph::query::{Place, ShortNames};
use colline_graph::resolve::{Aspect, DatasetId, Direction, Point};
use colline_graph::{Job, Node, Piece, Resolver, SharedValue, Subject, Text, ValueRole, marker, shared_values};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::columns::{Tests, if_any};
use crate::fields::Fields;
use crate::looks::Looks;
use crate::model::{self, Break, Hop, Reference, ReferenceForm, Stop, TableDetails, TableOutline, Value};
use crate::names;
use crate::stops::{Side, Stops};
use crate::usage::Usages;

/// Every column's breaks are listed, and stars can make those as many as the square of the columns. So many hops are taken
/// to find them, and so many more for each stop.
const MAX_HOPS_FOR_BREAKS: usize = 500_000;
const HOPS_PER_STOP: usize = 40;

/// How a formula starts where only its inputs are known.
const OPAQUE_CALL: &str = "?(";

pub(crate) struct Tables<'r, 'g> {
    resolver: &'r Resolver<'g>,
    /// One for each of the resolver's datasets.
    tables: Vec<Table<'g>>,
    usages: Usages<'g>,
    pub looks: Looks,
    pub is_cut: bool,
}

/// A table's ports are its rows, as 0, and then its columns. A port's number is that of its first stop in each direction.
struct Table<'g> {
    id: Text,
    /// A file has none.
    node: Option<&'g Node>,
    /// How many of its columns the graph lists. The others are assumed to be behind a star.
    listed: usize,
    /// How many of its columns a question about the whole table starts from.
    known: usize,
    columns: IndexSet<Text, FxBuildHasher>,
    details: TableDetails,
}

impl<'r, 'g> Tables<'r, 'g> {
    pub(crate) fn new(resolver: &'r Resolver<'g>, subjects: &[Subject]) -> Self {
        let tables = resolver.datasets().map(|dataset| Table::new(resolver, dataset)).collect();
        let mut all = Self { resolver, tables, usages: Usages::new(resolver), looks: Looks::default(), is_cut: false };
        for subject in subjects {
            if let Some(dataset) = resolver.dataset(&subject.table) {
                all.tables[dataset.index()].columns.extend(subject.column.clone());
            }
        }
        let stops = Stops::new(resolver, all.columns());
        all.is_cut = stops.is_cut || resolver.has_cut_names();
        for point in stops.upstream.points.iter().chain(&stops.downstream.points) {
            all.tables[point.dataset.index()].columns.extend(point.aspect.column());
        }
        let values = shared_values(resolver, all.columns());
        for value in &values {
            all.tables[value.dataset.index()].columns.extend(value.column.column());
        }
        all.place_stops(&stops.upstream, Direction::Upstream);
        all.place_stops(&stops.downstream, Direction::Downstream);
        all.place_values(values);
        all.place_breaks(MAX_HOPS_FOR_BREAKS + HOPS_PER_STOP * stops.downstream.points.len());
        all.place_diagnostics();
        all.looks = stops.looks;
        all
    }

    fn columns(&self) -> impl Iterator<Item = (DatasetId, Aspect)> {
        let tables = self.resolver.datasets().zip(&self.tables);
        tables.flat_map(|(dataset, table)| table.columns.iter().map(move |name| (dataset, Aspect::of_column(name))))
    }

    fn port(&self, dataset: DatasetId, aspect: &Aspect) -> usize {
        let position = aspect.column().and_then(|name| self.tables[dataset.index()].columns.get_index_of(&name));
        position.map_or(0, |position| position + 1)
    }

    fn place_stops(&mut self, side: &Side, direction: Direction) {
        let stop_at = |port| Stop { port, hops: Vec::new() };
        let mut by_table: Vec<Vec<Stop>> =
            self.tables.iter().map(|table| (0..=table.columns.len()).map(stop_at).collect()).collect();
        let is_start = |point: &Point| {
            point.aspect != Aspect::Order
                && point.aspect.field().is_none()
                && *point == self.resolver.start(point.dataset, point.aspect.clone(), direction)
        };
        let mut places = Vec::with_capacity(side.points.len());
        for point in &side.points {
            let port = self.port(point.dataset, &point.aspect);
            let stops = &mut by_table[point.dataset.index()];
            if is_start(point) {
                places.push([point.dataset.index(), port]);
            } else {
                places.push([point.dataset.index(), stops.len()]);
                stops.push(stop_at(port));
            }
        }
        for (hops, [table, stop]) in side.hops.iter().zip(&places) {
            let hop = |&(to, look): &(usize, usize)| Hop { table: places[to][0], stop: places[to][1], look };
            by_table[*table][*stop].hops = hops.iter().map(hop).collect();
        }
        for (table, stops) in self.tables.iter_mut().zip(by_table) {
            match direction {
                Direction::Upstream => table.details.up = stops,
                Direction::Downstream => table.details.down = stops,
            }
        }
    }

    fn place_values(&mut self, values: Vec<SharedValue<'g>>) {
        let mut counts: Vec<usize> = self.tables.iter().map(|table| table.columns.len()).collect();
        let place = |value: &SharedValue| {
            let table = value.dataset.index();
            let column = self.port(value.dataset, &value.column) - 1;
            let is_first = matches!(value.role, ValueRole::Column);
            counts[table] += usize::from(!is_first);
            (table, if is_first { column } else { counts[table] - 1 }, column)
        };
        let places: Vec<(usize, usize, usize)> = values.iter().map(place).collect();
        for (table, count) in self.tables.iter_mut().zip(counts) {
            table.details.values = (0..count).map(source_value).collect();
        }
        for (value, &(table, at, column)) in values.into_iter().zip(&places) {
            let refer = |position: usize, form, ordinal| {
                let (table, value, _) = places[position];
                model::Piece::Reference(Reference { table, value, form, ordinal })
            };
            let is_opaque = matches!(value.pieces.first(), Some(Piece::Text(text)) if text.starts_with(OPAQUE_CALL));
            let pieces = value.pieces.into_iter().map(|piece| match piece {
                Piece::Text(text) => model::Piece::Text(text.to_string()),
                Piece::Value { position, is_enclosed: true } => refer(position, ReferenceForm::Enclosed, None),
                Piece::Value { position, is_enclosed: false } => refer(position, ReferenceForm::Operand, None),
                Piece::Repeat { position, repeat } => {
                    refer(position, ReferenceForm::Repeat, Some(repeat.saturating_add(1)))
                }
                Piece::Unwritten { position } => refer(position, ReferenceForm::Unwritten, None),
            });
            let (role, step) = match value.role {
                ValueRole::Column | ValueRole::Version => (model::ValueRole::Column, None),
                ValueRole::Definition => (model::ValueRole::Definition, None),
                ValueRole::Step(name) => (model::ValueRole::Step, Some(name.to_string())),
            };
            self.tables[table].details.values[at] = Value {
                column,
                job: self.resolver.job_number(value.job),
                role,
                step,
                is_atom: value.is_atom,
                is_source: value.is_source,
                is_opaque,
                pieces: pieces.collect(),
                notes: value.notes,
            };
        }
    }

    fn place_diagnostics(&mut self) {
        let mut by_job: FxHashMap<&Text, Vec<usize>> = FxHashMap::default();
        for (position, diagnostic) in self.resolver.lineage().diagnostics().iter().enumerate() {
            if let Some(job) = &diagnostic.job {
                by_job.entry(job).or_default().push(position);
            }
        }
        if by_job.is_empty() {
            return;
        }
        for (dataset, table) in self.resolver.datasets().zip(&mut self.tables) {
            let on_path = |direction| {
                let jobs: BTreeSet<&Text> = self.resolver.jobs_on_path(direction, [dataset]).into_iter().collect();
                jobs.into_iter().filter_map(|job| by_job.get(job)).flatten().copied().collect()
            };
            table.details.upstream_diagnostics = on_path(Direction::Upstream);
            table.details.downstream_diagnostics = on_path(Direction::Downstream);
        }
    }

    pub(crate) fn outlines(&self, short_names: &ShortNames) -> Vec<TableOutline> {
        let resolver = self.resolver;
        let numbers = |jobs: &[&Job]| jobs.iter().filter_map(|job| resolver.job_number(Some(job))).collect();
        let has_edges =
            |stops: &[Stop]| stops.iter().flat_map(|stop| &stop.hops).any(|hop| self.looks.is_edge(hop.look));
        let mut outlines = Vec::new();
        for (dataset, Table { id, node, listed, known, columns, details }) in resolver.datasets().zip(&self.tables) {
            let shown = names::shown_name(resolver, dataset);
            let edges = details.up.iter().flat_map(|stop| &stop.hops).filter(|hop| self.looks.is_edge(hop.look));
            let parents: BTreeSet<usize> = edges.map(|hop| hop.table).collect();
            outlines.push(TableOutline {
                id: id.to_string(),
                short: if shown.is_path { shown.label.clone() } else { short_names.of(id) },
                label: shown.label,
                name_in_formulas: short_names.of(id),
                name: shown.name,
                qualifier: shown.qualifier,
                datasets: names::datasets(resolver, dataset),
                kind: node.map_or("file", |node| node.kind.as_str()).into(),
                is_drawn: *id != marker::FILE || has_edges(&details.up) || has_edges(&details.down),
                listed_count: *listed,
                column_count: columns.iter().take(*listed).filter(|name| marker::is_real_column(name)).count(),
                known_count: *known,
                parents: parents.into_iter().collect(),
                writers: numbers(resolver.index.writers(id)),
                readers: numbers(resolver.index.readers(id)),
                usage: self.usages.of_table(id),
            });
        }
        outlines
    }

    pub(crate) fn into_details(self) -> impl Iterator<Item = TableDetails> {
        let tests = Tests::new(self.resolver.lineage());
        let fields = Fields::new(self.resolver);
        let usages = self.usages;
        self.tables.into_iter().map(move |Table { id, node, columns, details, .. }| {
            let (of_whole, column_tests) = tests.of_whole_and_of_columns(&id);
            let column = |(at, name)| model::Column {
                fields: fields.of_column(&id, name),
                usage: usages.of_column(&id, name),
                ..tests.column(&id, node, at, name)
            };
            TableDetails {
                columns: columns.iter().enumerate().map(column).collect(),
                description: node.and_then(|node| node.description.as_deref()).map(Into::into),
                materialized: node
                    .and_then(|node| node.materialized.as_deref().or(node.platform.as_deref()))
                    .map(Into::into),
                is_model: node.is_some_and(|node| node.dbt.is_some()),
                is_temporary: node.is_some_and(|node| node.temporary),
                tags: node.iter().flat_map(|node| &node.tags).map(Text::to_string).collect(),
                tests: of_whole,
                column_tests,
                ..details
            }
        })
    }

    fn place_breaks(&mut self, mut hops_left: usize) {
        for position in 0..self.tables.len() {
            let Table { id, columns, .. } = &self.tables[position];
            let ports = [Subject::table(id)].into_iter().chain(columns.iter().map(|name| Subject::column(id, name)));
            let breaks =
                ports.map(|port| self.as_breaks(self.resolver.breaking_within(&port, &mut hops_left))).collect();
            // Only the next step is listed, since all that a chain of views takes with it is the square of its length.
            let is_view = self.resolver.index.writers(id).iter().any(|job| job.view);
            let failing = if is_view { Some(self.as_breaks(self.resolver.failing_with(id))) } else { None };
            let unread_readers = if_any(self.as_breaks(self.resolver.may_use(id)));
            let details = &mut self.tables[position].details;
            details.unread_readers = unread_readers;
            details.breaks = breaks;
            details.failing_with_it = failing;
        }
        self.is_cut |= hops_left == 0;
    }

    fn as_breaks(&self, places: Vec<Place>) -> Vec<Break> {
        let jobs: &[Job] = self.resolver.lineage().jobs();
        let position_of = |table: &Text| self.resolver.dataset(table).map(DatasetId::index);
        let breaks = places.into_iter().map(|place| {
            let job = place.job.and_then(|name| jobs.binary_search_by(|job| job.name.cmp(&name)).ok());
            let output = place.subject.table;
            let table = if output == marker::FILE { None } else { position_of(&output) };
            let view = match job.map(|number| &jobs[number]) {
                Some(job) if job.view => job.outputs.first().and_then(position_of),
                _ => None,
            };
            let uses = place.uses.iter().map(|usage| usage.replace("group_by", "grouping")).collect();
            Break { output: output.to_string(), table, job, view, uses, line: place.line }
        });
        breaks.collect()
    }
}

impl<'g> Table<'g> {
    fn new(resolver: &Resolver<'g>, dataset: DatasetId) -> Self {
        let node = resolver.node(dataset);
        let columns: IndexSet<Text, _> = resolver.columns(dataset).iter().filter_map(Aspect::column).collect();
        let listed = node.map_or(columns.len(), |node| node.columns.len());
        Self {
            id: resolver.id(dataset).clone(),
            node,
            listed,
            known: columns.len(),
            columns,
            details: TableDetails::default(),
        }
    }
}

/// The value of a column that nothing computes.
fn source_value(column: usize) -> Value {
    Value {
        column,
        job: None,
        role: model::ValueRole::Column,
        step: None,
        is_atom: true,
        is_source: true,
        is_opaque: false,
        pieces: Vec::new(),
        notes: Vec::new(),
    }
}
