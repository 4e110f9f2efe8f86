"""The signatures of scans."""

from __future__ import annotations

from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from cupyx_accel._api.bind_scan import bind_scan as bind
from cupyx_accel._api.call import bound_by, run
from cupyx_accel._api.docstrings import SCAN, documented
from cupyx_accel._api.hints import Array


@bound_by(bind)
@documented(SCAN)
def cumsum(
    a: ArrayLike,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    *,
    reverse: bool = False,
    exclusive: bool = False,
) -> Array:
    """Return the running sums.

    Notes
    -----
    Half types carry a float32 state. A sum of values that are not negative never
    falls.

    Examples
    --------
    >>> ca.cumsum(np.array([3, 1, 4]), reverse=True)
    array([8, 5, 4])
    """
    return run(bind("cumsum", a, axis, dtype, out, reverse, exclusive))


@bound_by(bind)
@documented(SCAN)
def cumprod(
    a: ArrayLike,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    *,
    reverse: bool = False,
    exclusive: bool = False,
) -> Array:
    """Return the running products.

    Notes
    -----
    Unlike in NumPy, only a result can overflow or underflow, never a step on the
    way.

    Examples
    --------
    >>> ca.cumprod(np.array([3, 1, 4]), exclusive=True)
    array([1, 3, 3])
    """
    return run(bind("cumprod", a, axis, dtype, out, reverse, exclusive))


@bound_by(bind)
@documented(SCAN)
def nancumsum(
    a: ArrayLike,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    *,
    reverse: bool = False,
    exclusive: bool = False,
) -> Array:
    """Return the running sums, with NaN counted as 0.

    Examples
    --------
    >>> ca.nancumsum(np.array([2, np.nan, 4]))
    array([2., 2., 6.])
    """
    return run(bind("nancumsum", a, axis, dtype, out, reverse, exclusive))


@bound_by(bind)
@documented(SCAN)
def nancumprod(
    a: ArrayLike,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    *,
    reverse: bool = False,
    exclusive: bool = False,
) -> Array:
    """Return the running products, with NaN counted as 1.

    Notes
    -----
    Unlike in NumPy, only a result can overflow or underflow, never a step on the
    way.

    Examples
    --------
    >>> ca.nancumprod(np.array([2, np.nan, 4]))
    array([2., 2., 8.])
    """
    return run(bind("nancumprod", a, axis, dtype, out, reverse, exclusive))


@bound_by(bind)
@documented(SCAN)
def cummin(
    a: ArrayLike,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    *,
    reverse: bool = False,
    exclusive: bool = False,
) -> Array:
    """Return the running minima. A NaN spreads to all that follows.

    Examples
    --------
    >>> ca.cummin(np.array([3, 1, 4]))
    array([3, 1, 1])
    """
    return run(bind("cummin", a, axis, dtype, out, reverse, exclusive))


@bound_by(bind)
@documented(SCAN)
def cummax(
    a: ArrayLike,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    *,
    reverse: bool = False,
    exclusive: bool = False,
) -> Array:
    """Return the running maxima. A NaN spreads to all that follows.

    Examples
    --------
    >>> ca.cummax(np.array([3, 1, 4]))
    array([3, 3, 4])
    """
    return run(bind("cummax", a, axis, dtype, out, reverse, exclusive))


@bound_by(bind)
@documented(SCAN)
def logcumsumexp(
    a: ArrayLike,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    *,
    reverse: bool = False,
    exclusive: bool = False,
) -> Array:
    """Return `log(cumsum(exp(a)))` without overflow or underflow, for real and complex arrays.

    Notes
    -----
    NaN spreads to all that follows, -inf adds nothing and inf stays inf. The phase
    of a complex result lies in [-pi, pi].

    Examples
    --------
    >>> ca.logcumsumexp(np.array([-1000.0, -1000.0, 0.0])).round(1)
    array([-1000. ,  -999.3,     0. ])
    """
    return run(bind("logcumsumexp", a, axis, dtype, out, reverse, exclusive))


@bound_by(bind)
@documented(
    SCAN,
    axis="int: The axis to scan along. Only an array of one axis may do without.",
    include_initial="bool: Whether the identity comes first, which makes the axis one longer.",
)
def cumulative_sum(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    include_initial: bool = False,
) -> Array:
    """Return the running sums, as the array API defines them.

    Examples
    --------
    >>> ca.cumulative_sum(np.array([3, 1, 4]), include_initial=True)
    array([0, 3, 4, 8])
    """
    return run(bind("cumulative_sum", x, axis, dtype, out, include_initial=include_initial))


@bound_by(bind)
@documented(
    SCAN,
    axis="int: The axis to scan along. Only an array of one axis may do without.",
    include_initial="bool: Whether the identity comes first, which makes the axis one longer.",
)
def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    include_initial: bool = False,
) -> Array:
    """Return the running products, as the array API defines them.

    Notes
    -----
    Unlike in NumPy, only a result can overflow or underflow, never a step on the
    way.

    Examples
    --------
    >>> ca.cumulative_prod(np.array([3, 1, 4]), include_initial=True)
    array([ 1,  3,  3, 12])
    """
    return run(bind("cumulative_prod", x, axis, dtype, out, include_initial=include_initial))
