//! Merges what each statement gave into one graph.

use colline_graph::{
    ColumnRef, DataFile, Diagnostic, Edge, Job, Lineage, LineageBuilder, Metadata, RoutineCall, RowEdge, TableUse,
    Text, VersionPair, marker,
};

use super::definitions::StatementId;
use super::diagnostics::UnitDiagnostics;
use super::jobs::{JobName, shown_id};
use super::nodes::{Datasets, ENGINE, VARIABLE_PREFIX};
use super::outcome::{Outcome, UnitOutcomes};
use super::parsed::ParsedUnit;
use super::schedule::FinalDefinition;
use super::shared_rows::Sharing;
use super::tables::Tables;
use super::triggers::{CallCounts, Triggers};
use super::versions::{ARGUMENTS, Action, Event, Versions};
use crate::derive::{Places, Reading, WriteLineage};
use crate::plan::{Dataset, Mode};
use crate::syntax::Flow;

pub(super) struct Assembler<'a> {
    pub tables: &'a Tables,
    pub definitions: &'a [Option<FinalDefinition>],
    pub namespace: &'a str,
    /// That of all the units, or `mixed`.
    pub dialect: &'a str,
    /// Where the units are of history, the triggers that all the units define.
    pub triggers: Option<&'a Triggers>,
}

pub(super) struct Assembled {
    pub graph: LineageBuilder,
    /// For each unit, how many of its diagnostics are not listed.
    pub diagnostics_omitted: Vec<u64>,
    /// The ids of the tables that have versions.
    pub versioned: Vec<Text>,
    /// Some of its nodes are variables, which are yet to be hidden.
    pub has_variables: bool,
    /// Some of its tables may hold the rows of others, which depends on all the units.
    pub shares_rows: bool,
}

impl Assembler<'_> {
    /// The graph of these units, which are in their order.
    pub(super) fn assemble(&self, units: Vec<(&ParsedUnit, UnitOutcomes)>) -> Assembled {
        let outcomes = || units.iter().flat_map(|(_, outcomes)| &outcomes.statements);
        let writes = || outcomes().flat_map(|outcome| &outcome.lineage.writes);
        let mut graph = Assembly {
            datasets: Datasets::new(self.tables, self.definitions),
            edges: Vec::with_capacity(writes().map(|write| write.edges.len()).sum()),
            row_edges: Vec::with_capacity(writes().map(|write| write.row_edges.len()).sum()),
            jobs: Vec::with_capacity(outcomes().count()),
            diagnostics: Vec::new(),
            triggers: self.triggers.cloned().unwrap_or_else(|| Triggers::of(outcomes())),
        };
        let mut id = 0;
        // The graph of the code has the wildcards of history too.
        let mut sharing = if self.triggers.is_some() { Sharing::default() } else { Sharing::of_wildcards(self.tables) };
        for (position, (unit, outcomes)) in units.iter().enumerate() {
            let mut calls = CallCounts::default();
            for outcome in &outcomes.statements {
                sharing.note(outcome, || (unit.file_at(outcome.at), unit.job_line(outcome.at)));
                graph.note_events(id, position, calls.count(outcome, &graph.triggers), outcome);
                id += 1;
            }
        }
        for entry in &mut graph.datasets.entries {
            entry.versions = Versions::new(std::mem::take(&mut entry.events), entry.temporary);
        }

        let mut diagnostics_omitted = Vec::with_capacity(units.len());
        let mut first_id = 0;
        for (unit, outcomes) in units {
            let count = outcomes.statements.len();
            diagnostics_omitted.push(graph.add_unit(Source { unit, id: first_id }, outcomes));
            first_id += count;
        }
        sharing.add_to(&mut graph.datasets, &mut graph.edges, &mut graph.jobs);
        Assembled { shares_rows: sharing.is_used(), ..self.finish(graph, diagnostics_omitted) }
    }

    fn finish(&self, graph: Assembly, diagnostics_omitted: Vec<u64>) -> Assembled {
        let used = || graph.datasets.entries.iter().filter(|entry| entry.is_used);
        let versioned = used().filter(|entry| entry.versions.is_some()).map(|entry| entry.id.clone()).collect();
        let has_variables = used().any(|entry| entry.id.starts_with(VARIABLE_PREFIX));
        let mut metadata = Metadata::default();
        metadata.engine = Some(ENGINE.into());
        metadata.dialect = Some(self.dialect.into());
        metadata.models = graph.datasets.models().collect();
        let graph = Lineage::builder()
            .metadata(metadata)
            .namespace(self.namespace)
            .nodes(graph.datasets.into_nodes())
            .edges(graph.edges)
            .row_edges(graph.row_edges)
            .jobs(graph.jobs)
            .diagnostics(graph.diagnostics, diagnostics_omitted.iter().sum());
        Assembled { graph, diagnostics_omitted, versioned, has_variables, shares_rows: false }
    }
}

struct Assembly<'a> {
    datasets: Datasets<'a>,
    edges: Vec<Edge>,
    row_edges: Vec<RowEdge>,
    jobs: Vec<Job>,
    diagnostics: Vec<Diagnostic>,
    triggers: Triggers,
}

/// The statement that is being added.
#[derive(Clone, Copy)]
struct Source<'s> {
    unit: &'s ParsedUnit,
    id: StatementId,
}

fn has_edges(write: &WriteLineage) -> bool {
    write.mode != Mode::Standing && !(write.edges.is_empty() && write.row_edges.is_empty())
}

/// A write makes a version if the graph has anything to say of what it writes.
fn makes_version(write: &WriteLineage) -> bool {
    has_edges(write) || (write.mode != Mode::Standing && write.has_formulas)
}

fn table_use(table: Text, version: Option<u32>, places: Places, unit: &ParsedUnit) -> TableUse {
    let mut used = TableUse::new(table);
    used.version = version;
    used.at = places.table.map(|at| unit.position(at));
    used.columns = places.columns.into_iter().map(|(name, at)| (name, unit.position(at))).collect();
    used
}

fn is_versioned(dataset: &Dataset) -> bool {
    matches!(dataset, Dataset::Table(..) | Dataset::Variable(_))
}

fn read_action(outcome: &Outcome, reading: &Reading) -> Action {
    let is_defined_later = matches!(reading.dataset, Dataset::Table(id, _) if outcome.defined_later.contains(&id));
    if reading.after_write {
        Action::ReadBack
    } else if outcome.is_view || is_defined_later {
        Action::LateRead
    } else {
        Action::Read
    }
}

fn files(dataset: &Dataset) -> Vec<DataFile> {
    if let Dataset::Files(files) = dataset { files.to_vec() } else { Vec::new() }
}

/// What a statement does to each dataset, in the order that it happens.
fn actions(outcome: &Outcome) -> Vec<(Action, Dataset)> {
    let mut actions = Vec::new();
    if outcome.lineage.writes.iter().any(makes_version) {
        for read in &outcome.lineage.reads {
            actions.push((read_action(outcome, &read.reading), read.reading.dataset.clone()));
        }
    }
    for write in &outcome.lineage.writes {
        if write.mode == Mode::Replace {
            actions.push((Action::Clear, write.target.clone()));
        }
        if makes_version(write) {
            actions.push((Action::Write, write.target.clone()));
        }
    }
    actions.extend(outcome.cleared.iter().map(|id| (Action::Clear, Dataset::Table(*id, Text::default()))));
    actions.sort_by_key(|(action, _)| *action);
    actions
}

/// Whether a write builds its table, and does not only declare it or change it by its own rows.
fn builds(outcome: &Outcome, write: &WriteLineage) -> bool {
    let is_another = |input: &Dataset| *input != write.target && !matches!(input, Dataset::Variable(_));
    outcome.builds || write.target.is_result() || (has_edges(write) && outcome.lineage.inputs.iter().any(is_another))
}

impl Assembly<'_> {
    /// `calls` is how many calls its script or routine has made so far.
    fn note_events(&mut self, statement: StatementId, unit: usize, calls: u32, outcome: &Outcome) {
        for (action, dataset) in actions(outcome) {
            let entry = self.datasets.entry(&dataset);
            if entry.events.last().is_none_or(|last| (last.statement, last.action) != (statement, action)) {
                entry.writers += usize::from(action == Action::Write);
                // A marker's events are kept only so that its writers are counted once each.
                if !is_versioned(&dataset) {
                    entry.events.clear();
                }
                let is_passed = |write: &WriteLineage| write.mode == Mode::Passed && write.target == dataset;
                let mut event = Event { statement, unit, flow: outcome.flow, action, calls, is_in_callee: false };
                if action == Action::Write && outcome.lineage.writes.iter().any(is_passed) {
                    event.flow = Flow { routine: ARGUMENTS, conditional: true, in_loop: None };
                } else {
                    event.is_in_callee = outcome.routine.as_ref().is_some_and(|routine| routine.is_called);
                }
                entry.events.push(event);
            }
        }
    }

    /// The node's id. A variable that never holds lineage has none.
    fn node(&mut self, dataset: &Dataset) -> Option<Text> {
        let entry = self.datasets.entry(dataset);
        entry.is_used = entry.writers > 0 || !matches!(dataset, Dataset::Variable(_));
        entry.is_used.then(|| entry.id.clone())
    }

    /// Notes that a column is read, and gives its node's id.
    fn read(&mut self, dataset: &Dataset, column: &Text) -> Option<Text> {
        if let Some(read) = &mut self.datasets.entry(dataset).read {
            read.insert(column.clone());
        }
        self.node(dataset)
    }

    fn version(&mut self, dataset: &Dataset, action: Action, source: Source) -> Option<u32> {
        self.datasets.entry(dataset).versions.as_ref()?.get(source.id, action)
    }

    /// `first` is the unit's first statement. Gives how many of its diagnostics are not listed.
    fn add_unit(&mut self, first: Source, outcomes: UnitOutcomes) -> u64 {
        let unit = first.unit;
        let mut diagnostics = UnitDiagnostics::new(unit);
        let mut model_job = None;
        let mut placed_jobs = Vec::new();
        for (position, (mut outcome, statement)) in outcomes.statements.into_iter().zip(&unit.statements).enumerate() {
            let source = Source { id: first.id + position, ..first };
            let job = statement.job.as_ref().map(JobName::text);
            if outcomes.model_statement == Some(position) {
                model_job = Some(self.jobs.len());
            }
            if let Some(name) = &job {
                self.add_job(name.clone(), &mut outcome, source);
            }
            let written: Vec<Dataset> = match outcome.problems.is_empty() && unit.unit.remarks.is_empty() {
                true => Vec::new(),
                false => outcome.lineage.writes.iter().map(|write| write.target.clone()).collect(),
            };
            let are_building: Vec<bool> = outcome.lineage.writes.iter().map(|write| builds(&outcome, write)).collect();
            for (write, is_building) in std::mem::take(&mut outcome.lineage.writes).into_iter().zip(are_building) {
                self.add_write(write, is_building, &outcome, job.as_ref(), source);
            }
            // Where a statement names no table, nothing says which answers its problems touch.
            let names_table = outcome.lineage.inputs.iter().chain(&written).any(|dataset| shown_id(dataset).is_some());
            let job = if names_table { job } else { None };
            diagnostics.add_problems(outcome.problems, job.as_ref());
            if !unit.unit.remarks.is_empty() {
                placed_jobs.extend(job.map(|job| (outcome.at, job)));
            }
        }
        if !unit.unit.remarks.is_empty() {
            placed_jobs.sort();
            diagnostics.add_remarks(&placed_jobs);
        }
        if let Some(job) = self.add_declared_tables(unit, model_job) {
            diagnostics.add_of_model(&job);
        }
        self.diagnostics.append(&mut diagnostics.listed);
        diagnostics.omitted
    }

    /// Gives a model's job the inputs that its SQL does not name, or adds its stand-in. Gives that job's name.
    fn add_declared_tables(&mut self, unit: &ParsedUnit, model_job: Option<usize>) -> Option<Text> {
        let ((_, model), reads) = unit.declared_tables.split_first()?;
        for (table, _) in &unit.declared_tables {
            self.datasets.table_entry(*table).is_used = true;
        }
        if let Some(name) = &unit.stand_in_job {
            let mut job = Job::new(name.text());
            job.outputs = vec![model.clone()];
            job.file = unit.unit.path.clone();
            job.line = Some(unit.job_line(0));
            self.jobs.push(job);
        }
        let position = model_job.or(self.jobs.len().checked_sub(1))?;
        let job = &mut self.jobs[position];
        job.inputs.extend(reads.iter().map(|(_, node)| node.clone()));
        Some(job.name.clone())
    }

    fn add_job(&mut self, name: Text, outcome: &mut Outcome, source: Source) {
        let unit = source.unit;
        let lineage = &outcome.lineage;
        let mut job = Job::new(name);
        job.inputs = lineage.inputs.iter().filter_map(|input| self.node(input)).collect();
        job.outputs = lineage.writes.iter().filter_map(|write| self.node(&write.target)).collect();
        job.file = unit.file_at(outcome.at);
        job.line = Some(unit.job_line(outcome.at));
        for (dataset, column) in &lineage.mentions {
            job.mentions.extend(self.read(dataset, column).map(|table| ColumnRef::new(table, column)));
        }
        let amends = |write: &WriteLineage| write.mode == Mode::Amend && matches!(write.target, Dataset::Table(..));
        job.amends = !outcome.builds && lineage.writes.iter().any(amends);
        job.view = outcome.creates_view;
        job.routine = outcome.routine.as_ref().map(|routine| routine.name.clone());
        let triggers = self.triggers.fired_by(outcome).map(|trigger| (trigger, outcome.at));
        for (routine, at) in outcome.calls.iter().map(|(routine, at)| (routine, *at)).chain(triggers) {
            job.calls.push(RoutineCall::new(routine, Some(unit.position(at))));
        }
        job.hook = unit.unit.is_hook;
        job.expands = outcome.lineage.expands;
        job.action = outcome.lineage.action.take();
        // A statement that only declares a table computes nothing.
        if outcome.builds || job.action.is_some() || !job.inputs.is_empty() {
            job.digests = outcome.lineage.digests.take();
        }
        job.formulas = std::mem::take(&mut outcome.lineage.formulas);
        job.clauses.reserve_exact(outcome.lineage.clauses.len());
        for (mut clause, at) in std::mem::take(&mut outcome.lineage.clauses) {
            clause.at = at.map(|at| unit.position(at));
            job.clauses.push(clause);
        }
        if let Some(query) = unit.logged_query(outcome.at) {
            query.describe(&mut job, outcome);
            self.note_logged_reads(outcome);
        }
        self.add_table_uses(&mut job, outcome, source);
        self.jobs.push(job);
    }

    /// Lists each column that a logged statement reads in its node. One that only defines or renames reads nothing.
    fn note_logged_reads(&mut self, outcome: &mut Outcome) {
        if !outcome.moves_rows {
            outcome.lineage.reads.clear();
        }
        for read in &outcome.lineage.reads {
            for (column, _) in &read.places.columns {
                self.read(&read.reading.dataset, column);
            }
        }
    }

    /// Adds what a statement reads and what it writes, with versions and places.
    fn add_table_uses(&mut self, job: &mut Job, outcome: &mut Outcome, source: Source) {
        job.reads.reserve_exact(outcome.lineage.reads.len());
        for read in std::mem::take(&mut outcome.lineage.reads) {
            let version = self.version(&read.reading.dataset, read_action(outcome, &read.reading), source);
            let entry = self.datasets.entry(&read.reading.dataset);
            // A view that is written through, or the table of an index, is neither an input nor an output.
            entry.is_used |= matches!(read.reading.dataset, Dataset::Table(..));
            if entry.is_used {
                job.reads.push(table_use(entry.id.clone(), version, read.places, source.unit));
            }
        }
        job.writes.reserve_exact(outcome.lineage.writes.len());
        for write in &mut outcome.lineage.writes {
            let version = self.version(&write.target, Action::Write, source);
            let entry = self.datasets.entry(&write.target);
            if entry.is_used {
                job.writes.push(table_use(entry.id.clone(), version, std::mem::take(&mut write.places), source.unit));
            }
        }
        for uses in [&mut job.reads, &mut job.writes] {
            uses.retain(|used| used.version.is_some() || used.at.is_some() || !used.columns.is_empty());
        }
    }

    fn add_write(
        &mut self,
        write: WriteLineage,
        is_building: bool,
        outcome: &Outcome,
        job: Option<&Text>,
        source: Source,
    ) {
        let Some(target) = self.node(&write.target) else { return };
        let target_version = self.version(&write.target, Action::Write, source);
        let entry = self.datasets.entry(&write.target);
        if is_building {
            entry.built_in = Some(source.unit.settings.dialect);
        }
        // VALUES with no list of columns fills a star, which is a column only if something feeds it.
        let is_fed_star = write.edges.iter().any(|(_, edge)| edge.target_column == marker::STAR) || outcome.builds;
        for (name, found) in write.columns.iter().zip(write.result_types) {
            let known = entry.result_types.entry(name.clone()).or_insert_with(|| found.clone());
            known.take_if(|known| Some(&*known) != found.as_ref());
        }
        entry.written.reserve(write.columns.len().saturating_sub(entry.written.len()));
        entry.written.extend(write.columns.into_iter().filter(|name| is_fed_star || *name != marker::STAR));
        // Another log may have other writers.
        let jobs =
            if entry.writers > 1 || source.unit.unit.is_history() { Vec::from_iter(job.cloned()) } else { Vec::new() };

        let link = |graph: &mut Self, reading: &Reading, column: &Text| {
            let table = graph.read(&reading.dataset, column)?;
            let source_version = graph.version(&reading.dataset, read_action(outcome, reading), source);
            let pair = VersionPair { source: source_version, target: target_version };
            let has_versions = pair != VersionPair::default() && write.mode != Mode::Standing;
            Some((table, if has_versions { vec![pair] } else { Vec::new() }))
        };
        for (reading, edge) in write.edges {
            let Some((table, versions)) = link(self, &reading, &edge.source_column) else { continue };
            let mut edge = edge.between(table, target.clone());
            edge.versions = versions;
            edge.jobs = jobs.clone();
            edge.files = files(&reading.dataset);
            if edge.files.is_empty() {
                edge.files = files(&write.target);
            } else {
                edge.target_files = files(&write.target);
            }
            self.edges.push(edge);
        }
        for (reading, mut edge) in write.row_edges {
            let Some((table, versions)) = link(self, &reading, &edge.source_column) else { continue };
            edge.source = table;
            edge.target = target.clone();
            edge.versions = versions;
            edge.jobs = jobs.clone();
            edge.files = files(if edge.source == marker::FILE { &reading.dataset } else { &write.target });
            self.row_edges.push(edge);
        }
    }
}
