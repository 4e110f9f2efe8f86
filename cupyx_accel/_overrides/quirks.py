"""The calls for which stock CuPy's dtype or values are not NumPy's. They stay with CuPy."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array, Order
from cupyx_accel._runtime.gpu import gpu


class QuirkError(Exception):
    """A call must stay with the original. It is raised before anything runs, with the reason.

    The override catches it.
    """


# From this length, CuPy gives most reductions to CUB's block algorithm.
_MIN_CUB_BLOCK_LENGTH = 128
_SUMS, _EXTREMES = ("sum", "prod"), ("min", "max", "ptp")


def _suits_cub_device(function: str, a: Array, dtype: Any) -> bool:
    own = a.dtype
    if dtype is not None and np.dtype(dtype) != own:
        return False
    if function == "mean":
        return own.char in ("efdFD" if dtype is not None else "fdFD")
    if function in _SUMS and dtype is None:
        return own.char in "lLqQefdFD"
    return function in _SUMS + _EXTREMES and own.kind in "iufc"


def result_order(function: str, a: Array, axis: Any, dtype: Any = None) -> Order:
    """Return the order of CuPy's result: C, unless CUB reduces a Fortran-ordered array."""
    if a._c_contiguous or not a._f_contiguous or a.ndim < 3 or axis is None:
        return "C"
    axes = sorted(normalize_axis_tuple(axis, a.ndim))
    core = gpu().cupy._core._accelerator
    uses_cub = core.ACCELERATOR_CUB in core.get_reduction_accelerators()
    if axes != list(range(len(axes))) or not uses_cub:
        return "C"
    is_long = math.prod(a.shape[: len(axes)]) >= _MIN_CUB_BLOCK_LENGTH
    return "K" if is_long or _suits_cub_device(function, a, dtype) else "C"


def check_out(a: Array, out: Any) -> None:
    # NumPy would go through float64 from int64 to uint64, and wrap round on the way to bool.
    kind = getattr(out, "dtype", a.dtype).kind
    if a.dtype.kind in "iu" and kind in "biu" and kind != a.dtype.kind:
        raise QuirkError("out holds another kind of integer than the input")


def check_mean(dtype: Any) -> None:
    if not dtypes.is_inexact(np.dtype(dtype)):
        raise QuirkError("CuPy takes a mean in float64 before it casts to an integer dtype")


def check_spread(function: str, a: Array, dtype: Any, out: Any) -> None:
    if dtypes.is_bfloat16(a.dtype):
        raise QuirkError("CuPy has its own result dtypes for a variance of bfloat16")
    if dtype is None and out is None:
        return
    usual = dtypes.real_part(dtypes.inexact(a.dtype))
    wanted = usual if dtype is None else np.dtype(dtype)
    if wanted.kind != "f" or (function == "nanvar" and wanted != usual):
        raise QuirkError(f"CuPy's {function} ignores dtype={wanted}")
    if getattr(out, "dtype", wanted) != wanted:
        raise QuirkError(f"CuPy's {function} treats an out of another dtype in its own way")


def check_position(axis: Any, dtype: Any) -> None:
    if dtype is not None:
        raise QuirkError("only CuPy takes a dtype for indices")
    if isinstance(axis, tuple | list):
        raise QuirkError("only CuPy finds an index over several axes")


def check_weights(a: Array) -> None:
    if not dtypes.is_inexact(a.dtype):
        raise QuirkError("CuPy makes integers float64 before it promotes them with b")
