"""cuTENSOR 2's reduction."""

import math
from functools import partial

from cupyx_accel._backends.base import Backend, Plan, Refusal, Runner
from cupyx_accel._backends.cutensor import binding
from cupyx_accel._backends.cutensor.stages import Stage, Step, plan_stages
from cupyx_accel._backends.kernel_runners import finisher
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import MAX_ALIGNMENT, Array
from cupyx_accel._model.layout import Axis, Offsets, reduction_layout
from cupyx_accel._model.requests import Reduction
from cupyx_accel._runtime.gpu import gpu

_OPERATORS = {"sum": binding.ADD, "mean": binding.ADD, "prod": binding.MULTIPLY}
_MOST_AXES = 24
# By the size of a real element: the longest chain of additions that stays within our bounds.
_LONGEST_CHAIN = {4: 128, 8: 8192}


class Cutensor(Backend):
    name = "cutensor"
    serves = (Reduction,)

    def probe(self) -> str:
        return binding.version()

    def plan(self, request: Reduction) -> Plan | Refusal:
        if reason := _reason_to_decline(request):
            return Refusal(reason)
        dtype = request.a.dtype
        _, kept, reduced = reduction_layout(request, request.new_result(dtype))
        if len(kept + reduced) > _MOST_AXES:
            return Refusal(f"it takes up to {_MOST_AXES} separate axes")
        if dtype.kind == "c":
            # As pairs of reals: its complex scaling by 1 would turn an infinity into NaN.
            kept, reduced = (*_doubled(kept), Axis(2, Offsets(1, 1))), _doubled(reduced)
        is_sum = _OPERATORS[request.operator.name] == binding.ADD
        longest = _LONGEST_CHAIN[dtypes.real_part(dtype).itemsize] if is_sum else request.length
        stages = plan_stages(kept, reduced, longest)
        strategy = "cutensorReduce" + (f", in {len(stages)} stages" if len(stages) > 1 else "")
        return Plan(strategy, partial(_runner, request, stages))


def _reason_to_decline(request: Reduction) -> str | None:
    dtype, operator = request.a.dtype, request.operator
    if operator.name in ("min", "max"):
        return "it does not promise that NaN wins"
    if operator.name not in _OPERATORS or operator.skips_nan:
        return f"it has no {request.function}"
    if request.options:
        return f"it has no {request.options[0]}="
    if dtypes.is_half(dtype):
        return "it would round partial results to half precision"
    if not dtypes.is_inexact(dtype) or (dtype.kind == "c" and operator.name == "prod"):
        return f"it has no {request.function} of {dtype}"
    if request.element_dtype != dtype:
        return f"it cannot cast {dtype} to {request.element_dtype}"
    if request.a.size == 0 or not request.axes:
        return "it needs elements, and an axis to reduce"
    if any(n > 1 and step <= 0 for n, step in zip(request.a.shape, request.a.steps, strict=True)):
        return "it needs positive strides"
    return None


def _doubled(axes: tuple[Axis, ...]) -> tuple[Axis, ...]:
    return tuple(Axis(axis.extent, axis.step.times(2)) for axis in axes)


def _library_plan(
    request: Reduction, step: Step, itemsize: int, address_bits: int, scale: float
) -> binding.ReductionPlan:
    assert request.device is not None
    modes = step.kept + (step.reduced or (Axis(1, Offsets(1)),))
    alignment = math.gcd(address_bits + step.offset * itemsize, MAX_ALIGNMENT)
    source = binding.Tensor([a.extent for a in modes], [a.step.input for a in modes], alignment)
    target = binding.Tensor(
        [a.extent for a in step.kept], [a.step.output for a in step.kept], MAX_ALIGNMENT
    )
    operator = _OPERATORS[request.operator.name]
    return binding.ReductionPlan(
        request.device, itemsize, operator, source, target, scale, step.accumulates
    )


def _runner(request: Reduction, stages: list[Stage]) -> Runner:
    cuda = gpu()
    itemsize = dtypes.real_part(request.a.dtype).itemsize
    scale = 1 / request.length if request.operator.counts else 1
    plans = [
        [
            _library_plan(
                request,
                step,
                itemsize,
                request.a.address_bits if stage is stages[0] else 0,
                scale if stage is stages[-1] else 1,
            )
            for step in stage.steps
        ]
        for stage in stages
    ]
    spec = request.new_result(request.a.dtype)
    new_result, finish = cuda.allocator(spec), finisher(request, spec)

    def run(a: Array, out: Array, where: None, companion: None) -> Array:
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
        return finish(result, out)

    return run
