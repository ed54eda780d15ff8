//! `upstream` and `downstream`.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{Direction, Gaps, Index, Via};
use crate::{Certainty, Lineage, Subject, Text, marker};

#[derive(Serialize)]
pub struct Reach {
    pub subject: Subject,
    pub direction: Direction,
    /// Nearest first, and those that values reach before the others.
    pub columns: Vec<Reached>,
    pub tables: Vec<Reached>,
    #[serde(flatten)]
    pub gaps: Gaps,
}

#[derive(Clone, Serialize)]
pub struct Reached {
    #[serde(flatten)]
    pub subject: Subject,
    /// How many edges away it is.
    pub depth: u32,
    pub via: Via,
    /// That of the surest path to it.
    pub certainty: Certainty,
}

/// What lies up or down from the subject, within `depth` edges. With `Via::Rows`, row edges are followed too.
pub fn reach(lineage: &Lineage, subject: &Subject, direction: Direction, via: Via, depth: Option<u32>) -> Reach {
    Index::new(lineage).reach(subject, direction, via, depth)
}

impl Index<'_> {
    pub(super) fn reach(&self, subject: &Subject, direction: Direction, via: Via, depth: Option<u32>) -> Reach {
        let (mut columns, mut tables) = (BTreeMap::new(), BTreeMap::new());
        // Only the jobs of the tables that the walk went on from could have hidden something.
        let mut passed = BTreeSet::from([subject.table.clone()]);
        for via in [Via::Values, Via::Rows].into_iter().filter(|own| *own <= via) {
            for (spot, arrival) in self
                .walk(self.starts(subject), direction, via, depth)
                .into_iter()
                .filter(|(_, arrival)| arrival.depth > 0)
            {
                passed.extend(depth.is_none_or(|most| arrival.depth < most).then(|| spot.table.clone()));
                let is_own_table = spot.table == subject.table;
                let add = |found: &mut BTreeMap<Subject, (Via, u32, Certainty)>, subject| {
                    let own = (via, arrival.depth, arrival.certainty);
                    found.entry(subject).and_modify(|known| *known = own.min(*known)).or_insert(own);
                };
                if spot.column.is_some() && spot.subject() != *subject && !(is_own_table && subject.column.is_none()) {
                    add(&mut columns, spot.subject());
                }
                if !is_own_table {
                    add(&mut tables, Subject::table(spot.table));
                }
            }
        }
        let mut gaps = self.gaps(direction, &passed);
        gaps.notes.extend(self.assumption(subject));
        gaps.notes.extend((via == Via::Rows).then(|| self.lack_of_rows()).flatten());
        let listed = |found: BTreeMap<Subject, (Via, u32, Certainty)>| {
            let mut listed: Vec<Reached> = found
                .into_iter()
                .map(|(subject, (via, depth, certainty))| Reached { subject, depth, via, certainty })
                .collect();
            listed.sort_by_key(|reached| (reached.via, reached.depth));
            listed
        };
        Reach { subject: subject.clone(), direction, columns: listed(columns), tables: listed(tables), gaps }
    }

    fn assumption(&self, Subject { table, column }: &Subject) -> Option<String> {
        let column: &Text = column
            .as_ref()
            .filter(|column| self.lineage.node(table).is_some_and(|node| node.column(column).is_none()))?;
        Some(format!("{table} is not known to have {column}; it is assumed to be behind its {}", marker::STAR))
    }

    pub(super) fn lack_of_rows(&self) -> Option<String> {
        (self.lineage.jobs.is_empty() && self.lineage.row_edges.is_empty()).then(|| {
            "the document has no jobs or row edges, so it does not hold the columns that only join or filter".into()
        })
    }
}
