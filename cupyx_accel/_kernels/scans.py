"""Picks the kernel for a scan."""

from cupyx_accel._kernels.copy import plan_fill
from cupyx_accel._kernels.operators import task_for
from cupyx_accel._kernels.scan_columns import plan_columns, suits_columns
from cupyx_accel._kernels.scan_tiles import plan_tiles
from cupyx_accel._model import formulas
from cupyx_accel._model.arrays import ArraySpec
from cupyx_accel._model.layout import scan_layout
from cupyx_accel._model.program import Device, Launch
from cupyx_accel._model.requests import Scan


def plan_scan(request: Scan, target: ArraySpec, device: Device) -> list[Launch]:
    layout, task = scan_layout(request, target), task_for(request, target)
    if suits_columns(request, layout, device):
        launches = [plan_columns(request, layout, task)]
    else:
        launches = [plan_tiles(request, target, layout, task, device)]
    if request.include_initial:
        shape = tuple(1 if i == request.result_axis else n for i, n in enumerate(target.shape))
        first_slice = target._replace(shape=shape)
        identity = formulas.identity(request.operator.name, target.dtype)
        launches.append(plan_fill(identity, first_slice))
    return launches
