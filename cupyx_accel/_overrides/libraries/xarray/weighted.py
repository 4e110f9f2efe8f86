"""xarray's `weighted`, which makes a mask and a filled copy, and contracts each with weights."""

import functools
from typing import Any

import numpy as np

from cupyx_accel._dispatch.operands import is_dask_array
from cupyx_accel._fuse.fused import fuse
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.dtypes import DType
from cupyx_accel._overrides.libraries.seams import Function, diverted
from cupyx_accel._overrides.libraries.xarray.arrays import lies_on_gpu
from cupyx_accel._overrides.quirks import QuirkError
from cupyx_accel._runtime.gpu import gpu


@functools.cache
def _dtype_of_total(weights: DType) -> DType:
    """Return xarray's dtype for a sum of such weights, which differs between its versions."""
    import xarray

    one = xarray.DataArray([1.0])
    dtype: DType = one.weighted(one.astype(weights)).sum_of_weights().dtype
    return dtype


@fuse
def weighted_sum(x: Any, w: Any, axis: Any, skipna: bool, keepdims: bool = False) -> Any:
    skips = skipna and x.dtype.kind == "f"
    return ((np.where(x == x, x, 0) if skips else x) * w).sum(axis, keepdims=keepdims)


@fuse
def sum_of_weights(x: Any, w: Any, axis: Any, skipna: bool, keepdims: bool = False) -> Any:
    total = ((x == x) * w).sum(axis, keepdims=keepdims)
    return np.where(total != 0, total.astype(_dtype_of_total(w.dtype)), np.nan)


@fuse
def weighted_mean(x: Any, w: Any, axis: Any, skipna: bool, keepdims: bool = False) -> Any:
    return weighted_sum(x, w, axis, skipna, keepdims) / sum_of_weights(x, w, axis, skipna, keepdims)


@fuse
def sum_of_squares(x: Any, w: Any, axis: Any, skipna: bool) -> Any:
    return weighted_sum((x - weighted_mean(x, w, axis, True, True)) ** 2, w, axis, skipna)


@fuse
def weighted_var(x: Any, w: Any, axis: Any, skipna: bool) -> Any:
    return sum_of_squares(x, w, axis, skipna) / sum_of_weights(x, w, axis, skipna)


def _reduce(formula: Function, da: Any, weights: Any, dim: Any, skipna: bool | None) -> Any:
    import xarray

    x, w = da.variable._data, weights.variable._data
    if not lies_on_gpu(x):
        return NotImplemented
    if not (lies_on_gpu(w) or isinstance(weights.data, np.ndarray)):
        raise QuirkError("the weights are neither CuPy's nor NumPy's")
    is_real = x.dtype.kind in "biuf" and w.dtype.kind in "biuf" and w.dtype != np.float16
    if not is_real or np.result_type(x.dtype, w.dtype) not in (dtypes.FLOAT32, dtypes.FLOAT64):
        raise QuirkError("its products are neither float32 nor float64")
    if skipna and x.dtype.kind != "f":
        raise QuirkError("xarray makes integers float64 to skip NaN in them")
    dims = list(dict.fromkeys((*da.dims, *weights.dims)))
    named = dims if dim is None or dim is ... else [dim] if isinstance(dim, str) else dim
    reduced = [each for each in dims if np.iterable(named) and each in named]
    if not reduced or len(reduced) != len(set(named)):
        raise QuirkError("the variable lacks a dimension that is to be reduced")

    def with_all_reduced_axes(array: Array, own_dims: Any) -> Array:
        return array[(..., *(slice(None) if each in own_dims else None for each in reduced))]

    def compute(x: Array, w: Array) -> Array:
        x, w = with_all_reduced_axes(x, da.dims), with_all_reduced_axes(w, weights.dims)
        w = w if is_dask_array(w) else gpu().cupy.asarray(w)
        return formula(x, w, tuple(range(-len(reduced), 0)), skipna is not False)

    join = "exact" if xarray.get_options()["arithmetic_join"] == "exact" else "inner"
    core_dims = [[each for each in reduced if each in array.dims] for array in (da, weights)]
    result = xarray.apply_ufunc(
        compute, da, weights, input_core_dims=core_dims, join=join, dask="allowed"
    )
    return result.transpose(*dims, missing_dims="ignore")


def _attempt(formula: Function) -> Function:
    def attempt(self: Any, da: Any, dim: Any = None, skipna: bool | None = None) -> Any:
        return _reduce(formula, da, self.weights, dim, skipna)

    return attempt


def _sum_of_weights(self: Any, da: Any, dim: Any = None) -> Any:
    return _reduce(sum_of_weights, da, self.weights, dim, None)


SEAMS = diverted(
    "xarray weighted",
    {
        "Weighted._weighted_sum": _attempt(weighted_sum),
        "Weighted._weighted_mean": _attempt(weighted_mean),
        "Weighted._weighted_var": _attempt(weighted_var),  # xarray's `std` is the root of this
        "Weighted._sum_of_squares": _attempt(sum_of_squares),
        "Weighted._sum_of_weights": _sum_of_weights,
    },
    needs=["Weighted.weights"],
)
