"""xarray's functions of bare arrays: sums and counts that skip NaN, and fills."""

from types import ModuleType
from typing import Any

import numpy as np

from cupyx_accel._api.windows import push
from cupyx_accel._dispatch.operands import is_dask_array
from cupyx_accel._fuse.fused import fuse
from cupyx_accel._model import dtypes, small
from cupyx_accel._model.arrays import Array
from cupyx_accel._overrides.libraries.seams import divert_function, on_gpu
from cupyx_accel._overrides.names import Replacement
from cupyx_accel._overrides.tracing_budget import budget
from cupyx_accel._runtime.gpu import gpu


def has_gpu_chunks(value: Any) -> bool:
    return is_dask_array(value) and on_gpu(value._meta)


def null_below(min_count: Any, counts: Array, result: Array) -> Array:
    """Return the result with NaN where there were too few values, as a `min_count` asks."""
    return gpu().cupy.where(counts < min_count, np.nan, result.astype(dtypes.inexact(result.dtype)))


def count_valid(a: Any, axis: Any) -> Any:
    return (a == a).sum(axis)


_fused_count = fuse(count_valid)


def _count(data: Any, axis: Any = None) -> Any:
    if not on_gpu(data) or data.dtype.kind not in "fc":
        return NotImplemented
    if data.size <= small.MAX_REDUCED_SIZE:
        return count_valid(data, axis)
    budget.check(count_valid, data)
    return _fused_count(data, axis)


def _nansum(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, min_count: Any = None
) -> Any:
    """xarray's own fills a copy with zeros, and then sums that."""
    if not on_gpu(a) or a.dtype.kind not in "fc":
        return NotImplemented
    total = gpu().cupy.nansum(a, axis, dtype)
    return total if min_count is None else null_below(min_count, _count(a, axis), total)


def _push(array: Any, n: Any, axis: Any, method: str = "blelloch") -> Any:
    if not (on_gpu(array) or has_gpu_chunks(array)):
        return NotImplemented
    return push(array, n, axis)


def patch(module: ModuleType) -> list[Replacement]:
    return [
        *divert_function(module, "count", "xarray count", _count),
        *divert_function(module, "push", "xarray ffill", _push),
    ]


def patch_nanops(module: ModuleType) -> list[Replacement]:
    return divert_function(module, "nansum", "xarray sum", _nansum)
