"""Calls with a mask, which may be a temporary. Each gives NotImplemented if CuPy must run."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from cupyx_accel._dispatch import operands
from cupyx_accel._dispatch.operands import fingerprint, overlap
from cupyx_accel._dispatch.plans import find_runner
from cupyx_accel._dispatch.priority import current_priority
from cupyx_accel._fuse.values import derived
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array, ArraySpec, Overlap, broadcast_shapes, replaced
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.replay import Shapes
from cupyx_accel._model.requests.masks import IndicesRequest, MaskedStoreRequest, SelectRequest
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._statements.launching import runner_after_miss, tape_of
from cupyx_accel._statements.tapes import Tape
from cupyx_accel._statements.temporaries import Temporary
from cupyx_accel._statements.terms import (
    Left,
    Operation,
    Term,
    cast_to,
    dtype_of,
    is_supported,
    number_of,
    stock_ufunc,
    term_of,
    ufunc_call,
)

STORE = "a store through a mask"
# The kernel that lists indices is written out for each axis, so their number is limited.
_MAX_LISTED_AXES = 8
_ZERO: Any = number_of(0)

# A part is a term or another operand of one, with the arrays and numbers of its leaves.
_Part = tuple[Any, list[Any]]


@functools.cache
def _operation(path: str) -> Operation:
    return ufunc_call(stock_ufunc(gpu().cupy, path))


def _truth(source: Term | DType) -> Term | Left:
    if dtype_of(source) != dtypes.BOOL:
        return term_of(_operation("not_equal"), source, _ZERO)
    return source if isinstance(source, Term) else term_of(cast_to(dtypes.BOOL), source)


def _mask(value: Any) -> _Part:
    """Return the part that tests each element of an array or a temporary for being nonzero."""
    if type(value) is Temporary and (value.term.has_roll or not value.operands):
        value = value.computed()
    source, leaves = (
        (value.term, value.operands) if type(value) is Temporary else (value.dtype, [value])
    )
    return derived(_truth, source), leaves if value.dtype == dtypes.BOOL else [*leaves, 0]


def _fields(function: str, shapes: Shapes, tape: Tape) -> tuple[Any, ...]:
    """Return the fields that every `MaskRequest` has."""
    inputs, formula = operands.describe_all(shapes), tape.formula(tape.term.dtypes)
    shape = broadcast_shapes(*(spec.shape for spec in inputs))
    if not shape or 0 in shape:
        raise ValueError("the mask is empty, or has no axes")
    return function, (*inputs,), inputs[0].device, formula.scalars, formula, shape


def _indices_request(function: str, shapes: Shapes, tape: Tape, is_flat: bool) -> IndicesRequest:
    request = IndicesRequest(*_fields(function, shapes[1:], tape), is_flat)  # type: ignore[call-arg]
    if len(request.shape) > _MAX_LISTED_AXES and not is_flat:
        raise ValueError(f"the mask has more than {_MAX_LISTED_AXES} axes")
    return request


def _broadcast_values(values: ArraySpec, array: ArraySpec, axis: int, axes: int) -> ArraySpec:
    shape = (*array.shape[:axis], 0, *array.shape[axis + axes :])
    shape = replaced(shape, axis, values.shape[axis - len(shape)])
    operands.check_broadcasts(values, "the value", shape)
    return values.broadcast_to(shape)


def _select_request(function: str, shapes: Shapes, tape: Tape, axis: int) -> SelectRequest:
    """`shapes` describes `out` or None, then the mask's arrays, and last the array that is read."""
    out, *inputs, last = shapes
    fields = _fields(function, (*inputs,), tape)
    (first, *_), shape = fields[1], fields[-1]
    read = operands.describe(last, "an array", first)
    array = operands.describe_out(out, first) or read
    if array.shape[axis : axis + len(shape)] != shape or not math.prod(array.shape):
        raise ValueError("the mask does not fit the array, or that is empty")
    values = None if out is None else _broadcast_values(read, array, axis, len(shape))
    return SelectRequest(*fields, array, axis, values)  # type: ignore[call-arg]


def _store_request(function: str, shapes: Shapes, tape: Tape) -> MaskedStoreRequest:
    """Return the request of a store, from the tape of `where(mask, value, target)`."""
    _, inputs, device, scalars, _, shape = _fields(function, shapes[1:], tape)
    target = operands.describe_out(shapes[0], inputs[0])
    assert target is not None
    operands.check_out_shape(target, shape)
    return MaskedStoreRequest(
        function, inputs, device, scalars, tape.leading_operands(2), shape, target
    )


def _run(
    make_request: Callable[..., Any],
    function: str,
    part: _Part,
    options: tuple[Any, ...] = (),
    out: Array = None,
    read: Array = None,
) -> Any:
    term, leaves = part
    if not term:
        return NotImplemented
    tape = tape_of(term, leaves)
    shapes, arguments = tape.bind(out, leaves)
    if read is not None:
        shapes, arguments = (*shapes, fingerprint(read)), (*arguments, read)
    key = shapes, (current_priority(), make_request, function, tape, *options)
    return (find_runner(key) or runner_after_miss(key))(*arguments)


def indices(function: str, mask: Any, is_flat: bool = False) -> Any:
    """Return what `argwhere` would."""
    return _run(_indices_request, function, _mask(mask), (is_flat,))


def select(function: str, array: Array, mask: Any, axis: int) -> Any:
    """Return `array[:, mask]`, where `axis` axes come before those of the mask."""
    return _run(_select_request, function, _mask(mask), (axis,), read=array)


def _cast(part: _Part, dtype: DType) -> _Part:
    source, leaves = part
    return source and derived(term_of, cast_to(dtype), source), leaves


def _number(value: Any, dtype: DType) -> _Part:
    """Convert a number with NumPy, as CuPy does. If that raises or warns, leave it to CuPy."""
    is_complex = isinstance(value, complex | np.complexfloating)
    if not is_supported(dtype) or (is_complex and dtype.kind != "c"):
        return None, []
    try:
        with np.errstate(all="raise"):
            stored: Any = np.asarray(value, dtype)[()]
    except (ArithmeticError, TypeError, ValueError):
        return None, []
    if stored == 0:  # CuPy sets it by memset, which makes -0.0 positive
        stored = dtype.type(0)
    stored = bool(stored) if dtype.kind == "b" else stored
    return number_of(stored), [stored]


def _assign(array: Array, mask: Any, axis: int, value: _Part) -> Any:
    """Store a value that broadcasts to the array. No count is needed, so the host does not wait."""
    (truth, leaves), (source, value_leaves) = _mask(mask), value
    end = axis + len(mask.shape)
    if not (truth and source and mask.shape) or array.shape[axis:end] != mask.shape:
        return NotImplemented
    if end < array.ndim:
        spread = (..., *[None] * (array.ndim - end))
        leaves = [each[spread] if type(each) is type(array) else each for each in leaves]
    leaves = [*leaves, *value_leaves]
    if overlap(array, leaves) is Overlap.PARTIAL:
        is_pending = type(mask) is Temporary
        return _assign(array, mask.computed(), axis, value) if is_pending else NotImplemented
    term = derived(term_of, _operation("_sorting.search._where_ufunc"), truth, source, array.dtype)
    return _run(_store_request, STORE, (term, [*leaves, array]), out=array)


def store(array: Array, mask: Any, axis: int, value: Any) -> Any:
    """Do `array[:, mask] = value`."""
    if type(value) is not type(array):
        is_number = number_of(value) is not None
        return (
            _assign(array, mask, axis, _number(value, array.dtype)) if is_number else NotImplemented
        )
    inner = array.ndim - axis - len(mask.shape)
    if value.ndim > axis + 1 + inner or inner < 0 or not value.size:
        return NotImplemented
    if value.ndim <= inner or value.shape[-1 - inner] == 1:
        if value.ndim > inner + 1:
            value = value[(..., *[None] * (len(mask.shape) - 1), *[slice(None)] * inner)]
        return _assign(array, mask, axis, _cast((value.dtype, [value]), array.dtype))
    if overlap(array, [value]) or dtypes.drops_imaginary_part(value.dtype, array.dtype):
        return NotImplemented
    value = value.astype(array.dtype, copy=False)
    return _run(_select_request, STORE, _mask(mask), (axis,), array, value)


def update(array: Array, mask: Any, axis: int, ufunc: str, number: Any) -> Any:
    """Do `array[:, mask] += number`, or the like."""
    operation, operand = _operation(ufunc), number_of(number)
    term = operand and derived(term_of, operation, array.dtype, operand)
    if not (term and np.can_cast(term.dtypes[0], array.dtype, operation.ufunc._default_casting)):
        return NotImplemented
    return _assign(array, mask, axis, _cast((term, [array, number]), array.dtype))
