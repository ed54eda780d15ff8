"""A job that needs only Python: it counts the sample's events by job, into counts.csv."""

import csv
import json
from collections import Counter
from pathlib import Path

lines = (Path(__file__).parents[1] / "events/shop.jsonl").read_text().splitlines()
counts = Counter(json.loads(line)["job"]["name"] for line in lines)
with open("counts.csv", "w", newline="") as file:
    csv.writer(file).writerows([("job", "events"), *counts.items()])
