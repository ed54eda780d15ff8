"""Notes what this process reads and writes, for colline to make events of. It needs only the standard library.

Nothing here may change what the job does: each observer runs after the call that it watches, and its faults are kept.
"""

from __future__ import annotations

from . import alchemy, duck, files, frames, postgres, snowflake, spool, sqlite, web

_is_installed = False


def start(path: str) -> spool.Spool:
    """The hooks stay for good, and do nothing while no spool is open."""
    global _is_installed
    opened = spool.Spool(path)
    if not _is_installed:
        _is_installed = True
        for module in (files, frames, web, sqlite, duck, postgres, snowflake, alchemy):
            spool.guarded(module.install)
    return opened
