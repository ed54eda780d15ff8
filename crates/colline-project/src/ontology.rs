//! Gathers what the ontology reads beside the SQL.

use std::path::{Path, PathBuf};

use colline_ontology::{Declarations, File, FileKind, Ontology, built_in_packs};

use crate::config::{MeasuresOver, OntologyConfig};
use crate::discover::{Discovery, own_files};
use crate::{Analysis, Error, read_text};

const SENSITIVE_TAGS: [&str; 7] = ["pii", "phi", "pci", "contains_pii", "sensitive", "confidential", "restricted"];

/// A file that declares terms or keys.
pub(crate) struct Declared {
    pub path: PathBuf,
    pub kind: FileKind,
    pub is_named: bool,
}

/// Those in the given folders and dbt projects, then those that are given by name.
pub(crate) fn find(discovery: &Discovery) -> Vec<Declared> {
    let mut found = Vec::new();
    for path in discovery.folders.iter().flat_map(|folder| own_files(folder)) {
        let kind = path.file_name().and_then(|name| FileKind::found(&name.to_string_lossy()));
        found.extend(kind.map(|kind| Declared { path, kind, is_named: false }));
    }
    found.retain(|own| discovery.declared.iter().all(|(path, _)| *path != own.path));
    found.sort_by(|a, b| a.path.cmp(&b.path));
    let mut seen = std::collections::BTreeSet::new();
    found.retain(|own| seen.insert(own.path.canonicalize().unwrap_or_else(|_| own.path.clone())));
    found.extend(discovery.declared.iter().map(|(path, kind)| Declared {
        path: path.clone(),
        kind: *kind,
        is_named: true,
    }));
    found
}

impl Analysis {
    /// The analysis must have kept its plans. `output` is a file that is about to be written, and so must not be read.
    pub fn ontology(&self, config: &OntologyConfig, output: Option<&Path>) -> Result<Ontology, Error> {
        let project = config.name.clone().unwrap_or_else(|| self.name());
        let output = output.and_then(|path| path.canonicalize().ok());
        let read = |path: &Path, kind| -> Result<File, Error> {
            let shown = path.strip_prefix(&self.sources.root).ok().or(path.file_name().map(Path::new)).unwrap_or(path);
            let name = shown.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/");
            Ok(File { name, kind, text: read_text(path).map_err(Error::reading(path))? })
        };
        let configured = config.vocabularies.iter().map(|path| Declared {
            path: path.clone(),
            kind: FileKind::Vocabulary,
            is_named: true,
        });
        let configured: Vec<Declared> = configured.collect();
        let has_other_input = self.declared.len() > 1 || !self.lineage.nodes().is_empty();
        let mut files = Vec::new();
        for Declared { path, kind, is_named } in self.declared.iter().chain(&configured) {
            let file = read(path, *kind)?;
            // Read back, an export's metrics would outlive the SQL that they were derived from.
            if !is_named && has_other_input && file.is_derived_from(&project) {
                continue;
            }
            if output.is_some() && path.canonicalize().ok() == output {
                return Err(Error::invalid(path, "the ontology is read from this file, so it is not written over"));
            }
            files.push(file);
        }
        let mut built_in = Vec::from(built_in_packs());
        for choice in config.packs.iter().flatten() {
            match built_in.iter().position(|(name, _)| choice.as_os_str().eq_ignore_ascii_case(name)) {
                Some(position) => files.push(built_in.remove(position).1),
                None if choice.extension().is_some() => files.push(read(choice, FileKind::Pack)?),
                None => {
                    let names = built_in_packs().map(|(name, _)| name).join(", ");
                    return Err(Error::invalid(
                        choice,
                        format!("a pack is a YAML file, or one of {names}, each at most once"),
                    ));
                }
            }
        }
        files.extend(built_in.into_iter().map(|(_, file)| file).filter(|_| config.packs.is_none()));
        let declarations = Declarations {
            project,
            iri: config.iri.clone(),
            files,
            is_over_models: config.over == MeasuresOver::Models,
            wants_suggestions: config.wants_suggestions,
            sensitive_tags: config.sensitive.clone().unwrap_or_else(|| SENSITIVE_TAGS.map(Into::into).into()),
        };
        colline_ontology::derive(&self.lineage, &self.plans, &declarations)
            .map_err(|faults| Error::Declarations(faults.iter().map(ToString::to_string).collect()))
    }
}
