"""Data that leaves the frames as plain Python or NumPy values, and what such a value stands for when it comes back."""

from __future__ import annotations

import functools
import linecache
import re
import sys
import weakref
from collections.abc import Iterator
from types import CodeType, FunctionType, MethodType

from ..spool import at_start
from .places import gap, is_job_file, job_files, job_frame
from .sites import (
    add_exit,
    beyond_statement,
    could_reach,
    current_frame,
    held,
    is_clear,
    outside,
    site_of,
    updated_site,
)
from .states import UNTRACED, atoms_in, kinds, mark_of, state_of, untraced
from .values import (
    COMPUTED,
    GAP,
    NO_ATOMS,
    NULL,
    PARAMETER,
    STRING,
    Frame,
    Value,
    call,
    chosen,
    of_atoms,
    one_of,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

    from .values import Atom

# How many of the latest values that left are known again by their identity.
MAX_PARCELS = 512
# A longer list or array is not compared with what it was when it left.
MAX_COMPARED = 100_000
# The items of a longer list are not looked at one by one.
MAX_ITEMS = 64
MAX_PLACES = 10_000

_SCALAR_LIBRARIES = ("numpy", "pandas", "datetime", "decimal")
_NULL_CLASSES = {"NoneType", "NAType", "NaTType"}
_FROM_PYTHON = "it was worked out in Python or NumPy, so it is taken to come from all that could have reached it"


# By an object's id: what tells that it is still the same, and its value.
_parcels: dict[int, tuple[Any, Value]] = {}
at_start.append(_parcels.clear)

# The numbers that are written in the job's code, and the code that has been searched for them, by its id.
_literals: dict[object, Value] = {}
_searched: dict[int, CodeType] = {}


def leave(value: Value, thing: Any = None) -> None:
    """Notes that data has left the frames. `thing` holds just that value, and is known if it comes back unchanged."""
    add_exit(site_of(current_frame()), value.atoms)
    seal = None if thing is None else _seal(thing)
    if seal is not None:
        keep_parcel(thing, value, seal)


def keep_parcel(thing: Any, value: Value, seal: Any = None) -> None:
    """With no seal it is a scalar, which is kept itself."""
    if len(_parcels) >= MAX_PARCELS:
        for key in list(_parcels)[: MAX_PARCELS // 2]:
            _parcels.pop(key, None)
    _parcels[id(thing)] = (thing,) if seal is None else seal, value


def scalar_parcel(thing: Any) -> Value | None:
    seal, value = _parcels.get(id(thing), (None, None))
    return value if isinstance(seal, tuple) else None


def leave_all(states: list[Frame]) -> None:
    add_exit(site_of(current_frame()), atoms_in(states))


def _seal(thing: Any) -> Any:
    """What compares equal for the same object with the same contents. It keeps nothing large alive."""
    kind = type(thing)
    if kind in (int, float, bool) or (kind is str and len(thing) < 1_000):
        return (thing,)
    if kind in (list, tuple, dict):
        try:
            return hash(tuple(thing.items() if kind is dict else thing)) if 0 < len(thing) <= MAX_COMPARED else None
        except TypeError:
            return None
    if not kind.__module__.startswith(_SCALAR_LIBRARIES):
        return None
    if not getattr(thing, "ndim", False):
        return (thing,)
    if kind.__name__ != "ndarray" or not thing.flags.writeable:
        return weakref.ref(thing)
    # A view costs nothing to make, so a job may make one in a loop.
    return hash(thing.tobytes()) if thing.size <= (MAX_COMPARED if thing.base is None else 1_000) else None


def _parcel(thing: Any) -> Value | None:
    seal, value = _parcels.get(id(thing), (None, None))
    if seal is None:
        return None
    if isinstance(seal, weakref.ref):
        return value if seal() is thing else None
    return value if isinstance(seal, tuple) or seal == _seal(thing) else None


def _is_shared(thing: Any) -> bool:
    """Whether Python has one object for all its uses of this value, so that identity says nothing."""
    if type(thing) is int:
        return -5 <= thing <= 1024
    return type(thing).__name__ in ("bool", "bool_") or (type(thing) is str and len(thing) < 2)


def operand(thing: Any, is_data: bool = False) -> Value:
    """The value that an argument stands for. With `is_data` it fills rows, and so must not pass for a mere setting."""
    kind = type(thing)
    if kinds[kind] and (mark_of(thing) is not None or not hasattr(thing, "nlevels")):
        state = state_of(thing)
        return state.carrying(one_of(state.values))
    if (kind is str or kind is int) and not is_data:
        frame = current_frame()
        if is_clear(frame):
            return literal(thing, frame)
    if kind.__name__ in _NULL_CLASSES or (kind is float and thing != thing and id(thing) not in _parcels):
        return NULL
    known = _parcel(thing) if _parcels else None
    if known is not None and not _is_shared(thing):
        return known
    if kind in (list, tuple, dict, set) and thing:
        items = [*thing, *thing.values()] if kind is dict else thing
        if len(thing) <= MAX_ITEMS or kinds[type(next(iter(items)))]:
            parts = [part for part in dict.fromkeys(operand(item, is_data) for item in items) if part.atoms]
            return one_of(parts, "LIST_OF") if parts else PARAMETER
    if not (outside.exits or is_data or kinds[kind]):
        return literal(thing, current_frame())
    return _from_python(thing, known, is_data)


def literal(thing: Any, frame: FrameType | None) -> Value:
    """Only a number that is written in the job's code is shown, since any other could be data."""
    kind = type(thing)
    known = _literals.get((kind, thing)) if kind is int or kind is float else None
    if known is not None:
        return known
    if kind is str:
        return STRING
    if kind is bool:
        return Value("TRUE" if thing else "FALSE")
    if kind is not int and kind is not float:
        return PARAMETER
    if thing != thing:
        return NULL
    frame = job_frame(frame)
    site = site_of(frame)
    while not site.is_searched and frame is not None and id(frame.f_code) not in _searched:
        _search(frame.f_code)
        frame = job_frame(frame.f_back)
    site.is_searched = True
    return _literals.get((kind, thing), PARAMETER)


def in_plan(text: str, is_string: bool) -> Value:
    """A literal of a Spark plan, where we did not see it being given. One that the job's code does not have could be
    data.
    """
    frame = current_frame()
    files = [*job_files(), *([frame.f_code.co_filename] if frame else [])]
    is_written = any(not _source_of(file).isdisjoint([text, text.lstrip("-").removesuffix(".0")]) for file in files)
    is_number = not is_string and re.fullmatch(r"\d+(\.\d+)?", text)
    if is_written or text in ("0", "1", "-1", "true", "false") or not outside.exits:
        return STRING if is_string else Value(text) if is_written and is_number else PARAMETER
    return untraced(outside.everything(), "a value from outside a data frame", _FROM_PYTHON)


@functools.lru_cache(maxsize=4096)
def _source_of(file: str) -> frozenset[str]:
    """The words, numbers and strings of a file of code."""
    text = "".join(linecache.getlines(file))
    forms = r"[\w.]+", r"\d+(?:\.\d+)?", r"(?<=')[^'\n]*(?=')", r'(?<=")[^"\n]*(?=")'
    return frozenset(found for form in forms for found in re.findall(form, text))


def _search(code: CodeType) -> None:
    if len(_searched) >= MAX_PLACES:
        _searched.clear()
        _literals.clear()
    _searched[id(code)] = code
    # Python 3.14 keeps small numbers out of a function's constants.
    small = range(256) if sys.version_info >= (3, 14) else ()
    for number in (*code.co_consts, *small):
        if type(number) in (int, float) and abs(number) < 1e300:
            _literals[type(number), number] = Value(f"({number!r})" if number < 0 else repr(number))


def under_branches(values: list[Value]) -> list[Value]:
    """The values that the job's current statement assigns, where it runs only if some other data passes a test."""
    frame = current_frame() if outside.exits else None
    if frame is None:
        return values
    site = updated_site(frame)
    atoms = NO_ATOMS if site.is_clear else beyond_statement(frame, site, True)[0]
    if not atoms:
        return values
    tested = {(leaf.source, leaf.column) for use, leaf in atoms if use == COMPUTED}
    if all(tested <= {(leaf.source, leaf.column) for use, leaf in value.atoms if use == COMPUTED} for value in values):
        return values
    detail = "it runs under a condition on data, so it is taken to depend on all that could have reached that"
    condition = Value("{0}", (_guess(atoms)[0], gap("an assignment", detail)))
    return [chosen(condition, value) for value in values]


def _from_python(thing: Any, namesake: Value | None, is_data: bool) -> Value:
    """`namesake` is the value of something that left, and that may be this very thing."""
    frame = current_frame()
    atoms, brings_data, is_spelled_out = outside.everything() if frame is None else NO_ATOMS, True, False
    if frame is not None:
        site = updated_site(frame)
        atoms, brings_data = beyond_statement(frame, site)
        if site.reach is not None and (atoms or site.in_statement):
            is_variable = any(value is thing for value in held(frame, site.reach.names))
            is_spelled_out = not is_variable and type(thing) in (int, float, str, bool) and thing in site.reach.literals
            if not is_variable or _is_shared(thing) and namesake is not None:
                atoms = atoms | site.in_statement if site.in_statement else atoms
    is_unread = is_data and brings_data
    if not atoms and not is_unread:
        return literal(thing, frame)
    if namesake is not None and atoms == namesake.atoms and not is_spelled_out:
        return namesake
    if is_spelled_out and (namesake is None or not namesake.atoms <= atoms):
        return literal(thing, frame)
    guess, has_columns = _guess(atoms)
    if has_columns or is_unread:
        return Value("{0}", (guess, gap("a value from outside a data frame", _FROM_PYTHON)))
    # It can only have counted rows, as `range(len(frame))` does.
    return Value("?", guess.inputs)


@functools.lru_cache(maxsize=64)
def _guess(atoms: frozenset[Atom]) -> tuple[Value, bool]:
    return of_atoms(atoms, UNTRACED, True), any(use in (COMPUTED, GAP) for use, _ in atoms)


def read_by(function: Any) -> frozenset[Atom]:
    """What a function that a library calls could read besides its arguments."""
    if isinstance(function, str) or (not isinstance(function, FunctionType) and is_library_code(function)):
        return NO_ATOMS
    named = list(_named_by(function, set()))
    states = [state_of(thing) for thing in named if kinds[type(thing)]]
    atoms = atoms_in(states)
    if outside.exits and len(states) < len(named):
        atoms |= could_reach()
    return atoms


def is_library_code(thing: Any) -> bool:
    if type(thing).__name__ in ("module", "ufunc", "method_descriptor", "_ArrayFunctionDispatcher"):
        return not is_job_file(getattr(thing, "__file__", None) or __file__)
    if type(thing).__name__ == "builtin_function_or_method":
        return type(thing.__self__).__name__ in ("module", "NoneType", "str")
    if isinstance(thing, FunctionType):
        return not is_job_file(thing.__globals__.get("__file__"))
    if isinstance(thing, type) and thing.__module__ != "__main__" and thing.__module__ in sys.modules:
        return not is_job_file(getattr(sys.modules[thing.__module__], "__file__", __file__))
    return False


def code_names(function: Any) -> set[str]:
    """The global names and the attributes that a function's code has."""
    names: set[str] = set()
    pending = [getattr(function, "__code__", None)]
    while pending:
        code = pending.pop()
        if isinstance(code, CodeType):
            names.update(code.co_names)
            pending += code.co_consts
    return names


def _named_by(thing: Any, seen: set[int]) -> Iterator[Any]:
    """The frames and other values that a function can get at, through the job's other functions and objects too."""
    if id(thing) in seen or len(seen) > 1_000 or thing is None or is_library_code(thing):
        return
    seen.add(id(thing))
    inner: list[Any] = []
    if isinstance(thing, FunctionType):
        inner += [thing.__globals__.get(name) for name in code_names(thing)]
        inner += [*(thing.__defaults__ or ()), *(thing.__kwdefaults__ or {}).values()]
        inner += [cell.cell_contents for cell in thing.__closure__ or () if "empty" not in repr(cell)[-8:]]
    elif isinstance(thing, MethodType):
        inner = [thing.__func__, thing.__self__]
    elif isinstance(thing, functools.partial):
        inner = [thing.func, *thing.args, *thing.keywords.values()]
    else:
        yield thing
        if type(thing) in (list, tuple, dict):
            inner = list(thing.values() if type(thing) is dict else thing) if len(thing) <= MAX_ITEMS else []
        elif not kinds[type(thing)] and not is_library_code(type(thing)):
            inner = list(getattr(thing, "__dict__", {}).values())
    for part in inner:
        yield from _named_by(part, seen)


def applied(function: Any, *inputs: Value) -> Value:
    """The result of a Python function that is given just these values."""
    others = read_by(function)
    if any(use in (COMPUTED, GAP) for use, _ in others):
        detail = "it names other data than its arguments, and is taken to read all of that"
        return call("PYTHON", *inputs, untraced(others, "a Python function", detail))
    value = call("PYTHON", *inputs)
    return Value("{0}", (value, *_guess(others)[0].inputs)) if others else value
