//! Names the jobs. A job is named after its task or its output, with `#2`, `#3`… after the first of that name.

use colline_graph::{Text, marker};
use rustc_hash::FxHashMap;

use super::nodes::VARIABLE_PREFIX;
use super::outcome::Outcome;
use super::outline::Naming;
use super::parsed::ParsedUnit;
use crate::parse::CONDITION;
use crate::plan::Dataset;

pub(super) struct JobName {
    base: Text,
    /// Its place among the jobs that have this base, from 1.
    number: usize,
}

impl JobName {
    fn new(base: Text) -> Self {
        Self { base, number: 1 }
    }

    pub(super) fn text(&self) -> Text {
        if self.number == 1 { self.base.clone() } else { format!("{}#{}", self.base, self.number).into() }
    }
}

/// A unit whose job gets another number counts as changed.
pub(super) fn name_jobs(units: &mut [ParsedUnit]) {
    let mut counts: FxHashMap<Text, usize> = FxHashMap::with_capacity_and_hasher(units.len(), Default::default());
    for unit in units {
        if unit.is_changed {
            unit.find_jobs();
        }
        let of_statements = unit.statements.iter_mut().filter_map(|statement| statement.job.as_mut());
        for job in of_statements.chain(&mut unit.stand_in_job) {
            let count = counts.entry(job.base.clone()).or_default();
            *count += 1;
            unit.is_changed |= job.number != *count;
            job.number = *count;
        }
    }
}

impl ParsedUnit {
    fn find_jobs(&mut self) {
        for statement in &mut self.statements {
            let base = statement.bound.as_ref().and_then(|bound| base_name(&bound.outcome, &self.naming));
            statement.job = base.map(JobName::new);
        }
        if self.unit.is_history() {
            self.name_logged_jobs();
        }
        if let Some((_, later)) = self.two_runs() {
            self.statements[later].job = None;
        }
        self.stand_in_job = match self.declared_tables.first() {
            Some((_, node)) if self.model_statement().is_none() => {
                Some(JobName::new(self.naming.without_namespace(node)))
            }
            _ => None,
        };
    }

    /// A logged job is named after its query's shape.
    fn name_logged_jobs(&mut self) {
        let mut last_start = None;
        let mut number = 0;
        for position in 0..self.statements.len() {
            let statement = &self.statements[position];
            let (Some(_), Some(bound)) = (&statement.job, &statement.bound) else { continue };
            let Some(query) = self.logged_query(bound.outcome.at) else { continue };
            number = if last_start.replace(query.start) == Some(query.start) { number + 1 } else { 1 };
            self.statements[position].job = Some(JobName::new(query.job_name(number)));
        }
    }

    /// The position of the statement whose job builds the unit's model.
    pub(super) fn model_statement(&self) -> Option<usize> {
        let (model, _) = self.declared_tables.first()?;
        let is_model = |dataset: &Dataset| matches!(dataset, Dataset::Table(id, _) if id == model);
        let mut with_jobs = self.outcomes().filter(|(position, _)| self.statements[*position].job.is_some());
        let (position, _) =
            with_jobs.find(|(_, outcome)| outcome.lineage.writes.iter().any(|write| is_model(&write.target)))?;
        Some(position)
    }

    pub(super) fn job_names(&self) -> impl Iterator<Item = Text> {
        let of_statements = self.statements.iter().filter_map(|statement| statement.job.as_ref());
        of_statements.chain(&self.stand_in_job).map(JobName::text)
    }
}

/// The id of a dataset's node. A variable has none that is shown.
pub(super) fn shown_id(dataset: &Dataset) -> Option<Text> {
    match dataset {
        Dataset::Table(_, node) | Dataset::Result(node) => Some(node.clone()),
        Dataset::Files(_) => Some(marker::FILE.into()),
        Dataset::Variable(_) => None,
    }
}

/// A statement that reads and writes nothing but variables has a job that is hidden with them, unless it calls a routine
/// or names a field.
fn base_name(outcome: &Outcome, naming: &Naming) -> Option<Text> {
    let lineage = &outcome.lineage;
    let output = lineage.writes.iter().find_map(|write| shown_id(&write.target));
    if let (None, Some(dependent)) = (&output, &outcome.dependent)
        && !(lineage.mentions.is_empty() && outcome.problems.is_empty() && outcome.calls.is_empty())
    {
        return Some(naming.without_namespace(dependent));
    }
    let reads_table = lineage.inputs.iter().any(|input| shown_id(input).is_some());
    if output.is_none() && !reads_table && outcome.calls.is_empty() && lineage.mentions.is_empty() {
        let moves_values = !lineage.writes.is_empty() && !lineage.inputs.is_empty();
        return if moves_values { Some(VARIABLE_PREFIX.into()) } else { None };
    }
    let output = output.map(|id| naming.without_namespace(&id));
    let callee = outcome.calls.first().map(|(routine, _)| naming.without_namespace(routine));
    Some(outcome.task.clone().or(output).or(outcome.variable.clone()).or(callee).unwrap_or(CONDITION.into()))
}
