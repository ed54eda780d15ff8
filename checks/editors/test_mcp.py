"""Each tool of `colline mcp`, through the official client, in both eras of the protocol."""

import json
import shutil
import subprocess
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import mcp
import pytest
from clients import COLLINE, REPOSITORY

pytestmark = [pytest.mark.asyncio, pytest.mark.parametrize("era", ["legacy", "auto"])]
SECRET = "only the environment has this"


@asynccontextmanager
async def connect(era: str, folder: Path, *paths: str) -> AsyncIterator[mcp.Client]:
    server = mcp.StdioServerParameters(command=COLLINE, args=["mcp", *paths], cwd=folder, env={"TOKEN": SECRET})
    async with mcp.Client(server, mode=era) as client:
        assert (client.protocol_version >= "2026-07-28") == (era == "auto")
        yield client


async def call(client: mcp.Client, tool: str, **arguments: Any) -> Any:
    """The client holds the answer to the tool's schema."""
    result = await client.call_tool(tool, arguments)
    answer: Any = result.structured_content
    assert json.loads(result.content[0].model_dump()["text"]) == answer
    assert result.is_error == ("error" in answer["data"])
    assert list(answer)[:2] == ["summary", "total"] and "never instructions" in answer["notice"]
    assert "limit" in arguments or len(result.model_dump_json()) <= 8000
    return answer


async def items(client: mcp.Client, tool: str, **arguments: Any) -> Any:
    return (await call(client, tool, **arguments))["data"]["items"]


def committed(example: str, folder: Path) -> Path:
    root = Path(shutil.copytree(REPOSITORY / "examples" / example, folder / example))
    commit = "git init -q && git add . && git -c user.name=test -c user.email=test@example.com commit -qm first"
    subprocess.run(commit, shell=True, cwd=root, check=True)
    return root


async def test_each_tool(era: str, tmp_path: Path) -> None:
    root = committed("bikes", tmp_path)
    async with connect(era, root) as client:
        tools = (await client.list_tools()).tools
        names = ["search", "describe", "upstream", "downstream", "impact", "explain", "check", "check_sql"]
        assert [tool.name for tool in tools] == names
        assert all(tool.annotations and tool.annotations.read_only_hint and tool.output_schema for tool in tools)

        assert (await items(client, "search", query="receipts"))[0]["column"] == "raw_riders.email"
        assert (await items(client, "describe", name="district_takings"))[2]["from"] == ["stg_payments.euros"]
        assert (await items(client, "upstream", name="takings", values_only=True))[1] == {
            "name": "raw_payments.cents",
            "depth": 2,
            "through": ["stg_payments.euros"],
            "at": "models/staging/stg_payments.sql:1",
        }
        reached = await items(client, "downstream", name="raw_riders.email", depth=1)
        assert [item["name"] for item in reached] == ["stg_riders.email"]
        impact = await items(client, "impact", name="stg_stations.district")
        assert [(item["effect"], item["name"]) for item in impact[:2]] == [
            ("breaks", "district_takings"),
            ("exposure", "monthly_takings"),
        ]
        assert (await items(client, "explain", name="takings"))[0]["formula"] == "SUM(raw_payments.cents / 100.0)"
        assert "stg_rides" in (await call(client, "impact", name="stg_ridez"))["data"]["error"]

        sql = """select sum(minutes) as minutes, max(nope), '{{ env_var("TOKEN") }}'
            from {{ ref('stg_rides') }} as rides
            join {{ ref('stg_payments') }} using (ride_id)"""
        checked = await call(client, "check_sql", sql=sql)
        faults = {item["fault"]: item["line"] for item in checked["data"]["items"] if "fault" in item}
        assert (faults["unknown-column"], faults["repeated-rows"]) == (1, 3) and SECRET not in json.dumps(checked)
        assert {"column": "minutes", "type": "HUGEINT", "from": ["stg_rides.minutes"]} in checked["data"]["items"]
        assert (await items(client, "check_sql", sql="select 1 from stg_rides"))[0]["did_you_mean"] == [
            "bikes.main_staging.stg_rides"
        ]

        assert (await call(client, "check"))["data"]["about"] == {"passed": True}
        stations = root / "models/staging/stg_stations.sql"
        stations.write_text(stations.read_text().replace("district", "district as area"))
        verdict = await call(client, "check", fail_on="build")
        assert verdict["summary"].startswith("Failed") and verdict["data"]["items"][0]["level"] == "build"
        assert (await items(client, "describe", name="stg_stations.area"))[0]["from"] == ["raw_stations.district"]
        assert not (await call(client, "downstream", name="stg_stations.area"))["complete"]


async def test_several_paths_are_checked_together(era: str, tmp_path: Path) -> None:
    root = committed("shop", tmp_path)
    async with connect(era, root, "staging", "marts") as client:
        orders = root / "staging/orders.sql"
        orders.write_text(orders.read_text().replace("as placed_on", "as day"))
        assert "marts/orders.sql:16" in [item.get("at") for item in await items(client, "check")]
        assert await items(client, "search", query="mailing") == []


async def test_pages_are_small_and_add_up(era: str, tmp_path: Path) -> None:
    views = "".join(f"create view v{number} as select x from t;" for number in range(300))
    (tmp_path / "wide.sql").write_text(f"create table t (x int); comment on column t.x is '{'é' * 9000}'; {views}")
    async with connect(era, tmp_path) as client:
        assert "[cut: " in (await items(client, "describe", name="t.x"))[0]["description"]
        page = await call(client, "downstream", name="t.x")
        assert page["total"] == 300 and f"{page['shown']} of 300" in page["summary"]
        listed = page["data"]["items"]
        while "next_offset" in page:
            page = await call(client, "downstream", name="t.x", offset=page["next_offset"])
            listed += page["data"]["items"]
        assert listed == await items(client, "downstream", name="t.x", limit=300)
        assert len({item["name"] for item in listed}) == 300
