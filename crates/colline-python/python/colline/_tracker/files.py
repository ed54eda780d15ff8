"""Files that Python itself opens or renames, the exception that ends it, and the names of files and addresses."""

from __future__ import annotations

import os
import sys

from .spool import forget, guarded, is_new, note, open_spools

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Fields = tuple[tuple[str, str], ...]

OWN_FOLDER = os.path.dirname(__file__) + os.sep
SCHEMES = {"s3a": "s3", "s3n": "s3", "gcs": "gs"}
USUAL_PORTS = {"http": ":80", "https": ":443"}


class _Renames:
    count = 0
    frames_written = 0


renames = _Renames()


def of_address(url: str) -> tuple[str, str]:
    """Its namespace and name, with no user, password, query or fragment."""
    scheme, _, rest = url.partition("://")
    scheme = SCHEMES.get(scheme.lower(), scheme.lower())
    if scheme == "file":
        return "file", "/" + rest.partition("/")[2]
    # A password that was not encoded may hold any of `@ # ? /`.
    host_or_user, colon, after_colon = rest.partition(":")
    is_port = scheme in USUAL_PORTS and after_colon.partition("/")[0].partition("?")[0].isdigit()
    if colon and not is_port and not any(mark in host_or_user for mark in "/?#["):
        rest = rest.rpartition("@")[2]
    authority, _, path = rest.partition("#")[0].partition("?")[0].partition("/")
    user, _, host = authority.rpartition("@")
    if scheme in USUAL_PORTS:
        return f"{scheme}://{host.lower().removesuffix(USUAL_PORTS[scheme])}", "/" + path.partition(";")[0]
    # Azure names a container so.
    return f"{scheme}://{authority if user and ':' not in user else host}", path


def without_values(kind: str) -> str:
    """A type's name, up to any enum in it, since that goes on to list data."""
    start = kind.lower().find("enum(")
    return kind if start < 0 else kind[: start + len("enum")]


def note_dataset(kind: str, dataset: tuple[str, str], fields: Fields = ()) -> None:
    if fields:
        fields = tuple((name, without_values(data_type)) for name, data_type in fields)
    note((kind, dataset, fields), kind=kind, namespace=dataset[0], name=dataset[1], fields=fields)


def note_location(kind: str, location: Any, fields: Fields = ()) -> None:
    for dataset in datasets_at(kind, location):
        note_dataset(kind, dataset, fields)


def datasets_at(kind: str, location: Any) -> list[tuple[str, str]]:
    """What a library was given: a path, a pattern, an address, an open file or a list. Anything else is in memory."""
    if isinstance(location, (list, tuple)):
        return [dataset for one in location for dataset in datasets_at(kind, one)]
    path = location
    if not isinstance(location, (str, os.PathLike)):
        # An answer of urllib has its address.
        path = getattr(location, "url", None) or getattr(location, "name", None)
    if not isinstance(path, (str, os.PathLike)) or "\n" in (path := os.fsdecode(path)):
        return []
    if "://" in path and path.partition("://")[0].isalnum():
        return [of_address(path)]
    if os.path.exists(path := os.path.expanduser(path)):
        return [("file", os.path.abspath(path))]
    if kind == "read" and len(path) < 1_000 and any(mark in path for mark in "*?["):
        import glob

        return datasets_at(kind, [found for found in sorted(glob.glob(path, recursive=True)) if found != path])
    return []


def _opened(path: Any, _mode: object, flags: int) -> None:
    """This comes before the file is opened, so it must foresee a failure."""
    if isinstance(path, int) or "__pycache__" in (path := os.fsdecode(path)) or path.startswith(OWN_FOLDER):
        return
    dataset = "file", os.path.abspath(path)
    writes = flags & (os.O_WRONLY | os.O_RDWR)
    reads = not flags & (os.O_WRONLY | os.O_TRUNC | os.O_APPEND | os.O_EXCL)
    if reads and is_new(("read", dataset, ())) and os.path.isfile(path) and os.access(path, os.R_OK):
        note_dataset("read", dataset)
    if writes and is_new(("write", dataset, ())):
        if os.path.exists(path):
            succeeds = os.path.isfile(path) and not flags & os.O_EXCL and os.access(path, os.W_OK)
        else:
            succeeds = bool(flags & os.O_CREAT) and os.access(os.path.dirname(dataset[1]), os.W_OK)
        if succeeds:
            note_dataset("write", dataset)


def _renamed(source: Any, target: Any, *_folders: object) -> None:
    source, target = os.path.abspath(os.fsdecode(source)), os.path.abspath(os.fsdecode(target))
    if "__pycache__" not in source and os.path.exists(source) and os.path.isdir(os.path.dirname(target)):
        # A frame may have been written to the source since the same rename was last noted.
        key = "rename", source, target, renames.frames_written
        if is_new(key):
            renames.count += 1
        note(key, kind="rename", source=source, target=target, is_folder=os.path.isdir(source))
        forget(("write", ("file", source), ()))


def _raised(_hook: object, kind: type, error: object, _traceback: object) -> None:
    """Python is about to print an exception that nothing caught."""
    note(object(), kind="exception", **{"class": kind.__name__}, message=str(error)[:2_000])


OBSERVERS: dict[str, Any] = {"open": _opened, "os.rename": _renamed, "sys.excepthook": _raised}


def _audit(event: str, arguments: tuple[object, ...]) -> None:
    if event in OBSERVERS:
        try:
            if open_spools:
                guarded(OBSERVERS[event], *arguments)
        except (RecursionError, TypeError):
            # The stack is full, or Python is taking its modules apart. An error here would fail the job's own call.
            pass


def install() -> None:
    sys.addaudithook(_audit)
