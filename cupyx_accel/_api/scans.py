"""The scans.

`axis=None` flattens the array first. `reverse` scans from the far end. `exclusive` leaves each
element out of its own result, so that the scan starts from the operator's identity.
"""

from typing import Any

from numpy.typing import DTypeLike

from cupyx_accel._api.bind_scan import bind_scan as bind
from cupyx_accel._api.call import bound_by, run
from cupyx_accel._model.arrays import Array


@bound_by(bind)
def cumsum(
    a: Any,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    *,
    reverse: bool = False,
    exclusive: bool = False,
) -> Any:
    """Running sums. Half types carry a float32 state."""
    return run(bind("cumsum", a, axis, dtype, out, reverse, exclusive))


@bound_by(bind)
def cumprod(
    a: Any,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    *,
    reverse: bool = False,
    exclusive: bool = False,
) -> Any:
    """Running products."""
    return run(bind("cumprod", a, axis, dtype, out, reverse, exclusive))


@bound_by(bind)
def nancumsum(
    a: Any,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    *,
    reverse: bool = False,
    exclusive: bool = False,
) -> Any:
    """Running sums, with NaN counted as 0."""
    return run(bind("nancumsum", a, axis, dtype, out, reverse, exclusive))


@bound_by(bind)
def nancumprod(
    a: Any,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    *,
    reverse: bool = False,
    exclusive: bool = False,
) -> Any:
    """Running products, with NaN counted as 1."""
    return run(bind("nancumprod", a, axis, dtype, out, reverse, exclusive))


@bound_by(bind)
def cummin(
    a: Any,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    *,
    reverse: bool = False,
    exclusive: bool = False,
) -> Any:
    """Running minima. A NaN spreads to all that follows."""
    return run(bind("cummin", a, axis, dtype, out, reverse, exclusive))


@bound_by(bind)
def cummax(
    a: Any,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    *,
    reverse: bool = False,
    exclusive: bool = False,
) -> Any:
    """Running maxima. A NaN spreads to all that follows."""
    return run(bind("cummax", a, axis, dtype, out, reverse, exclusive))


@bound_by(bind)
def logcumsumexp(
    a: Any,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    *,
    reverse: bool = False,
    exclusive: bool = False,
) -> Any:
    """`log(cumsum(exp(a)))` without overflow or underflow, for real and complex arrays.

    NaN spreads to all that follows, -inf adds nothing and inf stays inf. The phase of a complex
    result lies in [-pi, pi].
    """
    return run(bind("logcumsumexp", a, axis, dtype, out, reverse, exclusive))


@bound_by(bind)
def cumulative_sum(
    x: Any,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    include_initial: bool = False,
) -> Any:
    """The array API's running sums; `include_initial` puts a 0 in front."""
    return run(bind("cumulative_sum", x, axis, dtype, out, include_initial=include_initial))


@bound_by(bind)
def cumulative_prod(
    x: Any,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    include_initial: bool = False,
) -> Any:
    """The array API's running products; `include_initial` puts a 1 in front."""
    return run(bind("cumulative_prod", x, axis, dtype, out, include_initial=include_initial))
