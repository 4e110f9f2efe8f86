"""Which objects may write to an array through a pointer that was taken before the call.

No search can find such a pointer, which may be a plain int. But Python code cannot use one without
compiled code, so a function that reaches none but the known libraries' cannot write through it.
"""

import functools
import sys
import types
from types import ModuleType
from typing import Any

# These keep no array of the user's. Apart from `_UNSAFE`, they write only to what they are given.
_KNOWN_LIBRARIES = sys.stdlib_module_names | {
    "cupy", "cupyx", "cupyx_accel", "numpy", "ml_dtypes", "scipy", "dask", "pandas", "xarray",
    "sklearn", "torch", "jax",
}  # fmt: skip
# The parts of those libraries that take addresses, or that run the user's compiled code.
_UNSAFE = frozenset([
    "ctypes", "_ctypes", "mmap", "numpy.ctypeslib", "torch", "jax", "cupy.cuda", "cupy._core.raw",
    "cupy._core._kernel.ElementwiseKernel", "cupy._core._reduction.ReductionKernel",
    "cupy._core.fusion.Fusion", "cupyx.jit", "cupyx_accel.ReductionKernel",
])  # fmt: skip
_SAFE = frozenset(["cupy.cuda.stream", "cupy.cuda.device", "cupy.cuda.nvtx"])
# With one of these, an object describes memory by its address.
_INTERFACES = frozenset(["__array_interface__", "__cuda_array_interface__"])
_COMPILED_MEMBERS = types.BuiltinFunctionType, types.WrapperDescriptorType
_PYTHONS_TYPES = frozenset(each for each in vars(types).values() if isinstance(each, type))


def is_in_known_library(name: Any) -> bool:
    return str(name).partition(".")[0] in _KNOWN_LIBRARIES


@functools.lru_cache(maxsize=1024)
def _is_unsafe(name: str) -> bool:
    """The longest listed part of a dotted name decides."""
    while name and name not in _SAFE and name not in _UNSAFE:
        name = name.rpartition(".")[0]
    return name in _UNSAFE


def _is_routine(kind: type) -> bool:
    """Each version of Cython has a type of its own for functions."""
    is_pythons = issubclass(kind, types.FunctionType | types.BuiltinFunctionType)
    return is_pythons or "cython_function" in kind.__name__


def _is_unsafe_class(kind: type) -> bool:
    for each in kind.__mro__:
        members, name = vars(each), f"{each.__module__}.{each.__name__}"
        if _is_unsafe(name):
            return True
        if is_in_known_library(name):
            # An extension's type that names no module, such as f2py's, passes for a built-in one.
            is_pythons = each in _PYTHONS_TYPES or hasattr(sys.modules["builtins"], each.__name__)
            if each.__module__ == "builtins" and "__call__" in members and not is_pythons:
                return True
        elif not _INTERFACES.isdisjoint(members) or any(
            type(members.get(slot)) in _COMPILED_MEMBERS
            for slot in ("__new__", "__init__", "__call__")
        ):
            return True
    return False


@functools.lru_cache(maxsize=1024)
def _verdict_on_instances(kind: type) -> bool | None:
    """Return None if each instance must be looked at."""
    if issubclass(kind, type | ModuleType) or _is_routine(kind):
        return None
    return _is_unsafe_class(kind)


def _is_code(value: Any) -> bool:
    """A library's instances, such as its own kernels, keep no pointer of the user's."""
    return isinstance(value, type) or _is_routine(type(value))


def may_use_pointers(value: Any, names: frozenset[str]) -> bool:
    """Return whether the object may, or one that these names lead to within a known library."""
    if (verdict := _verdict_on_instances(kind := type(value))) is not None:  # type: ignore[arg-type]
        return verdict or bool(kind.__dictoffset__ and _INTERFACES & vars(value).keys())
    if issubclass(kind, ModuleType):
        return module_may_use_pointers(value, names)
    if issubclass(kind, type):
        # A class that cannot be hashed has no cached verdict, and so counts as unsafe.
        return kind.__hash__ is None or bool(_verdict_on_instances(value))
    # A compiled method has no module, and the search finds its object.
    if not isinstance(module := value.__module__, str):
        return False
    return _is_unsafe(module) or not (kind is types.FunctionType or is_in_known_library(module))


@functools.lru_cache(maxsize=1024)
def module_may_use_pointers(module: ModuleType, names: frozenset[str]) -> bool:
    """The search itself follows the names in a module of any other package."""
    modules = [module] if is_in_known_library(vars(module).get("__name__")) else []
    for each in modules:
        # CuPy's `cuda` holds streams too, so only what is named in it counts.
        if _is_unsafe(each.__name__) and each.__name__ != "cupy.cuda":
            return True
        for name in names:
            if isinstance(member := vars(each).get(name), ModuleType):
                modules += [] if member in modules else [member]
                continue
            is_listed = f"{each.__name__}.{name}" in _UNSAFE  # it may load only at its first use
            if is_listed or (_is_code(member) and may_use_pointers(member, names)):
                return True
    return False
