"""What a call does when the plan cache has no runner for it."""

import logging
from collections.abc import Callable, Hashable
from typing import Any

from cupyx_accel._backends.base import Runner
from cupyx_accel._dispatch.choice import choose
from cupyx_accel._dispatch.devices import on_device
from cupyx_accel._dispatch.plans import keep_runner
from cupyx_accel._dispatch.priority import Priority, current_priority, using
from cupyx_accel._dispatch.tally import counted
from cupyx_accel._model.requests import Request

_logger = logging.getLogger("cupyx_accel")

# Under this, a call stops as soon as its arguments have been checked.
_CHECK_ONLY = Priority((), rehearsal=True)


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
    if not priority.internal:
        runner = counted(runner, request.function, explanation)
    keep_runner(key, runner)
    return runner


def request_of(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """The request that a call would make. Bad arguments raise; nothing is planned or run."""
    with using(_CHECK_ONLY):
        return function(*args, **kwargs)
