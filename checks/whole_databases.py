#!/usr/bin/env python3
"""Hold `--connect` with no PATH to the graph of the same database's SQL, through a user that can only read.

PostgreSQL is held to its pg_dump, and MariaDB and DuckDB to the script that made them. Run it under .ci/postgres.
"""

import argparse
import getpass
import json
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

MARIADB = """
create table desks (id int primary key, room varchar(20) not null unique comment 'It''s on the door');
create table pay (
    id int primary key, desk_id int, amt decimal(9,2), tip int, gross decimal(9,2) as (amt + tip), note text,
    foreign key (desk_id) references desks (id)
);
create table totals (total decimal(9,2));
create table notes (what text);
create view takings as select d.room, sum(p.amt) as total from pay p join desks d on d.id = p.desk_id group by d.room;
create view big as select room from takings where total > 100;
delimiter //
create procedure fill(in desk int) begin
    declare so_far decimal(9,2);
    select sum(amt) into so_far from pay where desk_id = desk;
    insert into totals values (so_far);
end//
create function tips(desk int) returns int reads sql data return (select sum(tip) from pay where desk_id = desk)//
create trigger noted after insert on pay for each row insert into notes (what) values (new.note)//
delimiter ;
create view desk_tips as select id, tips(id) as tips from desks;
create event nightly on schedule every 1 day do delete from notes where what is null;
"""
DUCKDB = """
create schema crm;
create table crm.desks (id integer primary key, room varchar);
create table pay (id integer, desk_id integer, amt integer, gross integer generated always as (amt * 2));
create macro doubled(x) as x * 2;
create macro above(n) as table select id, amt from pay where amt > n;
create view takings as select room, doubled(sum(amt)) as total from pay join crm.desks d on d.id = desk_id group by 1;
create view large as select amt from above(100);
"""
SCRIPT = "create table copy_of_pay as select amt from pay;"


def run(*command: str | Path, given: str = "", folder: str | None = None) -> str:
    done = subprocess.run(command, input=given, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command[0]} exits with {done.returncode}: {done.stderr}")
    return done.stdout


def facts_of(document: Any, has_types: bool) -> set[str]:
    """All but the names and places of the jobs, and the spelling of expressions."""
    facts = {f"diagnostic {it['code']} {it.get('reference')}" for it in document.get("diagnostics", [])}
    for node in document["nodes"]:
        facts.add(f"table {node['id']} {node['type']} {node['columns']} {node.get('labels')}")
        facts.update(f"key {node['id']} {key['kind']} {key['columns']}" for key in node.get("keys", []))
        if has_types:
            facts.add(f"types {node['id']} {node.get('types')} {node.get('not_null')}")
    keys = ["source", "source_column", "target", "target_column", "transformation", "kinds", "certainty"]
    facts.update(f"edge {[edge.get(key) for key in keys]}" for edge in document["edges"] + document["row_edges"])
    for job in document["jobs"]:
        facts.update(f"mention {named}" for named in job.get("mentions", []))
        facts.add(f"job {job.get('routine')} {job['inputs']} {job['outputs']}" if job.get("routine") else "job")
    return facts


def compare(colline: str, name: str, address: str, sql: str, dialect: str) -> None:
    with tempfile.TemporaryDirectory() as empty:
        live = json.loads(run(Path(colline).resolve(), "export", "json", "--connect", address, folder=empty))
    script = json.loads(run(colline, "export", "json", "-", "--dialect", dialect, given=sql))
    # Only pg_dump spells a type as its server does.
    found, expected = (facts_of(document, has_types=dialect == "postgres") for document in (live, script))
    if found != expected:
        extra, missing = ("\n  ".join(sorted(facts)) for facts in (found - expected, expected - found))
        sys.exit(f"{name} has:\n  {extra}\nand lacks:\n  {missing}")
    counts = ", ".join(f"{len(live[key])} {key}" for key in ("nodes", "edges", "row_edges"))
    print(f"{name}: {counts}, as its SQL gives")


def impact(colline: str, column: str, address: str) -> tuple[set[str], list[str]]:
    """What breaks, and the code of each diagnostic that makes the answer incomplete."""
    answer = json.loads(run(colline, "impact", column, "-", "--connect", address, "--format=json", given=SCRIPT))
    broken = {place.get("routine", place["table"]).removeprefix("public.") for place in answer["breaks"]}
    return broken, [diagnostic["code"] for diagnostic in answer["diagnostics"]]


def expect(subject: str, found: object, expected: object) -> None:
    if found != expected:
        sys.exit(f"{subject}\n  found: {found}\n  expected: {expected}")


def check_postgres(colline: str, schema: Path | None) -> None:
    run("psql", "-Xq", given="create database whole; create role whole_reader login password 'hunter2'")
    run("psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-d", "whole", "-f", schema or Path(__file__).with_name("database.sql"))
    address = f"postgres://whole_reader:hunter2@{os.environ['COLLINE_TEST_POSTGRES']}/whole"
    # The dump's own first query is no part of the database.
    dump = run("pg_dump", "--schema-only", "whole").replace("SELECT pg_catalog.set_config(", "-- ", 1)
    compare(colline, "PostgreSQL", address, dump, "postgres")
    if schema is None:
        broken = {"copy_of_pay", "takings", "fill", "pay", "pay_2030"}
        expect("pay.amt in PostgreSQL", impact(colline, "pay.amt", address), (broken, []))
        expect("a column that nothing reads", impact(colline, "pay.unread", address), (set(), []))
        _, codes = impact(colline, "pay.amt", f"{address}2")
        expect("a refused connection", set(codes), {"catalog-unavailable"})


@contextmanager
def mariadb(folder: Path, *options: str) -> Iterator[int]:
    """Gives the port of a server on loopback."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = int(free.getsockname()[1])
    command = ["/usr/sbin/mariadbd", *data_options(folder), "--bind-address=127.0.0.1", f"--port={port}", *options]
    with subprocess.Popen([*command, f"--socket={folder}/socket"], stderr=subprocess.PIPE, text=True) as server:
        try:
            if not any("ready for connections" in line for line in server.stderr or []):
                sys.exit("MariaDB did not start")
            yield port
        finally:
            server.terminate()


def data_options(folder: Path) -> list[str]:
    return ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}", "--innodb-log-file-size=4M"]


def check_mariadb(colline: str, folder: Path) -> None:
    run("mariadb-install-db", *data_options(folder), "--auth-root-authentication-method=normal", "--skip-test-db")
    users = """
        create user narrow@'127.0.0.1' identified by 'hunter2';
        create user viewer@'127.0.0.1' identified by 'hunter2';
        create user reader@'127.0.0.1' identified by 'hunter2';
        grant select on shop.* to narrow@'127.0.0.1', viewer@'127.0.0.1', reader@'127.0.0.1';
        grant show view on shop.* to viewer@'127.0.0.1', reader@'127.0.0.1';
        grant select on mysql.proc to viewer@'127.0.0.1', reader@'127.0.0.1';
        grant trigger, event on shop.* to reader@'127.0.0.1';"""
    with mariadb(folder) as port:
        script = f"create database shop; use shop; {MARIADB} {users}"
        run("mariadb", "--no-defaults", f"--socket={folder}/socket", "-uroot", given=script)
        address = f"mysql://reader:hunter2@127.0.0.1:{port}/shop"
        compare(colline, "MariaDB", address, MARIADB, "mysql")
        broken = {"copy_of_pay", "takings", "fill", "pay"}
        expect("pay.amt in MariaDB", impact(colline, "pay.amt", address), (broken, []))
        # There is no right only to see a trigger.
        of_viewer = impact(colline, "pay.amt", address.replace("reader", "viewer"))
        expect("a user who may see views and routines", of_viewer, (broken, ["hidden-definition"]))
        _, codes = impact(colline, "pay.amt", address.replace("reader", "narrow"))
        expect("a user who may see no definition", set(codes), {"hidden-definition"})
        lookup = run(colline, "upstream", "o.room", "-", "--connect", address, given="create table o as table big")
        expect("a view's own tables", "desks.room" in lookup, True)
        expect_refusal(colline, f"{address}?ssl-mode=REQUIRED", "does not support TLS")
        expect_refusal(colline, address.replace("hunter2", "hunter22"), "refused the user or the password")

    key, certificate = folder / "server.key", folder / "server.crt"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    run("openssl", "req", "-x509", "-nodes", "-subj", "/CN=test", *names, "-keyout", key, "-out", certificate)
    with mariadb(folder, f"--ssl-key={key}", f"--ssl-cert={certificate}", "--require-secure-transport") as port:
        address = f"mariadb://reader:hunter2@127.0.0.1:{port}/shop"
        for options in "", "?ssl-mode=REQUIRED", f"?ssl-mode=VERIFY_IDENTITY&ssl-ca={certificate}":
            run(colline, "analyze", "--strict", "--whole-database", "--connect", address + options)
        expect_refusal(colline, f"{address}?ssl-mode=VERIFY_CA", "certificate")
        expect_refusal(colline, f"{address}?ssl-mode=DISABLED", "error")


def expect_refusal(colline: str, address: str, cause: str) -> None:
    done = subprocess.run(
        [colline, "analyze", "--whole-database", "--connect", address], capture_output=True, text=True
    )
    if done.returncode != 2 or cause not in done.stderr or "hunter2" in done.stderr or "reader" in done.stderr:
        sys.exit(f"expected a refusal with `{cause}`, and got {done.returncode}: {done.stderr}")


def check_duckdb(colline: str, folder: Path) -> None:
    file = folder / "shop.duckdb"
    run("duckdb", "-init", os.devnull, file, given=DUCKDB)
    compare(colline, "DuckDB", str(file), DUCKDB, "duckdb")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("colline")
    parser.add_argument("--schema", type=Path, help="check only PostgreSQL, on this script, such as Pagila's")
    arguments = parser.parse_args()
    check_postgres(arguments.colline, arguments.schema)
    if arguments.schema is None:
        with tempfile.TemporaryDirectory() as folder:
            check_duckdb(arguments.colline, Path(folder))
            check_mariadb(arguments.colline, Path(folder))


if __name__ == "__main__":
    main()
