"""Picks the kernel for a scan, and plans scan_columns.cu."""

from cupyx_accel._kernels import tuning
from cupyx_accel._kernels.copy import plan_fill
from cupyx_accel._kernels.operators import Task, task_for
from cupyx_accel._kernels.parameters import Field, axes_field, ceil_div, encode, index_bits, rank
from cupyx_accel._kernels.scan_tiles import plan_tiles
from cupyx_accel._kernels.source import THREADS, program
from cupyx_accel._kernels.types import instance
from cupyx_accel._model.arrays import ArraySpec
from cupyx_accel._model.layout import Axis, ScanLayout, count, merged, scan_layout
from cupyx_accel._model.program import Device, Launch
from cupyx_accel._model.requests import Scan

_INITIAL_VALUES = {"sum": 0, "prod": 1}


def plan_scan(request: Scan, target: ArraySpec, device: Device) -> list[Launch]:
    layout, task = scan_layout(request, target), task_for(request, target)
    if _suits_columns(request, layout, device):
        launches = [_plan_columns(request, layout, task)]
    else:
        launches = [plan_tiles(request, target, layout, task, device)]
    if request.include_initial:
        shape = tuple(1 if i == request.result_axis else n for i, n in enumerate(target.shape))
        first_slice = target._replace(shape=shape)
        launches.append(plan_fill(_INITIAL_VALUES[request.operator.name], first_slice))
    return launches


def _suits_columns(request: Scan, layout: ScanLayout, device: Device) -> bool:
    if request.a.size == 0:
        return True
    if not layout.inner or len(layout.scanned) > 1 or request.length > tuning.LONGEST_WALK:
        return False
    wide = count(layout.inner) * request.a.dtype.itemsize >= tuning.NARROWEST_WALK_BYTES
    # A tile needs room for its totals, which very short scans could not pay for.
    plenty = count(layout.outer + layout.inner) >= device.multiprocessors * THREADS
    return wide and (plenty or request.length <= 16)


def _plan_columns(request: Scan, layout: ScanLayout, task: Task) -> Launch:
    columns = merged(layout.outer + layout.inner)
    along = layout.scanned[-1] if layout.scanned else Axis(1)
    loads = 2 if task.op.is_heavy else 4
    per_thread = 2 if task.op.is_heavy or request.a.dtype.itemsize >= 8 else 4
    bits = index_bits(layout.origin, columns + layout.scanned)
    fields: Field = layout.origin, axes_field(columns), count(columns), along.step, along.extent
    parameters = encode(fields, bits)
    kernel = instance("ScanColumns", task.type, request.exclusive, rank(columns), per_thread, loads)
    return Launch(
        strategy=f"columns, {per_thread} whole scans for each thread",
        program=program(
            "scan_columns.cu",
            kernel,
            index_bits=bits,
            parameter_bytes=len(parameters),
            includes=task.op.includes,
            resident_blocks=2 if task.op.is_heavy else tuning.RESIDENT_BLOCKS,
        ),
        blocks=ceil_div(count(columns), THREADS * per_thread) if request.a.size else 0,
        threads=THREADS,
        parameters=parameters,
    )
