"""The plan cache. A warm call is one look-up here, and then its runner.

A new runner is on probation until its second use, so that a stream of new shapes evicts only its
like. There is no lock, which a signal handler could wait for in vain: each step is atomic, and the
worst that a race does is to make a plan twice.
"""

import contextlib
from collections import OrderedDict
from collections.abc import Callable, Hashable

from cupyx_accel._backends.base import Runner

CAPACITY = 4096
PROBATION_CAPACITY = 1024

_proven: OrderedDict[Hashable, Runner] = OrderedDict()
_on_probation: OrderedDict[Hashable, Runner] = OrderedDict()

find_runner: Callable[[Hashable], Runner | None] = _proven.get


def promote_runner(key: Hashable) -> Runner | None:
    """Return the runner if it is on probation, from which it is then released."""
    runner = _on_probation.pop(key, None)
    if runner is not None:
        _proven[key] = runner
        # Keeping track of use would cost every warm call. So the oldest must prove itself again.
        if len(_proven) > CAPACITY:
            with contextlib.suppress(KeyError):
                keep_runner(*_proven.popitem(last=False))
    return runner


def keep_runner(key: Hashable, runner: Runner) -> None:
    _on_probation[key] = runner
    if len(_on_probation) > PROBATION_CAPACITY:
        with contextlib.suppress(KeyError):
            _on_probation.popitem(last=False)


def forget_runners() -> None:
    _proven.clear()
    _on_probation.clear()
