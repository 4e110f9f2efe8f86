"""Bins under CuPy's names and signatures."""

from typing import Any

import numpy as np

from cupyx_accel._api.bind_bins import bind_bincount, bind_histogram, run_histogram
from cupyx_accel._api.call import Call, run
from cupyx_accel._dispatch.transfers import on_host
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
from cupyx_accel._overrides.compositions import Compositions
from cupyx_accel._overrides.quirks import QuirkError

# CuPy adds weights with atomics, which are quick where few of them collide. The first few values
# of a large array show whether that is so.
_MIN_SAMPLED_SIZE, _SAMPLE, _MIN_ATOMIC_BINS = 1 << 19, 64, 1 << 16
_MIN_WEIGHTS, _WEIGHTS_FOR_EACH_BIN = 1 << 18, 2048
# We make and measure the edges on the host, so many bins need many values to repay that.
_FEW_BINS, _VALUES_FOR_EACH_BIN = 4096, 64


def _bincount(x: Array, weights: Any = None, minlength: Any = None) -> Call:
    if x.size == 0:
        raise QuirkError("CuPy gives integers for no elements, even with weights")
    is_sampled = weights is not None and x.ndim == 1 and x.size >= _MIN_SAMPLED_SIZE
    if is_sampled and on_host(x[:_SAMPLE], "bincount").max() >= _MIN_ATOMIC_BINS:
        raise QuirkError("for weights in so many bins, CuPy's atomics are as quick")
    least = 0 if minlength is None else minlength
    return bind_bincount("bincount", x, weights, least, bounds_scratch=True)


def _histogram(
    x: Array, bins: Any = 10, range: Any = None, density: Any = False, weights: Any = None
) -> Call:
    """Bind a histogram. As in CuPy, the sums of weights have 64 bits."""
    count = bins if isinstance(bins, int | np.integer) else np.size(bins)
    if weights is not None and x.size < max(_MIN_WEIGHTS, _WEIGHTS_FOR_EACH_BIN * count):
        raise QuirkError("for so few weights in each bin, CuPy's atomics are quicker")
    if count > _FEW_BINS and x.size < _VALUES_FOR_EACH_BIN * count:
        raise QuirkError("for so few values in each bin, CuPy is quicker to make the edges")
    given = np.dtype(getattr(weights, "dtype", np.float64))
    total = dtypes.wide(given) if dtypes.is_inexact(given) else dtypes.INT64
    return bind_histogram("histogram", x, bins, range, density, weights, total, bounds_scratch=True)


COMPOSITIONS: Compositions = {
    ("cupy", "bincount"): (_bincount, run),
    ("cupy", "histogram"): (_histogram, run_histogram),
}
