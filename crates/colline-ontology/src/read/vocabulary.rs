//! SKOS and OWL vocabularies, in Turtle, N-Triples or RDF/XML. Nothing is fetched.

use std::collections::BTreeMap;

use oxrdf::{NamedOrBlankNode, Term as Object, Triple};
use oxrdfxml::RdfXmlParser;
use oxttl::TurtleParser;

use crate::export::{OWL, RDF, RDFS, SKOS};
use crate::term::Origin;
use crate::{File, Finding, Place, Term, TermKind};

/// What relative IRIs are taken from.
const BASE: &str = "urn:colline:vocabulary:local";

#[derive(Default)]
struct Resource {
    kind: Option<TermKind>,
    labels: Vec<Ranked>,
    definitions: Vec<Ranked>,
    broader: Vec<String>,
    related: Vec<String>,
}

/// A text, after what makes it a worse choice: being an alternative, its language, and its property.
type Ranked = ((bool, u8, u8), String);

pub(super) fn read(file: &File) -> Result<Vec<Term>, Finding> {
    let mut resources: BTreeMap<String, Resource> = BTreeMap::new();
    for Triple { subject, predicate, object } in triples(file)? {
        let NamedOrBlankNode::NamedNode(subject) = subject else { continue };
        let in_namespace = |namespace: &'static str| Some((namespace, predicate.as_str().strip_prefix(namespace)?));
        let Some(property) = [RDF, RDFS, SKOS].into_iter().find_map(in_namespace) else { continue };
        if let ((SKOS, "narrower"), Object::NamedNode(narrower)) = (property, &object) {
            resources.entry(narrower.as_str().into()).or_default().broader.push(subject.into_string());
            continue;
        }
        resources.entry(subject.into_string()).or_default().add(property, object);
    }
    for resource in resources.values_mut() {
        resource.labels.sort();
        resource.definitions.sort();
    }
    let names = |iris: &[String]| {
        let terms = iris.iter().filter_map(|iri| resources.get_key_value(iri)).filter(|(_, own)| own.kind.is_some());
        let names: indexmap::IndexSet<String> = terms.map(|(iri, own)| own.name(iri)).collect();
        names.into_iter().map(Into::into).collect()
    };
    let term = |(iri, resource): (&String, &Resource)| {
        let name = resource.name(iri);
        let labels: indexmap::IndexSet<&String> = resource.labels.iter().map(|(_, label)| label).collect();
        Term {
            synonyms: labels.into_iter().filter(|label| **label != name).cloned().collect(),
            definition: resource.definitions.first().map(|(_, text)| text.clone()),
            kind: resource.kind,
            broader: names(&resource.broader),
            related: names(&resource.related),
            iri: Some(iri.clone()),
            origin: Origin::Vocabulary,
            place: Place::new(&file.name, None),
            name,
            ..Term::default()
        }
    };
    let is_term = |(iri, resource): &(&String, &Resource)| {
        resource.kind.is_some() && !iri.starts_with(OWL) && !iri.starts_with(SKOS)
    };
    Ok(resources.iter().filter(is_term).map(term).collect())
}

impl Resource {
    fn add(&mut self, property: (&str, &str), object: Object) {
        match object {
            Object::NamedNode(node) => match property {
                (RDF, "type") if node.as_str().strip_prefix(OWL) == Some("Class") => self.kind = Some(TermKind::Entity),
                (RDF, "type") if node.as_str().strip_prefix(SKOS) == Some("Concept") => {
                    _ = self.kind.get_or_insert(TermKind::Term)
                }
                (SKOS, "broader") | (RDFS, "subClassOf") => self.broader.push(node.into_string()),
                (SKOS, "related") => self.related.push(node.into_string()),
                _ => {}
            },
            Object::Literal(literal) if !literal.value().trim().is_empty() => {
                let language =
                    literal.language().map_or(1, |tag| if tag.split('-').next() == Some("en") { 0 } else { 2 });
                let ranked = |is_alternative| {
                    ((is_alternative, language, u8::from(property.0 != SKOS)), literal.value().trim().into())
                };
                match property {
                    (SKOS, "prefLabel") | (RDFS, "label") => self.labels.push(ranked(false)),
                    (SKOS, "altLabel" | "hiddenLabel") => self.labels.push(ranked(true)),
                    (SKOS, "definition") | (RDFS, "comment") => self.definitions.push(ranked(false)),
                    _ => {}
                }
            }
            _ => {}
        }
    }

    fn name(&self, iri: &str) -> String {
        let label = self.labels.first().filter(|((is_alternative, ..), _)| !is_alternative);
        label
            .map_or_else(
                || iri.rsplit(['#', '/', ':']).find(|part| !part.is_empty()).unwrap_or(iri),
                |(_, label)| label,
            )
            .into()
    }
}

fn triples(file: &File) -> Result<Vec<Triple>, Finding> {
    let line_of = |offset: usize| {
        file.text.as_bytes()[..offset.min(file.text.len())].iter().filter(|byte| **byte == b'\n').count() as u32 + 1
    };
    let fault = |line: u32, cause: String| Place::new(&file.name, line).says(cause);
    let start = file.text.trim_start();
    if !["<?xml", "<!", "<rdf:RDF", "<RDF"].iter().any(|opening| start.starts_with(opening)) {
        let parser = TurtleParser::new().with_base_iri(BASE).map_err(|error| fault(1, error.to_string()))?;
        let invalid = |error: oxttl::TurtleSyntaxError| {
            fault(error.location().start.line as u32 + 1, format!("it is not valid Turtle: {}", error.message()))
        };
        return parser.for_slice(&file.text).collect::<Result<_, _>>().map_err(invalid);
    }
    if let Some(offset) = file.text.find("<!ENTITY") {
        return Err(fault(line_of(offset), "XML entities are refused; save the vocabulary as Turtle".into()));
    }
    let parser = RdfXmlParser::new().with_base_iri(BASE).map_err(|error| fault(1, error.to_string()))?;
    let mut parser = parser.for_slice(&file.text);
    let triples = parser.by_ref().collect::<Result<_, _>>();
    triples
        .map_err(|error| fault(line_of(parser.buffer_position() as usize), format!("it is not valid RDF/XML: {error}")))
}
