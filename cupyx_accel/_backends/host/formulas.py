"""Formulas with no reduction, and the stages of recorded values, on the host."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cupyx_accel._backends.host.reductions import reduce_on_host
from cupyx_accel._model.arrays import Array, ArraySpec
from cupyx_accel._model.requests.fused import FusedRequest, Stage, run_stages
from cupyx_accel._model.requests.map import MapRequest
from cupyx_accel._model.requests.reduce import ReduceRequest
from cupyx_accel._ops.evaluation import Operands, evaluate


def map_on_host(request: MapRequest, out: None, *operands: Any) -> Any:
    formula, shape, results = request.formula, request.shape, list[Array]()
    for values in evaluate(formula.results, Operands.split(formula, operands)):
        # Each result must have memory of its own.
        is_shared = any(np.may_share_memory(values, other) for other in (*operands, *results))
        is_new = values.shape == shape and values.flags.writeable and not is_shared
        results.append(values if is_new else np.array(np.broadcast_to(values, shape)))
    return results[0] if len(results) == 1 else tuple(results)


_RUNNERS: dict[type, Callable[..., Any]] = {
    ReduceRequest: reduce_on_host,
    MapRequest: map_on_host,
}


def fused_on_host(request: FusedRequest, out: Array, *operands: Any) -> Any:
    def run_stage(stage: Stage, inputs: Sequence[Array], scalars: Sequence[Any]) -> Any:
        specs = [ArraySpec(array.shape, array.strides, array.dtype) for array in inputs]
        return _RUNNERS[stage.kind](stage.request(request.function, specs), None, *inputs, *scalars)

    # As on the device, the arithmetic gives no warnings.
    with np.errstate(all="ignore"):
        found = run_stages(request, operands, run_stage, lambda a, shape: a.reshape(shape)[()])
    if out is None:
        return found
    out[...] = found
    return out
