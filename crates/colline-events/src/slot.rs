//! The runs that a job's lineage for one output stands on.

use std::sync::Arc;

use colline_graph::openlineage::model::Computation;
use colline_graph::{Diagnostic, DiagnosticCode, Identity, Provenance, Text};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::facets::Stamp;
use crate::report::Place;
use crate::{Entity, Flow, Key, Link, Time};

/// With no output it holds what the job reads, and with no job what events of the dataset alone say.
#[derive(Serialize, Deserialize)]
pub struct Slot {
    pub job: Option<Identity>,
    pub output: Option<Identity>,
    /// The job's name in its events, if its parent's name was put in front of that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) own_name: Option<Text>,
    writes: Vec<Write>,
}

/// What one run, or one declaration, says feeds the output. More events of a run can only raise its rank and set more of
/// its flags, so one that is dropped for another is never needed again unless it is offered again.
#[derive(Serialize, Deserialize)]
pub(crate) struct Write {
    /// Whether it names any source, its time, and its run.
    pub rank: (bool, Option<Time>, Key),
    pub is_declared: bool,
    pub has_completed: bool,
    /// When it last spoke of columns, by a facet or by SQL.
    pub described: Option<Stamp>,
    /// It named the output once, and no longer does.
    pub is_withdrawn: bool,
    /// With none, they are all that the job reads. That keeps a run with thousands of each from listing every pair.
    pub inputs: Option<Vec<Identity>>,
    pub links: Vec<Link>,
    pub problems: Vec<Diagnostic>,
    /// The output's `colline_lineage` facet.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub published: Option<Arc<RawValue>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub computation: Option<Computation>,
    #[serde(skip)]
    pub place: Option<Place>,
}

impl Slot {
    pub(crate) fn new(job: Option<Identity>, output: Option<Identity>, write: Write) -> Self {
        Self { job, output, own_name: None, writes: vec![write] }
    }

    pub(crate) fn key_of(job: Option<&Identity>, output: Option<&Identity>) -> Key {
        let [job, output] = [job, output].map(|name| name.map(Key::of_name).unwrap_or_default());
        Key::of(&[job.bytes(), output.bytes()])
    }

    pub fn key(&self) -> Key {
        Self::key_of(self.job.as_ref(), self.output.as_ref())
    }

    pub(crate) fn owner_of(job: Option<&Identity>, output: Option<&Identity>) -> Key {
        job.map_or_else(|| Self::key_of(job, output), Key::of_name)
    }

    /// The key of its job or, if it has none, its own.
    pub fn owner(&self) -> Key {
        Self::owner_of(self.job.as_ref(), self.output.as_ref())
    }

    pub fn updated(&self) -> Time {
        self.writes.iter().filter_map(|write| write.rank.1).max().unwrap_or_default()
    }

    /// Forgets what runs have said, so that those can be added again. Says whether anything is left.
    pub fn keep_declared(&mut self) -> bool {
        self.writes.retain(|write| write.is_declared);
        !self.writes.is_empty()
    }

    /// Where both have a run, this one's account of it is the fuller.
    pub fn merge(&mut self, earlier: Self) {
        self.own_name = self.own_name.take().max(earlier.own_name);
        let own: Vec<Key> = self.writes.iter().map(|write| write.rank.2).collect();
        self.writes.extend(earlier.writes.into_iter().filter(|write| !own.contains(&write.rank.2)));
        self.writes.sort_by_key(|write| write.rank);
        let kept = [true, false].into_iter().flat_map(|is_declared| self.latest(is_declared)).flatten();
        let kept: Vec<Key> = kept.map(|write| write.rank.2).collect();
        self.writes.retain(|write| kept.contains(&write.rank.2));
    }

    /// The latest of all, the latest that completed, and the latest that spoke of columns.
    fn latest(&self, is_declared: bool) -> [Option<&Write>; 3] {
        let tests: [fn(&Write) -> bool; 3] = [|_| true, |own| own.has_completed, |own| own.described.is_some()];
        tests.map(|test| self.writes.iter().rfind(|write| write.is_declared == is_declared && test(write)))
    }

    /// A run that is under way, or that failed, adds to the last that completed. `output` is the dataset's own state.
    pub fn flow(&self, output: Option<&Entity>) -> Option<Flow> {
        let (mut flow, mut is_alive) = (Flow::new(self.job.clone(), self.output.clone()), false);
        let cleared = output.and_then(|output| output.cleared);
        for (is_declared, provenance) in [(true, Provenance::Declared), (false, Provenance::Observed)] {
            let [last, completed, described] = self.latest(is_declared);
            let mut heads: Vec<&Write> = [completed, last].into_iter().flatten().collect();
            heads.dedup_by_key(|write| write.rank);
            if last.is_none_or(|last| last.is_withdrawn) {
                continue;
            }
            heads.retain(|write| !write.is_withdrawn);
            is_alive = true;
            if is_declared {
                let current = described.filter(|write| !write.is_withdrawn && write.described > cleared);
                flow.published = current.and_then(|write| write.published.clone());
            } else {
                flow.is_observed = true;
            }
            let reads = |write: &Write, source: &Identity| {
                write.inputs.as_ref().is_none_or(|all| all.binary_search(source).is_ok())
            };
            let older = described.filter(|own| !own.is_withdrawn && heads.iter().all(|head| head.rank != own.rank));
            for write in heads.iter().copied().chain(older).filter(|write| write.described > cleared) {
                // A later run may have stopped reading a table, though it said nothing of columns.
                let holds =
                    |link: &&Link| !reads(write, &link.source) || heads.iter().any(|head| reads(head, &link.source));
                flow.links.extend(write.links.iter().filter(holds).map(|link| Link { provenance, ..link.clone() }));
                // Formulas are those of the latest run that spoke of columns, and only while all of its links hold.
                if described.is_some_and(|latest| latest.rank == write.rank)
                    && write.links.iter().all(|link| holds(&link))
                {
                    flow.computation = write.computation.clone().or(flow.computation.take());
                }
            }
            for write in &heads {
                flow.reads_all |= write.inputs.is_none();
                flow.inputs.extend(write.inputs.iter().flatten().cloned());
            }
            flow.problems.extend(described.or(last).iter().flat_map(|write| &write.problems).cloned());
            if described.zip(last).is_some_and(|(described, last)| described.rank != last.rank) {
                let unknown = last.iter().flat_map(|write| &write.problems);
                flow.problems
                    .extend(unknown.filter(|problem| problem.code == Some(DiagnosticCode::UnknownOperation)).cloned());
            }
            flow.place = last.and_then(|write| write.place.clone());
        }
        flow.own_name.clone_from(&self.own_name);
        flow.updated = self.updated();
        flow.inputs.extend(flow.links.iter().map(|link| link.source.clone()));
        (is_alive && (flow.job.is_some() || !flow.inputs.is_empty())).then_some(flow)
    }
}
