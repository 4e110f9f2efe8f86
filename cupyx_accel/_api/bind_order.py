"""From the arguments of an order statistic to its key, and from the key to its request."""

from typing import Any

import numpy as np

from cupyx_accel._api.arguments import (
    NO_VALUE,
    Axes,
    as_axis,
    as_integer,
    as_listed_axes,
    resolve_axes,
)
from cupyx_accel._api.call import Call
from cupyx_accel._dispatch import operands
from cupyx_accel._dispatch.operands import Fingerprint, fingerprint
from cupyx_accel._dispatch.priority import current_priority
from cupyx_accel._dispatch.transfers import on_host
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array, ArraySpec, Order
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.errors import QuantileRangeError
from cupyx_accel._model.formula import Formula, FormulaBuilder
from cupyx_accel._model.replay import Shapes
from cupyx_accel._model.requests.order import QuantileRequest, TopKRequest
from cupyx_accel._ops.quantiles import METHODS, result_dtype

_MODES = ("largest", "smallest")


def _describe_ordered(a: Fingerprint) -> ArraySpec:
    spec = operands.describe(a, "a")
    if spec.dtype.kind == "c":
        raise TypeError(f"a must hold real numbers, not {spec.dtype}")
    return spec


def _casts(given: DType, *results: DType) -> Formula:
    builder = FormulaBuilder()
    return builder.formula(*map(builder.input(given).astype, results))


def _as_fractions(q: Any, whole: int) -> tuple[Array, DType | type]:
    """Return `q / whole` in float64, and what `q` brings to the result's dtype."""
    if type(q) in (int, float) and 0 <= q <= whole:
        return np.array(q / whole), type(q) if whole == 1 else float
    given = on_host(operands.as_array(q, "q"), "a quantile with q on the device")
    if not dtypes.is_numeric(given.dtype) or given.dtype.kind == "c":
        raise TypeError(f"q must hold real numbers, not {given.dtype}")
    # As in NumPy, a percentile is divided in its own dtype.
    exact = given if given.dtype.kind == "f" else given.astype(np.float64)
    fractions = np.asarray(exact / whole, np.float64)
    if not ((fractions >= 0) & (fractions <= 1)).all():
        raise QuantileRangeError(f"q must lie in the range [0, {whole}]")
    return fractions, given.dtype if whole == 1 else dtypes.inexact(given.dtype)


def bind_quantile(
    function: str,
    a: Any,
    q: Any = 0.5,
    axis: Any = None,
    out: Any = None,
    overwrite_input: Any = False,
    method: Any = "linear",
    keepdims: Any = False,
    order: Order = "K",
) -> Call:
    a = operands.as_array_or_dask(a, "a")
    if not isinstance(method, str) or method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}, not {method!r}")
    fractions, q_type = _as_fractions(q, 100 if function.endswith("percentile") else 1)
    target, out_key, _ = operands.bind_out(out, a)
    axis = None if axis is None else as_listed_axes(axis)
    keepdims = keepdims is not NO_VALUE and bool(keepdims)
    # A dtype equals the Python type that stands for it, so it alone cannot tell them apart.
    is_weak = isinstance(q_type, type)
    form = (
        current_priority(), _quantile_request, function, axis, keepdims,
        fractions.shape, q_type, is_weak, method, order,
    )  # fmt: skip
    return ((fingerprint(a), out_key), form), out, (target, a, fractions.reshape(-1))


def _quantile_request(
    function: str,
    shapes: Shapes,
    axis: Axes,
    keepdims: bool,
    q_shape: tuple[int, ...],
    q_type: DType | type,
    _is_weak: bool,
    method: str,
    order: Order,
) -> QuantileRequest:
    a, out = shapes
    first = _describe_ordered(a)
    dtype = result_dtype(first.dtype, method, q_type)
    request = QuantileRequest(
        function,
        _casts(first.dtype, dtype),
        (first,),
        first.shape,
        resolve_axes(axis, first.ndim, scalar_has_axis=False),
        order,
        operands.describe_out(out, first),
        keepdims=keepdims,
        q_shape=q_shape,
        method=method,
        skips_nan=function.startswith("nan"),
        has_single_q=q_type == dtypes.FLOAT32,
    )
    operands.check_out_shape(request.out, request.result_shape)
    # NumPy's medians and `nan` forms take any cast.
    is_strict = function in ("quantile", "percentile") and METHODS[method].interpolates
    if (
        is_strict
        and request.out
        and dtypes.is_inexact(dtype) > dtypes.is_inexact(request.out.dtype)
    ):
        raise TypeError(f"out has dtype {request.out.dtype}, which cannot hold a {function}")
    if request.length == 0 and not dtypes.is_inexact(dtype):
        raise ValueError(f"an empty slice has no {function} of dtype {dtype}")
    return request


def bind_top_k(
    function: str, a: Any, k: Any, axis: Any = -1, mode: Any = "largest", sorted: Any = True
) -> Call:
    a = operands.as_array_or_dask(a, "a")
    if not isinstance(mode, str) or mode not in _MODES:
        raise ValueError(f"mode must be 'largest' or 'smallest', not {mode!r}")
    k, axis = as_integer(k, "k"), as_axis(axis)
    operands.check_known_sizes(a, function)
    form = current_priority(), _top_k_request, function, axis, mode == "largest", bool(sorted)
    return ((fingerprint(a), k), form), None, (None, a)


def _top_k_request(
    function: str, shapes: Shapes, axis: int, is_largest: bool, is_sorted: bool
) -> TopKRequest:
    a, k = shapes
    first = _describe_ordered(a)
    axes = resolve_axes(axis, first.ndim, scalar_has_axis=False)
    length = first.shape[axis]
    if not 0 <= k <= length:
        raise ValueError(f"k must lie between 0 and the length of the axis, {length}, not {k}")
    formula = _casts(first.dtype, first.dtype, dtypes.INTP)
    return TopKRequest(
        function, formula, (first,), first.shape, axes,
        k=k, is_largest=is_largest, is_sorted=is_sorted,
    )  # fmt: skip
