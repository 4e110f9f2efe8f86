"""Logarithms of sums of exponentials on the host, by the scheme of operators/log_sum.cuh."""

from typing import NamedTuple

import numpy as np

from cupyx_accel._backends.host.precision import total
from cupyx_accel._model.arrays import Array


class LogSum(NamedTuple):
    """`exp(peak) * (lead + rest)`, elementwise."""

    peak: Array
    lead: Array
    rest: Array

    def part(self, where: slice) -> "LogSum":
        return LogSum(*(field[..., where] for field in self))

    def level(self) -> Array:
        """The logarithm of the magnitude."""
        ratio = self.rest / self.lead
        near_lead = np.log(abs(self.lead)) + np.log1p(2 * ratio.real + abs(ratio) ** 2) / 2
        return self.peak + np.where(abs(ratio) < 0.5, near_lead, np.log(abs(self.lead + self.rest)))

    def level_and_sign(self) -> tuple[Array, Array]:
        level, whole = self.level(), self.lead + self.rest
        return level, np.where(np.isnan(level), whole * np.nan, np.sign(whole))

    def logarithm(self) -> Array:
        whole = self.lead + self.rest
        if whole.dtype.kind != "c":
            return np.where(whole < 0, np.nan, self.level())
        result = np.empty_like(whole)
        result.real, result.imag = self.level(), np.angle(whole)
        return result


def _terms(exponents: Array, weights: Array | None) -> tuple[Array, Array]:
    """The real exponent and the factor of each term; -inf and 0 for one that adds nothing."""
    factors = (
        np.exp(1j * exponents.imag) if exponents.dtype.kind == "c" else np.ones_like(exponents)
    )
    is_nan = np.isnan(exponents)
    factors = np.where(is_nan, factors * np.nan, factors)
    levels, absent = exponents.real, np.False_
    if weights is not None:
        # A weight that is not finite takes the lead, where no scale can underflow and hide it.
        levels = np.where(np.isfinite(weights), levels, levels + np.inf)
        factors, absent = factors * weights, weights == 0
    absent = absent | ((levels == -np.inf) & ~is_nan)
    return np.where(absent, -np.inf, levels), np.where(absent, 0, factors)


def log_sum(exponents: Array, weights: Array | None, axes: tuple[int, ...]) -> LogSum:
    levels, factors = _terms(exponents, weights)
    peak = np.max(levels, axes, keepdims=True, initial=-np.inf)
    leads = levels == peak
    lead = total(np.where(leads, factors, 0), axes, factors.dtype)
    rest = total(np.where(leads, 0, factors * np.exp(levels - peak)), axes, factors.dtype)
    return LogSum(peak, lead, rest)


def _combine(a: LogSum, b: LogSum) -> LogSum:
    tied, second_leads = a.peak == b.peak, a.peak < b.peak
    high = LogSum(*(np.where(second_leads, y, x) for x, y in zip(a, b, strict=True)))
    low = LogSum(*(np.where(second_leads, x, y) for x, y in zip(a, b, strict=True)))
    scaled = (low.lead + low.rest) * np.exp(low.peak - high.peak)
    return LogSum(
        high.peak,
        high.lead + np.where(tied, low.lead, 0),
        high.rest + np.where(tied, low.rest, scaled),
    )


def _scan_in_place(states: LogSum) -> None:
    """Scans pairs, then fills in the elements between them: linear work, in few NumPy calls."""
    length = states.peak.shape[-1]
    if length < 2:
        return
    pairs = _combine(states.part(slice(0, length - 1, 2)), states.part(slice(1, None, 2)))
    _scan_in_place(pairs)
    evens = _combine(pairs.part(slice((length - 1) // 2)), states.part(slice(2, None, 2)))
    for field, odd, even in zip(states, pairs, evens, strict=True):
        field[..., 1::2], field[..., 2::2] = odd, even


def running_log_sum(exponents: Array) -> Array:
    """Along the last axis. NumPy's logaddexp takes no complex numbers, and its scan drifts."""
    levels, factors = _terms(exponents, None)
    states = LogSum(levels, factors, np.zeros_like(factors))
    _scan_in_place(states)
    return states.logarithm()
