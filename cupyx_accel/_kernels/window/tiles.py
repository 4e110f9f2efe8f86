"""The planner of tiles.cu."""

import collections
import math
from typing import NamedTuple

from cupyx_accel._kernels.common import access
from cupyx_accel._kernels.common.access import PACK_BYTES
from cupyx_accel._kernels.common.integers import ceil_div, power_of_two_from, round_up
from cupyx_accel._kernels.common.parameters import Fields, axes_field, divisor, index_bits, rank
from cupyx_accel._kernels.common.source import THREADS, WARP_SIZE, Kernel, build
from cupyx_accel._kernels.common.traits import KernelTraits, kernel_traits
from cupyx_accel._kernels.common.tuning import LINE_BYTES, SECTOR_BYTES
from cupyx_accel._kernels.scan.look_back import TICKET_BYTES, node_bytes
from cupyx_accel._kernels.scan.staging import (
    choose_width,
    rows_follow_each_other,
    staging_field,
    strip_borders,
)
from cupyx_accel._kernels.window import tuning
from cupyx_accel._model.arrays import ArraySpec
from cupyx_accel._model.layout import coalesce, count, scan_layout
from cupyx_accel._model.operators import Usage
from cupyx_accel._model.plan import Device, Launch
from cupyx_accel._model.requests.window import WindowRequest
from cupyx_accel._ops.moving import MovingVariance

_BANKS = 32


class _Problem(NamedTuple):
    scans: int
    length: int
    columns: int
    window: int
    slot_bytes: int


class _Shape(NamedTuple):
    width: int
    height: int  # without the halo
    gap: int = 0  # in tiles


def _choose_span(problem: _Problem, longest: int) -> int:
    """Return the span that wastes least on the ends of short scans, and on conflicts of banks."""
    length = problem.length

    def cost(span: int) -> float:
        spans, ways = ceil_div(length, span), 1
        if problem.columns == 1:
            starts = (lane // spans * length + lane % spans * span for lane in range(WARP_SIZE))
            ways = max(collections.Counter(start % _BANKS for start in starts).values())
        return spans * (span * (1 + tuning.BANK_CONFLICT_COST * (ways - 1)) + tuning.SPAN_OVERHEAD)

    return min((span for span in tuning.SPANS if span <= longest), key=cost)


def _choose_run(window: int, span: int, is_centred: bool) -> int:
    """Return the longest run within a window. A centred form needs a middle to centre on."""
    longest = max(window - ceil_div(window, 4), 1) if is_centred else window
    if span <= longest or window <= tuning.MAX_COMPILED_WINDOW:
        return min(span, longest)
    return next(run for run in tuning.SHORT_RUNS if run <= longest)


def _near_shape(problem: _Problem, width: int, rows: int, span: int) -> _Shape:
    """Return tiles of up to so many rows: whole scans, or equal parts of one with their halos."""
    scans, length, _, window, _ = problem
    if length <= rows:
        return _Shape(width, min(rows // length, scans) * length)
    most, round_rows = rows - (window - 1), THREADS // width * span
    # A last round of spans that is nearly empty would take as long as a full one.
    if most > round_rows and most % round_rows < round_rows // 2:
        most -= most % round_rows
    return _Shape(width, min(round_up(ceil_div(length, ceil_div(length, most)), span), most))


def _far_shape(problem: _Problem, width: int, rows: int) -> _Shape:
    """Return the tallest tiles that fit with a halo, which takes what whole tiles leave over."""
    window, pack = problem.window, PACK_BYTES // problem.slot_bytes
    granule = pack // math.gcd(width, pack)  # keeps the halo aligned as the tile is
    heights = range(rows // 2 // granule * granule, 0, -granule)
    height = next(each for each in heights if 2 * each + window % each <= rows)
    return _Shape(width, height, window // height - 1)


def _choose_shape(problem: _Problem, span: int, device: Device) -> _Shape:
    scans, length, columns, window, slot_bytes = problem
    pack, unit = PACK_BYTES // slot_bytes, max(slot_bytes, 4)
    # A small array is spread more thinly, since its time is that of one block.
    spread = max(scans * length * columns // device.multiprocessors, THREADS * span)
    # A GPU with little shared memory must still hold two blocks.
    large = min(tuning.LARGE_TILE_BYTES, device.shared_bytes // 3) // unit
    usual = min(tuning.TILE_BYTES // unit, spread, large)
    widths = [
        choose_width(columns, min(each // slot_bytes, THREADS), pack) for each in tuning.STRIP_BYTES
    ]
    for width in widths:
        rows = usual // width
        if length <= rows or (window - 1 <= tuning.MAX_HALO_SHARE * rows and rows >= 2 * span):
            return _near_shape(problem, width, rows, span)
    # A tile with a gap is over a third of these rows, and must hold two spans.
    width = min(widths[-1], LINE_BYTES // unit, large // (8 * span))
    rows = large // width
    if length <= rows or window <= rows // 2:
        return _near_shape(problem, width, rows, span)
    return _far_shape(problem, width, rows)


def _plan_tree(tiles: int, gap: int, depth: int) -> tuple[int, int, int, int]:
    """Return the `GapTree` of a scan."""
    radix = min(max(power_of_two_from(depth), tuning.MIN_RADIX), tuning.MAX_RADIX)
    nodes, group = 0, 1
    while group <= gap:
        nodes, group = nodes + tiles // group, group * radix
    return tiles, nodes, radix.bit_length() - 1, gap


def _resident_blocks(traits: KernelTraits, suffix_bytes: int) -> int:
    return next(blocks for most, blocks in tuning.RESIDENT_BLOCKS.items() if suffix_bytes <= most)


def plan_window(request: WindowRequest, output: ArraySpec, device: Device) -> Launch:
    layout, (fold,) = scan_layout(request, [output]), request.formula.folds
    traits = kernel_traits(request.formula, (output.dtype,), Usage(is_scan=True))
    origin, sequence = layout.origin, coalesce(layout.outer + layout.scanned)
    scans, length, columns = map(count, (layout.outer, layout.scanned, layout.inner))
    slot_bytes, window = output.dtype.itemsize, request.window
    problem = _Problem(scans or 1, length or 1, columns or 1, window, slot_bytes)

    is_centred = isinstance(fold.reducer, MovingVariance)
    suffix_bytes = tuning.MAX_VARIANCE_SUFFIX_BYTES if is_centred else tuning.MAX_SUFFIX_BYTES
    span = _choose_span(problem, suffix_bytes // traits.state_bytes)
    width, height, gap = _choose_shape(problem, span, device)
    near_window, depth = window - gap * height, THREADS // width
    run = _choose_run(near_window, span, is_centred)

    period, group_rows = min(height, problem.length), max(height, problem.length)
    tiles, spans = ceil_div(group_rows, height), ceil_div(period, span)
    stack, strips = tiles * ceil_div(scans * length, group_rows), ceil_div(columns, width)
    panels = ceil_div(strips, max(tuning.PANEL_BYTES // (width * slot_bytes), 1))
    panel = ceil_div(strips, panels or 1)

    middle_spans = near_window // span - 1
    if middle_spans < tuning.MIN_MIDDLE_SPANS and not gap:
        middle_spans = 0
    table_rows = height // period * spans + middle_spans * (tiles > 1) if middle_spans else 0
    line = LINE_BYTES // slot_bytes
    body_slot = round_up((near_window - 1) * width * (tiles > 1), line)
    table_slot = round_up(body_slot + height * width + 2 * line, line)
    shared_bytes = table_slot * slot_bytes + table_rows * width * traits.state_bytes

    staging: list[int] = []
    dense = []
    for operand, array in enumerate((request.a, output)):
        borders = strip_borders(layout, sequence, operand, width)
        borders.append(access.phase(array, origin[operand]))
        staging += staging_field(borders, width, PACK_BYTES // slot_bytes)
        is_one_piece = len(sequence) == 1 or height <= length
        dense.append(is_one_piece and rows_follow_each_other(layout, sequence, operand, width))

    tree = _plan_tree(tiles, gap, depth)
    tile_bytes = height * width * request.a.dtype.itemsize
    bits = index_bits(origin, sequence + layout.inner)
    fields: Fields = {
        "origin": origin,
        "sequence": axes_field(sequence, origin, bits),
        "columns": axes_field(layout.inner, origin, bits),
        "row_count": scans * length,
        "column_count": columns,
        "group_rows": group_rows,
        "height": height,
        "period": period,
        "panel": divisor(panel, 32),
        "stack": divisor(stack, 32),
        "tiles": divisor(tiles, 32),
        "width": divisor(width, 32),
        "spans": divisor(spans, 32),
        "depth": depth,
        "staging": staging,
        "body_slot": body_slot,
        "table_slot": table_slot,
        "window": window,
        "min_count": request.min_count,
        "near_window": near_window,
        "middle_spans": middle_spans,
        "tree": tree,
        "lookahead": int(tuning.PREFETCH_SHARE * device.l2_bytes) // tile_bytes,
        "prefetch_spacing": LINE_BYTES // request.a.dtype.itemsize,
    }
    arguments = (
        *(fold.where is not None, rank(sequence), len(layout.inner), slot_bytes, span, run),
        window if window <= tuning.MAX_COMPILED_WINDOW else 0,
        *(ceil_div(table_rows, depth), gap > 0, *dense),
        tuning.DIRECT and width * slot_bytes >= 4 * SECTOR_BYTES,
    )
    resident = _resident_blocks(traits, max(run * traits.state_bytes, span * max(slot_bytes, 4)))
    kernel = Kernel("window/tiles.cu", "WindowTiles", arguments, bits, resident)
    program, parameters = build(kernel, traits, fields)

    strategy = f"windows in tiles of {height} by {width}, in runs of {run}"
    if middle_spans:
        strategy += f", each after {middle_spans} spans"
    if gap:
        strategy += f" and a gap of {gap} tiles"
    return Launch(
        strategy,
        program,
        stack * panel * panels,
        THREADS,
        parameters,
        shared_bytes=shared_bytes,
        zeroed_bytes=gap and TICKET_BYTES + scans * strips * width * tree[1] * node_bytes(traits),
    )
