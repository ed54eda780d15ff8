//! One JobEvent for each table that is built.

use std::collections::BTreeSet;

use colline_graph::openlineage::{Usage, row_usages, stored_column, stored_name, usages};
use colline_graph::{DataFile, Definitions, Edge, Identity, Lineage, Node, NodeKind, RowEdge, Text, marker};
use indexmap::IndexMap;
use serde_json::{Value as Json, json};

pub const PRODUCER: &str = concat!("urn:colline:", env!("CARGO_PKG_VERSION"));
pub const SPECIFICATION: &str = "https://openlineage.io/spec";

pub struct EventOptions {
    /// The namespace of the jobs. Without one it is the graph's.
    pub job_namespace: Option<String>,
    /// In seconds since 1970. Without one it is now.
    pub time: Option<i64>,
}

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

pub fn facet(version: &str, name: &str, mut content: Json) -> Json {
    content["_producer"] = PRODUCER.into();
    content["_schemaURL"] = format!("{SPECIFICATION}/facets/{version}/{name}.json#/$defs/{name}").into();
    content
}

fn is_real(column: &str) -> bool {
    column != marker::STAR && column != marker::DELETION
}

impl Writer<'_> {
    fn field(&self, table: &str, column: &str) -> String {
        stored_column(self.lineage, table, column)
    }

    fn named(&self, table: &str, files: &[DataFile]) -> Vec<Identity> {
        if table == marker::FILE {
            return files.iter().map(|file| Identity::new(&file.namespace, &file.name)).collect();
        }
        self.lineage.node(table).map(|node| stored_name(self.lineage, node)).into_iter().collect()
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
        let inputs: BTreeSet<Identity> =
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
        let Identity { namespace, name, .. } = self.named(&node.id, &Vec::from_iter(file.cloned())).swap_remove(0);
        let inputs = inputs.into_iter().map(|input| json!(input));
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
        let mut fields: IndexMap<(Identity, String), Vec<Usage>> = IndexMap::new();
        for edge in own.iter().filter(|edge| !edge.except.contains(column)) {
            let source_column = if edge.target_column == marker::STAR && edge.source_column == marker::STAR {
                column
            } else {
                &edge.source_column
            };
            for dataset in self.named(&edge.source, &edge.files).into_iter().filter(|_| is_real(source_column)) {
                fields
                    .entry((dataset, self.field(&edge.source, source_column)))
                    .or_insert_with(|| usages(&self.definitions, edge));
            }
        }
        fields.iter().map(|((dataset, field), all)| input_field(dataset, field, all)).collect()
    }

    fn row_fields(&self, edge: &RowEdge) -> Vec<Json> {
        let (field, all) = (self.field(&edge.source, &edge.source_column), row_usages(edge));
        let sources = self.named(&edge.source, &edge.files).into_iter().filter(|_| is_real(&edge.source_column));
        sources.map(|dataset| input_field(&dataset, &field, &all)).collect()
    }
}

fn input_field(dataset: &Identity, field: &str, usages: &[Usage]) -> Json {
    json!({"namespace": dataset.namespace, "name": dataset.name, "field": field, "transformations": usages})
}
