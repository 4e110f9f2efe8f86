"""Checks on the arguments that are no arrays: axes, counts, `ddof` and dtypes."""

import numbers
import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import ArraySpec
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.warn import warn_caller

Axes: TypeAlias = int | tuple[int, ...] | None

# The default in NumPy's own signatures, which their wrappers pass on.
NO_VALUE: object = vars(np)["_NoValue"]


def as_integer(value: Any, name: str) -> int:
    """Return a plain int, so that a cache key cannot mistake 1.0 or True for 1."""
    if type(value) is int:
        return value
    if isinstance(value, bool | np.bool_) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}")
    return operator.index(value)


def as_count(value: Any, name: str) -> int:
    if (count := as_integer(value, name)) < 0:
        raise ValueError(f"{name} must not be negative, but is {count}")
    return count


def as_ddof(value: Any) -> float:
    if type(value) is not int and not isinstance(value, numbers.Real):
        raise TypeError(f"ddof must be a real number, not {type(value).__name__}")
    return float(value)


def as_axis(value: Any) -> int:
    return value if type(value) is int else as_integer(value, "axis")


def as_axes(value: Any) -> int | tuple[int, ...]:
    return tuple(map(as_axis, value)) if isinstance(value, tuple) else as_axis(value)


def as_listed_axes(value: Any) -> int | tuple[int, ...]:
    """For the functions whose namesakes take any sequence of axes."""
    is_sequence = isinstance(value, Sequence) or (isinstance(value, np.ndarray) and value.ndim)
    return as_axes(tuple(value) if is_sequence else value)


def resolve_axes(axis: Axes, ndim: int, scalar_has_axis: bool = True) -> tuple[int, ...]:
    """Most of NumPy lets a 0-d array pass for 1-d when `axis` is 0 or -1."""
    if axis is None or (ndim == 0 and scalar_has_axis and axis in (0, -1)):
        return tuple(range(ndim))
    if type(axis) is int and -ndim <= axis < ndim:
        return (axis % ndim,)
    return tuple(sorted(normalize_axis_tuple(axis, ndim, "axis")))


def warn_of_casts(given: DType, element: DType, result: DType, out: ArraySpec | None) -> None:
    drops = dtypes.drops_imaginary_part
    if drops(given, element) or (out is not None and drops(result, out.dtype)):
        message = "Casting complex values to real discards the imaginary part"
        warn_caller(message, np.exceptions.ComplexWarning)
