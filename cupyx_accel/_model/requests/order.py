"""The requests of order statistics and sorts. Their formulas give no more than the dtypes."""

import math
from dataclasses import dataclass

from cupyx_accel._model.arrays import ArraySpec, replaced
from cupyx_accel._model.requests.base import FormulaRequest
from cupyx_accel._model.requests.map import StockRequest


@dataclass(slots=True)
class QuantileRequest(FormulaRequest):
    """A call for quantiles. The runner takes the array, and flat float64 fractions on the host."""

    keepdims: bool = False
    q_shape: tuple[int, ...] = ()
    method: str = "linear"
    skips_nan: bool = False
    has_single_q: bool = False  # the fractions were float32

    @property
    def fraction_count(self) -> int:
        return math.prod(self.q_shape)

    @property
    def kept_axes(self) -> list[int]:
        """The axis of the input behind each axis of the result, after those of `q`."""
        return [axis for axis in range(self.ndim) if self.keepdims or axis not in self.axes]

    @property
    def result_shape(self) -> tuple[int, ...]:
        extents = (1 if axis in self.axes else self.shape[axis] for axis in self.kept_axes)
        return *self.q_shape, *extents

    def _result_order(self, input_order: tuple[int, ...]) -> tuple[int, ...]:
        axes, leading = self.kept_axes, len(self.q_shape)
        return *range(leading), *(
            leading + axes.index(each) for each in input_order if each in axes
        )

    def __str__(self) -> str:
        return f"{self.subject} over axes {self.axes}"


@dataclass(slots=True)
class TopKRequest(FormulaRequest):
    """A call of `top_k`, which gives values and indices. A Dask chunk may be shorter than `k`."""

    k: int = 0
    is_largest: bool = True
    is_sorted: bool = True

    @property
    def result_shape(self) -> tuple[int, ...]:
        (axis,) = self.axes
        return replaced(self.shape, axis, min(self.k, self.length))

    def __str__(self) -> str:
        return f"{self.subject} along axis {self.axes[0]}, for k={self.k}"


@dataclass(slots=True)
class SortRequest(StockRequest):
    """A stable sort of real numbers with NaN last, along an axis of two or more elements."""

    passes_saved = 20

    axis: int
    result: ArraySpec
    gives_positions: bool
    in_place: bool  # the result is the input


@dataclass(slots=True)
class PartitionRequest(SortRequest):
    """Only the element of one rank need be in its sorted place. The order is not CuPy's own."""

    rank: int
