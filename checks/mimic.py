#!/usr/bin/env python3
"""Check colline on a clone of MIT-LCP/mimic-code: mimic.py COLLINE CLONE

It builds the derived tables in the PostgreSQL that psql's environment variables name, in a database of its own, and
compares their columns with colline's. It then lists each edge on which colline and sqlglot disagree.
"""

import argparse
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import peer

COLUMNS = """select table_schema || '.' || table_name, column_name from information_schema.columns
where table_schema = 'mimiciv_derived' order by table_name, ordinal_position"""


def psql(database: str, *arguments: str | Path, folder: Path | None = None) -> str:
    command = ["psql", "-XqAt", "-v", "ON_ERROR_STOP=1", "-d", database, *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


def real_columns(tables: Path, concepts: Path) -> dict[str, list[str]]:
    database = f"colline_mimic_{os.getpid()}"
    psql("postgres", "-c", f"create database {database}")
    try:
        psql(database, "-f", tables)
        psql(database, "-f", "postgres-make-concepts.sql", folder=concepts)
        columns = defaultdict(list)
        for row in psql(database, "-c", COLUMNS).splitlines():
            table, column = row.split("|")
            columns[table].append(column)
        return columns
    finally:
        psql("postgres", "-c", f"drop database {database}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("colline")
    parser.add_argument("clone", type=Path)
    options = parser.parse_args()
    root = options.clone.resolve() / "mimic-iv"
    tables, concepts = root / "buildmimic/postgres/create.sql", root / "concepts_postgres"

    document = peer.export(options.colline, tables, concepts, "--dialect", "postgres")
    ours = {node["id"]: node["columns"] for node in document["nodes"] if node["id"].startswith("mimiciv_derived.")}
    real = real_columns(tables, concepts)
    different = sorted(table for table in ours.keys() | real.keys() if ours.get(table) != real.get(table))
    print(f"{len(ours)} derived tables, {len(document.get('diagnostics', []))} diagnostics")
    print(f"{sum(map(len, real.values()))} columns in PostgreSQL; tables whose columns differ: {different}")

    models = peer.models(sorted(concepts.glob("*/*.sql")), "postgres", document)
    theirs = set().union(*(peer.sqlglot_edges(model, "postgres") for model in models))
    edges = peer.edges_of(document)
    print(f"{len(edges & theirs)} edges agree")
    for who, extra in ("colline", edges - theirs), ("sqlglot", theirs - edges):
        for edge in sorted(extra):
            print("only {}: {}.{} -> {}.{}".format(who, *edge))
    sys.exit(bool(different or document.get("diagnostics")))


if __name__ == "__main__":
    main()
