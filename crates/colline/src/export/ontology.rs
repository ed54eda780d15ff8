use std::fmt;
use std::path::PathBuf;

use colline_ontology::{Format, OssieVersion, is_absolute_iri};
pub use colline_project::MeasuresOver;
use serde::{Serialize, Serializer};

use super::ExportError;
use crate::Project;

/// A project's entities, relationships and measures. It serialises to the JSON that `colline ontology` prints.
///
/// ```
/// use colline::export::{Ontology, OntologyFormat, OntologyOptions};
/// use colline::{Project, ReadOptions};
///
/// # let folder = tempfile::tempdir()?;
/// # let folder = folder.path();
/// std::fs::write(folder.join("tables.sql"), "create table customers (id int primary key, name text)")?;
/// let project = Project::read([folder], &ReadOptions::default())?;
///
/// let ontology = Ontology::of(&project, &OntologyOptions::default().iri("https://example.com/shop"))?;
/// assert!(ontology.warnings().is_empty() && ontology.violations().is_empty());
/// assert_eq!(serde_json::to_value(&ontology)?["entities"][0]["name"], "customer");
///
/// assert!(ontology.export(OntologyFormat::Owl)?.text.contains("https://example.com/shop"));
/// assert!(ontology.export(OntologyFormat::SemanticView)?.text.contains("PRIMARY KEY (id)"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Ontology<'p> {
    project: &'p Project,
    derived: colline_ontology::Ontology,
    /// The IRI that an option or `colline.toml` gives. Only an export needs it to be valid.
    given_iri: Option<String>,
}

impl<'p> Ontology<'p> {
    /// Derives the ontology from the project's SQL, keys and tests, and from the terms that it declares.
    pub fn of(project: &'p Project, options: &OntologyOptions) -> Result<Self, ExportError> {
        let mut config = project.config().ontology.clone();
        config.iri = options.iri.clone().or(config.iri);
        config.over = options.over.unwrap_or(config.over);
        config.wants_suggestions = options.suggests;
        let derived = project.analysis().ontology(&config, options.destination.as_deref())?;
        Ok(Self { project, derived, given_iri: config.iri })
    }

    /// What is doubtful in the declarations, each with its file and line.
    pub fn warnings(&self) -> Vec<String> {
        self.derived.warnings.iter().map(ToString::to_string).collect()
    }

    /// Where the project breaks the ontology's rules, each with its place and the rule's name.
    pub fn violations(&self) -> Vec<String> {
        self.derived.violations().map(|(rule, violation)| format!("{violation} [{rule}]")).collect()
    }

    /// Drafts of terms for the aggregates that the SQL computes, as the text of a `definitions.yml`.
    /// It has none unless [`OntologyOptions::suggest`] asked for them.
    pub fn suggested_definitions(&self) -> String {
        colline_ontology::suggested_definitions(&self.derived)
    }

    /// Writes it for another program. A measure that the format cannot hold safely is left out, and listed.
    pub fn export(&self, format: OntologyFormat) -> Result<OntologyExport, ExportError> {
        if let Some(iri) = self.given_iri.as_ref().filter(|iri| !is_absolute_iri(iri)) {
            return Err(ExportError::Iri(iri.clone()));
        }
        let format = match format {
            OntologyFormat::Ossie => Format::Ossie(OssieVersion::Release),
            OntologyFormat::OssieDraft => Format::Ossie(OssieVersion::Draft),
            OntologyFormat::Owl => Format::Owl,
            OntologyFormat::SemanticView => Format::SemanticView,
            OntologyFormat::MetricView => Format::MetricView,
        };
        match colline_ontology::export(&self.derived, &self.project.analysis().lineage, format) {
            Ok(exported) => Ok(OntologyExport { text: exported.text, left_out: exported.omitted_measures }),
            Err(lines) => {
                let mut lines = lines.into_iter();
                Err(ExportError::Empty { cause: lines.next().unwrap_or_default(), left_out: lines.collect() })
            }
        }
    }

    /// For the command line, which prints its parts as text.
    #[doc(hidden)]
    pub fn derived(&self) -> &colline_ontology::Ontology {
        &self.derived
    }
}

impl Serialize for Ontology<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.derived.serialize(serializer)
    }
}

impl fmt::Debug for Ontology<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Ontology").field("name", &self.derived.name).finish_non_exhaustive()
    }
}

/// How an [`Ontology`] is derived. By default, as `[ontology]` in the project's `colline.toml` says.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct OntologyOptions {
    iri: Option<String>,
    destination: Option<PathBuf>,
    over: Option<MeasuresOver>,
    suggests: bool,
}

impl OntologyOptions {
    /// What the IRIs of the OWL export start with. It must be absolute.
    pub fn iri(self, iri: impl Into<String>) -> Self {
        Self { iri: Some(iri.into()), ..self }
    }

    /// The tables that the measures' formulas are written over.
    pub fn over(self, over: MeasuresOver) -> Self {
        Self { over: Some(over), ..self }
    }

    /// Whether to draft terms for the aggregates that no term has yet.
    pub fn suggest(self, suggests: bool) -> Self {
        Self { suggests, ..self }
    }

    /// The file that an export is to be written to. It is then an error if the ontology is read from that file.
    pub fn destination(self, file: impl Into<PathBuf>) -> Self {
        Self { destination: Some(file.into()), ..self }
    }
}

/// A format for an [`Ontology`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OntologyFormat {
    /// An Apache Ossie semantic model, in version 0.1.1.
    Ossie,
    /// An Apache Ossie semantic model, in the draft 0.2.0.dev0.
    OssieDraft,
    /// OWL 2, as Turtle.
    Owl,
    /// A Snowflake semantic view.
    SemanticView,
    /// Databricks metric views.
    MetricView,
}

/// The result of [`Ontology::export`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OntologyExport {
    /// The whole file.
    pub text: String,
    /// Each measure that is left out, with the reason.
    pub left_out: Vec<String>,
}
