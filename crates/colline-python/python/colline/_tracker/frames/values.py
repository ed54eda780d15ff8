"""How a column was computed, and what decided a frame's rows. Both are immutable graphs, whose steps are SQL."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    # A leaf with the kind of clause that it is in, or with COMPUTED. Or else a source or a gap, with its own kind.
    Atom = tuple[str, Any]
    # Each key with whether it descends.
    Order = tuple[tuple["Value", bool], ...]

COMPUTED, LEAF, SOURCE, GAP, ROWS = "computed", "leaf", "source", "gap", "rows"
FILTER, JOIN, GROUP, SORT = "filter", "join", "group", "sort"
CLAUSES = {FILTER: "WHERE {0}", JOIN: "JOIN (SELECT 1) AS other ON {0}", GROUP: "GROUP BY {0}", SORT: "ORDER BY {0}"}

# A longer chain of steps is replaced by its sources, so that a loop takes no more memory as it goes on.
MAX_DEPTH = 150
MAX_ORDER_KEYS = 8

NO_ATOMS: frozenset[Atom] = frozenset()


class Value:
    """One step. `text` names its first inputs as `{0}`, `{1}`…, and any others are rows or gaps that it depends on."""

    __slots__ = ("atoms", "depth", "inputs", "kind", "text")

    def __init__(self, text: str, inputs: tuple[Value, ...] = (), kind: str = COMPUTED) -> None:
        depth, atoms = 0, NO_ATOMS
        for value in inputs:
            if value.depth > depth:
                depth = value.depth
            # Most steps add no source, and so share one set.
            more = value.atoms
            if not atoms:
                atoms = more
            elif more is not atoms and not more <= atoms:
                if len(inputs) > 8:
                    atoms = atoms_of_all(inputs)
                    depth = max(value.depth for value in inputs)
                    break
                atoms = atoms | more
        if depth >= MAX_DEPTH:
            inputs = tuple(_shortened(value) if value.depth >= MAX_DEPTH else value for value in inputs)
            depth = max(value.depth for value in inputs)
        if kind is not COMPUTED and kind in CLAUSES:
            atoms = _in_clause(atoms, kind)
        self.text = text
        self.inputs: tuple[Value, ...] = inputs
        self.kind = kind
        self.depth: int = depth + 1
        # All that it stands on, without the steps in between.
        self.atoms: frozenset[Atom] = atoms


class Source(Value):
    """The rows of a dataset or of a query's result. `record` names it to the engine."""

    __slots__ = ("_leaves", "record")

    def __init__(self, record: dict[str, Any]) -> None:
        super().__init__("", (), SOURCE)
        self.record = record
        self.atoms = frozenset([(SOURCE, self)])
        self._leaves: dict[tuple[str, bool], Leaf] = {}

    def leaf(self, column: str, is_guess: bool = False) -> Leaf:
        if (column, is_guess) not in self._leaves:
            self._leaves[column, is_guess] = Leaf(self, column, is_guess)
        return self._leaves[column, is_guess]

    def leaves(self) -> list[Leaf]:
        return list(self._leaves.values())


class Leaf(Value):
    """A source's column. It is a guess where an operation that we do not follow could have read it."""

    __slots__ = ("column", "is_guess", "source")

    def __init__(self, source: Source, column: str, is_guess: bool) -> None:
        super().__init__("", (), LEAF)
        self.source, self.column, self.is_guess = source, column, is_guess
        self.atoms = frozenset([(COMPUTED, self)])


class Gap(Value):
    """An operation that we do not follow."""

    __slots__ = ("record",)

    def __init__(self, record: dict[str, object]) -> None:
        super().__init__("", (), GAP)
        self.record = record
        self.atoms = frozenset([(GAP, self)])


NULL, STRING, PARAMETER = Value("NULL"), Value("'?'"), Value("?")
COUNT = Value("COUNT(*)")
POSITION = Value("ROW_NUMBER() OVER ()")
NO_ROWS = Value("", (), ROWS)


class Frame:
    """What we know of a table, a series or an index. Columns go by position, so their names are the object's own
    affair.
    """

    __slots__ = ("cells", "index", "order", "rows", "values")

    def __init__(
        self,
        values: tuple[Value, ...],
        rows: Value,
        index: tuple[Value, ...] = (),
        order: Order = (),
        cells: dict[Any, Value] | None = None,
    ) -> None:
        self.values, self.rows, self.index, self.order = values, rows, index, order
        # A series that has an item for each column of a frame, as `frame.sum()` has, knows each by its label.
        self.cells = cells

    def __reduce__(self) -> Any:
        """An object that is pickled with its attributes must open where there is no tracker."""
        return type(None), ()

    def with_values(self, values: Iterable[Value]) -> Frame:
        return Frame(tuple(values), self.rows, self.index, self.order)

    def with_rows(self, rows: Value) -> Frame:
        return Frame(self.values, rows, self.index, self.order, self.cells)

    def with_index(self, index: Iterable[Value]) -> Frame:
        return Frame(self.values, self.rows, tuple(index), self.order)

    def each(self, compute: Callable[[Value], Value]) -> Frame:
        cells = self.cells and {label: compute(value) for label, value in self.cells.items()}
        return Frame(tuple(map(compute, self.values)), self.rows, self.index, self.order, cells)

    def filtered(self, condition: Value) -> Frame:
        return self.with_rows(Value(CLAUSES[FILTER], (condition, self.rows), FILTER))

    def sorted_by(self, order: Order) -> Frame:
        keys = tuple(key for key, _ in order)
        rows = Value(f"ORDER BY {_order_text(order, 0)}", (*keys, self.rows), SORT) if order else self.rows
        earlier = tuple(pair for pair in self.order if pair[0] not in keys)
        return Frame(self.values, rows, self.index, (order + earlier)[: max(len(order), MAX_ORDER_KEYS)], self.cells)

    def limited(self, count: Value = PARAMETER, keys: Sequence[Value] = ()) -> Frame:
        """Some rows of each group, by their positions. The keys of a sort then decide which rows there are."""
        order = self.deciding_order()
        if not (order or keys or count.inputs):
            return self.with_rows(Value(f"LIMIT {count.text}", (self.rows,), FILTER))
        return self.filtered(Value("{0} <= {1}", (windowed(Value("ROW_NUMBER()"), keys, order), count)))

    def distinct(self, keys: Sequence[Value]) -> Frame:
        """One row for each value of the keys."""
        order = self.deciding_order()
        if order and not set(self.values) <= set(keys):
            return self.filtered(Value("{0} = 1", (windowed(Value("ROW_NUMBER()"), keys, order),)))
        return self.with_rows(grouped(self.rows, keys))

    def deciding_order(self) -> Order:
        """Its own order, and then the keys of any earlier sort, which can live on through a join or a union."""
        known = atoms_of_all(key for key, _ in self.order)
        earlier = [leaf for use, leaf in self.rows.atoms if use == SORT and (COMPUTED, leaf) not in known]
        earlier.sort(key=lambda leaf: (str(leaf.source.record), leaf.column, leaf.is_guess))
        return (*self.order, *((leaf, False) for leaf in earlier))

    def exploded(self, positions: Sequence[int]) -> Frame:
        """A row for each item of the lists in some columns, whose lengths so decide the rows."""
        has_items = all_of([Value("ARRAY_LENGTH({0}) > 0", (self.values[at],)) for at in positions])
        values = [call("UNNEST", value) if at in positions else value for at, value in enumerate(self.values)]
        return self.with_values(values).with_rows(joined("left", has_items, self.rows))

    def position(self, keys: Sequence[Value] = ()) -> Value:
        return windowed(Value("ROW_NUMBER()"), keys, self.order) if self.order or keys else POSITION

    def carrying(self, value: Value) -> Value:
        """A value of these rows, for use among other rows."""
        return Value("{0}", (value, self.rows))


@functools.lru_cache(maxsize=256)
def places(count: int, start: int = 0) -> str:
    return ", ".join(f"{{{position}}}" for position in range(start, start + count))


def call(name: str, *inputs: Value) -> Value:
    return Value(f"{name}({places(len(inputs))})", inputs)


def one_of(values: Iterable[Value], name: str = "ONE_OF") -> Value:
    """A value that is copied from any of these. With the name UNION_ALL they are the arms of a union."""
    distinct = tuple(dict.fromkeys(values))
    return distinct[0] if len(distinct) == 1 else call(name, *distinct) if distinct else NULL


def all_of(conditions: Sequence[Value], word: str = "AND") -> Value:
    if len(conditions) == 1:
        return conditions[0]
    return Value(places(len(conditions)).replace(",", f" {word}") or "TRUE", tuple(conditions))


def equal(left: Sequence[Value], right: Sequence[Value]) -> Value:
    if len(left) != len(right):
        return call("KEYS_MATCH", *left, *right)
    return all_of([Value("{0} = {1}", pair) for pair in zip(left, right)])


def chosen(condition: Value, then: Value, otherwise: Value = NULL) -> Value:
    if otherwise is NULL:
        return Value("CASE WHEN {0} THEN {1} END", (condition, then))
    return Value("CASE WHEN {0} THEN {1} ELSE {2} END", (condition, then, otherwise))


def _order_text(order: Order, start: int) -> str:
    return ", ".join(f"{{{start + at}}}{' DESC' if descends else ''}" for at, (_, descends) in enumerate(order))


def windowed(function: Value, keys: Sequence[Value], order: Order = (), bounds: str = "") -> Value:
    """`function` is a call, and names all of its inputs."""
    start = len(function.inputs)
    parts = [f"PARTITION BY {places(len(keys), start)}"] if keys else []
    if order:
        parts.append(f"ORDER BY {_order_text(order, start + len(keys))}")
    if bounds:
        parts.append(bounds)
    return Value(f"{function.text} OVER ({' '.join(parts)})", (*function.inputs, *keys, *(key for key, _ in order)))


def ordered(function: Value, order: Order) -> Value:
    """An aggregate that takes its rows in this order."""
    if not order:
        return function
    text = f"{function.text[:-1]} ORDER BY {_order_text(order, len(function.inputs))})"
    return Value(text, (*function.inputs, *(key for key, _ in order)))


def rows_of(all_rows: Iterable[Value]) -> Value:
    distinct = tuple(dict.fromkeys(all_rows))
    return distinct[0] if len(distinct) == 1 else Value("", distinct, ROWS)


def grouped(rows: Value, keys: Sequence[Value]) -> Value:
    return Value(f"GROUP BY {places(len(keys))}", (*keys, rows), GROUP) if keys else rows


def joined(how: str, condition: Value, *rows: Value) -> Value:
    """`how` is a join's kind, as any of the libraries spells it."""
    kinds = {"left": "LEFT ", "right": "RIGHT ", "outer": "FULL ", "full": "FULL ", "semi": "SEMI ", "anti": "ANTI "}
    return Value(kinds.get(how, "") + CLAUSES[JOIN], (condition, *rows), JOIN)


@functools.lru_cache(maxsize=32)
def _in_clause(atoms: frozenset[Atom], kind: str) -> frozenset[Atom]:
    return frozenset([(kind if use == COMPUTED else use, item) for use, item in atoms])


def atoms_of_all(values: Iterable[Value]) -> frozenset[Atom]:
    return NO_ATOMS.union(*{value.atoms for value in values})


def of_atoms(atoms: Iterable[Atom], name: str, is_guess: bool) -> Value:
    """A call of `name` that stands on just these."""
    leaves: dict[str, set[Leaf]] = {}
    others = []
    for use, item in atoms:
        if use in (SOURCE, GAP):
            others.append(item)
        else:
            leaves.setdefault(use, set()).add(item.source.leaf(item.column, True) if is_guess else item)
    others.sort(key=lambda item: str(item.record))
    listed = {
        use: sorted(found, key=lambda leaf: (str(leaf.source.record), leaf.column, leaf.is_guess))
        for use, found in leaves.items()
    }
    for kind, text in CLAUSES.items():
        if kind in listed:
            others.append(Value(text, (call(name, *listed[kind]),), kind))
    values = listed.get(COMPUTED, [])
    return Value(f"{name}({places(len(values))})", (*values, *others))


def _shortened(value: Value) -> Value:
    short = of_atoms(value.atoms, "MANY_STEPS", False)
    return short if value.kind == COMPUTED else Value("", short.inputs, ROWS)
