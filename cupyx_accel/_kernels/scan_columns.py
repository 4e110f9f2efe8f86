"""The planner of scan_columns.cu."""

from cupyx_accel._kernels import tuning
from cupyx_accel._kernels.integers import ceil_div
from cupyx_accel._kernels.operators import Task
from cupyx_accel._kernels.parameters import Field, axes_field, index_bits, rank
from cupyx_accel._kernels.source import THREADS, kernel_launch
from cupyx_accel._kernels.types import instantiate
from cupyx_accel._model.layout import Axis, ScanLayout, count, merged
from cupyx_accel._model.program import Device, Launch
from cupyx_accel._model.requests import Scan


def suits_columns(request: Scan, layout: ScanLayout, device: Device) -> bool:
    if request.a.size == 0:
        return True
    if not layout.inner or len(layout.scanned) > 1 or request.length > tuning.LONGEST_WALK:
        return False
    wide = count(layout.inner) * request.a.dtype.itemsize >= tuning.NARROWEST_WALK_BYTES
    # A tile needs room for its totals, which very short scans could not pay for.
    plenty = count(layout.outer + layout.inner) >= device.multiprocessors * THREADS
    return wide and (plenty or request.length <= tuning.LONGEST_LONE_WALK)


def plan_columns(request: Scan, layout: ScanLayout, task: Task) -> Launch:
    columns = merged(layout.outer + layout.inner)
    along = layout.scanned[-1] if layout.scanned else Axis(1)
    loads = tuning.HEAVY_WALK_LOADS if task.op.is_heavy else tuning.WALK_LOADS
    is_bulky = task.op.is_heavy or request.a.dtype.itemsize >= 8
    per_thread = tuning.HEAVY_WALK_COLUMNS if is_bulky else tuning.WALK_COLUMNS
    bits = index_bits(layout.origin, columns + layout.scanned)
    fields: Field = layout.origin, axes_field(columns), count(columns), along.step, along.extent
    kernel = instantiate(
        "ScanColumns", task.type, request.exclusive, rank(columns), per_thread, loads
    )
    resident = tuning.WIDE_RESIDENT_BLOCKS if task.op.is_heavy else tuning.RESIDENT_BLOCKS
    return kernel_launch(
        f"columns, {per_thread} whole scans for each thread",
        "scan_columns.cu",
        kernel,
        fields,
        bits=bits,
        blocks=ceil_div(count(columns), THREADS * per_thread) if request.a.size else 0,
        task=task,
        resident_blocks=resident,
    )
