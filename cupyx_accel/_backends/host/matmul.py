"""A product and its epilogue in NumPy calls."""

from typing import Any

import numpy as np

from cupyx_accel._backends.host.delivery import deliver
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.requests.matmul import Epilogue, MatmulRequest
from cupyx_accel._ops.activations import ACTIVATIONS


def finish_product(
    request: MatmulRequest, work: Epilogue, out: Array, product: Array, *operands: Any
) -> Any:
    """Return the result after `work`. It overwrites `product`, to spare temporaries."""
    (addend, alpha, beta), dtype = operands, dtypes.arithmetic(request.dtype)
    values = np.asarray(product, dtype)
    with np.errstate(over="ignore", invalid="ignore"):
        if work.alpha != 1:
            values *= dtype.type(alpha)
        if work.beta != 0:
            addend = addend.astype(dtype, copy=False)
            values += addend if work.beta == 1 else dtype.type(beta) * addend
        if work.activation is not None:
            ACTIVATIONS[work.activation].on_arrays(values, out=values)
    return deliver(values, request.dtype, request.result_shape, out)


def matmul_on_host(request: MatmulRequest, out: Array, a: Array, b: Array, *operands: Any) -> Any:
    dtype = dtypes.arithmetic(dtypes.promote(request.a.dtype, request.b.dtype))
    product = np.matmul(a.astype(dtype, copy=False), b.astype(dtype, copy=False))
    return finish_product(request, request.epilogue, out, product, *operands)
