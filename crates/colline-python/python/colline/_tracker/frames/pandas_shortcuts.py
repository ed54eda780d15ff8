"""Shorter ways through the calls of pandas that loops make most. Each gives what its own rule would give."""

from __future__ import annotations

import functools
import sys
import warnings
from collections.abc import Callable

from ..patching import drop_own_frames, replace, thread, unseen
from ..spool import open_spools
from .functions import AGGREGATES, OPERATORS
from .operands import keep_parcel, leave, literal, scalar_parcel
from .places import job_frame
from .sites import add_exit, is_clear, outside, site_of, updated_site
from .states import attach, run
from .values import Frame, Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PLAIN = (int, float, str)


def _shorten(owner: Any, name: str, make: Callable[[Any, Any], Any]) -> None:
    """`make` is given pandas' own method and our wrapper of it, which serves every other case."""
    wrapper = vars(owner).get(name)
    if wrapper is not None:
        shortcut: Any = functools.update_wrapper(unseen(make(wrapper._colline_original, wrapper)), wrapper)
        setattr(owner, name, shortcut)


def _length(original: Any, wrapper: Any) -> Any:
    def shortcut(frame: Any) -> Any:
        return original(frame) if thread.caller else wrapper(frame)

    return shortcut


def _column_getter(original: Any, wrapper: Any) -> Any:
    def shortcut(frame: Any, key: Any) -> Any:
        try:
            if thread.caller:
                return original(frame, key)
            state = frame.__dict__.get(run.key)
            if type(key) is not str or state is None or not open_spools:
                return wrapper(frame, key)
            columns = frame.columns
            if type(columns).__name__ != "Index" or len(state.values) != len(columns) or not columns.is_unique:
                return wrapper(frame, key)
            thread.caller = True
            try:
                result = original(frame, key)
            finally:
                thread.caller = None
            column = Frame((state.values[columns.get_loc(key)],), state.rows, state.index, state.order)
            result.__dict__[run.key] = result.index.__dict__[run.key] = column
            return result
        except BaseException as error:
            drop_own_frames(error)
            raise

    return shortcut


def _column_setter(series: type) -> Callable[[Any, Any], Any]:
    def make(original: Any, wrapper: Any) -> Any:
        def shortcut(frame: Any, key: Any, value: Any) -> Any:
            try:
                if thread.caller:
                    return original(frame, key, value)
                if type(key) is not str or type(value) is not series or not open_spools:
                    return wrapper(frame, key, value)
                state, new = frame.__dict__.get(run.key), value.__dict__.get(run.key)
                if state is None or new is None or new.rows is not state.rows or new.index != state.index:
                    return wrapper(frame, key, value)
                # The call before this one may be the check for chained assignment.
                columns, caller = frame.columns, job_frame(sys._getframe(1))
                if type(columns).__name__ != "Index" or len(state.values) != len(columns) or not columns.is_unique:
                    return wrapper(frame, key, value)
                if not is_clear(caller):
                    return wrapper(frame, key, value)
                thread.caller = caller or True
                try:
                    original(frame, key, value)
                finally:
                    thread.caller = None
                position = frame.columns.get_loc(key)
                values = state.values[:position] + new.values + state.values[position + 1 :]
                frame.__dict__[run.key] = Frame(values, state.rows, state.index, state.order)
                return None
            except BaseException as error:
                drop_own_frames(error)
                raise

        return shortcut

    return make


def _operator(series: Any, text: str) -> Callable[[Any, Any], Any]:
    def make(original: Any, wrapper: Any) -> Any:
        def shortcut(left: Any, right: Any) -> Any:
            try:
                if thread.caller:
                    return original(left, right)
                state, caller, other = left.__dict__.get(run.key), sys._getframe(1), None
                if state is None or state.cells is not None or not open_spools:
                    return wrapper(left, right)
                if type(right) is series:
                    second = right.__dict__.get(run.key)
                    if second is not None and second.rows is state.rows and second.index == state.index:
                        other = second.values[0]
                elif type(right) in _PLAIN and is_clear(caller):
                    other = literal(right, caller)
                if other is None:
                    return wrapper(left, right)
                thread.caller = caller
                try:
                    result = original(left, right)
                finally:
                    thread.caller = None
                if type(result) is series:
                    computed = Frame((Value(text, (state.values[0], other)),), state.rows, state.index, state.order)
                    result.__dict__[run.key] = result.index.__dict__[run.key] = computed
                return result
            except BaseException as error:
                drop_own_frames(error)
                raise

        return shortcut

    return make


def _cell_getter(original: Any, wrapper: Any) -> Any:
    """A loop reads rows, or cells of one column. What it reads is then the same, but for the number of the row."""

    def shortcut(locator: Any, key: Any) -> Any:
        try:
            if thread.caller:
                return original(locator, key)
            frame = locator.obj
            state = frame.__dict__.get(run.key)
            row, column = key if type(key) is tuple and len(key) == 2 and frame.ndim == 2 else (key, "")
            caller = job_frame(sys._getframe(1))
            if type(row) is not int or type(column) not in _PLAIN or state is None or caller is None:
                return wrapper(locator, key)
            site = site_of(caller)
            labels = frame.columns if frame.ndim == 2 else None
            memo = site.memo
            is_repeat = memo and memo[0] is state and memo[1] is labels and memo[2:4] == (column, outside.version)
            if not is_repeat or not open_spools:
                result = wrapper(locator, key)
                site.memo = None
                if open_spools and state.cells is None and updated_site(caller).is_clear:
                    known = result.__dict__.get(run.key) if getattr(result, "ndim", 0) else scalar_parcel(result)
                    site.memo = state, labels, column, outside.version, type(result), known
                return result
            thread.caller = caller
            try:
                result = original(locator, key)
            finally:
                thread.caller = None
            if type(result) is not memo[4] or memo[5] is None:
                return wrapper(locator, key)
            if type(memo[5]) is Frame:
                attach(result, memo[5])
            else:
                keep_parcel(result, memo[5])
            return result
        except BaseException as error:
            drop_own_frames(error)
            raise

    return shortcut


def _cell_setter(original: Any, wrapper: Any) -> Any:
    """A loop writes plain values into cells of one column. Repeats add nothing to its lineage."""

    def shortcut(locator: Any, key: Any, value: Any) -> Any:
        try:
            if thread.caller:
                return original(locator, key, value)
            # pandas warns if nothing but the locator has the frame, so no variable of ours may have it then.
            if sys.getrefcount(locator.obj) <= 2:
                return wrapper(locator, key, value)
            frame, caller = locator.obj, job_frame(sys._getframe(1))
            is_cell = type(key) is tuple and len(key) == 2 and type(key[0]) is int and type(key[1]) in _PLAIN
            if not is_cell or type(value) not in _PLAIN or caller is None or frame.ndim == 1 or not open_spools:
                return wrapper(locator, key, value)
            site = site_of(caller)
            memo = site.memo
            is_repeat = memo and memo[0] is frame.__dict__.get(run.key) and memo[1] is frame.columns
            if not is_repeat or memo[2:] != (key[1], outside.version):
                # The second call in a row is the last to be followed.
                state = frame.__dict__.get(run.key)
                wrapper(locator, key, value)
                is_settled = memo and memo[0] is None and memo[1] is state and updated_site(caller).is_clear
                after = frame.__dict__.get(run.key)
                site.memo = (after, frame.columns, key[1], outside.version) if is_settled else (None, after)
                return None
            thread.caller = caller
            try:
                return original(locator, key, value)
            finally:
                thread.caller = None
        except BaseException as error:
            drop_own_frames(error)
            raise

    return shortcut


def _reduction(name: str) -> Callable[[Any, Any], Any]:
    text = f"{AGGREGATES[name]}({{0}})"

    def make(original: Any, wrapper: Any) -> Any:
        def shortcut(series: Any, *arguments: Any, **keywords: Any) -> Any:
            try:
                state = series.__dict__.get(run.key)
                if thread.caller or arguments or keywords or state is None or not open_spools:
                    return wrapper(series, *arguments, **keywords)
                caller = thread.caller = sys._getframe(1)
                try:
                    result = original(series)
                    value = Value(text, (state.values[0], state.rows))
                    if type(result).__module__ == "numpy":
                        add_exit(site_of(job_frame(caller)), value.atoms)
                        keep_parcel(result, value)
                    else:
                        leave(value, result)
                finally:
                    thread.caller = None
                return result
            except BaseException as error:
                drop_own_frames(error)
                raise

        return shortcut

    return make


def _keep_chained_warnings(pandas: Any) -> None:
    """pandas 3 warns of a change to an object that nothing else refers to. Our wrappers do, so we must warn."""
    limits, texts = sys.modules.get("pandas.compat._constants"), sys.modules.get("pandas.errors.cow")
    if (
        pandas.__version__ < "3"
        or not hasattr(limits, "REF_COUNT_METHOD")
        or getattr(limits, "CHAINED_WARNING_DISABLED", True)
    ):
        return

    def warn(thing: Any, text: str) -> None:
        caller = sys._getframe(2)
        if not any(value is thing for value in caller.f_locals.values()):
            warnings.warn(getattr(texts, text), pandas.errors.ChainedAssignmentError, stacklevel=2)

    def of_setter(wrapper: Any, most: int) -> Any:
        def checked(frame: Any, key: Any, value: Any) -> Any:
            try:
                if sys.getrefcount(frame) <= most and not thread.caller:
                    warn(frame, "_chained_assignment_msg")
                return wrapper(frame, key, value)
            except BaseException as error:
                drop_own_frames(error)
                raise

        return unseen(checked)

    def of_method(wrapper: Any, most: int, text: str) -> Any:
        def checked(frame: Any, /, *arguments: Any, **keywords: Any) -> Any:
            try:
                if (
                    (keywords.get("inplace") or "update" in text)
                    and sys.getrefcount(frame) <= most
                    and not thread.caller
                ):
                    warn(frame, text)
                return wrapper(frame, *arguments, **keywords)
            except BaseException as error:
                drop_own_frames(error)
                raise

        return unseen(checked)

    for owner in pandas.DataFrame, pandas.Series:
        replace(owner, "__setitem__", functools.partial(of_setter, most=vars(limits)["REF_COUNT"]))
        for name in "fillna", "replace", "where", "mask", "clip", "ffill", "bfill", "interpolate", "update":
            text = "_chained_assignment_method_update_msg" if name == "update" else "_chained_assignment_method_msg"
            replace(owner, name, functools.partial(of_method, most=vars(limits)["REF_COUNT_METHOD"], text=text))


def patch(pandas: Any) -> None:
    table, series = pandas.DataFrame, pandas.Series
    for owner in table, series:
        _shorten(owner, "__len__", _length)
    _shorten(table, "__getitem__", _column_getter)
    _shorten(table, "__setitem__", _column_setter(series))
    for name, text in OPERATORS.items():
        _shorten(series, f"__{name}__", _operator(series, text))
        _shorten(series, f"__r{name}__", _operator(series, text.format("{1}", "{0}")))
    _keep_chained_warnings(pandas)
    for name in "sum", "mean", "min", "max":
        _shorten(series, name, _reduction(name))
    for name in "_LocIndexer", "_AtIndexer", "_iLocIndexer", "_iAtIndexer":
        locator = getattr(sys.modules["pandas.core.indexing"], name)
        _shorten(locator, "__getitem__", _cell_getter)
        _shorten(locator, "__setitem__", _cell_setter)
