"""Our reductions and scans under CuPy's signatures, with NumPy's further arguments after them.

Each maker takes the name of one of our functions. A quirk is not looked for in a call that has one
of NumPy's further arguments, since stock CuPy could not take that call at all.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from cupyx_accel._api import reductions
from cupyx_accel._api.arguments import NO_VALUE
from cupyx_accel._api.reduce_call import reduce
from cupyx_accel._api.scan_call import scan
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
from cupyx_accel._overrides import quirks
from cupyx_accel._runtime.gpu import gpu, is_device_array

Call: TypeAlias = Callable[..., Any]
Maker: TypeAlias = Callable[[str], Call]

NUMPY_ONLY_KEYWORDS = frozenset(("initial", "where", "mean", "correction"))


def _axes(axis: Any) -> Any:
    return tuple(axis) if type(axis) is list else axis


def total(function: str, default_axis: int | None = None) -> Call:
    def call(
        a: Array,
        axis: Any = default_axis,
        dtype: Any = None,
        out: Any = None,
        keepdims: Any = False,
        initial: Any = None,
        where: Any = True,
    ) -> Any:
        if out is not None and initial is None and where is True:
            quirks.check_out(a, out)
        return reduce(function, a, _axes(axis), dtype, out, keepdims, initial, where)

    return call


def extreme(function: str) -> Call:
    as_total = total(function)

    def call(
        a: Array,
        axis: Any = None,
        out: Any = None,
        keepdims: Any = False,
        initial: Any = None,
        where: Any = True,
    ) -> Any:
        return as_total(a, axis, None, out, keepdims, initial, where)

    return call


def peak_to_peak(function: str) -> Call:
    as_total = total(function)

    def call(a: Array, axis: Any = None, out: Any = None, keepdims: Any = False) -> Any:
        return as_total(a, axis, None, out, keepdims)

    return call


def truth(function: str) -> Call:
    def call(
        a: Array, axis: Any = None, out: Any = None, keepdims: Any = False, *, where: Any = True
    ) -> Any:
        return reduce(function, a, _axes(axis), None, out, keepdims, None, where)

    return call


def count(function: str) -> Call:
    def call(a: Array, axis: Any = None, *, keepdims: Any = False) -> Any:
        return reduce(function, a, _axes(axis), None, None, keepdims)

    return call


def mean(function: str) -> Call:
    def call(
        a: Array,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        keepdims: Any = False,
        *,
        where: Any = True,
    ) -> Any:
        if dtype is not None and where is True:
            quirks.check_mean(dtype)
        return reduce(function, a, _axes(axis), dtype, out, keepdims, None, where)

    return call


def spread(function: str) -> Call:
    public = getattr(reductions, function)

    def call(
        a: Array,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        ddof: Any = 0,
        keepdims: Any = False,
        **further: Any,
    ) -> Any:
        if further:
            return public(a, _axes(axis), dtype, out, ddof, keepdims, **further)
        quirks.check_spread(function, a, dtype, out)
        return reduce(function, a, _axes(axis), dtype, out, keepdims, None, True, None, ddof)

    return call


def position(function: str) -> Call:
    """As in CuPy, a slice that is all NaN gives -1, so nothing waits for the GPU."""

    def call(
        a: Array, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = False
    ) -> Any:
        quirks.check_position(axis, dtype)
        return reduce(function, a, axis, None, out, keepdims)

    return call


def position_method(function: str) -> Call:
    """CuPy's method has `out` and `dtype` the other way round from its function."""
    as_function = position(function)

    def call(
        a: Array, axis: Any = None, out: Any = None, dtype: Any = None, keepdims: Any = False
    ) -> Any:
        return as_function(a, axis, dtype, out, keepdims)

    return call


def log_sum(function: str) -> Call:
    def call(
        a: Array, axis: Any = None, b: Any = None, keepdims: Any = False, return_sign: Any = False
    ) -> Any:
        if is_device_array(b):
            quirks.check_weights(a)
        return reductions.logsumexp(a, _axes(axis), b, keepdims, return_sign)

    return call


def running(function: str) -> Call:
    """As in CuPy, a scan with `out` is computed in the dtype of `out`."""

    def call(a: Array, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
        return scan(function, a, axis, getattr(out, "dtype", dtype), out)

    return call


def cumulative(function: str) -> Call:
    def call(
        x: Array,
        /,
        *,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        include_initial: Any = False,
    ) -> Any:
        dtype = getattr(out, "dtype", dtype)
        return scan(function, x, axis, dtype, out, False, False, include_initial)

    return call


def _loop_dtype(function: str, a: Array, dtype: Any, out: Any) -> Any:
    """The `dtype` argument that makes our function answer as NumPy's ufunc does."""
    if function in ("any", "all"):
        if dtype is not None and np.dtype(dtype) != dtypes.BOOL:
            raise TypeError(f"dtype must be bool for a logical reduction, not {np.dtype(dtype)}")
        return None
    if function.startswith("log") and dtype is None and out is None and a.dtype.kind in "biu":
        return np.promote_types(a.dtype, np.float16)
    return dtype


def ufunc_reduce(function: str) -> Call:
    if function in ("sum", "prod"):
        return total(function, default_axis=0)

    def call(
        array: Array,
        axis: Any = 0,
        dtype: Any = None,
        out: Any = None,
        keepdims: Any = False,
        initial: Any = None,
        where: Any = True,
    ) -> Any:
        dtype = _loop_dtype(function, array, dtype, out)
        if function != "logsumexp" or initial is None or initial is NO_VALUE:
            return reduce(function, array, _axes(axis), dtype, out, keepdims, initial, where)
        # The back ends have no `initial` for logsumexp, whose own signature lacks it.
        start = float(initial)
        result = reduce(function, array, _axes(axis), dtype, out, keepdims, None, where)
        return gpu().cupy.logaddexp(result, start, out=result)

    return call


def _sole_axis(axes: tuple[Any, ...]) -> Any:
    if len(axes) != 1:
        raise ValueError(f"accumulate takes one axis, not {axes}")
    return axes[0]


def ufunc_accumulate(function: str) -> Call:
    """Stock CuPy's, which add and multiply alone have, are its cumsum and cumprod."""
    as_in_stock = running(function) if function in ("cumsum", "cumprod") else None

    def call(array: Array, axis: Any = 0, dtype: Any = None, out: Any = None) -> Any:
        if isinstance(axis, tuple):
            axis = _sole_axis(axis)
        if as_in_stock is not None:
            return as_in_stock(array, axis, dtype, out)
        if array.ndim == 0:
            raise TypeError("cannot accumulate on a 0-d array")
        if axis is None:
            axis = _sole_axis(tuple(range(array.ndim)))
        return scan(function, array, axis, _loop_dtype(function, array, dtype, out), out)

    return call
