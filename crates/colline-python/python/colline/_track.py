"""Tracks a part of this process as one run."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from . import _tracker
from ._program import CollineError, program


def _restore(variables: dict[str, str | None]) -> None:
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


def _ending(error: BaseException) -> str:
    """Only an exception's class is told, since its message can quote data."""
    if isinstance(error, (SystemExit, GeneratorExit)) and not getattr(error, "code", None):
        return "COMPLETE"
    return f"{'ABORT' if isinstance(error, KeyboardInterrupt) else 'FAIL'} {type(error).__name__}"


@contextmanager
def track(
    job: str,
    *,
    namespace: str | None = None,
    events: str | os.PathLike[str] | None = None,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
) -> Iterator[None]:
    """Reports what the block reads and writes, as `colline run` does for a command. It is a decorator too."""
    flags = [f"--job={job}", *([f"--namespace={namespace}"] if namespace else [])]
    flags += [f"--events={os.fspath(events)}"] if events else []
    for flag, globs in ("include", include), ("exclude", exclude):
        flags += [f"--{flag}={glob}" for glob in ([globs] if isinstance(globs, str) else globs)]
    ending = "COMPLETE"
    with ExitStack() as undo:
        try:
            # In a session of its own it outlives a job that is killed with its whole group, and reports that.
            command = [program(), "run", "--watch", *flags]
            watcher = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
            undo.callback(lambda: watcher.communicate(f"{ending}\n".encode()))
            assert watcher.stdout
            # A watcher that gives nothing has said why.
            if line := watcher.stdout.readline():
                attachment = json.loads(line)
                undo.callback(_restore, {name: os.environ.get(name) for name in attachment["variables"]})
                os.environ.update(attachment["variables"])
                undo.callback(_tracker.start(attachment["spool"]).close)
        except (CollineError, OSError, ValueError) as error:
            print(f"warning: colline cannot track {job}: {error}", file=sys.stderr)
        try:
            yield
        except BaseException as error:
            ending = _ending(error)
            raise
