"""The reducers of moving windows.

Each skips NaN only if a window may lack elements. Where all are required, a NaN may as well spoil
the result, and the kernels need not count.
"""

import abc
import functools
from dataclasses import dataclass

import numpy as np

from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.cuda_types import Cost, CudaOp, instantiate
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.formula import Formula, FormulaBuilder
from cupyx_accel._model.operators import Fold, Options, Reducer, ResolvedDtypes, State, Usage
from cupyx_accel._ops import dtype_rules
from cupyx_accel._ops.arithmetic import Mean, Sum
from cupyx_accel._ops.extremes import Extreme
from cupyx_accel._ops.precision import accumulate_in_blocks, scan_states
from cupyx_accel._ops.variance import Variance

_HEADER = "ops/moving.cuh"
# The longest window whose elements float32 can count.
_MAX_FLOAT32_WINDOW = 2**24


@dataclass(frozen=True)
class WindowReducer(Reducer):
    @abc.abstractmethod
    def running_states(self, values: Array) -> State:
        """Return the state of each prefix along the last axis of a NumPy array, skipping NaN."""


def _counted(fold: Fold, name: str) -> CudaOp:
    """Return the op whose state is one number, with a count beside it if NaN is skipped."""
    op = CudaOp(name, _HEADER, fold.element.itemsize, Cost.LIGHT, fold.operands)
    if fold.where is None:
        return op
    return op.wrapped("Counted")._replace(state_bytes=2 * op.state_bytes)


def _sum(fold: Fold) -> CudaOp:
    return _counted(fold, instantiate("Sum", fold.element, fold.element))


def _running_sum(values: Array) -> Array:
    sums = np.empty_like(values)
    accumulate_in_blocks(np.add, np.where(np.isnan(values), 0, values), sums)
    return sums


@dataclass(frozen=True)
class MovingSum(Sum, WindowReducer):
    def cuda(self, fold: Fold, usage: Usage) -> CudaOp:
        return _sum(fold)

    def running_states(self, values: Array) -> State:
        return (_running_sum(values),)


@dataclass(frozen=True)
class MovingMean(Mean, WindowReducer):
    def cuda(self, fold: Fold, usage: Usage) -> CudaOp:
        return _sum(fold).wrapped("MovingMean")

    def running_states(self, values: Array) -> State:
        return _running_sum(values), np.cumsum(~np.isnan(values), -1)


@dataclass(frozen=True)
class MovingExtreme(Extreme, WindowReducer):
    def cuda(self, fold: Fold, usage: Usage) -> CudaOp:
        return _counted(fold, instantiate("Extreme", fold.element, fold.element, self.greatest))

    def running_states(self, values: Array) -> State:
        return (self.skipping_nan().ufunc.accumulate(values, -1),)


@dataclass(frozen=True)
class MovingVariance(Variance, WindowReducer):
    as_reduction: bool = False  # it has the special cases of `var`, not those of `move_var`

    def cuda(self, fold: Fold, usage: Usage) -> CudaOp:
        name = instantiate("MovingVariance", fold.element, self.takes_root, self.as_reduction)
        return CudaOp(name, _HEADER, 4 * fold.element.itemsize, Cost.MODERATE, fold.operands)

    def running_states(self, values: Array) -> State:
        # The squares of one element are 0, or NaN if it is infinite.
        counts, squares = (~np.isnan(values)).astype(np.int64), values - values
        states = counts, squares, values.copy(), np.zeros_like(values)
        scan_states(self.merge, states)
        return states


WINDOWS: dict[str, WindowReducer] = {
    each.name: each
    for each in (
        MovingSum("move_sum", dtype_rules.inexact),
        MovingMean("move_mean", dtype_rules.inexact),
        MovingExtreme("move_min", dtype_rules.inexact),
        MovingExtreme("move_max", dtype_rules.inexact, greatest=True),
        MovingVariance("move_var", dtype_rules.inexact),
        MovingVariance("move_std", dtype_rules.inexact, takes_root=True),
        MovingVariance("var", dtype_rules.inexact, as_reduction=True),
        MovingVariance("std", dtype_rules.inexact, takes_root=True, as_reduction=True),
    )
}


def window_formula(
    function: str, given: DType, may_lack: bool, window: int, has_ddof: bool
) -> Formula:
    """With `may_lack`, NaN is skipped."""
    return _formula(function, given, may_lack, window > _MAX_FLOAT32_WINDOW, has_ddof)


@functools.lru_cache(maxsize=1024)
def _formula(function: str, given: DType, may_lack: bool, is_long: bool, has_ddof: bool) -> Formula:
    builder, result = FormulaBuilder(), dtypes.inexact(given)
    reducer = WINDOWS[function].skipping_nan() if may_lack else WINDOWS[function]
    number = dtypes.wide(result) if is_long else dtypes.arithmetic(result)
    if isinstance(reducer, Extreme) and not is_long:
        # An extreme is one of the elements, so any float that holds them all will do.
        number = dtypes.promote(dtypes.arithmetic(given), dtypes.FLOAT32)
    value, options = builder.input(given), Options()
    if has_ddof:
        options = Options(ddof=builder.scalar("ddof", dtypes.FLOAT64, always_fits=True))
    resolved, present = ResolvedDtypes(number, (result,)), reducer.present(value, options)
    return builder.formula(*reducer.results((value.astype(number),), present, resolved, options))
