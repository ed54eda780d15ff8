//! Which triggers a statement fires, and how many routines have run before it.

use colline_graph::Text;
use rustc_hash::FxHashMap;

use super::outcome::Outcome;
use crate::plan::Dataset;
use crate::schema::TableId;
use crate::syntax::{Events, RoutineKind};

/// The name and the events of each table's triggers.
#[derive(Clone)]
pub(super) struct Triggers(FxHashMap<TableId, Vec<(Text, Events)>>);

impl Triggers {
    /// Those that these statements are the bodies of.
    pub(super) fn of<'o>(outcomes: impl Iterator<Item = &'o Outcome>) -> Self {
        let mut by_table: FxHashMap<TableId, Vec<(Text, Events)>> = FxHashMap::default();
        for outcome in outcomes {
            if let (Some(routine), Some(table)) = (&outcome.routine, outcome.trigger_table)
                && let RoutineKind::Trigger(events) = routine.kind
            {
                let triggers = by_table.entry(table).or_default();
                if triggers.last().is_none_or(|(last, _)| *last != routine.name) {
                    triggers.push((routine.name.clone(), events));
                }
            }
        }
        Self(by_table)
    }

    pub(super) fn fired_by<'t>(&'t self, outcome: &'t Outcome) -> impl Iterator<Item = &'t Text> {
        let writes = if self.0.is_empty() { &[][..] } else { &outcome.lineage.writes };
        let triggers = writes.iter().filter_map(|write| match &write.target {
            Dataset::Table(table, _) => self.0.get(table),
            _ => None,
        });
        triggers.flatten().filter(|(_, events)| events.overlap(outcome.events)).map(|(name, _)| name)
    }
}

/// How many routines each routine of a script, and the script itself, has run so far.
#[derive(Default)]
pub(super) struct CallCounts(FxHashMap<u32, u32>);

impl CallCounts {
    /// Counts those of the next statement, and gives how many have run when it reads its tables.
    pub(super) fn count(&mut self, outcome: &Outcome, triggers: &Triggers) -> u32 {
        let fires = triggers.fired_by(outcome).next().is_some();
        if outcome.calls.is_empty() && self.0.is_empty() && !fires {
            return 0;
        }
        let count = self.0.entry(outcome.flow.routine).or_default();
        let before_reads = *count + u32::from(!outcome.calls.is_empty());
        *count = before_reads + u32::from(fires);
        before_reads
    }
}
