"""The signatures of order statistics."""

from typing import Any

from cupyx_accel._api.arguments import Axes
from cupyx_accel._api.bind_order import bind_quantile, bind_top_k
from cupyx_accel._api.call import bound_by, run

__all__ = ["median", "nanmedian", "nanpercentile", "nanquantile", "percentile", "quantile", "top_k"]


@bound_by(bind_quantile)
def median(
    a: Any,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Any:
    """Return the exact median. A slice with a NaN gives NaN.

    Parameters
    ----------
    a : array_like
        Real numbers, in a CuPy, NumPy or Dask array.
    axis : int or tuple of int, optional
        The axes to reduce. By default, all.
    out : array, optional
        Where to put the result, which is cast to its dtype.
    overwrite_input : bool, optional
        Has no effect: `a` is always left alone.
    keepdims : bool, optional
        Whether the reduced axes stay, with length 1.

    Returns
    -------
    array
        Floats keep their dtype, and the others give float64.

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
def nanmedian(
    a: Any,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Any:
    """Return the exact median, skipping NaN.

    Parameters
    ----------
    a : array_like
        Real numbers, in a CuPy, NumPy or Dask array.
    axis : int or tuple of int, optional
        The axes to reduce. By default, all.
    out : array, optional
        Where to put the result, which is cast to its dtype.
    overwrite_input : bool, optional
        Has no effect: `a` is always left alone.
    keepdims : bool, optional
        Whether the reduced axes stay, with length 1.

    Returns
    -------
    array
        Floats keep their dtype, and the others give float64.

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
def quantile(
    a: Any,
    q: Any,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Any:
    """Return exact quantiles. A slice with a NaN gives NaN.

    Parameters
    ----------
    a : array_like
        Real numbers, in a CuPy, NumPy or Dask array.
    q : array_like
        From 0 to 1, of any shape. If it is on the device, the call waits to check it.
    axis : int or tuple of int, optional
        The axes to reduce. By default, all.
    out : array, optional
        Where to put the result, which is cast to its dtype.
    overwrite_input : bool, optional
        Has no effect: `a` is always left alone.
    method : str, optional
        Any of the 13 of `numpy.quantile`.
    keepdims : bool, optional
        Whether the reduced axes stay, with length 1.

    Returns
    -------
    array
        The axes of `q`, and then those of `a` that remain. The dtype is NumPy's.

    Notes
    -----
    Unlike in NumPy, interpolation never overflows, and an infinity spoils no quantile beside it.

    Examples
    --------
    >>> ca.quantile(np.array([1, 2, np.inf]), [0.25, 0.5, 1])
    array([1.5, 2. , inf])
    """
    return run(bind_quantile("quantile", a, q, axis, out, overwrite_input, method, keepdims))


@bound_by(bind_quantile)
def nanquantile(
    a: Any,
    q: Any,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Any:
    """Return exact quantiles, skipping NaN.

    Parameters
    ----------
    a : array_like
        Real numbers, in a CuPy, NumPy or Dask array.
    q : array_like
        From 0 to 1, of any shape. If it is on the device, the call waits to check it.
    axis : int or tuple of int, optional
        The axes to reduce. By default, all.
    out : array, optional
        Where to put the result, which is cast to its dtype.
    overwrite_input : bool, optional
        Has no effect: `a` is always left alone.
    method : str, optional
        Any of the 13 of `numpy.quantile`.
    keepdims : bool, optional
        Whether the reduced axes stay, with length 1.

    Returns
    -------
    array
        The axes of `q`, and then those of `a` that remain. The dtype is NumPy's.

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
def percentile(
    a: Any,
    q: Any,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Any:
    """Return exact percentiles. A slice with a NaN gives NaN.

    Parameters
    ----------
    a : array_like
        Real numbers, in a CuPy, NumPy or Dask array.
    q : array_like
        From 0 to 100, of any shape. If it is on the device, the call waits to check it.
    axis : int or tuple of int, optional
        The axes to reduce. By default, all.
    out : array, optional
        Where to put the result, which is cast to its dtype.
    overwrite_input : bool, optional
        Has no effect: `a` is always left alone.
    method : str, optional
        Any of the 13 of `numpy.quantile`.
    keepdims : bool, optional
        Whether the reduced axes stay, with length 1.

    Returns
    -------
    array
        The axes of `q`, and then those of `a` that remain. The dtype is NumPy's.

    Notes
    -----
    Unlike in NumPy, interpolation never overflows, and an infinity spoils no quantile beside it.

    Examples
    --------
    >>> ca.percentile(np.array([-100, 100], np.int8), 75)
    np.float64(50.0)
    """
    return run(bind_quantile("percentile", a, q, axis, out, overwrite_input, method, keepdims))


@bound_by(bind_quantile)
def nanpercentile(
    a: Any,
    q: Any,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Any:
    """Return exact percentiles, skipping NaN.

    Parameters
    ----------
    a : array_like
        Real numbers, in a CuPy, NumPy or Dask array.
    q : array_like
        From 0 to 100, of any shape. If it is on the device, the call waits to check it.
    axis : int or tuple of int, optional
        The axes to reduce. By default, all.
    out : array, optional
        Where to put the result, which is cast to its dtype.
    overwrite_input : bool, optional
        Has no effect: `a` is always left alone.
    method : str, optional
        Any of the 13 of `numpy.quantile`.
    keepdims : bool, optional
        Whether the reduced axes stay, with length 1.

    Returns
    -------
    array
        The axes of `q`, and then those of `a` that remain. The dtype is NumPy's.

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
def top_k(
    a: Any, k: int, /, *, axis: int = -1, mode: str = "largest", sorted: bool = True
) -> tuple[Any, Any]:
    """Return the k largest or smallest values along an axis, and their indices.

    Parameters
    ----------
    a : array_like
        Real numbers, in a CuPy, NumPy or Dask array.
    k : int
        From 0 to the length of the axis.
    axis : int, optional
        The axis to select along.
    mode : {"largest", "smallest"}, optional
        Which values are best. In both modes NaN is worst.
    sorted : bool, optional
        Whether the best must come first. If not, the same elements come in some order.

    Returns
    -------
    values, indices : array
        Of the shape of `a`, but for k along the axis.

    Notes
    -----
    Of equal values, the one with the lower index is better.

    Examples
    --------
    >>> ca.top_k(np.array([3, np.nan, 7, 3]), 3)
    (array([7., 3., 3.]), array([2, 0, 3]))
    """
    result: tuple[Any, Any] = run(bind_top_k("top_k", a, k, axis, mode, sorted))
    return result
