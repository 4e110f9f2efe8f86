"""The one miss path: from a key to its request, and from that to a runner."""

import logging
from typing import Any, TypeAlias

from cupyx_accel._backends.base import Runner
from cupyx_accel._dispatch.choice import choose
from cupyx_accel._dispatch.devices import on_device
from cupyx_accel._dispatch.operands import cast_scalars
from cupyx_accel._dispatch.plans import keep_runner, promote_runner
from cupyx_accel._dispatch.priority import Priority
from cupyx_accel._dispatch.tally import counted
from cupyx_accel._model.arrays import ScalarSpec
from cupyx_accel._model.requests.base import Request

_logger = logging.getLogger("cupyx_accel")

# `(priority, make_request, *arguments)`. The request is made from the key alone, so the key holds
# all that a plan can depend on.
Key: TypeAlias = tuple[Any, ...]


def request_of(key: Key) -> Any:
    """Return the request. Bad arguments raise; nothing is planned or run."""
    return key[1](*key[2:])


def make_runner(key: Key) -> Runner:
    """Return the runner for a key that `find_runner` does not know."""
    runner = promote_runner(key)
    if runner is None:
        runner = _prepare(request_of(key), key[0])
        keep_runner(key, runner)
    return runner


def _prepare(request: Request, priority: Priority) -> Runner:
    choice, device = choose(request, priority), request.device
    if _logger.isEnabledFor(logging.DEBUG):
        _logger.debug("new plan: %s", choice.explanation)
    prepare = choice.plan.prepare
    runner = prepare() if device is None else on_device(device, on_device(device, prepare)())
    runner = checking_scalars(runner, request.scalars)
    return runner if priority.internal else counted(runner, choice)


def checking_scalars(runner: Runner, scalars: tuple[ScalarSpec, ...]) -> Runner:
    """Return the runner, behind a check of the scalars whose values may not fit their dtypes."""
    if not scalars or all(scalar.always_fits for scalar in scalars):
        return runner
    first = -len(scalars)
    return lambda *operands: runner(*operands[:first], *cast_scalars(operands[first:], scalars))
