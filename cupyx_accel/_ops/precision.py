"""Casts, sums and scans of NumPy arrays that do not drift."""

import math
from collections.abc import Callable

import numpy as np

from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.operators import Chunk, State

# The longest chain of additions in a result's own precision.
MAX_CHAIN = 2048


def castable(values: Array, dtype: DType) -> Array:
    """Without a part that the cast would drop, so that NumPy does not repeat our warning of it."""
    return values.real if dtypes.drops_imaginary_part(values.dtype, dtype) else values


def rounded(values: Array, dtype: DType) -> Array:
    return castable(values, dtype).astype(dtype, copy=False)


def as_elements(a: Array, dtype: DType) -> Array:
    """Cast where that changes a value and NumPy's own cast on the way in would not do the same."""
    a = castable(a, dtype)
    if not a.dtype.isnative:
        a = a.astype(a.dtype.newbyteorder("="))
    if dtypes.is_bfloat16(dtype) or (dtypes.is_inexact(dtype) and not np.can_cast(a.dtype, dtype)):
        a = a.astype(dtype, copy=False)
    return a.astype(np.float32) if dtypes.is_bfloat16(a.dtype) else a


def total(values: Array, axes: tuple[int, ...], dtype: DType, where: Array = True) -> Array:
    """The sum in `dtype`, with the axes kept."""
    chained = [axis for axis in axes if values.shape[axis] > 1]
    if where is True and values.dtype == dtype and values.size > 1:
        # NumPy adds pairwise along the fastest axis, and only there.
        moving = (axis for axis in range(values.ndim) if values.shape[axis] > 1)
        fastest = min(moving, key=lambda axis: abs(values.strides[axis]))
        if abs(values.strides[fastest]) == values.itemsize:
            chained = [axis for axis in chained if axis != fastest]
    has_spare_digits = values.dtype.kind in "fc" and values.real.itemsize < 8
    chain = math.prod(values.shape[axis] for axis in chained)
    if has_spare_digits or not dtypes.is_inexact(dtype) or chain <= MAX_CHAIN:
        return np.add.reduce(values, axes, dtype, keepdims=True, where=where)

    longest = max(chained, key=values.shape.__getitem__)
    halves = np.array_split(values, 2, longest)
    masks = (
        [True] * 2
        if where is True
        else np.array_split(np.broadcast_to(where, values.shape), 2, longest)
    )
    return total(halves[0], axes, dtype, masks[0]) + total(halves[1], axes, dtype, masks[1])


def count_present(chunk: Chunk) -> Array:
    """Return how many elements take part in each result."""
    shape, axes = chunk.values.shape, chunk.axes
    if chunk.where is True:
        return np.int64(math.prod(shape[axis] for axis in axes))
    return np.add.reduce(np.broadcast_to(chunk.where, shape), axes, np.int64, keepdims=True)


def divided(numerator: Array, count: Array) -> Array:
    with np.errstate(divide="ignore", invalid="ignore"):
        if numerator.dtype.kind != "c":
            return numerator / count
        # Part by part: a complex division would spread an infinity into the other part.
        quotient = np.empty_like(numerator)
        quotient.real, quotient.imag = numerator.real / count, numerator.imag / count
        return quotient


def accumulate_in_blocks(ufunc: np.ufunc, values: Array, out: Array) -> None:
    """Scan along the last axis, with no chain much longer than the square root of the length."""
    length = values.shape[-1]
    block = max(MAX_CHAIN, math.isqrt(length))
    for start in range(0, length, block):
        part = out[..., start : start + block]
        ufunc.accumulate(values[..., start : start + block], -1, out.dtype, part)
        if start:
            ufunc(out[..., start - 1 : start], part, out=part)


def scan_states(merge: Callable[[State, State], State], states: State) -> None:
    """Scan along the last axis in place: pairs first, then the elements between them."""
    length = states[0].shape[-1]
    if length < 2:
        return

    def part(fields: State, *bounds: int | None) -> State:
        return tuple(field[..., slice(*bounds)] for field in fields)

    pairs = merge(part(states, 0, length - 1, 2), part(states, 1, None, 2))
    scan_states(merge, pairs)
    evens = merge(part(pairs, (length - 1) // 2), part(states, 2, None, 2))
    for field, odd, even in zip(states, pairs, evens, strict=True):
        field[..., 1::2], field[..., 2::2] = odd, even
