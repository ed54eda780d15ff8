"""polars: `group_by` and its kin."""

from __future__ import annotations

import sys
from collections.abc import Callable

from .calls import Unfollowed
from .functions import aggregate, function
from .operands import leave, operand
from .polars_expressions import Context, flattened
from .polars_frames import context_of
from .states import (
    attach,
    labels_of,
    mark,
    mark_of,
    state_of,
)
from .values import (
    COUNT,
    PARAMETER,
    Frame,
    Value,
    all_of,
    equal,
    grouped,
    one_of,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .calls import Rule


class Groups:
    """A grouping's keys, and its frame without the rows."""

    def __init__(self, frame: Any, keys: list[Value], names: list[str]) -> None:
        self.state, self.keys, self.names = state_of(frame), keys, names
        self.frame = sys.modules["polars"].LazyFrame(schema=frame.collect_schema())

    def __reduce__(self) -> Any:
        return type(None), ()

    def whole(self, _grouping: Any) -> Frame:
        return self.state.with_rows(grouped(self.state.rows, self.keys))

    def context(self) -> Context:
        context = Context(self.frame, self.state)
        context.hidden = self.names
        return context


def _groups_of(grouping: Any) -> Groups:
    groups: Groups | None = mark_of(grouping)
    if groups is None:
        raise Unfollowed
    return groups


def _grouped_by(frame: Any, by: list[Any]) -> Groups:
    context = context_of(frame, ())
    return Groups(frame, context.values(by), [name for key in flattened(by) for name in context.names(key)])


def group_by(result: Any, frame: Any, /, *by: Any, maintain_order: bool = False, **named: Any) -> None:
    groups = _grouped_by(frame, list(by))
    groups.keys += context_of(frame, ()).values(named.values())
    groups.names += named
    mark(result, groups)


def group_by_time(result: Any, frame: Any, index_column: Any, **options: Any) -> None:
    """`group_by_dynamic` and `rolling`."""
    groups = _grouped_by(frame, [*flattened([options.get("group_by") or []]), index_column])
    period = function("period_of", groups.keys.pop())
    groups.keys += [period] * (3 if options.get("include_boundaries") else 1)
    mark(result, groups)


def having(result: Any, grouping: Any, /, *predicates: Any) -> None:
    groups = _groups_of(grouping)
    chosen_groups = Groups(groups.frame, groups.keys, groups.names)
    chosen_groups.state = groups.state.filtered(all_of(groups.context().values(predicates)))
    mark(result, chosen_groups)


def aggregated(_result: Any, grouping: Any, /, *expressions: Any, **named: Any) -> Frame:
    groups = _groups_of(grouping)
    context = groups.context()
    values = list(groups.keys)
    for thing in [*flattened(expressions), *named.values()]:
        context.has_aggregated = False
        found = context.of_argument(thing)
        is_list = not context.has_aggregated and isinstance(thing, (str, sys.modules["polars"].Expr))
        values += [aggregate("list", [value], context.order) if is_list and value.atoms else value for value in found]
    return Frame(tuple(values), grouped(groups.state.rows, groups.keys))


def each_group_column(name: str) -> Rule:
    def rule(result: Any, grouping: Any, /, *arguments: Any, **options: Any) -> Frame:
        groups = _groups_of(grouping)
        columns, others = groups.context().columns, labels_of(result)[len(groups.keys) :]
        if name in ("head", "tail"):
            state = groups.state.with_values([*groups.keys, *(columns[other] for other in others)])
            return state.limited(operand(arguments[0] if arguments else options.get("n")), groups.keys)
        how = "list" if name == "all" else name
        values = [COUNT if name == "len" else aggregate(how, [columns[other]], groups.state.order) for other in others]
        return Frame((*groups.keys, *values), grouped(groups.state.rows, groups.keys))

    return rule


def _one_group(part: Any, groups: Groups) -> Frame:
    columns = groups.context().columns
    state = groups.state.with_values([columns[name] for name in labels_of(part)])
    return state.filtered(equal(groups.keys, [PARAMETER] * len(groups.keys)))


def next_group(result: Any, grouping: Any) -> None:
    groups = _groups_of(grouping)
    leave(groups.state.carrying(one_of(groups.keys)))
    attach(result[1], _one_group(result[1], groups))


def each_group(grouping: Any) -> Callable[[Any], None]:
    return lambda item: next_group(item, grouping)


def partition_by(result: Any, frame: Any, /, *by: Any, **options: Any) -> None:
    groups = _grouped_by(frame, [*by, *flattened([options.get("by", [])])])
    leave(groups.state.carrying(one_of(groups.keys)))
    for part in result.values() if type(result) is dict else result:
        attach(part, _one_group(part, groups))
