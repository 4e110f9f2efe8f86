"""A short cut for the product whose shape changes most: new rows through the same weights.

All rows that round alike share one planned product. A new shape adds only two layouts to it, and
gets the algorithm that the full planner would give it.
"""

import functools
import math
from collections.abc import Callable
from functools import partial
from types import MethodType

from cupyx_accel._backends.base import Plan, Refusal
from cupyx_accel._backends.cublaslt import algorithms
from cupyx_accel._backends.cublaslt.products import layout, most_fused
from cupyx_accel._model.arrays import ArraySpec, ScalarSpec, packed
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.requests.matmul import Epilogue, MatmulRequest


def plan_dense_layer(request: MatmulRequest) -> Plan | None:
    """Return None unless one call of cuBLASLt takes a packed `a` and a matrix to a new result."""
    a, b, bias = request.a, request.b, request.addend_array
    if request.out is not None or len(b.shape) != 2 or not a.is_c_contiguous:
        return None
    if bias is not None and len(bias.shape) > 1:
        return None
    rows = math.prod(a.shape[:-1])
    planner = _planner(
        algorithms.rounded_rows(rows), a.dtype, a.address_bits, b, request.addend,
        request.epilogue, request.dtype, request.allows_tf32, len(algorithms.keeps_nan),
    )  # fmt: skip
    return None if planner is None else planner(rows, request.result_shape)


@functools.lru_cache(maxsize=1024)
def _planner(
    rounded_rows: int,
    a_dtype: DType,
    a_address_bits: int,
    b: ArraySpec,
    addend: ArraySpec | ScalarSpec | None,
    epilogue: Epilogue,
    dtype: DType,
    allows_tf32: bool,
    verdicts: int,
) -> Callable[[int, tuple[int, ...]], Plan | None] | None:
    """`verdicts` only keys the cache, since a new one may change the answer."""
    inner, columns = b.shape
    request = MatmulRequest(
        function="matmul",
        a=packed((rounded_rows, inner), a_dtype, b.device)._replace(address_bits=a_address_bits),
        b=b,
        addend=addend,
        epilogue=epilogue,
        result_shape=(rounded_rows, columns),
        dtype=dtype,
        allows_tf32=allows_tf32,
    )
    gemm = layout(request)
    product = None if isinstance(gemm, Refusal) else most_fused(request, gemm)
    if product is None or not product.is_one_call or product.selection.untried:
        return None
    if epilogue.beta != 0 and not product.fusion.has_bias:
        return None
    problem, _, algorithm, most_bytes, _ = product.selection
    call = problem.caller(algorithm)

    def plan(rows: int, shape: tuple[int, ...]) -> Plan | None:
        layouts = problem.layouts_for_rows(rows)
        nbytes = most_bytes if rows == rounded_rows else problem.workspace_bytes(algorithm, layouts)
        if nbytes is None:
            return None
        return Plan(product.fusion.strategy, partial(MethodType, call, (shape, layouts, nbytes)))

    return plan
