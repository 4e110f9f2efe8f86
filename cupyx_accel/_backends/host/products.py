"""A product and its epilogue in NumPy calls, by the formulas of epilogue.cu."""

import functools
import importlib
import math
from collections.abc import Callable

import numpy as np

from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.products import Epilogue, Product


@functools.cache
def _erfc() -> Callable[[Array], Array]:
    """NumPy has none. SciPy's is many times faster than Python's."""
    try:
        erfc: Callable[[Array], Array] = importlib.import_module("scipy.special").erfc
    except ImportError:
        return np.vectorize(math.erfc, otypes=[float])
    return erfc


def _activate(x: Array, activation: str) -> None:
    if activation == "relu":
        np.maximum(x, x.dtype.type(0), out=x)
    elif activation == "gelu":
        x *= _erfc()((x if x.itemsize <= 8 else x.astype(float)) * -math.sqrt(0.5)) / 2
    elif activation == "gelu_tanh":
        x /= 1 + np.exp(-math.sqrt(8 / math.pi) * x * (1 + 0.044715 * x * x))
    else:
        x /= 1 + np.exp(-x)


def plain_product(request: Product, a: Array, b: Array) -> Array:
    dtype = dtypes.arithmetic(dtypes.promote(request.a.dtype, request.b.dtype))
    return np.matmul(a.astype(dtype, copy=False), b.astype(dtype, copy=False))


def apply_epilogue(request: Product, work: Epilogue, product: Array, addend: Array) -> Array:
    """Overwrites `product` where it can."""
    dtype = dtypes.arithmetic(request.dtype)
    values = np.asarray(product, dtype)
    with np.errstate(over="ignore", invalid="ignore"):
        if work.alpha != 1:
            values *= dtype.type(work.alpha)
        if work.beta != 0:
            addend = addend.astype(dtype, copy=False)
            values += addend if work.beta == 1 else dtype.type(work.beta) * addend
        if work.activation is not None:
            _activate(values, work.activation)
    return values
