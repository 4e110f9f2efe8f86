"""The functions and methods that a trace follows, beside the ufuncs."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from cupyx_accel._api import reductions, scans
from cupyx_accel._api.call import BINDERS
from cupyx_accel._fuse.errors import cannot_follow
from cupyx_accel._fuse.tracer import Tracer
from cupyx_accel._fuse.ufuncs import expression_of, filled, sample
from cupyx_accel._model import dtypes
from cupyx_accel._ops import elementwise
from cupyx_accel._ops.registry import UFUNC_METHODS

_OURS: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in BINDERS
    if inspect.getmodule(function) in (reductions, scans)
}
_METHODS = (
    "sum", "prod", "min", "max", "argmin", "argmax", "mean", "var", "std", "any", "all",
    "cumsum", "cumprod", "clip", "round", "squeeze", "reshape",
)  # fmt: skip
# These look only at shapes and dtypes.
_QUESTIONS = ("shape", "ndim", "size", "result_type", "iscomplexobj", "isrealobj")


def _hollow(value: Any) -> Any:
    """Return for a traced array one of NumPy's with its shape and dtype, and next to no memory."""
    if isinstance(value, Tracer):
        return np.broadcast_to(np.zeros((), value.dtype), value.shape)
    return value


def where(condition: Any, x: Any, y: Any) -> Tracer:
    first = next(each for each in (condition, x, y) if isinstance(each, Tracer))
    shape, trace = first.joined(condition, x, y), first.trace
    with np.errstate(over="ignore"):
        dtype = np.where(True, sample(x), sample(y)).dtype
    if dtype.kind in "iu":  # unlike a ufunc, NumPy's where lets an int wrap
        x, y = (np.array(each).astype(dtype)[()] if type(each) is int else each for each in (x, y))
    choices = expression_of(trace, x, dtype), expression_of(trace, y, dtype)
    chosen = elementwise.where(expression_of(trace, condition, dtypes.BOOL), *choices)
    return Tracer(trace, chosen, shape)


def clip(
    a: Any,
    a_min: Any = None,
    a_max: Any = None,
    out: Any = None,
    *,
    min: Any = None,
    max: Any = None,
) -> Any:
    low, high = a_min if min is None else min, a_max if max is None else max
    if isinstance(a, Tracer) and a.dtype.kind in "iu":
        # As in NumPy, a bound that the dtype cannot reach is no bound.
        low = None if type(low) is int and low <= np.iinfo(a.dtype).min else low
        high = None if type(high) is int and high >= np.iinfo(a.dtype).max else high
    with np.errstate(over="ignore"):
        dtype = np.clip(sample(a), sample(low), sample(high)).dtype
    clipped: Any = a.astype(dtype) if isinstance(a, Tracer) else a
    clipped = clipped if low is None else np.maximum(clipped, low, dtype=dtype)
    clipped = clipped if high is None else np.minimum(clipped, high, dtype=dtype)
    return clipped if out is None else clipped.written_to(out)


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
    return array.view(array.expression, np.broadcast_to(_hollow(array), shape).shape)


def expand_dims(a: Tracer, axis: Any) -> Tracer:
    return a.with_unit_axes(np.expand_dims(_hollow(a), axis).shape)


def squeeze(a: Tracer, axis: Any = None) -> Tracer:
    return a.with_unit_axes(np.squeeze(_hollow(a), axis).shape)


def reshape(a: Tracer, shape: Any, *rest: Any) -> Tracer:
    new = _hollow(a).reshape(shape, *rest).shape
    if [n for n in new if n != 1] != [n for n in a.shape if n != 1]:
        raise cannot_follow("a reshape that does more than add or drop axes of length 1")
    return a.with_unit_axes(new)


def asarray(a: Tracer, dtype: Any = None) -> Tracer:
    return a if dtype is None else a.astype(dtype, copy=False)


def full_like(a: Tracer, fill_value: Any, dtype: Any = None) -> Tracer:
    like = a if dtype is None else a.astype(dtype)
    if a.joined(a, fill_value) != a.shape:
        raise ValueError(f"fill_value does not broadcast to the shape {a.shape}")
    value = expression_of(a.trace, fill_value, like.dtype)
    return Tracer(a.trace, filled(like.expression, value), a.shape)


def nan_to_num(x: Any, *, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    if x.dtype.kind == "c":
        raise cannot_follow("nan_to_num of complex numbers")
    if x.dtype.kind != "f":
        return x.copy()
    limits = np.finfo(x.dtype)
    high, low = limits.max if posinf is None else posinf, limits.min if neginf is None else neginf
    finite = where(x == np.inf, full_like(x, high), where(x == -np.inf, full_like(x, low), x))
    return where(np.isnan(x), full_like(x, nan), finite)


def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    b = b * 1.0
    is_close = (abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b) | (a == b)
    return is_close | np.isnan(a) & np.isnan(b) if equal_nan else is_close


def sinc(x: Any) -> Any:
    angle = np.pi * x
    return where(angle == 0, 1, np.sin(angle) / angle)


def _answered(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args, **kwargs: function(*map(_hollow, args), **kwargs)


def _along_first_axis(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda array, axis=0, *args, **kwargs: function(array, axis, *args, **kwargs)


def register() -> None:
    """Tell `Tracer` of them. They are made of its operations, so it cannot import them."""
    written_out = (
        where, clip, around, broadcast_to, expand_dims, squeeze, reshape, asarray, full_like,
        nan_to_num, isclose, sinc, Tracer.astype, Tracer.copy,
    )  # fmt: skip
    Tracer.functions.update(
        {
            **_OURS,
            **{function.__name__: function for function in written_out},
            **{name: _answered(getattr(np, name)) for name in _QUESTIONS},
            **{
                f"{ufunc}.{method}": _along_first_axis(_OURS[name])
                for ufunc, methods in UFUNC_METHODS.items()
                for method, name in methods.items()
            },
        },
        amin=reductions.min,
        amax=reductions.max,
        round=around,
        real=lambda val: val.real,
        imag=lambda val: val.imag,
        angle=lambda z: np.arctan2(z.imag, z.real),
        isreal=lambda x: x.imag == 0,
        iscomplex=lambda x: x.imag != 0,
        isposinf=lambda x: np.isinf(x) & (x > 0),
        isneginf=lambda x: np.isinf(x) & (x < 0),
        fix=np.trunc,
        divmod=lambda a, b: (a // b, a % b),
        zeros_like=lambda a, dtype=None: full_like(a, 0, dtype),
        ones_like=lambda a, dtype=None: full_like(a, 1, dtype),
    )
    Tracer.methods.update(_METHODS)
