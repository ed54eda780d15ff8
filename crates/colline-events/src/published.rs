//! Reads back the graphs that colline has published, from its own facet.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use colline_graph::openlineage::model::{
    Computation, Documentation, Facet, PRODUCER_PREFIX, Published, Schema, Symlinks,
};
use colline_graph::openlineage::{Naming, joined, reassemble};
use colline_graph::{DEFAULT_NAMESPACE, Identity, Lineage, Provenance, Text};
use colline_sql::Settings;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::event::identity;
use crate::json::without_position;
use crate::{Entity, Facets, Flow, Link, Time};

/// What colline's facet holds of an output, beyond the certainty of its links.
#[derive(Default)]
pub(crate) struct FacetContents {
    /// The facet itself, if it holds a part of a graph.
    pub part: Option<Arc<RawValue>>,
    pub computation: Option<Computation>,
}

/// Gives an output's links their certainty, and gives what else its facet holds. The error says what is wrong with the
/// facet.
pub(crate) fn read_facet(
    output: &Identity,
    facets: &Facets,
    links: &mut [Link],
    naming: &Naming,
) -> Result<FacetContents, String> {
    let Some(json) = facets.shared(Published::KEY) else { return Ok(FacetContents::default()) };
    let facet: Published = serde_json::from_str(json.get())
        .map_err(|error| format!("{}: {}", Published::KEY, without_position(&error)))?;
    let stored = |namespace: &str, name: &str| naming.apply(identity(namespace, name));
    let mut certainties = BTreeMap::new();
    for input in facet.uncertain {
        certainties.insert((input.column, stored(&input.namespace, &input.name), input.field), input.certainty);
    }
    for link in links {
        if let Some(certainty) = certainties.get(&(link.column.clone(), link.source.clone(), link.field.clone())) {
            link.certainty = *certainty;
        }
    }
    // Something on the way has renamed the datasets, and the document still has their old names.
    let is_renamed = stored(&facet.dataset.namespace, &facet.dataset.name) != *output;
    if is_renamed {
        return Ok(FacetContents::default());
    }
    let mut contents = FacetContents { part: None, computation: facet.computation };
    for dataset in contents.computation.iter_mut().flat_map(|computation| computation.datasets.values_mut()) {
        *dataset = stored(&dataset.namespace, &dataset.name);
    }
    if let Some(document) = facet.document {
        Lineage::from_json(document.get()).map_err(|cause| format!("{}: {cause}", Published::KEY))?;
        contents.part = Some(json);
    }
    Ok(contents)
}

/// The parts of one export that are at hand.
#[derive(Default)]
struct Publication {
    time: Time,
    /// By number, each with the nodes that it borrows.
    parts: BTreeMap<usize, (Lineage, Vec<Text>)>,
}

/// Takes the published graphs out of the flows, and drops what the standard facets repeat of them. A flow whose part needs
/// another that is not here stays as it is. Gives the graphs as one, and the datasets that it stands for.
pub(crate) fn take_graphs(flows: &mut Vec<Flow>) -> Option<(Lineage, BTreeSet<Identity>)> {
    let mut facets = Vec::new();
    for (position, flow) in flows.iter_mut().enumerate() {
        let facet = flow.published.take().and_then(|json| serde_json::from_str::<Published>(json.get()).ok());
        facets.extend(facet.map(|facet| (position, facet)));
    }
    facets.sort_by_key(|(_, facet)| facet.part);
    let mut publications: BTreeMap<Text, Publication> = BTreeMap::new();
    let mut covered = BTreeSet::new();
    let mut replaced_jobs = BTreeSet::new();
    for (position, facet) in facets {
        let publication = publications.entry(facet.graph).or_default();
        if !facet.needs.iter().all(|number| publication.parts.contains_key(number)) {
            continue;
        }
        let Some(part) = facet.document.and_then(|json| Lineage::from_json(json.get()).ok()) else { continue };
        publication.parts.insert(facet.part, (part, facet.borrowed));
        let flow = &mut flows[position];
        publication.time = publication.time.max(flow.updated);
        flow.links.retain(|link| link.provenance == Provenance::Observed);
        covered.extend(flow.inputs.iter().chain(&flow.output).cloned());
        if !flow.is_observed {
            flow.output = None;
            replaced_jobs.insert(flow.job.clone());
        }
    }
    flows.retain(|flow| flow.output.is_some() || flow.is_observed || !replaced_jobs.contains(&flow.job));

    let mut publications = Vec::from_iter(publications.into_values());
    publications.retain(|publication| !publication.parts.is_empty());
    publications.sort_by_key(|publication| Reverse(publication.time));
    let mut graphs: Vec<Lineage> =
        publications.into_iter().map(|found| reassemble(found.parts.into_values())).collect();
    if graphs.iter().any(|graph| graph.namespace() != graphs[0].namespace()) {
        graphs = graphs.into_iter().map(|graph| in_namespace(DEFAULT_NAMESPACE).combine(graph)).collect();
    }
    Some((all_joined(graphs)?, covered))
}

fn in_namespace(namespace: &str) -> Lineage {
    Lineage::builder().namespace(namespace).build()
}

/// Where two graphs differ, the earlier in the list is believed. They are joined in halves, so that many cost little.
fn all_joined(mut graphs: Vec<Lineage>) -> Option<Lineage> {
    if graphs.len() < 2 {
        return graphs.pop();
    }
    let older = graphs.split_off(graphs.len() / 2);
    Some(beside(all_joined(graphs)?, all_joined(older)?))
}

/// Joins what other events report to a published graph, as it would be joined to that graph's code.
pub(crate) fn beside(published: Lineage, reported: Lineage) -> Lineage {
    let dialect = published.metadata().and_then(|metadata| metadata.dialect.as_deref()?.parse().ok());
    let settings = Settings { dialect: dialect.unwrap_or_default(), ..Settings::default() };
    joined(published, reported, &Naming::default(), &|name| colline_sql::column_id(name, &settings))
}

/// Whether any tool but colline has given a dataset columns, a description or other names.
pub(crate) fn is_described_by_others(dataset: &Entity) -> bool {
    #[derive(Deserialize)]
    struct Signed {
        _producer: Text,
    }
    let is_ours =
        |key| dataset.facets.get_as(key).is_some_and(|facet: Signed| facet._producer.starts_with(PRODUCER_PREFIX));
    [Schema::KEY, Documentation::KEY, Symlinks::KEY]
        .into_iter()
        .any(|key| dataset.facets.raw(key).is_some() && !is_ours(key))
}
