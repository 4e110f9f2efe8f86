"""What every request has, and what those with a formula share."""

import math
from dataclasses import dataclass
from typing import Protocol

from cupyx_accel._model.arrays import ArraySpec, Order, Overlap, ScalarSpec, packed
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.formula import Formula


class Request(Protocol):
    """A checked call. Its runner is called as `run(out, *arrays, *scalars)`; `out` may be None."""

    @property
    def function(self) -> str:
        """The name of the public function."""

    @property
    def device(self) -> int | None:
        """The device that holds the arrays, or None for the host."""

    @property
    def scalars(self) -> tuple[ScalarSpec, ...]:
        """The last arguments of the runner, which must fit these dtypes."""


@dataclass(slots=True)
class FormulaRequest:
    function: str
    formula: Formula
    inputs: tuple[ArraySpec, ...]
    shape: tuple[int, ...]  # the inputs broadcast to this shape
    axes: tuple[int, ...]  # sorted, and none negative
    order: Order | tuple[int, ...] = "K"  # a tuple lists the result's axes, slowest first
    out: ArraySpec | None = None
    overlap: Overlap = Overlap.NONE  # worked out for device arrays only

    @property
    def a(self) -> ArraySpec:
        return self.inputs[0]

    @property
    def device(self) -> int | None:
        return self.inputs[0].device

    @property
    def scalars(self) -> tuple[ScalarSpec, ...]:
        return self.formula.scalars

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def length(self) -> int:
        """How many elements lie along the axes."""
        return math.prod(map(self.shape.__getitem__, self.axes))

    @property
    def options(self) -> tuple[str, ...]:
        """The names of the arguments in use that libraries tend to lack."""
        return self.formula.options

    @property
    def result_shape(self) -> tuple[int, ...]:
        return self.shape

    def _result_order(self, input_order: tuple[int, ...]) -> tuple[int, ...]:
        return input_order

    def new_result(self, dtype: DType) -> ArraySpec:
        shape, first = self.result_shape, self.inputs[0]
        order = self.order if isinstance(self.order, tuple) else None
        if self.order == "K" and len(shape) > 1 and not first.is_c_contiguous:
            order = self._result_order(first.broadcast_to(self.shape).memory_order)
        return packed(shape, dtype, first.device, order)

    def new_results(self) -> tuple[ArraySpec, ...]:
        return tuple(map(self.new_result, self.formula.result_dtypes))

    @property
    def subject(self) -> str:
        return f"{self.function} of {self.a.broadcast_to(self.shape)}"
