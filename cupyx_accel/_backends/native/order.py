"""Our own kernels for order statistics and sorts."""

import math
from collections.abc import Callable
from typing import Any

from cupyx_accel._backends.base import Plan, Planners, Runner
from cupyx_accel._backends.kernel_plans import into_out, stock_plan
from cupyx_accel._kernels.map import plan_map
from cupyx_accel._kernels.order.partition import plan_partition
from cupyx_accel._kernels.order.quantiles import SCALAR_FRACTIONS
from cupyx_accel._kernels.order.selection import plan_quantiles
from cupyx_accel._kernels.order.sort import plan_sort
from cupyx_accel._kernels.order.top_k import plan_top_k
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.formula import FormulaBuilder
from cupyx_accel._model.plan import Schedule, Step
from cupyx_accel._model.requests.base import FormulaRequest
from cupyx_accel._model.requests.order import (
    PartitionRequest,
    QuantileRequest,
    SortRequest,
    TopKRequest,
)
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._runtime.schedules import schedule_runner


def _plan(
    request: FormulaRequest, schedule: Schedule, inputs: int, around: Callable[[Runner], Runner]
) -> Plan:
    """Plan a schedule whose runner takes `inputs` arrays and `SCALAR_FRACTIONS` numbers.

    `around` adapts that runner to the arguments of the call.
    """
    device, schedule = request.device, into_out(schedule, request.out, inputs, SCALAR_FRACTIONS)
    assert device is not None

    def prepare() -> Runner:
        return around(schedule_runner(schedule, inputs, SCALAR_FRACTIONS, device))

    return Plan.of(schedule, prepare)


def _plan_empty_slices(request: QuantileRequest) -> Plan:
    builder, results = FormulaBuilder(), request.new_results()
    fill = plan_map(
        builder.formula(builder.scalar("nan", dtypes.FLOAT32)), [], results, "a fill with NaN"
    )
    schedule = Schedule(results, (Step(fill, (("result", 0), ("scalar", 0))),))
    nans = [math.nan] * SCALAR_FRACTIONS
    return _plan(request, schedule, 0, lambda run: lambda sizes, out, a, _: run(sizes, out, *nans))


def _plan_quantiles(request: QuantileRequest) -> Plan:
    if request.length == 0:
        return _plan_empty_slices(request)
    cuda, spare = gpu(), SCALAR_FRACTIONS - request.fraction_count
    unused = [0.0] * (SCALAR_FRACTIONS if spare < 0 else spare)

    def with_fractions(select: Runner) -> Runner:
        def run(sizes: Any, out: Array, a: Array, fractions: Array) -> Any:
            return select(sizes, out, a, *fractions.tolist(), *unused)

        def upload_and_run(sizes: Any, out: Array, a: Array, fractions: Array) -> Any:
            cuda.refuse_capture(f"more than {SCALAR_FRACTIONS} quantiles are copied from the host")
            return select(sizes, out, a, cuda.to_device(fractions), *unused)

        return upload_and_run if spare < 0 else run

    schedule = plan_quantiles(request, cuda.facts(request.device))
    return _plan(request, schedule, 1 + (spare < 0), with_fractions)


def _plan_top_k(request: TopKRequest) -> Plan:
    schedule = plan_top_k(request, gpu().facts(request.device))
    fractions = [float(request.is_largest)] * SCALAR_FRACTIONS
    return _plan(request, schedule, 1, lambda run: lambda *operands: run(*operands, *fractions))


def _plan_sort(request: SortRequest) -> Plan:
    return stock_plan(request, plan_sort(request, gpu().facts(request.device)))


def _plan_partition(request: PartitionRequest) -> Plan:
    """Plan a partition. Calls wait for the compiler, since CuPy would give another partition."""
    schedule = plan_partition(request, gpu().facts(request.device))

    def prepare() -> Runner:
        run = schedule_runner(schedule, 1, SCALAR_FRACTIONS, request.device)
        return lambda *operands: run(*operands, *[0.0] * SCALAR_FRACTIONS)

    return Plan.of(schedule, prepare)


PLANNERS: Planners = {
    QuantileRequest: _plan_quantiles,
    TopKRequest: _plan_top_k,
    SortRequest: _plan_sort,
    PartitionRequest: _plan_partition,
}
