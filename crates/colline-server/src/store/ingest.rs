//! Merges events into the tables.

use std::collections::{BTreeMap, BTreeSet};

use colline_events::{Batch, Entity, Event, Interpreter, Key, Run, RunState, Slot};
use colline_graph::Identity;
use colline_graph::openlineage::Naming;

use super::schema::{self, DATASETS, EVENTS, HISTORY, JOBS, LINKS, RUNS, SLOTS, SYMLINKS, VERSIONS};
use super::session::Table;
use super::{Session, Stored, Value};

/// How many events are merged at a time, which bounds the memory that a large request takes.
const STEP_EVENTS: usize = 500;

/// PostgreSQL cannot index much more.
const MAX_FOLDED_BYTES: usize = 2_000;

pub(super) type Rows = BTreeSet<Vec<Value>>;

pub(super) fn ingest(session: &mut dyn Session, mut events: Vec<Event>, interpreter: &mut Interpreter) -> Stored<()> {
    interpreter.naming = schema::naming(session)?;
    events.sort_unstable_by_key(|event| (event.time, event.digest));
    events.dedup_by_key(|event| event.digest);
    while !events.is_empty() {
        let mut step: Vec<Event> = events.drain(..events.len().min(STEP_EVENTS)).collect();
        let row = |event: &mut Event| {
            let (space, run) = (Value::space(event.namespace()), Key(event.run_id().unwrap_or_default()));
            vec![
                event.time.into(),
                event.digest.into(),
                space,
                run.into(),
                std::mem::take(&mut event.text).into_bytes().into(),
            ]
        };
        session.put(&EVENTS, step.iter_mut().map(row).collect())?;
        derive(session, step, interpreter)?;
    }
    Ok(())
}

pub(super) fn derive(session: &mut dyn Session, events: Vec<Event>, interpreter: &mut Interpreter) -> Stored<()> {
    let mut batch = Batch::default();
    events.into_iter().for_each(|event| batch.add(event, interpreter));
    save_runs(session, &mut batch.runs)?;
    save_slots(session, batch.slots(interpreter))?;
    save_jobs(session, batch.jobs)?;
    save_datasets(session, batch.datasets, &interpreter.naming)
}

/// Makes the rows that some states had into those that they have now.
pub(super) fn replace(session: &mut dyn Session, table: &Table, before: &Rows, after: &Rows) -> Stored<()> {
    let kept: BTreeSet<&[Value]> = after.iter().map(|row| &row[..table.key.len()]).collect();
    let mut gone = before.iter().map(|row| &row[..table.key.len()]).filter(|key| !kept.contains(key));
    gone.try_for_each(|key| session.delete(table, key))?;
    session.put(table, after.difference(before).cloned().collect())
}

fn save_runs(session: &mut dyn Session, runs: &mut BTreeMap<Key, Run>) -> Stored<()> {
    let ids: BTreeSet<Key> = runs.values().map(|run| Key(run.id)).collect();
    let (mut history, mut versions) = (Rows::new(), Rows::new());
    for stored in session.states::<Run>(RUNS.name, "id", &Vec::from_iter(ids))? {
        if let Some(run) = runs.get_mut(&stored.key()) {
            history.insert(history_row(&stored));
            versions.extend(version_rows(&stored));
            run.merge(stored);
        }
    }
    replace(session, &HISTORY, &history, &runs.values().map(history_row).collect())?;
    replace(session, &VERSIONS, &versions, &runs.values().flat_map(version_rows).collect())?;
    let row = |run: &Run| {
        Ok(vec![Key(run.id).into(), Key::of_name(&run.job).into(), run.updated.into(), serde_json::to_vec(run)?.into()])
    };
    session.put(&RUNS, runs.values().map(row).collect::<Stored<_>>()?)
}

pub(super) fn history_row(run: &Run) -> Vec<Value> {
    let key = [Key::of_name(&run.job).into(), run.created.into(), Key(run.id).into()];
    key.into_iter()
        .chain([run.updated.into(), (run.state() as i64).into(), run.started.into(), run.ended().into()])
        .collect()
}

pub(super) fn version_rows(run: &Run) -> impl Iterator<Item = Vec<Value>> {
    run.outputs().filter(|_| run.state() == RunState::Completed).map(|(output, _)| {
        vec![Key::of_name(output).into(), run.ended().into(), Key(run.id).into(), Key::of_name(&run.job).into()]
    })
}

pub(crate) fn version_id(dataset: Key, run: Key, job: Key) -> uuid::Uuid {
    Key::of(&[dataset.bytes(), run.bytes(), job.bytes()]).to_version()
}

pub(super) fn link_rows(slot: &Slot) -> Vec<Vec<Value>> {
    let Some(flow) = slot.flow(None) else { return Vec::new() };
    let ends = flow.inputs.iter().map(|input| (input, 0)).chain(flow.output.iter().map(|output| (output, 1)));
    let (key, owner) = (slot.key(), slot.owner());
    ends.map(|(dataset, is_output)| vec![Key::of_name(dataset).into(), is_output.into(), key.into(), owner.into()])
        .collect()
}

fn save_slots(session: &mut dyn Session, mut slots: BTreeMap<Key, Slot>) -> Stored<()> {
    let mut links = Rows::new();
    for stored in session.states::<Slot>(SLOTS.name, "key", &Vec::from_iter(slots.keys().copied()))? {
        links.extend(link_rows(&stored));
        slots.entry(stored.key()).and_modify(|slot| slot.merge(stored));
    }
    replace(session, &LINKS, &links, &slots.values().flat_map(link_rows).collect())?;
    let row = |(key, slot): (&Key, &Slot)| {
        Ok(vec![(*key).into(), slot.owner().into(), slot.updated().into(), serde_json::to_vec(slot)?.into()])
    };
    session.put(&SLOTS, slots.iter().map(row).collect::<Stored<_>>()?)
}

/// As Marquez names a job: after its parent, unless its own name already starts so.
pub(crate) fn full_job_name(job: &Entity) -> String {
    let own = &job.identity.name;
    match job.parent().map(|parent| format!("{}.", parent.name)) {
        Some(prefix) if !own.starts_with(&prefix) => prefix + own,
        _ => own.to_string(),
    }
}

fn entity_row(key: Key, entity: &Entity, name: &str) -> Stored<Vec<Value>> {
    let (namespace, mut folded) = (entity.identity.namespace.as_str(), name.to_lowercase().into_bytes());
    folded.truncate(MAX_FOLDED_BYTES);
    let names = [key.into(), Value::space(namespace), namespace.into(), folded.into()];
    Ok(names
        .into_iter()
        .chain([entity.created.into(), entity.updated.into(), serde_json::to_vec(entity)?.into()])
        .collect())
}

fn save_jobs(session: &mut dyn Session, mut jobs: BTreeMap<Key, Entity>) -> Stored<()> {
    for stored in session.states::<Entity>(JOBS.name, "key", &Vec::from_iter(jobs.keys().copied()))? {
        jobs.entry(Key::of_name(&stored.identity)).and_modify(|job| job.merge(stored));
    }
    session.put(&JOBS, jobs.iter().map(|(key, job)| entity_row(*key, job, &full_job_name(job))).collect::<Stored<_>>()?)
}

pub(super) fn symlink_rows(dataset: &Entity, naming: &Naming) -> Vec<Vec<Value>> {
    let own = Key::of_name(&dataset.identity);
    let both_ways = |other: &Identity| [[own, Key::of_name(other), own], [Key::of_name(other), own, own]];
    dataset.facets.symlinks(naming).iter().flat_map(both_ways).map(|row| row.map(Value::from).into()).collect()
}

fn save_datasets(session: &mut dyn Session, mut datasets: BTreeMap<Key, Entity>, naming: &Naming) -> Stored<()> {
    let mut symlinks = Rows::new();
    for stored in session.states::<Entity>(DATASETS.name, "key", &Vec::from_iter(datasets.keys().copied()))? {
        symlinks.extend(symlink_rows(&stored, naming));
        datasets.entry(Key::of_name(&stored.identity)).and_modify(|dataset| dataset.merge(stored));
    }
    replace(session, &SYMLINKS, &symlinks, &datasets.values().flat_map(|own| symlink_rows(own, naming)).collect())?;
    session.put(
        &DATASETS,
        datasets.iter().map(|(key, own)| entity_row(*key, own, &own.identity.name)).collect::<Stored<_>>()?,
    )
}
