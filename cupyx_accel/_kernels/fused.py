"""Plans the stages of recorded values as launches that share their temporaries."""

from collections.abc import Sequence
from typing import Any

from cupyx_accel._kernels.chains import Chain, find_chain
from cupyx_accel._kernels.common.traits import reason_operands_do_not_fit
from cupyx_accel._kernels.detours import schedule_reduction
from cupyx_accel._kernels.map import plan_map
from cupyx_accel._kernels.reduce.broadcast import plan_broadcast
from cupyx_accel._model.arrays import ArraySpec
from cupyx_accel._model.layout import choose_leader
from cupyx_accel._model.plan import Buffer, Device, Schedule, Step, buffers, own_operands
from cupyx_accel._model.requests.fused import FusedRequest, Stage
from cupyx_accel._model.requests.reduce import ReduceRequest


class _Planner:
    """Plans stages, and tracks the specs of the numbered arrays and the buffers that hold them."""

    def __init__(self, request: FusedRequest, device: Device) -> None:
        self._function, self._device = request.function, device
        self._has_out = request.out is not None
        self.specs = dict(enumerate(request.inputs))
        self._buffers = dict(enumerate(buffers("input", len(request.inputs))))
        self._buffers |= {view.array: ("result", i) for i, view in enumerate(request.results)}
        self.temporaries: list[ArraySpec] = []
        for stage in request.stages:
            # Outputs follow the memory order of the stage's leading input.
            own = self._request(stage)
            own.inputs = (own.inputs[choose_leader(own.inputs, stage.shape)],)
            self.specs.update(zip(stage.outputs, own.new_results(), strict=True))
        if request.out is not None:
            self.specs[request.results[0].array] = request.out

    def _request(self, stage: Stage) -> Any:
        inputs = [self.specs[array].with_unit_axes(shape) for array, shape in stage.inputs]
        return stage.request(self._function, inputs)

    def _outputs(self, stage: Stage) -> list[ArraySpec]:
        return [self.specs[array] for array in stage.outputs]

    def plan_stage(self, stage: Stage) -> list[Step]:
        request, outputs = self._request(stage), self._outputs(stage)
        if stage.kind is not ReduceRequest:
            arrays = request.inputs, outputs
            launch = plan_map(request.formula, *arrays, "a formula", in_place=self._has_out)
            return [self._wired(Step(launch), stage)]
        _, steps, temporaries = schedule_reduction(request, outputs, self._device)
        numbered = dict(enumerate(temporaries, max(self.specs) + 1))
        self.specs |= numbered
        return [self._wired(step, stage, [*numbered]) for step in steps]

    def plan_chain(self, chain: Chain) -> Step | None:
        if reason_operands_do_not_fit(chain.whole.formula):
            return None
        request, outputs = self._request(chain.whole), self._outputs(chain.whole)
        launch = plan_broadcast(request, chain.phases, outputs, self._device)
        return None if launch is None else self._wired(Step(launch), chain.whole)

    def _buffer(self, array: int) -> Buffer:
        if array not in self._buffers:
            self._buffers[array] = "temporary", len(self.temporaries)
            self.temporaries.append(self.specs[array])
        return self._buffers[array]

    def _wired(self, step: Step, stage: Stage, temporaries: Sequence[int] = ()) -> Step:
        """Return a step that was planned for the stage alone, as one of the whole."""
        inputs = [view.array for view in stage.inputs]
        places = {"input": inputs, "result": stage.outputs, "temporary": temporaries}
        own = step.operands or own_operands(*map(len, (stage.inputs, stage.outputs, stage.scalars)))
        arrays = [places[role][i] for role, i in own if role != "scalar"]
        scalars: list[Buffer] = [(role, stage.scalars[i]) for role, i in own if role == "scalar"]
        moved = sum(self.specs[array].footprint for array in set(arrays))
        launch = step.launch
        if not step.offsets:  # the launches of pieces are shared
            launch = launch._replace(strategy=f"{launch.strategy}, moving {moved:,} bytes")
        return Step(launch, (*map(self._buffer, arrays), *scalars), step.offsets)


def plan_fused(request: FusedRequest, device: Device) -> Schedule:
    planner, waiting = _Planner(request, device), list(request.stages)
    steps: list[Step] = []
    # Stages are planned from the last, since a map takes into its launch the reductions before it.
    while waiting:
        stage = waiting.pop()
        chain = find_chain(request, stage)
        if chain is not None and (step := planner.plan_chain(chain)):
            waiting = [each for each in waiting if each not in chain.reductions]
            steps.insert(0, step)
        else:
            steps[:0] = planner.plan_stage(stage)
    results = tuple(planner.specs[array].with_unit_axes(shape) for array, shape in request.results)
    return Schedule(results, tuple(steps), tuple(planner.temporaries))
