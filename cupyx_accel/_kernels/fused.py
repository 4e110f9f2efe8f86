"""Plans the stages of a traced function as launches that share their temporaries."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

from cupyx_accel._kernels.map import plan_map
from cupyx_accel._kernels.reduce import plan_reduction
from cupyx_accel._kernels.scan import plan_scan
from cupyx_accel._model.arrays import ArraySpec
from cupyx_accel._model.layout import choose_leader
from cupyx_accel._model.plan import Buffer, Device, Schedule, Step, buffers
from cupyx_accel._model.requests.fused import FusedRequest, Stage
from cupyx_accel._model.requests.map import MapRequest
from cupyx_accel._model.requests.reduce import ReduceRequest
from cupyx_accel._model.requests.scan import ScanRequest

_PLANNERS: dict[type, Callable[[Any, Sequence[ArraySpec], Device], tuple[Step, ...]]] = {
    ReduceRequest: lambda *problem: (Step(plan_reduction(*problem)),),
    ScanRequest: plan_scan,
    MapRequest: lambda request, outputs, device: (
        Step(plan_map(request.formula, request.inputs, outputs, "a formula")),
    ),
}


class _Arrays:
    """The specs of the numbered arrays, and the buffers that hold them."""

    def __init__(self, request: FusedRequest) -> None:
        self.specs = dict(enumerate(request.inputs))
        self.buffers = dict(enumerate(buffers("input", len(request.inputs))))
        self.buffers |= {view.array: ("result", i) for i, view in enumerate(request.results)}
        self.temporaries: list[ArraySpec] = []

    def request(self, function: str, stage: Stage) -> Any:
        """Return the stage's request, and make its outputs in the order of its leading input."""
        inputs = [self.specs[array].with_unit_axes(shape) for array, shape in stage.inputs]
        request = stage.request(function, inputs)
        leading = dataclasses.replace(request, inputs=(inputs[choose_leader(inputs, stage.shape)],))
        self.specs.update(zip(stage.outputs, leading.new_results(), strict=True))
        return request

    def buffer(self, array: int) -> Buffer:
        if array not in self.buffers:
            self.buffers[array] = "temporary", len(self.temporaries)
            self.temporaries.append(self.specs[array])
        return self.buffers[array]

    def wire(self, step: Step, stage: Stage) -> Step:
        """Return a step that was planned for the stage alone, as one of the whole."""
        places = {
            "input": [view.array for view in stage.inputs],
            "result": stage.outputs,
        }
        counts = len(stage.inputs), len(stage.outputs), len(stage.scalars)
        own = step.operands or [
            name for role, n in zip(("input", "result", "scalar"), counts, strict=True)
            for name in buffers(role, n)  # type: ignore[arg-type]
        ]  # fmt: skip
        arrays = [places[role][i] for role, i in own if role != "scalar"]
        scalars: list[Buffer] = [
            ("scalar", stage.scalars[i]) for role, i in own if role == "scalar"
        ]
        moved = sum(self.specs[array].footprint for array in set(arrays))
        launch = step.launch._replace(strategy=f"{step.launch.strategy}, moving {moved:,} bytes")
        return Step(launch, (*map(self.buffer, arrays), *scalars))


def plan_fused(request: FusedRequest, device: Device) -> Schedule:
    arrays, steps = _Arrays(request), list[Step]()
    for stage in request.stages:
        own = arrays.request(request.function, stage)
        outputs = [arrays.specs[array] for array in stage.outputs]
        steps += (arrays.wire(step, stage) for step in _PLANNERS[stage.kind](own, outputs, device))
    results = tuple(arrays.specs[array].with_unit_axes(shape) for array, shape in request.results)
    return Schedule(results, tuple(steps), tuple(arrays.temporaries))
