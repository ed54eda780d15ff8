//! What a run read and wrote, from the tracker's observations.

use std::collections::BTreeMap;
use std::path::Path;

use colline_graph::openlineage::model::{DatasetFacets, Field, Schema, TaskError};
use colline_graph::{Identity, Text};
use colline_sql::Workers;

use crate::addresses::merge_items;
use crate::filter::Filter;
use crate::frames::Frames;
use crate::masking::masked_exception;
use crate::run_graph::RunGraph;
use crate::spool::{Access, Fields, Record};
use crate::sql::Statements;
use crate::{columns, gaps};

/// Half of what a colline server takes in one event.
const MAX_DATASETS: usize = 25_000;

/// Through how many renames a file's columns are followed.
const MAX_MOVES: usize = 100;

/// The inputs or the outputs of a run.
pub(crate) type Side = BTreeMap<Identity, DatasetFacets>;

/// For a name that the job used, the name that the same data has in the end.
pub(crate) type Moves = BTreeMap<Identity, Identity>;

#[derive(Default)]
pub(crate) struct Datasets {
    pub inputs: Side,
    pub outputs: Side,
    /// What the analysis of its SQL and data frames could not work out.
    pub gaps: Vec<TaskError>,
    /// Why there may be more datasets than these.
    pub faults: Vec<String>,
    pub processes: usize,
    /// The last exception that ended one of them.
    pub exception: Option<String>,
    /// Files that the job wrote and then renamed. One that is written again in the same way is not noted again.
    renamed: Side,
    moves: Moves,
}

pub(crate) fn file(path: impl Into<Text>) -> Identity {
    Identity::new("file", path)
}

pub(crate) fn schema(fields: Fields) -> Schema {
    let field = |(name, data_type): (Text, Text)| Field {
        name,
        data_type: if data_type.is_empty() { None } else { Some(data_type) },
        description: None,
    };
    Schema { fields: fields.into_iter().map(field).collect() }
}

/// The schema that `later` has takes the place of the earlier one.
fn overlay(facets: &mut DatasetFacets, later: DatasetFacets) {
    facets.schema = later.schema.or(facets.schema.take());
}

impl Datasets {
    pub(crate) fn failed(fault: String) -> Self {
        Self { faults: vec![fault], ..Self::default() }
    }

    pub(crate) fn of(records: impl Iterator<Item = Record>, job: &str, filter: &mut Filter) -> Self {
        let mut all = Self::default();
        let mut statements = Statements::default();
        let mut frames = Frames::default();
        let mut renames = Vec::new();
        for record in records {
            match record {
                Record::Process { library } => {
                    all.processes += 1;
                    if !filter.libraries.contains(&library) {
                        filter.libraries.push(library);
                    }
                }
                Record::Read(access) => add(&mut all.inputs, access, false),
                Record::Write(access) => add(&mut all.outputs, access, true),
                Record::Rename { source, target, is_folder } => {
                    frames.rename(&source, &target);
                    if all.rename(&source, &target, is_folder) {
                        renames.push((source, target));
                    }
                }
                Record::Sql(statement) => statements.add(statement),
                Record::Frame(frame) => frames.add(frame),
                Record::Gap(gap) => all.gaps.push(gaps::error(gaps::of_operation(&gap), Vec::new())),
                Record::Table { namespace, parts, fields } => statements.add_table(namespace, parts, fields),
                Record::Attached { to, name, namespace } => statements.attach(to, name, namespace),
                Record::Exception { class, message } => all.exception = Some(masked_exception(&class, &message)),
                Record::Fault { detail } => all.faults.push(detail),
            }
        }
        let workers = Workers::new(1);
        let mut sessions = Vec::new();
        match &workers {
            Ok(workers) => sessions = statements.analyse(job, &frames, workers),
            Err(cause) => all.faults.push(format!("its columns could not be traced: {cause}")),
        }
        sessions.iter().for_each(|session| session.add_datasets(&mut all));
        // SQL's files are known only now. One that nothing here wrote has been moved, as into an archive.
        for (source, target) in renames {
            if all.rename(&source, &target, false) && !Path::new(source.as_str()).exists() {
                all.inputs.entry(file(source)).or_default();
                all.outputs.entry(file(target)).or_default();
            }
        }
        all.drop_what_is_not_data(filter);
        if let Ok(workers) = &workers {
            let mut graph = RunGraph::new(&all);
            sessions.iter().for_each(|session| session.add_to(&mut graph, &frames));
            frames.add_to(&mut graph, workers);
            columns::add_lineage(graph.finish(), &mut all);
        }
        all
    }

    /// The input or output that holds the data which the job used under this name. Scratch data has none.
    pub(crate) fn listed_as(&self, dataset: &Identity) -> Option<Identity> {
        let is_listed = |dataset: &Identity| self.inputs.contains_key(dataset) || self.outputs.contains_key(dataset);
        // Files can be renamed in a circle, so the number of moves is bounded.
        for name in std::iter::successors(Some(dataset), |name| self.moves.get(*name)).take(MAX_MOVES) {
            if is_listed(name) {
                return Some(name.clone());
            }
            if name.namespace == "file" {
                let mut folders =
                    Path::new(name.name.as_str()).ancestors().map(|folder| file(&*folder.to_string_lossy()));
                if let Some(folder) = folders.find(is_listed) {
                    return Some(folder);
                }
            }
        }
        None
    }

    /// Says whether the job is not known to have written the source.
    fn rename(&mut self, source: &Text, target: &Text, is_folder: bool) -> bool {
        let mut moved = Vec::new();
        if is_folder {
            let inside = self.outputs.range(file(format!("{source}/"))..file(format!("{source}0")));
            moved.extend(inside.map(|(dataset, _)| dataset.clone()));
        }
        moved.push(file(source));
        let mut is_unknown = true;
        for dataset in moved {
            let written = self.outputs.remove(&dataset);
            if written.is_none() && !self.renamed.contains_key(&dataset) {
                continue;
            }
            let destination = file(format!("{target}{}", &dataset.name[source.len()..]));
            self.moves.insert(dataset.clone(), destination.clone());
            let facets = self.renamed.entry(dataset).or_default();
            overlay(facets, written.unwrap_or_default());
            overlay(self.outputs.entry(destination).or_default(), facets.clone());
            is_unknown = false;
        }
        is_unknown
    }

    fn drop_what_is_not_data(&mut self, filter: &Filter) {
        let is_gone = |dataset: &Identity| dataset.namespace == "file" && !Path::new(dataset.name.as_str()).exists();
        for scratch in self.outputs.keys().chain(self.renamed.keys()).filter(|dataset| is_gone(dataset)) {
            self.inputs.remove(scratch);
        }
        self.outputs.retain(|dataset, _| !is_gone(dataset));
        for side in [&mut self.inputs, &mut self.outputs] {
            side.retain(|dataset, _| filter.keeps(dataset));
            merge_items(side, &mut self.moves);
            // A folder that a library takes as one dataset stands for its files.
            let is_part = |dataset: &&Identity| {
                dataset.namespace == "file"
                    && Path::new(dataset.name.as_str())
                        .ancestors()
                        .skip(1)
                        .any(|folder| side.contains_key(&file(&*folder.to_string_lossy())))
            };
            let parts: Vec<Identity> = side.keys().filter(is_part).cloned().collect();
            parts.iter().for_each(|part| drop(side.remove(part)));
            if let Some(first) = side.keys().nth(MAX_DATASETS).cloned() {
                self.faults.push(format!(
                    "{} datasets past the first {MAX_DATASETS} are left out",
                    side.split_off(&first).len()
                ));
            }
        }
    }
}

/// An output has the columns that it was last given, and an input all that were read.
fn add(side: &mut Side, Access { dataset, fields }: Access, is_output: bool) {
    let facets = side.entry(dataset).or_default();
    let known = facets.schema.as_ref().map_or(0, |schema| schema.fields.len());
    if fields.len() > if is_output { 0 } else { known } {
        facets.schema = Some(schema(fields));
    }
}
