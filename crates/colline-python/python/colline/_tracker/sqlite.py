"""sqlite3. Its classes cannot be changed, so connections are made from subclasses."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator

from . import sql
from .patching import Call, drop_own_frames, observed, replace, unseen
from .spool import guarded

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

METHODS = "execute", "executemany", "executescript"


def _rows(connection: Any, query: str, *values: str) -> list[tuple[str, ...]]:
    import sqlite3

    cursor = sqlite3.Cursor(connection)
    cursor.row_factory = None
    rows = cursor.execute(query, values).fetchall()
    return [tuple(own.decode() if isinstance(own, bytes) else own for own in row) for row in rows]


def _session(connection: Any) -> sql.Session:
    file = _rows(connection, "pragma database_list")[0][2]
    return sql.Session(f"sqlite://{os.path.abspath(file)}" if file else sql.in_memory("sqlite"), "sqlite", None, "main")


def _executed(call: Call) -> None:
    connection = getattr(call.arguments[0], "connection", call.arguments[0])

    def describe(words: list[str]) -> Iterator[tuple[str, ...]]:
        if "attach" in words:
            session.described.clear()
            sql.note_attached(session, [(name, path) for _, name, path in _rows(connection, "pragma database_list")])
        for (name,) in _rows(connection, "select name from sqlite_master where type in ('table', 'view')"):
            if name.lower() in words:
                columns = _rows(connection, "select name, type from pragma_table_info(?)", name)
                yield from (("main", name, *column) for column in columns)

    session = sql.session_of(connection, _session)
    sql.executed(session, call.arguments[1], describe)


def subclass(base: Any, members: dict[str, Any]) -> Any:
    """It is named as its base is, since jobs print these objects."""
    return type(base.__name__, (base,), {"__module__": base.__module__, **members})


@functools.cache
def _cursor_class(base: Any) -> Any:
    return subclass(base, {name: observed(getattr(base, name), _executed) for name in METHODS})


@functools.cache
def _connection_class(base: Any) -> Any:
    import sqlite3

    def cursor(self: Any, factory: Any = sqlite3.Cursor) -> Any:
        return base.cursor(self, _cursor_class(factory) if isinstance(factory, type) else factory)

    members = {name: observed(getattr(base, name), _executed) for name in METHODS}
    # A job's own `cursor` may take other arguments.
    return subclass(base, {**members, "cursor": cursor} if base.cursor is sqlite3.Connection.cursor else members)


def patch(module: Any) -> None:
    def choose_class(arguments: list[Any], keywords: dict[str, Any]) -> None:
        base = arguments[5] if len(arguments) > 5 else keywords.get("factory", module.Connection)
        if isinstance(base, type) and len(arguments) > 5:
            arguments[5] = _connection_class(base)
        elif isinstance(base, type):
            keywords["factory"] = _connection_class(base)

    def wrap(original: Any) -> Any:
        def connect(*given: Any, **keywords: Any) -> Any:
            guarded(choose_class, arguments := list(given), keywords)
            try:
                return original(*arguments, **keywords)
            except BaseException as error:
                drop_own_frames(error)
                raise

        return unseen(connect)

    replace(module, "connect", wrap)
    module.dbapi2.connect = module.connect
