"""From the arguments of `bincount` and `histogram` to their keys, and on to their requests."""

from typing import Any

import numpy as np

from cupyx_accel._api.arguments import as_count
from cupyx_accel._api.bind_groups import as_integers
from cupyx_accel._api.bind_reduction import bind_reduction
from cupyx_accel._api.call import Call, run, run_step
from cupyx_accel._dispatch import operands
from cupyx_accel._dispatch.operands import Fingerprint, fingerprint
from cupyx_accel._dispatch.priority import current_priority
from cupyx_accel._dispatch.transfers import on_host, placed_beside
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array, ArraySpec, ScalarSpec
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.formula import Formula
from cupyx_accel._model.replay import Shapes
from cupyx_accel._model.requests.groups import BincountRequest, HistogramRequest
from cupyx_accel._ops import binning
from cupyx_accel._ops.grouped import grouped_formula
from cupyx_accel._runtime.gpu import is_device_array


def _weights_beside(x: Array, weights: Any, function: str) -> list[Array]:
    if weights is None:
        return []
    weights = operands.as_array_or_dask(weights, "weights")
    operands.check_known_sizes(x, function)
    operands.check_known_sizes(weights, function)
    if weights.shape != x.shape:
        raise ValueError(f"weights has shape {weights.shape}, but the values have {x.shape}")
    return [placed_beside(x, weights, "weights")]


def _describe(name: str, first: Fingerprint, *others: Fingerprint) -> tuple[ArraySpec, ...]:
    spec = operands.describe(first, name)
    return spec, *(operands.describe(key, "weights", spec) for key in others)


def bind_bincount(
    function: str,
    x: Any,
    weights: Any = None,
    minlength: Any = 0,
    bounds_scratch: bool = False,
    is_bounded: bool = False,
) -> Call:
    x = as_integers(x, "x")
    if x.ndim != 1:
        raise ValueError(f"x must have one axis, not {x.ndim}")
    arrays = x, *_weights_beside(x, weights, function)
    shapes = as_count(minlength, "minlength"), *map(fingerprint, arrays)
    form = current_priority(), _bincount_request, function, bounds_scratch, is_bounded
    return (shapes, form), None, (None, *arrays)


def _bincount_request(
    function: str, shapes: Shapes, bounds_scratch: bool, is_bounded: bool
) -> BincountRequest:
    minlength, x, *weights = shapes
    inputs, total = _describe("x", x, *weights), None
    if weights:
        if not np.can_cast(dtypes.arithmetic(inputs[1].dtype), dtypes.FLOAT64):
            raise TypeError(f"weights has dtype {inputs[1].dtype}, which float64 cannot hold")
        total = grouped_formula("sum", inputs[1].dtype, inputs[0].dtype, dtypes.FLOAT64)
    formula = Formula(tuple(each.dtype for each in inputs), (), ())
    return BincountRequest(
        function,
        formula,
        inputs,
        inputs[0].shape,
        (0,),
        bins=minlength,
        is_bounded=is_bounded,
        weights_sum=total,
        bounds_scratch=bounds_scratch,
    )


def _on_host(bins: Any, limits: Any) -> tuple[Any, Any]:
    if is_device_array(bins) or operands.is_dask_array(bins):
        bins = on_host(bins, "a histogram with bins on the device")
    if limits is not None and (is_device_array(limits) or any(map(is_device_array, limits))):
        limits = [on_host(end, "a histogram with a range on the device")[()] for end in limits]
    return bins, limits


def _edges(a: Array, bins: Any, limits: Any, weights: Any) -> Array:
    """Return NumPy's edges, from as little of `a` as decides them."""
    is_rule = isinstance(bins, str)
    if a.size == 0 or not (is_rule or (limits is None and np.ndim(bins) == 0)):
        sample = np.empty(0, a.dtype)
    elif operands.is_dask_array(a):
        raise ValueError("a Dask array needs edges, or a number of bins and a range")
    elif is_rule:
        sample = on_host(a, "a rule for the bins")
    else:
        ends = run_step(bind_reduction("minmax", a))
        sample = np.array([on_host(end, "a histogram without a range") for end in ends])
    if is_rule and weights is not None:
        raise TypeError("no rule for the number of bins takes weights")
    if dtypes.is_bfloat16(sample.dtype):
        sample = sample.astype(np.float32)
    return np.histogram_bin_edges(sample, bins, limits)


def bind_histogram(
    function: str,
    a: Any,
    bins: Any = 10,
    range: Any = None,
    density: Any = None,
    weights: Any = None,
    dtype: DType | None = None,
    bounds_scratch: bool = False,
) -> Call:
    """`dtype` is that of the sums of weights, if it is not the weights' own."""
    a = operands.as_array_or_dask(a, "a")
    operands.check_numeric(a.dtype, "a")
    held_weights, (bins, range) = _weights_beside(a, weights, function), _on_host(bins, range)
    edges = _edges(a, bins, range, weights)
    operands.check_numeric(edges.dtype, "bins")
    if "c" in (a.dtype.kind, edges.dtype.kind):
        raise TypeError("a histogram takes no complex values or edges")
    arrays = a, placed_beside(a, edges, "the edges"), *held_weights
    limits = () if range is None or np.ndim(bins) else binning.limits(a.dtype, range)
    options = bool(density), dtype, bounds_scratch, bool(limits)
    form = current_priority(), _histogram_request, function, *options
    key = tuple(map(fingerprint, arrays)), form
    return key, None, (None, *arrays, *binning.estimate(a.dtype, a.size, edges), *limits)


def run_histogram(call: Call) -> tuple[Array, Array]:
    _, _, (_, _, edges, *_) = call
    return run(call), edges


def _histogram_request(
    function: str,
    shapes: Shapes,
    is_density: bool,
    dtype: DType | None,
    bounds_scratch: bool,
    has_limits: bool,
) -> HistogramRequest:
    first, edges, *weights = inputs = _describe("a", *shapes)
    bins, total = max(edges.size - 1, 0), None
    if weights:
        total = grouped_formula(
            "sum", weights[0].dtype, dtypes.UINT32, weights[0].dtype if dtype is None else dtype
        )
    real = binning.estimate_dtype(binning.compared_dtype(first.dtype, edges.dtype), bins)
    scalars = tuple(ScalarSpec(name, real, always_fits=True) for name in binning.ESTIMATE_SCALARS)
    if has_limits:
        names = binning.LIMIT_SCALARS
        scalars += tuple(ScalarSpec(name, first.dtype, always_fits=True) for name in names)
    formula = Formula(tuple(each.dtype for each in inputs), scalars, ())
    return HistogramRequest(
        function, formula, inputs, first.shape, tuple(range(first.ndim)),
        bins=bins, weights_sum=total, bounds_scratch=bounds_scratch, is_density=is_density,
    )  # fmt: skip
