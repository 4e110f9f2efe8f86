"""Views of stand-ins. One of a pending value is that value of views of the arrays that it reads."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from cupyx_accel._fuse import graph, values
from cupyx_accel._fuse.graph import Shape
from cupyx_accel._fuse.handles import Handle, can_stand_in_for
from cupyx_accel._fuse.values import MAX_SLOTS, Value, derived
from cupyx_accel._model.arrays import LAZY, Array

_ONE_BYTE = bytes(1)
_WHOLE = slice(None)
_BASIC = {type(None), type(...), int, slice, *(np.dtype(code).type for code in "bhilqBHILQ")}


def hollow(shape: Shape) -> Array:
    """Return an array that takes no memory, to which NumPy gives a view's shape or its error."""
    return np.ndarray(shape, bool, _ONE_BYTE, strides=(0,) * len(shape))


def _parts(index: Any) -> tuple[Any, ...]:
    return index if type(index) is tuple else (index,)


def is_basic(index: Any) -> bool:
    return _BASIC.issuperset(map(type, _parts(index)))


def only_adds_axes(index: Any) -> bool:
    return all(p is None or p is ... or (type(p) is slice and p == _WHOLE) for p in _parts(index))


def is_whole(index: Any, ndim: int) -> bool:
    return index is ... or (ndim > 0 and type(index) is slice and index == _WHOLE)


def _pending_view(handle: Handle, value: Value, function: Callable[[Array], Array]) -> Any:
    view = type(handle)(handle._recording, value)
    handle._recording.has_views = True
    if handle._root is None:
        view._root, view._view = handle, function
    else:
        first = handle._view
        view._root, view._view = handle._root, lambda array: function(first(array))
    return view


def _of_stored(handle: Handle, function: Callable[[Array], Array]) -> Any:
    recording = handle._recording
    found = function(array := recording.computed(handle))
    if recording.thread is not None and can_stand_in_for(found):
        return type(handle)(recording, None, found)
    if type(found) is np.ndarray:  # it has no axes
        recording.expose(array)
    return found


def view(handle: Any, function: Callable[[Array], Array], only_unit_axes: bool = False) -> Any:
    """`function` takes a view that picks the same places from any array of that shape.

    With `only_unit_axes`, it only adds or drops axes of length 1.
    """
    recording, value = handle._recording, handle._value
    if handle._array is not None:
        return _of_stored(handle, function)
    recording.check_thread()
    shape = handle.shape
    new = function(hollow(shape)).shape
    if value.place is None and not new:  # NumPy gives a scalar
        return _of_stored(handle, function)
    if only_unit_axes:
        return _pending_view(handle, derived(values.relaid, recording.coded(new), value), function)
    if (
        value.has_folds
        or value.place == LAZY
        or len(recording.slots) + len(value.loads) > MAX_SLOTS
    ):
        return _of_stored(handle, function)

    def loaded(load: graph.Load) -> Value:
        array, own = recording.slots[load.source], recording.decoded(load.shape)
        if array.shape != shape:
            array = np.broadcast_to(array.reshape(own), shape)
        return recording.load(function(array))  # type: ignore[no-any-return]

    loads = derived(_in_order, value)
    return _pending_view(
        handle, derived(values.reloaded, loads, value, *map(loaded, loads)), function
    )


def _in_order(value: Value) -> tuple[graph.Load, ...]:
    return tuple(graph.loads([value.expression]))


def complex_part(handle: Handle, name: str) -> Any:
    if handle._array is not None:
        return _of_stored(handle, operator.attrgetter(name))
    return _pending_view(
        handle, derived(values.part, name, handle._value), operator.attrgetter(name)
    )
