"""The parts of a graph and of answers. docs/document.md says what each field means."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

Part = TypeVar("Part")


def parts_of(kind: type[Part], items: Sequence[Mapping[str, Any]]) -> list[Part]:
    names = {own.name for own in dataclasses.fields(kind)}  # type: ignore[arg-type]
    return [kind(**{key: value for key, value in item.items() if key in names}) for item in items]


@dataclass(frozen=True)
class Node:
    """A table, a view or a file."""

    id: str
    type: str
    columns: list[str]
    types: dict[str, str] = field(default_factory=dict)
    description: str | None = None


@dataclass(frozen=True)
class Edge:
    """A source column's value reaches a target column."""

    source: str
    source_column: str
    target: str
    target_column: str
    transformation: str | None = None
    expression: str | None = None
    certainty: str = "exact"
    provenance: str = "declared"


@dataclass(frozen=True)
class FieldEdge:
    """A part of a source column reaches a part of a target column. A field that is None is the whole column."""

    source: str
    source_column: str
    target: str
    target_column: str
    source_field: str | None = None
    target_field: str | None = None


@dataclass(frozen=True)
class RowEdge:
    """A source column decides a table's rows, or their order."""

    source: str
    source_column: str
    target: str
    kinds: list[str]
    conditions: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Diagnostic:
    """Something that could not be worked out."""

    category: str
    subject: str | None = None
    reference: str | None = None
    detail: str | None = None
    file: str | None = None
    line: int | None = None
    code: str | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Reached:
    """A table, column or nested field that is `depth` edges away, by way of `values` or `rows`."""

    table: str
    depth: int
    via: str
    certainty: str
    column: str | None = None
    field: str | None = None


@dataclass(frozen=True)
class Reach:
    """What lies upstream or downstream. It is `complete` if no diagnostic is on its path."""

    columns: list[Reached]
    tables: list[Reached]
    complete: bool
    diagnostics: list[Diagnostic]


@dataclass(frozen=True)
class Change:
    """One difference. `change` is its list in `colline diff --format json`, and `details` is its item there."""

    change: str
    severity: str
    details: dict[str, Any]
