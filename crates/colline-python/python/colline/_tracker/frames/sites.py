"""The places in the job's code at which data has left the frames, and which of that could reach another place."""

from __future__ import annotations

import sys

from ..patching import thread
from ..spool import at_start
from .places import job_frame
from .states import kinds, mark_of
from .values import NO_ATOMS, atoms_of_all

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

    from .reach import Reach
    from .values import Atom

# Past this many, the sites at which nothing has left are forgotten.
MAX_SITES = 20_000


class Site:
    """One call in the job's code."""

    def __init__(self, frame: FrameType | None) -> None:
        self.file, self.line = (frame.f_code.co_filename, frame.f_lineno) if frame else ("", 0)
        # The function that it is in, and how far into that.
        self.function, self.offset = (frame.f_code.co_name, frame.f_lasti) if frame else ("", 0)
        # Once Python has specialised a call, it reports a place among the empty words that follow the instruction.
        while frame and self.offset > 0 and frame.f_code.co_code[self.offset] == 0:
            self.offset -= 2
        self.left = NO_ATOMS
        self.reach: Reach | None = None
        self.guards: Reach | None = None
        # What could reach it through variables, from earlier in its own statement, and through the conditions that
        # it runs under. These hold for one version of what has left.
        self.in_variables = self.in_statement = self.in_guards = NO_ATOMS
        self.version = -1
        # Nothing could reach it in any of those ways, and it takes nothing from its caller.
        self.is_clear = False
        # The numbers of its code are among the known literals.
        self.is_searched = False
        # What a rule keeps for the next call here.
        self.memo: Any = None

    def update(self, frame: FrameType) -> None:
        if self.reach is None or self.guards is None:
            from .reach import reach_of

            self.reach, self.guards = reach_of(frame, False), reach_of(frame, True)
        reach, sites = self.reach, list(outside.exits)
        self.in_variables = NO_ATOMS.union(*(site.left for site in sites if reach.includes(site.file, site.line)))
        self.in_guards = NO_ATOMS.union(*(site.left for site in sites if self.guards.includes(site.file, site.line)))
        earlier = [site for site in sites if site.file == self.file and site.line in reach.own_lines]
        self.in_statement = NO_ATOMS.union(
            *(site.left for site in earlier if site.function != self.function or site.offset < self.offset)
        )
        takes_more = reach.includes_caller or self.guards.includes_caller or reach.indexed or self.guards.indexed
        self.is_clear = not (self.in_variables or self.in_statement or self.in_guards or takes_more)
        self.version = outside.version


class _Outside:
    """All that has left the frames in this run."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self.sites: dict[tuple[str, int, int], Site] = {}
        self.nowhere = Site(None)
        # The sites at which data has left, and how often that has grown.
        self.exits: list[Site] = []
        self.version = 0

    def everything(self) -> frozenset[Atom]:
        return NO_ATOMS.union(*(site.left for site in self.exits))


outside = _Outside()
at_start.append(outside.clear)


def current_frame() -> FrameType | None:
    caller = thread.caller
    return job_frame(sys._getframe(1) if caller is None or caller is True else caller)


def site_of(frame: FrameType | None) -> Site:
    if frame is None:
        return outside.nowhere
    # Asking for a frame's code raises an audit event, which costs more than all the rest. A notebook has no file.
    key = frame.f_globals.get("__file__") or frame.f_code.co_filename, frame.f_lineno, frame.f_lasti
    site = outside.sites.get(key)
    if site is None:
        if len(outside.sites) >= MAX_SITES + len(outside.exits):
            outside.sites = {key: site for key, site in outside.sites.items() if site.left}
        site = outside.sites[key] = Site(frame)
    return site


def updated_site(frame: FrameType) -> Site:
    site = site_of(frame)
    if site.version != outside.version:
        site.update(frame)
    return site


def is_clear(caller: FrameType | None) -> bool:
    """Whether a plain value that is given in a call can hold no data of any frame."""
    if not outside.exits:
        return True
    if caller is not None:
        site = outside.sites.get((caller.f_globals.get("__file__", ""), caller.f_lineno, caller.f_lasti))
        if site is not None and site.version == outside.version:
            return site.is_clear
    frame = job_frame(caller)
    return frame is not None and updated_site(frame).is_clear


def add_exit(site: Site, atoms: frozenset[Atom]) -> None:
    if atoms is not site.left and not atoms <= site.left:
        if not site.left:
            outside.exits.append(site)
        site.left |= atoms
        outside.version += 1


def held(frame: FrameType, names: set[str]) -> list[Any]:
    local, shared = frame.f_locals, frame.f_globals
    return [local[name] if name in local else shared.get(name) for name in names]


def beyond_statement(frame: FrameType, site: Site, of_guards: bool = False) -> tuple[frozenset[Atom], bool]:
    """What could reach a site through its variables or guards, and whether those could have read data too."""
    reach = site.guards if of_guards else site.reach
    assert reach is not None
    atoms, brings_data = site.in_guards if of_guards else site.in_variables, reach.brings_data
    if reach.indexed:
        states = [mark_of(thing) for thing in held(frame, reach.indexed) if kinds[type(thing)]]
        atoms |= atoms_of_all([value for state in states if state for value in (*state.index, state.rows)])
    caller = job_frame(frame.f_back) if reach.includes_caller else None
    if caller is not None:
        outer = updated_site(caller)
        more, brings_more = beyond_statement(caller, outer)
        return atoms.union(
            more, outer.in_statement
        ) if more or outer.in_statement else atoms, brings_data or brings_more
    return atoms, brings_data


def could_reach() -> frozenset[Atom]:
    """What could have reached the job's current statement."""
    frame = current_frame()
    if frame is None:
        return outside.everything()
    site = updated_site(frame)
    return beyond_statement(frame, site)[0] | site.in_statement
