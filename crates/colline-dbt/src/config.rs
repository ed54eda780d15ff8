//! What the graph keeps of a resource's configuration: enough to tell whether a change alters its rows or fails its build.

use colline_graph::{Config, Digest, Digests, Requirement, RequirementKind, Text};
use serde_json::Value as Json;

use crate::context::Use;
use crate::render::Registry;
use crate::resource::{Code, HOOK_KEYS, Kind, Resource, items, scalar, texts};

const INCREMENTAL_KEYS: &[&str] = &[
    "unique_key",
    "incremental_strategy",
    "incremental_predicates",
    "merge_update_columns",
    "merge_exclude_columns",
    "on_schema_change",
    "full_refresh",
    "partitions",
];
const MICROBATCH_KEYS: &[&str] = &["event_time", "batch_size", "lookback", "begin"];
const SNAPSHOT_KEYS: &[&str] = &[
    "unique_key",
    "strategy",
    "updated_at",
    "check_cols",
    "hard_deletes",
    "invalidate_hard_deletes",
    "dbt_valid_to_current",
];

/// The keys that change nothing in the table, or that the graph shows in another way.
const UNBUILT_KEYS: [&str; 14] = [
    "enabled",
    "materialized",
    "database",
    "schema",
    "alias",
    "target_database",
    "target_schema",
    "tags",
    "meta",
    "docs",
    "group",
    "access",
    "contract",
    "freshness",
];

/// A manifest spells these out, and a project's files do not.
const DEFAULTS: [(&str, &str); 4] =
    [("on_schema_change", "ignore"), ("on_configuration_change", "apply"), ("lookback", "1"), ("delimiter", ",")];

/// The keys that list columns by which a stored table is laid out.
const LAYOUT_KEYS: [&str; 6] = ["cluster_by", "clustered_by", "liquid_clustered_by", "zorder", "sort", "dist"];

/// That of the model, seed or snapshot at this position.
pub(crate) fn of(registry: &Registry, index: usize) -> Config {
    let resource = &registry.resources[index];
    let mut config = Config::default();
    config.file = Some(resource.file.clone());
    config.properties_file.clone_from(&resource.properties_file);
    let mut others: Vec<(&str, String)> = Vec::new();
    for (key, value) in &resource.config {
        let Some(text) = text_of(key, value) else { continue };
        if decides_rows(resource, key) {
            config.settings.insert(key.as_str().into(), text.into());
        } else if !UNBUILT_KEYS.contains(&key.as_str()) && !HOOK_KEYS.contains(&key.as_str()) {
            others.push((key, text));
        }
    }
    others.sort();
    others.extend(resource.hooks().into_iter().map(|hook| ("hook", hook.into())));
    if !others.is_empty() {
        config.other_settings =
            Some(others.iter().fold(Digest::EMPTY, |all, (key, text)| all.with_text(key).with_text(text)));
    }
    config.requires = requirements(registry, index);
    config.unread_code = resource.python_digest.or_else(|| partial_template_digest(registry, index));
    add_seed_data(&mut config, resource, registry);
    config
}

fn decides_rows(resource: &Resource, key: &str) -> bool {
    match resource.kind {
        Kind::Snapshot => SNAPSHOT_KEYS.contains(&key),
        _ if resource.is_microbatch() && MICROBATCH_KEYS.contains(&key) => true,
        // Whole partitions are replaced, so they decide which earlier rows stay.
        _ if key == "partition_by" => resource.setting("incremental_strategy") == "insert_overwrite",
        _ => resource.materialized().contains("incremental") && INCREMENTAL_KEYS.contains(&key),
    }
}

/// A value in one spelling. One that is empty, or the default, has none.
fn text_of(key: &str, value: &Json) -> Option<String> {
    let text = match value {
        Json::Null => return None,
        Json::Bool(false) if key != "full_refresh" && key != "quote_columns" => return None,
        Json::Array(items) => items.iter().filter_map(|item| text_of("", item)).collect::<Vec<_>>().join(", "),
        Json::Object(entries) => {
            let entry = |(key, value): (&String, &Json)| Some(format!("{key}: {}", text_of(key, value)?));
            let mut entries: Vec<String> = entries.iter().filter_map(entry).collect();
            entries.sort();
            entries.join(", ")
        }
        other => scalar(other)?,
    };
    if text.is_empty() || DEFAULTS.contains(&(key, text.as_str())) { None } else { Some(text) }
}

/// The columns that its contract, its settings and the unit tests name.
fn requirements(registry: &Registry, index: usize) -> Vec<Requirement> {
    let resource = &registry.resources[index];
    let mut required = Vec::new();
    let column = |name: &str| registry.engine.column_id(name.trim().trim_matches(['"', '`']));
    let mut require = |names: Vec<String>, kind, by: &str| {
        // One text can list several, as in `unique_key='day, id'`. Anything in brackets is an expression.
        for name in names.iter().filter(|name| !name.contains('(')).flat_map(|name| name.split(',')) {
            required.push(Requirement::new(column(name), kind, by));
        }
    };
    let listed = |key: &str| texts(resource.setting(key));
    let materialized = resource.materialized();
    let strategy = resource.setting("incremental_strategy").as_str().unwrap_or_default();
    if resource.kind == Kind::Snapshot {
        require(listed("unique_key"), RequirementKind::Rows, "unique_key");
        require(listed("updated_at"), RequirementKind::Rows, "updated_at");
    } else if resource.is_microbatch() {
        require(listed("event_time"), RequirementKind::Rows, "event_time");
    } else if materialized == "incremental" && !matches!(strategy, "append" | "insert_overwrite") {
        require(listed("unique_key"), RequirementKind::Rows, "unique_key");
        require(listed("merge_update_columns"), RequirementKind::Other, "merge_update_columns");
    }
    if !matches!(materialized, "view" | "ephemeral") {
        let partitioning = resource.setting("partition_by");
        let kind = if strategy == "insert_overwrite" { RequirementKind::Rows } else { RequirementKind::Other };
        if partitioning["time_ingestion_partitioning"] != true {
            require(texts(partitioning.get("field").unwrap_or(partitioning)), kind, "partition_by");
        }
        for key in LAYOUT_KEYS.into_iter().filter(|key| registry.setting.adapter.lays_out_by(key)) {
            let mut names = listed(key);
            names.retain(|name| !["all", "even", "auto"].contains(&&*name.to_lowercase()));
            require(names, RequirementKind::Other, key);
        }
        for index in
            items(resource.setting("indexes")).iter().filter(|_| registry.setting.adapter.lays_out_by("indexes"))
        {
            require(texts(&index["columns"]), RequirementKind::Other, "indexes");
        }
    }
    for fixture in registry.fixtures.get(&index).into_iter().flatten() {
        require(fixture.columns.clone(), RequirementKind::UnitTest, &fixture.test);
    }
    if resource.setting("contract")["enforced"] == true && resource.kind == Kind::Model && !resource.is_ephemeral() {
        for constraint in items(&resource.properties["constraints"]) {
            require(texts(&constraint["columns"]), RequirementKind::Other, "a constraint");
        }
        for (name, entry) in resource.documented_columns() {
            // `address.town` is a field, and says only that the column `address` is there.
            let (name, field) = name.split_once('.').unwrap_or((&name, ""));
            let listed = required.push_mut(Requirement::new(column(name), RequirementKind::Contract, "contract"));
            if field.is_empty() {
                listed.data_type =
                    scalar(&entry["data_type"]).map(|name| registry.setting.adapter.type_named(&name).into());
            }
        }
    }
    required
}

/// What could not be rendered may depend on any of the template, and on any macro that it calls.
fn partial_template_digest(registry: &Registry, index: usize) -> Option<Digest> {
    let rendered = registry.rendered(index).filter(|rendered| !rendered.doubts.is_empty())?;
    let Code::Template(template) = &registry.resources[index].code else { return None };
    let mut digest =
        Digest::EMPTY.with_text(template.text().trim()).with_text(rendered.sql.as_deref().unwrap_or_default().trim());
    for used in &rendered.uses {
        if let Use::Macro(position) = used {
            digest = digest.beside(Digest::EMPTY.with_text(registry.setting.macros.body(*position)));
        }
    }
    Some(digest)
}

fn add_seed_data(config: &mut Config, seed: &Resource, registry: &Registry) {
    let Some(data) = &seed.seed_data else { return };
    let id = |heading: &Text| registry.engine.column_id(heading);
    let columns = data.digests.columns.iter().map(|(heading, digest)| (id(heading), *digest));
    config.data = Some(Digests::new(data.digests.rows, columns.collect()));
    for column in registry.seed_columns(seed).unwrap_or_default() {
        if let Some(data_type) = column.data_type {
            config.data_types.insert(id(&column.name), data_type);
        }
    }
}
