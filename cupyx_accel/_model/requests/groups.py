"""The requests of reductions by segment, group and bin."""

from dataclasses import dataclass

from cupyx_accel._model.formula import Formula
from cupyx_accel._model.requests.base import FormulaRequest
from cupyx_accel._model.requests.map import StockRequest


@dataclass(slots=True)
class GroupedRequest(FormulaRequest):
    """The inputs are `a` and its offsets or labels. `axes` is one axis, or all of them.

    On a GPU, flattened labels may be followed by keys: the label of each group, rising.
    """

    groups: int = 0
    bounds_scratch: bool = False  # limits scratch at a cost in time; CuPy's atomics need none

    @property
    def flattens(self) -> bool:
        return len(self.axes) != 1

    @property
    def result_shape(self) -> tuple[int, ...]:
        if self.flattens:
            return (self.groups,)
        (axis,) = self.axes
        return (*self.shape[:axis], self.groups, *self.shape[axis + 1 :])

    def __str__(self) -> str:
        along = "its flattened elements" if self.flattens else f"axis {self.axes[0]}"
        return f"{self.subject} along {along}, into {self.groups}"


class SegmentRequest(GroupedRequest):
    __slots__ = ()


class LabelRequest(GroupedRequest):
    __slots__ = ()


@dataclass(slots=True)
class BinRequest(FormulaRequest):
    """The formula only names the operands. Weights, if there are any, are the last input."""

    bins: int = 0
    weights_sum: Formula | None = None  # the formula of the `LabelRequest` that sums the weights
    bounds_scratch: bool = False  # as in `GroupedRequest`

    def __str__(self) -> str:
        return f"{self.subject}{' with weights' * bool(self.weights_sum)}"


@dataclass(slots=True)
class BincountRequest(BinRequest):
    """A call of `bincount`. `bins` is the minimum length of the result."""

    is_bounded: bool = False  # all values are known to be below `bins`, so the host need not wait


@dataclass(slots=True)
class HistogramRequest(BinRequest):
    """The second input is the edges. The scalars are the estimate of `_ops/binning.py`.

    They may be followed by limits, which are the least and the greatest value that count.
    """

    is_density: bool = False

    @property
    def has_limits(self) -> bool:
        return self.scalars[-1].name == "greatest"


@dataclass(slots=True)
class SparseExtremeRequest(StockRequest):
    """`max`, `min`, `argmax` or `argmin` of each compressed slice of a canonical sparse matrix.

    The inputs are its data, indices and offsets.
    """

    length: int  # of a slice
