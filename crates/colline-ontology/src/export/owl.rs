//! OWL 2, in Turtle.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use colline_graph::query::Index;
use colline_graph::{Column, Lineage, Text};
use colline_sql::DataKind;
use oxrdf::{LiteralRef, NamedNodeRef};

use super::Omissions;
use super::layer::note_keys_not_unique;
use crate::naming::{DistinctNames, snake};
use crate::{Cardinality, Entity, Evidence, Measure, Ontology, Relationship, Term};

pub(crate) const RDF: &str = "http://www.w3.org/1999/02/22-rdf-syntax-ns#";
pub(crate) const RDFS: &str = "http://www.w3.org/2000/01/rdf-schema#";
pub(crate) const OWL: &str = "http://www.w3.org/2002/07/owl#";
pub(crate) const SKOS: &str = "http://www.w3.org/2004/02/skos/core#";
const XSD: &str = "http://www.w3.org/2001/XMLSchema#";
const VOCABULARY: &str = "urn:colline:vocabulary#";

const ANNOTATIONS: [&str; 23] = [
    "skos:prefLabel",
    "skos:altLabel",
    "skos:definition",
    "colline:relation",
    "colline:evidence",
    "colline:confidence",
    "colline:column",
    "colline:derivedFrom",
    "colline:fromColumn",
    "colline:toColumn",
    "colline:tested",
    "colline:measure",
    "colline:formula",
    "colline:source",
    "colline:unsafe",
    "colline:grain",
    "colline:unit",
    "colline:currency",
    "colline:filter",
    "colline:status",
    "colline:owner",
    "colline:ownerRole",
    "colline:approved",
];

pub fn is_absolute_iri(text: &str) -> bool {
    NamedNodeRef::new(text).is_ok() && NamedNodeRef::new(&with_separator(text)).is_ok()
}

pub(crate) fn project_iri(project: &str) -> String {
    format!("urn:colline:{}", encoded(project))
}

fn with_separator(iri: &str) -> String {
    let separator = match () {
        () if iri.ends_with(['#', '/', ':']) => "",
        () if iri.contains('#') => "/",
        () => "#",
    };
    format!("{iri}{separator}")
}

/// Different names stay different, and none has a `/` or a `.`, which part them.
fn encoded(name: &str) -> String {
    let mut out = String::with_capacity(name.len());
    for byte in name.bytes() {
        let _ = if byte.is_ascii_alphanumeric() || b"_-".contains(&byte) {
            out.write_char(byte.into())
        } else {
            write!(out, "%{byte:02X}")
        };
    }
    out
}

struct Turtle<'o> {
    ontology: &'o Ontology,
    out: String,
    /// What every IRI of ours starts with.
    base: String,
    /// By the entity's name.
    classes: BTreeMap<&'o str, String>,
}

pub(super) fn write(ontology: &Ontology, lineage: &Lineage, omissions: &mut Omissions) -> String {
    let base = with_separator(&ontology.iri);
    let class = |entity: &'_ Entity| match entity.term.as_ref().and_then(|term| term.iri.as_ref()) {
        Some(iri) => format!("<{iri}>"),
        None => format!("<{base}{}>", encoded(&entity.name)),
    };
    let classes = ontology.entities.iter().map(|entity| (entity.name.as_str(), class(entity))).collect();
    let mut turtle = Turtle { ontology, out: String::new(), base, classes };
    for (prefix, iri) in [("colline", VOCABULARY), ("owl", OWL), ("rdfs", RDFS), ("skos", SKOS), ("xsd", XSD)] {
        let _ = writeln!(turtle.out, "@prefix {prefix}: <{iri}> .");
    }
    turtle.open(&format!("<{}>", ontology.iri), "owl:Ontology");
    turtle.text("rdfs:label", &ontology.name);
    turtle.out.push_str(" .\n\n");
    ANNOTATIONS.iter().for_each(|name| turtle.out.extend([name, " a owl:AnnotationProperty .\n"]));

    note_keys_not_unique(ontology, omissions);
    let mut measures: BTreeMap<&str, Vec<&Measure>> = BTreeMap::new();
    ontology
        .measures
        .iter()
        .for_each(|own| measures.entry(own.entity.as_deref().unwrap_or_default()).or_default().push(own));
    let by_term: BTreeMap<String, &Entity> = (ontology.entities.iter())
        .flat_map(|entity| {
            [&entity.name]
                .into_iter()
                .chain(entity.term.iter().flat_map(Term::names))
                .map(move |name| (snake(name), entity))
        })
        .collect();
    let index = Index::new(lineage);
    for entity in &ontology.entities {
        turtle.class(entity, measures.get(entity.name.as_str()).map_or(&[], Vec::as_slice), &by_term, omissions);
        turtle.datatype_properties(entity, &index);
    }
    turtle.object_properties();
    ontology.measures.iter().for_each(|measure| turtle.measure(measure, omissions));
    turtle.out
}

impl Turtle<'_> {
    fn open(&mut self, subject: &str, types: &str) {
        self.out.extend(["\n", subject, " a ", types]);
    }

    fn add(&mut self, predicate: &str, object: &str) {
        self.out.extend([" ;\n    ", predicate, " ", object]);
    }

    fn text(&mut self, predicate: &str, text: &str) {
        self.add(predicate, "");
        let _ = write!(self.out, "{}", LiteralRef::new_simple_literal(text));
    }

    fn texts<T: AsRef<str>>(&mut self, predicate: &str, texts: impl IntoIterator<Item = T>) {
        texts.into_iter().for_each(|text| self.text(predicate, text.as_ref()));
    }

    fn close(&mut self) {
        self.out.push_str(" .\n");
    }

    fn evidence<'e>(&mut self, subject: &str, evidence: impl Iterator<Item = &'e Evidence>) {
        self.texts("colline:evidence", evidence.map(|own| format!("{subject}: {}", own.detail)));
    }

    fn term(&mut self, term: &Term) {
        self.text("skos:prefLabel", &term.name);
        self.texts("skos:altLabel", &term.synonyms);
        self.texts("skos:definition", &term.definition);
        self.text("colline:status", term.status.as_str());
        self.texts("colline:owner", term.owner.iter().map(|owner| &owner.name));
        self.texts("colline:ownerRole", term.owner.iter().flat_map(|owner| &owner.role));
        self.texts("colline:approved", &term.approved);
    }

    fn property(&self, entity: &Entity, column: &str) -> String {
        format!("<{}{}.{}>", self.base, encoded(&entity.name), encoded(column))
    }

    fn individual(&self, measure: &Measure) -> String {
        measure
            .term
            .iri
            .as_ref()
            .map_or_else(|| format!("<{}measure/{}>", self.base, encoded(&measure.name)), |iri| format!("<{iri}>"))
    }

    fn class(
        &mut self,
        entity: &Entity,
        measures: &[&Measure],
        by_term: &BTreeMap<String, &Entity>,
        omissions: &mut Omissions,
    ) {
        self.open(&self.classes[entity.name.as_str()].clone(), "owl:Class");
        self.text("rdfs:label", &entity.name);
        entity.term.iter().for_each(|term| self.term(term));
        for broader in entity.term.iter().flat_map(|term| &term.broader) {
            match by_term.get(&snake(&broader.text)).filter(|other| other.name != entity.name) {
                Some(other) => self.add("rdfs:subClassOf", &self.classes[other.name.as_str()].clone()),
                None => omissions
                    .other(format!("the broader term {} of {}", broader.text, entity.name), "it is not an entity"),
            }
        }
        let own_keys = entity.keys.iter().filter(|key| key.unique && entity.relations.contains(&key.column.table));
        for column in own_keys.map(|key| &key.column.column).collect::<BTreeSet<_>>() {
            self.add("owl:hasKey", &format!("( {} )", self.property(entity, column)));
        }
        self.texts("colline:relation", &entity.relations);
        entity
            .keys
            .iter()
            .for_each(|key| self.evidence(&format!("{}.{}", key.column.table, key.column.column), key.evidence.iter()));
        self.text("colline:confidence", entity.confidence.as_str());
        measures.iter().for_each(|measure| self.add("colline:measure", &self.individual(measure)));
        self.close();
    }

    fn datatype_properties(&mut self, entity: &Entity, index: &Index) {
        let mut by_name: indexmap::IndexMap<&Text, Vec<(&Text, &Column)>, rustc_hash::FxBuildHasher> =
            indexmap::IndexMap::default();
        for (table, relation) in
            entity.relations.iter().filter_map(|table| self.ontology.relations.get_key_value(table))
        {
            relation.columns.iter().for_each(|column| by_name.entry(&column.name).or_default().push((table, column)));
        }
        let class = self.classes[entity.name.as_str()].clone();
        for (name, columns) in by_name {
            self.open(&self.property(entity, name), "owl:DatatypeProperty");
            self.text("rdfs:label", name);
            self.add("rdfs:domain", &class);
            let ranges: BTreeSet<_> =
                columns.iter().map(|(_, column)| range(DataKind::of(column.data_type.as_deref()?)?)).collect();
            ranges
                .first()
                .copied()
                .flatten()
                .filter(|_| ranges.len() == 1)
                .inspect(|range| self.add("rdfs:range", range));
            self.texts("rdfs:comment", columns.iter().find_map(|(_, column)| column.label.as_ref()));
            self.texts("colline:column", columns.iter().map(|(table, _)| format!("{table}.{name}")));
            let edges = columns.iter().flat_map(|(table, _)| index.edges_into(table, name));
            let sources: BTreeSet<_> = edges.map(|edge| (&edge.source, &edge.source_column)).collect();
            self.texts("colline:derivedFrom", sources.into_iter().map(|(table, column)| format!("{table}.{column}")));
            self.close();
        }
    }

    /// One for the relationships that link two entities by a column of one name, in whichever of their tables.
    fn object_properties(&mut self) {
        let mut groups: BTreeMap<(&str, &str, &str), Vec<&Relationship>> = BTreeMap::new();
        for own in &self.ontology.relationships {
            own.from_entity
                .iter()
                .for_each(|from| groups.entry((from, &own.from.column, &own.to_entity)).or_default().push(own));
        }
        let mut labels = DistinctNames::default();
        for ((from, column, to), group) in groups {
            let types = match group.iter().map(|own| own.cardinality).min().flatten() {
                None => "owl:ObjectProperty",
                Some(Cardinality::ManyToOne) => "owl:ObjectProperty, owl:FunctionalProperty",
                Some(Cardinality::OneToOne) => {
                    "owl:ObjectProperty, owl:FunctionalProperty, owl:InverseFunctionalProperty"
                }
            };
            self.open(&format!("<{}{}.{}.{}>", self.base, encoded(from), encoded(column), encoded(to)), types);
            self.text("rdfs:label", &labels.claim(&format!("{from}_to_{to}")));
            self.add("rdfs:domain", &self.classes[from].clone());
            self.add("rdfs:range", &self.classes[to].clone());
            self.add("colline:tested", &group.iter().any(|own| own.tested).to_string());
            for Relationship { from, to, evidence, .. } in group {
                let (from, to) = (format!("{}.{}", from.table, from.column), format!("{}.{}", to.table, to.column));
                self.text("colline:fromColumn", &from);
                self.text("colline:toColumn", &to);
                self.evidence(&format!("{from} -> {to}"), evidence.iter());
            }
            self.close();
        }
    }

    fn measure(&mut self, measure: &Measure, omissions: &mut Omissions) {
        let term = &measure.term;
        self.open(&self.individual(measure), "owl:NamedIndividual");
        self.text("rdfs:label", &measure.name);
        self.term(term);
        match &measure.fault {
            Some(fault) => {
                omissions.other(
                    format!("the formula of {} ({})", measure.name, term.name),
                    &format!("it is unsafe, since {fault}"),
                );
                self.text("colline:unsafe", &fault.to_string());
            }
            None => {
                self.texts("colline:formula", &measure.formula);
                self.texts("colline:source", &measure.sources);
            }
        }
        self.texts("colline:grain", &term.grain);
        self.texts("colline:unit", &term.unit);
        self.texts("colline:currency", &term.currency);
        self.texts("colline:filter", term.filters.iter().map(|filter| &filter.text));
        self.texts(
            "colline:column",
            measure.columns.iter().map(|column| format!("{}.{}", column.table, column.column)),
        );
        self.text("colline:confidence", measure.confidence.as_str());
        self.close();
    }
}

/// OWL 2 has no datatype for a date or a time alone.
fn range(kind: DataKind) -> Option<&'static str> {
    Some(match kind {
        DataKind::Integer | DataKind::BigInteger => "xsd:integer",
        DataKind::Decimal => "xsd:decimal",
        DataKind::Float => "xsd:double",
        DataKind::Boolean => "xsd:boolean",
        DataKind::Text => "xsd:string",
        DataKind::Timestamp => "xsd:dateTime",
        DataKind::ZonedTimestamp => "xsd:dateTimeStamp",
        DataKind::Date | DataKind::Time => return None,
    })
}
