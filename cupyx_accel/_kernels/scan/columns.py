"""The planner of columns.cu."""

from cupyx_accel._kernels.common import tuning
from cupyx_accel._kernels.common.integers import ceil_div
from cupyx_accel._kernels.common.parameters import Fields, axes_field, index_bits, rank, unit_axis
from cupyx_accel._kernels.common.source import THREADS, Kernel, build
from cupyx_accel._kernels.common.traits import KernelTraits
from cupyx_accel._kernels.scan import tuning as scan_tuning
from cupyx_accel._kernels.scan.look_back import has_wide_state
from cupyx_accel._model.layout import ScanLayout, coalesce, count
from cupyx_accel._model.plan import Device, Launch
from cupyx_accel._model.requests.scan import ScanRequest


def _step_bytes(traits: KernelTraits) -> int:
    return sum([dtype.itemsize for dtype in traits.inputs])


def _long_walk_loads(traits: KernelTraits) -> int:
    return min(scan_tuning.LONG_WALK_BYTES // _step_bytes(traits), scan_tuning.MAX_LONG_WALK_LOADS)


def _is_narrow_walk(layout: ScanLayout, traits: KernelTraits, device: Device) -> bool:
    if traits.is_heavy or max([dtype.itemsize for dtype in traits.outputs]) > 2:
        return False
    return (
        _step_bytes(traits) <= 2
        and 2 * tuning.WALK_LOADS < count(layout.scanned) <= tuning.MAX_NARROW_WALK
        and count(layout.inner) * _step_bytes(traits) >= tuning.MIN_NARROW_WALK_BYTES
        and count(layout.outer + layout.inner) >= device.multiprocessors * tuning.MIN_NARROW_WALKS
    )


def suits_columns(
    request: ScanRequest, layout: ScanLayout, traits: KernelTraits, device: Device
) -> bool:
    if 0 in request.shape:
        return True
    length = count(layout.scanned)
    if not layout.inner or len(layout.scanned) > 1:
        return False
    if _is_narrow_walk(layout, traits, device):
        return True
    wide = count(layout.inner) * request.a.dtype.itemsize >= tuning.MIN_WALK_BYTES
    each = count(layout.outer + layout.inner) // device.multiprocessors
    if length > tuning.MAX_WALK:
        in_flight = each * _long_walk_loads(traits) * _step_bytes(traits)
        return wide and has_wide_state(traits) and in_flight >= scan_tuning.MIN_BYTES_IN_FLIGHT
    # A tile needs room for its totals, which very short scans could not pay for.
    return wide and (each >= THREADS or length <= tuning.MAX_LONE_WALK)


def plan_columns(
    request: ScanRequest, layout: ScanLayout, traits: KernelTraits, device: Device
) -> Launch:
    origin, columns = layout.origin, coalesce(layout.outer + layout.inner)
    along = layout.scanned[-1] if layout.scanned else unit_axis(origin)
    loads = tuning.HEAVY_WALK_LOADS if traits.is_heavy else tuning.WALK_LOADS
    is_bulky = traits.is_heavy or _step_bytes(traits) >= 8
    per_thread = tuning.HEAVY_WALK_COLUMNS if is_bulky else tuning.WALK_COLUMNS
    resident = tuning.WIDE_RESIDENT_BLOCKS if traits.is_heavy else tuning.RESIDENT_BLOCKS
    threads = THREADS
    if along.extent <= loads // 2 and _step_bytes(traits) < 4:
        loads, per_thread = loads // 2, per_thread * 2
    if _is_narrow_walk(layout, traits, device):
        per_thread = tuning.WALK_COLUMNS // _step_bytes(traits)
        loads = tuning.NARROW_WALK_LOADS // per_thread
    elif along.extent > tuning.MAX_WALK:
        threads, per_thread = scan_tuning.LONG_WALK_THREADS, 1
        resident = scan_tuning.LONG_WALK_RESIDENT_BLOCKS
        loads = _long_walk_loads(traits)
    bits = index_bits(origin, columns + layout.scanned)
    fields: Fields = {
        "origin": origin,
        "columns": axes_field(columns, origin, bits),
        "column_count": count(columns),
        "along": along.strides,
        "length": along.extent,
    }
    arguments = request.exclusive, rank(columns), per_thread, loads
    kernel = Kernel("scan/columns.cu", "ScanColumns", arguments, bits, resident, threads)
    program, parameters = build(kernel, traits, fields)
    blocks = ceil_div(count(columns), threads * per_thread) if along.extent else 0
    strategy = f"columns, {per_thread} whole scans for each thread"
    return Launch(strategy, program, blocks, threads, parameters)
