#!/usr/bin/env python3
"""Send real producers' events in seeded orders and with repeats, to both stores. Every answer must be the same, and fit
the OpenAPI description. Run it under .ci/postgres."""

import argparse
import json
import random
import subprocess
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jsonschema import Draft202012Validator
from openapi_spec_validator import validate
from serving import Client, new_database, serve

ORDERS = 6


def all_answers(client: Client) -> dict[tuple[str, str], Any]:
    """By the route and the path."""
    answers = {}

    def ask(route: str, query: str = "", **names: str) -> Any:
        path = f"{route.format(**{key: quote(name, safe='') for key, name in names.items()})}?limit=1000&{query}"
        answers[route, path] = client.get(path)
        return answers[route, path]

    for route in "document", "events", "events/lineage", "jobs", "tags":
        ask(route)
    for source in ask("sources")["sources"]:
        ask("sources/{namespace}", namespace=source["name"])
    for space in [own["name"] for own in ask("namespaces")["namespaces"]]:
        ask("namespaces/{namespace}", namespace=space)
        ask("events/{namespace}", namespace=space)
        for name in [own["name"] for own in ask("namespaces/{namespace}/datasets", namespace=space)["datasets"]]:
            route = "namespaces/{namespace}/datasets/{name}"
            ask(route, namespace=space, name=name)
            for version in ask(route + "/versions", namespace=space, name=name)["versions"]:
                ask(route + "/versions/{version}", namespace=space, name=name, version=version["version"])
        for name in [own["name"] for own in ask("namespaces/{namespace}/jobs", namespace=space)["jobs"]]:
            ask("namespaces/{namespace}/jobs/{name}", namespace=space, name=name)
            for run in ask("namespaces/{namespace}/jobs/{name}/runs", namespace=space, name=name)["runs"]:
                ask("jobs/runs/{id}", id=run["id"])
                ask("jobs/runs/{id}/facets", "type=job", id=run["id"])
    for found in ask("search", "q=.")["results"] + ask("search", "q=_")["results"]:
        for route in "lineage", "column-lineage", "document":
            ask(route, f"withDownstream=true&nodeId={quote(found['nodeId'], safe='')}")
    return answers


def check_description(description: Any, answers: dict[tuple[str, str], Any]) -> None:
    validate(description)
    unasked = {path for path, item in description["paths"].items() if "parameters" in item.get("get", {})}
    for (route, _), answer in answers.items():
        content = description["paths"][f"/api/v1/{route}"]["get"]["responses"]["200"]["content"]["application/json"]
        Draft202012Validator({**content["schema"], "components": description["components"]}).validate(answer)
        unasked.discard(f"/api/v1/{route}")
    assert not unasked, unasked


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("colline")
    parser.add_argument("shared", type=Path)
    options = parser.parse_args()
    files = sorted(options.shared.glob("samples/openlineage/*.jsonl"))
    events = [line for file in files for line in file.read_bytes().splitlines()]
    with new_database("sqlite") as database, serve(options.colline, database) as server:
        for event in events:
            server.client.post(event)
        expected = all_answers(server.client)
        check_description(server.client.get("openapi.json"), expected)
        assert server.client.get("events")["totalCount"] == len(events) > 40
        documents = [
            json.loads(
                subprocess.run([options.colline, "export", "json", *paths], capture_output=True, check=True).stdout
            )
            for paths in (files, [server.url])
        ]
        assert all(documents[0][key] == documents[1][key] for key in ("nodes", "edges", "row_edges"))
        # Spark reads a table by its path, which Hive gives as a symlink.
        linked = server.client.get("lineage?nodeId=dataset:clickhouse://localhost:8123:mydb.myschema.mytable")["graph"]
        assert "dataset:hive://test-hadoop:9083:mydatabase.target_table" in [node["id"] for node in linked]
    for store in "sqlite", "postgres":
        for seed in range(ORDERS):
            rng = random.Random(f"{store} {seed}")
            shuffled = events + rng.choices(events, k=len(events))
            rng.shuffle(shuffled)
            with new_database(store) as database, serve(options.colline, database) as server:
                for start in range(0, len(shuffled), seed + 1):
                    server.client.post(b"[%b]" % b",".join(shuffled[start : start + seed + 1]), "lineage/batch")
                found = all_answers(server.client)
                assert found == expected, [key for key in expected if found.get(key) != expected[key]]
    print(f"{len(events)} events give the same {len(expected)} answers in {ORDERS} orders on each store")


if __name__ == "__main__":
    main()
