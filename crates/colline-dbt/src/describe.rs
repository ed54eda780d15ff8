//! Adds what a project says of its tables to the graph of their SQL.

use colline_graph::{
    Column, Diagnostic, DiagnosticCode, Draft, Exposure, FieldPath, Key, KeyKind, Meta, Node, NodeKind, Test, Text,
    lost_spelling, marker,
};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value as Json;

use crate::Build;
use crate::load::references_in;
use crate::render::Registry;
use crate::resource::{
    DeclaredExposure, DeclaredTest, Kind, Map, Reference, Resource, is_enabled, items, placed, scalar, texts,
};
use crate::tests_sql::TestReader;

/// How many names a diagnostic lists.
const MAX_LISTED: usize = 5;

/// The node of each resource, as of the last whole graph that was described.
#[derive(Default)]
pub(crate) struct NodeIds {
    /// By the resource's position. A test has none.
    ids: Vec<Text>,
    /// The positions of the resources, by their ids in lower case. It is made for the first patch.
    by_folded_id: FxHashMap<String, Vec<usize>>,
}

impl NodeIds {
    pub(crate) fn of(&self, resource: usize) -> Option<&Text> {
        self.ids.get(resource).filter(|id| !id.is_empty())
    }
}

struct Describer<'d> {
    registry: &'d Registry,
    /// The id of each resource's node.
    ids: &'d [Text],
}

impl Build {
    /// Gives every resource its node, and describes the tables that the project builds.
    pub fn describe_own_tables(&mut self, draft: &mut Draft) {
        if draft.patched_tables.is_none() {
            self.node_ids = NodeIds { ids: vec![Text::default(); self.registry.resources.len()], ..NodeIds::default() };
        } else if self.node_ids.by_folded_id.is_empty() {
            for (index, id) in self.node_ids.ids.iter().enumerate() {
                self.node_ids.by_folded_id.entry(id.to_lowercase()).or_default().push(index);
            }
        }
        let resources = self.resources_in(draft);
        self.find_nodes(&resources, draft);

        let describer = Describer { registry: &self.registry, ids: &self.node_ids.ids };
        for index in resources.into_iter().filter(|index| self.registry.resources[*index].kind != Kind::Source) {
            let Some(node) = describer.node(index, draft.nodes) else { continue };
            describer.list_columns(index, node);
            describer.annotate(&self.registry.resources[index], node);
            if node.config.is_none() {
                let mut config = crate::config::of(&self.registry, index);
                // A contract's types stand in the node, and the inferred ones are what it is held to.
                if self.registry.resources[index].setting("contract")["enforced"] == true {
                    for column in &node.columns {
                        config
                            .data_types
                            .extend(column.inferred_type.clone().map(|found| (column.name.clone(), found)));
                    }
                }
                node.config = Some(Box::new(config));
            }
            draft.diagnostics.extend(describer.catalog_difference(index, node));
        }
    }

    /// Describes the sources, and adds the tests and exposures. Every project must have described its own tables by now,
    /// since what a table's builder says of it comes first.
    pub fn describe_sources_and_users(&self, draft: &mut Draft) {
        let registry = &*self.registry;
        let describer = Describer { registry, ids: &self.node_ids.ids };
        let mut sources = self.resources_in(draft);
        sources.retain(|index| registry.resources[*index].kind == Kind::Source);
        let written: FxHashSet<&Text> = draft.jobs.iter().flat_map(|job| &job.outputs).collect();
        for index in sources {
            let Some(node) = describer.node(index, draft.nodes) else { continue };
            // The code that builds a table is newer than any catalog of it.
            if node.materialized.is_none() && !written.contains(&node.id) {
                describer.list_columns(index, node);
            }
            describer.annotate(&registry.resources[index], node);
        }
        for source in registry.resources.iter().filter(|it| it.kind == Kind::Source && !it.has_node()) {
            if let Some(files) = draft.nodes.iter_mut().find(|node| node.id == marker::FILE) {
                describer.annotate_columns(source, files);
            }
        }
        draft.diagnostics.extend(self.diagnostics.iter().chain(registry.cycles()).cloned());
        if draft.patched_tables.is_some() {
            return;
        }
        let reader = TestReader { registry: &self.registry, ids: describer.ids, nodes: draft.nodes };
        draft.tests.par_extend(registry.tests.par_iter().filter_map(|test| describer.test(test, &reader)));
        let queries =
            (0..registry.resources.len()).into_par_iter().filter(|at| registry.resources[*at].kind == Kind::Test);
        draft.tests.par_extend(queries.flat_map_iter(|index| describer.query_tests(index, &reader)));
        draft.exposures.extend(self.exposures.iter().map(|declared| describer.exposure(declared)));
    }

    /// The positions, in order, of the resources whose nodes the draft is to have.
    fn resources_in(&self, draft: &Draft) -> Vec<usize> {
        let resources = &self.registry.resources;
        let Some(tables) = draft.patched_tables else {
            return (0..resources.len()).filter(|index| resources[*index].has_node()).collect();
        };
        let named = tables.iter().filter_map(|table| self.node_ids.by_folded_id.get(&table.to_lowercase()));
        let mut found: Vec<usize> = named.flatten().copied().collect();
        found.sort_unstable();
        found.dedup();
        found
    }

    /// Notes the id of each of these resources' nodes, and adds the nodes that no SQL names.
    fn find_nodes(&mut self, resources: &[usize], draft: &mut Draft) {
        let engine = &self.registry.engine;
        let mut missing = Vec::new();
        for &index in resources {
            let id = engine.table_id(&self.registry.resources[index].relation.to_string());
            if draft.nodes.binary_search_by(|node| node.id.cmp(&id)).is_err() {
                missing.push(index);
            }
            self.node_ids.ids[index] = id;
        }
        if missing.is_empty() {
            return;
        }
        // A dialect that ignores case spells a table as the SQL first did.
        let mut spellings: FxHashMap<String, Text> =
            draft.nodes.iter().map(|node| (node.id.to_lowercase(), node.id.clone())).collect();
        for index in missing {
            let id = &mut self.node_ids.ids[index];
            let spelled = spellings.entry(id.to_lowercase()).or_insert_with(|| {
                draft.nodes.push(engine.new_node(id));
                id.clone()
            });
            id.clone_from(spelled);
        }
        draft.nodes.sort_by(|a, b| a.id.cmp(&b.id));
    }
}

fn text(json: &Json) -> Option<Text> {
    scalar(json).as_deref().map(str::trim).filter(|text| !text.is_empty()).map(Into::into)
}

fn spelling(written: &[String], columns: &[Text]) -> Option<Text> {
    if let ([written], [column]) = (written, columns) { lost_spelling(written, column) } else { None }
}

fn meta(json: &Json) -> Meta {
    json.as_object().into_iter().flatten().map(|(key, value)| (key.as_str().into(), value.clone())).collect()
}

fn has_tags_or_meta(column: &Json) -> bool {
    [column, &column["config"]]
        .iter()
        .any(|owner| !texts(&owner["tags"]).is_empty() || !meta(&owner["meta"]).is_empty())
}

/// Whether a test with this configuration can pass though rows fail it.
fn is_tolerant(config: &Map) -> bool {
    let setting = |key: &str| config.get(key).and_then(scalar).map(|text| text.to_lowercase().replace(' ', ""));
    setting("where").is_some()
        || setting("severity").is_some_and(|severity| severity != "error")
        || setting("error_if").is_some_and(|threshold| !["!=0", ">0", "<>0", ">=1"].contains(&&*threshold))
        || setting("fail_calc").is_some_and(|count| count != "count(*)")
        || setting("limit").is_some_and(|limit| limit == "0")
}

impl Describer<'_> {
    fn node_ids(&self, resources: &[usize]) -> Vec<Text> {
        resources.iter().map(|index| self.ids[*index].clone()).filter(|id| !id.is_empty()).collect()
    }

    /// The nodes that these references mean, in this project or another.
    fn referenced_nodes(&self, package: &str, references: &[Reference]) -> Vec<Text> {
        let mut ids = self.node_ids(&self.registry.resolve_all(package, references));
        let elsewhere = self.registry.others.relations(references);
        ids.extend(elsewhere.map(|relation| self.registry.engine.table_id(&relation.to_string())));
        ids
    }

    fn column_id(&self, name: &str) -> Text {
        self.registry.engine.column_id(name.trim_matches(['"', '`']))
    }

    fn node<'n>(&self, resource: usize, nodes: &'n mut [Node]) -> Option<&'n mut Node> {
        let position = nodes.binary_search_by(|node| node.id.cmp(&self.ids[resource])).ok()?;
        Some(&mut nodes[position])
    }

    fn exposure(&self, declared: &DeclaredExposure) -> Exposure {
        let owner = &declared.properties["owner"];
        let mut exposure = Exposure::default();
        exposure.name = text(&declared.properties["name"]).unwrap_or_default();
        exposure.kind = text(&declared.properties["type"]);
        exposure.owner = text(&owner["name"]).or(text(&owner["email"]));
        exposure.tables = self.referenced_nodes(&declared.package, &declared.depends_on);
        exposure.file = Some(declared.file.clone());
        exposure
    }

    /// Lists the columns that are known though no edge has them.
    fn list_columns(&self, index: usize, node: &mut Node) {
        let (resource, rendered) = (&self.registry.resources[index], self.registry.rendered(index));
        if self.registry.builder(index) != index {
            return;
        }
        let has_sql = rendered.is_some_and(|rendered| rendered.sql.is_some()) && node.kind != NodeKind::Source;
        let listed = || self.registry.engine.listed_columns(&resource.relation.name()).or(resource.cataloged.clone());
        let known = if has_sql { None } else { self.registry.seed_columns(resource).or_else(listed) };
        let is_open = if has_sql {
            rendered.is_some_and(|rendered| rendered.is_open())
        } else {
            known.is_none() && (rendered.is_some() || resource.kind == Kind::Seed)
        };
        if let Some(mut known) = known {
            known.iter_mut().for_each(|column| column.name = self.column_id(&column.name));
            node.columns.splice(0..0, known);
        }
        node.columns.extend(is_open.then(|| Column::new(marker::STAR)));
        if resource.is_query() {
            node.kind = NodeKind::Target;
        }
    }

    fn annotate(&self, resource: &Resource, node: &mut Node) {
        if node.dbt.is_none() {
            (node.dbt, node.temporary) = (Some(resource.id().into()), resource.is_ephemeral());
            node.materialized = (resource.kind != Kind::Source).then(|| resource.materialized().into());
        }
        node.description = node.description.take().or(text(&resource.properties["description"]));
        node.tags.extend(texts(resource.setting("tags")).into_iter().map(Text::from));
        node.meta.append(&mut meta(resource.setting("meta")));
        node.keys.extend(
            items(&resource.properties["constraints"])
                .iter()
                .filter_map(|constraint| self.key(resource, constraint, None)),
        );
        self.annotate_columns(resource, node);
    }

    fn annotate_columns(&self, resource: &Resource, node: &mut Node) {
        for (written, entry) in resource.documented_columns() {
            let name = self.column_id(&written);
            node.keys.extend(
                items(&entry["constraints"])
                    .iter()
                    .filter_map(|constraint| self.key(resource, constraint, Some(&written))),
            );
            let exact = node.columns.iter().position(|column| column.name == name);
            let found =
                exact.or_else(|| node.columns.iter().position(|column| column.name.eq_ignore_ascii_case(&name)));
            // YAML can list a column that is not there, so it adds one only where a star could hide it.
            let Some(position) = found.or_else(|| {
                if let Some((column, field)) = name.split_once('.') {
                    tag_field(node, column, &FieldPath::parse(field), entry);
                    return None;
                }
                node.column(marker::STAR)?;
                if !(resource.kind == Kind::Source || has_tags_or_meta(entry)) {
                    return None;
                }
                node.columns.push(Column::new(&name));
                Some(node.columns.len() - 1)
            }) else {
                continue;
            };
            let column = &mut node.columns[position];
            column.label = text(&entry["description"]).or(column.label.take());
            column.data_type = column.data_type.take().or(text(&entry["data_type"]));
            column.not_null |= items(&entry["constraints"]).iter().any(|constraint| constraint["type"] == "not_null");
            for owner in [entry, &entry["config"]] {
                column.tags.extend(texts(&owner["tags"]).into_iter().map(Text::from));
                column.meta.append(&mut meta(&owner["meta"]));
            }
            column.tags.sort();
            column.tags.dedup();
        }
    }

    /// The node that a text such as `ref('orders')`, or a table's name, stands for.
    fn referenced(&self, package: &str, call: &str) -> Option<Text> {
        if !call.contains("ref(") && !call.contains("source(") {
            return Some(self.registry.engine.table_id(call.trim()));
        }
        let references = references_in(call, &self.registry.setting, package);
        self.referenced_nodes(package, &references).pop()
    }

    fn key(&self, resource: &Resource, constraint: &Json, column: Option<&String>) -> Option<Key> {
        let kind = match constraint["type"].as_str()? {
            "primary_key" => KeyKind::Primary,
            "unique" => KeyKind::Unique,
            "foreign_key" => KeyKind::Foreign,
            _ => return None,
        };
        let columns = |names: Vec<String>| names.iter().map(|name| self.column_id(name.trim())).collect::<Vec<Text>>();
        let written: Vec<String> = column.cloned().into_iter().chain(texts(&constraint["columns"])).collect();
        let mut key = Key::new(kind, columns(written.clone()));
        key.spelling = spelling(&written, &key.columns);
        // dbt gives the platform a constraint only for a table whose contract is enforced.
        key.unenforced = resource.setting("contract")["enforced"] != true
            || !["table", "incremental"].contains(&resource.materialized())
            || !self.registry.engine.enforces_keys();
        if kind == KeyKind::Foreign {
            // Before dbt 1.9 it was an expression: `other_table (id)`.
            let written = || constraint["expression"].as_str()?.trim().strip_suffix(')')?.rsplit_once('(');
            let (table, names) = match constraint["to"].as_str() {
                Some(table) => (table, texts(&constraint["to_columns"])),
                None => written().map(|(table, names)| (table, names.split(',').map(Into::into).collect()))?,
            };
            (key.references, key.referenced_columns) =
                (Some(self.referenced(&resource.package, table)?), columns(names));
        }
        Some(key).filter(|key| !key.columns.is_empty())
    }

    /// A manifest's SQL and the catalog beside it should agree. If not, one of them is stale.
    fn catalog_difference(&self, index: usize, node: &Node) -> Option<Diagnostic> {
        let resource = &self.registry.resources[index];
        self.registry.rendered(index)?.sql.as_ref()?;
        let listed: Vec<String> =
            resource.cataloged.as_ref()?.iter().map(|column| column.name.to_lowercase()).collect();
        let given: Vec<String> = node.columns.iter().map(|column| column.name.to_lowercase()).collect();
        let only = |names: &[String], others: &[String], side: &str| {
            let mut only: Vec<&str> = names.iter().filter(|name| !others.contains(name)).map(String::as_str).collect();
            let more = only.len().checked_sub(MAX_LISTED + 1).map(|count| format!(" and {} more", count + 1));
            only.truncate(MAX_LISTED);
            (!only.is_empty()).then(|| format!("only {side} has {}{}", only.join(", "), more.unwrap_or_default()))
        };
        let differences: Vec<String> =
            [only(&listed, &given, "catalog.json"), only(&given, &listed, "the SQL")].into_iter().flatten().collect();
        let cause = if node.column(marker::STAR).is_some() {
            "the SQL's columns could not all be worked out"
        } else {
            "the catalog is stale, or the SQL was compiled before its parents were built"
        };
        let mut diagnostic = Diagnostic::of(
            DiagnosticCode::ColumnMismatch,
            format!("the catalog's columns of {}", resource.full_name()),
        )
        .with_reference(differences.join("; "))
        .with_detail(cause);
        diagnostic.job = Some(node.id.clone());
        (!differences.is_empty()).then(|| placed(diagnostic, &resource.file, (1, 1)))
    }

    fn test(&self, declared: &DeclaredTest, reader: &TestReader) -> Option<Test> {
        let index = self
            .registry
            .resolve(&declared.package, &declared.subject)
            .ok()
            .filter(|index| is_enabled(&declared.config) && self.registry.resources[*index].has_node())?;
        let argument = |key: &str| declared.arguments.get(key).unwrap_or(&Json::Null);
        let mut test = Test::default();
        (test.table, test.name, test.kind) =
            (self.ids[index].clone(), declared.name.as_str().into(), Some(declared.kind.as_str().into()));
        let columns = declared
            .column
            .iter()
            .cloned()
            .chain(["combination_of_columns", "column_list"].into_iter().flat_map(|key| texts(argument(key))));
        let written: Vec<String> = columns.collect();
        test.columns = written.iter().map(|name| self.column_id(name)).collect();
        test.spelling = spelling(&written, &test.columns);
        if let (Some(call), Some(field)) = (argument("to").as_str(), argument("field").as_str()) {
            (test.references, test.referenced_column) =
                (Some(self.referenced(&declared.package, call)?), Some(self.column_id(field)));
        }
        // Packages' tests take their filters as arguments.
        let is_filtered = ["row_condition", "from_condition", "to_condition", "ignore_row_if"]
            .into_iter()
            .any(|key| !argument(key).is_null());
        (test.tolerant, test.file) = (is_filtered || is_tolerant(&declared.config), declared.file.clone());
        reader.read_generic(declared, index).add_to(&mut test);
        Some(test)
    }

    fn query_tests(&self, index: usize, reader: &TestReader) -> Vec<Test> {
        let resource = &self.registry.resources[index];
        let named = reader.read_query(index);
        let on = |table: Text| {
            let mut test = Test::default();
            (test.table, test.name) = (table, resource.name.as_str().into());
            (test.tolerant, test.file) = (is_tolerant(&resource.config), Some(resource.file.clone()));
            named.add_to(&mut test);
            test
        };
        self.referenced_nodes(&resource.package, &resource.depends_on).into_iter().map(on).collect()
    }
}

/// Takes the tags and the `meta` of an entry such as `address.town`.
fn tag_field(node: &mut Node, column: &str, field: &FieldPath, entry: &Json) {
    if !has_tags_or_meta(entry) || field.is_whole() {
        return;
    }
    if node.column(column).is_none() && node.column(marker::STAR).is_some() {
        node.columns.push(Column::new(column));
    }
    let Some(column) = node.columns.iter_mut().find(|listed| listed.name.eq_ignore_ascii_case(column)) else { return };
    let described = column.tagged_fields.entry(field.clone()).or_default();
    for owner in [entry, &entry["config"]] {
        described.tags.extend(texts(&owner["tags"]).into_iter().map(Text::from));
        described.meta.append(&mut meta(&owner["meta"]));
    }
    described.tags.sort();
    described.tags.dedup();
}
