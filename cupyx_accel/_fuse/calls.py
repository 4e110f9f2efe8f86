"""Runs a function with stand-ins for its arrays, and leaves real ones wherever those went."""

import contextlib
from collections.abc import Callable, Sequence
from types import CellType, FunctionType, MemberDescriptorType, ModuleType
from typing import Any

from cupyx_accel._dispatch.operands import overlap
from cupyx_accel._fuse import cupy_names
from cupyx_accel._fuse.errors import refusal_of_stand_in
from cupyx_accel._fuse.nesting import INERT, items_of, leaves, mapped, rebuilt
from cupyx_accel._fuse.reach import reach_of, reachable
from cupyx_accel._fuse.recording import MIRRORED, Recording, can_stand_in_for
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
        if (kind := type(each)) not in MIRRORED and kind not in INERT:
            found, is_flat = list(leaves([each])), False
            if any(type(own) is StandIn and own.is_recording() for own in found):
                return function(*args, **kwargs)  # as a part of the call that is being recorded
            objects += [own for own in found if not can_stand_in_for(own)]
    if (reach := reach_of(function, objects)) is None:
        recording.break_for("all of it, since it can reach too many objects")
        return function(*args, **kwargs)
    outside, modules = reach

    def stand_in(value: Any) -> Any:
        is_ours = can_stand_in_for(value) and not (outside and overlap(value, outside))
        return StandIn(recording, None, value) if is_ours else value

    copies: Any = ()
    if is_flat and len({*map(id, given)}) == len(given):
        own = [*map(stand_in, given)]
    else:
        own, copies = _with_stand_ins(stand_in, given)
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
        if type(returned[0]) is StandIn and not copies:
            returned[0] = _real(returned[0])
        else:
            _restore(returned, copies)
        for handle in recording.handles:
            if handle() is not None:
                _restore_everywhere([function, *given, *returned], copies)
                break
    return returned[0]


def _real(value: Any) -> Any:
    return value._array if type(value) is StandIn and not value._recording.thread else value


def _with_stand_ins(
    stand_in: Callable[[Any], Any], given: Sequence[Any]
) -> tuple[list[Any], list[tuple[Any, Any]]]:
    """Return the new arguments, and each container that was copied for them, with its copy."""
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


def _originals(copies: list[tuple[Any, Any]]) -> dict[int, Any]:
    return {id(copy): original for original, copy in copies}


def _restore(returned: list[Any], copies: list[tuple[Any, Any]]) -> None:
    """Put real arrays in the result, and in the caller's containers what their copies hold."""
    done = _originals(copies)
    for original, copy in copies:
        _refill(original, copy, done)
    _refill(returned, returned, done)
    for _, copy in copies:
        if type(copy) in (list, dict):
            _refill(copy, copy, done)


def _refill(target: Any, source: Any, done: dict[int, Any]) -> None:
    """Lists and dicts keep their identity, and only what differs is written."""

    def real(value: Any) -> Any:
        if id(value) in done or (items := items_of(value)) is None:
            return done.get(id(value), _real(value))
        if type(value) in (list, dict):
            _refill(done.setdefault(id(value), value), value, done)
            return value
        return rebuilt(value, list(map(real, items)))

    if isinstance(target, list):
        if not INERT.issuperset(map(type, source)) or source is not target:
            target[:] = map(real, source)
    elif isinstance(target, dict):
        for key in target.keys() - source.keys():
            del target[key]
        for key, value in list(source.items()):
            if (new := real(value)) is not target.get(key, target):
                target[key] = new


def _restore_everywhere(roots: list[Any], copies: list[tuple[Any, Any]]) -> None:
    """Put real arrays where the function has left stand-ins: in attributes, globals and cells."""
    done = _originals(copies)
    for each in reachable(roots)[0]:
        kind = type(each)
        if kind is CellType:
            with contextlib.suppress(ValueError):  # it is empty
                held = [each.cell_contents]
                _refill(held, held, done)
                each.cell_contents = held[0]
        elif issubclass(kind, list | dict):
            _refill(each, each, done)
        elif kind is FunctionType:
            _replace_directly(each.__globals__)
        elif kind is not StandIn and not issubclass(kind, type):
            _restore_attributes(each, done)


def _replace_directly(namespace: dict[str, Any]) -> None:
    for name, value in list(namespace.items()):
        if type(value) is StandIn:
            namespace[name] = _real(value)


def _restore_attributes(instance: Any, done: dict[int, Any]) -> None:
    if issubclass(type(instance), ModuleType):
        _replace_directly(vars(instance))
    elif type(instance).__dictoffset__:
        _refill(vars(instance), vars(instance), done)
    for base in type(instance).__mro__:
        for name in ("__slots__" in vars(base) and vars(base)) or ():
            if type(slot := vars(base)[name]) is MemberDescriptorType:
                with contextlib.suppress(AttributeError):  # it is unset
                    if type(value := slot.__get__(instance)) is StandIn:
                        slot.__set__(instance, _real(value))
