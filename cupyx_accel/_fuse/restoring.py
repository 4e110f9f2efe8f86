"""Puts real arrays wherever a call has left stand-ins."""

import contextlib
from collections import deque
from collections.abc import Iterable, Mapping
from types import CellType, FunctionType, MemberDescriptorType
from typing import Any

from cupyx_accel._fuse.nesting import is_data, items_of, rebuilt
from cupyx_accel._fuse.reach import reachable
from cupyx_accel._fuse.stand_in import StandIn


class Restorer:
    """Containers that can change keep their identity, and only what differs is written."""

    def __init__(self, copies: Iterable[tuple[Any, Any]]) -> None:
        """The caller's containers get what their copies, which the function had, now hold."""
        self._done = {id(copy): original for original, copy in copies}
        for original, copy in copies:
            self._refill(original, copy)
        for _, copy in copies:
            self._refill(copy, copy)

    def real(self, value: Any) -> Any:
        kind = type(value)
        if kind is StandIn:
            return value if value.is_recording() else value._array
        if id(value) in self._done:
            return self._done[id(value)]
        if issubclass(kind, list | dict | deque):
            self._refill(self._done.setdefault(id(value), value), value)
            return value
        items = items_of(value)
        return value if items is None else rebuilt(value, list(map(self.real, items)))

    def _refill(self, target: Any, source: Any) -> None:
        if isinstance(target, dict):
            if list(target) != list(source):
                target.clear()
            for key, value in list(source.items()):
                if (new := self.real(value)) is not target.get(key, target):
                    target[key] = new
        elif target is not source and isinstance(target, list):
            target[:] = map(self.real, source)
        elif isinstance(target, list | deque) and not is_data(target):
            for place, value in enumerate(list(target)):
                if (new := self.real(value)) is not value:
                    target[place] = new

    def _changes(self, namespace: Mapping[str, Any]) -> dict[str, Any]:
        """The search reaches what can change by itself, so only stand-ins and tuples are left."""
        held = [
            (name, value)
            for name, value in namespace.items()
            if id(value) in self._done or issubclass(type(value), StandIn | tuple)
        ]
        return {name: new for name, value in held if (new := self.real(value)) is not value}

    def restore_from(self, roots: list[Any]) -> None:
        """Restore all that they reach: containers, attributes, globals and cells."""
        for each in reachable(roots)[0]:
            kind = type(each)
            if kind is CellType:
                with contextlib.suppress(ValueError):  # it is empty
                    each.cell_contents = self.real(each.cell_contents)
            elif kind is FunctionType:
                each.__globals__.update(self._changes(each.__globals__))
            elif issubclass(kind, type):
                for name, new in self._changes(vars(each)).items():
                    setattr(each, name, new)
            elif kind is not StandIn:
                self.real(each)
                self._restore_attributes(each)

    def _restore_attributes(self, instance: Any) -> None:
        """It writes past `__setattr__`, which a frozen class would refuse."""
        if type(instance).__dictoffset__:
            vars(instance).update(self._changes(vars(instance)))
        for base in type(instance).__mro__:
            for slot in vars(base).values() if "__slots__" in vars(base) else ():
                if type(slot) is MemberDescriptorType:
                    with contextlib.suppress(AttributeError):  # it is unset
                        slot.__set__(instance, self.real(slot.__get__(instance)))
