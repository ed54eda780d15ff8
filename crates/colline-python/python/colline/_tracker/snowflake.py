"""The Snowflake connector, through which Snowpark sends its SQL too. We send no query, as those cost money."""

from __future__ import annotations

from . import sql
from .patching import Call, after

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _executed(call: Call) -> None:
    cursor, text = call.arguments[0], call.given(1, "command")
    connection, is_described = cursor.connection, bool(call.keywords.get("_describe_only"))
    account = str(connection.account).lower()
    # The connection follows USE itself.
    session = sql.Session(f"snowflake://{account}", "snowflake", connection.database, connection.schema)

    def more() -> dict[str, object]:
        # A star's columns tell those of its table.
        columns = [own.name for own in cursor.description or []] if "*" in text else []
        return {"columns": columns, "is_described": is_described}

    sql.executed(session, f"{text}\n-- described" if is_described else text, None, more)


def patch(module: Any) -> None:
    cursor = getattr(module, "SnowflakeCursorBase", module.SnowflakeCursor)
    after(cursor, "execute", _executed)
