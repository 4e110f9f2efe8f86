"""The signatures of order statistics."""

from __future__ import annotations

from typing import Any, Literal

from numpy.typing import ArrayLike

from cupyx_accel._api.arguments import Axes
from cupyx_accel._api.bind_order import bind_quantile, bind_top_k
from cupyx_accel._api.call import bound_by, run
from cupyx_accel._api.docstrings import REDUCTION, documented
from cupyx_accel._api.hints import Array

_MEDIAN = REDUCTION | {
    "a": "array_like: Real numbers, in a CuPy, NumPy or Dask array.",
    "overwrite_input": "bool: It has no effect, since `a` is always left alone.",
    "returns": "array: Floats keep their dtype, and the others give float64.",
}
_QUANTILE = _MEDIAN | {
    "q": "array_like: From 0 to 1, of any shape. If it is on the device, the call waits for it.",
    "method": "str: Any of the 13 of `numpy.quantile`.",
    "returns": "array: With the axes of `q`, and then those that remain of `a`.",
}
_PERCENTILE = _QUANTILE | {"q": _QUANTILE["q"].replace("0 to 1", "0 to 100")}
_TOP_K = {
    "a": _MEDIAN["a"],
    "k": "int: From 0 to the length of the axis.",
    "axis": "int: The axis to select along.",
    "mode": '{"largest", "smallest"}: Which values are best. In both modes NaN is worst.',
    "sorted": "bool: Whether the best must come first. If not, the same elements come in some "
    "order.",
    "returns": "tuple of two arrays: The values and their indices, with k along the axis.",
}


@bound_by(bind_quantile)
@documented(_MEDIAN)
def median(
    a: ArrayLike,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Array:
    """Return the exact median. A slice with a NaN gives NaN.

    Notes
    -----
    Unlike in NumPy, the mean of the two middle values never overflows.

    Examples
    --------
    >>> ca.median(np.array([[1, 9, 2], [4, 3, 8]]), axis=1)
    array([2., 4.])
    """
    return run(bind_quantile("median", a, axis=axis, out=out, keepdims=keepdims))


@bound_by(bind_quantile)
@documented(_MEDIAN)
def nanmedian(
    a: ArrayLike,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Array:
    """Return the exact median, skipping NaN.

    Notes
    -----
    A slice with no number gives NaN, and unlike in NumPy, no warning.

    Examples
    --------
    >>> ca.nanmedian(np.array([1, np.nan, 2]))
    np.float64(1.5)
    """
    return run(bind_quantile("nanmedian", a, axis=axis, out=out, keepdims=keepdims))


@bound_by(bind_quantile)
@documented(_QUANTILE)
def quantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Array:
    """Return exact quantiles. A slice with a NaN gives NaN.

    Notes
    -----
    Unlike in NumPy, interpolation never overflows, and an infinity spoils no
    quantile beside it.

    Examples
    --------
    >>> ca.quantile(np.array([1, 2, np.inf]), [0.25, 0.5, 1])
    array([1.5, 2. , inf])
    """
    return run(bind_quantile("quantile", a, q, axis, out, overwrite_input, method, keepdims))


@bound_by(bind_quantile)
@documented(_QUANTILE)
def nanquantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Array:
    """Return exact quantiles, skipping NaN.

    Notes
    -----
    A slice with no number gives NaN, and unlike in NumPy, no warning.

    Examples
    --------
    >>> ca.nanquantile(np.array([0, np.nan, 10]), [0.1, 0.9])
    array([1., 9.])
    """
    return run(bind_quantile("nanquantile", a, q, axis, out, overwrite_input, method, keepdims))


@bound_by(bind_quantile)
@documented(_PERCENTILE)
def percentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Array:
    """Return exact percentiles. A slice with a NaN gives NaN.

    Notes
    -----
    Unlike in NumPy, interpolation never overflows, and an infinity spoils no
    quantile beside it.

    Examples
    --------
    >>> ca.percentile(np.array([-100, 100], np.int8), 75)
    np.float64(50.0)
    """
    return run(bind_quantile("percentile", a, q, axis, out, overwrite_input, method, keepdims))


@bound_by(bind_quantile)
@documented(_PERCENTILE)
def nanpercentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Array:
    """Return exact percentiles, skipping NaN.

    Notes
    -----
    A slice with no number gives NaN, and unlike in NumPy, no warning.

    Examples
    --------
    >>> ca.nanpercentile(np.array([3, np.nan, 1, 2]), 40, method="higher")
    np.float64(2.0)
    """
    return run(bind_quantile("nanpercentile", a, q, axis, out, overwrite_input, method, keepdims))


@bound_by(bind_top_k)
@documented(_TOP_K)
def top_k(
    a: ArrayLike,
    k: int,
    /,
    *,
    axis: int = -1,
    mode: Literal["largest", "smallest"] = "largest",
    sorted: bool = True,
) -> tuple[Array, Array]:
    """Return the k largest or smallest values along an axis, and their indices.

    Notes
    -----
    Of equal values, the one with the lower index is better.

    Examples
    --------
    >>> ca.top_k(np.array([3, np.nan, 7, 3]), 3)
    (array([7., 3., 3.]), array([2, 0, 3]))
    """
    return run(bind_top_k("top_k", a, k, axis, mode, sorted))
