"""How columns.cu reads several narrow rows of an array as one."""

import math
from typing import NamedTuple

from cupyx_accel._kernels.common import tuning
from cupyx_accel._kernels.common.integers import round_up
from cupyx_accel._kernels.common.parameters import unit_axis
from cupyx_accel._kernels.common.source import THREADS
from cupyx_accel._kernels.reduce.tiling import ReducePlanner
from cupyx_accel._model.layout import Axis, count, scaled
from cupyx_accel._model.symbols import gcd


class Folding(NamedTuple):
    """The columns run over `outer`, `fold` and `inner`, slowest first, and down them the `rows`."""

    outer: list[Axis]
    fold: Axis  # a part of the fastest reduced axis
    inner: list[Axis]
    rows: list[Axis]
    leftover: int  # the rows after the last whole fold

    @property
    def side_by_side(self) -> int:
        return count(self.inner) or 1


def split_at(kept: list[Axis], reduced: Axis, leader: int) -> tuple[list[Axis], list[Axis]]:
    """Return the kept axes that are slower in memory than a reduced one, and the others."""
    first = len(kept)
    while first and kept[first - 1].abs_stride(leader) <= reduced.abs_stride(leader):
        first -= 1
    return kept[:first], kept[first:]


def _choose_rows(planner: ReducePlanner, side_by_side: int, columns: int, loads: int) -> int:
    """Return the rows in a fold: enough to fill whole packs, and perhaps whole sectors."""
    *slower, down = planner.reduced
    most = tuning.MAX_WHOLE_FOLD // side_by_side
    if slower and down.extent <= most:
        return down.extent if count(slower) >= loads * tuning.MIN_FOLDED_BATCHES // 2 else 1

    for_packs = columns // gcd(side_by_side, columns)
    lanes = for_packs * side_by_side // columns
    if lanes > THREADS or THREADS % lanes > THREADS * tuning.MAX_IDLE_SHARE:
        return 1
    fills_block = planner.length >= for_packs * (THREADS // lanes) * loads * tuning.COLUMN_BATCHES
    for_sectors = tuning.FOLD_BYTES // (side_by_side * planner.itemsize)
    if not (fills_block or for_sectors):
        return 1
    rows = for_packs
    if slower or not fills_block:
        # A warp then spans the rows of several outputs, and should read a stretch of each.
        affordable = planner.length // (loads * tuning.MIN_FOLDED_BATCHES)
        rows = round_up(min(for_sectors, affordable) or 1, for_packs)
    if slower and down.extent % rows:
        # Rows can be left over only if there is one segment.
        divisors = [each for each in range(1, most + 1) if down.extent % each == 0] or [1]
        return min(divisors, key=lambda each: (each % for_packs > 0, abs(math.log(each / rows))))
    return rows if planner.length >= rows * loads else 1


def plan_folding(planner: ReducePlanner, columns: int, loads: int, may_fold: bool) -> Folding:
    *slower, down = planner.reduced or [unit_axis(planner.origin)]
    outer, inner = split_at(planner.kept, down, planner.leader)
    size = 1
    if may_fold and planner.length > 1:
        size = _choose_rows(planner, count(inner) or 1, columns, loads)
    folds, leftover = divmod(down.extent, size)
    rows = slower if slower and folds == 1 else [*slower, Axis(folds, scaled(down.strides, size))]
    return Folding(outer, Axis(size, down.strides), inner, rows, leftover)
