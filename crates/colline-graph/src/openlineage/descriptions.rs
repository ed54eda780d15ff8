//! The SQL that describes a transformation to other tools.
//!
//! An edge's expression is only the last step that computes, and can name a CTE's columns. A reader of an event knows no
//! such column, so the steps are written in.

use std::cell::RefCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Usage, row_usages, usages};
use crate::formula::Definition;
use crate::resolve::Flow;
use crate::{ClauseKind, Edge, Job, Part, Resolver, RowEdge, RowKind, Text, last_part, marker};

/// Each of a column's inputs repeats its description, so a longer one is left out.
const MAX_BYTES: usize = 2_000;

/// Describes the edges of one graph, and composes each job's formulas once.
pub struct Descriptions<'r, 'g> {
    resolver: &'r Resolver<'g>,
    jobs: RefCell<FxHashMap<&'g Text, ComposedJob<'g>>>,
    /// A formula or a clause with no steps is written out too, since the edges' own texts name tables that are gone.
    composes_all: bool,
}

struct ComposedJob<'g> {
    /// By table and column, the formulas that have steps. One that is too long has no text.
    formulas: FxHashMap<(&'g Text, &'g Text), Option<Text>>,
    clauses: Vec<ComposedClause>,
}

struct ComposedClause {
    kind: RowKind,
    text: String,
    has_steps: bool,
    /// The stored columns that it names, each with its table.
    columns: FxHashSet<(Text, Text)>,
}

impl<'r, 'g> Descriptions<'r, 'g> {
    pub fn new(resolver: &'r Resolver<'g>) -> Self {
        Self { resolver, jobs: RefCell::default(), composes_all: false }
    }

    /// For a graph whose tables were renamed or hidden after its edges were made.
    pub fn composing_all(resolver: &'r Resolver<'g>) -> Self {
        Self { composes_all: true, ..Self::new(resolver) }
    }

    /// The ways in which all the writes of an edge use its source.
    pub fn of_edge(&self, edge: &'g Edge) -> Vec<Usage> {
        let mut found = Vec::new();
        for write in edge.each_write() {
            let makers = self.resolver.index.makers(&write.source, &write.target, &write.jobs);
            for usage in self.of_write(makers.first().copied(), write) {
                if !found.contains(&usage) {
                    found.push(usage);
                }
            }
        }
        found
    }

    /// The ways in which one write of an edge uses its source.
    pub fn of_values(&self, flow: &Flow<'g>, write: &'g Edge) -> Vec<Usage> {
        self.of_write(flow.job, write)
    }

    fn of_write(&self, job: Option<&'g Job>, write: &'g Edge) -> Vec<Usage> {
        let mut found = usages(self.resolver, write);
        let Some(job) = job else { return found };
        let mut jobs = self.jobs.borrow_mut();
        let composed = jobs.entry(&job.name).or_insert_with(|| ComposedJob::new(job, self.composes_all));
        if let Some(text) = composed.formulas.get(&(&write.target, &write.target_column)) {
            for usage in found.iter_mut().filter(|usage| usage.description.is_some()) {
                usage.description.clone_from(text);
            }
        }
        found
    }

    /// The ways in which a row edge uses its source.
    pub fn of_rows(&self, edge: &'g RowEdge) -> Vec<Usage> {
        let makers = self.resolver.index.makers(&edge.source, &edge.target, &edge.jobs);
        let mut jobs = self.jobs.borrow_mut();
        for job in &makers {
            jobs.entry(&job.name).or_insert_with(|| ComposedJob::new(job, self.composes_all));
        }
        let source = (edge.source.clone(), edge.source_column.clone());
        let all = makers.iter().flat_map(|job| &jobs[&job.name].clauses);
        let clauses: Vec<&ComposedClause> = all.filter(|clause| clause.columns.contains(&source)).collect();
        let mut found = row_usages(edge);
        if self.composes_all || clauses.iter().any(|clause| clause.has_steps) {
            for usage in found.iter_mut().filter(|usage| usage.description.is_some()) {
                let of_kind = clauses.iter().filter(|clause| Some(clause.kind) == usage.row_kind());
                usage.description = if_short(of_kind.map(|clause| clause.text.as_str()).collect::<Vec<_>>().join("; "));
            }
        }
        found
    }
}

impl<'g> ComposedJob<'g> {
    fn new(job: &'g Job, composes_all: bool) -> Self {
        let mut formulas = FxHashMap::default();
        for formula in job.formulas.iter().filter(|formula| composes_all || has_steps(&formula.parts)) {
            if let Some(table) = &formula.table {
                let text = Definition::of_parts(job, &formula.parts, None).text(&table_name);
                formulas.insert((table, &formula.column), if_short(text));
            }
        }
        let mut clauses = Vec::new();
        for clause in &job.clauses {
            let kind = match clause.kind {
                ClauseKind::Join => RowKind::Join,
                ClauseKind::Filter => RowKind::Filter,
                _ => continue,
            };
            let definition = Definition::of_clause(job, clause);
            let mut columns = FxHashSet::default();
            for part in definition.steps().into_iter().flat_map(|(_, step)| &step.parts).chain(&clause.parts) {
                if let Part::Column { table, column, .. } = part {
                    columns.insert((table.clone(), column.clone()));
                }
            }
            let text = definition.text(&table_name);
            clauses.push(ComposedClause { kind, text, has_steps: has_steps(&clause.parts), columns });
        }
        Self { formulas, clauses }
    }
}

fn has_steps(parts: &[Part]) -> bool {
    parts.iter().any(|part| matches!(part, Part::Step { .. }))
}

fn table_name(id: &Text) -> String {
    if *id == marker::FILE { "file".into() } else { last_part(id).to_string() }
}

fn if_short(text: String) -> Option<Text> {
    if text.is_empty() || text.len() > MAX_BYTES { None } else { Some(text.into()) }
}
