"""Against fakesnow on loopback, with the connector's telemetry and its probing of cloud platforms off."""

import json
import os

import fakesnow
import pytest
import snowflake.connector

os.environ["SNOWFLAKE_DISABLE_PLATFORM_DETECTION"] = "true"

PREFIX = "snowflake://acme-prod SHOP.SALES."


@pytest.fixture(scope="module")
def account():
    with fakesnow.server(session_parameters={"CLIENT_TELEMETRY_ENABLED": False}) as given:
        settings = {**given, "account": "acme-prod", "password": "hunter2", "database": "shop", "schema": "sales"}
        assert settings["session_parameters"]["CLIENT_OUT_OF_BAND_TELEMETRY_ENABLED"] is False
        cursor = snowflake.connector.connect(**settings).cursor()
        cursor.execute("create or replace table orders (customer_id int, price int, qty int)")
        cursor.execute("create or replace table customers (id int, name varchar)")
        yield json.dumps(settings)


def test_the_connector(jobs, account):
    source = """
        import json, os, snowflake.connector
        cursor = snowflake.connector.connect(**json.loads(os.environ["ACCOUNT"])).cursor()
        cursor.execute('create or replace table Totals as select c.Name as who, o.price * o.qty as "Mixed Case" '
                       'from orders o join customers c on c.id = o.customer_id where c.name != %s', ["hunter2"])
        cursor.executemany("insert into customers (id, name) values (%s, %s)", [(1, "hunter2"), (2, "b")])
    """
    jobs.run(source, ACCOUNT=account)
    assert jobs.names() == [[f"{PREFIX}CUSTOMERS", f"{PREFIX}ORDERS"], [f"{PREFIX}CUSTOMERS", f"{PREFIX}TOTALS"]]
    assert jobs.columns() == [
        "TOTALS.Mixed Case <- ORDERS.PRICE",
        "TOTALS.Mixed Case <- ORDERS.QTY",
        "TOTALS.WHO <- CUSTOMERS.NAME",
    ]


def test_snowpark(jobs, account):
    source = """
        import json, os
        from snowflake.snowpark import Session
        from snowflake.snowpark.functions import col
        session = Session.builder.configs(json.loads(os.environ["ACCOUNT"])).create()
        session.telemetry_enabled = False
        orders, customers = session.table("orders"), session.table("customers")
        joined = orders.join(customers, orders["customer_id"] == customers["id"]).filter(col("name") != "hunter2")
        totals = joined.with_column("total", col("price") * col("qty")).select("name", "total")
        totals.write.save_as_table("totals", mode="overwrite")
        customers.write.save_as_table("copied", mode="overwrite")
        os._exit(0)
    """
    jobs.run(source, ACCOUNT=account)
    assert jobs.side("inputs") == {
        f"{PREFIX}CUSTOMERS": ["ID", "NAME"],
        f"{PREFIX}ORDERS": ["CUSTOMER_ID", "PRICE", "QTY"],
    }
    assert jobs.side("outputs") == {f"{PREFIX}COPIED": ["ID", "NAME"], f"{PREFIX}TOTALS": ["NAME", "TOTAL"]}
    assert jobs.columns() == [
        "COPIED.ID <- CUSTOMERS.ID",
        "COPIED.NAME <- CUSTOMERS.NAME",
        "TOTALS.NAME <- CUSTOMERS.NAME",
        "TOTALS.TOTAL <- ORDERS.PRICE",
        "TOTALS.TOTAL <- ORDERS.QTY",
    ]
