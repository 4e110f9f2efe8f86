"""`explain`: the dispatcher's own decision for a call, without the call."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from cupyx_accel._api.call import BINDERS, Call, request_of_call
from cupyx_accel._dispatch.choice import Explanation, choose
from cupyx_accel._dispatch.operands import cast_scalars, is_dask_array, lazy_data
from cupyx_accel._model.errors import BindAgainError
from cupyx_accel._model.requests.fused import FusedRequest
from cupyx_accel._runtime.gpu import is_device_array


def explain(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Explanation:
    """Say which accelerator would run `function(*args, **kwargs)`, without running it.

    None of our kernels is compiled, but `cudnn` builds its graph and `onednn` its primitive to find
    out whether they can take the call, and a `ReductionKernel` is compiled for the same reason.
    """
    bind = _binder(function)
    if not any(map(is_dask_array, (*args, *kwargs.values()))):
        args, kwargs = tuple(map(_uncomputed, args)), {k: _uncomputed(v) for k, v in kwargs.items()}
    key, _, operands = call = bind(*args, **kwargs)
    try:
        request = request_of_call(call)
    except BindAgainError:
        return explain(function, *args, **kwargs)
    if not isinstance(request, FusedRequest):
        cast_scalars(operands[len(operands) - len(request.scalars) :], request.scalars)
    if not is_dask_array(operands[1]):
        return choose(request, key[0]).explanation
    from cupyx_accel._dask import explain_chunks

    return explain_chunks(request, operands[1:])


def _binder(function: Callable[..., Any]) -> Callable[..., Call]:
    """Return what takes the function's own arguments to their `Call`."""
    bind_call: Callable[..., Call] | None = getattr(function, "bind_call", None)
    if bind_call is not None:
        return partial(bind_call, function.__self__) if inspect.ismethod(function) else bind_call
    binder = BINDERS.get(function) if inspect.isfunction(function) else None
    if binder is None:
        raise TypeError(f"function must be an array function of cupyx_accel, not {function!r}")

    def bind(*args: Any, **kwargs: Any) -> Call:
        arguments = inspect.signature(function).bind(*args, **kwargs)
        arguments.apply_defaults()
        (_, first), *others = arguments.arguments.items()
        return binder(function.__name__, first, **dict(others))

    return bind


def _uncomputed(value: Any) -> Any:
    """Return a stand-in for a lazy `DataArray`, which the call itself would compute whole."""
    lazy = lazy_data(value)
    if lazy is None or is_device_array(lazy._meta):  # that is refused before it is computed
        return value
    return np.broadcast_to(np.zeros((), lazy.dtype), lazy.shape)
