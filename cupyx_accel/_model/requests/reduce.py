"""The request of a reduction."""

from dataclasses import dataclass

from cupyx_accel._model.requests.base import FormulaRequest


@dataclass(slots=True)
class ReduceRequest(FormulaRequest):
    keepdims: bool = False

    @property
    def result_axes(self) -> list[int]:
        """The axis of the inputs behind each axis of the result."""
        reduced = () if self.keepdims else self.axes
        return [axis for axis in range(len(self.shape)) if axis not in reduced]

    @property
    def result_shape(self) -> tuple[int, ...]:
        shape, kept = list(self.shape), (1,) if self.keepdims else ()
        for axis in reversed(self.axes):
            shape[axis : axis + 1] = kept
        return tuple(shape)

    def _result_order(self, input_order: tuple[int, ...]) -> tuple[int, ...]:
        axes = self.result_axes
        return tuple(axes.index(axis) for axis in input_order if axis in axes)

    def __str__(self) -> str:
        return f"{self.subject} over axes {self.axes}"
