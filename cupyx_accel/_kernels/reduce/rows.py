"""The planner of rows.cu."""

from typing import NamedTuple

from cupyx_accel._kernels.common import access, tuning
from cupyx_accel._kernels.common.integers import ceil_div, power_of_two_from, power_of_two_up_to
from cupyx_accel._kernels.common.parameters import Fields, axes_field, divisor, rank
from cupyx_accel._kernels.common.source import THREADS
from cupyx_accel._kernels.reduce.tiling import ReducePlanner, TilePlan
from cupyx_accel._model.cuda_types import Cost
from cupyx_accel._model.layout import count


class Segment(NamedTuple):
    pack_size: int
    packs: int
    singles: int


def _segment(planner: ReducePlanner) -> Segment:
    *others, (extent, strides) = planner.kept + planner.reduced
    leader = planner.leader
    size = planner.max_pack_size if strides[leader] == 1 else 1
    starts = [planner.phase(leader), *[axis.strides[leader] for axis in others]]
    # Where heads and tails would be much of a row, smaller packs shorten them.
    while (
        size > tuning.MIN_RAGGED_PACK
        and extent < tuning.RAGGED_ROW_FACTOR * size * size
        and not access.are_multiples([extent, *starts], size)
    ):
        size //= 2
    # The widest loads fetch whole cache lines, and with them any gaps between short segments.
    spacing = min([axis.abs_stride(leader) for axis in others], default=0)
    if extent * planner.itemsize < tuning.LINE_BYTES and spacing >= 2 * extent:
        size = min(size, access.PACK_BYTES // 2 // planner.itemsize or 1)
    longest_head = 0 if access.are_multiples(starts, size) else size - 1
    packs = max(extent - longest_head, 0) // size
    singles = extent - packs * size
    if singles and extent < tuning.MIN_RAGGED_SEGMENT and len(planner.reduced) > 1:
        return Segment(1, extent, 0)
    return Segment(size, packs, singles)


def segment_for_rows(planner: ReducePlanner) -> Segment | None:
    """Return how each segment is read, or None if lanes had better run along the outputs."""
    if planner.length <= 1 or planner.fastest_is_kept:
        return None
    segment, length, leader = _segment(planner), planner.length, planner.leader
    if not planner.kept:
        return segment
    # Segments count as one row if they are whole packs, or if no other output lies between them.
    if len(planner.reduced) > 1 and (segment.singles or segment.pack_size < planner.max_pack_size):
        spacing = planner.kept[-1].abs_stride(leader)
        length = count(axis for axis in planner.reduced if axis.abs_stride(leader) <= spacing)
    is_long = length * planner.itemsize >= tuning.MIN_ROW_BYTES
    has_many_elements = len(planner.reduced) == 1 and length > tuning.MAX_SHORT_ROW_LOADS
    return segment if is_long or has_many_elements else None


def _access(planner: ReducePlanner, operand: int, size: int) -> str:
    """Return how an input is loaded. It is packed if it keeps in step with the leader's packs."""
    if operand == planner.leader:
        return access.PACKED if size > 1 else access.GATHERED
    *others, (_, strides) = planner.kept + planner.reduced
    if operand in planner.invariants:
        return access.INVARIANT
    if size == 1 or strides[operand] not in (0, 1):
        return access.GATHERED
    if strides[operand] == 0:
        return access.UNIFORM
    leader = planner.leader
    drifts = [axis.strides[operand] - axis.strides[leader] for axis in others]
    drifts.append(planner.phase(operand) - planner.phase(leader))
    return access.PACKED if access.are_multiples(drifts, size) else access.GATHERED


def _choose_lanes(planner: ReducePlanner, batches: int) -> int:
    """Return the threads for each output; `batches` is what one thread alone would load."""
    *segments, row = planner.reduced
    kept, leader = planner.kept, planner.leader
    lanes = power_of_two_from(ceil_div(batches, tuning.FEW_ROW_BATCHES))
    if lanes > tuning.ROW_LANES and planner.traits.cost is not Cost.LIGHT:
        lanes = max(
            power_of_two_from(ceil_div(batches, planner.batches_for_merge)), tuning.ROW_LANES
        )
    if segments and kept and kept[-1].abs_stride(leader) < segments[-1].abs_stride(leader):
        row_bytes = row.extent * planner.itemsize
        if row_bytes < tuning.SHORT_SEGMENT_BYTES:
            along_row = power_of_two_from(ceil_div(row_bytes, access.PACK_BYTES))
            lanes = max(along_row, THREADS // power_of_two_from(kept[-1].extent))
            lanes = min(lanes, power_of_two_up_to(batches // tuning.FEW_ROW_BATCHES or 1))
    else:
        to_fill_gpu = ceil_div(planner.resident_blocks * THREADS, planner.outputs or 1)
        lanes = max(lanes, power_of_two_from(to_fill_gpu))
    return min(lanes, power_of_two_from(batches), THREADS)


def tile_rows(planner: ReducePlanner, segment: Segment, lanes: int = 0) -> TilePlan:
    """Plan a tile with `lanes` threads for each output, or by default with the best number."""
    *segments, row = planner.reduced
    size, bits = segment.pack_size, planner.bits
    loads = min(tuning.BATCH_BYTES // (size * planner.element_bytes) or 1, tuning.MAX_ROW_LOADS)
    if planner.traits.is_heavy:
        loads = min(loads, tuning.HEAVY_ROW_ELEMENTS // size or 1)
    packs, singles = count(segments) * segment.packs, count(segments) * segment.singles
    lanes = lanes or _choose_lanes(planner, ceil_div(packs or singles, loads))
    width = planner.threads // lanes
    splits, batches = planner.split(width, ceil_div(packs or singles, loads * lanes))

    fields: Fields = {
        "segments": axes_field(segments, planner.origin, bits),
        "along_segment": row.strides,
        "packs_per_segment": divisor(segment.packs, bits),
        "singles_per_segment": divisor(segment.singles, bits),
        "packs": (packs, loads * lanes * batches),
        "singles": (singles, ceil_div(singles, splits)),
        "packed_length": segment.packs * size,
        "lanes_log2": lanes.bit_length() - 1,
    }
    each = access.accesses(*[_access(planner, k, size) for k in range(len(planner.inputs))])
    arguments = each, planner.leader, rank(planner.kept), len(segments), size, loads
    load_bytes = (size if packs else 1) * planner.itemsize
    strategy = f"rows, {lanes} lanes for each output, {load_bytes}-byte loads"
    return TilePlan(strategy, "reduce/rows.cu", "ReduceRows", arguments, width, splits, fields)
