"""How tiles.cu cuts its work: into tiles for the blocks, and spans and runs for the threads."""

import collections
from typing import NamedTuple

from cupyx_accel._kernels.common.access import PACK_BYTES
from cupyx_accel._kernels.common.integers import ceil_div, round_up
from cupyx_accel._kernels.common.source import THREADS, WARP_SIZE
from cupyx_accel._kernels.common.tuning import SECTOR_BYTES
from cupyx_accel._kernels.scan.staging import choose_width
from cupyx_accel._kernels.window import tuning
from cupyx_accel._model.plan import Device
from cupyx_accel._model.symbols import gcd

_BANKS = 32
# This covers the driver's part of a block's shared memory, the ticket, and the lines that align the
# slots.
_SHARED_OVERHEAD_BYTES = 2048


class Problem(NamedTuple):
    scans: int
    length: int
    columns: int
    window: int
    slot_bytes: int
    state_bytes: int
    # This is the input's stride from row to row, if each row is in one piece but out of step with
    # the packs.
    skewed_stride: int | None

    @property
    def pack(self) -> int:
        return PACK_BYTES // self.slot_bytes

    def stores_directly(self, width: int) -> bool:
        return width * self.slot_bytes >= tuning.MIN_DIRECT_BYTES

    def pitch(self, width: int) -> int:
        """Return the slots for a row. A skewed one has room for whole packs, and the same skew."""
        stride = self.skewed_stride
        if stride is None or stride == width or not self.stores_directly(width):
            return width
        least = width + self.pack - 1
        return least + (stride - least) % self.pack


class Shape(NamedTuple):
    width: int
    height: int  # without the halo
    gap: int = 0  # in tiles


def choose_span(problem: Problem, longest: int) -> int:
    """Return the span that wastes least on the ends of short scans, and on conflicts of banks."""
    length = problem.length

    def cost(span: int) -> float:
        spans, ways = ceil_div(length, span), 1
        if problem.columns == 1:
            starts = (lane // spans * length + lane % spans * span for lane in range(WARP_SIZE))
            ways = max(collections.Counter(start % _BANKS for start in starts).values())
        return spans * (span * (1 + tuning.BANK_CONFLICT_COST * (ways - 1)) + tuning.SPAN_OVERHEAD)

    return min((span for span in tuning.SPANS if span <= longest), key=cost)


def choose_run(window: int, span: int, is_compiled_in: bool) -> int:
    """Return a run no longer than the window, of few enough kinds that kernels are reused."""
    if span <= window or is_compiled_in:
        return min(span, window)
    return next(run for run in tuning.SHORT_RUNS if run <= window)


def _in_full_rounds(rows: int, width: int, span: int) -> int:
    """Drop a last round of spans that is mostly empty, since it takes as long as a full one."""
    round_rows = THREADS // width * span
    return (
        rows - rows % round_rows
        if round_rows < rows and rows % round_rows < round_rows // 2
        else rows
    )


def _near_shape(problem: Problem, width: int, rows: int, span: int) -> Shape:
    """Return tiles of up to `rows` rows: whole scans, or equal parts of one with their halos."""
    length = problem.length
    if length <= rows:
        return Shape(width, min(rows // length, problem.scans) * length)
    most = _in_full_rounds(rows - (problem.window - 1), width, span)
    return Shape(width, min(round_up(ceil_div(length, ceil_div(length, most)), span), most))


def _far_shape(problem: Problem, width: int, rows: int, span: int) -> Shape:
    """Return the tallest tiles that fit with a halo, which takes what whole tiles leave over."""
    window, pack = problem.window, problem.pack
    granule = pack // gcd(problem.pitch(width), pack)  # keeps the halo aligned as the tile is
    heights = range(_in_full_rounds(rows // 2, width, span) // granule * granule, 0, -granule)
    height = next(each for each in heights if 2 * each + window % each <= rows)
    return Shape(width, height, window // height - 1)


def _capacity(problem: Problem, span: int, blocks: int, device: Device) -> int:
    """Return the elements of a tile, if `blocks` blocks are to fit with their tables of states."""
    room = device.shared_bytes // blocks - _SHARED_OVERHEAD_BYTES
    room -= 2 * THREADS * problem.state_bytes  # for the groups, and for the gap
    return room * span // (problem.slot_bytes * span + problem.state_bytes)


def _strip(problem: Problem, strip_bytes: int) -> int:
    widest = min(strip_bytes // problem.slot_bytes, THREADS)
    return choose_width(problem.columns, widest, problem.pack)


def choose_shape(problem: Problem, span: int, device: Device) -> Shape:
    scans, length, columns, window, slot_bytes, *_ = problem
    widths = [_strip(problem, strip_bytes) for strip_bytes in tuning.STRIP_BYTES]
    # Where shared memory is scarce, fewer blocks must do. Even a single block needs room to spare,
    # for the spans that the ends of short scans leave partly empty.
    least = min(4 * THREADS * problem.pack, _capacity(problem, span, 1, device) * 3 // 4)
    large, largest = (
        max(_capacity(problem, span, blocks, device), least)
        for blocks in (tuning.LARGE_TILE_BLOCKS, tuning.GAP_TILE_BLOCKS)
    )
    # A small array is spread more thinly, since its time is that of one block.
    spread = max(scans * length * columns // device.multiprocessors, THREADS * span)
    usual = min(tuning.TILE_BYTES // slot_bytes, spread, large)
    # Where strips cut sectors, fewer cuts are worth a taller halo.
    is_cut = columns * slot_bytes % SECTOR_BYTES != 0
    for width in widths:
        tile, share = usual, tuning.MAX_HALO_SHARE
        if is_cut and widths[-1] < columns:
            tile, share = min(spread, large), tuning.MAX_CUT_HALO_SHARE
        rows = tile // problem.pitch(width)
        if length <= rows or (window - 1 <= share * rows and rows >= 2 * span):
            return _near_shape(problem, width, rows, span)

    # A halo as tall as the tile still costs less than a gap, even in narrower strips.
    width, narrow = widths[-1], _strip(problem, tuning.NARROW_STRIP_BYTES)
    for each, tile in ((width, large), (width, largest), (narrow, largest)):
        rows = tile // problem.pitch(each)
        if length <= rows or window <= rows // 2:
            return _near_shape(problem, each, rows, span)
    # A tile must be tall to pay for its nodes. A narrow one of small slots is tall anyway.
    tile = largest if problem.stores_directly(width) or slot_bytes == 8 else large
    if problem.stores_directly(width) and problem.state_bytes >= tuning.WIDE_STATE_BYTES:
        tile = max(_capacity(problem, span, tuning.WIDE_GAP_TILE_BLOCKS, device), least)
    return _far_shape(problem, width, tile // problem.pitch(width), span)
