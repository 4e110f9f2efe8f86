"""From the arguments of a matrix product to its key, and from the key to its request."""

import functools
import os
from typing import Any

import numpy as np

from cupyx_accel._api.call import Call
from cupyx_accel._dispatch import operands
from cupyx_accel._dispatch.operands import ARRAY_TYPES, fingerprint
from cupyx_accel._dispatch.priority import current_priority
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array, ArraySpec, Overlap, ScalarSpec, broadcast_shapes
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.replay import Shapes
from cupyx_accel._model.requests.matmul import Epilogue, Factor, MatmulRequest
from cupyx_accel._ops.activations import ACTIVATIONS


def bind_addmm(
    function: str, c: Any, a: Any, b: Any, beta: Any, alpha: Any, activation: Any, out: Any
) -> Call:
    alpha, beta = _as_factor(alpha, "alpha"), _as_factor(beta, "beta")
    if c is None and beta != 0:
        raise TypeError("c must be an array unless beta is 0")
    types = operands.scalar_type(alpha), operands.scalar_type(beta)
    return bind_matmul(function, a, b, c, activation, out, _plain(alpha), _plain(beta), types)


def bind_matmul(
    function: str,
    a: Any,
    b: Any,
    bias: Any,
    activation: Any,
    out: Any,
    alpha: Any = 1,
    beta: Any = 1,
    factor_types: tuple[type, ...] = (),
) -> Call:
    """Bind `matmul`, or with the last three, `addmm`, whose factors have a say in the dtype."""
    kind = type(a)
    is_ready = kind is not np.ndarray and kind in ARRAY_TYPES
    if not (is_ready and type(b) is kind):
        a, b = _as_operand(a, "a"), _as_operand(b, "b")
    addend_key = scalar_dtype = None
    if bias is None:
        beta = 0
    elif is_ready and type(bias) is kind:
        addend_key = fingerprint(bias)
    else:
        bias, beta = _as_addend(_addend_name(function), bias, a, b, beta, factor_types)
        if type(bias) in ARRAY_TYPES:
            addend_key = fingerprint(bias)
        else:
            scalar_dtype = bias.dtype
    if activation is not None and not (isinstance(activation, str) and activation in ACTIVATIONS):
        names = tuple(ACTIVATIONS)
        raise ValueError(f"activation must be None or one of {names}, not {activation!r}")

    target, out_key, overlap = operands.bind_out(out, a, b, bias)
    tf32 = a.itemsize == 4 and os.environ.get("CUPY_TF32", "0") not in ("", "0")
    shapes = fingerprint(a), fingerprint(b), addend_key, out_key
    form = (
        current_priority(), _request, function, scalar_dtype,
        alpha == 1, beta == 0, beta == 1, factor_types, activation, tf32, overlap,
    )  # fmt: skip
    return (shapes, form), out, (target, a, b, bias, alpha, beta)


def _as_operand(value: Any, name: str) -> Array:
    """Libraries on the host read raw memory, so they need it aligned and in native byte order."""
    array = operands.as_array(value, name)
    if type(array) is np.ndarray and not (array.flags.aligned and array.dtype.isnative):
        return array.astype(array.dtype.newbyteorder("="))
    return array


def _as_factor(value: Any, name: str) -> Any:
    factor = operands.as_array_or_scalar(value, name)
    if not (
        operands.is_scalar(factor) and dtypes.is_numeric(np.dtype(operands.scalar_type(factor)))
    ):
        raise TypeError(f"{name} must be a number on the host, not {type(value).__name__}")
    return factor


def _plain(number: Any) -> Any:
    """Once a NumPy scalar has had its say in the dtype, only its value matters."""
    return number.item() if isinstance(number, np.generic) else number


def _as_addend(
    name: str, value: Any, a: Array, b: Array, beta: Any, factor_types: tuple[type, ...]
) -> tuple[Any, Any]:
    """Return the addend and its factor. A scalar need fit the dtype only once it is scaled."""
    addend = operands.as_array_or_scalar(value, name)
    if type(addend) in ARRAY_TYPES:
        return _as_operand(addend, name), beta
    left, right = operands.describe(fingerprint(a), "a"), operands.describe(fingerprint(b), "b")
    types = operands.scalar_type(_as_factor(addend, name)), *factor_types
    dtype = functools.reduce(dtypes.promote_scalar, types, dtypes.promote(left.dtype, right.dtype))
    scaled = 0 if beta == 0 else addend if beta == 1 else beta * _plain(addend)
    return operands.cast_scalar(scaled, name, dtype), int(beta != 0)


def _addend_name(function: str) -> str:
    return "bias" if function == "matmul" else "c"


def _request(
    function: str,
    shapes: Shapes,
    scalar_addend: DType | None,
    alpha_is_one: bool,
    beta_is_zero: bool,
    beta_is_one: bool,
    factor_types: tuple[type, ...],
    activation: str | None,
    allows_tf32: bool,
    overlap: Overlap,
) -> MatmulRequest:
    a, b, addend, out = shapes
    left = operands.describe(a, "a")
    right = operands.describe(b, "b", left)
    shape = _result_shape(left.shape, right.shape)
    name = _addend_name(function)
    added: ArraySpec | ScalarSpec | None = None
    if addend is not None:
        added = operands.describe(addend, name, left)
    elif scalar_addend is not None:
        added = ScalarSpec(name, scalar_addend)
    terms = left.dtype, right.dtype, (added or left).dtype
    dtype, scalars = _resolve_dtypes(terms, factor_types, activation)
    request = MatmulRequest(
        function=function,
        a=left,
        b=right,
        addend=added,
        epilogue=_epilogue(alpha_is_one, beta_is_zero, beta_is_one, activation),
        result_shape=shape,
        dtype=dtype,
        out=operands.describe_out(out, left),
        overlap=overlap,
        allows_tf32=allows_tf32,
        scalars=scalars,
    )
    if isinstance(added, ArraySpec):
        operands.check_broadcasts(added, name, shape)
    if request.out is not None:
        operands.check_out_shape(request.out, shape)
        if not dtypes.casts_within_kind(request.dtype, request.out.dtype):
            raise TypeError(f"out has dtype {request.out.dtype}, which cannot hold {request.dtype}")
    return request


@functools.cache
def _epilogue(
    alpha_is_one: bool, beta_is_zero: bool, beta_is_one: bool, activation: str | None
) -> Epilogue:
    beta = Factor.ZERO if beta_is_zero else Factor.ONE if beta_is_one else Factor.ANY
    return Epilogue(Factor.ONE if alpha_is_one else Factor.ANY, beta, activation)


def _result_shape(a: tuple[int, ...], b: tuple[int, ...]) -> tuple[int, ...]:
    if not (a and b):
        fault = "but each needs at least one dimension"
    elif a[-1] != b[-2 if len(b) > 1 else 0]:
        fault = "whose inner dimensions differ"
    elif len(b) <= 2:
        return a[:-1] + b[1:]
    else:
        try:
            stack = a[:-2] if a[:-2] == b[:-2] else broadcast_shapes(a[:-2], b[:-2])
            return stack + a[-2:-1] + b[-1:]
        except ValueError:
            fault = "whose stacks do not broadcast"
    raise ValueError(f"a has shape {a} and b has shape {b}, {fault}")


@functools.lru_cache(maxsize=256)
def _resolve_dtypes(
    terms: tuple[DType, ...], factor_types: tuple[type, ...], activation: str | None
) -> tuple[DType, tuple[ScalarSpec, ...]]:
    """Return the dtype of the result, and the factors that might not fit it."""
    dtype = functools.reduce(dtypes.promote, terms)
    dtype = functools.reduce(dtypes.promote_scalar, factor_types, dtype)
    if activation is not None and dtype.kind == "c":
        raise TypeError(f"activation {activation!r} is not defined for {dtype}")
    if activation not in (None, "relu"):
        dtype = dtypes.inexact(dtype)
    # Only an integer can be too large for its dtype.
    factors = () if dtypes.is_inexact(dtype) else ("alpha", "beta")
    return dtype, tuple(ScalarSpec(factor, dtype) for factor in factors)
