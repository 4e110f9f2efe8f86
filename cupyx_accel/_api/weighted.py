"""Sums of products of two arrays: `vecdot` and `average`."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from cupyx_accel._api.arguments import Axes
from cupyx_accel._api.bind_weighted import bind_average, bind_vecdot
from cupyx_accel._api.call import bound_by, run
from cupyx_accel._model.arrays import Array


@bound_by(bind_vecdot)
def vecdot(
    x1: Any,
    x2: Any,
    /,
    out: Array | None = None,
    *,
    axis: int = -1,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
) -> Any:
    """The sum of `conj(x1) * x2` along the axis. The other axes broadcast, and integers wrap."""
    return run(bind_vecdot("vecdot", x1, x2, out, axis, keepdims, dtype))


@bound_by(bind_average)
def average(
    a: Any,
    axis: Axes = None,
    weights: Any = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Any:
    """The weighted mean over the axes; if `returned`, with the sum of the weights.

    Weights that sum to zero raise ZeroDivisionError for NumPy arrays, and otherwise give NaN or
    inf, so that nothing waits for the GPU.
    """
    call = bind_average("average", a, axis, weights, returned, keepdims)
    if weights is None or type(call[2][1]) is not np.ndarray:
        return run(call)
    with np.errstate(all="ignore"):
        mean, scale = run(call)
    if np.any(scale == 0):
        raise ZeroDivisionError("weights sum to zero, so they cannot be normalized")
    return (mean, scale) if returned else mean
