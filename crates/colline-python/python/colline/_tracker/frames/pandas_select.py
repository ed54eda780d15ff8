"""pandas: taking columns, rows and cells by label, position or mask, and assigning to them."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, KeysView

from .calls import Unfollowed
from .functions import function
from .operands import leave, operand, under_branches
from .states import INDEX, SERIES, TABLE, attach, kinds, labels_of, state_of
from .values import (
    NULL,
    PARAMETER,
    POSITION,
    ROWS,
    STRING,
    Frame,
    Value,
    atoms_of_all,
    call,
    chosen,
    equal,
    joined,
    one_of,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def listed(thing: Any) -> list[Any]:
    """An argument that is one label or several. A tuple is one label."""
    if thing is None:
        return []
    if isinstance(thing, (list, set, range)) or (hasattr(thing, "tolist") and getattr(thing, "ndim", False)):
        return list(thing)
    return [thing]


def is_columns(axis: Any) -> bool:
    return axis in (1, "columns")


def positions_of(columns: Any, label: Any) -> list[int]:
    """A label can be repeated, or be the start of several."""
    found = columns.get_loc(label)
    if type(found) is int:
        return [found]
    if isinstance(found, slice):
        return list(range(len(columns))[found])
    if getattr(found, "ndim", False):
        return list(found.nonzero()[0] if found.dtype == bool else found)
    return [int(found)]


def column(frame: Any, label: Any) -> Value:
    """A column or else a level of the index, by its name."""
    state = state_of(frame)
    if frame.ndim == 2 and label in frame.columns:
        return one_of(state.values[position] for position in positions_of(frame.columns, label))
    if label in frame.index.names:
        return state.index[list(frame.index.names).index(label)]
    if frame.ndim == 1 and label == frame.name:
        return state.values[0]
    raise KeyError(label)


def levels(frame: Any, level: Any) -> list[int]:
    names = list(frame.index.names)
    wanted = list(level) if isinstance(level, tuple) and level not in names else listed(level)
    return [names.index(one) if one in names else one % len(names) for one in wanted]


def by_label(frame: Any, labels: Iterable[Any]) -> list[Value]:
    """The frame's column for each label, or NULL. A label that is repeated on both sides is matched in order."""
    found: dict[Any, list[Value]] = {}
    for label, value in zip(labels_of(frame), state_of(frame).values):
        found.setdefault(label if label == label else None, []).append(value)
    values = []
    for label in labels:
        namesakes = found.get(label if label == label else None, [NULL])
        values.append(namesakes[0])
        namesakes.append(namesakes.pop(0))
    return values


def alignment(state: Frame, other: Frame, how: str = "left") -> Value:
    """The rows of another frame, as they are matched to these by their index."""
    if other.index == state.index:
        return other.rows
    return joined(how, equal(state.index, other.index), other.rows)


def beside(state: Frame, other: Frame, value: Value) -> Value:
    """A value of another frame, among the rows of this one."""
    if other.rows is state.rows and other.index == state.index:
        return value
    return Value("{0}", (value, alignment(state, other)))


def aligned(state: Frame, thing: Any, is_data: bool = False) -> Value:
    """An argument that has a value for each row, or one for all."""
    if kinds[type(thing)] in (SERIES, TABLE):
        other = state_of(thing)
        return beside(state, other, other.values[0] if len(other.values) == 1 else one_of(other.values))
    return operand(thing, is_data and _is_many(thing))


def _is_many(thing: Any) -> bool:
    if type(thing) in (int, float, str):
        return False
    return isinstance(thing, (list, tuple, dict)) or bool(getattr(thing, "ndim", False))


def per_column(state: Frame, thing: Any, labels: list[Any], series_is_row: bool) -> list[Value]:
    """An argument of a frame's method, as it is for each of these columns."""
    kind = kinds[type(thing)]
    if kind is TABLE:
        other = state_of(thing)
        return [value if value is NULL else beside(state, other, value) for value in by_label(thing, labels)]
    if kind is SERIES and series_is_row:
        other = state_of(thing)
        if other.cells is not None:
            cells = [other.cells.get(label, NULL) for label in labels]
            return cells if other.rows is state.rows else [other.carrying(value) for value in cells]
        return [other.carrying(looked_up(other, STRING))] * len(labels)
    return [aligned(state, thing, True)] * len(labels)


def looked_up(state: Frame, key: Value) -> Value:
    """The item of a series that has this label."""
    if state.index == (POSITION,) and not key.inputs:
        return call("NTH", state.values[0])
    return chosen(equal(state.index, [key]), state.values[0])


def as_row(state: Frame, labels: list[Any], values: Iterable[Value]) -> Frame:
    """A series that has an item for each column."""
    cells: dict[Any, Value] = {}
    for label, value in zip(labels, values):
        cells[label] = one_of([cells.get(label, value), value])
    index = (STRING,) * (len(labels[0]) if labels and isinstance(labels[0], tuple) else 1)
    return Frame((one_of(cells.values(), "UNION_ALL"),), state.rows, index, (), cells)


def remaining_index(state: Frame, frame: Any, result: Any) -> tuple[Value, ...]:
    """The levels of an index that a selection has left."""
    if result.index.nlevels == len(state.index):
        return state.index
    names = list(frame.index.names)
    if all(name is not None and name in names for name in result.index.names):
        return tuple(state.index[names.index(name)] for name in result.index.names)
    return state.index[-result.index.nlevels :]


def _is_mask(key: Any) -> bool:
    if isinstance(key, list):
        return bool(key) and type(key[0]).__name__ in ("bool", "bool_")
    dtype = getattr(key, "dtype", None)
    if dtype is None or not getattr(key, "ndim", False):
        return False
    return bool(dtype.kind == "b" or (dtype.kind == "O" and len(key) and isinstance(next(iter(key)), bool)))


def _is_all(key: Any) -> bool:
    return key is Ellipsis or (type(key) is slice and key.start is None and key.stop is None and key.step is None)


def _condition(state: Frame, key: Any, by_position: bool) -> Value | None:
    """What holds of the rows that a key takes. There is none if it takes all."""
    if _is_all(key):
        return None
    if type(key) is int and len(state.index) == 1:
        return Value("{0} = {1}", (state.position() if by_position else state.index[0], operand(key)))
    if type(key) is not int and _is_mask(key):
        return aligned(state, key)
    labels = [state.position()] if by_position else state.index
    if type(key) is slice:
        return Value("{0} BETWEEN {1} AND {2}", (one_of(labels), _bound(key.start), _bound(key.stop)))
    if type(key) is tuple and len(key) <= len(labels):
        parts = [_condition(state.with_index([label]), part, False) for label, part in zip(labels, key)]
        return call("ALL_OF", *(part for part in parts if part is not None))
    return Value("{0} IN ({1})", (labels[0] if len(labels) == 1 else call("KEY_OF", *labels), operand(key)))


def _bound(end: Any) -> Value:
    return PARAMETER if end is None else operand(end)


def take_rows(state: Frame, key: Any, by_position: bool) -> Frame:
    condition = _condition(state, key, by_position)
    if condition is None:
        return state
    if condition.inputs and condition.inputs[0] is POSITION and not condition.atoms:
        return state.limited()
    return state.filtered(condition)


def _take_columns(frame: Any, key: Any, by_position: bool) -> list[int]:
    columns = frame.columns
    if by_position and type(key) is int:
        return [key % len(columns)]
    if not by_position and type(key) is str:
        return positions_of(columns, key)
    if not by_position and type(key) is list and not _is_mask(key):
        return [position for label in key for position in positions_of(columns, label)]
    if _is_all(key):
        return list(range(len(columns)))
    numbers = sys.modules["pandas"].Series(range(len(columns)), index=columns)
    found = numbers.iloc[key] if by_position else numbers.loc[key]
    return list(found) if getattr(found, "ndim", False) else [int(found)]


def _split(frame: Any, key: Any, by_position: bool) -> tuple[Any, Any]:
    """The keys of the rows and of the columns. On an index of several levels, a tuple may be all for the rows."""
    if type(key) is not tuple or frame.ndim == 1:
        return key, Ellipsis
    if len(key) == 1:
        return key[0], Ellipsis
    if not by_position and frame.index.nlevels > 1:
        is_label = not isinstance(key[1], (slice, list)) and not _is_many(key[1])
        if len(key) > 2 or (is_label and key[1] not in frame.columns):
            return key, Ellipsis
    return key[0], key[1]


def _series_item(result: Any, series: Any, key: Any, by_position: bool) -> Frame:
    state = state_of(series)
    if state.cells is not None and not _is_mask(key):
        if kinds[type(result)]:
            labels = result.index.tolist()
            return as_row(state, labels, [state.cells.get(label, state.values[0]) for label in labels])
        label = series.index[key] if by_position else key
        return Frame((state.cells.get(label, state.values[0]),), state.rows)
    taken = take_rows(state, key, by_position)
    if kinds[type(result)]:
        return taken.with_index(remaining_index(state, series, result))
    return taken.with_values([call("ITEM", *state.values)])


def get_item(result: Any, frame: Any, key: Any) -> Frame:
    """`frame[key]`."""
    state = state_of(frame)
    if type(key) is str and kinds[type(result)] is SERIES:
        position = frame.columns.get_loc(key)
        if type(position) is int:
            return Frame((state.values[position],), state.rows, state.index, state.order)
    if kinds[type(key)] is TABLE:
        masks = per_column(state, key, labels_of(frame), True)
        return state.with_values(map(chosen, masks, state.values))
    if type(key) is slice:
        return take_rows(state, key, _counts_rows(key))
    if _is_mask(key):
        return state.filtered(aligned(state, key))
    if hasattr(key, "__next__") or isinstance(key, KeysView):
        return kept(result, frame)
    positions = [position for label in listed(key) for position in positions_of(frame.columns, label)]
    return state.with_values(state.values[position] for position in positions)


def _counts_rows(key: slice) -> bool:
    return all(end is None or isinstance(end, int) for end in (key.start, key.stop))


def _is_position(series: Any, key: Any) -> bool:
    if type(key) is slice:
        return _counts_rows(key)
    return type(key) is int and series.index.dtype.kind not in "iuf" and key not in series.index


def get_series_item(result: Any, series: Any, key: Any) -> Frame:
    return _series_item(result, series, key, _is_position(series, key))


def get_located(by_position: bool) -> Callable[..., Frame | None]:
    """`frame.loc[key]` and its kin."""

    def rule(result: Any, locator: Any, key: Any) -> Frame | None:
        frame = locator.obj
        if frame.ndim == 1:
            return _series_item(result, frame, key, by_position)
        if getattr(locator, "axis", None) is not None:
            raise Unfollowed
        state = state_of(frame)
        row_key, column_key = _split(frame, key, by_position)
        positions = _take_columns(frame, column_key, by_position)
        values = [state.values[position] for position in positions]
        taken = take_rows(state, row_key, by_position)
        kind = kinds[type(result)]
        if not kind:
            leave(Value("ITEM({0})", (one_of(values), taken.rows)), result)
            return None
        is_one_column = len(values) == 1 and not isinstance(column_key, (slice, list)) and column_key is not Ellipsis
        if kind is SERIES and not is_one_column:
            return as_row(taken, result.index.tolist(), values)
        return Frame(tuple(values), taken.rows, remaining_index(state, frame, result), state.order)

    return rule


def change(frame: Any, state: Frame) -> None:
    """Gives a frame its new state. Before pandas 3, a change to a column that was taken from a frame changes that
    too.
    """
    attach(frame, state)
    if frame.ndim == 1 and "_cacher" in frame.__dict__:
        label, owner = frame._cacher[0], frame._cacher[1]()
        if owner is not None and label in owner.columns:
            whole = state_of(owner)
            changed = positions_of(owner.columns, label)
            values = [state.values[0] if at in changed else value for at, value in enumerate(whole.values)]
            attach(owner, whole.with_values(values))


def _assign(frame: Any, state: Frame, positions: list[int], new: list[Value], condition: Value | None) -> None:
    values = [*state.values, *[NULL] * ((len(frame.columns) if frame.ndim == 2 else 1) - len(state.values))]
    for position, value in zip(positions, under_branches(new)):
        values[position] = value if condition is None else chosen(condition, value, values[position])
    change(frame, Frame(tuple(values), state.rows, state.index, state.order))


def _with_rows_of(state: Frame, frame: Any, value: Any) -> Frame:
    """A frame that has no data takes its rows from the first series that it is given."""
    if kinds[type(value)] in (SERIES, TABLE) and not atoms_of_all([*state.values, *state.index, state.rows]):
        other = state_of(value)
        if frame.index.nlevels == len(other.index) and frame.index.equals(value.index):
            return Frame(state.values, other.rows, other.index, other.order)
    return state


def set_item(_result: Any, frame: Any, state: Frame, key: Any, value: Any) -> None:
    """`frame[key] = value`, where `state` is the frame's before."""
    if not state.rows.inputs and state.rows.kind == ROWS:
        state = _with_rows_of(state, frame, value)
    if type(key) is str:
        positions = positions_of(frame.columns, key)
        if len(positions) == 1:
            return _assign(frame, state, positions, [aligned(state, value, True)], None)
    labels = frame.columns
    if kinds[type(key)] is TABLE:
        masks = per_column(state, key, labels.tolist(), True)
        new = map(chosen, masks, per_column(state, value, labels.tolist(), True), state.values)
        return change(frame, state.with_values(new))
    if type(key) is slice or _is_mask(key):
        condition = _condition(state, key, type(key) is slice and _counts_rows(key))
        new_values = per_column(state, value, labels.tolist(), False)
        return _assign(frame, state, list(range(len(labels))), new_values, condition)
    positions = [position for label in listed(key) for position in positions_of(labels, label)]
    return _assign(frame, state, positions, _in_order(state, value, len(positions)), None)


def _in_order(state: Frame, value: Any, count: int) -> list[Value]:
    """The values for some columns, from a frame or a list that has one for each."""
    if kinds[type(value)] is TABLE:
        other = state_of(value)
        return [beside(state, other, part) for part in other.values]
    if type(value) in (list, tuple) and len(value) == count > 1 and not any(map(_is_many, value)):
        return [operand(part, True) for part in value]
    return [aligned(state, value, True)] * count


def set_series_item(_result: Any, series: Any, state: Frame, key: Any, value: Any) -> None:
    condition = _condition(state, key, _is_position(series, key))
    _assign(series, state, [0], [aligned(state, value, True)], condition)


def set_located(by_position: bool) -> Callable[..., None]:
    def rule(_result: Any, locator: Any, state: Frame, key: Any, value: Any) -> None:
        frame = locator.obj
        row_key, column_key = _split(frame, key, by_position)
        condition = _condition(state, row_key, by_position)
        if frame.ndim == 1:
            return _assign(frame, state, [0], [aligned(state, value, True)], condition)
        positions = _take_columns(frame, column_key, by_position)
        kind = kinds[type(value)]
        is_one_row = not isinstance(row_key, slice) and not _is_many(row_key)
        if type(value) is dict and is_one_row:
            new = [operand(value.get(frame.columns[position]), True) for position in positions]
        elif (kind is TABLE and not by_position) or (kind is SERIES and is_one_row):
            new = per_column(state, value, [frame.columns[position] for position in positions], True)
        else:
            new = _in_order(state, value, len(positions))
        return _assign(frame, state, positions, new, condition)

    return rule


def _called(key: Any, frame: Any) -> Any:
    """pandas would call a function in a key, and we need what it gives."""
    if type(key) is tuple:
        return tuple(_called(part, frame) for part in key) if any(map(callable, key)) else key
    return sys.modules["pandas.core.common"].apply_if_callable(key, frame) if callable(key) else key


def before_getting(arguments: tuple[Any, ...], _: dict[str, Any]) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    if len(arguments) == 2 and type(arguments[1]) is not str:
        owner = arguments[0]
        arguments = owner, _called(arguments[1], owner if kinds[type(owner)] else owner.obj)
    return arguments, arguments


def before_setting(arguments: tuple[Any, ...], _: dict[str, Any]) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """The rule is given the frame's state too, since new columns will not fit that."""
    if len(arguments) != 3:
        return arguments, arguments
    owner, key, value = arguments
    frame = owner if kinds[type(owner)] else owner.obj
    if type(key) is not str:
        key = _called(key, frame)
    return (owner, key, value), (owner, state_of(frame), key, value)


def before_choosing(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    frame = arguments[0]
    arguments = (frame, *(_called(part, frame) for part in arguments[1:3]), *arguments[3:])
    keywords.update({name: _called(keywords[name], frame) for name in ("cond", "other") if name in keywords})
    return arguments, arguments


def before_reshaping(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """A rule needs the labels that a change in place does away with."""
    return arguments, (arguments[0].copy(deep=False), *arguments[1:]) if keywords.get("inplace") else arguments


def before_removing(arguments: tuple[Any, ...], _: dict[str, Any]) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    return arguments, (arguments[0], arguments[0].copy(deep=False), *arguments[1:])


def removed(result: Any, frame: Any, before: Any, item: Any) -> Frame | None:
    """`frame.pop(label)` and `del frame[label]`."""
    attach(frame, kept(frame, before))
    return None if result is frame else get_item(result, before, item)


def inserted(_result: Any, frame: Any, state: Frame, loc: int, column: Any, value: Any, *_: Any, **__: Any) -> None:
    attach(frame, state.with_values([*state.values[:loc], aligned(state, value, True), *state.values[loc:]]))


def before_inserting(arguments: tuple[Any, ...], _: dict[str, Any]) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    return arguments, (arguments[0], state_of(arguments[0]), *arguments[1:])


def kept(result: Any, frame: Any, /, *_: Any, **__: Any) -> Frame:
    """Some of the columns, under their own labels."""
    state = state_of(frame)
    return state.with_values(by_label(frame, labels_of(result))) if frame.ndim == 2 else state


def dropped(result: Any, frame: Any, labels: Any = None, axis: Any = 0, index: Any = None, **_: Any) -> Frame:
    state = kept(result, frame)
    rows = index if is_columns(axis) or labels is None else labels
    if rows is None:
        return state
    if state.cells is not None:
        return _series_item(result, frame, rows, False)
    return state.filtered(Value("{0} NOT IN ({1})", (one_of(state.index), operand(rows))))


def reindexed(
    result: Any, frame: Any, labels: Any = None, index: Any = None, axis: Any = None, **options: Any
) -> Frame:
    state = kept(result, frame)
    rows = index if is_columns(axis) or labels is None else labels
    if options.get("fill_value") is not None:
        filling = operand(options["fill_value"])
        state = state.each(lambda value: function("fillna", value, filling))
    if rows is None:
        return state
    new = operand(rows)
    keys = state_of(rows).values if kinds[type(rows)] is INDEX and new.atoms else (new,) * result.index.nlevels
    return Frame(state.values, joined("right", equal(state.index, [new]), state.rows), keys)


def crossed(result: Any, frame: Any, key: Any, axis: Any = 0, level: Any = None, *_: Any, **__: Any) -> Frame:
    """`frame.xs(key)`."""
    state = state_of(frame)
    if is_columns(axis):
        numbers = sys.modules["pandas"].Series(range(len(frame.columns)), index=frame.columns).xs(key, level=level)
        return state.with_values(state.values[position] for position in listed(numbers))
    keys = [state.index[at] for at in levels(frame, level)] or state.index
    taken = state.filtered(Value("{0} IN ({1})", (one_of(keys), operand(key))))
    if not kinds[type(result)]:
        return taken
    if result.ndim < frame.ndim:
        return as_row(taken, labels_of(frame), state.values)
    left = [value for at, value in enumerate(state.index) if at not in levels(frame, level)]
    return taken.with_index(left if len(left) == result.index.nlevels else remaining_index(state, frame, result))


def each_row(frame: Any) -> Callable[[Any], None]:
    """`frame.iterrows()`."""
    state = state_of(frame)
    row = as_row(state, labels_of(frame), state.values)
    leave(state.carrying(one_of(state.index)))
    return lambda item: attach(item[1], row)


def each_column(frame: Any) -> Callable[[Any], None]:
    """`frame.items()`."""
    state = state_of(frame)
    values = iter(state.values)
    return lambda item: attach(item[1], state.with_values([next(values)]))
