#!/usr/bin/env python3
"""Count the fields of BI tools and semantic layers that reach a column of a table, in a document of `export json`.

A field that reaches none is `reported` if a view on its way has a diagnostic, and `outside` if its rows come from no
database. The others name no column, as a count of rows, a parameter or a constant does. `--list` shows those.
"""

import argparse
import json
import sys
from collections import Counter, defaultdict
from typing import Any

Column = tuple[str, str]


def verdicts(document: dict[str, Any]) -> dict[Column, str]:
    views = {node["id"] for node in document["nodes"] if "platform" in node}
    built = {output for job in document["jobs"] for output in job.get("outputs", [])}
    outputs = {job["name"]: job.get("outputs", []) for job in document["jobs"]}
    doubted = {view for found in document.get("diagnostics", []) for view in outputs.get(found.get("job"), [])}
    inputs: dict[Column, list[Column]] = defaultdict(list)
    for edge in document["edges"]:
        inputs[edge["target"], edge["target_column"]].append((edge["source"], edge["source_column"]))

    def verdict(field: Column) -> str:
        reached, waiting = {field}, [field]
        while waiting:
            column = waiting.pop()
            if column[0] not in views:
                return "reach"
            sources = inputs[column] or [(table, column[1]) for table, _ in inputs[column[0], "*"]]
            waiting.extend(set(sources) - reached)
            reached.update(sources)
        tables = {table for table, _ in reached}
        return "outside" if tables - built else "reported" if tables & doubted else "none"

    defined = views & built
    fields = [
        (node["id"], column if isinstance(column, str) else column["name"])
        for node in document["nodes"]
        if node["id"] in defined and not node["id"].partition("/")[2].startswith(("query.", "metric_input."))
        for column in node["columns"]
    ]
    return {field: verdict(field) for field in fields}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--list", choices=["reported", "outside", "none"])
    options = parser.parse_args()
    document = json.load(sys.stdin)
    found = verdicts(document)
    for (view, name), verdict in found.items():
        if verdict == options.list:
            print(view, name)
    counts = Counter(found.values())
    share = counts["reach"] / max(1, len(found) - counts["none"] - counts["outside"])
    cells = [len(found), counts["none"], counts["outside"], counts["reach"], counts["reported"]]
    print("| " + " | ".join(f"{cell:,}" for cell in cells) + f" | {share:.1%} |")


if __name__ == "__main__":
    main()
