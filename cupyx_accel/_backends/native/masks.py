"""Our own kernels for boolean masks. A call waits once, if it needs the mask's count."""

from typing import Any

from cupyx_accel._backends.base import Plan, Planners, Runner
from cupyx_accel._backends.kernel_plans import runner_of, stock_plan
from cupyx_accel._kernels.masks.marks import plan_marks, plan_masked_store
from cupyx_accel._kernels.masks.picks import plan_indices, plan_selection
from cupyx_accel._model.arrays import Array, replaced
from cupyx_accel._model.plan import Schedule
from cupyx_accel._model.requests.masks import (
    IndicesRequest,
    MaskedStoreRequest,
    MaskRequest,
    SelectRequest,
)
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._runtime.schedules import schedule_runner


def _plan_picks(
    request: MaskRequest, picks: Schedule, shape: tuple[int, ...], axis: int, arrays: int
) -> Plan:
    """Plan the marking of a mask, and then the picks, which read `arrays` arrays.

    The dense array has the mask's count as its extent along `axis`.
    """
    cuda, first_array = gpu(), len(request.inputs) + len(request.scalars)
    marks = plan_marks(request, cuda.facts(request.device))

    def prepare() -> Runner:
        mark = runner_of(request, marks)
        pick = schedule_runner(picks, 1 + arrays, 0, request.device)
        allocate = cuda.allocator_like(picks.results[0])

        def run(sizes: Any, out: Array, *operands: Any) -> Any:
            mark_sizes, pick_sizes, shape = sizes
            marked = mark(mark_sizes, None, *operands[:first_array])
            count = cuda.first_integer(marked)
            if out is None:
                out = allocate(replaced(shape, axis, count))
            elif count != shape[axis]:
                return NotImplemented
            return pick(pick_sizes, out, marked, *operands[first_array:]) if count else out

        return run

    strategy = f"{marks.strategy}; then {picks.strategy}"
    return Plan(strategy, prepare, (marks.sizes, picks.sizes, shape), (marks, picks))


def _plan_indices(request: IndicesRequest) -> Plan:
    picks = plan_indices(request, gpu().facts(request.device))
    return _plan_picks(request, picks, picks.results[0].shape, 0, arrays=0)


def _plan_selection(request: SelectRequest) -> Plan:
    picks = plan_selection(request, gpu().facts(request.device))
    dense = request.values or picks.results[0]
    return _plan_picks(request, picks, dense.shape, request.axis, arrays=1)


def _plan_store(request: MaskedStoreRequest) -> Plan:
    return stock_plan(request, plan_masked_store(request))


PLANNERS: Planners = {
    IndicesRequest: _plan_indices,
    SelectRequest: _plan_selection,
    MaskedStoreRequest: _plan_store,
}
