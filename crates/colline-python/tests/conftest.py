"""Each test runs real libraries under the `colline` on PATH. docs/testing.md has the command."""

import json
import os
import re
import subprocess
import sys
import textwrap
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import colline
import jsonschema
import pytest
from referencing import Registry, Resource

REPOSITORY = Path(__file__).parents[3]
SECRET = "hunter2"


@pytest.fixture(scope="session")
def validate():
    schemas = [json.loads(path.read_text()) for path in REPOSITORY.parent.glob("shared/schemas/openlineage/**/*.json")]
    schemas.append(json.loads((REPOSITORY / "docs/facets.schema.json").read_text()))
    registry = Registry().with_resources((own["$id"], Resource.from_contents(own)) for own in schemas)

    def check(value):
        if isinstance(value, dict):
            for url in [value[key] for key in ("schemaURL", "_schemaURL") if key in value]:
                kind = jsonschema.Draft202012Validator
                kind({"$ref": url}, registry=registry, format_checker=kind.FORMAT_CHECKER).validate(value)
        for part in value.values() if isinstance(value, dict) else value if isinstance(value, list) else []:
            check(part)

    return check


class Jobs:
    """Every event that it reads must fit the official schemas, and hold no secret."""

    def __init__(self, folder, validate):
        self.folder, self.validate = folder, validate

    def write(self, source, name="job.py"):
        (self.folder / name).write_text(textwrap.dedent(source))

    def command(self, *flags):
        return ["colline", "run", "--events", "events.jsonl", *flags, "--", sys.executable, "job.py"]

    def run(self, source, *flags, **variables):
        self.write(source)
        done = subprocess.run(self.command(*flags), env={**os.environ, **variables}, capture_output=True, text=True)
        assert done.returncode == 0 and "colline" not in done.stderr, done.stderr
        return done.stdout

    def events(self, name="events.jsonl"):
        text = (self.folder / name).read_text()
        assert SECRET not in text
        events = [json.loads(line) for line in text.splitlines()]
        self.validate(events)
        return events

    def short(self, dataset):
        whole = dataset["name"] if dataset["namespace"] == "file" else f"{dataset['namespace']} {dataset['name']}"
        return whole.replace(f"{self.folder}/", "")

    def side(self, key):
        """The names of the last event's inputs or outputs, each with its schema's columns."""
        fields = lambda own: own["facets"].get("schema", {}).get("fields", [])  # noqa: E731
        return {self.short(own): [field["name"] for field in fields(own)] for own in self.events()[-1][key]}

    def lineage(self):
        return colline.analyze(self.folder / "events.jsonl")

    def formulas(self, table):
        """Each column's formula, without the files' folder and extensions."""
        found = self.lineage().explain(table).columns
        return {
            column.column: re.sub(r"(?:[\w./-]*/)?(\w+)\.(?:csv|parquet)\.", r"\1.", column.formula) for column in found
        }

    def errors(self):
        facet = self.events()[-1]["run"]["facets"].get("extractionError", {})
        return [error["errorMessage"] for error in facet.get("errors", [])]

    def names(self):
        return [sorted(self.side(key)) for key in ("inputs", "outputs")]

    def columns(self):
        """`table.column <- table.column` for each, by the last part of the table's name."""
        last = lambda own: own["name"].rpartition("/" if own["namespace"] == "file" else ".")[2]  # noqa: E731
        return sorted(
            f"{last(output)}.{column} <- {last(source)}.{source['field']}"
            for output in self.events()[-1]["outputs"]
            for column, own in output["facets"].get("columnLineage", {}).get("fields", {}).items()
            for source in own["inputFields"]
        )


@pytest.fixture
def jobs(tmp_path, monkeypatch, validate):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith(("OPENLINEAGE", "COLLINE_DATABASE"))]:
        monkeypatch.delenv(name)
    return Jobs(tmp_path, validate)


class Site(BaseHTTPRequestHandler):
    def answer(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response({"/missing": 404, "/moved": 302}.get(self.path, 200))
        self.send_header("Location", "/final")
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else b"a,b\n1,2\n")

    do_GET = do_HEAD = do_OPTIONS = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def log_message(self, *_):
        pass


@pytest.fixture
def site():
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def backend(tmp_path):
    command = ["colline", "serve", "--listen", "0", "--database", tmp_path / "store.db"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as server:
        yield json.loads(server.stderr.readline())["url"]
        server.terminate()
