"""A cache of runners, in which a new shape only binds its extents to a plan of its class.

It has no lock, which a signal handler could wait for in vain: each step is atomic, and the worst
that a race does is to make a plan twice.
"""

import contextlib
import logging
from collections import OrderedDict
from collections.abc import Callable, Hashable
from types import MethodType
from typing import Any, TypeAlias

from cupyx_accel._backends.base import Plan, Runner
from cupyx_accel._model.replay import Shapes, replay_of, shape_class

# A key holds the shapes of a call, and all else that its plan may depend on.
Key: TypeAlias = tuple[Shapes, Any]
# A variant is a function that gives a plan's sizes for some shapes of a class, and the runner that
# takes them.
_Variant: TypeAlias = tuple[Callable[[Shapes], Any], Runner]

CAPACITY = 4096
# A class keeps at most this many variants. Trying more would cost as much as planning does.
MAX_VARIANTS = 32

_UNKNOWN: Any = None, ()

_logger = logging.getLogger("cupyx_accel")


def _keep(cache: "OrderedDict[Any, Any]", key: Hashable, value: Any) -> None:
    cache[key] = value
    if len(cache) > CAPACITY:
        with contextlib.suppress(KeyError):
            cache.popitem(last=False)


def _never(shapes: Shapes) -> None:
    """Match no shapes. This stands in for the replay of a variant that could not be made."""


class Runners:
    def __init__(self, plan: Callable[[Key], Plan]) -> None:
        self._plan = plan
        self._planned: OrderedDict[Key, Runner] = OrderedDict()
        # Each class keeps the first shapes that it met, and its variants.
        self._by_class: OrderedDict[Hashable, tuple[Shapes, list[_Variant]]] = OrderedDict()
        # Unlike `_planned`, this also holds the runners that were only bound, which are the first
        # to go.
        self._by_key: dict[Key, Runner] = {}
        self.find: Callable[[Key], Runner | None] = self._by_key.get

    def __len__(self) -> int:
        return len(self._by_key)

    def get(self, key: Key) -> Runner:
        return self.find(key) or self.make(key)

    def make(self, key: Key) -> Runner:
        """Return the runner for a key that `find` does not know."""
        shapes, form = key
        first, variants = self._by_class.get(own_class := (form, shape_class(shapes)), _UNKNOWN)
        for replay, run in variants:
            if (sizes := replay(shapes)) is not None:
                runner: Runner = MethodType(run, sizes)
                break
        else:
            plan = self._plan(key)
            runner = run = plan.prepare()
            if plan.sizes is not None:
                runner = MethodType(run, plan.sizes)
                # Most programs have one shape in a class, and need not pay for a replay.
                if first is None:
                    _keep(self._by_class, own_class, (shapes, []))
                elif len(variants) < MAX_VARIANTS:
                    variants.append((self._replay(key, first), run))
            _keep(self._planned, key, runner)
        return self.remember(key, runner)

    def remember(self, key: Key, runner: Runner) -> Runner:
        """Let `find` give this runner, for a while."""
        if len(self._by_key) >= 2 * CAPACITY:
            self._by_key.clear()
            self._by_key.update(dict.copy(self._planned))
        self._by_key[key] = runner
        return runner

    def _replay(self, key: Key, first: Shapes) -> Callable[[Shapes], Any]:
        shapes, form = key
        try:
            return replay_of(lambda symbols: self._plan((symbols, form)).sizes, shapes, first)
        except Exception as error:  # a library that was asked first may take only plain ints
            _logger.debug("no plan for other shapes: %r", error)
            return _never

    def clear(self) -> None:
        self._by_key.clear()
        self._planned.clear()
        self._by_class.clear()
