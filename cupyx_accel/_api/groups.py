"""The signatures of segments, groups and bins."""

from typing import Any

from cupyx_accel._api.bind_bins import bind_bincount, bind_histogram, run_histogram
from cupyx_accel._api.bind_groups import bind_groups, bind_segments
from cupyx_accel._api.call import bound_by, run

__all__ = ["bincount", "group_reduce", "histogram", "segment_reduce"]


@bound_by(bind_segments)
def segment_reduce(
    a: Any, offsets: Any, func: str, *, axis: int = 0, ddof: float = 0, fill_value: Any = None
) -> Any:
    """Reduce each of the segments `offsets[i]:offsets[i + 1]` along an axis.

    Parameters
    ----------
    a : NumPy, CuPy or Dask array
    offsets : 1-D integers that never fall, one more than there are segments
        They may be on the host beside a device `a`, and are then checked. On the device they are
        not: one outside the axis counts as its nearer end, and a fall leaves the result undefined.
    func : str
        The name of a reduction with one result, such as "sum", "nanmean", "var" or "argmax".
    axis : int
    ddof : float
        For "var", "std" and their NaN forms.
    fill_value : scalar, optional
        What an empty segment gives. By default, what the reduction gives for no elements; where
        that would raise, NaN, the far end of an integer dtype, or -1 for an index.

    Returns
    -------
    array
        With the dtype of `func`'s result, and one place along `axis` for each segment. An index
        counts along the whole axis.

    Examples
    --------
    >>> ca.segment_reduce(np.array([1, 2, 3, 4]), [0, 3, 3, 4], "sum")
    array([6, 0, 4])
    """
    return run(bind_segments("segment_reduce", a, offsets, func, axis, ddof, fill_value))


@bound_by(bind_groups)
def group_reduce(
    a: Any,
    labels: Any,
    func: str,
    *,
    axis: int | None = 0,
    size: int | None = None,
    ddof: float = 0,
    fill_value: Any = None,
) -> Any:
    """Reduce the elements of each label along an axis, with the same bits on every run.

    Parameters
    ----------
    a : NumPy, CuPy or Dask array
    labels : integers in any order
        One for each place along `axis`, or with `axis=None` one for each element. A label that is
        negative or not below `size` belongs to no group. They may be on the host beside a device
        `a`.
    func : str
        As for `segment_reduce`.
    axis : int or None
    size : int, optional
        The number of groups. By default the greatest label plus one, for which the call waits.
    ddof, fill_value
        As for `segment_reduce`.

    Returns
    -------
    array
        With the dtype of `func`'s result, and one place along `axis` for each group; 1-D with
        `axis=None`. An index counts along the whole axis, or through the flattened array.

    Examples
    --------
    >>> ca.group_reduce(np.array([1.0, 2.0, 4.0, 8.0]), [2, 0, 2, -1], "mean")
    array([2. , nan, 2.5])
    """
    return run(bind_groups("group_reduce", a, labels, func, axis, size, ddof, fill_value))


@bound_by(bind_bincount)
def bincount(x: Any, /, weights: Any = None, minlength: int = 0) -> Any:
    """Count how often each non-negative integer occurs, or add up its weights.

    Parameters
    ----------
    x : 1-D NumPy, CuPy or Dask array of integers
    weights : array of the same shape, optional
    minlength : int
        The least length of the result.

    Returns
    -------
    array
        Of intp, or with weights of float64. Its length depends on the values: on a GPU the call
        waits for it, and for a Dask array it is unknown.

    Notes
    -----
    Unlike NumPy's, it takes uint64.

    Examples
    --------
    >>> ca.bincount(np.array([0, 3, 3]), minlength=5)
    array([1, 0, 0, 2, 0])
    """
    return run(bind_bincount("bincount", x, weights, minlength))


@bound_by(bind_histogram)
def histogram(
    a: Any, bins: Any = 10, range: Any = None, density: bool | None = None, weights: Any = None
) -> tuple[Any, Any]:
    """Count the values between each pair of edges, or add up their weights.

    Parameters
    ----------
    a : real NumPy, CuPy or Dask array
    bins : int, sequence of edges, or the name of one of NumPy's rules
        A rule copies a device array to the host.
    range : (float, float), optional
        The outer edges of equal bins. By default the extremes of `a`, for which the call waits. A
        Dask array needs this, or else edges.
    density : bool, optional
        Whether to scale the result so that its integral is 1.
    weights : array of the same shape, optional

    Returns
    -------
    hist, bin_edges : arrays where `a` is
        Each bin includes its left edge, and the last its right edge too.

    Notes
    -----
    Unlike in NumPy, the weights of one bin never round away those of another.

    Examples
    --------
    >>> ca.histogram(np.array([0.5, 1.0, 2.0]), 2, (0, 2))
    (array([1, 2]), array([0., 1., 2.]))
    """
    return run_histogram(bind_histogram("histogram", a, bins, range, density, weights))
