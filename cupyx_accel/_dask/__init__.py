"""Requests on Dask arrays: graphs whose tasks dispatch the same formula for each chunk."""

import dataclasses
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from dask.array import array_expr_enabled
from dask.array.utils import meta_from_array

from cupyx_accel._backends.base import Runner
from cupyx_accel._dask import reductions, scans
from cupyx_accel._dask.chunks import chunk_priority
from cupyx_accel._dispatch.choice import Explanation, choose
from cupyx_accel._dispatch.operands import known_shape
from cupyx_accel._model.arrays import packed
from cupyx_accel._model.errors import UnavailableError
from cupyx_accel._model.requests.base import FormulaRequest
from cupyx_accel._model.requests.reduce import ReduceRequest
from cupyx_accel._model.requests.scan import ScanRequest
from cupyx_accel._runtime.gpu import gpu, is_device_array

_GRAPH_BUILDERS: dict[type, Callable[..., Any]] = {
    ReduceRequest: reductions.reduce_lazily,
    ScanRequest: scans.scan_lazily,
}


def lazy_runner(request: FormulaRequest) -> Runner:
    if array_expr_enabled():
        raise UnavailableError(
            "Dask arrays are not supported under array.query-planning; "
            "set it to False before dask.array is first imported"
        )
    build = partial(_GRAPH_BUILDERS[type(request)], request)
    return lambda out, *operands: build(*operands)


def explain_chunks(request: FormulaRequest, operands: Sequence[Any]) -> Explanation:
    """Return the choice that this process would make for the largest chunk."""
    lazy_runner(request)(None, *operands)  # raises what the call would
    a = operands[0]
    device = gpu().current_device() if is_device_array(meta_from_array(a)) else None
    shape = (1,) * (request.ndim - a.ndim) + known_shape(a.chunksize)
    inputs = tuple(packed(shape, array.dtype, device) for array in request.inputs)
    chunk = dataclasses.replace(request, inputs=inputs, shape=shape)
    if isinstance(chunk, ReduceRequest):
        chunk.formula = chunk.formula.partial()
    explanation = choose(chunk, chunk_priority()).explanation
    call = f"{explanation.call}, the largest of {a.npartitions} Dask chunks"
    return dataclasses.replace(explanation, call=call)
