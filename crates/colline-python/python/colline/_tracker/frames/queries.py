"""Where frames meet databases: a query's result, a write to a table, and frames and files in SQL."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterator, Sequence

from .. import sql
from ..patching import thread
from . import notes
from .calls import each_observed
from .states import SERIES, TABLE, attach, filled, kinds, labels_of, untraced
from .values import NO_ATOMS, POSITION, Frame

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    # Gives the columns and the state of what a name, a file or a call stands for in FROM, if that is no table.
    Lookup = Callable[[str], "tuple[list[str], Frame] | None"]

_BEFORE_TABLE = {"from", "join", "pivot", "unpivot", "summarize"}
_AFTER_TABLES = """anti asof cross except fetch from full group having inner intersect into join left limit natural
    offset on order outer pivot positional qualify returning right select semi set tablesample to union unpivot using
    when where window"""
_ENDS_TABLE = frozenset(_AFTER_TABLES.split())
_ENDS_FROM = {
    "select",
    "where",
    "group",
    "having",
    "order",
    "limit",
    "qualify",
    "window",
    "union",
    "except",
    "intersect",
    "set",
    ";",
}
# In these calls, FROM is followed by a value.
_TAKES_FROM = {"extract", "trim", "substring", "overlay"}


def before_sql(arguments: tuple[Any, ...], _: dict[str, Any]) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    thread.statement = None
    return arguments, arguments


def from_query(result: Any, /, *_: Any, **__: Any) -> Iterator[Any] | None:
    """Gives a frame, or each chunk, the columns of the last statement that its library ran."""
    if kinds[type(result)]:
        _attach_result(result, thread.statement)
        return None
    return each_observed(result, functools.partial(_attach_result, statement=thread.statement))


def _attach_result(frame: Any, statement: tuple[sql.Session, str] | None) -> None:
    if statement is None:
        attach(
            frame,
            filled(frame, untraced(NO_ATOMS, "a query", "its driver is not tracked, so its columns are not traced")),
        )
        return
    has_index = kinds[type(frame)] in (TABLE, SERIES)
    levels = [name for name in frame.index.names if name is not None] if has_index else []
    names = [str(name) for name in (*levels, *labels_of(frame))]
    # An index is made of columns from anywhere in the query. The star keeps them from being matched by position.
    state = notes.result_of(*statement, [*names, "*"] if levels else names)
    index = (state.values[: len(levels)] or (POSITION,)) if has_index else ()
    attach(frame, Frame(state.values[len(levels) : len(names)], state.rows, index))


def write_table(parts: Sequence[str], names: Sequence[str], state: Frame) -> None:
    """The last statement that the library ran tells which database it has written to."""
    if thread.statement is None:
        notes.note_gap("a write to a database", "its driver is not tracked, so the table is not known")
        return
    session = thread.statement[0]
    notes.insert(session, ".".join(map(sql.name_for(session), parts)), names, state)


@functools.lru_cache(maxsize=256)
def tables_in(text: str) -> list[tuple[int, int, str]]:
    """Where a statement has a table: the start, the end, and the alias that it needs if something takes its place."""
    tokens = [token for token in sql.TOKEN.finditer(text) if not token[0].startswith(("--", "/*"))]
    words = [*(token[0].lower() for token in tokens), "", ""]
    own_names = {
        word.strip('"')
        for at, word in enumerate(words[:-2])
        if words[at + 1] == "as" and words[at + 2] in ("(", "materialized", "not")
    }
    found = []
    # For each open bracket, the word before it and whether its FROM is going on.
    brackets: list[list[Any]] = [["", False]]
    first = words[0]
    for at, word in enumerate(words[: len(tokens)]):
        before = words[at - 1]
        is_outermost = len(brackets) == 1
        if before == ";":
            first = word
        is_table = before in _BEFORE_TABLE or (before == "," and brackets[-1][1]) or (before == "(" and brackets[-1][1])
        is_table |= is_outermost and (before, first) in (("using", "merge"), ("using", "delete"), ("copy", "copy"))
        if before == "from" and (
            brackets[-1][0] in _TAKES_FROM
            or words[at - 2] in ("distinct", "delete")
            or (first == "copy" and is_outermost)
        ):
            is_table = False
        if word == "(":
            # Brackets in the place of a table hold a query, or else a join.
            brackets.append([before, is_table and words[at + 1] not in ("select", "with", "from", "values")])
        elif word == ")" and not is_outermost:
            brackets.pop()
        elif word == "from" or word in _ENDS_FROM:
            brackets[-1][1] = word == "from" and brackets[-1][0] not in _TAKES_FROM and before != "distinct"
        elif (
            is_table and words[at + 1] != "." and word.strip('"') not in own_names and word not in ("lateral", "values")
        ):
            last = _closing(words, at + 1) if words[at + 1] == "(" and before != "copy" else at
            following = words[last + 1]
            has_alias = bool(re.match(r'[\w"]', following)) and following not in _ENDS_TABLE
            name = tokens[at][0].strip("\"'")
            if word[0] in "'\"" and re.search(r"[./]", name):
                name = name.rpartition("/")[2].partition(".")[0]
            needs_none = has_alias or before in ("copy", "pivot", "unpivot", "summarize")
            if before != "copy" or following == "to":
                found.append((tokens[at].start(), tokens[min(last, len(tokens) - 1)].end(), "" if needs_none else name))
    return found


def _closing(words: list[str], opening: int) -> int:
    depth = 0
    for at in range(opening, len(words)):
        depth += {"(": 1, ")": -1}.get(words[at], 0)
        if depth == 0:
            return at
    return opening


def with_frames(text: str, lookup: Lookup) -> tuple[str, list[str]]:
    """A statement with a table of ours in the place of each frame, and the other names that it has in such places."""
    pieces, others, done = [], [], 0
    for start, end, alias in tables_in(text):
        written = text[start:end]
        is_name = not written.endswith((")", "'"))
        found = (
            lookup(written.strip('"').lower() if is_name and not re.search(r"[./]", written) else written)
            if start >= done
            else None
        )
        if found is not None:
            pieces += [text[done:start], notes.table_for(*found), f" AS {sql.quoted(alias)}" if alias else ""]
            done = end
        elif not written.endswith(")"):
            others.append(written)
    return "".join([*pieces, text[done:]]), others
