"""Reductions, scans, quantiles, groups and windows on CuPy arrays, with NumPy's answers."""

from cupyx_accel._api.explain import explain
from cupyx_accel._api.groups import bincount, group_reduce, histogram, segment_reduce
from cupyx_accel._api.matmul import addmm, matmul
from cupyx_accel._api.order import (
    median,
    nanmedian,
    nanpercentile,
    nanquantile,
    percentile,
    quantile,
    top_k,
)
from cupyx_accel._api.reductions import (
    all,
    any,
    argmax,
    argmin,
    count_nonzero,
    logsumexp,
    max,
    mean,
    meanvar,
    min,
    minmax,
    nanargmax,
    nanargmin,
    nanmax,
    nanmean,
    nanmin,
    nanprod,
    nanstd,
    nansum,
    nanvar,
    prod,
    ptp,
    std,
    sum,
    var,
)
from cupyx_accel._api.scans import (
    cummax,
    cummin,
    cumprod,
    cumsum,
    cumulative_prod,
    cumulative_sum,
    logcumsumexp,
    nancumprod,
    nancumsum,
)
from cupyx_accel._api.weighted import average, vecdot
from cupyx_accel._api.windows import (
    linear_recurrence,
    move_max,
    move_mean,
    move_min,
    move_std,
    move_sum,
    move_var,
    push,
)
from cupyx_accel._dispatch.choice import Explanation
from cupyx_accel._dispatch.priority import accelerators, get_accelerators, set_accelerators
from cupyx_accel._fuse.fused import fuse
from cupyx_accel._fuse.normalize import log_softmax, softmax, standardize
from cupyx_accel._fuse.norms import vector_norm
from cupyx_accel._model.errors import DeclinedError, UnavailableError
from cupyx_accel._overrides.switch import install, overrides, uninstall
from cupyx_accel._overrides.switch import load_ipython_extension as load_ipython_extension
from cupyx_accel._overrides.switch import unload_ipython_extension as unload_ipython_extension
from cupyx_accel._report import report

__version__ = "0.1.0"

__all__ = [
    "DeclinedError",
    "Explanation",
    "UnavailableError",
    "accelerators",
    "addmm",
    "all",
    "any",
    "argmax",
    "argmin",
    "average",
    "bincount",
    "count_nonzero",
    "cummax",
    "cummin",
    "cumprod",
    "cumsum",
    "cumulative_prod",
    "cumulative_sum",
    "explain",
    "fuse",
    "get_accelerators",
    "group_reduce",
    "histogram",
    "install",
    "linear_recurrence",
    "log_softmax",
    "logcumsumexp",
    "logsumexp",
    "matmul",
    "max",
    "mean",
    "meanvar",
    "median",
    "min",
    "minmax",
    "move_max",
    "move_mean",
    "move_min",
    "move_std",
    "move_sum",
    "move_var",
    "nanargmax",
    "nanargmin",
    "nancumprod",
    "nancumsum",
    "nanmax",
    "nanmean",
    "nanmedian",
    "nanmin",
    "nanpercentile",
    "nanprod",
    "nanquantile",
    "nanstd",
    "nansum",
    "nanvar",
    "overrides",
    "percentile",
    "prod",
    "ptp",
    "push",
    "quantile",
    "report",
    "segment_reduce",
    "set_accelerators",
    "softmax",
    "standardize",
    "std",
    "sum",
    "top_k",
    "uninstall",
    "var",
    "vecdot",
    "vector_norm",
]


def __getattr__(name: str) -> type:
    """`ReductionKernel` derives from CuPy's class, so it is made on first use, and not by `*`."""
    if name != "ReductionKernel":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from cupyx_accel._api.reduction_kernel import ReductionKernel

    return ReductionKernel
