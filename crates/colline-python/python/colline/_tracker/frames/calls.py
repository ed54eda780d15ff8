"""Wraps the libraries' methods, so that a rule gives each result its state.

Only the job's own calls are followed. The calls that a library makes while it serves one pass straight through.
"""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from types import FunctionType, GeneratorType

from ..patching import drop_own_frames, thread, unseen
from ..spool import guarded, open_spools
from .operands import leave, leave_all, operand, read_by
from .states import (
    COULD_HAVE_READ,
    atoms_in,
    attach,
    filled,
    kinds,
    mark_of,
    state_of,
    untraced,
)
from .values import NO_ROWS, Frame, Value, rows_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .values import Atom

    # It is given a call's result and then its arguments. It gives the result's state, or None if it has seen to that
    # itself.
    # For a result that is a generator, it gives one to take its place.
    Rule = Callable[..., Any]
    # It is given a call's arguments before the call, and gives those to make the call with and those for the rule.
    Prepare = Callable[[tuple[Any, ...], dict[str, Any]], tuple[tuple[Any, ...], tuple[Any, ...]]]

# The methods that change their object, and give nothing.
_CHANGERS = {"__init__", "__setitem__", "__delitem__", "insert", "isetitem", "update"}
_ONE_PASS = (GeneratorType, map, filter, zip)


class Unfollowed(Exception):
    """A rule does not cover this form of its call."""


def followed(original: Any, title: str, rule: Rule, prepare: Prepare | None, when_inside: Rule | None) -> Any:
    changes_its_object = title.rpartition(".")[2] in _CHANGERS

    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        try:
            if thread.caller or not open_spools:
                if when_inside is None or not open_spools:
                    return original(*arguments, **keywords)
                result = original(*arguments, **keywords)
                guarded(functools.partial(when_inside, result, *arguments, **keywords))
                return result
            seen = arguments
            if prepare is not None:
                arguments, seen = prepare(arguments, keywords)
            thread.caller = sys._getframe(1)
            try:
                result = original(*arguments, **keywords)
                changed = result
                if result is None and (changes_its_object or keywords.get("inplace") or keywords.get("in_place")):
                    # `frame.loc[key] = value` changes the frame that its locator has.
                    changed = arguments[0] if kinds[type(arguments[0])] else getattr(arguments[0], "obj", arguments[0])
                try:
                    state = rule(changed, *seen, **keywords)
                    if type(state) is Frame:
                        give(changed, state)
                    elif state is not None:
                        return state
                except Exception as error:  # noqa: BLE001
                    guarded(give_up, title, changed, [*seen, *keywords.values()], type(error))
                return result
            finally:
                thread.caller = None
        except BaseException as error:
            drop_own_frames(error)
            raise

    return unseen(wrapper)


def give(result: Any, state: Frame) -> None:
    if kinds[type(result)]:
        attach(result, state)
    elif len(state.values) == 1:
        leave(state.carrying(state.values[0]), result)
    else:
        leave_all([state])


def _states_among(things: list[Any]) -> Iterator[Frame]:
    for thing in things:
        if type(thing) is Frame:
            yield thing
        elif kinds[type(thing)]:
            if mark_of(thing) is not None or not hasattr(thing, "nlevels"):
                yield state_of(thing)
        elif type(thing) in (list, tuple, dict):
            items = list(thing.values() if type(thing) is dict else thing)
            if len(items) < 100 or kinds[type(items[0])]:
                yield from _states_among(items)
        elif type(mark_of(thing)) is Frame:
            yield mark_of(thing)
        elif hasattr(mark_of(thing), "whole"):
            yield mark_of(thing).whole(thing)
        elif kinds[type(getattr(thing, "obj", None))]:
            yield state_of(thing.obj)


def could_read(things: list[Any]) -> tuple[frozenset[Atom], Value]:
    """All that a call with these arguments could have read, and the rows of the frames among them."""
    states = list(_states_among(things))
    atoms = atoms_in(states)
    for thing in things:
        if type(thing) is not Frame and not kinds[type(thing)] and mark_of(thing) is None:
            atoms |= read_by(thing) if callable(thing) else operand(thing).atoms
    return atoms, rows_of(state.rows for state in states) if states else NO_ROWS


def give_up(title: str, result: Any, arguments: list[Any], cause: type = Unfollowed) -> None:
    """Takes a call's result to come from all of its arguments."""
    results = (
        list(result.values() if type(result) is dict else result) if type(result) in (list, tuple, dict) else [result]
    )
    frames = [part for part in results[:10_000] if kinds[type(part)]]
    atoms, rows = could_read(arguments)
    detail = COULD_HAVE_READ if cause is Unfollowed else f"{cause.__name__} in the tracker, so {COULD_HAVE_READ}"
    if len(frames) < len(results):
        leave_all(
            [Frame((untraced(atoms, title, detail),), rows)]
            if cause is not Unfollowed
            else list(_states_among(arguments))
        )
    if frames:
        value = untraced(atoms, title, detail)
        for frame in frames:
            attach(frame, filled(frame, value, rows))


def unknown(*_: Any, **__: Any) -> None:
    raise Unfollowed


def ignored(*_: Any, **__: Any) -> None:
    """The call only shows a frame, or tells its types."""


def same(_result: Any, frame: Any, /, *_: Any, **__: Any) -> Frame:
    return state_of(frame)


def leaves(result: Any, frame: Any, /, *_: Any, **__: Any) -> None:
    """The result is all of a frame's data, as something that is no frame."""
    state = state_of(frame)
    if len(state.values) == 1:
        leave(state.carrying(state.values[0]), result)
    else:
        leave_all([state.with_index(())])


def counted(result: Any, frame: Any, /, *_: Any, **__: Any) -> None:
    state = mark_of(frame)
    if state is not None:
        leave(Value("COUNT(*)", (state.rows,)), result[0] if type(result) is tuple else result)


def with_lists(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """A generator runs the job's own code, and its items are gone once the library has had them."""
    for name, value in keywords.items():
        if isinstance(value, _ONE_PASS):
            keywords[name] = list(value)
    for value in arguments:
        if isinstance(value, _ONE_PASS):
            arguments = tuple(list(part) if isinstance(part, _ONE_PASS) else part for part in arguments)
            break
    return arguments, arguments


def follow(owner: Any, names: str, rule: Rule, prepare: Prepare | None = None, when_inside: Rule | None = None) -> None:
    """A name that this version of the library lacks, or that has a rule already, is passed over."""
    for name in names.split():
        member = inspect.getattr_static(owner, name, None)
        if name in _settled.setdefault(owner, set()) or member is None:
            continue
        _settled[owner].add(name)
        title = f"{owner.__name__}.{name}"
        is_class_method = type(member).__name__ in ("classmethod", "classmethod_descriptor")
        original = member.fget if isinstance(member, property) else member
        if isinstance(member, (classmethod, staticmethod)):
            original = member.__func__
        elif type(member).__name__ == "getset_descriptor":
            original = member.__get__
        if not callable(original):
            continue
        # A subclass inherits a method that is wrapped already.
        original = getattr(original, "_colline_original", original)
        wrapper: Any = functools.update_wrapper(followed(original, title, rule, prepare, when_inside), original)
        wrapper._colline_original = original
        if isinstance(member, property):
            wrapper = property(wrapper, member.fset, member.fdel, member.__doc__)
        elif type(member).__name__ == "getset_descriptor":
            wrapper = property(wrapper)
        elif is_class_method or isinstance(member, staticmethod):
            wrapper = classmethod(wrapper) if is_class_method else staticmethod(wrapper)
        elif inspect.ismodule(owner):
            # pickle finds a function by these.
            wrapper.__module__, wrapper.__qualname__ = owner.__name__, name
        _set(owner, name, wrapper)


# The names of each class or module that have a rule, or that need none.
_settled: dict[Any, set[str]] = {}


def _set(owner: Any, name: str, member: Any) -> None:
    try:
        setattr(owner, name, member)
    except TypeError:
        if not owner.__module__.startswith("pyarrow"):
            raise
        # pyarrow's classes are compiled, and refuse new attributes. Their dictionaries take them all the same.
        import ctypes
        import gc

        gc.get_referents(vars(owner))[0][name] = member
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(owner))


def follow_each(owner: Any, names: str, make_rule: Callable[[str], Rule], prepare: Prepare | None = None) -> None:
    for name in names.split():
        follow(owner, name, make_rule(name), prepare)


def look_through(owner: Any, names: str) -> None:
    """These need no rule, since all that they do is done by calls that have one."""
    _settled.setdefault(owner, set()).update(names.split())


def public_methods(owner: Any, with_properties: bool = False) -> str:
    def is_method(name: str) -> bool:
        member = inspect.getattr_static(owner, name, None)
        if isinstance(member, property):
            return with_properties
        return isinstance(member, FunctionType) or type(member).__name__.endswith(
            ("_or_method", "method_descriptor", "instancemethod", "nb_method")
        )

    return " ".join(name for name in dir(owner) if not name.startswith("_") and is_method(name))


def follow_items(owner: Any, name: str, start: Callable[..., Callable[[Any], None]]) -> None:
    """For a method that gives an iterator. `start` is given its arguments, and gives what is told of each item."""
    original = getattr(owner, name, None)
    if original is None:
        return
    look_through(owner, name)

    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        if thread.caller or not open_spools:
            return original(*arguments, **keywords)
        observers = []
        thread.caller = sys._getframe(1)
        try:
            items = original(*arguments, **keywords)
            guarded(lambda: observers.append(start(*arguments, **keywords)))
        finally:
            thread.caller = None
        return each_observed(items, observers[0]) if observers else items

    setattr(owner, name, functools.update_wrapper(unseen(wrapper), original))


def each_observed(items: Any, observe: Callable[[Any], None]) -> Iterator[Any]:
    iterator = iter(items)
    while True:
        outer, thread.caller = thread.caller, thread.caller or sys._getframe(1)
        try:
            item = [next(iterator, iterator)]
            if item[0] is iterator:
                return
            guarded(observe, item[0])
        finally:
            thread.caller = outer
        # It is handed over, so that the job's reference is the only one.
        yield item.pop()


def _stack_level() -> int:
    """The code of this replaces that of a library's function, and so sees that module's globals."""
    import os
    import sys

    frame: Any = sys._getframe()
    package = sys.modules[frame.f_globals["__name__"].partition(".")[0]]
    folder = os.path.dirname(package.__file__ or "") + os.sep
    level = 0
    while frame is not None:
        file = frame.f_code.co_filename
        if file.startswith(folder) or "singledispatch" in getattr(frame.f_code, "co_qualname", ""):
            level += 1
        elif frame.f_back is not None and level == 0:
            level = 1
        elif not file.startswith("<colline"):
            break
        frame = frame.f_back
    return level


def keep_warnings_in_place(module: str, name: str) -> None:
    """A library blames a warning on the first call that is not its own. Without this, that would be one of our
    wrappers.
    """
    function = getattr(sys.modules.get(module), name, None)
    if isinstance(function, FunctionType) and not function.__closure__:
        function.__code__ = _stack_level.__code__
