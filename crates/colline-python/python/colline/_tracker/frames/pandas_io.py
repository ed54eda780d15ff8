"""pandas: reading and writing files, addresses and databases."""

from __future__ import annotations

import os
import sys

from ..files import note_location
from . import notes
from .operands import leave_all, operand
from .pandas_select import column
from .places import gap
from .queries import write_table
from .states import SERIES, TABLE, atoms_in, attach, filled, kinds, labels_of, mark, mark_of, state_of, untraced
from .values import POSITION, Frame, call

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..files import Fields
    from .calls import Rule

# What pandas calls a location when it is given by name.
_NAMES = ("filepath_or_buffer", "path_or_buf", "path_or_buffer", "path", "io", "buf", "excel_writer")


def _location(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    return arguments[0] if arguments else next((keywords[name] for name in _NAMES if name in keywords), None)


def _name(label: Any) -> str:
    return "_".join(str(part) for part in label if part != "") if isinstance(label, tuple) else str(label)


def _columns(frame: Any) -> list[tuple[str, str]]:
    kinds_of = frame.dtypes.tolist() if frame.ndim == 2 else [frame.dtype]
    return [(_name(0 if label is None else label), str(kind)) for label, kind in zip(labels_of(frame), kinds_of)]


def _level(frame: Any, at: int, unnamed: str) -> tuple[str, str]:
    name, index = frame.index.names[at], frame.index
    return unnamed if name is None else _name(name), str(index.levels[at].dtype if index.nlevels > 1 else index.dtype)


def _stored_levels(frame: Any) -> list[tuple[str, str]]:
    """The levels of an index that were read from a file."""
    if type(frame.index).__name__ == "RangeIndex" and frame.index.name is None:
        return []
    return [_level(frame, at, f"Unnamed: {at}") for at in range(frame.index.nlevels)]


def _header(location: Any, options: dict[str, Any]) -> list[str]:
    """The names in a file's first line, which `names` has replaced."""
    if (
        options.get("header") in (None, "infer")
        or not isinstance(location, (str, os.PathLike))
        or not os.path.isfile(location)
    ):
        return []
    layout = ("sep", "delimiter", "header", "skiprows", "encoding", "compression", "comment", "quotechar", "usecols")
    given = {name: options[name] for name in layout if name in options}
    try:
        return [_name(label) for label in sys.modules["pandas"].read_csv(location, nrows=0, **given).columns]
    except ValueError:
        return []


def _tested_by(filters: Any) -> list[str]:
    """The columns in a list of tests such as `("year", ">", 2020)`, or in a list of such lists."""
    if not isinstance(filters, (list, tuple)):
        return []
    if filters and isinstance(filters[0], str):
        return [filters[0]]
    return list(dict.fromkeys(name for part in filters for name in _tested_by(part)))


def _read_one(frame: Any, location: Any, options: dict[str, Any]) -> None:
    levels = _stored_levels(frame)
    fields = [*levels, *_columns(frame)]
    if options.get("names") is not None:
        given = [_name(label) for label in options["names"]]
        header = _header(location, options)
        real = dict(zip(given, header)) if len(header) == len(given) else {}
        fields = [(real.get(name, name), kind) for name, kind in fields]
    state = notes.read(location, tuple(fields))
    if state is None:
        detail = "it reads data from memory, whose source is not known"
        value = operand(location, True)
        place = gap("a reader of pandas", detail)
        attach(frame, filled(frame, untraced(value.atoms, "a reader of pandas", detail), place))
        return
    tested = _tested_by(options.get("filters"))
    if tested:
        stored = notes.read(location, tuple((name, "") for name in tested))
        state = state.filtered(call("PASSES_FILTERS", *(stored.values if stored else ())))
    elif options.get("filters") is not None or options.get("where") is not None:
        state = state.filtered(untraced(atoms_in([state]), "a reader's filter"))
    index = state.values[: len(levels)] or (POSITION,)
    attach(frame, Frame(state.values[len(levels) :], state.rows, index))


def _read_all(result: Any, location: Any, options: dict[str, Any]) -> None:
    """A reader gives a frame, a frame for each sheet or table, or an object that reads a chunk at a time."""
    if kinds[type(result)] in (TABLE, SERIES):
        _read_one(result, location, options)
    elif type(result) in (list, dict):
        for part in result.values() if type(result) is dict else result:
            _read_all(part, location, options)
    else:
        note_location("read", location)
        if type(result).__name__.endswith(("Reader", "ExcelFile")):
            mark(
                result,
                (location if isinstance(location, (str, os.PathLike)) else getattr(location, "name", None), options),
            )


def read(result: Any, /, *arguments: Any, **keywords: Any) -> None:
    location = _location(arguments, keywords)
    opened = mark_of(location) if type(location).__name__ == "ExcelFile" else None
    _read_all(result, opened[0] if opened else location, keywords)


def workbook_opened(_result: Any, workbook: Any, /, *arguments: Any, **keywords: Any) -> None:
    _read_all(workbook, _location(arguments, keywords), {})


def read_chunk(result: Any, reader: Any, /, *_: Any, **__: Any) -> None:
    opened = mark_of(reader)
    if opened is not None:
        _read_all(result, *opened)


def note_read(result: Any, /, *arguments: Any, **keywords: Any) -> None:
    """A function that pandas or polars is running reads a file."""
    note_location(
        "read", _location(arguments, keywords), tuple(_columns(result)) if kinds[type(result)] is TABLE else ()
    )


def note_write(_result: Any, frame: Any, /, *arguments: Any, **keywords: Any) -> None:
    note_location("write", _location(arguments, keywords), tuple(_columns(frame)))


def _written(frame: Any, keeps_index: bool, unnamed: str, options: dict[str, Any]) -> tuple[Fields, Frame]:
    """The columns that a frame is stored with. An index that only counts the rows is not among them."""
    state = state_of(frame)
    fields, values = _columns(frame), list(state.values)
    if options.get("columns") is not None and frame.ndim == 2:
        types = dict(fields)
        fields = [(_name(label), types[_name(label)]) for label in options["columns"]]
        values = [column(frame, label) for label in options["columns"]]
    if isinstance(options.get("header"), (list, tuple)):
        fields = [(str(name), kind) for name, (_, kind) in zip(options["header"], fields)]
    label = options.get("index_label")
    labels = list(label) if isinstance(label, (list, tuple)) else [label] if label else []
    levels = []
    for at, value in enumerate(state.index if keeps_index else ()):
        name, kind = _level(frame, at, unnamed.format(at))
        if labels or frame.index.names[at] is not None or value.atoms:
            levels.append(((str(labels[at]) if labels else name, kind), value))
    return (*(field for field, _ in levels), *fields), state.with_values([*(value for _, value in levels), *values])


def write(form: str) -> Rule:
    unnamed = "__index_level_{}__" if form in ("to_parquet", "to_feather", "to_orc") else "Unnamed: {}"

    def rule(_result: Any, frame: Any, /, *arguments: Any, **options: Any) -> None:
        keeps_index = options.get("index", options.get("write_index")) is not False
        if options.get("orient") in ("records", "values"):
            keeps_index = False
        fields, state = _written(frame, keeps_index, unnamed, options)
        if not notes.write(_location(arguments, options), fields, state):
            leave_all([state])

    return rule


def to_sql(_result: Any, frame: Any, name: str, *_: Any, **options: Any) -> None:
    unnamed = "index" if frame.index.nlevels == 1 else "level_{}"
    fields, state = _written(frame, options.get("index", True), unnamed, {"index_label": options.get("index_label")})
    write_table([part for part in (options.get("schema"), name) if part], [column for column, _ in fields], state)
