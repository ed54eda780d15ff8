"""pandas: arithmetic, functions of each value, reductions, and what orders or filters rows."""

from __future__ import annotations

from collections.abc import Sequence

from .calls import Unfollowed, could_read
from .functions import AGGREGATES, OPERATORS, RUNNING, aggregate, cast, function, ranked, running, sql_name
from .operands import applied, code_names, is_library_code, operand
from .pandas_select import (
    aligned,
    alignment,
    as_row,
    by_label,
    change,
    column,
    is_columns,
    kept,
    levels,
    listed,
    looked_up,
    per_column,
)
from .states import INDEX, SERIES, TABLE, kinds, labels_of, mark_of, state_of, untraced
from .values import (
    COUNT,
    NULL,
    PARAMETER,
    STRING,
    Frame,
    Value,
    all_of,
    call,
    chosen,
    grouped,
    one_of,
    rows_of,
    windowed,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .calls import Rule

# Keywords that say how to compute, and take no data.
_OPTIONS = """ambiguous axis case copy dayfirst downcast dtype duplicates errors exact expand flags format
    include_lowest inclusive inplace level limit limit_area method na na_action nonexistent ordered precision regex
    retbins right side unit utc yearfirst"""
OPTIONS = frozenset(_OPTIONS.split())


def _in_place(result: Any, frame: Any, state: Frame) -> Frame | None:
    if result is not frame or kinds[type(frame)] is INDEX:
        return state
    change(frame, state)
    return None


def operator(name: str, is_reflected: bool) -> Rule:
    text = OPERATORS[name]
    if is_reflected:
        text = text.format("{1}", "{0}")

    def rule(result: Any, frame: Any, other: Any, *more: Any, **options: Any) -> Frame | None:
        if result is NotImplemented:
            return None
        state = state_of(frame)
        rows = state.rows
        other_kind = kinds[type(other)]
        if more or options:
            names = ("axis", "level", "fill_value") if frame.ndim == 2 else ("level", "fill_value", "axis")
            options.update(zip(names, more))
        series_is_row = frame.ndim == 2 and options.get("axis", 1) not in (0, "index")
        index = state.index
        if other_kind is TABLE or (other_kind is SERIES and not series_is_row):
            other_state = state_of(other)
            if state.cells is not None and other_state.cells is not None:
                labels = result.index.tolist()
                pairs = [(state.cells.get(label, NULL), other_state.cells.get(label, NULL)) for label in labels]
                both = state.with_rows(rows_of([rows, other_state.rows]))
                return as_row(both, labels, [Value(text, pair) for pair in pairs])
            if other_state.rows is not rows or other_state.index != index:
                rows = rows_of([rows, alignment(state, other_state, "outer")])
                index = _joined_index(state, other_state, result)
        if frame.ndim == 1:
            left, right = state.values, [aligned(state, other)]
        else:
            labels = labels_of(result)
            left, right = tuple(by_label(frame, labels)), per_column(state, other, labels, series_is_row)
        if state.cells is not None and not other_kind and frame.ndim == 1:
            return _in_place(result, frame, state.each(lambda value: Value(text, (value, right[0]))))
        pairs = list(zip(left, right))
        if options.get("fill_value") is not None:
            filling = operand(options["fill_value"])
            pairs = [(function("fillna", a, filling), function("fillna", b, filling)) for a, b in pairs]
        return _in_place(result, frame, Frame(tuple([Value(text, pair) for pair in pairs]), rows, index, state.order))

    return rule


def _joined_index(state: Frame, other: Frame, result: Any) -> tuple[Value, ...]:
    if len(state.index) == len(other.index) == result.index.nlevels:
        return tuple(one_of(pair) for pair in zip(state.index, other.index))
    wider = max(state.index, other.index, key=len)
    if len(wider) != result.index.nlevels:
        raise Unfollowed
    return wider


def data_of(arguments: Sequence[Any], keywords: dict[str, Any]) -> list[Any]:
    given = [*arguments, *(value for name, value in keywords.items() if name not in OPTIONS)]
    return [value for value in given if value is not None]


def argument(state: Frame, thing: Any) -> Value:
    return applied(thing) if callable(thing) and not isinstance(thing, type) else aligned(state, thing)


def widened(result: Any, state: Frame) -> Frame:
    """A function of a series can give several columns, as `str.split` does."""
    if kinds[type(result)] is TABLE and len(state.values) == 1:
        return state.with_values(state.values * len(result.columns))
    return state


def elementwise(name: str) -> Rule:
    """A method whose result for a cell depends only on that cell and its arguments."""

    def rule(result: Any, frame: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if keywords.get("method") in RUNNING:
            return along_rows(keywords["method"])(result, frame, axis=keywords.get("axis"))
        state = state_of(frame)
        given = data_of(arguments, keywords)
        if frame.ndim == 1:
            others = [argument(state, thing) for thing in given]
            return _in_place(result, frame, widened(result, state.each(lambda value: function(name, value, *others))))
        labels = labels_of(frame)
        if given and type(given[0]) is dict and (name != "replace" or set(given[0]) <= set(labels)):
            rest = [argument(state, thing) for thing in given[1:]]
            return state.with_values(
                function(name, value, argument(state, given[0][label]), *rest) if label in given[0] else value
                for label, value in zip(labels, state.values)
            )
        series_is_row = name != "clip" or is_columns(keywords.get("axis"))
        columns = [per_column(state, thing, labels, series_is_row) for thing in given]
        return state.with_values(function(name, *inputs) for inputs in zip(state.values, *columns))

    return rule


def of_argument(name: str) -> Rule:
    """A function of pandas whose first argument is a series, such as `to_datetime`."""
    method = elementwise(name)

    def rule(result: Any, /, *arguments: Any, **keywords: Any) -> Any:
        data = arguments[0] if arguments else keywords.pop(next(key for key in ("arg", "x", "obj") if key in keywords))
        if type(result) is tuple:
            raise Unfollowed
        if not kinds[type(data)] or (kinds[type(data)] is INDEX and mark_of(data) is None):
            if type(data) is dict or kinds[type(result)] is SERIES:
                raise Unfollowed
            return None
        state = state_of(data)
        if data.ndim == 2 and result.ndim == 1:
            return state.with_values([function(name, *state.values)])
        if name == "qcut" or (name == "cut" and isinstance(arguments[1] if arguments[1:] else keywords["bins"], int)):
            return state.each(lambda value: windowed(function(name, value), ()))
        return method(result, data, *arguments[1:], **keywords)

    return rule


def is_in(result: Any, frame: Any, values: Any, **_: Any) -> Frame:
    """The other values are a set, whatever their index."""
    if frame.ndim == 2 and (kinds[type(values)] or type(values) is dict):
        return elementwise("isin")(result, frame, values) or state_of(frame)
    among = operand(values)
    return state_of(frame).each(lambda value: function("isin", value, among))


def as_type(_result: Any, frame: Any, dtype: Any, *_: Any, **__: Any) -> Frame:
    state = state_of(frame)
    if not (isinstance(dtype, dict) or kinds[type(dtype)]):
        return state.each(lambda value: cast(value, dtype))
    pairs = zip(labels_of(frame), state.values)
    return state.with_values(cast(value, dtype[label]) if label in dtype else value for label, value in pairs)


def choice(keeps_where_true: bool) -> Rule:
    """`where` and `mask`."""

    def rule(result: Any, frame: Any, cond: Any, other: Any = None, *_: Any, **options: Any) -> Frame | None:
        state = state_of(frame)
        labels = labels_of(frame)
        conditions = per_column(state, cond, labels, False)
        others = per_column(state, other, labels, frame.ndim == 2 and is_columns(options.get("axis")))
        first, second = (state.values, others) if keeps_where_true else (others, state.values)
        return _in_place(result, frame, state.with_values(map(chosen, conditions, first, second)))

    return rule


def updated(_result: Any, frame: Any, other: Any, *_: Any, **__: Any) -> None:
    state = state_of(frame)
    pairs = zip(per_column(state, other, labels_of(frame), False), state.values)
    change(frame, state.with_values(old if new is NULL else function("fillna", new, old) for new, old in pairs))


def combined_first(result: Any, frame: Any, other: Any) -> Frame:
    state, other_state = state_of(frame), state_of(other)
    pairs: Any = zip(state.values, other_state.values)
    if frame.ndim == 2:
        pairs = zip(by_label(frame, labels_of(result)), by_label(other, labels_of(result)))
    values = [
        second if first is NULL else first if second is NULL else call("COALESCE", first, second)
        for first, second in pairs
    ]
    rows = rows_of([state.rows, alignment(state, other_state, "outer")])
    return Frame(tuple(values), rows, _joined_index(state, other_state, result))


def universal(result: Any, frame: Any, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Frame | None:
    """A ufunc of NumPy, such as `numpy.log(series)`."""
    if result is NotImplemented:
        return None
    name = ufunc.__name__
    if method != "__call__" or "out" in keywords or "where" in keywords or ufunc.signature or type(result) is tuple:
        raise Unfollowed
    state = state_of(frame)
    labels = labels_of(result) if kinds[type(result)] else [None]
    columns = [
        state.values if thing is frame and frame.ndim == 1 else per_column(state, thing, labels, frame.ndim == 2)
        for thing in inputs
    ]
    if state.cells is not None and len(inputs) == 1:
        return state.each(lambda value: function(name, value))
    return state.with_values(function(name, *values) for values in zip(*columns))


def mapped(result: Any, frame: Any, /, *arguments: Any, **keywords: Any) -> Frame:
    """`map`, `applymap` and a series' `apply`."""
    state = state_of(frame)
    name = next((key for key in ("func", "arg", "mapper") if key in keywords), None)
    how, rest = (keywords.pop(name), arguments) if name else (arguments[0], arguments[1:])
    if kinds[type(how)] is SERIES:
        table = state_of(how)
        return state.each(lambda value: table.carrying(looked_up(table, value)))
    if not callable(how):
        if isinstance(how, (str, list)):
            raise Unfollowed
        pairs = operand(how)
        return state.each(lambda value: call("LOOKUP", value, pairs))
    others = [operand(thing) for thing in data_of(rest, keywords)]
    return widened(result, state.each(lambda value: python(how, value, *others)))


def python(how: Any, *inputs: Value) -> Value:
    if is_library_code(how):
        return call(sql_name(getattr(how, "__name__", "python")), *inputs)
    return applied(how, *inputs)


def reduced_by(how: Any, value: Value, state: Frame) -> Value:
    """One value for a group of rows, by the name of a method or by a function that is given them as a series."""
    name = how if isinstance(how, str) else getattr(how, "__name__", "") if is_library_code(how) else ""
    if name in AGGREGATES:
        inputs = [one_of(state.index), value] if name in ("idxmax", "idxmin") else [value]
        return aggregate(name, inputs, state.order)
    reads_index = isinstance(how, str) or any("index" in word or "idx" in word for word in code_names(how))
    inputs = [aggregate("list", [part], state.order) for part in (value, *(state.index if reads_index else ()))]
    return call(sql_name(how), *inputs) if isinstance(how, str) else python(how, *inputs)


def applied_to_frame(result: Any, frame: Any, func: Any, axis: Any = 0, *more: Any, **keywords: Any) -> Frame:
    """`apply`, `agg` and `transform` of a frame, and the last two of a series."""
    state = state_of(frame)
    if is_columns(axis):
        if isinstance(func, str) and func in AGGREGATES:
            return reduction(func)(result, frame, axis) or state
        atoms, _ = could_read([state_without_index(frame), func, *more, *keywords.values()])
        value = untraced(atoms, "DataFrame.apply", "a function of whole rows is taken to read all of their columns")
        if "name" in code_names(func):
            value = call("PYTHON", value, *state.index)
        return state.with_values([value] * len(labels_of(result)))
    has_data = any(operand(thing).atoms for thing in (*more, *keywords.values()))
    if has_data or (isinstance(func, str) and func not in AGGREGATES):
        raise Unfollowed
    if not kinds[type(result)]:
        return Frame((reduced_by(func, state.values[0], state),), state.rows)
    labels = labels_of(result) if result.ndim == frame.ndim else result.index.tolist()
    sources = by_label(frame, labels) if frame.ndim == 2 else list(state.values)
    if NULL in sources:
        raise Unfollowed
    plans = [listed(func[label] if isinstance(func, dict) else func) for label in labels]
    if result.ndim == frame.ndim and result.index.equals(frame.index):
        return state.with_values(one_of(python(how, value) for how in plan) for value, plan in zip(sources, plans))
    values = [
        one_of((reduced_by(how, value, state) for how in plan), "UNION_ALL") for value, plan in zip(sources, plans)
    ]
    if result.ndim < frame.ndim:
        return as_row(state, labels, values)
    if not all(isinstance(how, str) or isinstance(func, (list, dict)) for plan in plans for how in plan):
        raise Unfollowed
    return Frame(tuple(values), state.rows, (STRING,))


def state_without_index(frame: Any) -> Frame:
    return state_of(frame).with_index(())


def reduction(name: str) -> Rule:
    def rule(result: Any, frame: Any, /, *arguments: Any, **options: Any) -> Frame:
        state = state_of(frame)
        axis = options.get("axis", arguments[name == "quantile"] if arguments[name == "quantile" :] else 0)
        if frame.ndim == 2 and is_columns(axis):
            numeric = frame.select_dtypes(["number", "bool"]) if options.get("numeric_only") else frame
            values = by_label(frame, labels_of(numeric))
            word = {"max": "GREATEST", "min": "LEAST"}.get(name, f"ROW_{name.upper()}")
            return state.with_values([call(word, *values)])
        if not kinds[type(result)]:
            return Frame((reduced_by(name, one_of(state.values, "UNION_ALL"), state),), state.rows)
        if result.ndim == frame.ndim:
            values = by_label(frame, labels_of(result)) if frame.ndim == 2 else list(state.values)
            return Frame(tuple(reduced_by(name, value, state) for value in values), state.rows, (PARAMETER,))
        labels = result.index.tolist()
        return as_row(state, labels, [reduced_by(name, value, state) for value in by_label(frame, labels)])

    return rule


def of_two_series(name: str) -> Rule:
    """`corr` and `cov`. For a frame, each column is paired with every other."""

    def rule(result: Any, frame: Any, other: Any = None, *_: Any, **__: Any) -> Frame:
        state = state_of(frame)
        if frame.ndim == 1:
            return state.with_values([aggregate(name, [state.values[0], aligned(state, other)])])
        values = by_label(frame, labels_of(result))
        others = one_of(values, "UNION_ALL")
        return Frame(tuple(aggregate(name, [value, others]) for value in values), state.rows, (STRING,))

    return rule


def described(result: Any, frame: Any, /, *_: Any, **__: Any) -> Frame:
    state = kept(result, frame)
    return Frame(
        tuple(call("DESCRIBE_OF", aggregate("list", [value])) for value in state.values), state.rows, (STRING,)
    )


def along_rows(name: str) -> Rule:
    def rule(result: Any, frame: Any, /, *arguments: Any, **options: Any) -> Frame | None:
        state = state_of(frame)
        is_sideways = name.startswith("cum") and arguments and is_columns(arguments[0])
        if is_columns(options.get("axis")) or is_sideways or options.get("freq") is not None:
            raise Unfollowed
        given = [] if name.startswith("cum") else data_of(arguments, options)
        others = [operand(thing) for thing in given]
        if name == "interpolate" and options.get("method", arguments[0] if arguments else "linear") != "linear":
            others += state.index
        return _in_place(result, frame, state.each(lambda value: running(name, [value, *others], (), state.order)))

    return rule


def rank(result: Any, frame: Any, axis: Any = 0, *_: Any, ascending: bool = True, **__: Any) -> Frame:
    if is_columns(axis):
        raise Unfollowed
    return kept(result, frame).each(lambda value: ranked(value, (), not ascending))


def _subset(frame: Any, subset: Any) -> list[Value]:
    if subset is None or frame.ndim == 1:
        return list(state_of(frame).values)
    is_several = isinstance(subset, tuple) and subset not in frame.columns
    return [column(frame, label) for label in (list(subset) if is_several else listed(subset))]


def duplicated(_result: Any, frame: Any, subset: Any = None, *_: Any, **__: Any) -> Frame:
    state = state_of(frame)
    return state.with_values([Value("{0} > 1", (state.position(_subset(frame, subset)),))])


def renumbered(state: Frame, options: dict[str, Any]) -> Frame:
    return state.with_index([state.position()]) if options.get("ignore_index") else state


def without_duplicates(_result: Any, frame: Any, subset: Any = None, *_: Any, **options: Any) -> Frame:
    return renumbered(state_of(frame).distinct(_subset(frame, subset)), options)


def unique(_result: Any, frame: Any, /, *_: Any, **__: Any) -> Frame | None:
    if not kinds[type(frame)]:
        return None
    state = state_of(frame)
    return state.distinct(state.values)


def most_common(result: Any, frame: Any, axis: Any = 0, *_: Any, **__: Any) -> Frame:
    if is_columns(axis):
        raise Unfollowed
    state = kept(result, frame)
    return Frame(tuple(call("MODE", value) for value in state.values), state.rows, (PARAMETER,))


def value_counts(_result: Any, frame: Any, subset: Any = None, *_: Any, **__: Any) -> Frame:
    keys = _subset(frame, subset)
    return Frame((COUNT,), grouped(state_of(frame).rows, keys), tuple(keys))


def without_nulls(
    result: Any, frame: Any, axis: Any = 0, how: Any = "any", subset: Any = None, **options: Any
) -> Frame:
    if is_columns(axis):
        return kept(result, frame)
    present = [function("notna", value) for value in _subset(frame, subset)]
    return renumbered(state_of(frame).filtered(all_of(present, "OR" if how == "all" else "AND")), options)


def _sorted(state: Frame, keys: list[Value], ascending: Any, options: dict[str, Any]) -> Frame:
    if options.get("key") is not None:
        keys = [python(options["key"], key) for key in keys]
    directions = list(ascending) if isinstance(ascending, (list, tuple)) else [ascending] * len(keys)
    return renumbered(state.sorted_by(tuple((key, not up) for key, up in zip(keys, directions))), options)


def sorted_by_values(
    result: Any, frame: Any, by: Any = None, axis: Any = 0, ascending: Any = True, **options: Any
) -> Frame:
    if is_columns(axis):
        raise Unfollowed
    return _sorted(state_of(frame), _subset(frame, by), ascending, options)


def sorted_by_index(
    result: Any, frame: Any, axis: Any = 0, level: Any = None, ascending: Any = True, **options: Any
) -> Frame:
    if is_columns(axis):
        return kept(result, frame)
    state = state_of(frame)
    first = [state.index[at] for at in levels(frame, level)]
    keys = first + [value for value in state.index if value not in first]
    return _sorted(
        state, keys, ascending if not isinstance(ascending, list) else [*ascending, *[True] * len(keys)], options
    )


def top(descends: bool) -> Rule:
    def rule(_result: Any, frame: Any, n: Any = 5, columns: Any = None, *_: Any, **__: Any) -> Frame:
        return state_of(frame).sorted_by(tuple((key, descends) for key in _subset(frame, columns))).limited(operand(n))

    return rule


def first_rows(_result: Any, frame: Any, n: Any = None) -> Frame:
    return state_of(frame).limited(PARAMETER if n is None else operand(n))


def sampled(result: Any, frame: Any, /, *arguments: Any, **options: Any) -> Frame:
    if arguments[3:] or options.get("weights") is not None or is_columns(options.get("axis")):
        raise Unfollowed
    count = options.get("n", arguments[0] if arguments else None)
    return renumbered(first_rows(result, frame, count), options)


def by_index(_result: Any, frame: Any, /, *arguments: Any, **options: Any) -> Frame:
    """Rows that are chosen by their labels, as `between_time` chooses them."""
    if is_columns(options.get("axis")):
        raise Unfollowed
    state = state_of(frame)
    return state.filtered(call("LABEL_FITS", *state.index, *map(operand, data_of(arguments, options))))


def filtered_labels(result: Any, frame: Any, /, *arguments: Any, **options: Any) -> Frame:
    if frame.ndim == 2 and options.get("axis") not in (0, "index"):
        return kept(result, frame)
    return by_index(result, frame, *arguments, **options)
