//! The four exports. Each opens with what it leaves out, and why.

mod identifiers;
mod layer;
mod metric_view;
mod ossie;
mod ossie_authored;
mod owl;
mod semantic_view;
mod yaml;

use colline_graph::Lineage;
pub use ossie::OssieVersion;
pub use owl::is_absolute_iri;
pub(crate) use owl::{OWL, RDF, RDFS, SKOS, project_iri};

use crate::{Measure, Ontology};

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Ossie(OssieVersion),
    Owl,
    SemanticView,
    MetricView,
}

pub struct Exported {
    pub text: String,
    /// A line for each measure that is left out.
    pub omitted_measures: Vec<String>,
}

/// What an export leaves out.
#[derive(Default)]
struct Omissions {
    measures: Vec<String>,
    others: Vec<String>,
    /// Of the project's own measures, which a pack's and a tool's are not, how many are left out.
    own_measures: usize,
}

/// The error says why there is nothing to write, a line at a time.
pub fn export(ontology: &Ontology, lineage: &Lineage, format: Format) -> Result<Exported, Vec<String>> {
    let is_authored = matches!(format, Format::Ossie(_)) && !ontology.authored.is_empty();
    let has_tables = format != Format::Owl && !ontology.relations.is_empty();
    if ontology.entities.is_empty() && ontology.measures.is_empty() && !is_authored && !has_tables {
        return Err(vec![
            "the ontology has no entity and no measure; declare keys in DDL or dbt tests, or terms in definitions.yml"
                .into(),
        ]);
    }
    let mut omissions = Omissions::default();
    for entity in ontology.entities.iter().filter(|entity| entity.relations.is_empty() && format != Format::Owl) {
        omissions.other(format!("entity {}", entity.name), "each table with its key holds another entity");
    }
    let (body, mark) = match format {
        Format::Ossie(version) => (ossie::write(ontology, version, &mut omissions), "#"),
        Format::Owl => (Some(owl::write(ontology, lineage, &mut omissions)), "#"),
        Format::SemanticView => (semantic_view::write(ontology, &mut omissions), "--"),
        Format::MetricView => (metric_view::write(ontology, &mut omissions), "--"),
    };
    let own = ontology.measures.iter().filter(|measure| measure.term.origin.is_authored()).count();
    let Some(body) = body.filter(|_| own == 0 || omissions.own_measures < own) else {
        let cause = if ontology.measures.is_empty() { "no table holds an entity" } else { "every measure is left out" };
        return Err([cause.into()].into_iter().chain(omissions.measures).collect());
    };
    let mut text = String::with_capacity(body.len());
    if omissions.measures.len() + omissions.others.len() > 0 {
        text.extend([mark, " Left out:\n"]);
        for line in omissions.measures.iter().chain(&omissions.others) {
            text.extend([mark, " - ", &comment_text(line), "\n"]);
        }
        text.push('\n');
    }
    if let Format::Ossie(_) = format {
        text.extend([&derivation_mark(&ontology.name), "\n"]);
    }
    Ok(Exported { text: text + &body, omitted_measures: omissions.measures })
}

/// The ontology's suggestions, as the text of a `definitions.yml`.
pub fn suggested_definitions(ontology: &Ontology) -> String {
    let mut yaml = yaml::Yaml::default();
    yaml.raw("version", "1");
    yaml.open_if("terms", !ontology.suggestions.is_empty());
    for term in &ontology.suggestions {
        yaml.item();
        yaml.text("name", &term.name);
        yaml.text("definition", term.definition.as_deref().unwrap_or_default());
        yaml.raw("kind", "measure");
        yaml.raw("status", term.status.as_str());
        yaml.texts("columns", term.columns.iter().map(|column| &column.text));
        if let Some(formula) = &term.formula {
            yaml.text("formula", &formula.text);
        }
        yaml.close();
    }
    yaml.close();
    yaml.finish()
}

pub(crate) fn derivation_mark(project: &str) -> String {
    format!("# Derived by colline from {}, where this file is not read back.", comment_text(project))
}

/// One line, with nothing that a client could take for the start of a string or a variable, or for a line that goes on.
fn comment_text(text: &str) -> String {
    let line: String = text.chars().map(|letter| if yaml::needs_escape(letter) { ' ' } else { letter }).collect();
    line.replace("$$", "$ $").replace("$$", "$ $").replace("${", "$ {").trim_end_matches(['\\', ' ']).into()
}

impl Omissions {
    fn measure(&mut self, measure: &Measure, reason: &str) {
        self.measures.push(format!("measure {} ({}): {reason}", measure.name, measure.term.name));
        self.own_measures += usize::from(measure.term.origin.is_authored());
    }

    fn other(&mut self, what: impl std::fmt::Display, reason: &str) {
        self.others.push(format!("{what}: {reason}"));
    }
}
