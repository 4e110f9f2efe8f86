"""The functions and methods that a trace follows, beside the ufuncs."""

import contextlib
import inspect
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from cupyx_accel._api import reductions, scans
from cupyx_accel._api.call import BINDERS
from cupyx_accel._fuse.errors import cannot_follow
from cupyx_accel._fuse.tracer import Tracer
from cupyx_accel._fuse.ufuncs import expression_of, sample
from cupyx_accel._model import dtypes
from cupyx_accel._ops import elementwise

_OURS: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in BINDERS
    if inspect.getmodule(function) in (reductions, scans)
}
_METHODS = "sum prod min max argmin argmax mean var std any all cumsum cumprod clip round".split()  # noqa: SIM905
_UFUNC_METHODS = {
    "add": ("sum", "cumsum"),
    "multiply": ("prod", "cumprod"),
    "minimum": ("min", "cummin"),
    "maximum": ("max", "cummax"),
}


def where(condition: Any, x: Any, y: Any) -> Tracer:
    first = next(each for each in (condition, x, y) if isinstance(each, Tracer))
    shape, trace = first.joined(condition, x, y), first.trace
    with np.errstate(over="ignore"):
        dtype = np.where(True, sample(x), sample(y)).dtype
    choices = expression_of(trace, x, dtype), expression_of(trace, y, dtype)
    chosen = elementwise.where(expression_of(trace, condition, dtypes.BOOL), *choices)
    return Tracer(trace, chosen, shape)


def clip(a: Any, a_min: Any = None, a_max: Any = None, out: Any = None, **bounds: Any) -> Any:
    if out is not None or set(bounds) - {"min", "max"}:
        raise cannot_follow("clip with options")
    low, high = bounds.get("min", a_min), bounds.get("max", a_max)
    if isinstance(a, Tracer) and a.dtype.kind in "iu":
        # As in NumPy, a bound that the dtype cannot reach is no bound.
        low = None if type(low) is int and low <= np.iinfo(a.dtype).min else low
        high = None if type(high) is int and high >= np.iinfo(a.dtype).max else high
    dtype = np.result_type(*(sample(each) for each in (a, low, high) if each is not None))
    clipped = a.astype(dtype) if isinstance(a, Tracer) else a
    clipped = clipped if low is None else np.maximum(clipped, low)
    return clipped if high is None else np.minimum(clipped, high)


def around(a: Tracer, decimals: int = 0, out: Any = None) -> Any:
    if out is not None or (decimals < 0 and not dtypes.is_inexact(a.dtype)):
        raise cannot_follow("round with out=, or of integers to tens")
    if a.dtype.kind in "iu":
        return a.copy()
    scale = 10.0 ** abs(decimals)
    if decimals == 0:
        return np.rint(a)
    return np.rint(a * scale) / scale if decimals > 0 else np.rint(a / scale) * scale


def broadcast_to(array: Tracer, shape: Any) -> Tracer:
    return array.view(
        array.expression, np.broadcast_to(np.broadcast_to(0, array.shape), shape).shape
    )


def expand_dims(a: Tracer, axis: Any) -> Tracer:
    count = a.ndim + np.size(axis)
    added = np.lib.array_utils.normalize_axis_tuple(axis, count)
    return a[tuple(None if place in added else slice(None) for place in range(count))]


def _along_first_axis(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda array, axis=0, *args, **kwargs: function(array, axis, *args, **kwargs)


Tracer.functions.update(
    _OURS,
    amin=reductions.min,
    amax=reductions.max,
    where=where,
    clip=clip,
    round=around,
    around=around,
    broadcast_to=broadcast_to,
    expand_dims=expand_dims,
    astype=Tracer.astype,
    copy=Tracer.copy,
    angle=lambda z: np.arctan2(z.imag, z.real),
    **{name: lambda a, name=name: getattr(a, name) for name in ("real", "imag", "shape", "ndim")},
    size=lambda a, axis=None: a.size if axis is None else a.shape[axis],
)
Tracer.functions.update(
    (f"{ufunc}.{method}", _along_first_axis(_OURS[name]))
    for ufunc, names in _UFUNC_METHODS.items()
    for method, name in zip(("reduce", "accumulate"), names, strict=True)
)
Tracer.methods.update((name, Tracer.functions[name]) for name in _METHODS)

_patching = threading.RLock()


def _or_ours(name: str, original: Callable[..., Any]) -> Callable[..., Any]:
    def function(*args: Any, **kwargs: Any) -> Any:
        is_traced = any(isinstance(each, Tracer) for each in (*args, *kwargs.values()))
        return (Tracer.functions[name] if is_traced else original)(*args, **kwargs)

    return function


@contextlib.contextmanager
def cupy_names_followed() -> Iterator[None]:
    """Lead CuPy's functions to ours for traced arrays: only its ufuncs have a protocol for that."""
    with _patching, contextlib.ExitStack() as undo:
        for module_name in ("cupy", "cupy.linalg", "cupyx.scipy.special"):
            names = getattr(sys.modules.get(module_name), "__dict__", {})
            wrappers: dict[int, Callable[..., Any]] = {}
            for name in Tracer.functions.keys() & names.keys():
                original = names[name]
                # Aliases stay one object, which CuPy relies on.
                names[name] = wrappers.setdefault(id(original), _or_ours(name, original))
                undo.callback(_restore, names, name, names[name], original)
        yield


def _restore(names: dict[str, Any], name: str, wrapper: Any, original: Any) -> None:
    if names.get(name) is wrapper:
        names[name] = original
