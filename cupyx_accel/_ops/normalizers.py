"""The reductions behind softmax and standardize, as normalizers.cuh describes them."""

from dataclasses import dataclass

import numpy as np

from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.cuda_types import CudaOp, instantiate
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.operators import Chunk, Fold, ResolvedDtypes, State, Usage
from cupyx_accel._ops import dtype_rules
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


@dataclass(frozen=True)
class Moments(Variance):
    def cuda(self, fold: Fold, usage: Usage) -> CudaOp:
        return super().cuda(fold, usage).wrapped("Moments")._replace(header=_HEADER)

    def partial(self, chunk: Chunk) -> State:
        """The pivot must be a number that the elements' dtype holds, as a kernel's is."""
        count, squares, mean, offset = super().partial(chunk)
        pivot = mean.astype(chunk.element).astype(mean.dtype)
        return count, squares, pivot, (mean - pivot) + offset

    def finalize(self, state: State, ddof: float) -> tuple[Array, ...]:
        return *super().finalize(state, ddof), *state[2:]

    def warning(self, state: State, ddof: float) -> str | None:
        return None


def _moments(given: DType, requested: DType | None, out: DType | None) -> ResolvedDtypes:
    return ResolvedDtypes(given, (dtypes.real_part(given), given, given))


SHIFTED_SUM = ShiftedSum("shifted_sum", dtype_rules.pair)
ROUGH_SHIFTED_SUM = ShiftedSum("shifted_sum", dtype_rules.pair, is_rough=True)
MOMENTS = Moments("moments", _moments)
