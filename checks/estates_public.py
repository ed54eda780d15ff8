#!/usr/bin/env python3
"""Measure colline on public estates. FOLDER holds a clone of each, under its repository's name.

Each clone's colline.toml is replaced by the one that `init` proposes, with the corrections below.
"""

import argparse
import gzip
import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import peer
import yaml
from benchmark import measure

CHAINS = ["analytics-refinery", "ethereum-etl-airflow", "delta-live-tables-notebooks", "databricks-tpc-di"]

# Two of Wikimedia's examples of use write to a person's own schema.
CORRECTIONS = {"my_user.webrequest": "wmf.webrequest", "milimetric.pageview_hourly": "wmf.pageview_hourly"}


def analyse_as_proposed(colline: str, clone: Path) -> peer.Document:
    proposal = subprocess.run([colline, "init", clone], capture_output=True, text=True, check=True).stdout
    for proposed, real in CORRECTIONS.items():
        proposal = proposal.replace(f'"{proposed}"', f'"{real}"')
    (clone / "colline.toml").write_text(proposal)
    with tempfile.TemporaryDirectory() as folder:
        packed = Path(folder, "lineage.json.gz")
        cost = measure(colline, "export", "json", clone, "-o", packed)
        text = gzip.decompress(packed.read_bytes())
        sizes = f"{len(text) / 1e6:.1f} MB, {packed.stat().st_size / 1e6:.1f} MB gzipped"
    document: peer.Document = json.loads(text)
    counts = ", ".join(f"{len(document.get(key, []))} {key}" for key in ["jobs", "nodes", "edges"])
    diagnostics = len(document.get("diagnostics", [])) + document.get("diagnostics_omitted", 0)
    print(f"{clone.name}: {counts}, {diagnostics} diagnostics; {sizes}; {cost.cpu:.1f} s of CPU")
    return document


def longest_chain(document: peer.Document) -> list[str]:
    """The tables that one source column's values pass through, where they pass through the most."""
    targets = defaultdict(set)
    for source, source_column, target, target_column in peer.edges_of(document):
        if source != target and source_column != "*" and target != "__file__":
            targets[source, source_column].add((target, target_column))
    sources = {node["id"] for node in document["nodes"] if node["type"] == "source" and "{" not in node["id"]}
    longest: list[str] = []
    for start in sorted(column for column in targets if column[0] in sources):
        paths, seen = [[start]], {start}
        for path in paths:
            for column in sorted(targets.get(path[-1], set()) - seen):
                seen.add(column)
                paths.append([*path, column])
        if len(paths[-1]) > len(longest):
            longest = [".".join(column) for column in paths[-1]]
    return longest


def check_mozilla(colline: str, clone: Path) -> None:
    document = analyse_as_proposed(colline, clone)
    nodes = {node["id"].lower(): node for node in document["nodes"]}
    written: dict[str | None, set[str]] = defaultdict(set)
    read: set[str] = set()
    for job in document["jobs"]:
        written[job.get("file")].update(table.lower() for table in job["outputs"])
        read.update(table.lower() for table in job["inputs"])
    diagnosed = {diagnostic.get("file") for diagnostic in document["diagnostics"]}

    queries = sorted(clone.glob("sql/*/*/*/query.sql"))
    named = joined = with_schema = with_columns = with_diagnostic = with_includes = 0
    for query in queries:
        file = query.relative_to(clone)
        table = ".".join(file.parts[1:4]).lower()
        if table not in written[str(file)]:
            continue
        named += 1
        # A reader that is not joined leaves a source with a shorter form of the name.
        shorter = [".".join(file.parts[start:4]).lower() for start in (2, 3)]
        joined += not any(name in read and nodes[name]["type"] == "source" for name in shorter)
        schema = query.with_name("schema.yaml")
        if schema.exists():
            with_schema += 1
            fields = (yaml.load(schema.read_text(), yaml.BaseLoader) or {}).get("fields") or []
            columns = {column.lower() for column in nodes[table]["columns"]} - {"*"}
            listed = {field["name"].lower() for field in fields if isinstance(field, dict) and "name" in field}
            if len(listed) < len(fields):
                with_includes += 1
            elif columns == listed:
                with_columns += 1
            elif diagnosed & {str(file), str(schema.relative_to(clone))}:
                with_diagnostic += 1
            else:
                print(f"  {table} has other columns than its schema, and no diagnostic")
    print(f"  of {len(queries)} query.sql, {named} are named for their table and {joined} joined to all their readers")
    print(f"  of {with_schema} with a schema, {with_columns} have just its columns, and {with_diagnostic} a diagnostic")
    print(f"  {with_includes} take fields from other files by the repository's own tags, and are not compared")
    if joined < 0.95 * len(queries) or with_columns + with_diagnostic + with_includes < with_schema:
        sys.exit("bigquery-etl falls short")


def compare_with_sqlmesh(colline: str, project: Path, python_with_sqlmesh: Path) -> None:
    def short(table: str) -> str:
        return ".".join(table.replace('"', "").lower().split(".")[-2:])

    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder, "edges.json")
        environment = os.environ | {"SQLMESH__DISABLE_ANONYMIZED_ANALYTICS": "true", "SQLMESH_HOME": folder}
        script = Path(__file__).parent / "oracles/sqlmesh_lineage.py"
        subprocess.run([python_with_sqlmesh, script, project, results], env=environment, check=True)
        by_model = json.loads(results.read_text())
    theirs = {
        (short(source), source_column, short(model), column)
        for model, edges in by_model.items()
        for source, source_column, column in edges
    }
    models = {short(model) for model in by_model}
    ours = {
        (short(source), source_column, short(target), column)
        for source, source_column, target, column in peer.edges_of(peer.export(colline, project))
        if short(target) in models
    }
    print(f"sushi: {len(models)} SQL models; {len(ours & theirs)} of SQLMesh's {len(theirs)} edges, in {len(ours)}")
    for edge in sorted(ours ^ theirs):
        print("  only", "colline:" if edge in ours else "SQLMesh:", "{}.{} -> {}.{}".format(*edge))


def check_dataform(colline: str, clone: Path) -> None:
    document = peer.export(colline, clone)
    has_edges = {edge["target"] for edge in document["edges"]}
    with_lineage = {job["file"] for job in document["jobs"] if has_edges & set(job["outputs"])}
    diagnosed = {diagnostic.get("file") for diagnostic in document.get("diagnostics", [])}
    files = {str(file.relative_to(clone)) for file in clone.glob("definitions/**/*.sqlx")}
    print(f"{clone.name}: of {len(files)} .sqlx files, {len(files & with_lineage)} have lineage", end="")
    print(f" and {len(files & diagnosed)} a diagnostic; {len(document['edges'])} edges")
    for file in sorted(files - with_lineage - diagnosed):
        print("  neither:", file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("colline")
    parser.add_argument("folder", type=Path)
    parser.add_argument("sqlmesh", type=Path, help="a Python that has SQLMesh")
    options = parser.parse_args()
    compare_with_sqlmesh(options.colline, options.folder / "sqlmesh/examples/sushi", options.sqlmesh)
    check_dataform(options.colline, options.folder / "marketing-data-engine-dataform")
    for name in CHAINS:
        print("  " + " -> ".join(longest_chain(analyse_as_proposed(options.colline, options.folder / name))))
    check_mozilla(options.colline, options.folder / "bigquery-etl")


if __name__ == "__main__":
    main()
