"""The plan cache and its one miss path: from a key to its request, and from that to a runner.

A warm call is one look-up here, and then its runner.
"""

import logging
from functools import partial
from typing import Any, cast

from cupyx_accel._backends.base import Plan, Runner
from cupyx_accel._backends.runners import Key, Runners
from cupyx_accel._dispatch import tally
from cupyx_accel._dispatch.choice import Choice, choose
from cupyx_accel._dispatch.devices import on_device
from cupyx_accel._dispatch.operands import cast_scalars
from cupyx_accel._dispatch.priority import Priority
from cupyx_accel._dispatch.waiting import waiting_runner
from cupyx_accel._model.requests.base import Request
from cupyx_accel._model.requests.map import StockRequest
from cupyx_accel._runtime.gpu import gpu

_logger = logging.getLogger("cupyx_accel")


def request_of(key: Key) -> Any:
    """Return the key's request. Bad arguments raise, and nothing is planned or run.

    The request is made from the key alone, so the key holds all that a plan can depend on.
    """
    shapes, (_, make_request, function, *options) = key
    return make_request(function, shapes, *options)


def priority_of(key: Key) -> Priority:
    _, (priority, *_) = key
    return priority  # type: ignore[no-any-return]


def _plan(key: Key) -> Plan:
    choice = choose(request_of(key), priority_of(key))
    return choice.plan._replace(prepare=partial(_prepare, choice, priority_of(key)))


def _prepare(choice: Choice, priority: Priority) -> Runner:
    if _logger.isEnabledFor(logging.DEBUG):
        _logger.debug("new plan: %s", choice.explanation)
    if awaited := choice.plan.awaited:
        request = cast(StockRequest, choice.request)
        return waiting_runner(
            request, awaited, lambda: tally.counted(choice.plan.prepare(), choice)
        )
    prepare, device = choice.plan.prepare, choice.request.device
    if device is None or gpu().device_count() == 1:
        runner = prepare()
    else:
        runner = on_device(device, on_device(device, prepare)())
    runner = adapted(runner, choice.request)
    return runner if priority.internal else tally.counted(runner, choice)


def adapted(runner: Runner, request: Request) -> Runner:
    """Return a runner that first casts the caller's scalars, if they might not fit their dtypes."""
    scalars = request.scalars
    if not scalars or all(scalar.always_fits for scalar in scalars):
        return runner
    first = -len(scalars)
    return lambda *operands: runner(*operands[:first], *cast_scalars(operands[first:], scalars))


runners = Runners(_plan)
find_runner, make_runner, forget_runners = runners.find, runners.make, runners.clear
tally.on_change.append(forget_runners)
