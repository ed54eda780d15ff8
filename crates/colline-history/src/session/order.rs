//! Puts a session's queries in the order in which they ran.

use colline_sql::TableAction;
use rustc_hash::FxHashSet;

use super::Event;
use crate::record::Record;
use crate::shapes::as_logged;

/// Of more queries that started at one time, the order in the log is kept.
const MAX_TIED_QUERIES: usize = 100;

/// Sorts by time. Where times are equal, the log's own order counts, whether it starts with the earliest or the latest.
/// Gives whether the log is in neither order.
pub(super) fn sort(records: &mut [Record]) -> bool {
    let key = |record: &Record| (record.time, record.sequence);
    // Unless every query has a time, the times cannot order them.
    if records.iter().any(|record| record.time.is_none()) {
        records.sort_by_key(|record| record.sequence);
        return false;
    }
    if records.is_sorted_by_key(key) {
        return false;
    }
    records.reverse();
    let is_shuffled = !records.is_sorted_by_key(key);
    records.sort_by_key(key);
    is_shuffled
}

/// What a query does to a temporary table, in the order in which those things are usually done.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Clears,
    Creates,
    Fills,
    Reads,
    Drops,
}

/// Where queries have one time, and the log's order says nothing or cannot be right, makes each table before it is read.
pub(super) fn settle_ties(events: &mut [Event], is_shuffled: bool) {
    let is_tied = |a: &Event, b: &Event| {
        a.record.time.is_some() && (a.record.time, a.record.sequence) == (b.record.time, b.record.sequence)
    };
    if !events.windows(2).any(|pair| is_tied(&pair[0], &pair[1])) {
        return;
    }
    let mut created: FxHashSet<String> = FxHashSet::default();
    for tied in events.chunk_by_mut(is_tied) {
        let mut stages: Vec<Vec<(String, Stage)>> = tied.iter().map(stages_of).collect();
        let creations = stages.iter().flatten().filter(|(_, stage)| *stage == Stage::Creates);
        let created_here: FxHashSet<String> = creations.map(|(table, _)| table.clone()).collect();
        let mut is_impossible = false;
        for of_event in &mut stages {
            of_event.retain(|(table, _)| created_here.contains(table) || created.contains(table));
            for (table, stage) in of_event {
                match stage {
                    Stage::Creates => _ = created.insert(table.clone()),
                    // It may as well be the DROP IF EXISTS before the table is made, and then does no harm.
                    Stage::Drops if created_here.contains(table) => *stage = Stage::Clears,
                    _ => is_impossible |= !created.contains(table),
                }
            }
        }
        if (is_shuffled || is_impossible) && tied.len() <= MAX_TIED_QUERIES {
            sort_by_stage(tied, &mut stages);
        }
    }
}

fn stages_of(event: &Event) -> Vec<(String, Stage)> {
    let mut stages = Vec::new();
    for step in &event.outlined.outline.steps {
        let stage = match step.action {
            TableAction::CreatesTemporary | TableAction::CreatesIfAbsent { is_temporary: true } => Stage::Creates,
            TableAction::Writes | TableAction::Alters => Stage::Fills,
            TableAction::Reads => Stage::Reads,
            TableAction::Drops => Stage::Drops,
            _ => continue,
        };
        stages.extend(step.temporary_name.as_ref().map(|name| (as_logged(name, &event.holes).to_lowercase(), stage)));
    }
    stages
}

/// Takes next, each time, the first query that no other one has to come before.
fn sort_by_stage(events: &mut [Event], stages: &mut [Vec<(String, Stage)>]) {
    for next in 0..events.len() {
        let waits_for = |waiting: usize, other: usize| {
            let is_earlier =
                |(table, stage): &(String, Stage)| stages[other].iter().any(|it| it.0 == *table && it.1 < *stage);
            waiting != other && stages[waiting].iter().any(is_earlier)
        };
        let is_ready = |waiting: &usize| !(next..events.len()).any(|other| waits_for(*waiting, other));
        let ready = (next..events.len()).find(is_ready).unwrap_or(next);
        events[next..=ready].rotate_right(1);
        stages[next..=ready].rotate_right(1);
    }
}
