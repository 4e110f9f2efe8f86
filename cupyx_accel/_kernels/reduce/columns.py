"""The planner of columns.cu."""

from cupyx_accel._kernels.common import access, tuning
from cupyx_accel._kernels.common.integers import ceil_div, power_of_two_from
from cupyx_accel._kernels.common.parameters import Fields, axes_field, divisor, rank
from cupyx_accel._kernels.common.source import THREADS
from cupyx_accel._kernels.reduce.folds import Folding, plan_folding, split_at
from cupyx_accel._kernels.reduce.tiling import ReducePlanner, TilePlan
from cupyx_accel._model.layout import Axis, coalesce, count
from cupyx_accel._model.symbols import gcd


def columns_for_each_thread(planner: ReducePlanner) -> int:
    columns = min(planner.max_pack_size, tuning.MAX_COLUMNS)
    while columns > 1 and columns * planner.traits.state_bytes > tuning.MAX_STATE_BYTES:
        columns //= 2
    return min(columns, tuning.HEAVY_COLUMNS) if planner.traits.is_heavy else columns


def _choose_lanes(planner: ReducePlanner, in_a_row: int, needed: int, batches: int) -> int:
    """Return how many of a block's threads lie along the columns.

    All the columns together take `needed` threads, and one row of the array takes `in_a_row`.
    `batches` is what one thread would load for a whole column.
    """
    lanes = tuning.COLUMN_LANES
    if 0 < in_a_row <= tuning.MAX_WHOLE_ROW_LANES:
        lanes = in_a_row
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


def _choose_tile(
    planner: ReducePlanner, folding: Folding, columns: int, loads: int
) -> tuple[int, int]:
    """Return a tile's outputs, and its lanes."""
    fold, side_by_side = folding.fold.extent, folding.side_by_side
    _, in_a_row = split_at(planner.kept, folding.rows[-1], planner.leader)
    lanes = _choose_lanes(
        planner,
        ceil_div(count(in_a_row) * fold, columns),
        ceil_div(planner.outputs * fold, columns) or 1,
        ceil_div(count(folding.rows), loads),
    )
    if fold == 1:
        return lanes * columns, lanes
    # A tile has whole folds and, if it can, whole packs.
    each = side_by_side * fold
    unit = columns // gcd(each, columns) if each <= THREADS else 1
    folds = min(max(lanes * columns // each // unit, 1) * unit, count(folding.outer) or 1)
    return folds * side_by_side, ceil_div(folds * each, columns)


def _fills_packs(planner: ReducePlanner, operand: int, folding: Folding, size: int) -> bool:
    """Return whether each `size` neighbouring columns are an aligned pack of an input."""
    outer, fold, inner, rows, _ = folding
    across = coalesce(Axis(n, (strides[operand],)) for n, strides in (*outer, fold, *inner))
    if not across or across[-1].strides != (1,):
        return False
    borders = [axis.strides[0] for axis in across[:-1]] + [axis.strides[operand] for axis in rows]
    return access.are_multiples([planner.phase(operand), across[-1].extent, *borders], size)


def tile_columns(planner: ReducePlanner, lanes: int = 0) -> TilePlan:
    """Plan the best tile; or, given its `lanes`, one that leaves a state for every output."""
    is_free, bits = lanes == 0, planner.bits
    columns = columns_for_each_thread(planner)
    loads = min(tuning.BATCH_BYTES // (columns * planner.element_bytes), tuning.MAX_COLUMN_LOADS)
    if planner.traits.is_heavy:
        loads = min(loads, tuning.HEAVY_COLUMN_LOADS)
    if not (planner.reduced and loads):
        loads = 1

    folding = plan_folding(planner, columns, loads, may_fold=is_free)
    fold, rows = folding.fold.extent, count(folding.rows)
    width = lanes * columns
    if is_free:
        width, lanes = _choose_tile(planner, folding, columns, loads)
    depth = min(planner.threads // lanes, ceil_div(rows, loads)) or 1
    splits, batches = planner.split(width, ceil_div(rows, depth * loads))

    is_long = rows > (tuning.MAX_UNPACKED_COLUMN if planner.itemsize >= 4 else 1)
    packed = is_long and width * fold % columns == 0
    packed = packed and _fills_packs(planner, planner.leader, folding, columns)

    def choose_access(k: int) -> str:
        if k in planner.invariants:
            return access.INVARIANT
        if packed and fold == 1:
            extent, strides = planner.kept[-1]
            if strides[k] == 0 and extent % columns == 0:
                return access.UNIFORM
        is_packed = packed and _fills_packs(planner, k, folding, columns)
        return access.PACKED if is_packed else access.GATHERED

    fields: Fields = {
        "reduced": axes_field(folding.rows, planner.origin, bits),
        "rows": (rows, depth * loads * batches),
        "lanes": divisor(lanes, bits),
        "depth": depth,
        "side_by_side": divisor(folding.side_by_side, bits),
        "fold": divisor(fold, bits),
        "within_fold": folding.fold.strides,
        "leftover": folding.leftover,
        "direct": is_free and not packed and depth * fold * splits == 1,
    }
    each = access.accesses(*map(choose_access, range(len(planner.inputs))))
    arguments = each, rank(planner.kept), len(folding.rows), columns, loads, packed
    load_bytes = (columns if packed else 1) * planner.itemsize
    strategy = f"columns, {lanes} lanes by {depth} rows, {load_bytes}-byte loads"
    if fold > 1:
        strategy += f", {fold} rows folded into one"
    return TilePlan(
        strategy, "reduce/columns.cu", "ReduceColumns", arguments, width, splits, fields
    )
