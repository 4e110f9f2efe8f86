"""Segments, groups and bins of Dask arrays: the states of each chunk, merged in a tree."""

import collections
import functools
import itertools
import math
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, TypeAlias

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph

from cupyx_accel._dask import chunks
from cupyx_accel._dask.reductions import as_states
from cupyx_accel._dispatch.operands import check_known_sizes
from cupyx_accel._dispatch.transfers import placed_on_gpu_of
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array, replaced
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.operators import State
from cupyx_accel._model.requests.groups import (
    BinRequest,
    GroupedRequest,
    HistogramRequest,
    LabelRequest,
    SegmentRequest,
)
from cupyx_accel._ops.binning import density
from cupyx_accel._ops.evaluation import Operands, finalize

States: TypeAlias = list[State]  # one for each fold
Block: TypeAlias = tuple[int, ...]


class _Graph:
    """The tasks of one result."""

    def __init__(self, request: GroupedRequest | BinRequest, *operands: Any) -> None:
        token = tokenize(request, *operands)
        # Dask names a fused task by prefixing its last key, so neither name may end in the other.
        self._name, self._parts = f"{request.function}-{token}", f"{request.function}-part-{token}"
        self._arrays = [each for each in operands if isinstance(each, da.Array)]
        self._tasks: dict[Any, Any] = {}

    def task(self, function: Callable[..., Any], *keys: Hashable) -> Hashable:
        key = self._parts, len(self._tasks)
        self._tasks[key] = function, *keys
        return key

    def tree(self, merge: Callable[[Any, Any], Any], keys: Sequence[Hashable]) -> Hashable:
        while len(keys) > 1:
            families = (keys[i : i + chunks.FAN_IN] for i in range(0, len(keys), chunks.FAN_IN))
            keys = [self.task(partial(_fold, merge), *family) for family in families]
        return keys[0]

    def finish(self, block: Block, function: Callable[..., Any], *keys: Hashable) -> None:
        self._tasks[(self._name, *block)] = function, *keys

    def array(self, sizes: Sequence[tuple[float, ...]], dtype: DType) -> Array:
        graph = HighLevelGraph.from_collections(self._name, self._tasks, self._arrays)
        meta = chunks.result_meta(self._arrays[0], len(sizes), dtype)
        return da.Array(graph, self._name, tuple(sizes), meta=meta)


def _fold(merge: Callable[[Any, Any], Any], *parts: Any) -> Any:
    return functools.reduce(merge, parts)


def _rechunked(array: Array, sizes: Sequence[tuple[int, ...]]) -> Array:
    """Return the array in chunks of these sizes. Dask's `rechunk` ignores an empty array."""
    if array.size == 0:
        return da.empty(array.shape, dtype=array.dtype, chunks=tuple(sizes))
    return array.rechunk(tuple(sizes))


def _states(
    request: GroupedRequest,
    scalars: Sequence[Any],
    origin: list[int],
    groups: int,
    chunk: Array,
    index: Array,
) -> States:
    run = chunks.for_chunks(request, formula=request.formula.partial(), groups=groups)
    with np.errstate(all="ignore"):
        found = run((chunk, placed_on_gpu_of(chunk, index), *scalars))
        return as_states(request, found, np.shape(chunk), origin)


def _merge(request: GroupedRequest, earlier: States, later: States) -> States:
    both = zip(request.formula.folds, earlier, later, strict=True)
    with np.errstate(all="ignore"):
        return [fold.reducer.merge(first, second) for fold, first, second in both]


def _result(request: GroupedRequest, scalars: Sequence[Any], states: States) -> Array:
    with np.errstate(all="ignore"):
        return finalize(request.formula, states, Operands((), scalars), chunks.cast)[0]


def groups_lazily(request: LabelRequest, a: Array, labels: Array, *scalars: Any) -> Array:
    axes, groups, starts = request.axes, request.groups, chunks.starts(a)
    labels = _rechunked(labels, [a.chunks[axis] for axis in axes])
    graph, parts = _Graph(request, a, labels, scalars), collections.defaultdict(list)
    for block in np.ndindex(a.numblocks):
        origin = chunks.origin(starts, block)
        keys = (a.name, *block), (labels.name, *(block[axis] for axis in axes))
        target = (0,) if request.flattens else replaced(block, axes[0], 0)
        parts[target].append(graph.task(partial(_states, request, scalars, origin, groups), *keys))
    for target, states in parts.items():
        merged = graph.tree(partial(_merge, request), states)
        graph.finish(target, partial(_result, request, scalars), merged)
    sizes = [(groups,)] if request.flattens else replaced(a.chunks, axes[0], (groups,))
    return graph.array(sizes, request.formula.result_dtypes[0])


def _part(axis: int, begin: int, end: int, states: States) -> States:
    index = (*[slice(None)] * axis, slice(begin, end))
    return [tuple(field[index] for field in state) for state in states]


def _ended_segments(
    request: SegmentRequest, scalars: Sequence[Any], count: int, states: States, *earlier: States
) -> Array:
    """Return the results of the `count` segments that end in a chunk.

    The first of them may have begun in an earlier chunk. `earlier` then holds that part's states.
    """
    (axis,) = request.axes
    if not earlier:
        return _result(request, scalars, _part(axis, 0, count, states))
    first = _merge(request, earlier[0], _part(axis, 0, 1, states))
    both = (_result(request, scalars, each) for each in (first, _part(axis, 1, count, states)))
    return np.concatenate(list(both), axis)


def segments_lazily(request: SegmentRequest, a: Array, offsets: Array, *scalars: Any) -> Array:
    """Reduce segments. Those that end in the same input chunk share a chunk of the result."""
    (axis,), starts, offsets = request.axes, chunks.starts(a), offsets.astype(np.intp)
    check_known_sizes(a, request.function, request.axes)
    # Segments `ended[i]` to `ended[i + 1]` end in chunk i. It may also hold a part of the next.
    ended = [0, *np.searchsorted(offsets[1:], starts[axis][1:], "right").tolist()]
    owners = [i for i, (low, high) in enumerate(itertools.pairwise(ended)) if low < high] or [0]
    graph = _Graph(request, a, offsets, scalars)
    for line in np.ndindex(replaced(a.numblocks, axis, 1)):
        open_parts: list[Hashable] = []
        done = 0
        for i in range(owners[-1] + 1):
            block, count = replaced(line, axis, i), ended[i + 1] - ended[i]
            origin = chunks.origin(starts, block)
            local = (offsets[ended[i] : ended[i + 1] + 2] - origin[axis]).clip(0, a.chunks[axis][i])
            find = partial(_states, request, scalars, origin, len(local) - 1, index=local)
            states = graph.task(find, (a.name, *block))
            if i == owners[done]:
                earlier = [graph.tree(partial(_merge, request), open_parts)] if open_parts else []
                finish = partial(_ended_segments, request, scalars, count)
                graph.finish(replaced(line, axis, done), finish, states, *earlier)
                open_parts, done = [], done + 1
            if len(local) > count + 1 and local[-2] < local[-1]:
                open_parts.append(graph.task(partial(_part, axis, count, count + 1), states))
    sizes = tuple(ended[i + 1] - ended[i] for i in owners)
    return graph.array(replaced(a.chunks, axis, sizes), request.formula.result_dtypes[0])


def _counts(request: BinRequest, scalars: Sequence[Any], x: Array, *others: Array) -> Array:
    """Return the bins of one chunk. Sums of weights stay unrounded until all are added."""
    values = x, *(placed_on_gpu_of(x, each) for each in others), *scalars
    weights_sum = request.weights_sum and request.weights_sum.partial()
    fields: dict[str, Any] = {"bins": request.bins, "weights_sum": weights_sum}
    return chunks.run_on_chunks(
        type(request), request.function, request.formula, request.axes, values, **fields
    )


def _add_counts(first: Array, second: Array) -> Array:
    """Add the counts of two chunks, which for `bincount` may differ in length."""
    short, long = sorted((first, second), key=len)
    return np.concatenate([long[: len(short)] + short, long[len(short) :]])


def bins_lazily(request: BinRequest, *operands: Any) -> Array:
    (x, *others), scalars = Operands.split(request.formula, operands)
    weights = [_rechunked(others.pop(), x.chunks)] if request.weights_sum else []
    graph = _Graph(request, x, *others, *weights, scalars)
    parts = []
    for block in np.ndindex(x.numblocks):
        keys = [(edges.name, 0) for edges in others] + [(each.name, *block) for each in weights]
        parts.append(graph.task(partial(_counts, request, scalars), (x.name, *block), *keys))
    dtype = request.weights_sum.result_dtypes[0] if request.weights_sum else dtypes.INTP
    graph.finish((0,), partial(chunks.cast, dtype=dtype), graph.tree(_add_counts, parts))
    if not isinstance(request, HistogramRequest):
        return graph.array([(math.nan,)], dtype)
    counts = graph.array([(request.bins,)], dtype)
    if not request.is_density:
        return counts
    meta = chunks.result_meta(x, 1, dtypes.promote(dtype, dtypes.FLOAT64))
    return da.blockwise(_density, "i", counts, "i", others[0], "j", concatenate=True, meta=meta)


def _density(counts: Array, edges: Array) -> Array:
    return density(counts, placed_on_gpu_of(counts, edges))
