"""The vector norms of the common orders, each one fold."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.cuda_types import Cost, CudaOp
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.expressions import Constant, Expression, node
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
from cupyx_accel._ops import elementwise
from cupyx_accel._ops.arithmetic import COUNT_NONZERO, SUM, added_up
from cupyx_accel._ops.extremes import MAX, MIN
from cupyx_accel._ops.precision import total


def norm_dtype(given: DType) -> DType:
    return dtypes.real_part(dtypes.inexact(given))


def _norm_dtypes(given: DType, requested: DType | None, out: DType | None) -> ResolvedDtypes:
    return ResolvedDtypes(dtypes.arithmetic(dtypes.inexact(given)), (norm_dtype(given),))


def _limit_and_step(dtype: DType) -> tuple[Any, Any]:
    """Return the largest medium number and the scale: 2^480 and 2^600 for float64."""
    info = np.finfo(dtype)
    one = info.dtype.type(1)
    return np.ldexp(one, info.maxexp * 15 // 32), np.ldexp(one, info.maxexp * 75 // 128)


@dataclass(frozen=True)
class ScaledSquares(Reducer):
    """The state is the sums of small, medium and large squares, as norms.cuh describes them."""

    def cuda(self, fold: Fold, usage: Usage) -> CudaOp:
        return CudaOp("ScaledSquares", "ops/norms.cuh", 24, Cost.MODERATE, fold.operands)

    def state_dtypes(self, element: DType) -> tuple[DType, ...]:
        return (dtypes.real_part(element),) * 3

    def partial(self, chunk: Chunk) -> State:
        values, dtype = chunk.values, dtypes.real_part(chunk.element)
        parts = (values.real, values.imag) if values.dtype.kind == "c" else (values,)
        limit, step = _limit_and_step(dtype)

        def squares(scale: Any, classes: list[Array]) -> Array:
            pairs = zip(parts, classes, strict=True)
            return sum(total(np.square(x * scale), chunk.axes, dtype, mask) for x, mask in pairs)

        with np.errstate(over="ignore", under="ignore"):
            plain = squares(1, [True] * len(parts))
            if np.all((limit**-2 <= plain) & (plain <= limit**2)):  # far quicker, and usual
                return np.zeros_like(plain), plain, np.zeros_like(plain)
            small, large = [abs(x) < 1 / limit for x in parts], [abs(x) > limit for x in parts]
            medium = [~(below | above) for below, above in zip(small, large, strict=True)]
            return squares(step, small), squares(1, medium), squares(1 / step, large)

    def merge(self, earlier: State, later: State) -> State:
        return tuple(map(np.add, earlier, later))

    def finalize(self, state: State, ddof: float) -> tuple[Array, ...]:
        small, medium, large = state
        _, step = _limit_and_step(medium.dtype)
        with np.errstate(over="ignore", under="ignore"):
            of_large = np.sqrt(large + medium / step / step) * step
            of_medium, of_small = np.sqrt(medium + small / step / step), np.sqrt(small) / step
        return (np.where(large > 0, of_large, np.where(medium != 0, of_medium, of_small)),)


_SCALED_SQUARES = ScaledSquares("scaled_squares", _norm_dtypes)


@dataclass(frozen=True)
class EuclideanNorm(Operator):
    """Squares are taken in a dtype that holds them all, if there is one."""

    def apply(
        self, value: Expression, resolved: ResolvedDtypes, options: Options
    ) -> tuple[Expression, ...]:
        (result,) = resolved.results
        if dtypes.is_inexact(value.dtype) and result.itemsize >= 8:
            return _SCALED_SQUARES.apply(value, resolved, options)
        roomy = dtypes.FLOAT32 if result == np.float16 else dtypes.FLOAT64
        square = elementwise.apply(np.square, value.astype(roomy))
        if value.dtype.kind == "c":
            imag = elementwise.imag(value).astype(roomy)
            square = elementwise.apply(np.add, square, elementwise.apply(np.square, imag))
        return (elementwise.apply(np.sqrt, added_up(square, roomy)).astype(result),)


@dataclass(frozen=True)
class OfMagnitudes(Operator):
    """Another reducer, of the absolute values."""

    reducer: Reducer = SUM

    def apply(
        self, value: Expression, resolved: ResolvedDtypes, options: Options
    ) -> tuple[Expression, ...]:
        real = dtypes.real_part(resolved.element)
        magnitude = elementwise.apply(np.absolute, value.astype(resolved.element), dtype=real)
        if self.reducer is MAX:
            options = Options(initial=node(Constant(0), real))
        return self.reducer.apply(magnitude, resolved._replace(element=real), options)


@dataclass(frozen=True)
class LeastMagnitude(OfMagnitudes):
    reducer: Reducer = MIN

    has_identity = False


@dataclass(frozen=True)
class ZeroNorm(Operator):
    def apply(
        self, value: Expression, resolved: ResolvedDtypes, options: Options
    ) -> tuple[Expression, ...]:
        counting = COUNT_NONZERO.resolve_dtypes(value.dtype, None, None)
        return (COUNT_NONZERO.apply(value, counting, options)[0].astype(resolved.results[0]),)


# By order.
NORMS: dict[float | None, Operator] = {
    **dict.fromkeys((2, None), EuclideanNorm("vector_norm", _norm_dtypes)),
    1: OfMagnitudes("vector_norm(ord=1)", _norm_dtypes),
    0: ZeroNorm("vector_norm(ord=0)", _norm_dtypes),
    math.inf: OfMagnitudes("vector_norm(ord=inf)", _norm_dtypes, reducer=MAX),
    -math.inf: LeastMagnitude("vector_norm(ord=-inf)", _norm_dtypes),
}
