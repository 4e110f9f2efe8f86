"""`explain`: the dispatcher's own decision for a call, without the call."""

import inspect
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from cupyx_accel._api.call import BINDERS, Call, request_of_call
from cupyx_accel._dispatch.choice import Explanation, choose
from cupyx_accel._dispatch.operands import cast_scalars, is_dask_array, lazy_data
from cupyx_accel._dispatch.plans import priority_of
from cupyx_accel._runtime.gpu import is_device_array

# A seam gives each function that it covers this attribute, which explains a call of that function.
MARK = "explain_override"

_WITHIN = "Calls within it may be, and `report` shows those"


def explain(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Explanation:
    """Say which accelerator would run `function(*args, **kwargs)`, without running it.

    Parameters
    ----------
    function : callable
        One of the package's, or a fused function. While the overrides are on, it may also be one
        that they cover, such as `cupy.sum`, `numpy.sum` or `x.sum`.
    *args, **kwargs : any
        Its arguments. Bad ones raise what the call would.

    Returns
    -------
    Explanation
        The accelerator, what the call costs, its strategy, and the reasons of those before it. The
        accelerator is "none" for a function that is not accelerated, and "undecided" for one whose
        override decides only as it runs, such as `cupy.unique`, or gets the chunks of a Dask array.

    Notes
    -----
    None of our kernels is compiled, but `cudnn` builds its graph and `onednn` its primitive to find
    out whether they can take the call, and a `ReductionKernel` is compiled for the same reason.
    A fused function does run, but for its last launches, and its arguments get their values back.

    Examples
    --------
    >>> ca.explain(ca.sum, np.ones((2, 3)), axis=1).accelerator
    'numpy'
    """
    if isinstance(function, partial):
        return explain(function.func, *function.args, *args, **function.keywords | kwargs)
    reached, owner = _reached_by(function)
    if (explain_override := getattr(reached, MARK, None)) is not None:
        return explain_override(*owner, *args, **kwargs)
    if (explain_fused := getattr(function, "explain_call", None)) is not None:
        instance = [function.__self__] if inspect.ismethod(function) else []
        return explain_fused(*instance, *args, **kwargs)
    if not callable(function):
        raise TypeError(f"function must be callable, not {type(function).__name__}")
    if (bind := _binder(function)) is None:
        name = getattr(function, "__name__", repr(function))
        return not_accelerated(name, "no override that is on covers it")
    if not any(map(is_dask_array, (*args, *kwargs.values()))):
        args, kwargs = tuple(map(_uncomputed, args)), {k: _uncomputed(v) for k, v in kwargs.items()}
    return explain_call(bind(*args, **kwargs))


def not_accelerated(call: str, reason: str) -> Explanation:
    return Explanation(call, "none", f"it is not accelerated itself, since {reason}. {_WITHIN}", {})


def explain_call(call: Call) -> Explanation:
    key, _, operands = call
    request = request_of_call(call)
    if not all(each.always_fits for each in request.scalars):
        cast_scalars(operands[-len(request.scalars) :], request.scalars)
    if not is_dask_array(operands[1]):
        return choose(request, priority_of(key)).explanation
    from cupyx_accel._dask import explain_chunks

    return explain_chunks(request, operands[1:])


def _reached_by(function: Any) -> tuple[Any, list[Any]]:
    """Return CuPy's function for one of NumPy's, and the object of a bound method."""
    owner, name = getattr(function, "__self__", None), getattr(function, "__name__", "")
    is_method, path = inspect.ismethod(function), []
    if isinstance(owner, np.ufunc):
        path = [owner.__name__, name]
    elif isinstance(function, np.ufunc):
        path = [name]
    elif getattr(function, "__module__", None) in ("numpy", "numpy.linalg"):
        path = [*function.__module__.split(".")[1:], name]
    if path:
        function = sys.modules.get("cupy")
        for part in path:
            function = getattr(function, part, None)
    return function, [owner] * is_method


def _binder(function: Callable[..., Any]) -> Callable[..., Call] | None:
    """Return what takes the function's own arguments to their `Call`."""
    bind_call: Callable[..., Call] | None = getattr(function, "bind_call", None)
    if bind_call is not None:
        return bind_call
    binder = BINDERS.get(function) if inspect.isfunction(function) else None
    if binder is None:
        return None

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
