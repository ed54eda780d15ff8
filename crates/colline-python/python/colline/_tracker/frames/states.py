"""What we know of each of the job's frames. It is kept on the object, or beside a weak reference, and dies with it."""

from __future__ import annotations

import weakref
from collections.abc import Iterable

from ..spool import at_start
from .places import gap
from .values import NO_ROWS, POSITION, Frame, Source, Value, atoms_of_all, of_atoms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .values import Atom

TABLE, SERIES, INDEX = "pandas table", "pandas series", "pandas index"
POLARS, LAZY, POLARS_SERIES = "polars table", "lazy table", "polars series"
ARROW, RELATION = "arrow table", "relation"

_CLASSES = {
    "pandas": {"DataFrame": TABLE, "Series": SERIES, "Index": INDEX},
    "polars": {"DataFrame": POLARS, "LazyFrame": LAZY, "Series": POLARS_SERIES},
    "pyarrow": dict.fromkeys(["Table", "RecordBatch", "RecordBatchReader", "Dataset", "Scanner"], ARROW),
    "duckdb": {"DuckDBPyRelation": RELATION},
}

# Past this many, the sources that were read are forgotten.
MAX_SOURCES = 25_000

UNTRACED = "UNTRACED"
COULD_HAVE_READ = "its result is taken to come from all that it could have read"


class _Kinds(dict[type, str]):
    def __missing__(self, kind: type) -> str:
        found = ""
        for base in reversed(kind.__mro__):
            found = _CLASSES.get(str(base.__module__).partition(".")[0].lstrip("_"), {}).get(base.__name__, found)
        # A job can make classes without end, as `itertuples` does.
        if len(self) > 1_000:
            self.clear()
        self[kind] = found
        return found


class _Run:
    """Each run keeps its states under another attribute, since a frame can change unseen between two runs."""

    def __init__(self) -> None:
        self.number = 0
        self.key = "_colline_0"
        self.sources: dict[str, Source] = {}
        self.beside: dict[int, tuple[Any, Any]] = {}

    def restart(self) -> None:
        self.number += 1
        self.key = f"_colline_{self.number}"
        self.sources.clear()
        self.beside.clear()


# The kind of frame that each class is. It is empty for any other class.
kinds = _Kinds()
run = _Run()
at_start.append(run.restart)


def source_of(record: dict[str, Any]) -> Source:
    key = str(record)
    if key not in run.sources:
        if len(run.sources) >= MAX_SOURCES:
            run.sources.clear()
        run.sources[key] = Source(record)
    return run.sources[key]


def labels_of(thing: Any) -> list[Any]:
    kind = kinds[type(thing)]
    if kind == TABLE:
        return list(thing.columns.tolist())
    if kind == INDEX:
        return list(thing.names)
    if kind in (SERIES, POLARS_SERIES):
        return [thing.name]
    if kind == LAZY:
        return list(thing.collect_schema().names())
    if kind == ARROW:
        return list((getattr(thing, "projected_schema", None) or thing.schema).names)
    return list(thing.columns)


def mark(thing: Any, state: object) -> None:
    """Keeps anything on an object of a library."""
    if hasattr(thing, "__dict__") and kinds[type(thing)] not in (ARROW, RELATION):
        thing.__dict__[run.key] = state
        return
    key, beside = id(thing), run.beside
    beside[key] = weakref.ref(thing, lambda _: beside.pop(key, None)), state


def mark_of(thing: Any) -> Any:
    try:
        found = object.__getattribute__(thing, "__dict__").get(run.key)
    except AttributeError:
        found = None
    if found is None and run.beside:
        return run.beside.get(id(thing), (None, None))[1]
    return found


def attach(thing: Any, state: Frame) -> None:
    """A state of the wrong shape is refused, since its rule has misread the call."""
    kind = kinds[type(thing)]
    if kind is SERIES or kind is TABLE:
        index = thing.index
        if len(state.values) != (1 if kind is SERIES else len(thing.columns)) or len(state.index) != index.nlevels:
            raise IndexError
        thing.__dict__[run.key] = index.__dict__[run.key] = state
    elif len(state.values) != (1 if kind is POLARS_SERIES else len(labels_of(thing))):
        raise IndexError
    else:
        mark(thing, state.with_index(state.values) if kind is INDEX else state)


def state_of(thing: Any) -> Frame:
    """That of an index has its levels as its values."""
    kind = kinds[type(thing)]
    state: Frame | None
    if kind is SERIES or kind is POLARS_SERIES:
        state = thing.__dict__.get(run.key)
    elif kind is TABLE:
        state = thing.__dict__.get(run.key)
        if state is not None and len(state.values) != len(thing.columns):
            state = None
    else:
        state = mark_of(thing)
        if kind is INDEX and state is not None:
            return state.with_values(state.index)
    if state is None:
        detail = "it was not seen being made, so it is taken to come from all that the job has read"
        state = filled(thing, untraced(all_read(), "a data frame", detail))
        attach(thing, state)
    return state


def all_read() -> frozenset[Atom]:
    sources = list(run.sources.values())
    return atoms_of_all([*sources, *(leaf for source in sources for leaf in source.leaves())])


def atoms_in(states: Iterable[Frame]) -> frozenset[Atom]:
    return atoms_of_all([value for state in states for value in (*state.values, *state.index, state.rows)])


def untraced(atoms: frozenset[Atom], operation: str, detail: str = COULD_HAVE_READ) -> Value:
    """A value that could come from any of these, with a gap at the job's current line."""
    place = gap(operation, detail)
    return of_atoms(atoms | place.atoms, UNTRACED, True)


def filled(thing: Any, value: Value, rows: Value = NO_ROWS) -> Frame:
    """The state of a frame of which this value could decide anything."""
    index: tuple[Value, ...] = ()
    if kinds[type(thing)] in (TABLE, SERIES):
        is_counter = type(thing.index).__name__ == "RangeIndex" and thing.index.name is None
        index = (POSITION,) if is_counter else (value,) * thing.index.nlevels
    return Frame((value,) * len(labels_of(thing)), rows, index).filtered(value)


def converted(result: Any, original: Any) -> Frame:
    """The state of a copy in another library. Columns are matched by name, since an index can become one, or the
    reverse.
    """
    state = state_of(original)
    labels = labels_of(original)
    by_name = {str(label): value for label, value in zip(labels, state.values)}
    if kinds[type(original)] in (TABLE, SERIES):
        for level, (name, value) in enumerate(zip(original.index.names, state.index)):
            by_name.setdefault(str(name), value)
            by_name[f"__index_level_{level}__"] = value
    names = [str(label) for label in labels_of(result)]
    is_by_position = len(names) == len(labels) and (names == list(map(str, labels)) or not set(names) <= set(by_name))
    values = state.values if is_by_position else tuple(by_name[name] for name in names)
    index: tuple[Value, ...] = ()
    if kinds[type(result)] in (TABLE, SERIES):
        index = tuple(
            by_name.get(f"__index_level_{level}__" if name is None else str(name)) or state.position()
            for level, name in enumerate(result.index.names)
        )
    return Frame(values, state.rows, index, state.order)
