"""pyarrow: its readers and writers, and tables on their way between the other libraries."""

from __future__ import annotations

from ..files import note_location
from . import notes, stored
from .calls import Unfollowed, follow, ignored, public_methods, same, unknown, with_lists
from .operands import operand
from .states import converted, kinds, labels_of, mark, mark_of, state_of
from .values import Frame, one_of, rows_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(pyarrow: Any) -> None:
    follow(pyarrow, "table record_batch", _made)
    follow(pyarrow, "concat_tables", _concatenated, with_lists)
    for owner in pyarrow.Table, pyarrow.RecordBatch:
        follow(owner, "from_pandas", lambda result, _, df, *__, **___: converted(result, df))
        follow(owner, "to_pandas select drop drop_columns remove_column", _by_name)
        follow(owner, "rename_columns cast combine_chunks replace_schema_metadata unify_dictionaries to_reader", same)
        follow(owner, "slice", lambda _, table, *__, **___: state_of(table).limited())
        follow(owner, "sort_by", _sorted)
        follow(owner, "field validate to_string get_total_buffer_size", ignored)
        follow(owner, public_methods(owner), unknown)
    follow(pyarrow.RecordBatchReader, "read_all read_pandas read_next_batch __next__", _by_name)


def _by_name(result: Any, table: Any, /, *_: Any, **__: Any) -> Frame:
    return converted(result, table)


def _made(result: Any, data: Any, /, *_: Any, **__: Any) -> Frame:
    if kinds[type(data)]:
        return converted(result, data)
    if not isinstance(data, dict) or any(type(part).__module__.startswith("pyarrow") for part in data.values()):
        raise Unfollowed
    return Frame(tuple(operand(data[name], True) for name in labels_of(result)), rows_of([]))


def _concatenated(result: Any, tables: Any, /, *_: Any, **__: Any) -> Frame:
    parts = [dict(zip(labels_of(table), state_of(table).values)) for table in tables]
    values = [one_of((part[name] for part in parts if name in part), "UNION_ALL") for name in labels_of(result)]
    return Frame(tuple(values), rows_of(state_of(table).rows for table in tables))


def _sorted(_result: Any, table: Any, sorting: Any, **_: Any) -> Frame:
    state = state_of(table)
    columns = dict(zip(labels_of(table), state.values))
    keys = [(sorting, "ascending")] if isinstance(sorting, str) else sorting
    return state.sorted_by(tuple((columns[name], order == "descending") for name, order in keys))


def _read(result: Any, /, *arguments: Any, **keywords: Any) -> Frame | None:
    location = stored.location_in(arguments, keywords)
    if not kinds[type(result)]:
        # It is an open file, from which tables are read later.
        stored.note_read(result, location)
        return None
    if keywords.get("filters") is not None:
        stored.read_from(result, location, stored.fields_of(result))
        raise Unfollowed
    if hasattr(result, "index"):
        state = notes.read(location, stored.fields_of(result))
        return state and state.with_index([state.position()])
    stored.read_from(result, location, stored.fields_of(result))
    return None


def _opened(_result: Any, file: Any, /, *arguments: Any, **keywords: Any) -> None:
    location = stored.location_in(arguments, keywords)
    note_location("read", location, stored.fields_of(file))
    mark(
        file,
        [
            location
            if isinstance(location, (str, list)) or hasattr(location, "__fspath__")
            else getattr(location, "name", None)
        ],
    )


def _read_from_opened(result: Any, file: Any, /, *_: Any, **__: Any) -> None:
    if mark_of(file):
        stored.read_from(result, mark_of(file)[0], stored.fields_of(result))


def _writer_made(_result: Any, writer: Any, /, *arguments: Any, **keywords: Any) -> None:
    location = stored.location_in(arguments, keywords)
    note_location("write", location, stored.fields_of(keywords.get("schema", arguments[1] if arguments[1:] else None)))
    mark(
        writer,
        [location if isinstance(location, str) or hasattr(location, "__fspath__") else getattr(location, "name", None)],
    )


def _written_by(result: Any, writer: Any, table: Any, /, *_: Any, **__: Any) -> None:
    if mark_of(writer):
        stored.write(result, table, mark_of(writer)[0])


def _write(result: Any, /, *arguments: Any, **keywords: Any) -> None:
    table = arguments[0] if arguments else next(keywords[name] for name in ("table", "data", "df") if name in keywords)
    (stored.write if kinds[type(table)] else stored.note_write)(result, table, *arguments[1:], **keywords)


def _note_write(result: Any, /, *arguments: Any, **keywords: Any) -> None:
    table = arguments[0] if arguments else next(keywords[name] for name in ("table", "data", "df") if name in keywords)
    stored.note_write(result, table, *arguments[1:], **keywords)


def patch_format(module: Any) -> None:
    readers = "read_table read_pandas read_csv open_csv read_json open_json read_feather dataset"
    follow(module, readers, _read, when_inside=stored.note_read)
    follow(
        module, "write_table write_to_dataset write_csv write_feather write_dataset", _write, when_inside=_note_write
    )
    for name in "ParquetFile", "ParquetDataset":
        if hasattr(module, name):
            follow(getattr(module, name), "__init__", _opened, when_inside=_opened)
            follow(getattr(module, name), "read read_row_group read_row_groups", _read_from_opened)
    if hasattr(module, "ParquetWriter"):
        follow(module.ParquetWriter, "__init__", _writer_made, when_inside=_writer_made)
        follow(module.ParquetWriter, "write write_table write_batch", _written_by)
    if hasattr(module, "Dataset"):
        follow(module.Dataset, "to_table", _scanned)


def _scanned(result: Any, dataset: Any, /, *arguments: Any, **options: Any) -> Frame:
    if arguments[1:] or options.get("filter") is not None or isinstance(options.get("columns"), dict):
        raise Unfollowed
    return converted(result, dataset)


def patch_ipc(ipc: Any) -> None:
    def opened_to_write(_result: Any, /, *arguments: Any, **keywords: Any) -> None:
        schema = keywords.get("schema", arguments[1] if arguments[1:] else None)
        note_location("write", stored.location_in(arguments, keywords), stored.fields_of(schema))

    follow(ipc, "open_file open_stream", stored.note_read, when_inside=stored.note_read)
    follow(ipc, "new_file new_stream", opened_to_write, when_inside=opened_to_write)
