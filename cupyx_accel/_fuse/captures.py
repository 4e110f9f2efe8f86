"""What a function reads from outside its arguments, so that a trace of it is never stale."""

import dis
import inspect
import sysconfig
import types
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from cupyx_accel._dispatch.operands import is_dask_array
from cupyx_accel._fuse.errors import cannot_follow
from cupyx_accel._runtime.gpu import is_device_array

_MISSING = object()
_ROOTS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF")
_ATTRIBUTES = ("LOAD_ATTR", "LOAD_METHOD")
# What is read through these cannot change.
_FIXED_MODULES = ("numpy", "cupy", "cupyx", "cupyx_accel", "scipy", "math", "builtins")
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_MAX_DEPTH = 4


class Capture(NamedTuple):
    """A name and the attributes after it, such as `settings.scale`, and what it stood for."""

    read: Callable[[], Any]
    value: Any
    snapshot: Any

    def is_current(self) -> bool:
        now = self.read()
        return (now is self.value and self.snapshot is now) or _same(_snapshot(now), self.snapshot)


def _snapshot(value: Any, depth: int = _MAX_DEPTH) -> Any:
    """Return the value, or for a container a list of what is in it now."""
    if isinstance(value, types.MethodType | types.BuiltinMethodType) and not inspect.ismodule(
        value.__self__
    ):
        return [value.__name__, _snapshot(value.__self__, depth)]
    if depth and isinstance(value, dict):
        value = [*value, *value.values()]
    elif depth and hasattr(value, "__dict__") and not _is_opaque(value):
        value = [type(value), *vars(value).values()]
    elif not (depth and isinstance(value, list | tuple | set)):
        return value
    return [_snapshot(each, depth - 1) for each in value]


def _is_opaque(value: Any) -> bool:
    is_code = inspect.ismodule(value) or inspect.isclass(value) or inspect.isfunction(value)
    return is_code or _is_fixed(type(value)) or _is_array(value)


def _same(first: Any, second: Any) -> bool:
    if first is second:
        return True
    if type(first) is not type(second):
        return False
    if type(first) is list:
        return len(first) == len(second) and all(map(_same, first, second))
    return isinstance(first, int | float | complex | str | np.generic) and repr(first) == repr(
        second
    )


def _is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) or is_device_array(value) or is_dask_array(value)


def _is_fixed(value: Any) -> bool:
    name = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", None)
    return isinstance(name, str) and name.partition(".")[0] in _FIXED_MODULES


def _names(code: types.CodeType) -> Iterator[tuple[str, list[str], int]]:
    """Yield each name that the code loads, the attributes that follow it, and its line."""
    attributes: list[str] | None = None
    found, line = [], code.co_firstlineno
    lines = dict(dis.findlinestarts(code))
    for instruction in dis.get_instructions(code):
        line = lines.get(instruction.offset) or line
        if instruction.opname in _ROOTS:
            attributes = []
            found.append((instruction.argval, attributes, line))
        elif instruction.opname in _ATTRIBUTES and attributes is not None:
            attributes.append(instruction.argval)
        elif instruction.opname != "EXTENDED_ARG":
            attributes = None
    yield from found
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names(constant)


def _reader(function: types.FunctionType, name: str, attributes: list[str]) -> Callable[[], Any]:
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    cell, names = cells.get(name), function.__globals__

    def read() -> Any:
        try:
            value = names.get(name, _MISSING) if cell is None else cell.cell_contents
        except ValueError:  # an empty cell
            return _MISSING
        for attribute in attributes:
            value = getattr(value, attribute, _MISSING)
        return value

    return read


def _code_of(value: Any) -> types.FunctionType | None:
    """Return the user's function behind a callable, if there is one."""
    value = getattr(value, "__func__", None) or getattr(value, "func", value)
    function = inspect.unwrap(value) if inspect.isfunction(value) else None
    if function is None or _is_fixed(function):
        return None
    path = function.__code__.co_filename
    return None if path.startswith(_STANDARD_LIBRARY) and "-packages" not in path else function


def find_captures(function: Callable[..., Any]) -> list[Capture]:
    """Return what the function reads by name, and the user's functions that it calls in turn."""
    captures, seen, pending = [], set(), [function]
    if not inspect.isfunction(function):
        captures.append(Capture(lambda: function, function, _snapshot(function)))
    while pending:
        code = _code_of(pending.pop())
        if code is None or code in seen:
            continue
        seen.add(code)
        for name, attributes, line in _names(code.__code__):
            root = _reader(code, name, [])()
            if root is _MISSING or (inspect.ismodule(root) and _is_fixed(root)):
                continue
            read = _reader(code, name, attributes)
            value = read()
            if _is_array(value) or _is_array(getattr(value, "__self__", None)):
                what = f"the array {name}, which was captured from outside; pass it as an argument"
                raise cannot_follow(what, (code.__code__.co_filename, line))
            captures.append(Capture(read, value, _snapshot(value)))
            pending.append(value)
    return captures
