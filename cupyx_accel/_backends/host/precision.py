"""Casts, and a sum that does not drift, for host arrays."""

import math

import numpy as np

from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.dtypes import DType

# The longest chain of additions in a result's own precision.
LONGEST_CHAIN = 2048


def castable(values: Array, dtype: DType) -> Array:
    """Without a part that the cast would drop, so that NumPy does not repeat our warning of it."""
    return values.real if dtypes.drops_imaginary_part(values.dtype, dtype) else values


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
    if has_spare_digits or not dtypes.is_inexact(dtype) or chain <= LONGEST_CHAIN:
        return np.add.reduce(values, axes, dtype, keepdims=True, where=where)

    longest = max(chained, key=values.shape.__getitem__)
    halves = np.array_split(values, 2, longest)
    masks = (
        [True] * 2
        if where is True
        else np.array_split(np.broadcast_to(where, values.shape), 2, longest)
    )
    return total(halves[0], axes, dtype, masks[0]) + total(halves[1], axes, dtype, masks[1])
