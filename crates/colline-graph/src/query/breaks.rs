//! The statements that fail when a table or a column is dropped.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::{Direction, Place};
use crate::resolve::{Aspect, Carrier, DatasetId, Point};
use crate::{FieldPath, Job, Position, Resolver, RowKind, Subject, Text, marker};

/// The statements that were found, by the table that each writes and by its job's name.
#[derive(Default)]
struct Breaks<'g> {
    places: BTreeMap<(Text, Option<Text>), Place>,
    /// The routines that those are in.
    routines: Vec<&'g Text>,
    /// The views that those define.
    views: Vec<&'g Text>,
    /// The uses in routines that never name the column, and so may only be given its value by a caller.
    passed: Vec<Use<'g>>,
}

/// One statement's use of a column.
struct Use<'g> {
    target: &'g Text,
    job: Option<&'g Job>,
    at: Option<Position>,
    usage: &'static str,
}

impl<'g> Breaks<'g> {
    fn add(&mut self, table: &Text, job: Option<&'g Job>, at: Option<Position>, usage: &'static str) {
        let routine = job.and_then(|job| job.routine.as_ref());
        self.routines.extend(routine);
        self.views.extend(job.iter().filter(|job| job.view).flat_map(|job| &job.outputs));
        let table = routine.filter(|_| *table == marker::RESULT).unwrap_or(table);
        let found = Place::new(Subject::table(table), job, at);
        let place = self.places.entry((table.clone(), found.job.clone())).or_insert_with(|| found.clone());
        let is_earlier =
            place.line_column.is_none() || (found.line, found.line_column) < (place.line, place.line_column);
        if at.is_some() && is_earlier {
            place.line = found.line;
            place.line_column = found.line_column;
        }
        place.uses.insert(usage);
    }

    /// A routine can have several jobs for one place, as its instances do, and that is listed once.
    fn into_places(self) -> Vec<Place> {
        let mut seen = FxHashSet::default();
        let mut places: Vec<Place> = self.places.into_values().collect();
        let is_in_database = |place: &Place| place.file.as_ref().is_some_and(|file| file.starts_with(marker::DATABASE));
        let in_code = places.iter().filter(|place| !is_in_database(place) && place.executions.is_none());
        let in_code: FxHashSet<Text> = in_code.map(|place| place.subject.table.clone()).collect();
        // A view that both the code and the database define is mended in the code.
        places.retain(|place| {
            !is_in_database(place) || place.routine.is_some() || !in_code.contains(&place.subject.table)
        });
        places.retain(|place| {
            place.routine.is_none()
                || seen.insert((place.subject.table.clone(), place.file.clone(), place.line, place.line_column))
        });
        places
            .chunk_by_mut(|a, b| a.routine.is_some() && a.subject == b.subject && a.routine == b.routine)
            .for_each(|of_routine| of_routine.sort_by_key(|place| (place.line, place.line_column)));
        places
    }
}

/// What a report calls a job by: the table that it writes, or else its routine.
pub(super) fn output_of(job: &Job) -> &Text {
    let table = job.outputs.iter().find(|table| job.routine.is_none() || **table != marker::RESULT);
    table.or(job.routine.as_ref()).unwrap_or(&job.name)
}

impl<'g> Resolver<'g> {
    /// The statements that name the subject. A star takes a column without naming it, so then its copy's are meant too.
    /// So are the calls of a routine that has such a statement.
    pub fn breaking(&self, subject: &Subject) -> Vec<Place> {
        self.breaking_within(subject, &mut { usize::MAX })
    }

    /// As [`breaking`](Self::breaking), for a caller that asks about every column. Each hop from a copy takes one from
    /// `hops_left`, and with none left copies are not followed.
    pub fn breaking_within(&self, subject: &Subject, hops_left: &mut usize) -> Vec<Place> {
        self.breaks(subject, hops_left).into_places()
    }

    /// What breaks, and then what fails only because it reads a view that does, or calls what reads one.
    pub(super) fn breaking_and_failing(&self, subject: &Subject) -> (Vec<Place>, Vec<Place>) {
        let mut breaks = self.breaks(subject, &mut { usize::MAX });
        let mut failing = Breaks { views: std::mem::take(&mut breaks.views), ..Breaks::default() };
        let (mut seen_views, mut seen_routines) = (FxHashSet::default(), FxHashSet::default());
        while let Some(view) = failing.views.pop() {
            if seen_views.insert(view) {
                self.add_readers(view, &mut failing);
                self.add_callers(&mut seen_routines, &mut failing);
            }
        }
        failing.places.retain(|key, _| !breaks.places.contains_key(key));
        (breaks.into_places(), failing.into_places())
    }

    /// One step of that: what reads a view, and what calls a routine that does.
    pub fn failing_with(&self, view: &Text) -> Vec<Place> {
        let mut failing = Breaks::default();
        self.add_readers(view, &mut failing);
        self.add_callers(&mut FxHashSet::default(), &mut failing);
        failing.into_places()
    }

    /// Adds the calls of the routines that have been found, but for those of `seen`.
    fn add_callers(&self, seen: &mut FxHashSet<&'g Text>, breaks: &mut Breaks<'g>) {
        for (job, call) in self.callers_of(std::mem::take(&mut breaks.routines), seen) {
            breaks.add(output_of(job), Some(job), call.at, "call");
        }
    }

    fn breaks(&self, subject: &Subject, hops_left: &mut usize) -> Breaks<'g> {
        let mut breaks = Breaks::default();
        match (self.dataset(&subject.table), &subject.column) {
            (Some(dataset), Some(column)) if let Some(field) = &subject.field => {
                let aspect = Aspect::of_column(column).with_field(field.clone());
                self.add_field_namers(self.start(dataset, aspect, Direction::Downstream), &mut breaks);
            }
            (Some(dataset), Some(column)) => {
                self.add_namers(
                    self.start(dataset, Aspect::of_column(column), Direction::Downstream),
                    hops_left,
                    &mut breaks,
                );
                self.add_writers(dataset, column, &mut breaks);
            }
            (Some(_), None) => self.add_readers(&subject.table, &mut breaks),
            (None, _) => {}
        }
        for table in self.index.referrers(&subject.table, subject.column.as_ref()) {
            breaks.add(table, self.index.writers(table).first().copied(), None, "foreign_key");
        }
        let mut broken_routines = FxHashSet::default();
        self.add_callers(&mut broken_routines, &mut breaks);
        self.add_unexplained_uses(&mut broken_routines, &mut breaks);
        breaks
    }

    /// A routine does not break because its caller reads the column for an argument or a condition. If no caller
    /// breaks, the column must reach it in another way, and it is listed to be safe.
    fn add_unexplained_uses(&self, broken_routines: &mut FxHashSet<&'g Text>, breaks: &mut Breaks<'g>) {
        let outside_routines = breaks.places.values().filter(|place| place.routine.is_none());
        let broken_files: FxHashSet<Option<Text>> = outside_routines.map(|place| place.file.clone()).collect();
        let is_broken = |job: &Job| match &job.routine {
            Some(routine) => broken_routines.contains(routine),
            None => broken_files.contains(&job.file),
        };
        let mut has_broken_caller = FxHashMap::default();
        for Use { target, job, at, usage } in std::mem::take(&mut breaks.passed) {
            let Some(routine) = job.and_then(|job| job.routine.as_ref()) else { continue };
            let is_explained = *has_broken_caller.entry(routine).or_insert_with(|| {
                self.callers_of(vec![routine], &mut FxHashSet::default()).iter().any(|(caller, _)| is_broken(caller))
            });
            if !is_explained {
                breaks.add(target, job, at, usage);
            }
        }
        self.add_callers(broken_routines, breaks);
    }

    /// Whether the job is in a routine none of whose statements names the column.
    fn is_only_passed(&self, job: Option<&Job>, table: &str, column: &str) -> bool {
        let names_it = |job: &Job| {
            let mut of_table = job.reads.iter().filter(|used| used.table == table);
            of_table.any(|used| used.columns.iter().any(|(name, _)| name.eq_ignore_ascii_case(column)))
        };
        let Some((job, routine)) = job.and_then(|job| Some((job, job.routine.as_ref()?))) else { return false };
        !names_it(job) && !self.index.statements_of(routine).iter().any(|other| names_it(other))
    }

    fn add_readers(&self, table: &Text, breaks: &mut Breaks<'g>) {
        for job in self.index.readers(table).iter().filter(|job| !job.outputs.contains(table)) {
            breaks.add(output_of(job), Some(job), job.place_of_read(table, None), "input");
        }
        for job in self.index.writers(table).iter().filter(|job| job.is_logged() && job.amends) {
            breaks.add(table, Some(job), None, "write");
        }
        let value_targets = self.index.edges_from_table(table).iter().map(|edge| &edge.target);
        let row_targets = self.index.row_edges_from_table(table).iter().map(|edge| &edge.target);
        for target in value_targets.chain(row_targets).filter(|target| self.index.writers(target).is_empty()) {
            breaks.add(target, None, None, "input");
        }
    }

    /// Follows a column through the stars that copy it, and adds each statement that names it or a copy.
    fn add_namers(&self, start: Point, hops_left: &mut usize, breaks: &mut Breaks<'g>) {
        let Some(column) = start.aspect.column() else { return };
        let first_table = start.dataset;
        let mut lost: IndexSet<Point, FxBuildHasher> = IndexSet::from_iter([start]);
        let mut tables = FxHashSet::default();
        let mut next = 0;
        while let Some(point) = lost.get_index(next).cloned() {
            next += 1;
            let table = self.node_id(point.dataset);
            let is_copy = point.dataset != first_table;
            if is_copy && *hops_left == 0 {
                continue;
            }
            let hops = self.whole_hops(&point, Direction::Downstream);
            if is_copy {
                *hops_left = hops_left.saturating_sub(hops.len());
            }
            for hop in hops {
                let job = hop.flow.and_then(|flow| flow.job);
                let at = || job?.place_of_read(table, Some(&column));
                let mut add = |target: &'g Text, usage| {
                    if self.is_only_passed(job, table, &column) {
                        breaks.passed.push(Use { target, job, at: at(), usage });
                    } else {
                        breaks.add(target, job, at(), usage);
                    }
                };
                let is_copied_unnamed = match hop.flow.map(|flow| flow.carrier) {
                    None => true,
                    Some(Carrier::Values { write, .. }) if write.by_star || write.source_column == marker::STAR => true,
                    Some(Carrier::Values { write, .. }) if write.target_column != marker::DELETION => {
                        add(&write.target, "value");
                        false
                    }
                    Some(Carrier::Rows { write, .. }) if write.source_column != marker::STAR => {
                        for kind in write.kinds.iter().filter(|kind| **kind != RowKind::Compared) {
                            add(&write.target, kind.as_str());
                        }
                        false
                    }
                    Some(_) => false,
                };
                if is_copied_unnamed && hop.to.aspect == point.aspect {
                    lost.insert(hop.to);
                }
            }
            if tables.insert(point.dataset) {
                if let Some(node) = self.node(point.dataset)
                    && node.requirements().iter().any(|required| required.column.eq_ignore_ascii_case(&column))
                {
                    breaks.add(&node.id, self.index.main_writer(table), None, "setting");
                }
                for job in self.jobs_mentioning(point.dataset, &column) {
                    let at = job.place_of_read(table, Some(&column)).or_else(|| job.place_of_write(table, &column));
                    breaks.add(output_of(job), Some(job), at, "mention");
                }
            }
        }
    }

    /// Follows a field through whatever hands on the value around it, and adds each statement whose path leads through it.
    fn add_field_namers(&self, start: Point, breaks: &mut Breaks<'g>) {
        let mut lost: IndexSet<Point, FxBuildHasher> = IndexSet::from_iter([start]);
        let mut next = 0;
        while let Some(point) = lost.get_index(next).cloned() {
            next += 1;
            let Aspect::Field(column, field) = &point.aspect else { continue };
            let table = self.node_id(point.dataset);
            let names_it =
                |read: &FieldPath| read.overlaps(field) && (read == field || !read.holds(field) || field.holds(read));
            for hop in self.hops(&point, Direction::Downstream) {
                let job = hop.flow.and_then(|flow| flow.job);
                let at = job.and_then(|job| job.place_of_read(table, Some(column)));
                match hop.flow.map(|flow| flow.carrier) {
                    Some(Carrier::Values { write, .. }) if write.fields.iter().any(|link| names_it(&link.source)) => {
                        breaks.add(&write.target, job, at, "value");
                    }
                    Some(Carrier::Rows { write, .. }) if write.fields.iter().any(names_it) => {
                        write.kinds.iter().for_each(|kind| breaks.add(&write.target, job, at, kind.as_str()));
                    }
                    Some(Carrier::Values { write, .. }) if !write.field_links().iter().any(|link| link.keeps_shape) => {
                    }
                    _ => _ = lost.insert(hop.to),
                }
            }
            // The graph does not say which part of a column a mention is of.
            for job in self.jobs_mentioning(point.dataset, column) {
                breaks.add(output_of(job), Some(job), job.place_of_read(table, Some(column)), "mention");
            }
        }
    }

    /// An INSERT or an UPDATE names the column that it writes, in a table that another statement made.
    fn add_writers(&self, dataset: DatasetId, column: &Text, breaks: &mut Breaks<'g>) {
        for flow in self.flows_into_column(dataset, column) {
            if let (Some(write), Some(job)) = (flow.value_write(), flow.job)
                && job.amends
                && !write.by_star
            {
                breaks.add(&write.target, Some(job), job.place_of_write(&write.target, column), "write");
            }
        }
    }
}
