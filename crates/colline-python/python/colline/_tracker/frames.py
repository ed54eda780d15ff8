"""pandas, pyarrow and polars, which open most files without Python, and know their columns."""

from __future__ import annotations

from .files import note_location
from .patching import Call, after

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .files import Fields

# What each library calls a location when it is given by name.
NAMES = (
    *("filepath_or_buffer", "path_or_buf", "path_or_buffer", "path", "io", "buf", "excel_writer", "input_file"),
    *("output_file", "source", "where", "dest", "file", "root_path", "base_dir", "path_or_paths", "workbook"),
    *("target", "sink"),
)


def fields_of(frame: Any) -> Fields:
    library = type(frame).__module__.partition(".")[0]
    if library == "pandas" and hasattr(frame, "columns"):
        return tuple((str(name), str(kind)) for name, kind in frame.dtypes.items())
    if library == "polars" and hasattr(frame, "collect_schema"):
        try:
            return tuple((name, str(kind)) for name, kind in frame.collect_schema().items())
        except Exception:  # noqa: BLE001
            # A lazy scan of a file that is not there fails only later, and in the job's own call.
            return ()
    if library == "pyarrow":
        schema = getattr(frame, "schema_arrow", None) or getattr(frame, "schema", frame)
        return tuple((field.name, str(field.type)) for field in schema) if hasattr(schema, "names") else ()
    return ()


def _read(call: Call) -> None:
    note_location("read", call.given(0, *NAMES), fields_of(call.result))


def _written(call: Call) -> None:
    note_location("write", call.given(1, *NAMES), fields_of(call.given(0, "table", "data", "df")))


def _reader_made(call: Call) -> None:
    note_location("read", call.given(1, *NAMES), fields_of(call.arguments[0]))


def _writer_made(call: Call) -> None:
    note_location("write", call.given(1, *NAMES), fields_of(call.given(2, "schema")))


def patch_pandas(pandas: Any) -> None:
    formats = "csv json parquet feather orc excel pickle stata xml hdf"
    readable = f"{formats} table fwf sas spss"
    after(pandas, " ".join(f"read_{name}" for name in readable.split()), _read)
    after(pandas.DataFrame, " ".join(f"to_{name}" for name in formats.split()), _written)


def patch_polars(polars: Any) -> None:
    def named(action: str) -> str:
        formats = ("csv", "parquet", "ipc", "ipc_stream", "json", "ndjson", "avro", "excel", "delta")
        return " ".join(f"{action}_{name}" for name in formats)

    after(polars, f"{named('read')} {named('scan')}", _read)
    after(polars.DataFrame, named("write"), _written)
    after(polars.LazyFrame, named("sink"), _written)


def patch_arrow_format(module: Any) -> None:
    after(module, "read_table read_pandas read_csv open_csv read_json open_json read_feather dataset", _read)
    after(module, "write_table write_to_dataset write_csv write_feather write_dataset", _written)
    after(getattr(module, "ParquetFile", None), "__init__", _reader_made)
    after(getattr(module, "ParquetDataset", None), "__init__", _reader_made)
    for name in "ParquetWriter", "CSVWriter":
        writer = getattr(module, name, None)
        # A class of an extension module cannot be changed.
        if writer is not None and not writer.__module__.startswith("pyarrow._"):
            after(writer, "__init__", _writer_made)


def patch_arrow_ipc(ipc: Any) -> None:
    def opened_to_write(call: Call) -> None:
        note_location("write", call.given(0, *NAMES), fields_of(call.given(1, "schema")))

    after(ipc, "open_file open_stream", _read)
    after(ipc, "new_file new_stream", opened_to_write)
