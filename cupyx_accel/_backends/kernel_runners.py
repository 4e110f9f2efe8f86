"""Runners around planned launches: they allocate results, and stage an `out` that overlaps."""

from collections.abc import Callable, Sequence

from cupyx_accel._backends.base import Refusal, Runner
from cupyx_accel._kernels.copy import plan_copy
from cupyx_accel._kernels.types import has_cuda_type
from cupyx_accel._model.arrays import Array, ArraySpec, Overlap
from cupyx_accel._model.program import Launch
from cupyx_accel._model.requests import OperatorRequest, Reduction, Scan
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._runtime.launcher import Launcher, launcher


def unsupported_dtype(request: OperatorRequest) -> Refusal | None:
    used = [request.a.dtype, request.element_dtype, *request.result_dtypes]
    missing = [dtype for dtype in used if not has_cuda_type(dtype)]
    return Refusal(f"a GPU has no {missing[0]}") if missing else None


def kernel_target(request: OperatorRequest) -> ArraySpec:
    """What a kernel writes to: a new result, `out`, or a stand-in if `out` overlaps an input."""
    if request.out is None:
        return request.new_result(request.result_dtypes[0])
    # A scan reads each element before it writes that place.
    in_place = (
        request.overlap is Overlap.SAME
        and isinstance(request, Scan)
        and not request.include_initial
    )
    if request.overlap is Overlap.NONE or in_place:
        return request.out
    return request.new_result(request.out.dtype)


def copier(
    source: ArraySpec, target: ArraySpec, divisor: int = 1
) -> Callable[[Array, Array], None]:
    """A copy with a cast. CuPy's own would flush subnormals."""
    assert target.device is not None
    launch = launcher(plan_copy(source, target, divisor), target.device)
    return lambda array, out: launch(array.data.ptr, out.data.ptr, 0, 0, 0)


def staged(run: Runner, position: int, target: ArraySpec, out: ArraySpec | None) -> Runner:
    """`run` writes a `target`, its argument at `position`. If that is not `out`, a copy follows."""
    if out is None or target is out:
        return run
    copy, temporary = copier(target, out), gpu().temporary

    def run_staged(*arrays: Array) -> Array:
        stand_in = temporary(target)
        copy(run(*arrays[:position], stand_in, *arrays[position + 1 :]), arrays[position])
        return arrays[position]

    return run_staged


def finisher(request: OperatorRequest, computed: ArraySpec, divisor: int = 1) -> Runner:
    """Takes a new array that a library computed, and `out` or None; gives the call's result."""
    if request.out is None and divisor == 1:
        return lambda result, out: result
    copy = copier(computed, request.out or computed, divisor)

    def finish(result: Array, out: Array) -> Array:
        target = result if out is None else out
        copy(result, target)
        return target

    return finish


def _in_turn(launchers: Sequence[Launcher]) -> Launcher:
    def launch_all(*addresses: int) -> None:
        for launch in launchers:
            launch(*addresses)

    return launchers[0] if len(launchers) == 1 else launch_all


def kernel_runner(request: OperatorRequest, target: ArraySpec, launches: list[Launch]) -> Runner:
    """`launches` were planned for `target`, which came from `kernel_target`."""
    assert request.device is not None
    cuda = gpu()
    launch = _in_turn([launcher(each, request.device) for each in launches])
    new_result = cuda.allocator(target)

    def run(a: Array, out: Array, where: Array = None, companion: Array = None) -> Array:
        if out is None:
            out = new_result()
        launch(
            a.data.ptr,
            out.data.ptr,
            0,
            0 if where is None else where.data.ptr,
            0 if companion is None else companion.data.ptr,
        )
        return out

    if isinstance(request, Reduction) and len(request.result_dtypes) == 2:
        new_second = cuda.allocator(request.new_result(request.result_dtypes[1]))

        def run_pair(a: Array, out: None, where: None, companion: Array) -> tuple[Array, Array]:
            first, second = new_result(), new_second()
            beside = 0 if companion is None else companion.data.ptr
            launch(a.data.ptr, first.data.ptr, second.data.ptr, 0, beside)
            return first, second

        return run_pair

    return staged(run, 1, target, request.out)
