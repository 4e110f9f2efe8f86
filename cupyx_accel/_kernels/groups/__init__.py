"""Picks the kernels for a reduction by segment or group."""

from collections.abc import Sequence

from cupyx_accel._kernels.common.steps import Operand, Steps, operands
from cupyx_accel._kernels.groups import tuning
from cupyx_accel._kernels.groups.bins import plan_bins
from cupyx_accel._kernels.groups.columns import plan_columns
from cupyx_accel._kernels.groups.rows import plan_rows
from cupyx_accel._kernels.groups.shares import WalkPlanner
from cupyx_accel._kernels.groups.sort import sort_into_buckets
from cupyx_accel._model.arrays import ArraySpec
from cupyx_accel._model.formula import Formula
from cupyx_accel._model.layout import Axis, coalesce
from cupyx_accel._model.plan import Device, Schedule
from cupyx_accel._model.requests.groups import GroupedRequest, SegmentRequest


def plan_grouped(request: GroupedRequest, device: Device) -> Schedule:
    steps, specs = Steps(device), request.new_results()
    (values, index), results = operands("input", request.inputs), operands("result", specs)
    if specs[0].size == 0:
        return steps.schedule(specs)
    if isinstance(request, SegmentRequest):
        planner = WalkPlanner(steps, request.formula, values, index, results, *request.axes)
        (plan_columns if planner.suits_columns(tuning.MIN_SEGMENTED_LENGTH) else plan_rows)(
            planner, index
        )
    else:
        axis = None if request.flattens else request.axes[0]
        plan_labelled(steps, request.formula, values, index, results, axis)
    return steps.schedule(specs)


def plan_labelled(
    steps: Steps,
    formula: Formula,
    values: Operand,
    labels: Operand,
    results: Sequence[Operand],
    axis: int | None,
) -> None:
    if axis is None:
        axis, (values, labels) = 0, _flattened(steps, values, labels, formula.uses_position)
    planner = WalkPlanner(steps, formula, values, labels, results, axis)
    if not planner.suits_columns(tuning.MIN_BINNED_LENGTH):
        plan_bins(planner, labels)
        return
    # With a bit to spare if need be, so that labels of no group come after the last group's.
    groups = planner.places
    _, order, offsets = sort_into_buckets(
        steps, planner.bits, labels, None, groups, 0, groups.bit_length()
    )
    plan_columns(planner, offsets, order)


def _flat_stride(spec: ArraySpec, order: Sequence[int]) -> int | None:
    """Return the one stride that walks the axes in that order, if there is one."""
    strides = spec.element_strides
    axes = coalesce(Axis(spec.shape[axis], (strides[axis],)) for axis in order)
    return None if len(axes) > 1 else axes[0].strides[0] if axes else 1


def _flattened(steps: Steps, values: Operand, labels: Operand, in_c_order: bool) -> list[Operand]:
    """Return both with one axis. An array is copied only if no stride can walk it."""
    size, both = values.spec.size, (values, labels)
    if not in_c_order:
        own, other = (_flat_stride(each.spec, values.spec.memory_order) for each in both)
        if own is not None and other is not None:
            return [values.seen_as(size, own), labels.seen_as(size, other)]
    strides = (_flat_stride(each.spec, range(each.spec.ndim)) for each in both)
    return [
        steps.copy(each).seen_as(size, 1) if stride is None else each.seen_as(size, stride)
        for each, stride in zip(both, strides, strict=True)
    ]
