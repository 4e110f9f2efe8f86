"""Floating numbers as `(mantissa, exponent)`, so that their products never leave the range.

All but `product` take CuPy arrays too.
"""

import numpy as np

from cupyx_accel._model.arrays import Array
from cupyx_accel._model.operators import State

# So many mantissas multiply within the range of float64.
_MAX_FACTORS = 512
# Takes any mantissa out of any range, and fits the C int of `ldexp`.
_MAX_EXPONENT = 2**20


def scaled(values: Array, exponent: Array) -> Array:
    """Return `values * 2**exponent`."""
    exponent = np.maximum(np.minimum(exponent, _MAX_EXPONENT), -_MAX_EXPONENT).astype(np.int32)
    if values.dtype.kind != "c":
        return np.ldexp(values, exponent)
    result = np.empty_like(values)
    result.real, result.imag = np.ldexp(values.real, exponent), np.ldexp(values.imag, exponent)
    return result


def split(values: Array) -> State:
    """Return mantissas near 1, and their exponents. Zero, infinities and NaN stay as they are."""
    if values.dtype.kind != "c":
        mantissa, exponent = np.frexp(values)
    else:
        _, exponent = np.frexp(np.maximum(abs(values.real), abs(values.imag)))
        with np.errstate(under="ignore"):
            mantissa = scaled(values, -exponent)
    return mantissa, exponent.astype(np.int64)


def multiply(first: State, second: State) -> State:
    mantissa, exponent = split(first[0] * second[0])
    return mantissa, exponent + first[1] + second[1]


def product(values: Array, axes: tuple[int, ...]) -> State:
    """Return the product over the axes, which are kept."""
    mantissa, exponent = split(values)
    exponent = exponent.sum(axes, keepdims=True)
    for axis in axes:
        while mantissa.shape[axis] > 1:
            starts = np.arange(0, mantissa.shape[axis], _MAX_FACTORS)
            mantissa, more = split(np.multiply.reduceat(mantissa, starts, axis))
            exponent += more.sum(axes, keepdims=True)
    return mantissa, exponent
