"""The planner of columns.cu."""

from cupyx_accel._kernels.common import access
from cupyx_accel._kernels.common.integers import ceil_div, power_of_two_up_to, round_up
from cupyx_accel._kernels.common.parameters import divisor
from cupyx_accel._kernels.common.source import WARP_SIZE
from cupyx_accel._kernels.common.steps import Operand
from cupyx_accel._kernels.groups import tuning
from cupyx_accel._kernels.groups.shares import Path, Walker, WalkPlanner
from cupyx_accel._model.symbols import gcd


def _pack_size(planner: WalkPlanner) -> int:
    """Return how many lines are one aligned pack in the values and in the results."""
    *slower, (extent, strides) = planner.across
    if strides != (1, 1):
        return 1
    traits = planner.traits
    most = min(
        access.PACK_BYTES // planner.itemsize,
        tuning.HEAVY_COLUMNS if traits.is_heavy else tuning.MAX_COLUMNS,
        tuning.MAX_STATE_BYTES // traits.state_bytes or 1,
    )
    borders = [stride for axis in (*slower, planner.along) for stride in axis.strides]
    phase = access.phase(planner.values.spec, 0)
    return gcd(power_of_two_up_to(most), extent, phase, *borders)


def _resident_warps(planner: WalkPlanner, size: int) -> int:
    has_widest_loads = size * planner.itemsize == access.PACK_BYTES
    would_spill = has_widest_loads and size * planner.traits.state_bytes >= tuning.MAX_STATE_BYTES
    is_busy = would_spill or size > tuning.FEW_COLUMNS
    return tuning.BUSY_COLUMN_WARPS if is_busy else tuning.COLUMN_WARPS


def plan_columns(planner: WalkPlanner, offsets: Operand, order: Operand | None = None) -> None:
    size, traits = _pack_size(planner), planner.traits
    loads = tuning.COLUMN_LOADS
    if traits.is_heavy:
        loads = tuning.HEAVY_COLUMN_LOADS
    elif size * planner.itemsize <= 4:
        loads = tuning.SINGLE_COLUMN_LOADS
    packs = planner.lines // size
    padded = round_up(packs, WARP_SIZE)
    threads = padded if padded - packs <= tuning.MAX_ROW_PADDING * packs else packs
    walker = Walker(
        f"a thread for each {size} lines",
        "groups/columns.cu",
        "SegmentColumns",
        (order is not None, size, loads),
        {"threads": divisor(threads, planner.bits), "packs": packs},
        tuning.COLUMN_THREADS,
        _resident_warps(planner, size),
        warp_bytes=0,
        threads_for_each_share=threads,
        min_steps=tuning.MIN_ROWS,
        max_steps=tuning.MAX_ROWS,
        ample_steps=ceil_div(tuning.ROWS_FOR_EACH_STATE * traits.state_bytes, planner.itemsize),
        waves=tuning.COLUMN_WAVES,
    )
    planner.walk(Path(offsets, planner.places, tuning.COLUMN_WEIGHT, order=order), walker)
