"""The signatures of moving windows, fills and recurrences."""

from __future__ import annotations

from typing import Any

from numpy.typing import ArrayLike

from cupyx_accel._api.bind_windows import bind_push, bind_recurrence, bind_window
from cupyx_accel._api.call import bound_by, run
from cupyx_accel._api.docstrings import SCAN, documented
from cupyx_accel._api.hints import Array

_MOVING = {
    "a": "array_like: Real numbers, in a CuPy, NumPy or Dask array.",
    "window": "int: From 1 to the length of the axis.",
    "min_count": "int: A window with fewer numbers than this gives NaN. None means `window`.",
    "axis": "int: The axis along which the window moves.",
    "ddof": "float: The divisor is the count of numbers less this. Unless that is positive, the "
    "result is NaN.",
    "returns": "array: Of the shape of `a`. Floats keep their dtype, and the others give float64.",
}
_RECURRENCE = {
    "a": "scalar or array_like: The gates, real or complex. They broadcast to `b`.",
    "b": "array_like: The terms, real or complex, in a CuPy, NumPy or Dask array.",
    "axis": "int: The axis of `b` along which to step.",
    "initial": "scalar or array_like: The value before the first; None means 0. It broadcasts to "
    "`b` without the axis.",
    "reverse": "bool: Whether to start from the far end: `h[i] = a[i] * h[i + 1] + b[i]`.",
    "returns": "array: Of the shape of `b`, and the operands' promoted dtype. Integers give "
    "float64.",
}


@bound_by(bind_window)
@documented(_MOVING)
def move_sum(a: ArrayLike, window: int, min_count: int | None = None, axis: int = -1) -> Array:
    """Return the sum of the window that ends at each element, skipping NaN.

    Notes
    -----
    Unlike in bottleneck, a huge value or an infinity leaves no trace in later
    windows.

    Examples
    --------
    >>> ca.move_sum(np.array([1, np.inf, 2, 3]), 2)
    array([nan, inf, inf,  5.])
    """
    return run(bind_window("move_sum", a, window, min_count, axis))


@bound_by(bind_window)
@documented(_MOVING)
def move_mean(a: ArrayLike, window: int, min_count: int | None = None, axis: int = -1) -> Array:
    """Return the mean of the window that ends at each element, skipping NaN.

    Notes
    -----
    Unlike in bottleneck, a huge value or an infinity leaves no trace in later
    windows.

    Examples
    --------
    >>> ca.move_mean(np.array([1, 2, np.nan, 6]), 2, min_count=1)
    array([1. , 1.5, 2. , 6. ])
    """
    return run(bind_window("move_mean", a, window, min_count, axis))


@bound_by(bind_window)
@documented(_MOVING)
def move_min(a: ArrayLike, window: int, min_count: int | None = None, axis: int = -1) -> Array:
    """Return the minimum of the window that ends at each element, skipping NaN.

    Notes
    -----
    The signature and the meaning are bottleneck's.

    Examples
    --------
    >>> ca.move_min(np.array([3, 1, 4, 5]), 2)
    array([nan,  1.,  1.,  4.])
    """
    return run(bind_window("move_min", a, window, min_count, axis))


@bound_by(bind_window)
@documented(_MOVING)
def move_max(a: ArrayLike, window: int, min_count: int | None = None, axis: int = -1) -> Array:
    """Return the maximum of the window that ends at each element, skipping NaN.

    Notes
    -----
    The signature and the meaning are bottleneck's.

    Examples
    --------
    >>> ca.move_max(np.array([3, 1, 4, 2]), 2)
    array([nan,  3.,  4.,  4.])
    """
    return run(bind_window("move_max", a, window, min_count, axis))


@bound_by(bind_window)
@documented(_MOVING)
def move_var(
    a: ArrayLike, window: int, min_count: int | None = None, axis: int = -1, ddof: float = 0
) -> Array:
    """Return the variance of the window that ends at each element, skipping NaN.

    Notes
    -----
    Unlike in bottleneck, a huge value or an infinity leaves no trace in later
    windows.

    Examples
    --------
    >>> ca.move_var(np.array([1e17, 1, 3, 7]), 2)[2:]
    array([1., 4.])
    """
    return run(bind_window("move_var", a, window, min_count, axis, ddof))


@bound_by(bind_window)
@documented(_MOVING)
def move_std(
    a: ArrayLike, window: int, min_count: int | None = None, axis: int = -1, ddof: float = 0
) -> Array:
    """Return the standard deviation of the window that ends at each element, skipping NaN.

    Notes
    -----
    Unlike in bottleneck, a huge value or an infinity leaves no trace in later
    windows.

    Examples
    --------
    >>> ca.move_std(np.array([1, 3, 5, 5]), 3, ddof=1)[:3]
    array([nan, nan,  2.])
    """
    return run(bind_window("move_std", a, window, min_count, axis, ddof))


@bound_by(bind_push)
@documented(
    SCAN,
    n="int: A number fills at most this many places after it. None means no limit.",
    axis="int: The axis along which to fill.",
    returns="array: Of the shape and dtype of `a`.",
)
def push(a: ArrayLike, n: int | None = None, axis: int = -1) -> Array:
    """Return a copy in which each NaN is replaced by the latest number before it.

    Notes
    -----
    The signature and the meaning are bottleneck's. To fill backwards, flip `a` and
    the result.

    Examples
    --------
    >>> ca.push(np.array([np.nan, 7, np.nan, np.nan, 2, np.nan]), n=1)
    array([nan,  7.,  7., nan,  2.,  2.])
    """
    return run(bind_push("push", a, n, axis))


@bound_by(bind_recurrence)
@documented(_RECURRENCE)
def linear_recurrence(
    a: ArrayLike, b: ArrayLike, axis: int = -1, *, initial: Any = None, reverse: bool = False
) -> Array:
    """Return `h`, where ``h[i] = a[i] * h[i - 1] + b[i]`` along an axis.

    Notes
    -----
    It is computed in double precision. A product of gates that overflows or
    underflows spoils no result. For a scalar gate it equals
    `scipy.signal.lfilter([1], [1, -a], b)`.

    Examples
    --------
    >>> ca.linear_recurrence(np.array([2, 0, 3]), np.array([1, 5, 1]), initial=10)
    array([21.,  5., 16.])
    >>> ca.linear_recurrence(0.5, np.array([0.0, 0.0, 8.0]), reverse=True)
    array([2., 4., 8.])
    """
    return run(bind_recurrence("linear_recurrence", a, b, axis, initial, reverse))
