#!/usr/bin/env python3
# mypy: disable-error-code="import-not-found"
"""Compare the columns that colline names for each dbt metric with those in the SQL that MetricFlow compiles for it.

It needs `metricflow` and `sqlglot`, and a `dbt` with the DuckDB adapter. dbt parses a copy of the project's
semantic YAML beside empty models, so that no package is needed. A metric that takes other times is grouped by time.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import sqlglot
import yaml
from sqlglot import exp
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import traverse_scope

Column = tuple[str, str]
SPINE = "metricflow_time_spine"


def semantic_manifest(project: Path, scratch: Path, dbt: str) -> str:
    (scratch / "models").mkdir()
    (scratch / "dbt_project.yml").write_text("name: copy\nprofile: copy\n")
    (scratch / "profiles.yml").write_text("copy: {target: dev, outputs: {dev: {type: duckdb}}}\n")
    for model in project.glob("models/**/*.sql"):
        (scratch / "models" / model.name).write_text("select 1")
    for number, file in enumerate(project.glob("models/**/*.yml")):
        kept = {
            key: value
            for key, value in yaml.safe_load(file.read_text()).items()
            if "metric" in key or "semantic" in key
        }
        (scratch / "models" / f"{number}.yml").write_text(yaml.safe_dump({"version": 2, **kept}))
    subprocess.run([dbt, "parse", "--quiet", "--no-send-anonymous-usage-stats"], cwd=scratch, check=True)
    return (scratch / "target/semantic_manifest.json").read_text()


def compiled(manifest: str) -> dict[str, str]:
    from metricflow.engine.metricflow_engine import MetricFlowEngine, MetricFlowQueryRequest
    from metricflow.protocols.sql_client import SqlEngine
    from metricflow.sql.render.duckdb_renderer import DuckDbSqlPlanRenderer
    from metricflow_semantics.model.dbt_manifest_parser import parse_manifest_from_dbt_generated_manifest
    from metricflow_semantics.model.semantic_manifest_lookup import SemanticManifestLookup

    class Client:
        sql_engine_type = SqlEngine.DUCKDB
        sql_plan_renderer = DuckDbSqlPlanRenderer()

    lookup = SemanticManifestLookup(parse_manifest_from_dbt_generated_manifest(manifest))
    engine = MetricFlowEngine(semantic_manifest_lookup=lookup, sql_client=Client())
    create = getattr(MetricFlowQueryRequest, "create", None) or MetricFlowQueryRequest.create_with_random_request_id
    found = {}
    for metric in json.loads(manifest)["metrics"]:
        is_over_time = metric["type"] == "cumulative" or any(
            own.get("offset_window") for own in metric["type_params"].get("metrics") or []
        )
        request = create(metric_names=[metric["name"]], group_by_names=["metric_time"] * is_over_time)
        found[metric["name"]] = engine.explain(request).sql_statement.sql
    return found


def columns_in(sql: str, tables: dict[str, list[str]]) -> set[Column]:
    query = sqlglot.parse_one(sql, "duckdb")
    for table in query.find_all(exp.Table):
        table.set("db", None)
        table.set("catalog", None)
    schema: dict[str, Any] = {name: dict.fromkeys(columns, "int") for name, columns in tables.items() if columns}
    found = set()
    for scope in traverse_scope(qualify(query, schema=schema, dialect="duckdb", validate_qualify_columns=False)):
        for column in scope.columns:
            source = scope.sources.get(column.table)
            if isinstance(source, exp.Table) and source.name != SPINE:
                found.add((source.name, column.name))
    return found


def named_by_colline(document: dict[str, Any], metric: str) -> set[Column]:
    """The models' columns that give a metric its values, and those that join and filter them."""
    inputs: dict[tuple[str, str | None], list[Column]] = defaultdict(list)
    for edge in document["edges"] + document["row_edges"]:
        inputs[edge["target"], edge.get("target_column")].append((edge["source"], edge["source_column"]))
    reached, waiting = set(), [(f"dbt/metric.{metric}", metric)]
    while waiting:
        table, name = column = waiting.pop()
        if column not in reached and table.startswith("dbt/"):
            waiting += inputs[table, name] + inputs[table, None]
        reached.add(column)
    return {(table.split(".")[-1], name) for table, name in reached if not table.startswith("dbt/")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("colline")
    parser.add_argument("project", type=Path)
    parser.add_argument("--dbt", default="dbt")
    options = parser.parse_args()
    command = [options.colline, "export", "json", "--indirect", options.project]
    document = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    tables = {
        node["id"].split(".")[-1]: [column if isinstance(column, str) else column["name"] for column in node["columns"]]
        for node in document["nodes"]
        if "platform" not in node
    }
    with tempfile.TemporaryDirectory() as scratch:
        queries = compiled(semantic_manifest(options.project, Path(scratch), options.dbt))
    differing = 0
    for metric, sql in queries.items():
        theirs, ours = columns_in(sql, tables), named_by_colline(document, metric)
        if theirs != ours:
            differing += 1
            print(f"{metric}: only MetricFlow has {sorted(theirs - ours)}, and only colline {sorted(ours - theirs)}")
    print(f"{len(queries) - differing} of {len(queries)} metrics have the same columns")
    sys.exit(differing > 0 or not queries)


if __name__ == "__main__":
    main()
