"""Functions that scale each slice by a reduction of it."""

import math
from typing import Any

import numpy as np

from cupyx_accel._api.arguments import Axes
from cupyx_accel._fuse.fused import library_function
from cupyx_accel._fuse.tracer import Tracer
from cupyx_accel._model import dtypes
from cupyx_accel._ops.normalizers import MOMENTS, ROUGH_SHIFTED_SUM, SHIFTED_SUM


def _numbers(x: Tracer) -> Tracer:
    """Return the elements in the dtype to compute in."""
    return x.astype(dtypes.arithmetic(dtypes.inexact(x.dtype)))


def _shifted(x: Tracer, axis: Axes) -> tuple[Any, Any]:
    """Return `x` less its peak, and the sum of the exponentials of that but for the peak's own."""
    if x.dtype.kind == "c":
        raise TypeError(f"x has dtype {x.dtype}, but a softmax needs real numbers")
    numbers = _numbers(x)
    peak, rest = numbers.reduced(
        ROUGH_SHIFTED_SUM if dtypes.is_half(x.dtype) else SHIFTED_SUM, axis
    )
    return numbers - peak, rest


@library_function
def softmax(x: Any, axis: Axes = None) -> Any:
    """`exp(x) / sum(exp(x))` over the axes, without overflow, as in SciPy.

    A slice that holds NaN or inf, or nothing but -inf, is NaN throughout.
    """
    shifted, rest = _shifted(x, axis)
    # The rounding of this product is lost in a half type, and it saves half of the instructions.
    terms = np.exp2(shifted * math.log2(math.e)) if dtypes.is_half(x.dtype) else np.exp(shifted)
    return (terms * (1 / (1 + rest))).astype(dtypes.inexact(x.dtype))


@library_function
def log_softmax(x: Any, axis: Axes = None) -> Any:
    """`x - logsumexp(x)` over the axes, with the special values of `softmax`."""
    shifted, rest = _shifted(x, axis)
    return (shifted - np.log1p(rest)).astype(dtypes.inexact(x.dtype))


@library_function
def standardize(a: Any, axis: Axes = -1, *, ddof: float = 0, epsilon: float = 0) -> Any:
    """`(a - mean) / sqrt(var + epsilon)` over the axes: a z-score, or a layer norm."""
    numbers = _numbers(a)
    variance, pivot, offset = numbers.reduced(MOMENTS, axis, ddof)
    scale = 1 / np.sqrt((variance + epsilon).astype(variance.dtype))
    return (((numbers - pivot) - offset) * scale).astype(dtypes.inexact(a.dtype))
