"""What the back ends share that launch our kernels: where results go, and copies with a cast."""

from collections.abc import Callable
from functools import partial

from cupyx_accel._backends.base import Plan, Refusal, Runner
from cupyx_accel._kernels.map import plan_copy, plan_map
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array, ArraySpec, Overlap
from cupyx_accel._model.cuda_types import has_cuda_type
from cupyx_accel._model.expressions import Elementwise, node
from cupyx_accel._model.formula import FormulaBuilder
from cupyx_accel._model.plan import Buffer, Launch, Schedule, Step, own_operands
from cupyx_accel._model.requests.base import FormulaRequest
from cupyx_accel._model.requests.fused import FusedRequest
from cupyx_accel._model.requests.map import StockRequest
from cupyx_accel._model.requests.reduce import ReduceRequest
from cupyx_accel._ops.precision import divided
from cupyx_accel._runtime import compiler
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._runtime.launcher import launcher
from cupyx_accel._runtime.schedules import schedule_runner

_Scheduled = FormulaRequest | FusedRequest | StockRequest

# The look-back's loads and stores came with Volta.
_MIN_COMPUTE_CAPABILITY = 70


def reason_gpu_is_too_old(device: int | None) -> str | None:
    """Return why our kernels cannot be built for a device, or None if they can."""
    found = gpu().facts(device).compute_capability
    if found < _MIN_COMPUTE_CAPABILITY:
        return f"it needs sm_{_MIN_COMPUTE_CAPABILITY} or later, and this GPU is sm_{found}"
    return compiler.reason_not_to_compile(found)


def refusal_of_kernels(request: FormulaRequest) -> Refusal | None:
    formula = request.formula
    for dtype in formula.dtypes:
        if not has_cuda_type(dtype):
            return Refusal(f"a GPU has no {dtype}")
    if isinstance(request, ReduceRequest) and not formula.commutes:
        return Refusal("it merges in any order, and the operator does not commute")
    return None


def kernel_outputs(request: FormulaRequest, works_in_place: bool = False) -> tuple[ArraySpec, ...]:
    """Return what kernels write to: new results, `out`, or a stand-in if it overlaps an input."""
    out, overlap = request.out, request.overlap
    if out is None:
        return request.new_results()
    if overlap is Overlap.NONE or (works_in_place and overlap is Overlap.SAME):
        return (out,)
    return (request.new_result(out.dtype),)


def runner_of(request: _Scheduled, schedule: Schedule) -> Runner:
    assert request.device is not None
    return schedule_runner(schedule, len(request.inputs), len(request.scalars), request.device)


def schedule_plan(request: _Scheduled, schedule: Schedule) -> Plan:
    return Plan.of(schedule, partial(runner_of, request, schedule))


def stock_plan(request: StockRequest, schedule: Schedule) -> Plan:
    """Return a plan whose calls CuPy takes until its kernels are compiled."""
    return schedule_plan(request, schedule)._replace(awaited=(schedule,))


def into_out(schedule: Schedule, out: ArraySpec | None, inputs: int, scalars: int) -> Schedule:
    """Return the schedule with a last copy into `out`, if given and not already its result."""
    outputs, steps, temporaries = schedule
    if out is not None and outputs[0] is not out:
        result: Buffer = ("result", 0)
        stand_in: Buffer = ("temporary", len(temporaries))
        own = own_operands(inputs, 1, scalars)
        staged = (
            Step(launch, tuple(stand_in if n == result else n for n in operands or own), offsets)
            for launch, operands, offsets in steps
        )
        copy = Step(plan_copy(outputs[0], out), (stand_in, result))
        return Schedule((out,), (*staged, copy), temporaries + outputs)
    return schedule


def kernel_plan(request: FormulaRequest, schedule: Schedule) -> Plan:
    """Return the plan of a schedule whose results came from `kernel_outputs`."""
    schedule = into_out(schedule, request.out, len(request.inputs), len(request.scalars))
    return schedule_plan(request, schedule)


def _plan_mean(total: ArraySpec, target: ArraySpec) -> Launch:
    builder, wide = FormulaBuilder(), dtypes.wide(total.dtype)
    operands = builder.input(total.dtype).astype(wide), builder.scalar("count", dtypes.FLOAT64)
    mean = node(Elementwise("divided", divided), wide, *operands).astype(total.dtype)
    return plan_map(builder.formula(mean), [total], [target], "the mean", in_place=True)


def copier(
    source: ArraySpec, target: ArraySpec, divisor: int = 1
) -> Callable[[Array, Array], None]:
    """Return a copy with a cast, and perhaps a division. CuPy's own would flush subnormals."""
    assert target.device is not None
    copy = plan_copy(source, target) if divisor == 1 else _plan_mean(source, target)
    launch, grid, scalars = launcher(copy, target.device), copy.grid, [divisor] * (divisor != 1)
    return lambda array, out: launch(grid, array.data.ptr, out.data.ptr, *scalars)


def finisher(request: FormulaRequest, computed: ArraySpec, divisor: int = 1) -> Runner:
    """Return `finish(out, result)`, which divides a library's new array and copies it to `out`.

    Each step is skipped where it is not needed. `out` may be None.
    """
    if request.out is None and divisor == 1:
        return lambda out, result: result
    copy = copier(computed, request.out or computed, divisor)

    def finish(out: Array, result: Array) -> Array:
        target = result if out is None else out
        copy(result, target)
        return target

    return finish
