"""The reductions. Each has the signature and meaning of its namesake in NumPy or SciPy."""

from typing import Any

from numpy.typing import DTypeLike

from cupyx_accel._api.arguments import NO_VALUE, Axes
from cupyx_accel._api.nan_positions import checked_positions
from cupyx_accel._api.reduce_call import reduce
from cupyx_accel._model.arrays import Array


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
    return reduce("sum", a, axis, dtype, out, keepdims, initial, where)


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
    return reduce("prod", a, axis, dtype, out, keepdims, initial, where)


def min(
    a: Any,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    """The least element, or NaN if there is one."""
    return reduce("min", a, axis, None, out, keepdims, initial, where)


def max(
    a: Any,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    """The greatest element, or NaN if there is one."""
    return reduce("max", a, axis, None, out, keepdims, initial, where)


def argmin(
    a: Any, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
) -> Any:
    """The index of the first least element, or of the first NaN."""
    return reduce("argmin", a, axis, None, out, keepdims)


def argmax(
    a: Any, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
) -> Any:
    """The index of the first greatest element, or of the first NaN."""
    return reduce("argmax", a, axis, None, out, keepdims)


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
    return reduce("mean", a, axis, dtype, out, keepdims, None, where)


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
    if correction is not None:
        ddof = _corrected(ddof, correction)
    return reduce("var", a, axis, dtype, out, keepdims, None, where, mean, ddof)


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
    if correction is not None:
        ddof = _corrected(ddof, correction)
    return reduce("std", a, axis, dtype, out, keepdims, None, where, mean, ddof)


def ptp(a: Any, axis: Axes = None, out: Array | None = None, keepdims: bool = False) -> Any:
    """The greatest element less the least."""
    return reduce("ptp", a, axis, None, out, keepdims)


def any(
    a: Any,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> Any:
    """Whether some element is nonzero."""
    return reduce("any", a, axis, None, out, keepdims, None, where)


def all(
    a: Any,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> Any:
    """Whether every element is nonzero."""
    return reduce("all", a, axis, None, out, keepdims, None, where)


def count_nonzero(a: Any, axis: Axes = None, *, keepdims: bool = False) -> Any:
    """How many elements are nonzero."""
    return reduce("count_nonzero", a, axis, None, None, keepdims)


def logsumexp(
    a: Any, axis: Axes = None, b: Any = None, keepdims: bool = False, return_sign: bool = False
) -> Any:
    """`log(sum(b * exp(a)))` without overflow.

    With `return_sign`, a pair: the logarithm of the sum's magnitude, and its sign.
    """
    return reduce("logsumexp", a, axis, None, None, keepdims, None, True, b, 0, bool(return_sign))


def minmax(a: Any, axis: Axes = None, *, keepdims: bool = False) -> Any:
    """`(min(a), max(a))` from one read of the data."""
    return reduce("minmax", a, axis, None, None, keepdims)


def meanvar(
    a: Any,
    axis: Axes = None,
    *,
    dtype: DTypeLike | None = None,
    ddof: float = 0,
    keepdims: bool = False,
) -> Any:
    """`(mean(a), var(a))` from one read of the data."""
    return reduce("meanvar", a, axis, dtype, None, keepdims, None, True, None, ddof)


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
    return reduce("nansum", a, axis, dtype, out, keepdims, initial, where)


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
    return reduce("nanprod", a, axis, dtype, out, keepdims, initial, where)


def nanmin(
    a: Any,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    """The least element that is not NaN, or NaN if there is none."""
    return reduce("nanmin", a, axis, None, out, keepdims, initial, where)


def nanmax(
    a: Any,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    """The greatest element that is not NaN, or NaN if there is none."""
    return reduce("nanmax", a, axis, None, out, keepdims, initial, where)


def nanargmin(
    a: Any, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
) -> Any:
    """The index of the first least element that is not NaN.

    Raises ValueError for a slice that is all NaN, and so waits for the GPU.
    """
    return checked_positions("nanargmin", a, axis, out, keepdims)


def nanargmax(
    a: Any, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
) -> Any:
    """The index of the first greatest element that is not NaN.

    Raises ValueError for a slice that is all NaN, and so waits for the GPU.
    """
    return checked_positions("nanargmax", a, axis, out, keepdims)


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
    return reduce("nanmean", a, axis, dtype, out, keepdims, None, where)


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
    if correction is not None:
        ddof = _corrected(ddof, correction)
    return reduce("nanvar", a, axis, dtype, out, keepdims, None, where, mean, ddof)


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
    if correction is not None:
        ddof = _corrected(ddof, correction)
    return reduce("nanstd", a, axis, dtype, out, keepdims, None, where, mean, ddof)


def _corrected(ddof: float, correction: float) -> float:
    if correction is NO_VALUE:
        return ddof
    if ddof != 0:
        raise ValueError("ddof and correction are two names for one argument; give only one")
    return correction
