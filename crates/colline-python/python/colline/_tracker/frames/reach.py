"""Which lines of the job could have given a plain Python value to its current statement.

A number or a list carries no lineage of its own. So we read the job's source, and follow the statement's variables back
to the statements that set or changed them. Data that left a frame on any other line cannot be in it.
"""

from __future__ import annotations

import ast
import builtins
import functools
import linecache
import sys
import warnings
from collections.abc import Iterator
from types import BuiltinFunctionType, FunctionType, ModuleType

from .places import is_job_file
from .states import INDEX, kinds, mark_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

    # A name, with the function that it is local to.
    Variable = tuple["_Scope | None", str]

# Libraries whose functions bring in no data of their own.
_CALM = """builtins calendar collections copy datetime decimal enum fractions functools itertools math numpy operator
    pandas polars pyarrow pyspark random re statistics string time typing uuid zoneinfo"""
_CALM_LIBRARIES = frozenset(_CALM.split())
_READERS = {"open", "input", "eval", "exec", "load", "loadtxt", "genfromtxt", "fromfile", "memmap"}
_IMMUTABLE = (int, float, str, bytes, range, type(None))
_MISSING = object()


class Reach:
    def __init__(self, file: str) -> None:
        self.file = file
        # The lines that its variables could come from, and its own.
        self.lines: set[int] = set()
        self.own_lines: set[int] = set()
        # The numbers and strings that the statement itself spells out, and the variables that it names.
        self.literals: set[object] = set()
        self.names: set[str] = set()
        # The variables on those lines whose `index` is read.
        self.indexed: set[str] = set()
        self.includes_caller = False
        self.includes_other_files = False
        self.includes_everything = False
        # It may have read a file, an address or a database by itself.
        self.brings_data = False

    def includes(self, file: str, line: int) -> bool:
        if self.includes_everything or not file:
            return True
        return line in self.lines if file == self.file else self.includes_other_files


class _Scope:
    def __init__(self, node: ast.FunctionDef | ast.AsyncFunctionDef, parent: _Scope | None) -> None:
        self.parent = parent
        self.parameters = {part.arg for part in ast.walk(node.args) if isinstance(part, ast.arg)}
        self.locals = set(self.parameters)
        self.shared: set[str] = set()


class _Statement:
    """A simple statement, or the head of a compound one."""

    def __init__(self, node: Any, parts: list[Any], scope: _Scope | None) -> None:
        self.scope = scope
        self.reads: set[str] = set()
        self.binds: set[str] = set()
        self.literals: set[object] = set()
        self.attributes: set[str] = set()
        self.is_import = isinstance(node, (ast.Import, ast.ImportFrom))
        # The statements of the function or class that it defines.
        self.body: list[_Statement] = []
        # The heads of the `if` and `while` statements that decide whether it runs.
        self.guards: list[_Statement] = []
        lines = [node.lineno] if hasattr(node, "lineno") else []
        for part in (inner for outer in parts for inner in ast.walk(outer)):
            lines += [part.lineno, part.end_lineno] if hasattr(part, "lineno") else []  # type: ignore[attr-defined]
            self._add(part)
        self.lines = range(min(lines), max(lines) + 1) if lines else range(0)

    def _add(self, part: ast.AST) -> None:
        if isinstance(part, ast.Name):
            (self.reads if isinstance(part.ctx, ast.Load) else self.binds).add(part.id)
        elif isinstance(part, ast.arg):
            self.binds.add(part.arg)
        elif isinstance(part, ast.alias):
            self.binds.add(part.asname or part.name.partition(".")[0])
        elif isinstance(part, ast.Attribute):
            self.attributes.add(part.attr)
        elif isinstance(part, ast.Constant):
            self.literals.add(part.value)
            if isinstance(part.value, (int, float)):
                self.literals.add(-part.value)

    def variable(self, name: str) -> Variable:
        scope = self.scope
        while scope is not None and (name not in scope.locals or name in scope.shared):
            scope = scope.parent
        return scope, name


class _Script:
    def __init__(self, tree: ast.Module) -> None:
        self.by_line: dict[int, list[_Statement]] = {}
        self.binders: dict[Variable, list[_Statement]] = {}
        self.readers: dict[Variable, list[_Statement]] = {}
        for statement in list(self._statements(tree.body, None, [])):
            for line in statement.lines:
                self.by_line.setdefault(line, []).append(statement)
            for name in statement.binds:
                self.binders.setdefault(statement.variable(name), []).append(statement)
            for name in statement.reads:
                self.readers.setdefault(statement.variable(name), []).append(statement)

    def _statements(self, nodes: list[Any], scope: _Scope | None, guards: list[_Statement]) -> Iterator[_Statement]:
        for node in nodes:
            children = list(ast.iter_child_nodes(node))
            blocks = [child for child in children if _is_block(child)]
            statement = _Statement(
                node, [child for child in children if not _is_block(child)] if blocks else [node], scope
            )
            inner = scope
            if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
                inner = _Scope(node, scope)
            if isinstance(node, (ast.Global, ast.Nonlocal)) and scope:
                scope.shared.update(node.names)
            statement.guards = guards
            is_branch = isinstance(node, (ast.If, ast.While))
            nested = list(self._statements(blocks, inner, [*guards, statement] if is_branch else guards))
            if is_branch and any(isinstance(block, (ast.Continue, ast.Break)) for block in blocks):
                guards = [*guards, statement]
            if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
                statement.binds, statement.body = {node.name}, nested
            if scope:
                scope.locals |= statement.binds
            yield statement
            yield from nested


def _is_block(node: ast.AST) -> bool:
    return isinstance(node, (ast.stmt, ast.ExceptHandler)) or type(node).__name__ == "match_case"


@functools.lru_cache(maxsize=64)
def _script(file: str) -> _Script | None:
    text = "".join(linecache.getlines(file))
    try:
        with warnings.catch_warnings():
            # Python has given the warnings of this source already.
            warnings.simplefilter("ignore")
            return _Script(ast.parse(text)) if text else None
    except (SyntaxError, ValueError, RecursionError):
        return None


def reach_of(frame: FrameType, of_guards: bool) -> Reach:
    """With `of_guards`, it is that of the conditions under which the statement runs."""
    reach = Reach(frame.f_code.co_filename)
    script = _script(reach.file)
    current = script.by_line.get(frame.f_lineno, []) if script else []
    if script is None or not current:
        reach.includes_everything = reach.brings_data = not of_guards
        return reach
    # A lambda or a comprehension has a frame of its own, and takes values from the one that runs it.
    is_nested = frame.f_code.co_name.startswith("<") and frame.f_code.co_name != "<module>"
    reach.includes_caller = is_nested and not of_guards
    for statement in current:
        reach.literals |= statement.literals
        reach.names |= statement.reads
        reach.own_lines.update(statement.lines)
    scope, guards = current[-1].scope, current[-1].guards
    # A condition that the statement itself is under does not choose among its variables' values.
    pending, seen = list(guards if of_guards else current), {*current, *guards}
    followed: set[Variable] = set()
    while pending:
        statement = pending.pop()
        if statement not in current:
            reach.lines.update(statement.lines)
        reach.brings_data |= not _READERS.isdisjoint(statement.reads | statement.attributes)
        if "index" in statement.attributes:
            reach.indexed |= statement.reads
        more = [*statement.body, *statement.guards]
        for variable in {statement.variable(name) for name in statement.reads} - followed:
            followed.add(variable)
            more += _setters(variable, script, scope, frame, reach)
        # A statement in a loop can set a variable that it reads the next time.
        if not of_guards and any(found in current for found in more if found.binds & statement.reads):
            reach.lines |= reach.own_lines
        pending += set(more) - seen
        seen.update(more)
    return reach


def _setters(
    variable: Variable, script: _Script, scope: _Scope | None, frame: FrameType, reach: Reach
) -> list[_Statement]:
    """The statements that could have put data into a variable. `scope` is that of the statement which `frame` is
    running.
    """
    owner, name = variable
    value = _MISSING
    if owner is None:
        value = frame.f_globals.get(name, getattr(builtins, name, _MISSING))
    elif owner is scope:
        value = frame.f_locals.get(name, _MISSING)
    # Data leaves a frame only by a call that we see.
    if kinds[type(value)] not in ("", INDEX) or mark_of(value) is not None:
        return []
    library = _library_of(value)
    if library:
        reach.brings_data |= library not in _CALM_LIBRARIES
        return []
    binders = script.binders.get(variable, [])
    if owner is not None and name in owner.parameters:
        reach.includes_caller |= owner is scope
        enclosing = scope
        while enclosing is not None:
            enclosing = enclosing.parent
            reach.includes_everything |= enclosing is owner
    elif not binders or any(binder.is_import for binder in binders):
        reach.includes_other_files = reach.brings_data = True
    if isinstance(value, (*_IMMUTABLE, FunctionType, type)) or type(value).__name__.startswith(("float", "int")):
        return binders
    return binders + script.readers.get(variable, [])


def _library_of(value: Any) -> str:
    """The installed package that a module, a function or a class belongs to."""
    if isinstance(value, FunctionType) and is_job_file(value.__globals__.get("__file__")):
        return ""
    if isinstance(value, ModuleType):
        module: Any = value
    elif isinstance(value, (FunctionType, type)) or type(value).__name__ in ("ufunc", "Col"):
        module = sys.modules.get(getattr(value, "__module__", None) or type(value).__module__)
    elif isinstance(value, BuiltinFunctionType) and isinstance(value.__self__, ModuleType):
        module = value.__self__
    else:
        return ""
    if module is None or module.__name__ == "__main__":
        return ""
    file = vars(module).get("__file__")
    return "" if file and is_job_file(file) else str(module.__name__).partition(".")[0]
