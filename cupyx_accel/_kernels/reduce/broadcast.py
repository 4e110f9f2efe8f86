"""The planner of broadcast.cu."""

import dataclasses
import functools
from collections.abc import Sequence

from cupyx_accel._kernels.common import access, tuning
from cupyx_accel._kernels.common.integers import ceil_div, power_of_two_from, round_up
from cupyx_accel._kernels.common.parameters import Fields, axes_field, divisor, rank, unit_axis
from cupyx_accel._kernels.common.source import THREADS, Kernel
from cupyx_accel._kernels.common.traits import KernelTraits, kernel_traits
from cupyx_accel._kernels.reduce.columns import columns_for_each_thread, tile_columns
from cupyx_accel._kernels.reduce.rows import segment_for_rows, tile_rows
from cupyx_accel._kernels.reduce.tiling import ReducePlanner, TilePlan, tiled_launch
from cupyx_accel._model.arrays import ArraySpec
from cupyx_accel._model.cuda_types import Cost, instantiate
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.expressions import Input, in_order
from cupyx_accel._model.formula import Formula
from cupyx_accel._model.layout import Axis, count
from cupyx_accel._model.operators import Usage
from cupyx_accel._model.plan import Device, Launch
from cupyx_accel._model.requests.reduce import ReduceRequest
from cupyx_accel._model.symbols import gcd

_MAX_THREADS = 1024
_MAX_SHARED_BYTES = 64 << 10  # the least that any of our GPUs allows a block


@functools.lru_cache(maxsize=256)
def _traits(
    phases: tuple[Formula, ...], last: Formula, arrays: int, outputs: tuple[DType, ...]
) -> KernelTraits:
    """Return the traits of all the formulas together; `Formula` is the last."""
    each = [kernel_traits(phase, phase.result_dtypes, Usage()) for phase in phases]
    final = kernel_traits(last, outputs, Usage())
    sources = [f"namespace phase{i} {{\n{phase.source}\n}}" for i, phase in enumerate(each)]
    return dataclasses.replace(
        final,
        source="\n".join([*sources, final.source]),
        headers=tuple(dict.fromkeys(name for one in (*each, final) for name in one.headers)),
        inputs=final.inputs[:arrays],
        state_bytes=max(phase.state_bytes for phase in each),
        cost=max(phase.cost for phase in each),
        programs={},
    )


class _SlicePlanner(ReducePlanner):
    def split(self, width: int, batches: int) -> tuple[int, int]:
        return 1, batches


def _plan_tile(planner: _SlicePlanner) -> tuple[TilePlan, int]:
    """Return how the slices are reduced, and how many states each thread then holds."""
    slice_bytes = planner.length * planner.element_bytes

    def set_threads(
        narrowest_tile_bytes: int, most: int = tuning.MAX_TILE_BYTES_PER_THREAD
    ) -> None:
        wanted = power_of_two_from(ceil_div(narrowest_tile_bytes, most))
        planner.threads = min(max(wanted, THREADS), _MAX_THREADS)

    if (segment := segment_for_rows(planner)) is not None:
        halvings = 1 if slice_bytes >= tuning.LONG_SLICE_BYTES else 0
        set_threads(slice_bytes, tuning.MAX_TILE_BYTES_PER_THREAD >> halvings)
        cost = Cost.HEAVY if planner.element_bytes < 4 else planner.traits.cost
        share = tuning.TILE_BYTES_PER_THREAD << max(cost - Cost.LIGHT - halvings, 0)
        lanes = power_of_two_from(ceil_div(slice_bytes, share))
        return tile_rows(planner, segment, min(lanes, planner.threads)), 1
    strip = tuning.MIN_STRIP_BYTES // planner.itemsize
    beside = planner.kept[-1].extent if planner.fastest_is_kept else planner.outputs
    if beside < strip:
        # A tile takes whole rows, which follow each other in memory.
        planner.max_pack_size = gcd(planner.max_pack_size, beside)
    columns = columns_for_each_thread(planner)
    narrowest = ceil_div(min(beside, strip), columns)
    set_threads(narrowest * columns * slice_bytes)
    share = (
        tuning.NARROW_TILE_BYTES_PER_THREAD
        if beside < strip
        else tuning.COLUMN_TILE_BYTES_PER_THREAD
    )
    depth = power_of_two_from(ceil_div(slice_bytes * columns, share))
    lanes = max(planner.threads // depth, narrowest)
    return tile_columns(planner, lanes - lanes % narrowest if beside < strip else lanes), columns


def _choose_access(array: ArraySpec, operand: int, origin: int, axes: list[Axis], size: int) -> str:
    """Return how an array moves through packs of `size` along the fastest of the axes."""
    *slower, (extent, strides) = axes
    borders = [axis.strides[operand] for axis in slower]
    if slower and extent % size:
        # Packs straddle rows, so the rows must follow each other without a gap.
        is_regular = borders == [
            count(axes[i + 1 :]) * strides[operand] for i in range(len(slower))
        ]
    else:
        is_regular = strides[operand] == 0 or access.are_multiples(borders, size)
    if is_regular and strides[operand] == 0:
        return access.UNIFORM
    is_aligned = access.phase(array, origin) % size == 0
    return access.PACKED if is_regular and strides[operand] == 1 and is_aligned else access.GATHERED


def _plan_packs(
    planner: _SlicePlanner, arrays: Sequence[ArraySpec], width: int
) -> tuple[str, int, list[str]]:
    """Return the direction and size of the last step's packs, and each array's access."""
    size = access.PACK_BYTES // max(array.dtype.itemsize for array in arrays)
    if planner.fastest_is_kept:
        size = gcd(min(size, tuning.MAX_COLUMNS), planner.kept[-1].extent, width)
    kept, reduced = planner.kept or [unit_axis(planner.origin)], planner.reduced
    is_across = planner.fastest_is_kept
    axes = reduced + kept if is_across else kept + reduced
    each = [_choose_access(a, k, planner.origin[k], axes, size) for k, a in enumerate(arrays)]
    is_ragged = axes[-1].extent % size != 0
    if each[planner.leader] != access.PACKED or size == 1:
        size, each, is_ragged = 1, [access.GATHERED] * len(arrays), False
    direction = (
        "kAcrossSlices" if is_across else "kStraddlingSlices" if is_ragged else "kAlongSlice"
    )
    return f"Packs::{direction}", size, each


def _cuts_sectors(planner: _SlicePlanner, width: int) -> bool:
    """Return whether neighbouring tiles share sectors, in elements that two passes map quickly."""
    if not planner.fastest_is_kept or planner.itemsize < 4:
        return False
    row = planner.kept[-1].extent
    return width < row and row * planner.itemsize % tuning.SECTOR_BYTES != 0


def plan_broadcast(
    request: ReduceRequest,
    phases: tuple[Formula, ...],
    outputs: Sequence[ArraySpec],
    device: Device,
) -> Launch | None:
    """Plan reductions and the map after them, or return None if their slices are too large.

    The request's formula is the map, whose `outputs` have the request's shape. Its inputs after the
    arrays are what the `phases` give, each of which passes on what it does not find itself.
    """
    if request.size == 0 or request.length == 1:
        return None
    arrays, carried = len(request.inputs), phases[0].result_dtypes
    traits = _traits(phases, request.formula, arrays, tuple(array.dtype for array in outputs))
    feeding = in_order(e for phase in phases for fold in phase.folds for e in fold.expressions)
    unused = set(range(arrays)) - {each.op.index for each in feeding if isinstance(each.op, Input)}
    # The layout counts positions if the request's formula wants them.
    request = dataclasses.replace(request, formula=max(phases, key=lambda p: p.uses_position))
    planner = _SlicePlanner(request, outputs, device, traits, unused)

    tile, states = _plan_tile(planner)
    threads, bits = planner.threads, planner.bits
    tile_bytes = min(tile.width, planner.outputs) * planner.length * planner.element_bytes
    # A Tuple nests, so each member may be padded to the widest.
    states_offset = round_up(tile.width * len(carried) * max(t.itemsize for t in carried), 16)
    shared_bytes = states_offset + threads * states * traits.state_bytes
    cache_bytes = tuning.SLICE_L2_SHARE * device.l2_bytes / device.multiprocessors
    if _cuts_sectors(planner, tile.width) and request.size * planner.itemsize > device.l2_bytes:
        cache_bytes = min(cache_bytes, tuning.MAX_CUT_TILE_BYTES)
    if tile_bytes > cache_bytes or shared_bytes > _MAX_SHARED_BYTES:
        return None

    direction, size, each = _plan_packs(planner, (*request.inputs, *outputs), tile.width)
    kernels = [
        instantiate(tile.template, f"phase{i}::Formula", *tile.arguments)
        for i in range(len(phases))
    ]
    loads = tuning.SLICE_LOADS if size > 1 else 2 * tuning.SLICE_LOADS
    arguments = (
        instantiate("Tuple", *kernels), access.accesses(*each), rank(planner.reduced), size, loads,
        direction, len(phases), len(carried),
    )  # fmt: skip
    resident = max(planner.blocks_on_multiprocessor * THREADS // threads, 1)
    kernel = Kernel("reduce/broadcast.cu", "BroadcastBack", arguments, bits, resident, threads)
    fields: Fields = {f"tile.{name}": value for name, value in planner.fields(tile).items()}
    fields["reduced"] = axes_field(planner.reduced, planner.origin, bits)
    fields["length"] = divisor(planner.length, bits)
    lanes = min(ceil_div(tile.width, size), threads)
    fields |= {
        "states_offset": states_offset,
        "lanes": divisor(lanes, 32),
        "depth": threads // lanes,
    }
    strategy = f"{tile.strategy}, broadcast back from the caches"
    launch = tiled_launch(
        strategy, kernel, traits, planner.outputs, tile.width, 1, "tile.tiling.grid", fields
    )
    return launch._replace(shared_bytes=shared_bytes)
