"""xarray's `rolling_exp`, for which it needs numbagg, and so arrays on the host.

Each statistic is a formula of decaying sums. These are kept in float64, in which the weights
outlast a long run of NaN.
"""

import functools
import sys
from typing import Any

import numpy as np

from cupyx_accel._api.call import run
from cupyx_accel._api.scans import cummax
from cupyx_accel._api.windows import linear_recurrence, push
from cupyx_accel._dispatch.operands import describe, fingerprint
from cupyx_accel._dispatch.priority import current_priority
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.expressions import Constant, node
from cupyx_accel._model.formula import FormulaBuilder
from cupyx_accel._model.replay import Shapes
from cupyx_accel._model.requests.scan import ScanRequest
from cupyx_accel._ops.elementwise import apply, where
from cupyx_accel._ops.recurrences import recurrence
from cupyx_accel._overrides.libraries.seams import Function, diverted, on_gpu
from cupyx_accel._overrides.libraries.xarray.arrays import data_variables, lies_on_gpu

_SCALARS = "decay", "alpha", "min_weight", "nan"
_test = functools.partial(apply, dtype=dtypes.BOOL)


def _before(a: Array, first: float) -> Array:
    """Return each element's predecessor along the last axis."""
    return np.concatenate([np.full_like(a[..., :1], first), a[..., :-1]], axis=-1)


class _Decaying:
    """Sums along the last axis, over the places where none of the arrays is NaN."""

    def __init__(self, alpha: float, *arrays: Array) -> None:
        self._decay, self._valid = 1 - alpha, ~np.isnan(arrays[0])
        for other in arrays[1:]:
            self._valid = self._valid & ~np.isnan(other)
        self.weight = self.sum(np.float64(1))

    def _where_valid(self, a: Array, otherwise: float) -> Array:
        return np.where(self._valid, a, otherwise)

    def sum(self, terms: Array) -> Array:
        return linear_recurrence(self._decay, self._where_valid(terms, 0))

    @functools.cached_property
    def _earlier(self) -> Array:
        """The weight of all places but the latest. `weight - 1` would lose it after a gap."""
        return self._decay * _before(self.weight, 0)

    def lead(self, x: Array) -> Array:
        """Return by how much each value exceeds the mean of those before it.

        It comes from the steps between values, so a common offset costs no digits.
        """
        previous = _before(push(self._where_valid(x, np.nan), axis=-1), np.nan)
        steps = x - np.where(np.isnan(previous), x, previous)
        return self.sum(self._earlier * steps) / np.where(self._earlier > 0, self._earlier, 1)

    def covariance(self, x_lead: Array, y_lead: Array) -> Array:
        """Return the covariance by West's weighted form of Welford's update, so nothing cancels."""
        share = self._earlier / (1 + self._earlier)
        return self.sum(share * x_lead * y_lead) * self._unbiased

    @functools.cached_property
    def _unbiased(self) -> Array:
        """The total weight, divided by the weight of all pairs of different places.

        The pairs are summed directly, so rounding cannot hide that their weight is 0.
        """
        pairs = linear_recurrence(self._decay**2, self._where_valid(2 * self._earlier, 0))
        return self.weight / _positive(pairs)

    def has_begun(self) -> Array:
        return cummax(self._valid, axis=-1)


def _positive(a: Array) -> Array:
    return np.where(a > 0, a, np.nan)


def _variance(sums: _Decaying, x: Array) -> Array:
    lead = sums.lead(x)
    return sums.covariance(lead, lead)


def _correlation(sums: _Decaying, x: Array, y: Array) -> Array:
    x, y = sums.lead(x), sums.lead(y)
    deviations = np.sqrt(sums.covariance(x, x)) * np.sqrt(sums.covariance(y, y))
    return sums.covariance(x, y) / _positive(deviations)


_STATISTICS: dict[str, Function] = {
    "sum": lambda sums, x: np.where(sums.has_begun(), sums.sum(x), np.nan),
    "mean": lambda sums, x: sums.sum(x) / _positive(sums.weight),
    "var": _variance,
    "std": lambda sums, x: np.sqrt(_variance(sums, x)),
    "cov": lambda sums, x, y: sums.covariance(sums.lead(x), sums.lead(y)),
    "corr": _correlation,
}


def _mean_request(function: str, shapes: Shapes, dtype: DType) -> ScanRequest:
    """The mean is the usual statistic, so both its sums come from one scan along the last axis."""
    a, builder = describe(shapes[0], "a"), FormulaBuilder()
    value = builder.input(a.dtype).astype(dtypes.FLOAT64)
    decay, alpha, least, nan = (builder.scalar(name, dtypes.FLOAT64, True) for name in _SCALARS)
    zero, is_valid = node(Constant(0), value.dtype), _test(np.equal, value, value)
    terms = where(is_valid, value, zero), is_valid.astype(value.dtype)
    total, weight = (recurrence(decay, each, None, value.dtype) for each in terms)
    is_enough = _test(np.greater_equal, apply(np.multiply, alpha, weight), least)
    is_defined = _test(np.logical_and, _test(np.greater, weight, zero), is_enough)
    mean = where(is_defined, apply(np.divide, total, weight), nan).astype(dtype)
    return ScanRequest(function, builder.formula(mean), (a,), a.shape, (a.ndim - 1,))


def _mean(a: Array, dtype: DType, alpha: float, min_weight: float) -> Array:
    key = (fingerprint(a),), (current_priority(), _mean_request, "linear_recurrence", dtype)
    return run((key, None, (None, a, 1 - alpha, alpha, min_weight, np.nan)))


def _has_gpu_data(obj: Any) -> bool:
    return any(lies_on_gpu(each._data) for each in data_variables(obj))


def _statistic(name: str, rolling: Any, *others: Any, keep_attrs: bool | None = True) -> Any:
    if not _has_gpu_data(rolling.obj):
        return NotImplemented

    def compute(*arrays: Array) -> Array:
        dtype = np.promote_types(dtypes.inexact(np.result_type(*(a.dtype for a in arrays))), "f4")
        if dtype.kind != "f":
            raise TypeError(f"rolling_exp takes only real numbers, not {dtype}")
        if name == "mean" and on_gpu(arrays[0]):
            return _mean(arrays[0], dtype, float(rolling.alpha), float(rolling.min_weight))
        sums = _Decaying(float(rolling.alpha), *arrays)
        result = _STATISTICS[name](sums, *(a.astype(dtypes.FLOAT64) for a in arrays))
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
    """Set up a `RollingExp` for GPU data. xarray's own `__init__` raises without numbagg."""
    if not _has_gpu_data(obj):
        return NotImplemented
    self.obj, self.min_weight, (self.dim, window) = obj, min_weight, next(iter(windows.items()))
    self.alpha = sys.modules[type(self).__module__]._get_alpha(**{window_type: window})
    return None


_ATTEMPTS: dict[str, Function] = {
    "__init__": _init,
    "sum": lambda self, keep_attrs=None: _statistic("sum", self, keep_attrs=keep_attrs),
    "mean": lambda self, keep_attrs=None: _statistic("mean", self, keep_attrs=keep_attrs),
    "var": lambda self: _statistic("var", self),
    "std": lambda self: _statistic("std", self),
    "cov": lambda self, other: _statistic("cov", self, other),
    "corr": lambda self, other: _statistic("corr", self, other),
}
SEAMS = diverted(
    "xarray rolling_exp",
    {f"RollingExp.{name}": attempt for name, attempt in _ATTEMPTS.items()},
    needs=["_get_alpha", "_get_keep_attrs", "apply_ufunc"],
)
