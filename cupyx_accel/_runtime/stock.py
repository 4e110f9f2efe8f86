"""Marks the calls that are meant for stock CuPy, so that the overrides let them through."""

import contextlib
import contextvars
from collections.abc import Iterator

_wanted = contextvars.ContextVar("cupyx_accel_stock_cupy", default=False)

stock_cupy_is_wanted = _wanted.get


@contextlib.contextmanager
def stock_cupy() -> Iterator[None]:
    token = _wanted.set(True)
    try:
        yield
    finally:
        _wanted.reset(token)
