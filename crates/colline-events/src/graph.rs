//! Flows and datasets as a lineage graph.

use std::collections::{BTreeMap, BTreeSet};

use colline_graph::openlineage::model::Computation;
use colline_graph::openlineage::{Naming, Usage};
use colline_graph::{
    Column, DEFAULT_NAMESPACE, Diagnostic, DiagnosticCode, Edge, Identity, Job, Lineage, Node, NodeKind, Part, RowEdge,
    RowKind, Text, Transformation, marker,
};
use indexmap::{IndexMap, IndexSet};
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::namesakes::place_tables_of_sql;
use crate::{Entity, Field, Flow, Link, published};

/// Each name is a node, with its symlinks as aliases. `joined` makes one node of those.
///
/// What colline has published comes back as the graph that it was, with its own ids and default namespace.
pub fn graph(mut flows: Vec<Flow>, datasets: impl IntoIterator<Item = Entity>, naming: &Naming) -> Lineage {
    let datasets = datasets.into_iter().filter(|dataset| !dataset.is_deleted());
    let Some((published, mut covered)) = published::take_graphs(&mut flows) else {
        return reported_graph(flows, datasets, naming);
    };
    for name in flows.iter().flat_map(|flow| flow.inputs.iter().chain(&flow.output)) {
        covered.remove(name);
    }
    let adds_something =
        |dataset: &Entity| !covered.contains(&dataset.identity) || published::is_described_by_others(dataset);
    let reported = reported_graph(flows, datasets.filter(adds_something), naming);
    if reported == Lineage::default() { published } else { published::beside(published, reported) }
}

/// The graph of what the standard facets say.
fn reported_graph(mut flows: Vec<Flow>, datasets: impl IntoIterator<Item = Entity>, naming: &Naming) -> Lineage {
    let facts = |entity: Entity| {
        let description = entity.description();
        let aliases = entity.facets.symlinks(naming);
        (entity.identity, Facts { fields: entity.facets.fields(), description, aliases })
    };
    let datasets: BTreeMap<Identity, Facts> = datasets.into_iter().map(facts).collect();
    let symlinks = datasets.iter().map(|(name, facts)| (name, facts.aliases.as_slice())).collect();
    place_tables_of_sql(&mut flows, &symlinks);
    flows.sort_by(|a, b| (&a.job, &a.output).cmp(&(&b.job, &b.output)));
    flows.iter_mut().for_each(|flow| flow.settle(|source| datasets.get(source).map_or(&[], |facts| &facts.fields)));

    let on_flows = flows.iter().flat_map(|flow| flow.inputs.iter().chain(&flow.output));
    let mut tables = Tables::new(on_flows.chain(datasets.keys()).collect());
    tables.group_by_stars(&flows);
    datasets.into_iter().for_each(|(name, facts)| tables.describe(&name, facts));
    for (output, flow) in flows.iter().filter_map(|flow| Some((flow.output.as_ref()?, flow))) {
        flow.links.iter().flat_map(|link| &link.column).for_each(|column| drop(tables.column(output, column)));
    }

    let mut jobs_by_name: FxHashMap<Text, FxHashSet<Identity>> = FxHashMap::default();
    for flow in &flows {
        let Some(job) = &flow.job else { continue };
        for name in flow.own_name.iter().chain([&job.name]) {
            jobs_by_name.entry(name.clone()).or_default().insert(job.clone());
        }
    }
    let mut parts = Parts::default();
    parts.edges.reserve_exact(flows.iter().map(|flow| flow.links.len()).sum());
    for job_flows in flows.chunk_by_mut(|a, b| a.job == b.job) {
        // A job goes by the shortest name that is its alone: its own, that after its parent's, or that in its namespace.
        let own_name = job_flows.iter().find_map(|flow| flow.own_name.as_ref());
        let name = job_flows[0].job.as_ref().map(|job| {
            let unshared = own_name.into_iter().chain([&job.name]).find(|name| jobs_by_name[*name].len() == 1);
            unshared.cloned().unwrap_or_else(|| job.to_string().into())
        });
        parts.add_job(name, job_flows, &mut tables);
        // A large graph should not be held twice.
        for flow in job_flows {
            flow.links = Vec::new();
            flow.inputs.clear();
        }
    }
    let Parts { edges, row_edges, jobs, diagnostics, .. } = parts;
    let nodes = tables.by_name.into_values().map(|table| table.node);
    Lineage::builder().nodes(nodes).edges(edges).row_edges(row_edges).jobs(jobs).diagnostics(diagnostics, 0).build()
}

/// Names that are in use, each with the last number that was tried after it.
#[derive(Default)]
struct Taken(FxHashMap<Text, u32>);

impl Taken {
    /// The name, or with a number if that is taken.
    fn claim(&mut self, wanted: Text) -> Text {
        let mut name = wanted.clone();
        while self.0.contains_key(&name) {
            name = format!("{wanted}#{}", self.0.entry(wanted.clone()).and_modify(|number| *number += 1).or_default())
                .into();
        }
        self.0.insert(name.clone(), 1);
        name
    }
}

/// The kind belongs to the target column, and OpenLineage gives none to a condition inside its aggregate.
fn spread_aggregation(edges: &mut [Edge]) {
    if edges.iter().any(|edge| edge.transformation == Some(Transformation::Aggregation)) {
        let computed = edges.iter_mut().filter(|edge| edge.transformation == Some(Transformation::Transformation));
        computed.for_each(|edge| edge.transformation = Some(Transformation::Aggregation));
    }
}

/// All that a node needs of a dataset's facets.
struct Facts {
    fields: Vec<Field>,
    description: Option<Text>,
    aliases: Vec<Identity>,
}

struct Tables {
    by_name: BTreeMap<Identity, Table>,
    /// The spelling of each name in lower case, within each group of tables that stars join.
    group_spellings: FxHashMap<(usize, Text), Text>,
}

struct Table {
    node: Node,
    /// Each column's name, by itself and by its lower case.
    spellings: FxHashMap<Text, Text>,
    /// The group that stars join it to, if any do.
    group: Option<usize>,
}

impl Tables {
    fn new(names: BTreeSet<&Identity>) -> Self {
        let mut taken = Taken([marker::FILE, marker::RESULT].map(|id| (id.into(), 1)).into_iter().collect());
        let table = |name: &Identity| {
            let mut node = Node::new(taken.claim(name.to_string().into()), [""; 0]);
            if name.namespace != DEFAULT_NAMESPACE || node.id != name.name {
                (node.namespace, node.name) = (Some(name.namespace.clone()), Some(name.name.clone()));
            }
            (name.clone(), Table { node, spellings: FxHashMap::default(), group: None })
        };
        Self { by_name: names.into_iter().map(table).collect(), group_spellings: FxHashMap::default() }
    }

    /// A star passes a column on under the same name, so the tables at its two ends must spell that alike.
    fn group_by_stars(&mut self, flows: &[Flow]) {
        let mut joined: IndexSet<&Identity> = IndexSet::new();
        let mut pairs = Vec::new();
        for (output, flow) in flows.iter().filter_map(|flow| Some((flow.output.as_ref()?, flow))) {
            for link in flow.links.iter().filter(|link| link.has_star()) {
                pairs.push((joined.insert_full(&link.source).0, joined.insert_full(output).0));
            }
        }
        let mut groups = UnionFind::new(joined.len());
        for (source, output) in pairs {
            groups.union(source, output);
        }
        for (number, dataset) in joined.into_iter().enumerate() {
            if let Some(table) = self.by_name.get_mut(dataset) {
                table.group = Some(groups.find_mut(number));
            }
        }
    }

    fn describe(&mut self, name: &Identity, Facts { fields, description, aliases }: Facts) {
        let Some(Table { node, spellings, group }) = self.by_name.get_mut(name) else { return };
        node.description = description;
        node.aliases = aliases;
        for field in fields {
            let mut column = Column::new(&field.name);
            column.data_type = field.data_type.clone().filter(|text| !text.is_empty());
            column.label = field.description.clone().filter(|text| !text.is_empty());
            node.columns.push(column);
            spellings.insert(field.name.clone(), field.name.clone());
            spellings.entry(field.name.to_lowercase().into()).or_insert(field.name.clone());
            if let Some(group) = *group {
                self.group_spellings.entry((group, field.name.to_lowercase().into())).or_insert(field.name);
            }
        }
    }

    fn id(&self, dataset: &Identity) -> Text {
        self.by_name[dataset].node.id.clone()
    }

    /// Tools spell one column in different cases. The schema's spelling is taken, else a writer's.
    fn column(&mut self, dataset: &Identity, name: &Text) -> Text {
        if let Some(known) = self.by_name[dataset].spellings.get(name) {
            return known.clone();
        }
        let spelling = self.spelling(dataset, name);
        let Some(Table { node, spellings, .. }) = self.by_name.get_mut(dataset) else { return spelling };
        if spellings.insert(name.to_lowercase().into(), spelling.clone()).is_none() {
            node.columns.push(Column::new(&spelling));
        }
        spelling
    }

    /// A run's formulas and clauses for one output, with each table and column as this graph names it.
    fn in_own_names(&mut self, mut computation: Computation, output: &Identity) -> Computation {
        for formula in computation.formulas.iter_mut().filter(|formula| formula.table.is_some()) {
            formula.table = Some(self.id(output));
            formula.column = self.column(output, &formula.column);
        }
        let datasets = std::mem::take(&mut computation.datasets);
        for part in computation.parts_mut() {
            let Part::Column { table, column, .. } = part else { continue };
            match datasets.get(&*table).filter(|dataset| self.by_name.contains_key(*dataset)) {
                Some(dataset) => (*table, *column) = (self.id(dataset), self.column(dataset, column)),
                None => *part = Part::Text("?".into()),
            }
        }
        computation
    }

    /// How a dataset spells a name, whether or not it has that column.
    fn spelling(&mut self, dataset: &Identity, name: &Text) -> Text {
        let table = &self.by_name[dataset];
        let lower = Text::from(name.to_lowercase());
        match (table.spellings.get(&lower), table.group) {
            (Some(known), _) => known.clone(),
            (None, Some(group)) => self.group_spellings.entry((group, lower)).or_insert_with(|| name.clone()).clone(),
            (None, None) => name.clone(),
        }
    }
}

#[derive(Default)]
struct Parts {
    edges: Vec<Edge>,
    row_edges: Vec<RowEdge>,
    jobs: Vec<Job>,
    job_names: Taken,
    diagnostics: Vec<Diagnostic>,
}

impl Parts {
    /// In the graph a job's outputs are fed by all its inputs, so it is one job for each set of inputs. A job's
    /// clauses and diagnostics hold for all its outputs too, so an output that a tracked run gave any is a job of its own.
    fn add_job(&mut self, name: Option<Text>, flows: &[Flow], tables: &mut Tables) {
        let (reading, writing) = flows.split_at(flows.partition_point(|flow| flow.output.is_none()));
        let mut groups: IndexMap<_, Vec<&Flow>> = IndexMap::new();
        for flow in writing {
            let has_clauses = flow.computation.as_ref().is_some_and(|computation| !computation.clauses.is_empty());
            let has_gap = flow.problems.iter().any(|problem| problem.code == Some(DiagnosticCode::UnknownOperation));
            let apart = if has_clauses || has_gap { flow.output.as_ref() } else { None };
            groups.entry((&flow.inputs, flow.reads_all, apart)).or_default().push(flow);
        }
        let all: BTreeSet<&Identity> = reading.iter().flat_map(|flow| &flow.inputs).collect();
        let mut unused = all.clone();
        for ((inputs, reads_all, _), group) in groups {
            let inputs: Vec<&Identity> = inputs.iter().chain(all.iter().copied().filter(|_| reads_all)).collect();
            inputs.iter().for_each(|input| _ = unused.remove(input));
            let job = self.job(name.as_ref(), &inputs, &group, tables);
            for (flow, output) in group.iter().filter_map(|flow| Some((flow, flow.output.as_ref()?))) {
                for links in flow.links.chunk_by(|a, b| a.column == b.column) {
                    let first = self.edges.len();
                    links.iter().for_each(|link| self.add_link(link, output, job.as_ref(), tables));
                    spread_aggregation(&mut self.edges[first..]);
                }
                tables.by_name.entry(output.clone()).and_modify(|table| table.node.kind = NodeKind::Target);
            }
        }
        if writing.is_empty() || !unused.is_empty() {
            self.job(name.as_ref(), &Vec::from_iter(unused), &Vec::from_iter(reading), tables);
        }
    }

    fn job(&mut self, name: Option<&Text>, inputs: &[&Identity], flows: &[&Flow], tables: &mut Tables) -> Option<Text> {
        let mut job = Job::new(name.map(|name| self.job_names.claim(name.clone())).unwrap_or_default());
        job.namespace = flows.iter().find_map(|flow| Some(flow.job.as_ref()?.namespace.clone()));
        job.inputs = inputs.iter().map(|input| tables.id(input)).collect();
        job.outputs = flows.iter().flat_map(|flow| &flow.output).map(|output| tables.id(output)).collect();
        (job.file, job.line) = flows.iter().find_map(|flow| flow.place.clone()).unzip();
        let mut all = Computation::default();
        for flow in flows {
            if let (Some(output), Some(computation)) = (&flow.output, &flow.computation) {
                let Computation { formulas, clauses, .. } = tables.in_own_names(computation.clone(), output);
                all.append(formulas, clauses);
            }
        }
        (job.formulas, job.clauses) = (all.formulas, all.clauses);
        let first = self.diagnostics.len();
        for problem in flows.iter().flat_map(|flow| &flow.problems) {
            let mut diagnostic = problem.clone().in_job(&job);
            // The tracker places a diagnostic in the job's own code.
            if problem.file.is_some() {
                (diagnostic.file, diagnostic.line) = (problem.file.clone(), problem.line);
            }
            if name.is_none() {
                diagnostic.job = None;
            }
            if !self.diagnostics[first..].contains(&diagnostic) {
                self.diagnostics.push(diagnostic);
            }
        }
        // What the events of a dataset alone say is no job.
        name?;
        Some(self.jobs.push_mut(job).name.clone())
    }

    fn add_link(&mut self, link: &Link, output: &Identity, job: Option<&Text>, tables: &mut Tables) {
        let source = tables.id(&link.source);
        let field = tables.column(&link.source, &link.field);
        let target = tables.id(output);
        let (of_rows, of_value): (Vec<&Usage>, Vec<&Usage>) =
            link.usages.iter().partition(|usage| usage.row_kind().is_some() || link.column.is_none());
        if let Some(column) = &link.column
            && link.gives_value()
        {
            let mut edge = Edge::new(&source, &field, &target, tables.column(output, column));
            let kinds = [Transformation::Aggregation, Transformation::Transformation, Transformation::Identity];
            edge.transformation = kinds
                .into_iter()
                .find(|kind| of_value.iter().any(|usage| usage.transformation().as_ref() == Some(kind)));
            let is_copy = edge.transformation == Some(Transformation::Identity);
            edge.expression =
                if is_copy { Some(field.clone()) } else { of_value.iter().find_map(|usage| usage.description.clone()) };
            edge.certainty = link.certainty;
            edge.provenance = link.provenance;
            // A question about a column that no table lists asks for it in lower case.
            let spellings = |name: &Text| [tables.spelling(output, name), name.to_lowercase().into()];
            edge.except = link.except.iter().flat_map(spellings).collect();
            edge.jobs = job.map(|job| vec![job.clone()]).unwrap_or_default();
            self.edges.push(edge);
        }
        if !of_rows.is_empty() || link.column.is_none() {
            let mut edge = RowEdge::new(source, field, target, RowKind::Filter);
            // An influence on all rows that is of no known kind is at least a filter.
            let kinds: Vec<RowKind> = of_rows.iter().filter_map(|usage| usage.row_kind()).collect();
            edge.kinds = if kinds.is_empty() { edge.kinds } else { kinds };
            edge.conditions = of_rows.iter().filter_map(|usage| usage.description.clone()).collect();
            edge.certainty = link.certainty;
            edge.provenance = link.provenance;
            edge.jobs = job.map(|job| vec![job.clone()]).unwrap_or_default();
            self.row_edges.push(edge);
        }
    }
}
