"""polars: the methods of frames, eager and lazy, and of series."""

from __future__ import annotations

from collections.abc import Callable

from .calls import Unfollowed
from .functions import AGGREGATES, OPERATORS, aggregate, cast, function, sql_name
from .operands import applied, operand, under_branches
from .polars_expressions import Context, flattened, is_expression, part_of
from .states import (
    POLARS_SERIES,
    attach,
    converted,
    kinds,
    labels_of,
    mark_of,
    state_of,
    untraced,
)
from .values import (
    COUNT,
    NO_ROWS,
    NULL,
    PARAMETER,
    STRING,
    Frame,
    Value,
    all_of,
    atoms_of_all,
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


def context_of(frame: Any, keys: Any = None) -> Context:
    return Context(frame, state_of(frame), keys)


def _decided_by(state: Frame, context: Context) -> Frame:
    """The rows that expressions such as `unique` have left."""
    return state.filtered(call("KEEPS_ROW", *context.row_deciders)) if context.row_deciders else state


def _fitted(values: list[Value], count: int) -> list[Value]:
    """One expression gives several columns where it takes a struct apart."""
    if len(values) != count and len(values) != 1:
        raise Unfollowed
    return values if len(values) == count else values * count


def select(result: Any, frame: Any, /, *expressions: Any, **named: Any) -> Frame:
    context = context_of(frame)
    values = context.values(
        [*expressions, *([part] if isinstance(part, (list, tuple)) else part for part in named.values())]
    )
    if len(values) != len(labels_of(result)):
        given = [*flattened(expressions), *named.values()]
        values = [value for thing in given for value in _fitted(context.of_argument(thing), len(context.names(thing)))]
    return _decided_by(context.state.with_values(values), context)


def with_columns(result: Any, frame: Any, /, *expressions: Any, **named: Any) -> Frame:
    context = context_of(frame, ())
    new = {name: one_of(context.of_argument(thing)) for name, thing in named.items()}
    for thing in flattened(expressions):
        names = context.names(thing)
        new.update(zip(names, _fitted(context.of_argument(thing), len(names))))
    new = dict(zip(new, under_branches(list(new.values()))))
    return context.state.with_values([new.get(name) or context.columns[name] for name in labels_of(result)])


def filtered(keeps: bool) -> Rule:
    def rule(_result: Any, frame: Any, /, *predicates: Any, **constraints: Any) -> Frame:
        context = context_of(frame, ())
        is_mask = len(predicates) == 1 and type(predicates[0]) is list and type(next(iter(predicates[0]), None)) is bool
        tests = [operand(predicates[0])] if is_mask else context.values(predicates)
        tests += [equal([context.columns[name]], [operand(value)]) for name, value in constraints.items()]
        return context.state.filtered(all_of(tests) if keeps else function("not", all_of(tests)))

    return rule


def _sorted(frame: Any, by: Any, descending: Any) -> Frame:
    keys = context_of(frame, ()).values(by)
    directions = (
        descending
        if isinstance(descending, (list, tuple)) and len(descending) == len(keys)
        else [descending is True] * len(keys)
    )
    return state_of(frame).sorted_by(tuple(zip(keys, directions)))


def sort(_result: Any, frame: Any, by: Any, *more: Any, descending: Any = False, **_: Any) -> Frame:
    return _sorted(frame, [by, *more], descending)


def top(descends: bool) -> Rule:
    return lambda _, frame, k, *, by, reverse=False: _sorted(frame, [by], descends != (reverse is True)).limited(
        operand(k)
    )


def some_rows(_result: Any, frame: Any, /, *arguments: Any, **options: Any) -> Frame:
    """`head`, `slice`, `sample` and their kin."""
    context = context_of(frame, ())
    given = [thing for thing in (*arguments, *options.values()) if thing is not None]
    counts = [one_of(context.of_argument(thing)) if is_expression(thing) else operand(thing) for thing in given]
    return context.state.limited(
        counts[0] if len(counts) == 1 else function("rows_at", *counts) if atoms_of_all(counts) else PARAMETER
    )


def _subset(frame: Any, subset: Any) -> list[Value]:
    return list(state_of(frame).values) if subset is None else context_of(frame, ()).values([subset])


def unique(_result: Any, frame: Any, subset: Any = None, **_: Any) -> Frame:
    return state_of(frame).distinct(_subset(frame, subset))


def without(test: str) -> Rule:
    def rule(_result: Any, frame: Any, subset: Any = None) -> Frame:
        return state_of(frame).filtered(all_of([function(test, value) for value in _subset(frame, subset)]))

    return rule


def kept(result: Any, frame: Any, /, *_: Any, **__: Any) -> Frame:
    """Some of the columns, under their own names."""
    context = context_of(frame)
    return context.state.with_values([context.columns[name] for name in labels_of(result)])


def cast_columns(result: Any, frame: Any, /, *_: Any, **__: Any) -> Frame:
    state = state_of(frame)
    types = zip(frame.collect_schema().dtypes(), result.collect_schema().dtypes())
    return state.with_values(
        value if old == new else cast(value, str(new)) for value, (old, new) in zip(state.values, types)
    )


def each_column(name: str) -> Rule:
    """A method that does to each column what the expression of its name does."""

    def rule(_result: Any, frame: Any, /, *arguments: Any, **options: Any) -> Frame:
        context = context_of(frame)
        given = [thing for thing in (*arguments, *options.values()) if thing is not None]
        others = [one_of(context.of_argument(thing)) if is_expression(thing) else operand(thing) for thing in given]
        types = frame.collect_schema().dtypes()
        return context.state.with_values(
            value if name == "fill_nan" and not kind.is_float() else context.apply(name, [value, *others], {})
            for value, kind in zip(context.state.values, types)
        )

    return rule


def of_rows(name: str) -> Rule:
    """A series that is computed from all the columns."""
    return lambda _result, frame, /, *_, **__: state_of(frame).with_values([function(name, *state_of(frame).values)])


def operator(name: str, is_reflected: bool) -> Rule:
    text = OPERATORS[name].format("{1}", "{0}") if is_reflected else OPERATORS[name]

    def rule(result: Any, frame: Any, other: Any) -> Frame | None:
        if not kinds[type(result)]:
            return None
        state = state_of(frame)
        if kinds[type(other)]:
            second = state_of(other)
            others = second.values if second.rows is state.rows else tuple(map(second.carrying, second.values))
        else:
            others = (operand(other),)
        return state.with_values(
            [Value(text, (value, others[at % len(others)])) for at, value in enumerate(state.values)]
        )

    return rule


def _join(
    result: Any,
    frame: Any,
    other: Any,
    how: str,
    pairs: list[tuple[Any, Any]],
    tests: list[Value],
    options: dict[str, Any],
) -> Frame:
    """`pairs` has the keys whose columns are made one."""
    left, right = context_of(frame, ()), context_of(other, ())
    columns = dict(left.columns)
    for left_name, right_name in pairs:
        first, second = left.columns[left_name], right.columns[right_name]
        if how == "right":
            del columns[left_name]
        elif how in ("inner", "full"):
            columns[left_name] = one_of([first, second]) if how == "inner" else call("COALESCE", first, second)
    suffix = options.get("suffix", "_right")
    values = [
        columns.get(name) or right.columns.get(name) or right.columns[name.removesuffix(suffix)]
        for name in labels_of(result)
    ]
    return Frame(tuple(values), joined(how, all_of(tests), left.state.rows, right.state.rows))


def _join_keys(
    frame: Any, other: Any, left_on: Any, right_on: Any, text: str
) -> tuple[list[tuple[Any, Any]], list[Value]]:
    """The pairs of keys that are plain columns, and the test of each pair of keys."""
    if left_on is None:
        return [], []
    left, right = context_of(frame, ()), context_of(other, ())
    tests = [Value(text, pair) for pair in zip(left.values([left_on]), right.values([right_on]))]
    is_plain = all(isinstance(key, str) or key.meta.is_column() for key in flattened([left_on, right_on]))
    names = (
        [name for key in flattened([on]) for name in side.names(key)]
        for side, on in ((left, left_on), (right, right_on))
    )
    return list(zip(*names)) if is_plain else [], tests


def join(result: Any, frame: Any, other: Any, on: Any = None, how: str = "inner", **options: Any) -> Frame:
    sides = (on, on) if on is not None else (options.get("left_on"), options.get("right_on"))
    pairs, tests = _join_keys(frame, other, *sides, "{0} = {1}")
    coalesces = options.get("coalesce") if options.get("coalesce") is not None else how != "full"
    return _join(result, frame, other, how, pairs if coalesces else [], tests, options)


def join_asof(result: Any, frame: Any, other: Any, **options: Any) -> Frame:
    def sides(both: str, left: str, right: str) -> tuple[Any, Any]:
        given = options.get(both)
        return (given, given) if given is not None else (options.get(left), options.get(right))

    tests = _join_keys(frame, other, *sides("on", "left_on", "right_on"), "NEAREST({0}, {1})")[1]
    tests += _join_keys(frame, other, *sides("by", "by_left", "by_right"), "{0} = {1}")[1]
    return _join(result, frame, other, "left", [], tests, options)


def join_where(result: Any, frame: Any, other: Any, /, *predicates: Any, **options: Any) -> Frame:
    state = _join(result, frame, other, "inner", [], [], options)
    tests = Context(result, state, ()).values(predicates)
    return state.with_rows(joined("inner", all_of(tests), state_of(frame).rows, state_of(other).rows))


def pivot(result: Any, frame: Any, on: Any, *_: Any, index: Any = None, values: Any = None, **options: Any) -> Frame:
    context = context_of(frame)
    spread, keys, sources = (
        [name for key in flattened([part]) if key is not None for name in context.names(key)]
        for part in (on, index, values)
    )
    rest = [name for name in context.columns if name not in (*spread, *keys, *sources)]
    keys, sources = keys or rest, sources or rest
    how = options.get("aggregate_function") or "first"
    test = equal([context.columns[name] for name in spread], [STRING] * len(spread))
    cells = []
    for name in labels_of(result)[len(keys) :]:
        source = (
            sources[0] if len(sources) == 1 else max((source for source in sources if name.startswith(source)), key=len)
        )
        taken = chosen(test, context.columns[source])
        is_named = isinstance(how, str) and how in AGGREGATES
        cells.append(
            aggregate("count" if how == "len" else how, [taken])
            if is_named
            else call("AGGREGATE_OF", aggregate("list", [taken]))
        )
    key_values = [context.columns[name] for name in keys]
    return Frame((*key_values, *cells), grouped(context.state.rows, key_values))


def unpivot(result: Any, frame: Any, on: Any = None, **_: Any) -> Frame:
    context = context_of(frame)
    kept_names = labels_of(result)[:-2]
    melted = context.values([on]) if on is not None else []
    melted = melted or [value for name, value in context.columns.items() if name not in kept_names]
    return context.state.with_values(
        [*(context.columns[name] for name in kept_names), STRING, one_of(melted, "UNION_ALL")]
    )


def explode(_result: Any, frame: Any, /, *columns: Any, **options: Any) -> Frame:
    context = context_of(frame)
    names = [name for key in flattened([*columns, options.get("columns", [])]) for name in context.names(key)]
    return context.state.exploded([at for at, name in enumerate(context.columns) if name in names])


def unnest(result: Any, frame: Any, /, *_: Any, **__: Any) -> Frame:
    context, schema, labels = context_of(frame), frame.collect_schema(), set(labels_of(result))
    values: list[Value] = []
    for name, value in context.columns.items():
        fields = getattr(schema[name], "fields", None)
        is_kept = fields is None or (name in labels and result.collect_schema()[name] == schema[name])
        is_listed = value.text.startswith(f"{sql_name('struct')}(") and len(value.inputs) == len(fields or ())
        values += [value] if is_kept else value.inputs if is_listed else [part_of(value)] * len(fields or ())
    return context.state.with_values(values)


def with_row_index(_result: Any, frame: Any, /, *_: Any, **__: Any) -> Frame:
    state = state_of(frame)
    return state.with_values([state.position(), *state.values])


def to_dummies(result: Any, frame: Any, /, *_: Any, separator: str = "_", **__: Any) -> Frame:
    context = context_of(frame)
    values = []
    for name in labels_of(result):
        sources = [source for source in context.columns if name.startswith(source + separator)]
        values.append(context.columns.get(name) or equal([context.columns[max(sources, key=len)]], [STRING]))
    return context.state.with_values(values)


def concat(result: Any, items: Any, *_: Any, how: str = "vertical", **__: Any) -> Frame | None:
    if not kinds[type(result)]:
        return None
    parts = list(items)
    states = [state_of(part) for part in parts]
    rows = rows_of(state.rows for state in states)
    if how.startswith("horizontal"):
        return Frame(tuple(value for state in states for value in state.values), rows)
    if how.startswith("align"):
        raise Unfollowed
    if kinds[type(result)] is POLARS_SERIES:
        return Frame((one_of((state.values[0] for state in states), "UNION_ALL"),), rows)
    columns = [dict(zip(labels_of(part), state.values)) for part, state in zip(parts, states)]
    values = [one_of((part[name] for part in columns if name in part), "UNION_ALL") for name in labels_of(result)]
    return Frame(tuple(values), rows)


def stacked(result: Any, frame: Any, other: Any, *_: Any, **__: Any) -> Frame | None:
    """`vstack`, `extend` and `append`."""
    return concat(result, [frame, other])


def with_series(result: Any, frame: Any, /, *arguments: Any, **options: Any) -> Frame:
    """`hstack`, `insert_column` and `replace_column`, whose `frame` is as it was before."""
    given = [
        thing for thing in flattened([*arguments, *options.values()]) if kinds[type(thing)] or is_expression(thing)
    ]
    context = context_of(frame, ())
    new: dict[str, Value] = {}
    for thing in given:
        new.update(zip(labels_of(thing) if kinds[type(thing)] else context.names(thing), context.of_argument(thing)))
    return context.state.with_values([new.get(name) or context.columns[name] for name in labels_of(result)])


def before_changing(arguments: tuple[Any, ...], _: dict[str, Any]) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    return arguments, (arguments[0].clone(), *arguments[1:])


def before_dropping(arguments: tuple[Any, ...], _: dict[str, Any]) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    return arguments, (arguments[0], arguments[0].clone())


def dropped_in_place(result: Any, frame: Any, before: Any, **_: Any) -> Frame:
    attach(frame, kept(frame, before))
    return kept(result, before)


def get_item(result: Any, frame: Any, key: Any) -> Frame:
    context = context_of(frame)
    state = context.state
    is_series = kinds[type(frame)] is POLARS_SERIES
    column_key: Any
    row_key, column_key = key if type(key) is tuple and len(key) == 2 and not isinstance(key[0], str) else (key, None)
    if not is_series and kinds[type(result)]:
        state = state.with_values([context.columns[name] for name in labels_of(result)])
    elif not is_series:
        state = state.with_values(
            [context.columns[column_key] if isinstance(column_key, str) else state.values[column_key]]
        )
    if all(isinstance(part, str) for part in flattened([row_key])) or (
        type(row_key) is slice and row_key == slice(None)
    ):
        return state
    ends = [row_key.start, row_key.stop] if type(row_key) is slice else [row_key]
    return state.limited(one_of(operand(end) for end in ends if end is not None))


def item(result: Any, frame: Any, row: Any = None, column: Any = None) -> Frame:
    return state_of(frame) if row is None else get_item(result, frame, row if column is None else (row, column))


def each_series(frame: Any) -> Callable[[Any], None]:
    return lambda series: attach(series, kept(series, frame))


def each_slice(frame: Any, /, *_: Any, **__: Any) -> Callable[[Any], None]:
    return lambda part: attach(part, state_of(frame).limited())


def as_series(result: Any, frame: Any, /, *_: Any, **__: Any) -> None:
    """`get_columns` and `to_dict`."""
    for series in result.values() if type(result) is dict else result:
        if not kinds[type(series)]:
            raise Unfollowed
        attach(series, kept(series, frame))


def made(result: Any, /, *arguments: Any, **options: Any) -> Frame:
    """`DataFrame(data)` and `Series(name, values)`."""
    given = [thing for thing in arguments[1:3] if not isinstance(thing, str)]
    data = options.get("data", options.get("values", given[0] if given else None))
    return from_data(result, data)


def from_data(result: Any, data: Any, /, *_: Any, **__: Any) -> Frame:
    if kinds[type(data)]:
        return converted(result, data)
    labels = labels_of(result)
    if kinds[type(result)] is not POLARS_SERIES and isinstance(data, list) and data:
        if kinds[type(data[0])]:
            data = dict(zip(labels, data))
        elif len(data) <= 64 and all(type(row) is dict for row in data):
            data = {label: [row.get(label) for row in data] for label in labels}
    if isinstance(data, dict) and len(data) == len(labels):
        parts = [data[label] for label in labels] if set(labels) == set(data) else data.values()
        series = [state_of(part).rows for part in parts if kinds[type(part)]]
        return Frame(tuple(operand(part, True) for part in parts), rows_of(series) if series else NO_ROWS)
    value = NULL if data is None else operand(data, True)
    if len(labels) > 1 and value.atoms:
        value = untraced(value.atoms, "a data frame", "it is made from values that we cannot tell apart")
    return Frame((value,) * len(labels), NO_ROWS)


def of_series(name: str) -> Rule:
    """A series has the methods of an expression. `series` may be one of its namespaces."""

    def rule(result: Any, series: Any, /, *arguments: Any, **options: Any) -> Frame:
        state = state_of(series) if kinds[type(series)] else mark_of(series)
        context = Context(None, state)
        if name == "cast":
            return state.each(lambda value: cast(value, str(result.dtype)))
        inputs = list(state.values)
        for thing in [*arguments, *options.values()]:
            if is_expression(thing):
                raise Unfollowed
            if callable(thing) and not isinstance(thing, type):
                inputs.append(applied(thing))
            elif thing is not None and not isinstance(thing, (bool, type)):
                inputs.append(context.of_argument(thing)[0] if kinds[type(thing)] else operand(thing))
        if name == "filter":
            return state.filtered(all_of(inputs[1:]))
        if name == "sort":
            return state.sorted_by(((inputs[0], options.get("descending") is True),))
        if name == "unique":
            return state.distinct(inputs[:1])
        if name == "value_counts":
            return Frame((inputs[0], COUNT), grouped(state.rows, inputs[:1]))
        value = context.apply(name, inputs, options)
        count = len(labels_of(result)) if kinds[type(result)] else 1
        return _decided_by(state.with_values([value] * count), context)

    return rule


def universal(result: Any, series: Any, ufunc: Any, _method: str, *inputs: Any, **_: Any) -> Frame:
    context = Context(None, state_of(series))
    return context.state.with_values([function(ufunc.__name__, *(context.of_argument(thing)[0] for thing in inputs))])
