"""Runs colline, and sqlglot's lineage on the same models."""

import json
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import sqlglot
from sqlglot import exp
from sqlglot.lineage import Node, lineage

Document = dict[str, Any]
Edge = tuple[str, str, str, str]


@dataclass
class Model:
    name: str
    query: str
    schema: dict[str, Any]
    """The columns of its parents only, nested as sqlglot wants them."""


def export(colline: str, *arguments: str | Path) -> Document:
    done = subprocess.run([colline, "export", "json", *arguments], capture_output=True, check=True)
    return cast(Document, json.loads(done.stdout))


def edges_of(document: Document) -> set[Edge]:
    return {(e["source"], e["source_column"], e["target"], e["target_column"]) for e in document["edges"]}


def models(files: Iterable[Path], dialect: str, document: Document) -> list[Model]:
    """Each CREATE … AS in the files. The document only supplies the parents' columns."""
    columns = {node["id"]: node["columns"] for node in document["nodes"]}
    found = []
    for file in files:
        for statement in sqlglot.parse(file.read_text(), read=dialect):
            if not isinstance(statement, exp.Create) or not isinstance(statement.expression, exp.Query):
                continue
            schema: dict[str, Any] = {}
            for table in statement.expression.find_all(exp.Table):
                if (name := exp.table_name(table)) in columns:
                    level = schema.setdefault(table.db, {}) if table.db else schema
                    level[table.name] = dict.fromkeys(columns[name], "unknown")
            found.append(Model(exp.table_name(statement.this), statement.expression.sql(dialect), schema))
    return found


def sqlglot_lineage(model: Model, dialect: str) -> dict[str, Node]:
    return lineage(None, model.query, schema=model.schema, dialect=dialect, trim_selects=False)


def sqlglot_edges(model: Model, dialect: str) -> set[Edge]:
    edges = set()
    for column, root in sqlglot_lineage(model, dialect).items():
        for leaf in root.walk():
            if isinstance(leaf.expression, exp.Table):
                table = ".".join(part.name for part in leaf.expression.parts)
                edges.add((table, leaf.name.rsplit(".", 1)[-1].strip('"'), model.name, column))
    return edges
