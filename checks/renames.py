#!/usr/bin/env python3
"""Rename random columns, and see that DuckDB then builds the same rows under the new names.

A dbt project is built by dbt-duckdb with its tests, and must keep its data in seeds. Any other folder is built as
examples/shop is. To save builds, several renames are made in one copy, one after another.
"""

import argparse
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
import gate
import peer

SHOP_ORDER = ["staging/*", "marts/orders", "marts/*", "jobs/*"]
SHOP_ROWS = """
insert into raw.customers select i, 'a' || i, 'b' || i, i || '@example.com', 'N' || i % 3, make_date(2031, 1, i)
    from range(1, 9) t (i);
insert into raw.products select i, 'p' || i, 'c' || i % 2, 70 * i from range(1, 6) t (i);
insert into raw.orders select i, 1 + i % 7, if(i % 5 = 0, 'cancelled', 'paid'), make_date(2031, 1 + i % 3, i)
    from range(1, 21) t (i);
insert into raw.order_lines select o, p, o + p, 900 * p + o
    from range(1, 19) a (o), range(1, 6) b (p) where (o + p) % 3 = 0;
insert into raw.refunds select i, 3 * i, 110 * i from range(1, 6) t (i);
"""


def build_shop(project: Path) -> gate.Built:
    built = gate.Built()
    files = dict.fromkeys(file for pattern in SHOP_ORDER for file in sorted(project.glob(f"{pattern}.sql")))
    with duckdb.connect() as database:
        try:
            for sql in [(project / "schema.sql").read_text(), SHOP_ROWS, *(file.read_text() for file in files)]:
                database.execute(sql)
        except duckdb.Error as error:
            return gate.Built([str(error)])
        for schema, name in database.execute(
            "select table_schema, table_name from information_schema.tables"
        ).fetchall():
            table = name if schema == "main" else f"{schema}.{name}"
            built.columns[table] = [column[:2] for column in database.execute(f"describe {table}").fetchall()]
            built.rows[table] = sorted(map(repr, database.execute(f"from {table}").fetchall()))
    return built


def build(project: Path) -> gate.Built:
    return gate.build_apart(project, None) if (project / "dbt_project.yml").exists() else build_shop(project)


def columns_of(colline: str, project: Path) -> dict[str, list[str]]:
    """By the table's name in a build."""
    nodes = peer.export(colline, project)["nodes"]
    return {
        node["id"].split(".")[-1] if "dbt" in node else node["id"]: [it for it in node["columns"] if it[:2] != "__"]
        for node in nodes
    }


def rename(colline: str, project: Path, column: str, new: str, *flags: str) -> bool:
    """Gives whether it was done. A refusal must give its reason, and change nothing."""
    before = {path: path.read_bytes() for path in project.rglob("*") if path.is_file()}
    done = subprocess.run([colline, "rename", column, new, project, *flags], capture_output=True, text=True)
    is_unchanged = all(path.read_bytes() == text for path, text in before.items())
    if done.returncode and not (done.returncode == 2 and "error: cannot rename" in done.stderr and is_unchanged):
        sys.exit(f"renaming {column} exits with {done.returncode}: {done.stderr}")
    return done.returncode == 0


def check_together(colline: str, project: Path, chosen: list[tuple[str, int]], before: gate.Built) -> int:
    """Renames the columns at these positions, and builds the result. Gives how many were not refused."""
    done = {}
    for number, (table, position) in enumerate(chosen):
        new = f"new_{number}"
        if rename(colline, project, f"{table}.{columns_of(colline, project)[table][position]}", new, "--write"):
            if columns_of(colline, project)[table][position] != new:
                sys.exit(f"column {position + 1} of {table} has not been renamed")
            done[new] = table, position
    after = build(project)
    if after.errors or after.rows != before.rows:
        sys.exit(f"after renaming {done}, the rows differ: {after.errors}")
    expected = columns_of(colline, project)
    for table, columns in after.columns.items():
        for (name, kind), (old_name, old_kind), ours in zip(
            columns, before.columns[table], expected[table], strict=True
        ):
            if name != ours or kind != old_kind or (name != old_name and name not in done):
                sys.exit(f"after renaming {done}, {table} has {name} {kind} in place of {old_name} {old_kind}")
    return len(done)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("colline", type=lambda path: str(Path(path).resolve()))
    parser.add_argument("projects", type=Path, nargs="+")
    parser.add_argument("--columns", type=int, help="how many of each project to rename and build [default: all]")
    parser.add_argument("--together", type=int, default=8, help="how many renames share one build")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    total = accepted = 0
    for original in options.projects:
        tables = columns_of(options.colline, original)
        names = [f"{table}.{column}" for table, columns in tables.items() for column in columns]
        refused = [name for name in names if not rename(options.colline, original, name, "renamed")]
        total += len(names)
        accepted += len(names) - len(refused)

        positions = [(table, position) for table, columns in tables.items() for position in range(len(columns))]
        chosen = random.Random(options.seed).sample(positions, min(options.columns or len(names), len(names)))
        with tempfile.TemporaryDirectory() as scratch:
            before = build(Path(shutil.copytree(original, Path(scratch, "before"))))
            if before.errors or not all(before.rows.values()):
                sys.exit(f"{original} does not build, or has an empty table: {before.errors}")
            built = 0
            for start in range(0, len(chosen), options.together):
                copy = Path(shutil.copytree(original, Path(scratch, str(start))))
                built += check_together(options.colline, copy, chosen[start : start + options.together], before)
        print(f"{original.name}: {built} of {len(chosen)} random renames were made, and built the same rows")
        print(f"  of all its {len(names)} columns, these {len(refused)} are refused: {', '.join(refused)}")
    print(f"{accepted} of {total} columns can be renamed: {accepted / total:.1%}")
    if accepted < 0.9 * total:
        sys.exit("that is under 90%")


if __name__ == "__main__":
    main()
