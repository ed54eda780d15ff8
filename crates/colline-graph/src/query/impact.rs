//! What a change to a table or a column does downstream.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::walk::{By, Spot};
use super::{Direction, Gaps, Index, Via};
use crate::{Exposure, Job, Lineage, Subject, Test, Text, marker};

#[derive(Serialize)]
pub struct Impact {
    pub subject: Subject,
    /// The statements that fail if it is dropped.
    pub breaks: Vec<Place>,
    /// The columns whose values follow from its values.
    pub values_change: Vec<Place>,
    /// The tables whose rows, or their order, follow from them.
    pub rows_change: Vec<Place>,
    pub tests: Vec<Test>,
    pub exposures: Vec<Exposure>,
    #[serde(flatten)]
    pub gaps: Gaps,
}

/// A table or column, and the statement that writes it.
#[derive(Serialize)]
pub struct Place {
    #[serde(flatten)]
    pub subject: Subject,
    /// How a statement that breaks uses the name: as a `value`, in a kind of clause, as a `mention` or as an `input`.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub uses: BTreeSet<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}

impl Place {
    fn new(subject: Subject, job: Option<&Job>) -> Self {
        let (job, file, line) =
            job.map_or((None, None, None), |job| (Some(job.name.clone()), job.file.clone(), job.line));
        Self { subject, uses: BTreeSet::new(), job, file, line }
    }
}

pub fn impact(lineage: &Lineage, subject: &Subject) -> Impact {
    let index = Index::new(lineage);
    let reach = index.reach(subject, Direction::Downstream, Via::Rows, None);
    let placed = |subject: Subject| {
        let writers = index.writers(&subject.table);
        let named =
            || index.edges_into(&subject.table, subject.column.as_ref()?).iter().find_map(|edge| edge.jobs.first());
        let own =
            (writers.len() > 1).then(named).flatten().and_then(|name| writers.iter().find(|job| job.name == *name));
        let job = own.or(writers.iter().find(|job| !job.inputs.is_empty())).or(writers.first()).copied();
        Place::new(subject, job)
    };
    let values: Vec<Subject> = reach
        .columns
        .iter()
        .filter(|reached| reached.via == Via::Values)
        .map(|reached| reached.subject.clone())
        .collect();
    let walked = index.walk(index.starts(subject), Direction::Downstream, Via::Rows, None);
    let rows: indexmap::IndexSet<&Text> = walked
        .iter()
        .filter(|(spot, arrival)| spot.column.is_none() && arrival.depth > 0)
        .map(|(spot, _)| &spot.table)
        .collect();
    let breaks = index.breaking(subject);

    let changed: BTreeSet<&Subject> = values.iter().chain([subject]).collect();
    let tables: BTreeSet<&Text> = changed
        .iter()
        .map(|own| &own.table)
        .chain(rows.iter().copied())
        .chain(breaks.iter().map(|place| &place.subject.table))
        .collect();
    let is_changed = |table: &Text, column: &Text| {
        rows.contains(table)
            || changed.contains(&Subject::table(table))
            || changed.contains(&Subject::column(table, column))
    };
    let is_reached = |test: &&Test| {
        (test.columns.is_empty() && tables.contains(&test.table))
            || test.columns.iter().any(|column| is_changed(&test.table, column))
            || test.references.iter().zip(&test.referenced_column).any(|(table, column)| is_changed(table, column))
    };
    let mut gaps = reach.gaps;
    gaps.notes.extend(
        lineage
            .jobs
            .is_empty()
            .then(|| "the document has no jobs, so it does not hold files, lines, or names that feed no edge".into()),
    );
    Impact {
        subject: subject.clone(),
        tests: lineage.tests.iter().filter(is_reached).cloned().collect(),
        exposures: lineage
            .exposures
            .iter()
            .filter(|exposure| exposure.tables.iter().any(|table| tables.contains(table)))
            .cloned()
            .collect(),
        rows_change: rows.iter().map(|table| placed(Subject::table(*table))).collect(),
        values_change: values.iter().cloned().map(placed).collect(),
        breaks,
        gaps,
    }
}

impl Index<'_> {
    /// The statements that name the subject. A star takes a column without naming it, so then its copy's are meant too.
    pub fn breaking(&self, subject: &Subject) -> Vec<Place> {
        let mut found: BTreeMap<(Text, Option<Text>), Place> = BTreeMap::new();
        let mut add = |table: &Text, jobs: Vec<&Job>, uses: &[&'static str]| {
            let has_none = jobs.is_empty();
            for job in jobs.into_iter().map(Some).chain(has_none.then_some(None)) {
                let place = found.entry((table.clone(), job.map(|job| job.name.clone())));
                place.or_insert_with(|| Place::new(Subject::table(table), job)).uses.extend(uses);
            }
        };
        let output = |job: &Job| job.outputs.first().unwrap_or(&job.name).clone();
        let Some(column) = &subject.column else {
            self.readers(&subject.table)
                .iter()
                .filter(|job| !job.outputs.contains(&subject.table))
                .for_each(|job| add(&output(job), vec![job], &["input"]));
            let targets = self.edges_from_table(&subject.table).iter().map(|edge| &edge.target);
            let targets = targets.chain(self.row_edges_from_table(&subject.table).iter().map(|edge| &edge.target));
            targets
                .filter(|target| self.writers(target).is_empty())
                .for_each(|target| add(target, Vec::new(), &["input"]));
            return found.into_values().collect();
        };
        let mut lost = indexmap::IndexSet::from([Spot {
            table: subject.table.clone(),
            column: Some(column.clone()),
            version: None,
        }]);
        let mut next = 0;
        while let Some(spot) = lost.get_index(next).cloned() {
            next += 1;
            for link in self.links(&spot, Direction::Downstream, Via::Rows) {
                match link.by {
                    By::Edge(edge) if edge.by_star || edge.source_column == marker::STAR => {
                        lost.extend(Some(link.to).filter(|to| to.column == spot.column));
                    }
                    By::Edge(edge) if edge.target_column != marker::DELETION => {
                        add(&edge.target, self.makers(&edge.source, &edge.target, &edge.jobs), &["value"])
                    }
                    By::RowEdge(edge) if edge.source_column != marker::STAR => {
                        let kinds: Vec<&str> = edge.kinds.iter().map(|kind| kind.as_str()).collect();
                        add(&edge.target, self.makers(&edge.source, &edge.target, &edge.jobs), &kinds);
                    }
                    _ => {}
                }
            }
            for job in self.readers(&spot.table).iter().chain(self.writers(&spot.table)) {
                if job
                    .mentions
                    .iter()
                    .any(|named| named.table == spot.table && Some(&named.column) == spot.column.as_ref())
                {
                    add(&output(job), vec![job], &["mention"]);
                }
            }
        }
        // An INSERT or an UPDATE names the column that it writes, in a table that another statement made.
        for edge in self.edges_into(&subject.table, column).iter().filter(|edge| !edge.by_star) {
            let mut makers = self.makers(&edge.source, &edge.target, &edge.jobs);
            makers.retain(|job| job.amends);
            if !makers.is_empty() {
                add(&edge.target, makers, &["write"]);
            }
        }
        found.into_values().collect()
    }
}
