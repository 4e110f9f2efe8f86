"""`explain` of a fused function, which must run to say where it breaks."""

import dataclasses
import inspect
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from cupyx_accel._api.call import BINDERS, Call
from cupyx_accel._api.explain import explain, explain_call
from cupyx_accel._dispatch.choice import Explanation
from cupyx_accel._dispatch.tally import ORIGINAL
from cupyx_accel._fuse.calls import call_recorded
from cupyx_accel._fuse.errors import running_line
from cupyx_accel._fuse.handles import Handle
from cupyx_accel._fuse.nesting import items_of
from cupyx_accel._fuse.recording import Recording
from cupyx_accel._fuse.stand_in import StandIn
from cupyx_accel._fuse.stores import is_writable, update
from cupyx_accel._fuse.values import assigned
from cupyx_accel._model.arrays import Array


class _Rehearsal(Recording):
    """It notes launches and breaks, computes no result, and keeps what the arguments held."""

    def __init__(self, name: str) -> None:
        super().__init__(name, StandIn)
        self.launches: list[Explanation] = []
        self.lines: list[str] = []
        self._is_noting = True
        self._undo: list[Callable[[], Any]] = []

    def _note(self, launches: Iterable[Explanation]) -> None:
        for each in launches if self._is_noting else ():
            self.launches.append(each)
            self.lines.append(each.strategy)

    def launch(self, call: Call) -> Any:
        self._note([explain_call(call)])
        return super().launch(call)

    def call_real(self, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        if inspect.isfunction(function) and function in BINDERS:
            self._note([explain(function, *args, **kwargs)])
        return function(*args, **kwargs)

    def break_for(self, operation: str, needed: Sequence[Handle] = ()) -> None:
        self.compute(needed)
        if operation and self.thread is not None:
            self.lines.append("a break for {}, in {}, line {}".format(operation, *running_line()))

    def leave(self, argument: Any) -> None:
        if type(argument) is np.ndarray and argument.flags.writeable:
            self._undo.append(partial(np.copyto, argument, argument.copy()))
        elif is_writable(argument):
            before = Recording(self.name, StandIn).copy_of(argument)
            self._undo.append(
                partial(update, Recording(self.name, StandIn), argument, (assigned,), before)
            )

    def protect(self, array: Array, spared: Any = None) -> None:
        if self.thread is not None:
            self.leave(array)
        super().protect(array, spared)

    def keep_containers(self, values: Iterable[Any], seen: set[int]) -> None:
        for each in values:
            if id(each) not in seen and (items := items_of(each)) is not None:
                seen.add(id(each))
                self.keep_containers(items, seen)
                if type(each) in (list, dict):
                    refill = each.extend if type(each) is list else each.update
                    self._undo += partial(refill, each.copy()), each.clear

    def undo(self) -> None:
        while self._undo:
            self._undo.pop()()

    def close(self, returned: list[Any]) -> None:
        self._note(explain_call(call) for _, call in self.calls(self.roots()))
        returned[0], self._is_noting = None, False
        super().close(returned)


def explain_fused(
    name: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any
) -> Explanation:
    rehearsal = _Rehearsal(name)
    rehearsal.keep_containers([*args, *kwargs.values()], set())
    try:
        call_recorded(rehearsal, function, args, kwargs)
    finally:
        rehearsal.undo()
    if not rehearsal.lines:
        raise TypeError(f"{name} computes nothing from an array among its arguments")
    last = rehearsal.launches[-1] if rehearsal.launches else Explanation(name, ORIGINAL, "", {})
    return dataclasses.replace(last, strategy=";\n    then ".join(rehearsal.lines), cost="")
