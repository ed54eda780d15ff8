"""pandas: the accessors `str`, `dt` and `cat`, and the methods of an index."""

from __future__ import annotations

from collections.abc import Callable

from .calls import Unfollowed
from .functions import aggregate, function
from .operands import operand
from .pandas_compute import argument, data_of, elementwise, mapped, widened
from .states import INDEX, SERIES, TABLE, kinds, mark, mark_of, state_of
from .values import (
    Value,
    call,
    one_of,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .calls import Rule


def accessor_made(_result: Any, accessor: Any, data: Any, *_: Any, **__: Any) -> None:
    """`series.str` and its kin. One that pandas keeps for later has the series itself, and so sees it change."""
    if kinds[type(data)] and (kinds[type(data)] is not INDEX or mark_of(data) is not None):
        mark(accessor, state_of(data))


def of_accessor(prefix: str) -> Callable[[str], Rule]:
    def make(name: str) -> Rule:
        title = f"{prefix}_{name.strip('_').replace('getitem', 'slice')}"

        def rule(result: Any, accessor: Any, /, *arguments: Any, **keywords: Any) -> Any:
            held = [accessor.__dict__.get(key) for key in ("_orig", "orig", "_data", "_parent")]
            known = [thing for thing in held if kinds[type(thing)] and mark_of(thing) is not None]
            state = state_of(known[0]) if known else mark_of(accessor)
            if state is None or name == "extractall":
                if state is None and kinds[type(result)] not in (SERIES, TABLE):
                    return None
                raise Unfollowed
            if name == "cat" and not kinds[type(result)]:
                return state.with_values([aggregate("str_join", state.values, state.order)])
            given = [part for thing in data_of(arguments, keywords) for part in _series_in(thing)]
            others = [argument(state, thing) for thing in given]
            return widened(result, state.with_values([function(title, state.values[0], *others)]))

        return rule

    return make


def _series_in(thing: Any) -> list[Any]:
    if type(thing) is slice:
        return [end for end in (thing.start, thing.stop) if end is not None]
    return list(thing) if type(thing) is list and thing and kinds[type(thing[0])] else [thing]


def of_index(name: str) -> Rule:
    """A method of an index. One that we know nothing of, such as a frame's labels, gives what we know nothing of."""
    method = elementwise(name)

    def rule(result: Any, index: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if mark_of(index) is None or result is NotImplemented:
            return None
        state = state_of(index)
        if name == "get_level_values":
            level = arguments[0] if arguments else keywords["level"]
            names = list(index.names)
            return state.with_values([state.values[names.index(level) if level in names else level]])
        if name in ("to_series", "to_frame", "copy", "rename", "set_names", "tolist", "to_list", "to_numpy"):
            is_series = name == "to_series" or not kinds[type(result)]
            same = state.with_values([one_of(state.values)]) if is_series else state
            return same.with_index([state.position()]) if keywords.get("index") is False else same
        if len(state.values) > 1:
            state = state.with_values([call("KEY_OF", *state.values)])
        if name == "duplicated":
            return state.with_values([Value("{0} > 1", (state.position(state.values),))])
        if name in ("min", "max", "nunique"):
            return state.with_values([aggregate(name, state.values)])
        if name == "unique":
            return state.distinct(state.values)
        if name == "map":
            return mapped(result, index, *arguments, **keywords)
        if index.nlevels > 1 or name in ("isin", "astype"):
            return state.with_values([function(name, *state.values, *map(operand, data_of(arguments, keywords)))])
        return method(result, index, *arguments, **keywords)

    return rule
