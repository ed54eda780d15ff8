//! SQLMesh projects: models, seeds, external models, audits and metrics.

mod audits;
mod built_in;
mod header;
mod macros;
mod model;
mod project;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use colline_graph::{Text, marker};
use colline_sql::{Linker, MemoryCatalog};
use rayon::prelude::*;

use self::header::{Block, BlockKind};
use self::project::Project;
use crate::python::PythonModel;
use crate::{Estate, Reading, folder_of, has_extension, python, scan};

/// How many times the models are expanded at most, when macros ask about tables whose own macros ask too.
const MAX_ROUNDS: usize = 8;

/// The columns of the tables that are fully known, by their ids.
type KnownColumns = BTreeMap<Text, Vec<Text>>;

/// Whether SQL text starts with `MODEL (`, `AUDIT (` or `METRIC (`.
pub(crate) fn is_definition(text: &str) -> bool {
    let mut tokens = scan::tokens(text.trim_start_matches('\u{feff}'));
    tokens.next().is_some_and(|first| BlockKind::named(first.text).is_some())
        && tokens.next().is_some_and(|next| next.is("("))
}

/// Reads the projects that any of these SQL files is a definition of.
pub(crate) fn read(estate: &Estate, special: &BTreeSet<String>) -> Reading {
    let mut roots: BTreeMap<&str, String> = BTreeMap::new();
    let mut by_root: BTreeMap<String, Vec<Block>> = BTreeMap::new();
    let mut reading = Reading::default();
    let files: Vec<_> = special.par_iter().filter_map(|name| Some((name, estate.open(name).ok()?))).collect();
    for (name, file) in files.into_iter().filter(|(_, file)| is_definition(&file.text)) {
        let root = roots.entry(folder_of(name)).or_insert_with(|| project::root_of(estate, name));
        reading.claimed.insert(name.clone());
        reading.files.insert(name.clone());
        by_root.entry(root.clone()).or_default().extend(header::blocks(&file, &mut reading.diagnostics));
    }
    for (root, blocks) in by_root {
        let project = Project::read(estate, root, &blocks, &mut reading);
        project.add_everything(&blocks, &mut reading);
    }
    reading
}

/// Adds Python models that are in no project which has a model in SQL.
pub(crate) fn add_lone_python_models(estate: &Estate, models: &[PythonModel], reading: &mut Reading) {
    let mut by_root: BTreeMap<String, Vec<&PythonModel>> = BTreeMap::new();
    for model in models {
        by_root.entry(project::root_of(estate, &model.place.file.name)).or_default().push(model);
    }
    for (root, models) in by_root {
        let project = Project::read(estate, root, &[], reading);
        models.into_iter().for_each(|model| reading.append(project.python_model(model)));
    }
}

impl Project<'_> {
    fn add_everything(&self, blocks: &[Block], reading: &mut Reading) {
        let mut fixed = self.external_models();
        let in_models = self.estate.files_under(&format!("{}models/", self.root));
        let programs: Vec<&str> = in_models.iter().map(String::as_str).filter(|name| self.is_program(name)).collect();
        let from_programs = python::read(self.estate, &programs, &self.settings);
        fixed.append(from_programs.reading);
        fixed.claimed.extend(programs.iter().map(|name| (*name).to_owned()));
        from_programs.models.iter().for_each(|model| fixed.append(self.python_model(model)));

        let mut known = KnownColumns::new();
        fixed.append(self.read_hooks(&known));
        for round in 1..=MAX_ROUNDS {
            let expanded: Vec<(Reading, bool)> =
                blocks.par_iter().map(|block| self.read_block(block, &known)).collect();
            let has_asked = expanded.iter().any(|(_, has_asked)| *has_asked);
            if has_asked && round < MAX_ROUNDS {
                let learnt = self.columns_of(expanded.iter().map(|(reading, _)| reading).chain([&fixed]));
                if learnt != known {
                    known = learnt;
                    continue;
                }
            }
            expanded.into_iter().for_each(|(found, _)| reading.append(found));
            break;
        }
        reading.append(fixed);
    }

    fn is_program(&self, name: &str) -> bool {
        has_extension(name, &["py"]) && self.estate.names.contains(name) && !self.estate.rules.skips(name)
    }

    /// Links the project alone, for the macros that ask what columns a table has.
    fn columns_of<'r>(&self, readings: impl Iterator<Item = &'r Reading>) -> KnownColumns {
        let mut known = KnownColumns::new();
        let mut catalog = MemoryCatalog::default();
        let mut units = Vec::new();
        for reading in readings {
            units.extend(reading.units.iter().map(Arc::clone));
            for table in reading.tables.iter().filter(|table| table.lists_all_columns) {
                table.list_in(&mut catalog);
                let names = table.columns.iter().map(|column| column.name.clone()).collect();
                known.insert(colline_sql::table_id(&table.relation, &table.settings), names);
            }
        }
        let mut linker = Linker::for_one_use(colline_sql::Settings::clone(&self.estate.settings));
        linker.link(units, &|_| &catalog);
        let lineage = linker.assemble(|_| {});
        for node in lineage.nodes().iter().filter(|node| node.kind != colline_graph::NodeKind::Source) {
            if node.column(marker::STAR).is_none() && !node.columns.is_empty() {
                known.entry(node.id.clone()).or_insert_with(|| node.columns.iter().map(|it| it.name.clone()).collect());
            }
        }
        known
    }
}
