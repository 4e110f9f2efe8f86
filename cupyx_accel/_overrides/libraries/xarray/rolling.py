"""xarray's `rolling`, which reduces every window of CuPy data anew, and then counts it too."""

import sys
from typing import Any

import numpy as np

from cupyx_accel._api import windows
from cupyx_accel._dispatch.operands import is_dask_array
from cupyx_accel._fuse.fused import fuse
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array, replaced
from cupyx_accel._overrides.libraries.seams import (
    Function,
    check_no_options,
    diverted,
)
from cupyx_accel._overrides.libraries.xarray.arrays import lies_on_gpu
from cupyx_accel._overrides.quirks import QuirkError
from cupyx_accel._runtime.gpu import gpu

_FUNCTIONS = ("sum", "min", "max", "var", "std")
# These arguments steer only the ways in which xarray itself would compute the result.
_FOR_OTHER_PATHS = {
    "bottleneck_move_func",
    "numbagg_move_func",
    "fillna",
    "sliding_window_view_kwargs",
}
# float16 holds every whole number up to this one.
_MAX_HALF_COUNT = 2048


def _check(rolling: Any) -> None:
    if rolling.ndim != 1:
        raise QuirkError("its window has several dimensions")
    if rolling.obj.dtype.kind not in "biuf" or rolling.obj.size == 0:
        raise QuirkError("it has no real numbers")
    if not rolling.min_periods <= rolling.window[0] <= rolling.obj.sizes[rolling.dim[0]]:
        raise QuirkError("its window is longer than the axis, or shorter than min_periods")


def _over_windows(move: Function, rolling: Any, a: Array, min_count: int, **options: Any) -> Array:
    """Apply `move` to the array. A centred window is a trailing one, a few places later."""
    axis, window = rolling.obj.get_axis_num(rolling.dim[0]), int(rolling.window[0])
    lead, before = (window - 1) // 2 if rolling.center[0] else 0, (slice(None),) * axis
    if not lead:
        return move(a, window, min_count, axis, **options)
    dtype, end = dtypes.inexact(a.dtype), (*before, slice(-lead, None))
    if is_dask_array(a):
        padded = np.concatenate([a.astype(dtype), a[end].astype(dtype) * np.nan], axis)
    else:
        # Along the first axis this is a plain copy, at twice the speed of `concatenate`.
        padded = gpu().cupy.empty(replaced(a.shape, axis, a.shape[axis] + lead), dtype)
        padded[(*before, slice(-lead))], padded[end] = a, np.nan
    result = move(padded, window, min_count, axis, **options)[(*before, slice(lead, None))]
    return result.rechunk(a.chunks) if is_dask_array(a) else result


def _labelled(rolling: Any, data: Array, keep_attrs: bool | None) -> Any:
    result = rolling.obj.copy(deep=False, data=data)
    result.encoding = {}
    if not rolling._get_keep_attrs(keep_attrs):
        result.attrs = {}
    return result


def _array_reduce(
    self: Any,
    array_agg_func: Any,
    rolling_agg_func: Any,
    keep_attrs: bool | None,
    **kwargs: Any,
) -> Any:
    a = self.obj.variable._data
    if not lies_on_gpu(a):
        return NotImplemented
    _check(self)
    operations = sys.modules["xarray.core.duck_array_ops"]
    names = {getattr(operations, name): name for name in _FUNCTIONS} | {type(self)._mean: "mean"}
    func = rolling_agg_func or array_agg_func
    if (name := names.get(func)) is None:
        raise QuirkError(f"there is no moving {func.__name__}")
    if a.dtype.kind == "b" and name not in ("sum", "mean"):
        raise QuirkError(f"xarray's moving {name} of booleans holds objects")
    options = {"ddof": kwargs.pop("ddof")} if name in ("var", "std") and "ddof" in kwargs else {}
    if kwargs.get("skipna") in (None, True):
        kwargs.pop("skipna", None)
    check_no_options(kwargs.keys() - _FOR_OTHER_PATHS)
    if a.dtype.kind in "iu" and a.dtype.itemsize <= 2 and name not in ("sum", "mean"):
        a = a.astype(dtypes.FLOAT32)  # as xarray makes room for NaN
    move = getattr(windows, f"move_{name}")
    return _labelled(self, _over_windows(move, self, a, self.min_periods, **options), keep_attrs)


@fuse
def _ones_where_valid(a: Any, dtype: Any) -> Any:
    return np.where(a == a, 1, np.nan).astype(dtype)


@fuse
def _as_counts(sums: Any, dtype: Any) -> Any:
    return (sums if dtype.kind == "f" else np.where(sums == sums, sums, 0)).astype(dtype)


def _count_in(rolling: Any, min_count: int, dtype: Any, keep_attrs: bool | None) -> Any:
    import xarray

    a = rolling.obj.variable._data
    if not lies_on_gpu(a):
        return NotImplemented
    _check(rolling)
    ones = _ones_where_valid(a, "f2" if rolling.window[0] <= _MAX_HALF_COUNT else "f8")
    counts = _as_counts(_over_windows(windows.move_sum, rolling, ones, min_count), dtype)
    if rolling._get_keep_attrs(keep_attrs):
        return _labelled(rolling, counts, True)
    # This mimics xarray's `notnull`, which may drop the attributes of the coordinates too.
    return xarray.apply_ufunc(lambda _: counts, rolling.obj, keep_attrs=False, dask="allowed")


def _count(self: Any, keep_attrs: bool | None = None) -> Any:
    return _count_in(self, self.min_periods, dtypes.FLOAT64, keep_attrs)


def _counts(self: Any, keep_attrs: bool | None) -> Any:
    """Return the counts used by a `Dataset`'s count and by the reductions left to xarray."""
    return _count_in(self, 1, dtypes.INT64, keep_attrs)


_MEMBERS = "obj", "dim", "ndim", "window", "center", "min_periods", "_mean", "_get_keep_attrs"
SEAMS = diverted(
    "xarray rolling",
    {
        "DataArrayRolling._array_reduce": _array_reduce,
        "DataArrayRolling.count": _count,
        "DataArrayRolling._counts": _counts,
    },
    needs=[
        *(f"duck_array_ops.{name}" for name in _FUNCTIONS),
        *(f"DataArrayRolling.{name}" for name in _MEMBERS),
    ],
)
