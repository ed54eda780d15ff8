//! Binds every statement after those whose definitions it reads, as many at once as that allows.
//! A statement that was bound before in the same context is left as it is.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use colline_graph::DiagnosticCode;
use petgraph::graph::{DiGraph, NodeIndex};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::calls::{Calls, LinkedRoutine, RoutineId};
use super::definitions::{Definitions, Provider, StatementId};
use super::outcome::{Bound, Context, Outcome, OwnRoutine};
use super::outline::Effect;
use super::parsed::{LinkedStatement, ParsedUnit};
use super::similar_names::{self, SimilarName};
use super::summarise::summarise;
use super::tables::Tables;
use super::{Depth, Lifespan, Settings};
use crate::limits::MAX_RECURSION_ROUNDS;
use crate::problem::Problem;
use crate::schema::{ResolvedTable, Schema, TableId};
use crate::summary::{Callee, Summary};
use crate::syntax::{RoutineKind, Statement};

/// How many groups are bound at once at most. Their contexts and their results are in memory together.
const BATCH_GROUPS: usize = 4_096;

/// A table that some unit defines, once all have run.
#[derive(Clone)]
pub(super) struct FinalDefinition {
    pub schema: Arc<Schema>,
    /// The position of the unit.
    pub unit: usize,
    /// Its columns may depend on themselves.
    pub is_in_cycle: bool,
}

pub(super) struct Scheduler<'s> {
    units: &'s mut [ParsedUnit],
    tables: &'s Tables,
    depth: Depth,
    budget: Option<usize>,
    spent: AtomicUsize,
    /// Whether syntax trees and contexts are kept for another link.
    is_lasting: bool,
    /// For each statement, the position of its unit and its own position there.
    places: Vec<(usize, usize)>,
    /// For each mention, through all the statements in turn.
    providers: Vec<Option<Provider>>,
    /// For each table, the statement whose definition stands at the end.
    last_definitions: Vec<Option<StatementId>>,
    similar_names: FxHashMap<StatementId, Vec<SimilarName>>,
    calls: Calls,
    /// For each routine. One that is not called, or not yet summarised, says only what its head does.
    summaries: Vec<Arc<Summary>>,
}

/// Binding the statement of this id, or past the last of those, summarising a routine.
type Step = usize;

/// The summaries of the routines of one cycle, as far as they are known.
type Summaries = BTreeMap<RoutineId, Arc<Summary>>;

/// A statement that is about to be bound.
struct Task {
    id: StatementId,
    syntax: Box<Statement>,
    context: Context,
}

/// A statement that has just been bound. Its tree is gone if it is not to be kept.
type Finished = (StatementId, Option<Box<Statement>>, Box<Bound>);

impl<'s> Scheduler<'s> {
    pub(super) fn new(units: &'s mut [ParsedUnit], tables: &'s Tables, settings: &Settings, is_lasting: bool) -> Self {
        let definitions = Definitions::new(units, tables);
        let mut places = Vec::new();
        let mut providers = Vec::new();
        for (unit_position, unit) in units.iter().enumerate() {
            for (position, statement) in unit.statements.iter().enumerate() {
                let id = places.len();
                places.push((unit_position, position));
                let outline = &statement.outline;
                let mentions = || outline.mentions.iter().zip(tables.mentioned_by(id));
                let created = mentions().find(|(mention, _)| matches!(mention.effect, Effect::Creates { .. }));
                for (mention, table) in mentions() {
                    if !mention.needs_schema {
                        providers.push(None);
                        continue;
                    }
                    // A model that reads itself sees the columns that it makes.
                    let is_own_model =
                        created.is_some_and(|(_, created)| created == table) && unit.unit.model.is_some();
                    let provider = definitions.provider(*table, unit_position, id, outline.runs_later);
                    providers.push(provider.or(is_own_model.then_some(Provider::Earlier(id))));
                }
            }
        }
        let last_definitions = definitions.lasts();
        let similar_names = similar_names::find(units, tables);
        let calls = Calls::resolve(units);
        let of_head = |(id, linked): (RoutineId, &LinkedRoutine)| {
            Arc::new(summarise(calls.routine(id, units), &linked.name, false, &[]))
        };
        let summaries = calls.routines.iter().enumerate().map(of_head).collect();
        let Settings { depth, budget, .. } = *settings;
        Self {
            units,
            tables,
            depth,
            budget,
            spent: AtomicUsize::new(0),
            is_lasting,
            places,
            providers,
            last_definitions,
            similar_names,
            calls,
            summaries,
        }
    }

    /// Gives how many statements it bound. `serials` counts on, to number the cycles.
    pub(super) fn bind_all(&mut self, serials: &mut usize) -> usize {
        let mut count = 0;
        for batch in self.levels().iter().flat_map(|level| level.chunks(BATCH_GROUPS)) {
            let mut stale = Vec::new();
            for group in batch {
                let (statements, routines) = group.split_at(group.partition_point(|step| *step < self.places.len()));
                let routines: Vec<RoutineId> = routines.iter().map(|step| step - self.places.len()).collect();
                if statements.is_empty() {
                    self.summaries[routines[0]] = self.summary(routines[0], &|_| None);
                } else if let Some(tasks) = self.tasks_if_stale(statements, !routines.is_empty()) {
                    *serials += 1;
                    stale.push((tasks, routines, *serials));
                }
            }
            let bind = |(tasks, routines, serial): (_, Vec<RoutineId>, _)| self.bind_group(tasks, &routines, serial);
            let (finished, summaries): (Vec<Vec<Finished>>, Vec<Summaries>) = stale.into_par_iter().map(bind).unzip();
            for (routine, summary) in summaries.into_iter().flatten() {
                self.summaries[routine] = summary;
            }
            for (id, syntax, bound) in finished.into_iter().flatten() {
                let (unit, position) = self.places[id];
                let unit = &mut self.units[unit];
                unit.is_changed = true;
                unit.statements[position].syntax = syntax;
                unit.statements[position].bound = Some(bound);
                count += 1;
            }
        }
        count
    }

    /// For each table by its id.
    pub(super) fn final_definitions(&self) -> Vec<Option<FinalDefinition>> {
        let definition = |table: TableId, statement: StatementId| {
            let bound = self.statement(statement).bound.as_ref()?;
            let (unit, _) = self.places[statement];
            Some(FinalDefinition { schema: bound.schema(table)?, unit, is_in_cycle: bound.cycle.is_some() })
        };
        self.last_definitions.iter().zip(0..).map(|(last, table)| definition(TableId(table), (*last)?)).collect()
    }

    fn statement(&self, id: StatementId) -> &LinkedStatement {
        let (unit, position) = self.places[id];
        &self.units[unit].statements[position]
    }

    fn dependencies(&self, step: Step) -> impl Iterator<Item = Step> {
        let count = self.places.len();
        let (providers, links, statements) = match step.checked_sub(count).map(|id| &self.calls.routines[id]) {
            None => (&self.providers[self.tables.mention_range(step)], self.calls.of_statement(step), &[][..]),
            Some(routine) if routine.is_called => (&[][..], &[][..], &routine.statements[..]),
            Some(_) => (&[][..], &[][..], &[][..]),
        };
        let callees = links.iter().flat_map(|link| &link.callees).map(move |(routine, _)| count + routine);
        providers.iter().flatten().map(|provider| provider.statement()).chain(callees).chain(statements.iter().copied())
    }

    /// Groups of steps, each of which depends only on itself and on earlier levels. A group of several is a cycle.
    fn levels(&self) -> Vec<Vec<Vec<Step>>> {
        let count = self.places.len() + self.calls.routines.len();
        let mut graph: DiGraph<(), ()> = DiGraph::with_capacity(count, self.providers.len());
        (0..count).for_each(|_| _ = graph.add_node(()));
        for id in 0..count {
            graph.extend_with_edges(self.dependencies(id).map(|other| (NodeIndex::new(id), NodeIndex::new(other))));
        }

        let mut next_level = vec![0; count];
        let mut levels: Vec<Vec<Vec<StatementId>>> = Vec::new();
        for component in petgraph::algo::kosaraju_scc(&graph) {
            let mut group: Vec<StatementId> = component.iter().map(|node| node.index()).collect();
            group.sort_unstable();
            let dependencies = group.iter().flat_map(|id| self.dependencies(*id));
            let level = dependencies.map(|other| next_level[other]).max().unwrap_or(0);
            group.iter().for_each(|id| next_level[*id] = level + 1);
            levels.resize_with(levels.len().max(level + 1), Vec::new);
            levels[level].push(group);
        }
        levels
    }

    /// Takes the group's trees out of their units, unless binding them again would give what they have.
    /// With `has_routines`, it is a cycle through summaries, which its contexts do not hold.
    fn tasks_if_stale(&mut self, group: &[StatementId], has_routines: bool) -> Option<Vec<Task>> {
        let contexts: Vec<Context> = group.iter().map(|id| self.context(*id, group)).collect();
        let cycle = self.statement(group[0]).bound.as_ref().and_then(|bound| bound.cycle);
        let is_current = |(id, context): (&StatementId, &Context)| match &self.statement(*id).bound {
            Some(bound) => bound.cycle == cycle && bound.context.as_deref() == Some(context),
            None => false,
        };
        if !has_routines && group.iter().zip(&contexts).all(is_current) {
            return None;
        }
        let task = |(&id, context): (&StatementId, Context)| {
            let (unit, position) = self.places[id];
            Some(Task { id, syntax: self.units[unit].statements[position].syntax.take()?, context })
        };
        group.iter().zip(contexts).map(task).collect()
    }

    fn context(&self, id: StatementId, group: &[StatementId]) -> Context {
        let similar_names = self.similar_names.get(&id).cloned().unwrap_or_default();
        let mut context = Context { similar_names, ..Context::default() };
        let providers = &self.providers[self.tables.mention_range(id)];
        context.tables.reserve_exact(providers.len());
        for (slot, (&table_id, provider)) in self.tables.mentioned_by(id).iter().zip(providers).enumerate() {
            let table = self.tables.get(table_id);
            let mut schema = None;
            match (provider, &table.catalog) {
                (Some(provider), _) => match group.binary_search(&provider.statement()) {
                    Ok(position) => context.from_cycle.push((slot, position)),
                    Err(_) => schema = self.provided_schema(table_id, provider.statement(), id),
                },
                (None, Ok(None)) if self.statement(id).outline.mentions[slot].lifespan == Some(Lifespan::Doubtful) => {
                    context.doubtful_tables.push(table.node.clone());
                }
                (None, Ok(found)) => schema = found.as_ref().map(|found| found.schema.clone()),
                (None, Err(cause)) => {
                    if self.statement(id).outline.mentions[slot].needs_schema {
                        context.failed_lookups.push((table.node.clone(), cause.clone()));
                    }
                }
            }
            if let Some(Provider::Later(_)) = provider {
                context.defined_later.push(table_id);
            }
            let resolved = ResolvedTable { id: table_id, node: table.node.clone(), parts: table.parts.clone(), schema };
            context.tables.push(resolved);
        }
        context.callees = self.callees(id, &Summaries::new());
        if let Some(&owner) = self.calls.owners.get(&id) {
            let (linked, routine) = (&self.calls.routines[owner], self.calls.routine(owner, self.units));
            let own = OwnRoutine {
                name: linked.name.clone(),
                kind: routine.kind,
                results: [routine.rows, routine.value],
                entry: if linked.is_guarded { Some(routine.entry) } else { None },
                is_called: linked.is_called || matches!(routine.kind, RoutineKind::Trigger(_)),
            };
            context.routine = if routine.kind == RoutineKind::Other { None } else { Some(Box::new(own)) };
        }
        context
    }

    /// `newer` has the summaries that the statement's own cycle has given so far.
    fn callees(&self, id: StatementId, newer: &Summaries) -> Vec<(u32, Vec<Callee>)> {
        let callee = |(routine, positions): &(RoutineId, Vec<usize>)| Callee {
            summary: newer.get(routine).unwrap_or(&self.summaries[*routine]).clone(),
            positions: positions.clone(),
        };
        self.calls.of_statement(id).iter().map(|link| (link.slot, link.callees.iter().map(callee).collect())).collect()
    }

    /// `newer` gives what a statement of the cycle in hand has given so far.
    fn summary<'b>(&'b self, id: RoutineId, newer: &dyn Fn(StatementId) -> Option<&'b Bound>) -> Arc<Summary> {
        let linked = &self.calls.routines[id];
        if !linked.is_called {
            return self.summaries[id].clone();
        }
        let bound = |statement: &StatementId| newer(*statement).or(self.statement(*statement).bound.as_deref());
        let outcomes: Vec<&Outcome> = linked.statements.iter().filter_map(bound).map(|bound| &bound.outcome).collect();
        Arc::new(summarise(self.calls.routine(id, self.units), &linked.name, linked.is_guarded, &outcomes))
    }

    /// Where another project's definition leaves the columns open, a catalog that knows them is the better guide.
    fn provided_schema(&self, table: TableId, provider: StatementId, reader: StatementId) -> Option<Arc<Schema>> {
        let schema = self.statement(provider).bound.as_ref()?.schema(table)?;
        let project = |id: StatementId| &self.units[self.places[id].0].unit.project;
        match self.tables.get(table).found() {
            Some(found) if project(provider) != project(reader) && !schema.is_closed() && found.schema.is_closed() => {
                Some(found.schema.clone())
            }
            _ => Some(schema),
        }
    }

    /// A cycle is bound twice: first to learn what columns it can, then with them.
    fn bind_group(&self, tasks: Vec<Task>, routines: &[RoutineId], serial: usize) -> (Vec<Finished>, Summaries) {
        let is_cycle = !routines.is_empty() || tasks.iter().any(|task| !task.context.from_cycle.is_empty());
        let mut results: Vec<Option<Box<Bound>>> = tasks.iter().map(|_| None).collect();
        let mut summaries = Summaries::new();
        if routines.is_empty() {
            for _ in 0..if is_cycle { 2 } else { 1 } {
                for (position, task) in tasks.iter().enumerate() {
                    results[position] = Some(Box::new(self.bind_within_budget(task, &results, &summaries)));
                }
            }
        } else {
            summaries = self.bind_recursion(&tasks, routines, &mut results);
        }
        let finish = |(task, mut bound): (Task, Box<Bound>)| {
            bound.cycle = is_cycle.then_some(serial);
            if !self.is_lasting {
                return (task.id, None, bound);
            }
            bound.context = Some(Box::new(task.context));
            (task.id, Some(task.syntax), bound)
        };
        (tasks.into_iter().zip(results.into_iter().flatten()).map(finish).collect(), summaries)
    }

    /// Binds a cycle through routines until their summaries stop growing. They start empty.
    fn bind_recursion(&self, tasks: &[Task], routines: &[RoutineId], results: &mut [Option<Box<Bound>>]) -> Summaries {
        let mut summaries = Summaries::new();
        let owner = |position: &usize| self.calls.owners.get(&tasks[*position].id);
        let positions: Vec<usize> = (0..tasks.len()).collect();
        let mut bodies: Vec<&[usize]> = positions.chunk_by(|a, b| owner(a) == owner(b)).collect();
        // What an earlier link bound must not feed this one's first round.
        let unbound = Bound::default();
        for round in 0..MAX_RECURSION_ROUNDS {
            let mut has_grown = round == 0;
            for body in &bodies {
                for &position in *body {
                    results[position] = Some(Box::new(self.bind_within_budget(&tasks[position], results, &summaries)));
                }
                let Some(&routine) = owner(&body[0]).filter(|routine| routines.binary_search(routine).is_ok()) else {
                    continue;
                };
                let newer = |id| {
                    let position = tasks.binary_search_by_key(&id, |task| task.id).ok()?;
                    Some(results[position].as_deref().unwrap_or(&unbound))
                };
                let summary = self.summary(routine, &newer);
                has_grown |= summaries.insert(routine, summary.clone()) != Some(summary);
            }
            if !has_grown {
                return summaries;
            }
            // A long chain then settles in two rounds, whichever way its script lists it.
            bodies.reverse();
        }
        if let Some(first) = &mut results[0] {
            let detail = format!("routines that call one another are followed for {MAX_RECURSION_ROUNDS} rounds");
            first.outcome.problems.push(Problem::new(
                DiagnosticCode::LimitExceeded,
                "a recursion",
                detail,
                first.outcome.at,
            ));
        }
        summaries
    }

    fn bind_within_budget(&self, task: &Task, cycle: &[Option<Box<Bound>>], summaries: &Summaries) -> Bound {
        let Some(budget) = self.budget else { return self.bind_task(task, cycle, summaries) };
        if self.spent.load(Ordering::Relaxed) > budget {
            return Bound::skipped(&task.syntax, &task.context, budget);
        }
        let bound = self.bind_task(task, cycle, summaries);
        let writes = bound.outcome.lineage.writes.iter().chain(&bound.outcome.returned);
        let made: usize = writes.map(|write| write.columns.len() + write.edges.len() + write.row_edges.len()).sum();
        self.spent.fetch_add(made, Ordering::Relaxed);
        bound
    }

    /// `cycle` has what the statements of the task's group have given so far.
    fn bind_task(&self, task: &Task, cycle: &[Option<Box<Bound>>], summaries: &Summaries) -> Bound {
        let unit = &self.units[self.places[task.id].0];
        if task.context.from_cycle.is_empty() && summaries.is_empty() {
            return Bound::new(&task.syntax, unit, &task.context, self.depth);
        }
        let mut context = Context { callees: self.callees(task.id, summaries), ..task.context.clone() };
        for &(slot, position) in &task.context.from_cycle {
            let table = &mut context.tables[slot];
            table.schema = cycle[position].as_ref().and_then(|bound| bound.schema(table.id));
        }
        Bound::new(&task.syntax, unit, &context, self.depth)
    }
}
