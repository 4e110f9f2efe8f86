"""The request of a formula with no reduction."""

from dataclasses import dataclass

from cupyx_accel._model.requests.base import FormulaRequest


@dataclass(slots=True)
class MapRequest(FormulaRequest):
    """It has no axes, and every result has the shape that the inputs broadcast to."""

    def __str__(self) -> str:
        return f"{self.subject}, element by element"
