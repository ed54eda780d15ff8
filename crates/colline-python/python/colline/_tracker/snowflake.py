"""The Snowflake connector, through which Snowpark sends its SQL too. We send no query, as those cost money."""

from __future__ import annotations

from . import sql
from .patching import Call, after

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _ran(call: Call, is_described: bool, description: Any) -> None:
    connection, text = call.arguments[0].connection, call.given(1, "command")
    account = str(connection.account).lower()
    # The connection follows USE itself.
    session = sql.Session(f"snowflake://{account}", "snowflake", connection.database, connection.schema)

    def more() -> dict[str, object]:
        # A star's columns tell those of its table.
        columns = [own.name for own in description or []] if "*" in text else []
        return {"columns": columns, "is_described": is_described}

    sql.executed(session, f"{text}\n-- described" if is_described else text, None, more)


def _executed(call: Call) -> None:
    _ran(call, bool(call.keywords.get("_describe_only")), call.arguments[0].description)


def patch(module: Any) -> None:
    cursor = getattr(module, "SnowflakeCursorBase", module.SnowflakeCursor)
    after(cursor, "execute", _executed)
