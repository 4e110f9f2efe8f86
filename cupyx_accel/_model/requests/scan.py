"""The request of a scan."""

from dataclasses import dataclass

from cupyx_accel._model.operators import ScanReducer, Usage
from cupyx_accel._model.requests.base import FormulaRequest

FLAGS = ("reverse", "exclusive", "include_initial")


@dataclass(slots=True)
class ScanRequest(FormulaRequest):
    """`axes` is one axis, or all of them if the inputs are read flattened."""

    reverse: bool = False
    exclusive: bool = False
    include_initial: bool = False  # the result is one longer, and starts with the identity

    @property
    def reducer(self) -> ScanReducer:
        (fold,) = self.formula.folds
        assert isinstance(fold.reducer, ScanReducer)
        return fold.reducer

    @property
    def usage(self) -> Usage:
        return Usage(is_scan=True, is_inclusive=not self.exclusive)

    @property
    def options(self) -> tuple[str, ...]:
        return (*self.formula.options, *(name for name in FLAGS if getattr(self, name)))

    @property
    def flattens(self) -> bool:
        return len(self.axes) != 1

    @property
    def result_axis(self) -> int:
        return 0 if self.flattens else self.axes[0]

    @property
    def result_shape(self) -> tuple[int, ...]:
        shape = [self.size] if self.flattens else list(self.shape)
        if self.include_initial:
            shape[self.result_axis] += 1
        return tuple(shape)

    def __str__(self) -> str:
        along = "its flattened elements" if self.flattens else f"axis {self.axes[0]}"
        return f"{self.subject} along {along}"
