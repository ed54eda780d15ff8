"""Each shop's margin in euros, by way of pandas, DuckDB and polars.

It needs `pip install duckdb pandas polars pyarrow`.
"""

from pathlib import Path

import duckdb
import pandas as pd
import polars as pl

sales = pd.read_csv(Path(__file__).with_name("sales.csv"))
sales = sales[sales["status"] != "refunded"]
sales["profit"] = (sales["price"] - sales["cost"]) * sales["quantity"]
shops = duckdb.sql("select shop, sum(profit) as cents from sales group by shop")
assert shops is not None
shops.pl().select("shop", margin=(pl.col("cents") / 100).round(2)).write_parquet("margins.parquet")
