"""Norms, averages and softmaxes under CuPy's signatures. CuPy composes each from several kernels.

What is left to the original here still has its reductions overridden.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from cupyx_accel._api.arguments import as_axes, as_axis
from cupyx_accel._api.bind_reduction import bind_reduction
from cupyx_accel._api.bind_weighted import bind_average
from cupyx_accel._api.call import Binder, Call, run, run_step
from cupyx_accel._fuse import normalize
from cupyx_accel._fuse.fused import library_function
from cupyx_accel._fuse.norms import bind_vector_norm, vector_form
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
from cupyx_accel._overrides.quirks import QuirkError
from cupyx_accel._runtime.gpu import gpu, is_device_array

# This maps a module and a name to the functions that bind and run a call.
Compositions: TypeAlias = dict[tuple[str, str], tuple[Binder, Callable[[Call], Any]]]


def norm(x: Array, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Call:
    if dtypes.is_bfloat16(x.dtype):
        raise QuirkError("CuPy's norm of bfloat16 is float64")
    if (form := vector_form(x.ndim, ord, axis)) is None:
        raise QuirkError("it is a matrix norm other than Frobenius's")
    axis, ord = form
    return bind_vector_norm("vector_norm", x, axis, keepdims, ord, "C")


def average(
    a: Array, axis: Any = None, weights: Any = None, returned: Any = False, *, keepdims: Any = False
) -> Call:
    """Bind a call that also gives the sum of the weights, which `run_average` checks."""
    if not is_device_array(weights):
        raise QuirkError("it has no weights on the device")
    if returned:
        raise QuirkError("the sum of the weights is to be returned")
    return bind_average("average", a, axis, weights, True, keepdims, "C")


def run_average(call: Call) -> Array:
    """Run the call, and wait for the GPU to check the sum of the weights, as CuPy does."""
    mean, scale = run(call)
    if not gpu().to_host(run_step(bind_reduction("all", scale))):
        raise ZeroDivisionError("Weights sum to zero, can't be normalized")
    return mean


@library_function
def log_softmax(x: Any, axis: Any) -> Any:
    """As in CuPy, finite elements beside an inf give -inf, unless there is a NaN too."""
    has_infinity = x.max(axis, keepdims=True) == np.inf
    return np.where(has_infinity, x - np.inf, normalize.log_softmax(x, axis))


def _softmax(function: Any) -> Binder:
    def call(x: Array, axis: Any = None) -> Call:
        if x.dtype.kind != "f":
            raise QuirkError("CuPy has its own dtypes for a softmax of all but NumPy's floats")
        return function.bind_call(x, None if axis is None else as_axes(axis), _order="C")  # type: ignore[no-any-return]

    return call


def zscore(a: Array, axis: Any = 0, ddof: Any = 0, nan_policy: Any = "propagate") -> Call:
    if nan_policy != "propagate":
        raise QuirkError(f"nan_policy is {nan_policy!r}")
    if a.dtype.kind not in "iuf":
        raise QuirkError(f"CuPy has its own ways with a z-score of {a.dtype}")
    if not isinstance(ddof, int | float | np.integer | np.floating):
        raise QuirkError("ddof is no real number on the host")
    axis = None if axis is None else as_axis(axis)
    return normalize.standardize.bind_call(a, axis, ddof=ddof, _order="C")  # type: ignore[attr-defined,no-any-return]


COMPOSITIONS: Compositions = {
    ("cupy.linalg", "norm"): (norm, run),
    ("cupy", "average"): (average, run_average),
    ("cupyx.scipy.special", "softmax"): (_softmax(normalize.softmax), run),
    ("cupyx.scipy.special", "log_softmax"): (_softmax(log_softmax), run),
    ("cupyx.scipy.stats", "zscore"): (zscore, run),
}
