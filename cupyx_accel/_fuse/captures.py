"""What a function reads from outside its arrays and numbers, so that no trace of it goes stale.

A path such as `settings.scale` is read again before each call. Where a path ends at something with
parts, the code might use any of them: so the items of a container are watched as well, the paths of
a function, and those attributes of an object whose names the code mentions.
"""

import array
import collections
import datetime
import inspect
import numbers
import sys
import sysconfig
import types
import weakref
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial, partialmethod
from pathlib import PurePath
from typing import Any, TypeAlias

import numpy as np

from cupyx_accel._dispatch.operands import TracedArray, is_dask_array
from cupyx_accel._fuse import bytecode
from cupyx_accel._fuse.errors import LIBRARIES, cannot_follow
from cupyx_accel._runtime.gpu import is_device_array

_Read: TypeAlias = Callable[[], Any]

_MISSING = object()
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_CHANGING_MODULES = ("random.", "_random.", "numpy.random.", "cupy.random.", "time.")
# Two of these that print alike are alike.
_VALUES = (numbers.Number, str, bytes, np.generic, np.dtype, range, slice, PurePath, datetime.date)
_COLLECTIONS = (list, set, collections.deque, bytearray, array.array)
_ARRAY_FACTS = ("shape", "ndim", "size", "dtype")
_WRITES = ("append", "add", "extend")
_READ_ANY_ATTRIBUTE = {"getattr", "attrgetter", "vars", "__dict__", "asdict", "astuple"}
# Python's own wrappers of functions, and where they keep what they call.
_WRAPPERS = (partial, partialmethod, property, cached_property, staticmethod, classmethod)
_CALLEES = ("__func__", "fget", "func", "args", "keywords")
_MAKERS = ("__new__", "__init__", "__post_init__")  # called only by code that names the class
_MAX_WATCHED_BYTES = 1 << 14


class Captures:
    """It holds the function's `arguments` only weakly. They are by position or by keyword."""

    def __init__(self, function: Callable[..., Any], arguments: Mapping[int | str, Any]) -> None:
        search = _Search(getattr(function, "__func__", function), arguments)
        search.visit_call(function, arguments)
        search.finish()
        self._watches, self._kept = search.watches, search.kept
        self.asks_for_types = search.asks_for_types

    def are_current(self) -> bool:
        for read, value in self._watches:
            if (now := read()) is not value and not _same(now, value):
                return False
        return True


def _same(first: Any, second: Any) -> bool:
    if first is second or type(first) is not type(second):
        return first is second
    if isinstance(first, list | tuple):
        return len(first) == len(second) and all(map(_same, first, second))
    return isinstance(first, _VALUES) and repr(first) == repr(second)


def _is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) or is_device_array(value) or is_dask_array(value)


def _is_method(value: Any) -> bool:
    is_bound = isinstance(value, types.MethodType | types.BuiltinMethodType)
    return is_bound and not inspect.ismodule(value.__self__)


def _is_library(module: str | None) -> bool:
    """Return whether the module is NumPy's, CuPy's, ours or Python's, whose code stays as it is."""
    package = (module or "").partition(".")[0]
    if package not in sys.stdlib_module_names:
        return package in LIBRARIES
    path = getattr(sys.modules.get(package), "__file__", None)  # a user's module may shadow it
    return path is None or path.startswith(_STANDARD_LIBRARY)


def _is_changing(value: Any) -> bool:
    """Return whether it gives random numbers or the time."""
    source = value.__self__ if _is_method(value) else value
    module = getattr(source if inspect.isroutine(source) else type(source), "__module__", None)
    return f"{module}.".startswith(_CHANGING_MODULES)


def _follow(root: _Read, steps: Sequence[tuple[Callable[[Any, Any], Any], Any]]) -> Any:
    try:
        value = root()
        for step, key in steps:
            value = step(value, key)
    except Exception:  # the function raises it too, if it comes this way
        return _MISSING
    return value


def _always_new() -> object:
    return object()


def _class_member(owner: type, name: str) -> Any:
    return vars(owner)[name]


def _method_at(read: _Read) -> Any:
    """Return what stays the same about a method, which is a new object at each look."""
    value = read()
    if not _is_method(value):
        return value
    return [getattr(value, "__func__", value.__name__), id(value.__self__)]


class _Search:
    def __init__(self, fused: Any, arguments: Mapping[int | str, Any]) -> None:
        self._fused = fused
        self.watches: list[tuple[_Read, Any]] = []
        self.kept: list[Any] = []  # so that no other object takes one's id
        self.asks_for_types = False
        self._arguments = {id(value) for value in arguments.values()}
        self._seen: set[Any] = set()
        self._pending: list[Any] = []
        self._objects: list[Any] = []  # those that are known by their attributes
        self._names: set[str] = set()  # all that the code mentions

    def finish(self) -> None:
        """Go on until nothing new is found: new code may mention further attributes."""
        while self._pending:
            while self._pending:
                self._visit(self._pending.pop())
            for each in self._objects:
                self._visit_attributes(each)

    def _is_new(self, *key: Any) -> bool:
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def _reference(self, value: Any) -> _Read:
        if id(value) in self._arguments:
            return weakref.ref(value)
        self.kept.append(value)
        return lambda: value

    def _watch(self, read: _Read) -> Any:
        value = read()
        if _is_method(value):
            self.watches.append((partial(_method_at, read), _method_at(read)))
        else:
            self.watches.append((read, value))
        return value

    def visit_call(self, function: Any, arguments: Mapping[int | str, Any]) -> None:
        """Knowing which parameter holds an object, only the paths from it need be watched."""
        if isinstance(function, types.MethodType):
            shifted = {k + 1 if isinstance(k, int) else k: v for k, v in arguments.items()}
            function, arguments = function.__func__, {0: function.__self__, **shifted}
        if not inspect.isfunction(function) or _is_library(function.__globals__.get("__name__")):
            wrapped = getattr(function, "__wrapped__", None)
            self._pending += [*arguments.values(), function, wrapped]
            return
        code, roots = function.__code__, {}
        parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        positional = dict[int | str, str](enumerate(parameters[: code.co_argcount]))
        for place, value in arguments.items():
            name = positional.get(place, place)
            if name in parameters and "super" not in code.co_names:
                roots[name] = self._reference(value)
            else:
                self._pending.append(value)
        if self._is_new("call", id(function), *((k, id(v)) for k, v in arguments.items())):
            self._visit_function(function, roots)

    def _visit_function(self, function: types.FunctionType, roots: dict[Any, _Read]) -> None:
        code, reference = function.__code__, self._reference(function)
        for name in ("__code__", "__defaults__", "__kwdefaults__"):
            if name == "__code__" or getattr(function, name):
                read = partial(getattr, function, name)
                if id(function) in self._arguments:
                    read = partial(_follow, reference, [(getattr, name)])
                self._pending.append(self._watch(read))
        for each in bytecode.codes(code):
            self._names.update(each.co_names)
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            roots[name] = partial(_follow, partial(getattr, cell, "cell_contents"), ())
        for path in bytecode.paths(code):
            if path.scope == "module":
                self._visit_import(function, path.name)
            elif path.scope == "global":
                root = partial(function.__globals__.get, path.name, _MISSING)
                self._visit_path(function, root, path)
            elif path.name in roots:
                self._visit_path(function, roots[path.name], path)

    def _visit_import(self, function: types.FunctionType, name: str) -> None:
        package = function.__globals__.get("__package__")
        for each in name, name.partition(".")[0], f"{package}.{name}".rstrip("."):
            if not _is_library(each):
                self._pending.append(self._watch(partial(sys.modules.get, each)))

    def _visit_path(self, function: types.FunctionType, root: _Read, path: bytecode.Path) -> None:
        steps, first = path.steps, root()
        keys = [key for _, key in steps]
        self.asks_for_types |= path.name in ("isinstance", "type") or "isscalar" in keys
        for count, key in enumerate([*keys, None]):
            value = _follow(root, steps[:count])
            if _is_array(value) and key not in _ARRAY_FACTS:
                if function is self._fused:  # a helper may have branches that are for others
                    what = f"an array that was captured from outside through {path.name}"
                    place = function.__code__.co_filename, path.line
                    raise cannot_follow(f"{what}; pass it as an argument", place)
                steps = steps[:count]
                break
        if _is_changing(value):
            self._watch(_always_new)

        if inspect.ismodule(first) and first.__name__.partition(".")[0] in (*LIBRARIES, "math"):
            steps, value = [], None
        owner = id(root) if path.scope == "local" else id(function.__globals__)
        self.kept.append(root)
        if (steps or id(first) not in self._arguments) and self._is_new(
            "path", owner, path.name, *steps
        ):
            self._watch(partial(_follow, root, steps) if steps else root)
        self._pending.append(value)
        if inspect.isclass(value):
            self._pending += [getattr(value, name, None) for name in _MAKERS]

    def _visit(self, value: Any) -> None:
        if value is None or isinstance(value, (*_VALUES, types.CodeType, TracedArray)):
            return
        if _is_method(value):
            self._visit_method(value)
            return
        if not self._is_new("value", id(value)):
            return
        reference = self._reference(value)
        if _is_array(value):
            # If it is used as an array, tracing raises. A number taken from it must not go stale:
            # so it is compared if that is cheap, and otherwise counts as changed at every call.
            is_small = isinstance(value, np.ndarray) and value.nbytes <= _MAX_WATCHED_BYTES
            self._watch(partial(np.ndarray.tobytes, value) if is_small else _always_new)
            return
        if inspect.isfunction(value):
            self.visit_call(value, {})
        elif isinstance(value, Mapping):
            self._pending += self._watch(lambda: [*reference(), *reference().values()])
        elif isinstance(value, _COLLECTIONS):
            self._pending += self._watch(lambda: list(reference()))
        elif isinstance(value, tuple | frozenset):
            self._pending += value
        elif isinstance(value, _WRAPPERS):
            self._pending += [getattr(value, name, None) for name in _CALLEES]
        elif callable(value):
            self._pending.append(getattr(value, "__wrapped__", None))
        self._objects.append(value)

    def _visit_method(self, method: Any) -> None:
        self._reference(method.__self__)
        if isinstance(method, types.MethodType):
            self.visit_call(method, {})
        elif method.__name__ not in _WRITES:
            self._pending.append(method.__self__)

    def _visit_attributes(self, value: Any) -> None:
        is_class = inspect.isclass(value)
        module = value.__name__ if inspect.ismodule(value) else is_class and value.__module__
        if module and _is_library(module):
            return
        classes = value.__mro__[1:] if is_class else [type(value)]
        self._pending += [each for each in classes if ("value", id(each)) not in self._seen]
        slots = (name for each in type(value).__mro__ for name in vars(each).get("__slots__", ()))
        reads_any = not self._names.isdisjoint(_READ_ANY_ATTRIBUTE)
        reference = self._reference(value)
        if hasattr(value, "__dict__") and self._is_new("size", id(value)):
            self._watch(lambda: len(getattr(reference(), "__dict__", ())))
        for name in [*getattr(value, "__dict__", ()), *slots]:
            if name.startswith("__"):  # the code calls these without naming them
                is_wanted = (
                    is_class and name not in _MAKERS and inspect.isfunction(vars(value)[name])
                )
            else:
                is_wanted = reads_any or name in self._names
            if is_wanted and self._is_new("attribute", id(value), name):
                steps = [(_class_member if is_class else getattr, name)]
                self._pending.append(self._watch(partial(_follow, reference, steps)))
