"""The plan cache. A warm call is one look-up here, and then its runner."""

import contextlib
import logging
import threading
from collections.abc import Callable, Hashable, Iterator
from typing import Any

from cupyx_accel._backends.base import Runner
from cupyx_accel._dispatch.choice import Explanation, choose
from cupyx_accel._dispatch.priority import Priority, current_priority, using
from cupyx_accel._dispatch.tally import ORIGINAL, Tally
from cupyx_accel._model.requests import Request
from cupyx_accel._runtime.gpu import gpu

CAPACITY = 4096

_logger = logging.getLogger("cupyx_accel")
_runners: dict[Hashable, Runner] = {}
_lock = threading.Lock()
_tally: Tally | None = None

# Under this, a call stops as soon as its arguments have been checked.
_CHECK_ONLY = Priority((), rehearsal=True)

# A key must hold `current_priority()` and everything that the request was made from.
find_runner: Callable[[Hashable], Runner | None] = _runners.get


def on_device(device: int, function: Runner) -> Runner:
    """The function, called with `device` current."""
    if gpu().device_count() == 1:
        return function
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


def _counted(runner: Runner, function: str, explanation: Explanation, tally: Tally) -> Runner:
    reason = ""
    if explanation.accelerator == "default":
        refusals = (f"{name} declined: {why}" for name, why in explanation.declined.items())
        reason = "; ".join(refusals) or "it is first in the priority list"

    def run(*arrays: Any) -> Any:
        tally.add(function, explanation.accelerator, reason)
        return runner(*arrays)

    return run


def make_runner(key: Hashable, request: Request) -> Runner:
    """Choose a back end for the request, prepare its plan and keep it under `key`."""
    priority = current_priority()
    if priority is _CHECK_ONLY:
        return lambda *arrays: request
    plan, explanation = choose(request, priority)
    if priority.rehearsal:
        return lambda *arrays: explanation

    _logger.debug("new plan: %s", explanation)
    if request.device is None:
        runner = plan.prepare()
    else:
        runner = on_device(request.device, on_device(request.device, plan.prepare)())
    if _tally is not None:
        runner = _counted(runner, request.function, explanation, _tally)
    with _lock:
        # The oldest goes, used or not: keeping track of use would cost every warm call.
        if len(_runners) >= CAPACITY:
            del _runners[next(iter(_runners))]
        _runners[key] = runner
    return runner


def forget_runners() -> None:
    with _lock:
        _runners.clear()


def request_of(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """The request that a call would make. Bad arguments raise; nothing is planned or run."""
    with using(_CHECK_ONLY):
        return function(*args, **kwargs)


@contextlib.contextmanager
def counting_calls() -> Iterator[Tally]:
    """Only runners made within this count their calls, so no other call pays for it."""
    global _tally
    outer, _tally = _tally, Tally()
    forget_runners()
    try:
        yield _tally
    finally:
        _tally = outer
        forget_runners()


def note_left_to_original(function: str, reason: str) -> None:
    _logger.debug("%s left to stock CuPy: %s", function, reason)
    if _tally is not None:
        _tally.add(function, ORIGINAL, reason)
