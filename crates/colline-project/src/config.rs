//! `colline.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use colline_estate::{FileRule, dialect_by_name, texts_by_name};
use colline_graph::Notation;
use colline_graph::openlineage::Naming;
use colline_sql::Dialect;
use serde::{Deserialize, Deserializer};

use crate::inputs::as_url;
use crate::readers::PlacedRules;
use crate::{Analyzer, Error, read_text};

pub(crate) const FILE_NAME: &str = "colline.toml";

/// The options of every command that reads paths. A key is its flag's name, with `-` or `_`.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    #[serde(deserialize_with = "dialect_by_name")]
    pub dialect: Option<Dialect>,
    #[serde(alias = "schemas", deserialize_with = "paths")]
    pub schema: Vec<PathBuf>,
    #[serde(alias = "default-database")]
    pub default_database: Option<String>,
    #[serde(alias = "default-schema")]
    pub default_schema: Option<String>,
    pub namespace: Option<String>,
    #[serde(alias = "vars", deserialize_with = "texts_by_name")]
    pub var: BTreeMap<String, String>,
    pub target: Option<String>,
    #[serde(alias = "trust-yaml")]
    pub trust_yaml: bool,
    pub threads: Option<usize>,
    pub strict: bool,
    #[serde(alias = "hide-temporary")]
    pub hide_temporary: bool,
    #[serde(alias = "keep-literals")]
    pub keep_literals: bool,
    #[serde(alias = "keep-users")]
    pub keep_users: bool,
    /// The export formats that programs on PATH may add.
    pub plugins: Vec<String>,
    pub ontology: OntologyConfig,
    pub events: Option<Naming>,
    pub tags: crate::Tags,
    /// The first that matches a file says how it is read.
    pub files: Vec<FileRule>,
    /// Where it was read from.
    #[serde(skip)]
    pub file: Option<PathBuf>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OntologyConfig {
    /// The project's.
    pub name: Option<String>,
    pub iri: Option<String>,
    #[serde(deserialize_with = "paths")]
    pub vocabularies: Vec<PathBuf>,
    /// Built-in packs by name, and files. Without it, all that are built in.
    pub packs: Option<Vec<PathBuf>>,
    /// The tables that measures are written over.
    pub over: MeasuresOver,
    /// The tags of the columns that are no dimensions. Without it, the usual ones.
    pub sensitive: Option<Vec<String>>,
    /// Only a command asks for drafts of terms.
    #[serde(skip)]
    pub wants_suggestions: bool,
}

/// The tables that a measure's formula is written over.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum MeasuresOver {
    /// Those that no SQL builds.
    #[default]
    Sources,
    /// The stored tables that its aggregates read, however those are built.
    Models,
}

impl Config {
    /// The nearest `colline.toml` at or above the first path, within its repository; else the current folder's.
    pub fn for_paths(paths: &[PathBuf]) -> Result<Self, Error> {
        let starts = paths
            .iter()
            .find(|path| as_url(path).is_none())
            .filter(|path| path.as_os_str() != "-")
            .into_iter()
            .map(PathBuf::as_path)
            .chain([Path::new(".")]);
        let mut folders = starts.filter_map(|start| crate::discover::absolute(start, start.is_dir()).ok());
        let nearest = |start: PathBuf| {
            let top =
                start.ancestors().find(|folder| folder.join(FILE_NAME).is_file() || folder.join(".git").exists())?;
            Some(top.join(FILE_NAME)).filter(|file| file.is_file())
        };
        folders.find_map(nearest).map_or(Ok(Self::default()), |file| Self::read(&file))
    }

    fn read(file: &Path) -> Result<Self, Error> {
        Self::parse(&read_text(file).map_err(Error::reading(file))?, file)
    }

    pub(crate) fn parse(text: &str, file: &Path) -> Result<Self, Error> {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        // The parser's own message quotes the line, which could hold a password.
        let mut config: Self = toml::from_str(&text).map_err(|error| {
            let line =
                error.span().map_or(1, |span| text[..text.floor_char_boundary(span.start)].matches('\n').count() + 1);
            let is_connect = error.message().starts_with("unknown field `connect`");
            let cause = if is_connect {
                "a connection is given by --connect or COLLINE_CONNECT, never by a project's files"
            } else {
                error.message()
            };
            Error::invalid(file, format!("line {line}: {}", Notation::Toml.describe(cause)))
        })?;
        let OntologyConfig { vocabularies, packs, .. } = &mut config.ontology;
        let pack_files = packs.iter_mut().flatten().filter(|pack| pack.extension().is_some());
        for path in config.schema.iter_mut().chain(vocabularies).chain(pack_files) {
            *path = file.with_file_name("").join(&path);
        }
        Ok(Self { file: Some(file.into()), ..config })
    }

    pub fn analyzer(&self) -> Analyzer {
        let mut analyzer = Analyzer::new()
            .threads(self.threads.unwrap_or(0))
            .hide_temporary(self.hide_temporary)
            .keep_literals(self.keep_literals)
            .keep_users(self.keep_users)
            .trust_yaml(self.trust_yaml);
        analyzer = self.dialect.into_iter().fold(analyzer, Analyzer::dialect);
        analyzer = self.schema.iter().fold(analyzer, Analyzer::schema_file);
        analyzer = self.default_database.iter().fold(analyzer, Analyzer::default_database);
        analyzer = self.default_schema.iter().fold(analyzer, Analyzer::default_schema);
        analyzer = self.namespace.iter().fold(analyzer, Analyzer::namespace);
        analyzer = self.target.iter().fold(analyzer, Analyzer::target);
        analyzer.naming = self.events.clone().unwrap_or_default();
        analyzer.tags = self.tags.clone();
        let folder = self.file.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
        analyzer.file_rules = PlacedRules { rules: self.files.clone(), folder: folder.into() };
        self.var.iter().fold(analyzer, |analyzer, (name, value)| analyzer.var(name, value))
    }
}

fn paths<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<PathBuf>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a path, or a list of paths")]
    enum Paths {
        One(PathBuf),
        Many(Vec<PathBuf>),
    }
    Ok(match Paths::deserialize(deserializer)? {
        Paths::One(path) => vec![path],
        Paths::Many(paths) => paths,
    })
}
