"""The planner of a reduction by label, which can bound its scratch by working in pieces."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from cupyx_accel._kernels.common.integers import ceil_div
from cupyx_accel._kernels.common.source import THREADS, Kernel
from cupyx_accel._kernels.common.steps import Operand, Piece, Steps, even_parts
from cupyx_accel._kernels.groups import tuning
from cupyx_accel._kernels.groups.atomic_bins import choose_atomics, plan_atomic_bins
from cupyx_accel._kernels.groups.bins import needs_sort, plan_bins
from cupyx_accel._kernels.groups.columns import plan_columns
from cupyx_accel._kernels.groups.digitize import Binning
from cupyx_accel._kernels.groups.shares import WalkPlanner
from cupyx_accel._kernels.groups.sort import sort_into_buckets
from cupyx_accel._model.arrays import ArraySpec
from cupyx_accel._model.formula import Formula
from cupyx_accel._model.layout import Axis, coalesce


def plan_labelled(
    steps: Steps,
    formula: Formula,
    values: Operand,
    labels: Operand,
    results: Sequence[Operand],
    axis: int | None,
    binning: Binning | None,
    bounds_scratch: bool,
) -> None:
    """Add the steps that reduce the values by their labels.

    If `axis` is None, values and labels have one shape. If `binning` is given, it finds the group
    of each label.
    """
    if axis is None and (flat := _walked_together(values, labels, formula.uses_position)):
        axis, (values, labels) = 0, flat
    # Where the arrays have yet to be flattened, the planner sees only their size.
    along = values if axis is not None else values.seen_as(values.spec.size, 1)
    whole = WalkPlanner(steps, formula, along, labels, results, axis or 0)
    if whole.suits_columns(tuning.MIN_BINNED_LENGTH):
        assert binning is None
        # The sort takes one more bit if need be, so that labels of no group come after the last
        # group's.
        bits, groups = whole.bits, whole.places
        _, order, offsets = sort_into_buckets(
            steps, bits, labels, None, groups, 0, groups.bit_length()
        )
        return plan_columns(whole, offsets, order)

    if axis is not None and binning is None and (atomics := choose_atomics(whole, bounds_scratch)):
        return plan_atomic_bins(whole, labels, atomics)

    def plan(values: Operand, labels: Operand, targets: Sequence[Operand] = results) -> None:
        if axis is None:
            values, labels = (_flattened(steps, each) for each in (values, labels))
        planner = WalkPlanner(
            steps, formula, values, labels, targets, axis or 0, targets != results
        )
        plan_bins(planner, labels, binning)

    copies = axis is None or needs_sort(whole)
    limit = tuning.COPIED_PIECE if copies else tuning.UNCOPIED_PIECE
    limit = max(limit, tuning.PIECE_FOR_EACH_GROUP * whole.places)
    # A formula that uses positions gets no pieces, since they would count from each piece's start.
    if not bounds_scratch or whole.length <= limit or formula.uses_position:
        return plan(values, labels)

    totals = steps.temporary((results[0].spec.size, whole.traits.state_bytes), np.dtype(np.uint8))
    targets = [Operand(totals.buffer, each.spec) for each in results]
    _launch_totals(whole, totals, are_complete=False)
    if axis is None:
        pieces = _slabs([Piece(values), Piece(labels)], values.spec.memory_order, limit)
    else:
        pieces = (
            [Piece(values).along(axis, part), Piece(labels).along(0, part)]
            for part in even_parts(whole.length, limit)
        )
    steps.in_pieces(pieces, lambda values, labels: plan(values, labels, targets))
    return _launch_totals(whole, totals, are_complete=True)


def _launch_totals(planner: WalkPlanner, totals: Operand, are_complete: bool) -> None:
    count, _ = totals.spec.shape
    planner.steps.launch(
        "the totals of the pieces", Kernel("groups/totals.cu", "Totals", (), planner.bits),
        {"count": count, "length": planner.length, "are_complete": are_complete},
        [totals], [*planner.results, totals, totals],
        blocks=ceil_div(count, THREADS), traits=planner.traits,
    )  # fmt: skip


def _slabs(arrays: list[Piece], order: Sequence[int], limit: int) -> Iterator[list[Piece]]:
    """Cut arrays of one shape along the first axis in `order`, and if need be along the next."""
    (axis, *faster), shape = order, arrays[0].operand.spec.shape
    row = math.prod(shape[each] for each in faster)
    for part in even_parts(shape[axis], max(limit // row, 1)):
        slab = [each.along(axis, part) for each in arrays]
        yield from _slabs(slab, faster, limit) if row > limit else [slab]


def _flat_stride(spec: ArraySpec, order: Sequence[int]) -> int | None:
    """Return the one stride that walks the axes in that order, if there is one."""
    strides = spec.element_strides
    axes = coalesce(Axis(spec.shape[axis], (strides[axis],)) for axis in order)
    return None if len(axes) > 1 else axes[0].strides[0] if axes else 1


def _walked_together(values: Operand, labels: Operand, in_c_order: bool) -> list[Operand] | None:
    """Return values and labels with one axis, if a stride for each can walk them in step."""
    size, order = values.spec.size, values.spec.memory_order
    own, other = (
        _flat_stride(each.spec, sorted(order) if in_c_order else order) for each in (values, labels)
    )
    if own is None or other is None:
        return None
    return [values.seen_as(size, own), labels.seen_as(size, other)]


def _flattened(steps: Steps, array: Operand) -> Operand:
    """Return the array flattened in C order. It is copied only if no stride can walk it so."""
    size, stride = array.spec.size, _flat_stride(array.spec, range(array.spec.ndim))
    return steps.copy(array).seen_as(size, 1) if stride is None else array.seen_as(size, stride)
