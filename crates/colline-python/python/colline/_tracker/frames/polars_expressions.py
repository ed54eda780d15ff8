"""polars: expressions. Each carries the calls that built it, and those are worked out once it meets a frame."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence

from .calls import Unfollowed
from .functions import AGGREGATES, OPERATORS, RUNNING, aggregate, cast, function, ranked, running, sql_name
from .operands import applied, operand
from .states import kinds, labels_of, mark, mark_of, state_of, untraced
from .values import COMPUTED, NULL, PARAMETER, Frame, Value, all_of, atoms_of_all, call, chosen, windowed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .calls import Rule
    from .values import Order

# These take all the columns that an argument selects. Any other method is applied to each of them.
_HORIZONTAL = {"coalesce", "concat_str", "concat_list", "concat_arr", "struct", "format", "fold", "reduce", "list"}
_BY_KEYS = {"over", "sort_by", "top_k_by", "bottom_k_by", "filter", "when"}
_ONLY_NAMES = {"alias", "set_sorted", "rechunk", "lit", "shrink_dtype", "inspect"}
_CHANGE_ROWS = """filter drop_nulls drop_nans unique unique_counts value_counts mode explode list_explode flatten gather
    top_k bottom_k top_k_by bottom_k_by arg_true arg_unique arg_where rle hist int_range date_range datetime_range head
    tail limit slice sample append"""
CHANGE_ROWS = frozenset(_CHANGE_ROWS.split())
# Keywords whose values never hold data.
_OPTIONS = {
    "return_dtype",
    "dtype",
    "strict",
    "closed",
    "descending",
    "nulls_last",
    "literal",
    "eager",
    "mapping_strategy",
}


class Step:
    """One call. Its inputs are steps, values, and the expressions that were not made by a call that we see."""

    __slots__ = ("inputs", "name", "options")

    def __init__(self, name: str, inputs: list[Any], options: dict[str, Any]) -> None:
        self.name, self.inputs, self.options = name, inputs, options

    def __reduce__(self) -> Any:
        return type(None), ()


def is_expression(thing: Any) -> bool:
    return isinstance(thing, sys.modules["polars"].Expr)


def flattened(things: Any) -> Iterator[Any]:
    for thing in things:
        if isinstance(thing, (list, tuple)) or type(thing).__name__ in ("dict_values", "dict_keys"):
            yield from flattened(thing)
        else:
            yield thing


def _is_pattern(name: str) -> bool:
    return name == "*" or (name.startswith("^") and name.endswith("$"))


def _inputs_of(thing: Any, result: Any) -> list[Any]:
    """An argument as inputs of a step. A string is a column if the resulting expression reads one of that name."""
    if isinstance(thing, str):
        is_column = result is not None and (
            thing in result.meta.root_names() or (_is_pattern(thing) and result.meta.has_multiple_outputs())
        )
        return [sys.modules["polars"].col(thing) if is_column else operand(thing)]
    if type(thing) is int or type(thing) is float:
        return [operand(thing)]
    step = mark_of(thing)
    if type(step) is Step or is_expression(thing):
        return [step or thing]
    is_list = isinstance(thing, (list, tuple)) and len(thing) <= 1_000
    if is_list and any(is_expression(part) or isinstance(part, str) for part in thing[:8]):
        parts = [found for part in thing for found in _inputs_of(part, result)]
        if any(type(part) is not Value for part in parts):
            return parts
    if callable(thing) and not isinstance(thing, type):
        return [applied(thing)]
    return [operand(thing)]


def builds(name: str, is_reflected: bool = False) -> Rule:
    """The rule of a method or a function that gives an expression."""
    takes_no_names = name in OPERATORS or name == "lit"

    def rule(result: Any, /, *arguments: Any, **keywords: Any) -> None:
        is_built = is_expression(result)
        if not is_built and not type(result).__name__.endswith("When"):
            if kinds[type(result)]:
                raise Unfollowed
            return
        if name in _ONLY_NAMES and name != "lit" or name.startswith("name_"):
            mark(result, Step("alias", _inputs_of(arguments[0], None), {}))
            return
        options = {"descending": keywords.get("descending")}
        if name == "cast":
            options["dtype"] = str(keywords.get("dtype") or arguments[1])
            arguments, keywords = arguments[:1], {}
        elif name == "when":
            column = sys.modules["polars"].col
            tests = [column(part) if isinstance(part, str) else part for part in flattened(arguments)]
            inputs = [found for test in tests for found in _inputs_of(test, None)]
            inputs += [Step("eq", [column(key), *_inputs_of(value, None)], {}) for key, value in keywords.items()]
            mark(result, Step(name, inputs, options))
            return
        elif name == "fill_null" and keywords.get("strategy") in ("forward", "backward"):
            mark(result, Step(f"{keywords['strategy']}_fill", _inputs_of(arguments[0], None), options))
            return
        reader = result if is_built and not takes_no_names else None
        if name == "over" and keywords.get("order_by") is not None:
            options["order_by"] = _inputs_of(keywords.pop("order_by"), reader)
        given = [
            *arguments,
            *(value for key, value in keywords.items() if key not in _OPTIONS and type(value) is not bool),
        ]
        inputs = [
            found
            for thing in given
            if thing is not None or name in ("then", "otherwise", "lit")
            for found in _inputs_of(thing, reader)
        ]
        mark(result, Step(name, inputs[::-1] if is_reflected else inputs, options))

    return rule


def namespace_made(_result: Any, namespace: Any, owner: Any) -> None:
    """`expression.str` and its kin stand for their expression, and `series.str` for its series."""
    mark(namespace, state_of(owner) if kinds[type(owner)] else Step("alias", _inputs_of(owner, None), {}))


class Context:
    """Works out expressions for one frame, or with none the methods of a series."""

    def __init__(self, frame: Any, state: Frame, keys: Sequence[Value] | None = None) -> None:
        self.frame, self.state = frame, state
        self.columns = {} if frame is None else dict(zip(labels_of(frame), state.values))
        # Those of the window that an aggregate is spread over. There are none where it gives one row.
        self.keys = keys
        self.order: Order = state.deciding_order()
        # The columns that a wildcard leaves out, as it does a grouping's keys.
        self.hidden: list[str] = []
        self.has_aggregated = False
        # What decides how many rows the expressions give.
        self.row_deciders: list[Value] = []
        self._read: set[str] = set()

    def values(self, things: Any) -> list[Value]:
        """The columns that some arguments give, where a string is a column's name."""
        return [value for thing in flattened(things) for value in self.of_argument(thing)]

    def of_argument(self, thing: Any) -> list[Value]:
        if isinstance(thing, str) and not _is_pattern(thing):
            return [self.columns[thing]]
        if isinstance(thing, str):
            thing = sys.modules["polars"].col(thing)
        if not is_expression(thing):
            if not kinds[type(thing)]:
                return [operand(thing, hasattr(thing, "__len__"))]
            other = state_of(thing)
            return [value if other.rows is self.state.rows else other.carrying(value) for value in other.values]
        self._read.clear()
        values = self._evaluate(mark_of(thing) or thing)
        # polars itself says which columns an expression reads, so a call that we have misread cannot hide one.
        missed = [
            self.columns[name] for name in thing.meta.root_names() if name not in self._read and name in self.columns
        ]
        if missed and len(values) == 1:
            return [call("WITH_VALUES_OF", values[0], untraced(atoms_of_all(missed), "an expression"))]
        return values

    def names(self, thing: Any) -> list[str]:
        """The names of the columns that an argument gives."""
        if isinstance(thing, str) and not _is_pattern(thing):
            return [thing]
        if is_expression(thing) and not thing.meta.has_multiple_outputs():
            name = thing.meta.output_name(raise_if_undetermined=False)
            if name is not None:
                return [name]
        return labels_of(self.frame.lazy().select(thing))

    def _evaluate(self, item: Any) -> list[Value]:
        if type(item) is Value:
            return [item]
        if type(item) is not Step:
            return self._leaf(item) if is_expression(item) else [item]
        if item.name in _ONLY_NAMES:
            return self._evaluate(item.inputs[0])
        if item.name == "over":
            return self._over(item)
        if item.name in ("then", "otherwise"):
            return self._choice(item)
        name = item.name
        inputs = [self._evaluate(part) for part in item.inputs]
        if name in _HORIZONTAL or name.endswith("_horizontal"):
            return [self.apply(name, [value for values in inputs for value in values], item.options)]
        if name in _BY_KEYS:
            keys = [value for values in inputs[1:] for value in values]
            return [self.apply(name, [value, *keys], item.options) for value in inputs[0]]
        return [self.apply(name, row, item.options) for row in _side_by_side(inputs)]

    def _leaf(self, expression: Any) -> list[Value]:
        meta = expression.meta
        if meta.is_column():
            names = [meta.output_name()]
        elif meta.is_column_selection():
            names = labels_of(self.frame.lazy().select(expression))
            named = expression.meta.root_names()
            names = [name for name in names if name not in self.hidden or name in named]
        else:
            read = list(self.columns) if expression.meta.has_multiple_outputs() else expression.meta.root_names()
            self._read.update(read)
            atoms = atoms_of_all([self.columns[name] for name in read])
            return [untraced(atoms, "an expression") if atoms else PARAMETER]
        self._read.update(names)
        return [self.columns[name] for name in names]

    def _over(self, step: Step) -> list[Value]:
        keys = [value for part in step.inputs[1:] for value in self._evaluate(part)]
        order = [value for part in step.options.get("order_by", ()) for value in self._evaluate(part)]
        outer = self.keys, self.order, self.has_aggregated, self.row_deciders
        self.keys, self.has_aggregated, self.row_deciders = keys, False, []
        if order:
            self.order = tuple((key, step.options["descending"] is True) for key in order)
        try:
            values = self._evaluate(step.inputs[0])
            needed = atoms_of_all([*keys, *order])
            # A function that we do not know as a window still depends on the window's keys.
            return [
                value if needed <= atoms_of_all([value]) else windowed(call("IN_GROUP", value), keys, self.order)
                for value in values
            ]
        finally:
            self.keys, self.order, self.has_aggregated, self.row_deciders = outer

    def _choice(self, step: Step) -> list[Value]:
        """A chain of `when` and `then`, from its last call back."""
        values = [NULL]
        if step.name == "otherwise":
            values, step = self._evaluate(step.inputs[1]), step.inputs[0]
        while True:
            when: Step = step.inputs[0]
            is_chained = type(when.inputs[0]) is Step and when.options.get("is_chained")
            tests = [value for part in when.inputs[1 if is_chained else 0 :] for value in self._evaluate(part)]
            thens = self._evaluate(step.inputs[1])
            conditions = tests if len(tests) > 1 and len(tests) == len(thens) else [all_of(tests)]
            values = [chosen(*row) for row in _side_by_side([conditions, thens, values])]
            if not is_chained:
                return values
            step = when.inputs[0]

    def apply(self, name: str, inputs: list[Value], options: dict[str, Any]) -> Value:
        keys = self.keys or ()
        if name in CHANGE_ROWS:
            self.row_deciders += (
                inputs[1:] if name in ("filter", "head", "tail", "limit", "slice", "sample") else inputs
            )
        if name in AGGREGATES and name != "list" and (inputs or name == "len"):
            self.has_aggregated = True
            # The length of what a filter has left depends on that filter.
            counted = name == "len" and inputs and inputs[0].kind == COMPUTED
            value = aggregate("count" if counted else name, inputs, self.order if self.keys is None else ())
            return (
                value if self.keys is None else windowed(value, keys, self.order if name in ("first", "last") else ())
            )
        if name in RUNNING:
            return running(name, inputs, keys, self.order)
        if name == "rank":
            return ranked(inputs[0], keys, options.get("descending") is True)
        if name.startswith(("rolling_", "ewm_")) or name in (
            "is_duplicated",
            "is_unique",
            "qcut",
            "reverse",
            "sort_by",
            "sort",
        ):
            return windowed(call(sql_name(name), *inputs), keys, self.order)
        if name == "filter":
            return chosen(all_of(inputs[1:]), inputs[0])
        if name in ("struct_field", "struct_getitem", "struct_unnest"):
            return part_of(inputs[0])
        if name == "cast":
            return cast(inputs[0], options["dtype"])
        if name in ("all_horizontal", "any_horizontal"):
            return all_of(inputs, "AND" if name == "all_horizontal" else "OR")
        if name in ("map_elements", "map_batches") and inputs[-1].text == "PYTHON()":
            return call("PYTHON", *inputs[:-1])
        return function(name, *inputs)


def part_of(struct: Value) -> Value:
    """A field of a struct. If that was made from several columns, we do not know which of them the field holds."""
    if sum(use == COMPUTED for use, _ in struct.atoms) < 2:
        return call("FIELD_OF", struct)
    return untraced(struct.atoms, "a field of a struct", "it is taken to come from all the columns of the struct")


def chains(result: Any, earlier: Any, /, *arguments: Any, **keywords: Any) -> None:
    """A `when` that follows a `then`."""
    builds("when")(result, *arguments, **keywords)
    step = mark_of(result)
    step.inputs.insert(0, mark_of(earlier))
    step.options["is_chained"] = True


def _side_by_side(inputs: list[list[Value]]) -> list[list[Value]]:
    """An argument that is one column goes with each of the columns that another selects."""
    counts = {len(values) for values in inputs} - {1}
    if len(counts) > 1:
        raise Unfollowed
    count = counts.pop() if counts else 1
    return [[values[at if len(values) > 1 else 0] for values in inputs] for at in range(count)]
