"""The planner of scan_tiles.cu."""

import dataclasses
import math
from typing import NamedTuple

from cupyx_accel._kernels import tuning
from cupyx_accel._kernels.integers import ceil_div, power_of_two_from, round_up
from cupyx_accel._kernels.operators import Task
from cupyx_accel._kernels.parameters import (
    Divisor,
    Field,
    SmallDivisor,
    axes_field,
    index_bits,
    rank,
)
from cupyx_accel._kernels.source import PACK_BYTES, THREADS, WARP_SIZE, kernel_launch
from cupyx_accel._kernels.types import instantiate
from cupyx_accel._model.arrays import ArraySpec
from cupyx_accel._model.layout import Axis, ScanLayout, count, merged
from cupyx_accel._model.program import Device, Launch
from cupyx_accel._model.requests import Scan

_TICKET_BYTES = 128  # kTicketWords
# Of a tile's results. Tiles that are not full must still keep within the promised 5%.
_NODE_SHARE = 0.04


class _Shape(NamedTuple):
    width: int
    height: int
    run: int

    @property
    def depth(self) -> int:
        return ceil_div(self.height, self.run)


def _longest_run(slot_bytes: int) -> int:
    if slot_bytes <= 4:
        return tuning.RUN_WORDS * 4 // slot_bytes
    return tuning.RUN_WORDS * 4 // slot_bytes | 1


def _cuts_many_sectors(row_bytes: int) -> bool:
    return row_bytes % tuning.SECTOR_BYTES != 0 and row_bytes >= tuning.WIDE_ARRAY_BYTES


def _strip_bytes(row_bytes: int) -> int:
    if row_bytes % tuning.LINE_BYTES == 0 and row_bytes <= tuning.NARROW_ARRAY_BYTES:
        return tuning.LINE_BYTES
    return tuning.WIDE_STRIP_BYTES if _cuts_many_sectors(row_bytes) else tuning.STRIP_BYTES


def _choose_width(columns: int, widest: int, pack: int) -> int:
    """All the columns if they fit; else equal strips of whole packs."""
    if columns <= widest:
        return columns
    strips = ceil_div(columns, widest)
    return (
        widest
        if strips >= tuning.FEW_TILES
        else min(round_up(ceil_div(columns, strips), pack), widest)
    )


def _choose_shape(
    layout: ScanLayout, slot_bytes: int, node_bytes: int, result_bytes: int, device: Device
) -> _Shape:
    length, columns = count(layout.scanned), count(layout.inner)
    rows = count(layout.outer) * length
    run, pack = _longest_run(slot_bytes), PACK_BYTES // slot_bytes

    widest = min(_strip_bytes(columns * slot_bytes) // slot_bytes, THREADS // 2)
    while widest > 1 and node_bytes > _NODE_SHARE * (THREADS // widest) * run * result_bytes:
        widest //= 2
    # Strips that hold every row need no tree, and may be as wide as fills a block.
    widest = max(widest, THREADS // power_of_two_from(ceil_div(rows, run)))
    width = _choose_width(columns, widest, pack)

    # A small array is spread more thinly, since its time is that of one thread's run.
    spread = ceil_div(rows * columns, device.multiprocessors * THREADS)
    run = min(run, max(spread, tuning.SHORTEST_RUN, pack) | 1)
    most = THREADS // width * run

    # Heights keep every tile on a pack's boundary.
    granule = pack // math.gcd(width, pack) if width == columns else 1
    if rows <= most:
        return _Shape(width, rows, run)
    whole_scans = most - most % math.lcm(length, granule)
    if whole_scans >= most * (1 - tuning.WHOLE_SCAN_WASTE):
        return _Shape(width, whole_scans, run)
    # Equal tiles, where a last one that is nearly empty would matter.
    height = min(round_up(ceil_div(rows, ceil_div(rows, most)), 8 * granule), most)
    return _Shape(width, height - height % granule, run)


def _staging(
    array: ArraySpec,
    operand: int,
    layout: ScanLayout,
    sequence: tuple[Axis, ...],
    shape: _Shape,
    pack: int,
) -> tuple[bool, int, int]:
    """`Staging` for the array whose steps are field `operand` of `Offsets`."""
    rows = [axis.step[operand] for axis in sequence]
    columns = [axis.step[operand] for axis in layout.inner]
    first = array.address_bits // array.dtype.itemsize + layout.origin[operand]
    width = shape.width
    if columns in ([], [1]) and rows[-1:] == [width] and width == count(layout.inner):
        # Whole rows follow each other, so a pack may straddle them.
        borders = [*rows[:-1], *([sequence[-1].extent * width] if len(rows) > 1 else [])]
        borders += [shape.height * width] if shape.height < count(sequence) else []
    elif columns[-1:] == [1]:
        borders = [*rows, *columns[:-1], layout.inner[-1].extent, width]
    else:
        borders = [1]
    packed = all(offset % pack == 0 for offset in (first, *borders))
    size = pack if packed else 1
    stride = THREADS * size - THREADS * size % math.lcm(width, size)
    return packed, stride, stride // width


def plan_tiles(
    request: Scan, target: ArraySpec, layout: ScanLayout, task: Task, device: Device
) -> Launch:
    sequence = merged(layout.outer + layout.scanned)
    rows, columns, length = count(sequence), count(layout.inner), count(layout.scanned)
    slot_bytes = max(request.a.dtype.itemsize, target.dtype.itemsize)
    node_bytes = 2 * round_up(task.op.state_bytes, 4)  # each word has its mark
    shape = _choose_shape(layout, slot_bytes, node_bytes, target.dtype.itemsize, device)
    tiles, strips = ceil_div(rows, shape.height), ceil_div(columns, shape.width)

    radix = min(max(power_of_two_from(shape.depth), tuning.LEAST_RADIX), tuning.MOST_RADIX)
    has_tree = tiles > 1 and shape.height % length != 0
    nodes = strips * (tiles - 1) * shape.width

    tile_bytes = shape.height * shape.width * slot_bytes
    lookahead = int(tuning.PREFETCH_SHARE * device.l2_bytes) // tile_bytes
    prefetches = has_tree and not _cuts_many_sectors(columns * slot_bytes)
    lanes_of_a_scan = length * min(shape.width, WARP_SIZE) // shape.run
    pack = PACK_BYTES // slot_bytes
    loading = _staging(request.a, 0, layout, sequence, shape, pack)
    fields: Field = (
        layout.origin,
        axes_field(sequence),
        axes_field(layout.inner),
        rows,
        columns,
        Divisor(length),
        Divisor(shape.height),
        tiles,
        [SmallDivisor(n) for n in (strips, shape.width, min(length, shape.height), shape.run)],
        shape.depth,
        loading,
        _staging(target, 1, layout, sequence, shape, pack),
        radix.bit_length() - 1 if has_tree else 0,
        lookahead if prefetches else 0,
        tuning.LINE_BYTES // request.a.dtype.itemsize,
        lanes_of_a_scan >= tuning.FEWEST_STEADY_LANES,
    )
    batch, unroll = tuning.RUN_BATCH, tuning.RUN_UNROLL
    resident = tuning.STRIP_RESIDENT_BLOCKS if layout.inner else tuning.ROW_RESIDENT_BLOCKS
    if task.op.is_heavy:
        batch, unroll = tuning.HEAVY_RUN_BATCH, tuning.HEAVY_RUN_UNROLL
        resident = tuning.HEAVY_SCAN_RESIDENT_BLOCKS
    kernel = instantiate(
        "ScanTiles",
        task.type,
        request.exclusive,
        rank(sequence),
        len(layout.inner),
        _longest_run(slot_bytes),
        batch,
        unroll,
    )
    load_bytes = (pack if loading[0] else 1) * request.a.dtype.itemsize
    strategy = f"tiles of {shape.height} by {shape.width}, {load_bytes}-byte loads"
    launch = kernel_launch(
        strategy + (f", joined by a tree of radix {radix}" if has_tree else ""),
        "scan_tiles.cu",
        kernel,
        fields,
        bits=index_bits(layout.origin, sequence + layout.inner),
        blocks=tiles * strips,
        task=task,
        resident_blocks=resident,
    )
    tree_bytes = _TICKET_BYTES + nodes * node_bytes if has_tree else 0
    return dataclasses.replace(launch, zeroed_bytes=tree_bytes)
