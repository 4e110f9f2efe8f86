"""Layout normalisation: the fewest axes that walk the same elements, in memory order."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cupyx_accel._model.arrays import ArraySpec, packed
from cupyx_accel._model.requests import Reduction, Scan, SideOperand


class Offsets(NamedTuple):
    """A place, or a step, in every operand at once; counted in elements."""

    input: int = 0
    output: int = 0
    mask: int = 0
    companion: int = 0
    position: int = 0  # the index that an arg reduction reports

    def times(self, factor: int) -> "Offsets":
        return Offsets(*(offset * factor for offset in self))

    def plus(self, other: "Offsets") -> "Offsets":
        return Offsets(*map(sum, zip(self, other, strict=True)))


class Axis(NamedTuple):
    extent: int
    step: Offsets = Offsets()

    @property
    def pace(self) -> float:
        """How far apart its elements lie in the input. A broadcast axis counts as slowest."""
        return abs(self.step.input) or math.inf


def count(axes: Iterable[Axis]) -> int:
    return math.prod(axis.extent for axis in axes)


def merged(axes: Iterable[Axis]) -> tuple[Axis, ...]:
    """The same walk in the same order, without unit axes and with neighbours joined."""
    result: list[Axis] = []
    for axis in axes:
        if axis.extent == 0:
            return (Axis(0),)
        if axis.extent == 1:
            continue
        if result and result[-1].step == axis.step.times(axis.extent):
            axis = Axis(result.pop().extent * axis.extent, axis.step)
        result.append(axis)
    return tuple(result)


def _slowest_first(axes: Iterable[Axis]) -> list[Axis]:
    return sorted(axes, key=lambda axis: -axis.pace)


def _turned(origin: Offsets, axes: Iterable[Axis], sign: int) -> tuple[Offsets, list[Axis]]:
    """Walk from its other end each axis whose input step has this sign; for 0, every axis."""
    result = []
    for axis in axes:
        if sign == 0 or axis.step.input * sign > 0:
            origin = origin.plus(axis.step.times(max(axis.extent - 1, 0)))
            axis = Axis(axis.extent, axis.step.times(-1))
        result.append(axis)
    return origin, result


def _axes(shape: Sequence[int], *steps: Sequence[int]) -> list[Axis]:
    return [Axis(n, Offsets(*step)) for n, *step in zip(shape, *steps, strict=True)]


def _flat_steps(a: ArraySpec, axes: Sequence[int]) -> list[int]:
    """The steps of a counter that runs over `axes` in C order."""
    shape = tuple(extent if axis in axes else 1 for axis, extent in enumerate(a.shape))
    return list(packed(shape, a.dtype).steps)


class ReductionLayout(NamedTuple):
    """Both groups are ordered slowest first, and step forwards through the input."""

    origin: Offsets
    kept: tuple[Axis, ...]
    reduced: tuple[Axis, ...]


def reduction_layout(request: Reduction, target: ArraySpec) -> ReductionLayout:
    a = request.a
    still = (0,) * a.ndim

    def side_steps(operand: SideOperand) -> tuple[int, ...]:
        return operand.broadcast_to(a.shape).steps if isinstance(operand, ArraySpec) else still

    output_steps = dict(zip(request.result_axes, target.steps, strict=True))
    axes = _axes(
        a.shape,
        a.steps,
        [output_steps.get(axis, 0) for axis in range(a.ndim)],
        side_steps(request.where),
        side_steps(request.companion),
        _flat_steps(a, request.axes) if request.operator.yields_index else still,
    )
    origin, axes = _turned(Offsets(), axes, sign=-1)
    kept = [axis for index, axis in enumerate(axes) if index not in request.axes]
    reduced = [axes[index] for index in request.axes]
    return ReductionLayout(origin, merged(_slowest_first(kept)), merged(_slowest_first(reduced)))


class ScanLayout(NamedTuple):
    """Independent axes slower and faster than the scanned ones, which keep the scan's order."""

    origin: Offsets
    outer: tuple[Axis, ...]
    scanned: tuple[Axis, ...]
    inner: tuple[Axis, ...]


def scan_layout(request: Scan, target: ArraySpec) -> ScanLayout:
    a = request.a
    output_step = target.steps[request.result_axis]
    if request.flattens:
        output_steps = [step * output_step for step in _flat_steps(a, request.axes)]
    else:
        output_steps = list(target.steps)
    axes = _axes(a.shape, a.steps, output_steps)

    origin = Offsets(output=output_step if request.include_initial else 0)
    along = [axes[index] for index in request.axes]
    if request.reverse:
        origin, along = _turned(origin, along, sign=0)
    scanned = merged(along)
    last = scanned[-1] if scanned else Axis(1)
    pace = last.pace if scanned else 0

    others = _slowest_first(axis for index, axis in enumerate(axes) if index not in request.axes)
    # Outer axes run the same way as the scan, so that the two can merge into one sequence.
    against = 1 if last.step.input < 0 else -1
    origin, outer = _turned(origin, (axis for axis in others if axis.pace >= pace), against)
    origin, inner = _turned(origin, (axis for axis in others if axis.pace < pace), sign=-1)
    return ScanLayout(origin, merged(outer), scanned, merged(inner))


def elementwise_layout(
    source: ArraySpec, target: ArraySpec, companion: ArraySpec | None = None
) -> tuple[Axis, ...]:
    """The axes of an elementwise pass, in the target's memory order."""
    shape, still = target.shape, (0,) * target.ndim
    beside = still if companion is None else companion.broadcast_to(shape).steps
    axes = _axes(shape, source.broadcast_to(shape).steps, target.steps, still, beside)
    return merged(axes[index] for index in target.memory_order)
