#!/usr/bin/env python3
"""Run a pandas job alone and under `colline run`, in turn. Build first: cargo build --release"""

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", nargs="?", default=sys.executable, help="one that has pandas and pyarrow")
    python = os.path.abspath(parser.parse_args().python)
    tracked = [COLLINE, "run", "--"]
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        subprocess.run([python, "-c", DATA], check=True)
        rounds = [(measure(python, "-c", JOB), measure(*tracked, python, "-c", JOB)) for _ in range(ROUNDS)]
        assert "shops.parquet" in Path("colline-events.jsonl").read_text()
        print(f"the job alone takes {median(alone.wall for alone, _ in rounds):.2f} s")
        print(f"tracking adds {median(own.wall / alone.wall - 1 for alone, own in rounds):.1%} to its wall time")
        print(f"and {median(own.cpu / alone.cpu - 1 for alone, own in rounds):.1%} to its CPU time")
        empty = [measure(*tracked, python, "-c", "").wall - measure(python, "-c", "").wall for _ in range(ROUNDS)]
        print(f"it adds {1_000 * median(empty):.0f} ms to a job that does nothing")
        for count in "1000", "100000":
            print(f"{count} opens of one file: {measure(*tracked, python, '-c', OPENS, count).megabytes:.1f} MB")


if __name__ == "__main__":
    main()
