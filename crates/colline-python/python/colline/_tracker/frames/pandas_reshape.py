"""pandas: making frames, joining them, changing their shape, and moving columns to and from the index."""

from __future__ import annotations

import sys
from collections.abc import Mapping

from .calls import Unfollowed
from .functions import aggregate, function
from .operands import leave, operand
from .pandas_compute import python, reduced_by, renumbered
from .pandas_select import aligned, alignment, beside, by_label, column, is_columns, levels, listed, positions_of
from .states import INDEX, SERIES, TABLE, attach, converted, kinds, labels_of, mark_of, state_of, untraced
from .values import (
    COMPUTED,
    COUNT,
    NO_ROWS,
    NULL,
    PARAMETER,
    POSITION,
    STRING,
    Frame,
    Value,
    all_of,
    call,
    chosen,
    equal,
    grouped,
    joined,
    one_of,
    rows_of,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .calls import Rule

# The rows of a longer list of records are not looked at one by one.
MAX_RECORDS = 64


def _labels_given(labels: Any, count: int) -> tuple[Value, ...]:
    """The levels of an index that is made from an argument."""
    if kinds[type(labels)] is INDEX and mark_of(labels) is not None:
        state = state_of(labels)
        return tuple(map(state.carrying, state.values))
    if type(labels) is list and len(labels) == count > 1 and getattr(labels[0], "ndim", False):
        return tuple(operand(part, True) for part in labels)
    return (operand(labels, True),) * count


def _shared(value: Value, count: int) -> list[Value]:
    """Columns that are made from one object, in which we cannot tell them apart."""
    if count > 1 and any(use == COMPUTED and not leaf.is_guess for use, leaf in value.atoms):
        value = untraced(value.atoms, "a data frame", "it is made from values that we cannot tell apart")
    return [value] * count


def made(result: Any, *arguments: Any, **options: Any) -> Frame:
    """`DataFrame(data)`, `Series(data)` and their kin. The first argument is the new frame or its class."""
    data = options.get("data", arguments[1] if arguments[1:] else None)
    index = options.get("index", arguments[2] if arguments[2:] else None)
    labels = labels_of(result)
    kind = kinds[type(data)]
    if kind in (SERIES, TABLE):
        state = state_of(data)
        state = state.with_values(by_label(data, labels)) if kind is TABLE else state
        return (
            state
            if index is None
            else state.with_rows(joined("right", equal(state.index, [operand(index)]), state.rows))
        )
    if kind and kind is not INDEX:
        return converted(result, data)
    if result.ndim == 2 and isinstance(data, list) and 0 < len(data) <= MAX_RECORDS:
        if all(type(row) is dict for row in data):
            data = {label: [row.get(label) for row in data] for label in labels}
        elif all(type(row) in (list, tuple) and len(row) == len(labels) for row in data):
            data = {label: [row[at] for row in data] for at, label in enumerate(labels)}
    state = Frame((), NO_ROWS, (POSITION,) * result.index.nlevels)
    if index is not None and (kinds[type(index)] is not INDEX or mark_of(index) is None):
        state = state.with_index(_labels_given(index, result.index.nlevels))
    elif index is not None:
        state = state_of(index)
    if result.ndim == 1 or not isinstance(data, Mapping) or options.get("orient", "columns") != "columns":
        values = _shared(NULL if data is None else operand(data, True), len(labels))
        is_labelled = isinstance(data, Mapping) or type(result.index).__name__ != "RangeIndex"
        state = (
            state.with_index(values[:1] * result.index.nlevels) if index is None and is_labelled and values else state
        )
        return state.with_values(values)
    series = [state_of(part) for part in data.values() if kinds[type(part)] is SERIES]
    if series and index is None:
        rows = rows_of([series[0].rows, *(alignment(series[0], other, "outer") for other in series[1:])])
        state = Frame((), rows, tuple(map(one_of, zip(*(part.index for part in series)))), series[0].order)
    return state.with_values(aligned(state, data.get(label), True) for label in labels)


def to_frame(result: Any, series: Any, /, *_: Any, **__: Any) -> Frame:
    return state_of(series)


def about_columns(result: Any, /, *_: Any, **__: Any) -> Frame | None:
    """The types or the sizes of the columns, which are no data."""
    return Frame((PARAMETER,), NO_ROWS, (STRING,) * result.index.nlevels) if kinds[type(result)] else None


def set_index(result: Any, frame: Any, keys: Any, *_: Any, append: bool = False, **__: Any) -> Frame:
    state = state_of(frame)
    index = list(state.index) if append else []
    for key in keys if isinstance(keys, list) else [keys]:
        is_label = not isinstance(key, list) and not getattr(key, "ndim", False)
        index += [column(frame, key)] if is_label else _labels_given(key, getattr(key, "nlevels", 1))
    return Frame(tuple(by_label(frame, labels_of(result))), state.rows, tuple(index), state.order)


def reset_index(_result: Any, frame: Any, level: Any = None, *_: Any, drop: bool = False, **__: Any) -> Frame:
    state = state_of(frame)
    moved = sorted(levels(frame, level)) if level is not None else range(len(state.index))
    index = [value for at, value in enumerate(state.index) if at not in moved] or [state.position()]
    values = [] if drop else [state.index[at] for at in moved]
    return Frame((*values, *state.values), state.rows, tuple(index), state.order)


def axis_set(_result: Any, frame: Any, axis: int, labels: Any) -> None:
    """`frame.index = labels`. Here pandas counts a frame's axes from its columns."""
    state = mark_of(frame)
    if state is not None and axis == frame.ndim - 1:
        attach(frame, state.with_index(_labels_given(labels, frame.index.nlevels)))


def set_axis(result: Any, frame: Any, labels: Any, axis: Any = 0, **_: Any) -> Frame:
    state = state_of(frame)
    return state if is_columns(axis) else state.with_index(_labels_given(labels, result.index.nlevels))


def renamed(_result: Any, frame: Any, mapper: Any = None, index: Any = None, axis: Any = 0, **_: Any) -> Frame:
    state = state_of(frame)
    how = index if mapper is None or is_columns(axis) else mapper
    if not (callable(how) or isinstance(how, Mapping) or kinds[type(how)]):
        return state
    return state.with_index(
        python(how, value) if callable(how) else call("LOOKUP", value, operand(how)) for value in state.index
    )


def levels_moved(result: Any, frame: Any, /, *arguments: Any, **options: Any) -> Frame:
    """`droplevel`, `swaplevel` and `reorder_levels`."""
    state = state_of(frame)
    names = list(frame.index.names)
    if frame.ndim == 2 and (is_columns(options.get("axis")) or result.columns.nlevels != frame.columns.nlevels):
        return state
    if len(set(names)) < len(names):
        raise Unfollowed
    return state.with_index(state.index[names.index(name)] for name in result.index.names)


def index_changed(name: str) -> Rule:
    def rule(_result: Any, frame: Any, /, *_: Any, **options: Any) -> Frame:
        state = state_of(frame)
        return (
            state
            if is_columns(options.get("axis"))
            else state.with_index(function(name, value) for value in state.index)
        )

    return rule


def _keys(frame: Any, on: Any, is_index: bool) -> list[tuple[Any, Value]]:
    """The keys of one side of a merge, each with its label if it has one."""
    state = state_of(frame)
    if is_index:
        return [(None, value) for value in state.index]
    keys = list(on) if isinstance(on, (list, tuple)) or kinds[type(on)] is INDEX else [on]
    return [(None, operand(key)) if getattr(key, "ndim", False) else (key, column(frame, key)) for key in keys]


def _merged_key(how: str, left: Value, right: Value) -> Value:
    if how == "outer" and left is not right:
        return call("COALESCE", left, right)
    return left if how.startswith("left") else right if how.startswith("right") else one_of([left, right])


def merge(
    result: Any,
    left: Any,
    right: Any,
    how: str = "inner",
    on: Any = None,
    left_on: Any = None,
    right_on: Any = None,
    left_index: bool = False,
    right_index: bool = False,
    sort: bool = False,
    suffixes: Any = ("_x", "_y"),
    *_: Any,
    nearest: list[Any] | None = None,
    **options: Any,
) -> Frame:
    """For `merge_asof`, `nearest` has each side's keys that must be equal. The others need only be near."""
    left_state, right_state = state_of(left), state_of(right)
    left_labels, right_labels = labels_of(left), labels_of(right)
    if on is None and left_on is None and not left_index and how != "cross":
        on = [label for label in left_labels if label in right_labels]
    pairs = []
    if how != "cross":
        left_keys = _keys(left, left_on if on is None else on, left_index)
        pairs = list(zip(left_keys, _keys(right, right_on if on is None else on, right_index)))
    tests = [Value("{0} = {1}" if nearest is None else "NEAREST({0}, {1})", (a, b)) for (_, a), (_, b) in pairs]
    if nearest and nearest[0] is not None:
        exact = list(zip(_keys(left, nearest[0], False), _keys(right, nearest[1], False)))
        tests += [Value("{0} = {1}", (a, b)) for (_, a), (_, b) in exact]
        pairs += exact
    keys = [_merged_key(how, a, b) for (_, a), (_, b) in pairs]
    shared = {a[0]: key for (a, b), key in zip(pairs, keys) if a[0] is not None and (a[0] == b[0] or b[0] is None)}
    shared.update({b[0]: key for (a, b), key in zip(pairs, keys) if a[0] is None and b[0] is not None})
    same_named = {a[0] for a, b in pairs if a[0] is not None and a[0] == b[0]}
    overlap = set(left_labels) & set(right_labels) - same_named
    found: dict[Any, list[Value]] = {}
    for labels, state, suffix in (left_labels, left_state, suffixes[0]), (right_labels, right_state, suffixes[1]):
        for label, value in zip(labels, state.values):
            if label in overlap:
                found.setdefault(f"{label}{suffix}" if suffix else label, []).append(value)
            elif label not in shared:
                found.setdefault(label, []).append(value)
    values = []
    for label in labels_of(result):
        if found.get(label):
            values.append(found[label].pop(0))
        elif label in shared:
            values.append(shared[label])
        elif label == (options.get("indicator") if isinstance(options.get("indicator"), str) else "_merge"):
            values.append(chosen(all_of(tests), STRING, STRING))
        else:
            values.append(keys[int(label.removeprefix("key_"))])
    rows = joined(how.partition("_")[0], all_of(tests), left_state.rows, right_state.rows)
    if left_index and right_index:
        index = (
            keys
            if len(keys) == result.index.nlevels
            else [one_of([*left_state.index, *right_state.index])] * result.index.nlevels
        )
    elif left_index or right_index:
        index = list((right_state if left_index else left_state).index)
    else:
        index = [shared.get(name, POSITION) for name in result.index.names]
    merged = Frame(tuple(values), rows, tuple(index), left_state.order)
    return Frame(merged.values, rows, merged.index, merged.deciding_order())


def merge_asof(result: Any, left: Any, right: Any, on: Any = None, by: Any = None, **options: Any) -> Frame:
    nearest = [options.pop("left_by", by), options.pop("right_by", by)]
    return merge(result, left, right, "left", on, nearest=nearest, **options)


def join(
    result: Any,
    frame: Any,
    other: Any,
    on: Any = None,
    how: str = "left",
    lsuffix: str = "",
    rsuffix: str = "",
    *_: Any,
    **__: Any,
) -> Frame:
    if isinstance(other, (list, tuple)):
        return concat(result, [frame, *other], axis=1, join=how)
    is_keyed = how != "cross"
    return merge(
        result, frame, other, how, None, on, None, on is None and is_keyed, is_keyed, False, (lsuffix, rsuffix)
    )


def concat(result: Any, objs: Any, axis: Any = 0, join: str = "outer", **options: Any) -> Frame:
    frames = [part for part in (objs.values() if isinstance(objs, Mapping) else objs) if part is not None]
    if isinstance(objs, Mapping) and options.get("keys") is not None:
        frames = [objs[key] for key in options["keys"]]
    states = [state_of(part) for part in frames]
    index = [one_of(values, "UNION_ALL") for values in zip(*(state.index for state in states))]
    if is_columns(axis):
        rows = rows_of([states[0].rows, *(alignment(states[0], other, join) for other in states[1:])])
        return Frame(tuple(value for state in states for value in state.values), rows, tuple(index), states[0].order)
    columns: list[Any] = [state.values for state in states]
    if result.ndim == 2:
        labels = labels_of(result)
        columns = [by_label(part, labels) for part in frames]
        if any(part.ndim == 1 and part.name not in labels for part in frames):
            raise Unfollowed
    values = [one_of((value for value in arms if value is not NULL), "UNION_ALL") for arms in zip(*columns)]
    keys = [operand(options.get("keys") or STRING.text)] * (result.index.nlevels - len(index))
    state = Frame(tuple(values), rows_of(state.rows for state in states), (*keys, *index))
    return renumbered(Frame(state.values, state.rows, state.index, state.deciding_order()), options)


def _is_one(values: list[Value]) -> Value:
    """That some columns have the values which a new column is named after."""
    return equal(values, [STRING] * len(values))


def _grouping_keys(frame: Any, keys: Any) -> list[Value]:
    parts = list(keys) if isinstance(keys, (list, tuple)) else [] if keys is None else [keys]
    found = []
    for key in parts:
        if hasattr(key, "freq") and hasattr(key, "key"):
            found.append(
                function("date_trunc", state_of(frame).index[0] if key.key is None else column(frame, key.key))
            )
        else:
            found.append(aligned(state_of(frame), key) if getattr(key, "ndim", False) else column(frame, key))
    return found


def _parts(label: Any) -> tuple[Any, ...]:
    return label if isinstance(label, tuple) else (label,)


def pivot_table(
    result: Any,
    data: Any,
    values: Any = None,
    index: Any = None,
    columns: Any = None,
    aggfunc: Any = "mean",
    fill_value: Any = None,
    margins: bool = False,
    dropna: bool = True,
    *_: Any,
    **__: Any,
) -> Frame:
    state = state_of(data)
    keys, spread = _grouping_keys(data, index), _grouping_keys(data, columns)
    if not keys:
        raise Unfollowed
    is_single = values is not None and not isinstance(values, (list, tuple)) and not getattr(values, "ndim", False)
    cells, sources = [], []
    for label in labels_of(result):
        parts = list(_parts(label))
        plans = aggfunc
        if isinstance(aggfunc, list):
            name = parts.pop(0)
            plans = [how for how in aggfunc if name in (how, getattr(how, "__name__", None))] or aggfunc
        name = values if is_single else parts[0]
        plans = listed(plans[name] if isinstance(plans, dict) else plans)
        source = COUNT if plans == ["size"] else column(data, name)
        sources.append(source)
        taken = chosen(_is_one(spread), PARAMETER if source is COUNT else source) if spread else source
        cell = one_of(reduced_by("count" if source is COUNT else how, taken, state) for how in plans)
        cells.append(cell if fill_value is None else function("fillna", cell, operand(fill_value)))
    if dropna:
        # A row in which every cell is empty is left out.
        has_value = all_of([function("notna", value) for value in dict.fromkeys(sources)], "OR")
        state = state.filtered(all_of([has_value, *(function("notna", value) for value in spread)]))
    return Frame(tuple(cells), grouped(state.rows, keys), tuple(keys), tuple((key, False) for key in keys))


def pivot(result: Any, data: Any, *, columns: Any, index: Any = None, values: Any = None) -> Frame:
    state = state_of(data)
    is_given = [thing is not None and "NoDefault" not in type(thing).__name__ for thing in (index, values)]
    keys = _grouping_keys(data, index) if is_given[0] else list(state.index)
    test = _is_one(_grouping_keys(data, columns))
    is_single = is_given[1] and not isinstance(values, list) and not getattr(values, "ndim", False)
    sources = [column(data, values if is_single else label[0]) for label in labels_of(result)]
    cells = [aggregate("first", [chosen(test, source)]) for source in sources]
    return Frame(tuple(cells), grouped(state.rows, keys), tuple(keys))


def crosstab(result: Any, index: Any, columns: Any, values: Any = None, *_: Any, **options: Any) -> Frame:
    keys, spread = ([operand(part) for part in (side if type(side) is list else [side])] for side in (index, columns))
    taken = chosen(_is_one(spread), PARAMETER if values is None else operand(values))
    state = Frame((), grouped(NO_ROWS, keys), tuple(keys))
    if isinstance(options.get("aggfunc"), (list, dict)):
        raise Unfollowed
    return state.with_values([reduced_by(options.get("aggfunc") or "count", taken, state)] * len(labels_of(result)))


def unstack(result: Any, frame: Any, level: Any = -1, fill_value: Any = None, **_: Any) -> Frame:
    state = state_of(frame)
    moved = levels(frame, level)
    keys = [value for at, value in enumerate(state.index) if at not in moved]
    if not keys:
        raise Unfollowed
    test = _is_one([state.index[at] for at in moved])
    sources = list(state.values) * len(labels_of(result))
    if frame.ndim == 2:
        depth = frame.columns.nlevels
        sources = [column(frame, label[0] if depth == 1 else label[:depth]) for label in labels_of(result)]
    cells = [aggregate("first", [chosen(test, source)]) for source in sources]
    if fill_value is not None:
        cells = [function("fillna", cell, operand(fill_value)) for cell in cells]
    return Frame(tuple(cells), grouped(state.rows, keys), tuple(keys))


def stack(result: Any, frame: Any, level: Any = -1, *_: Any, **__: Any) -> Frame:
    state = state_of(frame)
    if result.ndim == 1:
        values = [one_of(state.values, "UNION_ALL")]
    else:
        names, depth = list(frame.columns.names), frame.columns.nlevels
        moved = [names.index(one) if one in names else one % depth for one in listed(level)]
        left = [tuple(part for at, part in enumerate(label) if at not in moved) for label in labels_of(frame)]
        arms = [
            [value for rest, value in zip(left, state.values) if rest == _parts(label)] for label in labels_of(result)
        ]
        values = [one_of(arm, "UNION_ALL") for arm in arms]
    stacked = Frame(tuple(values), state.rows, (*state.index, *[STRING] * (result.index.nlevels - len(state.index))))
    # Before pandas 3, it leaves out the rows that are empty.
    drops_nulls = sys.modules["pandas"].__version__ < "3"
    return stacked.filtered(all_of([function("notna", value) for value in values], "OR")) if drops_nulls else stacked


def transposed(result: Any, frame: Any, /, *_: Any, **__: Any) -> Frame:
    state = state_of(frame)
    if frame.ndim == 1:
        return state
    if state.cells is not None:
        return Frame(tuple(state.cells[label] for label in labels_of(result)), state.rows, (STRING,))
    cell = chosen(_is_one(list(state.index)), one_of(state.values, "UNION_ALL"))
    return Frame((cell,) * len(result.columns), state.rows, (STRING,) * result.index.nlevels)


def melt(result: Any, frame: Any, id_vars: Any = None, value_vars: Any = None, *_: Any, **options: Any) -> Frame:
    state = state_of(frame)
    if frame.columns.nlevels > 1:
        raise Unfollowed
    kept, melted = (list(side) if isinstance(side, tuple) else listed(side) for side in (id_vars, value_vars))
    melted = [label for label in melted or labels_of(frame) if label not in kept]
    values = [
        *(column(frame, label) for label in kept),
        STRING,
        one_of((column(frame, label) for label in melted), "UNION_ALL"),
    ]
    return Frame(tuple(values), state.rows, (POSITION,) if options.get("ignore_index", True) else state.index)


def explode(_result: Any, frame: Any, column: Any = None, ignore_index: bool = False) -> Frame:
    state = state_of(frame)
    positions = (
        [0] if frame.ndim == 1 else [at for label in listed(column) for at in positions_of(frame.columns, label)]
    )
    return renumbered(state.exploded(positions), {"ignore_index": ignore_index or (frame.ndim == 1 and column is True)})


def get_dummies(result: Any, data: Any, prefix: Any = None, prefix_sep: Any = "_", *_: Any, **options: Any) -> Frame:
    if not kinds[type(data)]:
        raise Unfollowed
    state = state_of(data)
    if data.ndim == 1:
        return state.with_values([_is_one(list(state.values))] * len(result.columns))
    labels = labels_of(result)
    encoded = listed(options.get("columns")) or [label for label in labels_of(data) if label not in labels]
    if isinstance(prefix, dict):
        prefix = [prefix[label] for label in encoded]
    prefixes = prefix if isinstance(prefix, list) else encoded if prefix is None else [prefix] * len(encoded)
    plain = len(data.columns) - len(encoded)
    values = by_label(data, labels[:plain])
    for label in labels[plain:]:
        fitting = [
            (len(str(start)), name)
            for start, name in zip(prefixes, encoded)
            if label.startswith(f"{start}{prefix_sep}")
        ]
        sources = [column(data, name) for length, name in fitting if length == max(fitting)[0]]
        if len(sources) != 1:
            raise Unfollowed
        values.append(_is_one(sources))
    return state.with_values(values)


def to_dict(result: Any, series: Any, /, *_: Any, **__: Any) -> None:
    state = state_of(series)
    leave(state.carrying(call("PAIRS_OF", *state.index, *state.values)), result if series.ndim == 1 else None)


def aligned_pair(
    result: Any, left: Any, other: Any, join: str = "outer", axis: Any = None, *_: Any, **options: Any
) -> None:
    """`left.align(other)`."""
    if options.get("fill_value") is not None or options.get("method"):
        raise Unfollowed
    for part, frame, second in (result[0], left, other), (result[1], other, left):
        state = state_of(frame)
        values = by_label(frame, labels_of(part)) if frame.ndim == 2 else state.values
        index = [beside(state, state_of(second), value) for value in state.index]
        rows = state.rows if is_columns(axis) else rows_of([state.rows, alignment(state, state_of(second), join)])
        attach(part, Frame(tuple(values), rows, tuple(index)))
