"""From the arguments of a reduction to its key, and from the key to its request."""

import functools
from typing import Any, NamedTuple

import numpy as np

from cupyx_accel._api.arguments import NO_VALUE, Axes, as_axes, as_ddof, resolve_axes, warn_of_casts
from cupyx_accel._api.call import Call
from cupyx_accel._dispatch import operands
from cupyx_accel._dispatch.operands import ARRAY_TYPES, fingerprint
from cupyx_accel._dispatch.priority import current_priority
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import ArraySpec, Order, Overlap, broadcast_shapes
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.expressions import Expression
from cupyx_accel._model.formula import Formula, FormulaBuilder
from cupyx_accel._model.operators import Operator, Options, ResolvedDtypes
from cupyx_accel._model.replay import Shapes
from cupyx_accel._model.requests.reduce import ReduceRequest
from cupyx_accel._ops.log_sum import SIGNED_LOGSUMEXP
from cupyx_accel._ops.registry import ALL_REDUCTIONS


class _Extras(NamedTuple):
    """The part of a key that most calls lack."""

    overlap: Overlap = Overlap.NONE
    # In the runner's order: the names of the further arrays, and the names and types of scalars.
    arrays: tuple[str, ...] = ()
    scalars: tuple[tuple[str, type], ...] = ()


_NO_EXTRAS = _Extras()
_ONLY_OUT = [_Extras(overlap) for overlap in Overlap]


def bind_reduction(
    function: str,
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: Any = False,
    initial: Any = None,
    where: Any = True,
    ddof: Any = NO_VALUE,
    correction: Any = None,
    mean: Any = None,
    b: Any = None,
    return_sign: Any = False,
    order: Order = "K",
) -> Call:
    if type(a) not in ARRAY_TYPES:
        a = operands.as_array_or_lazy(a, "a")
    if axis is not None and type(axis) is not int:
        axis = as_axes(axis)
    if dtype is not None:
        dtype = operands.as_dtype(dtype)
    if keepdims is not False:
        keepdims = keepdims is not NO_VALUE and bool(keepdims)

    arguments: tuple[Any, ...] = None, a
    shapes: Shapes
    is_plain = initial is mean is b is None and where is True
    if is_plain and out is None:
        shapes, extras = (fingerprint(a),), None
    elif is_plain:
        target, target_key, overlap = operands.bind_out(out, a)
        shapes, extras, arguments = (fingerprint(a), target_key), _ONLY_OUT[overlap], (target, a)
    else:
        given = {"where": _as_mask(where), "mean": mean, "b": b, "initial": initial}
        shapes, extras, arguments = _bind_extras(a, out, given)
    has_ddof = ddof is not NO_VALUE or correction is not None
    if has_ddof:
        is_int = type(ddof) is int and correction is None
        arguments += (ddof if is_int else _ddof_or_correction(ddof, correction),)
    form = (
        current_priority(), _request, function, axis, dtype, keepdims, order,
        has_ddof, return_sign is not False and bool(return_sign), extras,
    )  # fmt: skip
    return (shapes, form), out, arguments


def _bind_extras(
    a: Any, out: Any, given: dict[str, Any]
) -> tuple[Shapes, _Extras, tuple[Any, ...]]:
    arrays, scalars = {}, {}
    for name, value in given.items():
        if value is None or value is NO_VALUE:
            continue
        if name == "initial":
            scalars[name] = _as_initial(value)
        elif operands.is_scalar(value := operands.as_operand_beside(a, value, name)):
            scalars[name] = value
        else:
            arrays[name] = value
    target, target_key, overlap = operands.bind_out(out, a, *arrays.values())
    extras = _Extras(
        overlap,
        tuple(arrays),
        tuple([(name, operands.scalar_type(value)) for name, value in scalars.items()]),
    )
    shapes = fingerprint(a), target_key, *map(fingerprint, arrays.values())
    return shapes, extras, (target, a, *arrays.values(), *scalars.values())


def _ddof_or_correction(ddof: Any, correction: Any) -> Any:
    ddof = 0 if ddof is NO_VALUE else ddof
    if correction is not None and correction is not NO_VALUE:
        if ddof != 0:
            raise ValueError("ddof and correction are two names for one argument; give only one")
        ddof = correction
    if isinstance(ddof, np.ndarray):
        ddof = ddof[()]
    return as_ddof(ddof)


def _as_initial(value: Any) -> Any:
    if operands.is_dask_array(value):
        raise TypeError("initial must be a scalar on the host, not a Dask array")
    scalar = operands.as_array_or_scalar(value, "initial")
    if not operands.is_scalar(scalar):
        family = ValueError if scalar.ndim else TypeError
        raise family("initial must be a scalar on the host")
    return scalar


def _as_mask(where: Any) -> Any:
    """Return None if it selects everything."""
    if where is True:
        return None
    if where is None:
        raise TypeError("where must be a bool or an array of them, not None")
    if isinstance(where, int | list | tuple):
        where = np.asarray(where, dtype=bool)
    if type(where) is np.ndarray and where.ndim == 0:
        where = where[()]
    return None if where is np.True_ else where


def _request(
    function: str,
    shapes: Shapes,
    axis: Axes,
    dtype: DType | None,
    keepdims: bool,
    order: Order,
    has_ddof: bool,
    returns_sign: bool,
    extras: _Extras | None,
) -> ReduceRequest:
    overlap, names, scalars = extras or _NO_EXTRAS
    a, *others = shapes
    out_key = others.pop(0) if extras else None
    arrays = zip(names, others, strict=True)
    first = operands.describe(a, "a")
    out, shape = operands.describe_out(out_key, first), first.shape
    beside = {name: operands.describe(key, name, first) for name, key in arrays}
    for name, spec in beside.items():
        if name == "b":
            shape = _broadcast_with_weights(shape, spec)
        operands.check_broadcasts(spec, name, shape)

    array_dtypes = tuple([(name, spec.dtype) for name, spec in beside.items()]) if beside else ()
    formula = reduction_formula(
        function,
        first.dtype,
        dtype,
        out and out.dtype,
        returns_sign,
        has_ddof,
        array_dtypes,
        scalars,
    )
    operator = formula.operator
    assert operator is not None
    if dtype is not None or out is not None:
        warn_of_casts(first.dtype, formula.element, formula.results[0].dtype, out)
    if operator.yields_index and isinstance(axis, tuple):
        raise TypeError(f"axis must be one integer or None for {function}, not a tuple")
    axes = resolve_axes(axis, len(shape), operator.skips_nan or not operator.averages)

    inputs = first, *beside.values()
    request = ReduceRequest(function, formula, inputs, shape, axes, order, out, overlap, keepdims)
    if out is not None:
        operands.check_out_shape(out, request.result_shape)
    if not operator.has_identity and "initial" not in formula.options:
        if request.length == 0:
            raise ValueError(f"a is empty along the axes, and {function} has no identity")
        if "where" in formula.options:
            raise ValueError(f"{function} has no identity, so where needs initial as well")
    return request


def _broadcast_with_weights(shape: tuple[int, ...], weights: ArraySpec) -> tuple[int, ...]:
    """As in SciPy, `b` may be the larger of the two."""
    try:
        return broadcast_shapes(shape, weights.shape)
    except ValueError:
        message = f"b has shape {weights.shape}, which does not broadcast with {shape}"
        raise ValueError(message) from None


def resolve_dtypes(
    operator: Operator,
    given: DType,
    requested: DType | None,
    out: DType | None,
    beside: DType | type | None = None,
) -> ResolvedDtypes:
    """`beside` is the dtype of an array `mean` or `b`, or the type of a scalar one."""
    if operator.averages and operator.skips_nan:
        for name, dtype in (("dtype", requested), ("out", out)):
            if dtype is not None and not dtypes.is_inexact(dtype):
                raise TypeError(f"a is inexact, so {name} must be too, not {dtype}")
    if beside is None:
        return operator.resolve_dtypes(given, requested, out)
    joint = dtypes.inexact(given) if operator.averages else given
    if isinstance(beside, type):
        joint = dtypes.promote_scalar(joint, beside)
    else:
        joint = dtypes.promote(joint, beside)
    resolved = operator.resolve_dtypes(joint, requested, out)
    if operator.skips_nan:
        # Unlike its var, NumPy's nanvar does not let `mean` widen the result.
        return resolved._replace(results=operator.resolve_dtypes(given, requested, out).results)
    return resolved


@functools.lru_cache(maxsize=1024)
def reduction_formula(
    function: str,
    given: DType,
    requested: DType | None,
    out: DType | None,
    returns_sign: bool,
    has_ddof: bool,
    arrays: tuple[tuple[str, DType], ...],
    scalars: tuple[tuple[str, type], ...],
) -> Formula:
    operator = (SIGNED_LOGSUMEXP if returns_sign else ALL_REDUCTIONS[function]).for_dtype(given)
    kinds: dict[str, DType | type] = dict(arrays + scalars)
    for name, scalar_type in scalars:
        if name != "initial":
            operands.check_numeric(np.dtype(scalar_type), name)
    if "where" in kinds and np.dtype(kinds["where"]) != dtypes.BOOL:
        raise TypeError(f"where must have dtype bool, not {np.dtype(kinds['where'])}")
    resolved = resolve_dtypes(operator, given, requested, out, kinds.get("mean", kinds.get("b")))

    builder = FormulaBuilder()
    value = builder.input(given)
    options: dict[str, Expression] = {name: builder.input(dtype) for name, dtype in arrays}
    scalar_dtypes = {"where": dtypes.BOOL, "initial": resolved.element}
    for name, _ in scalars:
        dtype = scalar_dtypes.get(name, dtypes.arithmetic(resolved.element))
        options[name] = builder.scalar(name, dtype)
    if has_ddof:
        options["ddof"] = builder.scalar("ddof", dtypes.FLOAT64, always_fits=True)
    results = operator.apply(value, resolved, Options(**options))
    return Formula(
        builder.inputs,
        builder.scalars,
        results,
        operator=operator,
        requested_dtype=requested,
        options=tuple(kinds),
    )
