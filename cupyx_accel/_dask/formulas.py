"""Formulas with no reduction, and the stages of recorded values, on Dask arrays."""

from collections.abc import Callable, Sequence
from typing import Any

import dask.array as da

from cupyx_accel._dask import chunks
from cupyx_accel._dask.reductions import reduce_lazily
from cupyx_accel._dask.scans import scan_lazily
from cupyx_accel._dispatch.operands import describe, fingerprint
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.requests.fused import FusedRequest, Stage, run_stages
from cupyx_accel._model.requests.map import MapRequest
from cupyx_accel._model.requests.reduce import ReduceRequest
from cupyx_accel._model.requests.scan import ScanRequest
from cupyx_accel._ops.evaluation import Operands


def map_lazily(request: MapRequest, *operands: Any) -> Any:
    arrays, scalars = Operands.split(request.formula, operands)
    metas = [chunks.result_meta(arrays[0], request.ndim, t) for t in request.formula.result_dtypes]
    task = chunks.task(request, scalars)
    blocks = da.map_blocks(task, *arrays, meta=metas[0], token=request.function)
    return chunks.unzipped(blocks, metas)


STAGE_BUILDERS: dict[type, Callable[..., Any]] = {
    ReduceRequest: reduce_lazily,
    ScanRequest: scan_lazily,
    MapRequest: map_lazily,
}


def _with_unit_axes(array: Array, shape: tuple[int, ...]) -> Array:
    if array.shape == shape:
        return array
    squeezed = array[tuple(0 if extent == 1 else slice(None) for extent in array.shape)]
    return squeezed[tuple(None if extent == 1 else slice(None) for extent in shape)]


def fuse_lazily(request: FusedRequest, *operands: Any) -> Any:
    def build(stage: Stage, inputs: Sequence[Array], scalars: Sequence[Any]) -> Any:
        whole = chunks.broadcast(inputs, stage.shape)
        specs = [describe(fingerprint(array), "an array") for array in whole]
        return STAGE_BUILDERS[stage.kind](stage.request(request.function, specs), *whole, *scalars)

    return run_stages(request, operands, build, _with_unit_axes)
