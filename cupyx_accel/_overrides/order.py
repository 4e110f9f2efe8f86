"""Order statistics under CuPy's names, and under those that only NumPy has."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from cupyx_accel._api import order
from cupyx_accel._api.bind_order import bind_quantile, bind_top_k
from cupyx_accel._api.call import Binder, Call
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
from cupyx_accel._overrides.names import Replacement, picklable
from cupyx_accel._overrides.quirks import QuirkError
from cupyx_accel._overrides.routing import make_override
from cupyx_accel._runtime.gpu import is_device_array

_NAMES = "median", "nanmedian", "quantile", "nanquantile", "percentile", "nanpercentile", "top_k"

# We read the array once for every 64 quantiles. CuPy's sort is quick only for a single slice.
_MAX_QUANTILES, _MAX_FLAT_QUANTILES = 1024, 128


def _check_real(a: Array) -> None:
    if a.dtype.kind == "c":
        raise QuirkError("it is for real numbers only")


def _check_like_stock(function: str, a: Array, q: Any, axis: Any, keepdims: Any) -> None:
    q = q if is_device_array(q) else np.asarray(q)
    if keepdims and q.shape == (1,):
        raise QuirkError("with keepdims, CuPy drops the axis of a single q")
    if function == "quantile" and q.dtype.kind in "biu":
        raise QuirkError("CuPy promotes the result with a q of integers")
    if dtypes.is_bfloat16(a.dtype):
        raise QuirkError("CuPy has its own result dtypes for a quantile of bfloat16")
    is_flat = axis is None or a.ndim == 1
    if q.ndim == 1 and q.size > (_MAX_FLAT_QUANTILES if is_flat else _MAX_QUANTILES):
        raise QuirkError("for so many quantiles, one sort can be quicker than their passes")


def _median(function: str) -> Binder:
    def call(
        a: Array,
        axis: Any = None,
        out: Any = None,
        overwrite_input: Any = False,
        keepdims: Any = False,
    ) -> Call:
        _check_real(a)
        return bind_quantile(function, a, axis=axis, out=out, keepdims=keepdims, order="C")

    return call


def _quantile(function: str, in_stock: bool) -> Binder:
    def call(
        a: Array,
        q: Any,
        axis: Any = None,
        out: Any = None,
        overwrite_input: Any = False,
        method: Any = "linear",
        keepdims: Any = False,
        **others: Any,
    ) -> Call:
        _check_real(a)
        if others:
            raise QuirkError(f"it takes no {' or '.join(others)}")
        if in_stock:
            _check_like_stock(function, a, q, axis, keepdims)
        return bind_quantile(function, a, q, axis, out, overwrite_input, method, keepdims, "C")

    return call


def _top_k(
    a: Array, k: Any, /, *, axis: Any = -1, mode: Any = "largest", sorted: Any = True
) -> Call:
    return bind_top_k("top_k", a, k, axis, mode, sorted)


def _in_cupys_manner(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return what stands in for the original of a function that CuPy lacks."""

    @functools.wraps(function)
    def original(a: Any, *args: Any, **kwargs: Any) -> Any:
        if not is_device_array(a):
            raise TypeError(f"cupy.{function.__name__} takes a CuPy array, not {type(a).__name__}")
        return function(a, *args, **kwargs)

    return original


def _seam(name: str, cupy: Any) -> list[Replacement]:
    in_stock = hasattr(cupy, name)
    original = getattr(cupy, name) if in_stock else _in_cupys_manner(getattr(order, name))
    if name == "top_k":
        bind: Binder = _top_k
    else:
        bind = _median(name) if name.endswith("median") else _quantile(name, in_stock)
    override = make_override(name, bind, original, in_stock, is_composed=in_stock)
    return [Replacement(cupy, name, picklable(override, f"cupy:{name}"))]


SEAMS = {name: functools.partial(_seam, name) for name in _NAMES}
