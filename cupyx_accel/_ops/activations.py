"""The activations of a matrix product, by the formulas of activations.cuh."""

import functools
import importlib
import math
from collections.abc import Callable

import numpy as np

from cupyx_accel._model.arrays import Array
from cupyx_accel._model.expressions import Elementwise


@functools.cache
def _erfc() -> Callable[[Array], Array]:
    """NumPy has none. SciPy's is many times faster than Python's."""
    try:
        erfc: Callable[[Array], Array] = importlib.import_module("scipy.special").erfc
    except ImportError:
        return np.vectorize(math.erfc, otypes=[float])
    return erfc


def relu(x: Array, out: Array = None) -> Array:
    return np.maximum(x, x.dtype.type(0), out=out)


def gelu(x: Array, out: Array = None) -> Array:
    weight = _erfc()((x if x.itemsize <= 8 else x.astype(float)) * -math.sqrt(0.5)) / 2
    return np.multiply(x, weight, out=out, dtype=x.dtype)


def gelu_tanh(x: Array, out: Array = None) -> Array:
    return np.divide(x, 1 + np.exp(-math.sqrt(8 / math.pi) * x * (1 + 0.044715 * x * x)), out=out)


def silu(x: Array, out: Array = None) -> Array:
    return np.divide(x, 1 + np.exp(-x), out=out)


ACTIVATIONS = {
    function.__name__: Elementwise(function.__name__, function, "ops/activations.cuh")
    for function in (relu, gelu, gelu_tanh, silu)
}
