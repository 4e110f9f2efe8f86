"""Requests on Dask arrays: graphs whose tasks dispatch the same formula for each chunk."""

import dataclasses
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from dask.array import array_expr_enabled
from dask.array.utils import meta_from_array

from cupyx_accel._backends.base import Runner
from cupyx_accel._dask import formulas, groups, order, windows
from cupyx_accel._dask.chunks import chunk_priority
from cupyx_accel._dispatch.choice import Explanation, choose
from cupyx_accel._dispatch.operands import known_shape
from cupyx_accel._dispatch.plans import adapted
from cupyx_accel._model.arrays import packed
from cupyx_accel._model.errors import UnavailableError
from cupyx_accel._model.requests.base import FormulaRequest
from cupyx_accel._model.requests.fused import FusedRequest
from cupyx_accel._model.requests.groups import (
    BincountRequest,
    HistogramRequest,
    LabelRequest,
    SegmentRequest,
)
from cupyx_accel._model.requests.order import QuantileRequest, TopKRequest
from cupyx_accel._model.requests.reduce import ReduceRequest
from cupyx_accel._model.requests.window import WindowRequest
from cupyx_accel._runtime.gpu import gpu, is_device_array

_GRAPH_BUILDERS: dict[type, Callable[..., Any]] = {
    **formulas.STAGE_BUILDERS,
    FusedRequest: formulas.fuse_lazily,
    QuantileRequest: order.quantiles_lazily,
    TopKRequest: order.top_k_lazily,
    SegmentRequest: groups.segments_lazily,
    LabelRequest: groups.groups_lazily,
    BincountRequest: groups.bins_lazily,
    HistogramRequest: groups.bins_lazily,
    WindowRequest: windows.move_lazily,
}


def lazy_runner(request: FormulaRequest | FusedRequest) -> Runner:
    if array_expr_enabled():
        raise UnavailableError(
            "Dask arrays are not supported under array.query-planning; "
            "set it to False before dask.array is first imported"
        )
    build = partial(_GRAPH_BUILDERS[type(request)], request)
    return lambda out, *operands: build(*operands)


def explain_chunks(request: FormulaRequest | FusedRequest, operands: Sequence[Any]) -> Explanation:
    """Return the choice that this process would make for the largest chunk.

    For a fused request, only the first stage is explained.
    """
    adapted(lazy_runner(request), request)(None, *operands)  # raises what the call would
    a = max(operands[: len(request.inputs)], key=lambda array: array.ndim)
    if isinstance(request, FusedRequest):
        stage = request.stages[0]
        request = stage.request(request.function, [request.inputs[i] for i, _ in stage.inputs])
    elif isinstance(request, QuantileRequest):
        a = order.with_whole_slices(request, a)
    assert isinstance(request, FormulaRequest)
    device = gpu().current_device() if is_device_array(meta_from_array(a)) else None
    shape = ((1,) * request.ndim + known_shape(a.chunksize))[a.ndim :]
    inputs = tuple(packed(shape, array.dtype, device) for array in request.inputs)
    chunk = dataclasses.replace(request, inputs=inputs, shape=shape)
    if isinstance(chunk, ReduceRequest):
        chunk.formula = chunk.formula.partial()
    explanation = choose(chunk, chunk_priority()).explanation
    call = f"{explanation.call}, the largest of {a.npartitions} Dask chunks"
    return dataclasses.replace(explanation, call=call)
