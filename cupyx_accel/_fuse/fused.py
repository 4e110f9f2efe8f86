"""`fuse`, and the decorator for those of our own functions that are built on it."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from cupyx_accel._api.arguments import as_axes
from cupyx_accel._api.call import Call, run
from cupyx_accel._api.docstrings import documented
from cupyx_accel._dispatch import operands
from cupyx_accel._dispatch.operands import ARRAY_TYPES
from cupyx_accel._fuse import namespace, operators, values
from cupyx_accel._fuse.calls import call_recorded
from cupyx_accel._fuse.programs import Program, program_of
from cupyx_accel._fuse.recording import Recording
from cupyx_accel._fuse.rehearsal import explain_fused
from cupyx_accel._fuse.stand_in import StandIn
from cupyx_accel._model.arrays import Order

_Function = TypeVar("_Function", bound=Callable[..., Any])

operators.register()
namespace.register()


@documented(
    {},
    function="callable: Written with NumPy's or CuPy's operations.",
    returns="callable: It returns what `function` returns, to rounding.",
)
def fuse(function: _Function) -> _Function:
    """Make a function of arrays read its data once.

    Notes
    -----
    The function runs at every call, on stand-ins that record what is done to its arrays.
    What cannot be fused, such as a sort or a branch on values, is computed there and then.

    Examples
    --------
    >>> squared_error = ca.fuse(lambda x, y: ((x - y) ** 2).mean())
    >>> squared_error(np.array([1.0, 2.0]), np.array([2.0, 5.0]))
    np.float64(5.0)
    """
    if not callable(function):
        raise TypeError(f"function must be callable, not {type(function).__name__}")
    name = getattr(function, "__name__", "a formula")

    @functools.wraps(function, updated=())
    def fused(*args: Any, **kwargs: Any) -> Any:
        return call_recorded(Recording(name, StandIn), function, args, kwargs)

    vars(fused)["explain_call"] = functools.partial(explain_fused, name, function)
    return cast(_Function, fused)


class _Formula(Recording):
    """It only records, so that its one program can be kept."""

    computes_host_scalars = False

    def break_for(self, operation: str, *_: Any) -> None:
        raise TypeError(f"{self.name} cannot take these arguments, which its {operation} refuses")


def _can_record_formula(array: StandIn) -> bool:
    """A formula needs stand-ins for all its folds: NumPy's scalars would give warnings."""
    has_scalars = isinstance(array, np.ndarray) and array._recording.computes_host_scalars
    return array.is_recording() and not has_scalars


def _option(value: Any) -> Any:
    """Return an option as a part of a key."""
    if type(value) in (tuple, list):
        return as_axes(value)
    return operands.as_array_or_scalar(value, "an option") if hasattr(value, "shape") else value


def library_function(function: _Function) -> _Function:
    """Return a pure function of one array and some options, which is recorded once for them."""
    name, first_name = function.__name__, function.__code__.co_varnames[0]

    def program(recording: Recording, array: StandIn, *args: Any, **kwargs: Any) -> Any:
        operands.check_numeric(array.dtype, first_name)
        result = function(array, *args, **kwargs)
        return values.derived(program_of, result._value), recording.slots[1:]

    def bind_call(*args: Any, _order: Order = "K", **kwargs: Any) -> Call:
        if not args and first_name not in kwargs:
            function(**kwargs)  # raises Python's own error
        array, *options = args or [kwargs.pop(first_name)]
        if type(array) not in ARRAY_TYPES:
            array = operands.as_array_or_dask(array, first_name)
            operands.check_known_sizes(array, name)
        options = [each if type(each) is int else _option(each) for each in options]
        named = {key: _option(each) for key, each in kwargs.items()} if kwargs else kwargs
        recording, given = _Formula(name, StandIn), (*options, *named.values())
        value = recording.load(array)
        key = function, value, *given, *map(type, given), *named
        found: tuple[Program, list[Any]] = values.memo.get(key) or values.remember(
            key, program(recording, StandIn(recording, value, array), *options, **named)
        )
        return found[0].call(name, [array, *found[1]], order=_order)

    @functools.wraps(function, updated=())
    def call(*args: Any, **kwargs: Any) -> Any:
        array = args[0] if args else kwargs.get(first_name)
        if type(array) is StandIn and _can_record_formula(array):
            return function(*args, **kwargs)
        return run(bind_call(*args, **kwargs))

    vars(call)["bind_call"] = bind_call
    return cast(_Function, call)
