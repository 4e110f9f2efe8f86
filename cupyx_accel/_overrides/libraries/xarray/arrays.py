"""xarray's functions of bare arrays: sums, counts and ends that skip NaN, and fills."""

from typing import Any

import numpy as np

from cupyx_accel._api.windows import push
from cupyx_accel._dispatch.operands import is_dask_array
from cupyx_accel._fuse.fused import fuse
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
from cupyx_accel._overrides.libraries.grouped import end_of_slices
from cupyx_accel._overrides.libraries.seams import Function, diverted, on_gpu
from cupyx_accel._runtime.gpu import gpu


def lies_on_gpu(value: Any) -> bool:
    """Return whether it is a CuPy array, or a Dask array of such chunks."""
    return on_gpu(value._meta if is_dask_array(value) else value)


def data_variables(obj: Any) -> list[Any]:
    """Return the variables of a `Dataset` or a `DataArray` that are not coordinates."""
    if hasattr(type(obj), "data_vars"):
        return [obj.variables[name] for name in obj.data_vars]
    return [obj.variable]


def null_below(min_count: Any, counts: Array, result: Array) -> Array:
    """Return the result with NaN where there were too few values, as a `min_count` asks."""
    return gpu().cupy.where(counts < min_count, np.nan, result.astype(dtypes.inexact(result.dtype)))


@fuse
def _count_valid(a: Any, axis: Any) -> Any:
    return (a == a).sum(axis)


def _count(data: Any, axis: Any = None) -> Any:
    if not on_gpu(data) or data.dtype.kind not in "fc":
        return NotImplemented
    return _count_valid(data, axis)


def _nansum(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, min_count: Any = None
) -> Any:
    """Sum in one pass. xarray's own `nansum` fills a copy with zeros, and then sums that."""
    if not on_gpu(a) or a.dtype.kind not in "fc":
        return NotImplemented
    total = gpu().cupy.nansum(a, axis, dtype)
    return total if min_count is None else null_below(min_count, _count(a, axis), total)


def _end(is_last: bool) -> Function:
    def attempt(values: Any, axis: Any, skipna: Any = None) -> Any:
        """Find the end on the GPU. xarray's own function looks for NaN on the host."""
        if not on_gpu(values):
            return NotImplemented
        skips_nan = (skipna is None or skipna) and values.dtype.kind in "fc"
        return end_of_slices(values, axis, is_last, skips_nan)

    return attempt


def _push(array: Any, n: Any, axis: Any, method: str = "blelloch") -> Any:
    if not lies_on_gpu(array):
        return NotImplemented
    return push(array, n, axis)


SEAMS = {
    **diverted("xarray count", {"count": _count}),
    **diverted("xarray first", {"first": _end(is_last=False)}),
    **diverted("xarray last", {"last": _end(is_last=True)}),
    **diverted("xarray ffill", {"push": _push}),
}
NANOPS_SEAMS = diverted("xarray sum", {"nansum": _nansum})
