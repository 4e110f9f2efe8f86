"""The `numpy` back end: host arrays, with the accuracy of the kernels."""

from functools import partial
from typing import Any

import numpy as np

from cupyx_accel._backends.base import Backend, Plan, Runner
from cupyx_accel._backends.host.reductions import reduce
from cupyx_accel._backends.host.scans import scan
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.requests import Reduction, Scan


class Numpy(Backend):
    name = "numpy"
    serves = (Reduction, Scan)
    on_host = True

    def probe(self) -> str:
        return f"NumPy {np.__version__}"

    def plan(self, request: Reduction | Scan) -> Plan:
        return Plan("NumPy, accumulating in float64 or wider", partial(_runner, request))


def _deliver(values: Array, dtype: DType, shape: tuple[int, ...], out: Array | None) -> Any:
    result = np.asarray(values).astype(dtype, copy=False).reshape(shape)
    if out is None:
        return result[()] if result.ndim == 0 else result
    np.copyto(out, result, casting="unsafe")
    return out


def _runner(request: Reduction | Scan) -> Runner:
    shape = request.result_shape

    def run(a: Array, out: Array, where: Array = None, companion: Array = None) -> Any:
        found = (
            scan(request, a) if isinstance(request, Scan) else reduce(request, a, where, companion)
        )
        if len(request.result_dtypes) == 1:
            return _deliver(found, request.result_dtypes[0], shape, out)
        pairs = zip(found, request.result_dtypes, strict=True)
        return tuple(_deliver(values, dtype, shape, None) for values, dtype in pairs)

    return run
