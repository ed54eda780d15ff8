//! One JobEvent for each table that is built.

use std::collections::{BTreeMap, BTreeSet};

use colline_graph::{DataFile, Definitions, Edge, Lineage, Node, NodeKind, RowEdge, Text, Transformation, marker};
use indexmap::IndexMap;
use serde_json::{Value as Json, json};

const PRODUCER: &str = concat!("urn:colline:", env!("CARGO_PKG_VERSION"));
const SPECIFICATION: &str = "https://openlineage.io/spec";

pub struct EventOptions {
    /// The namespace of the jobs. Without one it is the graph's.
    pub job_namespace: Option<String>,
    /// In seconds since 1970. Without one it is now.
    pub time: Option<i64>,
}

/// A namespace and a name.
type Dataset = (String, String);

struct Writer<'g> {
    lineage: &'g Lineage,
    definitions: Definitions<'g>,
}

/// The graph should have no temporary tables, since those are no datasets.
pub fn events(lineage: &Lineage, options: &EventOptions) -> Vec<Json> {
    let writer = Writer { lineage, definitions: Definitions::new(lineage) };
    let time =
        options.time.and_then(|seconds| chrono::DateTime::from_timestamp(seconds, 0)).unwrap_or_else(chrono::Utc::now);
    let built = lineage
        .nodes()
        .iter()
        .filter(|node| node.kind != NodeKind::Source && node.id != marker::RESULT && node.id != marker::FILE);
    let files: BTreeSet<&DataFile> =
        writer.definitions.index.edges_into_table(marker::FILE).iter().flat_map(|edge| written_files(edge)).collect();
    let outputs = built
        .map(|node| (node, None))
        .chain(files.into_iter().filter_map(|file| Some((lineage.node(marker::FILE)?, Some(file)))));
    let event = |(node, file): (&Node, Option<&DataFile>)| {
        let (inputs, output) = writer.datasets(node, file);
        let kind = json!({"processingType": "BATCH", "integration": "COLLINE", "jobType": if node.dbt.is_some() { "MODEL" } else { "QUERY" }});
        json!({
            "eventTime": time.to_rfc3339_opts(chrono::SecondsFormat::Secs, true),
            "producer": PRODUCER,
            "schemaURL": format!("{SPECIFICATION}/2-0-2/OpenLineage.json#/$defs/JobEvent"),
            "job": {
                "namespace": options.job_namespace.as_deref().unwrap_or(lineage.namespace()),
                "name": file.map_or(node.id.clone(), DataFile::id),
                "facets": {"jobType": facet("2-0-4", "JobTypeJobFacet", kind)},
            },
            "inputs": inputs,
            "outputs": [output],
        })
    };
    outputs.map(event).collect()
}

fn written_files(edge: &Edge) -> &[DataFile] {
    if edge.source == marker::FILE { &edge.target_files } else { &edge.files }
}

fn facet(version: &str, name: &str, mut content: Json) -> Json {
    content["_producer"] = PRODUCER.into();
    content["_schemaURL"] = format!("{SPECIFICATION}/facets/{version}/{name}.json#/$defs/{name}").into();
    content
}

fn is_real(column: &str) -> bool {
    column != marker::STAR && column != marker::DELETION
}

fn transformation(kind: &str, subtype: &str, description: Option<String>, masking: bool) -> Json {
    let mut transformation = json!({"type": kind, "subtype": subtype, "masking": masking});
    description.into_iter().for_each(|text| transformation["description"] = text.into());
    transformation
}

impl Writer<'_> {
    /// Whether the platform stores a name that was not quoted in upper case.
    fn folds_up(&self, table: &str) -> bool {
        let metadata = self.lineage.metadata();
        let of_model = metadata.and_then(|metadata| metadata.models.get(table)?.dialect.as_deref());
        let namespace =
            self.lineage.node(table).and_then(|node| node.namespace.as_deref()).unwrap_or(self.lineage.namespace());
        let platform = of_model
            .or(metadata.and_then(|metadata| metadata.dialect.as_deref()))
            .filter(|dialect| *dialect != "mixed");
        table != marker::FILE
            && ["snowflake", "oracle"].contains(&platform.unwrap_or(namespace.split(':').next().unwrap_or_default()))
    }

    /// An id has such a name in lower case, and keeps the quotes of one that really is.
    fn spelled(name: &str, folds_up: bool) -> String {
        let part = |(text, is_quoted): (&str, bool)| {
            let folded = |part: &str| {
                if folds_up && !is_quoted && !part.contains(char::is_uppercase) {
                    part.to_uppercase()
                } else {
                    part.into()
                }
            };
            text.split('.').map(folded).collect::<Vec<_>>().join(".")
        };
        name.split('"').zip([false, true].into_iter().cycle()).map(part).collect()
    }

    fn field(&self, table: &str, column: &str) -> String {
        if self.folds_up(table) && !column.contains(char::is_uppercase) { column.to_uppercase() } else { column.into() }
    }

    fn named(&self, table: &str, files: &[DataFile]) -> Vec<Dataset> {
        if table == marker::FILE {
            return files.iter().map(|file| (file.namespace.to_string(), file.name.to_string())).collect();
        }
        let node = self.lineage.node(table);
        let namespace = node.and_then(|node| node.namespace.as_deref()).unwrap_or(self.lineage.namespace());
        vec![(
            namespace.into(),
            Self::spelled(node.and_then(|node| node.name.as_deref()).unwrap_or(table), self.folds_up(table)),
        )]
    }

    /// The inputs, and the output.
    fn datasets(&self, node: &Node, file: Option<&DataFile>) -> (Vec<Json>, Json) {
        let index = &self.definitions.index;
        let is_own = |targets: Vec<Text>| file.is_none_or(|file| targets.contains(&file.id()));
        let edges: Vec<&Edge> =
            index.edges_into_table(&node.id).iter().copied().filter(|edge| is_own(edge.target_ids())).collect();
        let row_edges: Vec<&RowEdge> =
            index.row_edges_into(&node.id).iter().copied().filter(|edge| is_own(edge.target_ids())).collect();
        let of_jobs = index
            .writers(&node.id)
            .iter()
            .filter(|_| file.is_none())
            .flat_map(|job| &job.inputs)
            .map(|input| (input, &[][..]));
        let read = edges
            .iter()
            .map(|edge| (&edge.source, &edge.files[..]))
            .chain(row_edges.iter().map(|edge| (&edge.source, &edge.files[..])));
        let inputs: BTreeSet<Dataset> =
            read.chain(of_jobs).flat_map(|(table, files)| self.named(table, files)).collect();

        let columns = node.columns.iter().filter(|column| is_real(&column.name));
        let columns: Vec<_> = columns
            .filter(|column| file.is_none() || edges.iter().any(|edge| edge.target_column == column.name))
            .collect();
        let schema = columns.iter().map(|column| {
            let keys = [
                ("name", Some(self.field(&node.id, &column.name).into())),
                ("type", column.data_type.clone()),
                ("description", column.label.clone()),
            ];
            keys.into_iter()
                .filter_map(|(key, value): (&str, Option<Text>)| Some((key, value?.to_string())))
                .collect::<Json>()
        });
        let fields = columns.iter().filter_map(|column| {
            let inputs = self.input_fields(&column.name, &edges);
            (!inputs.is_empty()).then(|| (self.field(&node.id, &column.name), json!({"inputFields": inputs})))
        });
        let mut lineage = json!({"fields": fields.collect::<Json>()});
        if !row_edges.is_empty() {
            lineage["dataset"] = row_edges.iter().flat_map(|edge| self.row_fields(edge)).collect();
        }
        let mut facets = json!({
            "schema": facet("1-2-0", "SchemaDatasetFacet", json!({"fields": schema.collect::<Json>()})),
            "columnLineage": facet("1-2-0", "ColumnLineageDatasetFacet", lineage),
        });
        if let Some(description) = &node.description {
            facets["documentation"] = facet("1-1-0", "DocumentationDatasetFacet", json!({"description": description}));
        }
        let (namespace, name) = self.named(&node.id, &Vec::from_iter(file.cloned())).swap_remove(0);
        let inputs = inputs.into_iter().map(|(namespace, name)| json!({"namespace": namespace, "name": name}));
        (inputs.collect(), json!({"namespace": namespace, "name": name, "facets": facets}))
    }

    /// `edges` are sorted by their target's column. One that has none of its own may come through a star.
    fn input_fields(&self, column: &Text, edges: &[&Edge]) -> Vec<Json> {
        let into = |name: &str| {
            &edges[edges.partition_point(|edge| edge.target_column.as_str() < name)
                ..edges.partition_point(|edge| edge.target_column.as_str() <= name)]
        };
        let is_defined = || edges.first().is_some_and(|edge| !self.definitions.of(&edge.target, column).is_empty());
        let own = if into(column).is_empty() && !is_defined() { into(marker::STAR) } else { into(column) };
        let mut fields: IndexMap<(Dataset, String), Vec<Json>> = IndexMap::new();
        for edge in own.iter().filter(|edge| !edge.except.contains(column)) {
            let source_column = if edge.target_column == marker::STAR && edge.source_column == marker::STAR {
                column
            } else {
                &edge.source_column
            };
            for dataset in self.named(&edge.source, &edge.files).into_iter().filter(|_| is_real(source_column)) {
                fields
                    .entry((dataset, self.field(&edge.source, source_column)))
                    .or_insert_with(|| self.transformations(edge));
            }
        }
        let field = |(((namespace, name), field), all)| json!({"namespace": namespace, "name": name, "field": field, "transformations": all});
        fields.into_iter().map::<Json, _>(field).collect()
    }

    fn transformations(&self, edge: &Edge) -> Vec<Json> {
        let (roles, expression) = (self.definitions.roles_of(edge), || edge.expression.as_ref().map(Text::to_string));
        let mut operations = edge.derivations.iter().flat_map(|derivation| &derivation.operations);
        let is_aggregated = edge.transformation == Some(Transformation::Aggregation)
            || operations.any(|operation| operation.kind == colline_graph::OperationKind::Aggregate);
        let direct = match () {
            () if edge.transformation.is_none() && edge.expression.is_none() => return Vec::new(),
            () if edge.is_copy() => Some(("IDENTITY", None)),
            () if !(roles.clear || roles.hashed || roles.counted) => None,
            () => Some((if is_aggregated { "AGGREGATION" } else { "TRANSFORMATION" }, expression())),
        };
        let direct = direct.map(|(subtype, description)| {
            transformation("DIRECT", subtype, description, !roles.clear && !edge.is_copy())
        });
        let indirect = [("CONDITIONAL", roles.conditional), ("WINDOW", roles.window)]
            .into_iter()
            .filter(|(_, has_role)| *has_role);
        direct
            .into_iter()
            .chain(indirect.map(|(subtype, _)| transformation("INDIRECT", subtype, expression(), false)))
            .collect()
    }

    fn row_fields(&self, edge: &RowEdge) -> Vec<Json> {
        // A row edge does not say which of its conditions is of which kind.
        let with_conditions: BTreeMap<&str, Option<String>> = (edge.kinds.iter().map(|kind| kind.as_str()))
            .map(|kind| {
                (
                    kind,
                    (["filter", "join"].contains(&kind) && !edge.conditions.is_empty())
                        .then(|| edge.conditions.iter().map(Text::as_str).collect::<Vec<_>>().join("; ")),
                )
            })
            .collect();
        let all: Vec<Json> = with_conditions
            .into_iter()
            .map(|(kind, conditions)| transformation("INDIRECT", &kind.to_uppercase(), conditions, false))
            .collect();
        let field = |(namespace, name)| json!({"namespace": namespace, "name": name, "field": self.field(&edge.source, &edge.source_column), "transformations": all});
        self.named(&edge.source, &edge.files)
            .into_iter()
            .filter(|_| is_real(&edge.source_column))
            .map::<Json, _>(field)
            .collect()
    }
}
