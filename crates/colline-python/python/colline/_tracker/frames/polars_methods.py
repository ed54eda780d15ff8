"""Which rule follows each function and method of polars. Any other public method is taken to read all of its
arguments.
"""

from __future__ import annotations

import inspect
import os
import sys

from .. import sql
from . import notes, stored
from . import polars_expressions as expressions
from . import polars_frames as frames
from . import polars_groups as groups
from .calls import (
    counted,
    follow,
    follow_each,
    follow_items,
    ignored,
    keep_warnings_in_place,
    leaves,
    look_through,
    public_methods,
    same,
    unknown,
    with_lists,
)
from .functions import OPERATORS
from .queries import before_sql, from_query, with_frames, write_table
from .states import attach, converted, kinds, labels_of, state_of
from .values import POSITION, STRING, Frame

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FORMATS = "csv parquet ipc ipc_stream json ndjson avro excel ods delta lines"
NAMESPACES = "str dt list arr struct cat bin name"
# They only select columns, or are written in terms of methods that have rules.
PLAIN_FUNCTIONS = """all any approx_n_unique count cum_count cum_sum exclude first head implode last max mean median min
    n_unique nth quantile sql_expr std sum tail var sql select align_frames defer"""

# The frames that `SQLContext` has been given, by name.
_registered: dict[str, tuple[list[str], Frame]] = {}


def _named(action: str) -> str:
    return " ".join(f"{action}_{name}" for name in FORMATS.split())


def patch(polars: Any) -> None:
    for module in "polars._warnings", "polars._utils.various":
        keep_warnings_in_place(module, "find_stacklevel")
    _patch_expressions(polars)
    _patch_frames(polars)
    _patch_series(polars)
    _patch_functions(polars)


def _patch_expressions(polars: Any) -> None:
    look_through(polars.Expr, "pipe pipe_with_dtype exclude")
    for name in OPERATORS:
        follow(polars.Expr, f"__{name}__", expressions.builds(name))
        follow(polars.Expr, f"__r{name}__", expressions.builds(name, True))
    follow_each(polars.Expr, "__neg__ __pos__ __invert__ __abs__", lambda name: expressions.builds(name.strip("_")))
    follow_each(polars.Expr, public_methods(polars.Expr), expressions.builds, with_lists)
    for prefix in NAMESPACES.split():
        owner = type(getattr(polars.col("a"), prefix))
        follow(owner, "__init__", expressions.namespace_made)
        for name in ("__getitem__", *public_methods(owner).split()):
            follow(owner, name, expressions.builds(f"{prefix}_{name.strip('_')}"), with_lists)
    choices = sys.modules["polars.expr.whenthen"]
    for owner in choices.When, choices.ChainedWhen:
        follow(owner, "then", expressions.builds("then"))
    for owner in choices.Then, choices.ChainedThen:
        follow(owner, "when", expressions.chains, with_lists)
        follow(owner, "otherwise", expressions.builds("otherwise"))


def _patch_functions(polars: Any) -> None:
    look_through(polars, PLAIN_FUNCTIONS)
    follow(polars, f"{_named('read')} {_named('scan')}", _read, when_inside=stored.note_read)
    follow(polars, "read_database", from_query, before_sql)
    follow(polars, "concat union", frames.concat, with_lists)
    follow(
        polars, "from_pandas from_arrow from_dataframe from_dict from_dicts from_records from_numpy", frames.from_data
    )
    follow(polars, "scan_pyarrow_dataset", frames.from_data)
    follow(polars, "collect_all", _collected, with_lists)
    for name, member in list(vars(polars).items()):
        if inspect.isfunction(member) and member.__module__.startswith("polars.functions"):
            follow(polars, name, expressions.builds(name), with_lists)
    follow(polars, "read_database_uri scan_database scan_iceberg json_normalize merge_sorted", unknown)
    follow(polars.SQLContext, "register", _register, when_inside=_register)
    follow(polars.SQLContext, "execute", _executed)


def _read(result: Any, /, *arguments: Any, **options: Any) -> None:
    location = stored.location_in(arguments, options)
    for frame in result.values() if type(result) is dict else [result]:
        fields = stored.fields_of(frame)
        if not fields:
            stored.note_read(frame, location)
            continue
        made = {options.get("row_index_name"): POSITION, options.get("include_file_paths"): STRING}
        is_renamed = options.get("new_columns") or options.get("with_column_names")
        if (
            is_renamed
            and options.get("has_header", True)
            and isinstance(location, (str, os.PathLike))
            and os.path.isfile(location)
        ):
            layout = {
                name: options[name]
                for name in ("separator", "skip_rows", "comment_prefix", "quote_char")
                if name in options
            }
            header = labels_of(sys.modules["polars"].scan_csv(location, infer_schema_length=0, **layout))
            if len(header) == len(fields):
                fields = tuple(zip(header, (kind for _, kind in fields)))
        stored.read_from(frame, location, fields, {name: value for name, value in made.items() if name})


def _collected(result: Any, lazy_frames: Any, /, **_: Any) -> None:
    for frame, lazy in zip(result, lazy_frames):
        attach(frame, state_of(lazy) if labels_of(frame) else Frame((), state_of(lazy).rows))


def _register(_result: Any, _context: Any, name: str, frame: Any) -> None:
    if kinds[type(frame)]:
        if len(_registered) > 1_000:
            _registered.clear()
        _registered[name.lower()] = [str(label) for label in labels_of(frame)], state_of(frame)


def _executed(result: Any, _context: Any, query: str, **_: Any) -> Frame:
    """polars' SQL is close to DuckDB's, and its tables are all frames."""
    text, unknown_tables = with_frames(query, _registered.get)
    if unknown_tables:
        unknown()
    session = sql.Session(sql.in_memory("polars"), "duckdb", None, "main")
    return notes.result_of(session, text, labels_of(result))


def _write_database(_result: Any, frame: Any, table_name: str, *_: Any, **__: Any) -> None:
    write_table([part.strip('"') for part in table_name.split(".")], labels_of(frame), state_of(frame))


def _patch_frames(polars: Any) -> None:
    table, lazy = polars.DataFrame, polars.LazyFrame
    follow(table, _named("write"), stored.write, when_inside=stored.note_write)
    follow(lazy, _named("sink"), stored.write, when_inside=stored.note_write)
    follow(table, "write_database", _write_database, before_sql)
    follow(table, "__getitem__", frames.get_item)
    follow(table, "__setitem__", unknown)
    follow(table, "item", frames.item)
    follow(table, "__len__ height shape", counted)
    follow(table, "get_column to_series", frames.kept)
    follow(table, "get_columns to_dict", frames.as_series)
    follow(table, "hstack insert_column replace_column", frames.with_series, frames.before_changing)
    follow(table, "drop_in_place", frames.dropped_in_place, frames.before_dropping)
    follow(table, "vstack extend", frames.stacked)
    follow(table, "partition_by", groups.partition_by)
    follow(table, "to_dummies", frames.to_dummies)
    follow(table, "to_pandas to_arrow", lambda result, frame, **_: converted(result, frame))
    follow(table, "to_numpy __array__ __arrow_c_stream__", leaves)
    follow_each(
        table,
        "sum_horizontal mean_horizontal min_horizontal max_horizontal is_duplicated is_unique hash_rows to_struct",
        frames.of_rows,
    )
    follow_items(table, "iter_columns", frames.each_series)
    follow_items(table, "__iter__", frames.each_series)
    follow_items(table, "iter_slices", frames.each_slice)
    _patch_operators(table)
    rules: dict[str, Any] = {
        "select select_seq": frames.select,
        "with_columns with_columns_seq": frames.with_columns,
        "filter": frames.filtered(True),
        "remove": frames.filtered(False),
        "sort": frames.sort,
        "top_k": frames.top(True),
        "bottom_k": frames.top(False),
        "head tail limit slice sample gather gather_every first last": frames.some_rows,
        "unique": frames.unique,
        "drop_nulls": frames.without("is_not_null"),
        "drop_nans": frames.without("is_not_nan"),
        "drop": frames.kept,
        "lazy collect clone clear rechunk cache rename reverse set_sorted shrink_to_fit": same,
        "cast": frames.cast_columns,
        "join": frames.join,
        "join_asof": frames.join_asof,
        "join_where": frames.join_where,
        "group_by": groups.group_by,
        "group_by_dynamic rolling": groups.group_by_time,
        "pivot": frames.pivot,
        "unpivot": frames.unpivot,
        "explode": frames.explode,
        "unnest": frames.unnest,
        "with_row_index with_row_count": frames.with_row_index,
        "__repr__ __str__ _repr_html_ glimpse show explain show_graph": ignored,
        "collect_schema estimated_size get_column_index": ignored,
    }
    each_column = (
        "fill_null fill_nan shift interpolate sum mean min max median std var quantile product count null_count"
    )
    for owner in table, lazy:
        look_through(owner, "pipe sql")
        follow(owner, "__init__", frames.made)
        for names, rule in rules.items():
            follow(owner, names, rule, with_lists)
        follow_each(owner, each_column, frames.each_column)
        follow(owner, public_methods(owner), unknown)
    eager = sys.modules["polars.dataframe.group_by"]
    for owner in (
        eager.GroupBy,
        eager.DynamicGroupBy,
        eager.RollingGroupBy,
        sys.modules["polars.lazyframe.group_by"].LazyGroupBy,
    ):
        follow(owner, "agg", groups.aggregated, with_lists)
        follow(owner, "having", groups.having, with_lists)
        follow_each(
            owner, "all first last len max mean median min n_unique quantile sum head tail", groups.each_group_column
        )
        follow_items(owner, "__iter__", groups.each_group)
        follow(owner, public_methods(owner), unknown)


def _patch_operators(owner: Any) -> None:
    for name in OPERATORS:
        follow(owner, f"__{name}__", frames.operator(name, False))
        follow(owner, f"__r{name}__", frames.operator(name, True))


def _patch_series(polars: Any) -> None:
    series = polars.Series
    _patch_operators(series)
    look_through(series, "sql")
    follow(series, "__init__", frames.made)
    follow(series, "__getitem__", frames.get_item)
    follow(series, "__setitem__", unknown)
    follow(series, "__array_ufunc__", frames.universal)
    follow(series, "__len__ len shape", counted)
    follow(series, "__repr__ __str__ _repr_html_ estimated_size n_chunks", ignored)
    follow(series, "to_list to_numpy to_arrow __array__ __iter__ __contains__ item", leaves)
    follow(series, "alias rename to_frame clone rechunk set_sorted", same)
    follow(series, "to_pandas", lambda result, frame, **_: converted(result, frame))
    follow(series, "append extend", frames.stacked)
    follow_each(series, "__neg__ __pos__ __invert__ __abs__", lambda name: frames.of_series(name.strip("_")))
    follow_each(series, public_methods(series), frames.of_series)
    for prefix in NAMESPACES.split():
        if prefix != "name":
            owner = type(getattr(series(), prefix))
            follow(owner, "__init__", expressions.namespace_made)
            for name in public_methods(owner).split():
                follow(owner, name, frames.of_series(f"{prefix}_{name}"))
