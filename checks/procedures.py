#!/usr/bin/env python3
"""Count the DML statements of T-SQL procedures that give lineage: procedures.py [-v] COLLINE PROJECT...

A PROJECT is a folder, such as wwi-ssdt of microsoft/sql-server-samples, whose `Stored Procedures` folders are counted.
Statements are found by their first word among sqlglot's tokens, so colline does not choose what is counted.
One gives lineage if a job with an output covers its line, and has no `syntax` or `not_modelled` diagnostic.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import peer
import sqlglot
from sqlglot.tokenizer_core import TokenType

VERBS = {TokenType.INSERT, TokenType.UPDATE, TokenType.DELETE, TokenType.MERGE}
TARGET = 0.95


def read(path: Path) -> str:
    data = path.read_bytes()
    return data.decode("utf-16") if data[:2] in (b"\xff\xfe", b"\xfe\xff") else data.decode("utf-8-sig", "replace")


class Tokenizer(sqlglot.Dialect.get_or_raise("tsql").tokenizer_class):  # type: ignore[misc]
    """sqlglot would take all that follows PRINT, FETCH or END for one string."""

    COMMANDS: set[TokenType] = set()


def statement_lines(path: Path) -> Iterator[tuple[int, int]]:
    """For each DML statement, the line of the WITH that it may start at, and that of its verb."""
    tokens = Tokenizer(dialect="tsql").tokenize(read(path).replace("\r\n", "\n"))
    start = None
    for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if token.token_type == TokenType.WITH and after.token_type != TokenType.L_PAREN:
            start = token.line
        elif token.token_type == TokenType.SEMICOLON:
            start = None
        is_clause = before.text.upper() in ("THEN", "ON", "FOR", "AFTER", "OF") and before.line == token.line
        is_merge_arm = before.token_type == TokenType.THEN
        if token.token_type in VERBS and not is_clause and not is_merge_arm and after.text.upper() != "STATISTICS":
            yield start or token.line, token.line


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-v", action="store_true", help="list the statements that give none")
    parser.add_argument("colline")
    parser.add_argument("projects", type=Path, nargs="+")
    options = parser.parse_args()
    procedures = total = right = 0
    for project in options.projects:
        document = peer.export(options.colline, project, "--dialect", "tsql")
        faults = [d for d in document.get("diagnostics", []) if d["category"] in ("syntax", "not_modelled")]
        faulty = {fault.get("job") for fault in faults}
        jobs = {(job["file"], job["line"]) for job in document["jobs"] if job["outputs"] and job["name"] not in faulty}
        for path in sorted(project.rglob("Stored Procedures/*.sql")):
            procedures += 1
            name = path.relative_to(project).as_posix()
            for lines in statement_lines(path):
                has_job = any((name, line) in jobs for line in lines)
                total, right = total + 1, right + has_job
                if options.v and not has_job:
                    print(f"{name}:{lines[1]}")
    print(f"{procedures} procedures: {right} of {total} DML statements give lineage ({100 * right / total:.1f}%)")
    sys.exit(right / total < TARGET)


if __name__ == "__main__":
    main()
