"""The reductions behind softmax and standardize, as normalizers.cuh describes them."""

from dataclasses import dataclass

import numpy as np

from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.cuda_types import CudaOp, instantiate
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.operators import Chunk, Fold, ResolvedDtypes, State, Usage
from cupyx_accel._ops import dtype_rules, scaling
from cupyx_accel._ops.log_sum import LogSum
from cupyx_accel._ops.variance import Variance

_HEADER = "ops/normalizers.cuh"


@dataclass(frozen=True)
class ShiftedSum(LogSum):
    is_rough: bool = False  # good enough for half precision

    def cuda(self, fold: Fold, usage: Usage) -> CudaOp:
        name = instantiate("ShiftedSum", dtypes.arithmetic(fold.element), self.is_rough)
        return super().cuda(fold, usage)._replace(type=name, header=_HEADER)

    def finalize(self, state: State, ddof: float) -> tuple[Array, ...]:
        peak, lead, rest = state
        with np.errstate(invalid="ignore"):
            return peak, ((lead - 1) + rest) + (peak - peak)


def _rescaled(state: State, scale: Array) -> State:
    count, squares, pivot, offset, own = state
    ratio = scale / own
    return count, squares * ratio * ratio, pivot * ratio, offset * ratio


@dataclass(frozen=True)
class Moments(Variance):
    """The state is the variance's, of elements times a power of two, and then that scale."""

    def cuda(self, fold: Fold, usage: Usage) -> CudaOp:
        op, given = super().cuda(fold, usage)._replace(header=_HEADER), fold.operands[0].uncast
        # The squares of these stay within the range that they are computed in.
        if given.dtype.kind in "biu" or given.dtype == np.float16:
            return op.wrapped("Moments")
        state_bytes = op.state_bytes + dtypes.real_part(fold.element).itemsize
        return op.wrapped("ScaledMoments")._replace(state_bytes=state_bytes)

    def state_dtypes(self, element: DType) -> tuple[DType, ...]:
        return *super().state_dtypes(element), dtypes.real_part(dtypes.wide(element))

    def partial(self, chunk: Chunk) -> State:
        """The scale and the pivot must be numbers that the elements' dtype holds."""
        values, limit = chunk.values, np.finfo(chunk.element).maxexp - 2
        sizes = scaling.greater_part(values) if chunk.element.kind == "c" else abs(values)
        largest = np.max(sizes, chunk.axes, keepdims=True, initial=0, where=chunk.where)
        exponent = np.where(largest == 0, -limit, np.frexp(largest)[1]).clip(-limit, limit)
        scale = np.ldexp(np.ones((), self.state_dtypes(chunk.element)[-1]), -exponent)
        with np.errstate(under="ignore", invalid="ignore"):
            count, squares, mean, offset = super().partial(chunk._replace(values=values * scale))
        pivot = mean.astype(chunk.element).astype(mean.dtype)
        return count, squares, pivot, (mean - pivot) + offset, scale

    def merge(self, earlier: State, later: State) -> State:
        scale = np.minimum(earlier[-1], later[-1])
        return *super().merge(_rescaled(earlier, scale), _rescaled(later, scale)), scale

    def finalize(self, state: State, ddof: float) -> tuple[Array, ...]:
        return *super().finalize(state, ddof), *state[2:]

    def warning(self, state: State, ddof: float) -> str | None:
        return None


def _moments(given: DType, requested: DType | None, out: DType | None) -> ResolvedDtypes:
    real = dtypes.real_part(given)
    return ResolvedDtypes(given, (real, given, given, real))


SHIFTED_SUM = ShiftedSum("shifted_sum", dtype_rules.pair)
ROUGH_SHIFTED_SUM = ShiftedSum("shifted_sum", dtype_rules.pair, is_rough=True)
MOMENTS = Moments("moments", _moments)
