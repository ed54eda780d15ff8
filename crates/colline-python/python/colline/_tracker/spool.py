"""The file that all a job's processes add their observations to, as lines of JSON."""

from __future__ import annotations

import json
import os
from _thread import get_ident
from collections.abc import Callable, Hashable

# Past this many, what was seen is forgotten, and so may be noted again.
MAX_SEEN = 50_000

open_spools: list[Spool] = []
# What is called when a spool opens and no other is open.
at_start: list[Callable[[], None]] = []
_observing: set[int] = set()


class Spool:
    def __init__(self, path: str) -> None:
        self.path = path
        self.seen: set[Hashable] = set()
        self.add({"kind": "process", "library": os.path.dirname(os.__file__)})
        if not open_spools:
            for restart in at_start:
                restart()
        open_spools.append(self)

    def add(self, record: dict[str, object]) -> None:
        # It is opened each time, since a job may close every descriptor. One write keeps lines whole among processes.
        descriptor = os.open(self.path, os.O_WRONLY | os.O_APPEND)
        try:
            os.write(descriptor, f"{json.dumps(record)}\n".encode())
        finally:
            os.close(descriptor)

    def close(self) -> None:
        open_spools.remove(self)


def is_new(key: Hashable) -> bool:
    return any(key not in spool.seen for spool in open_spools)


def note(key: Hashable, **record: object) -> None:
    """Only the first of each key is written."""
    for spool in open_spools:
        if key not in spool.seen:
            if len(spool.seen) >= MAX_SEEN:
                spool.seen.clear()
            spool.seen.add(key)
            spool.add(record)


def forget(key: Hashable) -> None:
    for spool in open_spools:
        spool.seen.discard(key)


def guarded(observe: Callable[..., object], *arguments: object) -> None:
    """What an observer itself reads is not observed. A fault is noted without its message, which could quote data."""
    thread = get_ident()
    if thread in _observing:
        return
    _observing.add(thread)
    try:
        observe(*arguments)
    except Exception as error:  # noqa: BLE001
        detail = f"{type(error).__name__} in {getattr(observe, '__module__', '').rpartition('.')[2]}"
        try:  # noqa: SIM105
            note(detail, kind="fault", detail=detail)
        except OSError:
            pass
    finally:
        _observing.discard(thread)
