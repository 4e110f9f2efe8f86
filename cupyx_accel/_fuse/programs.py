"""From values to the call that computes them. Their stages are cut once, for any extents."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from cupyx_accel._api.call import Call
from cupyx_accel._dispatch import operands
from cupyx_accel._dispatch.operands import fingerprint
from cupyx_accel._dispatch.priority import current_priority
from cupyx_accel._fuse import graph
from cupyx_accel._fuse.graph import Shape
from cupyx_accel._fuse.stages import cut_into_stages
from cupyx_accel._fuse.values import Value
from cupyx_accel._model.arrays import LAZY, Order, ScalarSpec
from cupyx_accel._model.generated import picker
from cupyx_accel._model.replay import Shapes
from cupyx_accel._model.requests.fused import FusedRequest, Stage, View


@dataclass(eq=False, slots=True)
class Program:
    """Its shapes hold codes for extents."""

    stages: tuple[Stage, ...]
    results: tuple[View, ...]
    shapes: tuple[Shape, ...]  # of the inputs, without their axes of length 1
    scalars: tuple[ScalarSpec, ...]
    pick: Callable[[Sequence[Any]], Sequence[Any]]  # takes the inputs and scalars from the slots
    is_lazy: bool

    def call(self, name: str, slots: Sequence[Any], out: Any = None, order: Order = "K") -> Call:
        picked, count = self.pick(slots), len(self.shapes)
        if self.is_lazy:
            picked = (
                *(operands.as_lazy(each, "an array") for each in picked[:count]),
                *picked[count:],
            )
        shapes = None if out is None else fingerprint(out), *map(fingerprint, picked[:count])
        return (shapes, (current_priority(), _request, name, self, order)), out, (out, *picked)


def program_of(*results: Value) -> Program:
    loads = [load for value in results for load in value.loads]
    shapes = {load.source: load.shape for load in loads if isinstance(load.source, int)}
    arrays, first_free = sorted(shapes), max(shapes) + 1
    is_lazy = results[0].place == LAZY
    roots = [(value.expression, value.shape) for value in results]
    stages, views = cut_into_stages(roots, first_free, reads_after_folds=not is_lazy)
    scalars = {
        slot: spec
        for stage in stages
        for slot, spec in zip(stage.scalars, stage.formula.scalars, strict=True)
    }

    def number(array: int) -> int:
        return arrays.index(array) if array < first_free else array - first_free + len(arrays)

    def renumbered(views: Sequence[View]) -> tuple[View, ...]:
        return tuple(View(number(array), shape) for array, shape in views)

    stages = tuple(
        stage._replace(
            inputs=renumbered(stage.inputs),
            scalars=tuple(map([*scalars].index, stage.scalars)),
            outputs=tuple(map(number, stage.outputs)),
        )
        for stage in stages
    )
    pick = picker([*arrays, *scalars])
    long_axes = tuple(graph.without_unit_axes(shapes[slot]) for slot in arrays)
    return Program(stages, renumbered(views), long_axes, (*scalars.values(),), pick, is_lazy)


def _request(name: str, shapes: Shapes, program: Program, order: Order) -> FusedRequest:
    out, *arrays = shapes
    inputs = tuple(operands.describe_all(arrays))
    extents = {1: 1}
    for codes, spec in zip(program.shapes, inputs, strict=True):
        extents.update(zip(codes, graph.without_unit_axes(spec.shape), strict=True))

    def decoded(views: Sequence[View]) -> tuple[View, ...]:
        return tuple(View(array, tuple(map(extents.__getitem__, own))) for array, own in views)

    stages = tuple(
        stage._replace(
            shape=tuple(map(extents.__getitem__, stage.shape)),
            inputs=decoded(stage.inputs),
            order=order,
        )
        for stage in program.stages
    )
    target = operands.describe_out(out, inputs[0])
    return FusedRequest(name, inputs, program.scalars, stages, decoded(program.results), target)
