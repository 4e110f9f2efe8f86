"""The planner of tiles.cu."""

import itertools
from typing import NamedTuple

from cupyx_accel._kernels.common import access
from cupyx_accel._kernels.common.access import PACK_BYTES
from cupyx_accel._kernels.common.integers import ceil_div, power_of_two_from, round_up
from cupyx_accel._kernels.common.parameters import Fields, axes_field, divisor, index_bits, rank
from cupyx_accel._kernels.common.source import THREADS, Kernel, build
from cupyx_accel._kernels.common.traits import kernel_traits
from cupyx_accel._kernels.common.tuning import LINE_BYTES
from cupyx_accel._kernels.scan.look_back import TICKET_BYTES, node_bytes
from cupyx_accel._kernels.scan.staging import rows_follow_each_other, staging_field, strip_borders
from cupyx_accel._kernels.window import tuning
from cupyx_accel._kernels.window.shapes import Problem, Shape, choose_run, choose_shape, choose_span
from cupyx_accel._model.arrays import ArraySpec
from cupyx_accel._model.cuda_types import Cost
from cupyx_accel._model.layout import Axis, ScanLayout, advanced, coalesce, count, scan_layout
from cupyx_accel._model.operators import Usage
from cupyx_accel._model.plan import Device, Launch
from cupyx_accel._model.requests.window import WindowRequest

_MIN_COPY_BYTES = 4  # the least that `start_copy` can move


class _Grid(NamedTuple):
    """The numbers of `WindowTiling`."""

    group_rows: int
    tiles: int
    stack: int
    strips: int
    panel: int

    @property
    def blocks(self) -> int:
        return self.stack * round_up(self.strips, self.panel)


class _SpanTable(NamedTuple):
    middle: int = 0  # spans
    halo: int = 0
    entries: int = 0  # of each scan
    scans: int = 0
    group: int = 1
    middle_groups: int = 0

    @property
    def groups(self) -> int:
        return ceil_div(self.entries, self.group)

    @property
    def rows(self) -> int:
        return self.scans * (self.entries + self.groups * (self.middle_groups > 0))

    def field(self) -> list[int]:
        """Return the `SpanCounts`."""
        loose = self.middle - self.middle_groups * self.group
        divisors = *divisor(self.group, 32), *divisor(self.groups, 32)
        return [self.entries, loose, self.middle_groups, *divisors, self.scans * self.entries]


class _GapTree(NamedTuple):
    tiles: int
    nodes: int
    radix_log2: int
    gap: int


def _plan_grid(problem: Problem, shape: Shape, device: Device) -> _Grid:
    group_rows = max(shape.height, problem.length)
    tiles, strips = ceil_div(group_rows, shape.height), ceil_div(problem.columns, shape.width)
    panel_bytes = int(tuning.PANEL_L2_SHARE * device.l2_bytes) // (problem.window + shape.height)
    widest = max(panel_bytes, tuning.MIN_PANEL_BYTES) // (shape.width * problem.slot_bytes)
    stack = tiles * ceil_div(problem.scans * problem.length, group_rows)
    return _Grid(group_rows, tiles, stack, strips, ceil_div(strips, ceil_div(strips, widest)))


def _plan_table(problem: Problem, shape: Shape, span: int) -> _SpanTable:
    middle = max((problem.window - shape.gap * shape.height) // span - 1, 0)
    if middle < tuning.MIN_MIDDLE_SPANS and not shape.gap:
        return _SpanTable()
    period = min(shape.height, problem.length)
    halo = middle if period < problem.length else 0
    table = _SpanTable(middle, halo, halo + ceil_div(period, span), shape.height // period)
    if middle <= tuning.MAX_LOOSE_SPANS:
        return table
    # Each group needs a row of threads.
    each = THREADS // shape.width // table.scans
    if each == 0:
        return table
    group = max(ceil_div(table.entries, each), tuning.MIN_GROUP)
    return table._replace(group=group, middle_groups=max((middle + 1) // group - 1, 0))


def _plan_tree(tiles: int, shape: Shape) -> _GapTree:
    radix = min(max(power_of_two_from(THREADS // shape.width), tuning.MIN_RADIX), tuning.MAX_RADIX)
    groups = itertools.takewhile(shape.gap.__ge__, (radix**level for level in itertools.count()))
    nodes = sum(tiles // group for group in groups)
    return _GapTree(tiles, nodes, radix.bit_length() - 1, shape.gap)


def _borders(
    array: ArraySpec, operand: int, layout: ScanLayout, sequence: list[Axis], width: int
) -> list[int]:
    return [
        *strip_borders(layout, sequence, operand, width),
        access.phase(array, layout.origin[operand]),
    ]


def _skewed_stride(
    a: ArraySpec, output: ArraySpec, layout: ScanLayout, sequence: list[Axis]
) -> int | None:
    """Return the stride of the input's rows, if only a skewed tile can copy them asynchronously."""
    itemsize = output.dtype.itemsize
    if itemsize >= _MIN_COPY_BYTES:
        return None
    if len(sequence) != 1 or [axis.strides[0] for axis in layout.inner] != [1]:
        return None
    pack = PACK_BYTES // itemsize
    is_aligned = access.are_multiples(_borders(a, 0, layout, sequence, pack), pack)
    return None if is_aligned else sequence[0].strides[0]


def _plan_movers(
    arrays: tuple[ArraySpec, ArraySpec], layout: ScanLayout, sequence: list[Axis], shape: Shape
) -> tuple[list[int], list[str]]:
    """Return each array's `Staging`, and its `Rows` unless they are skewed."""
    staging, lies = list[int](), list[str]()
    has_one_stride = len(sequence) == 1 or shape.height <= count(layout.scanned)
    for operand, array in enumerate(arrays):
        borders = _borders(array, operand, layout, sequence, shape.width)
        staging += staging_field(borders, shape.width, PACK_BYTES // arrays[1].dtype.itemsize)
        is_dense = has_one_stride and rows_follow_each_other(layout, sequence, operand, shape.width)
        lies.append("Rows::kDense" if is_dense else "Rows::kAnyhow")
    return staging, lies


def _describe(shape: Shape, run: int, table: _SpanTable) -> str:
    strategy = f"windows in tiles of {shape.height} by {shape.width}, in runs of {run}"
    strategy += f", each after {table.middle} spans" if table.middle else ""
    return strategy + (f" and a gap of {shape.gap} tiles" if shape.gap else "")


def plan_window(
    request: WindowRequest, output: ArraySpec, device: Device, is_clipped: bool = False
) -> Launch:
    """Plan moving windows. With `is_clipped`, the output begins at the first whole window."""
    layout, (fold,) = scan_layout(request, [output]), request.formula.folds
    if is_clipped:
        along = (0, layout.scanned[0].strides[1], 0)
        layout = layout._replace(origin=advanced(layout.origin, along, 1 - request.window))
    traits = kernel_traits(request.formula, (output.dtype,), Usage(is_scan=True))
    origin, sequence = layout.origin, coalesce(layout.outer + layout.scanned)
    slot_bytes, window = output.dtype.itemsize, request.window
    scans, length, columns = (
        count(axes) or 1 for axes in (layout.outer, layout.scanned, layout.inner)
    )
    skew = _skewed_stride(request.a, output, layout, sequence)
    problem = Problem(scans, length, columns, window, slot_bytes, traits.state_bytes, skew)

    is_light = traits.cost is Cost.LIGHT
    suffix_bytes = tuning.MAX_SUFFIX_BYTES if is_light else tuning.MAX_COSTLY_SUFFIX_BYTES
    # A span's results wait in registers too, and may be wider than its states.
    span = choose_span(problem, suffix_bytes // max(traits.state_bytes, slot_bytes))
    width, height, gap = shape = choose_shape(problem, span, device)
    near_window, period = window - gap * height, min(height, length)
    is_compiled_in = (
        request.size >= tuning.MIN_COMPILED_SIZE and window <= tuning.MAX_COMPILED_WINDOW
    )
    run, grid = choose_run(near_window, span, is_compiled_in), _plan_grid(problem, shape, device)
    table, tree = _plan_table(problem, shape, span), _plan_tree(grid.tiles, shape)
    staging, (input_rows, output_rows) = _plan_movers((request.a, output), layout, sequence, shape)

    # Elements may be shifted by up to a line, and results by up to two.
    line, pitch = LINE_BYTES // slot_bytes, problem.pitch(width)
    body_slot = round_up((near_window - 1) * pitch, line) if height < length else 0
    table_slot = round_up(body_slot + height * pitch + 2 * line, line)
    bits = index_bits(origin, sequence + layout.inner)
    row_packs = ceil_div(width + problem.pack - 1, problem.pack)
    divided = width, row_packs, grid.panel, grid.stack, grid.tiles
    input_end = request.a.byte_bounds[1] // request.a.dtype.itemsize
    fields: Fields = {
        "tiling": [
            *origin,
            *axes_field(sequence, origin, bits),
            *axes_field(layout.inner, origin, bits),
            *(scans * length, columns, input_end, grid.group_rows, height, pitch),
            *(word for each in divided for word in divisor(each, 32)),
        ],
        "period": period,
        "spans": divisor(ceil_div(period, span), 32),
        "depth": THREADS // width,
        "staging": staging,
        "body_slot": body_slot,
        "table_slot": table_slot,
        "window": window,
        "min_count": request.min_count,
        "near_window": near_window,
        "middle_spans": table.middle,
        "halo_spans": table.halo,
        "span_counts": table.field(),
        "tree": tree,
    }
    arguments: tuple[str | int, ...] = (
        *(fold.where is not None, rank(sequence), len(layout.inner), span, run),
        window if is_compiled_in else 0,
        f"Middle::{'kTiles' if gap else 'kSpans' if table.middle else 'kRows'}",
        *(
            "Rows::kSkewed" if pitch > width else input_rows,
            "Rows::kClipped" if is_clipped else output_rows,
        ),
        problem.stores_directly(width),
    )
    held_bytes = max(run * traits.state_bytes, span * max(slot_bytes, 4))
    resident = next(n for most, n in tuning.RESIDENT_BLOCKS.items() if held_bytes <= most)
    shared_bytes = table_slot * slot_bytes + table.rows * width * traits.state_bytes
    # Registers need not be spared for more blocks than shared memory holds.
    resident = min(resident, device.shared_bytes // shared_bytes)
    kernel = Kernel("window/tiles.cu", "WindowTiles", arguments, bits, resident)
    program, parameters = build(kernel, traits, fields)

    nodes = scans * grid.strips * width * tree.nodes
    return Launch(
        _describe(shape, run, table),
        program,
        grid.blocks if request.size else 0,
        THREADS,
        parameters,
        shared_bytes=shared_bytes,
        zeroed_bytes=TICKET_BYTES + nodes * node_bytes(traits) if gap else 0,
    )
