"""NumPy's methods for a quantile. quantiles.cuh takes the same steps."""

import enum
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.requests.order import QuantileRequest


class Rounding(enum.IntEnum):
    """What becomes of an index between two ranks."""

    NONE = 0
    DOWN = 1
    UP = 2
    MIDPOINT = 3
    NEAREST = 4  # ties go to the even rank
    AVERAGE_TIES = 5  # up, but a whole index takes the mean of its rank and the next
    ODD_TIES = 6  # up, and a whole index too unless it is odd


class QuantileMethod(NamedTuple):
    """The index among n sorted values is `(n - shrink) * q + (alpha + q * slope) - offset`."""

    shrink: float = 0
    alpha: float = 0
    slope: float = 0
    offset: float = 0
    rounding: Rounding = Rounding.NONE
    is_single: bool = False  # NumPy computes the index of a float32 fraction in float32

    @property
    def interpolates(self) -> bool:
        return self.rounding in (Rounding.NONE, Rounding.MIDPOINT, Rounding.AVERAGE_TIES)

    def place(self, fractions: Array, counts: Array) -> tuple[Array, Array]:
        """Return the ranks, and the weights of the next ranks, which are less than 1."""
        last = np.maximum(counts - 1, 0)
        real = dtypes.FLOAT32 if self.is_single else dtypes.FLOAT64
        span, fractions = (counts - self.shrink).astype(real), fractions.astype(real)
        index = span * fractions + (self.alpha + fractions * self.slope) - self.offset
        index = index.astype(dtypes.FLOAT64)
        ranks = np.floor(index).astype(np.intp)
        weights = self._rounded(index - ranks, ranks % 2 == 1) * ((index >= 0) & (index < last))
        return ranks.clip(0, last) + (weights == 1), weights % 1

    def _rounded(self, weights: Array, is_odd: Array) -> Array:
        is_between = weights > 0
        by_rounding: dict[Rounding, Callable[[], Array]] = {
            Rounding.NONE: lambda: weights,
            Rounding.DOWN: lambda: 0.0,
            Rounding.UP: lambda: 1.0 * is_between,
            Rounding.MIDPOINT: lambda: 0.5 * is_between,
            Rounding.NEAREST: lambda: 1.0 * ((weights > 0.5) | (weights == 0.5) & is_odd),
            Rounding.AVERAGE_TIES: lambda: 0.5 + 0.5 * is_between,
            Rounding.ODD_TIES: lambda: 1.0 * (is_between | ~is_odd),
        }
        return by_rounding[self.rounding]()


def _continuous(alpha: float, beta: float) -> QuantileMethod:
    """Return the method with Hyndman and Fan's constants."""
    return QuantileMethod(alpha=alpha, slope=1 - alpha - beta, offset=1)


METHODS = {
    "inverted_cdf": QuantileMethod(offset=1, rounding=Rounding.UP),
    "averaged_inverted_cdf": QuantileMethod(offset=1, rounding=Rounding.AVERAGE_TIES),
    "closest_observation": QuantileMethod(offset=1.5, rounding=Rounding.ODD_TIES),
    "interpolated_inverted_cdf": _continuous(0, 1),
    "hazen": _continuous(0.5, 0.5),
    "weibull": _continuous(0, 0),
    "linear": QuantileMethod(shrink=1),
    "median_unbiased": _continuous(1 / 3, 1 / 3),
    "normal_unbiased": _continuous(3 / 8, 3 / 8),
    "lower": QuantileMethod(shrink=1, rounding=Rounding.DOWN),
    "higher": QuantileMethod(shrink=1, rounding=Rounding.UP),
    "midpoint": QuantileMethod(shrink=1, rounding=Rounding.MIDPOINT),
    "nearest": QuantileMethod(shrink=1, rounding=Rounding.NEAREST),
}


def method_of(request: QuantileRequest) -> QuantileMethod:
    return METHODS[request.method]._replace(is_single=request.has_single_q)


def result_dtype(given: DType, method: str, q_type: DType | type) -> DType:
    """Return NumPy's dtype. `q_type` is a dtype, or the type of a Python number, which is weak."""
    is_whole = np.dtype(q_type).kind != "f"
    if not METHODS[method].interpolates or (is_whole and method == "linear"):
        return given
    if isinstance(q_type, type):
        return dtypes.inexact(given)
    return dtypes.inexact(dtypes.promote(given, dtypes.inexact(q_type)))


def interpolate(low: Array, high: Array, weights: Array) -> Array:
    """Each half starts from its nearer end, and stops at the middle, so that it never falls."""
    with np.errstate(all="ignore"):
        gap, total = high - low, low + high
        middle = np.where(np.isinf(total), low / 2 + high / 2, total / 2)
        cases = [
            (low == high, low),
            (gap == np.inf, low * (1 - weights) + high * weights),
            (weights < 0.5, np.minimum(low + gap * weights, middle)),
            (weights > 0.5, np.maximum(high - gap * (1 - weights), middle)),
        ]
    return np.select([case for case, _ in cases], [value for _, value in cases], middle)
