//! The data frames that a job wrote or gave to SQL. Each is noted as a query, and is analysed as any other query is.

use std::collections::BTreeMap;

use colline_graph::{Certainty, DataFile, Identity, Text};
use colline_sql::{MemoryCatalog, Settings, Unit, Workers};

use crate::datasets::file;
use crate::gaps;
use crate::run_graph::{Mapped, Mapping, RunGraph};
use crate::spool::{Frame, FrameSource};

/// The tables that a frame's query reads and writes.
const SOURCE: &str = "source";
const TARGET: &str = "frame";

#[derive(Default)]
pub(crate) struct Frames {
    all: Vec<Frame>,
    /// The positions of those that SQL read, by their ids.
    in_sql: BTreeMap<Text, usize>,
    /// The positions of those that were written, by where each is now.
    written: BTreeMap<Identity, Vec<usize>>,
}

impl Frames {
    pub(crate) fn add(&mut self, frame: Frame) {
        let position = self.all.len();
        match &frame.target {
            Some(target) => self.written.entry(target.clone()).or_default().push(position),
            // Several processes can note one frame.
            None if self.in_sql.contains_key(&frame.id) => return,
            None => drop(self.in_sql.insert(frame.id.clone(), position)),
        }
        self.all.push(frame);
    }

    /// What has been written to a file moves with it. A later write to the old name is of another file.
    pub(crate) fn rename(&mut self, source: &Text, target: &Text) {
        if let Some(positions) = self.written.remove(&file(source)) {
            self.written.entry(file(target)).or_default().extend(positions);
        }
    }

    /// The columns of the frame that a table of this name stands for.
    pub(crate) fn columns_of(&self, table: &str) -> Option<&[Text]> {
        Some(&self.all[*self.in_sql.get(table)?].columns)
    }

    /// The sessions are added first, since they give the columns of the queries that frames were read from.
    pub(crate) fn add_to(&self, graph: &mut RunGraph, workers: &Workers) {
        for (id, position) in &self.in_sql {
            let target = graph.hidden_node(id);
            add_frame(&self.all[*position], target, graph, workers);
        }
        for (dataset, positions) in &self.written {
            for position in positions {
                let target = graph.node_of(dataset);
                add_frame(&self.all[*position], target, graph, workers);
            }
        }
    }
}

fn add_frame(frame: &Frame, target: Text, graph: &mut RunGraph, workers: &Workers) {
    // A table needs a column, even where the frame takes none.
    let columns = (0..frame.leaves.len().max(1)).map(|position| Text::from(format!("c{position}")));
    let catalog = MemoryCatalog::default().with_table(SOURCE, columns);
    let statement = Unit::new(None, format!("CREATE TABLE {TARGET} AS {}", frame.query));
    let lineage = colline_sql::analyze(vec![statement], &Settings::default(), &catalog, workers).0;
    let node_of = |source: &FrameSource| match source {
        FrameSource::Dataset(dataset) => graph.node_of(dataset),
        FrameSource::Query { id, .. } => graph.hidden_node(id),
    };
    let mapping = FrameMapping { frame, sources: frame.sources.iter().map(node_of).collect(), target: target.clone() };
    graph.add_columns(&target, &frame.columns);
    graph.add(&lineage, &mapping);
    for gap in &frame.gaps {
        graph.add_diagnostic(gaps::of_operation(gap), vec![target.clone()]);
    }
}

struct FrameMapping<'m> {
    frame: &'m Frame,
    /// The node of each of its sources.
    sources: Vec<Text>,
    target: Text,
}

impl FrameMapping<'_> {
    fn leaf(&self, graph: &RunGraph, position: usize) -> Option<Mapped> {
        let leaf = self.frame.leaves.get(position)?;
        let column = match self.frame.sources.get(leaf.source)? {
            FrameSource::Dataset(_) => leaf.column.clone(),
            FrameSource::Query { id, columns } => graph.result_column(id, columns, &leaf.column),
        };
        let certainty = if leaf.is_guess { Certainty::Ambiguous } else { Certainty::Exact };
        Some(Mapped { node: self.sources[leaf.source].clone(), column, certainty, is_copy: false })
    }
}

impl Mapping for FrameMapping<'_> {
    fn tables(&self, _: &mut RunGraph, table: &Text, _: &[DataFile]) -> Vec<Text> {
        if *table == SOURCE { self.sources.clone() } else { vec![self.target.clone()] }
    }

    fn columns(&self, graph: &mut RunGraph, table: &Text, _: &[DataFile], column: &Text) -> Vec<Mapped> {
        let Some(position) = column.get(1..).and_then(|digits| digits.parse::<usize>().ok()) else { return Vec::new() };
        if *table == SOURCE {
            return Vec::from_iter(self.leaf(graph, position));
        }
        let Some(name) = self.frame.columns.get(position) else { return Vec::new() };
        vec![Mapped {
            is_copy: self.frame.copies.contains(&position),
            ..Mapped::exact(self.target.clone(), name.clone())
        }]
    }
}
