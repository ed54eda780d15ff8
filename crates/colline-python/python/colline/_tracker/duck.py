"""DuckDB: SQL, and the relational API through the SQL that it stands for."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable
from weakref import WeakKeyDictionary

from . import sql
from .files import note_location
from .patching import UNSEEN_FILE, Call, after, drop_own_frames, unseen
from .spool import guarded, open_spools

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FRAME_LIBRARIES = {"pandas", "polars", "pyarrow", "numpy", "duckdb", "_duckdb"}
COLUMNS = """select database_name, schema_name, table_name, column_name, data_type from duckdb_columns()
    where not internal and database_name != 'temp' and lower(table_name) in ('{}') order by table_oid, column_index"""

_CALL = compile("_colline_call[0](*_colline_call[1], **_colline_call[2])", UNSEEN_FILE, "eval")
_FILE = re.compile(r"(?:\bfrom|\bjoin|\b(?:read_\w+|\w+_scan)\s*\()\s*'([^']+)'", re.I)
_BOUND_FILE = re.compile(r"\bread_\w+\s*\(\s*[?$]", re.I)

_registered: set[str] = set()
# A relation does not say which connection it is of.
_owners: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()


class _ScopedCall(Call):
    scopes: tuple[Any, Any]


def _in_callers_scope(original: Any, observe: Callable[[Call], None]) -> Any:
    """DuckDB looks for data frames among the variables of whatever calls it, so a plain wrapper would hide them."""

    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        caller = sys._getframe().f_back or sys._getframe()
        scopes = {**caller.f_locals, "_colline_call": (original, arguments, keywords)}, caller.f_globals
        try:
            result = eval(_CALL, scopes[1], scopes[0])
        except BaseException as error:
            drop_own_frames(error)
            raise
        if open_spools:
            call = _ScopedCall(arguments, keywords, result)
            call.scopes = scopes
            guarded(observe, call)
        return result

    return unseen(wrapper)


def _rows(connection: Any, query: str) -> Any:
    """Another query on the job's own connection would discard its result."""
    with connection.cursor() as own:
        return own.execute(query).fetchall()


def _session(connection: Any) -> sql.Session:
    query = "select database_name, path from duckdb_databases() where database_name = current_database()"
    name, path = _rows(connection, query)[0]
    if path and os.path.exists(path):
        return sql.Session(f"duckdb://{os.path.abspath(path)}", "duckdb", sql.quoted(name), "main")
    return sql.Session(sql.in_memory("duckdb"), "duckdb", sql.quoted(name), "main")


def _ran(connection: Any, text: str, scopes: tuple[Any, ...] = ()) -> None:
    def more() -> dict[str, object]:
        # A file of which no column is used is on no edge.
        note_location("read", _FILE.findall(text))
        words = set(sql.words_of(text))
        held = [(name.lower(), scope[name]) for scope in scopes for name in list(scope) if name.lower() in words]
        frames = {name for name, value in held if type(value).__module__.partition(".")[0] in FRAME_LIBRARIES}
        return {"frames": sorted(frames | (words & _registered))}

    def describe(words: list[str]) -> Any:
        if "attach" in words:
            session.described.clear()
            sql.note_attached(session, _rows(connection, "select database_name, path from duckdb_databases()"))
        return _rows(connection, COLUMNS.format("', '".join(words)))

    session = sql.session_of(connection, _session)
    sql.executed(session, text, describe, more)


def patch(duckdb: Any) -> None:
    latest: list[Any] = [None]

    def connection_of(call: Call) -> Any:
        """It also leaves the call as if it had been made on that connection."""
        if not call.arguments or not isinstance(call.arguments[0], duckdb.DuckDBPyConnection):
            default = duckdb.default_connection
            own = call.keywords.get("connection") or (default() if callable(default) else default)
            call.arguments = own, *call.arguments
        return call.arguments[0]

    def made(call: Call) -> None:
        connection = connection_of(call)
        latest[0] = sql.session_of(connection, _session)
        if isinstance(call.result, duckdb.DuckDBPyRelation):
            _owners[call.result] = latest[0]

    def executed(call: Call) -> None:
        made(call)
        query, values = call.given(1, "query"), call.given(2, "parameters", "params")
        text = query if isinstance(query, str) else query.query
        _ran(call.arguments[0], text, getattr(call, "scopes", ()))
        if values and _BOUND_FILE.search(text):
            bound = values.values() if isinstance(values, dict) else values
            note_location("read", [own for own in bound if isinstance(own, (str, os.PathLike)) and os.path.isfile(own)])

    def opened_table(call: Call) -> None:
        made(call)
        _ran(call.arguments[0], f"from {call.given(1, 'table_name', 'view_name')}", getattr(call, "scopes", ()))

    def read_file(call: Call) -> None:
        made(call)
        fields = tuple(zip(call.result.columns, map(str, call.result.types)))
        note_location("read", call.given(1, "name", "path_or_buffer", "file_glob"), fields)

    def appended(call: Call) -> None:
        _ran(connection_of(call), f"insert into {sql.quoted(call.given(1, 'table_name'))} default values")

    def registered(call: Call) -> None:
        connection_of(call)
        _registered.add(call.given(1, "view_name").lower())

    def stored(form: str) -> Callable[[Call], None]:
        def observe(call: Call) -> None:
            relation, target = call.arguments[0], str(call.given(1, "table_name", "view_name", "file_name"))
            session = _owners.get(relation) or latest[0] or _session(duckdb)
            query = relation.sql_query().strip().rstrip(";") or "values (null)"
            sql.executed(session, form.format(target.replace("'", "''"), query))

        return observe

    for owner in duckdb.DuckDBPyConnection, duckdb:
        after(owner, "execute executemany sql query from_query", executed, _in_callers_scope)
        after(owner, "table view", opened_table, _in_callers_scope)
        after(owner, "read_csv from_csv_auto read_parquet from_parquet read_json", read_file)
        after(owner, "from_df from_arrow values", made)
        after(owner, "append", appended)
        after(owner, "register", registered)
    relation = duckdb.DuckDBPyRelation
    after(relation, "create to_table", stored("create table {} as {}"), _in_callers_scope)
    after(relation, "create_view to_view", stored("create view {} as {}"), _in_callers_scope)
    after(relation, "insert_into", stored("insert into {} {}"), _in_callers_scope)
    after(relation, "write_csv to_csv write_parquet to_parquet", stored("copy ({1}) to '{0}'"), _in_callers_scope)
