#!/usr/bin/env python3
"""Generate valid queries, and check colline's lineage of each by execution. It needs `duckdb` on PATH."""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import duckdb
import queries

BATCH = 500


def valid_queries(seed: int) -> Iterator[tuple[str, str]]:
    """Those that DuckDB binds, and whose columns are what the generator took them for."""
    database = duckdb.connect()
    database.execute(queries.DDL)
    for number in itertools.count():
        query = queries.Generator(f"{seed} {number}").query()
        try:
            names = database.sql(query.sql).columns
        except duckdb.Error:
            continue
        if names == query.names and len(set(names)) == len(names):
            yield f"q{number}", query.sql


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("colline")
    parser.add_argument("--queries", type=int, default=150, help="how many must run; an empty one does not count")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rounds", default="1", help="more confirm more edges, and take longer")
    options = parser.parse_args()
    totals: Counter[str] = Counter()
    reasons: Counter[str] = Counter()
    faults, remaining = 0, valid_queries(options.seed)
    while (wanted := options.queries - totals["models_run"]) > 0 and totals["models"] < 1.25 * options.queries:
        batch = dict(itertools.islice(remaining, min(BATCH, wanted)))
        with tempfile.TemporaryDirectory() as scratch:
            for name, sql in [("tables", queries.DDL), *batch.items()]:
                Path(scratch, f"{name}.sql").write_text(sql)
            analysis, report = (
                json.loads(
                    subprocess.run(
                        [options.colline, *command, scratch, "--dialect", "duckdb", "--format", "json"],
                        capture_output=True,
                    ).stdout
                )
                for command in (["analyze"], ["verify", "--timeout", "2", "--rounds", options.rounds])
            )
        found = [(own["file"].removesuffix(".sql"), own) for own in analysis["diagnostics"]]
        found += [
            (model["table"], own) for model in report["models"] for own in model["influences"] if "via" not in own
        ]
        for name, fault in found:
            print(f"{name}: {batch[name]}\n  {json.dumps(fault)}\n", flush=True)
        faults += len(found)
        totals.update(report["totals"])
        reasons.update(reason.split(":")[0] for model in report["models"] for reason in model.get("skipped", []))
    run = totals["confirmed"] + totals["not_exercised"]
    print(
        f"{totals['models_run']} of {totals['models']} queries ran, with {totals['unexplained']} influences unexplained"
    )
    print(f"{totals['confirmed']} of their {run} edges are confirmed ({totals['confirmed'] / run:.1%})")
    print(f"skipped: {dict(reasons)}")
    if faults or totals["models_run"] < options.queries:
        sys.exit(f"{faults} faults, or too few queries ran")


if __name__ == "__main__":
    main()
