"""Scans of Dask arrays: each chunk by itself, joined by Dask's cumulative reduction."""

import dataclasses
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.array.reductions import cumreduction
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph

from cupyx_accel._dask import chunks
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.expressions import node
from cupyx_accel._model.formula import Formula
from cupyx_accel._model.operators import Result, ScanReducer, State
from cupyx_accel._model.requests.scan import FLAGS, ScanRequest


def scan_lazily(request: ScanRequest, a: Array) -> Array:
    chunks.require_known_sizes(a, request.axes, request.function)
    if request.flattens and a.size == 0:
        a = chunks.without_elements(a, (0,), a.dtype)
    elif request.flattens:
        a = a.reshape(-1)
    axis = request.result_axis
    # Dask takes each carry from the end of the chunk before, so none may be empty.
    sizes = tuple(filter(None, a.chunks[axis])) or (0,)
    if sizes != a.chunks[axis]:
        a = a.rechunk({axis: sizes})
    if len(sizes) == 1:
        return _within_chunks(request, a, **{name: getattr(request, name) for name in FLAGS})
    if request.reverse:
        return da.flip(_forwards(request, da.flip(a, axis)), axis)
    return _forwards(request, a)


def _scan_chunk(function: str, formula: Formula, chunk: Array, axis: int, **flags: bool) -> Array:
    return chunks.run_on_chunks(ScanRequest, function, formula, (axis,), [chunk], **flags)


def _within_chunks(request: ScanRequest, a: Array, **flags: bool) -> Array:
    axis, sizes = request.result_axis, list(a.chunks)
    sizes[axis] = tuple(size + flags.get("include_initial", False) for size in sizes[axis])
    scan = partial(_scan_chunk, request.function, request.formula, axis=axis, **flags)
    meta = chunks.result_meta(a, a.ndim, request.formula.element)
    return a.map_blocks(scan, chunks=tuple(sizes), meta=meta, token=request.function)


def _computed_in(formula: Formula, dtype: DType) -> Formula:
    """Return the scan of the same elements, with its state and its results in `dtype`."""
    (fold,) = formula.folds
    if dtype == fold.element:
        return formula
    fold = dataclasses.replace(fold, operands=(fold.operands[0].astype(dtype),))
    # By name, a library could only cast the input straight to `dtype`.
    operator = formula.operator if formula.inputs == (formula.element,) else None
    results = (node(Result(fold, 0), dtype),)
    return dataclasses.replace(formula, results=results, operator=operator, requested_dtype=dtype)


def _joined_by_results(request: ScanRequest, a: Array) -> Array:
    axis, dtype, reducer = request.result_axis, request.formula.element, request.reducer
    carry_dtype = reducer.carry_dtype(dtype)
    identity = np.array(reducer.identity(carry_dtype), carry_dtype)[()]
    unrounded = _computed_in(request.formula, reducer.chunk_dtype(dtype))
    scan: Any = partial(_scan_chunk, request.function, unrounded)
    scan.__name__ = request.function
    joined = cumreduction(scan, partial(_extend, reducer), identity, a, axis, carry_dtype)
    if reducer.never_falls and carry_dtype.kind == "f" and isinstance(a._meta, np.ndarray):
        joined = cumreduction(_running_maximum, np.maximum, identity, joined, axis, carry_dtype)
    return joined


def _running_maximum(chunk: Array, axis: int) -> Array:
    return np.maximum.accumulate(chunk, axis)


def _joined_by_states(request: ScanRequest, a: Array) -> Array:
    """Dask's cumulative reduction carries one array from chunk to chunk, and a state is several."""
    axis, reducer, formula = request.result_axis, request.reducer, request.formula.partial()
    scan = partial(_scan_chunk, request.function, formula, axis=axis)
    meta = chunks.result_meta(a, a.ndim, reducer.carry_dtype(formula.element))
    # The blocks of this array are states, whatever its meta says.
    states = a.map_blocks(scan, meta=meta, token=f"{request.function}-chunk")
    name, carries = (f"{request.function}-{each}{tokenize(states)}" for each in ("", "carry-"))
    carry_on, finish = partial(_carry_on, reducer, axis), partial(_finish, reducer)
    tasks: dict[Any, Any] = {}
    for index in np.ndindex(a.numblocks):
        before = (*index[:axis], index[axis] - 1, *index[axis + 1 :])
        operands = (carries, *before) if index[axis] else None, (states.name, *index)
        tasks[(carries, *index)] = carry_on, *operands
        tasks[(name, *index)] = finish, *operands
    graph = HighLevelGraph.from_collections(name, tasks, [states])
    return da.Array(graph, name, a.chunks, meta=meta)


def _carry_on(reducer: ScanReducer, axis: int, carry: State | None, states: State) -> State:
    last = tuple(field[(slice(None),) * axis + (slice(-1, None),)].copy() for field in states)
    with np.errstate(all="ignore"):
        return last if carry is None else reducer.merge(carry, last)


def _finish(reducer: ScanReducer, carry: State | None, states: State) -> Array:
    with np.errstate(all="ignore"):
        return reducer.finalize(states if carry is None else reducer.merge(carry, states), 0)[0]


def _forwards(request: ScanRequest, a: Array) -> Array:
    axis, dtype = request.result_axis, request.formula.element
    join = _joined_by_states if request.reducer.carries_state(dtype) else _joined_by_results
    meta = chunks.result_meta(a, a.ndim, dtype)
    result = join(request, a).map_blocks(chunks.cast, dtype, meta=meta)
    if not (request.exclusive or request.include_initial):
        return result

    before = (slice(None),) * axis
    start = _within_chunks(request, a[(*before, slice(1))], exclusive=True)
    rest = result if request.include_initial else result[(*before, slice(-1))]
    first, *others = a.chunks[axis]
    sizes = first + request.include_initial, *others
    return da.concatenate([start, rest], axis).rechunk({axis: sizes})


def _extend(reducer: ScanReducer, carry: Array, results: Array) -> Array:
    with np.errstate(all="ignore"):
        return reducer.extend(carry, results)
