"""The functions and methods that are recorded, beside the ufuncs.

One that returns NotImplemented, or refuses its arguments, leaves the call to the real
arrays. So it must write nothing before its last step.
"""

import inspect
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from cupyx_accel._api import reductions, scans
from cupyx_accel._api.call import BINDERS
from cupyx_accel._dispatch.operands import ARRAY_TYPES, as_dtype
from cupyx_accel._fuse import graph, values
from cupyx_accel._fuse.stand_in import StandIn
from cupyx_accel._fuse.stores import is_in_c_order, write
from cupyx_accel._fuse.views import hollow, view
from cupyx_accel._model import dtypes
from cupyx_accel._ops.registry import UFUNC_METHODS
from cupyx_accel._runtime.gpu import gpu

_METHODS = (
    "sum", "prod", "min", "max", "argmin", "argmax", "mean", "var", "std", "any", "all",
    "cumsum", "cumprod", "clip", "round", "squeeze", "swapaxes", "astype",
)  # fmt: skip
_SIMPLE = frozenset([int, bool, type(None)])
# These look only at shapes and dtypes.
_QUESTIONS = ("shape", "ndim", "size", "result_type", "iscomplexobj", "isrealobj")


def _first(*operands: Any) -> StandIn:
    for each in operands:
        if type(each) is StandIn:
            return each
    raise values.UnfollowedError("only an option is a stand-in")


def _like(value: Any) -> Any:
    """Return for a stand-in an array of NumPy's with its shape and dtype, and next to no memory."""
    return (
        np.broadcast_to(np.zeros((), value.dtype), value.shape) if type(value) is StandIn else value
    )


def _sample(value: Any) -> Any:
    return np.ones(1, value.dtype) if getattr(value, "ndim", 0) or type(value) is StandIn else value


def where(condition: Any, x: Any, y: Any, /) -> Any:
    return _first(condition, x, y)._apply((values.chosen,), condition, x, y)


def astype(a: StandIn, dtype: Any, order: str = "K", *, copy: bool = True) -> Any:
    target = as_dtype(dtype)
    if order != "K":
        return NotImplemented
    return a if not copy and target == a.dtype else a._apply((values.cast, target), a)


def copy(a: StandIn, order: str = "K") -> Any:
    """A copy keeps the order of its inputs."""
    keeps_order = order == "K" or (order == "C" and is_in_c_order(a))
    return astype(a, a.dtype) if keeps_order else NotImplemented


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
    if _first(a).dtype.kind in "iu":
        # As in NumPy, a bound that the dtype cannot reach is no bound.
        low = None if type(low) is int and low <= np.iinfo(a.dtype).min else low
        high = None if type(high) is int and high >= np.iinfo(a.dtype).max else high
    with np.errstate(over="ignore"):
        dtype = np.clip(_sample(a), _sample(low), _sample(high)).dtype
    clipped: Any = a.astype(dtype)
    clipped = clipped if low is None else np.maximum(clipped, low, dtype=dtype)
    if out is not None and high is None:
        return NotImplemented
    return clipped if high is None else np.minimum(clipped, high, out=out, dtype=dtype)


def around(a: Any, decimals: int = 0, out: Any = None) -> Any:
    if out is not None or not dtypes.is_inexact(_first(a).dtype):
        return NotImplemented
    scale = 10.0 ** abs(operator.index(decimals))
    if decimals == 0:
        return np.rint(a)
    return np.rint(a * scale) / scale if decimals > 0 else np.rint(a / scale) * scale


def _viewed(function: Callable[..., Any], only_unit_axes: bool = False) -> Callable[..., Any]:
    def take(a: Any, *args: Any, **kwargs: Any) -> Any:
        return view(_first(a), lambda array: function(array, *args, **kwargs), only_unit_axes)

    return take


def _reshape_method(a: StandIn, *shape: Any) -> Any:
    return reshape(a, shape if shape[1:] else shape[0])


def reshape(a: StandIn, shape: Any) -> Any:
    new = hollow(_first(a).shape).reshape(shape).shape
    if graph.without_unit_axes(new) != graph.without_unit_axes(a.shape):
        return a._read("reshape", np.reshape, a, new)
    return view(a, operator.methodcaller("reshape", new), only_unit_axes=True)


def _conjugate(a: Any) -> Any:
    return np.conjugate(a) if a.dtype.kind == "c" else NotImplemented


def asarray(a: StandIn, dtype: Any = None) -> Any:
    return _first(a) if dtype is None else astype(_first(a), dtype, copy=False)


def full_like(a: StandIn, fill_value: Any, dtype: Any = None) -> Any:
    return a._apply(
        (values.full_like, a.dtype if dtype is None else as_dtype(dtype)), a, fill_value
    )


def empty_like(a: StandIn, dtype: Any = None) -> Any:
    return a._read("", np.empty_like, a, dtype)


def roll(a: StandIn, shift: Any, axis: Any = None) -> Any:
    """Each axis takes two launches, which compute a pending value as they go."""
    kind, shape = _first(a)._real_class(), a.shape
    if (
        kind not in ARRAY_TYPES
        or 0 in shape
        or not is_in_c_order(a)
        or (axis is None and a.ndim != 1)
    ):
        return NotImplemented
    first = a._recording.arrays_of(a)[0]
    if kind is not np.ndarray and first.data.device_id != gpu().current_device():
        return NotImplemented
    steps: Any = np.broadcast(shift, 0 if axis is None else axis)
    if steps.ndim > 1 or not steps.size:
        return NotImplemented
    for own_shift, own_axis in steps:
        own_axis = normalize_axis_index(own_axis, len(shape))
        length, before = shape[own_axis], (slice(None),) * own_axis
        cut, rolled = operator.index(own_shift) % length, kind(shape, a.dtype)
        write(a[(*before, slice(length - cut))], rolled[(*before, slice(cut, None))])
        write(a[(*before, slice(length - cut, None))], rolled[(*before, slice(cut))])
        a = StandIn(a._recording, None, rolled)
    return a


def nan_to_num(x: Any, *, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    if _first(x).dtype.kind != "f" or not x.ndim:
        return NotImplemented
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
    return lambda *args, **kwargs: function(*map(_like, args), **kwargs)


def _along_first_axis(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(array: Any, axis: Any = 0, *args: Any, out: Any = None, **kwargs: Any) -> Any:
        options = {} if out is None else {"out": out[0] if type(out) is tuple else out}
        return function(array, axis, *args, **options, **kwargs)

    return call


def _at_once(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return one of our functions that is not recorded, with its result as a stand-in."""
    return lambda a, *args, **kwargs: _first(a)._real(
        function.__name__, function, a, *args, **kwargs
    )


def _remembered(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a reduction that binds its arguments only once, if they are as simple as most are."""

    def call(a: Any, *args: Any, **kwargs: Any) -> Any:
        given = args + tuple(kwargs.values()) if kwargs else args
        kinds = tuple(map(type, given))
        if type(a) is not StandIn or not _SIMPLE.issuperset(kinds):
            return function(a, *args, **kwargs)
        (recording := a._recording).check_thread()
        value, first = a._value or recording.value_of(a), len(recording.slots)
        key = function, value, first, given, kinds, tuple(kwargs)
        if (found := values.memo.get(key)) is not None:
            recording.slots += found[1]
            return StandIn(recording, found[0])
        result = function(a, *args, **kwargs)
        is_pending = type(result) is StandIn and result._array is None
        if is_pending and value and a._value is value and first < values.MAX_SLOTS:
            values.remember(key, (result._value, recording.slots[first:]))
        return result

    return call


def _ours() -> dict[str, Callable[..., Any]]:
    found = {}
    for function in BINDERS:
        module, name = inspect.getmodule(function), function.__name__
        if module in (reductions, scans):
            found[name] = (
                _at_once(function) if module is scans or "nanarg" in name else _remembered(function)
            )
    return found


def register() -> None:
    """Tell `StandIn` of them. They are made of its operations, so it cannot import them."""
    ours = _ours()
    written_out = (
        where, astype, copy, clip, around, reshape, asarray, full_like, empty_like, roll,
        nan_to_num, isclose, sinc,
    )  # fmt: skip
    views = np.transpose, np.swapaxes, np.moveaxis, np.flip, np.broadcast_to
    StandIn._functions.update(
        {
            **ours,
            **{function.__name__: function for function in written_out},
            **{function.__name__: _viewed(function) for function in views},
            **{name: _answered(getattr(np, name)) for name in _QUESTIONS},
            **{
                f"{ufunc}.{method}": _along_first_axis(ours[name])
                for ufunc, methods in UFUNC_METHODS.items()
                for method, name in methods.items()
            },
        },
        expand_dims=_viewed(np.expand_dims, only_unit_axes=True),
        squeeze=_viewed(np.squeeze, only_unit_axes=True),
        amin=ours["min"],
        amax=ours["max"],
        round=around,
        real=lambda val: val.real,
        imag=lambda val: val.imag,
        angle=lambda z: np.arctan2(z.imag, z.real) if z.dtype.kind in "fc" else NotImplemented,
        isreal=lambda x: x.imag == 0,
        iscomplex=lambda x: x.imag != 0,
        isposinf=lambda x: np.isinf(x) & ~np.signbit(x),
        isneginf=lambda x: np.isinf(x) & np.signbit(x),
        fix=np.trunc,
        divmod=lambda a, b: (a // b, a % b),
        zeros_like=lambda a, dtype=None: full_like(a, False, dtype),
        ones_like=lambda a, dtype=None: full_like(a, True, dtype),
    )
    methods: dict[str, Any] = {
        **{name: StandIn._functions[name] for name in _METHODS},
        **dict.fromkeys(("conj", "conjugate"), _conjugate),
        "copy": lambda a, order="C": copy(a, order),
        "reshape": _reshape_method,
        "transpose": _viewed(lambda array, *axes: array.transpose(*axes)),
    }
    for name, method in methods.items():
        StandIn._follow_method(name, method)
