"""Picks the kernel for a reduction, by the axis that is fastest in memory."""

import numpy as np

from cupyx_accel._kernels.operators import task_for
from cupyx_accel._kernels.reduce_columns import plan_columns
from cupyx_accel._kernels.reduce_rows import plan_rows, suits_rows
from cupyx_accel._kernels.tiling import Problem
from cupyx_accel._model.arrays import ArraySpec
from cupyx_accel._model.layout import Axis, reduction_layout
from cupyx_accel._model.program import Device, Launch
from cupyx_accel._model.requests import Reduction


def reduction_problem(request: Reduction, target: ArraySpec, device: Device) -> Problem:
    layout = reduction_layout(request, target)
    if request.where is np.False_:
        layout = layout._replace(reduced=(Axis(0),))
    return Problem(request, layout, task_for(request, target), device)


def plan_reduction(request: Reduction, target: ArraySpec, device: Device) -> Launch:
    problem = reduction_problem(request, target, device)
    return plan_rows(problem) if suits_rows(problem) else plan_columns(problem)
