#!/usr/bin/env python3
"""Use `colline serve` through the official OpenLineage client, a real dbt-ol build and Marquez's client, unchanged."""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
import uuid
from datetime import UTC, datetime
from pathlib import Path

from marquez_client import MarquezClient  # type: ignore[import-untyped]
from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import InputDataset, Job, OutputDataset, Run, RunEvent, RunState
from requests import HTTPError
from serving import Json, new_database, serve

KEY = "a-key-for-the-check"
TRANSPORTS: dict[str, Json] = {
    "plain": {"type": "http"},
    "gzip": {"type": "http", "compression": "gzip"},
    "async": {"type": "async_http"},
    "async_gzip": {"type": "async_http", "compression": "gzip"},
}
RUNS = 60


def emit_runs(job: str, transport: Json) -> None:
    client = OpenLineageClient(config={"transport": transport})
    for _ in range(RUNS):
        run = Run(str(uuid.uuid4()))
        for state in RunState.START, RunState.COMPLETE:
            now, inputs, outputs = datetime.now(UTC).isoformat(), [InputDataset("db", "in")], [OutputDataset("db", job)]
            client.emit(
                RunEvent(
                    eventTime=now, eventType=state, run=run, job=Job("python", job), inputs=inputs, outputs=outputs
                )
            )
    assert client.close(60)


def check_python_client(url: str, marquez: MarquezClient) -> None:
    for name, transport in TRANSPORTS.items():
        emit_runs(name, {**transport, "url": url, "auth": {"type": "api_key", "apiKey": KEY}})
        assert [run["state"] for run in marquez.list_job_runs("python", name)["runs"]] == ["COMPLETED"] * RUNS, name
    try:
        emit_runs("keyless", {"type": "http", "url": url})
    except HTTPError as error:
        assert error.response is not None and error.response.status_code == 401
    else:
        raise AssertionError("an event with no key was taken")


def check_dbt(colline: str, url: str, project: Path) -> Json:
    """Gives an edge that the project's files and its run agree on."""
    environment = {
        **os.environ,
        "DO_NOT_TRACK": "1",
        "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
        "OPENLINEAGE_URL": url,
        "OPENLINEAGE_API_KEY": KEY,
    }
    for command in ["dbt", "seed"], ["dbt-ol", "build"]:
        subprocess.run([*command, "--no-version-check"], cwd=project, env=environment, check=True, capture_output=True)
    done = subprocess.run([colline, "export", "json", project, url], env=environment, check=True, capture_output=True)
    document = json.loads(done.stdout)
    both: list[Json] = [edge for edge in document["edges"] if edge["provenance"] == "both"]
    declared = sum(edge["provenance"] != "observed" for edge in document["edges"])
    print(f"dbt-ol reports {len(both)} of the {declared} edges that the project declares")
    assert len(both) >= 20
    return {"namespace": document["namespace"], **both[0]}


def check_marquez_client(marquez: MarquezClient, edge: Json) -> None:
    space, name, field = edge["namespace"], edge["target"], edge["target_column"]
    assert {space, "dbt", "python"} <= {own["name"] for own in marquez.list_namespaces()["namespaces"]}
    assert marquez.get_namespace(space)["name"] == space
    assert marquez.get_source(space) in marquez.list_sources()["sources"]
    assert isinstance(marquez.list_tags()["tags"], list)
    assert len(marquez.list_events(limit=3)["events"]) == 3
    assert marquez.list_events("python")["totalCount"] == 2 * RUNS * len(TRANSPORTS)

    assert marquez.get_dataset(space, name) in marquez.list_datasets(space)["datasets"]
    version = marquez.list_dataset_versions(space, name)["versions"][0]
    assert marquez.get_dataset_version(space, name, version["version"]) == version
    job = next(own for own in marquez.list_jobs("dbt")["jobs"] if {"namespace": space, "name": name} in own["outputs"])
    assert marquez.get_job("dbt", job["name"]) == job and job["parentJobName"]
    assert marquez.get_job_run(job["latestRun"]["id"]) == version["createdByRun"]
    for graph in (
        marquez.get_column_lineage_by_dataset(space, name),
        marquez.get_column_lineage_by_dataset_field(space, name, field, with_downstream=True),
        marquez.get_column_lineage_by_job("dbt", job["name"]),
    ):
        assert f"datasetField:{space}:{edge['source']}:{edge['source_column']}" in [own["id"] for own in graph["graph"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("colline")
    parser.add_argument("project", type=Path, help="a dbt project on DuckDB")
    options = parser.parse_args()
    with (
        new_database("sqlite") as database,
        serve(options.colline, database, COLLINE_WRITE_KEYS=KEY) as server,
        tempfile.TemporaryDirectory() as scratch,
    ):
        marquez = MarquezClient(server.url, api_key=KEY)
        check_python_client(server.url, marquez)
        project = Path(shutil.copytree(options.project, Path(scratch, "project")))
        check_marquez_client(marquez, check_dbt(options.colline, server.url, project))
    print(f"openlineage-python's {len(TRANSPORTS)} transports, dbt-ol and marquez-python's read calls all work")


if __name__ == "__main__":
    main()
