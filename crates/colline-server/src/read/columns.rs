//! The graph of columns.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use colline_events::{Field, Key, Link};
use colline_graph::openlineage::Usage;
use colline_graph::{Text, marker};
use serde_json::{Value as Json, json};

use super::lineage::Neighbours;
use super::node_id::{Node, field_id};
use super::view::{Dataset, View};
use super::{Found, List, Question, Refusal};

#[derive(Clone)]
struct Column {
    dataset: Rc<Dataset>,
    name: Text,
}

/// A dataset, and a column's name there. Tools spell one column in different cases, so one that no schema lists is
/// in lower case.
type ColumnKey = (Key, Text);

impl Column {
    fn new(dataset: &Rc<Dataset>, name: &Text) -> Self {
        let own = Self { dataset: dataset.clone(), name: name.clone() };
        Self { name: own.field().map_or(name, |field| &field.name).clone(), dataset: dataset.clone() }
    }

    fn field(&self) -> Option<&Field> {
        let fields = || self.dataset.fields.iter();
        fields()
            .find(|field| field.name == self.name)
            .or_else(|| fields().find(|field| field.name.eq_ignore_ascii_case(&self.name)))
    }

    fn key(&self) -> ColumnKey {
        (self.dataset.key(), if self.field().is_some() { self.name.clone() } else { self.name.to_lowercase().into() })
    }

    fn id(&self) -> Rc<str> {
        field_id(&self.dataset.identity, &self.name).into()
    }

    fn json(&self) -> Json {
        json!({"namespace": self.dataset.identity.namespace, "dataset": self.dataset.identity.name, "field": self.name})
    }
}

#[derive(Clone)]
struct Hop {
    source: Column,
    target: Column,
    link: Rc<Link>,
    owner: Key,
}

/// The hops of the jobs that have been loaded, by either end.
#[derive(Default)]
pub(super) struct Columns {
    owners: BTreeSet<Key>,
    into: BTreeMap<ColumnKey, Vec<Hop>>,
    from: BTreeMap<ColumnKey, Vec<Hop>>,
    /// What decides a dataset's rows.
    rows: BTreeMap<Key, Vec<Json>>,
}

/// With Marquez's two keys, which hold the first transformation alone.
fn input_json(source: &Column, link: &Link) -> Json {
    let (mut json, first) = (source.json(), link.usages.first());
    let kind = |usage: &Usage| {
        if usage.masking { "MASKED".into() } else { usage.subtype.clone().unwrap_or(usage.kind.clone()) }
    };
    json["transformationType"] = json!(first.map(kind));
    json["transformationDescription"] = json!(first.and_then(|usage| usage.description.as_ref()));
    json["transformations"] = json!(link.usages);
    json["certainty"] = link.certainty.as_str().into();
    json["provenance"] = link.provenance.as_str().into();
    json
}

fn with_inputs(mut json: Json, hops: &[Hop]) -> Json {
    let mut inputs: BTreeMap<Rc<str>, (&Column, Link)> = BTreeMap::new();
    for hop in hops {
        inputs
            .entry(hop.source.id())
            .and_modify(|(_, link)| link.absorb(&hop.link))
            .or_insert_with(|| (&hop.source, Link::clone(&hop.link)));
    }
    let inputs: Vec<Json> = inputs.values().map(|(source, link)| input_json(source, link)).collect();
    for key in ["transformationType", "transformationDescription"] {
        json[key] = inputs.iter().map(|input| input[key].clone()).find(|own| !own.is_null()).into();
    }
    json["inputFields"] = inputs.into();
    json
}

impl Columns {
    /// The `columnLineage` of a dataset.
    pub(super) fn of_dataset(view: &mut View, dataset: &Rc<Dataset>) -> Found<Json> {
        let mut columns = Self::default();
        columns.load(view, std::slice::from_ref(dataset), true)?;
        let own = Self::of(&columns.into, dataset).map(|hops| with_inputs(json!({"name": hops[0].target.name}), hops));
        Ok(Some(own.collect::<Vec<_>>()).filter(|all| !all.is_empty()).into())
    }

    fn of<'c>(
        hops: &'c BTreeMap<ColumnKey, Vec<Hop>>,
        dataset: &Dataset,
    ) -> impl Iterator<Item = &'c Vec<Hop>> + use<'c> {
        let key = dataset.key();
        hops.range((key, Text::default())..).take_while(move |(own, _)| own.0 == key).map(|(_, hops)| hops)
    }

    fn load(&mut self, view: &mut View, datasets: &[Rc<Dataset>], writers: bool) -> Found<()> {
        let owners: Vec<Key> =
            view.owners(datasets, writers)?.into_iter().filter(|owner| self.owners.insert(*owner)).collect();
        for mut flow in view.flows(&owners)? {
            flow.settle(|source| &view.dataset(source).fields);
            let Some(output) = flow.output.as_ref().map(|output| view.dataset(output)) else { continue };
            let owner = flow.owner();
            for link in flow.links.into_iter().map(Rc::new) {
                let source = Column::new(view.dataset(&link.source), &link.field);
                let Some(target) = link.column.as_ref().map(|column| Column::new(output, column)) else {
                    self.rows.entry(output.key()).or_default().push(input_json(&source, &link));
                    continue;
                };
                let hop = Hop { source, target, link, owner };
                self.from.entry(hop.source.key()).or_default().push(hop.clone());
                self.into.entry(hop.target.key()).or_default().push(hop);
            }
        }
        Ok(())
    }

    /// A star that could not be expanded passes on any name that its job does not write otherwise.
    fn hops(&self, column: &Column, is_upstream: bool) -> Vec<Hop> {
        let all = if is_upstream { &self.into } else { &self.from };
        let of_star = all
            .get(&(column.dataset.key(), marker::STAR.into()))
            .into_iter()
            .flatten()
            .filter(|_| column.name != marker::STAR);
        let forwarded = of_star.filter_map(|star| {
            let named = |end: &Column| {
                if end.name == marker::STAR { Column::new(&end.dataset, &column.name) } else { end.clone() }
            };
            let hop = Hop { source: named(&star.source), target: named(&star.target), ..star.clone() };
            let is_written = self.into.get(&hop.target.key()).into_iter().flatten().any(|own| own.owner == star.owner);
            let is_left_out = star.link.except.iter().any(|name| name.eq_ignore_ascii_case(&column.name));
            (star.target.name != marker::STAR || !(is_written || is_left_out)).then_some(hop)
        });
        all.get(&column.key()).into_iter().flatten().cloned().chain(forwarded).collect()
    }

    fn starts(&mut self, view: &mut View, id: &str) -> Found<Vec<Column>> {
        let (datasets, only) = match view.node(id)? {
            Node::Dataset(dataset) => (vec![dataset], None),
            Node::Field(dataset, field) => (vec![dataset], Some(field)),
            Node::Job(job) => {
                let flows = view.table_flows(&[Key::of_name(&job.identity)])?;
                (view.datasets(flows.iter().flat_map(|flow| &flow.output))?, None)
            }
        };
        self.load(view, &datasets, true)?;
        self.load(view, &datasets, false)?;
        let mut known = Vec::new();
        for dataset in &datasets {
            known.extend(dataset.fields.iter().map(|field| Column::new(dataset, &field.name)));
            known.extend(Self::of(&self.into, dataset).map(|hops| hops[0].target.clone()));
            known.extend(Self::of(&self.from, dataset).map(|hops| hops[0].source.clone()));
        }
        let Some(wanted) = only.map(|field| Column::new(&datasets[0], &field)) else { return Ok(known) };
        let is_there = known.iter().any(|own| own.key() == wanted.key() || own.name == marker::STAR);
        if is_there { Ok(vec![wanted]) } else { Err(Refusal::missing(id)) }
    }
}

pub(super) fn graph(view: &mut View, question: &Question) -> Found<Vec<u8>> {
    let (mut columns, depth) = (Columns::default(), question.depth(20)?);
    let goes_down = question.choice("withDownstream", &["true", "false"])? == Some("true");
    let starts = columns.starts(view, question.required("nodeId")?)?;
    let mut nodes: BTreeMap<ColumnKey, (Column, Neighbours)> = BTreeMap::new();
    starts
        .iter()
        .for_each(|start| _ = nodes.entry(start.key()).or_insert_with(|| (start.clone(), Neighbours::default())));
    let datasets_of = |all: &mut dyn Iterator<Item = &Column>| {
        Vec::from_iter(
            all.map(|own| (own.dataset.key(), own.dataset.clone())).collect::<BTreeMap<_, _>>().into_values(),
        )
    };
    for is_upstream in [true, false].into_iter().filter(|is_upstream| *is_upstream || goes_down) {
        let (mut level, mut seen) = (starts.clone(), starts.iter().map(Column::key).collect::<BTreeSet<_>>());
        for _ in 0..depth {
            columns.load(view, &datasets_of(&mut level.iter()), is_upstream)?;
            view.check_time()?;
            for Hop { source, target, .. } in
                std::mem::take(&mut level).iter().flat_map(|column| columns.hops(column, is_upstream))
            {
                let [from, to] = [&source, &target]
                    .map(|end| nodes.entry(end.key()).or_insert_with(|| (end.clone(), Neighbours::default())).0.id());
                nodes.entry(source.key()).and_modify(|(_, own)| _ = own.after.insert(to));
                nodes.entry(target.key()).and_modify(|(_, own)| _ = own.before.insert(from));
                level.extend(Some(if is_upstream { source } else { target }).filter(|next| seen.insert(next.key())));
            }
            if level.is_empty() {
                break;
            }
        }
    }
    columns.load(view, &datasets_of(&mut nodes.values().map(|(column, _)| column)), true)?;
    let (mut list, mut nodes) = (List::new("graph"), Vec::from_iter(nodes.into_values()));
    nodes.sort_by_cached_key(|(column, _)| column.id());
    for (column, neighbours) in nodes {
        let mut data = with_inputs(column.json(), &columns.hops(&column, true));
        data["fieldType"] = json!(column.field().and_then(|field| field.data_type.as_ref()));
        data["rowFields"] = columns.rows.get(&column.dataset.key()).cloned().unwrap_or_default().into();
        list.push(&neighbours.node(&column.id(), "DATASET_FIELD", data))?;
    }
    list.finish(None)
}
