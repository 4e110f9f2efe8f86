"""The path that every scan takes, from its arguments to a runner."""

from collections.abc import Hashable
from typing import Any

from cupyx_accel._api import operands
from cupyx_accel._api.arguments import as_axis, resolve_axes, resolve_dtypes
from cupyx_accel._api.dask_arrays import is_dask_array
from cupyx_accel._api.operands import ARRAY_TYPES, NO_OVERLAP, fingerprint
from cupyx_accel._dispatch.planning import make_runner
from cupyx_accel._dispatch.plans import find_runner
from cupyx_accel._dispatch.priority import current_priority
from cupyx_accel._model.arrays import Array, Overlap
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.operators import SCANS
from cupyx_accel._model.requests import Scan


def scan(
    function: str,
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Array | None = None,
    reverse: Any = False,
    exclusive: Any = False,
    include_initial: Any = False,
) -> Any:
    if type(a) not in ARRAY_TYPES:
        if is_dask_array(a):
            from cupyx_accel._api.dask_arrays.scans import scan_lazily

            return scan_lazily(
                scan, function, a, axis, dtype, out, reverse, exclusive, include_initial
            )
        a = operands.as_array(a, "a")
    if axis is not None and type(axis) is not int:
        axis = as_axis(axis)
    if dtype is not None:
        dtype = operands.as_dtype(dtype)
    flags = (False, False, False)
    if reverse or exclusive or include_initial:
        flags = bool(reverse), bool(exclusive), bool(include_initial)

    target = extras = None
    overlap = NO_OVERLAP
    if out is not None:
        target = operands.as_out(out)
        overlap = operands.overlap(target, a)
        extras = overlap, fingerprint(target)

    key: Hashable = function, fingerprint(a), axis, dtype, flags, extras, current_priority()
    run = find_runner(key)
    if run is None:
        run = make_runner(key, _request(function, a, axis, dtype, target, overlap, *flags))
    result = run(a, target)
    return out if result is target else result


def _request(
    function: str,
    a: Array,
    axis: int | None,
    dtype: DType | None,
    out: Array | None,
    overlap: Overlap,
    reverse: bool,
    exclusive: bool,
    include_initial: bool,
) -> Scan:
    spec = operands.describe(a, "a")
    out_spec = operands.describe_out(out, spec)
    if axis is None and spec.ndim > 1 and function.startswith("cumulative_"):
        raise ValueError(f"axis is required by {function} for an array of several dimensions")
    operator = SCANS[function].for_dtype(spec.dtype)
    typing = resolve_dtypes(operator, spec.dtype, dtype, out_spec)
    request = Scan(
        function=function,
        operator=operator,
        a=spec,
        axes=resolve_axes(axis, spec.ndim),
        element_dtype=typing.element,
        result_dtypes=typing.results,
        requested_dtype=dtype,
        out=out_spec,
        overlap=overlap,
        reverse=reverse,
        exclusive=exclusive,
        include_initial=include_initial,
    )
    operands.check_out_shape(out_spec, request.result_shape)
    return request
