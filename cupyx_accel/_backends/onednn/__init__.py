"""The system's oneDNN 3, for float32 products on the host."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import numpy as np

from cupyx_accel._backends.base import Backend, Plan, Planners, Refusal, Runner
from cupyx_accel._backends.host.matmul import finish_product, matmul_on_host
from cupyx_accel._backends.matmul_plans import blas_layout, divide_epilogue
from cupyx_accel._backends.onednn import binding
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.requests.matmul import Epilogue, MatmulRequest


def _plan_matmul(request: MatmulRequest) -> Plan | Refusal:
    gemm = blas_layout(request, lambda dtype: dtype == dtypes.FLOAT32)
    if isinstance(gemm, Refusal):
        return gemm
    if binding.is_inherited():
        return Refusal("its threads did not survive the fork of this process")
    fused, remaining = divide_epilogue(request, gemm)
    new_matmul = partial(binding.Matmul, gemm, fused.beta != 0, fused.activation)
    try:
        new_matmul()
    except binding.NotSupportedError:
        return Refusal("it has no implementation for these shapes and strides")
    strategy = f"a oneDNN matmul with {fused} fused"
    strategy += "" if remaining.is_empty else f", then NumPy for {remaining}"
    return Plan(strategy, partial(_runner, request, remaining, new_matmul))


def _runner(request: MatmulRequest, remaining: Epilogue, new_matmul: Callable[[], Any]) -> Runner:
    local, shape = threading.local(), request.result_shape
    has_array_addend = request.addend_array is not None
    fuses_gelu = request.epilogue.activation == "gelu" and remaining.is_empty

    def run(out: Array, a: Array, b: Array, addend: Any, alpha: Any, beta: Any) -> Any:
        if binding.is_inherited():
            return matmul_on_host(request, out, a, b, addend, alpha, beta)
        # The primitive is taken out while in use, since a signal handler may re-enter.
        matmul = vars(local).pop("matmul", None) or new_matmul()
        product = np.empty(shape, np.float32)
        bias = addend.ctypes.data if has_array_addend else 0
        matmul(a.ctypes.data, b.ctypes.data, bias, product.ctypes.data)
        local.matmul = matmul
        if fuses_gelu and np.isnan(product.max()):
            # oneDNN's AVX-512 GELU turns inf into NaN, which only NumPy can tell from a true one.
            return matmul_on_host(request, out, a, b, addend, alpha, beta)
        return finish_product(request, remaining, out, product, addend, alpha, beta)

    return run


class OneDnn(Backend):
    name = "onednn"
    planners: ClassVar[Planners] = {MatmulRequest: _plan_matmul}
    on_host = True

    def probe(self) -> str:
        return binding.version()
