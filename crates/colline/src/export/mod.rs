//! The lineage and the ontology, written for other programs.
//!
//! | Format | Written by |
//! |---|---|
//! | The JSON document | [`json`] |
//! | CSV | [`csv`] |
//! | Mermaid, Graphviz, GraphML | [`Diagram`] |
//! | OpenLineage events | [`openlineage`], and [`Backend`] to send them |
//! | The viewer | [`html`] |
//! | Ossie, OWL, semantic views, metric views | [`Ontology::export`] |
//!
//! To export a part of a graph, [`select`](crate::select) it first.

mod diagram;
mod html;
mod ontology;
mod openlineage;

use std::io::{self, Write};

use colline_graph::{JsonOptions, Lineage, NameError};

pub use self::diagram::{Diagram, DiagramFormat, DiagramOptions};
pub use self::html::{HtmlOptions, Page, html, viewer_data};
pub use self::ontology::{MeasuresOver, Ontology, OntologyExport, OntologyFormat, OntologyOptions};
pub use self::openlineage::{Backend, BackendOptions, Event, OpenLineageExport, OpenLineageOptions, openlineage};

/// Writes the lineage document, which [`Lineage::from_json`] reads back.
///
/// ```
/// use colline::{Analyzer, JsonOptions, Lineage};
///
/// let lineage = Analyzer::new().analyze_sql("create view b as select x from a")?;
///
/// let mut document = Vec::new();
/// colline::export::json(&lineage, &mut document, JsonOptions::default())?;
/// assert_eq!(Lineage::from_json(std::str::from_utf8(&document)?)?.edges(), lineage.edges());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn json(lineage: &Lineage, writer: impl Write, options: JsonOptions) -> io::Result<()> {
    lineage.write_json(writer, options)
}

/// Writes a header, and a row for each column edge.
///
/// ```
/// let lineage = colline::Analyzer::new().analyze_sql("create view b as select x + 1 as y from a")?;
///
/// let mut text = Vec::new();
/// colline::export::csv(&lineage, &mut text)?;
/// assert!(String::from_utf8(text)?.contains("b,y,a,x,transformation,,x + 1"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn csv(lineage: &Lineage, mut writer: impl Write) -> io::Result<()> {
    colline_export::write_csv(lineage, &mut writer)
}

/// Why an export could not be made or sent.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ExportError {
    /// A name in the options finds no table or column.
    #[error(transparent)]
    Name(#[from] NameError),
    /// What the ontology is declared in could not be read.
    #[error(transparent)]
    Declarations(#[from] crate::Error),
    /// The IRI of the ontology is not absolute.
    #[error("{0} is not an absolute IRI, such as https://example.com/ontology")]
    Iri(String),
    /// The ontology has nothing that the format can hold.
    #[error("there is nothing to export: {cause}")]
    #[non_exhaustive]
    Empty {
        /// Why.
        cause: String,
        /// Each measure that the format cannot hold, with the reason.
        left_out: Vec<String>,
    },
    /// The backend's address cannot be used, or the `http` feature is left out. The message never repeats the address.
    #[error("{0}")]
    Backend(String),
    /// The backend did not take an event. The message holds no credentials.
    #[error("cannot send {job} to {address}: {cause}; {sent} of {total} event{} were sent", if *total == 1 { "" } else { "s" })]
    #[non_exhaustive]
    Send {
        /// The name of the event's job.
        job: String,
        /// The backend's address.
        address: String,
        /// What went wrong.
        cause: String,
        /// How many events it took before this one.
        sent: usize,
        /// How many there were to send.
        total: usize,
    },
    /// The export could not be written.
    #[error(transparent)]
    Io(#[from] io::Error),
}
