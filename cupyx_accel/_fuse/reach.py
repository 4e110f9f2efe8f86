"""What a function can reach without its arguments: through globals, closures and attributes.

A write to an array that it reaches in this way is not seen, so such an array gets no stand-in.
The search follows the names that the code mentions, and is made anew at every call.
"""

import dis
import functools
import gc
import sys
from collections import deque
from collections.abc import Mapping, Sequence
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from cupyx_accel._dispatch.operands import as_array, is_dask_array
from cupyx_accel._fuse.handles import MIRRORED, Handle
from cupyx_accel._fuse.nesting import INERT, is_data, leaves
from cupyx_accel._fuse.pointers import (
    is_in_known_library,
    may_use_pointers,
    module_may_use_pointers,
)
from cupyx_accel._model.arrays import Array
from cupyx_accel._runtime.gpu import is_device_array

_MAX_OBJECTS = 4096
_MAX_CODES = 4096
_CUPYS = ("cupy", "cupyx")
# Code runs a class's other special methods without naming them. These tend to name every attribute.
_CONSTRUCTORS = frozenset(["__new__", "__init__", "__post_init__"])
_READERS = frozenset(["__repr__", "__str__", "__eq__", "__hash__", "__getstate__", "__setstate__"])
# The numbers in a container of this length, such as a log of losses, do not count as objects.
_MIN_RECORD_LENGTH = 64
# With one of these, code can read an attribute that it does not name.
_REFLECTION = frozenset(["getattr", "setattr", "vars", "__dict__", "attrgetter", "methodcaller"])


class _Names(NamedTuple):
    code: CodeType  # keeps its id from being used again
    of_globals: frozenset[str]
    of_modules: frozenset[str]
    all: frozenset[str]
    is_simple: bool  # it imports nothing, and reads only the globals that it names


_names_by_id: dict[int, _Names] = {}
# The libraries' modules that have been met, each after the name of its package.
_libraries_by_id: dict[int, tuple[str, ModuleType]] = {}


def _names(code: CodeType) -> _Names:
    if (names := _names_by_id.get(id(code))) is not None:
        return names
    instructions, every = list(dis.get_instructions(code)), set(code.co_names)
    of_globals = {
        each.argval for each in instructions if each.opname.endswith(("_GLOBAL", "_NAME"))
    }
    of_modules = {each.argval for each in instructions if each.opname == "IMPORT_NAME"}
    if every & {"__array_namespace__", "matmul"}:  # these lead to CuPy's functions by themselves
        of_modules.add("cupy")
    for inner in map(_names, (each for each in code.co_consts if type(each) is CodeType)):
        of_globals, of_modules = of_globals | inner.of_globals, of_modules | inner.of_modules
        every |= inner.all
    if len(_names_by_id) >= _MAX_CODES:
        _names_by_id.clear()
    is_simple = not of_modules and "globals" not in every
    names = _Names(code, frozenset(of_globals), frozenset(of_modules), frozenset(every), is_simple)
    return _names_by_id.setdefault(id(code), names)


def _package(name: Any) -> str:
    return str(name).partition(".")[0]


def reach_of(
    function: Any, objects: list[Any]
) -> tuple[list[Array], Sequence[ModuleType], bool] | None:
    """Return the arrays and CuPy's modules within reach, and whether code there may use pointers.

    Return None if too much is within reach to tell.
    """
    # Most functions read only libraries and numbers, which is quick to see.
    if not objects and type(function) is FunctionType and not function.__closure__:
        own, modules = _names(function.__code__), []
        is_simple = own.is_simple and not (function.__kwdefaults__ or function.__dict__)
        for each in (
            *map(function.__globals__.get, own.of_globals),
            *(function.__defaults__ or ()),
        ):
            if type(each) not in INERT:
                package = _libraries_by_id.get(id(each))
                if package is None or module_may_use_pointers(each, own.all):
                    is_simple = False
                elif package[0] in _CUPYS:
                    modules += _submodules(each, own.all)
        if is_simple:
            return [], modules, False
    found, names = reachable([function, *objects])
    if len(found) > _MAX_OBJECTS:
        return None
    libraries = ((each, _libraries_by_id.get(id(each))) for each in found)
    cupys = (each for each, package in libraries if package and package[0] in _CUPYS)
    modules = [module for each in cupys for module in _submodules(each, names)]
    arrays = [np.asarray(each) for each in found if issubclass(type(each), np.ndarray)]
    arrays += [as_array(each, "an array") for each in found if is_device_array(each)]
    uses_pointers = any(may_use_pointers(each, names) for each in found)
    return [*arrays, *filter(is_dask_array, found)], modules, uses_pointers


@functools.lru_cache(maxsize=1024)
def _submodules(module: ModuleType, names: frozenset[str]) -> list[ModuleType]:
    """Return it, and those of CuPy's modules that it leads to by these names."""
    modules = [module]
    for each in modules:
        for inner in map(vars(each).get, names):
            if isinstance(inner, ModuleType) and _package(inner.__name__) in _CUPYS:
                modules += [] if inner in modules else [inner]
    return modules


def reachable(roots: list[Any]) -> tuple[list[Any], frozenset[str]]:
    """Return the objects that the roots lead to, up to one too many, and the names on the way."""
    found: dict[int, Any] = {}
    met: set[type] = set()  # the classes of instances
    names, namespaces = frozenset[str](), list[Mapping[str, Any]]()
    while roots and len(found) <= _MAX_OBJECTS:
        kind = type(each := roots.pop())
        if kind in INERT or id(each) in found:
            continue
        found[id(each)] = each
        if kind is FunctionType:
            if each.__dict__:  # a wrapper's function is there, if it is not in its closure
                roots += each.__dict__.values()
            own, space = _names(each.__code__), each.__globals__
            if is_in_known_library(space.get("__name__")):
                continue
            roots += map(space.get, space if "globals" in own.all else own.of_globals)
            roots += map(sys.modules.get, own.of_modules)
            roots += each.__closure__ or ()
            roots += *(each.__defaults__ or ()), each.__kwdefaults__
            if namespaces:
                roots += _named(namespaces, own.all - names)
            names |= own.all
        elif issubclass(kind, ModuleType):
            if is_in_known_library(package := _package(vars(each).get("__name__"))):
                _libraries_by_id[id(each)] = package, each
            else:
                namespaces.append(vars(each))
                roots += _named(namespaces[-1:], names)
        elif issubclass(kind, type):
            for own_class in _users_classes(each):
                roots += _special_methods(own_class, _READERS)
                namespaces.append(vars(own_class))
                roots += _named(namespaces[-1:], names)
        elif not (kind in MIRRORED or issubclass(kind, Handle) or _is_long_record(each)):
            classes = [] if kind in met else _users_classes(kind)
            met.add(kind)
            spaces = [vars(own) for own in classes]
            if _is_plain(kind):  # type: ignore[arg-type]
                spaces.append(vars(each))
            else:
                roots += (own for own in gc.get_referents(each) if own is not kind)
            for own_class in classes:
                roots += _special_methods(own_class, _READERS | _CONSTRUCTORS)
            namespaces += spaces
            roots += _named(spaces, names)
    return list(found.values()), names


def _users_classes(kind: type) -> list[type]:
    return [each for each in kind.__mro__ if not is_in_known_library(each.__module__)]


def _special_methods(kind: type, skipped: frozenset[str]) -> list[Any]:
    members = vars(kind).items()
    return [
        f
        for name, f in members
        if type(f) is FunctionType and name[:2] == "__" and name not in skipped
    ]


def _is_long_record(value: Any) -> bool:
    if type(value) not in (list, tuple, deque, dict) or len(value) < _MIN_RECORD_LENGTH:
        return False
    items = value.values() if type(value) is dict else value
    return is_data(items) or all(
        type(each) in MIRRORED and not each.ndim and getattr(each, "base", None) is None
        for each in leaves(list(items))
    )


@functools.lru_cache(maxsize=256)
def _is_plain(kind: Any) -> bool:
    """Return whether its instances keep all that they hold in their `__dict__`."""
    bases = kind.__mro__[:-1]
    return bool(kind.__dictoffset__) and not any(
        is_in_known_library(base.__module__) or vars(base).get("__slots__") for base in bases
    )


def _named(namespaces: Sequence[Mapping[str, Any]], names: frozenset[str]) -> list[Any]:
    if _REFLECTION.isdisjoint(names):
        return [space[name] for space in namespaces for name in names if name in space]
    return [value for space in namespaces for value in space.values()]
