"""Wraps a library's functions once the job imports it."""

from __future__ import annotations

import functools
import sys
from _thread import _local
from collections.abc import Callable
from types import FunctionType, ModuleType

from .spool import guarded, open_spools

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any

# `warnings` skips the frames of a file that is named so, and blames the job's line as it would have.
UNSEEN_FILE = "<colline, as importlib._bootstrap>"

_patches: dict[str, Callable[[Any], None]] = {}


class _Thread(_local):
    # While a library of data frames serves a call of the job's, the Python frame that made it, or else True.
    caller: Any = None
    # The session and text of the last statement that any driver ran.
    statement: Any = None


thread = _Thread()


class Call:
    """One that has returned."""

    def __init__(self, arguments: tuple[Any, ...], keywords: dict[str, Any], result: Any) -> None:
        self.arguments, self.keywords, self.result = arguments, keywords, result

    def given(self, position: int, *names: str) -> Any:
        if position < len(self.arguments):
            return self.arguments[position]
        return next((self.keywords[name] for name in names if name in self.keywords), None)


def unseen(function: Any) -> Any:
    assert isinstance(function, FunctionType)
    function.__code__ = function.__code__.replace(co_filename=UNSEEN_FILE)
    return function


def drop_own_frames(error: BaseException) -> None:
    while error.__traceback__ and error.__traceback__.tb_frame.f_code.co_filename == UNSEEN_FILE:
        error.__traceback__ = error.__traceback__.tb_next


def observed(original: Any, observe: Callable[[Call], None]) -> Any:
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        try:
            result = original(*arguments, **keywords)
        except BaseException as error:
            drop_own_frames(error)
            raise
        if open_spools:
            guarded(observe, Call(arguments, keywords, result))
        return result

    return unseen(wrapper)


def awaited(original: Any, observe: Callable[[Call], None]) -> Any:
    async def wrapper(*arguments: Any, **keywords: Any) -> Any:
        try:
            result = await original(*arguments, **keywords)
        except BaseException as error:
            drop_own_frames(error)
            raise
        if open_spools:
            guarded(observe, Call(arguments, keywords, result))
        return result

    return unseen(wrapper)


def replace(owner: Any, name: str, wrap: Callable[[Any], Any]) -> None:
    """A name that this version of the library lacks is passed over."""
    original = getattr(owner, name, None)
    if owner is not None and original is not None:
        wrapper = functools.update_wrapper(wrap(original), original)
        if isinstance(owner, ModuleType):
            # pickle finds a function by these.
            wrapper.__module__, wrapper.__qualname__ = owner.__name__, name
        setattr(owner, name, wrapper)


def after(owner: Any, names: str, observe: Callable[[Call], None], wrap: Any = observed) -> None:
    for name in names.split():
        replace(owner, name, lambda original: wrap(original, observe))


class _Loader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    @unseen
    def exec_module(self, module: Any) -> None:
        name = module.__spec__.name
        module.__loader__ = module.__spec__.loader = self._loader
        try:
            self._loader.exec_module(module)
        except BaseException as error:
            drop_own_frames(error)
            raise
        if name in _patches:
            _patch(_patches.pop(name), module)


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in _patches:
            return None
        for finder in sys.meta_path[sys.meta_path.index(_FINDER) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
                return spec
        return None


_FINDER = _Finder()


def _patch(patch: Callable[[Any], None], module: Any) -> None:
    """An observer may be what imports the library, and `guarded` would then do nothing."""
    try:
        patch(module)
    except Exception as error:  # noqa: BLE001
        guarded(_raise, error)


def _raise(error: Exception) -> None:
    raise error


def when_imported(name: str, patch: Callable[[Any], None]) -> None:
    if name in sys.modules:
        _patch(patch, sys.modules[name])
        return
    _patches[name] = patch
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
