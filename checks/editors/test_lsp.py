"""Each feature of `colline lsp`, in Neovim and in pytest-lsp, on the examples as they are and with accents and CRLF."""

import asyncio
import re
import shutil
import subprocess
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import pytest
import pytest_asyncio
from clients import COLLINE, REPOSITORY, Client, Neovim, PytestLsp
from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pytest_lsp import ClientServerConfig

pytestmark = pytest.mark.asyncio
DEFINITION = "textDocument/definition"
REFERENCES = "textDocument/references"
WITHOUT_DEFINITION = {"includeDeclaration": False}


def copy(example: str, folder: Path, is_accented: bool) -> Path:
    root = Path(shutil.copytree(REPOSITORY / "examples" / example, folder / ("projé" if is_accented else "project")))
    for path in root.rglob("*.*") if is_accented else []:
        text = path.read_text()
        if path.suffix == ".sql" and path.parent.name != "macros":
            text = re.sub(r"(?m)^(?=.)", "/* é😀 */ ", text)
        path.write_bytes(text.replace("\n", "\r\n").encode())
    return root


async def connect(kind: str, example: str, folder: Path) -> AsyncIterator[Client]:
    root = copy(example, folder, "accents" in kind)
    if kind.startswith("neovim"):
        neovim = Neovim(root)
        with neovim.process:
            yield neovim
        return
    client: Any = await ClientServerConfig(server_command=[COLLINE, "lsp"]).start()
    connected = PytestLsp(root, client, kind.split()[0])
    await connected.start()
    yield connected
    await connected.client.shutdown_session()
    await client.stop()


# Neovim asks for UTF-8.
KINDS = ["neovim", "neovim accents", "utf-16", "utf-16 accents", "utf-32 accents"]


@pytest_asyncio.fixture(params=KINDS)
async def shop(request: pytest.FixtureRequest, tmp_path: Path) -> AsyncIterator[Client]:
    async for client in connect(request.param, "shop", tmp_path):
        yield client


@pytest_asyncio.fixture(params=KINDS)
async def bikes(request: pytest.FixtureRequest, tmp_path: Path) -> AsyncIterator[Client]:
    async for client in connect(request.param, "bikes", tmp_path):
        yield client


async def outline(client: Client, file: str) -> dict[str, list[str]]:
    symbols = await client.ask("textDocument/documentSymbol", file)
    return {symbol["name"]: [child["name"] for child in symbol["children"]] for symbol in symbols}


async def test_reading_sql(shop: Client) -> None:
    orders, customers = "marts/orders.sql", "marts/customers.sql"
    hover = await shop.hover(customers, "c.em|ail,")
    assert "staging.customers.email text" in hover and "Where receipts are sent" in hover
    hover = await shop.hover(customers, "as lifetime|_value")
    assert "numeric" in hover and "order_lines.price_cents" in hover and "refunds.amount_cents" in hover
    assert "sum(amount_cents) / 100.0 as refunded" in await shop.hover(orders, "refunds.refun|ded")
    assert "3 columns" in (hover := await shop.hover(orders, "o.|*")) and "placed_on date" in hover

    assert await shop.places(DEFINITION, customers, "o.net_rev|enue") == [f"{orders}:14 net_revenue"]
    assert await shop.places(DEFINITION, customers, "min(o.pla|ced_on") == ["staging/orders.sql:2 placed_on"]
    assert await shop.places(DEFINITION, orders, "sum(amount|_cents") == ["schema.sql:42 amount_cents"]
    assert await shop.places(DEFINITION, orders, "from raw.ref|unds") == ["schema.sql:39 raw.refunds"]
    assert await shop.places(DEFINITION, orders, "tot|als.margin") == [f"{orders}:2 totals"]
    assert await shop.places(REFERENCES, "staging/orders.sql", "as pla|ced_on", context=WITHOUT_DEFINITION) == [
        "marts/category_sales.sql:3 placed_on",
        f"{customers}:8 placed_on",
        f"{orders}:16 placed_on",
    ]
    assert await shop.places(REFERENCES, orders, "table mart.ord|ers", context={"includeDeclaration": True}) == [
        f"{customers}:11 mart.orders",
        f"{orders}:1 mart.orders",
    ]
    assert await shop.places(REFERENCES, orders, "with tot|als", context=WITHOUT_DEFINITION) == [f"{orders}:18 totals"]

    assert await outline(shop, orders) == {"mart.orders": ["totals", "refunds", "net_revenue", "margin", "nth_order"]}
    assert [found["name"] for found in await shop.ask("workspace/symbol", orders, query="LIFETIME")] == [
        "lifetime_value"
    ]
    [lens] = await shop.ask("textDocument/codeLens", orders)
    assert lens["command"]["title"] == "3 dependants (1 direct)"
    if isinstance(shop, Neovim):
        assert shop.call("run_lens", lens) == 1


async def test_editing_sql(shop: Client) -> None:
    staging, customers = "staging/orders.sql", "marts/customers.sql"
    await shop.edit(staging, "as placed_on", "as placed_day")
    assert await shop.faults(customers) == [["unknown-column", "o.placed_on"]]
    assert [code for code, _ in await shop.faults(staging)] == ["breaks-others"]
    await shop.edit(staging, "as placed_day", "as placed_on")
    assert await shop.faults(customers) == await shop.faults(staging) == []

    await shop.edit(staging, "staging.orders as", "staging.orderz as")
    assert await shop.faults("marts/category_sales.sql") == [["removed-table", "staging.orders"]]
    await shop.edit(staging, "staging.orderz as", "staging.orders as")

    await shop.edit(customers, "c.country,", "c.country, max(o.")
    assert [code for code, _ in await shop.faults(customers)] == ["syntax-error"]
    assert (await shop.choices(customers, "max(o.|"))[:4] == ["order_id", "customer_id", "placed_on", "net_revenue"]
    await shop.edit(customers, "max(o.", "where from (")
    assert "staging.customers.email" in await shop.hover(customers, "c.full_name, c.em|ail")
    assert await shop.places(DEFINITION, "jobs/mailing_list.sql", "where ord|ers") == [f"{customers}:7 orders"]
    assert "syntax error" in (await shop.ask("textDocument/rename", staging, "as pla|ced_on", newName="day"))["error"]
    assert "signed_up_on" in await shop.choices(customers, "c.|full_name")
    assert "raw.refunds" in await shop.choices(customers, "left join |mart")
    await shop.edit(customers, " where from (", "")

    (shop.root / "late.sql").write_text("create view late as select nth_order, nope from mart.orders")
    await asyncio.sleep(0.7)
    assert await shop.faults("late.sql") == [["unknown-column", "nope"]]


async def test_reading_dbt(bikes: Client) -> None:
    riders, takings = "models/marts/riders.sql", "models/marts/district_takings.sql"
    payments = "models/staging/stg_payments.sql"
    hover = await bikes.hover(takings, "payments.eu|ros")
    assert "The amount paid, with tax." in hover and "raw_payments.cents / 100.0" in hover
    assert "One row for each finished ride." in await bikes.hover(riders, "ref('rid|es')")
    assert "voucher_euros" in await bikes.hover("models/marts/rides.sql", "paid.|*")

    assert await bikes.places(DEFINITION, takings, "payments.eu|ros") == [f"{payments}:1 euros"]
    assert await bikes.places(DEFINITION, takings, "ref('stg_pay|ments')") == [f"{payments}:1"]
    assert await bikes.places(DEFINITION, payments, "{{ eu|ros(") == ["macros/money.sql:1 euros"]
    assert await bikes.places(DEFINITION, payments, "'ce|nts'") == ["seeds/raw_payments.csv:1 cents"]
    assert await bikes.places(DEFINITION, riders, "join tot|als") == [f"{riders}:1 totals"]
    assert await bikes.places(REFERENCES, takings, "as tak|ings", context=WITHOUT_DEFINITION) == [
        "tests/takings_are_not_negative.sql:1 takings"
    ]
    assert await bikes.places(REFERENCES, riders, "as lifetime|_euros", context=WITHOUT_DEFINITION) == [
        "models/marts/marts.yml:13 lifetime_euros",
        f"{riders}:11 lifetime_euros",
    ]
    assert await bikes.places(REFERENCES, "macros/money.sql", "macro eu|ros", context=WITHOUT_DEFINITION) == [
        f"{payments}:1 euros"
    ]
    assert await bikes.places(REFERENCES, takings, "ref('stg_pay|ments')", context=WITHOUT_DEFINITION) == [
        f"{takings}:5",
        "models/marts/ride_payments.sql:9",
    ]
    assert await bikes.places(REFERENCES, riders, "with tot|als", context=WITHOUT_DEFINITION) == [f"{riders}:13 totals"]

    assert await outline(bikes, takings) == {"bikes.main.district_takings": ["district", "month", "takings"]}
    assert list(await outline(bikes, "models/marts/rides.sql")) == ["bikes.main.rides"]
    assert list(await outline(bikes, "macros/money.sql")) == ["euros", "default__euros", "bigquery__euros"]
    [lens] = await bikes.ask("textDocument/codeLens", payments)
    assert lens["command"]["title"] == "4 dependants (2 direct)"


async def test_editing_dbt(bikes: Client) -> None:
    stations, takings = "models/staging/stg_stations.sql", "models/marts/district_takings.sql"
    await bikes.edit(stations, "id as station_id", "id as station_key")
    assert await bikes.faults(takings) == [["unknown-column", "stations.station_id"]]
    assert {tuple(fault) for fault in await bikes.faults("models/staging/staging.yml")} == {
        ("unmet-declaration", "station_id")
    }
    await bikes.edit(stations, "station_key", "station_id")
    assert await bikes.faults("models/staging/staging.yml") == await bikes.faults(takings) == []

    await bikes.edit(takings, "stations.district,", "stations.district, coalesce(stations.")
    assert await bikes.choices(takings, "(stations.|") == ["station_id", "station_name", "district", "docks"]
    await bikes.edit(takings, " coalesce(stations.", " {{ ref('stg_")
    assert [code for code, _ in await bikes.faults(takings)] == ["invalid-template"]
    assert {"stg_rides", "raw_riders"} <= set(await bikes.choices(takings, ", {{ ref('stg_|"))
    assert "raw_payments.cents" in await bikes.hover(takings, "payments.eu|ros")
    await bikes.edit(takings, ", {{ ref('stg_", ", {{ source('city', '")
    assert await bikes.choices(takings, "'city', '|") == ["stations"]
    await bikes.edit(takings, " {{ source('city', '", "")

    saved = bikes.root / "models/staging/stg_rides.sql"
    saved.write_bytes(saved.read_bytes().replace(b"started_at", b"started_at as began_at"))
    await asyncio.sleep(0.7)
    assert [code for code, _ in await bikes.faults(takings)] == ["unknown-column"]


async def renames_as_the_command_does(client: Client, file: str, place: str, column: str) -> None:
    expected = Path(shutil.copytree(client.root, client.root.with_name("expected")))
    subprocess.run([COLLINE, "rename", column, "côté", expected, "--write"], check=True, capture_output=True)
    prepared = await client.ask("textDocument/prepareRename", file, place)
    assert prepared["placeholder"] == column.split(".")[-1]
    assert "already has" in (await client.ask("textDocument/rename", file, place, newName="email"))["error"]
    edit = await client.ask("textDocument/rename", file, place, newName="côté")
    assert len(edit["changes"]) > 2
    client.apply(edit)
    for path in expected.rglob("*.*"):
        assert (client.root / path.relative_to(expected)).read_bytes() == path.read_bytes()


async def test_renaming_in_sql(shop: Client) -> None:
    await renames_as_the_command_does(shop, "marts/customers.sql", "c.customer|_id,", "staging.customers.customer_id")


async def test_renaming_in_dbt(bikes: Client) -> None:
    await renames_as_the_command_does(bikes, "models/staging/stg_riders.sql", "as rid|er_id", "stg_riders.rider_id")


@pytest.mark.parametrize("bikes", ["utf-16"], indirect=True)
async def test_a_cancelled_request_is_not_answered(bikes: PytestLsp) -> None:
    document = types.TextDocumentIdentifier(bikes.open("models/staging/stg_riders.sql"))
    rename = types.RenameParams(document, types.Position(0, 15), "key")
    protocol = bikes.client.protocol
    # The first keeps the server busy until the cancellation has come.
    first, second = (
        asyncio.wrap_future(protocol.send_request("textDocument/rename", rename, msg_id=name))
        for name in ("first", "second")
    )
    bikes.client.cancel_request(types.CancelParams("second"))
    assert (await first).changes
    with pytest.raises(JsonRpcException) as raised:
        await second
    assert raised.value.code == types.LSPErrorCodes.RequestCancelled
