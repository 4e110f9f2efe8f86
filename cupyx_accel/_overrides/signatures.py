"""Our reductions and scans under CuPy's signatures, with NumPy's further arguments after them.

Each maker takes the name of one of our functions, and gives what binds a call of it. New results
lie in memory as CuPy's do, since its callers hand them to kernels. A quirk is not looked for in a
call that has one of NumPy's further arguments, since stock CuPy could not take that call at all.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from cupyx_accel._api.bind_reduction import bind_reduction
from cupyx_accel._api.bind_scan import bind_scan
from cupyx_accel._api.call import Binder, Call
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
from cupyx_accel._overrides import quirks
from cupyx_accel._runtime.gpu import is_device_array

Maker: TypeAlias = Callable[[str], Binder]

NUMPY_ONLY_KEYWORDS = frozenset(("initial", "where", "mean", "correction"))


def _axes(axis: Any) -> Any:
    return tuple(axis) if type(axis) is list else axis


def total(function: str, default_axis: int | None = None) -> Binder:
    def call(
        a: Array,
        axis: Any = default_axis,
        dtype: Any = None,
        out: Any = None,
        keepdims: Any = False,
        initial: Any = None,
        where: Any = True,
    ) -> Call:
        if out is not None and initial is None and where is True:
            quirks.check_out(a, out)
        order = quirks.result_order(function, a, axis, dtype)
        return bind_reduction(
            function, a, _axes(axis), dtype, out, keepdims, initial, where, order=order
        )

    return call


def extreme(function: str) -> Binder:
    as_total = total(function)

    def call(
        a: Array,
        axis: Any = None,
        out: Any = None,
        keepdims: Any = False,
        initial: Any = None,
        where: Any = True,
    ) -> Call:
        return as_total(a, axis, None, out, keepdims, initial, where)

    return call


def peak_to_peak(function: str) -> Binder:
    as_total = total(function)

    def call(a: Array, axis: Any = None, out: Any = None, keepdims: Any = False) -> Call:
        return as_total(a, axis, None, out, keepdims)

    return call


def truth(function: str) -> Binder:
    def call(
        a: Array, axis: Any = None, out: Any = None, keepdims: Any = False, *, where: Any = True
    ) -> Call:
        order = quirks.result_order(function, a, axis)
        return bind_reduction(
            function, a, _axes(axis), out=out, keepdims=keepdims, where=where, order=order
        )

    return call


def count(function: str) -> Binder:
    def call(a: Array, axis: Any = None, *, keepdims: Any = False) -> Call:
        order = quirks.result_order(function, a, axis)
        return bind_reduction(function, a, _axes(axis), keepdims=keepdims, order=order)

    return call


def mean(function: str) -> Binder:
    def call(
        a: Array,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        keepdims: Any = False,
        *,
        where: Any = True,
    ) -> Call:
        if dtype is not None and where is True:
            quirks.check_mean(dtype)
        order = quirks.result_order(function, a, axis, dtype)
        return bind_reduction(
            function, a, _axes(axis), dtype, out, keepdims, where=where, order=order
        )

    return call


def spread(function: str) -> Binder:
    def call(
        a: Array,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        ddof: Any = 0,
        keepdims: Any = False,
        *,
        where: Any = True,
        mean: Any = None,
        correction: Any = None,
    ) -> Call:
        if where is True and mean is None and correction is None:
            quirks.check_spread(function, a, dtype, out)
        return bind_reduction(
            function, a, _axes(axis), dtype, out, keepdims,
            where=where, ddof=ddof, correction=correction, mean=mean, order="C",
        )  # fmt: skip

    return call


def position(function: str) -> Binder:
    """As in CuPy, a slice that is all NaN gives -1, so nothing waits for the GPU."""

    def call(
        a: Array, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = False
    ) -> Call:
        quirks.check_position(axis, dtype)
        order = quirks.result_order(function, a, axis)
        return bind_reduction(function, a, axis, out=out, keepdims=keepdims, order=order)

    return call


def position_method(function: str) -> Binder:
    """CuPy's method has `out` and `dtype` the other way round from its function."""
    as_function = position(function)

    def call(
        a: Array, axis: Any = None, out: Any = None, dtype: Any = None, keepdims: Any = False
    ) -> Call:
        return as_function(a, axis, dtype, out, keepdims)

    return call


def log_sum(function: str) -> Binder:
    def call(
        a: Array, axis: Any = None, b: Any = None, keepdims: Any = False, return_sign: Any = False
    ) -> Call:
        if is_device_array(b):
            quirks.check_weights(a)
        return bind_reduction(
            function, a, _axes(axis), keepdims=keepdims, b=b, return_sign=return_sign, order="C"
        )

    return call


def running(function: str) -> Binder:
    """As in CuPy, a scan with `out` is computed in the dtype of `out`."""

    def call(a: Array, axis: Any = None, dtype: Any = None, out: Any = None) -> Call:
        return bind_scan(function, a, axis, getattr(out, "dtype", dtype), out, order="C")

    return call


def cumulative(function: str) -> Binder:
    def call(
        x: Array,
        /,
        *,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        include_initial: Any = False,
    ) -> Call:
        dtype = getattr(out, "dtype", dtype)
        return bind_scan(function, x, axis, dtype, out, include_initial=include_initial, order="C")

    return call


def loop_dtype(function: str, a: Array, dtype: Any, out: Any) -> Any:
    """Return the `dtype` argument that makes our function answer as NumPy's ufunc does."""
    if function in ("any", "all"):
        if dtype is not None and np.dtype(dtype) != dtypes.BOOL:
            raise TypeError(f"dtype must be bool for a logical reduction, not {np.dtype(dtype)}")
        return None
    if function.startswith("log") and dtype is None and out is None and a.dtype.kind in "biu":
        return np.promote_types(a.dtype, np.float16)
    return dtype


def ufunc_reduce(function: str) -> Binder:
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
    ) -> Call:
        dtype = loop_dtype(function, array, dtype, out)
        return bind_reduction(
            function, array, _axes(axis), dtype, out, keepdims, initial, where, order="C"
        )

    return call


def _sole_axis(axes: tuple[Any, ...]) -> Any:
    if len(axes) != 1:
        raise ValueError(f"accumulate takes one axis, not {axes}")
    return axes[0]


def ufunc_accumulate(function: str) -> Binder:
    """Bind `accumulate`. Stock CuPy has it only for add and multiply, as cumsum and cumprod."""
    as_in_stock = running(function) if function in ("cumsum", "cumprod") else None

    def call(array: Array, axis: Any = 0, dtype: Any = None, out: Any = None) -> Call:
        if isinstance(axis, tuple):
            axis = _sole_axis(axis)
        if as_in_stock is not None:
            return as_in_stock(array, axis, dtype, out)
        if array.ndim == 0:
            raise TypeError("cannot accumulate on a 0-d array")
        if axis is None:
            axis = _sole_axis(tuple(range(array.ndim)))
        return bind_scan(
            function, array, axis, loop_dtype(function, array, dtype, out), out, order="C"
        )

    return call
