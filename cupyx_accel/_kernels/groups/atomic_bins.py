"""The planner of atomic_bins.cu, and of atomic_results.cu, which follows it."""

import functools
from typing import NamedTuple

from cupyx_accel._kernels.common.integers import ceil_div, power_of_two_up_to, round_up
from cupyx_accel._kernels.common.parameters import Fields, axes_field, divisor, rank
from cupyx_accel._kernels.common.source import THREADS, WARP_SIZE, Kernel
from cupyx_accel._kernels.common.steps import RESERVED_SHARED_BYTES, Operand
from cupyx_accel._kernels.groups import tuning
from cupyx_accel._kernels.groups.bins import copies_of_bins, needs_sort
from cupyx_accel._kernels.groups.shares import WalkPlanner
from cupyx_accel._kernels.map import plan_fill
from cupyx_accel._model import dtypes
from cupyx_accel._model.cuda_types import cuda_type, instantiate
from cupyx_accel._model.expressions import Input
from cupyx_accel._model.formula import Formula
from cupyx_accel._model.layout import Axis
from cupyx_accel._model.operators import Fold, Result
from cupyx_accel._ops.arithmetic import CountNonzero, LogicalOr, Mean, Sum, narrowest
from cupyx_accel._ops.extremes import ArgExtreme, Extreme

_COUNT_BYTES, _CELL_WORD_BYTES, _STATIC_SHARED_BYTES = 4, 8, 256
# The bytes of a slot and the words of a cell of `FloatSums`, by the size of a float.
_FLOAT_SUMS = {4: (8, 13), 8: (12, 70)}


class Bins(NamedTuple):
    """A class that atomic_bins.cu takes as its `Bins`."""

    strategy: str
    type: str
    slot_bytes: int
    cell_words: int
    gains_from_copies: bool
    min_groups: int = 1


def _sums(fold: Fold) -> Bins | None:
    term, averages = narrowest(fold.operands[0]), isinstance(fold.reducer, Mean)
    count_bytes = _COUNT_BYTES * averages
    if dtypes.kind(term.dtype) == "f":
        # A float that was widened on its way needs no more digits than it had.
        is_widened = dtypes.kind(term.uncast.dtype) == "f" and term.dtype == dtypes.FLOAT64
        real = dtypes.arithmetic((term.uncast if is_widened else term).dtype)
        limb_bytes, words = _FLOAT_SUMS[real.itemsize]
        name, least = instantiate("FloatSums", real, averages), tuning.MIN_FLOAT_SUM_GROUPS
        return Bins("exact sums", name, limb_bytes + count_bytes, words, True, least)
    if dtypes.kind(fold.element) == "c" or (averages and dtypes.kind(fold.element) != "f"):
        return None
    name = instantiate("IntegerSums", averages)
    return Bins("exact sums", name, 8 + count_bytes, 1 + averages, True)


def _winners(fold: Fold, reducer: Extreme | ArgExtreme, has_fill: bool) -> Bins | None:
    kind, size = dtypes.kind(fold.element), fold.element.itemsize
    has_position = reducer.yields_index
    if not isinstance(fold.operands[0].op, Input) or kind not in "fiu":
        return None
    # A rank has no room for both a wide key and a position. An integer may have the rank 0.
    if (has_position and size > 4) or (has_fill and (kind != "f" or fold.where is not None)):
        return None
    number = int(has_fill)  # the test for an empty group is the first fold
    name = instantiate(
        "Winners", "Formula", number, reducer.greatest, reducer.skips_nan, has_position
    )
    return Bins("the winners", name, 8 if has_position else max(size, 4), 1, False)


@functools.lru_cache(maxsize=256)
def _bins_for(formula: Formula) -> Bins | None:
    """Return None unless the result can be made to ignore the order of the elements."""
    if formula.is_partial:
        return None
    (*others, fold), (result,) = formula.folds, formula.results
    reducer = fold.reducer
    if isinstance(reducer, Sum | Mean | CountNonzero):
        return _sums(fold) if isinstance(result.op, Result) and not others else None
    if isinstance(reducer, Extreme | ArgExtreme):
        is_alone = all(isinstance(other.reducer, LogicalOr) for other in others)
        return _winners(fold, reducer, has_fill=bool(others)) if is_alone else None
    return None


class AtomicPlan(NamedTuple):
    bins: Bins
    width: int  # the lines of a block
    windows: int


def _room(planner: WalkPlanner, bins: Bins) -> int:
    """Return the slots that fit in shared memory."""
    available = planner.steps.device.shared_bytes - RESERVED_SHARED_BYTES - _STATIC_SHARED_BYTES
    return available // bins.slot_bytes


def choose_atomics(planner: WalkPlanner, bounds_scratch: bool) -> AtomicPlan | None:
    """Return None if the call cannot use atomics, or if bins.cu is likely to be quicker."""
    bins, groups, length = _bins_for(planner.formula), planner.places, planner.length
    if bins is None or planner.bits != 32 or length == 0:
        return None
    if groups < bins.min_groups or copies_of_bins(planner, groups) == WARP_SIZE:
        return None
    is_across = planner.across and planner.across[-1].abs_stride(0) < planner.along.abs_stride(0)
    width = planner.across[-1].extent if is_across else 1
    spares_sort = needs_sort(planner)
    if length * width < tuning.MIN_ATOMIC_ELEMENTS and (planner.lines > 1 or not spares_sort):
        return None
    if planner.lines > 1:
        table_bytes = groups * bins.cell_words * _CELL_WORD_BYTES  # for each line
        ratio = tuning.VALUES_TO_TABLE_FOR_SORT if spares_sort else tuning.VALUES_TO_TABLE
        if table_bytes * ratio > length * planner.itemsize:
            return None
        if bounds_scratch and table_bytes * planner.lines > tuning.MAX_BOUNDED_TABLE_BYTES:
            return None
    windows = ceil_div(groups, _room(planner, bins) // width)
    return AtomicPlan(bins, width, windows) if windows <= tuning.MAX_ATOMIC_WINDOWS else None


def _share(planner: WalkPlanner, plan: AtomicPlan, window: int) -> int:
    """Return a block's places along the axis, so that the blocks fill the GPU in whole waves."""
    multiprocessors = planner.steps.device.multiprocessors
    side_by_side = planner.lines // plan.width * plan.windows
    # Each block clears and reads all its bins, which its share must pay for.
    ample = max(tuning.ATOMIC_FOR_EACH_BIN * window, tuning.AMPLE_ATOMIC_ELEMENTS // plan.width)
    waves = min(side_by_side * planner.length // (multiprocessors * ample), tuning.ATOMIC_WAVES)
    shares = max(max(waves, 1) * multiprocessors // side_by_side, 1)
    return max(ceil_div(planner.length, shares), window)


def plan_atomic_bins(planner: WalkPlanner, labels: Operand, plan: AtomicPlan) -> None:
    steps, (result,), (bins, width, windows) = planner.steps, planner.results, plan
    length, cells, window = planner.length, result.spec.size, ceil_div(planner.places, windows)
    element_bytes = max(planner.itemsize, 4) + max(labels.dtype.itemsize, 4)
    loads = power_of_two_up_to(tuning.ATOMIC_BATCH_BYTES // element_bytes)
    threads = tuning.ATOMIC_THREADS
    depth, tiles = threads // width, planner.lines // width
    share = round_up(_share(planner, plan, window), loads * depth)
    copies = 1
    if bins.gains_from_copies:
        affordable = (
            min(_room(planner, bins) // width, share // tuning.ATOMIC_FOR_EACH_COPY) // window
        )
        copies = power_of_two_up_to(max(min(affordable, WARP_SIZE // width), 1))

    (value_stride, result_stride), origin = planner.along.strides, (0, 0, 0, 0)
    across = [Axis(extent, (value, 0, cell, 0)) for extent, (value, cell) in planner.across]
    fields: Fields = {
        "across": axes_field(across, origin, 32),
        "along": (value_stride, labels.stride, result_stride, 0),
        "length": length,
        "groups": planner.places,
        "cells": cells,
        "window": window,
        "share": share,
        "share_bits": share.bit_length(),
        "copies": copies,
        "width": divisor(width, 32),
        "depth": depth,
        "windows": divisor(windows, 32),
        "tiles": divisor(tiles, 32),
    }
    table = steps.temporary((bins.cell_words, cells), dtypes.INT64)
    steps.add(plan_fill(0, table.spec), table)
    arguments = bins.type, cuda_type(labels.dtype), rank(across), loads
    steps.launch(
        f"{bins.strategy} in {windows} windows of {window} groups",
        Kernel("groups/atomic_bins.cu", "ReduceAtomically", arguments, 32, threads=threads),
        fields, [planner.values, labels], [table],
        blocks=ceil_div(length, share) * tiles * windows,
        shared_bytes=max(window * width * copies, WARP_SIZE) * bins.slot_bytes,
        traits=planner.traits,
    )  # fmt: skip
    steps.launch(
        "the results from their table",
        Kernel("groups/atomic_results.cu", "ResultsOfCells", (bins.type,), 32, reads=0),
        {"cells": cells}, [table], [result],
        blocks=ceil_div(cells, THREADS), traits=planner.traits,
    )  # fmt: skip
