"""The request of recorded values: stages, each one formula, and the arrays between them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from cupyx_accel._model.arrays import ArraySpec, Order, ScalarSpec
from cupyx_accel._model.formula import Formula
from cupyx_accel._model.requests.base import FormulaRequest
from cupyx_accel._model.requests.reduce import ReduceRequest


class View(NamedTuple):
    """An array, with axes of length 1 added or dropped so that it has this shape.

    Arrays are numbered: first the request's inputs, then the stages' outputs.
    """

    array: int
    shape: tuple[int, ...]


class Stage(NamedTuple):
    kind: type[FormulaRequest]
    formula: Formula
    shape: tuple[int, ...]
    axes: tuple[int, ...]
    inputs: tuple[View, ...]  # each has the rank of `shape`
    scalars: tuple[int, ...]  # indices into the request's scalars
    outputs: tuple[int, ...]
    order: Order = "K"

    def request(self, function: str, inputs: Sequence[ArraySpec]) -> Any:
        flags: dict[str, Any] = {"keepdims": True} if self.kind is ReduceRequest else {}
        return self.kind(
            function, self.formula, tuple(inputs), self.shape, self.axes, self.order, **flags
        )


@dataclass(slots=True)
class FusedRequest:
    """Stages that run in turn. The runner returns a single result bare, and otherwise a tuple."""

    function: str
    inputs: tuple[ArraySpec, ...]
    scalars: tuple[ScalarSpec, ...]
    stages: tuple[Stage, ...]
    results: tuple[View, ...]  # each views a different output of a stage
    # Only a lone map with one result has an `out`. If it overlaps an input, it does so element for
    # element.
    out: ArraySpec | None = None

    @property
    def device(self) -> int | None:
        return self.inputs[0].device

    def __str__(self) -> str:
        return f"{self.function} of {', '.join(map(str, self.inputs))}"


def run_stages(
    request: FusedRequest,
    operands: Sequence[Any],
    run_stage: Callable[..., Any],
    reshape: Callable[[Any, tuple[int, ...]], Any],
) -> Any:
    """Return the results, for an executor that holds each stage's outputs as arrays of its own."""
    count = len(request.inputs)
    arrays, scalars = dict(enumerate(operands[:count])), operands[count:]
    for stage in request.stages:
        inputs = [reshape(arrays[array], shape) for array, shape in stage.inputs]
        found = run_stage(stage, inputs, [scalars[place] for place in stage.scalars])
        arrays.update(zip(stage.outputs, found if type(found) is tuple else [found], strict=True))
    results = [reshape(arrays[array], shape) for array, shape in request.results]
    return results[0] if len(results) == 1 else tuple(results)
