"""Matrix products with a fused addend and activation."""

import os
from collections.abc import Hashable
from typing import Any

import numpy as np

from cupyx_accel._api import operands
from cupyx_accel._api.operands import ARRAY_TYPES, NO_OVERLAP, fingerprint, optional_fingerprint
from cupyx_accel._dispatch.devices import on_device
from cupyx_accel._dispatch.planning import make_runner
from cupyx_accel._dispatch.plans import find_runner
from cupyx_accel._dispatch.priority import current_priority
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array, ArraySpec, Overlap, packed
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.products import ACTIVATIONS, Epilogue, Product
from cupyx_accel._runtime.gpu import gpu


def matmul(
    a: Any, b: Any, *, bias: Any = None, activation: str | None = None, out: Array | None = None
) -> Any:
    """`activation(a @ b + bias)`, with the shapes of `numpy.matmul`.

    `activation` is None, "relu", "gelu" (the exact form), "gelu_tanh" or "silu".
    """
    return _multiply("matmul", a, b, bias, 1, 0 if bias is None else 1, activation, out)


def addmm(
    c: Any,
    a: Any,
    b: Any,
    *,
    beta: complex = 1,
    alpha: complex = 1,
    activation: str | None = None,
    out: Array | None = None,
) -> Any:
    """`activation(beta * c + alpha * (a @ b))`. With `beta=0`, `c` is not read."""
    alpha, beta = _as_factor(alpha, "alpha"), _as_factor(beta, "beta")
    if c is None and beta != 0:
        raise TypeError("c must be an array unless beta is 0")
    return _multiply("addmm", a, b, c, alpha, beta, activation, out)


def _multiply(
    function: str, a: Any, b: Any, addend: Any, alpha: Any, beta: Any, activation: Any, out: Any
) -> Any:
    if type(a) not in ARRAY_TYPES or type(a) is np.ndarray:
        a = _as_operand(a, "a")
    if type(b) is not type(a) or type(b) is np.ndarray:
        b = _as_operand(b, "b")
    if addend is not None and (type(addend) is not type(a) or type(a) is np.ndarray):
        addend, beta = _as_addend(function, addend, a, b, alpha, beta)
    if activation is not None and not (isinstance(activation, str) and activation in ACTIVATIONS):
        raise ValueError(f"activation must be None or one of {ACTIVATIONS}, not {activation!r}")

    target = extras = None
    overlap = NO_OVERLAP
    if out is not None:
        target = operands.as_out(out)
        overlap = operands.overlap(target, a, b, addend)
        extras = overlap, fingerprint(target)
    tf32 = a.itemsize == 4 and os.environ.get("CUPY_TF32", "0") not in ("", "0")
    factors = function == "addmm" and (optional_fingerprint(alpha), optional_fingerprint(beta))

    key: Hashable = (
        function, fingerprint(a), fingerprint(b), None if addend is None else fingerprint(addend),
        factors, activation, extras, tf32, current_priority(),
    )  # fmt: skip
    run = find_runner(key)
    if run is None:
        epilogue = Epilogue(alpha, beta, activation)
        run = make_runner(key, _request(function, a, b, addend, epilogue, target, overlap, tf32))
    result = run(a, b, addend, target)
    return out if result is target else result


def _as_operand(value: Any, name: str) -> Array:
    """Libraries on the host read raw memory, so they need it aligned and in native byte order."""
    array = operands.as_array(value, name)
    if type(array) is np.ndarray and not (array.flags.aligned and array.dtype.isnative):
        return array.astype(array.dtype.newbyteorder("="))
    return array


def _as_factor(value: Any, name: str) -> Any:
    factor = operands.as_array_or_scalar(value, name)
    if type(factor) in ARRAY_TYPES or not dtypes.is_numeric(np.asarray(factor).dtype):
        raise TypeError(f"{name} must be a number on the host, not {type(value).__name__}")
    return factor


def _plain(number: Any) -> Any:
    """Once a NumPy scalar has had its say in the dtype, only its value matters."""
    return number.item() if isinstance(number, np.generic) else number


def _as_addend(
    function: str, value: Any, a: Array, b: Array, alpha: Any, beta: Any
) -> tuple[Array, Any]:
    """The addend and its factor. A scalar is scaled here, since only then need it fit the dtype."""
    name = _addend_name(function)
    addend = operands.as_array_or_scalar(value, name)
    if type(addend) in ARRAY_TYPES:
        return _as_operand(addend, name), beta
    left, right = operands.describe(a, "a"), operands.describe(b, "b")
    dtype = dtypes.promote_scalar(dtypes.promote(left.dtype, right.dtype), _as_factor(addend, name))
    dtype = _scaled_dtype(function, dtype, alpha, beta)
    scaled = 0 if beta == 0 else addend if beta == 1 else _plain(beta) * _plain(addend)
    constant = _as_array_on(left.device, operands.cast_scalar(scaled, name, dtype))
    return constant, 0 if beta == 0 else 1


def _as_array_on(device: int | None, constant: Any) -> Array:
    if device is None:
        return np.array(constant)
    spec = packed((), constant.dtype, device)

    def upload() -> Array:
        array = gpu().temporary(spec)
        if not current_priority().rehearsal:
            array.fill(constant)
        return array

    return on_device(device, upload)()


def _addend_name(function: str) -> str:
    return "bias" if function == "matmul" else "c"


def _request(
    function: str,
    a: Array,
    b: Array,
    addend: Array | None,
    epilogue: Epilogue,
    out: Array | None,
    overlap: Overlap,
    allows_tf32: bool,
) -> Product:
    left = operands.describe(a, "a")
    right = operands.describe(b, "b", left)
    _check_factors(left, right)
    name = _addend_name(function)
    added = None if addend is None else operands.describe(addend, name, left)
    request = Product(
        function=function,
        a=left,
        b=right,
        addend=added,
        epilogue=Epilogue(_plain(epilogue.alpha), _plain(epilogue.beta), epilogue.activation),
        dtype=_result_dtype(function, left, right, added, epilogue),
        out=operands.describe_out(out, left),
        overlap=overlap,
        allows_tf32=allows_tf32,
    )
    if added is not None:
        operands.check_broadcasts(added, name, request.result_shape)
    operands.check_out_shape(request.out, request.result_shape)
    if request.out is not None:
        source, target = map(dtypes.arithmetic, (request.dtype, request.out.dtype))
        if not np.can_cast(source, target, "same_kind"):
            raise TypeError(f"out has dtype {request.out.dtype}, which cannot hold {request.dtype}")
    return request


def _check_factors(a: ArraySpec, b: ArraySpec) -> None:
    shapes = f"a has shape {a.shape} and b has shape {b.shape}"
    if a.ndim == 0 or b.ndim == 0:
        raise ValueError(f"{shapes}, but each needs at least one dimension")
    if a.shape[-1] != b.shape[-2 if b.ndim > 1 else 0]:
        raise ValueError(f"{shapes}, whose inner dimensions differ")
    try:
        np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    except ValueError:
        raise ValueError(f"{shapes}, whose stacks do not broadcast") from None


def _scaled_dtype(function: str, dtype: DType, alpha: Any, beta: Any) -> DType:
    """Even a factor of 1 makes bools integers, but matmul's formula has no factors."""
    if function == "matmul":
        return dtype
    return dtypes.promote_scalar(dtypes.promote_scalar(dtype, alpha), beta)


def _result_dtype(
    function: str, a: ArraySpec, b: ArraySpec, addend: ArraySpec | None, epilogue: Epilogue
) -> DType:
    dtype = dtypes.promote(a.dtype, b.dtype)
    if addend is not None:
        dtype = dtypes.promote(dtype, addend.dtype)
    dtype = _scaled_dtype(function, dtype, epilogue.alpha, epilogue.beta)
    if epilogue.activation is not None and dtype.kind == "c":
        raise TypeError(f"activation {epilogue.activation!r} is not defined for {dtype}")
    return dtype if epilogue.activation in (None, "relu") else dtypes.inexact(dtype)
