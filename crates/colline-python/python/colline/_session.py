"""A colline process that holds one graph, so that each question costs only its own answer."""

from __future__ import annotations

import atexit
import json
import os
import subprocess
import tempfile
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ._program import CollineError, program

# Only the graphs that were asked last keep their processes.
MAX_SESSIONS = 4


class _Session:
    def __init__(self, document: str) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="colline-")
        path = Path(self._folder.name, "lineage.json")
        path.write_bytes(document.encode())
        self._errors = Path(self._folder.name, "errors")
        with self._errors.open("wb") as errors:
            # Ctrl-C in a terminal or a notebook is for the caller alone.
            self._process = subprocess.Popen(
                [program(), "session", str(path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                start_new_session=True,
            )

    def ask(self, question: Mapping[str, object]) -> dict[str, Any]:
        assert self._process.stdin and self._process.stdout
        try:
            self._process.stdin.write(f"{json.dumps(question)}\n".encode())
            self._process.stdin.flush()
        except BrokenPipeError:
            pass
        line = self._process.stdout.readline()
        if not line:
            raise CollineError(
                self._errors.read_text(errors="replace").strip().removeprefix("error: ") or "colline has stopped"
            )
        return dict(json.loads(line))

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()
        self._folder.cleanup()


# By process id and graph, the last used last. A child that was forked leaves its parent's alone.
_sessions: dict[tuple[int, object], _Session] = {}
_lock = threading.RLock()


def ask(graph: object, document: str, question: Mapping[str, object]) -> dict[str, Any]:
    """`graph` is any key that stands for the document."""
    key = os.getpid(), graph
    with _lock:
        session = _sessions.pop(key, None) or _Session(document)
        try:
            reply = session.ask(question)
        except BaseException:
            # An answer that was not read would be taken for that of the next question.
            session.close()
            raise
        _sessions[key] = session
        for old in _keys_of_this_process()[:-MAX_SESSIONS]:
            _sessions.pop(old).close()
    if "error" in reply:
        raise CollineError(reply["error"])
    return dict(reply["answer"])


def end(graph: object) -> None:
    session = _sessions.pop((os.getpid(), graph), None)
    if session is not None:
        session.close()


def _keys_of_this_process() -> list[tuple[int, object]]:
    return [key for key in list(_sessions) if key[0] == os.getpid()]


@atexit.register
def _end_all() -> None:
    for _, graph in _keys_of_this_process():
        end(graph)
