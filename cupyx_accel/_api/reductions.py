"""The reductions. Each has the signature and meaning of its namesake in NumPy or SciPy."""

from typing import Any

from numpy.typing import DTypeLike

from cupyx_accel._api.arguments import Axes
from cupyx_accel._api.bind_reduction import bind_reduction as bind
from cupyx_accel._api.call import bound_by, run
from cupyx_accel._api.nan_positions import checked_positions
from cupyx_accel._model.arrays import Array


@bound_by(bind)
def sum(
    a: Any,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    """The sum over the axes. Half types accumulate in float32 or wider."""
    return run(bind("sum", a, axis, dtype, out, keepdims, initial, where))


@bound_by(bind)
def prod(
    a: Any,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    """The product over the axes."""
    return run(bind("prod", a, axis, dtype, out, keepdims, initial, where))


@bound_by(bind)
def min(
    a: Any,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    """The least element, or NaN if there is one."""
    return run(bind("min", a, axis, out=out, keepdims=keepdims, initial=initial, where=where))


@bound_by(bind)
def max(
    a: Any,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    """The greatest element, or NaN if there is one."""
    return run(bind("max", a, axis, out=out, keepdims=keepdims, initial=initial, where=where))


@bound_by(bind)
def argmin(
    a: Any, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
) -> Any:
    """The index of the first least element, or of the first NaN."""
    return run(bind("argmin", a, axis, out=out, keepdims=keepdims))


@bound_by(bind)
def argmax(
    a: Any, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
) -> Any:
    """The index of the first greatest element, or of the first NaN."""
    return run(bind("argmax", a, axis, out=out, keepdims=keepdims))


@bound_by(bind)
def mean(
    a: Any,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> Any:
    """The mean over the axes."""
    return run(bind("mean", a, axis, dtype, out, keepdims, where=where))


@bound_by(bind)
def var(
    a: Any,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: float | None = None,
) -> Any:
    """The variance over the axes."""
    call = bind(
        "var",
        a,
        axis,
        dtype,
        out,
        keepdims,
        where=where,
        ddof=ddof,
        correction=correction,
        mean=mean,
    )
    return run(call)


@bound_by(bind)
def std(
    a: Any,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: float | None = None,
) -> Any:
    """The standard deviation over the axes."""
    call = bind(
        "std",
        a,
        axis,
        dtype,
        out,
        keepdims,
        where=where,
        ddof=ddof,
        correction=correction,
        mean=mean,
    )
    return run(call)


@bound_by(bind)
def ptp(a: Any, axis: Axes = None, out: Array | None = None, keepdims: bool = False) -> Any:
    """The greatest element less the least."""
    return run(bind("ptp", a, axis, out=out, keepdims=keepdims))


@bound_by(bind)
def any(
    a: Any,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> Any:
    """Whether some element is nonzero."""
    return run(bind("any", a, axis, out=out, keepdims=keepdims, where=where))


@bound_by(bind)
def all(
    a: Any,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> Any:
    """Whether every element is nonzero."""
    return run(bind("all", a, axis, out=out, keepdims=keepdims, where=where))


@bound_by(bind)
def count_nonzero(a: Any, axis: Axes = None, *, keepdims: bool = False) -> Any:
    """How many elements are nonzero."""
    return run(bind("count_nonzero", a, axis, keepdims=keepdims))


@bound_by(bind)
def logsumexp(
    a: Any, axis: Axes = None, b: Any = None, keepdims: bool = False, return_sign: bool = False
) -> Any:
    """`log(sum(b * exp(a)))` without overflow.

    With `return_sign`, a pair: the logarithm of the sum's magnitude, and its sign.
    """
    return run(bind("logsumexp", a, axis, keepdims=keepdims, b=b, return_sign=return_sign))


@bound_by(bind)
def minmax(a: Any, axis: Axes = None, *, keepdims: bool = False) -> Any:
    """`(min(a), max(a))` from one read of the data."""
    return run(bind("minmax", a, axis, keepdims=keepdims))


@bound_by(bind)
def meanvar(
    a: Any,
    axis: Axes = None,
    *,
    dtype: DTypeLike | None = None,
    ddof: float = 0,
    keepdims: bool = False,
) -> Any:
    """`(mean(a), var(a))` from one read of the data."""
    return run(bind("meanvar", a, axis, dtype, keepdims=keepdims, ddof=ddof))


@bound_by(bind)
def nansum(
    a: Any,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    """The sum, with NaN counted as 0."""
    return run(bind("nansum", a, axis, dtype, out, keepdims, initial, where))


@bound_by(bind)
def nanprod(
    a: Any,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    """The product, with NaN counted as 1."""
    return run(bind("nanprod", a, axis, dtype, out, keepdims, initial, where))


@bound_by(bind)
def nanmin(
    a: Any,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    """The least element that is not NaN, or NaN if there is none."""
    return run(bind("nanmin", a, axis, out=out, keepdims=keepdims, initial=initial, where=where))


@bound_by(bind)
def nanmax(
    a: Any,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    """The greatest element that is not NaN, or NaN if there is none."""
    return run(bind("nanmax", a, axis, out=out, keepdims=keepdims, initial=initial, where=where))


@bound_by(bind)
def nanargmin(
    a: Any, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
) -> Any:
    """The index of the first least element that is not NaN.

    Raises ValueError for a slice that is all NaN, and so waits for the GPU.
    """
    return checked_positions("nanargmin", a, axis, out, keepdims)


@bound_by(bind)
def nanargmax(
    a: Any, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
) -> Any:
    """The index of the first greatest element that is not NaN.

    Raises ValueError for a slice that is all NaN, and so waits for the GPU.
    """
    return checked_positions("nanargmax", a, axis, out, keepdims)


@bound_by(bind)
def nanmean(
    a: Any,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> Any:
    """The mean of the elements that are not NaN."""
    return run(bind("nanmean", a, axis, dtype, out, keepdims, where=where))


@bound_by(bind)
def nanvar(
    a: Any,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: float | None = None,
) -> Any:
    """The variance of the elements that are not NaN."""
    call = bind(
        "nanvar",
        a,
        axis,
        dtype,
        out,
        keepdims,
        where=where,
        ddof=ddof,
        correction=correction,
        mean=mean,
    )
    return run(call)


@bound_by(bind)
def nanstd(
    a: Any,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: float | None = None,
) -> Any:
    """The standard deviation of the elements that are not NaN."""
    call = bind(
        "nanstd",
        a,
        axis,
        dtype,
        out,
        keepdims,
        where=where,
        ddof=ddof,
        correction=correction,
        mean=mean,
    )
    return run(call)
