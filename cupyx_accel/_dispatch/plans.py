"""The plan cache. A warm call is one look-up here, and then its runner."""

import logging
import threading
from collections.abc import Callable, Hashable
from typing import Any

from cupyx_accel._backends.base import Runner
from cupyx_accel._dispatch.choice import choose
from cupyx_accel._dispatch.priority import current_priority
from cupyx_accel._model.requests import Request
from cupyx_accel._runtime.gpu import gpu

CAPACITY = 4096

_logger = logging.getLogger("cupyx_accel")
_runners: dict[Hashable, Runner] = {}
_lock = threading.Lock()

# A key must hold `current_priority()` and everything that the request was made from.
find_runner: Callable[[Hashable], Runner | None] = _runners.get


def _on_device(device: int, function: Runner) -> Runner:
    current_device, set_device = gpu().current_device, gpu().set_device

    def run(*arrays: Any) -> Any:
        previous = current_device()
        if previous == device:
            return function(*arrays)
        set_device(device)
        try:
            return function(*arrays)
        finally:
            set_device(previous)

    return run


def make_runner(key: Hashable, request: Request) -> Runner:
    """Choose a back end for the request, prepare its plan and keep it under `key`."""
    priority = current_priority()
    plan, explanation = choose(request, priority)
    if priority.rehearsal:
        return lambda *arrays: explanation

    _logger.debug("new plan: %s", explanation)
    if request.device is None:
        runner = plan.prepare()
    else:
        runner = _on_device(request.device, _on_device(request.device, plan.prepare)())
    with _lock:
        # The oldest goes, used or not: keeping track of use would cost every warm call.
        if len(_runners) >= CAPACITY:
            del _runners[next(iter(_runners))]
        _runners[key] = runner
    return runner


def forget_runners() -> None:
    with _lock:
        _runners.clear()
