"""Our own kernels for order statistics."""

import math
from typing import Any

from cupyx_accel._backends.base import Plan, Planners, Runner
from cupyx_accel._backends.kernel_plans import finisher
from cupyx_accel._kernels.map import plan_map
from cupyx_accel._kernels.order.quantiles import SCALAR_FRACTIONS
from cupyx_accel._kernels.order.selection import plan_quantiles
from cupyx_accel._kernels.order.top_k import plan_top_k
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.formula import FormulaBuilder
from cupyx_accel._model.plan import Schedule, Step
from cupyx_accel._model.requests.order import QuantileRequest, TopKRequest
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._runtime.schedules import schedule_runner


def _plan_empty_slices(request: QuantileRequest) -> Plan:
    builder, results = FormulaBuilder(), request.new_results()
    formula = builder.formula(builder.scalar("nan", dtypes.FLOAT32))
    schedule = Schedule(results, (Step(plan_map(formula, [], results, "a fill with NaN")),))

    def prepare() -> Runner:
        assert request.device is not None
        fill, finish = (
            schedule_runner(schedule, 0, 1, request.device),
            finisher(request, results[0]),
        )
        return lambda out, a, fractions: finish(out, fill(None, math.nan))

    return Plan(schedule.strategy, prepare)


def _plan_quantiles(request: QuantileRequest) -> Plan:
    if request.length == 0:
        return _plan_empty_slices(request)
    cuda, spare = gpu(), SCALAR_FRACTIONS - request.fraction_count
    schedule = plan_quantiles(request, cuda.facts(request.device))

    def prepare() -> Runner:
        assert request.device is not None
        select = schedule_runner(schedule, 1 + (spare < 0), SCALAR_FRACTIONS, request.device)
        finish = finisher(request, schedule.results[0])
        unused = [0.0] * (SCALAR_FRACTIONS if spare < 0 else spare)

        def run(out: Array, a: Array, fractions: Array) -> Any:
            return finish(out, select(None, a, *fractions.tolist(), *unused))

        def upload_and_run(out: Array, a: Array, fractions: Array) -> Any:
            cuda.refuse_capture(f"more than {SCALAR_FRACTIONS} quantiles are copied from the host")
            return finish(out, select(None, a, cuda.to_device(fractions), *unused))

        return upload_and_run if spare < 0 else run

    return Plan(schedule.strategy or "an empty result", prepare)


def _plan_top_k(request: TopKRequest) -> Plan:
    schedule = plan_top_k(request, gpu().facts(request.device))
    fractions = [float(request.is_largest)] * SCALAR_FRACTIONS

    def prepare() -> Runner:
        assert request.device is not None
        run = schedule_runner(schedule, 1, SCALAR_FRACTIONS, request.device)
        return lambda out, a: run(None, a, *fractions)

    return Plan(schedule.strategy or "an empty result", prepare)


PLANNERS: Planners = {QuantileRequest: _plan_quantiles, TopKRequest: _plan_top_k}
