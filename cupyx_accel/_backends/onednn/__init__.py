"""The system's oneDNN 3, for float32 products on the host."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from cupyx_accel._backends.base import Backend, Plan, Refusal, Runner
from cupyx_accel._backends.host.delivery import deliver
from cupyx_accel._backends.host.products import apply_epilogue, plain_product
from cupyx_accel._backends.onednn import binding
from cupyx_accel._backends.product_runners import blas_layout, divide_epilogue
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.products import Epilogue, Product


class OneDnn(Backend):
    name = "onednn"
    serves = (Product,)
    on_host = True

    def probe(self) -> str:
        return binding.version()

    def plan(self, request: Product) -> Plan | Refusal:
        gemm = blas_layout(request, lambda dtype: dtype == dtypes.FLOAT32)
        if isinstance(gemm, Refusal):
            return gemm
        fused, remaining = divide_epilogue(request, gemm)
        new_matmul = partial(binding.Matmul, gemm, fused.beta != 0, fused.activation)
        try:
            new_matmul()
        except binding.UnimplementedError:
            return Refusal("it has no implementation for these shapes and strides")
        strategy = f"a oneDNN matmul with {fused} fused"
        strategy += "" if remaining.is_empty else f", then NumPy for {remaining}"
        return Plan(strategy, partial(_runner, request, remaining, new_matmul))


def _runner(request: Product, remaining: Epilogue, new_matmul: Callable[[], Any]) -> Runner:
    local, shape = threading.local(), request.result_shape
    fuses_gelu = request.epilogue.activation == "gelu" and remaining.is_empty

    def run(a: Array, b: Array, addend: Array, out: Array) -> Any:
        if not hasattr(local, "matmul"):
            local.matmul = new_matmul()
        product = np.empty(shape, np.float32)
        bias = 0 if addend is None else addend.ctypes.data
        local.matmul(a.ctypes.data, b.ctypes.data, bias, product.ctypes.data)
        work = remaining
        if fuses_gelu and np.isnan(product.max()):
            # Its AVX-512 GELU turns inf into NaN, which only NumPy can tell from a true one.
            product, work = plain_product(request, a, b), request.epilogue
        return deliver(apply_epilogue(request, work, product, addend), request.dtype, shape, out)

    return run
