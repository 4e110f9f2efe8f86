"""The planners of users' `ReductionKernel`s: for our own kernels, and for stock CuPy."""

import functools
import operator
from typing import Any

from cupyx_accel._backends.base import Plan, Refusal, Runner
from cupyx_accel._kernels.reduce import plan_reduction
from cupyx_accel._model.arrays import ArraySpec
from cupyx_accel._model.errors import CompileError, UnavailableError
from cupyx_accel._model.plan import Launch, Program
from cupyx_accel._model.requests.user_kernel import UserKernelRequest
from cupyx_accel._model.user_code import TypedCode
from cupyx_accel._ops.user_doubts import DEFINITION
from cupyx_accel._ops.user_kernel import user_source
from cupyx_accel._runtime import compiler, cub
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._runtime.launcher import launcher

_address = operator.attrgetter("data.ptr")


def plan_for_stock(request: UserKernelRequest) -> Plan:
    return Plan("cupy.ReductionKernel", lambda: lambda *operands: NotImplemented)


def plan_user_kernel(request: UserKernelRequest) -> Plan | Refusal:
    """Plan a user's kernel, and compile it too, since only that shows whether the source fits."""
    if isinstance(request.work, str):
        return Refusal(request.work)
    typed, reduction, outputs = request.work
    launch = plan_reduction(reduction, outputs, gpu().facts(request.device))
    program = _joined(launch.program, typed, request.device)
    if isinstance(program, Refusal):
        return program
    launch = launch._replace(program=program)
    sizes = launch.grid, tuple([spec.stored_shape for spec in outputs])
    return Plan(launch.strategy, functools.partial(_runner, launch, outputs, request.device), sizes)


@functools.lru_cache(maxsize=256)
def _joined(ours: Program, typed: TypedCode, device: int) -> Program | Refusal:
    """Return one program of our kernel and the user's source, if that compiles."""
    source = (
        '#include "ops/user_bridge.cuh"\n'
        f"namespace _accel_frame {{\n{ours.source}}}  // namespace _accel_frame\n"
        f"{user_source(typed)}"
    )
    flags = tuple(option for option in typed.code.options if not DEFINITION.fullmatch(option))
    try:
        options = (f"-I{cub.cupy_include_directory()}", *flags)
        program = ours._replace(source=source, uses_cub=True, options=options)
        gpu().kernel(program, device)
    except UnavailableError as error:
        return Refusal(str(error))
    except CompileError as error:
        return Refusal(f"its source does not compile in our kernel: {compiler.first_error(error)}")
    return program


def _runner(launch: Launch, results: tuple[ArraySpec, ...], device: int) -> Runner:
    """Return the kernel's runner, which gives only the first of several outputs, as CuPy does."""
    start, inputs = launcher(launch, device), launch.program.inputs
    allocators = list(map(gpu().allocator_like, results))

    def run(sizes: Any, target: Any, *operands: Any) -> Any:
        grid, shapes = sizes
        outputs, stream = target or ((), None)
        # As in CuPy, new outputs belong to the current stream, whichever one computes them.
        outputs = outputs or [new(shape) for new, shape in zip(allocators, shapes, strict=True)]
        values = grid, *map(_address, (*operands[:inputs], *outputs)), *operands[inputs:]
        if stream is None:
            start(*values)
        else:
            with stream:
                start(*values)
        return outputs[0]

    allocate = allocators[0]

    def run_quickly(sizes: Any, target: Any, *arrays: Any) -> Any:
        if target is not None:
            return run(sizes, target, *arrays)
        grid, (shape,) = sizes
        result = allocate(shape)
        start(grid, *map(_address, arrays), result.data.ptr)
        return result

    return run if launch.program.scalars or len(results) > 1 else run_quickly
