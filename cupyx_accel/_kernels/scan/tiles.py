"""The planner of tiles.cu."""

from collections.abc import Sequence
from typing import NamedTuple

from cupyx_accel._kernels.common import access, tuning
from cupyx_accel._kernels.common.access import PACK_BYTES
from cupyx_accel._kernels.common.integers import ceil_div, power_of_two_from, round_up
from cupyx_accel._kernels.common.parameters import Fields, axes_field, divisor, index_bits, rank
from cupyx_accel._kernels.common.source import THREADS, WARP_SIZE, Kernel, build
from cupyx_accel._kernels.common.traits import KernelTraits
from cupyx_accel._kernels.scan import tuning as scan_tuning
from cupyx_accel._kernels.scan.look_back import Tree, has_wide_state, node_bytes, plan_tree
from cupyx_accel._kernels.scan.staging import (
    choose_width,
    rows_follow_each_other,
    staging_field,
    strip_borders,
)
from cupyx_accel._model.arrays import ArraySpec
from cupyx_accel._model.cuda_types import Cost
from cupyx_accel._model.layout import Axis, ScanLayout, coalesce, count
from cupyx_accel._model.plan import Device, Launch
from cupyx_accel._model.requests.scan import ScanRequest
from cupyx_accel._model.symbols import gcd, lcm

# The driver keeps this much shared memory for each block, and the ticket takes a cache line.
_SHARED_OVERHEAD_BYTES = 1024 + 128
# A tile's nodes may take this share of the bytes of its results. Tiles that are not full must still
# keep within the promised 5%.
_NODE_SHARE = 0.04


class _Shape(NamedTuple):
    width: int
    height: int
    run: int

    @property
    def depth(self) -> int:
        return ceil_div(self.height, self.run)


def _gains_from_long_runs(
    layout: ScanLayout, slot_bytes: int, planes: int, traits: KernelTraits
) -> bool:
    length, row_bytes = count(layout.scanned), count(layout.inner) * slot_bytes
    if traits.is_heavy and slot_bytes == 8:
        return True
    if length * row_bytes * planes <= THREADS * tuning.RUN_WORDS * 4:
        return False  # no scan leaves its tile
    if slot_bytes == 8 or has_wide_state(traits):
        return True
    if not layout.inner:
        return slot_bytes >= 4  # narrower ones are bound by instructions, and need every block
    columns = count(layout.inner)
    if slot_bytes == 4 and columns < WARP_SIZE and columns != power_of_two_from(columns):
        return False  # only a run of one word more than the banks spreads such rows over them
    if length <= 2 * tuning.RUN_WORDS:
        return traits.cost is Cost.LIGHT
    # Unaligned copies pass through L1, which larger tiles would take away.
    is_ragged = row_bytes % PACK_BYTES and tuning.STRIP_BYTES < row_bytes < tuning.WIDE_ARRAY_BYTES
    return not (is_ragged and slot_bytes == 4)


def _max_run(words: int, slot_bytes: int, planes: int, traits: KernelTraits, device: Device) -> int:
    """Return a thread's slots in each plane.

    They leave shared memory for several blocks, and fill an odd number of words, or of wider
    slots, so that the threads' banks do not collide.
    """
    unit = max(slot_bytes, 4)
    wanted = (words // planes | 1) * 4 // unit | 1
    blocks = tuning.MIN_SCAN_BLOCKS
    room = (device.shared_bytes // blocks - _SHARED_OVERHEAD_BYTES) // THREADS - traits.state_bytes
    fitting = room // (planes * unit) - 1 | 1
    return min(wanted, max(fitting, tuning.MIN_RUN_UNITS)) * unit // slot_bytes


def _cuts_many_sectors(row_bytes: int) -> bool:
    return row_bytes % tuning.SECTOR_BYTES != 0 and row_bytes >= tuning.WIDE_ARRAY_BYTES


def _strip_bytes(row_bytes: int) -> int:
    if row_bytes % tuning.LINE_BYTES == 0 and row_bytes <= tuning.NARROW_ARRAY_BYTES:
        return tuning.LINE_BYTES
    return tuning.WIDE_STRIP_BYTES if _cuts_many_sectors(row_bytes) else tuning.STRIP_BYTES


def _choose_shape(
    layout: ScanLayout, run: int, slot_bytes: int, node_share: float, device: Device
) -> _Shape:
    """Return the tiles' shape; `node_share` is a node's size over that of a result."""
    length, columns = count(layout.scanned), count(layout.inner)
    rows = count(layout.outer) * length
    pack = PACK_BYTES // slot_bytes

    widest = min(_strip_bytes(columns * slot_bytes) // slot_bytes, THREADS // 2)
    while widest > 1 and node_share > _NODE_SHARE * (THREADS // widest) * run:
        widest //= 2
    # Strips that hold every row need no tree, and may be as wide as fills a block.
    widest = max(widest, THREADS // power_of_two_from(ceil_div(rows, run)))
    width = choose_width(columns, widest, pack)

    # A small array is spread more thinly, since its time is that of one thread's run.
    spread = ceil_div(rows * columns, device.multiprocessors * THREADS)
    run = min(run, max(spread, tuning.MIN_RUN, pack) | 1)
    most = THREADS // width * run

    # Heights keep every tile on a pack's boundary.
    granule = pack // gcd(width, pack) if width == columns else 1
    if rows <= most:
        return _Shape(width, rows, run)
    whole_scans = most - most % lcm(length, granule)
    if whole_scans >= most * (1 - tuning.WHOLE_SCAN_WASTE):
        return _Shape(width, whole_scans, run)
    # The tiles are made equal, since a last one that is nearly empty would matter.
    height = min(round_up(ceil_div(rows, ceil_div(rows, most)), 8 * granule), most)
    return _Shape(width, height - height % granule, run)


def _staging(
    array: ArraySpec,
    operand: int,
    layout: ScanLayout,
    sequence: list[Axis],
    shape: _Shape,
    pack: int,
) -> tuple[int, ...]:
    """Return the `Staging` of an array."""
    width = shape.width
    if rows_follow_each_other(layout, sequence, operand, width):
        borders = [axis.strides[operand] for axis in sequence[:-1]]
        borders += [sequence[-1].extent * width] if len(sequence) > 1 else []
        borders += [shape.height * width] if shape.height < count(sequence) else []
    else:
        borders = strip_borders(layout, sequence, operand, width)
    return staging_field([access.phase(array, layout.origin[operand]), *borders], width, pack)


def _batches(traits: KernelTraits, slot_bytes: int) -> tuple[int, int, bool]:
    """Return the sizes of a fold's batch and of a walk's, and whether a walk may skip restarts."""
    if traits.is_heavy:
        return tuning.HEAVY_RUN_BATCH if slot_bytes == 8 else tuning.SHORT_RUN_BATCH, 1, False
    if has_wide_state(traits):
        return scan_tuning.WIDE_BATCH, tuning.SHORT_RUN_BATCH, False
    if traits.is_monotone:
        batch = tuning.RUN_BATCH if slot_bytes <= 4 else tuning.WIDE_RUN_BATCH
        return batch, batch, True
    is_light = traits.cost is Cost.LIGHT
    if slot_bytes <= 2:
        batch = tuning.NARROW_RUN_BATCH if is_light else tuning.RUN_BATCH
        return batch, batch, True
    # Memory is the limit, and a longer walk would only take time to compile.
    batch = tuning.RUN_BATCH if slot_bytes <= 8 else tuning.SHORT_RUN_BATCH
    return batch, tuning.SHORT_RUN_BATCH, not is_light


def _resident_blocks(traits: KernelTraits, is_strip: bool) -> int:
    if traits.is_heavy or has_wide_state(traits):
        return tuning.MIN_SCAN_BLOCKS
    if not is_strip:
        return tuning.ROW_RESIDENT_BLOCKS
    return tuning.STRIP_RESIDENT_BLOCKS if traits.state_bytes <= 8 else tuning.MIN_SCAN_BLOCKS


def plan_tiles(
    request: ScanRequest,
    outputs: Sequence[ArraySpec],
    layout: ScanLayout,
    traits: KernelTraits,
    device: Device,
) -> Launch:
    origin, sequence = layout.origin, coalesce(layout.outer + layout.scanned)
    rows, columns, length = count(sequence), count(layout.inner), count(layout.scanned)
    arrays, itemsize = (*request.inputs, *outputs), request.a.dtype.itemsize
    slot_bytes = max([array.dtype.itemsize for array in arrays])
    planes = max(len(request.inputs), len(outputs))
    is_long = _gains_from_long_runs(layout, slot_bytes, planes, traits)
    words = tuning.LONG_RUN_WORDS if is_long else tuning.RUN_WORDS
    max_run, pack = _max_run(words, slot_bytes, planes, traits, device), PACK_BYTES // slot_bytes
    node_share = node_bytes(traits) / outputs[0].dtype.itemsize
    width, height, run = shape = _choose_shape(layout, max_run, slot_bytes, node_share, device)
    tiles, strips = ceil_div(rows, height), ceil_div(columns, width)

    has_tree = tiles > 1 and height % length != 0
    tree = plan_tree(traits, strips * width, tiles, shape.depth) if has_tree else Tree()
    tile_bytes = height * width * slot_bytes * planes
    prefetches = has_tree and not _cuts_many_sectors(columns * slot_bytes)
    staging: list[int] = []
    for operand, array in enumerate(arrays):
        staging += _staging(array, operand, layout, sequence, shape, pack)

    spanned_lanes = length * min(width, WARP_SIZE) // run
    bits = index_bits(origin, sequence + layout.inner)
    fields: Fields = {
        "origin": origin,
        "sequence": axes_field(sequence, origin, bits),
        "columns": axes_field(layout.inner, origin, bits),
        "row_count": rows,
        "column_count": columns,
        "length": divisor(length, bits),
        "height": divisor(height, bits),
        "tiles": tiles,
        "strips": divisor(strips, 32),
        "width": divisor(width, 32),
        "period": divisor(min(length, height), 32),
        "run": divisor(run, 32),
        "depth": shape.depth,
        "staging": staging,
        "radix_log2": tree.radix_log2,
        "lookahead": int(tuning.PREFETCH_SHARE * device.l2_bytes) // tile_bytes * prefetches,
        "prefetch_spacing": tuning.LINE_BYTES // itemsize,
        "has_few_restarts": width >= WARP_SIZE // 2 or spanned_lanes >= tuning.FEW_RESTARTS_LANES,
        "tries_steady_scan": spanned_lanes >= tuning.MIN_STEADY_LANES,
    }
    resident = _resident_blocks(traits, is_strip=bool(layout.inner))
    # Registers need not be spared for more blocks than shared memory holds.
    shared_bytes = planes * THREADS * max_run * slot_bytes
    block_bytes = shared_bytes + THREADS * traits.state_bytes
    resident = min(resident, device.shared_bytes // block_bytes or 1)
    ranks = rank(sequence), len(layout.inner)
    arguments = request.exclusive, *ranks, slot_bytes, max_run, *_batches(traits, slot_bytes)
    kernel = Kernel("scan/tiles.cu", "ScanTiles", arguments, bits, resident)
    program, parameters = build(kernel, traits, fields)

    strategy = f"tiles of {height} by {width}, {(pack if staging[0] else 1) * itemsize}-byte loads"
    return Launch(
        tree.describe(strategy),
        program,
        tiles * strips,
        THREADS,
        parameters,
        shared_bytes=shared_bytes,
        zeroed_bytes=tree.zeroed_bytes,
    )
