#!/usr/bin/env python3
"""Measure `colline serve` on loopback: the cost of an event beside Feast's lineage server, and reads as events grow.

Build first: cargo build --release. Run it under .ci/postgres.
"""

import argparse
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median

import psutil
from benchmark import COLLINE
from serving import WAREHOUSE, Client, event, new_database, serve

JOBS, FEW, MANY = 15_000, 20_000, 200_000
FEAST = """project: peer
provider: local
registry: {registry_type: sql, path: "sqlite:///registry.db"}
online_store: {type: sqlite, path: online.db}
entity_key_serialization_version: 3
openlineage:
  enabled: true
  transport_type: console
  consumer: {enabled: true, connection_string: "sqlite:///lineage.db", retention_days: 0}
"""
TABLE = f"{WAREHOUSE}:shop.team_120.table_12050"
READS = {
    "lineage, depth 2": f"lineage?depth=2&nodeId=dataset:{TABLE}",
    "lineage of all jobs": f"lineage?nodeId=dataset:{TABLE}",
    "column-lineage": f"column-lineage?withDownstream=true&nodeId=dataset:{TABLE}",
    "search": "search?q=_1205",
    "100 jobs": "namespaces/scheduler/jobs?limit=100&offset=7000",
    "the whole document": "document",
}


@contextmanager
def feast(program: str) -> Iterator[tuple[str, int]]:
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        Path(folder, "feature_store.yaml").write_text(FEAST)
        command = [program, "serve_lineage", "--host", "127.0.0.1", "--port", str(port)]
        quiet = {**os.environ, "FEAST_USAGE": "False", "DO_NOT_TRACK": "1"}
        process = subprocess.Popen(command, cwd=folder, env=quiet, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        try:
            while process.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}", process.pid
        finally:
            process.terminate()
            process.wait()


def postgres_pid() -> int:
    query = ["psql", "-XAtc", "select pid from pg_stat_activity where backend_type = 'checkpointer'"]
    return psutil.Process(int(subprocess.run(query, capture_output=True, check=True).stdout)).ppid()


def cpu_of(*pids: int) -> float:
    """With their children, alive or not."""
    processes = [own for pid in pids for own in [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]]
    return float(sum(sum(process.cpu_times()[:4]) for process in processes))


def cost(url: str, cpu: Callable[[], float], count: int, connections: int) -> tuple[float, float]:
    """Milliseconds of CPU for an event, and events a second. Each is one POST, and 100 jobs run again and again."""
    events = [event(number // 2 % 100, number // 2, ["START", "COMPLETE"][number % 2]) for number in range(count + 20)]

    def send(own: list[bytes]) -> None:
        client = Client(url)
        for body in own:
            client.post(body)

    send(events[:20])
    before, start = cpu(), time.perf_counter()
    with ThreadPoolExecutor(connections) as pool:
        list(pool.map(send, [events[20 + first :: connections] for first in range(connections)]))
    return 1_000 * (cpu() - before) / count, count / (time.perf_counter() - start)


def compare_with_feast(program: str) -> None:
    with feast(program) as (url, pid):
        peer, rate = cost(url, lambda: cpu_of(pid), 1_000, 1)
    print("| Server | Connections | CPU ms an event | Share of Feast's | Events a second |\n|---|--:|--:|--:|--:|")
    print(f"| Feast, on SQLite | 1 | {peer:.2f} | | {rate:,.0f} |")
    for store, others in ("sqlite", []), ("postgres", [postgres_pid()]):
        for connections in 1, 16:
            with new_database(store) as database, serve(COLLINE, database) as server:
                pids = [server.process.pid, *others]
                own, rate = cost(server.url, lambda pids=pids: cpu_of(*pids), 10_000, connections)  # type: ignore[misc]
            print(f"| colline, on {store} | {connections} | {own:.2f} | 1/{peer / own:.0f} | {rate:,.0f} |", flush=True)


def fill(client: Client, total: int) -> None:
    """Every job completes a run, and then the jobs take turns."""
    runs = [(run, "COMPLETE") for run in range(JOBS)] + [(run, "START") for run in range(JOBS)]
    runs += [(run, kind) for run in range(JOBS, total // 2) for kind in ("START", "COMPLETE")]
    for start in range(0, total, 500):
        client.post(
            b"[%b]" % b",".join(event(run % JOBS, run, kind) for run, kind in runs[start : start + 500]),
            "lineage/batch",
        )
    assert client.get("events?limit=0")["totalCount"] == total and client.get("jobs?limit=0")["totalCount"] == JOBS


def milliseconds(url: str, path: str) -> float:
    start = time.perf_counter()
    status, answer = Client(url).send("GET", path)
    assert status == 200 and len(answer) > 500, answer
    return 1_000 * (time.perf_counter() - start)


def compare_sizes(store: str) -> None:
    with (
        new_database(store) as small,
        new_database(store) as large,
        serve(COLLINE, small) as few,
        serve(COLLINE, large) as many,
    ):
        fill(few.client, FEW)
        fill(many.client, MANY)
        print(f"\n| On {store} | ms at {FEW:,} | ms at {MANY:,} | Ratio | Peak MB so far |\n|---|--:|--:|--:|--:|")
        for name, path in READS.items():
            rounds = [(milliseconds(few.url, path), milliseconds(many.url, path)) for _ in range(11)]
            before, after = (median(own) for own in zip(*rounds, strict=True))
            status = Path(f"/proc/{many.process.pid}/status").read_text()
            peak = int(status.split("VmHWM:")[1].split()[0]) / 1_024
            print(f"| {name} | {before:,.1f} | {after:,.1f} | {after / before:.2f} | {peak:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--feast", help="the feast program, from a virtual environment of its own")
    parser.add_argument("--reads", nargs="*", default=[], choices=["sqlite", "postgres"])
    options = parser.parse_args()
    if options.feast:
        compare_with_feast(options.feast)
    for store in options.reads:
        compare_sizes(store)


if __name__ == "__main__":
    main()
