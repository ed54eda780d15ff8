use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment;

use super::FORMAT_VERSION;
use crate::{
    Certainty, Column, DataFile, Derivation, Diagnostic, Edge, Exposure, FieldLink, FieldPath, FieldTags, Identity,
    Job, Key, KeyCheck, Lineage, Meta, Metadata, Model, Node, NodeKind, Notation, Provenance, Role, RowEdge, RowKind,
    Test, Text, Transformation, Verification, Version, VersionPair, marker,
};

/// Why a text is not a lineage document that this release can read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DocumentError {
    /// It is not JSON, or a key has a value of the wrong type.
    #[error("{place}: {cause}")]
    Malformed {
        /// The key or item, counted from 1.
        place: String,
        /// What is wrong, with line and column.
        cause: String,
    },
    /// Its `format_version` is not one that this release knows.
    #[error("unknown \"format_version\" {0} at the top of the document; this release reads version {FORMAT_VERSION}")]
    UnknownVersion(String),
    /// A required key is absent or null.
    #[error("{place} has no \"{key}\"")]
    MissingKey {
        /// The object that lacks it, such as `edge 3`, counted from 1.
        place: String,
        /// The key.
        key: &'static str,
    },
}

const TOP: &str = "the top of the document";

/// How many keys and positions an error gives of the way to its place.
const MAX_STEPS_SHOWN: usize = 10;

impl Lineage {
    /// Reads a lineage document, whether colline or dplyneage wrote it.
    pub fn from_json(text: &str) -> Result<Self, DocumentError> {
        let text = text.trim_start_matches('\u{feff}');
        if !text.trim_start().starts_with('{') {
            return Err(DocumentError::Malformed { place: TOP.into(), cause: "expected a JSON object".into() });
        }
        // The version is read first, since a later format may give any other key another shape.
        let version = required(parse::<Header>(text)?.format_version, "format_version", || TOP.into())?;
        if version.as_f64() != Some(FORMAT_VERSION as f64) {
            return Err(DocumentError::UnknownVersion(version.to_string().chars().take(40).collect()));
        }
        parse::<Document>(text)?.into_graph()
    }
}

fn parse<T: DeserializeOwned>(text: &str) -> Result<T, DocumentError> {
    // Tracking the place slows reading, so it is done only once something is known to be wrong.
    serde_json::from_str(text).map_err(|error| {
        let tracked = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(text));
        let steps =
            tracked.as_ref().err().into_iter().flat_map(|tracked| tracked.path()).filter_map(|step| match step {
                Segment::Seq { index } => Some(format!("item {}", index + 1)),
                Segment::Map { key } | Segment::Enum { variant: key } => Some(format!("\"{key}\"")),
                Segment::Unknown => None,
            });
        let mut steps: Vec<String> = steps.collect();
        if steps.len() > MAX_STEPS_SHOWN {
            steps.truncate(MAX_STEPS_SHOWN);
            steps.push("…".into());
        }
        let place = if steps.is_empty() { TOP.into() } else { steps.join(", ") };
        DocumentError::Malformed { place, cause: Notation::Json.describe(error) }
    })
}

fn required<T>(value: Option<T>, key: &'static str, place: impl Fn() -> String) -> Result<T, DocumentError> {
    value.ok_or_else(|| DocumentError::MissingKey { place: place(), key })
}

#[derive(Deserialize)]
struct Header {
    format_version: Option<Value>,
}

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub(super) struct Document {
    metadata: Option<JsonMetadata>,
    namespace: Option<Text>,
    nodes: Option<Vec<JsonNode>>,
    edges: Option<Vec<JsonEdge>>,
    row_edges: Vec<JsonEdge>,
    field_edges: Vec<JsonFieldEdge>,
    jobs: Vec<Job>,
    tests: Vec<Test>,
    exposures: Vec<Exposure>,
    key_checks: Vec<KeyCheck>,
    diagnostics: Vec<Diagnostic>,
    diagnostics_omitted: u64,
}

impl Document {
    fn into_graph(self) -> Result<Lineage, DocumentError> {
        let nodes = required(self.nodes, "nodes", || TOP.into())?.into_iter().zip(1..);
        let nodes = nodes.map(|(node, number)| node.into_node(number)).collect::<Result<_, _>>()?;
        let row_edges = self.row_edges.into_iter().zip(1..).map(|(edge, number): (_, usize)| {
            let place = || format!("row edge {number}");
            let kinds = required(edge.kinds.clone().filter(|kinds| !kinds.is_empty()), "kinds", place)?;
            edge.into_row_edge(kinds, place)
        });
        let mut row_edges: Vec<RowEdge> = row_edges.collect::<Result<_, _>>()?;
        let key = |edge: &RowEdge| (edge.source.clone(), edge.source_column.clone(), edge.target.clone());
        let stated: FxHashSet<_> = row_edges.iter().map(key).collect();

        let mut edges = Vec::new();
        for (edge, number) in required(self.edges, "edges", || TOP.into())?.into_iter().zip(1_usize..) {
            let place = || format!("edge {number}");
            let kinds = edge.row_kinds();
            if required(edge.target_column.as_ref(), "target_column", place)? == marker::DELETION || kinds.is_empty() {
                edges.push(edge.into_edge(place)?);
            } else {
                row_edges.extend(Some(edge.into_row_edge(kinds, place)?).filter(|edge| !stated.contains(&key(edge))));
            }
        }
        add_field_edges(self.field_edges, &mut edges);
        let graph = Lineage {
            metadata: self.metadata.map(JsonMetadata::into_metadata),
            namespace: self.namespace,
            nodes,
            edges,
            row_edges,
            jobs: self.jobs,
            tests: self.tests,
            exposures: self.exposures,
            key_checks: self.key_checks,
            diagnostics: self.diagnostics,
            diagnostics_omitted: self.diagnostics_omitted,
        };
        Ok(graph.normalized())
    }
}

/// An item of `field_edges`.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "FieldEdge"))]
struct JsonFieldEdge {
    source: Text,
    source_column: Text,
    #[serde(default)]
    source_field: FieldPath,
    target: Text,
    target_column: Text,
    #[serde(default)]
    target_field: FieldPath,
}

/// An edge's own `fields` say more, so these count only for an edge that has none, as one of another tool's may not.
fn add_field_edges(listed: Vec<JsonFieldEdge>, edges: &mut [Edge]) {
    let mut by_ends: FxHashMap<[Text; 4], Vec<FieldLink>> = FxHashMap::default();
    for item in listed {
        let link = FieldLink { source: item.source_field, target: item.target_field, keeps_shape: false };
        by_ends.entry([item.source, item.source_column, item.target, item.target_column]).or_default().push(link);
    }
    for edge in edges.iter_mut().filter(|edge| edge.fields.is_empty()) {
        if by_ends.is_empty() {
            return;
        }
        let ends = [&edge.source, &edge.source_column, &edge.target, &edge.target_column].map(Text::clone);
        edge.fields = by_ends.remove(&ends).unwrap_or_default();
    }
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Metadata"))]
struct JsonMetadata {
    dialect: Option<Text>,
    engine: Option<Text>,
    models: Option<MapOrEmpty<BTreeMap<Text, Model>>>,
    #[serde(flatten)]
    extra: serde_json::Map<String, Value>,
}

impl JsonMetadata {
    fn into_metadata(mut self) -> Metadata {
        self.extra.retain(|key, _| key != "node_count" && key != "edge_count");
        Metadata { dialect: self.dialect, engine: self.engine, models: MapOrEmpty::map(self.models), extra: self.extra }
    }
}

/// R writes an empty named list as `[]`.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "expected an object")]
enum MapOrEmpty<M> {
    Map(M),
    Empty([u8; 0]),
}

impl<M: Default> MapOrEmpty<M> {
    fn map(value: Option<Self>) -> M {
        match value {
            Some(Self::Map(map)) => map,
            Some(Self::Empty([])) | None => M::default(),
        }
    }
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "expected one value of the key's type, or an array of them")]
enum OneOrMany<T> {
    One(T),
    Many(Vec<T>),
}

impl<T> OneOrMany<T> {
    fn as_slice(&self) -> &[T] {
        match self {
            Self::One(item) => std::slice::from_ref(item),
            Self::Many(items) => items,
        }
    }
}

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Node"))]
#[serde(default)]
struct JsonNode {
    id: Option<Text>,
    #[serde(rename = "type")]
    kind: Option<Text>,
    columns: Option<OneOrMany<Text>>,
    types: Option<MapOrEmpty<FxHashMap<Text, Option<Text>>>>,
    labels: Option<MapOrEmpty<FxHashMap<Text, Option<Text>>>>,
    namespace: Option<Text>,
    name: Option<Text>,
    aliases: Vec<Identity>,
    temporary: bool,
    dbt: Option<Text>,
    materialized: Option<Text>,
    config: Option<Box<crate::Config>>,
    platform: Option<Text>,
    measures: Vec<Text>,
    description: Option<Text>,
    tags: Vec<Text>,
    meta: Meta,
    column_tags: FxHashMap<Text, Vec<Text>>,
    column_meta: FxHashMap<Text, Meta>,
    field_tags: FxHashMap<Text, BTreeMap<FieldPath, FieldTags>>,
    not_null: FxHashSet<Text>,
    reads: FxHashMap<Text, u64>,
    keys: Vec<Key>,
    versions: Vec<Version>,
}

impl JsonNode {
    fn into_node(mut self, number: usize) -> Result<Node, DocumentError> {
        let place = || format!("node {number}");
        let (mut types, mut labels) = (MapOrEmpty::map(self.types), MapOrEmpty::map(self.labels));
        let column = |name: &Text| Column {
            name: name.clone(),
            data_type: types.remove(name).flatten(),
            inferred_type: None,
            label: labels.remove(name).flatten(),
            not_null: self.not_null.contains(name),
            tags: self.column_tags.remove(name).unwrap_or_default(),
            meta: self.column_meta.remove(name).unwrap_or_default(),
            tagged_fields: self.field_tags.remove(name).unwrap_or_default(),
            reads: self.reads.remove(name).unwrap_or_default(),
        };
        Ok(Node {
            id: required(self.id, "id", place)?,
            kind: NodeKind::named(required(self.kind, "type", place)?),
            columns: required(self.columns, "columns", place)?.as_slice().iter().map(column).collect(),
            namespace: self.namespace,
            name: self.name,
            aliases: self.aliases,
            temporary: self.temporary,
            dbt: self.dbt,
            materialized: self.materialized,
            config: self.config,
            platform: self.platform,
            measures: self.measures,
            description: self.description,
            tags: self.tags,
            meta: self.meta,
            keys: self.keys,
            versions: self.versions,
        })
    }
}

/// An item of `edges` or of `row_edges`.
#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Edge"))]
#[serde(default)]
struct JsonEdge {
    source: Option<Text>,
    source_column: Option<Text>,
    target: Option<Text>,
    target_column: Option<Text>,
    transformation: Option<Text>,
    transformations: Option<OneOrMany<Text>>,
    expression: Option<Text>,
    kinds: Option<Vec<RowKind>>,
    conditions: Vec<Text>,
    certainty: Certainty,
    provenance: Provenance,
    derivations: Vec<Derivation>,
    derivations_omitted: u64,
    by_star: bool,
    verification: Option<Verification>,
    except: Vec<Text>,
    files: Vec<DataFile>,
    target_files: Vec<DataFile>,
    jobs: Vec<Text>,
    source_version: Option<OneOrMany<u32>>,
    target_version: Option<OneOrMany<u32>>,
    roles: Vec<Role>,
    fields: Vec<FieldLink>,
    source_fields: Vec<FieldPath>,
    writes: Vec<JsonWrite>,
}

/// An item of an edge's `writes`. It has the keys of an edge, less those that say what the edge links.
#[derive(Deserialize)]
#[serde(transparent)]
struct JsonWrite(JsonEdge);

#[cfg(test)]
impl schemars::JsonSchema for JsonWrite {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Write".into()
    }

    /// The schema's author fills it in from that of an edge.
    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::Schema::default()
    }
}

impl JsonEdge {
    /// Its `writes`, each with the edge's own ends.
    fn take_writes(&mut self) -> Vec<Self> {
        let with_ends = |JsonWrite(write): JsonWrite| Self {
            source: self.source.clone(),
            source_column: self.source_column.clone(),
            target: self.target.clone(),
            target_column: self.target_column.clone(),
            writes: Vec::new(),
            ..write
        };
        std::mem::take(&mut self.writes).into_iter().map(with_ends).collect()
    }

    /// The kinds of an indirect edge. A direct one has none.
    fn row_kinds(&self) -> Vec<RowKind> {
        let Some(first) = self.transformation.as_deref().and_then(RowKind::named) else { return Vec::new() };
        let others = self.transformations.iter().flat_map(OneOrMany::as_slice).filter_map(|name| RowKind::named(name));
        std::iter::once(first).chain(others).collect()
    }

    fn versions(&self) -> Vec<VersionPair> {
        let [sources, targets] =
            [&self.source_version, &self.target_version].map(|side| side.as_ref().map_or(&[][..], OneOrMany::as_slice));
        let pair = |index| VersionPair { source: sources.get(index).copied(), target: targets.get(index).copied() };
        (0..sources.len().max(targets.len())).map(pair).collect()
    }

    fn into_edge(mut self, place: impl Fn() -> String + Copy) -> Result<Edge, DocumentError> {
        let writes = self.take_writes().into_iter().map(|write| write.into_edge(place));
        Ok(Edge {
            writes: writes.collect::<Result<_, _>>()?,
            roles: self.roles.iter().copied().collect(),
            versions: self.versions(),
            source: required(self.source, "source", place)?,
            source_column: required(self.source_column, "source_column", place)?,
            target: required(self.target, "target", place)?,
            target_column: required(self.target_column, "target_column", place)?,
            transformation: self.transformation.map(Transformation::named),
            expression: self.expression,
            certainty: self.certainty,
            provenance: self.provenance,
            derivations: self.derivations,
            derivations_omitted: self.derivations_omitted,
            by_star: self.by_star,
            verification: self.verification,
            except: self.except,
            fields: self.fields,
            files: self.files,
            target_files: self.target_files,
            jobs: self.jobs,
        })
    }

    fn into_row_edge(
        mut self,
        kinds: Vec<RowKind>,
        place: impl Fn() -> String + Copy,
    ) -> Result<RowEdge, DocumentError> {
        let mut writes = Vec::new();
        for mut write in self.take_writes() {
            let kinds = required(write.kinds.take(), "kinds", place)?;
            writes.push(write.into_row_edge(kinds, place)?);
        }
        Ok(RowEdge {
            writes,
            versions: self.versions(),
            source: required(self.source, "source", place)?,
            source_column: required(self.source_column, "source_column", place)?,
            target: required(self.target, "target", place)?,
            kinds,
            conditions: self.conditions,
            fields: self.source_fields,
            certainty: self.certainty,
            provenance: self.provenance,
            files: self.files,
            jobs: self.jobs,
        })
    }
}
