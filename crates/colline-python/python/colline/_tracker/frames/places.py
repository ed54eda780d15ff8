"""Where in the job's own code the current call was made."""

from __future__ import annotations

import functools
import os
import sys

from .values import Gap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType

_TRACKER = os.path.dirname(os.path.dirname(__file__)) + os.sep
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
DATA_LIBRARIES = {"pandas", "polars", "numpy", "pyarrow", "pyspark", "duckdb", "_duckdb"}

# For each module's `__file__`. A notebook has none.
_is_job: dict[object, bool] = {None: True}


def is_job_file(file: object) -> bool:
    if file not in _is_job:
        path = str(file)
        is_installed = "site-packages" in path or "dist-packages" in path
        # A library can be anywhere on the path, as after `pip install --target`.
        for name in DATA_LIBRARIES:
            folders = getattr(sys.modules.get(name), "__path__", ())
            is_installed |= any(path.startswith(folder + os.sep) for folder in folders)
        _is_job[file] = not is_installed and not path.startswith((_TRACKER, _STANDARD_LIBRARY))
    return _is_job[file]


def job_frame(frame: FrameType | None) -> FrameType | None:
    """The nearest call, from this one outwards, that is not in an installed library."""
    while frame is not None:
        file = frame.f_globals.get("__file__")
        if _is_job[file] if file in _is_job else is_job_file(file):
            break
        frame = frame.f_back
    return frame


def job_files() -> list[str]:
    """The files of the job's own modules, and any others that have called a library."""
    _judge_modules(len(sys.modules))
    return [file for file, is_job in list(_is_job.items()) if is_job and isinstance(file, str) and file.endswith(".py")]


@functools.lru_cache(maxsize=1)
def _judge_modules(_count: int) -> None:
    for module in list(sys.modules.values()):
        if type(module) is type(sys):
            is_job_file(vars(module).get("__file__"))


def gap(operation: str, detail: str) -> Gap:
    """A gap at the job's current line."""
    frame = job_frame(sys._getframe(1))
    if frame is None or not str(frame.f_globals.get("__file__", ".py")).endswith(".py"):
        frame = _caller_of_library() or frame
    if frame is None:
        return _gap(operation, detail, "", 0)
    return _gap(operation, detail, frame.f_code.co_filename, frame.f_lineno or 0)


def _caller_of_library() -> FrameType | None:
    """The job itself is an installed package, which a launcher has started."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        is_ours = str(frame.f_globals.get("__file__")).startswith(_TRACKER)
        if not is_ours and str(frame.f_globals.get("__name__")).partition(".")[0] not in DATA_LIBRARIES:
            break
        frame = frame.f_back
    return frame


@functools.lru_cache(maxsize=4096)
def _gap(operation: str, detail: str, file: str, line: int) -> Gap:
    file = file.removeprefix(os.getcwd() + os.sep).replace(os.sep, "/")
    return Gap({"operation": operation, "detail": detail, "file": file, "line": line})
