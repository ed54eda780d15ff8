"""SQLAlchemy, for the drivers that are not tracked themselves."""

from __future__ import annotations

import os

from . import sql
from .spool import guarded, open_spools

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

TRACKED_DRIVERS = {"pysqlite", "psycopg", "psycopg2", "snowflake", "duckdb_engine"}

# OpenLineage's name of each platform, its usual port, and its usual schema if it has both databases and schemas.
PLATFORMS = {
    "postgresql": ("postgres", 5432, "public"),
    "redshift": ("redshift", 5439, "public"),
    "mssql": ("mssql", 1433, "dbo"),
    "mysql": ("mysql", 3306, None),
    "mariadb": ("mysql", 3306, None),
    "oracle": ("oracle", 1521, None),
    "trino": ("trino", 8080, "default"),
}


def _session(engine: Any) -> sql.Session:
    url, name = engine.url, engine.dialect.name
    if name == "sqlite":
        is_file = url.database and os.path.exists(url.database)
        return sql.Session(
            f"sqlite://{os.path.abspath(url.database)}" if is_file else sql.in_memory(name), name, None, "main"
        )
    platform, port, usual_schema = PLATFORMS.get(name, (name, None, None))
    namespace = f"{platform}://{url.host or 'localhost'}" + (f":{url.port or port}" if url.port or port else "")
    database, _, schema = (url.database or "").partition("/")
    if usual_schema is None:
        return sql.Session(namespace, platform, None, database or None)
    return sql.Session(
        namespace, platform, database or None, schema or engine.dialect.default_schema_name or usual_schema
    )


def _executed(connection: Any, statement: str) -> None:
    if connection.dialect.driver not in TRACKED_DRIVERS:
        sql.executed(sql.session_of(connection.engine, _session), statement)


def patch(sqlalchemy: Any) -> None:
    def after_cursor_execute(connection: Any, _cursor: Any, statement: str, *_: Any) -> None:
        if open_spools:
            guarded(_executed, connection, statement)

    sqlalchemy.event.listen(sqlalchemy.engine.Engine, "after_cursor_execute", after_cursor_execute)
