"""Sums, products, means, counts and truth."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.cuda_types import Cost, CudaOp, instantiate
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.expressions import Constant, Expression, node
from cupyx_accel._model.operators import (
    Chunk,
    Fold,
    Options,
    Reducer,
    ResolvedDtypes,
    ScanReducer,
    State,
    Usage,
)
from cupyx_accel._ops import dtype_rules, elementwise, scaling
from cupyx_accel._ops.precision import (
    accumulate_in_blocks,
    count_present,
    divided,
    scan_states,
    total,
)


def _op(operand: Expression, state: DType, template: str, *arguments: int | DType) -> CudaOp:
    name = instantiate(template, *arguments)
    return CudaOp(name, "ops/arithmetic.cuh", state.itemsize, Cost.LIGHT, (operand,))


def logical_op(fold: Fold, is_any: bool) -> CudaOp:
    return _op(fold.operands[0], dtypes.UINT32, "Logical", is_any)


def narrowest(element: Expression) -> Expression:
    """Return narrow integers before a cast that cannot change them, to add up in few bits."""
    given = element.uncast.dtype
    exact = not dtypes.is_bfloat16(element.dtype) and np.can_cast(given, element.dtype)
    return element.uncast if given.kind in "biu" and given.itemsize <= 4 and exact else element


def _wrapping(dtype: DType) -> DType:
    """Return the type of arithmetic on `dtype`; for integers, one whose overflow wraps."""
    if dtypes.is_inexact(dtype):
        return dtypes.arithmetic(dtype)
    return dtypes.UINT32 if dtype.itemsize <= 4 else dtypes.UINT64


@dataclass(frozen=True)
class _Arithmetic(ScanReducer):
    ufunc: ClassVar[np.ufunc]

    def state_dtypes(self, element: DType) -> tuple[DType, ...]:
        return (dtypes.wide(element),)

    def partial(self, chunk: Chunk) -> State:
        values, dtype = chunk.values, dtypes.wide(chunk.element)
        return (self.ufunc.reduce(values, chunk.axes, dtype, keepdims=True, where=chunk.where),)

    def merge(self, earlier: State, later: State) -> State:
        return (self.ufunc(earlier[0], later[0]),)

    def identity(self, dtype: DType) -> Any:
        return self.ufunc.identity

    def accumulate(self, values: Array, out: Array, element: DType) -> None:
        self.ufunc.accumulate(values, -1, out.dtype, out)


@dataclass(frozen=True)
class Sum(_Arithmetic):
    ufunc = np.add

    def cuda(self, fold: Fold, usage: Usage) -> CudaOp:
        if fold.element.kind == "b":
            return logical_op(fold, is_any=True)
        operand, batch = narrowest(fold.operands[0]), _wrapping(fold.element)
        if usage.is_scan and batch.kind == "f":
            running = _op(operand, batch, "RunningSum", batch, usage.is_inclusive)
            return running._replace(is_monotone=True)
        whole = batch if usage.is_scan else dtypes.wide(batch)
        if operand.dtype != fold.element:
            batch = dtypes.INT32 if operand.dtype.itemsize <= 2 else dtypes.INT64
        elif usage.is_partial:
            batch = whole  # what a batch rounds away may be all that other chunks leave
        elif usage.is_one_batch and not usage.repeats and fold.initial is None:
            whole = batch
        return _op(operand, whole, "Sum", batch, whole, usage.is_inclusive)

    def partial(self, chunk: Chunk) -> State:
        return (total(chunk.values, chunk.axes, dtypes.wide(chunk.element), chunk.where),)

    def accumulate(self, values: Array, out: Array, element: DType) -> None:
        # A narrow result has digits to spare in `out`, and can take the plain serial scan.
        if dtypes.is_inexact(element) and element == out.dtype:
            accumulate_in_blocks(np.add, values, out)
        else:
            super().accumulate(values, out, element)


@dataclass(frozen=True)
class RunningNanSum(Sum):
    """NaN counts as 0.0, as in NumPy. Skipping it would leave a sum of -0.0 as it is."""

    def apply(
        self, value: Expression, resolved: ResolvedDtypes, options: Options
    ) -> tuple[Expression, ...]:
        if is_number := self.present(value, options):
            value = elementwise.where(is_number, value, node(Constant(0), value.dtype))
        return self.results((value.astype(resolved.element),), None, resolved, options)


@dataclass(frozen=True)
class Prod(_Arithmetic):
    """Of floating elements the state is `(mantissa, exponent)`, which cannot leave its range."""

    ufunc = np.multiply

    def cuda(self, fold: Fold, usage: Usage) -> CudaOp:
        if fold.element.kind == "b":
            return logical_op(fold, is_any=False)
        number = _wrapping(fold.element)
        if not dtypes.is_inexact(number):
            return _op(fold.operands[0], number, "Prod", number)
        wide = dtypes.wide(number)
        op = _op(fold.operands[0], wide, "ScaledProd", number, wide)
        cost = Cost.HEAVY if wide.kind == "c" else Cost.MODERATE
        return op._replace(state_bytes=wide.itemsize + 4, cost=cost)

    def state_dtypes(self, element: DType) -> tuple[DType, ...]:
        return (dtypes.wide(element), dtypes.INT64) if dtypes.is_inexact(element) else (element,)

    def carries_state(self, element: DType) -> bool:
        return dtypes.is_inexact(element)

    def transform(self, values: Array) -> State:
        return scaling.split(values) if dtypes.is_inexact(values.dtype) else (values,)

    def partial(self, chunk: Chunk) -> State:
        try:
            with np.errstate(over="raise", under="raise"):
                return self.transform(*super().partial(chunk))
        except FloatingPointError:
            values = np.where(chunk.where, chunk.values, 1)
            return scaling.product(values.astype(dtypes.wide(chunk.element)), chunk.axes)

    def merge(self, earlier: State, later: State) -> State:
        return scaling.multiply(earlier, later) if earlier[1:] else super().merge(earlier, later)

    def finalize(self, state: State, ddof: float) -> tuple[Array, ...]:
        return (scaling.scaled(*state),) if state[1:] else state

    def accumulate(self, values: Array, out: Array, element: DType) -> None:
        if not self._accumulate_within_range(values, out, element):
            states = self._scan_scaled(values, out.dtype)
            (out[...],) = self.finalize(states, 0)

    def accumulate_states(self, values: Array, dtype: DType) -> State:
        products = np.empty_like(values, dtype)
        if self._accumulate_within_range(values, products, dtype):
            return self.transform(products)
        return self._scan_scaled(values, dtype)

    def _scan_scaled(self, values: Array, dtype: DType) -> State:
        states = self.transform(values.astype(dtype))
        scan_states(self.merge, states)
        return states

    def _accumulate_within_range(self, values: Array, out: Array, element: DType) -> bool:
        """Try NumPy's scan, which is far quicker, and return whether it stayed in range."""
        try:
            with np.errstate(over="raise", under="raise"):
                super().accumulate(values, out, element)
        except FloatingPointError:
            return False
        return True


@dataclass(frozen=True)
class LogicalOr(_Arithmetic):
    ufunc = np.logical_or

    def cuda(self, fold: Fold, usage: Usage) -> CudaOp:
        return logical_op(fold, is_any=True)


@dataclass(frozen=True)
class LogicalAnd(_Arithmetic):
    ufunc = np.logical_and

    def cuda(self, fold: Fold, usage: Usage) -> CudaOp:
        return logical_op(fold, is_any=False)


@dataclass(frozen=True)
class CountNonzero(Reducer):
    def cuda(self, fold: Fold, usage: Usage) -> CudaOp:
        return _op(fold.operands[0], dtypes.INT64, "Sum", dtypes.INT32, dtypes.INT64)

    def state_dtypes(self, element: DType) -> tuple[DType, ...]:
        return (dtypes.INT64,)

    def partial(self, chunk: Chunk) -> State:
        nonzero = chunk.values.astype(bool, copy=False)
        return (np.add.reduce(nonzero, chunk.axes, np.int64, keepdims=True, where=chunk.where),)

    def merge(self, earlier: State, later: State) -> State:
        return SUM.merge(earlier, later)


@dataclass(frozen=True)
class Mean(Reducer):
    """The state is the sum, and the number of elements that take part."""

    averages = True

    def cuda(self, fold: Fold, usage: Usage) -> CudaOp:
        whole, numerator = SUM.cuda(fold, usage), dtypes.wide(fold.element)
        if usage.is_one_batch and whole.state_bytes < numerator.itemsize and numerator.kind == "f":
            numerator = dtypes.arithmetic(fold.element)  # a wider division would round the same
        if fold.where is None:
            return whole.wrapped("MeanOfAll", numerator)
        with_count = max(whole.state_bytes, 8) + 8
        return whole.wrapped("MeanOfPresent", numerator)._replace(state_bytes=with_count)

    def state_dtypes(self, element: DType) -> tuple[DType, ...]:
        return dtypes.wide(element), dtypes.INT64

    def partial(self, chunk: Chunk) -> State:
        return *SUM.partial(chunk), count_present(chunk)

    def merge(self, earlier: State, later: State) -> State:
        return tuple(map(np.add, earlier, later))

    def finalize(self, state: State, ddof: float) -> tuple[Array, ...]:
        return (divided(*state),)

    def warning(self, state: State, ddof: float) -> str | None:
        return "Mean of empty slice" if np.any(state[1] == 0) else None


def _truth(given: DType, requested: DType | None, out: DType | None) -> ResolvedDtypes:
    return ResolvedDtypes(dtypes.BOOL, (dtypes.BOOL,))


def _count(given: DType, requested: DType | None, out: DType | None) -> ResolvedDtypes:
    return ResolvedDtypes(dtypes.BOOL, (dtypes.INTP,))


SUM = Sum("sum", dtype_rules.widen_integers)
NANCUMSUM = RunningNanSum("sum", dtype_rules.widen_integers, skips_nan=True)
PROD = Prod("prod", dtype_rules.widen_integers)
ANY = LogicalOr("any", _truth)
ALL = LogicalAnd("all", _truth)
COUNT_NONZERO = CountNonzero("count_nonzero", _count)
MEAN = Mean("mean", dtype_rules.inexact)


def added_up(terms: Expression, result: DType) -> Expression:
    """Return the sum of the terms, for a formula that has it as a part."""
    return SUM.apply(terms, ResolvedDtypes(terms.dtype, (result,)), Options())[0]
