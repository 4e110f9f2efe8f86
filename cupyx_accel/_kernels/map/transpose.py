"""The planner of transpose.cu."""

import math

import numpy as np

from cupyx_accel._kernels.common import access, tuning
from cupyx_accel._kernels.common.integers import ceil_div, power_of_two_from
from cupyx_accel._kernels.common.parameters import (
    Fields,
    axes_field,
    divisor,
    index_bits,
    rank,
    unit_axis,
)
from cupyx_accel._kernels.common.source import THREADS, WARP_SIZE, Kernel, build
from cupyx_accel._kernels.common.traits import kernel_traits
from cupyx_accel._model.arrays import ArraySpec
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.formula import Formula, FormulaBuilder
from cupyx_accel._model.layout import Axis, MapLayout, count
from cupyx_accel._model.operators import Usage
from cupyx_accel._model.plan import Launch
from cupyx_accel._model.symbols import gcd

_SOURCE, _TARGET = 0, 1
_WORDS: dict[int, DType] = {
    2: np.dtype("u2"),
    4: np.dtype("u4"),
    8: np.dtype("u8"),
    16: np.dtype("c16"),
}


def _fastest_first(axes: list[Axis], operand: int) -> list[int]:
    moving = [i for i, axis in enumerate(axes) if axis.strides[operand]]
    return sorted(moving, key=lambda i: axes[i].abs_stride(operand))


def _in_whole_warps(side: int) -> int:
    return side - side % WARP_SIZE if side > 4 * WARP_SIZE else side


def _choose_sides(axes: list[Axis], most: int) -> list[int]:
    """Return a tile's extents. Whichever array has the shorter runs in it gets them doubled."""
    sides = [1] * len(axes)

    def grow(i: int, wanted: int) -> bool:
        before = sides[i]
        sides[i] = min(wanted, axes[i].extent, most // (math.prod(sides) // before))
        return sides[i] > before

    def run_and_end(operand: int) -> tuple[float, int]:
        run = 1
        for i in _fastest_first(axes, operand):
            run *= sides[i]
            if sides[i] < axes[i].extent:
                return run, i
        return math.inf, 0

    for i, axis in enumerate(axes):
        if not axis.strides[_SOURCE]:
            grow(i, tuning.MAX_TILE_COPIES // math.prod(sides))
    while True:
        _, i = min(run_and_end(_TARGET), run_and_end(_SOURCE))
        if not grow(i, 2 * sides[i]):
            break
    # Few tiles along an axis are made equal, since the overlap of the last one would matter.
    counts = [ceil_div(axis.extent, side) for axis, side in zip(axes, sides, strict=True)]
    return [
        ceil_div(axis.extent, tiles) if tiles < tuning.FEW_TILES else _in_whole_warps(side)
        for axis, side, tiles in zip(axes, sides, counts, strict=True)
    ]


def copy_formula(dtype: DType) -> Formula:
    builder = FormulaBuilder()
    return builder.formula(builder.input(dtype))


def _joinable(layout: MapLayout, source: ArraySpec, target: ArraySpec) -> int:
    """Return how many neighbours along the fastest axis can move as one wider element."""
    *slower, (extent, strides) = layout.axes
    if source.dtype != target.dtype or strides[:2] != (1, 1):
        return 1
    phases = map(access.phase, (source, target), layout.origin)
    borders = [stride for axis in slower for stride in axis.strides]
    return gcd(access.PACK_BYTES // source.dtype.itemsize, extent, *phases, *borders)


def plan_transpose(layout: MapLayout, source: ArraySpec, target: ArraySpec) -> Launch:
    """Plan a copy that is not empty."""
    origin, axes = layout.origin, layout.axes or [unit_axis(layout.origin)]
    read, written = source.dtype, target.dtype
    if (size := _joinable(layout._replace(axes=axes), source, target)) > 1:
        read = written = _WORDS[size * source.dtype.itemsize]
        *slower, (extent, strides) = axes
        origin = tuple(start // size for start in origin)
        axes = [Axis(n, tuple(stride // size for stride in own)) for n, own in slower]
        axes.append(Axis(extent // size, strides))
    loads = min(tuning.BATCH_BYTES // read.itemsize, tuning.MAX_TRANSPOSE_LOADS)
    sides = _choose_sides(axes, loads * THREADS)
    spanned = [[i for i in _fastest_first(axes, k) if sides[i] > 1] for k in (_SOURCE, _TARGET)]
    numbers = {i: math.prod(sides[j] for j in spanned[0][:n]) for n, i in enumerate(spanned[0])}
    reads, writes = (
        [Axis(sides[i], (*axes[i].strides[:2], numbers.get(i, 0))) for i in reversed(own)]
        for own in spanned
    )

    bits = index_bits(origin, axes)
    grid: list[int] = []
    tiles = 1
    for (extent, strides), side in zip(axes, sides, strict=True):
        tiles *= ceil_div(extent, side)
        grid += [*divisor(ceil_div(extent, side), bits), side, extent - side, *strides]
    in_block = min(ceil_div(tiles, tuning.MIN_TRANSPOSE_BLOCKS), tuning.MAX_TILES_IN_BLOCK)
    fields: Fields = {
        "origin": origin,
        "source": axes_field(reads, origin, bits),
        "target": axes_field(writes, origin, bits),
        "source_size": count(reads),
        "target_size": count(writes),
        "grid": grid,
        "tiles": tiles,
        "tiles_in_block": in_block,
    }
    turns = [power_of_two_from(ceil_div(count(own), THREADS)) for own in (reads, writes)]
    arguments = rank(reads), rank(writes), len(axes), *turns
    resident = tuning.TRANSPOSE_RESIDENT_BLOCKS if bits == 32 else 1
    kernel = Kernel("map/transpose.cu", "Transpose", arguments, bits, resident)
    program, parameters = build(
        kernel, kernel_traits(copy_formula(read), (written,), Usage()), fields
    )
    strategy = f"a copy through tiles of {' by '.join(str(axis.extent) for axis in writes)}"
    return Launch(strategy, program, ceil_div(tiles, in_block), THREADS, parameters)
