"""A graph, and the questions that it answers."""

from __future__ import annotations

import json
import os
import re
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Union

from . import _session
from ._answers import Affected, Audit, Edits, Explanation, Impact, Unused, Usage
from ._drawing import svg
from ._model import Change, Diagnostic, Edge, FieldEdge, Node, Reach, Reached, RowEdge, parts_of
from ._program import run, run_with_messages

StrPath = Union[str, "os.PathLike[str]"]

# A document cannot give these, since their measures need the SQL.
ONTOLOGY_FORMATS = {"ossie", "owl", "semantic-view", "metric-view"}


class _Request:
    """The arguments of an analysis, kept so that it can be asked for in another form."""

    def __init__(self, paths: Sequence[StrPath], given: str, options: Mapping[str, Any]) -> None:
        def located(path: StrPath) -> str:
            text = os.fspath(path)
            return text if text == "-" or text.startswith(("http://", "https://")) else os.path.abspath(text)

        options = dict(options)
        # An address can hold a password, which other users could read in a list of processes.
        connect = options.pop("connect", None)
        self.variables = {"COLLINE_CONNECT": os.fspath(connect)} if connect else {}
        schema = options.pop("schema", ())
        flags = [f"--schema={located(own)}" for own in ([schema] if isinstance(schema, (str, os.PathLike)) else schema)]
        for name, value in (options.pop("variables", None) or {}).items():
            flags.append(f"--var={name}={value if isinstance(value, str) else json.dumps(value)}")
        for name, value in options.items():
            if value:
                flags.append(f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}"))
        self.flags, self.paths, self.given = flags, [located(path) for path in paths], given

    def export(self, *arguments: str) -> str:
        return run(["export", *arguments, *self.flags, "--", *self.paths], self.given, **self.variables)

    def edits(self, command: str, names: Sequence[str], write: bool) -> Edits:
        arguments = [*self.flags, "--", *names, *self.paths]
        diff, said = run_with_messages([command, *arguments], self.given, **self.variables)
        if write and diff:
            run([command, "--write", *arguments], self.given, **self.variables)
        files = [name.removeprefix("b/") for name in re.findall(r"^--- .*\n\+\+\+ (.*)\n@@", diff, re.MULTILINE)]
        return Edits(diff, files, re.findall(r"^warning: (.*)", said, re.MULTILINE))


class Lineage:
    """A lineage graph. A name is a table or `table.column`, and a unique suffix of it will do."""

    def __init__(self, request: _Request) -> None:
        """Use `analyze`, `analyze_sql` or `load`."""
        self._request, self._text = request, request.export("json")

    @cached_property
    def document(self) -> dict[str, Any]:
        """The whole lineage document."""
        return dict(json.loads(self._text))

    @cached_property
    def nodes(self) -> list[Node]:
        return parts_of(Node, self.document["nodes"])

    @cached_property
    def edges(self) -> list[Edge]:
        return parts_of(Edge, self.document["edges"])

    @cached_property
    def field_edges(self) -> list[FieldEdge]:
        return parts_of(FieldEdge, self.document.get("field_edges", []))

    @cached_property
    def row_edges(self) -> list[RowEdge]:
        return parts_of(RowEdge, self.document.get("row_edges", []))

    @cached_property
    def diagnostics(self) -> list[Diagnostic]:
        return parts_of(Diagnostic, self.document.get("diagnostics", []))

    def __getstate__(self) -> dict[str, Any]:
        """A copy starts its own session."""
        return {name: value for name, value in vars(self).items() if name != "_session_key"}

    @cached_property
    def _session_key(self) -> object:
        key = object()
        weakref.finalize(self, _session.end, key)
        return key

    def _ask(self, question: str, **details: object) -> dict[str, Any]:
        return _session.ask(self._session_key, self._text, {"question": question, **details})

    def _reach(self, direction: str, name: str, depth: int | None, row_edges: bool) -> Reach:
        found = self._ask(direction, name=name, depth=depth, row_edges=bool(row_edges))
        columns, tables = parts_of(Reached, found["columns"]), parts_of(Reached, found["tables"])
        return Reach(columns, tables, found["complete"], parts_of(Diagnostic, found["diagnostics"]))

    def upstream(self, name: str, *, depth: int | None = None, row_edges: bool = True) -> Reach:
        """What it comes from."""
        return self._reach("upstream", name, depth, row_edges)

    def downstream(self, name: str, *, depth: int | None = None, row_edges: bool = True) -> Reach:
        """What it reaches."""
        return self._reach("downstream", name, depth, row_edges)

    def impact(self, name: str) -> Impact:
        """What breaks if it is dropped, as `colline impact --format json` gives it."""
        return Impact(self._ask("impact", name=name))

    def explain(self, name: str) -> Explanation:
        """A column's formula down to its sources, as `colline explain --format json` gives it."""
        return Explanation(self._ask("explain", name=name))

    def unused(self, *roots: str) -> Unused:
        """What reaches no target, or none of these roots, as `colline unused --format json` gives it."""
        return Unused(self._ask("unused", roots=roots))

    def usage(self, *names: str) -> Usage:
        """How often query history reads each table and column, as `colline usage --format json` gives it."""
        return Usage(self._ask("usage", names=names))

    def audit(self, tag: str) -> Audit:
        """The copies of tagged columns that lack the tag, as `colline audit --format json` gives them."""
        return Audit(self._ask("audit", tag=tag))

    def annotate(self, *, write: bool = False) -> Edits:
        """What dbt's YAML would inherit from its sources. It reads the paths again, and `write` changes them."""
        return self._request.edits("annotate", [], write)

    def rename(self, old: str, new: str, *, write: bool = False) -> Edits:
        """The edits that rename a column everywhere. It reads the paths again, and `write` changes them."""
        return self._request.edits("rename", [old, new], write)

    def select(self, *names: str) -> Lineage:
        """The part with these, what they come from and what they reach."""
        return Lineage(
            _Request(["-"], run(["export", "json", *(f"--select={own}" for own in names), "-"], self._text), {})
        )

    def export(self, format: str = "json", *, columns: bool = False, fields: bool = False) -> str:
        """Any format of `colline export`. Those of the ontology read the paths again."""
        if format in ONTOLOGY_FORMATS:
            return self._request.export(format)
        return run(["export", *["--columns"] * columns, *["--fields"] * fields, "--", format, "-"], self._text)

    def save(self, path: StrPath) -> None:
        """Writes the document, whole or not at all."""
        run(["export", "json", f"--output={os.fspath(path)}", "-"], self._text)

    def _repr_svg_(self) -> str | None:
        return svg(self.nodes, self.edges, self.document.get("jobs", []))

    def __repr__(self) -> str:
        return f"<Lineage of {len(self.nodes)} tables, {len(self.edges)} edges and {len(self.diagnostics)} diagnostics>"


def analyze(
    *paths: StrPath,
    dialect: str | None = None,
    schema: StrPath | Sequence[StrPath] = (),
    default_database: str | None = None,
    default_schema: str | None = None,
    namespace: str | None = None,
    variables: Mapping[str, object] | None = None,
    target: str | None = None,
    connect: StrPath | None = None,
    hide_temporary: bool = False,
    trust_yaml: bool = False,
    keep_literals: bool = False,
    keep_users: bool = False,
) -> Lineage:
    """One graph from any PATHs of the command line, by default the current folder. `colline.toml` applies."""
    options = {name: value for name, value in locals().items() if name != "paths"}
    return Lineage(_Request(paths or ["."], "", options))


def analyze_sql(
    sql: str,
    *,
    dialect: str | None = None,
    schema: StrPath | Mapping[str, Sequence[str] | Mapping[str, str]] | None = None,
    default_database: str | None = None,
    default_schema: str | None = None,
    namespace: str | None = None,
    variables: Mapping[str, object] | None = None,
    connect: StrPath | None = None,
    hide_temporary: bool = False,
) -> Lineage:
    """The lineage of one script. `schema` is a file, or each table's columns with or without their types."""
    options = {name: value for name, value in locals().items() if name != "sql"}
    if not isinstance(schema, Mapping):
        return Lineage(_Request(["-"], sql, {**options, "schema": schema or ()}))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "schema.json").write_text(json.dumps(schema))
        lineage = Lineage(_Request(["-"], sql, {**options, "schema": Path(folder, "schema.json")}))
    lineage._request = _Request(["-"], lineage._text, {})
    return lineage


def load(path: StrPath) -> Lineage:
    """A document that was saved."""
    return analyze(path)


def init(folder: StrPath = ".", *, write: bool = False) -> str:
    """The text of a colline.toml that suits a folder. `write` saves it there, and fails if there is one already."""
    proposed = run(["init", "--", os.fspath(folder)])
    if write:
        run(["init", "--write", "--", os.fspath(folder)])
    return proposed


def _compare(command: str, old: Lineage | StrPath, new: Lineage | StrPath) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        sides = []
        for name, side in ("old.json", old), ("new.json", new):
            if isinstance(side, Lineage):
                Path(folder, name).write_bytes(side._text.encode())
            sides.append(os.path.join(folder, name) if isinstance(side, Lineage) else os.fspath(side))
        return dict(json.loads(run([command, "--format=json", "--", *sides])))


def affected(old: Lineage | StrPath, new: Lineage | StrPath = ".") -> Affected:
    """The models to build again, as `colline affected --format json` gives them. The sides are those of `diff`."""
    return Affected(_compare("affected", old, new))


def diff(old: Lineage | StrPath, new: Lineage | StrPath = ".") -> list[Change]:
    """What changed. A side may be a graph, a PATH or `git:REV[:PATH]`."""
    report = _compare("diff", old, new)
    lists = [(change, own) for change, own in report.items() if isinstance(own, list)]
    return [
        Change(change, own["severity"], own)
        for change, found in lists
        for own in found
        if isinstance(own, dict) and "severity" in own
    ]
