"""How the tiles of staging.cuh are cut from an array, and in what units they move."""

from collections.abc import Iterable

from cupyx_accel._kernels.common import access, tuning
from cupyx_accel._kernels.common.integers import ceil_div, round_up
from cupyx_accel._kernels.common.parameters import divisor
from cupyx_accel._kernels.common.source import THREADS
from cupyx_accel._model.layout import Axis, ScanLayout, count
from cupyx_accel._model.symbols import lcm


def choose_width(columns: int, widest: int, pack: int) -> int:
    """Return all the columns if they fit; else equal strips of whole packs."""
    if columns <= widest:
        return columns
    strips = ceil_div(columns, widest)
    return (
        widest
        if strips >= tuning.FEW_TILES
        else min(round_up(ceil_div(columns, strips), pack), widest)
    )


def rows_follow_each_other(
    layout: ScanLayout, sequence: list[Axis], operand: int, width: int
) -> bool:
    """Return whether a tile has whole rows with no gaps, so that a pack may straddle them."""
    columns = [axis.strides[operand] for axis in layout.inner]
    rows = [axis.strides[operand] for axis in sequence[-1:]]
    return columns in ([], [1]) and rows == [width] and width == count(layout.inner)


def strip_borders(layout: ScanLayout, sequence: list[Axis], operand: int, width: int) -> list[int]:
    """Return what a pack's size must divide, if each pack lies within one row of a tile."""
    if not layout.inner or layout.inner[-1].strides[operand] != 1:
        return [1]
    strides = (axis.strides[operand] for axis in sequence + layout.inner[:-1])
    return [*strides, layout.inner[-1].extent, width]


def staging_field(borders: Iterable[int], width: int, pack: int) -> tuple[int, ...]:
    """Return a `Staging`, which is packed if all the borders lie between packs."""
    packed = access.are_multiples(borders, pack)
    size = pack if packed else 1
    stride = THREADS * size - THREADS * size % lcm(width, size)
    return packed, *divisor(stride, 32), stride // width
