use std::io::{self, Write};
use std::sync::Arc;

use super::FORMAT_VERSION;
use super::json::{Json, Value};
use crate::{
    Certainty, Column, DataFile, Diagnostic, Edge, Exposure, FieldLink, FieldPath, Job, Lineage, Metadata, Node,
    Operation, Provenance, RowEdge, TableUse, Test, Text, Verification, VersionPair, marker,
};

/// How many items a thread writes at a time.
const EDGES_PER_BATCH: usize = 512;
const JOBS_PER_BATCH: usize = 64;

/// How a document is written. The default is indented, with row edges in `row_edges` only.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct JsonOptions {
    compact: bool,
    indirect: bool,
    threads: usize,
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

    /// How many threads may write a large document; by default only the caller's. The bytes do not depend on it.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }
}

impl Lineage {
    /// Writes the lineage document, with a final newline.
    pub fn write_json(&self, mut writer: impl Write, options: JsonOptions) -> io::Result<()> {
        let edges = self.listed_edges(options.indirect);
        // A graph of code alone does not say `declared` on every edge.
        let all =
            self.edges.iter().map(|edge| edge.provenance).chain(self.row_edges.iter().map(|edge| edge.provenance));
        let has_runs = all.max() > Some(Provenance::Declared);
        let provenance = |json: &mut Json, own: Provenance| json.optional("provenance", has_runs.then(|| own.as_str()));
        Json::document(&mut writer, !options.compact, |json| {
            json.entry("format_version", &FORMAT_VERSION);
            if let Some(own) = &self.metadata {
                json.key("metadata").object(|json| metadata(json, own, self.nodes.len(), edges.len()));
            }
            json.optional("namespace", self.namespace.as_ref());
            json.key("nodes").objects(&self.nodes, node);
            json.key("edges").array_on_threads(&edges, EDGES_PER_BATCH, options.threads, |json, batch| {
                for listed in batch.chunks(64).inspect(|few| fetch_ahead(few)).flatten() {
                    json.item(|json| {
                        edge(json, listed);
                        provenance(json, listed.provenance());
                    });
                }
            });
            json.object_list("row_edges", &self.row_edges, |json, edge| {
                row_edge(json, edge);
                provenance(json, edge.provenance);
            });
            json.object_list("field_edges", &self.field_edges(), field_edge);
            if !self.jobs.is_empty() {
                json.key("jobs").array_on_threads(&self.jobs, JOBS_PER_BATCH, options.threads, |json, batch| {
                    batch.iter().for_each(|listed| json.item(|json| job(json, listed)));
                });
            }
            json.object_list("tests", &self.tests, test);
            json.object_list("exposures", &self.exposures, exposure);
            if !self.key_checks.is_empty() {
                json.key("key_checks").serialized(&self.key_checks);
            }
            json.object_list("diagnostics", &self.diagnostics, diagnostic);
            json.optional("diagnostics_omitted", Some(&self.diagnostics_omitted).filter(|count| **count > 0));
        })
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

    fn provenance(&self) -> Provenance {
        match self {
            Self::Value(edge) => edge.provenance,
            Self::Indirect(edge, _) => edge.provenance,
        }
    }
}

/// Sorted edges have their operations all over memory. Reading a batch's in a tight loop overlaps the waits for them.
fn fetch_ahead(batch: &[Listed]) {
    let firsts = batch.iter().filter_map(|listed| match listed {
        Listed::Value(edge) => edge.derivations.first()?.operations.first(),
        Listed::Indirect(..) => None,
    });
    let touch = |own: &Arc<Operation>| {
        let texts = own.expression.iter().chain(own.arguments.first()).chain(&own.function_name);
        texts.filter_map(|text| text.bytes().next()).fold(own.kind as u8, |sum, byte| sum ^ byte)
    };
    std::hint::black_box(firsts.map(touch).fold(0, |sum, byte| sum ^ byte));
}

fn metadata(json: &mut Json, metadata: &Metadata, nodes: usize, edges: usize) {
    json.optional("dialect", metadata.dialect.as_ref());
    json.optional("engine", metadata.engine.as_ref());
    json.key("models").object(|json| {
        for (name, model) in &metadata.models {
            json.text_key(name).object(|json| {
                json.optional("sql", model.sql.as_ref());
                json.optional("engine", model.engine.as_ref());
                json.optional("dialect", model.dialect.as_ref());
                json.optional("namespace", model.namespace.as_ref());
            });
        }
    });
    json.entry("node_count", &nodes);
    json.entry("edge_count", &edges);
    metadata.extra.iter().for_each(|(key, value)| json.text_key(key).serialized(value));
}

fn node(json: &mut Json, node: &Node) {
    json.entry("id", &node.id);
    json.entry("type", node.kind.as_str());
    json.entry("columns", &node.columns.iter().map(|column| column.name.clone()).collect::<Vec<_>>()[..]);
    by_column(json, "types", node, |column| column.data_type.as_ref(), Text::write);
    by_column(json, "labels", node, |column| column.label.as_ref(), Text::write);
    json.optional("namespace", node.namespace.as_ref());
    json.optional("name", node.name.as_ref());
    if !node.aliases.is_empty() {
        json.key("aliases").serialized(&node.aliases);
    }
    json.optional("temporary", node.temporary.then_some(&true));
    json.optional("dbt", node.dbt.as_ref());
    json.optional("materialized", node.materialized.as_ref());
    if let Some(config) = &node.config {
        json.key("config").serialized(config);
    }
    json.optional("platform", node.platform.as_ref());
    json.list("measures", &node.measures);
    json.optional("description", node.description.as_ref());
    json.list("tags", &node.tags);
    if !node.meta.is_empty() {
        json.key("meta").serialized(&node.meta);
    }
    by_column(json, "column_tags", node, |column| Some(&column.tags[..]).filter(|tags| !tags.is_empty()), Value::write);
    by_column(
        json,
        "column_meta",
        node,
        |column| Some(&column.meta).filter(|meta| !meta.is_empty()),
        |meta, json| json.serialized(meta),
    );
    by_column(
        json,
        "field_tags",
        node,
        |column| Some(&column.tagged_fields).filter(|fields| !fields.is_empty()),
        |fields, json| json.serialized(fields),
    );
    let not_null = node.columns.iter().filter(|column| column.not_null).map(|column| column.name.clone());
    json.list("not_null", &not_null.collect::<Vec<_>>());
    by_column(json, "reads", node, |column| Some(&column.reads).filter(|reads| **reads > 0), u64::write);
    json.object_list("keys", &node.keys, |json, key| {
        json.entry("kind", &key.kind);
        json.entry("columns", &key.columns[..]);
        json.optional("references", key.references.as_ref());
        json.list("referenced_columns", &key.referenced_columns);
        json.optional("name", key.name.as_ref());
        json.optional("unenforced", key.unenforced.then_some(&true));
        json.optional("spelling", key.spelling.as_ref());
    });
    json.object_list("versions", &node.versions, |json, listed| {
        json.entry("version", &listed.version);
        json.entry("keeps", &listed.keeps[..]);
    });
}

/// One field of each column that has it.
fn by_column<T: ?Sized>(
    json: &mut Json,
    key: &'static str,
    node: &Node,
    field: fn(&Column) -> Option<&T>,
    write: fn(&T, &mut Json),
) {
    let mut values = node.columns.iter().filter_map(|column| Some((&column.name, field(column)?))).peekable();
    if values.peek().is_some() {
        json.key(key).object(|json| values.for_each(|(name, value)| write(value, json.text_key(name))));
    }
}

fn edge(json: &mut Json, listed: &Listed) {
    let (source, source_column, target, target_column) = listed.endpoints();
    json.entry("source", source);
    json.entry("source_column", source_column);
    json.entry("target", target);
    json.entry("target_column", target_column);
    match listed {
        Listed::Indirect(edge, _) => {
            json.optional("transformation", edge.kinds.first());
            json.optional("transformations", Some(&edge.kinds[..]).filter(|kinds| kinds.len() > 1));
            certainty(json, edge.certainty);
        }
        Listed::Value(edge) => {
            write_of_edge(json, edge);
            json.object_list("writes", &edge.writes, write_of_edge);
        }
    }
}

/// The keys that an edge and each of its `writes` have.
fn write_of_edge(json: &mut Json, edge: &Edge) {
    json.optional("transformation", edge.transformation.as_ref().map(|kind| kind.as_str()));
    json.optional("expression", edge.expression.as_ref());
    certainty(json, edge.certainty);
    json.optional("verification", edge.verification.map(Verification::as_str));
    if !edge.is_identity() && !edge.roles.is_empty() {
        json.entry("roles", &edge.roles);
    }
    json.object_list("derivations", &edge.derivations, |json, derivation| {
        json.entry("relation_type", &derivation.relation_type());
        json.key("operations").objects(derivation.operations.iter().map(AsRef::as_ref), operation);
    });
    json.optional("derivations_omitted", Some(&edge.derivations_omitted).filter(|count| **count > 0));
    json.optional("by_star", edge.by_star.then_some(&true));
    json.list("except", &edge.except);
    json.object_list("fields", &edge.fields, |json, link| {
        field(json, "source", &link.source);
        field(json, "target", &link.target);
        json.optional("keeps_shape", link.keeps_shape.then_some(&true));
    });
    json.object_list("files", &edge.files, file);
    json.object_list("target_files", &edge.target_files, file);
    json.list("jobs", &edge.jobs);
    versions(json, &edge.versions);
}

fn field_edge(json: &mut Json, (edge, link): &(&Edge, &FieldLink)) {
    json.entry("source", &edge.source);
    json.entry("source_column", &edge.source_column);
    field(json, "source_field", &link.source);
    json.entry("target", &edge.target);
    json.entry("target_column", &edge.target_column);
    field(json, "target_field", &link.target);
}

fn field(json: &mut Json, key: &'static str, path: &FieldPath) {
    json.optional(key, Some(path.as_str()).filter(|text| !text.is_empty()));
}

fn operation(json: &mut Json, operation: &Operation) {
    json.entry("operation", &operation.kind);
    json.optional("function_name", operation.function_name.as_ref());
    json.optional("op_type", operation.op_type.as_ref());
    json.optional("expression", operation.expression.as_ref());
    json.list("arguments", &operation.arguments);
    json.list("group_keys", &operation.group_keys);
    json.list("partition_by", &operation.partition_by);
    json.list("order_by", &operation.order_by);
    json.optional("all", operation.all.then_some(&true));
    json.optional("condition", operation.condition.as_ref());
}

fn row_edge(json: &mut Json, edge: &RowEdge) {
    json.entry("source", &edge.source);
    json.entry("source_column", &edge.source_column);
    json.entry("target", &edge.target);
    write_of_row_edge(json, edge);
    json.object_list("writes", &edge.writes, write_of_row_edge);
}

/// The keys that a row edge and each of its `writes` have.
fn write_of_row_edge(json: &mut Json, edge: &RowEdge) {
    json.entry("kinds", &edge.kinds[..]);
    json.list("conditions", &edge.conditions);
    if !edge.fields.is_empty() {
        json.key("source_fields").serialized(&edge.fields);
    }
    certainty(json, edge.certainty);
    json.object_list("files", &edge.files, file);
    json.list("jobs", &edge.jobs);
    versions(json, &edge.versions);
}

fn certainty(json: &mut Json, certainty: Certainty) {
    json.optional("certainty", Some(&certainty).filter(|certainty| **certainty != Certainty::Exact));
}

fn file(json: &mut Json, file: &DataFile) {
    json.entry("namespace", &file.namespace);
    json.entry("name", &file.name);
}

fn versions(json: &mut Json, pairs: &[VersionPair]) {
    match pairs {
        [] => {}
        [pair] => {
            json.optional("source_version", pair.source.as_ref());
            json.optional("target_version", pair.target.as_ref());
        }
        _ => {
            json.list("source_version", &pairs.iter().filter_map(|pair| pair.source).collect::<Vec<_>>());
            json.list("target_version", &pairs.iter().filter_map(|pair| pair.target).collect::<Vec<_>>());
        }
    }
}

fn job(json: &mut Json, job: &Job) {
    json.entry("name", &job.name);
    json.optional("namespace", job.namespace.as_ref());
    json.entry("inputs", &job.inputs[..]);
    json.entry("outputs", &job.outputs[..]);
    json.optional("file", job.file.as_ref());
    json.optional("line", job.line.as_ref());
    json.optional("executions", Some(&job.executions).filter(|count| **count > 0));
    json.optional("last_executed", job.last_executed.as_ref());
    json.list("users", &job.users);
    json.object_list("mentions", &job.mentions, |json, named| {
        json.entry("table", &named.table);
        json.entry("column", &named.column);
    });
    json.optional("amends", job.amends.then_some(&true));
    json.optional("view", job.view.then_some(&true));
    json.optional("hook", job.hook.then_some(&true));
    json.optional("expands", job.expands.then_some(&true));
    json.optional("action", job.action.as_ref());
    if let Some(digests) = &job.digests {
        json.key("digests").object(|json| {
            json.entry("rows", &digests.rows);
            if !digests.columns.is_empty() {
                json.key("columns").on_one_line(&digests.columns[..]);
            }
        });
    }
    json.optional("routine", job.routine.as_ref());
    json.object_list("calls", &job.calls, |json, call| {
        json.entry("routine", &call.routine);
        json.optional("at", call.at.as_ref());
    });
    json.object_list("reads", &job.reads, table_use);
    json.object_list("writes", &job.writes, table_use);
    json.object_list("formulas", &job.formulas, |json, formula| {
        json.optional("table", formula.table.as_ref());
        json.entry("column", &formula.column);
        json.key("parts").on_one_line(&formula.parts[..]);
        json.optional("digest", formula.digest.as_ref());
        json.optional("data_type", formula.data_type.as_ref());
    });
    json.object_list("clauses", &job.clauses, |json, clause| {
        json.key("kind").serialized(&clause.kind);
        json.key("parts").on_one_line(&clause.parts[..]);
        json.optional("digest", clause.digest.as_ref());
        json.optional("keeps_first", clause.keeps_first.then_some(&true));
        json.optional("at", clause.at.as_ref());
    });
}

fn table_use(json: &mut Json, used: &TableUse) {
    json.entry("table", &used.table);
    json.optional("version", used.version.as_ref());
    json.optional("at", used.at.as_ref());
    if !used.columns.is_empty() {
        json.key("columns").on_one_line(&used.columns[..]);
    }
}

fn test(json: &mut Json, test: &Test) {
    json.entry("table", &test.table);
    json.entry("name", &test.name);
    json.optional("kind", test.kind.as_ref());
    json.list("columns", &test.columns);
    json.list("reads", &test.reads);
    json.list("unresolved", &test.unresolved);
    json.optional("spelling", test.spelling.as_ref());
    json.optional("references", test.references.as_ref());
    json.optional("referenced_column", test.referenced_column.as_ref());
    json.optional("tolerant", test.tolerant.then_some(&true));
    json.optional("file", test.file.as_ref());
}

fn exposure(json: &mut Json, exposure: &Exposure) {
    json.entry("name", &exposure.name);
    json.optional("kind", exposure.kind.as_ref());
    json.optional("owner", exposure.owner.as_ref());
    json.entry("tables", &exposure.tables[..]);
    json.object_list("columns", &exposure.columns, |json, used| {
        json.entry("table", &used.table);
        json.entry("column", &used.column);
    });
    json.optional("file", exposure.file.as_ref());
}

fn diagnostic(json: &mut Json, diagnostic: &Diagnostic) {
    json.entry("category", &diagnostic.category);
    json.optional("code", diagnostic.code.as_ref().map(|code| code.as_str()));
    json.optional("subject", diagnostic.subject.as_ref());
    json.optional("reference", diagnostic.reference.as_ref());
    json.optional("detail", diagnostic.detail.as_ref());
    json.optional("job", diagnostic.job.as_ref());
    json.optional("file", diagnostic.file.as_ref());
    json.optional("line", diagnostic.line.as_ref());
    json.optional("column", diagnostic.column.as_ref());
    json.optional("end_line", diagnostic.end_line.as_ref());
    json.optional("end_column", diagnostic.end_column.as_ref());
}
