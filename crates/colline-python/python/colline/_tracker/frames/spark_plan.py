"""Spark: the state of a frame, from the JSON of its analysed plan."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from .functions import AGGREGATES, aggregate, cast, function, sql_name
from .operands import in_plan
from .states import untraced
from .values import (
    NO_ROWS,
    NULL,
    PARAMETER,
    POSITION,
    Frame,
    Value,
    all_of,
    atoms_of_all,
    call,
    chosen,
    grouped,
    joined,
    one_of,
    rows_of,
    windowed,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Spark's name for an expression, and that of the method which does the same.
_METHODS = {
    **{"Add": "add", "Subtract": "sub", "Multiply": "mul", "Divide": "div", "Remainder": "mod", "Pow": "pow"},
    **{"EqualTo": "eq", "LessThan": "lt", "LessThanOrEqual": "le", "GreaterThan": "gt", "GreaterThanOrEqual": "ge"},
    **{"And": "and", "Or": "or", "Not": "not", "UnaryMinus": "neg", "IsNull": "isnull", "IsNotNull": "notnull"},
    **{"Average": "mean", "StddevSamp": "std", "VarianceSamp": "var", "CollectList": "list", "CollectSet": "list"},
    **{"Log": "log", "Explode": "explode", "PythonUDF": "python", "StringTrim": "str_strip", "XxHash64": "xxhash64"},
    **{"HyperLogLogPlusPlus": "approx_n_unique", "Percentile": "quantile"},
}
_SAME_ROWS = """SubqueryAlias View Repartition RepartitionByExpression RebalancePartitions ResolvedHint CollectMetrics
    EventTimeWatermark WithCTE CTERelationDef"""
SAME_ROWS = frozenset(_SAME_ROWS.split())
_JOINS = {"LeftOuter": "left", "RightOuter": "right", "FullOuter": "full", "LeftSemi": "semi", "LeftAnti": "anti"}


class Node:
    """A node of a plan or of an expression. Spark lists a tree's nodes parents first, each with its number of
    children.
    """

    def __init__(self, fields: dict[str, Any]) -> None:
        self.fields = fields
        self.name: str = fields["class"].rpartition(".")[2]
        self.children: list[Node] = []

    def trees(self, key: str) -> list[Node]:
        """The expressions or the plan of a field, which may have none, one or several."""
        found = self.fields.get(key) or []
        if isinstance(found, list) and found and isinstance(found[0], dict):
            return [tree(found)] if "class" in found[0] else []
        return [tree(nodes) for nodes in found if isinstance(nodes, list)]

    def option(self, key: str) -> str:
        return str((self.fields.get(key) or {}).get("object", "")).rpartition(".")[2].rstrip("$")

    @property
    def id(self) -> int:
        return int(self.fields["exprId"]["id"])


def tree(nodes: list[dict[str, Any]]) -> Node:
    built: list[Node] = []
    for fields in reversed(nodes):
        node = Node(fields)
        node.children = [built.pop() for _ in range(fields["num-children"])]
        built.append(node)
    return built[0]


class Relation:
    """What a plan gives: its columns' ids and names, and their state."""

    def __init__(self, ids: list[int], names: list[str], state: Frame) -> None:
        self.ids, self.names, self.state = ids, names, state

    def with_state(self, state: Frame) -> Relation:
        return Relation(self.ids, self.names, state)


class Reader:
    """`scan` gives the state of a plan's leaf, from its node and its columns. `projections` gives the rows of an
    Expand, which its JSON can lack.
    """

    def __init__(
        self, scan: Callable[[Node, list[Node]], Frame], projections: Callable[[Node], list[list[Node]]]
    ) -> None:
        self._scan, self._projections = scan, projections
        self._values: dict[int, Value] = {}
        self._common: dict[int, Relation] = {}

    def relation(self, root: Node) -> Relation:
        """A chain of `withColumn` makes a plan too deep for recursion."""
        done: list[Relation] = []
        pending = [(root, False)]
        while pending:
            node, is_ready = pending.pop()
            if not is_ready:
                pending += [(node, True), *((child, False) for child in reversed(node.children))]
                continue
            inputs = [done.pop() for _ in node.children][::-1]
            for relation in inputs:
                self._values.update(zip(relation.ids, relation.state.values))
            done.append(self._step(node, inputs))
        return done[0]

    def _step(self, node: Node, inputs: list[Relation]) -> Relation:
        name = node.name
        if name == "CTERelationDef":
            self._common[node.fields["id"]] = inputs[0]
        if name in SAME_ROWS:
            return inputs[-1]
        if name == "CTERelationRef" and node.fields["cteId"] in self._common:
            return _named(node.trees("output"), self._common[node.fields["cteId"]].state)
        if not inputs:
            columns = node.trees("output") or [*node.trees("dataCols"), *node.trees("partitionCols")]
            is_made = name in ("Range", "OneRowRelation")
            return _named(columns, Frame((POSITION,) * len(columns), NO_ROWS) if is_made else self._scan(node, columns))
        first, state = inputs[0], inputs[0].state
        if name == "Project":
            return self._computed(node.trees("projectList"), state)
        if name == "Aggregate":
            rows = grouped(state.rows, self._all(node, "groupingExpressions"))
            return self._computed(node.trees("aggregateExpressions"), Frame((), rows))
        if name == "Window":
            return _beside(first, self._computed(node.trees("windowExpressions"), state), state.rows)
        if name == "Filter":
            return first.with_state(state.filtered(all_of(self._all(node, "condition"))))
        if name == "Sort":
            return first.with_state(state.sorted_by(tuple(map(self._sort_key, node.trees("order")))))
        if name in ("GlobalLimit", "Offset", "Sample", "Tail"):
            return first.with_state(state.limited(one_of(self._all(node, "limitExpr") or [PARAMETER])))
        if name == "LocalLimit":
            return first
        if name in ("Distinct", "Deduplicate", "DeduplicateWithinWatermark"):
            return first.with_state(state.distinct(self._all(node, "keys") or state.values))
        if name == "Join":
            how = _JOINS.get(node.option("joinType"), "inner")
            rows = joined(how, all_of(self._all(node, "condition")), state.rows, inputs[1].state.rows)
            return (
                first.with_state(state.with_rows(rows)) if how in ("semi", "anti") else _beside(first, inputs[1], rows)
            )
        if name in ("Union", "Except", "Intersect"):
            arms = zip(*(relation.state.values for relation in inputs))
            values = tuple(one_of(arm, "UNION_ALL" if name == "Union" else "ONE_OF") for arm in arms)
            rows = rows_of(relation.state.rows for relation in inputs)
            return first.with_state(Frame(values, rows if name == "Union" else grouped(rows, values)))
        if name == "Generate":
            items, columns = self._all(node, "generator")[0], node.trees("generatorOutput")
            rows = joined("left", Value("{0} IS NOT NULL", (items,)), state.rows)
            return _beside(first, _named(columns, Frame((items,) * len(columns), rows)), rows)
        if name == "Expand":
            rows_made = [[self.value(part) for part in row] for row in self._projections(node)]
            if rows_made:
                return _named(
                    node.trees("output"), state.with_values(one_of(arm, "UNION_ALL") for arm in zip(*rows_made))
                )
        return self._unknown(node, inputs)

    def _unknown(self, node: Node, inputs: list[Relation]) -> Relation:
        read = [value for relation in inputs for value in (*relation.state.values, relation.state.rows)]
        value = untraced(atoms_of_all(read), f"Spark's {node.name}")
        columns = node.trees("output")
        state = Frame((value,) * len(columns), rows_of(relation.state.rows for relation in inputs)).filtered(value)
        if columns:
            return _named(columns, state)
        ids, names = [at for part in inputs for at in part.ids], [name for part in inputs for name in part.names]
        return Relation(ids, names, state.with_values([value] * len(ids)))

    def _computed(self, expressions: list[Node], state: Frame) -> Relation:
        return _named(expressions, state.with_values(map(self.value, expressions)))

    def _all(self, node: Node, key: str) -> list[Value]:
        return [self.value(expression) for expression in node.trees(key)]

    def _sort_key(self, node: Node) -> tuple[Value, bool]:
        return self.value(node.children[0]), node.option("direction") == "Descending"

    def value(self, node: Node) -> Value:
        name, children = node.name, node.children
        if name == "AttributeReference":
            return self._values.get(node.id) or untraced(
                atoms_of_all(list(self._values.values())), "a column of Spark's"
            )
        if name == "Literal":
            return (
                NULL
                if node.fields["value"] is None
                else in_plan(node.fields["value"], node.fields["dataType"] == "string")
            )
        if name == "OuterReference":
            return self.value(node.trees("e")[0])
        if name == "Alias" or (name == "GetArrayItem" and children[0].fields.get("name", "").startswith("__pivot")):
            return self.value(children[0])
        if (name == "Cast" and children[0].name == "Literal") or ("replacement" in node.fields and len(children) == 1):
            return self.value(children[0])
        if name == "NamedLambdaVariable":
            return PARAMETER
        if node.trees("plan"):
            state = self.relation(node.trees("plan")[0]).state
            return state.carrying(call("HAS_ROWS") if name == "Exists" else one_of(state.values))
        if name == "WindowExpression":
            specification = children[1]
            keys = [self.value(specification.children[at]) for at in specification.fields["partitionSpec"]]
            order = [self._sort_key(specification.children[at]) for at in specification.fields["orderSpec"]]
            # A rank's children are its window's own keys.
            is_rank = children[0].name in ("Rank", "DenseRank", "PercentRank")
            inner = call(_name_of(children[0]).upper()) if is_rank else self.value(children[0])
            return windowed(inner if inner.text.endswith(")") else call("OF_VALUE", inner), keys, tuple(order))
        if name == "AggregateExpression":
            return self._aggregate(node)
        inputs = [self.value(child) for child in children]
        if name == "Cast":
            kind = node.fields["dataType"]
            return cast(inputs[0], {"long": "bigint"}.get(kind, kind) if isinstance(kind, str) else "nested")
        if name in ("CaseWhen", "If"):
            value = inputs.pop() if len(inputs) % 2 else NULL
            for condition, then in reversed(list(zip(inputs[::2], inputs[1::2]))):
                value = chosen(condition, then, value)
            return value
        if name in ("In", "InSubquery"):
            return function("isin", inputs[0], one_of(inputs[1:], "LIST_OF"))
        return function(_name_of(node), *inputs)

    def _aggregate(self, node: Node) -> Value:
        inner, *conditions = node.children
        name = _name_of(inner)
        inputs = [self.value(child) for child in inner.children]
        if inner.name == "PivotFirst":
            return aggregate("first", [chosen(Value("{0} = '?'", (inputs[0],)), inputs[1])])
        if conditions:
            inputs = [chosen(self.value(conditions[0]), value) for value in inputs]
        if name == "count" and not any(child.name != "Literal" for child in inner.children) and not conditions:
            return aggregate("size", ())
        if name == "count" and node.fields["isDistinct"]:
            return aggregate("nunique", inputs)
        if name in AGGREGATES:
            return aggregate(name, inputs)
        return call(sql_name(name), *(aggregate("list", [value]) for value in inputs))


def _name_of(node: Node) -> str:
    return _METHODS.get(node.name) or re.sub(r"(?<=[a-z])(?=[A-Z])", "_", node.name).lower()


def _named(columns: list[Node], state: Frame) -> Relation:
    return Relation([column.id for column in columns], [column.fields["name"] for column in columns], state)


def _beside(left: Relation, right: Relation, rows: Value) -> Relation:
    state = Frame((*left.state.values, *right.state.values), rows, (), left.state.order)
    return Relation(left.ids + right.ids, left.names + right.names, state)


def items_of(sequence: Any) -> Iterator[Any]:
    """Those of a sequence in Spark's own process."""
    return (sequence.apply(at) for at in range(sequence.size()))
