"""A reduction on the host: the whole array is one chunk."""

from typing import Any

import numpy as np

from cupyx_accel._backends.host.delivery import deliver
from cupyx_accel._model.arrays import Array, kept_shape
from cupyx_accel._model.requests.reduce import ReduceRequest
from cupyx_accel._model.warn import warn_caller
from cupyx_accel._ops.evaluation import Operands, chunk_of, finalize, warnings_of


def reduce_on_host(request: ReduceRequest, out: Array, *values: Any) -> Any:
    formula, shape = request.formula, request.result_shape
    operands = Operands.split(formula, values)
    states = [
        fold.reducer.partial(chunk_of(fold, operands, request.shape, request.axes))
        for fold in formula.folds
    ]
    if formula.is_partial:
        kept = kept_shape(request.shape, request.axes)
        results = [np.broadcast_to(field, kept) for state in states for field in state]
    else:
        for message in warnings_of(formula, states, operands):
            warn_caller(message, RuntimeWarning)
        results = finalize(formula, states, operands)
    delivered = [
        deliver(result, dtype, shape, out)
        for result, dtype in zip(results, formula.result_dtypes, strict=True)
    ]
    return delivered[0] if len(delivered) == 1 else tuple(delivered)
