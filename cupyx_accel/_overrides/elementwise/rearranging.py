"""`roll`, and the join behind `concatenate`, `stack` and their kin."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from cupyx_accel._dispatch import tally
from cupyx_accel._dispatch.operands import describe_all, fingerprint
from cupyx_accel._dispatch.plans import find_runner
from cupyx_accel._dispatch.priority import current_priority
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import packed, replaced
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.expressions import Expression, Input, node
from cupyx_accel._model.replay import Shapes
from cupyx_accel._model.requests.map import JoinRequest
from cupyx_accel._ops.stock_loops import apply_loop
from cupyx_accel._overrides.elementwise import seams
from cupyx_accel._overrides.routing import switched_on
from cupyx_accel._statements import roles
from cupyx_accel._statements.launching import runner_after_miss
from cupyx_accel._statements.temporaries import apply
from cupyx_accel._statements.terms import Operation, Term, cast_to, copying_ufunc, term_of

# CuPy joins more arrays than this in one kernel of its own, if they are small.
_MAX_JOINED = 16

_Function = Callable[..., Any]


def _distances(shape: tuple[int, ...], shift: Any, axis: Any) -> dict[int, int] | None:
    """Return the distance for each rolled axis, by negative index, or None for odd arguments."""
    axes = axis if type(axis) in (tuple, list) else (axis,)
    shifts = shift if type(shift) in (tuple, list) else (shift,) * len(axes)
    if len(shifts) != len(axes):
        return None
    found: dict[int, int] = {}
    for distance, index in zip(shifts, axes, strict=True):
        if type(index) is not int or not -len(shape) <= index < len(shape):
            return None
        if type(distance) is not int and not isinstance(distance, np.integer):
            return None
        index = index % len(shape) - len(shape)
        found[index] = (found.get(index, 0) + int(distance)) % shape[index]
    return {index: distance for index, distance in found.items() if distance}


def _roll(cupy: Any, original: _Function) -> _Function:
    @functools.lru_cache(maxsize=256, typed=True)
    def rolling(dtype: DType, axes: tuple[int, ...]) -> Operation:
        def stock(array: Any, *distances: int) -> Any:
            return original(array, distances or 0, axes or 0)

        return Operation("roll", copying_ufunc(cupy), stock, result=dtype, order="K", rolled=axes)

    def roll(a: Any, shift: Any, axis: Any = None) -> Any:
        if type(a) is cupy.ndarray and a.size > 1 and switched_on.is_set():
            if axis is None and a.ndim > 1:
                return roll(a.ravel(), shift, 0).reshape(a.shape)
            found = _distances(a.shape, shift, 0 if axis is None else axis)
            if found is not None and a.dtype.metadata is None:
                result = apply(rolling(a.dtype, (*found,)), (a,), (*found.values(),))
                if result is not NotImplemented:
                    return result
        return original(a, shift, axis)

    return roll


def _join_request(
    function: str, shapes: Shapes, axis: int, dtype: DType | None, casting: Any
) -> JoinRequest:
    """Return the request, or raise TypeError or ValueError if the call is left to CuPy."""
    first, *_ = inputs = describe_all(shapes)
    if not -first.ndim <= axis < first.ndim:
        raise ValueError("the axis is out of range")
    axis %= first.ndim
    others = replaced(first.shape, axis)
    if any(
        a.ndim != first.ndim or replaced(a.shape, axis) != others or 0 in a.shape for a in inputs
    ):
        raise ValueError("an array is empty, or the shapes do not match")
    own = list(dict.fromkeys(array.dtype for array in inputs))
    if dtype is None and own[2:]:
        raise TypeError("CuPy promotes three dtypes in an order of its own")
    dtype = (dtypes.promote(*own) if own[1:] else own[0]) if dtype is None else dtype
    casts: list[Expression] = []
    for k, array in enumerate(inputs):
        term = term_of(cast_to(dtype), array.dtype)
        if not (isinstance(term, Term) and np.can_cast(array.dtype, dtype, casting)):
            raise TypeError(f"CuPy has its own ways from {array.dtype} to {dtype}")
        casts += apply_loop(term.loop, [node(Input(k), array.dtype)], [dtype])
    shape = replaced(first.shape, axis, sum(array.shape[axis] for array in inputs))
    assert first.device is not None
    result = packed(shape, dtype, first.device)
    return JoinRequest(function, (*inputs,), first.device, (), (*casts,), axis, result)


def _concatenate(cupy: Any, original: _Function) -> _Function:
    plain = {cupy.ndarray}

    def concatenate(
        arrays: Any, axis: Any, out: Any = None, dtype: Any = None, casting: Any = "same_kind"
    ) -> Any:
        is_plain = type(arrays) in (list, tuple) and {*map(type, arrays)} == plain
        is_plain = is_plain and out is None and type(axis) is int and type(casting) is str
        if not (
            is_plain and len(arrays) <= _MAX_JOINED and (priority := current_priority()).takes_maps
        ):
            return original(arrays, axis, out, dtype, casting)
        form = (
            priority,
            _join_request,
            "concatenate",
            axis,
            None if dtype is None else np.dtype(dtype),
            casting,
        )
        key = tuple(map(fingerprint, arrays)), form
        runner = find_runner(key) or runner_after_miss(key)
        if (result := runner(None, *arrays)) is not NotImplemented:
            return result
        with tally.timing_original():
            return original(arrays, axis, out, dtype, casting)

    return concatenate


SEAMS = {
    "roll": seams.function("roll", _roll, roles.ROLL),
    "concatenate": seams.function("_core.concatenate_method", _concatenate),
}
