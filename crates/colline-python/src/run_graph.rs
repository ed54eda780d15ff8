//! One graph of all that a run's sessions and data frames did.
//!
//! Each was analysed apart, in its own dialect and names. Here a dataset is one node whoever used it. Frames, the results of
//! queries and scratch files are hidden nodes, and are joined across at the end as temporary tables are.

use std::collections::{BTreeMap, BTreeSet};

use colline_graph::{
    Certainty, Clause, DataFile, Diagnostic, Edge, Formula, Identity, Job, Lineage, Node, Part, Resolver, RowEdge,
    Text, Transformation, marker,
};

use crate::datasets::Datasets;
use crate::masking::{masked_description, masked_diagnostic};

/// Tells what the tables and columns of one analysis are in the run's graph. What is no data has no counterpart.
pub(crate) trait Mapping {
    /// `files` are those that the table stands for, if it is the node of files.
    fn tables(&self, graph: &mut RunGraph, table: &Text, files: &[DataFile]) -> Vec<Text>;
    fn columns(&self, graph: &mut RunGraph, table: &Text, files: &[DataFile], column: &Text) -> Vec<Mapped>;
}

/// A column of the run's graph.
pub(crate) struct Mapped {
    pub node: Text,
    pub column: Text,
    pub certainty: Certainty,
    /// It only copies its sources, whatever its SQL says.
    pub is_copy: bool,
}

impl Mapped {
    pub(crate) fn exact(node: Text, column: Text) -> Self {
        Self { node, column, certainty: Certainty::Exact, is_copy: false }
    }
}

pub(crate) struct RunGraph<'d> {
    datasets: &'d Datasets,
    /// The node of each dataset, listed or not.
    ids: BTreeMap<Identity, Text>,
    /// The dataset of each node that stays.
    shown: BTreeMap<Text, Identity>,
    /// How many nodes have been named after each word.
    namesakes: BTreeMap<String, usize>,
    /// The columns that the analysis gave each query's result.
    results: BTreeMap<Text, Vec<Text>>,
    nodes: Vec<Node>,
    edges: Vec<Edge>,
    row_edges: Vec<RowEdge>,
    jobs: Vec<Job>,
    /// Each with the nodes that it makes incomplete. One with none may touch any.
    diagnostics: Vec<(Diagnostic, Vec<Text>)>,
    remarks: Vec<Diagnostic>,
}

/// A run's lineage, from its inputs to its outputs.
pub(crate) struct RunLineage {
    pub lineage: Lineage,
    /// The dataset of each node.
    pub datasets: BTreeMap<Text, Identity>,
    /// Each with the outputs that it makes incomplete. One with none may touch any.
    pub diagnostics: Vec<(Diagnostic, Vec<Identity>)>,
    /// The diagnostics of queries whose results went only to Python.
    pub remarks: Vec<Diagnostic>,
}

/// The files that one job reads and writes, which only its edges name.
#[derive(Default)]
struct JobFiles {
    read: BTreeSet<DataFile>,
    written: BTreeSet<DataFile>,
    /// The files that it reads a column of each name from.
    by_column: BTreeMap<Text, Vec<DataFile>>,
}

impl<'d> RunGraph<'d> {
    pub(crate) fn new(datasets: &'d Datasets) -> Self {
        Self {
            datasets,
            ids: BTreeMap::new(),
            shown: BTreeMap::new(),
            namesakes: BTreeMap::new(),
            results: BTreeMap::new(),
            nodes: Vec::new(),
            edges: Vec::new(),
            row_edges: Vec::new(),
            jobs: Vec::new(),
            diagnostics: Vec::new(),
            remarks: Vec::new(),
        }
    }

    /// A node's id is a short word, since descriptions name it.
    pub(crate) fn node_of(&mut self, dataset: &Identity) -> Text {
        let listed = self.datasets.listed_as(dataset);
        let name = listed.as_ref().unwrap_or(dataset);
        if let Some(id) = self.ids.get(name) {
            return id.clone();
        }
        let word = if listed.is_some() { short_name(name) } else { "unlisted".into() };
        let id = loop {
            let count = self.namesakes.entry(word.clone()).or_default();
            *count += 1;
            let id = Text::from(if *count == 1 { word.clone() } else { format!("{word}_{count}") });
            if !self.shown.contains_key(&id) {
                break id;
            }
        };
        self.ids.insert(name.clone(), id.clone());
        if let Some(listed) = listed {
            self.shown.insert(id.clone(), listed);
        }
        id
    }

    /// The node of a frame, or of a query's result. No dataset's id has a hyphen.
    pub(crate) fn hidden_node(&self, name: &str) -> Text {
        format!("hidden-{name}").into()
    }

    pub(crate) fn add_result(&mut self, query: &str, columns: Vec<Text>) {
        self.results.insert(query.into(), columns);
    }

    /// The analysis may name a query's columns otherwise than the database did, so they are matched by position if it knows all.
    pub(crate) fn result_column(&self, query: &str, real_names: &[Text], name: &Text) -> Text {
        let analysed = self.results.get(query).map_or(&[][..], Vec::as_slice);
        let is_whole = analysed.len() == real_names.len() && analysed.iter().all(|column| *column != marker::STAR);
        let found = match real_names.iter().position(|real| real == name) {
            Some(position) if is_whole => analysed.get(position),
            _ => analysed.iter().find(|column| column.to_lowercase() == name.to_lowercase()),
        };
        found.unwrap_or(name).clone()
    }

    pub(crate) fn add_columns(&mut self, node: &Text, columns: &[Text]) {
        self.nodes.push(Node::new(node, columns));
    }

    pub(crate) fn add_diagnostic(&mut self, diagnostic: Diagnostic, nodes: Vec<Text>) {
        self.diagnostics.push((diagnostic, nodes));
    }

    /// Adds what one analysis found, without the strings that its SQL held.
    pub(crate) fn add(&mut self, lineage: &Lineage, mapping: &dyn Mapping) {
        let first_job = self.jobs.len();
        let numbers: BTreeMap<&Text, usize> = lineage.jobs().iter().map(|job| &job.name).zip(first_job..).collect();
        let resolver = Resolver::new(lineage);
        let makers = |source, target, named: &[Text]| -> Vec<usize> {
            resolver.index.makers(source, target, named).iter().map(|job| numbers[&job.name]).collect()
        };
        let masked = |text: &Text| masked_description(text, lineage);
        let mut files: BTreeMap<usize, JobFiles> = BTreeMap::new();

        for write in lineage.edges().iter().flat_map(Edge::each_write) {
            let jobs = makers(&write.source, &write.target, &write.jobs);
            for job in &jobs {
                files.entry(*job).or_default().add(write);
            }
            let targets = mapping.columns(self, &write.target, write.files_written(), &write.target_column);
            for source in mapping.columns(self, &write.source, &write.files, &write.source_column) {
                for target in &targets {
                    let mut edge = Edge::new(&source.node, &source.column, &target.node, &target.column);
                    edge.transformation =
                        if target.is_copy { Some(Transformation::Identity) } else { write.transformation.clone() };
                    edge.expression = write.expression.as_ref().and_then(masked);
                    edge.certainty = write.certainty.max(source.certainty);
                    edge.by_star = write.by_star;
                    edge.except.clone_from(&write.except);
                    edge.roles = resolver.roles(write);
                    edge.fields.clone_from(&write.fields);
                    edge.jobs = jobs.iter().map(job_name).collect();
                    self.edges.push(edge);
                }
            }
        }
        for write in lineage.row_edges().iter().flat_map(RowEdge::each_write) {
            for job in makers(&write.source, &write.target, &write.jobs) {
                let of_job = files.entry(job).or_default();
                if write.source == marker::FILE {
                    of_job.add_read(&write.source_column, &write.files);
                }
                let targets = mapping.tables(self, &write.target, &Vec::from_iter(of_job.written.iter().cloned()));
                for source in mapping.columns(self, &write.source, &write.files, &write.source_column) {
                    for target in &targets {
                        let mut edge = RowEdge::new(&source.node, &source.column, target, write.kinds[0]);
                        edge.kinds.clone_from(&write.kinds);
                        edge.conditions = write.conditions.iter().filter_map(masked).collect();
                        edge.certainty = write.certainty.max(source.certainty);
                        edge.fields.clone_from(&write.fields);
                        edge.jobs = vec![job_name(&job)];
                        self.row_edges.push(edge);
                    }
                }
            }
        }
        for (job, number) in lineage.jobs().iter().zip(first_job..) {
            let mapped = self.mapped_job(job, number, &files.remove(&number).unwrap_or_default(), lineage, mapping);
            self.jobs.push(mapped);
        }
        for diagnostic in lineage.diagnostics() {
            let number = diagnostic.job.as_ref().and_then(|name| numbers.get(name));
            let is_query = number.is_some_and(|number| lineage.jobs()[number - first_job].outputs == [marker::RESULT]);
            if is_query {
                self.remarks.push(masked_diagnostic(diagnostic));
            } else {
                let nodes = number.map(|number| self.jobs[*number].outputs.clone()).unwrap_or_default();
                self.add_diagnostic(masked_diagnostic(diagnostic), nodes);
            }
        }
    }

    fn mapped_job(
        &mut self,
        job: &Job,
        number: usize,
        files: &JobFiles,
        lineage: &Lineage,
        mapping: &dyn Mapping,
    ) -> Job {
        let read = Vec::from_iter(files.read.iter().cloned());
        let written = Vec::from_iter(files.written.iter().cloned());
        let mut mapped = Job::new(job_name(&number));
        mapped.inputs = job.inputs.iter().flat_map(|table| mapping.tables(self, table, &read)).collect();
        mapped.outputs = job.outputs.iter().flat_map(|table| mapping.tables(self, table, &written)).collect();
        let mapped_parts = |graph: &mut Self, parts: &[Part]| -> Vec<Part> {
            let mapped_part = |part: &Part| match part {
                Part::Text(text) => Part::Text(masked_description(text, lineage).unwrap_or("?".into())),
                Part::Column { table, column, repeat } => {
                    let holders = files.by_column.get(column).unwrap_or(&read);
                    match mapping.columns(graph, table, holders, column).into_iter().next() {
                        Some(found) => Part::Column { table: found.node, column: found.column, repeat: *repeat },
                        None => Part::Text("?".into()),
                    }
                }
                _ => part.clone(),
            };
            parts.iter().map(mapped_part).collect()
        };
        for formula in &job.formulas {
            let parts = mapped_parts(self, &formula.parts);
            let targets = formula.table.as_ref().map(|table| mapping.columns(self, table, &written, &formula.column));
            // One that is of no dataset stays as a step, since steps are counted by position.
            mapped.formulas.push(match targets.into_iter().flatten().next() {
                Some(target) => Formula::new(Some(target.node), target.column, parts),
                None => Formula::new(None, formula.column.clone(), parts),
            });
        }
        for clause in &job.clauses {
            let mut mapped_clause = Clause::new(clause.kind, mapped_parts(self, &clause.parts));
            mapped_clause.keeps_first = clause.keeps_first;
            mapped.clauses.push(mapped_clause);
        }
        mapped
    }

    pub(crate) fn finish(self) -> RunLineage {
        let mut readers: BTreeMap<&Text, Vec<&Job>> = BTreeMap::new();
        for job in &self.jobs {
            for input in job.inputs.iter().filter(|input| !self.shown.contains_key(*input)) {
                readers.entry(input).or_default().push(job);
            }
        }
        let mut diagnostics = Vec::new();
        for (diagnostic, nodes) in &self.diagnostics {
            let outputs = self.outputs_reached(nodes, &readers);
            if nodes.is_empty() || !outputs.is_empty() {
                diagnostics.push((diagnostic.clone(), outputs));
            }
        }
        let builder = Lineage::builder().nodes(self.nodes).edges(self.edges).row_edges(self.row_edges).jobs(self.jobs);
        let lineage = builder.build().without(|node| !self.shown.contains_key(&node.id));
        diagnostics.extend(lineage.diagnostics().iter().map(|found| (masked_diagnostic(found), Vec::new())));
        RunLineage { lineage, datasets: self.shown, diagnostics, remarks: self.remarks }
    }

    /// The datasets that these nodes are, or that they feed through hidden ones.
    fn outputs_reached(&self, nodes: &[Text], readers: &BTreeMap<&Text, Vec<&Job>>) -> Vec<Identity> {
        let mut seen: BTreeSet<&Text> = nodes.iter().collect();
        let mut pending = Vec::from_iter(nodes);
        while let Some(node) = pending.pop() {
            let fed = readers.get(node).into_iter().flatten().flat_map(|job| &job.outputs);
            pending.extend(fed.filter(|output| seen.insert(*output)));
        }
        seen.into_iter().filter_map(|node| self.shown.get(node)).cloned().collect()
    }
}

impl JobFiles {
    fn add(&mut self, write: &Edge) {
        if write.source == marker::FILE {
            self.add_read(&write.source_column, &write.files);
        }
        if write.target == marker::FILE {
            self.written.extend(write.files_written().iter().cloned());
        }
    }

    fn add_read(&mut self, column: &Text, files: &[DataFile]) {
        self.read.extend(files.iter().cloned());
        self.by_column.entry(column.clone()).or_insert_with(|| files.to_vec());
    }
}

/// Jobs are sorted by name, and these sort as they ran.
fn job_name(number: &usize) -> Text {
    format!("{number:08}").into()
}

/// A table's own name, or a file's without its folder and extension, as one word.
fn short_name(dataset: &Identity) -> String {
    let name = dataset.name.trim_end_matches('/');
    let is_path = name.contains('/') || ["s3:", "gs:"].iter().any(|scheme| dataset.namespace.starts_with(scheme));
    let last =
        if is_path { name.rsplit('/').next().and_then(|file| file.split('.').next()) } else { name.rsplit('.').next() };
    let word: String =
        last.unwrap_or_default().chars().map(|letter| if letter.is_alphanumeric() { letter } else { '_' }).collect();
    if word.starts_with(char::is_alphabetic) { word } else { format!("data_{word}") }
}
