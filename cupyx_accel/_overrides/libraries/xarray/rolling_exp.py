"""xarray's `rolling_exp`, for which it needs numbagg, and so arrays on the host.

Each statistic is a formula of decaying sums. These are kept in float64, in which the weights
outlast a long run of NaN.
"""

import sys
from types import ModuleType
from typing import Any

import numpy as np

from cupyx_accel._api.windows import linear_recurrence
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
from cupyx_accel._overrides.libraries.seams import Function, divert_method, on_gpu, require
from cupyx_accel._overrides.libraries.xarray.arrays import data_variables, has_gpu_chunks
from cupyx_accel._overrides.names import Replacement


class _Decaying:
    """Sums along the last axis, over the places where none of the arrays is NaN."""

    def __init__(self, alpha: float, *arrays: Array) -> None:
        self._decay, self._valid = 1 - alpha, ~np.isnan(arrays[0])
        for other in arrays[1:]:
            self._valid = self._valid & ~np.isnan(other)
        self.values = [np.where(self._valid, a.astype(dtypes.FLOAT64), 0) for a in arrays]
        self.weight = self.sum(self._valid.astype(dtypes.FLOAT64))

    def sum(self, terms: Array) -> Array:
        return linear_recurrence(self._decay, terms)

    def spread(self, x: Array, y: Array) -> Array:
        """Return the covariance, times `pairs`."""
        sum_x = self.sum(x)
        return self.weight * self.sum(x * y) - sum_x * (sum_x if y is x else self.sum(y))

    def pairs(self) -> Array:
        """Return the weight of all pairs of different places. No rounding hides that it is 0."""
        return _positive(linear_recurrence(self._decay**2, 2 * self._valid * (self.weight - 1)))

    def has_begun(self) -> Array:
        return np.cumsum(self._valid, axis=-1) > 0


def _positive(a: Array) -> Array:
    return np.where(a > 0, a, np.nan)


def _variance(sums: _Decaying, x: Array) -> Array:
    return np.maximum(sums.spread(x, x), 0) / sums.pairs()


def _correlation(sums: _Decaying, x: Array, y: Array) -> Array:
    deviations = np.sqrt(_variance(sums, x) * _variance(sums, y))
    return sums.spread(x, y) / sums.pairs() / _positive(deviations)


_STATISTICS: dict[str, Function] = {
    "sum": lambda sums, x: np.where(sums.has_begun(), sums.sum(x), np.nan),
    "mean": lambda sums, x: sums.sum(x) / _positive(sums.weight),
    "var": _variance,
    "std": lambda sums, x: np.sqrt(_variance(sums, x)),
    "cov": lambda sums, x, y: sums.spread(x, y) / sums.pairs(),
    "corr": _correlation,
}


def _has_gpu_data(obj: Any) -> bool:
    return any(on_gpu(each._data) or has_gpu_chunks(each._data) for each in data_variables(obj))


def _statistic(name: str, rolling: Any, *others: Any, keep_attrs: bool | None = True) -> Any:
    if not _has_gpu_data(rolling.obj):
        return NotImplemented

    def compute(*arrays: Array) -> Array:
        dtype = np.promote_types(dtypes.inexact(np.result_type(*(a.dtype for a in arrays))), "f4")
        if dtype.kind != "f":
            raise TypeError(f"rolling_exp takes only real numbers, not {dtype}")
        sums = _Decaying(float(rolling.alpha), *arrays)
        result = _STATISTICS[name](sums, *sums.values)
        if rolling.min_weight > 0:
            result = np.where(rolling.alpha * sums.weight >= rolling.min_weight, result, np.nan)
        return result.astype(dtype)

    module = sys.modules[type(rolling).__module__]
    return module.apply_ufunc(
        compute, rolling.obj, *others,
        input_core_dims=[[rolling.dim]] * (1 + len(others)), output_core_dims=[[rolling.dim]],
        keep_attrs=module._get_keep_attrs(default=True) if keep_attrs is None else keep_attrs,
        on_missing_core_dim="copy", dask="allowed",
    ).transpose(*rolling.obj.dims)  # fmt: skip


def _init(
    self: Any, obj: Any, windows: Any, window_type: str = "span", min_weight: float = 0.0
) -> Any:
    """xarray's own raises without numbagg."""
    if not _has_gpu_data(obj):
        return NotImplemented
    self.obj, self.min_weight, (self.dim, window) = obj, min_weight, next(iter(windows.items()))
    self.alpha = sys.modules[type(self).__module__]._get_alpha(**{window_type: window})
    return None


def patch(module: ModuleType) -> list[Replacement]:
    rolling = require(module, "RollingExp", "_get_alpha", "_get_keep_attrs", "apply_ufunc")
    attempts: dict[str, Function] = {
        "__init__": _init,
        "sum": lambda self, keep_attrs=None: _statistic("sum", self, keep_attrs=keep_attrs),
        "mean": lambda self, keep_attrs=None: _statistic("mean", self, keep_attrs=keep_attrs),
        "var": lambda self: _statistic("var", self),
        "std": lambda self: _statistic("std", self),
        "cov": lambda self, other: _statistic("cov", self, other),
        "corr": lambda self, other: _statistic("corr", self, other),
    }
    return [divert_method(rolling, name, "xarray rolling_exp", f) for name, f in attempts.items()]
