"""A call of a public function, bound to its key, and the ways to go on from there."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias, TypeVar

from cupyx_accel._backends.base import Runner
from cupyx_accel._dispatch.operands import ARRAY_TYPES, TracedArray
from cupyx_accel._dispatch.planning import Key, adapted, exact_key, make_runner, request_of
from cupyx_accel._dispatch.plans import find_runner
from cupyx_accel._dispatch.priority import INTERNAL

# The key, the `out` that the caller gave, and the runner's arguments: `out`, arrays and scalars.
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
    key, _, operands = call
    return request_of(exact_key(key, operands[1]))


def run(call: Call) -> Any:
    key, out, operands = call
    result = (find_runner(key) or _runner_after_miss(key, operands))(*operands)
    return result if out is None else out


def run_step(call: Call) -> Any:
    """Run a part of another call, which the priority list does not steer and no tally counts."""
    key, out, operands = call
    return run(((INTERNAL, *key[1:]), out, operands))


def _runner_after_miss(key: Key, operands: tuple[Any, ...]) -> Runner:
    a = operands[1]
    if type(a) in ARRAY_TYPES:
        return make_runner(key, a)
    request = request_of(key)
    if isinstance(a, TracedArray):
        return partial(a.record, request)
    from cupyx_accel._dask import lazy_runner

    return adapted(lazy_runner(request), request)
