"""From the arguments of a scan to its key, and from the key to its request."""

import functools
from typing import Any

from cupyx_accel._api.arguments import as_axis, resolve_axes, warn_of_casts
from cupyx_accel._api.call import Call
from cupyx_accel._dispatch import operands
from cupyx_accel._dispatch.operands import ARRAY_TYPES, fingerprint
from cupyx_accel._dispatch.priority import current_priority
from cupyx_accel._model.arrays import Order, Overlap
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.formula import Formula, FormulaBuilder
from cupyx_accel._model.operators import Options
from cupyx_accel._model.replay import Shapes
from cupyx_accel._model.requests.scan import ScanRequest
from cupyx_accel._ops.registry import SCANS


def bind_scan(
    function: str,
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    reverse: Any = False,
    exclusive: Any = False,
    include_initial: Any = False,
    order: Order = "K",
) -> Call:
    if type(a) not in ARRAY_TYPES:
        a = operands.as_array_or_dask(a, "a")
    if axis is not None and type(axis) is not int:
        axis = as_axis(axis)
    if dtype is not None:
        dtype = operands.as_dtype(dtype)
    flags = (False, False, False)
    if reverse or exclusive or include_initial:
        flags = bool(reverse), bool(exclusive), bool(include_initial)
    target, out_key, overlap = operands.bind_out(out, a)
    form = current_priority(), _request, function, axis, dtype, flags, order, overlap
    return ((fingerprint(a), out_key), form), out, (target, a)


def _request(
    function: str,
    shapes: Shapes,
    axis: int | None,
    dtype: DType | None,
    flags: tuple[bool, bool, bool],
    order: Order,
    overlap: Overlap,
) -> ScanRequest:
    a, out_key = shapes
    first = operands.describe(a, "a")
    out, shape = operands.describe_out(out_key, first), first.shape
    if axis is None and len(shape) > 1 and function.startswith("cumulative_"):
        raise ValueError(f"axis is required by {function} for an array of several dimensions")
    formula = _formula(function, first.dtype, dtype, out and out.dtype)
    warn_of_casts(first.dtype, formula.element, formula.element, out)
    axes = resolve_axes(axis, len(shape))
    request = ScanRequest(function, formula, (first,), shape, axes, order, out, overlap, *flags)
    if out is not None:
        operands.check_out_shape(out, request.result_shape)
    return request


@functools.lru_cache(maxsize=1024)
def _formula(function: str, given: DType, requested: DType | None, out: DType | None) -> Formula:
    reducer, builder = SCANS[function].for_dtype(given), FormulaBuilder()
    resolved = reducer.resolve_dtypes(given, requested, out)
    results = reducer.apply(builder.input(given), resolved, Options())
    return Formula(builder.inputs, (), results, operator=reducer, requested_dtype=requested)
