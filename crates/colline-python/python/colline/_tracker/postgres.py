"""psycopg 2 and 3."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable

from . import sql
from .patching import Call, after, awaited, drop_own_frames, observed, replace, unseen
from .spool import guarded, is_new
from .sqlite import subclass

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    # Gives a query's rows on a connection, and is not observed.
    Run = Callable[[Any, str], Any]

SEARCH_PATH = "select array_to_string(array(select quote_ident(unnest(current_schemas(false)))), ', ')"
COLUMNS = """select current_database()::text, nspname::text, relname::text, attname::text,
    format_type(atttypid, atttypmod) from pg_catalog.pg_class c join pg_catalog.pg_namespace n on n.oid = relnamespace
    join pg_catalog.pg_attribute on attrelid = c.oid where lower(relname) in ('{}') and attnum > 0 and not attisdropped
    and relkind in ('r', 'v', 'm', 'p', 'f') and relpersistence != 't' order by c.oid, attnum"""

# An extension's routines are taken to be as harmless as the engine's own.
ROUTINES = """select pg_catalog.pg_get_functiondef(p.oid) from pg_catalog.pg_proc p
    join pg_catalog.pg_namespace n on n.oid = pronamespace where lower(proname) in ('{}') and prokind in ('f', 'p')
    and nspname not in ('pg_catalog', 'information_schema')
    and not exists (select from pg_catalog.pg_depend where objid = p.oid and deptype = 'e') order by p.oid"""

# Through how many calls the routines of one statement are fetched.
MAX_CALL_DEPTH = 16

_CALLED = re.compile(r'(\w+)"?\s*\(')
_DEFINES_ROUTINE = re.compile(r"\s*(create|alter|drop|grant|revoke|comment)\b[^(]*\b(function|procedure)\b", re.I)

IDLE, IN_TRANSACTION = 0, 2
_CHANGES = re.compile(r"\s*(insert|update|delete)\b", re.I)
_VALUE = re.compile(r"(?:\bE)?(?:'[^']*')+|(?<!by )(?<![\w\"$.])\d[\d.]*(?:e[+-]?\d+)?", re.I)
_SEARCH_PATH_OPTION = re.compile(r"search_path=(\S+)")


def _session(connection: Any) -> sql.Session:
    info = connection.info
    host = info.host if info.host and not info.host.startswith("/") else "localhost"
    session = sql.Session(f"postgres://{host}:{info.port}", "postgres", sql.quoted(info.dbname), "public")
    option = _SEARCH_PATH_OPTION.search(info.options or "")
    session.setting = f"set search_path to {option[1]}" if option else ""
    return session


def _ask(connection: Any, run: Run | None, query: str) -> Any:
    """It must not start a transaction of the job's, or spoil one. Redshift, which calls itself 8, has no savepoints."""
    status = connection.info.transaction_status
    if run is None or connection.info.server_version < 90_000:
        return []
    if status != IN_TRANSACTION:
        return run(connection, query) if status == IDLE and connection.autocommit else []
    run(connection, "savepoint colline")
    try:
        return run(connection, query)
    finally:
        run(connection, "rollback to savepoint colline; release savepoint colline")


def _unbound(text: str) -> str:
    """psycopg2's helpers for many rows bind their values themselves, and pass on bytes."""
    if not _CHANGES.match(text):
        return text
    return ";".join(dict.fromkeys(_VALUE.sub("null", text).split(";")))


def _ran(connection: Any, query: Any, run: Run | None) -> None:
    if not isinstance(query, (str, bytes)):
        query = query.as_string(connection)
    text = query if isinstance(query, str) else _unbound(query.decode(errors="replace"))
    session = sql.session_of(connection, _session)
    # A role, or a function, can set the path too.
    if not session.is_setting_asked and not sql.is_idle(text):
        session.is_setting_asked = True
        for (path,) in _ask(connection, run, SEARCH_PATH):
            session.setting = f"set search_path to {path}" if path else session.setting

    def describe(words: list[str]) -> Any:
        return _ask(connection, run, COLUMNS.format("', '".join(words)))

    try:
        if "(" in text and not sql.is_idle(text) and not _DEFINES_ROUTINE.match(text):
            for definition in _routines_called(connection, run, session, text):
                sql.note_statement(session, definition)
                sql.note_tables(session, definition, describe)
    finally:
        sql.executed(session, text, describe)


def _routines_called(connection: Any, run: Run | None, session: sql.Session, text: str) -> list[str]:
    """The definitions of the routines that a statement calls, and of those that they call."""
    definitions: list[str] = []
    if not is_new((session.place, session.setting, text)) or connection.info.server_version < 110_000:
        return definitions
    for _ in range(MAX_CALL_DEPTH):
        names = sorted({name.lower() for name in _CALLED.findall(text)} - session.routines)[: sql.MAX_WORDS]
        session.routines.update(names)
        found = [row[0] for row in _ask(connection, run, ROUTINES.format("', '".join(names)))] if names else []
        if not found:
            break
        definitions += found
        text = "\n".join(found)
    return definitions


def patch_psycopg(psycopg: Any) -> None:
    def run(connection: Any, query: str) -> Any:
        with psycopg.Cursor(connection, row_factory=psycopg.rows.tuple_row) as cursor:
            cursor.execute(query, prepare=False)
            return cursor.fetchall() if cursor.description else []

    def executed(call: Call) -> None:
        connection = call.arguments[0].connection
        _ran(connection, call.given(1, "query"), None if connection.pgconn.pipeline_status else run)

    def noted(call: Call) -> None:
        """The connection is asynchronous, or about to be busy."""
        _ran(call.arguments[0].connection, call.given(1, "query", "statement"), None)

    after(psycopg.Cursor, "execute executemany", executed)
    after(psycopg.ServerCursor, "execute", executed)
    after(psycopg.AsyncCursor, "execute executemany", noted, awaited)
    after(psycopg.AsyncServerCursor, "execute", noted, awaited)
    for cursor in psycopg.Cursor, psycopg.AsyncCursor:
        after(cursor, "copy stream", noted)


def patch_psycopg2(psycopg2: Any) -> None:
    """Its classes cannot be changed, so connections are made from subclasses."""
    extensions = psycopg2.extensions

    def run(connection: Any, query: str) -> Any:
        with extensions.cursor(connection) as cursor:
            cursor.execute(query)
            return cursor.fetchall() if cursor.description else []

    def ran(form: str, position: int) -> Callable[[Call], None]:
        def observe(call: Call) -> None:
            connection, given = call.arguments[0].connection, call.given(position, "query", "sql", "table")
            _ran(connection, form.format(sql.quoted(given)) if form else given, None if connection.async_ else run)

        return observe

    def called(call: Call) -> None:
        connection = call.arguments[0].connection
        values = ", ".join("null" for _ in call.given(2, "parameters") or ())
        _ran(connection, f"select * from {call.given(1, 'procname')}({values})", None if connection.async_ else run)

    observers = dict.fromkeys(["execute", "executemany", "copy_expert"], ran("", 1))
    observers["callproc"] = called
    observers.update(copy_from=ran("copy {} from stdin", 2), copy_to=ran("copy {} to stdout", 2))

    @functools.cache
    def cursor_class(base: Any) -> Any:
        return subclass(base, {name: observed(getattr(base, name), observe) for name, observe in observers.items()})

    @functools.cache
    def connection_class(base: Any) -> Any:
        def cursor(self: Any, name: Any = None, cursor_factory: Any = None, *more: Any, **keywords: Any) -> Any:
            own = cursor_factory or self.cursor_factory
            if own is None:
                # A connection's class may choose its cursors' class. A plain cursor costs the server nothing.
                own = type(base.cursor(self))
            tracked = cursor_class(own) if isinstance(own, type) else own
            if more:
                return base.cursor(self, name, tracked, *more, **keywords)
            return base.cursor(self, name, cursor_factory=tracked, **keywords)

        return subclass(base, {"cursor": cursor})

    def wrap(original: Any) -> Any:
        def connect(dsn: Any = None, connection_factory: Any = None, *more: Any, **keywords: Any) -> Any:
            chosen = [connection_factory]
            if isinstance(base := connection_factory or extensions.connection, type):
                guarded(lambda: chosen.append(connection_class(base)))
            try:
                return original(dsn, chosen[-1], *more, **keywords)
            except BaseException as error:
                drop_own_frames(error)
                raise

        return unseen(connect)

    replace(psycopg2, "connect", wrap)
