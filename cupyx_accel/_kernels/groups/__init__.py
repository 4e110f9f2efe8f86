"""Picks the kernels for a reduction by segment or group."""

from cupyx_accel._kernels.common.steps import Steps, operands
from cupyx_accel._kernels.groups import tuning
from cupyx_accel._kernels.groups.columns import plan_columns
from cupyx_accel._kernels.groups.digitize import Binning
from cupyx_accel._kernels.groups.labelled import plan_labelled
from cupyx_accel._kernels.groups.rows import plan_rows
from cupyx_accel._kernels.groups.shares import WalkPlanner
from cupyx_accel._model.cuda_types import instantiate
from cupyx_accel._model.plan import Device, Schedule
from cupyx_accel._model.requests.groups import GroupedRequest, SegmentRequest


def plan_grouped(request: GroupedRequest, device: Device) -> Schedule:
    steps, specs = Steps(device), request.new_results()
    (values, index, *keys), results = operands("input", request.inputs), operands("result", specs)
    if specs[0].size == 0:
        return steps.schedule(specs)
    if isinstance(request, SegmentRequest):
        planner = WalkPlanner(steps, request.formula, values, index, results, request.axes[0])
        (plan_columns if planner.suits_columns(tuning.MIN_SEGMENTED_LENGTH) else plan_rows)(
            planner, index
        )
        planner.void_after_fall()
    else:
        axis = None if request.flattens else request.axes[0]
        binning = Binning(instantiate("BinOfKey", index.dtype), keys[0]) if keys else None
        plan_labelled(
            steps, request.formula, values, index, results, axis, binning, request.bounds_scratch
        )
    return steps.schedule(specs)
