"""Fetches sales from the address in SHOP_URL, saves them, and sums them by city in DuckDB."""

import os

import duckdb
import pandas as pd
import requests

response = requests.get(f"{os.environ['SHOP_URL']}/sales", timeout=10)
pd.DataFrame(response.json()).to_parquet("sales.parquet")

with duckdb.connect("shop.duckdb") as database:
    database.execute("create or replace table sales as select city, price, quantity from 'sales.parquet'")
    database.execute(
        "create or replace table takings as select city, sum(price * quantity) as total from sales group by city"
    )
