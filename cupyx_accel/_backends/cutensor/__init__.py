"""cuTENSOR 2's reduction."""

from functools import partial
from typing import ClassVar

from cupyx_accel._backends.base import UNNAMED, Backend, Plan, Planners, Refusal, Runner
from cupyx_accel._backends.cutensor import binding
from cupyx_accel._backends.cutensor.stages import Stage, Step, plan_stages
from cupyx_accel._backends.kernel_plans import finisher
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import MAX_ALIGNMENT, Array
from cupyx_accel._model.layout import Axis, reduce_layout, scaled
from cupyx_accel._model.operators import Operator
from cupyx_accel._model.requests.reduce import ReduceRequest
from cupyx_accel._runtime.gpu import gpu

_MAX_AXES = 24
# A chain of up to this many additions stays within our bounds. The key is the size of a real
# element.
_MAX_CHAIN = {4: 128, 8: 8192}


def _plan_reduction(request: ReduceRequest) -> Plan | Refusal:
    operator = request.formula.operator
    if operator is None:
        return Refusal(UNNAMED)
    if reason := _reason_to_decline(request, operator):
        return Refusal(reason)
    dtype = request.a.dtype
    layout = reduce_layout(request, [request.new_result(dtype)])
    kept, reduced = (_without_position(axes) for axes in (layout.kept, layout.reduced))
    if len(kept + reduced) > _MAX_AXES:
        return Refusal(f"it takes up to {_MAX_AXES} separate axes")
    if dtype.kind == "c":
        # Complex numbers go as pairs of reals, since cuTENSOR's complex scaling by 1 would turn an
        # infinity into NaN.
        kept, reduced = (*_doubled(kept), Axis(2, (1, 1))), _doubled(reduced)
    longest = _MAX_CHAIN[dtypes.real_part(dtype).itemsize]
    stages = plan_stages(kept, reduced, longest)
    try:
        plans = _library_plans(request, operator, stages)
    except binding.NotSupportedError:
        return Refusal("it has no kernel for these extents and strides")
    strategy = "cutensorReduce" + (f", in {len(stages)} stages" if len(stages) > 1 else "")
    return Plan(strategy, partial(_runner, request, stages, plans))


def _reason_to_decline(request: ReduceRequest, operator: Operator) -> str | None:
    dtype = request.a.dtype
    if operator.name in ("min", "max"):
        return "it does not promise that NaN wins"
    if operator.name == "prod":
        return "a partial product could overflow where the result does not"
    if operator.name not in ("sum", "mean") or operator.skips_nan:
        return f"it has no {request.function}"
    if request.options:
        return f"it has no {request.options[0]}="
    if dtypes.is_half(dtype):
        return "it would round partial results to half precision"
    if not dtypes.is_inexact(dtype):
        return f"it has no {request.function} of {dtype}"
    if request.formula.element != dtype:
        return f"it cannot cast {dtype} to {request.formula.element}"
    if request.a.size == 0 or not request.axes:
        return "it needs elements, and an axis to reduce"
    if any(
        n > 1 and stride <= 0 for n, stride in zip(request.shape, request.a.strides, strict=True)
    ):
        return "it needs positive strides"
    if request.a.alignment < MAX_ALIGNMENT:
        # Version 2.9 faults on such an address, even if the descriptor gives its true alignment.
        return f"it needs an address that is a multiple of {MAX_ALIGNMENT} bytes"
    return None


def _without_position(axes: list[Axis]) -> tuple[Axis, ...]:
    return tuple(Axis(extent, strides[:2]) for extent, strides in axes)


def _doubled(axes: tuple[Axis, ...]) -> tuple[Axis, ...]:
    return tuple(Axis(axis.extent, scaled(axis.strides, 2)) for axis in axes)


def _library_plan(device: int, step: Step, itemsize: int, scale: float) -> binding.ReductionPlan:
    # An offset is a whole number of chains, which keeps the input's alignment.
    assert step.offset * itemsize % MAX_ALIGNMENT == 0
    modes = step.kept + (step.reduced or (Axis(1, (1, 0)),))
    source = binding.Tensor([a.extent for a in modes], [a.strides[0] for a in modes])
    target = binding.Tensor([a.extent for a in step.kept], [a.strides[1] for a in step.kept])
    return binding.ReductionPlan(device, itemsize, source, target, scale, step.accumulates)


def _library_plans(
    request: ReduceRequest, operator: Operator, stages: list[Stage]
) -> list[list[binding.ReductionPlan]]:
    """Return a plan for each step of each stage."""
    assert request.device is not None
    itemsize = dtypes.real_part(request.a.dtype).itemsize
    scale = 1 / request.length if operator.averages else 1
    return [
        [
            _library_plan(request.device, step, itemsize, scale if stage is stages[-1] else 1)
            for step in stage.steps
        ]
        for stage in stages
    ]


def _runner(
    request: ReduceRequest, stages: list[Stage], plans: list[list[binding.ReductionPlan]]
) -> Runner:
    cuda, spec = gpu(), request.new_result(request.a.dtype)
    itemsize = dtypes.real_part(spec.dtype).itemsize
    new_result = cuda.allocator(spec) if request.out is None else partial(cuda.temporary, spec)
    finish = finisher(request, spec)

    def run(out: Array, a: Array) -> Array:
        result, source = new_result(), a.data
        for stage, calls in zip(stages, plans, strict=True):
            last = stage is stages[-1]
            target = (
                result.data
                if last
                else cuda.scratch(stage.size * itemsize, cuda.current_stream().ptr)
            )
            for step, call in zip(stage.steps, calls, strict=True):
                call(source.ptr + step.offset * itemsize, target.ptr)
            source = target
        return finish(out, result)

    return run


class Cutensor(Backend):
    name = "cutensor"
    planners: ClassVar[Planners] = {ReduceRequest: _plan_reduction}

    def probe(self) -> str:
        return binding.version()
