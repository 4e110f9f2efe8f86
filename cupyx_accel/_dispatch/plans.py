"""The plan cache. A warm call is one look-up here, and then its runner."""

import threading
from collections.abc import Callable, Hashable

from cupyx_accel._backends.base import Runner

CAPACITY = 4096

_runners: dict[Hashable, Runner] = {}
_lock = threading.Lock()

# A key must hold `current_priority()` and everything that the request was made from.
find_runner: Callable[[Hashable], Runner | None] = _runners.get


def keep_runner(key: Hashable, runner: Runner) -> None:
    with _lock:
        # The oldest goes, used or not: keeping track of use would cost every warm call.
        if len(_runners) >= CAPACITY:
            del _runners[next(iter(_runners))]
        _runners[key] = runner


def forget_runners() -> None:
    with _lock:
        _runners.clear()
