#!/usr/bin/env python3
"""Generate pipelines of data frames, track them, and check their lineage by changing one input column at a time.

Run it with a Python that has the library, and the package `colline`. It fails if an influence has no edge, if tracking
changes a result, or if under 95% of the edges are exact.

A change to a column's values, in whatever order, needs a value edge or a row edge that is more than a sort. A change to
their order alone may have a sort. Row edges explain a lot, so a column that has none must leave all that it does not
feed just as it was.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import runpy
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import colline
from libraries import LIBRARIES, Library, Result
from pipelines import TABLES, Data, changed, make_data, pipeline

# How many pipelines are one tracked run.
BATCH = 100
MIN_EXACT = 0.95
# The share of pipelines that may have a diagnostic though each of their operations is followed. A small count of rows
# is such a case, since Python has one object for all its uses of that number.
MAX_NEEDLESS = 0.01


class Edges:
    """The edges into one output, by `table.column` of their sources."""

    def __init__(self) -> None:
        self.values: dict[str, set[str]] = {}
        self.rows: dict[str, set[str]] = {}
        self.certainties: list[str] = []
        self.has_diagnostic = False

    def explains(self, source: str, column: str, is_order_alone: bool) -> bool:
        kinds = self.rows.get(source, set())
        return source in self.values.get(column, ()) or bool(kinds if is_order_alone else kinds - {"sort"})


def edges_by_output(events: Path) -> dict[str, Edges]:
    document = colline.analyze(events).document
    found: dict[str, Edges] = {}
    for edge in [*document["edges"], *document.get("row_edges", [])]:
        edges = found.setdefault(Path(edge["target"]).stem, Edges())
        source = f"{Path(edge['source']).stem}.{edge['source_column']}"
        edges.certainties.append(edge.get("certainty", "exact"))
        if "kinds" in edge:
            edges.rows.setdefault(source, set()).update(edge["kinds"])
        else:
            edges.values.setdefault(edge["target_column"], set()).add(source)
    outputs = {job["name"]: job.get("outputs", []) for job in document["jobs"]}
    for diagnostic in document.get("diagnostics", []):
        if diagnostic["code"] not in ("unknown-operation", "no-column-lineage"):
            sys.exit(f"the analysis has a fault: {json.dumps(diagnostic)}")
        for output in outputs[diagnostic["job"]]:
            found.setdefault(Path(output).stem, Edges()).has_diagnostic = True
    return found


def influences(before: Result, after: Result) -> dict[str, bool]:
    """The columns that differ, each with whether only the order of its values does."""
    differing = [name for name in before if before[name] != after.get(name)]
    return {name: sorted(before[name]) == sorted(after.get(name, [])) for name in differing}


def attempt(run: Callable[..., Any], library: Library, folder: Path) -> Result | None:
    """Changed data can make a pipeline fail, as when a pivot no longer has a column that is used."""
    try:
        return library.result(run(library.reader(folder)))
    except library.errors:
        return None


def check_batch(library: Library, seeds: range, variants: dict[str, list[Path]], tally: Counter[str]) -> list[str]:
    sources, runs, results = {}, {}, {}
    for seed in seeds:
        # A pipeline that fails, or that gives no rows, is made again.
        for number in range(100):
            sources[seed] = pipeline(library.name, random.Random(f"{seed} {number}"))
            path = Path(f"pipeline_{seed}_{number}.py")
            path.write_text(sources[seed])
            runs[seed] = runpy.run_path(str(path))["run"]
            result = attempt(runs[seed], library, Path("data"))
            if result and any(result.values()):
                results[seed] = result
                break
            tally["made again"] += 1
    faults = []
    events = Path(f"events_{seeds[0]}.jsonl")
    with colline.track("oracle", events=events):
        tracked = {seed: runs[seed](library.tracked_reader(Path("data"))) for seed in seeds}
        for seed, frame in tracked.items():
            library.write(frame, f"out_{seed}.parquet")
    all_edges = edges_by_output(events)
    for seed in seeds:
        edges = all_edges.get(f"out_{seed}", Edges())
        found = [] if library.result(tracked[seed]) == results[seed] else ["tracking changes its result"]
        seen = set()
        for source, folders in variants.items():
            # Every pipeline has a line that reads the shops, and many never use them.
            if source.startswith("shops") and sources[seed].count("shops") == 2:
                continue
            for after in filter(None, (attempt(runs[seed], library, folder) for folder in folders)):
                tally["runs"] += 1
                for column, is_order_alone in influences(results[seed], after).items():
                    if is_order_alone and not library.has_order:
                        continue
                    seen.add((source, column))
                    # A pivot's column is gone if no row has its key any more.
                    if not edges.explains(source, column, is_order_alone) and column in after:
                        found.append(f"{source} changes {column}, and has no edge")
        tally["influences"] += len(seen)
        tally["influences that need a value edge"] += sum(source not in edges.rows for source, _ in seen)
        tally["edges"] += len(edges.certainties)
        tally["exact edges"] += edges.certainties.count("exact")
        pairs = [(source, column) for column, feeds in edges.values.items() for source in feeds]
        tally["value edges"] += len(pairs)
        tally["value edges that a change confirmed"] += sum(pair in seen for pair in pairs)
        tally["pipelines with a diagnostic"] += edges.has_diagnostic
        if "ambiguous" in edges.certainties and not edges.has_diagnostic:
            found.append("it has ambiguous edges and no diagnostic")
        if edges.has_diagnostic and "# unknown" not in sources[seed]:
            tally["needless diagnostics"] += 1
        if found:
            faults.append(f"seed {seed}: {'; '.join(sorted(set(found)))}\n{sources[seed]}")
    return faults


def write_variants(library: Library, data: Data, changes: int) -> dict[str, list[Path]]:
    """Folders in each of which one column differs from the data."""
    library.store(data, Path("data"))
    variants: dict[str, list[Path]] = {}
    for table, columns in TABLES.items():
        for column in columns:
            for number in range(changes):
                folder = Path(f"{table}_{column}_{number}")
                library.store(changed(data, table, column, random.Random(str(folder))), folder)
                variants.setdefault(f"{table}.{column}", []).append(folder)
    return variants


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=LIBRARIES)
    parser.add_argument("--pipelines", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0, help="that of the first pipeline")
    parser.add_argument("--changes", type=int, default=1, help="how many times each column is changed")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    tally: Counter[str] = Counter()
    faults = []
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        library = LIBRARIES[options.library]()
        variants = write_variants(library, make_data(random.Random(options.seed)), options.changes)
        last = options.seed + options.pipelines
        for first in range(options.seed, last, BATCH):
            faults += check_batch(library, range(first, min(first + BATCH, last)), variants, tally)
        library.close()
    print(*faults[:20], sep="\n")
    print(f"{library.name} {library.version}: {options.pipelines} pipelines, {len(faults)} with a fault")
    print(", ".join(f"{count} {name}" for name, count in tally.items()))
    share = tally["exact edges"] / max(tally["edges"], 1)
    print(f"{share:.1%} of the edges are exact")
    if faults or share < MIN_EXACT or tally["needless diagnostics"] > MAX_NEEDLESS * options.pipelines:
        sys.exit(1)


if __name__ == "__main__":
    main()
