//! Joins, filters, grouping and order.

use std::collections::{BTreeMap, BTreeSet};

use super::{About, Change, Comparison, Side, exact, paired};
use crate::formula::Definition;
use crate::{ClauseKind, Job, RowEdge, RowKind, Text};

/// By their kind's name: each one's exact text, and the text to show.
type Clauses = BTreeMap<&'static str, Vec<(String, String)>>;

const ORDER: &str = "order";

fn name(kind: ClauseKind) -> &'static str {
    match kind {
        ClauseKind::Join => "join",
        ClauseKind::Filter => "filter",
        ClauseKind::GroupBy => "grouping",
        ClauseKind::Sort => ORDER,
        ClauseKind::Limit => "limit",
    }
}

impl Side<'_> {
    /// Those of a table's jobs. `None` if a job has row edges and has lost its clauses, as hiding a table makes it.
    fn clauses(&self, table: &Text) -> Option<Clauses> {
        let (index, mut all) = (&self.definitions.index, Clauses::new());
        for job in index.writers(table) {
            for clause in &job.clauses {
                let definition = Definition::of_clause(job, clause);
                all.entry(name(clause.kind)).or_default().push((exact(&definition), self.shown(&definition)));
            }
        }
        (!all.is_empty() || index.row_edges_into(table).is_empty()).then_some(all)
    }

    /// What a table's row edges say, which is less.
    fn row_edges(&self, table: &Text, with_conditions: bool) -> Clauses {
        let mut all = Clauses::new();
        for edge in self.definitions.index.row_edges_into(table) {
            for kind in &edge.kinds {
                let kind = match kind {
                    RowKind::Filter => ClauseKind::Filter,
                    RowKind::Join => ClauseKind::Join,
                    RowKind::GroupBy => ClauseKind::GroupBy,
                    RowKind::Sort => ClauseKind::Sort,
                };
                let conditions = edge.conditions.iter().filter(|_| with_conditions).map(Text::to_string);
                let texts = conditions.chain([format!("{}.{}", edge.source, edge.source_column)]);
                all.entry(name(kind)).or_default().extend(texts.map(|text| (text.clone(), text)));
            }
        }
        all
    }

    /// The tables that are read with no edge to show it, as by `COUNT(*)` or a Python model.
    fn bare_inputs(&self, table: &Text, other: &Self) -> Vec<(String, String)> {
        let index = &self.definitions.index;
        let is_linked = |input: &Text| {
            index.edges_into_table(table).iter().any(|edge| edge.source == *input)
                || index.row_edges_into(table).iter().any(|edge| edge.source == *input)
        };
        let is_others =
            |input: &Text| other.definitions.index.writers(table).iter().any(|job| job.inputs.contains(input));
        let inputs = index
            .writers(table)
            .iter()
            .flat_map(|job| &job.inputs)
            .filter(|input| !is_others(input) && !is_linked(input));
        inputs.map(|input| (input.to_string(), input.to_string())).collect()
    }
}

impl Comparison<'_> {
    pub(super) fn compare_rows(&mut self) {
        let (old, new) = (self.old.lineage, self.new.lineage);
        let holds_rows = |side: &Side| side.has_jobs() || !side.lineage.row_edges.is_empty();
        if holds_rows(&self.old) != holds_rows(&self.new) {
            self.diff
                .notes
                .push("one side is a document that holds no joins or filters, so those are not compared".into());
            return;
        }
        let has_jobs = self.old.has_jobs() && self.new.has_jobs();
        let mut suspects: BTreeSet<&Text> = BTreeSet::new();
        for pair in paired(&old.row_edges, &new.row_edges, RowEdge::endpoints) {
            let [before, after] =
                <[Option<&RowEdge>; 2]>::from(pair).map(|edge| edge.map(|edge| (&edge.kinds, &edge.conditions)));
            suspects.extend(pair.0.or(pair.1).filter(|_| before != after).map(|edge| &edge.target));
        }
        for pair in paired(&old.jobs, &new.jobs, |job| &job.name).filter(|_| has_jobs) {
            let [before, after] =
                <[Option<&Job>; 2]>::from(pair).map(|job| job.map(|job| (&job.clauses, &job.formulas, &job.inputs)));
            suspects.extend(
                [pair.0, pair.1].into_iter().flatten().filter(|_| before != after).flat_map(|job| &job.outputs),
            );
        }
        for table in suspects.into_iter().filter(|table| old.node(table).is_some() && new.node(table).is_some()) {
            let exact = self.old.clauses(table).zip(self.new.clauses(table)).filter(|_| has_jobs);
            let (mut before, mut after) =
                exact.unwrap_or_else(|| (self.old.row_edges(table, has_jobs), self.new.row_edges(table, has_jobs)));
            if has_jobs {
                before.insert("input", self.old.bare_inputs(table, &self.new));
                after.insert("input", self.new.bare_inputs(table, &self.old));
            }
            self.report_clauses(table, before, after);
        }
    }

    fn report_clauses(&mut self, table: &Text, mut before: Clauses, mut after: Clauses) {
        let has_limit = before.contains_key(name(ClauseKind::Limit)) || after.contains_key(name(ClauseKind::Limit));
        let kinds: BTreeSet<&str> = before.keys().chain(after.keys()).copied().collect();
        for kind in kinds {
            // The same filter twice is the filter once, and a CTE that is used twice is the same as two alike.
            let [mut old, mut new] = [&mut before, &mut after].map(|side| {
                side.remove(kind).into_iter().flatten().collect::<indexmap::IndexSet<_>>().into_iter().collect()
            });
            self.drop_common(&mut old, &mut new);
            let is_breaking = (kind != ORDER || has_limit) && (self.was_an_end(table) || self.was_read(table));
            for at in 0..old.len().max(new.len()) {
                let finding = self.add(Change::ChangedRows, is_breaking, About::Table { table: table.clone() });
                finding.detail = Some(kind.into());
                (finding.old, finding.new) =
                    (old.get(at).map(|(_, text)| text.clone()), new.get(at).map(|(_, text)| text.clone()));
            }
        }
    }
}
