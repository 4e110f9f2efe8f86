"""Cuts a long sum into stages, since cuTENSOR may add up any length in a single chain."""

from collections.abc import Sequence
from typing import NamedTuple

from cupyx_accel._model.layout import Axis, count, scaled

# The input and the output have these places in an axis's strides.
_INPUT, _OUTPUT = 0, 1


class Step(NamedTuple):
    """One call of cuTENSOR."""

    kept: tuple[Axis, ...]
    reduced: tuple[Axis, ...]
    offset: int = 0  # of the input, in elements
    accumulates: bool = False


class Stage(NamedTuple):
    steps: tuple[Step, ...]
    size: int  # of the buffer that it fills; the last stage fills the result


def _into_buffer(axes: Sequence[Axis]) -> list[Axis]:
    """Return the axes with output strides that pack them in the input's order."""
    result, stride = list(axes), 1
    for index in sorted(range(len(axes)), key=lambda index: axes[index].abs_stride(_INPUT)):
        result[index] = Axis(axes[index].extent, (axes[index].strides[_INPUT], stride))
        stride *= axes[index].extent
    return result


def plan_stages(kept: tuple[Axis, ...], reduced: tuple[Axis, ...], longest: int) -> list[Stage]:
    """Return stages of which none combines more than about `longest` elements into one."""
    if count(reduced) <= longest:
        return [Stage((Step(kept, reduced),), count(kept))]

    *others, cut = sorted(reduced, key=lambda axis: axis.extent)
    chunk = min(cut.extent, longest)
    chunks, remainder = divmod(cut.extent, chunk)
    *whole, across = _into_buffer([*kept, *others, Axis(chunks, scaled(cut.strides, chunk))])
    outputs = (*whole, across) if chunks > 1 else tuple(whole)
    steps = [Step(outputs, (Axis(chunk, cut.strides),))]
    if remainder:
        # What is left over joins the first chunk.
        offset = chunks * chunk * cut.strides[_INPUT]
        steps.append(Step(tuple(whole), (Axis(remainder, cut.strides),), offset, accumulates=True))

    still_kept = tuple(
        Axis(final.extent, (buffered.strides[_OUTPUT], final.strides[_OUTPUT]))
        for final, buffered in zip(kept, outputs, strict=False)
    )
    still_reduced = tuple(
        Axis(axis.extent, (axis.strides[_OUTPUT], 0)) for axis in outputs[len(kept) :]
    )
    return [Stage(tuple(steps), count(outputs)), *plan_stages(still_kept, still_reduced, longest)]
