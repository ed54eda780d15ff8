use std::io::{self, Write};

use serde::ser::{Serialize, SerializeMap, Serializer};

use super::FORMAT_VERSION;
use super::indent::Indented;
use crate::{Certainty, Column, Derivation, Edge, Lineage, Metadata, Node, RowEdge, Text, VersionPair, marker};

/// How a document is written. The default is indented, with row edges in `row_edges` only.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct JsonOptions {
    compact: bool,
    indirect: bool,
}

impl JsonOptions {
    /// Whether to write the document on one line.
    pub fn compact(self, compact: bool) -> Self {
        Self { compact, ..self }
    }

    /// Whether to write each row edge into `edges` too, once for every column of its target, as dplyneage does.
    pub fn indirect(self, indirect: bool) -> Self {
        Self { indirect, ..self }
    }
}

impl Lineage {
    /// Writes the lineage document, with a final newline.
    pub fn write_json(&self, writer: impl Write, options: JsonOptions) -> io::Result<()> {
        let mut writer = io::BufWriter::with_capacity(1 << 16, writer);
        let document = Document { graph: self, edges: self.listed_edges(options.indirect) };
        if options.compact {
            document.serialize(&mut serde_json::Serializer::new(&mut writer))?;
        } else {
            document.serialize(&mut serde_json::Serializer::with_formatter(&mut writer, Indented::default()))?;
        }
        writer.write_all(b"\n")?;
        writer.flush()
    }

    /// The lineage document, indented.
    pub fn to_json(&self) -> String {
        let mut bytes = Vec::new();
        self.write_json(&mut bytes, JsonOptions::default()).expect("writing to memory cannot fail");
        String::from_utf8(bytes).expect("JSON is UTF-8")
    }

    fn listed_edges(&self, indirect: bool) -> Vec<Listed<'_>> {
        let mut listed: Vec<Listed> = self.edges.iter().map(Listed::Value).collect();
        if indirect {
            for edge in &self.row_edges {
                let columns = self.node(&edge.target).into_iter().flat_map(|node| &node.columns);
                let real = columns.filter(|column| column.name != marker::DELETION);
                listed.extend(real.map(|column| Listed::Indirect(edge, &column.name)));
            }
            // The sort is stable, so a value edge stays ahead of an indirect one and is the one kept.
            listed.sort_by_key(Listed::endpoints);
            listed.dedup_by_key(|edge| edge.endpoints());
        }
        listed
    }
}

struct Document<'a> {
    graph: &'a Lineage,
    edges: Vec<Listed<'a>>,
}

/// An item of the document's `edges`.
enum Listed<'a> {
    Value(&'a Edge),
    Indirect(&'a RowEdge, &'a Text),
}

impl<'a> Listed<'a> {
    fn endpoints(&self) -> (&'a str, &'a str, &'a str, &'a str) {
        match self {
            Self::Value(edge) => edge.endpoints(),
            Self::Indirect(edge, column) => (&edge.source, &edge.source_column, &edge.target, column),
        }
    }
}

/// The document's form of a part of the graph, which keeps serde out of the part's own API.
struct Json<T>(T);

/// An object whose keys are left out where they would be empty.
trait Entries: SerializeMap {
    fn optional<T: Serialize>(&mut self, key: &str, value: Option<T>) -> Result<(), Self::Error> {
        value.map_or(Ok(()), |value| self.serialize_entry(key, &value))
    }

    fn list<T: Serialize>(&mut self, key: &str, items: &[T]) -> Result<(), Self::Error> {
        self.optional(key, Some(items).filter(|items| !items.is_empty()))
    }

    fn certainty(&mut self, certainty: Certainty) -> Result<(), Self::Error> {
        self.optional("certainty", Some(certainty).filter(|certainty| *certainty != Certainty::Exact))
    }

    fn versions(&mut self, pairs: &[VersionPair]) -> Result<(), Self::Error> {
        if let [pair] = pairs {
            self.optional("source_version", pair.source)?;
            return self.optional("target_version", pair.target);
        }
        self.list("source_version", &pairs.iter().filter_map(|pair| pair.source).collect::<Vec<_>>())?;
        self.list("target_version", &pairs.iter().filter_map(|pair| pair.target).collect::<Vec<_>>())
    }
}

impl<M: SerializeMap> Entries for M {}

impl<T> Serialize for Json<&[T]>
where
    for<'a> Json<&'a T>: Serialize,
{
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(Json))
    }
}

impl Serialize for Document<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let graph = self.graph;
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("format_version", &FORMAT_VERSION)?;
        map.optional("metadata", graph.metadata.as_ref().map(|metadata| Json((metadata, self))))?;
        map.optional("namespace", graph.namespace.as_ref())?;
        map.serialize_entry("nodes", &Json::<&[Node]>(&graph.nodes))?;
        map.serialize_entry("edges", &self.edges)?;
        if !graph.row_edges.is_empty() {
            map.serialize_entry("row_edges", &Json::<&[RowEdge]>(&graph.row_edges))?;
        }
        map.list("jobs", &graph.jobs)?;
        map.list("diagnostics", &graph.diagnostics)?;
        map.optional("diagnostics_omitted", Some(graph.diagnostics_omitted).filter(|count| *count > 0))?;
        map.end()
    }
}

impl Serialize for Json<(&Metadata, &Document<'_>)> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (metadata, document) = self.0;
        let mut map = serializer.serialize_map(None)?;
        map.optional("dialect", metadata.dialect.as_ref())?;
        map.optional("engine", metadata.engine.as_ref())?;
        map.serialize_entry("models", &metadata.models)?;
        map.serialize_entry("node_count", &(document.graph.nodes.len() as u64))?;
        map.serialize_entry("edge_count", &(document.edges.len() as u64))?;
        metadata.extra.iter().try_for_each(|(key, value)| map.serialize_entry(key, value))?;
        map.end()
    }
}

impl Serialize for Json<&Node> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let node = self.0;
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("id", &node.id)?;
        map.serialize_entry("type", node.kind.as_str())?;
        map.serialize_entry("columns", &node.columns.iter().map(|column| &column.name).collect::<Vec<_>>())?;
        map.optional("types", ByColumn::of(node, |column| column.data_type.as_ref()))?;
        map.optional("labels", ByColumn::of(node, |column| column.label.as_ref()))?;
        map.optional("namespace", node.namespace.as_ref())?;
        map.optional("name", node.name.as_ref())?;
        map.optional("temporary", node.temporary.then_some(true))?;
        map.optional("dbt", node.dbt.as_ref())?;
        map.list("keys", &node.keys)?;
        map.list("versions", &node.versions)?;
        map.end()
    }
}

/// One field of each column that has it.
struct ByColumn<'a>(&'a Node, fn(&Column) -> Option<&Text>);

impl<'a> ByColumn<'a> {
    fn of(node: &'a Node, field: fn(&Column) -> Option<&Text>) -> Option<Self> {
        node.columns.iter().any(|column| field(column).is_some()).then_some(Self(node, field))
    }
}

impl Serialize for ByColumn<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.columns.iter().filter_map(|column| Some((&column.name, self.1(column)?))))
    }
}

impl Serialize for Listed<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (source, source_column, target, target_column) = self.endpoints();
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("source", source)?;
        map.serialize_entry("source_column", source_column)?;
        map.serialize_entry("target", target)?;
        map.serialize_entry("target_column", target_column)?;
        match self {
            Self::Indirect(edge, _) => {
                map.optional("transformation", edge.kinds.first())?;
                map.optional("transformations", Some(&edge.kinds).filter(|kinds| kinds.len() > 1))?;
                map.certainty(edge.certainty)?;
            }
            Self::Value(edge) => {
                map.optional("transformation", edge.transformation.as_ref().map(|kind| kind.as_str()))?;
                map.optional("expression", edge.expression.as_ref())?;
                map.certainty(edge.certainty)?;
                if !edge.derivations.is_empty() {
                    map.serialize_entry("derivations", &Json::<&[Derivation]>(&edge.derivations))?;
                }
                map.optional("derivations_omitted", Some(edge.derivations_omitted).filter(|count| *count > 0))?;
                map.list("except", &edge.except)?;
                map.list("files", &edge.files)?;
                map.list("target_files", &edge.target_files)?;
                map.list("jobs", &edge.jobs)?;
                map.versions(&edge.versions)?;
            }
        }
        map.end()
    }
}

impl Serialize for Json<&Derivation> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("relation_type", &self.0.relation_type())?;
        map.serialize_entry("operations", &self.0.operations)?;
        map.end()
    }
}

impl Serialize for Json<&RowEdge> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let edge = self.0;
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("source", &edge.source)?;
        map.serialize_entry("source_column", &edge.source_column)?;
        map.serialize_entry("target", &edge.target)?;
        map.serialize_entry("kinds", &edge.kinds)?;
        map.list("conditions", &edge.conditions)?;
        map.certainty(edge.certainty)?;
        map.list("files", &edge.files)?;
        map.list("jobs", &edge.jobs)?;
        map.versions(&edge.versions)?;
        map.end()
    }
}
