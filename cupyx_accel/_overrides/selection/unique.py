"""`unique` and `lexsort`. They are written in CuPy's own calls, which the overrides then take."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from cupyx_accel._api.bind_bins import bind_bincount
from cupyx_accel._api.call import run_step
from cupyx_accel._fuse.fused import fuse
from cupyx_accel._model.arrays import Array
from cupyx_accel._overrides.attempts import attempt
from cupyx_accel._overrides.elementwise import seams
from cupyx_accel._runtime.gpu import gpu

_Function = Callable[..., Any]

# Integers are counted instead of sorted from this size on, if their range is small enough and has
# this many elements for each value.
_MIN_COUNTED_SIZE, _ELEMENTS_FOR_EACH_VALUE, _MAX_COUNTED_RANGE = 2**18, 4, 2**22
# Below this length, the few launches of CuPy's `lexsort` are quicker than radix sorts.
_MIN_RADIX_LENGTH = 2**19


class _Wanted(NamedTuple):
    indices: Any
    inverse: Any
    counts: Any


def _lexical_order(keys: Iterable[Array]) -> Array:
    """Return the stable order in which the last key counts most."""
    cupy, order = gpu().cupy, None
    for key in keys:
        ordered = key if order is None else key[order]
        if key.dtype.char in "fd":  # a radix sort would put a NaN with its sign set first
            ordered = cupy.where(ordered != ordered, math.nan, ordered)
        ranks = ordered.argsort()
        del ordered
        order = ranks if order is None else order[ranks]
    return order


def _lexsort(cupy: Any, original: _Function) -> _Function:
    def lexsort(keys: Any) -> Any:
        order = NotImplemented
        is_plain = type(keys) is cupy.ndarray and keys.ndim == 2 and keys.dtype.kind in "biuf"
        if is_plain and keys.size and keys.shape[1] >= _MIN_RADIX_LENGTH:
            order = attempt("lexsort", _lexical_order, keys)
        return original(keys) if order is NotImplemented else order

    return lexsort


def _runs(ordered: Array, order: Array, borders: Array, wanted: _Wanted) -> list[Array]:
    """Return the results of `unique`.

    `borders` is true at the start of each run of equal items, and after the last item.
    """
    cupy = gpu().cupy
    if not any(wanted):
        return [ordered[borders[:-1]]]
    ends = cupy.flatnonzero(borders)
    starts = ends[:-1]
    results = [ordered[starts]]
    if wanted.indices:
        results.append(order[starts])
    if wanted.inverse:
        results.append(inverse := cupy.empty(len(ordered), np.intp))
        inverse[order] = cupy.cumsum(borders[:-1]) - 1
    if wanted.counts:
        results.append(ends[1:] - starts)
    return results


def _by_sorting(flat: Array, wanted: _Wanted, equal_nan: Any) -> list[Array]:
    cupy = gpu().cupy
    order = flat.argsort() if wanted.indices or wanted.inverse else None
    ordered = cupy.sort(flat) if order is None else flat[order]
    borders, later, earlier = cupy.ones(len(flat) + 1, bool), ordered[1:], ordered[:-1]
    if equal_nan and flat.dtype.kind == "f":
        borders[1:-1] = (later != earlier) & (earlier == earlier)
    else:
        borders[1:-1] = later != earlier
    return _runs(ordered, order, borders, wanted)


@fuse
def _extremes(x: Any) -> tuple[Any, Any]:
    return x.min(), x.max()


def _by_counting(flat: Array, wanted: _Wanted) -> list[Array] | None:
    """Return the results from a `bincount`, or None if the values range too widely."""
    cupy, dtype = gpu().cupy, flat.dtype
    if dtype.itemsize <= 2:
        low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    else:
        low, high = gpu().to_host(cupy.stack(_extremes(flat))).tolist()
    limit = min(flat.size // _ELEMENTS_FOR_EACH_VALUE, _MAX_COUNTED_RANGE)
    if high - low >= limit:
        return None
    # Subtracting `low` takes a pass, which a few more bins can spare. The difference may wrap
    # round, so it is viewed as unsigned.
    low = 0 if low >= 0 and high < min(limit, 2 * (high - low) + 256) else low
    labels = (flat - low if low else flat).view(f"u{dtype.itemsize}")
    counts = run_step(bind_bincount("unique", labels, None, high - low + 1, is_bounded=True))
    present = cupy.flatnonzero(counts)
    results = [present.astype(dtype) + low if low else present.astype(dtype)]
    if wanted.inverse:
        results.append((cupy.cumsum(counts != 0) - 1)[labels])
    return [*results, counts[present]] if wanted.counts else results


def _of_elements(a: Array, wanted: _Wanted, equal_nan: Any) -> list[Array]:
    flat = a.ravel()
    may_count = a.dtype.kind in "biu" and a.size >= _MIN_COUNTED_SIZE and not wanted.indices
    results = (may_count and _by_counting(flat, wanted)) or _by_sorting(flat, wanted, equal_nan)
    if wanted.inverse:
        place = 1 + bool(wanted.indices)
        results[place] = results[place].reshape(a.shape)
    return results


def _of_slices(a: Array, wanted: _Wanted, axis: int) -> Any:
    """Return the unique slices along an axis. As in NumPy, no slice with a NaN equals another."""
    cupy = gpu().cupy
    slices = cupy.moveaxis(a, axis, 0)
    # We sort once for each element of a slice, and CuPy waits once for each comparison of two.
    if a.size // len(slices) > len(slices) * len(slices).bit_length() // 2:
        return NotImplemented
    rows = slices.reshape(len(slices), -1)
    order = _lexical_order(rows.T[::-1])
    ordered, borders = rows[order], cupy.ones(len(rows) + 1, bool)
    borders[1:-1] = (ordered[1:] != ordered[:-1]).any(axis=1)
    values, *others = _runs(ordered, order, borders, wanted)
    return [cupy.moveaxis(values.reshape(len(values), *slices.shape[1:]), 0, axis), *others]


def _attempt(ours: _Function, a: Any, *options: Any) -> Any:
    is_plain = type(a) is gpu().cupy.ndarray and a.size > 1 and a.dtype.kind in "biuf"
    results = attempt("unique", ours, a, *options) if is_plain else NotImplemented
    if results is NotImplemented:
        return results
    return tuple(results) if results[1:] else results[0]


def _unique_of_slices(cupy: Any, original: _Function) -> _Function:
    def unique(
        ar: Any,
        return_index: Any = False,
        return_inverse: Any = False,
        return_counts: Any = False,
        axis: Any = None,
        **others: Any,
    ) -> Any:
        wanted, result = _Wanted(return_index, return_inverse, return_counts), NotImplemented
        if type(axis) is int and others.keys() <= {"equal_nan"}:
            result = _attempt(_of_slices, ar, wanted, axis)
        return original(ar, *wanted, axis, **others) if result is NotImplemented else result

    return unique


def _unique_of_elements(cupy: Any, original: _Function) -> _Function:
    """Override the helper behind `unique` without an axis, and behind the array API's forms."""

    def unique(
        ar: Any,
        return_index: Any = False,
        return_inverse: Any = False,
        return_counts: Any = False,
        equal_nan: Any = True,
        inverse_shape: Any = None,
    ) -> Any:
        wanted = _Wanted(return_index, return_inverse, return_counts)
        if (result := _attempt(_of_elements, ar, wanted, equal_nan)) is NotImplemented:
            return original(ar, *wanted, equal_nan, inverse_shape)
        return result

    return unique


SEAMS = {
    "unique": seams.function("_manipulation.add_remove._unique_1d", _unique_of_elements),
    "unique along an axis": seams.function("unique", _unique_of_slices),
    "lexsort": seams.function("lexsort", _lexsort),
}
