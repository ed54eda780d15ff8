#!/usr/bin/env python3
"""Show which packs match the sources that some dbt projects document, and fail unless each project matches just one.

Each project's tables are tried under their source's name, and again in a schema whose name says nothing.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import yaml


def ontology(colline: str, sources: list[dict[str, Any]], is_named: bool) -> dict[str, Any]:
    statements = []
    for number, source in enumerate(sources):
        schema = source["name"] if is_named else f"s{number}"
        for table in source["tables"]:
            columns = {"_fivetran_synced", *(column["name"].lower() for column in table.get("columns", []))}
            listed = ", ".join(f'"{column}" int' for column in sorted(columns))
            statements.append(f'create table {schema}."{table["name"]}" ({listed});')
    command = [colline, "ontology", "-", "--format", "json"]
    run = subprocess.run(command, input="\n".join(statements), capture_output=True, check=True, text=True)
    found: dict[str, Any] = json.loads(run.stdout)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("colline")
    parser.add_argument("projects", type=Path, nargs="+")
    options = parser.parse_args()
    failures = 0
    for project in options.projects:
        files = [yaml.load(file.read_text(), yaml.CSafeLoader) for file in sorted(project.glob("models/**/*.yml"))]
        sources = [source for file in files for source in file.get("sources", [])]
        named, unnamed = (ontology(options.colline, sources, is_named) for is_named in (True, False))
        failures += len(named["packs"]) != 1 or unnamed["packs"] != named["packs"]
        counts = " | ".join(str(len(named[part])) for part in ["entities", "relationships", "measures"])
        print(f"| {project.name} | {', '.join(named['packs'])} | {', '.join(unnamed['packs'])} | {counts} |")
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
