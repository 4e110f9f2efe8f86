"""The `numpy` back end: host arrays, with the accuracy of the kernels."""

from functools import partial
from typing import Any

import numpy as np

from cupyx_accel._backends.base import Backend, Plan, Runner
from cupyx_accel._backends.host.delivery import deliver
from cupyx_accel._backends.host.products import apply_epilogue, plain_product
from cupyx_accel._backends.host.reductions import reduce_on_host
from cupyx_accel._backends.host.scans import scan_on_host
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.products import Product
from cupyx_accel._model.requests import Reduction, Scan


class Numpy(Backend):
    name = "numpy"
    serves = (Reduction, Scan, Product)
    on_host = True

    def probe(self) -> str:
        return f"NumPy {np.__version__}"

    def plan(self, request: Reduction | Scan | Product) -> Plan:
        if isinstance(request, Product):
            return Plan(f"numpy.matmul, then {request.epilogue}", partial(_product_runner, request))
        return Plan("NumPy, accumulating in float64 or wider", partial(_runner, request))


def _product_runner(request: Product) -> Runner:
    def run(a: Array, b: Array, addend: Array, out: Array) -> Any:
        values = apply_epilogue(request, request.epilogue, plain_product(request, a, b), addend)
        return deliver(values, request.dtype, request.result_shape, out)

    return run


def _runner(request: Reduction | Scan) -> Runner:
    shape = request.result_shape

    def run(a: Array, out: Array, where: Array = None, companion: Array = None) -> Any:
        if isinstance(request, Scan):
            found = scan_on_host(request, a)
        else:
            found = reduce_on_host(request, a, where, companion)
        if len(request.result_dtypes) == 1:
            return deliver(found, request.result_dtypes[0], shape, out)
        pairs = zip(found, request.result_dtypes, strict=True)
        return tuple(deliver(values, dtype, shape, None) for values, dtype in pairs)

    return run
