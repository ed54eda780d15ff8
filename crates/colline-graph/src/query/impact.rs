//! What a change to a table or a column does downstream.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use serde::Serialize;

use super::breaks::output_of;
use super::reach::drop_fields_of_wholes;
use super::{Direction, Gaps, Via};
use crate::resolve::{Aspect, Route};
use crate::{Exposure, Job, Lineage, Position, Resolver, Subject, Test, Text, marker};

/// What breaks if a table or a column is dropped, and what changes with it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Impact {
    /// What was asked about.
    pub subject: Subject,
    /// The statements that fail if it is dropped, each at the place where it first names it.
    pub breaks: Vec<Place>,
    /// The statements that need no change, and fail until a view that they read is mended.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub also_fail: Vec<Place>,
    /// The columns whose values follow from its values, each at the place where it is computed.
    pub values_change: Vec<Place>,
    /// The tables whose rows, or their order, follow from them.
    pub rows_change: Vec<Place>,
    /// The statements that read it or a changed table, and whose code could not be read, as a Python model's cannot.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub may_use: Vec<Place>,
    /// The logged queries that do not fail, and whose results change.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub results_change: Vec<Place>,
    /// The dbt tests on any of those.
    pub tests: Vec<Test>,
    /// The exposures that read any of those.
    pub exposures: Vec<Exposure>,
    /// Why the answer may be incomplete.
    #[serde(flatten)]
    pub gaps: Gaps,
}

/// A table or a column, and a place in the statement that writes it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Place {
    /// The table or the column.
    #[serde(flatten)]
    pub subject: Subject,
    /// How a statement that breaks uses the name: as a `value`, in a kind of clause, as a `mention`, as an `input`, as
    /// the column that it is to `write`, as what its `foreign_key` refers to, in a dbt `setting` or contract, or through a `call` of a routine that breaks.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub uses: BTreeSet<&'static str>,
    /// The name of the statement's job.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job: Option<Text>,
    /// The procedure, function or trigger that the statement is in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub routine: Option<Text>,
    /// The relative path of the statement's file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<Text>,
    /// The line of the reference or the expression. Where the graph lacks that, it is the statement's first line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// The column in that line, in characters from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line_column: Option<u32>,
    /// For a statement of query history, how many logged queries have its shape.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub executions: Option<u64>,
    /// When the last of those started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_executed: Option<Text>,
}

impl Place {
    pub(super) fn new(subject: Subject, job: Option<&Job>, at: Option<Position>) -> Self {
        Self {
            subject,
            uses: BTreeSet::new(),
            job: job.map(|job| job.name.clone()),
            routine: job.and_then(|job| job.routine.clone()),
            file: job.and_then(|job| job.file.clone()),
            line: at.map(|at| at.line).or(job.and_then(|job| job.line)),
            line_column: at.map(|at| at.column),
            executions: job.map(|job| job.executions).filter(|count| *count > 0),
            last_executed: job.and_then(|job| job.last_executed.clone()),
        }
    }
}

impl Resolver<'_> {
    /// The places of a table's [`unread_readers`](Self::unread_readers).
    pub fn may_use(&self, table: &str) -> Vec<Place> {
        let place = |job| Place::new(Subject::table(output_of(job)), Some(job), None);
        self.unread_readers(table).into_iter().map(place).collect()
    }
}

/// What breaks if the subject is dropped, and what changes with it.
pub fn impact(lineage: &Lineage, subject: &Subject) -> Impact {
    let resolver = Resolver::new(lineage);
    let starts = resolver.starts(subject, Direction::Downstream, Via::Rows);
    let reached = resolver.walk(starts, Route::new(Direction::Downstream, Via::Rows));

    // Going down, no path leads from rows back to values, so each column here is reached by values alone.
    let mut values: BTreeMap<Subject, (u32, Place)> = BTreeMap::new();
    let mut rows: IndexMap<Text, Place> = IndexMap::new();
    for (point, arrival) in reached.iter().filter(|(_, arrival)| arrival.depth > 0) {
        let Some((flow, from)) = arrival.by else { continue };
        let changed = resolver.exact_subject(point);
        if subject.holds(&changed) {
            continue;
        }
        if let Some(column) = &changed.column {
            let at = flow.job.and_then(|job| job.place_of_write(resolver.node_id(flow.target), column));
            let place = || (arrival.depth, Place::new(changed.clone(), flow.job, at));
            let known = values.entry(changed.clone()).or_insert_with(place);
            known.0 = known.0.min(arrival.depth);
        } else {
            let read = reached.get_index(from).map_or(&Aspect::Rows, |(point, _)| &point.aspect).column();
            let at = flow.job.and_then(|job| job.place_of_read(resolver.node_id(flow.source), read.as_deref()));
            rows.entry(changed.table.clone()).or_insert_with(|| Place::new(changed, flow.job, at));
        }
    }
    drop_fields_of_wholes(&mut values, |_| ());
    let changed_columns: BTreeSet<_> = values.keys().map(|changed| (&changed.table, changed.column.as_ref())).collect();
    let (breaks, also_fail) = resolver.breaking_and_failing(subject);

    let mut tables: BTreeSet<&Text> = BTreeSet::from([&subject.table]);
    tables.extend(values.keys().map(|column| &column.table));
    tables.extend(rows.keys());
    tables.extend(breaks.iter().chain(&also_fail).map(|place| &place.subject.table));
    let mut may_use: Vec<Place> = tables.iter().flat_map(|table| resolver.may_use(table)).collect();
    may_use.sort_by(|a, b| a.job.cmp(&b.job));
    may_use.dedup();
    let is_changed = |table: &Text, column: &Text| {
        let is_subject = *table == subject.table && subject.column.as_ref().is_none_or(|asked| asked == column);
        is_subject || rows.contains_key(table) || changed_columns.contains(&(table, Some(column)))
    };
    let failing: BTreeSet<&Text> = breaks.iter().chain(&also_fail).flat_map(|place| &place.job).collect();
    let reads_change = |(table, columns): (&Text, BTreeSet<&Text>)| {
        let reads_all = columns.iter().any(|column| **column == marker::STAR);
        let has_changed_column = *table == subject.table || values.keys().any(|changed| changed.table == *table);
        rows.contains_key(table) || (reads_all && has_changed_column) || columns.iter().any(|it| is_changed(table, it))
    };
    let mut results_change = Vec::new();
    for job in lineage.jobs.iter().filter(|job| job.is_logged() && job.outputs.is_empty()) {
        let is_near = job.tables_read().any(|table| tables.contains(table)) && !failing.contains(&job.name);
        if is_near && resolver.columns_read_by(job).into_iter().any(reads_change) {
            results_change.push(Place::new(Subject::table(&job.name), Some(job), None));
        }
    }
    let is_reached = |test: &&Test| test.is_reached(|table| tables.contains(table), is_changed);
    let tests = lineage.tests.iter().filter(is_reached).cloned().collect();
    // A field that breaks fails alone. Any other fault, or code that was not read, can take a whole view with it.
    let is_of_field = |place: &&Place| place.uses.iter().all(|usage| *usage == "value");
    let failing = breaks.iter().filter(|place| !is_of_field(place)).chain(&also_fail).chain(&may_use);
    let failing: BTreeSet<&Text> = failing.map(|place| &place.subject.table).collect();
    let is_lost = |table: &Text, column: &Text| is_changed(table, column) || failing.contains(table);
    let is_exposed = |exposure: &&Exposure| exposure.is_reached(|table| tables.contains(table), is_lost);
    let exposures = lineage.exposures.iter().filter(is_exposed).cloned().collect();

    let mut gaps = resolver.gaps(Direction::Downstream, reached.keys().map(|point| point.dataset));
    gaps.notes.extend(resolver.assumption(subject));
    gaps.notes.extend(resolver.lack_of_rows());
    if lineage.jobs.is_empty() {
        gaps.notes
            .push("the document has no jobs, so it does not hold files, lines, or names that feed no edge".into());
    }
    if breaks.is_empty() && values.is_empty() && rows.is_empty() && may_use.is_empty() && results_change.is_empty() {
        gaps.notes.push(resolver.searched());
    }
    let mut by_depth: Vec<(u32, Place)> = values.into_values().collect();
    by_depth.sort_by_key(|(depth, _)| *depth);
    Impact {
        subject: subject.clone(),
        breaks,
        also_fail,
        values_change: by_depth.into_iter().map(|(_, place)| place).collect(),
        rows_change: rows.into_values().collect(),
        may_use,
        results_change,
        tests,
        exposures,
        gaps,
    }
}
