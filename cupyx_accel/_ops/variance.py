"""Variances and standard deviations."""

from dataclasses import dataclass

import numpy as np

from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.cuda_types import Cost, CudaOp, instantiate
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.expressions import Expression
from cupyx_accel._model.operators import (
    Chunk,
    Fold,
    Operator,
    Options,
    Reducer,
    ResolvedDtypes,
    State,
    Usage,
)
from cupyx_accel._ops import dtype_rules, elementwise
from cupyx_accel._ops.arithmetic import MEAN, narrowest
from cupyx_accel._ops.precision import count_present, divided, total

_HEADROOM = 2.0**64


def _sum_of_squares(deviations: Array, chunk: Chunk) -> Array:
    """Overwrites `deviations`."""
    if deviations.dtype.kind == "c":
        squares = np.asarray(deviations.real**2 + deviations.imag**2)
    else:
        squares = np.square(deviations, out=deviations)
    return total(squares, chunk.axes, squares.dtype, chunk.where)


@dataclass(frozen=True)
class MeanSquare(Reducer):
    """The variance about zero. The state is the count, and the sum of squared magnitudes."""

    takes_root: bool = False

    averages = True

    def cuda(self, fold: Fold, usage: Usage) -> CudaOp:
        real = dtypes.real_part(dtypes.arithmetic(fold.element))
        return self._op(instantiate("Squares", real), 2 * real.itemsize, fold.operands[0])

    def _op(self, deviations: str, state_bytes: int, operand: Expression) -> CudaOp:
        name = instantiate("Variance", deviations, self.takes_root, self.skips_nan)
        return CudaOp(name, "ops/variance.cuh", state_bytes, Cost.MODERATE, (operand,))

    def state_dtypes(self, element: DType) -> tuple[DType, ...]:
        return dtypes.INT64, dtypes.real_part(dtypes.wide(element))

    def partial(self, chunk: Chunk) -> State:
        deviations = np.array(chunk.values, dtypes.wide(chunk.element))
        return count_present(chunk), _sum_of_squares(deviations, chunk)

    def merge(self, earlier: State, later: State) -> State:
        return tuple(map(np.add, earlier, later))

    def finalize(self, state: State, ddof: float) -> tuple[Array, ...]:
        """With no degrees of freedom left, NumPy's var divides by zero, and nanvar gives NaN."""
        count, squares, *_ = state
        freedom = np.maximum(count - float(ddof), 0)
        variance = divided(squares, freedom)
        if self.skips_nan:
            variance = np.where(freedom > 0, variance, np.nan)
        return (np.sqrt(variance) if self.takes_root else variance,)

    def warning(self, state: State, ddof: float) -> str | None:
        return "Degrees of freedom <= 0 for slice" if np.any(state[0] <= ddof) else None


@dataclass(frozen=True)
class Variance(MeanSquare):
    """The state also has the mean, as a pivot and an offset, so a common part costs no digits."""

    def apply(
        self, value: Expression, resolved: ResolvedDtypes, options: Options
    ) -> tuple[Expression, ...]:
        if options.mean is None:
            return super().apply(value, resolved, options)
        number = dtypes.arithmetic(resolved.element)
        element, mean = value.astype(resolved.element).astype(number), options.mean.astype(number)
        deviation = elementwise.apply(np.subtract, element, mean)
        about_zero = MeanSquare(self.name, self.resolve_dtypes, self.skips_nan, self.takes_root)
        return about_zero.results((deviation,), self.present(value, options), resolved, options)

    def cuda(self, fold: Fold, usage: Usage) -> CudaOp:
        operand, number = narrowest(fold.operands[0]), dtypes.arithmetic(fold.element)
        # Short of a huge length, the squared deviations of 16-bit integers fit 64 bits.
        if operand.dtype.kind in "biu" and operand.dtype.itemsize <= 2 and not usage.is_huge:
            square = dtypes.UINT32 if operand.dtype.itemsize == 1 else dtypes.UINT64
            return self._op(instantiate("IntegerDeviations", square), 24, operand)
        state_bytes = 2 * (number.itemsize + dtypes.real_part(number).itemsize)
        return self._op(instantiate("Deviations", number, usage.is_one_batch), state_bytes, operand)

    def state_dtypes(self, element: DType) -> tuple[DType, ...]:
        return *super().state_dtypes(element), dtypes.wide(element), dtypes.wide(element)

    def partial(self, chunk: Chunk) -> State:
        dtype, count = dtypes.wide(chunk.element), count_present(chunk)

        def mean(values: Array) -> Array:
            return divided(total(values, chunk.axes, dtype, chunk.where), count)

        with np.errstate(invalid="ignore"):
            pivot = mean(chunk.values)
            if dtype == chunk.element and not np.isfinite(pivot).all():
                # The sum of finite elements may overflow, though their mean cannot.
                pivot = np.where(
                    np.isfinite(pivot), pivot, mean(chunk.values / _HEADROOM) * _HEADROOM
                )
            deviations = np.asarray(np.subtract(chunk.values, pivot, dtype=dtype))
            offset = np.zeros_like(pivot)
            if dtype == chunk.element:
                # With no digits to spare, the mean's own rounding would show in the variance.
                offset = mean(deviations)
                offset = np.where(np.isfinite(offset), offset, 0)  # the squares will overflow too
                deviations -= offset
        return count, _sum_of_squares(deviations, chunk), pivot, offset

    def merge(self, earlier: State, later: State) -> State:
        """By the formula of Chan, Golub and LeVeque."""
        (first, squares, pivot, offset), (second, more, other_pivot, other_offset) = earlier, later
        count = first + second
        gap = (other_pivot - pivot) + (other_offset - offset)
        share = second / np.maximum(count, 1)
        between = (abs(gap) * (first * share)) * abs(gap)
        # Offsets that have overflowed may cancel to NaN, where the variance is infinite.
        squares = squares + (more + np.fmin(between, np.inf))
        both = squares, pivot, offset + gap * share
        fields = zip(earlier[1:], later[1:], both, strict=True)
        return count, *(np.where(first == 0, b, np.where(second == 0, a, c)) for a, b, c in fields)


@dataclass(frozen=True)
class MeanAndVariance(Operator):
    averages = True

    def apply(
        self, value: Expression, resolved: ResolvedDtypes, options: Options
    ) -> tuple[Expression, ...]:
        element, (mean, variance) = resolved
        averaged = element if mean.kind == "c" else dtypes.real_part(element)
        return (
            *MEAN.apply(value, ResolvedDtypes(averaged, (mean,)), options._replace(ddof=None)),
            *VAR.apply(value, ResolvedDtypes(element, (variance,)), options),
        )


def _spread(given: DType, requested: DType | None, out: DType | None) -> ResolvedDtypes:
    # Narrowing the elements first would destroy the differences that a variance is made of.
    element = dtypes.inexact(given)
    wanted = out if requested is None else requested
    if wanted is not None and dtypes.is_inexact(wanted):
        element = dtypes.promote(element, dtypes.real_part(wanted))
    return ResolvedDtypes(element, (dtypes.real_part(element) if requested is None else requested,))


def _deviation(given: DType, requested: DType | None, out: DType | None) -> ResolvedDtypes:
    if out is not None and not dtypes.is_inexact(out):
        raise TypeError(f"out has dtype {out}, which cannot hold a standard deviation")
    return _spread(given, requested, out)


def _mean_and_spread(given: DType, requested: DType | None, out: DType | None) -> ResolvedDtypes:
    if requested is not None and not dtypes.is_inexact(requested):
        raise TypeError(f"dtype must be floating or complex for meanvar, not {requested}")
    element, spread = _spread(given, requested, out)
    return ResolvedDtypes(element, dtype_rules.inexact(given, requested, out).results + spread)


VAR = Variance("var", _spread)
STD = Variance("std", _deviation, takes_root=True)
MEANVAR = MeanAndVariance("meanvar", _mean_and_spread)
