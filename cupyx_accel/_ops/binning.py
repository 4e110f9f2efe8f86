"""The arithmetic of bins. The estimate is that of `BinBetweenEdges` in binning.cuh."""

import math
from typing import Any

import numpy as np

from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.dtypes import DType

ESTIMATE_SCALARS = ("origin", "scale", "margin")
LIMIT_SCALARS = ("least", "greatest")

# float32 must tell each bin from the next, with digits to spare for the margin.
_MAX_FLOAT32_BINS = 2**16
# The kernel may round the estimate and its margin together, or apart.
_ROUNDINGS = 4
# For fewer values, a search of the edges takes less time than the host needs for an estimate.
_MIN_ESTIMATED_VALUES = 2**16
_NO_ESTIMATE = 0.0, math.nan, 0.0
# From here on, several integers round to the same float64.
_MIN_ROUNDED_INTEGER = 2**53


def compared_dtype(values: DType, edges: DType) -> DType:
    """Return the dtype in which values meet edges: NumPy's, but one that a GPU computes in."""
    return dtypes.arithmetic(dtypes.promote(dtypes.promote(values, edges), np.dtype(np.uint8)))


def estimate_dtype(compared: DType, bins: int) -> DType:
    """Return the dtype of the estimate, for values and edges that are compared in `compared`."""
    is_narrow = compared.itemsize <= (4 if dtypes.is_inexact(compared) else 2)
    return dtypes.FLOAT32 if is_narrow and bins <= _MAX_FLOAT32_BINS else dtypes.FLOAT64


def estimate(values: DType, count: int, edges: Array) -> tuple[float, float, float]:
    """Return the scalars by which `(edge - origin) * scale` is within `margin` of its number."""
    bins = len(edges) - 1
    if bins < 1 or count < _MIN_ESTIMATED_VALUES:
        return _NO_ESTIMATE
    real = estimate_dtype(compared_dtype(values, edges.dtype), bins)
    with np.errstate(all="ignore"):
        distances = edges.astype(real) - real.type(edges[0])
        scale = real.type(bins) / distances[-1]
        error = float(abs(distances * scale - np.arange(bins + 1)).max())
    if not (math.isfinite(error) and scale > 0):
        return _NO_ESTIMATE
    return (
        float(edges[0]),
        float(scale),
        error + _ROUNDINGS * (bins + 1) * float(np.finfo(real).eps),
    )


def limits(values: DType, ends: Any) -> tuple[int, ...]:
    """Return the least and the greatest value in a range, or nothing if the edges can tell.

    NumPy compares integers with the integer ends of a range exactly, before it rounds them.
    """
    if values.kind not in "iu" or values.itemsize < 8:
        return ()
    low, high = (int(end) if np.asarray(end).dtype.kind in "iu" else None for end in ends)
    if max(abs(low or 0), abs(high or 0)) < _MIN_ROUNDED_INTEGER:
        return ()
    info = np.iinfo(values)
    least = info.min if low is None else max(low, info.min)
    greatest = info.max if high is None else min(high, info.max)
    return (least, greatest) if least <= greatest else (1, 0)


def density(counts: Array, edges: Array) -> Array:
    """Return NumPy's density, for arrays of NumPy, CuPy or Dask."""
    return counts / (edges[1:] - edges[:-1]).astype(np.float64) / counts.sum()


def bincount_length(greatest: int, count: int, least: int) -> int:
    """Return the length of the result, from the greatest of so many values."""
    return max(greatest + 1 if count else 0, least)


def check_bincount_range(greatest: int, dtype: DType) -> None:
    """`greatest` is of the values read as unsigned, so it shows a negative one too."""
    if dtype.kind == "i" and greatest > np.iinfo(dtype).max:
        raise ValueError("x must have no negative elements")
    if greatest >= np.iinfo(np.intp).max // np.dtype(np.intp).itemsize:
        raise ValueError(f"x holds {greatest}, which would need too long a result")
