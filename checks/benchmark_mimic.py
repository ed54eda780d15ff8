#!/usr/bin/env python3
"""Run colline beside flowscope-core, openlineage-sql and a bare sqlparser parse, on MIMIC's PostgreSQL queries.

Build first: cargo build --release --bins --examples
             cargo build --release --manifest-path checks/flowscope/Cargo.toml --target-dir target
"""

import argparse
import contextlib
import json
import subprocess
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

import openlineage_sql  # type: ignore[import-untyped,unused-ignore]
from benchmark import BARE_PARSE, COLLINE, RELEASE, measure

FLOWSCOPE = str(RELEASE / "flowscope-peer")
ROUNDS = 21
BARE = "A bare sqlparser parse"


def output_of(*command: str | Path, stdin: str = "") -> str:
    return subprocess.run(command, input=stdin, capture_output=True, text=True, check=True).stdout


def openlineage(texts: list[str]) -> tuple[int, float]:
    """How many it reads with no error, and the CPU time of its calls alone."""
    analysed, start = 0, time.process_time()
    for text in texts:
        with contextlib.suppress(RuntimeError):
            analysed += not openlineage_sql.parse([text], dialect="postgres").errors
    return analysed, time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path, help="of MIT-LCP/mimic-code")
    files = sorted(parser.parse_args().clone.glob("mimic-i*/concepts_postgres/*/*.sql"))
    if not files:
        parser.error("the clone has no concepts_postgres")
    listed, texts = "\n".join(map(str, files)), [file.read_text() for file in files]
    inputs: list[str | Path] = [*files, "--dialect", "postgres"]
    commands: dict[str, list[str | Path]] = {
        BARE: [BARE_PARSE, "postgres"],
        "colline, 1 thread": [COLLINE, "analyze", *inputs, "--threads", "1", "--format", "json"],
        "colline, with its document, 1 thread": [COLLINE, "export", "json", *inputs, "--threads", "1"],
        "flowscope-core": [FLOWSCOPE],
    }
    diagnostics = json.loads(output_of(*commands["colline, 1 thread"]))["diagnostics"]
    failed = {own["file"] for own in diagnostics if own["category"] in ("syntax", "not_modelled")}
    read = dict.fromkeys(commands, len(files) - len(failed)) | {
        name: int(output_of(*commands[name], stdin=listed)) for name in (BARE, "flowscope-core")
    }
    seconds: dict[str, list[float]] = defaultdict(list)
    for _ in range(ROUNDS):
        for name, command in commands.items():
            seconds[name].append(measure(*command, stdin=listed).cpu)
        read["openlineage-sql"], cpu = openlineage(texts)
        seconds["openlineage-sql"].append(cpu)

    print(f"{len(files)} files, {sum(map(len, texts)) / 1000:.0f} KB")
    print("| | Files with no error | CPU ms | Times the bare parse |\n|---|--:|--:|--:|")
    for name, rounds in seconds.items():
        ratio = median(own / bare for own, bare in zip(rounds, seconds[BARE], strict=True))
        print(f"| {name} | {read[name]} | {1000 * median(rounds):.0f} | {ratio:.2f} |")


if __name__ == "__main__":
    main()
