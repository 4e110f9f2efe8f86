"""Our own kernels for segments, groups and bins."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from cupyx_accel._backends.base import Plan, Planners, Refusal, Runner
from cupyx_accel._backends.kernel_plans import refusal_of_kernels, runner_of, schedule_plan
from cupyx_accel._backends.runners import Key, Runners
from cupyx_accel._kernels.groups import plan_grouped, tuning
from cupyx_accel._kernels.groups.count import (
    BYTE_VALUES,
    plan_bincount,
    plan_histogram,
    plan_weighted_bincount,
)
from cupyx_accel._kernels.groups.sparse import plan_sparse_extremes
from cupyx_accel._kernels.map import plan_copy
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array, ArraySpec, packed
from cupyx_accel._model.cuda_types import has_cuda_type
from cupyx_accel._model.plan import Schedule, Step
from cupyx_accel._model.requests.groups import (
    BincountRequest,
    GroupedRequest,
    HistogramRequest,
    LabelRequest,
    SegmentRequest,
    SparseExtremeRequest,
)
from cupyx_accel._ops.binning import bincount_length, check_bincount_range, density
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._runtime.schedules import schedule_runner


def _plan_grouped(request: GroupedRequest) -> Plan | Refusal:
    if refusal := refusal_of_kernels(request):
        return refusal
    return schedule_plan(request, plan_grouped(request, gpu().facts(request.device)))


def _plan_histogram(request: HistogramRequest) -> Plan | Refusal:
    for array in request.inputs:
        if not has_cuda_type(array.dtype):
            return Refusal(f"a GPU has no {array.dtype}")
    if request.bins > tuning.MAX_HISTOGRAM_BINS:
        return Refusal(f"it takes up to {tuning.MAX_HISTOGRAM_BINS} bins")
    schedule = plan_histogram(request, gpu().facts(request.device))

    def prepare() -> Runner:
        count = runner_of(request, schedule)
        if not request.is_density:
            return count
        return lambda sizes, out, x, edges, *others: density(
            count(sizes, out, x, edges, *others), edges
        )

    return Plan.of(schedule, prepare)


def _plan_recount(request: BincountRequest, key: Key) -> Plan:
    """Plan the second pass, once the length of the result is known."""
    (*arrays, length), _ = key
    inputs = tuple(map(ArraySpec._make, arrays))
    request = replace(request, inputs=inputs, shape=inputs[0].shape)
    plan = plan_weighted_bincount if request.weights_sum else plan_bincount
    return schedule_plan(request, plan(request, length, gpu().facts(request.device)))


def _plan_trim(key: Key) -> Plan:
    (length,), device = key
    spec = packed((length,), dtypes.INTP, device)
    schedule = Schedule((spec,), (Step(plan_copy(spec, spec)),))
    return Plan.of(schedule, partial(schedule_runner, schedule, 1, 0, device))


def _plan_bincount(request: BincountRequest) -> Plan:
    """Plan a bincount, the length of whose result depends on the values.

    A first pass counts into a guessed number of bins, and also finds the greatest value. The values
    are read again only if that lies beyond those bins, or if they have weights.
    """
    cuda, has_bytes, has_weights = gpu(), request.a.dtype.itemsize == 1, bool(request.weights_sum)
    guess = 1 if has_weights else request.bins or tuning.GUESSED_BINS
    guess = max(request.bins, BYTE_VALUES) if has_bytes else guess
    first = plan_bincount(request, guess, cuda.facts(request.device))

    def prepare() -> Runner:
        count, dtype, device = runner_of(request, first), request.a.dtype, request.device
        recounts, trims = Runners(partial(_plan_recount, request)), Runners(_plan_trim)

        def run(sizes: Any, out: None, x: Array, *weights: Array) -> Array:
            first_sizes, specs, guess, least = sizes
            if request.is_bounded:
                return count(first_sizes, None, x)[:least]
            cuda.refuse_capture("bincount waits on the host for the length of its result")
            counts = count(first_sizes, None, x, *weights)
            greatest = int(cuda.to_host(counts[guess:]).view(np.uint64)[0])
            check_bincount_range(greatest, dtype)
            length = bincount_length(greatest, x.size, least)
            if has_weights or length > guess:
                result = recounts.get(((*specs, length), None))(None, x, *weights)
                return result if has_weights else result[:length]
            if 2 * length >= guess or guess == BYTE_VALUES:
                return counts[:length]
            # A view would keep all the guessed bins alive.
            return trims.get(((length,), device))(None, counts)

        return run

    specs = tuple(map(tuple, request.inputs))
    return Plan(first.strategy, prepare, (first.sizes, specs, guess, request.bins))


def _plan_sparse_extremes(request: SparseExtremeRequest) -> Plan:
    return schedule_plan(request, plan_sparse_extremes(request, gpu().facts(request.device)))


PLANNERS: Planners = {
    SparseExtremeRequest: _plan_sparse_extremes,
    SegmentRequest: _plan_grouped,
    LabelRequest: _plan_grouped,
    BincountRequest: _plan_bincount,
    HistogramRequest: _plan_histogram,
}
