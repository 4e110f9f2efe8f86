"""Runners that leave their calls to stock CuPy until their kernels are ready."""

from collections.abc import Callable, Sequence
from typing import Any

from cupyx_accel._backends.base import Runner
from cupyx_accel._dispatch import tally
from cupyx_accel._model.plan import Schedule
from cupyx_accel._model.requests.map import StockRequest
from cupyx_accel._runtime.background import job_for
from cupyx_accel._runtime.gpu import gpu

# Avoiding one of CuPy's kernels saves about this long on the host, and on the GPU for each byte.
_SECONDS_FOR_CALL, _SECONDS_FOR_BYTE = 3e-6, 2e-13


def waiting_runner(
    request: StockRequest, schedules: Sequence[Schedule], make: Callable[[], Runner]
) -> Runner:
    """Return a runner that gives NotImplemented while `make` would have to wait for a compiler."""
    device, current_device = request.device, gpu().current_device
    programs = {step.launch.program for schedule in schedules for step in schedule.steps}
    jobs = [job_for(program, device) for program in programs]
    moved = sum(array.footprint for array in (*request.inputs, *schedules[-1].results))
    saving = request.passes_saved * (_SECONDS_FOR_CALL + _SECONDS_FOR_BYTE * moved)
    ready: Runner | None = None

    def run(*operands: Any) -> Any:
        nonlocal ready
        if ready is None:
            if reason := max([job.obstacle(saving) for job in jobs]):
                tally.count_left_to_original(request.function, reason)
                return NotImplemented
            ready = make()
        return ready(*operands)

    if gpu().device_count() > 1:
        # CuPy computes on the current GPU, wherever the arrays are.
        return lambda *operands: run(*operands) if current_device() == device else NotImplemented
    return make() if all(job.is_compiled and not job.obstacle(0) for job in jobs) else run
