"""Segments, groups and bins on the host."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from cupyx_accel._model.arrays import Array, Order, replaced
from cupyx_accel._model.formula import Formula
from cupyx_accel._model.operators import State
from cupyx_accel._model.requests.groups import (
    BincountRequest,
    GroupedRequest,
    HistogramRequest,
    LabelRequest,
    SegmentRequest,
)
from cupyx_accel._ops.binning import bincount_length, check_bincount_range, compared_dtype, density
from cupyx_accel._ops.evaluation import Operands, chunk_of, finalize
from cupyx_accel._ops.precision import as_elements


def _classes(lengths: Array) -> Iterator[Array]:
    """Yield the segments whose lengths have the same number of bits."""
    _, bits = np.frexp(lengths)
    for each in np.flatnonzero(np.bincount(bits)):
        yield np.flatnonzero(bits == each)


def _states(
    formula: Formula, a: Array, axis: int, offsets: Array, order: Array | None, members: Array
) -> list[State]:
    """Return each fold's state for some segments, which are padded to the rows of one table."""
    starts, lengths = offsets[members, None], (offsets[members + 1] - offsets[members])[:, None]
    steps = np.arange(max(lengths.max(), 1))
    # Padding repeats the last element, since an arg reduction takes no mask.
    rows = starts + np.minimum(steps, lengths - 1)
    if lengths.any():
        rows = rows if order is None else order[rows]
        table = a.take(rows, axis)
    else:
        rows = np.full_like(rows, -1)
        table = np.broadcast_to(np.zeros((), a.dtype), replaced(a.shape, axis, *rows.shape))
    trailing = (..., *[None] * (a.ndim - 1 - axis))
    present = True if (lengths == len(steps)).all() else (steps < lengths)[trailing]

    states, kept = [], replaced(table.shape, axis + 1, 1)
    for fold in formula.folds:
        chunk = chunk_of(fold, Operands([table], ()), table.shape, (axis + 1,))
        is_unmasked = np.ndim(chunk.where) == 0 and chunk.where
        state = fold.reducer.partial(
            chunk._replace(where=present if is_unmasked else chunk.where & present)
        )
        if fold.reducer.yields_index:
            *others, step = state
            whole = np.take_along_axis(rows[trailing][(None,) * axis], step, axis + 1)
            state = *others, np.where(step < 0, -1, whole)
        states.append(tuple(np.broadcast_to(field, kept).squeeze(axis + 1) for field in state))
    return states


def _reduce_segments(
    formula: Formula,
    a: Array,
    axis: int,
    offsets: Array,
    order: Array | None,
    scalars: Sequence[Any],
    results: Sequence[Array],
) -> Any:
    """Fill the results. If there is an `order`, the offsets are places in that."""
    with np.errstate(all="ignore"):
        for members in _classes(np.diff(offsets)) if results[0].size else ():
            states = _states(formula, a, axis, offsets, order, members)
            if formula.is_partial:
                found = [field for state in states for field in state]
            else:
                found = finalize(formula, states, Operands((), scalars))
            for result, values in zip(results, found, strict=True):
                result[(slice(None),) * axis + (members,)] = values
    return results[0] if len(results) == 1 else tuple(results)


def _sorted(labels: Array, groups: int) -> tuple[Array, Array]:
    """Return the offsets of the groups among the sorted labels, and the order that sorts them."""
    # NumPy sorts narrow integers by radix.
    keys = labels.astype(np.min_scalar_type(groups))
    keys[(labels < 0) | (labels >= groups)] = groups
    counts = np.bincount(keys.astype(np.intp), minlength=groups)[:groups]
    return np.cumsum(np.append(0, counts)), np.argsort(keys, kind="stable")


def _new_results(request: GroupedRequest, a: Array) -> list[Array]:
    layout: Order = "K" if request.order == "K" and not request.flattens else "C"
    shape, result_dtypes = request.result_shape, request.formula.result_dtypes
    return [np.empty_like(a, dtype, layout, shape=shape) for dtype in result_dtypes]


def segments_on_host(
    request: SegmentRequest, out: None, a: Array, offsets: Array, *scalars: Any
) -> Any:
    results, offsets = _new_results(request, a), offsets.astype(np.intp)
    return _reduce_segments(request.formula, a, request.axes[0], offsets, None, scalars, results)


def groups_on_host(request: LabelRequest, out: None, a: Array, labels: Array, *scalars: Any) -> Any:
    results, (offsets, order) = _new_results(request, a), _sorted(labels.ravel(), request.groups)
    a, axis = (a.ravel(), 0) if request.flattens else (a, request.axes[0])
    return _reduce_segments(request.formula, a, axis, offsets, order, scalars, results)


def _add_up(formula: Formula, weights: Array, labels: Array, size: int) -> Any:
    """Sum the weights by label.

    NumPy's own sums are less accurate: they run in one chain, or are differences of a running sum.
    """
    result = np.empty(size, formula.result_dtypes[0])
    return _reduce_segments(formula, weights.ravel(), 0, *_sorted(labels, size), (), [result])


def bincount_on_host(request: BincountRequest, out: None, x: Array, *weights: Array) -> Any:
    x = as_elements(x, request.a.dtype)
    greatest = int(x.view(f"u{x.itemsize}").max(initial=0))
    check_bincount_range(greatest, x.dtype)
    if request.weights_sum is None:
        return np.bincount(x.astype(np.intp, copy=False), minlength=request.bins)
    length = bincount_length(greatest, x.size, request.bins)
    return _add_up(request.weights_sum, weights[0], x, length)


def histogram_on_host(
    request: HistogramRequest, out: None, x: Array, edges: Array, *others: Any
) -> Any:
    x, counted = x.ravel(), np.s_[:]
    if request.has_limits:
        *_, least, greatest = others
        counted = (least <= x) & (x <= greatest)
    x = as_elements(x[counted], compared_dtype(request.a.dtype, edges.dtype))
    if request.weights_sum is None:
        counts = np.histogram(x, edges)[0]
    else:
        labels: Array = np.searchsorted(edges, x, "right") - 1
        labels[np.isin(x, edges[-1:])] = request.bins - 1
        counts = _add_up(request.weights_sum, others[0].ravel()[counted], labels, request.bins)
    return density(counts, edges) if request.is_density else counts
