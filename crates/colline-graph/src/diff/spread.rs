//! Follows changes downstream in the new graph, column by column.

use std::collections::VecDeque;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};
use serde::Serialize;

use super::{Change, Comparison, Finding, Level};
use crate::resolve::{Aspect, Direction, Point};
use crate::{Category, Job, RequirementKind, Resolver, Subject, Text};

/// Why a table is not as it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// It is new.
    New,
    /// Its own SQL, columns, configuration or data have changed.
    Changed,
    /// One of its columns is computed from one that has changed.
    Values,
    /// Something that has changed decides its rows.
    Rows,
    /// It reads a changed table, in code that could not be read.
    Unread,
    /// It is a view, and its platform drops it along with a table that is built again.
    DroppedView,
}

/// How a change first came to a table.
#[derive(Clone)]
pub(super) struct Cause {
    pub reason: Reason,
    /// The column or the table that it came from.
    pub from: Option<Subject>,
}

/// All that some changes reach.
pub(super) struct Spread<'s, 'g> {
    resolver: &'s Resolver<'g>,
    /// The names of the jobs that may use a column with no edge to show it.
    partly_read: FxHashSet<&'g Text>,
    /// The changed tables, and then those that they reach, nearest first.
    pub tables: IndexMap<Text, Cause, FxBuildHasher>,
    columns: FxHashSet<(Text, Text)>,
    rows: FxHashSet<Text>,
    /// The tables that have any other values or rows.
    touched: FxHashSet<Text>,
    seen: FxHashSet<Point>,
    pending: VecDeque<Point>,
}

impl<'g> Comparison<'g> {
    pub(super) fn spread<'f>(&self, findings: impl Iterator<Item = &'f Finding>) -> Spread<'_, 'g> {
        let diagnostics = self.new.lineage.diagnostics.iter();
        // A field that names a missing column fails alone, and the rest of its view is read in full.
        let lacking = diagnostics.filter(|it| {
            it.category.leaves_code_unread() || (it.category == Category::Unresolved && !self.new.is_in_fields(it))
        });
        let mut spread = Spread {
            resolver: &self.new.resolver,
            partly_read: lacking.flat_map(|diagnostic| &diagnostic.job).collect(),
            tables: IndexMap::default(),
            columns: FxHashSet::default(),
            rows: FxHashSet::default(),
            touched: FxHashSet::default(),
            seen: FxHashSet::default(),
            pending: VecDeque::new(),
        };
        for finding in findings.filter(|finding| !finding.is_incidental) {
            let Some(table) = finding.about.table().filter(|table| self.new.lineage.node(table).is_some()) else {
                continue;
            };
            // A remark on code that was read in full, which has not itself changed anything.
            if finding.change == Change::Unanalysed && finding.level == Level::Additive {
                continue;
            }
            let reason = if self.old.lineage.node(table).is_some() { Reason::Changed } else { Reason::New };
            spread.note(table, reason, None);
            if finding.level == Level::Values && self.new.index().writers(table).iter().any(|job| job.expands) {
                spread.start(table, Aspect::Rows);
            }
            match finding.about.column() {
                Some(column) => spread.start(table, Aspect::of_column(column)),
                None if finding.level == Level::Values => spread.start(table, Aspect::Rows),
                None => {}
            }
        }
        while let Some(point) = spread.pending.pop_front() {
            spread.follow(&point);
        }
        spread
    }
}

impl<'g> Spread<'_, 'g> {
    pub(super) fn has_rows(&self, table: &Text) -> bool {
        self.rows.contains(table)
    }

    pub(super) fn has_column(&self, table: &Text, column: &Text) -> bool {
        self.rows.contains(table) || self.columns.contains(&(table.clone(), column.to_lowercase().into()))
    }

    pub(super) fn note(&mut self, table: &Text, reason: Reason, from: Option<Subject>) {
        if !self.tables.contains_key(table) {
            self.tables.insert(table.clone(), Cause { reason, from });
        }
    }

    /// Changed rows reach every reader, so they also stand for a change in all of a table.
    fn start(&mut self, table: &Text, aspect: Aspect) {
        if let Some(dataset) = self.resolver.dataset(table) {
            self.reach(self.resolver.start(dataset, aspect, Direction::Downstream));
        }
    }

    fn reach(&mut self, point: Point) {
        if self.seen.insert(point.clone()) {
            self.pending.push_back(point);
        }
    }

    fn change_outputs(&mut self, job: &Job, reason: Reason, from: &Subject) {
        for output in &job.outputs {
            self.note(output, reason, Some(from.clone()));
            self.start(output, Aspect::Rows);
        }
    }

    fn follow(&mut self, point: &Point) {
        let resolver = self.resolver;
        let from = resolver.subject(point);
        if point.aspect == Aspect::Order {
            return;
        }
        if self.touched.insert(from.table.clone()) {
            let whole = Subject::table(&from.table);
            for job in resolver.index.readers(&from.table) {
                if self.partly_read.contains(&job.name) {
                    self.change_outputs(job, Reason::Unread, &whole);
                }
            }
        }
        match &from.column {
            Some(column) => self.follow_implied_rows(point, &from, column),
            None => _ = self.rows.insert(from.table.clone()),
        }
        for hop in resolver.hops(point, Direction::Downstream) {
            if hop.flow.is_some() {
                let reason = if hop.to.aspect.is_values() { Reason::Values } else { Reason::Rows };
                self.note(resolver.id(hop.to.dataset), reason, Some(resolver.exact_subject(point)));
            }
            self.reach(hop.to);
        }
        // Any field can decide how many elements an array has, whichever of them the job goes on to read.
        for hop in resolver.whole_hops(&point.with_aspect(point.aspect.whole()), Direction::Downstream) {
            if let Some(job) = hop.flow.and_then(|flow| flow.job).filter(|job| job.expands) {
                self.change_outputs(job, Reason::Rows, &from);
            }
        }
    }

    /// The rows that a column decides with no row edge: as a `unique_key`, or as an array that is only unnested.
    fn follow_implied_rows(&mut self, point: &Point, from: &Subject, column: &Text) {
        let resolver = self.resolver;
        self.columns.insert((from.table.clone(), column.to_lowercase().into()));
        let required = resolver.node(point.dataset).map_or(&[][..], |node| node.requirements());
        if required.iter().any(|it| it.kind == RequirementKind::Rows && it.column.eq_ignore_ascii_case(column)) {
            self.start(&from.table, Aspect::Rows);
        }
        for job in resolver.jobs_mentioning(point.dataset, column).iter().filter(|job| job.expands) {
            self.change_outputs(job, Reason::Rows, from);
        }
    }
}
