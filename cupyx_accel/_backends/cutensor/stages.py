"""Cuts a long sum into stages, since cuTENSOR may add up any length in a single chain."""

from collections.abc import Sequence
from typing import NamedTuple

from cupyx_accel._model.layout import Axis, Offsets, count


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
    """With output steps that pack the axes in the order that they have in the input."""
    result, step = list(axes), 1
    for index in sorted(range(len(axes)), key=lambda index: axes[index].pace):
        result[index] = Axis(axes[index].extent, Offsets(axes[index].step.input, step))
        step *= axes[index].extent
    return result


def plan_stages(kept: tuple[Axis, ...], reduced: tuple[Axis, ...], longest: int) -> list[Stage]:
    """No stage combines more than about `longest` elements into one."""
    if count(reduced) <= longest:
        return [Stage((Step(kept, reduced),), count(kept))]

    *others, cut = sorted(reduced, key=lambda axis: axis.extent)
    chunk = min(cut.extent, longest)
    chunks, remainder = divmod(cut.extent, chunk)
    *whole, across = _into_buffer([*kept, *others, Axis(chunks, cut.step.times(chunk))])
    outputs = (*whole, across) if chunks > 1 else tuple(whole)
    steps = [Step(outputs, (Axis(chunk, cut.step),))]
    if remainder:
        # What is left over joins the first chunk.
        offset = chunks * chunk * cut.step.input
        steps.append(Step(tuple(whole), (Axis(remainder, cut.step),), offset, accumulates=True))

    still_kept = tuple(
        Axis(final.extent, Offsets(buffered.step.output, final.step.output))
        for final, buffered in zip(kept, outputs, strict=False)
    )
    still_reduced = tuple(
        Axis(axis.extent, Offsets(axis.step.output)) for axis in outputs[len(kept) :]
    )
    return [Stage(tuple(steps), count(outputs)), *plan_stages(still_kept, still_reduced, longest)]
