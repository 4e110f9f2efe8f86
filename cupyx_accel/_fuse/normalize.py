"""Functions that scale each slice by a reduction of it."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from cupyx_accel._api.arguments import Axes, as_ddof
from cupyx_accel._api.docstrings import REDUCTION, documented
from cupyx_accel._api.hints import Array
from cupyx_accel._fuse.fused import library_function
from cupyx_accel._fuse.stand_in import StandIn
from cupyx_accel._model import dtypes
from cupyx_accel._ops.normalizers import MOMENTS, ROUGH_SHIFTED_SUM, SHIFTED_SUM

_NORMALISED = REDUCTION | {
    "axis": "int or tuple of int: The axes of a slice. None means all.",
    "returns": "array: Of the shape of the input. Integers give float64.",
}


def _numbers(x: Any) -> Any:
    """Return the elements in the dtype to compute in."""
    return x.astype(dtypes.arithmetic(dtypes.inexact(x.dtype)), copy=False)


def _shifted(x: StandIn, axis: Axes) -> tuple[Any, Any]:
    """Return `x` less its peak, and the sum of the exponentials of that but for the peak's own."""
    if x.dtype.kind == "c":
        raise TypeError(f"x has dtype {x.dtype}, but a softmax needs real numbers")
    numbers = _numbers(x)
    peak, rest = numbers._folded(
        ROUGH_SHIFTED_SUM if dtypes.is_half(x.dtype) else SHIFTED_SUM, axis
    )
    return numbers - peak, rest


@library_function
@documented(_NORMALISED)
def softmax(x: Any, axis: Axes = None) -> Array:
    """Return `exp(x) / sum(exp(x))` over the axes, without overflow, as in SciPy.

    Notes
    -----
    A slice that holds NaN or inf, or nothing but -inf, is NaN throughout.

    Examples
    --------
    >>> ca.softmax(np.array([1000, 1000, -np.inf]))
    array([0.5, 0.5, 0. ])
    """
    shifted, rest = _shifted(x, axis)
    # The rounding of this product is lost in a half type, and it saves half of the instructions.
    terms = np.exp2(shifted * math.log2(math.e)) if dtypes.is_half(x.dtype) else np.exp(shifted)
    return (terms * (1 / (1 + rest))).astype(dtypes.inexact(x.dtype))


@library_function
@documented(_NORMALISED)
def log_softmax(x: Any, axis: Axes = None) -> Array:
    """Return `x - logsumexp(x)` over the axes, as in SciPy.

    Notes
    -----
    A slice that holds NaN or inf, or nothing but -inf, is NaN throughout.

    Examples
    --------
    >>> ca.log_softmax(np.array([0.0, -1000.0]))
    array([    0., -1000.])
    """
    shifted, rest = _shifted(x, axis)
    return (shifted - np.log1p(rest)).astype(dtypes.inexact(x.dtype))


def _inverse_spread(variance: Any, scale: Any, epsilon: float) -> Any:
    """Return `1 / sqrt(variance + epsilon * scale**2)`, though that product may not be in range."""
    if epsilon == 0:
        return 1 / np.sqrt(variance)
    root, sign = math.sqrt(abs(epsilon)), math.copysign(1, epsilon)
    lower = np.minimum(scale, 1 / root)
    ratio = lower / scale
    inverse = ratio / np.sqrt(variance * ratio * ratio + sign * (lower * root) ** 2)
    # The deviations of a constant slice are 0, which any finite factor keeps.
    return np.where(variance == 0, 1 if epsilon > 0 else np.nan, inverse)


@library_function
@documented(_NORMALISED, epsilon="float: What to add to the variance.")
def standardize(a: Any, axis: Axes = -1, *, ddof: float = 0, epsilon: float = 0) -> Array:
    """Return `(a - mean) / sqrt(var + epsilon)` over the axes: a z-score, or a layer norm.

    Notes
    -----
    Unlike SciPy's `zscore`, it takes the last axis by default.

    Examples
    --------
    >>> ca.standardize(np.array([[1, 5], [3, 2]]))
    array([[-1.,  1.],
           [ 1., -1.]])
    """
    numbers = _numbers(a)
    variance, pivot, offset, scale = numbers._folded(MOMENTS, axis, as_ddof(ddof))
    deviations = (numbers * scale - pivot) - offset
    return (deviations * _inverse_spread(variance, scale, epsilon)).astype(dtypes.inexact(a.dtype))


StandIn._functions.update(softmax=softmax, log_softmax=log_softmax)
