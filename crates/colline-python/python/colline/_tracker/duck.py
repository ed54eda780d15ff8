"""DuckDB: SQL, the frames and files that it reads as tables, and the relational API through the SQL that it stands
for.
"""

from __future__ import annotations

import functools
import os
import re
import sys
import weakref
from collections.abc import Callable

from . import sql
from .files import datasets_at, note_location
from .frames import notes
from .frames.calls import give_up, public_methods
from .frames.operands import leave_all
from .frames.queries import tables_in, with_frames
from .frames.states import SERIES, TABLE, attach, converted, kinds, labels_of, state_of
from .frames.values import POSITION, Frame
from .patching import UNSEEN_FILE, Call, after, drop_own_frames, thread, unseen
from .spool import guarded, open_spools

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .files import Fields

COLUMNS = """select database_name, schema_name, table_name, column_name, data_type from duckdb_columns()
    where not internal and database_name != 'temp' and lower(table_name) in ('{}') order by table_oid, column_index"""
TO_FRAMES = """df fetchdf fetch_df to_df fetch_df_chunk pl arrow fetch_arrow_table to_arrow_table fetch_record_batch
    fetch_arrow_reader to_arrow_reader"""
TO_PYTHON = "fetchall fetchone fetchmany fetchnumpy iter_rows to_dicts torch tf"

_CALL = compile("_colline_call[0](*_colline_call[1], **_colline_call[2])", UNSEEN_FILE, "eval")
_READS_FILES = re.compile(r"""['"]|(read_\w+|\w+_scan)\s*\(""", re.I)
_PATHS = re.compile(r"""(?:\w+\s*\(\s*)?(\[[^\]]*\]|'(?:[^']|'')*'|"[^"]*")""")
_BOUND_FILE = re.compile(r"(\bread_\w+\s*\(\s*)(\?|\$\w+)", re.I)
_CREATES = re.compile(
    r"""\bcreate\s+(?:\w+\s+){0,3}?(?:table|view)\s+(?:if\s+not\s+exists\s+)?(?:\w+\.)*"?(\w+)""", re.I
)


class _Session(sql.Session):
    def __init__(self, namespace: str, database: str) -> None:
        super().__init__(namespace, "duckdb", sql.quoted(database), "main")
        # A registered frame is seen as it is when a query runs. Once it has died, it is as it was registered.
        self.registered: dict[str, tuple[weakref.ref[Any], list[str], Frame]] = {}
        # Tables and views hide the variables of their names.
        self.created: set[str] = set()
        # The last statement, with our tables in it, and whether it read any of those.
        self.last = "", False
        # The columns of the files that it has read, by the SQL that names them and when they were changed.
        self.files: dict[tuple[str, str, float], Fields] = {}


# A relation does not say which connection it is of.
_owners: weakref.WeakKeyDictionary[Any, _Session] = weakref.WeakKeyDictionary()


class _ScopedCall(Call):
    scopes: tuple[Any, Any]


def _in_callers_scope(original: Any, observe: Callable[[_ScopedCall], None]) -> Any:
    """DuckDB looks for data frames among the variables of whatever calls it, so a plain wrapper would hide them."""

    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        caller = sys._getframe().f_back or sys._getframe()
        scopes = {**caller.f_locals, "_colline_call": (original, arguments, keywords)}, caller.f_globals
        outer, thread.caller = thread.caller, thread.caller or caller
        try:
            result = eval(_CALL, scopes[1], scopes[0])
            if open_spools:
                call = _ScopedCall(arguments, keywords, result)
                call.scopes = scopes
                guarded(observe, call)
        except BaseException as error:
            drop_own_frames(error)
            raise
        finally:
            thread.caller = outer
        return result

    return unseen(wrapper)


def _rows(connection: Any, query: str) -> Any:
    """Another query on the job's own connection would discard its result."""
    with connection.cursor() as cursor:
        return cursor.execute(query).fetchall()


def _new_session(connection: Any) -> _Session:
    query = "select database_name, path from duckdb_databases() where database_name = current_database()"
    name, path = _rows(connection, query)[0]
    return _Session(
        f"duckdb://{os.path.abspath(path)}" if path and os.path.exists(path) else sql.in_memory("duckdb"), name
    )


def _connection_of(call: Call) -> tuple[Any, _Session]:
    """It also leaves the call as if it had been made on that connection."""
    duckdb = sys.modules["duckdb"]
    if not call.arguments or not isinstance(call.arguments[0], duckdb.DuckDBPyConnection):
        default = duckdb.default_connection
        call.arguments = (
            call.keywords.get("connection") or (default() if callable(default) else default),
            *call.arguments,
        )
    session: Any = sql.session_of(call.arguments[0], _new_session)
    if isinstance(call.result, duckdb.DuckDBPyRelation):
        _owners[call.result] = session
    return call.arguments[0], session


def _as_table(frame: Any) -> tuple[list[str], Frame]:
    return [str(label) for label in labels_of(frame)], state_of(frame)


def _files_as_table(connection: Any, session: _Session, written: str) -> tuple[list[str], Frame] | None:
    """DuckDB tells the real columns of local files. A remote one would cost the job a request, and a pipe its data."""
    named = _PATHS.match(written)
    paths = [path.replace("''", "'") for path in re.findall(r"""['"]((?:[^'"]|'')*)['"]""", named[1])] if named else []
    datasets = datasets_at("read", paths)
    note_location("read", paths)
    if not datasets or not all(namespace == "file" and os.path.isfile(name) for namespace, name in datasets):
        return None
    key = written, datasets[0][1], os.path.getmtime(datasets[0][1])
    if key not in session.files:
        if len(session.files) > 1_000:
            session.files.clear()
        try:
            session.files[key] = tuple(row[:2] for row in _rows(connection, f"describe select * from {written}"))
        except sys.modules["duckdb"].Error:
            # Its options hold a parameter or a variable of the job's own connection.
            return None
    state = notes.read(paths, session.files[key])
    return None if state is None else ([name for name, _ in session.files[key]], state)


def _ran(call: _ScopedCall, text: str) -> None:
    connection, session = _connection_of(call)
    creates = {name.lower() for name in _CREATES.findall(text)}

    def lookup(written: str) -> tuple[list[str], Frame] | None:
        if _READS_FILES.match(written):
            return _files_as_table(connection, session, written)
        if written in session.registered:
            frame, names, state = session.registered[written]
            return (names, state) if frame() is None else _as_table(frame())
        if written in session.created:
            return None
        held = [scope[name] for scope in call.scopes for name in spellings if name in scope and name.lower() == written]
        if not held or not kinds[type(held[0])]:
            return None
        is_table = written not in creates and _rows(connection, COLUMNS.format(written.replace("'", "''")))
        return None if is_table else _as_table(held[0])

    def describe(words: list[str]) -> Any:
        if "attach" in words:
            session.described.clear()
            sql.note_attached(session, _rows(connection, "select database_name, path from duckdb_databases()"))
        return _rows(connection, COLUMNS.format("', '".join(words)))

    spellings = [text[start:end].strip('"') for start, end, _ in tables_in(text)]
    rewritten = with_frames(text, lookup)[0] if spellings else text
    session.created |= creates
    session.last = rewritten, rewritten != text
    sql.executed(session, rewritten, describe)
    if kinds[type(call.result)]:
        attach(call.result, notes.result_of(session, rewritten, labels_of(call.result)))


def _executed(call: _ScopedCall) -> None:
    _connection_of(call)
    query, values = call.given(1, "query"), call.given(2, "parameters", "params")
    text = query if isinstance(query, str) else query.query
    if values and _BOUND_FILE.search(text):
        bound = values.values() if isinstance(values, dict) else values
        paths = [
            os.fspath(value) for value in bound if isinstance(value, (str, os.PathLike)) and datasets_at("read", value)
        ]
        note_location("read", paths)
        if len(paths) == len(_BOUND_FILE.findall(text)) and (len(paths) == 1 or not isinstance(values, dict)):
            text = _BOUND_FILE.sub(lambda found: "{}'{}'".format(found[1], paths.pop(0).replace("'", "''")), text)
        else:
            notes.note_gap("a file that is bound to a parameter", "its columns are not traced")
    _ran(call, text)


def _opened_table(call: _ScopedCall) -> None:
    _connection_of(call)
    _ran(call, f"from {call.given(1, 'table_name', 'view_name')}")


def _read_file(call: Call) -> None:
    _connection_of(call)
    fields = tuple(zip(call.result.columns, map(str, call.result.types)))
    state = notes.read(call.given(1, "name", "path_or_buffer", "file_glob", "path"), fields)
    if state is not None:
        attach(call.result, state)


def _from_frame(call: Call) -> None:
    _connection_of(call)
    frame = call.given(1, "df", "arrow_object", "values")
    if kinds[type(frame)]:
        attach(call.result, converted(call.result, frame))
    else:
        give_up("duckdb.values", call.result, [frame])


def _appended(call: Call) -> None:
    session = _connection_of(call)[1]
    table = notes.table_for(*_as_table(call.given(2, "df")))
    by_name = "by name" if call.keywords.get("by_name") else ""
    text = f"insert into {sql.quoted(call.given(1, 'table_name'))} {by_name} select * from {table}"
    sql.executed(session, text, lambda words: _rows(call.arguments[0], COLUMNS.format("', '".join(words))))


def _registered(call: Call) -> None:
    session = _connection_of(call)[1]
    frame = call.given(2, "python_object")
    if kinds[type(frame)]:
        session.registered[call.given(1, "view_name").lower()] = (weakref.ref(frame), *_as_table(frame))


def _unregistered(call: Call) -> None:
    _connection_of(call)[1].registered.pop(call.given(1, "view_name").lower(), None)


def _give(result: Any, state: Frame) -> None:
    if kinds[type(result)]:
        attach(result, state.with_index([POSITION]) if kinds[type(result)] in (TABLE, SERIES) else state)
    else:
        leave_all([state])


def _fetched(call: Call) -> None:
    connection, session = _connection_of(call)
    text, reads_frames = session.last
    if kinds[type(call.result)] or (reads_frames and sql.last_query(text)):
        names = (
            labels_of(call.result)
            if kinds[type(call.result)]
            else [column[0] for column in connection.description or ()]
        )
        _give(call.result, notes.result_of(session, text, names))
        # A job may go on to fetch a row at a time.
        session.last = text, False


def _relation_fetched(call: Call) -> None:
    relation = call.arguments[0]
    if type(call.result) is type(relation):
        _owners[call.result] = _owner_of(relation)
    _give(call.result, state_of(relation))


def _owner_of(relation: Any) -> _Session:
    return _owners.get(relation) or _connection_of(Call((), {}, None))[1]


def _stored(form: str) -> Callable[[Call], None]:
    def observe(call: Call) -> None:
        relation, target = call.arguments[0], str(call.given(1, "table_name", "view_name"))
        session = _owner_of(relation)
        session.created.add(target.lower())
        sql.executed(session, form.format(target, notes.table_for(*_as_table(relation))))

    return observe


def _written(call: Call) -> None:
    relation = call.arguments[0]
    notes.write(call.given(1, "file_name"), tuple(zip(relation.columns, map(str, relation.types))), state_of(relation))


@functools.cache
def _scratch() -> Any:
    """A database of our own, whose tables stay empty."""
    return sys.modules["duckdb"].connect(":memory:", config={"threads": 1, "enable_external_access": False})


def _derived(name: str) -> Callable[[Call], None]:
    """The same call is made on empty tables that stand for its relations. The SQL of the result then names just
    those.
    """

    def stand_in(thing: Any, tables: list[str]) -> Any:
        if type(thing).__name__ != "DuckDBPyRelation":
            return thing
        tables.append(notes.table_for(*_as_table(thing)))
        columns = ", ".join(f"{sql.quoted(column)} {kind}" for column, kind in zip(thing.columns, thing.types))
        _scratch().execute(f"create table if not exists {tables[-1]} ({columns})")
        return _scratch().table(tables[-1]).set_alias(thing.alias)

    def observe(call: Call) -> None:
        if type(call.result).__name__ != "DuckDBPyRelation":
            return
        relation = call.arguments[0]
        _owners[call.result] = _owner_of(relation)
        tables: list[str] = []
        try:
            arguments = [stand_in(thing, tables) for thing in call.arguments]
            keywords = {key: stand_in(thing, tables) for key, thing in call.keywords.items()}
            if name == "query":
                table, text = call.given(1, "virtual_table_name").lower(), call.given(2, "sql_query")
                text = with_frames(text, lambda written: _as_table(relation) if written == table else None)[0]
            else:
                text = getattr(arguments[0], name)(*arguments[1:], **keywords).sql_query()
            attach(call.result, notes.result_of(_owners[call.result], text, labels_of(call.result)))
        except sys.modules["duckdb"].Error:
            give_up(f"DuckDBPyRelation.{name}", call.result, [*call.arguments, *call.keywords.values()])
        finally:
            for table in tables:
                _scratch().execute(f"drop table if exists {table}")

    return observe


def _not_followed(call: Call) -> None:
    give_up("a method of DuckDBPyRelation", call.result, [*call.arguments, *call.keywords.values()])


def patch(duckdb: Any) -> None:
    for owner in duckdb.DuckDBPyConnection, duckdb:
        observers: dict[str, Any] = {
            "execute executemany sql query from_query": _executed,
            "table view": _opened_table,
            "read_csv from_csv_auto read_parquet from_parquet read_json": _read_file,
            "from_df from_arrow values": _from_frame,
            "append": _appended,
            "register": _registered,
            "unregister": _unregistered,
            f"{TO_FRAMES} {TO_PYTHON}": _fetched,
        }
        for names, observe in observers.items():
            after(owner, names, observe, _in_callers_scope)
    relation = duckdb.DuckDBPyRelation
    observers = {
        "create to_table": _stored("create table {} as select * from {}"),
        "create_view to_view": _stored("create view {} as select * from {}"),
        "insert_into": _stored("insert into {} select * from {}"),
        "write_csv to_csv write_parquet to_parquet": _written,
        f"{TO_FRAMES} {TO_PYTHON} set_alias execute materialize": _relation_fetched,
        "map describe __getitem__": _not_followed,
    }
    others = set(public_methods(relation).split()) - {name for names in observers for name in names.split()}
    observers.update(
        {
            name: _derived(name)
            for name in others - {"show", "preview", "explain", "close", "sql_query", "insert", "update"}
        }
    )
    for names, observe in observers.items():
        after(relation, names, observe, _in_callers_scope)
