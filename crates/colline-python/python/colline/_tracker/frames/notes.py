"""Where frames meet datasets and SQL. A frame that is written, or that SQL reads, is noted as one query."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence

from .. import sql
from ..files import datasets_at, note_dataset, renames
from ..spool import note
from .places import gap
from .states import all_read, source_of, untraced
from .values import CLAUSES, COMPUTED, GAP, LEAF, NO_ROWS, SOURCE, Frame, Value, one_of, places, rows_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..files import Fields

# One event holds no more links between columns than this.
MAX_LINKS = 30_000

_COPIES = ("ONE_OF(", "UNION_ALL(")


def read(location: Any, fields: Fields) -> Frame | None:
    """The state of these columns of a file, of several or of an address. Data in memory has none."""
    sources = []
    for dataset in datasets_at("read", location):
        note_dataset("read", dataset, fields)
        sources.append(source_of({"dataset": {"namespace": dataset[0], "name": dataset[1]}}))
    if not sources:
        return None
    values = tuple(one_of((source.leaf(name) for source in sources), "UNION_ALL") for name, _ in fields)
    return Frame(values, rows_of(sources))


def write(location: Any, fields: Fields, state: Frame) -> bool:
    """Says whether the location is a dataset."""
    datasets = datasets_at("write", location)
    for namespace, name in datasets:
        note_dataset("write", (namespace, name), fields)
        _note_frame([column for column, _ in fields], state, {"namespace": namespace, "name": name})
    return bool(datasets)


def table_for(names: Sequence[str], state: Frame) -> str:
    """The name of a table that stands for a frame in SQL. A repeated column is numbered, as DuckDB numbers it."""
    taken: dict[str, str] = {}
    for name in names:
        numbered, count = name, 0
        while numbered.lower() in taken:
            count += 1
            numbered = f"{name}_{count}"
        taken[numbered.lower()] = numbered
    return _note_frame(list(taken.values()), state, None)


def insert(session: sql.Session, table: str, names: Sequence[str], state: Frame) -> None:
    """Notes that a frame's columns were written to their namesakes in a table."""
    columns = ", ".join(map(sql.name_for(session), names))
    sql.executed(session, f"insert into {table} ({columns}) select * from {table_for(names, state)}")


def result_of(session: sql.Session, text: str, names: Sequence[str]) -> Frame:
    """The state of a query's result, whose columns had these names."""
    query = sql.last_query(text)
    if query is None:
        value = untraced(all_read(), "a statement's result", "it is not a query, so its columns are not traced")
        return Frame((value,) * len(names), NO_ROWS).filtered(value)
    table = f"colline_query_{_digest([session.place, session.setting, session.changes, query, list(names)])}"
    columns, listed = list(names), ""
    if len({name.lower() for name in names}) < len(names):
        columns = [f"column_{position}" for position in range(len(names))]
        listed = f" ({', '.join(columns)})"
    sql.note_statement(session, f"create table {table}{listed} as\n{query}")
    source = source_of({"query": {"id": table, "columns": columns}})
    return Frame(tuple(map(source.leaf, columns)), source)


def note_gap(operation: str, detail: str) -> None:
    """Notes something that may have read or written any data."""
    record = gap(operation, detail).record
    note(str(record), kind="gap", **record)


def _digest(content: object) -> str:
    import hashlib

    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:20]


def _note_frame(names: list[str], state: Frame, target: dict[str, str] | None) -> str:
    if sum(len(value.atoms) for value in (*state.values, state.rows)) > MAX_LINKS:
        too_many = gap("a data frame", f"its columns have over {MAX_LINKS} sources in all, so they are not traced")
        state = Frame((Value("?"),) * len(names), too_many)
    record = {"columns": names, "target": target, **_Query(state).record}
    table = f"colline_frame_{_digest(record)}"
    for source in record["sources"]:
        # A run that is inside another one may not have seen it being read.
        if "dataset" in source:
            note_dataset("read", (source["dataset"]["namespace"], source["dataset"]["name"]))
    if target:
        renames.frames_written += 1
    # Once a file has been renamed, the same write makes another file.
    note((table, renames.count if target else 0), kind="frame", id=table, **record)
    return table


def _in_order(roots: Sequence[Value]) -> Iterator[Value]:
    """Each value once, after its inputs."""
    seen: set[Value] = set()
    pending = [(root, False) for root in reversed(roots)]
    while pending:
        value, is_ready = pending.pop()
        if is_ready:
            yield value
        elif value not in seen:
            seen.add(value)
            pending.append((value, True))
            pending += [(inner, False) for inner in reversed(value.inputs)]


class _Query:
    """A frame as SQL. One SELECT computes every value from the leaves, and each clause then has a SELECT of its own."""

    def __init__(self, state: Frame) -> None:
        self._deciders = state.rows.atoms
        self._sources: dict[Any, int] = {}
        self._leaves: list[dict[str, object]] = []
        self._gaps: list[object] = []
        # The SQL that stands for each value, and the name of each expression.
        self._texts: dict[Value, str] = {}
        self._names: dict[str, str] = {}
        self._clauses: dict[str, None] = {}
        # The columns that the clauses and the outputs name.
        self._kept: dict[str, None] = {}
        self._copies: set[Value] = set()
        for value in _in_order([state.rows, *state.values]):
            self._add(value)
        outputs = ", ".join(f"{self._column(value)} AS o{at}" for at, value in enumerate(state.values)) or "1 AS o0"
        computed = "".join(f", {text} AS {name}" for text, name in self._names.items())
        steps = [f"computed AS (SELECT *{computed} FROM source)"]
        steps.append(f"r0 AS (SELECT {', '.join(self._kept) or 'c0'} FROM computed)")
        steps += [f"r{at + 1} AS (SELECT r{at}.* FROM r{at} {clause})" for at, clause in enumerate(self._clauses)]
        self.record: dict[str, Any] = {
            "copies": [at for at, value in enumerate(state.values) if value in self._copies],
            "sources": [source.record for source in self._sources],
            "leaves": self._leaves,
            "query": f"WITH {', '.join(steps)} SELECT {outputs} FROM r{len(self._clauses)}",
            "gaps": self._gaps,
        }

    def _add(self, value: Any) -> None:
        if value.kind == LEAF:
            self._texts[value] = f"c{len(self._leaves)}"
            self._copies.add(value)
            source = self._sources.setdefault(value.source, len(self._sources))
            self._leaves.append({"source": source, "column": value.column, "is_guess": value.is_guess})
        elif value.kind == SOURCE:
            self._sources.setdefault(value, len(self._sources))
        elif value.kind == GAP:
            self._gaps.append(value.record)
        elif value.kind in CLAUSES and not self._only_guesses_the_known(value):
            self._clauses[
                value.text.format(*(self._column(inner) for inner in value.inputs if inner in self._texts))
            ] = None
        elif value.kind == COMPUTED:
            named = [inner for inner in value.inputs if inner in self._texts]
            texts = [self._texts[inner] for inner in named]
            form = value.text
            if form.startswith((*_COPIES, "LIST_OF(")):
                # Values that differ only in their rows, as those of a loop over groups do, are one.
                texts = list(dict.fromkeys(texts))
                form = "{0}" if len(texts) == 1 else f"{form.partition('(')[0]}({places(len(texts))})"
            text = form.format(*texts)
            self._texts[value] = text if form == "{0}" or not named else self._name(text)
            is_copy = value.text == "{0}" or value.text.startswith(_COPIES)
            if (is_copy and self._copies.issuperset(named)) or not named:
                self._copies.add(value)

    def _only_guesses_the_known(self, clause: Value) -> bool:
        """A guess takes along what decided the rows that it read, and those are often the frame's own."""
        return bool(clause.atoms) and all(
            use in CLAUSES and leaf.is_guess and (use, leaf.source.leaf(leaf.column)) in self._deciders
            for use, leaf in clause.atoms
        )

    def _name(self, text: str) -> str:
        return self._names.setdefault(text, f"v{len(self._names)}")

    def _column(self, value: Value) -> str:
        """A constant gets a name too, since a number in GROUP BY would be a position."""
        text = self._texts[value]
        name = text if text[0] in "cv" and text[1:].isdigit() else self._name(text)
        self._kept[name] = None
        return name
