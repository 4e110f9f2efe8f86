"""The reductions by group that xarray, flox and ndimage need.

Those in batches take labels on the host, along one axis of a device array.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from cupyx_accel._api.bind_groups import bind_counts, bind_groups
from cupyx_accel._api.call import run
from cupyx_accel._model.arrays import Array, replaced
from cupyx_accel._runtime.gpu import gpu

# A batch of several groups has at most this many bytes, which bounds the memory for gathering it.
MAX_BATCH_BYTES = 32 << 20


def reduce_groups(
    a: Array, labels: Array, func: str, axis: int | None, size: int, **options: Any
) -> Array:
    """Run `group_reduce` with scratch memory that does not grow with the array."""
    return run(
        bind_groups("group_reduce", a, labels, func, axis, size, bounds_scratch=True, **options)
    )


def count_valid(a: Array, labels: Array, axis: int, size: int) -> Array:
    return run(bind_counts(a, labels, axis, size))


def end_of_slices(a: Array, axis: int, is_last: bool, skips_nan: bool) -> Array:
    """Return the first or the last element along the axis, or the first or last that is no NaN."""
    cupy = gpu().cupy
    a = cupy.flip(a, axis) if is_last else a
    if not skips_nan:
        return cupy.moveaxis(a, axis, 0)[0].copy()
    return cupy.take_along_axis(a, (a == a).argmax(axis, keepdims=True), axis).squeeze(axis)


def _batches(labels: Array, max_length: int) -> Iterator[tuple[Array, Array]]:
    """Yield batches of groups of equal size, each with a row of member positions for each group."""
    places = np.flatnonzero(labels >= 0)
    places, counts = places[np.argsort(labels[places], kind="stable")], np.bincount(labels[places])
    starts = np.cumsum(counts) - counts
    for count in np.unique(counts[counts > 0]).tolist():
        alike, step = np.flatnonzero(counts == count), max(max_length // count, 1)
        for groups in np.split(alike, range(step, alike.size, step)):
            yield groups, places[starts[groups, None] + np.arange(count)]


def _gather(a: Array, places: Array, axis: int) -> Array:
    first = int(places[0, 0])
    if not np.array_equal(places.ravel(), np.arange(first, first + places.size)):
        return a.take(gpu().cupy.asarray(places), axis)
    run = a[(slice(None),) * axis + (slice(first, first + places.size),)]
    return run.reshape(replaced(a.shape, axis, *places.shape))


def reduce_in_batches(
    reduce: Callable[[Array], Array], a: Array, labels: Array, axis: int, result_axis: int
) -> Array:
    """Return any reduction of each group that has members, from a few calls rather than one each.

    `reduce` gets many groups of one size, with the axes (group, member) in the place of `axis`.
    In its result the groups lie along `result_axis`.
    """
    cupy, order, parts = gpu().cupy, [], []
    for groups, places in _batches(labels, MAX_BATCH_BYTES * a.shape[axis] // a.nbytes):
        order.append(groups)
        parts.append(reduce(_gather(a, places, axis)))
    if len(parts) == 1:
        return parts[0]
    restore = cupy.asarray(np.argsort(np.concatenate(order)))
    return cupy.concatenate(parts, result_axis).take(restore, result_axis)
