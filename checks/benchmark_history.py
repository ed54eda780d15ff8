#!/usr/bin/env python3
"""Read a large query log, check what it gives, and compare its speed with DataHub's aggregator on the log's start.

The log has Snowflake's columns. Its sessions are interleaved, and some fill temporary tables whose names they make up.
"""

import argparse
import csv
import json
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from random import Random

TABLES, COLUMNS, OPEN_SESSIONS = 400, 24, 50
MOST_MEGABYTES, MOST_GROWTH, LEAST_SPEED = 500, 3, 200
HEADER = ["query_id", "query_text", "database_name", "schema_name", "session_id", "user_name", "start_time"]
# Its imports are not timed. Its telemetry is switched off.
DATAHUB = """
import csv, itertools, sys, time
from datetime import datetime, timezone
from datahub.ingestion.source.usage.usage_common import BaseUsageConfig
from datahub.sql_parsing.sql_parsing_aggregator import ObservedQuery, SqlParsingAggregator
rows = list(itertools.islice(csv.DictReader(open(sys.argv[1])), int(sys.argv[2])))
window = BaseUsageConfig(start_time="2031-01-01T00:00:00Z", end_time="2032-01-01T00:00:00Z")
start = time.process_time()
aggregator = SqlParsingAggregator(platform="snowflake", generate_usage_statistics=True, usage_config=window)
for row in rows:
    when = datetime.fromisoformat(row["start_time"]).replace(tzinfo=timezone.utc)
    aggregator.add_observed_query(ObservedQuery(
        query=row["query_text"], session_id=row["session_id"], timestamp=when,
        default_db=row["database_name"], default_schema=row["schema_name"]))
assert list(aggregator.gen_metadata()) and aggregator.report.num_observed_queries_failed == 0
print(time.process_time() - start)
"""


def script(number: int) -> list[str]:
    """Queries that one session runs together. No other number has any of their shapes."""
    random = Random(number)
    left, right = (f"table_{table}" for table in random.sample(range(TABLES), 2))
    a, b, c, d, e, key = (f"column_{column}" for column in random.sample(range(COLUMNS), 6))
    name = "value_" + "".join(chr(ord("a") + int(digit)) for digit in str(number))
    query = (
        f"select l.{a}, r.{b}, sum(l.{c} * {{number}}) as {name}, max(case when r.{d} = '{{text}}' then l.{e} end) as m"
        f"\nfrom {left} l\njoin {right} r on r.{key} = l.{key}"
        f"\nwhere l.{d} >= '{{text}}' and r.{e} in ({{list}})\ngroup by 1, 2"
    )
    target = f"mart.target_{number % 600}"
    if number % 8 < 5:
        return [f"/* dashboard {{number}} */ {query} order by 3 desc limit {{number}}"]
    if number % 8 < 7:
        return [f"insert into {target} ({a}, {b}, {c}, {d}) {query}"]
    fill = f"insert into {target} ({a}, {c}) select {a}, {name} + {{number}} from tmp_{{session}} where m is not null"
    return [f"create or replace temporary table tmp_{{session}} as {query}", fill]


def sessions(shapes: int | None, random: Random) -> Iterator[list[str]]:
    """Every script runs once, and then any does. With no number of shapes, none runs twice."""
    scripts: list[list[str]] = []
    count = 0
    while shapes is None or count < shapes:
        scripts.append(script(len(scripts))[: None if shapes is None else shapes - count])
        count += len(scripts[-1])
        yield scripts[-1]
    while True:
        yield [query for chosen in random.choices(scripts, k=random.randint(1, 8)) for query in chosen]


def write_log(path: Path, queries: int, shapes: int | None) -> None:
    random = Random(1)
    waiting = enumerate(sessions(shapes, random), start=1_000_000)
    running: list[tuple[int, list[str]]] = []
    start = datetime(2031, 1, 1)
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow([*HEADER, "execution_status"])
        for row in range(queries):
            while len(running) < OPEN_SESSIONS:
                session, texts = next(waiting)
                running.append((session, texts[::-1]))
            position = random.randrange(OPEN_SESSIONS)
            session, texts = running[position]
            number = random.randrange(100_000)
            listed = ", ".join(map(str, range(number, number + 1 + number % 5)))
            text = texts.pop().format(number=number, text=f"code {number}", list=listed, session=session)
            if not texts:
                running.pop(position)
            when = start + timedelta(seconds=2.5 * row)
            writer.writerow([f"q{row}", text, "PROD", "RAW", session, f"user{session % 40}", when, "SUCCESS"])


def read(colline: str, folder: Path, queries: int, shapes: int | None) -> tuple[float, float]:
    """The CPU seconds and the megabytes of `export json`, whose counts are checked."""
    log, saved = folder / "log.csv", folder / "lineage.json"
    write_log(log, queries, shapes)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = ["/usr/bin/time", "-f", "%M", colline, "export", "json", "--compact", str(log), "-o", str(saved)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    megabytes = int(done.stderr.split()[-1]) / 1024
    document = json.loads(saved.read_text())
    found = (sum(job["executions"] for job in document["jobs"]), len(document["jobs"]), document.get("diagnostics"))
    if found != (queries, shapes or queries, None) or any("tmp" in node["id"] for node in document["nodes"]):
        sys.exit(f"expected {queries} queries of {shapes} shapes, with no diagnostic and no temporary table: {found}")
    size = log.stat().st_size / 2**20
    print(f"{queries:,} queries of {shapes or queries:,} shapes, {size:.0f} MB: {seconds:.2f} s, {megabytes:.0f} MB")
    return seconds, megabytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("colline")
    parser.add_argument("--queries", type=int, default=1_000_000)
    parser.add_argument("--shapes", type=int, default=5_000)
    parser.add_argument("--different", type=int, default=100_000, help="the length of the log with no shape twice")
    parser.add_argument("--datahub", metavar="PYTHON", help="a Python that has acryl-datahub[sql-parser]")
    parser.add_argument("--sample", type=int, default=2_000, help="how many queries DataHub reads")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        read(arguments.colline, folder, arguments.different, None)
        _, of_tenth = read(arguments.colline, folder, arguments.queries // 10, arguments.shapes)
        seconds, megabytes = read(arguments.colline, folder, arguments.queries, arguments.shapes)
        print(f"Ten times the queries take {megabytes / of_tenth:.2f} times the memory.")
        is_met = megabytes <= MOST_MEGABYTES and megabytes <= MOST_GROWTH * of_tenth
        if arguments.datahub:
            command = [arguments.datahub, "-c", DATAHUB, str(folder / "log.csv"), str(arguments.sample)]
            variables = {**os.environ, "DATAHUB_TELEMETRY_ENABLED": "false", "HOME": name}
            of_peer = float(subprocess.run(command, env=variables, stdout=subprocess.PIPE, check=True).stdout)
            ours, theirs = arguments.queries / seconds, arguments.sample / of_peer
            print(f"Queries a second of CPU: colline {ours:,.0f}, DataHub {theirs:,.0f}; {ours / theirs:,.0f} times.")
            is_met = is_met and ours >= LEAST_SPEED * theirs
    sys.exit(not is_met)


if __name__ == "__main__":
    main()
