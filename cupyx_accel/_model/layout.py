"""Layout normalisation: the fewest axes that walk the same elements, in memory order.

The operands of a kernel are its inputs, its outputs, and last the position that an arg reduction
reports. One of them, the leader, decides what "memory order" is; the others follow along.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

from cupyx_accel._model.arrays import ArraySpec
from cupyx_accel._model.requests.map import Shift
from cupyx_accel._model.requests.reduce import ReduceRequest
from cupyx_accel._model.requests.scan import ScanRequest

# Strides and offsets have one number for each operand, counted in elements.
Strides: TypeAlias = tuple[int, ...]
Offsets: TypeAlias = tuple[int, ...]


class Axis(NamedTuple):
    extent: int
    strides: Strides

    def abs_stride(self, operand: int) -> float:
        """Return how far apart the operand's elements lie. A broadcast axis counts as slowest."""
        return abs(self.strides[operand]) or math.inf


def scaled(strides: Strides, factor: int) -> Strides:
    return strides if factor == 1 else tuple([stride * factor for stride in strides])


def advanced(offsets: Offsets, strides: Strides, count: int) -> Offsets:
    return tuple([at + stride * count for at, stride in zip(offsets, strides, strict=True)])


def count(axes: Iterable[Axis]) -> int:
    product = 1
    for extent, _ in axes:
        product *= extent
    return product


def coalesce(axes: Iterable[Axis]) -> list[Axis]:
    """Return the same walk in the same order, without unit axes and with neighbours joined."""
    result: list[Axis] = []
    for axis in axes:
        extent, strides = axis
        if extent == 0:
            return [Axis(0, scaled(strides, 0))]
        if extent == 1:
            continue
        if result and result[-1].strides == scaled(strides, extent):
            axis = Axis(result.pop().extent * extent, strides)
        result.append(axis)
    return result


def choose_leader(arrays: Sequence[ArraySpec], shape: tuple[int, ...]) -> int:
    """Return the index of the array whose memory order suits the most bytes.

    Arrays with the same fastest axis pool their bytes. Among equals the first leads.
    """
    if len(arrays) == 1:
        return 0
    fastest = [_fastest_axis(array.broadcast_strides(shape)) for array in arrays]
    footprints = [array.footprint for array in arrays]
    pooled = dict.fromkeys(fastest, 0)
    for axis, footprint in zip(fastest, footprints, strict=True):
        pooled[axis] += footprint
    return max(range(len(arrays)), key=lambda k: (pooled[fastest[k]], footprints[k]))


def _fastest_axis(strides: list[int]) -> int:
    moving = [(abs(stride), axis) for axis, stride in enumerate(strides) if stride]
    return min(moving)[1] if moving else -1


def _slowest_first(axes: list[Axis], leader: int) -> list[Axis]:
    return sorted(axes, key=lambda axis: -axis.abs_stride(leader)) if len(axes) > 1 else axes


def _in_memory_order(axes: list[Axis], leader: int) -> list[Axis]:
    if not axes or (len(axes) == 1 and axes[0].extent > 1):
        return axes
    return coalesce(_slowest_first(axes, leader))


def _flip_axes(
    origin: Offsets, axes: Iterable[Axis], leader: int, sign: int
) -> tuple[Offsets, list[Axis]]:
    """Reverse each axis whose stride in the leader has this sign, or every axis if `sign` is 0."""
    result = []
    for axis in axes:
        if sign == 0 or axis.strides[leader] * sign > 0:
            origin = advanced(origin, axis.strides, max(axis.extent - 1, 0))
            axis = Axis(axis.extent, scaled(axis.strides, -1))
        result.append(axis)
    return origin, result


def _axes(shape: Sequence[int], strides_by_operand: list[list[int]]) -> list[Axis]:
    return list(map(Axis, shape, zip(*strides_by_operand, strict=True)))


def _flat_strides(shape: tuple[int, ...], axes: Sequence[int], stride: int = 1) -> list[int]:
    """Return the strides of a counter that runs over `axes` in C order."""
    strides = [0] * len(shape)
    for axis in reversed(axes):
        if shape[axis] > 1:
            strides[axis] = stride
            stride *= shape[axis]
    return strides


class ReduceLayout(NamedTuple):
    """The kept and the reduced axes of a reduction.

    Both groups are ordered slowest first, and step forwards through the leader, which is an input.
    """

    leader: int
    origin: Offsets
    kept: list[Axis]
    reduced: list[Axis]


def reduce_layout(
    request: ReduceRequest, outputs: Sequence[ArraySpec], leader: int | None = None
) -> ReduceLayout:
    shape, reduced_axes = request.shape, request.axes
    inputs, strides = request.inputs, []
    for array in inputs:
        strides.append(array.broadcast_strides(shape))
    for array in outputs:
        own = array.broadcast_strides(array.shape)
        for axis in () if request.keepdims else reduced_axes:
            own.insert(axis, 0)
        strides.append(own)
    uses_position = request.formula.uses_position
    strides.append(_flat_strides(shape, reduced_axes) if uses_position else [0] * len(shape))

    if leader is None:
        leader = choose_leader(inputs, shape)
    origin, kept = (0,) * len(strides), _axes(shape, strides)
    if min(strides[leader], default=0) < 0:
        origin, kept = _flip_axes(origin, kept, leader, sign=-1)
    reduced = list(map(kept.pop, reversed(reduced_axes)))[::-1]
    kept, reduced = _in_memory_order(kept, leader), _in_memory_order(reduced, leader)
    if len(inputs) > 1 and len(kept) > 1 and reduced and reduced[-1].strides[leader] == 1:
        # Outputs that share a row of the leader, as the distances of one point do, are neighbours.
        # The row then comes from DRAM only once.
        kept.sort(key=lambda axis: axis.strides[leader] == 0)
    return ReduceLayout(leader, origin, kept, reduced)


class ScanLayout(NamedTuple):
    """The axes of a scan.

    `scanned` keeps the scan's order. The independent axes are in `outer` if they are slower than
    the scanned ones, and in `inner` if they are faster.
    """

    leader: int
    origin: Offsets
    outer: list[Axis]
    scanned: list[Axis]
    inner: list[Axis]


def scan_layout(request: ScanRequest, outputs: Sequence[ArraySpec]) -> ScanLayout:
    shape, inputs, flattens = request.shape, request.inputs, request.flattens
    strides = [array.broadcast_strides(shape) for array in inputs]
    starts = [0] * len(inputs)
    for array in outputs:
        own = array.broadcast_strides(array.shape)
        along = own[request.result_axis]
        strides.append(_flat_strides(shape, request.axes, along) if flattens else own)
        starts.append(along * request.include_initial)
    strides.append([0] * len(shape))
    # The leader is one of the inputs if the scan is flattened, which leaves no choice of order, or
    # if the result is new and follows the input's order.
    follows = flattens or (request.out is None and request.order == "K")
    if not flattens and not strides[0][request.axes[0]]:
        follows = False  # an input that is broadcast along the scan has no order to give
    leader = choose_leader(inputs if follows else (*inputs, *outputs), shape)

    origin, axes = (*starts, 0), _axes(shape, strides)
    along_scan = [axes.pop(axis) for axis in reversed(request.axes)][::-1]
    if request.reverse:
        origin, along_scan = _flip_axes(origin, along_scan, leader, sign=0)
    scanned = coalesce(along_scan)
    if not axes:
        return ScanLayout(leader, origin, [], scanned, [])

    spacing = scanned[-1].abs_stride(leader) if scanned else 0
    others = _slowest_first(axes, leader)
    slower = [axis for axis in others if axis.abs_stride(leader) >= spacing]
    # Outer axes run the same way as the scan, so that the two can merge into one sequence.
    against = 1 if scanned and scanned[-1].strides[leader] < 0 else -1
    origin, outer = _flip_axes(origin, slower, leader, against)
    origin, inner = _flip_axes(origin, others[len(slower) :], leader, sign=-1)
    return ScanLayout(leader, origin, coalesce(outer), scanned, coalesce(inner))


class Roll(NamedTuple):
    """A rolled input. At indices below `border` along `axis`, its offset is greater by `jump`."""

    input: int
    axis: int
    border: int
    jump: int


class MapLayout(NamedTuple):
    """The axes of an elementwise kernel.

    There is at least one. They are ordered slowest first, and step forwards through the first
    output.
    """

    origin: Offsets
    axes: list[Axis]
    rolls: list[Roll]


def map_layout(
    inputs: Sequence[ArraySpec], outputs: Sequence[ArraySpec], shifts: Sequence[Shift] = ()
) -> MapLayout:
    """Let an output lead the layout, since scattered writes cost more than gathered reads."""
    shape, leader = outputs[0].shape, len(inputs)
    strides = [*(array.broadcast_strides(shape) for array in (*inputs, *outputs)), [0] * len(shape)]
    operands = len(strides)
    # A counter along each shifted axis keeps it from being joined, and shows where it went.
    strides += [_flat_strides(shape, [shift.axis]) for shift in shifts]
    origin, axes = _flip_axes((0,) * len(strides), _axes(shape, strides), leader, sign=-1)
    axes = _in_memory_order(axes, leader) or [Axis(1, (0,) * len(strides))]

    starts, rolls = list(origin[:operands]), []
    for counter, (operand, _, distance) in enumerate(shifts, operands):
        index = next(i for i, axis in enumerate(axes) if axis.strides[counter])
        extent, own = axes[index]
        border = distance if own[counter] > 0 else extent - distance
        starts[operand] -= border * own[operand]
        rolls.append(Roll(operand, index, border, extent * own[operand]))
    return MapLayout(tuple(starts), [Axis(n, own[:operands]) for n, own in axes], rolls)
