"""A call with its arguments checked: all that a back end needs in order to plan."""

import math
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np

from cupyx_accel._model.arrays import ArraySpec, Overlap, packed
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.operators import Operator

# An operand beside the main one: an array that broadcasts to it, a constant, or absent.
SideOperand: TypeAlias = "ArraySpec | np.generic[Any] | None"


def companion_name(function: str) -> str:
    return "b" if function == "logsumexp" else "mean"


class Request(Protocol):
    @property
    def function(self) -> str:
        """The name of the public function."""

    @property
    def device(self) -> int | None:
        """Where the arrays are; None on the host."""


@dataclass(frozen=True, kw_only=True)
class OperatorRequest:
    """What reductions and scans have in common."""

    function: str
    operator: Operator
    a: ArraySpec
    axes: tuple[int, ...]  # sorted, and none negative
    element_dtype: DType  # each element is cast to this before it is used
    result_dtypes: tuple[DType, ...]  # results are rounded to these, then cast to `out`
    requested_dtype: DType | None = None  # the `dtype` argument as given
    out: ArraySpec | None = None
    overlap: Overlap = Overlap.NONE  # worked out for device arrays only

    @property
    def device(self) -> int | None:
        return self.a.device

    @property
    def length(self) -> int:
        """How many elements lie along the axes."""
        return math.prod(self.a.shape[axis] for axis in self.axes)

    @property
    def options(self) -> list[str]:
        """The names of the arguments in use that libraries tend to lack."""
        raise NotImplementedError

    @property
    def result_shape(self) -> tuple[int, ...]:
        raise NotImplementedError

    @property
    def result_order(self) -> tuple[int, ...]:
        """The axes of a new result from slowest to fastest; as in NumPy, they follow `a`."""
        raise NotImplementedError

    def new_result(self, dtype: DType) -> ArraySpec:
        return packed(self.result_shape, dtype, self.device, self.result_order)


@dataclass(frozen=True, kw_only=True)
class Reduction(OperatorRequest):
    """Run as `run(a, out, where, companion)`, with None for all that is not an array."""

    keepdims: bool = False
    initial: "np.generic[Any] | None" = None  # of the element dtype
    where: SideOperand = None
    companion: SideOperand = None  # logsumexp's `b`, or the `mean` of var and std
    ddof: float = 0

    @property
    def options(self) -> list[str]:
        given: dict[str, object] = {"initial": self.initial, "where": self.where}
        given[companion_name(self.function)] = self.companion
        return [name for name, value in given.items() if value is not None]

    @property
    def result_axes(self) -> tuple[int, ...]:
        """The axis of `a` behind each axis of the result."""
        return tuple(axis for axis in range(self.a.ndim) if self.keepdims or axis not in self.axes)

    @property
    def result_shape(self) -> tuple[int, ...]:
        return tuple(1 if axis in self.axes else self.a.shape[axis] for axis in self.result_axes)

    @property
    def result_order(self) -> tuple[int, ...]:
        axes = self.result_axes
        return tuple(axes.index(axis) for axis in self.a.memory_order if axis in axes)

    def __str__(self) -> str:
        return f"{self.function} of {self.a} over axes {self.axes}"


@dataclass(frozen=True, kw_only=True)
class Scan(OperatorRequest):
    """Run as `run(a, out)`. `axes` is one axis, or all of them if `a` is read flattened."""

    reverse: bool = False
    exclusive: bool = False
    include_initial: bool = False  # the result is one longer, and starts with the identity

    @property
    def options(self) -> list[str]:
        return [name for name in ("reverse", "exclusive", "include_initial") if getattr(self, name)]

    @property
    def flattens(self) -> bool:
        return len(self.axes) != 1

    @property
    def result_axis(self) -> int:
        return 0 if self.flattens else self.axes[0]

    @property
    def result_shape(self) -> tuple[int, ...]:
        shape = [self.a.size] if self.flattens else list(self.a.shape)
        shape[self.result_axis] += self.include_initial
        return tuple(shape)

    @property
    def result_order(self) -> tuple[int, ...]:
        return (0,) if self.flattens else self.a.memory_order

    def __str__(self) -> str:
        along = "its flattened elements" if self.flattens else f"axis {self.axes[0]}"
        return f"{self.function} of {self.a} along {along}"
