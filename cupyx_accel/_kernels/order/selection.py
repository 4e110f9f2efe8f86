"""Picks the kernels for quantiles, and plans sorted.cu and tiles.cu."""

from collections.abc import Sequence

import numpy as np

from cupyx_accel._kernels.common.integers import ceil_div
from cupyx_accel._kernels.common.source import THREADS, Kernel
from cupyx_accel._kernels.common.steps import Operand, Steps
from cupyx_accel._kernels.order import tuning
from cupyx_accel._kernels.order.network import largest_network, network_for
from cupyx_accel._kernels.order.planes import planes_for, select_in_planes
from cupyx_accel._kernels.order.quantiles import SCALAR_FRACTIONS, Quantiles
from cupyx_accel._kernels.order.slices import Slices, slices_of, unsliced
from cupyx_accel._kernels.order.splits import select_in_splits, workspace_for
from cupyx_accel._kernels.order.tiling import Tiling, choose_tiling, most_targets
from cupyx_accel._model.arrays import kept_shape, packed
from cupyx_accel._model.plan import Device, Schedule
from cupyx_accel._model.requests.order import QuantileRequest
from cupyx_accel._ops.quantiles import method_of


def _sort(steps: Steps, slices: Slices, quantiles: Quantiles) -> None:
    network = network_for(slices.length, slices.key_bytes, tuning.MAX_RUN_BYTES)
    quantiles.launch(
        steps,
        f"sorting in registers, {network.lanes} threads for each slice",
        Kernel("order/sorted.cu", "SortedQuantiles", (*slices.ranks, network.items), slices.bits),
        slices,
        {"lane_bits": network.lanes.bit_length() - 1},
        ceil_div(slices.number, THREADS // network.lanes),
        network.shared_bytes,
    )


def _select_in_tiles(steps: Steps, slices: Slices, quantiles: Quantiles, tiling: Tiling) -> None:
    quantiles.launch(
        steps,
        f"selection in {tiling.bins} bins, {tiling.width} slices for each block",
        tiling.kernel("order/tiles.cu", "SelectInTiles", slices)._replace(reads=2),
        slices,
        {"tiling": tiling.words(tiling.room)},
        ceil_div(slices.number, tiling.width),
        tiling.shared_bytes,
    )


def _cost_without_planes(slices: Slices, is_sorted: bool) -> float:
    if not is_sorted:
        return tuning.SELECTION_COST * slices.itemsize * slices.length + tuning.SELECTED_SLICE_COST
    levels = (slices.length - 1).bit_length()
    comparisons = levels * (levels + 1) // 2 << levels
    return tuning.STAGE_COST * slices.key_bytes * comparisons + tuning.SORTED_SLICE_COST


def select(
    steps: Steps,
    a: Operand,
    axes: Sequence[int],
    quantiles: Quantiles,
    result: Operand,
    fractions: Operand | None = None,
) -> None:
    """Add the steps that select quantiles. `result` is the first fraction's, with axes kept.

    Unless the fractions are an operand, they are the call's `SCALAR_FRACTIONS` scalars.
    """
    # Every kernel has the same operands, so another array stands in for any that goes unused.
    slices = slices_of(axes, (a, unsliced(fractions or a)), (result, unsliced(result)))
    total, most = quantiles.total, most_targets(slices, steps.device)
    longest_sorted = min(
        tuning.SORTED_LENGTH_PER_QUANTILE * total, largest_network(slices.key_bytes)
    )
    is_sortable = slices.length <= longest_sorted
    planes = planes_for(slices, steps.device)
    if planes and planes.cost(total) < _cost_without_planes(slices, is_sortable):
        select_in_planes(steps, slices, quantiles, planes)
        return
    if is_sortable:
        _sort(steps, slices, quantiles)
        return

    rounds = [
        quantiles._replace(first=first, number=min(most, total - first))
        for first in range(0, total, most)
    ]
    tilings = [choose_tiling(slices, some.number, steps.device) for some in rounds]
    sizes = [workspace_for(slices, tiling).total_bytes for tiling, is_split in tilings if is_split]
    memory = steps.temporary((max(sizes),), np.dtype(np.uint8)) if sizes else result
    for some, (tiling, is_split) in zip(rounds, tilings, strict=True):
        if is_split:
            select_in_splits(steps, slices, some, tiling, memory)
        else:
            _select_in_tiles(steps, slices, some, tiling)


def plan_quantiles(request: QuantileRequest, device: Device) -> Schedule:
    """Plan quantiles. Beyond `SCALAR_FRACTIONS`, the fractions are the call's second input."""
    steps, (result,), total = Steps(device), request.new_results(), request.fraction_count
    if result.size:
        leading = len(request.q_shape)
        first = result._replace(shape=result.shape[leading:], strides=result.strides[leading:])
        first = first.with_unit_axes(kept_shape(request.shape, request.axes))
        method = method_of(request)
        quantiles = Quantiles(method, request.skips_nan, 0, total, total, first.size)
        a, uploaded = (
            Operand(("input", 0), request.a),
            Operand(("input", 1), packed((total,), np.dtype(float))),
        )
        fractions = uploaded if total > SCALAR_FRACTIONS else None
        select(steps, a, request.axes, quantiles, Operand(("result", 0), first), fractions)
    return steps.schedule([result])
