"""The one miss path: from a key to its request, and from that to a runner."""

import logging
from typing import Any, TypeAlias

from cupyx_accel._backends.base import Runner
from cupyx_accel._dispatch.choice import Choice, choose
from cupyx_accel._dispatch.devices import on_device
from cupyx_accel._dispatch.operands import cast_scalars, fingerprint
from cupyx_accel._dispatch.plans import find_runner, keep_runner, promote_runner
from cupyx_accel._dispatch.priority import Priority
from cupyx_accel._dispatch.tally import counted
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.requests.base import Request
from cupyx_accel._model.requests.fused import FusedRequest
from cupyx_accel._runtime.gpu import gpu

_logger = logging.getLogger("cupyx_accel")

# `(priority, make_request, function, first array, *arguments)`. The request is made from the key
# alone, so the key holds all that a plan can depend on. Only where the array's place holds a mere
# `Outline` does the request need more: a plan kept under such a key must fit every shape.
Key: TypeAlias = tuple[Any, ...]


def exact_key(key: Key, a: Array) -> Key:
    """Return the key with the fingerprint of its first array in place of an outline."""
    return (*key[:3], fingerprint(a), *key[4:]) if type(key[3][0]) is int else key


def request_of(key: Key) -> Any:
    """Return the request of an exact key. Bad arguments raise; nothing is planned or run."""
    return key[1](*key[2:])


def make_runner(key: Key, a: Array) -> Runner:
    """Return the runner for a key that `find_runner` does not know. `a` is the first array."""
    runner, exact = promote_runner(key), exact_key(key, a)
    if runner is None and exact is not key:
        runner = find_runner(exact) or promote_runner(exact)
    if runner is None:
        choice = choose(request_of(exact), key[0])
        runner = _prepare(choice, key[0])
        # A back end that declined this shape might take the next.
        keep_runner(key if choice.plan.fits_outline and not choice.declined else exact, runner)
    return runner


def _prepare(choice: Choice, priority: Priority) -> Runner:
    if _logger.isEnabledFor(logging.DEBUG):
        _logger.debug("new plan: %s", choice.explanation)
    prepare, device = choice.plan.prepare, choice.request.device
    if device is None or gpu().device_count() == 1:
        runner = prepare()
    else:
        runner = on_device(device, on_device(device, prepare)())
    runner = adapted(runner, choice.request)
    return runner if priority.internal else counted(runner, choice)


def adapted(runner: Runner, request: Request) -> Runner:
    """Return the runner, for the scalars as the caller gives them: they may not fit the dtypes."""
    if isinstance(request, FusedRequest):
        return request.adapt(runner)
    scalars = request.scalars
    if not scalars or all(scalar.always_fits for scalar in scalars):
        return runner
    first = -len(scalars)
    return lambda *operands: runner(*operands[:first], *cast_scalars(operands[first:], scalars))
