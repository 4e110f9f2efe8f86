"""Reductions of Dask arrays: a summary of each chunk, merged by Dask's tree reduction."""

import itertools
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.core import flatten

from cupyx_accel._api import operands
from cupyx_accel._api.dask_arrays import Eager, is_dask_array, stand_ins
from cupyx_accel._api.dask_arrays.summaries import Chunk, Fields, Summary, summary_for
from cupyx_accel._dispatch.planning import request_of
from cupyx_accel._dispatch.priority import current_priority
from cupyx_accel._model.arrays import Array, ArraySpec
from cupyx_accel._model.requests import Reduction, SideOperand
from cupyx_accel._runtime.gpu import is_device_array


def reduce_lazily(
    reduce: Eager,
    function: str,
    a: Array,
    axis: Any,
    dtype: Any,
    out: Any,
    keepdims: Any,
    initial: Any,
    where: Any,
    companion: Any,
    ddof: Any,
    signed: bool,
) -> Any:
    stand_ins.refuse_out(out)
    if is_dask_array(initial):
        raise TypeError("initial must be a scalar on the host, not a Dask array")
    stand_in = stand_ins.stand_in
    request: Reduction = request_of(
        reduce, function, stand_in(a), axis, dtype, None, keepdims, initial,
        stand_in(where), stand_in(companion), ddof, signed,
    )  # fmt: skip

    sides = [_side(where, request.where), _side(companion, request.companion)]
    if lazy_sides := [side for side in sides if is_dask_array(side)]:
        stand_ins.require_known_sizes(a, tuple(range(a.ndim)), "an array beside it")
        a, *aligned = da.broadcast_arrays(a, *lazy_sides)
        sides = [aligned.pop(0) if is_dask_array(side) else side for side in sides]
    if request.operator.yields_index:
        stand_ins.require_known_sizes(a, request.axes, function)
    if current_priority().rehearsal:
        return stand_ins.explain_chunks(request, a)
    return _tree(summary_for(request, reduce), a, sides)


def _side(value: Any, checked: SideOperand) -> Any:
    """A Dask array for any array, and otherwise a constant or None."""
    if is_dask_array(value):
        return value
    if is_device_array(value):
        return da.from_array(value, chunks=-1, asarray=False, name=False)
    if isinstance(checked, ArraySpec):
        return da.from_array(np.asarray(value, checked.dtype), chunks=-1)
    return checked


def _tree(summary: Summary, a: Array, sides: list[Any]) -> Any:
    request = summary.request
    starts = [(0, *itertools.accumulate(sizes)) for sizes in a.chunks]
    chunks = [(1,) * len(c) if axis in request.axes else c for axis, c in enumerate(a.chunks)]
    # The blocks of this array are summaries, so its meta means nothing and need not be on a GPU.
    summaries = da.map_blocks(
        partial(_summarise, summary, starts), a, *sides,
        chunks=tuple(chunks), meta=np.empty((0,) * a.ndim), token=f"{request.function}-chunk",
    )  # fmt: skip
    metas = [stand_ins.result_meta(a, len(request.result_axes), t) for t in request.result_dtypes]
    result = da.reduction(
        summaries, _unchanged, partial(_finish, summary), request.axes, request.keepdims,
        metas[0].dtype, combine=partial(_merge, summary), name=request.function,
        concatenate=False, meta=metas[0],
    )  # fmt: skip
    if len(metas) == 1:
        return result
    return tuple(result.map_blocks(_pick, index, meta=meta) for index, meta in enumerate(metas))


def _summarise(
    summary: Summary,
    starts: list[tuple[int, ...]],
    values: Array,
    where: Any,
    companion: Any,
    block_id: tuple[int, ...] = (),
) -> Fields | None:
    """None for a chunk that is empty along the axes, if nothing can stand for that."""
    values, request = operands.as_array(values, "a"), summary.request
    has_start = request.operator.has_identity or request.initial is not None
    if not has_start and any(values.shape[axis] == 0 for axis in request.axes):
        return None
    origin = tuple(starts[axis][block] for axis, block in enumerate(block_id))
    with np.errstate(all="ignore"):
        return summary.of(Chunk(values, True if where is None else where, companion, origin))


def _unchanged(fields: Any, axis: Any, keepdims: bool) -> Any:
    return fields


def _merge(summary: Summary, nested: Any, axis: Any, keepdims: bool) -> Fields | None:
    parts = [part for part in flatten([nested]) if part is not None]
    if len(parts) < 2:
        return parts[0] if parts else None
    with np.errstate(all="ignore"):
        return summary.merged(*map(np.stack, zip(*parts, strict=True)))


def _finish(summary: Summary, nested: Any, axis: tuple[int, ...], keepdims: bool) -> Any:
    request, fields = summary.request, _merge(summary, nested, axis, keepdims)
    if fields is None:
        raise ValueError(f"a is empty along the axes, and {request.function} has no identity")
    results = []
    with np.errstate(all="ignore"):
        for values, dtype in zip(summary.results(*fields), request.result_dtypes, strict=True):
            result = operands.as_array(values, "a").astype(dtype, copy=False)
            results.append((result if keepdims else result.squeeze(axis))[()])
    return results[0] if len(results) == 1 else tuple(results)


def _pick(pair: Fields, index: int) -> Array:
    return pair[index]
