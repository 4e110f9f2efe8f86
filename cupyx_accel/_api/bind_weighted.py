"""From the arguments of `vecdot` and `average` to their keys, and from those to their requests.

Axes are lined up in views of the arrays. Kernels take only an address, so for device arrays it is
enough to line up the specs, which spares each call the making of a view.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from cupyx_accel._api.arguments import NO_VALUE, Axes, as_axis, as_listed_axes, resolve_axes
from cupyx_accel._api.bind_reduction import bind_reduction
from cupyx_accel._api.call import Call
from cupyx_accel._dispatch import operands
from cupyx_accel._dispatch.operands import ARRAY_TYPES, RecordedArray, fingerprint
from cupyx_accel._dispatch.priority import current_priority
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array, ArraySpec, Order, Overlap, broadcast_shapes
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.replay import Shapes
from cupyx_accel._model.requests.reduce import ReduceRequest
from cupyx_accel._ops.weighted import average_formula, product_sum_formula

_Shape = tuple[int, ...]


class _Placement(NamedTuple):
    """How to view an array so that broadcasting puts its axes in their places."""

    order: tuple[int, ...] | None
    selection: tuple[slice | None, ...] | None

    @classmethod
    def of(cls, places: Sequence[int], ndim: int) -> "_Placement":
        order = tuple(sorted(range(len(places)), key=places.__getitem__))
        first = min(places, default=ndim)
        index = tuple(slice(None) if place in places else None for place in range(first, ndim))
        return cls(None if [*places] == sorted(places) else order, index if None in index else None)

    def view(self, array: Array) -> Array:
        """Return the view of an array, or of its spec."""
        if isinstance(array, ArraySpec):
            axes = iter(self.order or range(array.ndim))
            selected = self.selection or [slice(None)] * array.ndim
            places = [None if each is None else next(axes) for each in selected]
            return array._replace(
                shape=tuple(1 if axis is None else array.shape[axis] for axis in places),
                strides=tuple(0 if axis is None else array.strides[axis] for axis in places),
            )
        order, index = self
        if order:
            array = array.transpose(order)
        return array[index] if index else array


def _are_for_kernels(first: Any, second: Any) -> bool:
    kind = type(first)
    return kind is type(second) and kind is not np.ndarray and kind in ARRAY_TYPES


def _of_one_kind(first: Any, second: Any, names: tuple[str, str]) -> list[Array]:
    """Return two plain arrays, two stand-ins or two of Dask's."""
    arrays = list(map(operands.as_array_or_lazy, (first, second), names))
    for each in arrays:
        if isinstance(each, RecordedArray):
            return list(map(each.beside, arrays))
    is_lazy = any(map(operands.is_dask_array, arrays))
    return list(map(operands.as_lazy, arrays, names)) if is_lazy else arrays


def bind_vecdot(
    function: str, x1: Any, x2: Any, out: Any, axis: Any, keepdims: Any, dtype: Any
) -> Call:
    if type(axis) is not int:
        axis = as_axis(axis)
    if not _are_for_kernels(x1, x2):
        x1, x2 = _of_one_kind(x1, x2, ("x1", "x2"))
        x1, x2, axis = _with_vectors_lined_up(x1, x2, axis)
    if dtype is not None:
        dtype = operands.as_dtype(dtype)
    target, out_key, overlap = operands.bind_out(out, x1, x2)
    form = current_priority(), _vecdot_request, function, axis, bool(keepdims), dtype, overlap
    key = (fingerprint(x1), fingerprint(x2), out_key), form
    return key, out, (target, x1, x2)


def _with_vectors_lined_up(x1: Array, x2: Array, axis: int) -> tuple[Array, Array, int]:
    """`axis` counts within each array, but their other axes broadcast. It is returned negative."""
    fewer, ndim = sorted((x1.ndim, x2.ndim))
    if fewer == 0:
        raise ValueError("x1 and x2 must have at least one dimension")
    normalize_axis_index(axis, fewer)
    if axis < 0:
        return x1, x2, axis
    places = [place for place in range(ndim) if place != axis][ndim - fewer :]
    places.insert(axis, axis)
    x1, x2 = (x if x.ndim == ndim else _Placement.of(places, ndim).view(x) for x in (x1, x2))
    return x1, x2, axis - ndim


def _vecdot_request(
    function: str,
    shapes: Shapes,
    axis: int,
    keepdims: bool,
    dtype: DType | None,
    overlap: Overlap,
) -> ReduceRequest:
    x1, x2, out_key = shapes
    first = operands.describe(x1, "x1")
    second, out = operands.describe(x2, "x2", first), operands.describe_out(out_key, first)
    first, second, axis = _with_vectors_lined_up(first, second, axis)
    if first.shape[axis] != second.shape[axis]:
        lengths = f"{first.shape[axis]} and {second.shape[axis]}"
        raise ValueError(f"x1 and x2 have vectors of different lengths, {lengths}")
    shape = broadcast_shapes(first.shape, second.shape)
    result = dtypes.promote(first.dtype, second.dtype) if dtype is None else dtype
    _check_cast("x1", first.dtype, result)
    _check_cast("x2", second.dtype, result)
    formula = product_sum_formula((first.dtype, second.dtype), result, conjugates=True)
    inputs, axes = (first, second), (axis % len(shape),)
    request = ReduceRequest(function, formula, inputs, shape, axes, "K", out, overlap, keepdims)
    if out is not None:
        _check_cast("the result", result, out.dtype)
        operands.check_out_shape(out, request.result_shape)
    return request


def _check_cast(name: str, source: DType, target: DType) -> None:
    if not dtypes.casts_within_kind(source, target):
        raise TypeError(f"cannot cast {name} from {source} to {target} with the rule 'same_kind'")


def bind_average(
    function: str, a: Any, axis: Any, weights: Any, returned: Any, keepdims: Any, order: Order = "K"
) -> Call:
    """On the host there is always a sum of `weights`, for the caller to check."""
    if axis is not None and type(axis) is not int:
        axis = as_listed_axes(axis)
    keepdims = keepdims is not NO_VALUE and bool(keepdims)
    if weights is None:
        if not returned:
            return bind_reduction("mean", a, axis, keepdims=keepdims, order=order)
        a = operands.as_array_or_lazy(a, "a")
        arguments, weights_key, is_bare = (None, a), None, False
    else:
        if not (is_bare := _are_for_kernels(a, weights)):
            a, weights = _of_one_kind(a, weights, ("a", "weights"))
            weights = _lined_up_weights(a.shape, weights, axis)
        arguments, weights_key = (None, a, weights), fingerprint(weights)  # type: ignore[assignment]
    form = (
        current_priority(), _average_request, function,
        is_bare, axis, bool(returned) or isinstance(a, np.ndarray), keepdims, order,
    )  # fmt: skip
    return ((fingerprint(a), weights_key), form), None, arguments


def _lined_up_weights(shape: _Shape, weights: Array, axis: Axes) -> Array:
    if (own_shape := weights.shape) == shape:
        return weights
    if axis is None:
        raise TypeError("axis must be given when the shapes of a and weights differ")
    axes = normalize_axis_tuple(axis, len(shape), "axis")
    if own_shape != (wanted := tuple(shape[each] for each in axes)):
        raise ValueError(f"weights has shape {own_shape}, but a has {wanted} along the axes")
    return _Placement.of(axes, len(shape)).view(weights)


def _average_request(
    function: str,
    shapes: Shapes,
    is_bare: bool,
    axis: Axes,
    returned: bool,
    keepdims: bool,
    order: Order,
) -> ReduceRequest:
    """`is_bare` if the weights have yet to be lined up."""
    a, weights = shapes
    first = operands.describe(a, "a")
    inputs: tuple[ArraySpec, ...] = (first,)
    if weights is not None:
        spec = operands.describe(weights, "weights", first)
        inputs += (_lined_up_weights(first.shape, spec, axis) if is_bare else spec,)
    formula = average_formula(tuple(spec.dtype for spec in inputs), returned)
    axes = resolve_axes(axis, first.ndim, scalar_has_axis=False)
    return ReduceRequest(function, formula, inputs, first.shape, axes, order, keepdims=keepdims)
