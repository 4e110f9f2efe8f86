"""What cannot be recorded is called with the real arrays, and its results are recorded again."""

from collections.abc import Callable, Sequence
from typing import Any

from cupyx_accel._dispatch.operands import ARRAY_TYPES, is_dask_array, overlap
from cupyx_accel._fuse.handles import Handle, can_stand_in_for
from cupyx_accel._fuse.nesting import leaves, mapped
from cupyx_accel._fuse.recording import Recording


def _is_array(value: Any) -> bool:
    return type(value) in ARRAY_TYPES or is_dask_array(value)


def _may_keep_arrays(value: Any) -> bool:
    """Return whether an argument that is no array could run code of its own."""
    return not (_is_array(value) or type(value) is slice or issubclass(type(value), type))


def call_with_real_arrays(
    recording: Recording,
    name: str,
    function: Callable[..., Any],
    args: Sequence[Any],
    kwargs: dict[str, Any],
    only_reads: bool = False,
) -> Any:
    """Unless it `only_reads`, the function may write to any array that it is given."""
    given = list(leaves([*args, *kwargs.values()]))
    own = [each for each in given if recording.owns(each)]
    recording.break_for(name, own)

    def real(value: Any) -> Any:
        if not isinstance(value, Handle):
            return value
        return value._array if value._recording is recording else value._recording.escaped(value)

    args, kwargs = mapped(real, (tuple(args), kwargs))
    others = [real(each) for each in given if not recording.owns(each)]
    if recording.thread is None:
        return function(*args, **kwargs)
    if any(map(_may_keep_arrays, others)):
        for each in own:
            recording.expose(each._array)
        return function(*args, **kwargs)
    if not only_reads:
        for each in own:
            recording.protect(each._array)
    result = recording.call_real(function, args, kwargs)
    exposed = [*others, *(each._array for each in own if recording.is_exposed(each._array))]

    def recorded(value: Any) -> Any:
        for each in own:
            if value is each._array:
                return each
        is_like_ours = any(type(value) is type(each._array) for each in own)
        if is_like_ours and can_stand_in_for(value) and not overlap(value, exposed):
            return recording.kind(recording, None, value)
        for each in own:
            if not _is_array(value) or overlap(value, [each._array]):
                recording.expose(each._array)
        return value

    recording.forget_extents()
    return mapped(recorded, result)
