"""The planner of transpose.cu."""

import math

import numpy as np

from cupyx_accel._kernels.common import access
from cupyx_accel._kernels.common.integers import ceil_div, power_of_two_from, power_of_two_up_to
from cupyx_accel._kernels.common.parameters import (
    Fields,
    axes_field,
    divisor,
    index_bits,
    rank,
)
from cupyx_accel._kernels.common.source import THREADS, WARP_SIZE, Kernel, build
from cupyx_accel._kernels.common.traits import KernelTraits, kernel_traits
from cupyx_accel._kernels.common.tuning import BATCH_BYTES, FEW_TILES
from cupyx_accel._kernels.map import tuning
from cupyx_accel._model.arrays import ArraySpec
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.formula import copy_formula
from cupyx_accel._model.layout import Axis, MapLayout, count
from cupyx_accel._model.operators import Usage
from cupyx_accel._model.plan import Launch
from cupyx_accel._model.symbols import gcd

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


def _choose_sides(axes: list[Axis], source: int, target: int, most: int) -> list[int]:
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
        if not axis.strides[source]:
            grow(i, tuning.MAX_TILE_COPIES // math.prod(sides))
    while True:
        _, i = min(run_and_end(target), run_and_end(source))
        if not grow(i, 2 * sides[i]):
            break
    # If an axis has few tiles, they are made equal, since the overlap of the last one would matter.
    counts = [ceil_div(axis.extent, side) for axis, side in zip(axes, sides, strict=True)]
    return [
        ceil_div(axis.extent, tiles) if tiles < FEW_TILES else _in_whole_warps(side)
        for axis, side, tiles in zip(axes, sides, counts, strict=True)
    ]


def _joinable(layout: MapLayout, source: ArraySpec, target: ArraySpec) -> int:
    """Return how many neighbours along the fastest axis can move as one wider element."""
    *slower, (extent, strides) = layout.axes
    if source.dtype != target.dtype or strides[:2] != (1, 1):
        return 1
    phases = map(access.phase, (source, target), layout.origin)
    borders = [stride for axis in slower for stride in axis.strides]
    return gcd(access.PACK_BYTES // source.dtype.itemsize, extent, *phases, *borders)


def plan_tiled_copy(layout: MapLayout, source: ArraySpec, target: ArraySpec) -> Launch:
    """Plan a copy that is not empty."""
    read, written = source.dtype, target.dtype
    if (size := _joinable(layout, source, target)) > 1:
        read = written = _WORDS[size * source.dtype.itemsize]
        *slower, (extent, strides) = layout.axes
        axes = [Axis(n, tuple(stride // size for stride in own)) for n, own in slower]
        origin = tuple(start // size for start in layout.origin)
        layout = MapLayout(origin, [*axes, Axis(extent // size, strides)], [])
    return plan_tiles(kernel_traits(copy_formula(read), (written,), Usage()), layout, 0, "a copy")


def plan_tiles(traits: KernelTraits, layout: MapLayout, source: int, purpose: str) -> Launch:
    """Plan a map that is not empty, in which the input `source` lies across the outputs."""
    origin, axes, _ = layout
    target, order = len(traits.inputs), _fastest_first(axes, source)
    alike = (k for k in range(target) if k != source and _fastest_first(axes, k) == order)
    staged = [source, *alike][: tuning.MAX_STAGED_INPUTS]
    arrays = len(traits.inputs) + len(traits.outputs)
    width = sum(max(traits.inputs[k].itemsize, 4) for k in staged)
    # Each further array takes registers for a thread's places in it.
    loads = power_of_two_up_to(min(BATCH_BYTES // width, 2 * tuning.MAX_TRANSPOSE_LOADS // arrays))
    sides = _choose_sides(axes, source, target, max(loads, 1) * THREADS)
    spanned = [[i for i in _fastest_first(axes, k) if sides[i] > 1] for k in (source, target)]
    numbers = {i: math.prod(sides[j] for j in spanned[0][:n]) for n, i in enumerate(spanned[0])}
    reads, writes = (
        [Axis(sides[i], (*axes[i].strides[:-1], numbers.get(i, 0))) for i in reversed(own)]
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
    mask = f"{sum(1 << k for k in staged)}ull"
    arguments = rank(reads), rank(writes), len(axes), *turns
    resident = tuning.TRANSPOSE_RESIDENT_BLOCKS if bits == 32 else 1
    kernel = Kernel("map/transpose.cu", "Transpose", (mask, *arguments), bits, resident)
    program, parameters = build(kernel, traits, fields)
    strategy = f"{purpose} through tiles of {' by '.join(str(axis.extent) for axis in writes)}"
    return Launch(strategy, program, ceil_div(tiles, in_block), THREADS, parameters)
