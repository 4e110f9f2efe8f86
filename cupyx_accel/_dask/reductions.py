"""Reductions of Dask arrays: the states of each chunk, merged by Dask's tree reduction."""

import functools
from collections.abc import Sequence
from functools import partial
from typing import Any, TypeAlias

import dask.array as da
import numpy as np
from dask.core import flatten

from cupyx_accel._dask import chunks
from cupyx_accel._dispatch.operands import as_array, check_known_sizes
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.operators import State
from cupyx_accel._model.requests.base import FormulaRequest
from cupyx_accel._model.requests.reduce import ReduceRequest
from cupyx_accel._ops.evaluation import Operands, finalize

# A chunk has one state for each fold. It has None if it is empty along the axes and some fold has
# neither an identity nor `initial`.
States: TypeAlias = list[State] | None


class _Block:
    """A wrapper for states, which Dask would otherwise take for a nested list of blocks."""

    def __init__(self, states: States) -> None:
        self.states = states


def reduce_lazily(request: ReduceRequest, *operands: Any) -> Any:
    arrays, scalars = Operands.split(request.formula, operands)
    if len(arrays) > 1:
        check_known_sizes(arrays[0], "an array beside it")
        arrays = chunks.broadcast(arrays, request.shape)
    a, function, axes = arrays[0], request.function, request.axes
    if request.formula.uses_position:
        check_known_sizes(a, function, axes)

    sizes = [(1,) * len(each) if axis in axes else each for axis, each in enumerate(a.chunks)]
    # The blocks of this array are states, so its meta means nothing and need not be on a GPU.
    blocks = da.map_blocks(
        partial(_states_of_chunk, request, scalars, chunks.starts(a)), *arrays,
        chunks=tuple(sizes), meta=np.empty((0,) * a.ndim), token=f"{function}-chunk",
    )  # fmt: skip
    ndim = len(request.result_axes)
    metas = [chunks.result_meta(a, ndim, dtype) for dtype in request.formula.result_dtypes]
    result = da.reduction(
        blocks, chunks.unchanged, partial(_finish, request, scalars), axes, request.keepdims,
        metas[0].dtype, combine=partial(_merge, request), name=function, concatenate=False,
        meta=metas[0],
    )  # fmt: skip
    return chunks.unzipped(result, metas)


def _states_of_chunk(
    request: ReduceRequest,
    scalars: Sequence[Any],
    starts: list[tuple[int, ...]],
    *arrays: Array,
    block_id: tuple[int, ...] = (),
) -> _Block:
    formula, axes, shape = request.formula, request.axes, np.shape(arrays[0])
    has_start = all(fold.reducer.has_identity or fold.initial for fold in formula.folds)
    if not has_start and any(shape[axis] == 0 for axis in axes):
        return _Block(None)
    run = chunks.for_chunks(request, formula=formula.partial(), keepdims=True)
    with np.errstate(all="ignore"):
        found = run((*arrays, *scalars))
    return _Block(as_states(request, found, shape, chunks.origin(starts, block_id)))


def as_states(
    request: FormulaRequest, found: Any, shape: tuple[int, ...], origin: list[int]
) -> list[State]:
    """Return each fold's state, from what the partial formula found in the chunk at `origin`."""
    fields, states = iter(found if isinstance(found, tuple) else [found]), []
    for fold in request.formula.folds:
        state = [next(fields) for _ in fold.reducer.state_dtypes(fold.element)]
        if fold.reducer.yields_index:
            state[-1] = _whole_position(state[-1], request, shape, origin)
        states.append(tuple(state))
    return states


def _whole_position(
    local: Array, request: FormulaRequest, shape: tuple[int, ...], origin: list[int]
) -> Array:
    """Convert positions within a chunk to positions within the whole array, and keep -1 as is."""
    position, rest, stride = np.zeros_like(local), local, 1
    for axis in reversed(request.axes):
        position = position + (rest % shape[axis] + origin[axis]) * stride
        rest, stride = rest // shape[axis], stride * request.shape[axis]
    return np.where(local < 0, -1, position)


def _merge(request: ReduceRequest, nested: Any, axis: Any, keepdims: bool) -> _Block:
    parts = [block.states for block in flatten([nested]) if block.states is not None]
    if not parts:
        return _Block(None)
    by_fold = zip(request.formula.folds, zip(*parts, strict=True), strict=True)
    with np.errstate(all="ignore"):
        return _Block([functools.reduce(fold.reducer.merge, states) for fold, states in by_fold])


def _finish(
    request: ReduceRequest,
    scalars: Sequence[Any],
    nested: Any,
    axis: tuple[int, ...],
    keepdims: bool,
) -> Any:
    formula, states = request.formula, _merge(request, nested, axis, keepdims).states
    if states is None:
        raise ValueError(f"a is empty along the axes, and {request.function} has no identity")
    for fold, state in zip(formula.folds, states, strict=True):
        if fold.reducer.yields_index and fold.reducer.skips_nan and (state[-1] < 0).any():
            raise ValueError("All-NaN slice encountered")
    with np.errstate(all="ignore"):
        found = finalize(formula, states, Operands((), scalars), chunks.cast)
    arrays = (as_array(values, "a") for values in found)
    results = [(array if keepdims else array.squeeze(axis))[()] for array in arrays]
    return results[0] if len(results) == 1 else tuple(results)
