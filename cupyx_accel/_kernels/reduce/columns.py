"""The planner of columns.cu."""

import math

from cupyx_accel._kernels.common import access, tuning
from cupyx_accel._kernels.common.integers import ceil_div, power_of_two_from
from cupyx_accel._kernels.common.parameters import Fields, axes_field, divisor, rank, unit_axis
from cupyx_accel._kernels.common.source import THREADS
from cupyx_accel._kernels.reduce.tiling import ReducePlanner, TilePlan
from cupyx_accel._model.layout import Axis, count, scaled


def columns_for_each_thread(planner: ReducePlanner) -> int:
    columns = min(planner.max_pack_size, tuning.MAX_COLUMNS)
    while columns > 1 and columns * planner.traits.state_bytes > tuning.MAX_STATE_BYTES:
        columns //= 2
    return min(columns, tuning.HEAVY_COLUMNS) if planner.traits.is_heavy else columns


def _choose_fold(planner: ReducePlanner, across: Axis, columns: int, loads: int) -> int:
    """Return how many rows to read as one, so that narrow rows fill whole packs."""
    reduced, leader = planner.reduced, planner.leader
    fold = columns // math.gcd(across.extent, columns)
    lanes = fold * across.extent // columns
    if fold == 1 or not reduced or not 0 < lanes <= tuning.MAX_WHOLE_ROW_LANES:
        return 1
    is_narrow = across.abs_stride(leader) <= reduced[-1].abs_stride(leader)
    fills_block = planner.length >= fold * (THREADS // lanes) * loads // 2
    divides = len(reduced) == 1 or reduced[-1].extent % fold == 0
    return fold if is_narrow and fills_block and divides else 1


def _choose_lanes(planner: ReducePlanner, across: Axis, columns: int, batches: int) -> int:
    """Return the threads along the outputs; `batches` is what one would load for a whole column."""
    needed = ceil_div(planner.outputs, columns) or 1
    in_a_row = ceil_div(across.extent, columns)
    lanes = in_a_row if 0 < in_a_row <= tuning.MAX_WHOLE_ROW_LANES else tuning.COLUMN_LANES
    share = tuning.COLUMN_BATCHES

    if needed * batches <= planner.resident_blocks * THREADS * tuning.SMALL_ARRAY_BATCHES:
        share = 1
        # Where narrower tiles alone give every multiprocessor a block, they spare a merge.
        narrow = power_of_two_from(ceil_div(needed, 2 * planner.multiprocessors))
        if tuning.MIN_COLUMN_LANES <= narrow < lanes:
            lanes = narrow

    depth = batches // share or 1
    while 2 * lanes <= THREADS and THREADS // lanes > depth:
        lanes *= 2
    if depth == 1:
        lanes = THREADS
    tiles = ceil_div(needed, lanes)
    return ceil_div(needed, tiles) if tiles < tuning.FEW_TILES else lanes


def tile_columns(planner: ReducePlanner, lanes: int = 0) -> TilePlan:
    """Plan the best tile; or, given its `lanes`, one that leaves a state for every output."""
    is_free = lanes == 0
    origin, leader, bits = planner.origin, planner.leader, planner.bits
    *outer, across = planner.kept or [unit_axis(origin)]
    *slower, down = planner.reduced or [unit_axis(origin)]
    columns = columns_for_each_thread(planner)
    loads = min(tuning.BATCH_BYTES // (columns * planner.element_bytes), tuning.MAX_COLUMN_LOADS)
    if planner.traits.is_heavy:
        loads = min(loads, tuning.HEAVY_COLUMN_LOADS)
    if not (planner.reduced and loads):
        loads = 1

    fold = _choose_fold(planner, across, columns, loads) if is_free else 1
    folded = [*slower, Axis(down.extent // fold, scaled(down.strides, fold))]
    rows = count(folded)
    if fold > 1:
        lanes = fold * across.extent // columns
    elif is_free:
        lanes = _choose_lanes(planner, across, columns, ceil_div(rows, loads))
    width = lanes * columns // fold
    depth = min(planner.threads // lanes, ceil_div(rows, loads)) or 1
    splits, batches = planner.split(width, ceil_div(rows, depth * loads))

    def fills_packs(k: int) -> bool:
        if across.strides[k] != 1 or (fold > 1 and down.strides[k] != across.extent):
            return False
        borders = [axis.strides[k] for axis in outer + folded]
        return access.are_multiples([planner.phase(k), fold * across.extent, *borders], columns)

    is_long = rows > (tuning.MAX_UNPACKED_COLUMN if planner.itemsize >= 4 else 1)
    packed = is_long and fills_packs(leader)

    def choose_access(k: int) -> str:
        if k in planner.invariants:
            return access.INVARIANT
        if across.strides[k] == 0 and packed and fold == 1:
            return access.UNIFORM
        # Without packs the kernel gathers these too, so most alignments share one kernel.
        return access.PACKED if k == leader or not packed or fills_packs(k) else access.GATHERED

    fields: Fields = {
        "reduced": axes_field(folded, origin, bits),
        "rows": (rows, depth * loads * batches),
        "lanes": divisor(lanes, bits),
        "depth": depth,
        "fold": fold,
        "within_fold": down.strides,
        "leftover": down.extent % fold * width,
        "packed": packed,
        "direct": is_free and not packed and depth * fold * splits == 1,
    }
    each = access.accesses(*map(choose_access, range(len(planner.inputs))))
    arguments = each, rank(planner.kept), len(folded), columns, loads
    load_bytes = (columns if packed else 1) * planner.itemsize
    strategy = f"columns, {lanes} lanes by {depth} rows, {load_bytes}-byte loads"
    if fold > 1:
        strategy += f", {fold} rows folded into one"
    return TilePlan(
        strategy, "reduce/columns.cu", "ReduceColumns", arguments, width, splits, fields
    )
