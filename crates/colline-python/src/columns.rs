//! Gives each output of a run the facets that say where its columns come from.

use std::collections::{BTreeMap, BTreeSet};

use colline_events::{DatasetMatch, DatasetNames, Link, Relation, described_links};
use colline_graph::openlineage::model::{
    ColumnLineage, Computation, DatasetFacets, InputField, Published, UncertainInput,
};
use colline_graph::{Certainty, Diagnostic, DiagnosticCode, Formula, Identity, Job, Part, Text, marker};
use indexmap::IndexMap;

use crate::datasets::Datasets;
use crate::gaps;
use crate::run_graph::RunLineage;

/// How many links one event holds. With more, a server would refuse it whole.
const MAX_LINKS: usize = 30_000;

/// How many pieces of formulas and clauses it holds. Past that, a link's description is all that is known of its formula.
const MAX_PARTS: usize = 40_000;

/// How many bytes of descriptions it holds.
const MAX_DESCRIPTION_BYTES: usize = 2 << 20;

impl DatasetNames for RunLineage {
    fn read(&self, relation: Relation) -> Vec<DatasetMatch<'_>> {
        let Relation::Table(node) = relation else { return Vec::new() };
        self.datasets.get(&node.id).cloned().map(DatasetMatch::exact).into_iter().collect()
    }

    fn written(&self, relation: Relation) -> Vec<DatasetMatch<'_>> {
        self.read(relation)
    }
}

pub(crate) fn add_lineage(run: RunLineage, datasets: &mut Datasets) {
    let mut computations = computations(&run);
    let mut links_left = MAX_LINKS;
    let mut parts_left = MAX_PARTS;
    let mut bytes_left = MAX_DESCRIPTION_BYTES;
    let mut too_large = Vec::new();
    for (output, mut links) in described_links(&run.lineage, &run) {
        let Some(facets) = datasets.outputs.get_mut(&output) else { continue };
        if !spend(&mut links_left, links.len()) {
            too_large.push(output);
            continue;
        }
        for usage in links.iter_mut().flat_map(|link| &mut link.usages) {
            if !spend(&mut bytes_left, usage.description.as_ref().map_or(0, |text| text.len())) {
                usage.description = None;
            }
        }
        let mut computation = computations.remove(&output).unwrap_or_default();
        let parts = computation.parts_mut().count();
        let fits = parts > 0 && spend(&mut parts_left, parts);
        add_facets(facets, output, links, if fits { Some(computation) } else { None });
    }

    // A diagnostic that several frames share is one error.
    let mut touched: IndexMap<String, (Diagnostic, Option<BTreeSet<Identity>>)> = IndexMap::new();
    for (diagnostic, outputs) in run.diagnostics {
        let key = gaps::remark(&diagnostic).error_message;
        let (_, known) = touched.entry(key).or_insert((diagnostic, Some(BTreeSet::new())));
        match known {
            Some(known) if !outputs.is_empty() => known.extend(outputs),
            _ => *known = None,
        }
    }
    if !too_large.is_empty() {
        let detail = format!("an event holds {MAX_LINKS} links between columns, so some outputs have none");
        let diagnostic = Diagnostic::of(DiagnosticCode::LimitExceeded, "a run's columns").with_detail(detail);
        datasets.gaps.push(gaps::error(diagnostic, too_large));
    }
    let remarks: BTreeMap<String, _> =
        run.remarks.iter().map(gaps::remark).map(|remark| (remark.error_message.clone(), remark)).collect();
    let new_remarks: Vec<_> =
        remarks.into_values().filter(|remark| !touched.contains_key(&remark.error_message)).collect();
    for (diagnostic, outputs) in touched.into_values() {
        datasets.gaps.push(gaps::error(diagnostic, outputs.into_iter().flatten().collect()));
    }
    datasets.gaps.extend(new_remarks);
}

/// Takes an amount from what is left of a limit, if that much is left.
fn spend(left: &mut usize, amount: usize) -> bool {
    let fits = amount <= *left;
    if fits {
        *left -= amount;
    }
    fits
}

fn add_facets(facets: &mut DatasetFacets, output: Identity, links: Vec<Link>, computation: Option<Computation>) {
    if links.is_empty() {
        return;
    }
    let mut lineage = ColumnLineage { fields: Some(IndexMap::new()), dataset: Some(Vec::new()), inputs: None };
    let mut uncertain = Vec::new();
    for Link { column, source, field, usages, certainty, .. } in links {
        if certainty != Certainty::Exact {
            let Identity { namespace, name, .. } = source.clone();
            uncertain.push(UncertainInput { column: column.clone(), namespace, name, field: field.clone(), certainty });
        }
        let sources = match column {
            Some(column) => lineage.sources_mut(column),
            None => lineage.dataset.get_or_insert_default(),
        };
        sources.push(InputField::new(source, field, usages));
    }
    facets.column_lineage = Some(lineage);
    if !uncertain.is_empty() || computation.is_some() {
        facets.published = Some(Published {
            dataset: output,
            uncertain,
            graph: Text::default(),
            part: 0,
            needs: Vec::new(),
            borrowed: Vec::new(),
            document: None,
            computation,
        });
    }
}

/// The formulas and clauses of all the jobs that write each output, as those of one job.
fn computations(run: &RunLineage) -> BTreeMap<Identity, Computation> {
    let mut writers: BTreeMap<&Text, Vec<&Job>> = BTreeMap::new();
    for job in run.lineage.jobs() {
        job.outputs.iter().for_each(|output| writers.entry(output).or_default().push(job));
    }
    let mut copies = copies_beside_formulas(run);
    let mut all = BTreeMap::new();
    for (node, jobs) in writers {
        let Some(output) = run.datasets.get(node) else { continue };
        let mut computation = Computation::default();
        for job in jobs {
            let mut formulas = job.formulas.clone();
            // The formulas of a statement's other outputs stay as steps, since steps are counted by position.
            for formula in &mut formulas {
                if formula.table.as_ref() != Some(node) || !marker::is_real_column(&formula.column) {
                    formula.table = None;
                }
            }
            computation.append(formulas, job.clauses.clone());
        }
        computation.formulas.extend(copies.remove(node).unwrap_or_default());
        // A digest is made from the strings too, so one could be found from it by trial.
        computation.formulas.iter_mut().for_each(|formula| formula.digest = None);
        computation.clauses.iter_mut().for_each(|clause| clause.digest = None);
        let mut datasets = BTreeMap::new();
        for part in computation.parts_mut() {
            if let Part::Column { table, .. } = part {
                datasets.extend(run.datasets.get(&*table).map(|dataset| (table.clone(), dataset.clone())));
            }
        }
        all.insert(output.clone(), Computation { datasets, ..computation });
    }
    all
}

/// A plain copy has no formula. Where another job has one for the same column, the copy needs one too, or it would be lost.
fn copies_beside_formulas(run: &RunLineage) -> BTreeMap<&Text, Vec<Formula>> {
    let mut computers: BTreeMap<(&Text, &Text), BTreeSet<&Text>> = BTreeMap::new();
    for job in run.lineage.jobs() {
        for formula in &job.formulas {
            if let Some(table) = &formula.table {
                computers.entry((table, &formula.column)).or_default().insert(&job.name);
            }
        }
    }
    let mut copies: BTreeMap<&Text, Vec<Formula>> = BTreeMap::new();
    for edge in run.lineage.edges() {
        let Some(computers) = computers.get(&(&edge.target, &edge.target_column)) else { continue };
        if edge.jobs.iter().any(|job| !computers.contains(job)) {
            let source = Part::Column { table: edge.source.clone(), column: edge.source_column.clone(), repeat: 0 };
            let formula = Formula::new(Some(edge.target.clone()), edge.target_column.clone(), vec![source]);
            copies.entry(&edge.target).or_default().push(formula);
        }
    }
    copies
}
