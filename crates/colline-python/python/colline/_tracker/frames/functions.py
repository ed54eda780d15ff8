"""The SQL that stands for the libraries' methods. Any other method is a call of its own name."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence

from .values import Value, call, ordered, places, windowed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .values import Order


def _table(entries: dict[str, str]) -> dict[str, str]:
    return {name: text for names, text in entries.items() for name in names.split()}


OPERATORS = _table(
    {
        "add": "{0} + {1}",
        "sub subtract": "{0} - {1}",
        "mul multiply": "{0} * {1}",
        "truediv div divide true_divide": "{0} / {1}",
        "floordiv floor_divide": "FLOOR({0} / {1})",
        "mod remainder": "{0} % {1}",
        "pow power": "POWER({0}, {1})",
        "eq equal": "{0} = {1}",
        "ne not_equal": "{0} <> {1}",
        "lt less": "{0} < {1}",
        "le less_equal": "{0} <= {1}",
        "gt greater": "{0} > {1}",
        "ge greater_equal": "{0} >= {1}",
        "and and_ logical_and bitwise_and": "{0} AND {1}",
        "or or_ logical_or bitwise_or": "{0} OR {1}",
        "xor": "BITXOR({0}, {1})",
    }
)

# Each is used only with as many inputs as it names.
_FORMS = OPERATORS | _table(
    {
        "isna isnull is_null": "{0} IS NULL",
        "notna notnull is_not_null": "{0} IS NOT NULL",
        "neg negative": "- {0}",
        "invert not_ not logical_not": "NOT {0}",
        "pos": "{0}",
        "between is_between": "{0} BETWEEN {1} AND {2}",
        "isin is_in": "{0} IN ({1})",
        "log": "LN({0})",
        "str_strip str_strip_chars": "TRIM({0})",
        "dt_date": "CAST({0} AS DATE)",
        "explode list_explode": "UNNEST({0})",
    }
)
_INPUT_COUNTS = {name: text.count("{") for name, text in _FORMS.items()}

_NAMES = _table(
    {
        "fillna fill_null combine_first": "COALESCE",
        "absolute fabs": "ABS",
        "maximum fmax max_horizontal": "GREATEST",
        "minimum fmin min_horizontal": "LEAST",
        "str_upper str_to_uppercase": "UPPER",
        "str_lower str_to_lowercase": "LOWER",
        "str_len str_len_chars": "LENGTH",
        "str_replace str_replace_all": "REPLACE",
        "str_cat concat_str": "CONCAT",
        "dt_year": "YEAR",
        "dt_month": "MONTH",
        "dt_day": "DAY",
        "dt_strftime": "STRFTIME",
    }
)

# Calls that have a grammar of their own in SQL, and words that cannot name a function.
_RESERVED = """ALL AND ANY ARRAY AS BETWEEN CASE CAST COLUMNS CONVERT CUBE DATE DATETIME DISTINCT ELSE END EXCEPT EXISTS
    EXPLODE EXTRACT FILTER FLATTEN FROM GROUP GROUPING IDENTITY IF IN INLINE INTERVAL IS JOIN LEFT LIKE LIMIT LIST MAP
    NORMALIZE NOT NULL OFFSET ON OR ORDER OVER OVERLAY POSEXPLODE POSITION RANGE RIGHT ROLLUP ROW SELECT SET SOME STACK
    STRUCT TABLE THEN TIME TIMESTAMP TRIM UNION UNIQUE UNNEST VALUES WHEN WHERE WINDOW WITH"""
RESERVED = frozenset(_RESERVED.split())

AGGREGATES = _table(
    {
        "sum nansum": "SUM",
        "mean nanmean average": "AVG",
        "min amin nanmin nan_min": "MIN",
        "max amax nanmax nan_max": "MAX",
        "median nanmedian": "MEDIAN",
        "std nanstd": "STDDEV",
        "var nanvar": "VARIANCE",
        "count": "COUNT",
        "nunique n_unique": "COUNT",
        "approx_n_unique": "APPROX_COUNT_DISTINCT",
        "size len": "COUNT",
        "null_count": "COUNT_IF",
        "first item": "FIRST",
        "last": "LAST",
        "prod product": "PRODUCT",
        "any": "BOOL_OR",
        "all": "BOOL_AND",
        "quantile": "QUANTILE",
        "sem": "SEM",
        "skew": "SKEWNESS",
        "kurt kurtosis": "KURTOSIS",
        "entropy": "ENTROPY",
        "corr": "CORR",
        "cov": "COVAR_SAMP",
        "idxmax max_by": "ARG_MAX",
        "idxmin min_by": "ARG_MIN",
        "list implode tolist": "ARRAY_AGG",
        "str_join": "STRING_AGG",
    }
)
_IN_ORDER = {"FIRST", "LAST", "ARRAY_AGG", "STRING_AGG"}

# Methods whose result for a row depends on the rows before or after it.
RUNNING = _table(
    {
        "cumsum cum_sum": "SUM",
        "cummax cum_max": "MAX",
        "cummin cum_min": "MIN",
        "cumprod cum_prod": "PRODUCT",
        "cum_count": "COUNT",
        "shift": "LAG",
        "diff": "DIFF",
        "pct_change": "PCT_CHANGE",
        "ffill pad forward_fill": "FILL_FORWARD",
        "bfill backfill backward_fill": "FILL_BACKWARD",
        "interpolate": "INTERPOLATE",
        "duplicated": "IS_REPEAT",
        "is_first_distinct": "IS_FIRST",
        "is_last_distinct": "IS_LAST",
        "rle_id": "RUN_NUMBER",
    }
)
_SO_FAR = {"SUM", "MAX", "MIN", "PRODUCT", "COUNT"}

_TYPES = _table(
    {
        "int int64": "BIGINT",
        "int32": "INTEGER",
        "float float64": "DOUBLE",
        "float32": "FLOAT",
        "str string utf8": "VARCHAR",
        "bool": "BOOLEAN",
        "datetime datetime64": "TIMESTAMP",
        "enum": "CATEGORY",
    }
)


@functools.lru_cache(maxsize=1024)
def sql_name(name: str) -> str:
    word = _NAMES.get(name) or re.sub(r"[^A-Z0-9_]", "", name.upper()).strip("_")
    return word if word[:1].isalpha() and word not in RESERVED else f"OF_{word}"


def function(name: str, *inputs: Value) -> Value:
    """A method whose result for a row depends only on that row."""
    if _INPUT_COUNTS.get(name) == len(inputs):
        return Value(_FORMS[name], inputs)
    return Value(f"{sql_name(name)}({places(len(inputs))})", inputs)


def aggregate(name: str, inputs: Sequence[Value], order: Order = ()) -> Value:
    if name in ("size", "len"):
        return Value("COUNT(*)")
    if name in ("nunique", "n_unique"):
        return Value(f"COUNT(DISTINCT {places(len(inputs))})", tuple(inputs))
    if name == "null_count":
        inputs = [function("is_null", *inputs)]
    value = call(AGGREGATES[name], *inputs)
    return ordered(value, order) if AGGREGATES[name] in _IN_ORDER else value


def running(name: str, inputs: Sequence[Value], keys: Sequence[Value], order: Order) -> Value:
    word = RUNNING[name]
    if word == "DIFF":
        return Value("{0} - {1}", (inputs[0], running("shift", inputs, keys, order)))
    return windowed(call(word, *inputs), keys, order, "ROWS UNBOUNDED PRECEDING" if word in _SO_FAR else "")


def ranked(value: Value, keys: Sequence[Value], descends: bool) -> Value:
    return windowed(call("RANK"), keys, ((value, descends),))


def cast(value: Value, kind: object) -> Value:
    """Only the start of a type's name is kept, since that of a category or an enum goes on to list data."""
    text = kind if isinstance(kind, str) else getattr(kind, "__name__", None) or str(kind)
    word = re.match(r"[a-z][a-z0-9]*|", text.lower())
    name = word[0] if word and word[0].upper() not in RESERVED - {"DATE", "TIME", "TIMESTAMP", "DATETIME"} else ""
    return Value(f"CAST({{0}} AS {_TYPES.get(name, name.upper() or 'OTHER')})", (value,))
