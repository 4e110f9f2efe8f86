"""A call of a public function, bound to its key, and the ways to go on from there."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias, TypeVar

from cupyx_accel._backends.base import Runner
from cupyx_accel._backends.runners import Key
from cupyx_accel._dispatch.operands import ARRAY_TYPES, RecordedArray
from cupyx_accel._dispatch.plans import adapted, find_runner, make_runner, request_of
from cupyx_accel._dispatch.priority import INTERNAL

# A key is `(shapes, (priority, make_request, function, *options))`, and its request is
# `make_request(function, shapes, *options)`. Only the shapes may hold extents.
#
# A call is the key, the caller's `out`, and the runner's arguments: `out`, arrays and scalars.
Call: TypeAlias = tuple[Key, Any, tuple[Any, ...]]
# Takes a public function's name and then its arguments, by the same names. It computes nothing.
Binder: TypeAlias = Callable[..., Call]

_Function = TypeVar("_Function", bound=Callable[..., Any])

BINDERS: dict[Callable[..., Any], Binder] = {}


def bound_by(binder: Binder) -> Callable[[_Function], _Function]:
    """Return a decorator that tells `explain` how to bind a public function's arguments."""

    def register(function: _Function) -> _Function:
        BINDERS[function] = binder
        return function

    return register


def request_of_call(call: Call) -> Any:
    """Return the request. Bad arguments raise; nothing is planned or run."""
    return request_of(call[0])


def run(call: Call) -> Any:
    key, out, operands = call
    result = (find_runner(key) or _runner_after_miss(key, operands))(*operands)
    return result if out is None else out


def run_step(call: Call) -> Any:
    """Run a part of another call, which the priority list does not steer and no tally counts."""
    (shapes, (_, *form)), out, operands = call
    return run(((shapes, (INTERNAL, *form)), out, operands))


def _runner_after_miss(key: Key, operands: tuple[Any, ...]) -> Runner:
    a = operands[1]
    if type(a) in ARRAY_TYPES:
        return make_runner(key)
    if isinstance(a, RecordedArray):
        return partial(a.record, key)
    request = request_of(key)
    from cupyx_accel._dask import lazy_runner

    return adapted(lazy_runner(request), request)
