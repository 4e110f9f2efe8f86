"""The time that a program waits for NVRTC, for CuPy's kernels and for ours."""

import contextlib
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from cupyx_accel._runtime import background, compiler

_COMPILERS = (
    (compiler.__name__, "compile_program"),
    ("cupy.cuda.compiler", "_compile_using_nvrtc_no_warning"),
)


# Reports may overlap in any order. The first wraps the compilers, and the last unwraps them.
_watchers: dict[object, tuple[Callable[[], Any], list[float]]] = {}
_unwrapping, _lock = contextlib.ExitStack(), threading.Lock()


def _timed(original: Callable[..., Any]) -> Callable[..., Any]:
    def run(*args: Any, **kwargs: Any) -> Any:
        if threading.current_thread().name == background.THREAD_NAME:  # nobody waits for it
            return original(*args, **kwargs)
        start, watchers = time.perf_counter(), list(_watchers.values())
        with contextlib.ExitStack() as stack:
            for around, _ in watchers:
                stack.enter_context(around())
            result = original(*args, **kwargs)
        for _, times in watchers:
            times.append(1e3 * (time.perf_counter() - start))
        return result

    return run


@contextlib.contextmanager
def timing_compiles(around: Callable[[], Any]) -> Iterator[list[float]]:
    """Yield a list that gets each compilation's milliseconds. Each runs within `around()`."""
    key, times = object(), list[float]()
    with _lock:
        for path, name in () if _watchers else _COMPILERS:
            if original := getattr(module := sys.modules.get(path), name, None):
                _unwrapping.callback(setattr, module, name, original)
                setattr(module, name, _timed(original))
        _watchers[key] = around, times
    try:
        yield times
    finally:
        with _lock:
            del _watchers[key]
            if not _watchers:
                _unwrapping.close()
