"""Arithmetic that back ends and Dask share, in NumPy's names, which CuPy arrays answer to too."""

import math
from typing import Any

import numpy as np

from cupyx_accel._model.arrays import Array
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.requests import Reduction

# By the name of a scan's operator.
UFUNCS: dict[str, np.ufunc] = {
    "sum": np.add,
    "prod": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
    "logsumexp": np.logaddexp,
}


def identity(operator: str, dtype: DType) -> Any:
    if operator not in ("min", "max"):
        return UFUNCS[operator].identity
    if dtype.kind == "b":
        return operator == "min"
    if dtype.kind in "iu":
        return np.iinfo(dtype).max if operator == "min" else np.iinfo(dtype).min
    bound = math.inf if operator == "min" else -math.inf
    return complex(bound, bound) if dtype.kind == "c" else bound


def divided(total: Array, count: Array) -> Array:
    with np.errstate(divide="ignore", invalid="ignore"):
        if total.dtype.kind != "c":
            return total / count
        # Part by part: a complex division would spread an infinity into the other part.
        quotient = np.empty_like(total)
        quotient.real, quotient.imag = total.real / count, total.imag / count
        return quotient


def variance(request: Reduction, squares: Array, count: Array) -> Array:
    """With no degrees of freedom left, NumPy's var divides by zero, and its nanvar gives NaN."""
    freedom = np.maximum(count - float(request.ddof), 0)
    quotient = divided(squares, freedom)
    return np.where(freedom > 0, quotient, np.nan) if request.operator.skips_nan else quotient
