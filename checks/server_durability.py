#!/usr/bin/env python3
"""Kill servers and restart PostgreSQL under load, and look for each event that was acknowledged. Run it under
.ci/postgres."""

import argparse
import http.client
import itertools
import os
import random
import subprocess
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from serving import Client, event, new_database, run_id, serve

ROUNDS, RESTARTS, CONNECTIONS, JOBS = 20, 3, 4, 20
KINDS = ["START", "COMPLETE"]


class Load:
    """A run's two events go by different connections, and all connections share a few jobs and tables."""

    def __init__(self) -> None:
        self.numbers = itertools.count()
        self.acknowledged: list[int] = []
        self.failures = 0

    def send_until(self, stop: threading.Event, url: str) -> None:
        client = Client(url)
        while not stop.is_set():
            number = next(self.numbers)
            try:
                status, answer = client.send(
                    "POST", "lineage", event(number // 2 % JOBS, number // 2, KINDS[number % 2])
                )
            except (OSError, http.client.HTTPException):
                status, answer = 503, b""
            assert status in (201, 503), answer
            if status == 201:
                self.acknowledged.append(number)
            else:
                self.failures += 1
                time.sleep(0.01)

    @contextmanager
    def on(self, *urls: str) -> Iterator[None]:
        stop = threading.Event()
        with ThreadPoolExecutor(CONNECTIONS * len(urls)) as pool:
            senders = [pool.submit(self.send_until, stop, url) for url in urls * CONNECTIONS]
            try:
                yield
            finally:
                stop.set()
        for sender in senders:
            sender.result()

    def wait_for(self, count: int) -> None:
        wanted, deadline = len(self.acknowledged) + count, time.monotonic() + 60
        while len(self.acknowledged) < wanted:
            assert time.monotonic() < deadline, "no events are being acknowledged"
            time.sleep(0.001)

    def check(self, colline: str, database: str, title: str) -> None:
        """Each must be among the raw events, and in its run."""
        with serve(colline, database) as server:
            raw = {
                (own["run"]["runId"], own["eventType"]) for own in server.client.get("events?limit=1000000")["events"]
            }
            pages = [
                server.client.get(f"namespaces/scheduler/jobs/team_0.job_{job}/runs?limit=1000000")
                for job in range(JOBS)
            ]
        runs = {run["id"]: run for page in pages for run in page["runs"]}
        for number in self.acknowledged:
            run = run_id(number // 2)
            assert (run, KINDS[number % 2]) in raw and runs[run][["startedAt", "endedAt"][number % 2]], (title, number)
        assert self.failures, f"{title}: no request was cut off"
        print(f"{title}: all {len(self.acknowledged)} acknowledged events are there")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("colline")
    colline, rng = parser.parse_args().colline, random.Random(0)
    for store in "sqlite", "postgres":
        with new_database(store) as database:
            load = Load()
            for _ in range(ROUNDS):
                with serve(colline, database) as server, load.on(server.url):
                    load.wait_for(rng.randint(20, 400))
                    server.process.kill()
                    time.sleep(0.02)
            load.check(colline, database, f"{store}, {ROUNDS} kills")
    with new_database("postgres") as database:
        load = Load()
        with serve(colline, database) as first, serve(colline, database) as second, load.on(first.url, second.url):
            for _ in range(RESTARTS):
                load.wait_for(1_000)
                subprocess.run(["bash", "-c", os.environ["COLLINE_TEST_POSTGRES_RESTART"]], check=True)
            load.wait_for(1_000)
            first.process.kill()
            load.wait_for(500)
        load.check(colline, database, f"two servers, {RESTARTS} crashes of PostgreSQL")


if __name__ == "__main__":
    main()
