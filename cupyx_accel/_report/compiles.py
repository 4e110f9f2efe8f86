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


@contextlib.contextmanager
def timing_compiles(around: Callable[[], Any]) -> Iterator[list[float]]:
    """Yield a list that gets the milliseconds of each. Each also runs within `around()`."""
    times: list[float] = []

    def timed(original: Callable[..., Any]) -> Callable[..., Any]:
        def run(*args: Any, **kwargs: Any) -> Any:
            if threading.current_thread().name == background.THREAD_NAME:  # nobody waits for it
                return original(*args, **kwargs)
            start = time.perf_counter()
            try:
                with around():
                    return original(*args, **kwargs)
            finally:
                times.append(1e3 * (time.perf_counter() - start))

        return run

    with contextlib.ExitStack() as undo:
        for path, name in _COMPILERS:
            if original := getattr(module := sys.modules.get(path), name, None):
                undo.callback(setattr, module, name, original)
                setattr(module, name, timed(original))
        yield times
