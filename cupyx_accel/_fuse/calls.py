"""Runs a function with stand-ins for its arrays."""

from collections.abc import Callable, Sequence
from typing import Any

from cupyx_accel._dispatch.operands import overlap
from cupyx_accel._fuse import cupy_names
from cupyx_accel._fuse.errors import refusal_of_stand_in
from cupyx_accel._fuse.handles import can_stand_in_for
from cupyx_accel._fuse.nesting import INERT, items_of, leaves, mapped
from cupyx_accel._fuse.reach import reach_of
from cupyx_accel._fuse.recording import Recording
from cupyx_accel._fuse.restoring import Restorer
from cupyx_accel._fuse.stand_in import StandIn


def call_recorded(
    recording: Recording,
    function: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> Any:
    given = (*args, *kwargs.values()) if kwargs else args
    objects, is_flat = [], True
    for each in given:
        if type(each) not in INERT and not can_stand_in_for(each):
            found, is_flat = list(leaves([each])), False
            if any(type(own) is StandIn and own.is_recording() for own in found):
                return function(*args, **kwargs)  # as a part of the call that is being recorded
            objects += [own for own in found if not can_stand_in_for(own)]
    if (reach := reach_of(function, objects)) is None:
        recording.break_for("all of it, since it can reach too many objects")
        return function(*args, **kwargs)
    outside, modules, uses_pointers = reach

    copies: Any = ()
    if is_flat and not outside and (len(given) == 1 or len({*map(id, given)}) == len(given)):
        own = [each if type(each) in INERT else StandIn(recording, None, each) for each in given]
    else:
        own, copies = _with_stand_ins(recording, given, outside)
    if uses_pointers:
        recording.expose_arguments()
    if modules:
        cupy_names.lead(modules, 1)
    returned: list[Any] = [None]
    try:
        if kwargs:
            returned[0] = function(
                *own[: len(args)], **dict(zip(kwargs, own[len(args) :], strict=True))
            )
        else:
            returned[0] = function(*own)
    except Exception as error:
        if refusal := refusal_of_stand_in(error):
            raise refusal from error
        raise
    finally:
        if modules:
            cupy_names.lead(modules, -1)
        del own
        recording.close(returned)
        if type(returned[0]) is StandIn and returned[0]._recording is recording and not copies:
            returned[0] = returned[0]._array
        elif copies or type(returned[0]) not in INERT:
            returned[0] = Restorer(copies).real(returned[0])
        for handle in recording.handles:
            if handle() is not None:
                Restorer(copies).restore_from([function, *given, *returned])
                break
    return returned[0]


def _with_stand_ins(
    recording: Recording, given: Sequence[Any], outside: list[Any]
) -> tuple[list[Any], list[tuple[Any, Any]]]:
    """Return the new arguments, and each container that was copied for them, with its copy."""

    def stand_in(value: Any) -> Any:
        if can_stand_in_for(value) and not (outside and overlap(value, outside)):
            return StandIn(recording, None, value)
        recording.leave(value)
        return value

    became: dict[int, Any] = {}
    own = [mapped(stand_in, each, became) for each in given]
    pairs, waiting, seen = [], list(given), set[int]()
    while waiting:
        each = waiting.pop()
        if id(each) not in seen and (items := items_of(each)) and became[id(each)] is not each:
            seen.add(id(each))
            pairs.append((each, became[id(each)]))
            waiting += items
    return own, pairs
