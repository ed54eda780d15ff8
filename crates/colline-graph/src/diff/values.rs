//! Edges and formulas.

use std::collections::{BTreeMap, BTreeSet};

use super::{About, Change, Comparison, Side, exact, paired};
use crate::formula::Definition;
use crate::{Edge, Job, Text};

fn about(edge: &Edge) -> About {
    let (source, source_column) = (edge.source.clone(), edge.source_column.clone());
    About::Edge { source, source_column, target: edge.target.clone(), target_column: edge.target_column.clone() }
}

fn is_worded_alike(old: &Edge, new: &Edge) -> bool {
    (&old.transformation, &old.expression, &old.derivations) == (&new.transformation, &new.expression, &new.derivations)
}

fn kind(edge: &Edge) -> String {
    edge.transformation.as_ref().map_or("unclassified", |kind| kind.as_str()).into()
}

impl Comparison<'_> {
    pub(super) fn compare_values(&mut self) {
        let (old, new) = (self.old.lineage, self.new.lineage);
        // The columns whose text differs anywhere, each with whether its sources do. Most will be no change.
        let mut suspects: BTreeMap<(&Text, &Text), bool> = BTreeMap::new();
        for pair in paired(&old.edges, &new.edges, Edge::endpoints) {
            match pair {
                (Some(before), Some(after)) if is_worded_alike(before, after) => {
                    if (&before.except, &before.files, &before.target_files)
                        != (&after.except, &after.files, &after.target_files)
                    {
                        self.changed_ends(before, after);
                    }
                }
                (Some(edge), Some(_)) => _ = suspects.entry((&edge.target, &edge.target_column)).or_default(),
                (Some(edge), None) | (None, Some(edge)) => {
                    let is_breaking = pair.0.is_some() && self.was_used(&edge.target, &edge.target_column);
                    self.add(
                        if pair.0.is_some() { Change::RemovedEdge } else { Change::AddedEdge },
                        is_breaking,
                        about(edge),
                    );
                    suspects.insert((&edge.target, &edge.target_column), true);
                }
                (None, None) => {}
            }
        }
        for pair in paired(&old.jobs, &new.jobs, |job| &job.name) {
            let formulas = <[Option<&Job>; 2]>::from(pair).map(|job| job.map_or(&[][..], |job| &job.formulas));
            for formula in formulas.into_iter().flatten().filter(|_| formulas[0] != formulas[1]) {
                formula.table.iter().for_each(|table| _ = suspects.entry((table, &formula.column)).or_default());
            }
        }
        for ((table, column), has_other_sources) in suspects {
            if [old, new].iter().all(|side| side.node(table).is_some_and(|node| node.column(column).is_some())) {
                self.compare_column(table, column, has_other_sources);
            }
        }
    }

    /// What a star leaves out, or the files that an edge stands for.
    fn changed_ends(&mut self, before: &Edge, after: &Edge) {
        if !(self.old.has_jobs() && self.new.has_jobs()) {
            return;
        }
        let described = |edge: &Edge| {
            let files = edge.files.iter().chain(&edge.target_files).map(|file| file.id().to_string());
            let except = (!edge.except.is_empty())
                .then(|| format!("* EXCEPT ({})", edge.except.iter().map(Text::as_str).collect::<Vec<_>>().join(", ")));
            Some(except.into_iter().chain(files).collect::<Vec<_>>().join(", "))
                .filter(|text| !text.is_empty())
                .or(Some("*".into()))
        };
        let only_adds = after.except.iter().all(|name| before.except.contains(name)) && before.files == after.files;
        let is_breaking = !only_adds && self.was_used(&before.target, &before.target_column);
        let finding = self.add(Change::ChangedEdge, is_breaking, about(before));
        (finding.old, finding.new) = (described(before), described(after));
    }

    /// Each way in which one side computes the column: its exact text, and the text to show.
    fn ways(&self, side: &Side, table: &Text, column: &Text) -> Vec<(String, String)> {
        let edges = side.definitions.index.edges_into(table, column);
        let has_formulas = self.old.has_jobs() && self.new.has_jobs();
        let definitions =
            if has_formulas { side.definitions.of(table, column) } else { vec![Definition::of_edges(edges)] };
        let way = |definition: &Definition| {
            let mut text = exact(definition);
            // Its inner steps are still on its edges.
            if definition.is_partial && has_formulas {
                let operations = edges
                    .iter()
                    .flat_map(|edge| &edge.derivations)
                    .flat_map(|derivation| derivation.operations.iter().skip(1));
                operations
                    .filter_map(|operation| operation.expression.as_ref())
                    .collect::<BTreeSet<_>>()
                    .into_iter()
                    .for_each(|inner| text.extend(["; ", inner]));
            }
            (text, side.shown(definition))
        };
        definitions.iter().map(way).collect::<BTreeSet<_>>().into_iter().collect()
    }

    fn compare_column(&mut self, table: &Text, column: &Text, has_other_sources: bool) {
        let (mut old_ways, mut new_ways) = (self.ways(&self.old, table, column), self.ways(&self.new, table, column));
        self.drop_common(&mut old_ways, &mut new_ways);
        let shown =
            |ways: &[(String, String)]| ways.iter().map(|(_, text)| text.as_str()).collect::<Vec<_>>().join("; ");
        let (old_text, new_text, is_same) =
            (shown(&old_ways), shown(&new_ways), old_ways.is_empty() && new_ways.is_empty());
        let (is_breaking, has_formulas) = (self.was_used(table, column), self.old.has_jobs() && self.new.has_jobs());
        let (old_edges, new_edges) = (
            self.old.definitions.index.edges_into(table, column).to_vec(),
            self.new.definitions.index.edges_into(table, column).to_vec(),
        );
        if old_edges.is_empty() && !is_same && has_formulas && !old_ways.is_empty() {
            let finding = self.add(
                Change::ChangedColumn,
                is_breaking,
                About::Column { table: table.clone(), column: column.clone() },
            );
            (finding.old, finding.new) =
                (Some(old_text.clone()), Some(new_text.clone()).filter(|text| !text.is_empty()));
        }
        for pair in paired(&old_edges, &new_edges, |edge| edge.endpoints()) {
            let (Some(before), Some(after)) = pair else { continue };
            // With formulas the kind follows from them, and moving an aggregate into a CTE can change the kind alone.
            let has_other_kind = before.transformation != after.transformation && !has_formulas;
            let are_copies = before.is_identity() && after.is_identity();
            let is_own_change = if has_other_sources {
                !is_worded_alike(before, after) && !are_copies
            } else {
                has_formulas || !are_copies
            };
            if has_other_kind || (!is_same && is_own_change) {
                let texts = if is_same || old_text == new_text {
                    (kind(before), kind(after))
                } else {
                    (old_text.clone(), new_text.clone())
                };
                let finding = self.add(Change::ChangedEdge, is_breaking, about(before));
                (finding.old, finding.new) =
                    (Some(texts.0).filter(|text| !text.is_empty()), Some(texts.1).filter(|text| !text.is_empty()));
            }
        }
    }
}
