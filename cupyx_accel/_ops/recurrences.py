"""The scans whose order matters: filling NaN forwards, and first-order linear recurrences."""

import abc
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.cuda_types import Cost, CudaOp, instantiate
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.expressions import Elementwise, Expression, node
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
from cupyx_accel._ops.precision import scan_states

_HEADER = "ops/recurrences.cuh"


@dataclass(frozen=True)
class _OnlyScans(Reducer):
    commutes = False

    def partial(self, chunk: Chunk) -> State:
        raise TypeError(f"{self.name} is a scan, and has no reduction")


@dataclass(frozen=True)
class StateScan(_OnlyScans):
    """A scan that only its states can carry on. Its results are the fields of its state."""

    @abc.abstractmethod
    def running_states(self, *operands: Array) -> State:
        """Return the state of each prefix along the last axis of NumPy arrays of one shape."""

    def fields(self, *operands: Expression) -> tuple[Expression, ...]:
        element = operands[0].dtype
        resolved = ResolvedDtypes(element, self.state_dtypes(element))
        return self.results(operands, None, resolved, Options())


def _latest_numbers(values: Array) -> tuple[Array, Array]:
    """Return the latest number along the last axis, or NaN, and how many NaNs follow it."""
    here = np.arange(values.shape[-1])
    latest = np.maximum.accumulate(np.where(np.isnan(values), -1, here), -1)
    return np.take_along_axis(values, np.maximum(latest, 0), -1), here - latest


@dataclass(frozen=True)
class Latest(_OnlyScans, ScanReducer):
    """The last element that is not NaN."""

    def cuda(self, fold: Fold, usage: Usage) -> CudaOp:
        number = dtypes.arithmetic(fold.element)
        name = instantiate("Latest", number)
        return CudaOp(name, _HEADER, number.itemsize, Cost.LIGHT, fold.operands)

    def state_dtypes(self, element: DType) -> tuple[DType, ...]:
        return (self.carry_dtype(element),)

    def carry_dtype(self, element: DType) -> DType:
        return dtypes.arithmetic(element)

    def merge(self, earlier: State, later: State) -> State:
        return (np.where(np.isnan(later[0]), earlier[0], later[0]),)

    def identity(self, dtype: DType) -> Any:
        return math.nan

    def accumulate(self, values: Array, out: Array, element: DType) -> None:
        out[...], _ = _latest_numbers(values)


@dataclass(frozen=True)
class LatestWithAge(StateScan):
    """The state is the last element that is not NaN, and the number of NaNs after it."""

    age: DType = dtypes.INT64  # the count stops at the greatest value of this

    def cuda(self, fold: Fold, usage: Usage) -> CudaOp:
        name = instantiate("LatestWithAge", fold.element, self.age)
        state_bytes = fold.element.itemsize + max(self.age.itemsize, fold.element.alignment)
        state_bytes += -state_bytes % self.age.itemsize
        return CudaOp(name, _HEADER, state_bytes, Cost.LIGHT, fold.operands)

    def state_dtypes(self, element: DType) -> tuple[DType, ...]:
        return element, dtypes.INT64

    def merge(self, earlier: State, later: State) -> State:
        (value,) = LATEST.merge(earlier, later)
        return value, np.where(np.isnan(later[0]), self._capped(earlier[1] + later[1]), later[1])

    def running_states(self, *operands: Array) -> State:
        value, age = _latest_numbers(*operands)
        return value, self._capped(age)

    def _capped(self, age: Array) -> Array:
        return np.minimum(age, np.iinfo(self.age).max)


def _times_gate(mantissa: Array, exponent: Array, value: Array) -> Array:
    # Even a mantissa could round a subnormal value, or take a complex one out of range.
    return scaling.scaled(*scaling.times((mantissa, exponent), scaling.split(value)))


@dataclass(frozen=True)
class Recurrence(StateScan):
    """The map h -> gate * h + value, as `(mantissa, exponent, value)`: see scaling.py."""

    is_narrow: bool = False  # the gates have the range of float32, whatever they are cast to

    def cuda(self, fold: Fold, usage: Usage) -> CudaOp:
        wide = fold.element
        name = instantiate("Recurrence", dtypes.FLOAT32 if self.is_narrow else wide, wide)
        cost = Cost.HEAVY if wide.kind == "c" else Cost.MODERATE
        return CudaOp(name, _HEADER, 2 * wide.itemsize + 4, cost, fold.operands)

    def state_dtypes(self, element: DType) -> tuple[DType, ...]:
        return element, dtypes.INT64, element

    def merge(self, earlier: State, later: State) -> State:
        value = _times_gate(later[0], later[1], earlier[2]) + later[2]
        return *scaling.multiply(earlier, later), value

    def running_states(self, *operands: Array) -> State:
        gates, values = operands
        states = *scaling.split(gates), values.copy("K")
        states[2][..., :1] += gates[..., :1] * 0  # the first gate may be NaN
        scan_states(self.merge, states)
        return states


LATEST = Latest("push", dtype_rules.same)
_TIMES_GATE = Elementwise("times_gate", _times_gate, _HEADER, cost=20)


def filled(value: Expression, limit: Expression | None) -> Expression:
    """Return the latest number if it is no further back than `limit`, else the element itself."""
    if limit is None:
        resolved = ResolvedDtypes(value.dtype, (value.dtype,))
        return LATEST.results((value,), None, resolved, Options())[0]
    reducer = LatestWithAge("push", dtype_rules.same, age=limit.dtype)
    latest, age = reducer.fields(value.astype(dtypes.arithmetic(value.dtype)))
    is_recent = elementwise.apply(np.less_equal, age.astype(limit.dtype), limit, dtype=dtypes.BOOL)
    return elementwise.where(is_recent, latest, value.astype(latest.dtype)).astype(value.dtype)


def recurrence(
    gate: Expression, value: Expression, initial: Expression | None, result: DType
) -> Expression:
    """Return h, which is computed in double precision: rounded gates near 1 all lean one way."""
    wide = dtypes.wide(result)
    is_narrow = dtypes.real_part(gate.dtype).itemsize <= 4 and result != wide
    reducer = Recurrence("linear_recurrence", dtype_rules.inexact, is_narrow=is_narrow)
    mantissa, exponent, h = reducer.fields(gate.astype(wide), value.astype(wide))
    if initial is not None:
        carried = node(_TIMES_GATE, wide, mantissa, exponent, initial.astype(wide))
        h = elementwise.apply(np.add, carried, h)
    return h.astype(result)
