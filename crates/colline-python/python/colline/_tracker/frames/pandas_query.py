"""pandas: the expressions that `query` and `eval` take as text."""

from __future__ import annotations

import ast
import re
import sys

from .calls import Unfollowed
from .functions import AGGREGATES, RUNNING, aggregate, function, running
from .operands import operand
from .pandas_select import aligned, column
from .places import job_frame
from .states import labels_of, state_of
from .values import NULL, PARAMETER, STRING, Frame, Value, all_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`((?:[^`]|``)*)`|@(\w+)|[&|]""")
_OPERATORS = {
    **{"Add": "add", "Sub": "sub", "Mult": "mul", "Div": "div", "FloorDiv": "floordiv", "Mod": "mod", "Pow": "pow"},
    **{"Eq": "eq", "NotEq": "ne", "Lt": "lt", "LtE": "le", "Gt": "gt", "GtE": "ge", "In": "isin", "NotIn": "isin"},
    **{"USub": "neg", "UAdd": "pos", "Not": "not", "Invert": "not", "BitXor": "xor"},
}


class _Reader:
    def __init__(self, frame: Any, variables: dict[str, Any]) -> None:
        self.frame, self.variables = frame, variables
        self.state = state_of(frame)
        # The text is a literal of the job's code, so its numbers are no data.
        self.is_written_out = False
        # The columns that earlier lines have assigned.
        self.assigned: dict[str, Value] = {}
        # What stood in backticks or after `@`, by the name that takes its place.
        self.quoted: dict[str, str] = {}
        self.outer: dict[str, str] = {}

    def statements(self, text: str) -> list[Any]:
        def replace(token: re.Match[str]) -> str:
            name = f"_token_{token.start()}"
            if token[1] is not None:
                self.quoted[name] = token[1].replace("``", "`")
            elif token[2] is not None:
                self.outer[name] = token[2]
            else:
                # pandas gives these the precedence of the words.
                return {"&": " and ", "|": " or "}.get(token[0], token[0])
            return name

        return list(ast.parse("\n".join(line.strip() for line in _TOKEN.sub(replace, text).splitlines())).body)

    def value(self, node: Any) -> Value:
        if self._is_outer(node):
            return aligned(self.state, self._outer_object(node))
        if isinstance(node, ast.Name):
            return self._column(self.quoted.get(node.id, node.id))
        if isinstance(node, ast.Constant):
            if isinstance(node.value, (int, float)):
                return Value(repr(node.value).upper()) if self.is_written_out else PARAMETER
            return NULL if node.value is None else STRING
        if isinstance(node, (ast.List, ast.Tuple)):
            parts = [self.value(part) for part in node.elts]
            is_constant = all(part.kind == STRING.kind and not part.inputs for part in parts)
            return PARAMETER if is_constant else function("list_of", *parts)
        if isinstance(node, ast.BoolOp):
            return all_of([self.value(part) for part in node.values], "AND" if isinstance(node.op, ast.And) else "OR")
        if isinstance(node, ast.UnaryOp):
            return function(_OPERATORS[type(node.op).__name__], self.value(node.operand))
        if isinstance(node, ast.BinOp):
            return function(_OPERATORS[type(node.op).__name__], self.value(node.left), self.value(node.right))
        if isinstance(node, ast.Compare):
            sides = [self.value(part) for part in (node.left, *node.comparators)]
            tests = [function(_OPERATORS[type(op).__name__], *pair) for op, *pair in zip(node.ops, sides, sides[1:])]
            return all_of(
                [function("not", test) if isinstance(op, ast.NotIn) else test for op, test in zip(node.ops, tests)]
            )
        if isinstance(node, ast.Attribute):
            return self._method(node, [])
        if isinstance(node, ast.Call):
            given = [self.value(part) for part in (*node.args, *(keyword.value for keyword in node.keywords))]
            if isinstance(node.func, ast.Name) and not self._is_outer(node.func):
                return function(node.func.id, *given)
            if isinstance(node.func, ast.Attribute):
                return self._method(node.func, given)
        raise Unfollowed

    def _method(self, node: ast.Attribute, given: list[Value]) -> Value:
        name, owner = node.attr, node.value
        if isinstance(owner, ast.Attribute) and owner.attr in ("str", "dt", "cat"):
            name, owner = f"{owner.attr}_{name}", owner.value
        inputs = [self.value(owner), *given]
        if name in RUNNING:
            return running(name, inputs, (), self.state.order)
        return aggregate(name, inputs) if name in AGGREGATES else function(name, *inputs)

    def _column(self, name: str) -> Value:
        if name in self.assigned:
            return self.assigned[name]
        try:
            return column(self.frame, name)
        except KeyError:
            if name == "index" or name.startswith("ilevel_"):
                return self.state.index[0 if name == "index" else int(name.removeprefix("ilevel_"))]
            if name.lower() == "inf":
                return PARAMETER
            raise Unfollowed from None

    def _is_outer(self, node: Any) -> bool:
        return isinstance(node, ast.Name) and node.id in self.outer

    def _outer_object(self, node: ast.Name) -> Any:
        name = self.outer[node.id]
        if name in self.variables:
            return self.variables[name]
        caller = job_frame(sys._getframe())
        if caller is None:
            raise Unfollowed
        return caller.f_locals[name] if name in caller.f_locals else caller.f_globals[name]


def _reader(frame: Any, text: str, options: dict[str, Any]) -> tuple[_Reader, list[Any]]:
    if options.get("resolvers"):
        raise Unfollowed
    reader = _Reader(frame, {**(options.get("global_dict") or {}), **(options.get("local_dict") or {})})
    caller = job_frame(sys._getframe())
    reader.is_written_out = caller is not None and text in caller.f_code.co_consts
    return reader, reader.statements(text)


def queried(_result: Any, frame: Any, expr: str, **options: Any) -> Frame:
    reader, statements = _reader(frame, expr, options)
    # The text may have been made from data, as by an f-string.
    made = operand(expr)
    condition = reader.value(statements[0].value)
    return reader.state.filtered(function("with_values_of", condition, made) if made.inputs else condition)


def evaluated(result: Any, frame: Any, expr: str, **options: Any) -> Frame:
    reader, statements = _reader(frame, expr, options)
    made = operand(expr)
    for statement in statements:
        value = reader.value(statement.value)
        if made.inputs:
            value = function("with_values_of", value, made)
        if not isinstance(statement, ast.Assign):
            return reader.state.with_values([value])
        target: Any = statement.targets[0]
        reader.assigned[reader.quoted.get(target.id, target.id)] = value
    return reader.state.with_values(reader.assigned.get(label) or column(frame, label) for label in labels_of(result))
