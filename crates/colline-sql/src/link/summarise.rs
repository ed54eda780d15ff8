//! Works out a routine's summary, by following its variables through its statements in order.

use colline_graph::{Text, marker};
use rustc_hash::FxHashMap;

use super::outcome::Outcome;
use crate::derive::WriteLineage;
use crate::limits::{MAX_RECURSION_ROUNDS, MAX_SUMMARY_ORIGINS};
use crate::name::Name;
use crate::plan::{Dataset, Mode};
use crate::summary::{Decision, Holding, Origins, Source, Summary, Way, add_origin, position_column, whole_column};
use crate::syntax::{Given, Routine, RoutineKind};

struct Summariser<'r> {
    routine: &'r Routine,
    /// What each of its own variables and table variables holds so far.
    holdings: FxHashMap<Dataset, Holding>,
    is_passed: Vec<bool>,
    has_effects: bool,
    is_cut: bool,
}

/// `outcomes` are those of its statements. With `is_guarded`, those read the conditions of its calls.
pub(super) fn summarise(routine: &Routine, name: &Text, is_guarded: bool, outcomes: &[&Outcome]) -> Summary {
    let mut summariser = Summariser {
        routine,
        holdings: FxHashMap::default(),
        // A routine inside this one may do anything with a parameter that it sees.
        is_passed: routine.parameters.iter().map(|it| routine.locals.binary_search(&it.variable).is_err()).collect(),
        has_effects: false,
        is_cut: false,
    };
    for (position, parameter) in routine.parameters.iter().enumerate().filter(|(_, parameter)| parameter.takes) {
        let mut holding = Holding::default();
        let star = Name::star().text;
        holding
            .columns
            .insert(star.clone(), Origins::from_iter([(Source::Parameter(position, star), Way::unchanged())]));
        summariser.holdings.insert(Dataset::Variable(parameter.variable), holding);
    }
    for run in outcomes.chunk_by(|a, b| a.flow.in_loop.is_some() && a.flow.in_loop == b.flow.in_loop) {
        if run[0].flow.in_loop.is_some() {
            summariser.follow_loop(run);
        } else {
            summariser.follow(run[0]);
        }
    }
    summariser.finish(name, is_guarded, outcomes)
}

/// Whether a dataset is T-SQL's table variable of this name, which an id can follow with its script's.
fn is_table_variable(dataset: &Dataset, name: &str) -> bool {
    let Dataset::Table(_, node) = dataset else { return false };
    let own = node.rsplit_once("/@").map_or(node.as_str(), |(namespace, _)| &node[namespace.len() + 1..]);
    own.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('@'))
}

impl Summariser<'_> {
    /// A value can take one turn of the loop for each assignment that it passes backwards.
    fn follow_loop(&mut self, statements: &[&Outcome]) {
        for _ in 0..MAX_RECURSION_ROUNDS {
            let mut has_grown = false;
            for outcome in statements {
                has_grown |= self.follow(outcome);
            }
            if !has_grown {
                return;
            }
        }
        self.is_cut = true;
    }

    /// Gives whether any variable has come to hold more.
    fn follow(&mut self, outcome: &Outcome) -> bool {
        let writes = || outcome.lineage.writes.iter().chain(&outcome.returned);
        let written: Vec<Holding> = writes().map(|write| self.written_by(write, outcome)).collect();
        for (dataset, column) in &outcome.lineage.mentions {
            if let Some(holding) = self.holdings.get(dataset) {
                let named = Holding {
                    columns: [(column.clone(), holding.origins(column))].into_iter().collect(),
                    ..Holding::default()
                };
                self.note_passed(&named);
            }
        }
        let mut has_grown = false;
        for (write, holding) in writes().zip(written) {
            let creates_table_variable = write.mode == Mode::Replace
                && matches!(&write.target, Dataset::Table(_, node) if node.starts_with('@') || node.contains("/@"));
            let is_own = match &write.target {
                _ if write.mode == Mode::Passed => false,
                Dataset::Variable(variable) => self.routine.locals.binary_search(variable).is_ok(),
                table => creates_table_variable || self.holdings.contains_key(table),
            };
            // A table variable is in the graph, and so takes the arguments as any table does.
            let is_shown = !matches!(write.target, Dataset::Variable(_));
            if (!is_own || is_shown) && !(write.target.is_result() && self.routine.is_function()) {
                self.has_effects = true;
                self.note_passed(&holding);
            }
            if is_own {
                has_grown |=
                    self.assign(&write.target, holding, write.mode == Mode::Replace && !outcome.flow.conditional);
            }
        }
        has_grown
    }

    fn assign(&mut self, target: &Dataset, holding: Holding, replaces: bool) -> bool {
        let known = self.holdings.entry(target.clone()).or_default();
        let before = std::mem::take(known);
        if !replaces {
            known.clone_from(&before);
        }
        known.absorb(&holding);
        for origins in known.columns.values_mut() {
            self.is_cut |= origins.len() > MAX_SUMMARY_ORIGINS;
            origins.truncate(MAX_SUMMARY_ORIGINS);
        }
        self.is_cut |= known.deciders.len().max(known.datasets.len()) > MAX_SUMMARY_ORIGINS;
        known.deciders.truncate(MAX_SUMMARY_ORIGINS);
        known.datasets.truncate(MAX_SUMMARY_ORIGINS);
        *known != before
    }

    fn note_passed(&mut self, holding: &Holding) {
        for source in holding.columns.values().flat_map(Origins::keys).chain(holding.deciders.keys()) {
            if let Source::Parameter(position, _) = source {
                self.is_passed[*position] = true;
            }
        }
    }

    fn is_own_variable(&self, dataset: &Dataset) -> bool {
        matches!(dataset, Dataset::Variable(variable) if self.routine.locals.binary_search(variable).is_ok())
    }

    fn origins(&self, dataset: &Dataset, column: &Text) -> Origins {
        let mut origins = self.holdings.get(dataset).map(|holding| holding.origins(column)).unwrap_or_default();
        let is_outside = match dataset {
            Dataset::Variable(_) => !self.is_own_variable(dataset) && !self.holdings.contains_key(dataset),
            _ => !self.holdings.contains_key(dataset),
        };
        if is_outside {
            origins.insert(Source::Stored(dataset.clone(), column.clone()), Way::unchanged());
        }
        origins
    }

    fn written_by(&self, write: &WriteLineage, outcome: &Outcome) -> Holding {
        let mut holding = Holding::default();
        holding.columns.extend(write.columns.iter().map(|name| (name.clone(), Origins::default())));
        for (reading, edge) in write.edges.iter().filter(|(_, edge)| edge.target_column != marker::DELETION) {
            let mut read = vec![(edge.target_column.clone(), edge.source_column.clone())];
            // A star over a variable takes its named columns along.
            if edge.source_column == marker::STAR
                && let Some(held) = self.holdings.get(&reading.dataset)
            {
                for name in held.columns.keys().filter(|name| **name != marker::STAR) {
                    match edge.target_column == marker::STAR {
                        true if write.columns.contains(name) => {}
                        true => read.push((name.clone(), name.clone())),
                        false => read.push((edge.target_column.clone(), name.clone())),
                    }
                }
            }
            for (target, source) in read {
                let known = holding.columns.entry(target).or_default();
                for (source, way) in self.origins(&reading.dataset, &source) {
                    add_origin(known, source, way.then(edge.way()));
                }
            }
        }
        for (reading, edge) in &write.row_edges {
            for (source, way) in self.origins(&reading.dataset, &edge.source_column) {
                let kind = edge.kinds.iter().copied().min().unwrap_or(colline_graph::RowKind::Filter);
                let certainty = way.certainty.max(edge.certainty);
                let decision = || Decision { kind, condition: edge.conditions.first().cloned(), certainty };
                holding.deciders.entry(source).or_insert_with(decision);
            }
        }
        let edges =
            write.edges.iter().map(|(reading, _)| reading).chain(write.row_edges.iter().map(|(reading, _)| reading));
        let tables = outcome.lineage.inputs.iter().filter(|input| !matches!(input, Dataset::Variable(_)));
        let mut seen = rustc_hash::FxHashSet::default();
        for dataset in edges.map(|reading| &reading.dataset).chain(tables).filter(|dataset| seen.insert(*dataset)) {
            match self.holdings.get(dataset) {
                Some(held) => holding.absorb_rows(held),
                None if self.is_own_variable(dataset) => {}
                None => _ = holding.datasets.insert(dataset.clone()),
            }
        }
        holding
    }

    fn held(&self, variable: crate::syntax::VariableId) -> Holding {
        self.holdings.get(&Dataset::Variable(variable)).cloned().unwrap_or_default()
    }

    fn finish(self, name: &Text, is_guarded: bool, outcomes: &[&Outcome]) -> Summary {
        let routine = self.routine;
        let tables = || outcomes.iter().flat_map(|outcome| &outcome.lineage.reads).map(|read| &read.reading.dataset);
        let mut summary = Summary {
            name: name.clone(),
            parameters: routine.parameters.clone(),
            are_pasted: routine
                .instance
                .iter()
                .flat_map(|it| &it.arguments)
                .map(|given| *given != Given::Unknown)
                .collect(),
            columns: routine.columns.clone(),
            is_opaque: !routine.has_body,
            is_aggregate: routine.kind == RoutineKind::Aggregate,
            rows: self.held(routine.rows),
            value: self.held(routine.value),
            entry: Some(routine.entry).filter(|_| is_guarded && self.has_effects),
            is_cut: self.is_cut,
            ..Summary::default()
        };
        for (position, parameter) in routine.parameters.iter().enumerate() {
            if parameter.is_table {
                let table = tables().find(|table| is_table_variable(table, &parameter.name));
                summary.passed.extend(table.map(|table| (position, table.clone())));
            } else if self.is_passed[position] && parameter.takes {
                summary.passed.push((position, Dataset::Variable(parameter.variable)));
            }
            if parameter.gives {
                summary.outputs.push((position, self.output(position)));
            }
        }
        if let Some(name) = &routine.result_table {
            let mut written = outcomes.iter().flat_map(|outcome| &outcome.lineage.writes).map(|write| &write.target);
            let table = written.find(|table| is_table_variable(table, name)).and_then(|table| self.holdings.get(table));
            summary.rows = table.cloned().unwrap_or_default();
        }
        if routine.is_function()
            && summary.outputs.iter().any(|(position, _)| !routine.parameters[*position].name.is_empty())
            && !routine.returns_own_value
        {
            add_outputs_to_result(&mut summary);
        }
        summary
    }

    /// What an OUT parameter holds at the end. One that a routine inside this one sees is read from the graph.
    fn output(&self, position: usize) -> Holding {
        let variable = self.routine.parameters[position].variable;
        let mut holding = self.held(variable);
        if self.routine.locals.binary_search(&variable).is_err() {
            let source = Source::Stored(Dataset::Variable(variable), Name::star().text);
            add_origin(holding.columns.entry(Name::star().text).or_default(), source, Way::unchanged());
        }
        holding
    }
}

/// The result of a function that has OUT parameters is those.
fn add_outputs_to_result(summary: &mut Summary) {
    let mut result = Holding::default();
    let mut names = Vec::new();
    for (number, (position, holding)) in (1..).zip(&summary.outputs) {
        let name = &summary.parameters[*position].name;
        names.push(Name::loose(name));
        for (source, way) in holding.origins(&whole_column()) {
            for column in [position_column(number), whole_column()] {
                add_origin(result.columns.entry(column).or_default(), source.clone(), way);
            }
        }
        result.absorb_rows(holding);
    }
    summary.rows.absorb(&result);
    summary.value.absorb(&result);
    if summary.columns.is_empty() {
        summary.columns = names;
    }
}
