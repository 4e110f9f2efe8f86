"""From the arguments of windows, fills and recurrences to keys, and from those to requests."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from cupyx_accel._api.arguments import NO_VALUE, as_axis, as_count, as_ddof, as_integer
from cupyx_accel._api.call import Call
from cupyx_accel._dispatch import operands
from cupyx_accel._dispatch.operands import ARRAY_TYPES, fingerprint
from cupyx_accel._dispatch.priority import current_priority
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array, ArraySpec
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.expressions import Expression
from cupyx_accel._model.formula import FormulaBuilder
from cupyx_accel._model.replay import Shapes
from cupyx_accel._model.requests.map import MapRequest
from cupyx_accel._model.requests.scan import ScanRequest
from cupyx_accel._model.requests.window import WindowRequest
from cupyx_accel._ops import recurrences
from cupyx_accel._ops.moving import window_formula

# Limits below this need only 32 bits for an element's age.
_MAX_INT32 = 2**31 - 1
_MAX_INT64 = 2**63 - 1


def _fingerprint(array: Array, axis: int, function: str) -> Any:
    """Return it, once the length of the axis is sure to be known."""
    if type(array) not in ARRAY_TYPES:
        operands.check_known_sizes(array, function, [normalize_axis_index(axis, array.ndim)])
    return fingerprint(array)


def bind_window(
    function: str, a: Any, window: Any, min_count: Any, axis: Any, ddof: Any = NO_VALUE
) -> Call:
    a = operands.as_array_or_dask(a, "a")
    axis, window = as_axis(axis), as_integer(window, "window")
    min_count = window if min_count is None else as_integer(min_count, "min_count")
    scalars = () if ddof is NO_VALUE else (as_ddof(ddof),)
    first = _fingerprint(a, axis, function)
    key = (first, window, min_count), (current_priority(), _window_request, function, axis)
    return key, None, (None, a, *scalars)


def _window_request(function: str, shapes: Shapes, axis: int) -> WindowRequest:
    a, window, min_count = shapes
    spec = operands.describe(a, "a")
    axis = normalize_axis_index(axis, spec.ndim)
    if spec.dtype.kind == "c":
        raise TypeError(f"a has dtype {spec.dtype}, but {function} takes only real numbers")
    if not 1 <= window <= spec.shape[axis]:
        length = f"{spec.shape[axis]}, the length of axis {axis}"
        raise ValueError(f"window must be from 1 to {length}, not {window}")
    if not 1 <= min_count <= window:
        raise ValueError(f"min_count must be from 1 to {window}, the window, not {min_count}")
    has_ddof = function in ("move_var", "move_std")
    formula = window_formula(function, spec.dtype, min_count < window, window, has_ddof)
    return WindowRequest(
        function, formula, (spec,), spec.shape, (axis,), window=window, min_count=min_count
    )


def bind_push(function: str, a: Any, n: Any, axis: Any) -> Call:
    a, axis = operands.as_array_or_dask(a, "a"), as_axis(axis)
    n = None if n is None else as_count(n, "n")
    if n is None or n >= _MAX_INT64 or not dtypes.is_inexact(a.dtype):
        age, scalars = None, []
    else:
        age, scalars = dtypes.INT32 if n < _MAX_INT32 else dtypes.INT64, [n]
    key = (
        (_fingerprint(a, axis, function),),
        (current_priority(), _push_request, function, axis, age),
    )
    return key, None, (None, a, *scalars)


def _push_request(
    function: str, shapes: Shapes, axis: int, age: DType | None
) -> ScanRequest | MapRequest:
    spec, builder = operands.describe(shapes[0], "a"), FormulaBuilder()
    axis, value = normalize_axis_index(axis, spec.ndim), builder.input(spec.dtype)
    if not dtypes.is_inexact(spec.dtype):
        return MapRequest(function, builder.formula(value), (spec,), spec.shape, ())
    limit = None if age is None else builder.scalar("n", age, always_fits=True)
    formula = builder.formula(recurrences.filled(value, limit))
    return ScanRequest(function, formula, (spec,), spec.shape, (axis,))


def bind_recurrence(function: str, a: Any, b: Any, axis: Any, initial: Any, reverse: Any) -> Call:
    b, axis = operands.as_array_or_dask(b, "b"), as_axis(axis)
    if type(b) in ARRAY_TYPES and (operands.is_dask_array(a) or operands.is_dask_array(initial)):
        b = operands.as_lazy(b, "b")
    others = [_beside(b, a, "a")]
    if initial is not None:
        others.append(_lined_up(_beside(b, initial, "initial"), b.shape, axis))
    scalars = [each for each in others if operands.is_scalar(each)]
    arrays = [each for each in others if not operands.is_scalar(each)]
    types = [operands.scalar_type(x) if operands.is_scalar(x) else None for x in others]
    shapes = _fingerprint(b, axis, function), *map(fingerprint, arrays)
    key = shapes, (current_priority(), _recurrence_request, function, axis, bool(reverse), *types)
    return key, None, (None, b, *arrays, *scalars)


def _beside(b: Array, value: Any, name: str) -> Any:
    """Return a numeric scalar, or an array of the kind of `b`."""
    if not operands.is_scalar(value) and not hasattr(value, "__dask_graph__"):
        operands.check_numeric(operands.as_array_or_dask(value, name).dtype, name)
    return operands.as_operand_beside(b, value, name)


def _lined_up(initial: Any, shape: tuple[int, ...], axis: int) -> Any:
    """Return `initial`, which lacks the axis, as a view that broadcasts along it."""
    if operands.is_scalar(initial):
        return initial
    axis = normalize_axis_index(axis, len(shape))
    own = ArraySpec(operands.known_shape(initial.shape), (), initial.dtype)
    kept = operands.known_shape(shape[:axis] + shape[axis + 1 :])
    operands.check_broadcasts(own, "initial", kept)
    faster = len(kept) - axis
    return initial[(..., None, *[slice(None)] * faster)] if own.ndim > faster else initial


def _recurrence_request(
    function: str,
    shapes: Shapes,
    axis: int,
    reverse: bool,
    *types: type | None,
) -> ScanRequest:
    """`types` are those of `a` and of any `initial`, or None for one that is among the shapes."""
    b, *arrays = shapes
    keys = {
        name: kind or arrays.pop(0) for name, kind in zip(("a", "initial"), types, strict=False)
    }
    a = keys["a"]
    gates = None if isinstance(a, type) else operands.describe(a, "a")
    first, builder = operands.describe(b, "b", gates), FormulaBuilder()
    inputs, value = [first], builder.input(first.dtype)
    others: dict[str, Expression] = {}
    result = first.dtype
    for name, key in keys.items():
        if not isinstance(key, type):
            inputs.append(spec := operands.describe(key, name, first))
            operands.check_broadcasts(spec, name, first.shape)
            others[name], result = builder.input(spec.dtype), dtypes.promote(result, spec.dtype)
    scalars = {name: key for name, key in keys.items() if isinstance(key, type)}
    for name, kind in scalars.items():
        operands.check_numeric(np.dtype(kind), name)
        result = dtypes.promote_scalar(result, kind)
    result = dtypes.inexact(result)
    others |= {name: builder.scalar(name, dtypes.wide(result)) for name in scalars}
    h = recurrences.recurrence(others["a"], value, others.get("initial"), result)
    axes = (normalize_axis_index(axis, first.ndim),)
    return ScanRequest(function, builder.formula(h), (*inputs,), first.shape, axes, reverse=reverse)
