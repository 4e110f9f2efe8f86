"""Leads CuPy's functions to the stand-ins while a call is recorded. Only its ufuncs would ask them.

A module's class is changed for that time, which takes far less than replacing its names would.
"""

import functools
import threading
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any

from cupyx_accel._fuse.nesting import leaves
from cupyx_accel._fuse.stand_in import StandIn

# Their functions have NumPy's meanings, or SciPy's.
_FOLLOWED = ("cupy", "cupy.linalg", "cupyx.scipy.special")
# It looks at a stand-in's class, as it should.
_UNTOUCHED = "get_array_module"

_lock = threading.RLock()
_users = dict[ModuleType, int]()


@functools.lru_cache(maxsize=4096)
def _led(original: Callable[..., Any], is_followed: bool) -> Callable[..., Any]:
    """Other threads call it too, with real arrays. Aliases stay one object, as CuPy needs."""
    name = original.__name__

    @functools.wraps(original)
    def function(*args: Any, **kwargs: Any) -> Any:
        for each in leaves((*args, *kwargs.values())):
            if type(each) is StandIn:
                # Of an array on the host, this one makes a copy on the GPU.
                moves = name == "asarray" and each._real_class().__module__ != "cupy"
                followed = StandIn._functions.get(name) if is_followed and not moves else None
                return each._call(name, followed, original, *args, **kwargs)
        return original(*args, **kwargs)

    return function


def _is_function(value: Any) -> bool:
    """Classes and ufuncs are not, but `matmul` and the overrides are."""
    kind = type(value).__name__
    return kind.endswith(("function", "function_or_method", "GUFunc", "override"))


class _Leading(ModuleType):
    def __getattribute__(self, name: str) -> Any:
        value = ModuleType.__getattribute__(self, name)
        if name[0] == "_" or name == _UNTOUCHED or not _is_function(value):
            return value
        return _led(value, self.__name__ in _FOLLOWED)


def lead(modules: Iterable[ModuleType], count: int) -> None:
    """Count one more call that uses the modules, or with -1, one fewer."""
    with _lock:
        for module in modules:
            if type(module) in (ModuleType, _Leading):
                _users[module] = users = _users.get(module, 0) + count
                module.__class__ = _Leading if users else ModuleType
