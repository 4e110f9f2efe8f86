"""The `default` back end's product: CuPy's plain one, then one pass for the epilogue."""

from functools import partial

from cupyx_accel._backends.base import Plan, Runner
from cupyx_accel._backends.matmul_plans import Route, matmul_runner, route
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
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
    return Plan(path.describe("cupy.matmul"), partial(_runner, request, path))


def _runner(request: MatmulRequest, path: Route) -> Runner:
    cupy, dtype = gpu().cupy, path.written.dtype

    def multiply(product: Array, a: Array, b: Array, *epilogue: object) -> None:
        if request.is_empty:
            product.fill(0)
        else:
            cupy.matmul(a.astype(dtype, copy=False), b.astype(dtype, copy=False), out=product)

    assert request.device is not None
    return matmul_runner(request, path, calling_cupy(multiply, request.device))
