//! The files that a project declares its terms and keys in.

mod definitions;
mod iceberg;
mod ossie;
mod pack;
mod vocabulary;
mod yaml;

pub use iceberg::IcebergTable;
pub(crate) use ossie::{OssieDataset, OssieModel};
pub(crate) use pack::Pack;
pub use pack::built_in_packs;

use crate::{File, Finding, Term};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileKind {
    Definitions,
    Ossie,
    Iceberg,
    Vocabulary,
    Pack,
}

impl FileKind {
    /// The kind of a file that is read wherever in a folder it is.
    pub fn found(file_name: &str) -> Option<Self> {
        let name = file_name.to_lowercase();
        match name.strip_suffix(".yml").or(name.strip_suffix(".yaml")) {
            Some("definitions") => Some(Self::Definitions),
            Some(stem) => stem.ends_with(".ossie").then_some(Self::Ossie),
            None => name.ends_with(".metadata.json").then_some(Self::Iceberg),
        }
    }

    /// The kind of a file that is given by name.
    pub fn named(file_name: &str) -> Option<Self> {
        Self::found(file_name).or_else(|| match &*file_name.rsplit_once('.')?.1.to_lowercase() {
            "ttl" | "nt" | "rdf" | "owl" => Some(Self::Vocabulary),
            _ => None,
        })
    }
}

#[derive(Default)]
pub(crate) struct Read {
    pub terms: Vec<Term>,
    pub vocabulary: Vec<Term>,
    pub models: Vec<OssieModel>,
    pub iceberg: Vec<IcebergTable>,
    pub packs: Vec<Pack>,
    pub warnings: Vec<Finding>,
}

/// Gives every error, so that one run shows them all.
pub(crate) fn read(files: &[File]) -> Result<Read, Vec<Finding>> {
    let (mut read, mut errors) = (Read::default(), Vec::new());
    for file in files {
        let mut report = yaml::Report { file: &file.name, warnings: &mut read.warnings, errors: &mut errors };
        match file.kind {
            FileKind::Definitions => read.terms.extend(definitions::read(&file.text, &mut report)),
            FileKind::Pack => read.packs.extend(pack::read(&file.text, &mut report)),
            FileKind::Ossie => read.models.extend(ossie::read(&file.text, &mut report)),
            FileKind::Vocabulary => match vocabulary::read(file) {
                Ok(terms) => read.vocabulary.extend(terms),
                Err(error) => errors.push(error),
            },
            FileKind::Iceberg => match IcebergTable::read(&file.name, &file.text) {
                Ok(table) => read.iceberg.extend(table),
                Err(error) => read.warnings.push(error),
            },
        }
    }
    iceberg::keep_latest(&mut read.iceberg);
    if errors.is_empty() { Ok(read) } else { Err(errors) }
}
