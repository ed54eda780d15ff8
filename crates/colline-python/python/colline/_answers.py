"""The answers to questions. Each is the dict that its command gives as JSON, and has the same facts as typed
attributes.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ._model import Diagnostic, parts_of


@dataclass(frozen=True)
class Subject:
    """A table, a column or a nested field."""

    table: str
    column: str | None = None
    field: str | None = None


@dataclass(frozen=True)
class Place:
    """A table or a column, with the job and the line that concern it."""

    table: str
    column: str | None = None
    uses: list[str] = field(default_factory=list)
    job: str | None = None
    routine: str | None = None
    file: str | None = None
    line: int | None = None
    line_column: int | None = None
    field: str | None = None


@dataclass(frozen=True)
class DataTest:
    """A dbt test."""

    table: str
    name: str
    kind: str | None = None
    columns: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Exposure:
    """A dashboard, a chart, a metric or another consumer."""

    name: str
    kind: str | None = None
    owner: str | None = None
    tables: list[str] = field(default_factory=list)
    file: str | None = None


@dataclass(frozen=True)
class Formula:
    """A column's SQL over source columns. A long one uses the values in `named`."""

    column: str
    formula: str
    named: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Step:
    """What one statement on a formula's way does."""

    table: str
    expressions: dict[str, str]
    joins: list[str]
    filters: list[str]
    grouping: list[str]
    file: str | None = None
    line: int | None = None
    column: int | None = None


@dataclass(frozen=True)
class UnusedColumn:
    """A column that reaches no target. `named_by` has the tables that name it all the same."""

    table: str
    column: str
    named_by: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Untagged:
    """A column that lacks the tag of its `source`."""

    place: Place
    source: Subject


@dataclass(frozen=True)
class AffectedModel:
    """A model to build again, and the change that reaches it."""

    name: str
    table: str
    reason: str
    source: Subject | None = None


@dataclass(frozen=True)
class Used:
    """A table or a column, with how many logged queries read it."""

    table: str
    reads: int
    column: str | None = None
    last_read: str | None = None
    users: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Edits:
    """Changes to a project's files, as a unified diff. `warnings` says what was left as it is."""

    diff: str
    files: list[str]
    warnings: list[str]


def _subject(item: dict[str, Any]) -> Subject:
    return parts_of(Subject, [item])[0]


class Answer(dict[str, Any]):
    """What every answer says of itself."""

    @property
    def complete(self) -> bool:
        """Whether nothing that went unread could change it."""
        return bool(self["complete"])

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return parts_of(Diagnostic, self.get("diagnostics", []))

    @property
    def notes(self) -> list[str]:
        return list(self.get("notes", []))

    def _places(self, key: str) -> list[Place]:
        return parts_of(Place, self.get(key, []))


class Impact(Answer):
    """What dropping a table or a column does."""

    @property
    def subject(self) -> Subject:
        return _subject(self["subject"])

    @property
    def breaks(self) -> list[Place]:
        return self._places("breaks")

    @property
    def also_fail(self) -> list[Place]:
        return self._places("also_fail")

    @property
    def may_use(self) -> list[Place]:
        return self._places("may_use")

    @property
    def values_change(self) -> list[Place]:
        return self._places("values_change")

    @property
    def rows_change(self) -> list[Place]:
        return self._places("rows_change")

    @property
    def tests(self) -> list[DataTest]:
        return parts_of(DataTest, self.get("tests", []))

    @property
    def exposures(self) -> list[Exposure]:
        return parts_of(Exposure, self.get("exposures", []))


class Explanation(Answer):
    """How a column, or each column of a table, is computed."""

    @property
    def subject(self) -> Subject:
        return _subject(self["subject"])

    @property
    def columns(self) -> list[Formula]:
        return parts_of(Formula, self["columns"])

    @property
    def steps(self) -> list[Step]:
        return parts_of(Step, self["steps"])

    @property
    def sources(self) -> list[Subject]:
        return parts_of(Subject, self["sources"])


class Unused(Answer):
    """The columns that reach no target, and the models that nothing needs."""

    @property
    def columns(self) -> list[UnusedColumn]:
        return parts_of(UnusedColumn, self["columns"])

    @property
    def tables(self) -> list[Place]:
        return self._places("tables")


class Audit(Answer):
    """Where a tag is missing."""

    @property
    def tagged(self) -> list[Subject]:
        return parts_of(Subject, self["tagged"])

    @property
    def untagged(self) -> list[Untagged]:
        return self._lacking("untagged")

    @property
    def derived(self) -> list[Untagged]:
        return self._lacking("derived")

    @property
    def exposures(self) -> list[Exposure]:
        return parts_of(Exposure, self.get("exposures", []))

    def _lacking(self, key: str) -> list[Untagged]:
        return [Untagged(place, _subject(item["from"])) for place, item in zip(self._places(key), self[key])]


class Affected(Answer):
    """The models to build again."""

    @property
    def models(self) -> list[AffectedModel]:
        return [
            AffectedModel(
                item["name"], item["table"], item["reason"], _subject(item["from"]) if "from" in item else None
            )
            for item in self["models"]
        ]


class Usage(Answer):
    """How often query history reads each table and column, the most read first."""

    @property
    def queries(self) -> int:
        return int(self["queries"])

    @property
    def tables(self) -> list[Used]:
        return parts_of(Used, self["tables"])

    @property
    def columns(self) -> list[Used]:
        return parts_of(Used, self["columns"])
