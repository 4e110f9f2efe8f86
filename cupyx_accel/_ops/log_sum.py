"""Logarithms of sums of exponentials, by the scheme of log_sum.cuh."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.cuda_types import Cost, CudaOp, instantiate
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.expressions import Expression
from cupyx_accel._model.operators import (
    Chunk,
    Fold,
    Options,
    ResolvedDtypes,
    ScanReducer,
    State,
    Usage,
)
from cupyx_accel._ops import dtype_rules
from cupyx_accel._ops.precision import scan_states, total

_HEADER = "ops/log_sum.cuh"


def _terms(exponents: Array, weights: Array | None) -> tuple[Array, Array]:
    """Return the real exponent and the factor of each term; -inf and 0 if it adds nothing."""
    is_complex, is_nan = exponents.dtype.kind == "c", np.isnan(exponents)
    factors = np.exp(1j * exponents.imag) if is_complex else np.ones_like(exponents)
    factors = np.where(is_nan, factors * np.nan, factors)
    levels = exponents.real
    if weights is not None:
        # A weight that is not finite takes the lead, where no scale can underflow and hide it.
        levels = np.where(np.isfinite(weights), levels, levels + np.inf)
        factors = factors * weights
        if not is_complex:  # infinite terms of opposite signs have no sum, whatever their weights
            factors = np.where(levels == np.inf, factors * np.inf, factors)
    absent = (levels == -np.inf) & ~is_nan
    if weights is not None:
        absent = absent | (weights == 0)
    return np.where(absent, -np.inf, levels), np.where(absent, 0, factors)


def _level(peak: Array, lead: Array, rest: Array) -> Array:
    """Return the logarithm of the sum's magnitude."""
    ratio = rest / lead
    near_lead = np.log(abs(lead)) + np.log1p(2 * ratio.real + abs(ratio) ** 2) / 2
    return peak + np.where(abs(ratio) < 0.5, near_lead, np.log(abs(lead + rest)))


@dataclass(frozen=True)
class LogSum(ScanReducer):
    """The state is `(peak, lead, rest)`, for a sum of `exp(peak) * (lead + rest)`."""

    returns_sign: bool = False

    never_falls = True

    def apply(
        self, value: Expression, resolved: ResolvedDtypes, options: Options
    ) -> tuple[Expression, ...]:
        weights = (
            () if options.b is None else (options.b.astype(dtypes.arithmetic(resolved.element)),)
        )
        operands = value.astype(resolved.element), *weights
        return self.results(operands, options.where, resolved, options)

    def cuda(self, fold: Fold, usage: Usage) -> CudaOp:
        number, is_weighted = dtypes.arithmetic(fold.element), len(fold.operands) > 1
        if not (self.returns_sign or is_weighted or number.kind == "c"):
            cost = Cost.HEAVY if number.itemsize > 4 else Cost.MODERATE
            name = instantiate("LogSum", number, usage.has_half_results)
            return CudaOp(name, _HEADER, 2 * number.itemsize, cost, fold.operands, is_levelled=True)
        template = "SignedLogSum" if self.returns_sign else "WeightedLogSum"
        state_bytes = dtypes.real_part(number).itemsize + 2 * number.itemsize
        name = instantiate(template, number, is_weighted)
        return CudaOp(name, _HEADER, state_bytes, Cost.HEAVY, fold.operands)

    def state_dtypes(self, element: DType) -> tuple[DType, ...]:
        number = dtypes.wide(element)
        return dtypes.real_part(number), number, number

    def transform(self, values: Array) -> State:
        with np.errstate(all="ignore"):
            levels, factors = _terms(values, None)
        return levels, factors, np.zeros_like(factors)

    def partial(self, chunk: Chunk) -> State:
        dtype, axes, where = dtypes.wide(chunk.element), chunk.axes, chunk.where
        weights = None if chunk.weights is None else np.asarray(chunk.weights, dtype)
        with np.errstate(all="ignore"):
            levels, factors = _terms(chunk.values.astype(dtype, copy=False), weights)
            peak = np.max(levels, axes, keepdims=True, initial=-np.inf, where=where)
            leads = levels == peak
            lead = total(np.where(leads, factors, 0), axes, dtype, where)
            rest = total(np.where(leads, 0, factors * np.exp(levels - peak)), axes, dtype, where)
        return peak, lead, rest

    def merge(self, earlier: State, later: State) -> State:
        tied, rises = earlier[0] == later[0], earlier[0] < later[0]
        peak, lead, rest = (np.where(rises, y, x) for x, y in zip(earlier, later, strict=True))
        low, low_lead, low_rest = (
            np.where(rises, x, y) for x, y in zip(earlier, later, strict=True)
        )
        with np.errstate(all="ignore"):
            scaled = (low_lead + low_rest) * np.exp(low - peak)
            return peak, lead + np.where(tied, low_lead, 0), rest + np.where(tied, low_rest, scaled)

    def finalize(self, state: State, ddof: float) -> tuple[Array, ...]:
        with np.errstate(all="ignore"):
            level, whole = _level(*state), state[1] + state[2]
            if self.returns_sign:
                return level, np.where(np.isnan(level), whole * np.nan, np.sign(whole))
        if whole.dtype.kind != "c":
            return (np.where(whole < 0, np.nan, level),)
        logarithm = np.empty_like(whole)
        logarithm.real, logarithm.imag = level, np.angle(whole)
        return (logarithm,)

    def identity(self, dtype: DType) -> Any:
        return -math.inf

    def accumulate(self, values: Array, out: Array, element: DType) -> None:
        # NumPy's scan drifts, which only digits to spare can hide, and takes no complex numbers.
        if out.dtype.kind == "f" and out.dtype != element:
            np.logaddexp.accumulate(values, -1, out.dtype, out=out)
        else:
            states = self.transform(values.astype(out.dtype))
            scan_states(self.merge, states)
            (out[...],) = self.finalize(states, 0)
        if out.dtype.kind == "f":
            # Neighbours round apart, so one may lie below the last.
            np.maximum.accumulate(out, -1, out=out)

    def extend(self, carry: Array, results: Array) -> Array:
        if carry.dtype.kind == "f":
            return np.logaddexp(carry, results)
        return super().extend(carry, results.astype(carry.dtype))

    def chunk_dtype(self, element: DType) -> DType:
        """A rounded logarithm neither cancels nor overflows, and float64 is much slower."""
        return dtypes.arithmetic(element)


def _logarithm(given: DType, requested: DType | None, out: DType | None) -> ResolvedDtypes:
    for name, dtype in (("dtype", requested), ("out", out)):
        if dtype is not None and not dtypes.is_inexact(dtype):
            raise TypeError(f"{name} must be floating or complex to hold a logarithm, not {dtype}")
    return dtype_rules.inexact(given, requested, out)


def _logarithm_and_sign(given: DType, requested: DType | None, out: DType | None) -> ResolvedDtypes:
    element = dtypes.inexact(given)
    return ResolvedDtypes(element, (dtypes.real_part(element), element))


LOGSUMEXP = LogSum("logsumexp", _logarithm)
SIGNED_LOGSUMEXP = LogSum("signed_logsumexp", _logarithm_and_sign, returns_sign=True)
