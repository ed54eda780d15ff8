"""pandas: `groupby`, `resample` and windows."""

from __future__ import annotations

from collections.abc import Callable

from .calls import Unfollowed, could_read
from .functions import AGGREGATES, RUNNING, aggregate, ranked, running, sql_name
from .operands import leave, operand
from .pandas_compute import python, reduced_by
from .pandas_select import aligned, by_label, column, is_columns, levels, listed
from .states import SERIES, attach, kinds, labels_of, mark, mark_of, state_of, untraced
from .values import COUNT, PARAMETER, POSITION, Frame, Value, call, equal, grouped, one_of, windowed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .calls import Rule
    from .values import Order


class Groups:
    """How a grouping or a window divides its frame. That frame is its `obj`, and may still gain columns."""

    def __init__(self, keys: list[Value], names: list[Any], bounds: str | None = None, order: Order = ()) -> None:
        self.keys, self.names = keys, names
        # Only a window has bounds, and it may go by the order of a column.
        self.bounds, self.order = bounds, order

    def __reduce__(self) -> Any:
        return type(None), ()

    def whole(self, grouping: Any) -> Frame:
        """All that one of its methods could read."""
        state = state_of(grouping.obj)
        selection = getattr(grouping, "_selection", None)
        values = (
            state.values if selection is None or grouping.obj.ndim == 1 else by_label(grouping.obj, listed(selection))
        )
        return Frame((*values, *self.keys), grouped(state.rows, self.keys), state.index)


def _groups_of(grouping: Any) -> Groups:
    groups: Groups | None = mark_of(grouping)
    if groups is None:
        raise Unfollowed
    return groups


def _key(frame: Any, by: Any) -> tuple[Value, Any]:
    """One key of a grouping, and its name."""
    state = state_of(frame)
    if type(by).__name__ in ("Grouper", "TimeGrouper"):
        at = levels(frame, by.level or 0)[0]
        value, name = (
            (column(frame, by.key), by.key) if by.key is not None else (state.index[at], frame.index.names[at])
        )
        return (value if by.freq is None else Value("DATE_TRUNC('?', {0})", (value,))), name
    if callable(by):
        return python(by, *state.index), None
    if isinstance(by, dict):
        return call("LOOKUP", *state.index, operand(by)), None
    if isinstance(by, list) or getattr(by, "ndim", False):
        return aligned(state, by), getattr(by, "name", None)
    return column(frame, by), by


def _take_over(result: Any, frame: Any, groups: Groups) -> None:
    """A grouping by time holds a sorted copy of its frame."""
    mark(result, groups)
    if result.obj is not frame:
        state = state_of(frame)
        values = by_label(frame, labels_of(result.obj)) if frame.ndim == 2 else state.values
        attach(result.obj, state.with_values(values))


def group_by(result: Any, frame: Any, by: Any = None, *more: Any, **options: Any) -> None:
    if is_columns(options.get("axis")) or more:
        return
    state = state_of(frame)
    if by is None:
        pairs = [(state.index[at], frame.index.names[at]) for at in levels(frame, options.get("level"))]
    else:
        try:
            pairs = [_key(frame, part) for part in (by if isinstance(by, list) else [by])]
        except KeyError:
            pairs = [(operand(by), None)]
    _take_over(result, frame, Groups([value for value, _ in pairs], [name for _, name in pairs]))


def _frame_and_groups(owner: Any) -> tuple[Any, Groups]:
    return (owner, Groups([], [])) if kinds[type(owner)] else (owner.obj, _groups_of(owner))


def resampled(result: Any, owner: Any, /, *_: Any, on: Any = None, level: Any = None, **__: Any) -> None:
    frame, outer = _frame_and_groups(owner)
    at = levels(frame, level or 0)[0]
    time, name = (column(frame, on), on) if on is not None else (state_of(frame).index[at], frame.index.names[at])
    _take_over(result, frame, Groups([*outer.keys, Value("DATE_TRUNC('?', {0})", (time,))], [*outer.names, name]))


def window(name: str) -> Rule:
    def rule(result: Any, owner: Any, window: Any = None, *_: Any, **options: Any) -> None:
        if is_columns(options.get("axis")) or options.get("method") == "table" or options.get("times") is not None:
            return
        frame, outer = _frame_and_groups(owner)
        bounds, order = "ROWS UNBOUNDED PRECEDING", state_of(frame).order
        if name == "rolling":
            is_count = isinstance(window, int)
            bounds = f"{'ROWS' if is_count else 'RANGE'} BETWEEN ? PRECEDING AND CURRENT ROW"
            if options.get("center"):
                bounds = bounds.replace("CURRENT ROW", "? FOLLOWING")
            if not is_count:
                on = options.get("on")
                order = ((column(frame, on) if on is not None else state_of(frame).index[0], False),)
        _take_over(result, frame, Groups(outer.keys, outer.names, bounds, order))

    return rule


def selected(result: Any, grouping: Any, _key: Any) -> None:
    """`grouping[columns]`."""
    groups = mark_of(grouping)
    if groups is not None:
        _take_over(result, grouping.obj, groups)


def _source(grouping: Any, label: Any) -> Value:
    """The column that a result's column of this label is computed from."""
    frame = grouping.obj
    if frame.ndim == 1:
        return state_of(frame).values[0]
    selection = getattr(grouping, "_selection", None)
    if selection is not None and len(listed(selection)) == 1:
        label = listed(selection)[0]
    if label not in frame.columns:
        raise Unfollowed
    return column(frame, label)


def _leading_keys(result: Any, groups: Groups) -> list[Value]:
    """The keys that are the first columns, as they are with `as_index=False`."""
    if result.ndim == 1 or type(result.index).__name__ != "RangeIndex" or result.index.name is not None:
        return []
    labels = [label[0] if result.columns.nlevels > 1 else label for label in labels_of(result)]
    keys: list[Value] = []
    for at, (key, name) in enumerate(zip(groups.keys, groups.names)):
        if labels[len(keys) :][:1] in (
            [name],
            ["index" if name is None else name],
            [f"level_{at}" if name is None else name],
        ):
            keys.append(key)
    return keys


def _summary(result: Any, grouping: Any, values_for: Callable[[list[Any]], list[Value]]) -> Frame:
    """One row for each group. `values_for` is given the labels of the columns that are no keys."""
    groups, state = _groups_of(grouping), state_of(grouping.obj)
    if groups.bounds is not None:
        raise Unfollowed
    leading = _leading_keys(result, groups)
    values = values_for(labels_of(result)[len(leading) :])
    index = [POSITION] if leading else [*groups.keys, *[PARAMETER] * (result.index.nlevels - len(groups.keys))]
    order = tuple((key, False) for key in groups.keys) if getattr(grouping, "sort", True) else ()
    return Frame((*leading, *values), grouped(state.rows, groups.keys), tuple(index), order)


def _over_window(result: Any, grouping: Any, plans: list[tuple[Any, Any]], others: list[Value]) -> Frame:
    """`plans` has the label of the source and the function, for each column of a window's result."""
    groups, state = _groups_of(grouping), state_of(grouping.obj)
    prefix = "EWM_" if "Exponential" in type(grouping).__name__ else ""
    values = []
    for label, how in plans:
        value = _source(grouping, label)
        if result.ndim == 2 and label == getattr(grouping, "on", None) and label is not None:
            values.append(value)
        elif isinstance(how, str):
            is_known = how in AGGREGATES and not prefix
            function = aggregate(how, [value, *others]) if is_known else call(sql_name(prefix + how), value, *others)
            values.append(windowed(function, groups.keys, groups.order, groups.bounds or ""))
        else:
            values.append(
                python(how, windowed(aggregate("list", [value]), groups.keys, groups.order, groups.bounds or ""))
            )
    index = [*groups.keys, *state.index][-result.index.nlevels :]
    if groups.keys and getattr(grouping, "on", None) is not None and result.index.names[-1] == grouping.on:
        index[-1] = groups.order[0][0] if groups.order else column(grouping.obj, grouping.on)
    return Frame(tuple(values), grouped(state.rows, groups.keys), tuple(index), state.order)


def reduction(name: str) -> Rule:
    def rule(result: Any, grouping: Any, /, *arguments: Any, **options: Any) -> Frame:
        state = state_of(grouping.obj)
        if _groups_of(grouping).bounds is not None:
            other = options.get("other", arguments[0] if arguments else None)
            if name in ("corr", "cov") and kinds[type(other)] is not SERIES:
                raise Unfollowed
            others = [aligned(state, other)] if name in ("corr", "cov") else []
            return _over_window(result, grouping, [(label, name) for label in labels_of(result)], others)
        if name in ("corr", "cov"):
            raise Unfollowed
        if name == "size":
            return _summary(result, grouping, lambda labels: [COUNT] * len(labels))
        return _summary(
            result, grouping, lambda labels: [reduced_by(name, _source(grouping, label), state) for label in labels]
        )

    return rule


def described(result: Any, grouping: Any, /, *_: Any, **__: Any) -> Frame:
    def values_for(labels: list[Any]) -> list[Value]:
        sources = [_source(grouping, label[0] if isinstance(label, tuple) else label) for label in labels]
        return [call("DESCRIBE_OF", aggregate("list", [source])) for source in sources]

    return _summary(result, grouping, values_for)


def _plans(grouping: Any, func: Any, named: dict[str, Any], labels: list[Any]) -> list[tuple[Any, Any]]:
    """For each column of an aggregation, the label of its source and its function."""
    if func is None:
        pairs = [(how.column, how.aggfunc) if hasattr(how, "aggfunc") else how for how in named.values()]
        return [tuple(how) if isinstance(how, (tuple, list)) else (None, how) for how in pairs]
    if isinstance(func, dict):
        plans = [(label, how) for label, several in func.items() for how in _functions(several)]
    elif isinstance(func, (list, tuple, set)):
        functions = _functions(func)
        sources = [
            (label[0] if len(label) == 2 else label[:-1]) if isinstance(label, tuple) else None for label in labels
        ]
        plans = [(source, functions[at % len(functions)]) for at, source in enumerate(sources)]
    else:
        plans = [(label, func) for label in labels]
    return plans


def _functions(several: Any) -> list[Any]:
    """A function in a list may come with its name."""
    listed_functions = list(several) if isinstance(several, (list, tuple, set)) else [several]
    return [how[1] if isinstance(how, tuple) else how for how in listed_functions]


def aggregated(result: Any, grouping: Any, func: Any = None, *more: Any, **named: Any) -> Frame:
    state = state_of(grouping.obj)
    if isinstance(func, str) and (func in RUNNING or func not in AGGREGATES):
        raise Unfollowed
    if more or (func is not None and any(map(_holds_data, named.values()))):
        raise Unfollowed
    if _groups_of(grouping).bounds is not None:
        return _over_window(result, grouping, _plans(grouping, func, named, labels_of(result)), [])

    def values_for(labels: list[Any]) -> list[Value]:
        plans = _plans(grouping, func, named, labels)
        return [reduced_by(how, _source(grouping, label), state) for label, how in plans]

    return _summary(result, grouping, values_for)


def _holds_data(thing: Any) -> bool:
    return bool(operand(thing).inputs)


def _each_row(result: Any, grouping: Any, compute: Callable[[Value], Value]) -> Frame:
    return state_of(grouping.obj).with_values(compute(_source(grouping, label)) for label in labels_of(result))


def transformed(result: Any, grouping: Any, func: Any, *more: Any, **options: Any) -> Frame:
    groups, state = _groups_of(grouping), state_of(grouping.obj)
    if isinstance(func, str) and func not in AGGREGATES:
        if func not in (*RUNNING, "rank", "cumcount", "ngroup"):
            raise Unfollowed
        return along_rows(func)(result, grouping, *more, **options) or state
    if any(map(_holds_data, [*more, *options.values()])):
        raise Unfollowed

    def compute(value: Value) -> Value:
        if not isinstance(func, str):
            return python(func, windowed(aggregate("list", [value]), groups.keys, state.order))
        inputs = [one_of(state.index), value] if func in ("idxmax", "idxmin") else [value]
        return windowed(aggregate(func, inputs), groups.keys, state.order if func in ("first", "last") else ())

    return _each_row(result, grouping, compute)


def along_rows(name: str) -> Rule:
    def rule(result: Any, grouping: Any, /, *arguments: Any, **options: Any) -> Frame:
        groups, state = _groups_of(grouping), state_of(grouping.obj)
        if groups.bounds is not None or "Resampler" in type(grouping).__name__:
            return reduction(name)(result, grouping, *arguments, **options) or state
        if name == "cumcount":
            return state.with_values([Value("{0} - 1", (state.position(groups.keys),))])
        if name == "ngroup":
            return state.with_values([windowed(call("DENSE_RANK"), (), tuple((key, False) for key in groups.keys))])
        if name == "rank":
            return _each_row(
                result, grouping, lambda value: ranked(value, groups.keys, not options.get("ascending", True))
            )
        if options.get("freq") is not None:
            raise Unfollowed
        given = [*arguments, *(options[key] for key in ("periods", "fill_value") if key in options)]
        others = [] if name.startswith("cum") else [operand(thing) for thing in given]
        return _each_row(result, grouping, lambda value: running(name, [value, *others], groups.keys, state.order))

    return rule


def _own_columns(result: Any, grouping: Any) -> Frame:
    return _each_row(result, grouping, lambda value: value)


def first_rows(result: Any, grouping: Any, n: Any = None, *_: Any, **options: Any) -> Frame:
    """`head`, `tail` and `sample`."""
    if options.get("weights") is not None:
        raise Unfollowed
    return _own_columns(result, grouping).limited(PARAMETER if n is None else operand(n), _groups_of(grouping).keys)


def nth_rows(result: Any, selector: Any, /, *arguments: Any, **options: Any) -> Frame:
    if arguments[1:] or options.get("dropna"):
        raise Unfollowed
    return first_rows(result, selector.groupby_object)


def top(descends: bool) -> Rule:
    def rule(result: Any, grouping: Any, n: Any = 5, *_: Any, **__: Any) -> Frame:
        groups, state = _groups_of(grouping), state_of(grouping.obj)
        taken = state.sorted_by(((state.values[0], descends),)).limited(operand(n), groups.keys)
        return taken.with_index([*groups.keys, *state.index][-result.index.nlevels :])

    return rule


def one_group(result: Any, grouping: Any, name: Any = None) -> Frame:
    keys = _groups_of(grouping).keys
    return _own_columns(result, grouping).filtered(equal(keys, [operand(name)]))


def each_group(grouping: Any) -> Callable[[Any], None]:
    groups = mark_of(grouping)
    if groups is None:
        return lambda _: None
    keys = groups.keys
    leave(state_of(grouping.obj).carrying(one_of(keys)))
    condition = equal(keys, [PARAMETER] * len(keys))
    return lambda item: attach(item[1], _own_columns(item[1], grouping).filtered(condition))


def value_counts(result: Any, grouping: Any, subset: Any = None, *_: Any, **__: Any) -> Frame:
    groups, frame = _groups_of(grouping), grouping.obj
    names = result.index.names if result.ndim == 1 else labels_of(result)[:-1]
    keys = [*groups.keys, *(_source(grouping, name) for name in names[len(groups.keys) :])]
    rows = grouped(state_of(frame).rows, keys)
    return Frame((COUNT,), rows, tuple(keys)) if result.ndim == 1 else Frame((*keys, COUNT), rows, (POSITION,))


def _of_function(grouping: Any, func: Any, more: list[Any], title: str) -> Value:
    """What a function gives for a whole group."""
    groups, state = _groups_of(grouping), state_of(grouping.obj)
    if grouping.obj.ndim == 1 and not any(map(_holds_data, more)):
        return reduced_by(func, state.values[0], state)
    atoms, _ = could_read([groups.whole(grouping), func, *more])
    return untraced(atoms, title, "a function of whole groups is taken to read all of their columns")


def filtered(result: Any, grouping: Any, func: Any, *more: Any, **options: Any) -> Frame:
    groups = _groups_of(grouping)
    test = _of_function(grouping, func, [*more, *options.values()], "GroupBy.filter")
    return _own_columns(result, grouping).filtered(windowed(call("GROUP_PASSES", test), groups.keys))


def applied(result: Any, grouping: Any, func: Any, *more: Any, **options: Any) -> Frame:
    groups, state = _groups_of(grouping), state_of(grouping.obj)
    if groups.bounds is not None or "Resampler" in type(grouping).__name__ or isinstance(func, str):
        return aggregated(result, grouping, func, *more, **options)
    value = _of_function(grouping, func, [*more, *options.values()], "GroupBy.apply")
    has_keys = list(result.index.names[: len(groups.keys)]) == groups.names
    leading = [] if has_keys else _leading_keys(result, groups)[: len(labels_of(result)) - 1]
    rows = grouped(state.rows, groups.keys)
    if has_keys and result.index.nlevels == len(groups.keys) and result.index.is_unique:
        return Frame((value,) * len(labels_of(result)), rows, tuple(groups.keys))
    # The function has chosen rows, and has given them labels of its own or those that they had.
    label = one_of([*state.index, value])
    index = [*(groups.keys if has_keys else ()), *[label] * result.index.nlevels][: result.index.nlevels]
    if not has_keys and result.index.equals(grouping.obj.index):
        index = list(state.index)
    values = [*leading, *[value] * (len(labels_of(result)) - len(leading))]
    return Frame(tuple(values), rows, tuple(index)).filtered(value)
