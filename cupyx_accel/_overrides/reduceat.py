"""`reduceat` of the ufuncs, by `segment_reduce`.

Result i is the reduction from index i to the next, or the one element at index i if the next is
not greater. Indices that rise are just the offsets of segments.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from cupyx_accel._api.arguments import as_axis
from cupyx_accel._api.bind_groups import as_integers, bind_segments
from cupyx_accel._api.bind_reduction import bind_reduction
from cupyx_accel._api.call import Binder, Call, run, run_step
from cupyx_accel._dispatch import operands
from cupyx_accel._dispatch.transfers import on_host, placed_on_gpu_of
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array, replaced
from cupyx_accel._model.dtypes import DType
from cupyx_accel._ops.grouped import GROUPED_REDUCTIONS
from cupyx_accel._overrides.quirks import QuirkError
from cupyx_accel._overrides.signatures import loop_dtype
from cupyx_accel._runtime.gpu import gpu, is_device_array

UFUNCS = ("add", "multiply", "minimum", "maximum", "fmin", "fmax", "logaddexp")

# Up to this many indices, a copy to the host is quicker than checking them with kernels and waits.
_MAX_FETCHED_INDICES = 1 << 14
# If the indices ever decrease, CuPy's own sum is quicker below this size plus this much an index.
_MIN_SIZE_FOR_FALLS, _SIZE_FOR_EACH_INDEX = 1 << 27, 256


class _Sequel(NamedTuple):
    """The steps from the segments' results to those of `reduceat`. It replaces a `Call`'s `out`."""

    dtype: DType
    out: Array | None
    complete: Callable[[Array], Array] | None = None


def _along(axis: int, a: Array, values: Array) -> Array:
    return placed_on_gpu_of(a, values).reshape(-1, *[1] * (a.ndim - 1 - axis))


def _take(a: Array, places: Array, axis: int) -> Array:
    return a.take(placed_on_gpu_of(a, places), axis)


def _with_single_elements(a: Array, axis: int, offsets: Array, results: Array) -> Array:
    is_empty, singles = offsets[:-1] == offsets[1:], a.take(offsets[:-1], axis)
    return np.where(_along(axis, a, is_empty), singles.astype(results.dtype, copy=False), results)


def _joined_pieces(ufunc: np.ufunc, axis: int, first: Array, end: Array, table: Array) -> Array:
    """Reduce pieces `first` to `end - 1` for each result, in a round for each bit of their number.

    In each round, a row of the table stands for twice as many pieces as before.
    """
    results, left = _take(table, first, axis), end - first - 1
    before = (slice(None),) * axis
    for bit in range(int(left.max()).bit_length()):
        if bit:
            half = 1 << bit - 1
            table = ufunc(table[(*before, slice(-half))], table[(*before, slice(half, None))])
        is_due = left >> bit & 1
        more = _take(table, (end - (left >> bit << bit)) * is_due, axis)
        results = np.where(_along(axis, table, is_due), ufunc(results, more), results)
    return results


def _offsets(indices: Any, length: int) -> Array:
    """Return the checked indices followed by the length. A few indices are moved to the host."""
    indices = as_integers(indices, "indices")
    if indices.ndim != 1:
        raise ValueError(f"indices must have one axis, not {indices.ndim}")
    if is_device_array(indices) and indices.size <= _MAX_FETCHED_INDICES:
        indices = on_host(indices, "reduceat")
    for index in map(int, (indices.min(), indices.max()) if indices.size else ()):
        if not 0 <= index < length:
            raise IndexError(f"index {index} is out of bounds in reduceat [0, {length})")
    offsets = np.empty_like(indices, np.intp, shape=(indices.size + 1,))
    offsets[:-1], offsets[-1] = indices, length
    return offsets


def bind_reduceat(name: str, function: str) -> Binder:
    """Return the binder for the ufunc called `name`, whose reduction is called `function`."""

    def call(array: Array, indices: Any, axis: Any = 0, dtype: Any = None, out: Any = None) -> Call:
        if array.ndim == 0:
            raise TypeError("cannot reduceat on a scalar")
        gpu().refuse_capture("reduceat waits on the host to check its indices")
        axis = normalize_axis_index(as_axis(axis), array.ndim)
        out = out[0] if isinstance(out, tuple) and len(out) == 1 else out
        _, out_key, _ = operands.bind_out(out, array)
        dtype = loop_dtype(function, array, dtype, out)
        dtype = dtype if dtype is None else operands.as_dtype(dtype)
        rule = GROUPED_REDUCTIONS[function].resolve_dtypes
        dtype, (result,) = rule(array.dtype, dtype, out_key and out_key[2])

        offsets = _offsets(indices, array.shape[axis])
        operands.check_out_shape(out, replaced(array.shape, axis, offsets.size - 1))
        least = int((offsets[1:] - offsets[:-1]).min()) if offsets.size > 1 else 1
        sequel = _Sequel(result, out)
        if least == 0:
            offsets = placed_on_gpu_of(array, offsets)
            sequel = _Sequel(result, out, partial(_with_single_elements, array, axis, offsets))
        elif least < 0:
            is_small = array.size < _MIN_SIZE_FOR_FALLS + _SIZE_FOR_EACH_INDEX * offsets.size
            if name == "add" and is_small:
                raise QuirkError("for indices that fall, CuPy's running sum is quicker")
            # The ranges may overlap. Each is made of the pieces between all their ends.
            ends = offsets[:-1], np.maximum(offsets[1:], offsets[:-1] + 1)
            offsets = np.unique(np.concatenate(ends))
            ranges = (np.searchsorted(offsets, each) for each in ends)
            sequel = _Sequel(result, out, partial(_joined_pieces, getattr(np, name), axis, *ranges))
            dtype = dtypes.wide(dtype) if np.can_cast(array.dtype, dtype) else dtype
        key, _, values = bind_segments(
            "reduceat", array, offsets, function, axis, dtype=dtype, order="C"
        )
        return key, sequel, values

    return call


def run_reduceat(call: Call) -> Array:
    key, (dtype, out, complete), values = call
    results = run((key, None, values))
    if complete is not None:
        results = complete(results)
    if out is None and results.dtype == dtype and results.flags.c_contiguous:
        return results
    # A reduction over no axes is a copy with a cast. CuPy's own would flush subnormals.
    return run_step(bind_reduction("min", results, (), dtype, out, order="C"))
