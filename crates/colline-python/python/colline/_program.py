"""The colline program, which does all the work."""

from __future__ import annotations

import functools
import os
import shutil
import subprocess
import sysconfig
from collections.abc import Sequence
from pathlib import Path


class CollineError(Exception):
    """colline could not run, or had nothing to export. What is wrong inside a script is a diagnostic instead."""


@functools.cache
def program() -> str:
    """The one that was installed with this package, else any on PATH."""
    user = "nt_user" if os.name == "nt" else "posix_user"
    # The package's neighbour is where `pip install --target` puts it.
    folders = [Path(__file__).parents[1] / "bin", sysconfig.get_path("scripts"), sysconfig.get_path("scripts", user)]
    found = shutil.which("colline", path=os.pathsep.join(map(str, folders))) or shutil.which("colline")
    if found is None:
        raise CollineError("the colline program was not found beside this package or on PATH")
    return found


def run(arguments: Sequence[str], given: str = "", **variables: str) -> str:
    return run_with_messages(arguments, given, **variables)[0]


def run_with_messages(arguments: Sequence[str], given: str = "", **variables: str) -> tuple[str, str]:
    """Its standard output and its standard error."""
    done = subprocess.run(
        [program(), *arguments], input=given.encode(), capture_output=True, env={**os.environ, **variables}, check=False
    )
    if done.returncode != 0 and not (done.returncode == 1 and done.stdout):
        raise CollineError(done.stderr.decode(errors="replace").strip().removeprefix("error: "))
    return done.stdout.decode(), done.stderr.decode(errors="replace")
