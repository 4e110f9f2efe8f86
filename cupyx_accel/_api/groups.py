"""The signatures of segments, groups and bins."""

from __future__ import annotations

from typing import Any

from numpy.typing import ArrayLike

from cupyx_accel._api.bind_bins import bind_bincount, bind_histogram, run_histogram
from cupyx_accel._api.bind_groups import bind_groups, bind_segments
from cupyx_accel._api.call import bound_by, run
from cupyx_accel._api.docstrings import REDUCTION, documented
from cupyx_accel._api.hints import Array

_SEGMENTS = {
    "a": REDUCTION["a"],
    "offsets": "array_like of int: One more than there are segments, and never falling. On the "
    "host, even beside a device `a`, they are checked. On the device, one outside the axis counts "
    "as its nearer end, and a fall makes every result NaN.",
    "func": 'str: The name of a reduction with one result, such as "sum", "nanvar" or "argmax".',
    "axis": "int: The axis to reduce along.",
    "ddof": 'float: For "var", "std" and their NaN forms.',
    "fill_value": "scalar: The result for no elements. By default that is the reduction's own; "
    "where that would raise, NaN, the far end of an integer dtype, or -1 for an index.",
    "returns": "array: With the dtype of `func`'s result, and one place along `axis` for each "
    "segment. An index counts along the whole axis.",
}
_GROUPS = _SEGMENTS | {
    "labels": "array_like of int: In any order, one for each place along `axis`. One that is "
    "negative or not below `size` belongs to no group. They may be on the host.",
    "axis": "int or None: The axis to reduce along. With None, each element has a label.",
    "size": "int: The number of groups. None means the greatest label plus one, for which the call "
    "waits.",
    "returns": "array: With the dtype of `func`'s result, and one place along `axis` for each "
    "group. An index counts along the whole axis, or through the flattened array.",
}
_BINS = {
    "x": "array_like of int: Of one axis, in a CuPy, NumPy or Dask array.",
    "a": "array_like: Real numbers, in a CuPy, NumPy or Dask array.",
    "weights": "array_like: What to add up in place of ones, of the shape of the values.",
    "minlength": "int: The least length of the result.",
    "bins": "int, array_like or str: The number of equal bins, their edges, or one of NumPy's "
    "rules. A rule copies a device array to the host.",
    "range": "(float, float): The outer edges of equal bins. None means the extremes of `a`, for "
    "which the call waits. A Dask array needs this, or else edges.",
    "density": "bool: Whether to scale the result so that its integral is 1.",
    "returns": "array: Of intp, or with weights of float64. Its length depends on the values: on a "
    "GPU the call waits for it, and for a Dask array it is unknown.",
}


@bound_by(bind_segments)
@documented(_SEGMENTS)
def segment_reduce(
    a: ArrayLike,
    offsets: ArrayLike,
    func: str,
    *,
    axis: int = 0,
    ddof: float = 0,
    fill_value: Any = None,
) -> Array:
    """Reduce each of the segments `offsets[i]:offsets[i + 1]` along an axis.

    Examples
    --------
    >>> ca.segment_reduce(np.array([1, 2, 3, 4]), [0, 3, 3, 4], "sum")
    array([6, 0, 4])
    """
    return run(bind_segments("segment_reduce", a, offsets, func, axis, ddof, fill_value))


@bound_by(bind_groups)
@documented(_GROUPS)
def group_reduce(
    a: ArrayLike,
    labels: ArrayLike,
    func: str,
    *,
    axis: int | None = 0,
    size: int | None = None,
    ddof: float = 0,
    fill_value: Any = None,
) -> Array:
    """Reduce the elements of each label along an axis, with the same bits on every run.

    Examples
    --------
    >>> ca.group_reduce(np.array([1.0, 2.0, 4.0, 8.0]), [2, 0, 2, -1], "mean")
    array([2. , nan, 2.5])
    """
    return run(bind_groups("group_reduce", a, labels, func, axis, size, ddof, fill_value))


@bound_by(bind_bincount)
@documented(_BINS)
def bincount(x: ArrayLike, /, weights: ArrayLike | None = None, minlength: int = 0) -> Array:
    """Count how often each non-negative integer occurs, or add up its weights.

    Examples
    --------
    >>> ca.bincount(np.array([0, 3, 3]), minlength=5)
    array([1, 0, 0, 2, 0])
    """
    return run(bind_bincount("bincount", x, weights, minlength))


@bound_by(bind_histogram)
@documented(
    _BINS,
    returns="tuple of two arrays: The counts and the edges, where `a` is. Each bin includes "
    "its left edge, and the last its right edge too.",
)
def histogram(
    a: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, Array]:
    """Count the values between each pair of edges, or add up their weights.

    Notes
    -----
    Unlike in NumPy, the weights of one bin never round away those of another.

    Examples
    --------
    >>> ca.histogram(np.array([0.5, 1.0, 2.0]), 2, (0, 2))
    (array([1, 2]), array([0., 1., 2.]))
    """
    return run_histogram(bind_histogram("histogram", a, bins, range, density, weights))
