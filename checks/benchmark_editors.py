#!/usr/bin/env python3
"""Time `colline lsp` against a cold run, and measure the answers of `colline mcp`. No file is written."""

import argparse
import json
import random
import re
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import median, quantiles
from typing import Any

import peer
import psutil
from benchmark import measure, median_cost

# Each takes the place of a SELECT, with a number in it.
EDITS = {
    "a comment": "select /* {} */ ",
    "a new column": "select {} as added, ",
    "a syntax error": "select ( {} ",
}
SELECT = re.compile(r"(?i)\bselect\s(?!\s*(distinct|top)\b)")


class Server:
    """A language server, or with `is_framed` false an MCP server."""

    def __init__(self, command: list[str], is_framed: bool) -> None:
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.is_framed = is_framed
        self.last_id = 0
        self.last_bytes = 0

    def send(self, **message: Any) -> None:
        assert self.process.stdin
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(
            b"Content-Length: %d\r\n\r\n%b" % (len(body), body) if self.is_framed else body + b"\n"
        )
        self.process.stdin.flush()

    def wait_for(self, is_wanted: Callable[[Any], bool]) -> Any:
        assert self.process.stdout
        while True:
            body = self.process.stdout.readline()
            if self.is_framed:
                body = self.process.stdout.read(int(body.split()[1]) + 2)
            self.last_bytes = len(body)
            if is_wanted(message := json.loads(body)):
                return message

    def ask(self, method: str, **params: Any) -> Any:
        self.last_id += 1
        self.send(id=self.last_id, method=method, params=params)
        return self.wait_for(lambda message: message.get("id") == self.last_id)["result"]

    def change(self, uri: str, text: str) -> float:
        """The time until the file's diagnostics come, which is after those of every other file."""
        self.last_id += 1
        document = {"uri": uri, "version": self.last_id}
        start = time.perf_counter()
        self.send(
            method="textDocument/didChange", params={"textDocument": document, "contentChanges": [{"text": text}]}
        )
        self.wait_for(lambda message: message.get("params", {}).get("version") == self.last_id)
        return time.perf_counter() - start

    def megabytes(self) -> float:
        return float(psutil.Process(self.process.pid).memory_info().rss / 2**20)


def report(name: str, times: list[float], cold: float) -> float:
    slow = quantiles(times, n=10)[-1]
    print(f"{name}: median {median(times) * 1000:.1f} ms, 1/{cold / median(times):.0f} of a cold run; ", end="")
    print(f"90th percentile {slow * 1000:.1f} ms; {len(times)} times")
    return cold / median(times)


def measure_editing(server: Server, files: list[Path], rounds: int, cold: float, rng: random.Random) -> list[str]:
    server.ask("initialize", capabilities={})
    times: dict[str, list[float]] = defaultdict(list)
    hovers = []
    memory = []
    # Each round opens a file, and makes and undoes each edit.
    for number in range(rounds):
        file = rng.choice(files)
        document, text = {"uri": file.as_uri()}, file.read_text()
        opened = {**document, "languageId": "sql", "version": 0, "text": text}
        server.send(method="textDocument/didOpen", params={"textDocument": opened})
        server.ask("workspace/symbol", query="nothing")
        select = rng.choice(list(SELECT.finditer(text)))
        for kind, edit in EDITS.items():
            for edited in text[: select.start()] + edit.format(number) + text[select.end() :], text:
                times[kind].append(server.change(file.as_uri(), edited))
        for word in rng.choices(list(re.finditer(r"\w+", text)), k=6):
            lines = text[: word.start()].split("\n")
            start = time.perf_counter()
            cursor = {"line": len(lines) - 1, "character": len(lines[-1])}
            if server.ask("textDocument/hover", textDocument=document, position=cursor):
                hovers.append(time.perf_counter() - start)
        server.send(method="textDocument/didClose", params={"textDocument": document})
        memory.append(server.megabytes())
    for kind, of_kind in times.items():
        report(f"  {kind}", of_kind, cold)
    edit_ratio = report("An edit", [seconds for of_kind in times.values() for seconds in of_kind], cold)
    hover_ratio = report("A hover that has an answer", hovers, cold)
    fifths = [median(memory[part * rounds // 5 : (part + 1) * rounds // 5]) for part in range(5)]
    print("Memory in each fifth of the edits, MB:", ", ".join(f"{megabytes:.0f}" for megabytes in fifths))
    targets = {"an edit": edit_ratio >= 20, "a hover": hover_ratio >= 100, "memory": fifths[4] <= 1.1 * fifths[1]}
    return [name for name, is_met in targets.items() if not is_met]


def measure_answers(server: Server, document: peer.Document, count: int, rng: random.Random) -> list[str]:
    server.ask(
        "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "bench", "version": "1"}
    )
    server.send(method="notifications/initialized")
    sizes: dict[str, list[int]] = defaultdict(list)

    def call(tool: str, **arguments: str) -> None:
        if server.ask("tools/call", name=tool, arguments=arguments)["isError"]:
            sys.exit(f"{tool} fails for {arguments}")
        sizes[tool].append(server.last_bytes)

    nodes = [node for node in document["nodes"] if node["columns"] and not node["id"].startswith("__")]
    for number, node in enumerate(rng.choices(nodes, k=count)):
        name = node["id"] if number % 2 else f"{node['id']}.{rng.choice(node['columns'])}"
        for tool in "describe", "upstream", "downstream", "impact", "explain":
            call(tool, name=name)
        call("search", query=name.split(".")[-1])
        call("check_sql", sql=f"select * from {node['id']}")
    call("check")
    for tool, of_tool in sizes.items():
        print(f"{tool}: median {median(of_tool):.0f} bytes, largest {max(of_tool)}")
    return [f"the size of {tool}" for tool, of_tool in sizes.items() if max(of_tool) > 8000]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("colline")
    parser.add_argument("project", type=lambda path: Path(path).resolve(), help="a folder in a git repository")
    parser.add_argument("--edits", type=int, default=1002)
    parser.add_argument("--names", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options, flags = parser.parse_known_args()
    arguments = [str(options.project), *flags]
    rng = random.Random(options.seed)
    document = peer.export(options.colline, *arguments)
    missed = []
    if options.edits:
        cold = median_cost([measure(options.colline, "analyze", *arguments) for _ in range(5)])
        print(f"A cold run: {cold}")
        files = sorted({(options.project / job["file"]).resolve() for job in document["jobs"] if "file" in job})
        files = [file for file in files if file.suffix == ".sql" and SELECT.search(file.read_text())]
        server = Server([options.colline, "lsp", *arguments], is_framed=True)
        with server.process:
            missed += measure_editing(server, files, options.edits // (2 * len(EDITS)), cold.wall, rng)
    if options.names:
        server = Server([options.colline, "mcp", *arguments], is_framed=False)
        with server.process:
            missed += measure_answers(server, document, options.names, rng)
    if missed:
        sys.exit(f"the target is missed for {', '.join(missed)}")


if __name__ == "__main__":
    main()
