#!/usr/bin/env python3
"""Run a pandas job, and loops of small operations, alone and under `colline run`, in turn. Build first: cargo build
--release
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmark import COLLINE, measure

ROUNDS = 21
DATA = """
import numpy, pandas
rng = numpy.random.default_rng(0)
columns = {name: rng.integers(0, 1_000, 600_000) for name in ["shop", "product", "price", "quantity"]}
pandas.DataFrame(columns).to_csv("sales.csv", index=False)
"""
JOB = """
import pandas
sales = pandas.read_csv("sales.csv")
sales["amount"] = sales.price * sales.quantity
shops = sales.groupby("shop").apply(lambda own: own.nlargest(3, "amount").amount.sum()).rename("best").reset_index()
sales.merge(shops, on="shop").sort_values("amount").to_csv("ranked.csv", index=False)
shops.to_parquet("shops.parquet")
"""
OPENS = "import sys\nfor _ in range(int(sys.argv[1])): open('sales.csv').close()"
# Each is the body of a loop over a frame of ten rows. It prints how long the loop took, without starting Python.
LOOP = """
import sys, time, pandas, polars
frame, table = pandas.read_csv("small.csv"), polars.read_csv("small.csv")
print(len(frame), frame.price.max(), file=sys.stderr)
start = time.process_time()
for number in range(int(sys.argv[1]) // {operations}):
    {body}
open("seconds.log", "w").write(str(time.process_time() - start))
frame.to_csv("frame.csv")
table.write_csv("table.csv")
"""
# With how many operations each has.
LOOP_BODIES = {
    "frame['price'] = frame['price'] + 1": 3,
    "frame = frame[frame['price'] >= 0]": 3,
    "total = (frame['price'] * frame['quantity']).sum()": 4,
    "frame.loc[number % 10, 'price'] = number": 1,
    "value = frame.at[number % 10, 'price']": 1,
    "table = table.with_columns(polars.col('price') + 1)": 2,
}


def measure_loops(python: str, rounds: int) -> None:
    Path("small.csv").write_text("".join(Path("sales.csv").read_text().splitlines(keepends=True)[:11]))
    for body, operations in LOOP_BODIES.items():
        Path("loop.py").write_text(LOOP.format(body=body, operations=operations))
        ratios = []
        for _ in range(rounds):
            seconds = []
            for prefix in [], [str(COLLINE), "run", "--"]:
                cost = measure(*prefix, python, "loop.py", "100000")
                seconds.append(float(Path("seconds.log").read_text()))
            ratios.append(seconds[1] / seconds[0])
        growth = cost.megabytes - measure(COLLINE, "run", "--", python, "loop.py", "10000").megabytes
        print(f"{body}: {seconds[0]:.1f} s alone, {median(ratios):.2f} times as long, {growth:+.1f} MB over 10,000")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", nargs="?", default=sys.executable, help="one that has pandas, polars and pyarrow")
    parser.add_argument("--rounds", type=int, default=ROUNDS, help="how many pairs of runs of the job")
    parser.add_argument("--loop-rounds", type=int, default=3, help="how many pairs of runs of each loop")
    options = parser.parse_args()
    python = os.path.abspath(options.python)
    tracked = [COLLINE, "run", "--"]
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        subprocess.run([python, "-c", DATA], check=True)
        Path("job.py").write_text(JOB)
        rounds = [(measure(python, "job.py"), measure(*tracked, python, "job.py")) for _ in range(options.rounds)]
        assert "shops.parquet" in Path("colline-events.jsonl").read_text()
        print(f"the job alone takes {median(alone.wall for alone, _ in rounds):.2f} s")
        print(f"tracking adds {median(own.wall / alone.wall - 1 for alone, own in rounds):.1%} to its wall time")
        print(f"and {median(own.cpu / alone.cpu - 1 for alone, own in rounds):.1%} to its CPU time")
        empty = [measure(*tracked, python, "-c", "").wall - measure(python, "-c", "").wall for _ in range(ROUNDS)]
        print(f"it adds {1_000 * median(empty):.0f} ms to a job that does nothing")
        for count in "1000", "100000":
            print(f"{count} opens of one file: {measure(*tracked, python, '-c', OPENS, count).megabytes:.1f} MB")
        measure_loops(python, options.loop_rounds)


if __name__ == "__main__":
    main()
