//! Reads the files of BI tools and semantic layers. Each view is one unit.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use colline_graph::Draft;
use colline_graph::openlineage::{Identity, Naming};
use colline_semantic::{Environment, File, Layers, Tool, holds_dbt_semantics};
use colline_sql::{Settings, Unit};
use rayon::prelude::*;

use super::{Edited, Reader};
use crate::discover::{Discovery, own_files};
use crate::inputs::Inputs;

/// The tools' files, until it is known how their SQL is read.
#[derive(Default)]
pub(crate) struct ToolFiles {
    files: Vec<(Tool, File)>,
    /// Theirs in the graph, and those of the files that a dbt project was given.
    names: BTreeSet<String>,
}

struct ToolReader {
    layers: Layers,
    names: BTreeSet<String>,
}

pub(crate) fn is_of_tool(path: &Path, text: &str) -> bool {
    let path = path.to_string_lossy();
    Tool::of(&path, text).is_some() || (Tool::needs_text(&path) && holds_dbt_semantics(text))
}

impl ToolFiles {
    /// Takes the tools' files from those in the folders and those that were `named`. The dbt projects must be read.
    pub(crate) fn collect(discovery: &Discovery, named: Vec<PathBuf>, inputs: &mut Inputs) {
        let may_be_wanted = |path: &PathBuf| {
            let whole = path.to_string_lossy();
            (Tool::needs_text(&whole) || Tool::by_path(&whole).is_some())
                && !inputs.sources.files.contains_key(&discovery.relative(path))
        };
        let given: BTreeSet<PathBuf> = discovery.others.iter().cloned().chain(named).filter(may_be_wanted).collect();
        let mut paths: BTreeSet<PathBuf> =
            discovery.projects.iter().flat_map(|folder| own_files(folder)).filter(may_be_wanted).collect();
        paths.extend(given.iter().cloned());
        let read = |path: PathBuf| match inputs.files.text(&path) {
            Ok(text) if !is_of_tool(&path, &text) => None,
            Err(_) if Tool::by_path(&path.to_string_lossy()).is_none() => None,
            text => Some((path, text)),
        };
        for (path, text) in paths.into_par_iter().filter_map(read).collect::<Vec<_>>() {
            let (name, whole) = (discovery.relative(&path), path.to_string_lossy());
            let text = match text {
                Ok(text) => text,
                Err(cause) => {
                    inputs.report_unreadable(name, &cause);
                    continue;
                }
            };
            let file = File::new(&name, &whole, &text);
            if let Some(tool) = Tool::of(&whole, &text) {
                inputs.tools.files.push((tool, file));
            } else {
                // dbt does not read a file outside its folders, so one counts only if its own folder was given.
                let folder =
                    discovery.projects.iter().rfind(|folder| path.starts_with(folder) && given.contains(&path));
                let id = folder.map(|folder| discovery.relative(folder));
                let Some(found) = inputs.projects.iter_mut().find(|found| Some(found.id.as_str()) == id.as_deref())
                else {
                    continue;
                };
                found.project.add_semantic_file(file);
            }
            inputs.tools.names.insert(name.clone());
            inputs.sources.count += 1;
            inputs.sources.files.insert(name, path);
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    /// It must run on one of the workers.
    pub(crate) fn into_reader(self, settings: &Settings, naming: &Naming) -> Option<Box<dyn Reader>> {
        if self.is_empty() {
            return None;
        }
        let aliased = |namespace: &str| {
            let meant = naming.apply(Identity::new(namespace, "")).namespace;
            if meant == namespace { None } else { Some(meant.to_string()) }
        };
        let layers = Layers::read(&self.files, &Environment { settings, aliased: &aliased });
        Some(Box::new(ToolReader { layers, names: self.names }))
    }
}

impl Reader for ToolReader {
    fn units(&self) -> Vec<Arc<Unit>> {
        self.layers.units().to_vec()
    }

    fn edit(&mut self, name: &str, _: &Path) -> Edited {
        if self.names.contains(name) { Edited::NeedsReading } else { Edited::Done }
    }

    fn describe_the_rest(&self, draft: &mut Draft) {
        self.layers.describe(draft);
    }

    fn can_patch(&self) -> bool {
        false
    }
}
