"""From the arguments of a reduction by segment or group to its key, and on to its request."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from cupyx_accel._api.arguments import as_axis, as_count, as_ddof, warn_of_casts
from cupyx_accel._api.bind_reduction import bind_reduction
from cupyx_accel._api.call import Call, run_step
from cupyx_accel._dispatch import operands
from cupyx_accel._dispatch.operands import as_array_or_dask, fingerprint
from cupyx_accel._dispatch.priority import current_priority
from cupyx_accel._dispatch.transfers import on_host, placed_beside
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import LAZY, Array, Order
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.replay import Shapes
from cupyx_accel._model.requests.groups import GroupedRequest, LabelRequest, SegmentRequest
from cupyx_accel._ops.grouped import (
    COUNT,
    GROUPED_REDUCTIONS,
    TAKING_DDOF,
    default_fill,
    grouped_formula,
)


def as_integers(value: Any, name: str) -> Array:
    array = as_array_or_dask(value, name)
    if isinstance(value, list | tuple) and array.size == 0:
        return array.astype(np.intp)
    if array.dtype.kind not in "iub":
        raise TypeError(f"{name} must be integers, not {array.dtype}")
    if array.dtype.kind != "b":
        return array
    return array.astype(np.uint8) if operands.is_dask_array(array) else array.view(np.uint8)


def bind_segments(
    function: str,
    a: Any,
    offsets: Any,
    func: Any,
    axis: Any = 0,
    ddof: Any = 0,
    fill_value: Any = None,
    dtype: DType | None = None,
    order: Order = "K",
) -> Call:
    a, offsets = as_array_or_dask(a, "a"), as_integers(offsets, "offsets")
    axis = normalize_axis_index(as_axis(axis), a.ndim)
    if offsets.ndim != 1 or offsets.size == 0:
        raise ValueError(f"offsets must have one axis and an element, not shape {offsets.shape}")
    if operands.is_dask_array(a):
        offsets = on_host(offsets, "the graph of a Dask array")  # they decide its shape
    if type(offsets) is np.ndarray:
        _check_offsets(offsets, a.shape[axis])
    if not operands.is_dask_array(a):
        offsets = placed_beside(a, offsets, "offsets")
    scalars, has_fill = _scalars(func, a, ddof, fill_value, dtype)
    form = (
        current_priority(),
        _request,
        function,
        SegmentRequest,
        func,
        axis,
        has_fill,
        dtype,
        order,
    )
    key = (fingerprint(a), fingerprint(offsets), offsets.size - 1), form
    return key, None, (None, a, offsets, *scalars)


def bind_groups(
    function: str,
    a: Any,
    labels: Any,
    func: Any,
    axis: Any = 0,
    size: Any = None,
    ddof: Any = 0,
    fill_value: Any = None,
    dtype: DType | None = None,
    keys: Array | None = None,
    bounds_scratch: bool = False,
) -> Call:
    """The elements are cast to `dtype` as they are read. `keys` have the dtype of the labels."""
    a, labels = as_array_or_dask(a, "a"), as_integers(labels, "labels")
    if axis is not None:
        axis = normalize_axis_index(as_axis(axis), a.ndim)
    operands.check_known_sizes(a, function)
    operands.check_known_sizes(labels, function)
    wanted = a.shape if axis is None else (a.shape[axis],)
    if labels.shape != wanted:
        raise ValueError(f"labels has shape {labels.shape}, but axis={axis} needs {wanted}")
    scalars, has_fill = _scalars(func, a, ddof, fill_value, dtype)
    size = _size_for(labels) if size is None else as_count(size, "size")
    labels, tables = placed_beside(a, labels, "labels"), [] if keys is None else [keys]
    form = (
        current_priority(), _request, function, LabelRequest, func, axis, has_fill, dtype, "K",
        bounds_scratch,
    )  # fmt: skip
    key = (fingerprint(a), fingerprint(labels), size, *map(fingerprint, tables)), form
    return key, None, (None, a, labels, *tables, *scalars)


def bind_counts(a: Array, labels: Array, axis: int, size: int) -> Call:
    """Return the call that counts the elements of each group that are not NaN."""
    labels = placed_beside(a, labels, "labels")
    form = (
        current_priority(), _request, "group_reduce", LabelRequest, COUNT, axis % a.ndim,
        False, None, "K", True,
    )  # fmt: skip
    key = (fingerprint(a), fingerprint(labels), size), form
    return key, None, (None, a, labels)


def _size_for(labels: Array) -> int:
    if labels.size == 0:
        return 0
    return max(int(on_host(run_step(bind_reduction("max", labels)), "size=None")) + 1, 0)


def _check_offsets(offsets: Array, length: int) -> None:
    if (offsets[1:] < offsets[:-1]).any():
        raise ValueError("offsets must not fall")
    if offsets[0] < 0 or offsets[-1] > length:
        raise ValueError(f"offsets run from {offsets[0]} to {offsets[-1]}, outside 0 to {length}")


def _as_fill(value: Any, func: str, a: Array) -> Any:
    """Return it in the result's dtype. Only a float or complex one may round it."""
    value = operands.as_array_or_scalar(value, "fill_value")
    if not operands.is_scalar(value):
        raise TypeError("fill_value must be a scalar on the host")
    given = operands.describe(fingerprint(a), "a").dtype
    (dtype,) = grouped_formula(func, given, dtypes.INTP).result_dtypes
    # NumPy checks the range of Python's numbers, but wraps its own.
    number = value.item() if isinstance(value, np.generic) else value
    fill = operands.cast_scalar(number, "fill_value", dtype)
    if not dtypes.is_inexact(dtype) and fill.item() != number:
        raise ValueError(f"fill_value does not fit {dtype}: {number} would become {fill}")
    return fill


def _scalars(
    func: Any, a: Array, ddof: Any, fill_value: Any, dtype: DType | None = None
) -> tuple[list[Any], bool]:
    """Return the formula's scalars, and whether the last is a fill."""
    if not isinstance(func, str):
        raise TypeError(f'func must be a name such as "sum", not {type(func).__name__}')
    if func not in GROUPED_REDUCTIONS:
        raise ValueError(f"func must be one of {', '.join(GROUPED_REDUCTIONS)}, not {func!r}")
    ddof = as_ddof(ddof)
    if ddof != 0 and func not in TAKING_DDOF:
        raise ValueError(f"ddof has no meaning for {func}")
    scalars = [ddof] if func in TAKING_DDOF else []
    if fill_value is None:
        fill = default_fill(func, a.dtype if dtype is None else dtype)
    else:
        fill = _as_fill(fill_value, func, a)
    return (scalars, False) if fill is None else ([*scalars, fill], True)


def _request(
    function: str,
    shapes: Shapes,
    kind: type[GroupedRequest],
    func: str,
    axis: int | None,
    has_fill: bool,
    dtype: DType | None,
    order: Order,
    bounds_scratch: bool = False,
) -> GroupedRequest:
    a, index, groups, *keys = shapes
    first, has_labels = operands.describe(a, "a"), kind is LabelRequest
    beside = None if first.device == LAZY else first
    second = operands.describe(index, "labels" if has_labels else "offsets", beside)
    formula = grouped_formula(func, first.dtype, second.dtype, dtype, has_labels, has_fill)
    if dtype is not None:
        warn_of_casts(first.dtype, dtype, dtype, None)
    axes = tuple(range(first.ndim)) if axis is None else (axis,)
    inputs = first, second, *(operands.describe(each, "keys", first) for each in keys)
    return kind(
        function,
        formula,
        inputs,
        first.shape,
        axes,
        order,
        groups=groups,
        bounds_scratch=bounds_scratch,
    )
