"""Elementwise calls and joins that stock CuPy would make, to its bits."""

import math

from cupyx_accel._backends.base import Plan, Planners, Refusal
from cupyx_accel._backends.kernel_plans import stock_plan
from cupyx_accel._kernels.common.steps import Piece, operands
from cupyx_accel._kernels.common.traits import reason_operands_do_not_fit
from cupyx_accel._kernels.map import plan_map, tuning
from cupyx_accel._kernels.map.table import schedule_look_up
from cupyx_accel._model.expressions import Input, node
from cupyx_accel._model.formula import Formula, with_leaves
from cupyx_accel._model.plan import Schedule, Step
from cupyx_accel._model.requests.map import JoinRequest, StockMapRequest
from cupyx_accel._runtime.gpu import gpu


def _plan_map(request: StockMapRequest) -> Plan | Refusal:
    formula, arrays = request.formula, (request.inputs, request.outputs)
    if reason := reason_operands_do_not_fit(formula):
        return Refusal(reason)
    if not request.shifts and (
        table := schedule_look_up(formula, *arrays, gpu().facts(request.device))
    ):
        return stock_plan(request, table)
    launch = plan_map(
        formula, *arrays, request.function, in_place=request.in_place, shifts=request.shifts
    )
    return stock_plan(request, Schedule(request.outputs, (Step(launch),)))


def _groups(request: JoinRequest) -> list[list[int]]:
    """Return the inputs of each launch. Small or thin neighbours of one shape share a launch."""
    groups: list[list[int]] = []
    for k, array in enumerate(request.inputs):
        run = math.prod(array.shape[request.axis :]) * request.result.dtype.itemsize
        gains = run < tuning.MIN_LONE_RUN_BYTES or array.size < tuning.MIN_LONE_PIECE_SIZE
        if groups and gains and array.shape == request.inputs[k - 1].shape:
            groups[-1].append(k)
        else:
            groups.append([k])
    return groups


def _plan_join(request: JoinRequest) -> Plan:
    inputs, (result,) = operands("input", request.inputs), operands("result", [request.result])
    pieces, start = [], 0
    for array in request.inputs:
        end = start + array.shape[request.axis]
        pieces.append(Piece(result).along(request.axis, slice(start, end)))
        start = end
    steps = []
    for group in _groups(request):
        sources, targets = [inputs[k] for k in group], [pieces[k] for k in group]
        casts = with_leaves(
            [request.casts[k] for k in group],
            lambda leaf: node(Input(leaf.op.index - group[0]), leaf.dtype),  # type: ignore[attr-defined]  # noqa: B023
        )
        formula = Formula(tuple(each.dtype for each in sources), (), tuple(casts))
        arrays = [each.spec for each in sources], [each.operand.spec for each in targets]
        names = *(each.buffer for each in sources), *[result.buffer] * len(group)
        offsets = *[0] * len(group), *(each.offset for each in targets)
        steps.append(Step(plan_map(formula, *arrays, request.function), names, offsets))
    return stock_plan(request, Schedule((request.result,), tuple(steps)))


PLANNERS: Planners = {StockMapRequest: _plan_map, JoinRequest: _plan_join}
