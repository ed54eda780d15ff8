//! `manifest.json` and `catalog.json`. `checks/dbt_build.py` covers those that dbt itself writes.

use colline::Lineage;
use serde_json::{Value, json};

use crate::support::{colline, describe_edges, folder_of};

fn model(name: &str, parents: &[&str], more: Value) -> (String, Value) {
    let mut node = json!({
        "resource_type": "model", "package_name": "p", "name": name, "alias": name, "database": "DB", "schema": "S",
        "relation_name": format!("DB.S.{name}"), "original_file_path": format!("models\\{name}.sql"), "language": "sql",
        "depends_on": {"nodes": parents}, "config": {"materialized": "table"}, "a_later_field": [1],
    });
    node.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    (format!("model.p.{name}"), node)
}

fn manifest(version: u32, nodes: impl IntoIterator<Item = (String, Value)>) -> String {
    let source = json!({
        "resource_type": "source", "package_name": "p", "source_name": "shop", "name": "orders", "identifier": "orders_v2",
        "database": "DB", "schema": "RAW", "relation_name": "DB.RAW.orders_v2", "original_file_path": "models/sources.yml",
    });
    let manifest = json!({
        "nodes": Value::from_iter(nodes),
        "sources": {"source.p.shop.orders": source},
        "macros": {"macro.p.double": {"package_name": "p", "macro_sql": "{% macro double(x) %}2 * {{ x }}{% endmacro %}"}},
        "disabled": null,
        "metadata": {"dbt_schema_version": format!("https://schemas.getdbt.com/dbt/manifest/v{version}.json"), "adapter_type": "snowflake"},
    });
    manifest.to_string()
}

fn catalog(tables: &[(&str, &[&str])]) -> String {
    let table = |(id, columns): &(&str, &[&str])| {
        let described = columns
            .iter()
            .enumerate()
            .rev()
            .map(|(index, name)| (*name, json!({"name": name, "index": index, "type": "NUMBER"})));
        (id.to_string(), json!({"metadata": {"name": "x"}, "columns": Value::from_iter(described)}))
    };
    json!({"nodes": Value::from_iter(tables.iter().map(table))}).to_string()
}

fn read(files: &[(&str, String)]) -> (String, Lineage) {
    let run = colline(folder_of(files).path(), "export json manifest.json", "");
    let lineage = Lineage::from_json(&run.out).unwrap_or_else(|_| panic!("{}", run.err));
    (describe_edges(&lineage).replace("db.s.", "") + &run.err, lineage)
}

#[test]
fn ephemeral_models_are_nodes_that_edges_cross_in_every_version() {
    let cte = " __dbt__cte__paid as (\nselect id, amount from DB.RAW.orders_v2\n)";
    let injected = json!([{"id": "model.p.paid", "sql": cte}]);
    for (version, key) in [(4, "compiled_sql"), (7, "compiled_code"), (12, "compiled_code")] {
        let nodes = [
            model(
                "paid",
                &["source.p.shop.orders"],
                json!({key: "select id, amount from DB.RAW.orders_v2", "relation_name": null, "config": {"materialized": "ephemeral"}}),
            ),
            model(
                "plain",
                &["model.p.paid"],
                json!({key: format!("-- note\nwith{cte} select id from __dbt__cte__paid"), "extra_ctes": injected}),
            ),
            model(
                "own",
                &["model.p.paid"],
                json!({key: format!("with {cte}, a as (select * from __dbt__cte__paid) select amount from a"), "extra_ctes": injected}),
            ),
        ];
        let (found, lineage) = read(&[("manifest.json", manifest(version, nodes))]);
        let expected = "own.amount <- paid.amount\npaid.amount <- db.raw.orders_v2.amount~\npaid.id <- db.raw.orders_v2.id~\nplain.id <- paid.id\n";
        assert_eq!(found, expected);
        assert!(describe_edges(&lineage.without_temporary()).contains("db.s.plain.id <- db.raw.orders_v2.id~"));
    }
}

#[test]
fn the_catalog_is_trusted_for_sources_and_compared_for_models() {
    let nodes = [
        model("same", &["source.p.shop.orders"], json!({"compiled_code": "select * from DB.RAW.orders_v2"})),
        model(
            "hollow",
            &["model.p.same"],
            json!({"compiled_code": "select\n  id,\n  nope\nfrom DB.S.same", "raw_code": "{{ config() }}\n\nselect\n  id,\n  nope\nfrom {{ ref('same') }}"}),
        ),
        model(
            "script",
            &["model.p.same"],
            json!({"language": "python", "compiled_code": "def model(dbt, session): pass"}),
        ),
        model("after", &["model.p.script"], json!({"compiled_code": "select * from DB.S.script"})),
    ];
    let listed = catalog(&[
        ("source.p.shop.orders", &["ID", "AMOUNT"]),
        ("model.p.same", &["ID", "AMOUNT"]),
        ("model.p.hollow", &["ID", "AMOUNT"]),
        ("model.p.script", &["SCORE"]),
    ]);
    let (found, lineage) = read(&[("manifest.json", manifest(12, nodes)), ("catalog.json", listed)]);
    insta::assert_snapshot!(found, @r"
    after.score <- script.score
    hollow.id <- same.id
    same.amount <- db.raw.orders_v2.amount
    same.id <- db.raw.orders_v2.id
    warning: models/hollow.sql:1:1: unresolved reference in the catalog's columns of hollow: only catalog.json has amount; only the SQL has nope
    warning: models/hollow.sql:5:3: unresolved reference in SELECT: nope
    warning: models/script.sql:1:1: not modelled: a Python model: only the tables that it reads are known
    ");
    assert_eq!(lineage.node("db.s.same").unwrap().columns[1].data_type.as_deref(), Some("NUMBER"));
    assert_eq!(lineage.jobs().iter().find(|job| job.name == "db.s.script").unwrap().inputs, ["db.s.same"]);
}

#[test]
fn a_model_that_dbt_has_not_compiled_is_rendered_from_the_manifest() {
    let template = "select {{ double(var('column', 'amount')) }} as twice from {{ source('shop', 'orders') }}";
    let (found, _) = read(&[(
        "manifest.json",
        manifest(12, [model("m", &["source.p.shop.orders"], json!({"raw_code": template}))]),
    )]);
    insta::assert_snapshot!(found, @r"
    m.twice <- db.raw.orders_v2.amount~
    warning: models/m.sql:1:11: template not rendered in m: a manifest holds no vars, so column has its default; give it with --var
    ");
}

#[test]
fn an_incremental_run_reads_its_own_columns() {
    let sql = "select id, amount as total from DB.RAW.orders_v2 where id > (select max(id) from DB.S.m)";
    let (found, _) = read(&[("manifest.json", manifest(12, [model("m", &[], json!({"compiled_code": sql}))]))]);
    assert!(found.ends_with("(filter m) <- db.raw.orders_v2.id~, m.id\n"), "{found}");
}

#[test]
fn a_damaged_artifact_is_named() {
    let whole = manifest(12, []);
    let run = colline(folder_of(&[("manifest.json", &whole[..whole.len() - 2])]).path(), "analyze manifest.json", "");
    assert!(
        run.code == 2 && run.err.contains("manifest.json: it is not a dbt manifest that can be read: EOF"),
        "{}",
        run.err
    );
    let (found, _) = read(&[("manifest.json", whole), ("catalog.json", "{".into())]);
    assert!(found.contains("catalog lookup failed for catalog.json: it is not valid JSON"), "{found}");
}
