#!/usr/bin/env python3
"""Run colline beside compiled sqlglot and a bare sqlparser parse, on the same generated files.

Build first: cargo build --release --bins --examples
It also checks that the edges are exactly the generator's, and that 1 and 8 threads write the same bytes.
"""

import argparse
import csv
import filecmp
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import peer

TARGET = Path(os.environ.get("CARGO_TARGET_DIR", Path(__file__).parents[1] / "target"))
RELEASE = TARGET / os.environ.get("COLLINE_PROFILE", "release")
COLLINE, BARE_PARSE = str(RELEASE / "colline"), str(RELEASE / "examples" / "bare_parse")
DIALECT, ROUNDS, PAIRS = "duckdb", 5, 7
BARE, SERIAL = "bare sqlparser parse", "colline, repeated, 1 thread"
IMPACT, CHECK, CHECK_GIT = "impact of a source column", "check of two folders", "check against git"
CHANGED_MODELS = 100
DBT = "as a dbt project, repeated"
FIRST, REPEATED = "colline, first run", "colline, repeated"
TENFOLD_FIRST, TENFOLD = "10x models, first run", "10x models, repeated"


@dataclass
class Cost:
    cpu: float
    wall: float
    megabytes: float


def measure(*command: str | Path, stdin: str = "") -> Cost:
    """The whole process. GNU time is the parent, so our own memory is not counted."""
    timed = ["/usr/bin/time", "-f", "%M", *command]
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run(timed, input=stdin.encode(), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Cost(cpu, wall, int(done.stderr.split()[-1]) / 1024)


def median_cost(costs: list[Cost]) -> Cost:
    return Cost(median(c.cpu for c in costs), median(c.wall for c in costs), median(c.megabytes for c in costs))


def sqlglot_cpu(files: list[Path], document: peer.Document) -> float:
    """Its lineage calls alone."""
    models = peer.models(files, DIALECT, document)
    start = time.process_time()
    for model in models:
        peer.sqlglot_lineage(model, DIALECT)
    return time.process_time() - start


def export_command(folder: Path) -> list[str | Path]:
    return [COLLINE, "export", "json", folder, "--dialect", DIALECT]


def check_results(folder: Path) -> peer.Document:
    document = peer.export(COLLINE, folder, "--dialect", DIALECT)
    with open(folder / "expected.csv", newline="") as file:
        expected = sorted(tuple(row) for row in csv.reader(file))
    # A dbt model's id has its database and its schema too.
    found = [tuple(name.rsplit(".", 1)[-1] for name in edge) for edge in peer.edges_of(document)]
    if sorted(found) != expected or len(document["edges"]) != len(expected):
        sys.exit("the edges are not the generator's")
    for threads in "1", "8":
        subprocess.run([*export_command(folder), "--threads", threads, "-o", folder / f"{threads}.json"], check=True)
    if not filecmp.cmp(folder / "1.json", folder / "8.json", shallow=False):
        sys.exit("1 and 8 threads wrote different bytes")
    print(f"{len(expected):,} edges, exactly the generator's, and the same bytes on 1 and 8 threads")
    return document


def changed_copy(folder: Path, copy: Path) -> Path:
    """A repository whose commit is the folder, and whose work tree has other formulas in some models."""
    shutil.copytree(folder, copy)
    git = ["git", "-C", str(copy), "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com"]
    for step in ["init", "-q"], ["add", "*.sql"], ["commit", "-qm", "Generate"], ["gc", "-q"]:
        subprocess.run([*git, *step], check=True)
    for model in sorted(copy.glob("models/*.sql"))[-CHANGED_MODELS:]:
        model.write_text(model.read_text().replace(" as c19", " * 2 as c19"))
    command: list[str | Path] = [COLLINE, "diff", "git:HEAD", copy, "--dialect", DIALECT, "--format", "json"]
    changes = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["changed_edges"]
    if len({edge["target"] for edge in changes}) != CHANGED_MODELS:
        sys.exit("the diff does not have the changed models")
    return copy


def report(peer_seconds: list[float], costs: dict[str, list[Cost]]) -> None:
    medians = {name: median_cost(rounds) for name, rounds in costs.items()}
    print(f"| | CPU s | Wall s | Peak MB |\n|---|--:|--:|--:|\n| sqlglot | {median(peer_seconds):.2f} | | |")
    for name, cost in medians.items():
        print(f"| {name} | {cost.cpu:.2f} | {cost.wall:.2f} | {cost.megabytes:.0f} |")
    for name, tenfold_name in (FIRST, TENFOLD_FIRST), (REPEATED, TENFOLD):
        ratios = [seconds / cost.cpu for seconds, cost in zip(peer_seconds, costs[name], strict=True)]
        print(f"{name}: 1/{median(ratios):.1f} of sqlglot's CPU (from 1/{min(ratios):.1f} to 1/{max(ratios):.1f})")
        ours, tenfold = medians[name], medians[tenfold_name]
        growth = tenfold.cpu / ours.cpu, tenfold.wall / ours.wall, tenfold.megabytes / ours.megabytes
        print("  10x models: {:.1f} times the CPU, {:.1f} the wall time, {:.1f} the memory".format(*growth))
    ratio = median(own.wall / serial.wall for own, serial in zip(costs[REPEATED], costs[SERIAL], strict=True))
    print(f"{os.cpu_count()} threads: {ratio:.2f} of the wall time of one")
    for name in DBT, IMPACT, CHECK, CHECK_GIT:
        ratio = median(own.cpu / export.cpu for own, export in zip(costs[name], costs[REPEATED], strict=True))
        print(f"{name}: {ratio:.2f} times the CPU of the repeated export")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("generator", type=Path, help="generate_project.py")
    parser.add_argument("--models", type=int, default=2000)
    parser.add_argument("--results-only", action="store_true", help="check the results, and measure nothing")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        small, large, dbt = Path(scratch, "small"), Path(scratch, "large"), Path(scratch, "dbt")
        subprocess.run([sys.executable, options.generator, str(options.models), dbt, "--dbt"], check=True)
        check_results(dbt)
        subprocess.run([sys.executable, options.generator, str(options.models), small], check=True)
        document = check_results(small)
        changed = changed_copy(small, Path(scratch, "changed"))
        if options.results_only:
            return
        subprocess.run([sys.executable, options.generator, str(10 * options.models), large], check=True)

        files = sorted(small.rglob("*.sql"))
        peer_seconds: list[float] = []
        costs: dict[str, list[Cost]] = defaultdict(list)
        # Each round runs everything, so that a busy spell of the machine slows all alike.
        for _ in range(ROUNDS):
            peer_seconds.append(sqlglot_cpu(files, document))
            costs[BARE].append(measure(BARE_PARSE, DIALECT, stdin="\n".join(map(str, files))))
            # A virtual machine may hand idle memory back to its host, and the first run then pays to get it again.
            costs[FIRST].append(measure(*export_command(small)))
            # One such run is too short to average the machine's noise, as sqlglot's does.
            pairs = [
                [measure(*export_command(small), *flags) for flags in ([], ["--threads", "1"])] for _ in range(PAIRS)
            ]
            for name, runs in zip((REPEATED, SERIAL), zip(*pairs, strict=True), strict=True):
                costs[name].append(median_cost(list(runs)))
            costs[DBT].append(measure(*export_command(dbt)))
            costs[IMPACT].append(measure(COLLINE, "impact", "raw0.c00", small, "--dialect", DIALECT))
            for name, old in (CHECK, str(small)), (CHECK_GIT, "git:HEAD"):
                costs[name].append(measure(COLLINE, "check", old, changed, "--dialect", DIALECT, "--fail-on", "none"))
            costs[TENFOLD_FIRST].append(measure(*export_command(large)))
            costs[TENFOLD].append(measure(*export_command(large)))
    report(peer_seconds, costs)


if __name__ == "__main__":
    main()
