//! Resources as templates see them, in `model` and `graph`.

use minijinja::Value;
use serde_json::{Value as Json, json};

use crate::render::Registry;
use crate::resource::{Kind, Map, Resource, texts};
use colline_jinja::{dict, from_json, frozen};

/// `parents` are the unique ids of what it depends on.
pub(crate) fn node(resource: &Resource, parents: Vec<String>) -> Value {
    let or_empty = |json: &Json| if json.is_object() { json.clone() } else { json!({}) };
    let description = |entry: &Json| entry["description"].as_str().unwrap_or_default().to_owned();
    let column = |(name, column): (String, &Json)| {
        let meta = or_empty(column.get("meta").unwrap_or(&column["config"]["meta"]));
        let tags = [texts(&column["tags"]), texts(&column["config"]["tags"])].concat();
        let entry = json!({
            "name": name, "description": description(column), "data_type": column["data_type"], "quote": column["quote"],
            "config": {"meta": meta, "tags": tags}, "meta": meta, "tags": tags,
        });
        (name, entry)
    };
    let (tags, meta) = (texts(resource.setting("tags")), or_empty(resource.setting("meta")));
    let mut config = json!({
        "enabled": true, "materialized": resource.materialized(), "schema": null, "alias": null, "database": null,
    });
    for (key, value) in
        resource.config.clone().into_iter().chain([("tags".into(), json!(tags)), ("meta".into(), meta.clone())])
    {
        config[key] = value;
    }
    // Version 0 is false in a template, as it is in dbt.
    let version = resource.version.as_ref().map(|text| text.parse::<u32>().map_or(json!(text), |number| json!(number)));
    let [database, schema, identifier] = &resource.relation.parts;
    from_json(&json!({
        "unique_id": resource.id(), "resource_type": resource.kind.as_str(), "package_name": resource.package,
        "name": resource.name, "source_name": resource.source, "version": version, "fqn": resource.fqn,
        "original_file_path": resource.original_path,
        "path": resource.original_path.split_once('/').map_or(&*resource.original_path, |(_, within)| within),
        "database": database, "schema": schema, "alias": identifier, "identifier": identifier,
        "relation_name": (!resource.is_ephemeral()).then(|| resource.relation.to_string()),
        "description": description(&resource.properties), "config": config, "tags": tags, "meta": meta,
        "columns": resource.documented_columns().map(column).collect::<Map>(),
        "depends_on": {"nodes": parents, "macros": []},
    }))
}

pub(crate) fn graph(registry: &Registry) -> Value {
    let nodes = |are_sources: bool| {
        let chosen =
            registry.resources.iter().enumerate().filter(|(_, resource)| {
                resource.kind != Kind::Operation && (resource.kind == Kind::Source) == are_sources
            });
        dict(chosen.map(|(index, resource)| (resource.id(), node(resource, registry.parent_ids(index)))))
    };
    let others =
        ["exposures", "metrics", "groups", "semantic_models", "saved_queries"].map(|key| (key, from_json(&json!({}))));
    frozen(&dict([("nodes", nodes(false)), ("sources", nodes(true))].into_iter().chain(others)))
}
