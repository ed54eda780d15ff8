"""polars and pyarrow: reading and writing files. Both know the types of their columns, and have no index."""

from __future__ import annotations

from ..files import note_location
from . import notes
from .operands import leave_all, operand
from .places import gap
from .states import ARROW, attach, filled, kinds, state_of, untraced
from .values import Frame

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..files import Fields

# What each library calls a location when it is given by name.
_NAMES = (
    *("path", "input_file", "output_file", "source", "where", "dest", "file", "root_path", "base_dir"),
    *("path_or_paths", "workbook", "target", "sink"),
)


def location_in(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    return arguments[0] if arguments else next((keywords[name] for name in _NAMES if name in keywords), None)


def fields_of(frame: Any) -> Fields:
    if hasattr(frame, "collect_schema"):
        try:
            return tuple((name, str(kind)) for name, kind in frame.collect_schema().items())
        except Exception:  # noqa: BLE001
            # A lazy scan of a file that is not there fails only later, and in the job's own call.
            return ()
    if hasattr(frame, "dtypes"):
        return tuple((str(name), str(kind)) for name, kind in frame.dtypes.items())
    schema = getattr(frame, "schema_arrow", None) or getattr(frame, "schema", frame)
    return tuple((field.name, str(field.type)) for field in schema) if hasattr(schema, "names") else ()


def read_from(frame: Any, location: Any, fields: Fields, made: dict[str, Any] | None = None) -> None:
    """`made` has the value of each column that the reader adds to the file's own."""
    made = made or {}
    state = notes.read(location, tuple(field for field in fields if field[0] not in made))
    if state is None:
        title, detail = "a reader of files", "it reads data from memory, whose source is not known"
        attach(frame, filled(frame, untraced(operand(location, True).atoms, title, detail), gap(title, detail)))
        return
    stored = iter(state.values)
    attach(frame, Frame(tuple(made.get(name) or next(stored) for name, _ in fields), state.rows))


def note_read(result: Any, /, *arguments: Any, **keywords: Any) -> None:
    note_location("read", location_in(arguments, keywords), fields_of(result))


def write(_result: Any, frame: Any, /, *arguments: Any, **keywords: Any) -> None:
    state = state_of(frame)
    location = location_in(arguments, keywords)
    # polars names a folder of partitions by an object.
    location = getattr(location, "_base_path", location) if kinds[type(frame)] is not ARROW else location
    if not notes.write(location, fields_of(frame), state.with_index(())):
        leave_all([state])


def note_write(_result: Any, frame: Any, /, *arguments: Any, **keywords: Any) -> None:
    note_location("write", location_in(arguments, keywords), fields_of(frame))
