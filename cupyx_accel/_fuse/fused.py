"""`fuse`: from a call of the fused function to its key, and from the key to its request."""

import enum
import functools
import types
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import numpy as np

from cupyx_accel._api.call import Call, run
from cupyx_accel._backends.base import Runner
from cupyx_accel._dispatch import operands
from cupyx_accel._dispatch.operands import ARRAY_TYPES, Fingerprint, fingerprint
from cupyx_accel._dispatch.priority import current_priority
from cupyx_accel._fuse.captures import Capture, find_captures
from cupyx_accel._fuse.errors import cannot_follow
from cupyx_accel._fuse.namespace import cupy_names_followed
from cupyx_accel._fuse.numbers import Number
from cupyx_accel._fuse.stages import cut_into_stages
from cupyx_accel._fuse.trace import Trace, float_argument
from cupyx_accel._fuse.tracer import Tracer
from cupyx_accel._model.arrays import LAZY
from cupyx_accel._model.requests.fused import FusedRequest
from cupyx_accel._runtime.gpu import gpu, is_device_array

_Function = TypeVar("_Function", bound=Callable[..., Any])

# An argument's part of a key is one of these, or `(type, value)` for one that is fixed at tracing.
_ARRAY = "array"
_FLOAT_TYPES = (float, complex, np.inexact)
_FIXED_TYPES = (int, str, bytes, type, np.dtype, np.generic, enum.Enum, types.NoneType, np.ufunc)


def fuse(function: _Function) -> _Function:
    """Make a function of arrays, written with NumPy's operations, read its data once.

    The result is what the plain function gives on NumPy arrays, for NumPy, CuPy or Dask arrays.
    Floats are passed at each call. Shapes, dtypes and all other arguments are fixed when the
    function is traced, which happens again if they change. What cannot be followed, such as a
    branch on an array's values, raises TypeError.
    """
    if not callable(function):
        raise TypeError(f"function must be callable, not {type(function).__name__}")
    bind = FusedBinder(function).bind

    @functools.wraps(function)
    def fused(*args: Any, **kwargs: Any) -> Any:
        call = bind(args, kwargs)
        return function(*args, **kwargs) if call is None else run(call)

    def bind_for_explain(*args: Any, **kwargs: Any) -> Call:
        if (call := bind(args, kwargs)) is None:
            raise TypeError("there is no array among the arguments")
        return call

    fused.bind_call = bind_for_explain  # type: ignore[attr-defined]
    return cast(_Function, fused)


def library_function(function: _Function) -> _Function:
    """Return the function fused, as one of ours: its first argument is an array, whatever it is."""
    fused, first_name = fuse(function), function.__code__.co_varnames[0]

    def with_array_first(then: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            if not args and first_name in kwargs:
                args = (kwargs.pop(first_name),)
            if args and type(args[0]) not in ARRAY_TYPES:
                args = operands.as_array_or_lazy(args[0], first_name), *args[1:]
            return then(*args, **kwargs)

        return call

    public: Any = functools.wraps(function)(with_array_first(fused))
    public.bind_call = with_array_first(cast(Any, fused).bind_call)
    Tracer.functions[function.__name__] = function
    return cast(_Function, public)


class FusedBinder:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._name = function, getattr(function, "__name__", "a formula")
        self._captures: list[Capture] | None = None
        self._epoch = 0  # rises whenever something that the function reads from outside changes
        self._make_request = self._request

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call | None:
        """Return None if there is no array: only numbers, or the stand-ins of an outer trace."""
        arrays, floats, kinds = [], [], list[Any]()
        for value in (*args, *kwargs.values()) if kwargs else args:
            kind = type(value)
            if kind in ARRAY_TYPES:
                arrays.append(value)
                kinds.append(_ARRAY)
            elif kind is int or value is None:
                kinds.append((kind, value))
            elif isinstance(value, Tracer | Number):
                return None
            elif isinstance(value, _FLOAT_TYPES):
                floats.append(value)
                kinds.append(operands.scalar_type(value))
            elif _is_fixable(value):
                kinds.append(_fixed(value))
            else:
                arrays.append(_as_array(value))
                kinds.append(_ARRAY)
        if not arrays:
            return None
        if self._captures is None or not all(map(Capture.is_current, self._captures)):
            self._captures, self._epoch = find_captures(self._function), self._epoch + 1
        if not ARRAY_TYPES.issuperset(map(type, arrays)):
            arrays = [operands.as_lazy(array, "an argument") for array in arrays]
            if any(np.isnan(array.size) for array in arrays):
                raise ValueError("fuse needs chunks of known size; call compute_chunk_sizes()")
        first, *others = map(fingerprint, arrays)
        key = (
            current_priority(), self._make_request, self._name, first,
            (*others,), (*kinds,), (*kwargs,), self._epoch,
        )  # fmt: skip
        return key, None, (None, *arrays, *floats)

    def _request(
        self,
        name: str,
        first: Fingerprint,
        others: tuple[Fingerprint, ...],
        kinds: tuple[Any, ...],
        keywords: tuple[str, ...],
        epoch: int,
    ) -> FusedRequest:
        leading = operands.describe(first, "the first array")
        inputs = leading, *(operands.describe(key, "an array", leading) for key in others)
        trace = Trace()
        arrays = (Tracer.load(trace, i, spec.shape, spec.dtype) for i, spec in enumerate(inputs))
        places = iter(range(len(kinds)))
        values = [
            next(arrays)
            if kind is _ARRAY
            else _unfixed(kind)
            if type(kind) is tuple
            else float_argument(next(places), kind)
            for kind in kinds
        ]
        count = len(values) - len(keywords)
        with cupy_names_followed():
            returned = self._function(
                *values[:count], **dict(zip(keywords, values[count:], strict=True))
            )

        tracers = [*_tracers_in(returned, trace), *(flag for flag, _ in trace.checks)]
        trace.is_running = False
        wanted = [(tracer.expression, tracer.shape) for tracer in tracers]
        stages, results = cut_into_stages(wanted, len(inputs), leading.device != LAZY)
        adapt = functools.partial(_adapted, trace, _without_graphs(returned), len(inputs))
        return FusedRequest(name, inputs, tuple(trace.scalars), stages, results, adapt)


def _is_fixable(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(isinstance(each, _FLOAT_TYPES) or _is_fixable(each) for each in value)
    return isinstance(value, _FIXED_TYPES)


def _fixed(value: Any) -> tuple[Any, ...]:
    """Return a part of a key in which 1, 1.0 and True differ, as do 0.0 and -0.0."""
    if type(value) is tuple:
        return tuple, tuple(map(_fixed, value))
    return (
        (type(value), value, repr(value))
        if isinstance(value, (*_FLOAT_TYPES, tuple))
        else (type(value), value)
    )


def _unfixed(kind: tuple[Any, ...]) -> Any:
    return tuple(map(_unfixed, kind[1])) if kind[0] is tuple else kind[1]


def _as_array(value: Any) -> Any:
    if not (hasattr(value, "shape") or isinstance(value, list)):
        kind = type(value).__name__
        raise cannot_follow(f"an argument of type {kind}, which is no array, float or constant")
    return operands.as_array_or_lazy(value, "an argument")


def _tracers_in(returned: Any, trace: Trace) -> list[Tracer]:
    if isinstance(returned, tuple):
        return [tracer for each in returned for tracer in _tracers_in(each, trace)]
    if isinstance(returned, Tracer) and returned.trace is trace:
        return [returned]
    if not (isinstance(returned, (Number, *_FLOAT_TYPES)) or _is_fixable(returned)):
        raise cannot_follow(f"a result of type {type(returned).__name__}; return arrays or a tuple")
    return []


def _without_graphs(returned: Any) -> Any:
    """Return the form of the results, with the class `Tracer` in the place of each array."""
    if isinstance(returned, tuple):
        return _tuple_like(returned, [_without_graphs(each) for each in returned])
    return Tracer if isinstance(returned, Tracer) else returned


def _tuple_like(model: tuple[Any, ...], items: list[Any]) -> tuple[Any, ...]:
    return getattr(model, "_make", tuple)(items)


def _filled(form: Any, arrays: Any, floats: Sequence[Any]) -> Any:
    if isinstance(form, tuple):
        return _tuple_like(form, [_filled(each, arrays, floats) for each in form])
    return (
        next(arrays) if form is Tracer else form.compute(floats) if type(form) is Number else form
    )


def _adapted(trace: Trace, form: Any, arrays: int, runner: Runner) -> Runner:
    """Return a runner that takes the function's floats, and gives its results in their form."""
    scalar_values, messages = trace.scalar_values(), [message for _, message in trace.checks]

    def run_with_floats(*values: Any) -> Any:
        return runner(*values[: 1 + arrays], *scalar_values(values[1 + arrays :]))

    def run_and_arrange(*values: Any) -> Any:
        found = run_with_floats(*values)
        results = iter(found if type(found) is tuple else [found])
        arranged = _filled(form, results, values[1 + arrays :])
        for flag, message in zip(results, messages, strict=True):
            # Dask's own tasks raise, when they are computed.
            if operands.is_dask_array(flag):
                continue
            if gpu().to_host(flag) if is_device_array(flag) else flag:
                raise ValueError(message)
        return arranged

    return run_with_floats if form is Tracer and not messages else run_and_arrange
