"""Notes what this process reads and writes, for colline to make events of. It needs only the standard library.

Nothing here may change what the job does: each observer runs after the call that it watches, and its faults are kept.
"""

from __future__ import annotations

import functools
import importlib

from . import files, spool
from .patching import when_imported

# Our module and function for each library. One is compiled only if the job imports its library.
PATCHES = {
    "pandas": "frames.pandas_methods.patch",
    "polars": "frames.polars_methods.patch",
    "pyspark": "frames.spark.patch_rdds",
    "pyspark.sql": "frames.spark.patch",
    "pyspark.sql.classic.dataframe": "frames.spark.patch_frames",
    "pyspark.sql.connect.session": "frames.spark.patch_connect",
    "pyarrow": "frames.arrow.patch",
    "pyarrow.ipc": "frames.arrow.patch_ipc",
    **{
        f"pyarrow.{name}": "frames.arrow.patch_format"
        for name in ("parquet", "csv", "json", "feather", "orc", "dataset")
    },
    "urllib.request": "web.patch_urllib",
    "requests": "web.patch_requests",
    "httpx": "web.patch_httpx",
    "aiohttp": "web.patch_aiohttp",
    "sqlite3": "sqlite.patch",
    "duckdb": "duck.patch",
    "psycopg": "postgres.patch_psycopg",
    "psycopg2": "postgres.patch_psycopg2",
    "snowflake.connector.cursor": "snowflake.patch",
    "sqlalchemy": "alchemy.patch",
}


def _patch(name: str, library: object) -> None:
    module, _, function = name.rpartition(".")
    getattr(importlib.import_module(f".{module}", __name__), function)(library)


@functools.cache
def _install() -> None:
    """The hooks stay for good, and do nothing while no spool is open."""
    files.install()
    for library, name in PATCHES.items():
        when_imported(library, functools.partial(_patch, name))


def start(path: str) -> spool.Spool:
    opened = spool.Spool(path)
    _install()
    return opened
