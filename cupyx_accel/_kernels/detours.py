"""Reductions and scans for which a copy before or after the kernel saves more than it costs."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from cupyx_accel._kernels.common import tuning
from cupyx_accel._kernels.common.access import scatters_reads, scatters_writes
from cupyx_accel._kernels.common.integers import ceil_div
from cupyx_accel._kernels.common.steps import Operand, Piece, Steps, even_parts, operands
from cupyx_accel._kernels.map import plan_copy
from cupyx_accel._kernels.reduce import plan_reduction
from cupyx_accel._kernels.reduce.pairs import Table, find_table, plan_pairs
from cupyx_accel._kernels.scan import plan_scan
from cupyx_accel._model.arrays import ArraySpec, kept_shape, packed, replaced
from cupyx_accel._model.expressions import Expression, Input, node
from cupyx_accel._model.formula import with_leaves
from cupyx_accel._model.plan import Device, Schedule, Step
from cupyx_accel._model.requests.reduce import ReduceRequest
from cupyx_accel._model.requests.scan import ScanRequest

_Request = TypeVar("_Request", ReduceRequest, ScanRequest)
_Operands = list[Operand]


def _copy(steps: Steps, source: Operand, target: Operand, skipped: int = 0) -> None:
    steps.add(plan_copy(source.spec, target.spec, skipped), source, target)


def _specs(arrays: _Operands) -> tuple[ArraySpec, ...]:
    return tuple([array.spec for array in arrays])


def _reduce(steps: Steps, request: ReduceRequest, inputs: _Operands, results: _Operands) -> None:
    """Add a reduction, with copies for arrays whose memory order differs from the input's.

    A mask may get such a copy, and so may a result that is a good part of the bytes.
    """
    a = inputs[0].spec.broadcast_to(request.shape)
    looped = next((axis for axis in a.memory_order[::-1] if axis in request.axes), None)
    for k, mask in enumerate(inputs[1:], 1):
        is_mask = mask.dtype.kind == "b" and mask.spec.footprint == request.size
        if is_mask and scatters_reads(mask.spec.broadcast_to(a.shape), a, looped):
            inputs[k] = steps.temporary(a.shape, mask.dtype, a.memory_order)
            _copy(steps, mask, inputs[k])
    request, written = replace(request, inputs=_specs(inputs)), results
    if len(results) == 1 and request.length <= tuning.MAX_LENGTH_FOR_STAND_IN:
        like_input = replace(request, order="K").new_result(results[0].dtype)
        if scatters_writes(results[0].spec, like_input):
            written = [steps.temporary(like_input.shape, like_input.dtype, like_input.memory_order)]
    steps.add(plan_reduction(request, _specs(written), steps.device), *inputs, *written)
    if written is not results:
        _copy(steps, written[0], results[0])


def _in_place(request: ScanRequest, result: ArraySpec) -> ScanRequest:
    """Return the scan of an input that was cast, without loss, into the result."""

    def cast_back(leaf: Expression) -> Expression:
        return (
            node(leaf.op, result.dtype).astype(leaf.dtype) if isinstance(leaf.op, Input) else leaf
        )

    results = tuple(with_leaves(request.formula.results, cast_back))
    formula = replace(request.formula, inputs=(result.dtype,), results=results)
    axes = (request.result_axis,)
    return replace(request, formula=formula, inputs=(result,), shape=result.shape, axes=axes)


def _scan(steps: Steps, request: ScanRequest, inputs: _Operands, results: _Operands) -> None:
    """Add a scan. If the memory orders clash, copy the input to the result and scan in place."""
    (a, *others), result = inputs, results[0]
    fits = a.dtype == result.dtype or np.can_cast(a.dtype, result.dtype)
    if fits and not (others or results[1:] or request.include_initial or request.overlap):
        target = result.spec
        if request.flattens:
            strides = packed(request.shape, a.dtype).element_strides
            target = target._replace(
                shape=request.shape, strides=tuple(n * target.strides[0] for n in strides)
            )
            is_scattered = scatters_reads(a.spec, target)
        else:
            is_scattered = scatters_writes(target, a.spec)
        if is_scattered and a.spec.footprint == request.size * a.dtype.itemsize:
            _copy(steps, a, Operand(result.buffer, target))
            request, inputs = _in_place(request, result.spec), [result]
    for launch, own, _ in plan_scan(request, _specs(results), steps.device):
        steps.add(launch, *(inputs + results if own is None else results))


def _once_for_all_copies(
    plan: Callable[[Steps, _Request, _Operands, _Operands], None],
    steps: Steps,
    request: _Request,
    results: _Operands,
) -> None:
    """Compute only once along kept axes on which no input moves, and copy the equal results."""
    shape = request.shape
    inputs = [array.broadcast_to(shape) for array in request.inputs]
    axes = [
        axis
        for axis, extent in enumerate(shape)
        if extent > 1 and axis not in request.axes and not any(a.strides[axis] for a in inputs)
    ]
    if not axes:
        return plan(steps, request, operands("input", request.inputs), results)

    once = kept_shape(shape, axes)
    specs = tuple(array._replace(shape=once) for array in inputs)
    part = replace(request, shape=once, inputs=specs)
    whole, own = request.result_shape, part.result_shape
    axis, *others = (i for i in range(len(whole)) if whole[i] != own[i])
    # Where each copy is a long stretch of the result, the first can be the source of the rest.
    is_apart = all(abs(r.spec.strides[axis]) >= tuning.MIN_COPY_SPACING for r in results)
    if is_apart and not others:
        firsts = [Operand(buffer, spec._replace(shape=own)) for buffer, spec in results]
        rest, skips = replaced(whole, axis, whole[axis] - 1), 1
    else:
        firsts = [steps.temporary(own, r.dtype, r.spec.memory_order) for r in results]
        rest, skips = whole, 0
    plan(steps, part, operands("input", specs), firsts)
    for first, (buffer, spec) in zip(firsts, results, strict=True):
        target = Operand(buffer, spec._replace(shape=rest))
        _copy(steps, first, target, skips * spec.element_strides[axis])
    return None


def _within_bounds(
    plan: Callable[[Steps, _Request, _Operands, _Operands], None],
    request: _Request,
    outputs: Sequence[ArraySpec],
    result_axes: Sequence[int],
    device: Device,
) -> Schedule:
    """Go through the longest kept axis in pieces, if the whole would need large temporaries.

    `result_axes` are the axes of the inputs behind those of the results.
    """
    steps, results, shape = Steps(device), operands("result", outputs), request.shape
    _once_for_all_copies(plan, steps, request, results)
    count = ceil_div(steps.temporary_bytes, tuning.MAX_DETOUR_BYTES)
    inputs: _Operands = operands("input", [array.broadcast_to(shape) for array in request.inputs])
    kept = (axis for axis in range(request.ndim) if axis not in request.axes)
    moving = [axis for axis in kept if any(each.spec.strides[axis] for each in inputs)]
    if count <= 1 or not moving:
        return steps.schedule(outputs)

    def plan_piece(*arrays: Operand) -> None:
        specs = _specs([*arrays[: len(inputs)]])
        part = replace(request, inputs=specs, shape=specs[0].shape)
        _once_for_all_copies(plan, steps, part, [*arrays[len(inputs) :]])

    steps, axis = Steps(device), max(moving, key=shape.__getitem__)
    axes = [axis] * len(inputs) + [result_axes.index(axis)] * len(results)
    pieces = (
        [Piece(array).along(own, part) for array, own in zip(inputs + results, axes, strict=True)]
        for part in even_parts(shape[axis], ceil_div(shape[axis], count))
    )
    steps.in_pieces(pieces, plan_piece)
    return steps.schedule(outputs)


def _is_plainly_ordered(array: ArraySpec) -> bool:
    """Return whether the array is in C order and not broadcast, though it may have gaps."""
    moves = [abs(stride) for stride, n in zip(array.strides, array.shape, strict=True) if n > 1]
    return all(moves) and moves == sorted(moves, reverse=True)


def _may_gain(request: ReduceRequest | ScanRequest, device: Device) -> bool:
    if request.size < device.multiprocessors * tuning.MIN_DETOUR_ELEMENTS:
        return False
    arrays = request.inputs if request.out is None else (*request.inputs, request.out)
    return not all(map(_is_plainly_ordered, arrays))


def _schedule_pairs(
    request: ReduceRequest, outputs: Sequence[ArraySpec], table: Table, device: Device
) -> Schedule:
    steps, inputs, spec = Steps(device), operands("input", request.inputs), table.transposed
    source = inputs[table.operand]
    inputs[table.operand] = steps.temporary(spec.shape, spec.dtype, spec.memory_order)
    _copy(steps, source, inputs[table.operand])
    launch = plan_pairs(replace(request, inputs=_specs(inputs)), outputs, table.operand)
    steps.add(launch, *inputs, *operands("result", outputs))
    return steps.schedule(outputs)


def schedule_reduction(
    request: ReduceRequest, outputs: Sequence[ArraySpec], device: Device
) -> Schedule:
    if request.formula.operator is None and (table := find_table(request, outputs[0], device)):
        return _schedule_pairs(request, outputs, table, device)
    if not _may_gain(request, device):
        return Schedule(tuple(outputs), (Step(plan_reduction(request, outputs, device)),))
    return _within_bounds(_reduce, request, outputs, request.result_axes, device)


def schedule_scan(request: ScanRequest, outputs: Sequence[ArraySpec], device: Device) -> Schedule:
    if not _may_gain(request, device):
        return Schedule(tuple(outputs), plan_scan(request, outputs, device))
    return _within_bounds(_scan, request, outputs, range(request.ndim), device)
