#!/usr/bin/env python3
"""Run the examples of the README and docs/, each page in a new git repository that holds a copy of examples/.

A `sh` block is run line by line, and a `text` block right after it is its output. A `python` block is run whole.
A block whose fence names a file is written there, in examples/bikes, whose ontology must then still be read.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import yaml

REPOSITORY = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(\w*) ?(\S*)\n(.*?)^```$(?:\n\n```text\n(.*?)^```$)?", re.MULTILINE | re.DOTALL)
# Installing, building and measuring. .ci/run does those in its own steps, or they need a clone of another project.
NOT_EXAMPLES = re.compile(r"(\w+=\S+ )*(\$C |cargo|pip|npm|\.ci/|python (checks|\.\./shared)/)")
LISTENS = re.compile(r"colline (serve|view)\b")
# What the examples of colline.toml refer to.
NAMED_FILES = {
    "warehouse/columns.csv": "table_name,column_name\norders,id\n",
    "glossary.ttl": "<urn:rider> a <http://www.w3.org/2004/02/skos/core#Concept> .\n",
}


def run(command: str | list[str], folder: Path) -> str:
    done = subprocess.run(command, shell=isinstance(command, str), cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command} exits with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def start(line: str, folder: Path, servers: ExitStack) -> None:
    """A server runs until the page's last example has."""
    server = servers.enter_context(subprocess.Popen(f"exec {line}", shell=True, cwd=folder, stderr=subprocess.PIPE))
    servers.callback(server.terminate)
    if not any(b"127.0.0.1:" in said and b"error" not in said for said in server.stderr or []):
        sys.exit(f"{line} did not start")


def run_lines(text: str, folder: Path, servers: ExitStack) -> list[str]:
    outputs = []
    for line in text.replace("cargo run --release -- ", "colline ").splitlines():
        if LISTENS.match(line):
            start(line, folder, servers)
            outputs.append("")
        elif not NOT_EXAMPLES.match(line):
            outputs.append(run(line, folder))
    return outputs


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def run_page(page: Path, folder: Path, servers: ExitStack) -> int:
    shutil.copytree(REPOSITORY / "examples", folder / "examples")
    run("git init -qb main && git add . && git -c user.name=docs -c user.email=docs@example.com commit -qm a", folder)
    blocks, count, project = BLOCK.findall(page.read_text()), 0, folder / "configured"
    for language, _, text, expected in blocks:
        if language == "sh":
            outputs = run_lines(text, folder, servers)
            count += len(outputs)
            if expected not in "".join(outputs):
                sys.exit(f"{page.name} shows another output than this:\n{''.join(outputs)}")
        elif language == "python":
            count += 1
            run(["python", "-c", text], folder)
        elif language in ("json", "yaml"):
            (json.loads if language == "json" else yaml.safe_load)(text)
    if files := {name: text for _, name, text, _ in blocks if name}:
        shutil.copytree(REPOSITORY / "examples/bikes", project)
        for name, text in (NAMED_FILES | files).items():
            write(project / name, text)
        run("colline ontology", project)
    return count + len(files)


def broken_links(page: Path) -> list[str]:
    def is_there(link: str) -> bool:
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not (anchor and target.is_file()):
            return target.exists()
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
        return anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]

    links = re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text())
    return [f"{page.name}: {link}" for link in links if not is_there(link)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the bin folder of an environment that has the wheel installed")
    os.environ["PATH"] = str(parser.parse_args().programs.absolute()) + os.pathsep + os.environ["PATH"]
    os.environ["BROWSER"] = "true"
    pages, count = sorted([*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md")]), 0
    if broken := [link for page in pages for link in broken_links(page)]:
        sys.exit("broken links:\n" + "\n".join(broken))
    for page in pages:
        with tempfile.TemporaryDirectory() as scratch, ExitStack() as servers:
            count += run_page(page, Path(scratch), servers)
    if not count:
        sys.exit("no example was found")
    print(f"{count} examples of {len(pages)} pages run, and their links lead somewhere")


if __name__ == "__main__":
    main()
