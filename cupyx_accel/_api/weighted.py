"""Sums of products of two arrays: `vecdot` and `average`."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from cupyx_accel._api.arguments import Axes
from cupyx_accel._api.bind_weighted import bind_average, bind_vecdot
from cupyx_accel._api.call import bound_by, run
from cupyx_accel._api.docstrings import REDUCTION, documented
from cupyx_accel._api.hints import Array


@bound_by(bind_vecdot)
@documented(
    REDUCTION,
    x1="array_like: The vectors that are conjugated.",
    x2="array_like: The other vectors. All axes but `axis` broadcast.",
    axis="int: The axis along which the vectors lie.",
)
def vecdot(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    out: Any = None,
    *,
    axis: int = -1,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
) -> Array:
    """Return the sum of `conj(x1) * x2` along the axis.

    Notes
    -----
    Integers wrap, as in NumPy. The ufunc options `axes`, `casting` and `order` are
    lacking.

    Examples
    --------
    >>> ca.vecdot(np.array([[1, 5], [3, 2]]), np.array([10, 1]))
    array([15, 32])
    """
    return run(bind_vecdot("vecdot", x1, x2, out, axis, keepdims, dtype))


@bound_by(bind_average)
@documented(
    REDUCTION,
    weights="array_like: Of the shape of `a`, or of its reduced axes.",
    returned="bool: Whether to return the sum of the weights too.",
)
def average(
    a: ArrayLike,
    axis: Axes = None,
    weights: ArrayLike | None = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Array | Any:
    """Return the weighted mean over the axes.

    Notes
    -----
    Weights that sum to zero raise ZeroDivisionError for NumPy arrays. Otherwise
    they give NaN or inf, so that nothing waits for the GPU.

    Examples
    --------
    >>> ca.average(np.array([[1, 5], [3, 2]]), axis=1, weights=[3, 1])
    array([2.  , 2.75])
    """
    _, _, operands = call = bind_average("average", a, axis, weights, returned, keepdims)
    if weights is None or not isinstance(operands[1], np.ndarray):
        return run(call)
    with np.errstate(all="ignore"):
        mean, scale = run(call)
    if np.any(scale == 0):
        raise ZeroDivisionError("weights sum to zero, so they cannot be normalized")
    return (mean, scale) if returned else mean
