"""Minima and maxima, where they are, and how far apart."""

import math
from dataclasses import dataclass, replace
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
    Operator,
    Options,
    Reducer,
    ResolvedDtypes,
    ScanReducer,
    State,
    Usage,
)
from cupyx_accel._ops import dtype_rules, elementwise
from cupyx_accel._ops.arithmetic import logical_op

_HEADER = "ops/extremes.cuh"


@dataclass(frozen=True)
class Extreme(ScanReducer):
    """NaN wins, or else it is skipped by being the identity, as in NumPy's fmin and fmax."""

    greatest: bool = False

    has_identity = False

    @property
    def ufunc(self) -> np.ufunc:
        if self.skips_nan:
            return np.fmax if self.greatest else np.fmin
        return np.maximum if self.greatest else np.minimum

    def apply(
        self, value: Expression, resolved: ResolvedDtypes, options: Options
    ) -> tuple[Expression, ...]:
        operands = (value.astype(resolved.element),)
        return self.for_dtype(resolved.element).results(operands, options.where, resolved, options)

    def cuda(self, fold: Fold, usage: Usage) -> CudaOp:
        value = dtypes.arithmetic(fold.element)
        if value.kind == "b":
            return logical_op(fold, is_any=self.greatest)
        held = value if value.itemsize >= 4 else dtypes.INT32
        if self.skips_nan:
            name = instantiate("ExtremeNumber", value, self.greatest)
        else:
            name = instantiate("Extreme", value, held, self.greatest)
        return CudaOp(name, _HEADER, held.itemsize, Cost.LIGHT, fold.operands)

    def state_dtypes(self, element: DType) -> tuple[DType, ...]:
        return (dtypes.wide(element),)

    def partial(self, chunk: Chunk) -> State:
        dtype = dtypes.arithmetic(chunk.element)
        options = {"keepdims": True, "where": chunk.where, "initial": self.identity(dtype)}
        with np.errstate(invalid="ignore"):
            return (self.ufunc.reduce(chunk.values, chunk.axes, dtype, **options),)

    def merge(self, earlier: State, later: State) -> State:
        # Spelled out, since CuPy's ufuncs have their own ways with a complex NaN.
        (first,), (second,) = earlier, later
        with np.errstate(invalid="ignore"):
            beats = first < second if self.greatest else second < first
        is_nan = first != first, second != second
        helps, hinders = is_nan if self.skips_nan else is_nan[::-1]
        return (np.where((beats | helps) & ~hinders, second, first),)

    def warning(self, state: State, ddof: float) -> str | None:
        return "All-NaN slice encountered" if self.skips_nan and np.isnan(state[0]).any() else None

    def identity(self, dtype: DType) -> Any:
        if dtype.kind == "b":
            return not self.greatest
        if dtype.kind in "iu":
            return np.iinfo(dtype).min if self.greatest else np.iinfo(dtype).max
        bound = math.nan if self.skips_nan else -math.inf if self.greatest else math.inf
        return complex(bound, bound) if dtype.kind == "c" else bound

    def accumulate(self, values: Array, out: Array, element: DType) -> None:
        self.ufunc.accumulate(values, -1, out.dtype, out)

    def carry_dtype(self, element: DType) -> DType:
        return dtypes.arithmetic(element)


@dataclass(frozen=True)
class ArgExtreme(Reducer):
    """The state is the extreme, and the lowest position that holds it."""

    greatest: bool = False

    has_identity = False
    yields_index = True

    @property
    def _extreme(self) -> Extreme:
        return replace(MAX if self.greatest else MIN, skips_nan=self.skips_nan)

    def cuda(self, fold: Fold, usage: Usage) -> CudaOp:
        extreme = (MAX if self.greatest else MIN).cuda(fold, usage)
        return extreme.wrapped("ArgExtreme", self.greatest, usage.positions_rise)._replace(
            header=_HEADER, state_bytes=max(extreme.state_bytes, 8) + 8, cost=Cost.MODERATE
        )

    def state_dtypes(self, element: DType) -> tuple[DType, ...]:
        return dtypes.wide(element), dtypes.INTP

    def partial(self, chunk: Chunk) -> State:
        values, axis = chunk.values, chunk.axes[0] if len(chunk.axes) == 1 else None
        if self.skips_nan:
            (best,) = self._extreme.partial(chunk._replace(where=True))
            return best, np.where(np.isnan(best), -1, (values == best).argmax(axis, keepdims=True))
        position = (values.argmax if self.greatest else values.argmin)(axis, keepdims=True)
        if axis is None:
            return np.reshape(values.flat[position.item()], position.shape), position
        return np.take_along_axis(values, position, axis), position

    def merge(self, earlier: State, later: State) -> State:
        (first, here), (second, there) = earlier, later
        (best,) = self._extreme.merge((first,), (second,))
        holds = [(v == best) | ((v != v) & (best != best)) for v in (first, second)]
        is_later = (there >= 0) & ((here < 0) | ~holds[0] | (holds[1] & (there < here)))
        return np.where(is_later, second, first), np.where(is_later, there, here)

    def finalize(self, state: State, ddof: float) -> tuple[Array, ...]:
        return state[1:]


@dataclass(frozen=True)
class Ends(Operator):
    """The minimum and the maximum."""

    has_identity = False

    def apply(
        self, value: Expression, resolved: ResolvedDtypes, options: Options
    ) -> tuple[Expression, ...]:
        each = ResolvedDtypes(resolved.element, (resolved.element,))
        ends = (replace(end, skips_nan=self.skips_nan) for end in (MIN, MAX))
        return tuple(end.apply(value, each, options)[0] for end in ends)


@dataclass(frozen=True)
class PeakToPeak(Ends):
    def apply(
        self, value: Expression, resolved: ResolvedDtypes, options: Options
    ) -> tuple[Expression, ...]:
        low, high = super().apply(value, resolved, options)
        return (elementwise.apply(np.subtract, high, low),)


def _difference(given: DType, requested: DType | None, out: DType | None) -> ResolvedDtypes:
    if given.kind == "b":
        raise TypeError("a has dtype bool, which cannot be subtracted")
    resolved = dtype_rules.same(given, requested, out)
    if out is not None and not dtypes.casts_within_kind(resolved.element, out):
        raise TypeError(f"out has dtype {out}, which cannot hold a range of {given}")
    return resolved


def _position(given: DType, requested: DType | None, out: DType | None) -> ResolvedDtypes:
    if out is not None and dtypes.promote(out, dtypes.INTP) != dtypes.INTP:
        raise TypeError(f"out has dtype {out}, but indices need an integer dtype within intp")
    return ResolvedDtypes(given, (dtypes.INTP,))


MIN = Extreme("min", dtype_rules.same)
MAX = Extreme("max", dtype_rules.same, greatest=True)
ARGMIN = ArgExtreme("argmin", _position)
ARGMAX = ArgExtreme("argmax", _position, greatest=True)
MINMAX = Ends("minmax", dtype_rules.pair)
PTP = PeakToPeak("ptp", _difference)
