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
    """A call of a user's kernel. In the place of `out`, the runner takes None or a pair.

    The pair is `(outputs, stream)`. A runner returns NotImplemented to have CuPy run the call,
    since only its caller still has the original arguments.
    """

    function: str
    device: int
    work: UserReduction | str  # a string says why only CuPy can be trusted with the call

    @property
    def scalars(self) -> tuple[ScalarSpec, ...]:
        return () if isinstance(self.work, str) else self.work.reduction.scalars

    def __str__(self) -> str:
        return self.function if isinstance(self.work, str) else str(self.work.reduction)
