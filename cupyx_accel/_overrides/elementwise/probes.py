"""Learning which ufunc a method of CuPy's would call, where that depends on CuPy's version."""

import functools
from collections.abc import Callable
from typing import Any, NoReturn

from cupyx_accel._model.dtypes import DType
from cupyx_accel._statements.terms import Operation, hollow, ufunc_call


class _CalledError(Exception):
    """Stops a probe. It holds the ufunc, and the positional and keyword arguments of its call."""


def _report(array: Any, ufunc: Any, *args: Any, **kwargs: Any) -> NoReturn:
    raise _CalledError(ufunc, args, kwargs)


@functools.cache
def _spy(ndarray: type) -> type:
    return type("Spy", (ndarray,), {"__cupy_override_elementwise_kernel__": _report})


@functools.lru_cache(maxsize=256, typed=True)
def probe(
    ndarray: type, method: Callable[..., Any], dtype: DType, *numbers: Any
) -> tuple[Operation, tuple[Any, ...]] | None:
    """Return what `method(array, *numbers)` runs, and the operands that it puts after the array."""
    spy = hollow(dtype, kind=_spy(ndarray))
    try:
        method(spy, *numbers)
    except _CalledError as called:
        ufunc, args, kwargs = called.args
        if args[0] is spy and kwargs.keys() <= {"dtype", "out"}:
            return ufunc_call(ufunc, kwargs.get("dtype")), args[1 : ufunc.nin]
    except (TypeError, ValueError, OverflowError):  # the real call will raise it again
        pass
    return None
