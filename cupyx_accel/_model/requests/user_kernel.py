"""The request of a call of a user's `ReductionKernel`."""

from dataclasses import dataclass
from typing import NamedTuple

from cupyx_accel._model.arrays import ArraySpec, ScalarSpec
from cupyx_accel._model.requests.reduce import ReduceRequest
from cupyx_accel._model.user_code import TypedCode


class UserReduction(NamedTuple):
    typed: TypedCode
    reduction: ReduceRequest
    outputs: tuple[ArraySpec, ...]


@dataclass(slots=True)
class UserKernelRequest:
    """In the place of `out`, its runner takes None or `(outputs, stream)`.

    A runner returns NotImplemented to have CuPy run the call, which only the caller has as it was
    made.
    """

    function: str
    device: int
    work: UserReduction | str  # or why only CuPy can be trusted with the call

    @property
    def scalars(self) -> tuple[ScalarSpec, ...]:
        return () if isinstance(self.work, str) else self.work.reduction.scalars

    def __str__(self) -> str:
        return self.function if isinstance(self.work, str) else str(self.work.reduction)
