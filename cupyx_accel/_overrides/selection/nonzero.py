"""The functions that take a condition: `nonzero` and its kin, and `compress`."""

from collections.abc import Callable
from functools import partial
from typing import Any

from cupyx_accel._dispatch.tally import timing_original
from cupyx_accel._overrides.attempts import attempt
from cupyx_accel._overrides.elementwise import seams
from cupyx_accel._runtime.stock import stock_cupy
from cupyx_accel._statements import masks, roles
from cupyx_accel._statements.temporaries import Temporary, real

_Function = Callable[..., Any]


def _columns(rows: Any) -> tuple[Any, ...]:
    return tuple([rows[:, axis] for axis in range(rows.shape[1])])


# Each function makes its own result from the rows of `argwhere`.
_RESULTS: dict[str, _Function] = {
    "nonzero": _columns,
    "flatnonzero": lambda rows: rows[:, 0],
    "argwhere": lambda rows: rows,
}


def _listing(name: str, cupy: Any, original: _Function) -> _Function:
    kinds, result_of, is_flat = (cupy.ndarray, Temporary), _RESULTS[name], name == "flatnonzero"

    def listing(a: Any) -> Any:
        if type(a) not in kinds:
            return original(a)
        if (rows := attempt(name, masks.indices, name, a, is_flat)) is not NotImplemented:
            return result_of(rows)
        a = real(a)
        with timing_original(), stock_cupy():
            return original(a)

    return listing


def _compressed(cupy: Any, a: Any, condition: Any, axis: Any, out: Any) -> Any:
    """Return the result or NotImplemented. CuPy also takes a condition of another length."""
    if type(a) is not cupy.ndarray or type(condition) not in (cupy.ndarray, Temporary):
        return NotImplemented
    if out is not None or len(condition.shape) != 1:
        return NotImplemented
    if axis is None:
        a, axis = a.ravel(), 0
    if type(axis) is not int or not -a.ndim <= axis < a.ndim:
        return NotImplemented
    return attempt("compress", masks.select, "compress", a, condition, axis % a.ndim)


def _compress_method(cupy: Any, original: _Function) -> _Function:
    def compress(a: Any, condition: Any, axis: Any = None, out: Any = None) -> Any:
        if (result := _compressed(cupy, a, condition, axis, out)) is not NotImplemented:
            return result
        with timing_original():
            return original(a, real(condition), axis, out)

    return compress


def _compress(cupy: Any, original: _Function) -> _Function:
    """Override `cupy.compress`. CuPy's calls the method, but is not proven safe for a temporary."""

    def compress(condition: Any, a: Any, axis: Any = None, out: Any = None) -> Any:
        a = real(a)
        if (result := _compressed(cupy, a, condition, axis, out)) is not NotImplemented:
            return result
        with timing_original(), stock_cupy():
            return original(real(condition), a, axis, out)

    return compress


_ONE_ARRAY = roles.Role(has_options=False, takes_temporaries=True)
SEAMS = {
    "ndarray.nonzero": seams.method("nonzero", partial(_listing, "nonzero"), roles.NONZERO),
    "nonzero": seams.function("nonzero", partial(_listing, "nonzero"), roles.NONZERO),
    "flatnonzero": seams.function("flatnonzero", partial(_listing, "flatnonzero"), _ONE_ARRAY),
    "argwhere": seams.function("argwhere", partial(_listing, "argwhere"), _ONE_ARRAY),
    "ndarray.compress": seams.method("compress", _compress_method),
    "compress": seams.function("compress", _compress, roles.Role(2, takes_temporaries=True)),
}
