"""The planner of reduce_columns.cu."""

import math

from cupyx_accel._kernels import tuning
from cupyx_accel._kernels.integers import ceil_div, power_of_two_from
from cupyx_accel._kernels.parameters import Divisor, Field, axes_field, rank
from cupyx_accel._kernels.source import PACK_BYTES, THREADS
from cupyx_accel._kernels.tiling import Problem
from cupyx_accel._kernels.types import instantiate
from cupyx_accel._model.layout import Axis, count
from cupyx_accel._model.program import Launch


def _columns_for_each_thread(problem: Problem) -> int:
    columns = min(PACK_BYTES // problem.itemsize, tuning.MOST_COLUMNS)
    while columns > 1 and columns * problem.task.op.state_bytes > tuning.MOST_STATE_BYTES:
        columns //= 2
    return min(columns, tuning.HEAVY_COLUMNS) if problem.task.op.is_heavy else columns


def _choose_fold(problem: Problem, across: Axis, columns: int, loads: int) -> int:
    """How many rows to read as one, so that narrow rows fill whole packs."""
    reduced = problem.layout.reduced
    fold = columns // math.gcd(across.extent, columns)
    lanes = fold * across.extent // columns
    if not reduced or not 0 < lanes <= tuning.WIDEST_WHOLE_ROW or across.pace > reduced[-1].pace:
        return 1
    fills_block = count(reduced) >= fold * (THREADS // lanes) * loads // 2
    divides = len(reduced) == 1 or reduced[-1].extent % fold == 0
    return fold if fills_block and divides else 1


def _choose_lanes(problem: Problem, across: Axis, columns: int, batches: int) -> int:
    """For a column that would take one thread so many batches."""
    needed = max(ceil_div(problem.outputs, columns), 1)
    in_a_row = ceil_div(across.extent, columns)
    lanes = in_a_row if 0 < in_a_row <= tuning.WIDEST_WHOLE_ROW else tuning.COLUMN_LANES
    share = tuning.COLUMN_BATCHES

    # Where narrower tiles alone give every multiprocessor a block, they spare a merge of splits.
    narrow = power_of_two_from(ceil_div(needed, 2 * problem.device.multiprocessors))
    if needed * batches <= problem.resident_blocks * THREADS * tuning.SMALL_ARRAY_BATCHES:
        share = 1
        if tuning.FEWEST_COLUMN_LANES <= narrow < lanes:
            lanes = narrow

    depth = max(batches // share, 1)
    while 2 * lanes <= THREADS and THREADS // lanes > depth:
        lanes *= 2
    if depth == 1:
        lanes = THREADS
    tiles = ceil_div(needed, lanes)
    return ceil_div(needed, tiles) if tiles < tuning.FEW_TILES else lanes


def plan_columns(problem: Problem) -> Launch:
    kept, reduced = problem.layout.kept, problem.layout.reduced
    *outer, across = kept or [Axis(1)]
    *slower, down = reduced or [Axis(1)]
    columns = _columns_for_each_thread(problem)
    loads = min(tuning.BATCH_BYTES // (columns * problem.itemsize), tuning.MOST_COLUMN_LOADS)
    if problem.task.op.is_heavy:
        loads = min(loads, tuning.HEAVY_COLUMN_LOADS)
    if not reduced:
        loads = 1

    fold = _choose_fold(problem, across, columns, loads)
    folded = [*slower, Axis(down.extent // fold, down.step.times(fold))]
    rows = count(folded)
    if fold > 1:
        lanes = fold * across.extent // columns
    else:
        lanes = _choose_lanes(problem, across, columns, ceil_div(rows, loads))
    width = lanes * columns // fold
    depth = max(min(THREADS // lanes, ceil_div(rows, loads)), 1)
    splitting = problem.split(width, ceil_div(rows, depth * loads))

    contiguous = across.step.input == 1 and (fold == 1 or down.step.input == across.extent)
    steps = [fold * across.extent, *(axis.step.input for axis in (*outer, *folded))]
    packed = contiguous and problem.is_aligned(columns, steps)
    packed = packed and rows > (tuning.LONGEST_UNPACKED_COLUMN if problem.itemsize >= 4 else 1)
    fields: Field = (
        axes_field(folded),
        splitting.work(rows, depth * loads),
        Divisor(lanes),
        depth,
        fold,
        down.step,
        down.extent % fold * width,
        packed,
        not packed and depth * fold * splitting.splits == 1,
    )
    kernel = instantiate(
        "ReduceColumns", problem.task.type, rank(kept), len(folded), columns, loads
    )
    load_bytes = (columns if packed else 1) * problem.itemsize
    strategy = f"columns, {lanes} lanes by {depth} rows, {load_bytes}-byte loads"
    if fold > 1:
        strategy += f", {fold} rows folded into one"
    return problem.launch(strategy, "reduce_columns.cu", kernel, width, splitting.splits, fields)
