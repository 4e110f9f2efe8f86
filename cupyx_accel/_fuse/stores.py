"""Writes to stand-ins. One to a real array is made at once, in the kernel of its values."""

from typing import Any

import numpy as np

from cupyx_accel._dispatch.operands import ARRAY_TYPES
from cupyx_accel._fuse import graph, values
from cupyx_accel._fuse.handles import Handle, can_stand_in_for
from cupyx_accel._fuse.programs import program_of
from cupyx_accel._fuse.recording import Recording, Step
from cupyx_accel._fuse.values import Value, derived
from cupyx_accel._model.arrays import LAZY, Array, Overlap


def is_writable(array: Any) -> bool:
    if type(array) not in ARRAY_TYPES or not can_stand_in_for(array):
        return False
    is_broadcast = any(
        n > 1 and not step for n, step in zip(array.shape, array.strides, strict=True)
    )
    return not is_broadcast and (type(array) is not np.ndarray or array.flags.writeable)


def is_in_c_order(handle: Any) -> bool:
    """Return whether it lies in C order, perhaps with gaps, or is sure to once it is computed."""
    for array in handle._recording.arrays_of(handle) if handle.ndim > 1 else ():
        if type(array) in ARRAY_TYPES:
            steps = [abs(s) for n, s in zip(array.shape, array.strides, strict=True) if n > 1 and s]
            if steps != sorted(steps, reverse=True):
                return False
    return True


def _can_take_any_value(recording: Recording, given: Any) -> bool:
    """Return whether it is pending, has no view or root, and would not show a change of inputs."""
    if not (recording.owns(given) and given._array is None and given._root is None):
        return False
    return is_in_c_order(given) and not any(each._root is given for each in recording.live())


def _can_write_over(recording: Recording, array: Array, value: Value) -> bool:
    """Return whether each element of the array is needed only for what takes its place."""
    slots = recording.slots_over(array, value.slots)
    shape = graph.trimmed(recording.coded(array.shape))
    return not value.has_folds and all(
        slots[load.source] is Overlap.SAME and load.shape == shape
        for load in value.loads
        if load.source in slots
    )


def _can_move(recording: Recording, new: Any, target: Any) -> bool:
    """Return whether a value that is stored into the target can later be loaded from there."""
    return (
        _can_take_any_value(recording, new)
        and recording.owns(target)
        and (new.shape, new.dtype) == (target.shape, target.dtype)
        and is_in_c_order(target)
        and not recording.is_exposed(target._array)
        and _can_write_over(recording, target._array, new._value)
    )


def _replace_value(recording: Recording, target: Any, step: Step, *operands: Any) -> bool:
    if target._value.place == LAZY and not target.ndim:  # a scalar, to which `+=` does not write
        return False
    result = recording.apply(step, target, *operands)
    if result is NotImplemented or not is_in_c_order(result):
        return False
    target._array, target._value = result._array, result._value
    return True


def update(recording: Recording, target: Any, step: Step, *operands: Any) -> bool:
    """Give the target the value `step(target, *operands)`. Return whether that is done."""
    if recording.thread is None:
        return False
    if _can_take_any_value(recording, target) and _replace_value(
        recording, target, step, *operands
    ):
        return True
    array = target
    if isinstance(target, Handle):
        array = recording.computed(target) if recording.owns(target) else target.escaped()
    if not is_writable(array):
        return False
    is_moved = step == (values.assigned,) and _can_move(recording, operands[0], target)
    recording.protect(array, spared=operands[0] if is_moved else None)
    if (value := recording.derive(step, (target, *operands))[0]) is None:
        return False
    result = recording.kind(recording, value)
    others = (each._value.expression for each in recording.companions([result]))
    is_safe = is_moved or _can_write_over(recording, array, value)
    if not is_safe or any(each is not value.expression for each in others):
        recording.compute([result])
    write(result, array)
    del result
    if is_moved and operands[0]._array is None:
        operands[0]._value = recording.load(array)
    recording.forget_extents()
    return True


def write(source: Handle, array: Array) -> None:
    """Write what has no folds to an array of its shape, which nothing else pending reads."""
    recording = source._recording
    value = source._value or recording.load(source._array)
    recording.launch(derived(program_of, value).call(recording.name, recording.slots, array))
