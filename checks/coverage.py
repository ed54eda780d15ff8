#!/usr/bin/env python3
"""Measure colline on a corpus laid out as sqlfluff's dialect fixtures: coverage.py [-v] COLLINE FIXTURES

FIXTURES has a folder for each dialect, and beside each .sql file a .yml file with its parse tree. The tree says where
each statement ends and what kind it is, so neither colline nor sqlglot chooses what is counted.

For each query, CREATE … AS, view and DML statement this checks two things:
  clean: colline gives no `syntax` or `not_modelled` diagnostic;
  nothing lost: every column that sqlglot finds is in colline's document, or the statement has a diagnostic.
"""

import argparse
import json
import logging
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlglot
import yaml
from sqlglot import exp

DIALECTS = "ansi bigquery clickhouse databricks duckdb hive mysql oracle postgres redshift snowflake sqlite trino tsql"
FOLDERS = {name: name for name in DIALECTS.split()} | {"sparksql": "spark"}
QUERIES = {"select_statement", "set_expression", "with_compound_statement", "values_clause", "pipe_statement"}
FIRST_WORDS = {"select", "with", "from", "values", "insert", "update", "delete", "merge", "replace", "pivot", "unpivot"}
NAMING_CLAUSES = {"hint", "hints", "settings", "into"}
KEYWORDS = {
    *("nextval", "currval", "user", "uid", "session_user", "system_user", "current_role", "default", "rownum", "level"),
    *("ora_rowscn", "connect_by_iscycle", "connect_by_isleaf", "normalized", "nfc", "nfd", "nfkc", "nfkd"),
}
TARGET_IN_ALL, TARGET_IN_EACH = 0.93, 0.85


@dataclass
class Statement:
    dialect: str
    file: str
    sql: str


def walk(tree: Any) -> Iterator[tuple[str, Any]]:
    for item in tree if isinstance(tree, list) else [tree]:
        if isinstance(item, dict):
            yield from item.items()


def leaves(tree: Any) -> Iterator[str]:
    for _, value in walk(tree):
        if isinstance(value, str):
            yield value
        else:
            yield from leaves(value)


def kinds(tree: Any) -> Iterator[str]:
    for key, value in walk(tree):
        yield key
        yield from kinds(value)


def is_counted(statement: Any) -> bool:
    words = [word.lower() for word in leaves(statement)]
    kind = next(kinds(statement), "")
    if words[0] == "create":
        return ("view" in kind or "table" in kind or "view" in words[:6]) and not QUERIES.isdisjoint(kinds(statement))
    return kind in QUERIES or (words[0] in FIRST_WORDS and words[:2] != ["update", "statistics"]) or words[0] == "("


def seek(text: str, position: int, leaf: str) -> int:
    """Where the next token is. The tree leaves comments out, and one could hold the same text."""
    while True:
        while text[position : position + 1].isspace():
            position += 1
        if text.startswith(leaf, position) and (len(leaf) > 1 or not text.startswith(("--", "/*"), position)):
            return position
        if not text.startswith(("--", "/*", "#", "//", "\\"), position):
            return text.index(leaf, position)
        close = "*/" if text.startswith("/*", position) else "\n"
        position = text.index(close, position) + len(close)


def statements(path: Path, dialect: str) -> Iterator[Statement]:
    text, position = path.read_text(), 0
    pending = list(walk(yaml.load(path.with_suffix(".yml").read_text(), yaml.CBaseLoader)["file"]))[::-1]
    while pending:
        key, value = pending.pop()
        if key == "batch":
            pending.extend(list(walk(value))[::-1])
            continue
        start = None
        for leaf in filter(str.strip, leaves({key: value})):
            position = seek(text, position, leaf)
            start = position if start is None else start
            position += len(leaf)
        if key == "statement" and start is not None and is_counted(value):
            yield Statement(dialect, path.name, text[start:position])


def corpus(fixtures: Path) -> Iterator[Statement]:
    for folder, dialect in sorted(FOLDERS.items()):
        for path in sorted((fixtures / folder).glob("*.sql")):
            try:
                yield from list(statements(path, dialect))
            except (ValueError, FileNotFoundError):
                print(f"left out {folder}/{path.name}: its tree does not match its text", file=sys.stderr)


def analyse(colline: str, statement: Statement) -> dict[str, Any]:
    command = [colline, "export", "json", "-", "--dialect", statement.dialect, "--threads", "1"]
    done = subprocess.run(command, input=statement.sql, capture_output=True, text=True, timeout=20, check=True)
    document: dict[str, Any] = json.loads(done.stdout)
    return document


def lost_columns(statement: Statement, document: dict[str, Any]) -> set[str] | None:
    """The columns that sqlglot finds and the document lacks, or None if sqlglot cannot parse the statement."""
    try:
        tree = sqlglot.parse_one(statement.sql, read=None if statement.dialect == "ansi" else statement.dialect)
    except Exception:  # noqa: BLE001 - whatever sqlglot raises, it has found no column.
        return None
    if document.get("diagnostics"):
        return set()
    ours = {column.lower().strip('"') for node in document["nodes"] for column in node["columns"]}
    # sqlglot calls every name a column, so those that the statement itself defines are set aside.
    ours |= {alias.alias.lower() for alias in tree.find_all(exp.Alias)}
    ours |= {name.name.lower() for alias in tree.find_all(exp.TableAlias) for name in [alias, *alias.columns]}
    ours |= {name.name.lower() for function in tree.find_all(exp.Lambda) for name in function.expressions}
    ours |= {comprehension.expression.name.lower() for comprehension in tree.find_all(exp.Comprehension)}
    ours |= {name.lower() for column in ours for name in re.findall(r"^col(\d+)$", column)}
    # A field counts as its top-level column, so any part of a path will do.
    columns = [column for column in tree.find_all(exp.Column) if not column.is_star and not is_not_a_column(column)]
    paths = [[part.name.lower().strip('"') for part in column.parts] for column in columns]
    tables = {table.alias_or_name.lower() for table in tree.find_all(exp.Table, exp.Subquery)}
    return {path[-1] for path in paths if path[-1] not in ours and ours.isdisjoint(set(path[:-1]) - tables)}


def is_not_a_column(column: exp.Column) -> bool:
    """Whether it is a keyword, a variable, or a name in a hint or a setting."""
    step: exp.Expr | None = column
    while step is not None and step.arg_key not in NAMING_CLAUSES:
        step = step.parent
    is_keyword = not column.this.args.get("quoted") and column.name.lower() in KEYWORDS
    return step is not None or is_keyword or column.name.startswith("$") or isinstance(column.parent, exp.NextValueFor)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-v", action="store_true", help="print each statement that is not clean or loses a column")
    parser.add_argument("colline")
    parser.add_argument("fixtures", type=Path)
    options = parser.parse_args()
    logging.disable(logging.CRITICAL)

    every = list(corpus(options.fixtures))
    with ThreadPoolExecutor(2) as pool:
        documents = list(pool.map(lambda statement: analyse(options.colline, statement), every))
    counts: dict[str, Counter[str]] = {dialect: Counter() for dialect in [*sorted(FOLDERS.values()), "all"]}
    for statement, document in zip(every, documents, strict=True):
        faults = [d for d in document.get("diagnostics", []) if d["category"] in ("syntax", "not_modelled")]
        lost = lost_columns(statement, document)
        for row in statement.dialect, "all":
            counts[row].update(statements=1, clean=not faults, parsed=lost is not None, losing=bool(lost))
        if options.v and (faults or lost):
            cause = (
                f"{faults[0]['line']}:{faults[0]['column']} {faults[0]['subject']}: {faults[0]['detail']}"
                if faults
                else f"LOST {sorted(lost or [])}"
            )
            print(json.dumps([statement.dialect, statement.file, cause, statement.sql]))

    print("| Dialect | Statements | Clean | sqlglot parses | Lose a column in silence |\n|---|--:|--:|--:|--:|")
    for dialect, count in counts.items():
        clean, parsed = (f"{100 * count[key] / max(count['statements'], 1):.1f}%" for key in ("clean", "parsed"))
        print(f"| {dialect} | {count['statements']:,} | {clean} | {parsed} | {count['losing']} |")
    shares = {dialect: count["clean"] / max(count["statements"], 1) for dialect, count in counts.items()}
    sys.exit(shares["all"] < TARGET_IN_ALL or min(shares.values()) < TARGET_IN_EACH)


if __name__ == "__main__":
    main()
