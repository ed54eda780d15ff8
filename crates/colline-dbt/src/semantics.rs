//! The files of a project's semantic layer, which `colline-semantic` reads.

use std::collections::BTreeMap;

use colline_graph::Text;
use colline_semantic::{DbtProject, File, Layers};
use serde_json::{Value as Json, json};

use crate::load::references_in;
use crate::resource::texts;
use crate::{Build, Project};

/// A manifest's entries, by the names of their package and their file, and then by their kind.
#[derive(Default)]
pub(crate) struct ManifestEntries(BTreeMap<(String, String), BTreeMap<&'static str, Vec<Json>>>);

impl ManifestEntries {
    pub(crate) fn add(&mut self, kind: &'static str, entry: Json, package: &str, file: &str) {
        self.0.entry((package.into(), file.into())).or_default().entry(kind).or_default().push(entry);
    }

    /// Adds an exposure as YAML has it, if it depends on metrics.
    pub(crate) fn add_exposure(&mut self, exposure: &Json, package: &str, file: &str) {
        let ids = texts(&exposure["depends_on"]["nodes"]);
        let metrics = ids.iter().filter_map(|id| id.strip_prefix("metric.")?.split_once('.'));
        let calls: Vec<String> = metrics.map(|(_, name)| format!("metric('{name}')")).collect();
        if !calls.is_empty() {
            self.add("exposures", json!({"name": exposure["name"], "depends_on": calls}), package, file);
        }
    }

    pub(crate) fn into_files(self) -> Vec<(String, File)> {
        let file = |((package, name), entries): ((_, String), _)| {
            (package, File::from_manifest(&name, &json!(entries).to_string()))
        };
        self.0.into_iter().map(file).collect()
    }
}

impl Project {
    /// Adds semantic models or metrics that are kept outside the folders which dbt reads.
    pub fn add_semantic_file(&mut self, file: File) {
        self.semantic_files.push((self.setting.root.clone(), file));
    }
}

impl Build {
    /// Gives its semantic layer to `read`. `id` tells the project from others.
    pub fn read_semantic_layer(&mut self, id: &Text, read: impl FnOnce(&DbtProject) -> Layers) -> Layers {
        let registry = &self.registry;
        let resolve = |package: &str, call: &str| {
            let references = references_in(call, &registry.setting, package);
            let Some(reference) = references.first() else { return Err(Some("its model is not a call of ref".into())) };
            if let Some(relation) = registry.others.relations(&references).next() {
                return Ok(relation.to_string());
            }
            match registry.resolve(package, reference) {
                Ok(index) => Ok(registry.resources[index].relation.to_string()),
                Err(_) if registry.disables(reference) => Err(None),
                Err(cause) => Err(Some(cause)),
            }
        };
        read(&DbtProject { id: id.clone(), files: std::mem::take(&mut self.semantic_files), resolve: &resolve })
    }
}
