"""The `default` back end's product: CuPy's plain one, then one pass for the epilogue."""

from functools import partial

from cupyx_accel._backends.base import Plan
from cupyx_accel._backends.matmul_plans import Multiply, matmul_plan, route
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.requests.matmul import MatmulRequest
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._runtime.library_calls import calling_cupy


def plan_plain_matmul(request: MatmulRequest) -> Plan:
    dtype = dtypes.promote(request.a.dtype, request.b.dtype)
    # CuPy rounds a float16 product at once, which would overflow before a factor scaled it down.
    stays_narrow = dtype == request.dtype and request.epilogue.alpha == 1
    if dtypes.is_bfloat16(dtype) or not stays_narrow:
        dtype = dtypes.arithmetic(dtype)
    path = route(request, request.epilogue, dtype)
    assert request.device is not None
    prepare = partial(_multiplier, dtype, request.device)
    return matmul_plan(request, path, "cupy.matmul", prepare, request.is_empty)


def _multiplier(dtype: DType, device: int) -> Multiply:
    cupy = gpu().cupy

    def multiply(product: Array, is_empty: bool, a: Array, b: Array, *epilogue: object) -> None:
        if is_empty:
            product.fill(0)
        else:
            cupy.matmul(a.astype(dtype, copy=False), b.astype(dtype, copy=False), out=product)

    run = calling_cupy(multiply, device)
    return lambda is_empty, product, *operands: run(product, is_empty, *operands)
