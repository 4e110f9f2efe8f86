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


def _normalized(values: Array) -> State:
    """Return mantissas near 1, and their exponents. Zero, infinities and NaN stay as they are."""
    if values.dtype.kind != "c":
        mantissa, exponent = np.frexp(values)
    else:
        _, exponent = np.frexp(greater_part(values))
        with np.errstate(under="ignore"):
            mantissa = scaled(values, -exponent)
    return mantissa, exponent.astype(np.int64)


def greater_part(values: Array) -> Array:
    return np.maximum(abs(values.real), abs(values.imag))


def split(values: Array) -> State:
    """Return mantissas and exponents. Complex values stay whole, for `times` to scale if it must.

    Their parts share the exponent, so scaling down could lose the lesser one.
    """
    if values.dtype.kind == "c":
        return values.copy("K"), np.zeros_like(values, np.int64)
    return _normalized(values)


def times(first: State, second: State) -> State:
    """Return the product. A real one must be split before it is multiplied again."""
    exponent = first[1] + second[1]
    with np.errstate(all="ignore"):
        plain = first[0] * second[0]
        if plain.dtype.kind != "c":
            return plain, exponent
        size = greater_part(plain)
        fits = np.isfinite(size) & (size >= np.sqrt(np.finfo(size.dtype).tiny))
        if isinstance(fits, np.ndarray) and fits.all():  # CuPy would wait for the answer
            return plain, exponent
        (a, a_exponent), (b, b_exponent) = _normalized(first[0]), _normalized(second[0])
        return np.where(fits, plain, a * b), exponent + np.where(fits, 0, a_exponent + b_exponent)


def multiply(first: State, second: State) -> State:
    mantissa, exponent = times(first, second)
    if mantissa.dtype.kind == "c":
        return mantissa, exponent
    mantissa, more = split(mantissa)
    return mantissa, exponent + more


def _shortened(state: State, axis: int) -> State:
    """Return a state with the same product along the axis, and at most about half the length."""
    length = state[0].shape[axis]
    if state[0].dtype.kind != "c":
        starts = np.arange(0, length, _MAX_FACTORS)
        mantissa, more = split(np.multiply.reduceat(state[0], starts, axis))
        return mantissa, more + np.add.reduceat(state[1], starts, axis)
    cuts = length // 2, length // 2 * 2
    first, second, rest = zip(*(np.split(field, cuts, axis) for field in state), strict=True)
    pairs = zip(times(first, second), rest, strict=True)
    return tuple(np.concatenate(each, axis) for each in pairs)


def product(values: Array, axes: tuple[int, ...]) -> State:
    """Return the product over the axes, which are kept."""
    state = split(values)
    for axis in axes:
        while state[0].shape[axis] > 1:
            state = _shortened(state, axis)
    return state
