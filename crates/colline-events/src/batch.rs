//! What some events add up to.

use std::collections::{BTreeMap, BTreeSet};

use colline_graph::openlineage::Naming;
use colline_graph::openlineage::model::{
    ColumnLineage, Deletion, EXPORT_INTEGRATION, ExtractionError, Facet, JobLineage, JobType, Schema, Sql, Symlinks,
};
use colline_graph::{Diagnostic, DiagnosticCode, Identity};

use crate::analyses::Analyses;
use crate::columns::{Stated, stated};
use crate::entity::COLUMN_FACETS;
use crate::event::{Named, RawFacets, Transition};
use crate::facets::Stamp;
use crate::report::{Place, Report, Use};
use crate::slot::Write;
use crate::sql::Statement;
use crate::{Entity, Event, Facets, Key, Run, RunState, Slot, published};

/// Past this many pairs of an input and an output, a run's outputs do not each list its inputs.
const MAX_PAIRS: usize = 10_000;

/// How many of a run's extraction errors are read. The tracker lists no more.
pub const MAX_EXTRACTION_ERRORS: usize = 100;

/// What is needed to understand events.
#[derive(Default)]
pub struct Interpreter {
    pub naming: Naming,
    pub(crate) analyses: Analyses,
}

#[derive(Default)]
pub struct Batch {
    pub runs: BTreeMap<Key, Run>,
    /// What events of no run say of jobs.
    declared_jobs: BTreeMap<Key, Entity>,
    pub datasets: BTreeMap<Key, Entity>,
    /// By the digest of their event. Each is whole, and so is never merged with another.
    declarations: BTreeMap<Key, Declaration>,
}

struct Declaration {
    job: Option<Identity>,
    job_facets: Facets,
    report: Report,
}

fn merge_into<T>(all: &mut BTreeMap<Key, T>, key: Key, state: T, merge: fn(&mut T, T)) {
    match all.get_mut(&key) {
        Some(known) => merge(known, state),
        None => drop(all.insert(key, state)),
    }
}

fn is_snapshot(job_facets: &Facets) -> bool {
    let pattern = job_facets.get::<JobType>().and_then(|job_type| job_type.emission_pattern);
    pattern.is_some_and(|pattern| pattern.event_content_mode == "COMPLETE_SNAPSHOT")
}

/// Whether `export openlineage` made the job. Even its runs only declare what code says.
fn is_export(job_facets: &Facets) -> bool {
    job_facets.get::<JobType>().and_then(|job_type| job_type.integration).is_some_and(|name| name == EXPORT_INTEGRATION)
}

/// What a run or a declaration reports, and of which job.
struct Account<'b> {
    key: Key,
    /// By the name that its events give.
    job: Option<&'b Identity>,
    qualified_job: Option<Identity>,
    job_facets: &'b Facets,
    run_facets: Option<&'b Facets>,
    report: &'b Report,
    is_declared: bool,
}

impl Batch {
    pub fn add(&mut self, event: Event, interpreter: &mut Interpreter) {
        self.add_from(event, None, interpreter);
    }

    pub(crate) fn add_from(&mut self, mut event: Event, place: Option<Place>, interpreter: &mut Interpreter) {
        if self.add_deletion(&event, &interpreter.naming) {
            return;
        }
        let stamp = event.stamp();
        let job_lineage = event.take_job_lineage();
        let Event { digest, time, transition, run, job, inputs, outputs, .. } = event;
        let (job, job_facets) = job.map(|job| (job.identity, Facets::deletable(job.facets, stamp))).unzip();
        let job_facets = job_facets.unwrap_or_default();
        let is_last = run.is_none() || matches!(transition, Transition::To(state) if state > RunState::Running);
        let is_remark = transition == Transition::Other && outputs.is_empty();
        let mut report = Report {
            snapshot: if is_snapshot(&job_facets) && !is_remark { Some(stamp) } else { None },
            time: if is_remark && run.is_some() { None } else { Some(time) },
            has_completed: transition == Transition::To(RunState::Completed),
            place: place.map(|place| (stamp, place)),
            ..Report::default()
        };
        let naming = &interpreter.naming;
        let is_export = is_export(&job_facets);
        for mut input in inputs {
            // An export knows only those of a source's columns that its code uses, so that schema must not pass for whole.
            if is_export {
                input.facets.remove(Schema::KEY);
            }
            let (dataset, used) = self.add_dataset(input, stamp, false, naming);
            Use { facets: used.facets.only(&[Schema::KEY, Symlinks::KEY]), ..used }.add_to(&mut report.inputs, dataset);
        }
        for output in outputs {
            let (dataset, used) = self.add_dataset(output, stamp, run.is_some() && !is_export, naming);
            used.add_to(&mut report.outputs, dataset);
        }
        for (dataset, facet) in job_lineage {
            let facets = Facets::deletable(RawFacets::from([(JobLineage::KEY.into(), facet)]), stamp);
            Use { named: stamp, facets, facets_of_use: Facets::default() }
                .add_to(&mut report.outputs, naming.apply(dataset));
        }
        let all_stated = report.outputs.values().filter_map(|used| stated(&used.facets, naming).ok());
        let sources = all_stated.flat_map(|stated| {
            stated.inputs.into_iter().flatten().chain(stated.links.into_iter().map(|link| link.source))
        });
        for source in sources.collect::<BTreeSet<Identity>>() {
            merge_into(
                &mut self.datasets,
                Key::of_name(&source),
                Entity::new(source, time, Facets::default()),
                Entity::merge,
            );
        }
        if is_last
            && report.outputs.is_empty()
            && let Some(statement) = Statement::of(&job_facets, &report, naming)
        {
            let job = job.as_ref().map(Key::of_name).unwrap_or_default();
            report.implied_outputs = interpreter.analyses.of(job, statement, naming).targets.clone();
        }

        if let Some(((id, facets), job)) = run.zip(job.clone()) {
            let run = Run::new(id, job, (transition, time), [Facets::lasting(facets, stamp), job_facets], report);
            return merge_into(&mut self.runs, run.key(), run, Run::merge);
        }
        if let Some(job) = &job {
            let entity = Entity::new(job.clone(), time, job_facets.clone());
            merge_into(&mut self.declared_jobs, Key::of_name(job), entity, Entity::merge);
        }
        self.declarations.insert(digest, Declaration { job, job_facets, report });
    }

    /// Says whether the event deletes a job or a dataset.
    fn add_deletion(&mut self, event: &Event, naming: &Naming) -> bool {
        let Some(named) = event.job.iter().chain(&event.outputs).next() else { return false };
        if event.run.is_some() || !named.facets.contains_key(Deletion::KEY) {
            return false;
        }
        let (entities, name) = match event.job {
            Some(_) => (&mut self.declared_jobs, named.identity.clone()),
            None => (&mut self.datasets, naming.apply(named.identity.clone())),
        };
        let entity = Entity { deleted: Some(event.time), ..Entity::new(name, event.time, Facets::default()) };
        merge_into(entities, Key::of_name(&entity.identity), entity, Entity::merge);
        true
    }

    fn add_dataset(&mut self, named: Named, stamp: Stamp, is_written: bool, naming: &Naming) -> (Identity, Use) {
        let dataset = naming.apply(named.identity);
        let facets = Facets::deletable(named.facets, stamp);
        let facets_of_use = Facets::lasting(named.facets_of_use, stamp);
        let mut entity = Entity::new(dataset.clone(), stamp.0, facets.clone());
        entity.facets.merge(facets_of_use.clone());
        entity.modified = is_written.then_some(stamp.0);
        merge_into(&mut self.datasets, Key::of_name(&dataset), entity, Entity::merge);
        (dataset, Use { named: stamp, facets, facets_of_use })
    }

    /// Its jobs. A store first merges in what it has of their runs, since any event of a run may name its parent.
    pub fn jobs(&self) -> BTreeMap<Key, Entity> {
        let mut jobs = self.declared_jobs.clone();
        for entity in self.runs.values().map(Run::job_entity) {
            merge_into(&mut jobs, Key::of_name(&entity.identity), entity, Entity::merge);
        }
        jobs
    }

    /// The keys of [`jobs`](Self::jobs).
    pub fn job_keys(&self) -> BTreeSet<Key> {
        let of_runs = self.runs.values().map(|run| Key::of_name(&run.qualified_job()));
        of_runs.chain(self.declared_jobs.keys().copied()).collect()
    }

    fn accounts(&self) -> impl Iterator<Item = Account<'_>> {
        let of_runs = self.runs.iter().map(|(key, run)| Account {
            key: *key,
            job: Some(&run.job),
            qualified_job: Some(run.qualified_job()),
            job_facets: &run.job_facets,
            run_facets: Some(&run.facets),
            report: &run.report,
            is_declared: is_export(&run.job_facets),
        });
        of_runs.chain(self.declarations.iter().map(|(key, declaration)| Account {
            key: *key,
            job: declaration.job.as_ref(),
            qualified_job: declaration.job.clone(),
            job_facets: &declaration.job_facets,
            run_facets: None,
            report: &declaration.report,
            is_declared: true,
        }))
    }

    /// The keys that [`slots`](Self::slots) could have, found without any analysis.
    pub fn slot_keys(&self) -> BTreeSet<Key> {
        let mut keys = BTreeSet::new();
        for Account { qualified_job, report, .. } in self.accounts() {
            let outputs = report.outputs.keys().chain(&report.implied_outputs).map(Some).chain([None]);
            keys.extend(outputs.map(|output| Slot::key_of(qualified_job.as_ref(), output)));
        }
        keys
    }

    /// The lineage of its runs and declarations. A store first merges in what it has of those runs.
    pub fn slots(&self, interpreter: &mut Interpreter) -> BTreeMap<Key, Slot> {
        let mut slots = BTreeMap::new();
        for account in self.accounts() {
            for (output, write) in interpreter.writes(&account) {
                if account.job.is_some() || (output.is_some() && write.described.is_some()) {
                    let mut slot = Slot::new(account.qualified_job.clone(), output, write);
                    if account.job != account.qualified_job.as_ref() {
                        slot.own_name = account.job.map(|job| job.name.clone());
                    }
                    merge_into(&mut slots, slot.key(), slot, Slot::merge);
                }
            }
        }
        slots
    }
}

impl Interpreter {
    /// One for each output, and one with none for all that is read.
    fn writes(&mut self, account: &Account) -> Vec<(Option<Identity>, Write)> {
        let Account { key, job_facets, report, is_declared, .. } = *account;
        let job = account.job.map(Key::of_name).unwrap_or_default();
        let inputs: Vec<Identity> = report.current(&report.inputs).map(|(input, _)| input.clone()).collect();
        let new_write = |described: Option<Stamp>, inputs| Write {
            rank: (!report.inputs.is_empty() || described.is_some(), report.time, key),
            is_declared,
            has_completed: report.has_completed,
            described,
            is_withdrawn: false,
            inputs,
            links: Vec::new(),
            problems: Vec::new(),
            published: None,
            computation: None,
            place: report.place.clone().map(|(_, place)| place),
        };
        let mut writes = vec![(None, new_write(None, Some(inputs.clone())))];
        let all: BTreeSet<&Identity> = report.outputs.keys().chain(&report.implied_outputs).collect();
        let current: BTreeSet<&Identity> = report.current(&report.outputs).map(|(output, _)| output).collect();
        let lists_inputs = all.len() == 1 || all.len() * inputs.len() <= MAX_PAIRS;
        let no_facets = Facets::default();
        let mut analysis = None;
        for output in all {
            let facets = report.outputs.get(output).map_or(&no_facets, |used| &used.facets);
            let of_facets = COLUMN_FACETS.iter().filter_map(|name| facets.stamp(name)).max();
            let mut write = new_write(of_facets.max(job_facets.stamp(Sql::KEY)), lists_inputs.then(|| inputs.clone()));
            write.is_withdrawn = !report.outputs.is_empty() && !current.contains(output);
            let invalid =
                |cause| Diagnostic::of(DiagnosticCode::InvalidEvent, format!("a facet of {output}")).with_detail(cause);
            let Stated { inputs: exact, mut links } = stated(facets, &self.naming).unwrap_or_else(|cause| {
                write.problems.push(invalid(cause));
                Stated::default()
            });
            match published::read_facet(output, facets, &mut links, &self.naming) {
                Ok(contents) => (write.published, write.computation) = (contents.part, contents.computation),
                Err(cause) => write.problems.push(invalid(cause)),
            }
            let is_deleted = facets.stamp(ColumnLineage::KEY).is_some() && facets.raw(ColumnLineage::KEY).is_none();
            if links.is_empty() && exact.is_none() && !is_deleted && !write.is_withdrawn {
                let analyse =
                    || Some(self.analyses.of(job, Statement::of(job_facets, report, &self.naming)?, &self.naming));
                if let Some(found) = analysis.get_or_insert_with(analyse) {
                    write.links = found.links.get(output).cloned().unwrap_or_default();
                    write.problems.extend(found.problems.iter().cloned());
                }
            } else {
                write.links = links;
                write.inputs = exact.map(Vec::from_iter).or(write.inputs);
            }
            writes.push((Some(output.clone()), write));
        }
        drop_inputs_made_from_output(&mut writes);
        if let Some(facet) = account.run_facets.and_then(Facets::get) {
            self.add_extraction_errors(facet, &mut writes);
        }
        writes
    }

    /// Gives each write the diagnostics that colline's tracker reported for its output.
    fn add_extraction_errors(&self, facet: ExtractionError, writes: &mut [(Option<Identity>, Write)]) {
        for error in facet.errors.into_iter().take(MAX_EXTRACTION_ERRORS) {
            let Some(diagnostic) = error.diagnostic else { continue };
            let touched: BTreeSet<Identity> =
                error.outputs.into_iter().map(|output| self.naming.apply(output)).collect();
            for (output, write) in writes.iter_mut() {
                if touched.is_empty() || output.as_ref().is_some_and(|output| touched.contains(output)) {
                    write.problems.push(diagnostic.clone());
                }
            }
        }
    }
}

/// Every input is taken to feed every output, but not one that the run's own links make from that output.
fn drop_inputs_made_from_output(writes: &mut [(Option<Identity>, Write)]) {
    let listed = writes.iter().filter(|(_, write)| write.inputs.as_ref().is_some_and(|inputs| !inputs.is_empty()));
    // The first is of no output, and it takes two outputs to make a cycle.
    if listed.count() < 3 {
        return;
    }
    let mut made_from: BTreeMap<Identity, BTreeSet<Identity>> = BTreeMap::new();
    for (output, write) in writes.iter() {
        let inputs = write.inputs.as_deref().unwrap_or_default();
        let Some(output) = output.as_ref().filter(|output| inputs.binary_search(output).is_ok()) else { continue };
        for link in &write.links {
            made_from.entry(link.source.clone()).or_default().insert(output.clone());
        }
    }
    for (output, write) in writes {
        let (Some(output), Some(inputs)) = (output.as_ref(), &mut write.inputs) else { continue };
        let mut later = BTreeSet::new();
        let mut pending = vec![output];
        while let Some(source) = pending.pop() {
            pending.extend(made_from.get(source).into_iter().flatten().filter(|made| later.insert(*made)));
        }
        let is_linked = |input: &Identity| write.links.iter().any(|link| link.source == *input);
        inputs.retain(|input| input == output || !later.contains(input) || is_linked(input));
    }
}
