"""The requests of formulas with no reduction."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from cupyx_accel._model.arrays import ArraySpec, ScalarSpec
from cupyx_accel._model.expressions import Expression
from cupyx_accel._model.formula import Formula
from cupyx_accel._model.requests.base import FormulaRequest


class Shift(NamedTuple):
    """An input is rolled along an axis, by a distance above 0 and below the extent."""

    input: int
    axis: int
    distance: int


@dataclass(slots=True)
class MapRequest(FormulaRequest):
    """An elementwise formula. It has no axes, and each result has the inputs' broadcast shape."""

    def __str__(self) -> str:
        return f"{self.subject}, element by element"


@dataclass(slots=True)
class StockRequest:
    """A call of one of CuPy's own names.

    If our result has the same bits as CuPy's, CuPy can take the call at any time.
    """

    # Our kernels replace about this many of CuPy's, which tells how soon compiling is repaid.
    passes_saved: ClassVar[int] = 1

    function: str
    inputs: tuple[ArraySpec, ...]
    device: int
    scalars: tuple[ScalarSpec, ...]

    def __str__(self) -> str:
        return f"{self.function} of {', '.join(map(str, self.inputs)) or 'a number'}"


@dataclass(slots=True)
class StockMapRequest(StockRequest):
    formula: Formula
    outputs: tuple[ArraySpec, ...]  # new arrays, or else `out`
    in_place: bool  # `out` lies on an input, element for element
    shifts: tuple[Shift, ...]


@dataclass(slots=True)
class JoinRequest(StockRequest):
    """The inputs, none of them empty, are joined end to end along an axis of a new array."""

    casts: tuple[Expression, ...]  # one for each input, which casts it to the result's dtype
    axis: int
    result: ArraySpec
