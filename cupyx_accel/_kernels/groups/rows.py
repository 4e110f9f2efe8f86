"""The planner of rows.cu."""

from cupyx_accel._kernels.common import access
from cupyx_accel._kernels.common.source import WARP_SIZE
from cupyx_accel._kernels.common.steps import Operand
from cupyx_accel._kernels.groups import tuning
from cupyx_accel._kernels.groups.shares import Path, Walker, WalkPlanner

_BORDER_BYTES = 4


def plan_rows(planner: WalkPlanner, offsets: Operand) -> None:
    # A tile costs as much when it is partly empty, so short lines take short runs.
    needed = (planner.length * planner.itemsize + access.PACK_BYTES) // access.PACK_BYTES
    fitting = (each for each in tuning.RUN_PACKS if needed <= each * WARP_SIZE)
    packs, is_heavy = next(fitting, tuning.RUN_PACKS[-1]), planner.traits.is_heavy
    run = packs * access.PACK_BYTES // planner.itemsize
    batch_packs = packs if run <= tuning.MAX_RUN_BATCH and not is_heavy else 1
    loads = tuning.HEAVY_END_LOADS if is_heavy else tuning.END_LOADS
    walker = Walker(
        "a warp along each line",
        "groups/rows.cu",
        "SegmentRows",
        (planner.along.strides[0] == 1, packs, batch_packs, loads),
        {},
        tuning.ROW_THREADS,
        tuning.ROW_WARPS,
        warp_bytes=WARP_SIZE * (packs * access.PACK_BYTES + _BORDER_BYTES),
        threads_for_each_share=planner.lines * WARP_SIZE,
        min_steps=tuning.MIN_TILES * WARP_SIZE * run,
        max_steps=tuning.MAX_TILES * WARP_SIZE * run,
        ample_steps=tuning.AMPLE_TILES * WARP_SIZE * run,
        waves=tuning.ROW_WAVES,
    )
    planner.walk(Path(offsets, planner.places, tuning.ROW_WEIGHT), walker)
