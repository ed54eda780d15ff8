#!/usr/bin/env python3
"""Check colline on tuva-health/tuva, and on the artifacts of fivetran/dbt_stripe."""

import argparse
import json
import sys
from collections import defaultdict
from pathlib import Path

import peer
from benchmark import measure, median_cost

ROUNDS = 5


def compare_columns(document: peer.Document, expected: dict[str, list[str]]) -> None:
    """Every model has the expected columns, or a diagnostic."""
    nodes = {node.get("dbt"): node for node in document["nodes"]}
    diagnosed = {diagnostic.get("job") for diagnostic in document.get("diagnostics", [])}
    differing = [name for name, columns in expected.items() if nodes[name]["columns"] != [c.lower() for c in columns]]
    models = sum(name.startswith("model.") for name in nodes if name)
    print(f"{models} models; {len(expected) - len(differing)} of {len(expected)} have exactly the expected columns")
    if silent := [name for name in differing if nodes[name]["id"] not in diagnosed]:
        sys.exit(f"these differ with no diagnostic: {silent}")


def reached(document: peer.Document, table: str, column: str) -> set[str]:
    """The unique ids of the models that a column's values reach."""
    unique_ids = {node["id"]: node.get("dbt") for node in document["nodes"]}
    targets = defaultdict(list)
    for source, source_column, target, target_column in peer.edges_of(document):
        targets[unique_ids[source], source_column].append((unique_ids[target], target_column))
    seen: set[tuple[str, str]] = set()
    pending = [(table, column)]
    while pending:
        new = set(targets[pending.pop()]) - seen
        seen |= new
        pending += new
    return {model for model, _ in seen}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "colline", "shared", "tuva", "stripe":
        parser.add_argument(name, type=Path)
    options = parser.parse_args()

    project = options.tuva / "integration_tests", "--dialect", "duckdb"
    document = peer.export(options.colline, *project)
    compare_columns(document, json.loads((options.shared / "cases/tuva-columns.json").read_text()))
    models = reached(document, "seed.integration_tests.raw_data__eligibility", "social_security_number")
    if "model.the_tuva_project.core__patient" not in models:
        sys.exit("the social security number does not reach core__patient")
    print(median_cost([measure(options.colline, "export", "json", *project) for _ in range(ROUNDS)]))

    catalog = json.loads((options.stripe / "docs/catalog.json").read_text())["nodes"]
    listed = {
        name: [column["name"] for column in sorted(table["columns"].values(), key=lambda column: column["index"])]
        for name, table in catalog.items()
        if name.startswith("model.")
    }
    compare_columns(peer.export(options.colline, options.stripe / "docs/manifest.json"), listed)


if __name__ == "__main__":
    main()
