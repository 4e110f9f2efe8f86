"""Order statistics on the host."""

import math
from typing import Any

import numpy as np

from cupyx_accel._backends.host.delivery import deliver
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.requests.base import FormulaRequest
from cupyx_accel._model.requests.order import QuantileRequest, TopKRequest
from cupyx_accel._ops.quantiles import interpolate, method_of


def _as_rows(request: FormulaRequest, a: Array) -> Array:
    """Return a copy with a row for each slice, in a dtype that NumPy sorts quickly and rightly."""
    kept = [axis for axis in range(a.ndim) if axis not in request.axes]
    moved = a.transpose(*kept, *request.axes).astype(dtypes.arithmetic(request.a.dtype), order="C")
    return moved.reshape(math.prod(moved.shape[: len(kept)]), request.length)


def quantiles_on_host(request: QuantileRequest, out: Array, a: Array, fractions: Array) -> Any:
    (dtype,), shape, length = request.formula.result_dtypes, request.result_shape, request.length
    if length == 0:
        return deliver(np.full(shape, np.nan), dtype, shape, out)
    rows = _as_rows(request, a)
    rows.sort()
    counts = length - np.count_nonzero(np.isnan(rows), axis=1)
    ranks, weights = method_of(request).place(fractions[:, None], counts)
    if not request.skips_nan:
        ranks, weights = np.where(counts < length, length - 1, ranks), weights * (counts == length)
    each = np.arange(len(rows))
    values = rows[each, ranks]
    if weights.any():
        wide = dtypes.wide(dtype)
        following = rows[each, ranks + (weights > 0)]
        values = interpolate(values.astype(wide), following.astype(wide), weights)
    return deliver(values, dtype, shape, out)


def _best_positions(keys: Array, k: int) -> Array:
    """Return the positions of the k least keys of each row, rising. Early ties win."""
    threshold = np.partition(keys, k - 1)[:, k - 1 : k]
    is_tied = (keys == threshold) | np.isnan(keys) & np.isnan(threshold)
    is_better = ~(is_tied | (keys > threshold) | np.isnan(keys))
    wanted_ties = k - np.count_nonzero(is_better, axis=1, keepdims=True)
    return np.nonzero(is_better | is_tied & (is_tied.cumsum(1) <= wanted_ties))[1].reshape(-1, k)


def top_k_on_host(request: TopKRequest, out: None, a: Array) -> tuple[Array, Array]:
    (axis,), shape = request.axes, request.result_shape
    indices = np.empty(shape, np.intp)
    if indices.size:
        keys = _as_rows(request, a)
        if request.is_largest:
            keys = -keys if keys.dtype.kind == "f" else ~keys
        best = _best_positions(keys, shape[axis])
        if request.is_sorted:
            order = np.take_along_axis(keys, best, 1).argsort(kind="stable")
            best = np.take_along_axis(best, order, 1)
        moved = np.moveaxis(indices, axis, -1)
        moved[...] = best.reshape(moved.shape)
    return np.take_along_axis(a, indices, axis).astype(request.a.dtype, copy=False), indices
