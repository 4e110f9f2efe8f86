"""Leads CuPy's functions to ours while a function is traced. Only its ufuncs have a protocol."""

import contextlib
import functools
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

from cupyx_accel._fuse.errors import refusal_by_cupy
from cupyx_accel._fuse.tracer import Tracer

_MODULES = ("cupy", "cupy.linalg", "cupyx.scipy.special")

_patching = threading.RLock()


@functools.lru_cache(maxsize=256)
def _or_ours(original: Callable[..., Any], name: str) -> Callable[..., Any]:
    """Other threads call it too, with real arrays."""

    @functools.wraps(original)
    def function(*args: Any, **kwargs: Any) -> Any:
        if any(isinstance(each, Tracer) for each in (*args, *kwargs.values())):
            return Tracer.call(name, *args, **kwargs)
        return original(*args, **kwargs)

    return function


@contextlib.contextmanager
def cupy_names_followed() -> Iterator[None]:
    replaced = []
    with _patching:
        try:
            for module in filter(None, map(sys.modules.get, _MODULES)):
                names, wrappers = vars(module), dict[int, Callable[..., Any]]()
                for name in sorted(Tracer.functions.keys() & names.keys()):
                    original = names[name]
                    # Aliases stay one object, which CuPy relies on.
                    wrapper = wrappers.setdefault(id(original), _or_ours(original, name))
                    replaced.append((names, name, original, wrapper))
                    names[name] = wrapper
            yield
        except (TypeError, AttributeError, AssertionError, NotImplementedError) as error:
            if refusal := refusal_by_cupy(error):
                raise refusal from error
            raise
        finally:
            for names, name, original, wrapper in replaced:
                if names.get(name) is wrapper:
                    names[name] = original
