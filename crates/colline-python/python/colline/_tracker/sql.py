"""What all database drivers share. A statement's text is noted, and never the values that are bound to it."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from weakref import WeakKeyDictionary

from .files import without_values
from .patching import thread
from .spool import is_new, note

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    # For some words, the columns of each table that has one as its name: the name's parts, a column and its type.
    Describe = Callable[[list[str]], Iterable[tuple[Any, ...]]]

_START = r"(?:\s|\(|--[^\n]*\n|/\*(?:(?!\*/).)*\*/)*"
SETTING = re.compile(_START + r"(use\s|set\s+(\w+\s+)?(search_path|schema)\b|reset\s|discard\s)", re.I | re.S)
_IDLE_WORDS = "begin|start|commit|rollback|end|savepoint|release|set|show|pragma|explain|lock|listen|vacuum|fetch|close"
_IDLE = re.compile(rf"{_START}({_IDLE_WORDS})\b", re.I | re.S)
_DEFINES = re.compile(r"\b(create|alter)\b", re.I)
_ROWS = re.compile(r"(\s*(?:insert|replace)\b[^;']{1,10000}?\bvalues\s*)\(", re.I)
_READS_OR_GOES_ON = re.compile(r"\bselect\b|;\s*\w", re.I)
_STRING = re.compile(r"'[^']*'")
_WORD = re.compile(r'"([^"\'\\%]+)"|(\w+)')

_QUERY = re.compile(_START + r"(select|with|from|values|table|pivot|unpivot)\b", re.I | re.S)
TOKEN = re.compile(
    r"""--[^\n]*|/\*.*?\*/|(?:'[^']*')+|(?:"[^"]*")+|\$(\w*)\$.*?\$\1\$|[\w$]+|\S""",
    re.S,
)

MAX_WORDS = 1_000


class Session:
    """Where a connection's names lead. `setting` is the last statement that changed that."""

    def __init__(self, namespace: str, dialect: str, database: str | None = None, schema: str | None = None) -> None:
        self.place = namespace, dialect, database, schema
        self.setting = ""
        self.is_setting_asked = False
        self.described: set[str] = set()
        # How many different statements that are no queries it has run. A query may give other rows after each.
        self.changes = 0
        # The names that have been looked up as routines.
        self.routines: set[str] = set()


_sessions: WeakKeyDictionary[Any, Session] = WeakKeyDictionary()


def session_of(connection: Any, make: Callable[[Any], Session]) -> Session:
    session = _sessions.get(connection)
    if session is None:
        session = _sessions[connection] = make(connection)
    return session


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def name_for(session: Session) -> Callable[[str], str]:
    """What spells a name as SQLAlchemy does: in quotes only if it needs them, since some databases fold the others
    up.
    """
    mark = "`" if session.place[1] in ("mysql", "bigquery", "databricks", "hive") else '"'
    folds_up = session.place[1] in ("snowflake", "oracle")

    def spell(name: str) -> str:
        if folds_up and re.fullmatch(r"[a-z_][a-z0-9_]*", name):
            name = name.upper()
        return mark + name.replace(mark, mark * 2) + mark

    return spell


def last_query(text: str) -> str | None:
    """The last statement of a script, if that is a query."""
    if ";" in text:
        ends = [token.end() for token in TOKEN.finditer(text) if token[0] == ";"]
        pieces = [text[start:end].removesuffix(";") for start, end in zip([0, *ends], [*ends, len(text)])]
        text = next((piece for piece in reversed(pieces) if not re.fullmatch(_START, piece + "\n", re.S)), "")
    return text if _QUERY.match(text) else None


def note_attached(session: Session, files: Iterable[tuple[str, str]]) -> None:
    """Other database files, by the names under which the session has them."""
    own, dialect, *_ = session.place
    for name, path in files:
        if path and os.path.exists(path) and (namespace := f"{dialect}://{os.path.abspath(path)}") != own:
            note((own, name, namespace), kind="attached", to=own, name=name.lower(), namespace=namespace)


def in_memory(dialect: str) -> str:
    """colline adds the job's name, so that two jobs' tables stay apart."""
    return f"{dialect}://:memory:"


def is_idle(text: str) -> bool:
    """It moves no data, and may be one that nothing else can come before."""
    return bool(_IDLE.match(text)) and ";" not in text.strip().rstrip(";")


def words_of(text: str) -> list[str]:
    found = _WORD.findall(_STRING.sub("", text))
    return list(dict.fromkeys((in_quotes or bare).lower() for in_quotes, bare in found))[:MAX_WORDS]


def _without_rows(text: str) -> str:
    """Rows that are written into an INSERT are data, and would make each statement a new one."""
    rows = _ROWS.match(text)
    if rows and not _READS_OR_GOES_ON.search(_STRING.sub("", text)):
        return rows[1].rstrip()[: -len("values")].partition("(")[0] + " default values"
    return text


def note_statement(session: Session, text: str, **extra: object) -> None:
    key = session.place, session.setting, text
    note(key, kind="sql", place=session.place, setting=session.setting, folder=os.getcwd(), text=text, **extra)


def executed(session: Session, text: str, describe: Describe | None = None, more: Any = None) -> None:
    """`more` gives further keys of the record, and is called only for a new statement."""
    if thread.caller and not is_idle(text):
        thread.statement = session, text
    if not is_new((session.place, session.setting, text)):
        return
    if SETTING.match(text) and ";" not in text.strip().rstrip(";"):
        session.setting, session.is_setting_asked = text, False
        return
    text = _without_rows(text)
    key = session.place, session.setting, text
    if is_idle(text) or not is_new(key):
        return
    note_statement(session, text, **(more() if more else {}))
    if not _QUERY.match(text):
        session.changes += 1
    if _DEFINES.search(text):
        session.described.clear()
        session.routines.clear()
    note_tables(session, text, describe)


def note_tables(session: Session, text: str, describe: Describe | None) -> None:
    """Notes the columns of the tables that a statement names."""
    words = [word for word in words_of(text) if word not in session.described and not word.isdigit()]
    if describe and words:
        session.described = set(words) | (session.described if len(session.described) < 10 * MAX_WORDS else set())
        tables: dict[tuple[str, ...], list[tuple[str, str]]] = {}
        for *name, column, kind in describe(words):
            tables.setdefault(tuple(name), []).append((column, without_values(kind)))
        for parts, fields in tables.items():
            namespace = session.place[0]
            note((namespace, parts, tuple(fields)), kind="table", namespace=namespace, parts=parts, fields=fields)
