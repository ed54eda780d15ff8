#!/usr/bin/env python3
"""Run examples/shop and a seeded workload on PostgreSQL, and read its jsonlog, its csvlog and pg_stat_statements.

Each log must give the edges of the files, and the read counts that the workload knows it has made. Run it under
.ci/postgres.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from random import Random
from typing import Any

SHOP = Path(__file__).parents[1] / "examples" / "shop"
SCRIPTS = [
    "schema",
    "staging/customers",
    "staging/orders",
    "staging/order_lines",
    "marts/orders",
    "marts/customers",
    "marts/product_sales",
    "marts/category_sales",
    "jobs/mailing_list",
]
SECRET = "hunter2"
# Each table's number, then its text, and then its other columns.
COLUMNS = {
    "raw.customers": ["id", "email", "first_name", "last_name", "country", "signed_up_at"],
    "raw.products": ["id", "name", "category", "cost_cents"],
    "raw.orders": ["id", "status", "customer_id", "placed_at"],
    "staging.customers": ["customer_id", "email", "full_name", "country", "signed_up_on"],
    "mart.mailing_list": ["customer_id", "tier", "email"],
}

Edge = tuple[str, ...]


def psql(script: str, database: str = "shop") -> str:
    """One session. A statement that fails does not end it."""
    command = ["psql", "-XAtq", "-d", database]
    return subprocess.run(command, input=script, capture_output=True, text=True, check=True).stdout


class Workload:
    """Sessions of random queries, and how many of those that succeed read each column."""

    def __init__(self, seed: int) -> None:
        self.random = Random(seed)
        self.reads: Counter[str] = Counter()

    def count(self, table: str, columns: list[str], times: int = 1) -> None:
        for column in set(columns):
            self.reads[f"{table}.{column}"] += times

    def query(self, number: int, has_state: bool) -> str:
        table = self.random.choice(list(COLUMNS))
        schema, name = table.split(".")
        key, text, *_ = COLUMNS[table]
        chosen = self.random.sample(COLUMNS[table], self.random.randint(1, 2))
        listed = ", ".join(chosen)
        value = self.random.randint(-99, 99)
        kind = self.random.randrange(10 if has_state else 7)
        if kind == 0:
            self.count(table, COLUMNS[table])
            return f"select * from {table} limit {abs(value)};"
        if kind == 1:
            self.count(table, [*chosen, key])
            values = ", ".join(str(value + step) for step in range(self.random.randint(1, 4)))
            return f"SELECT {listed}\nFROM {table} -- {SECRET}\nWHERE {key} IN ({values}) ORDER BY 1;"
        if kind == 2:
            self.count(table, [*chosen, text])
            return (
                f"select {listed} from {table} where {text} = '{SECRET}''{value}' and now() > timestamp '2001-01-01';"
            )
        if kind == 3:
            return f"select {listed}, no_such_column from {table};"
        if kind == 4:
            return f"select {listed}, 1 / 0 from {table};"
        if kind == 5:
            self.count(table, [key])
            verb = f"select count(*) from {table}" if schema == "staging" else f"update {table} set {text} = '{SECRET}'"
            return f"{verb} where {key} = {value};"
        if kind == 6:
            self.count(table, [*chosen, key], times=2)
            prepare = f"prepare p{number}(bigint) as select {listed} from {table} where {key} = $1;"
            return f"{prepare} execute p{number}({value}); execute p{number}(1); deallocate p{number};"
        self.count(table, chosen)
        if kind == 7:
            return f"set search_path = {schema}, public; select {listed} from {name}; reset search_path;"
        if kind == 8:
            return f"begin; declare c cursor for select {listed} from {table}; fetch 5 from c; close c; commit;"
        # It hides a stored table, whose reads must not change.
        create = f"create temp table orders as select {listed} from {table};"
        return f"{create} set search_path = raw; select * from orders; reset search_path; drop table orders;"

    def run(self, sessions: int, has_state: bool) -> None:
        scripts = ["\n".join(self.query(number, has_state) for number in range(25)) for _ in range(sessions)]
        psql("\n\\connect\n".join(scripts))


def run_colline(colline: str, *arguments: str | Path) -> Any:
    done = subprocess.run([colline, *arguments], capture_output=True, text=True, check=True)
    if SECRET in done.stdout + done.stderr:
        sys.exit(f"{arguments} shows a literal")
    return json.loads(done.stdout)


def edges_of(document: Any, provenance: str | None = None) -> set[Edge]:
    edges = [edge for edge in document["edges"] + document["row_edges"] if provenance in (None, edge.get("provenance"))]
    keys = ["source", "source_column", "target", "target_column", "transformation", "kinds", "certainty"]
    return {tuple(str(edge.get(key)).removeprefix("shop.") for key in keys) for edge in edges}


def reads_of(colline: str, *paths: str | Path) -> Counter[str]:
    usage = run_colline(colline, "usage", "--format=json", *paths)
    return Counter({f"{it['table']}.{it['column']}".removeprefix("shop."): it["reads"] for it in usage["columns"]})


def expect(subject: str, found: object, expected: object) -> None:
    if found != expected:
        if isinstance(found, set) and isinstance(expected, set):
            found, expected = found - expected, expected - found
        sys.exit(f"{subject}\n  found: {found}\n  expected: {expected}")


def start_logging(folder: Path) -> None:
    settings = {
        "logging_collector": "on",
        "log_destination": "csvlog,jsonlog",
        "log_directory": folder,
        "log_filename": "shop.log",
        "log_statement": "all",
        "shared_preload_libraries": "pg_stat_statements",
        "fsync": "off",
    }
    psql("".join(f"alter system set {name} = '{value}';" for name, value in settings.items()), "postgres")
    subprocess.run(["bash", "-c", os.environ["COLLINE_TEST_POSTGRES_RESTART"]], check=True)
    psql("create database shop; create extension pg_stat_statements;", "postgres")


def take_logs(folder: Path, name: str) -> list[Path]:
    """Starts new files. Gives the two that were being written, once the collector has all that was sent to it."""
    current = [Path(psql(f"select pg_current_logfile('{form}')", "postgres").strip()) for form in ("jsonlog", "csvlog")]
    moved = f"pg_current_logfile('jsonlog') like '%/{name}.json'"
    wait = f"do $$ begin while {moved} is not true loop perform pg_sleep(0.02); end loop; end $$;"
    psql(f"select pg_sleep(0.2); alter system set log_filename = '{name}.log'; select pg_reload_conf();", "postgres")
    psql(f"set log_statement = none; {wait}", "postgres")
    return [folder / path.name for path in current]


def take_statistics(path: Path) -> Path:
    manual = (Path(__file__).parents[1] / "docs/history.md").read_text()
    of_manual = next(block for block in manual.split("```") if block.startswith("sql") and "pg_stat_" in block)
    query = f"select * from ({of_manual.removeprefix('sql')}) as logged where datname = 'shop'"
    path.write_text(psql(f"copy ({query}) to stdout with (format csv, header)", "postgres"))
    psql("select pg_stat_statements_reset()", "postgres")
    return path


def check_build(colline: str, logs: list[Path], statistics: Path) -> None:
    of_files = edges_of(run_colline(colline, "export", "json", SHOP, "--hide-temporary"))
    for log in logs:
        document = run_colline(colline, "export", "json", log)
        expect(f"the edges of {log.name}", edges_of(document, "observed"), of_files)
        expect(f"the diagnostics of {log.name}", document.get("diagnostics"), None)
        joined = run_colline(colline, "export", "json", SHOP, log)
        with_temporary = edges_of(run_colline(colline, "export", "json", SHOP))
        expect(f"the edges of the files that {log.name} has", edges_of(joined, "both"), with_temporary)
        expect(f"the edges of {log.name} that no file has", edges_of(joined, "observed"), set())
        print(f"{log.name}: the {len(of_files)} edges of the files")
    document = run_colline(colline, "export", "json", statistics)
    sessionless = {edge for edge in of_files if edge[2] != "mart.mailing_list"}
    found = {edge for edge in edges_of(document) if edge[2] != "mart.mailing_list"}
    expect("the edges of pg_stat_statements", found, sessionless)
    expect("its diagnostics", {it["code"] for it in document["diagnostics"]}, {"unknown-session", "unknown-star"})
    print(f"pg_stat_statements: the {len(sessionless)} edges that need no session")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("colline")
    parser.add_argument("--sessions", type=int, default=20, help="of 25 queries each")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    colline = arguments.colline
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        start_logging(folder)
        psql("\n\\connect\n".join((SHOP / f"{script}.sql").read_text() for script in SCRIPTS))
        statistics = take_statistics(folder / "statistics.csv")
        builds = take_logs(folder, "simple")
        check_build(colline, builds, statistics)

        workload = Workload(arguments.seed)
        workload.run(arguments.sessions, has_state=False)
        expect("the reads of pg_stat_statements", reads_of(colline, SHOP, take_statistics(statistics)), workload.reads)
        workload.run(arguments.sessions, has_state=True)
        for build, log in zip(builds, take_logs(folder, "after"), strict=True):
            expect(f"the reads of {log.name}", reads_of(colline, SHOP, log), workload.reads)
            whole = reads_of(colline, build, log)
            expect(f"the reads of {log.name}, with no code", whole - reads_of(colline, build), workload.reads)
        print(f"Each gives the workload's {workload.reads.total()} reads of {len(workload.reads)} columns exactly.")


if __name__ == "__main__":
    main()
