"""The planner of reduce_rows.cu."""

from typing import NamedTuple

from cupyx_accel._kernels import tuning
from cupyx_accel._kernels.integers import ceil_div, power_of_two_from
from cupyx_accel._kernels.operators import Cost
from cupyx_accel._kernels.parameters import Divisor, Field, axes_field, rank
from cupyx_accel._kernels.source import PACK_BYTES, THREADS
from cupyx_accel._kernels.tiling import Problem
from cupyx_accel._kernels.types import instantiate
from cupyx_accel._model.layout import count
from cupyx_accel._model.program import Launch


class _Segment(NamedTuple):
    pack_size: int
    packs: int
    singles: int


def _segment(problem: Problem) -> _Segment:
    *others, row = problem.layout.kept + problem.layout.reduced
    size = PACK_BYTES // problem.itemsize if row.step.input == 1 else 1
    aligned = problem.is_aligned(size, [axis.step.input for axis in others])
    longest_head = 0 if aligned else size - 1
    packs = max(row.extent - longest_head, 0) // size
    singles = row.extent - packs * size
    is_short = row.extent < tuning.SHORTEST_RAGGED_SEGMENT
    if singles and is_short and len(problem.layout.reduced) > 1:
        return _Segment(1, row.extent, 0)
    return _Segment(size, packs, singles)


def suits_rows(problem: Problem) -> bool:
    kept, reduced = problem.layout.kept, problem.layout.reduced
    if count(reduced) <= 1 or (kept and kept[-1].pace < reduced[-1].pace):
        return False
    if not kept:
        return True
    # Segments count as one row if they are whole packs, or if no other output lies between them.
    segment = _segment(problem)
    whole_packs = segment.singles == 0 and segment.pack_size * problem.itemsize == PACK_BYTES
    row = [axis for axis in reduced if whole_packs or axis.pace <= kept[-1].pace]
    return count(row) * problem.itemsize >= tuning.SHORTEST_ROW_BYTES


def _choose_lanes(problem: Problem, batches: int) -> int:
    """For an output that would take one lane so many batches."""
    *segments, row = problem.layout.reduced
    kept = problem.layout.kept
    useful = min(power_of_two_from(batches), THREADS)
    lanes = power_of_two_from(ceil_div(batches, tuning.FEW_ROW_BATCHES))
    if lanes > tuning.ROW_LANES and problem.task.op.cost is not Cost.LIGHT:
        lanes = power_of_two_from(ceil_div(batches, tuning.ROW_BATCHES))
    row_bytes = row.extent * problem.itemsize
    interleaved = segments and kept and kept[-1].pace < segments[-1].pace
    if interleaved and row_bytes < tuning.SHORT_SEGMENT_BYTES:
        along_row = power_of_two_from(ceil_div(row_bytes, PACK_BYTES))
        lanes = max(along_row, THREADS // power_of_two_from(kept[-1].extent))
    to_fill_gpu = ceil_div(problem.resident_blocks * THREADS, max(problem.outputs, 1))
    if not interleaved:
        lanes = max(lanes, power_of_two_from(to_fill_gpu))
    return min(lanes, useful)


def plan_rows(problem: Problem) -> Launch:
    *segments, row = problem.layout.reduced
    segment = _segment(problem)
    loads = min(tuning.BATCH_BYTES // (segment.pack_size * problem.itemsize), tuning.MOST_ROW_LOADS)
    if problem.task.op.is_heavy:
        loads = min(loads, tuning.HEAVY_ROW_ELEMENTS // segment.pack_size or 1)
    packs, singles = count(segments) * segment.packs, count(segments) * segment.singles
    units = packs or singles
    lanes = _choose_lanes(problem, ceil_div(units, loads))
    width = THREADS // lanes
    splitting = problem.split(width, ceil_div(units, loads * lanes))
    splits = splitting.splits

    fields: Field = (
        axes_field(segments),
        row.step,
        Divisor(segment.packs),
        Divisor(segment.singles),
        splitting.work(packs, loads * lanes),
        (singles, ceil_div(singles, splits)),
        segment.packs * segment.pack_size,
        lanes.bit_length() - 1,
    )
    kernel = instantiate(
        "ReduceRows",
        problem.task.type,
        rank(problem.layout.kept),
        len(segments),
        segment.pack_size,
        loads,
    )
    load_bytes = (segment.pack_size if packs else 1) * problem.itemsize
    strategy = f"rows, {lanes} lanes for each output, {load_bytes}-byte loads"
    return problem.launch(strategy, "reduce_rows.cu", kernel, width, splits, fields)
