"""Checks on the axes and dtypes of a reduction or scan."""

import operator
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import ArraySpec
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.operators import Operator, Typing
from cupyx_accel._model.warn import warn_caller

Axes: TypeAlias = int | tuple[int, ...] | None

# The default in NumPy's own signatures, which their wrappers pass on.
NO_VALUE: object = vars(np)["_NoValue"]


def as_axis(value: Any) -> int:
    """A plain int, so that a cache key cannot mistake 1.0 or True for 1."""
    if isinstance(value, bool | np.bool_) or not hasattr(value, "__index__"):
        raise TypeError(f"axis must be an integer, not {type(value).__name__}")
    return operator.index(value)


def as_axes(value: Any) -> int | tuple[int, ...]:
    return tuple(map(as_axis, value)) if isinstance(value, tuple) else as_axis(value)


def resolve_axes(axis: Axes, ndim: int, scalar_has_axis: bool = True) -> tuple[int, ...]:
    """Most of NumPy lets a 0-d array pass for 1-d when `axis` is 0 or -1."""
    if axis is None or (ndim == 0 and scalar_has_axis and axis in (0, -1)):
        return tuple(range(ndim))
    return tuple(sorted(normalize_axis_tuple(axis, ndim, "axis")))


def resolve_dtypes(
    rule: Operator, given: DType, requested: DType | None, out: ArraySpec | None
) -> Typing:
    typing = rule.typing(given, requested, None if out is None else out.dtype)
    casts = [(given, typing.element)] + ([] if out is None else [(typing.results[0], out.dtype)])
    if any(dtypes.drops_imaginary_part(source, target) for source, target in casts):
        message = "Casting complex values to real discards the imaginary part"
        warn_caller(message, np.exceptions.ComplexWarning)
    return typing
