"""A `colline serve` on loopback, a plain client of it, and events to send it."""

import http.client
import json
import os
import random
import subprocess
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

Json = dict[str, Any]

WAREHOUSE = "postgres://warehouse:5432"
COLUMNS = [f"column_{number}" for number in range(8)]
EVENT_BYTES = 5_000


class Client:
    """One connection, which is kept open."""

    def __init__(self, url: str) -> None:
        self.connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=120)

    def send(self, method: str, path: str, body: bytes | None = None) -> tuple[int, bytes]:
        try:
            self.connection.request(method, f"/api/v1/{path}", body, {"Content-Type": "application/json"})
            response = self.connection.getresponse()
            return response.status, response.read()
        except (OSError, http.client.HTTPException):
            self.connection.close()
            raise

    def post(self, body: bytes, path: str = "lineage") -> None:
        status, answer = self.send("POST", path, body)
        assert status in (200, 201) and b"partial" not in answer, (status, answer)

    def get(self, path: str) -> Any:
        status, answer = self.send("GET", path)
        assert status == 200, (path, status, answer)
        return json.loads(answer)


class Server:
    def __init__(self, process: "subprocess.Popen[bytes]", url: str) -> None:
        self.process, self.url, self.client = process, url, Client(url)


@contextmanager
def serve(colline: str, database: str, **variables: str) -> Iterator[Server]:
    command = [os.path.abspath(colline), "serve", "--listen", "0", "--database", database]
    with tempfile.TemporaryDirectory() as folder, open(log := Path(folder, "log"), "w") as written:
        process = subprocess.Popen(command, cwd=folder, stderr=written, env={**os.environ, **variables})
        try:
            while not (said := log.read_text()).endswith("\n"):
                time.sleep(0.005)
            assert "listening" in said, said
            yield Server(process, json.loads(said.splitlines()[0])["url"])
        finally:
            process.terminate()
            process.wait()


@contextmanager
def new_database(store: str) -> Iterator[str]:
    """`store` is sqlite, or postgres for the server that .ci/postgres starts."""
    if store == "sqlite":
        with tempfile.TemporaryDirectory() as folder:
            yield f"{folder}/events.db"
        return
    name = f"events_{uuid.uuid4().hex}"
    subprocess.run(["createdb", name], check=True)
    yield f"postgres://postgres@{os.environ['COLLINE_TEST_POSTGRES']}/{name}"
    subprocess.run(["dropdb", "--force", name], check=True)


def facet(name: str, **content: Any) -> Json:
    return {"_producer": "urn:checks", "_schemaURL": f"https://openlineage.io/spec/facets/{name}.json", **content}


def table(number: int) -> Json:
    return {"namespace": WAREHOUSE, "name": f"shop.team_{number // 100}.table_{number}"}


def run_id(run: int) -> str:
    return str(uuid.UUID(int=random.Random(run).getrandbits(128), version=4))


def event(job: int, run: int, kind: str = "COMPLETE") -> bytes:
    """A job reads a table of its own team and one of any, so that all jobs are one graph. It is 5 KB."""
    rng = random.Random(job)
    sources = [table(rng.randint(job // 100 * 100, job)), table(rng.randint(0, job))]
    schema = facet("SchemaDatasetFacet", fields=[{"name": name, "type": "bigint"} for name in COLUMNS])
    copy = [{"type": "DIRECT", "subtype": "IDENTITY", "description": "", "masking": False}]
    fields = {
        name: {"inputFields": [{**rng.choice(sources), "field": name, "transformations": copy}]} for name in COLUMNS
    }
    own: Json = {
        "eventType": kind,
        "eventTime": (datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=2 * run + (kind != "START"))).isoformat(),
        "producer": "urn:checks",
        "schemaURL": "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent",
        "run": {"runId": run_id(run), "facets": {"checks_note": facet("NoteFacet", text="")}},
        "job": {"namespace": "scheduler", "name": f"team_{job // 100}.job_{job}"},
        "inputs": [{**source, "facets": {"schema": schema}} for source in sources],
        "outputs": [
            {
                **table(job + 1),
                "facets": {"schema": schema, "columnLineage": facet("ColumnLineageDatasetFacet", fields=fields)},
            }
        ],
    }
    padding = max(0, EVENT_BYTES - len(json.dumps(own)))
    own["run"]["facets"]["checks_note"]["text"] = random.Random(run).randbytes(padding // 2).hex()
    return json.dumps(own).encode()
