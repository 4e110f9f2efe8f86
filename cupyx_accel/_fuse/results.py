"""Between a fused function and its runner: floats become scalars, and arrays become its results."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from cupyx_accel._backends.base import Runner
from cupyx_accel._dispatch.operands import is_dask_array
from cupyx_accel._fuse.constants import is_constant
from cupyx_accel._fuse.errors import cannot_follow
from cupyx_accel._fuse.numbers import Number
from cupyx_accel._fuse.trace import Trace
from cupyx_accel._fuse.tracer import Tracer
from cupyx_accel._runtime.gpu import gpu, is_device_array

_ARRAY = object()  # its place in the form of the results


def _mapped(function: Callable[[Any], Any], nested: Any) -> Any:
    """Return the function of each thing within tuples, named ones included."""
    if not isinstance(nested, tuple):
        return function(nested)
    return getattr(nested, "_make", tuple)([_mapped(function, each) for each in nested])


def arrange(
    returned: Any, trace: Trace, inputs: int, floats: int
) -> tuple[list[Tracer], Callable[[Runner], Runner]]:
    """Return the arrays to compute, and the `adapt` of their request, which keeps no graph."""
    tracers: list[Tracer] = []

    def place(value: Any) -> Any:
        if isinstance(value, Tracer):
            value.joined()
            tracers.append(value)
            return _ARRAY
        if not (isinstance(value, Number) or is_constant(value)):
            kind = type(value).__name__
            raise cannot_follow(
                f"a result of type {kind}; return traced arrays, or a tuple of them"
            )
        return value

    form = _mapped(place, returned)
    tracers += [flag for flag, _ in trace.checks]
    messages = [message for _, message in trace.checks]
    scalars = trace.values if trace.values or floats else None
    return tracers, partial(_adapted, 1 + inputs, scalars, form, messages)


def _with_scalars(runner: Runner, first_float: int, scalars: list[Any]) -> Runner:
    varying = [(i, each.compute) for i, each in enumerate(scalars) if type(each) is Number]

    def run(*operands: Any) -> Any:
        values = scalars
        if varying:
            values, floats = scalars.copy(), operands[first_float:]
            for place, compute in varying:
                values[place] = compute(floats)
        return runner(*operands[:first_float], *values)

    return run


def _filled(arrays: Iterator[Any], floats: Sequence[Any], place: Any) -> Any:
    if place is _ARRAY:
        return next(arrays)
    return place.compute(floats) if type(place) is Number else place


def _adapted(
    first_float: int, scalars: list[Any] | None, form: Any, messages: list[str], runner: Runner
) -> Runner:
    if scalars is not None:
        runner = _with_scalars(runner, first_float, scalars)
    is_flat = type(form) is tuple and len(form) > 1 and all(each is _ARRAY for each in form)
    if (form is _ARRAY or is_flat) and not messages:
        return runner

    def run(*operands: Any) -> Any:
        found = runner(*operands)
        arrays = iter(found if type(found) is tuple else [found])
        results = _mapped(partial(_filled, arrays, operands[first_float:]), form)
        for flag, message in zip(arrays, messages, strict=True):
            # Dask's own tasks raise, when they are computed.
            if not is_dask_array(flag) and (gpu().to_host(flag) if is_device_array(flag) else flag):
                raise ValueError(message)
        return results

    return run
