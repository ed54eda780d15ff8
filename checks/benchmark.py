#!/usr/bin/env python3
"""Run colline beside compiled sqlglot and a bare sqlparser parse, on the same generated files.

Build first: cargo build --release --bins --examples
It also checks that the edges are exactly the generator's, and that 1 and 8 threads write the same bytes.
"""

import argparse
import csv
import filecmp
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import peer

RELEASE = Path(os.environ.get("CARGO_TARGET_DIR", Path(__file__).parents[1] / "target")) / "release"
COLLINE, BARE_PARSE = str(RELEASE / "colline"), str(RELEASE / "examples" / "bare_parse")
DIALECT, RUNS = "duckdb", 5


@dataclass
class Cost:
    cpu: float
    wall: float
    megabytes: float


def measure(*command: str | Path, stdin: str = "") -> Cost:
    """The whole process, at its best of several runs. GNU time is the parent, so our own memory is not counted."""
    costs = []
    for _ in range(RUNS):
        timed = ["/usr/bin/time", "-f", "%M", *command]
        before, start = os.times(), time.perf_counter()
        done = subprocess.run(
            timed, input=stdin.encode(), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True
        )
        wall, after = time.perf_counter() - start, os.times()
        cpu = after.children_user + after.children_system - before.children_user - before.children_system
        costs.append(Cost(cpu, wall, int(done.stderr.split()[-1]) / 1024))
    return Cost(min(c.cpu for c in costs), min(c.wall for c in costs), min(c.megabytes for c in costs))


def export_command(folder: Path) -> list[str | Path]:
    return [COLLINE, "export", "json", folder, "--dialect", DIALECT]


def check_results(folder: Path) -> peer.Document:
    document = peer.export(COLLINE, folder, "--dialect", DIALECT)
    with open(folder / "expected.csv", newline="") as file:
        expected = sorted(tuple(row) for row in csv.reader(file))
    if sorted(peer.edges_of(document)) != expected or len(document["edges"]) != len(expected):
        sys.exit("the edges are not the generator's")
    for threads in "1", "8":
        subprocess.run([*export_command(folder), "--threads", threads, "-o", folder / f"{threads}.json"], check=True)
    if not filecmp.cmp(folder / "1.json", folder / "8.json", shallow=False):
        sys.exit("1 and 8 threads wrote different bytes")
    print(f"{len(expected):,} edges, exactly the generator's, and the same bytes on 1 and 8 threads")
    return document


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("generator", type=Path, help="generate_project.py")
    parser.add_argument("--models", type=int, default=2000)
    parser.add_argument("--results-only", action="store_true", help="check the results, and measure nothing")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        small, large = Path(scratch, "small"), Path(scratch, "large")
        subprocess.run([sys.executable, options.generator, str(options.models), small], check=True)
        document = check_results(small)
        if options.results_only:
            return
        subprocess.run([sys.executable, options.generator, str(10 * options.models), large], check=True)

        files = sorted(small.rglob("*.sql"))
        models = peer.models(files, DIALECT, document)
        start = time.process_time()
        for model in models:
            peer.sqlglot_lineage(model, DIALECT)
        sqlglot_cpu = time.process_time() - start
        bare = measure(BARE_PARSE, DIALECT, stdin="\n".join(map(str, files)))
        ours, serial = measure(*export_command(small)), measure(*export_command(small), "--threads", "1")
        tenfold = measure(*export_command(large))

    print(f"| | CPU s | Wall s | Peak MB |\n|---|--:|--:|--:|\n| sqlglot | {sqlglot_cpu:.2f} | | |")
    rows = {"bare sqlparser parse": bare, "colline": ours, "colline, 1 thread": serial, "colline, 10x models": tenfold}
    for name, cost in rows.items():
        print(f"| {name} | {cost.cpu:.2f} | {cost.wall:.2f} | {cost.megabytes:.0f} |")
    print(f"CPU: 1/{sqlglot_cpu / ours.cpu:.0f} of sqlglot's, {ours.cpu / bare.cpu:.1f} times the bare parse's")
    growth = tenfold.cpu / ours.cpu, tenfold.wall / ours.wall, tenfold.megabytes / ours.megabytes
    print("10x models: {:.1f} times the CPU, {:.1f} the wall time, {:.1f} the memory".format(*growth))


if __name__ == "__main__":
    main()
