"""Posts each city's takings to the address in SHOP_URL."""

import os

import duckdb
import requests

with duckdb.connect("shop.duckdb", read_only=True) as database:
    takings = dict(database.execute("select city, total from takings").fetchall())
requests.post(f"{os.environ['SHOP_URL']}/report", json=takings, timeout=10).raise_for_status()
