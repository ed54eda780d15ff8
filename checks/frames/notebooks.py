#!/usr/bin/env python3
"""Run notebooks of pandas alone and under `colline run`, compare their outputs, and count the exactly traced columns.

A notebook shows its results and seldom saves them, so each frame or series that a cell ends in is written to a file. A
statement that fails, as old ones do on a new pandas, prints its exception's class and the rest go on. Each address is
replaced by the file of that name in `--data`, so nothing is fetched.
"""

from __future__ import annotations

import argparse
import ast
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import colline

START = """
import os, numpy, pandas
numpy.random.seed(0)
os.makedirs("shown", exist_ok=True)
def show(number, value):
    if isinstance(value, (pandas.DataFrame, pandas.Series)):
        value.to_csv(f"shown/{number}.csv")
    else:
        print(number, repr(value))
"""
ADDRESS = re.compile(r"""(?:https?|ftp)://[^\s'"]*""")


def script_of(notebook: Path, data: Path) -> str:
    def local(address: re.Match[str]) -> str:
        name = address[0].rpartition("/")[2]
        found = sorted(path for path in data.rglob("*") if path.is_file() and name in (path.name, path.stem))
        return str(found[0]) if found else "missing"

    lines = [START]
    for number, cell in enumerate(json.loads(notebook.read_text())["cells"]):
        code = "".join(line for line in cell["source"] if not line.lstrip().startswith(("%", "!")))
        try:
            statements = ast.parse(ADDRESS.sub(local, code)).body if cell["cell_type"] == "code" else []
        except SyntaxError:
            continue
        for statement in statements:
            text = ast.unparse(statement)
            if statement is statements[-1] and isinstance(statement, ast.Expr):
                text = f"shown = {text}\nshow({number}, shown)"
            body = "".join(f"    {line}\n" for line in text.splitlines())
            lines.append(f"try:\n{body}except Exception as error:\n    print({number}, type(error).__name__)")
    return "\n".join(lines)


def outputs_of(command: list[str], folder: Path) -> dict[str, bytes]:
    shutil.rmtree(folder / "shown", ignore_errors=True)
    done = subprocess.run(command, cwd=folder, capture_output=True, check=True)
    files = {path.name: path.read_bytes() for path in (folder / "shown").iterdir()}
    return {"standard output": re.sub(rb"0x[0-9a-f]+", b"", done.stdout), "standard error": done.stderr, **files}


def columns_of(events: Path, is_verbose: bool) -> Counter[str]:
    """A column is exact if no step of its formula is a guess."""
    lineage = colline.analyze(events)
    guessed = {(edge.target, edge.target_column) for edge in lineage.edges if edge.certainty != "exact"}
    tally: Counter[str] = Counter()
    for node in lineage.nodes:
        if "/shown/" in node.id:
            for found in lineage.explain(node.id).columns:
                is_guess = (node.id, found.column) in guessed or "UNTRACED" in str(found)
                tally["guessed" if is_guess else "exact"] += 1
    if is_verbose:
        print(*sorted({f"  {own.line}: {own.subject}: {own.detail}" for own in lineage.diagnostics}), sep="\n")
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="+", type=Path)
    parser.add_argument("--data", type=Path, required=True, help="a folder that holds the files which they fetch")
    parser.add_argument("--verbose", action="store_true", help="print the diagnostics, and keep the scripts")
    options = parser.parse_args()
    total: Counter[str] = Counter()
    has_difference = False
    for notebook in options.notebooks:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(
                shutil.copytree(notebook.parent, Path(scratch, "notebook"), ignore=shutil.ignore_patterns("*.ipynb"))
            )
            (folder / "job.py").write_text(script_of(notebook, options.data.absolute()))
            if options.verbose:
                shutil.copy(folder / "job.py", notebook.with_suffix(".txt"))
            alone = outputs_of([sys.executable, "job.py"], folder)
            tracked = outputs_of(["colline", "run", "--events=../events.jsonl", "--", sys.executable, "job.py"], folder)
            different = sorted(name for name in {*alone, *tracked} if alone.get(name) != tracked.get(name))
            tally = columns_of(Path(scratch, "events.jsonl"), options.verbose)
        has_difference |= bool(different)
        total += tally
        sameness = f"these differ: {', '.join(different)}" if different else "all the same"
        print(f"{notebook}: {len(alone) - 2} outputs, {sameness}; {tally['exact']} of {tally.total()} columns exact")
    print(f"{total['exact']} of {total.total()} columns are exact ({total['exact'] / total.total():.1%})")
    sys.exit(has_difference)


if __name__ == "__main__":
    main()
