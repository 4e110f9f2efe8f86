"""Scans of Dask arrays: each chunk by itself, joined by Dask's cumulative reduction."""

import dataclasses
from collections.abc import Sequence
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.array.reductions import cumreduction
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph

from cupyx_accel._dask import chunks
from cupyx_accel._dispatch.operands import check_known_sizes
from cupyx_accel._model.arrays import Array, replaced
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.expressions import node
from cupyx_accel._model.formula import Formula, FormulaBuilder
from cupyx_accel._model.operators import (
    Options,
    Reducer,
    ResolvedDtypes,
    Result,
    ScanReducer,
    State,
)
from cupyx_accel._model.requests.scan import FLAGS, ScanRequest
from cupyx_accel._ops.evaluation import Operands, finalize
from cupyx_accel._ops.extremes import MAX
from cupyx_accel._ops.recurrences import StateScan


def scan_lazily(request: ScanRequest, *operands: Any) -> Array:
    (a, *others), scalars = Operands.split(request.formula, operands)
    check_known_sizes(a, request.function, request.axes)
    if a.size == 0 and (request.flattens or others):
        a, *others = chunks.broadcast([a, *others], (0,) if request.flattens else a.shape)
    elif request.flattens:
        a = a.reshape(-1)
    axis = request.result_axis
    # Dask takes each carry from the end of the chunk before, so none may be empty.
    sizes = tuple(filter(None, a.chunks[axis])) or (0,)
    if sizes != a.chunks[axis]:
        a = a.rechunk({axis: sizes})
    arrays = [a, *(_chunked_like(a, other, request.function) for other in others)]
    if len(sizes) == 1:
        flags = {name: getattr(request, name) for name in FLAGS}
        return _within_chunks(request, Operands(arrays, scalars), **flags)
    if request.reverse:
        flipped = [da.flip(array, axis) for array in arrays]
        return da.flip(_forwards(request, Operands(flipped, scalars)), axis)
    return _forwards(request, Operands(arrays, scalars))


def _chunked_like(a: Array, other: Array, function: str) -> Array:
    """Return `other` broadcast to `a`, in the same chunks."""
    if other.chunks == a.chunks:
        return other
    for array in (a, other):
        check_known_sizes(array, function)
    pairs = zip(other.shape, a.chunks[a.ndim - other.ndim :], strict=True)
    sizes = tuple((1,) if extent == 1 else theirs for extent, theirs in pairs)
    return da.broadcast_to(other.rechunk(sizes), a.shape, a.chunks, other._meta).rechunk(a.chunks)


def _scan_chunk(
    function: str,
    formula: Formula,
    scalars: Sequence[Any],
    *arrays: Array,
    axis: int,
    **flags: bool,
) -> Array:
    values = [*arrays, *scalars]
    return chunks.run_on_chunks(ScanRequest, function, formula, (axis,), values, **flags)


def _within_chunks(request: ScanRequest, operands: Operands, **flags: bool) -> Array:
    (arrays, scalars), formula = operands, request.formula
    axis, sizes = request.result_axis, list(arrays[0].chunks)
    sizes[axis] = tuple(size + flags.get("include_initial", False) for size in sizes[axis])
    scan = partial(_scan_chunk, request.function, formula, scalars, axis=axis, **flags)
    meta = chunks.result_meta(arrays[0], len(sizes), formula.result_dtypes[0])
    return da.map_blocks(scan, *arrays, chunks=tuple(sizes), meta=meta, token=request.function)


def _computed_in(formula: Formula, dtype: DType) -> Formula:
    """Return the scan of the same elements, with its state and its results in `dtype`."""
    (fold,) = formula.folds
    if dtype == fold.element:
        return formula
    fold = dataclasses.replace(fold, operands=(fold.operands[0].astype(dtype),))
    # A library that knows the scan by name would cast the input straight to `dtype`, so the name is
    # kept only if no other cast comes first.
    operator = formula.operator if formula.inputs == (formula.element,) else None
    results = (node(Result(fold, 0), dtype),)
    return dataclasses.replace(formula, results=results, operator=operator, requested_dtype=dtype)


def _joined_by_results(request: ScanRequest, a: Array) -> Array:
    axis, dtype, reducer = request.result_axis, request.formula.element, request.reducer
    check_known_sizes(a, request.function)  # for the shapes of the carries
    carry_dtype = reducer.carry_dtype(dtype)
    identity = np.array(reducer.identity(carry_dtype), carry_dtype)[()]
    if carry_dtype.kind in "fc" and identity == 0:
        identity = -identity  # Adding 0.0 would turn a carry of -0.0 into 0.0.
    unrounded = _computed_in(request.formula, reducer.chunk_dtype(dtype))
    scan: Any = partial(_scan_along, request.function, unrounded)
    scan.__name__ = request.function
    joined = cumreduction(scan, partial(_extend, reducer), identity, a, axis, carry_dtype)
    if reducer.never_falls and carry_dtype.kind == "f":
        joined = cumreduction(_running_maximum, np.maximum, identity, joined, axis, carry_dtype)
    return joined


def _scan_along(function: str, formula: Formula, chunk: Array, axis: int) -> Array:
    return _scan_chunk(function, formula, (), chunk, axis=axis)


def _running_maximum(chunk: Array, axis: int) -> Array:
    builder, dtype = FormulaBuilder(), chunk.dtype
    highest = MAX.apply(builder.input(dtype), ResolvedDtypes(dtype, (dtype,)), Options())
    return _scan_along("cummax", builder.formula(*highest), chunk, axis)


def _joined_by_states(request: ScanRequest, operands: Operands) -> Array:
    """Scan with a graph of our own that carries states from chunk to chunk.

    Dask's cumulative reduction carries only one array, and a state may have several.
    """
    (arrays, scalars), formula, axis = operands, request.formula, request.result_axis
    a = arrays[0]
    scan = partial(_scan_chunk, request.function, formula.partial(), scalars, axis=axis)
    meta = chunks.result_meta(a, a.ndim, formula.result_dtypes[0])
    # The blocks of this array are states, whatever its meta says.
    states = da.map_blocks(scan, *arrays, meta=meta, token=f"{request.function}-chunk")
    token = tokenize(states, formula)
    name, carries = (f"{request.function}-{each}{token}" for each in ("", "carry-"))
    carry_on = partial(_carry_on, formula.folds[0].reducer, axis)
    finish = partial(_finish, formula, scalars)
    tasks: dict[Any, Any] = {}
    for index in np.ndindex(a.numblocks):
        before = replaced(index, axis, index[axis] - 1)
        both = (carries, *before) if index[axis] else None, (states.name, *index)
        tasks[(carries, *index)] = carry_on, *both
        tasks[(name, *index)] = finish, *both, *((array.name, *index) for array in arrays)
    graph = HighLevelGraph.from_collections(name, tasks, [states, *arrays])
    return da.Array(graph, name, a.chunks, meta=meta)


def _carry_on(reducer: Reducer, axis: int, carry: State | None, states: State) -> State:
    last = tuple(field[(slice(None),) * axis + (slice(-1, None),)].copy() for field in states)
    with np.errstate(all="ignore"):
        return last if carry is None else reducer.merge(carry, last)


def _finish(
    formula: Formula, scalars: Sequence[Any], carry: State | None, states: State, *arrays: Array
) -> Array:
    with np.errstate(all="ignore"):
        states = states if carry is None else formula.folds[0].reducer.merge(carry, states)
        return finalize(formula, [states], Operands(arrays, scalars), chunks.cast)[0]


def _forwards(request: ScanRequest, operands: Operands) -> Array:
    (fold,), axis, a = request.formula.folds, request.result_axis, operands.inputs[0]
    if isinstance(fold.reducer, StateScan) or request.reducer.carries_state(fold.element):
        result = _joined_by_states(request, operands)
    else:
        meta = chunks.result_meta(a, a.ndim, fold.element)
        result = _joined_by_results(request, a).map_blocks(chunks.cast, fold.element, meta=meta)
    if not (request.exclusive or request.include_initial):
        return result

    before = (slice(None),) * axis
    start = _within_chunks(request, Operands([a[(*before, slice(1))]], ()), exclusive=True)
    rest = result if request.include_initial else result[(*before, slice(-1))]
    first, *others = a.chunks[axis]
    sizes = first + request.include_initial, *others
    return da.concatenate([start, rest], axis).rechunk({axis: sizes})


def _extend(reducer: ScanReducer, carry: Array, results: Array) -> Array:
    with np.errstate(all="ignore"):
        return reducer.extend(carry, results)
