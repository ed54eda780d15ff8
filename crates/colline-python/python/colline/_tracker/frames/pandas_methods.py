"""Which rule follows each function and method of pandas. Any other public method is taken to read all of its
arguments.
"""

from __future__ import annotations

import sys

from ..patching import drop_own_frames, replace, unseen, when_imported
from . import pandas_accessors, pandas_shortcuts
from . import pandas_compute as compute
from . import pandas_groups as groups
from . import pandas_io as io
from . import pandas_query as query
from . import pandas_reshape as reshape
from . import pandas_select as select
from .calls import (
    Unfollowed,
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
from .queries import before_sql, from_query
from .states import converted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FORMATS = "csv json parquet feather orc excel pickle stata xml hdf"
REDUCTIONS = (
    "sum mean min max median std var count nunique prod product any all quantile sem skew kurt kurtosis idxmax idxmin"
)
RUNNING = "cumsum cummax cummin cumprod shift diff pct_change ffill bfill pad backfill interpolate"
INDEX_METHODS = """year month day hour minute second date time quarter dayofweek day_of_week weekday dayofyear
    day_of_year day_name month_name days is_month_start is_month_end strftime normalize floor ceil round to_period
    to_timestamp tz_localize tz_convert astype map isin isna notna duplicated unique min max nunique to_series to_frame
    get_level_values tolist to_list"""


def patch(pandas: Any) -> None:
    keep_warnings_in_place("pandas.util._exceptions", "find_stack_level")
    _patch_functions(pandas)
    _patch_frames(pandas.DataFrame, pandas.Series)
    _patch_locators(sys.modules["pandas.core.indexing"])
    _patch_accessors(pandas)
    _patch_groups()
    pandas_shortcuts.patch(pandas)


def _patch_functions(pandas: Any) -> None:
    readable = f"{FORMATS} table fwf sas spss html"
    follow(pandas, " ".join(f"read_{name}" for name in readable.split()), io.read, when_inside=io.note_read)
    follow(pandas, "read_sql read_sql_query read_sql_table", from_query, before_sql)
    follow(pandas.ExcelFile, "__init__", io.workbook_opened)
    follow(pandas.ExcelFile, "parse", io.read_chunk)
    follow(sys.modules["pandas.io.parsers.readers"].TextFileReader, "read", io.read_chunk)
    follow(sys.modules["pandas.io.json._json"].JsonReader, "read __next__", io.read_chunk)
    follow_each(pandas, "to_datetime to_numeric to_timedelta isna isnull notna notnull cut qcut", compute.of_argument)
    follow(pandas, "concat", reshape.concat, with_lists)
    for name in "merge", "merge_asof", "melt", "pivot", "pivot_table", "crosstab", "get_dummies":
        follow(pandas, name, getattr(reshape, name))
    follow(pandas, "unique", compute.unique)
    follow(pandas, "factorize json_normalize merge_ordered wide_to_long lreshape from_dummies", unknown)


def _patch_operators(owner: Any) -> None:
    for name in OPERATORS:
        if name.endswith("_"):
            continue
        follow(owner, f"{name} __{name}__ __i{name}__", compute.operator(name, False))
        follow(owner, f"r{name} __r{name}__", compute.operator(name, True))
    for name in "neg", "pos", "invert", "abs", "round":
        follow(owner, f"__{name}__", compute.elementwise(name))
    follow(owner, "__matmul__ __rmatmul__ __divmod__ __rdivmod__", unknown)
    follow(owner, "__array_ufunc__", compute.universal)


def _patch_frames(table: Any, series: Any) -> None:
    follow(table, "__getitem__", select.get_item, select.before_getting)
    follow(table, "__setitem__", select.set_item, select.before_setting)
    follow(series, "__getitem__", select.get_series_item, select.before_getting)
    follow(series, "__setitem__", select.set_series_item, select.before_setting)
    follow(table, "pop __delitem__", select.removed, select.before_removing)
    follow(table, "insert", select.inserted, select.before_inserting)
    follow(table, "query", query.queried)
    follow(table, "eval", query.evaluated, select.before_reshaping)
    for name in "query", "eval":
        replace(table, name, _one_call_deeper)
    follow(table, "apply", compute.applied_to_frame)
    follow(series, "apply", compute.mapped)
    follow(table, "from_dict from_records", _made_by_class)
    follow(table, "from_arrow", lambda result, _, data: converted(result, data))
    for name in "merge", "join", "melt", "pivot", "pivot_table", "stack", "set_index":
        follow(table, name, getattr(reshape, name), select.before_reshaping)
    follow(table, "select_dtypes", select.kept)
    follow(series, "to_frame", reshape.to_frame)
    follow(series, "unique", compute.unique)
    follow(series, "__iter__ __contains__ array items item tolist to_list", leaves)
    follow_items(table, "iterrows", select.each_row)
    follow_items(table, "items", select.each_column)
    for owner in table, series:
        _patch_operators(owner)
        _patch_shared(owner)
        follow(owner, public_methods(owner), unknown)


def _patch_shared(owner: Any) -> None:
    look_through(owner, "assign pipe get squeeze keys case_when")
    follow(owner, "__init__", reshape.made, with_lists)
    follow(owner, "__repr__ _repr_html_ info hist boxplot", ignored)
    follow(owner, "dtypes memory_usage", reshape.about_columns)
    follow(owner, "__len__ shape", counted)
    follow(owner, "__array__ values to_numpy", leaves)
    follow(owner, "to_dict", reshape.to_dict)
    for name in FORMATS.split():
        follow(owner, f"to_{name}", io.write(f"to_{name}"), when_inside=io.note_write)
    follow(owner, "to_sql", io.to_sql, before_sql)
    follow(owner, "copy convert_dtypes infer_objects rename_axis add_prefix add_suffix set_flags", same)
    follow_each(owner, "abs round clip fillna replace isna isnull notna notnull between", compute.elementwise)
    follow_each(owner, REDUCTIONS, compute.reduction)
    follow_each(owner, RUNNING, compute.along_rows)
    follow_each(owner, "corr cov", compute.of_two_series)
    follow_each(owner, "rolling expanding ewm", groups.window)
    follow_each(owner, "to_period to_timestamp tz_convert tz_localize", reshape.index_changed)
    follow(owner, "where", compute.choice(True), select.before_choosing)
    follow(owner, "mask", compute.choice(False), select.before_choosing)
    rules: dict[str, Any] = {
        "astype": compute.as_type,
        "isin": compute.is_in,
        "map applymap": compute.mapped,
        "agg aggregate transform": compute.applied_to_frame,
        "update": compute.updated,
        "combine_first": compute.combined_first,
        "describe": compute.described,
        "mode": compute.most_common,
        "value_counts": compute.value_counts,
        "rank": compute.rank,
        "duplicated": compute.duplicated,
        "drop_duplicates": compute.without_duplicates,
        "sort_values": compute.sorted_by_values,
        "nlargest": compute.top(True),
        "nsmallest": compute.top(False),
        "head tail": compute.first_rows,
        "sample": compute.sampled,
        "between_time at_time truncate": compute.by_index,
        "filter": compute.filtered_labels,
        "reindex": select.reindexed,
        "xs": select.crossed,
        "groupby": groups.group_by,
        "resample": groups.resampled,
        "rename": reshape.renamed,
        "set_axis": reshape.set_axis,
        "_set_axis": reshape.axis_set,
        "droplevel swaplevel reorder_levels": reshape.levels_moved,
        "unstack": reshape.unstack,
        "transpose": reshape.transposed,
        "explode": reshape.explode,
        "align": reshape.aligned_pair,
    }
    for names, rule in rules.items():
        follow(owner, names, rule)
    follow(owner, "drop", select.dropped, select.before_reshaping)
    follow(owner, "dropna", compute.without_nulls, select.before_reshaping)
    follow(owner, "sort_index", compute.sorted_by_index, select.before_reshaping)
    follow(owner, "reset_index", reshape.reset_index, select.before_reshaping)


def _made_by_class(result: Any, kind: Any, data: Any, /, *more: Any, **options: Any) -> Any:
    if more or options.get("index") is not None or options.get("orient", "columns") != "columns":
        raise Unfollowed
    return reshape.made(result, kind, data)


def _one_call_deeper(wrapper: Any) -> Any:
    """pandas finds `@name` by counting calls back from its own, and this and the wrapper are two more."""

    def deeper(*arguments: Any, **keywords: Any) -> Any:
        keywords["level"] = keywords.get("level", 0) + 2
        try:
            return wrapper(*arguments, **keywords)
        except BaseException as error:
            drop_own_frames(error)
            raise

    return unseen(deeper)


def _patch_locators(indexing: Any) -> None:
    locators = {"_LocIndexer": False, "_AtIndexer": False, "_iLocIndexer": True, "_iAtIndexer": True}
    for name, by_position in locators.items():
        follow(getattr(indexing, name), "__getitem__", select.get_located(by_position), select.before_getting)
        follow(getattr(indexing, name), "__setitem__", select.set_located(by_position), select.before_setting)


def _patch_accessors(pandas: Any) -> None:
    times = sys.modules["pandas.core.indexes.accessors"]
    accessors = [(pandas.Series.str, "str"), (pandas.Series.cat, "cat")]
    accessors += [
        (getattr(times, f"{name}Properties", None), "dt")
        for name in ("Datetime", "Timedelta", "Period", "ArrowTemporal")
    ]
    accessors += [(getattr(pandas.Series, name, None), name) for name in ("list", "struct")]
    for owner, prefix in accessors:
        if owner is not None:
            follow(owner, "__init__", pandas_accessors.accessor_made)
            follow_each(
                owner,
                f"__getitem__ {public_methods(owner, with_properties=True)}",
                pandas_accessors.of_accessor(prefix),
            )
    for name in (
        "DatetimeIndex",
        "PeriodIndex",
        "TimedeltaIndex",
        "CategoricalIndex",
        "MultiIndex",
        "RangeIndex",
        "Index",
    ):
        owner = getattr(pandas, name)
        names = [
            method for method in INDEX_METHODS.split() if method in vars(owner) or name in ("Index", "DatetimeIndex")
        ]
        follow_each(owner, " ".join(names), pandas_accessors.of_index)
    for name in "eq", "ne", "lt", "le", "gt", "ge":
        follow(pandas.Index, f"__{name}__", pandas_accessors.of_index(name))


def _patch_groups() -> None:
    grouping, window = sys.modules["pandas.core.groupby"], sys.modules["pandas.core.window"]
    follow(sys.modules["pandas.core.groupby.indexing"].GroupByNthSelector, "__call__ __getitem__", groups.nth_rows)
    for owner in grouping.DataFrameGroupBy, grouping.SeriesGroupBy:
        _patch_grouping(owner, False)
    for name in window.__all__:
        _patch_grouping(getattr(window, name), True)
    # Before pandas 2.1, it is imported only when it is first used.
    when_imported("pandas.core.resample", _patch_resampling)


def _patch_resampling(resample: Any) -> None:
    _patch_grouping(resample.Resampler, False)
    follow(resample._GroupByMixin, "__getitem__", groups.selected)


def _patch_grouping(owner: Any, is_window: bool) -> None:
    look_through(owner, "pipe")
    follow(owner, "__getitem__", groups.selected)
    follow_each(owner, f"{REDUCTIONS} first last size unique corr cov asfreq nearest", groups.reduction)
    follow_each(owner, f"{RUNNING} rank cumcount ngroup", groups.along_rows)
    follow_each(owner, "rolling expanding ewm", groups.window)
    follow(owner, "agg aggregate", groups.aggregated)
    follow(owner, "transform", groups.transformed)
    follow(owner, "apply", groups.applied)
    follow(owner, "filter", groups.filtered)
    follow(owner, "head tail sample", groups.first_rows)
    follow(owner, "nlargest", groups.top(True))
    follow(owner, "nsmallest", groups.top(False))
    follow(owner, "describe", groups.described)
    follow(owner, "get_group", groups.one_group)
    follow(owner, "value_counts", groups.value_counts)
    follow(owner, "resample", groups.resampled)
    if not is_window:
        follow_items(owner, "__iter__", groups.each_group)
    follow(owner, f"groups indices {public_methods(owner)}", unknown)
