"""The path that every reduction takes, from its arguments to a runner."""

import numbers
from collections.abc import Hashable
from typing import Any

import numpy as np

from cupyx_accel._api import operands
from cupyx_accel._api.arguments import NO_VALUE, Axes, as_axes, resolve_axes, resolve_dtypes
from cupyx_accel._api.dask_arrays import is_dask_array
from cupyx_accel._api.operands import ARRAY_TYPES, NO_OVERLAP, fingerprint, optional_fingerprint
from cupyx_accel._dispatch.planning import make_runner
from cupyx_accel._dispatch.plans import find_runner
from cupyx_accel._dispatch.priority import current_priority
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array, ArraySpec, Overlap
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.operators import REDUCTIONS, SIGNED_LOGSUMEXP, Operator
from cupyx_accel._model.requests import Reduction, SideOperand, companion_name
from cupyx_accel._runtime.gpu import gpu


def reduce(
    function: str,
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Array | None = None,
    keepdims: Any = False,
    initial: Any = None,
    where: Any = True,
    companion: Any = None,
    ddof: Any = 0,
    signed: bool = False,
) -> Any:
    """`companion` is the `mean` of var and std or the `b` of logsumexp; `signed` adds its sign."""
    if type(a) not in ARRAY_TYPES:
        if is_dask_array(a):
            from cupyx_accel._api.dask_arrays.reductions import reduce_lazily

            return reduce_lazily(
                reduce, function, a, axis, dtype, out, keepdims, initial, where, companion, ddof,
                signed,
            )  # fmt: skip
        a = operands.as_array(a, "a")
    if axis is not None and type(axis) is not int:
        axis = as_axes(axis)
    if dtype is not None:
        dtype = operands.as_dtype(dtype)
    if type(ddof) is not int:
        ddof = _as_ddof(ddof)
    if keepdims is not False:
        keepdims = keepdims is not NO_VALUE and bool(keepdims)

    target = mask = extras = None
    overlap = NO_OVERLAP
    if not (out is None and initial is None and where is True and companion is None):
        if initial is not None:
            initial = _as_initial(initial)
        if where is not True:
            mask = _as_mask(where)
        if companion is NO_VALUE:
            companion = None
        elif companion is not None:
            companion = operands.as_array_or_scalar(companion, companion_name(function))
            if function == "logsumexp":
                a = _broadcast_with_weights(a, companion)
        if out is not None:
            target = operands.as_out(out)
            overlap = operands.overlap(target, a, mask, companion)
        extras = overlap, *map(optional_fingerprint, (target, initial, mask, companion))

    key: Hashable = (
        function, fingerprint(a), axis, dtype, keepdims, ddof, signed, extras, current_priority(),
    )  # fmt: skip
    run = find_runner(key)
    if run is None:
        operator = SIGNED_LOGSUMEXP if signed else REDUCTIONS[function]
        request = _request(
            function, operator, a, axis, dtype, target, overlap, keepdims, initial, mask,
            companion, ddof,
        )  # fmt: skip
        run = make_runner(key, request)
    if extras is None:
        return run(a, None, None, None)
    result = run(a, target, _if_array(mask), _if_array(companion))
    return out if result is target else result


def _request(
    function: str,
    operator: Operator,
    a: Array,
    axis: Axes,
    dtype: DType | None,
    out: Array | None,
    overlap: Overlap,
    keepdims: bool,
    initial: Any,
    mask: Any,
    companion: Any,
    ddof: float,
) -> Reduction:
    spec = operands.describe(a, "a")
    out_spec = operands.describe_out(out, spec)
    operator = operator.for_dtype(spec.dtype)
    if operator.yields_index and isinstance(axis, tuple):
        raise TypeError(f"axis must be one integer or None for {function}, not a tuple")

    given = spec.dtype
    beside = _side_operand(companion, companion_name(function), spec)
    if beside is not None and operator.counts:
        given = dtypes.inexact(given)
    if isinstance(beside, ArraySpec):
        given = dtypes.promote(given, beside.dtype)
    elif beside is not None:
        given = dtypes.promote_scalar(given, companion)
    typing = resolve_dtypes(operator, given, dtype, out_spec)
    if beside is not None and operator.skips_nan:
        # Unlike its var, NumPy's nanvar does not let `mean` widen the result.
        out_dtype = None if out_spec is None else out_spec.dtype
        typing = typing._replace(results=operator.typing(spec.dtype, dtype, out_dtype).results)
    if initial is not None:
        initial = operands.cast_scalar(initial, "initial", typing.element)

    request = Reduction(
        function=function,
        operator=operator,
        a=spec,
        axes=resolve_axes(
            axis, spec.ndim, scalar_has_axis=operator.skips_nan or not operator.counts
        ),
        element_dtype=typing.element,
        result_dtypes=typing.results,
        requested_dtype=dtype,
        out=out_spec,
        overlap=overlap,
        keepdims=keepdims,
        initial=initial,
        where=_side_operand(mask, "where", spec),
        companion=beside,
        ddof=ddof,
    )
    _check(request)
    return request


def _check(request: Reduction) -> None:
    operator, function = request.operator, request.function
    operands.check_out_shape(request.out, request.result_shape)
    if request.where is not None and request.where.dtype != dtypes.BOOL:
        raise TypeError(f"where must have dtype bool, not {request.where.dtype}")
    if not operator.has_identity and request.initial is None:
        if request.length == 0:
            raise ValueError(f"a is empty along the axes, and {function} has no identity")
        if request.where is not None:
            raise ValueError(f"{function} has no identity, so where needs initial as well")
    if operator.counts and operator.skips_nan:
        out_dtype = None if request.out is None else request.out.dtype
        for name, dtype in (("dtype", request.requested_dtype), ("out", out_dtype)):
            if dtype is not None and not dtypes.is_inexact(dtype):
                raise TypeError(f"a is inexact, so {name} must be too, not {dtype}")


def _if_array(value: Any) -> Array | None:
    return value if type(value) in ARRAY_TYPES else None


def _as_ddof(value: Any) -> float:
    if isinstance(value, np.ndarray):
        value = value[()]
    if not isinstance(value, numbers.Real):
        raise TypeError(f"ddof must be a real number, not {type(value).__name__}")
    return float(value)


def _as_initial(value: Any) -> Any:
    if value is NO_VALUE:
        return None
    scalar = operands.as_array_or_scalar(value, "initial")
    if type(scalar) in ARRAY_TYPES:
        family = ValueError if scalar.ndim else TypeError
        raise family("initial must be a scalar on the host")
    return scalar


def _as_mask(where: Any) -> Any:
    """None if it selects everything."""
    if where is NO_VALUE:
        return None
    if where is None:
        raise TypeError("where must be a bool or an array of them, not None")
    if isinstance(where, int | list | tuple):
        where = np.asarray(where, dtype=bool)
    mask = operands.as_array_or_scalar(where, "where")
    return None if mask is np.True_ else mask


def _side_operand(value: Any, name: str, a: ArraySpec) -> SideOperand:
    if value is None:
        return None
    if type(value) not in ARRAY_TYPES:
        constant: Array = np.asarray(value)
        operands.describe(constant, name)
        scalar: np.generic[Any] = constant[()]
        return scalar
    spec = operands.describe(value, name, a)
    operands.check_broadcasts(spec, name, a.shape)
    return spec


def _broadcast_with_weights(a: Array, weights: Any) -> Array:
    """As in SciPy, `b` may be the larger of the two."""
    shape = getattr(weights, "shape", ())
    if shape in ((), a.shape):
        return a
    try:
        joint = np.broadcast_shapes(a.shape, shape)
    except ValueError:
        raise ValueError(f"b has shape {shape}, which does not broadcast with {a.shape}") from None
    return (np if type(a) is np.ndarray else gpu().cupy).broadcast_to(a, joint)
