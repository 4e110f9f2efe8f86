"""Scans of Dask arrays: each chunk by itself, joined by Dask's cumulative reduction."""

from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.array.reductions import cumreduction

from cupyx_accel._api.dask_arrays import Eager, stand_ins
from cupyx_accel._api.reduce_call import reduce
from cupyx_accel._dispatch.planning import request_of
from cupyx_accel._dispatch.priority import current_priority
from cupyx_accel._model import dtypes, formulas
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.requests import Scan


def scan_lazily(
    scan: Eager,
    function: str,
    a: Array,
    axis: Any,
    dtype: Any,
    out: Any,
    reverse: Any,
    exclusive: Any,
    include_initial: Any,
) -> Any:
    stand_ins.refuse_out(out)
    flags = reverse, exclusive, include_initial
    request: Scan = request_of(scan, function, stand_ins.stand_in(a), axis, dtype, None, *flags)
    stand_ins.require_known_sizes(a, request.axes, function)
    if current_priority().rehearsal:
        return stand_ins.explain_chunks(request, a)

    if request.flattens and a.size == 0:
        # Dask's reshape would make an empty array of NumPy's, whatever the chunks were.
        a = da.from_array(stand_ins.result_meta(a, 1, a.dtype), -1, asarray=False, name=False)
    elif request.flattens:
        a = a.reshape(-1)
    axis = request.result_axis
    # Dask takes each carry from the end of the chunk before, so none may be empty.
    sizes = tuple(filter(None, a.chunks[axis])) or (0,)
    if sizes != a.chunks[axis]:
        a = a.rechunk({axis: sizes})
    if len(sizes) == 1:
        return _within_chunks(scan, request, a, *flags)
    if request.reverse:
        return da.flip(_forwards(scan, request, da.flip(a, axis)), axis)
    return _forwards(scan, request, a)


def _within_chunks(
    scan: Eager, request: Scan, a: Array, reverse: bool, exclusive: bool, include_initial: bool
) -> Array:
    axis, dtype = request.result_axis, request.result_dtypes[0]
    chunks = list(a.chunks)
    chunks[axis] = tuple(size + bool(include_initial) for size in chunks[axis])
    run = partial(
        scan, request.function, axis=axis, dtype=request.requested_dtype,
        reverse=reverse, exclusive=exclusive, include_initial=include_initial,
    )  # fmt: skip
    meta = stand_ins.result_meta(a, a.ndim, dtype)
    return a.map_blocks(run, chunks=tuple(chunks), meta=meta, token=request.function)


def _forwards(scan: Eager, request: Scan, a: Array) -> Array:
    axis, dtype, name = request.result_axis, request.result_dtypes[0], request.operator.name
    # Carries are kept in double precision, so that many chunks are as exact as few.
    carry_dtype = dtype if name in ("min", "max") else dtypes.wide(dtype)
    # A carry comes from a chunk's last result. Rounded, a sum's could cancel and a product's could
    # overflow; a logarithm's does neither, and is several times slower to find in float64.
    working = dtypes.arithmetic(dtype) if name == "logsumexp" else carry_dtype
    identity = np.array(formulas.identity(name, dtype), carry_dtype)[()]
    scan_chunk: Any = partial(_scan_chunk, scan, request.function, working)
    scan_chunk.__name__ = request.function
    joined = cumreduction(scan_chunk, partial(_join, name), identity, a, axis, carry_dtype)
    result = joined.map_blocks(_rounded, dtype, meta=stand_ins.result_meta(a, a.ndim, dtype))
    if not (request.exclusive or request.include_initial):
        return result

    before = (slice(None),) * axis
    start = _within_chunks(scan, request, a[(*before, slice(1))], False, True, False)
    rest = result if request.include_initial else result[(*before, slice(-1))]
    first, *others = a.chunks[axis]
    sizes = first + request.include_initial, *others
    return da.concatenate([start, rest], axis).rechunk({axis: sizes})


def _scan_chunk(scan: Eager, function: str, working: DType, chunk: Array, axis: int) -> Array:
    return scan(function, chunk, axis, working)


def _join(operator: str, carry: Array, values: Array) -> Array:
    ufunc = formulas.UFUNCS[operator]
    if ufunc is np.logaddexp and carry.dtype.kind == "c":  # which it does not take
        return reduce(operator, np.stack(np.broadcast_arrays(carry, values)), 0)
    with np.errstate(all="ignore"):
        return ufunc(carry, values)


def _rounded(chunk: Array, target: DType) -> Array:
    with np.errstate(over="ignore"):
        return chunk.astype(target, copy=False)
