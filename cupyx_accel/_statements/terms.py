"""What elementwise operations compute, read from CuPy's own loops.

A term knows dtypes, but no array, extent or number. Equal work gives one and the same term, so an
operation costs one look-up in `memo`. Its operands travel beside it, in the order of its leaves.
"""

import enum
import functools
import operator
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from cupyx_accel._dispatch.operands import cast_scalar
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.cuda_types import has_cuda_type
from cupyx_accel._model.dtypes import DType
from cupyx_accel._ops.stock_loops import Loop
from cupyx_accel._runtime.gpu import gpu

# Floats up to the first magnitude fit float16, and up to the second fit bfloat16 and float32.
_MAX_HALF, _MAX_SINGLE = 65504.0, 3.38e38
_MAX_PENDING_LEAVES, _MAX_PENDING_OPERATIONS = 20, 48
# Ints whose bit lengths lie between the same two of these limits fit the same dtypes.
_INT_BITS = (7, 8, 15, 16, 31, 32, 63)


@dataclass(frozen=True, eq=False, slots=True)
class Operation:
    """A call that comes down to one of CuPy's ufuncs. `astype` and `roll` are ones that copy."""

    name: str
    ufunc: Any
    stock: Callable[..., Any]  # Stock CuPy's call takes the operands, and then perhaps `out`.
    dtype: DType | None = None  # This is the ufunc's `dtype` argument.
    casting: str | None = None  # This is the ufunc's `casting` argument.
    result: DType | None = None  # A new result is cast to this.
    order: str = "C"  # A new result has this memory order.
    rolled: tuple[int, ...] = ()  # A distance follows the operand for each of these axes.


@functools.lru_cache(maxsize=4096)
def ufunc_call(ufunc: Any, dtype: DType | None = None, casting: str | None = None) -> Operation:
    given = {"dtype": dtype, "casting": casting}
    options = {name: value for name, value in given.items() if value is not None}
    stock = functools.partial(ufunc, **options) if options else ufunc
    return Operation(_name(ufunc), ufunc, stock, dtype, casting)


def stock_ufunc(cupy: Any, path: str) -> Any:
    """Return CuPy's own ufunc of this dotted name, even while an override has its place."""
    ufunc = operator.attrgetter(path)(cupy)
    return getattr(ufunc, "_stock", ufunc)


def copying_ufunc(cupy: Any) -> Any:
    return stock_ufunc(cupy, "_core.elementwise_copy")


@functools.lru_cache(maxsize=256, typed=True)
def cast_to(dtype: DType) -> Operation:
    """Return a cast that is only ever a part of a kernel, so that CuPy never runs it."""
    return Operation("astype", copying_ufunc(gpu().cupy), NotImplemented, result=dtype)


def _name(ufunc: Any) -> str:
    return re.sub("^(cupy_|cupyx_scipy_(special_)?)", "", ufunc.name)


@dataclass(frozen=True, eq=False, slots=True)
class Number:
    """All the numbers that promote and overflow as `sample` does."""

    sample: Any


FLOAT = Number(_MAX_HALF)
_FLOATS = {_MAX_SINGLE: Number(_MAX_SINGLE), np.inf: Number(1e308)}
_COMPLEX = Number(complex(_MAX_HALF, _MAX_HALF))
_INTS = [(Number(2**bits - 1), Number(-(2**bits))) for bits in _INT_BITS]
_BY_BITS = [_INTS[sum(most < bits for most in _INT_BITS)] for bits in range(64)]
_BY_TYPE = {np.dtype(code).type: Number(np.dtype(code).type(1)) for code in "bBhHiIlLqQefdFD"}
_BY_TYPE[bool] = Number(True)

NUMBER_TYPES: frozenset[Any] = frozenset([int, float, complex, *_BY_TYPE])


def number_of(value: Any) -> Number | None:
    """Return the value's `Number`, or None unless it is a number that we pass to kernels."""
    kind = type(value)
    if kind is int:
        bits = (~value if value < 0 else value).bit_length()
        return _BY_BITS[bits][value < 0] if bits < len(_BY_BITS) else None
    if kind is float:
        if (size := abs(value)) <= _MAX_HALF:
            return FLOAT
        return (
            next(own for most, own in _FLOATS.items() if size <= most) if size < np.inf else FLOAT
        )
    if kind is complex:
        return _COMPLEX if abs(value.real) <= _MAX_HALF >= abs(value.imag) else None
    return _BY_TYPE.get(kind)


@dataclass(frozen=True, eq=False, slots=True)
class Term:
    operation: Operation
    operands: tuple["Operand", ...]
    loop: Loop
    dtypes: tuple[DType, ...]  # of its results
    operations: int
    cost: int  # about how many instructions all of them take
    leaves: int
    has_array: bool
    has_roll: bool
    may_pend: bool  # the term is small enough that any three of its size fit one launch
    tapes: dict[tuple[int, ...], Any] = field(default_factory=dict)  # keyed by which arrays repeat


class Left(enum.Enum):
    """What takes the place of a term for an operation that is left to CuPy."""

    QUIETLY = enum.auto()
    WITH_WARNING = enum.auto()  # CuPy may warn of it

    def __bool__(self) -> bool:
        return False


# An array is known by its dtype.
Operand: TypeAlias = Term | Number | DType


def hollow(dtype: DType, ndim: int = 0, kind: type | None = None) -> Array:
    """Return a CuPy array with no memory, for code that looks only at its dtype and rank."""
    cupy = gpu().cupy
    memory = cupy.cuda.MemoryPointer(cupy.cuda.UnownedMemory(0, 0, None, 0), 0)
    return (kind or cupy.ndarray)((1,) * ndim, dtype, memory)


@functools.lru_cache(maxsize=256)
def is_supported(dtype: DType) -> bool:
    return dtypes.is_numeric(dtype) and dtype.isnative and has_cuda_type(dtype)


def _reason_not_to_store(sample: Any, dtype: DType) -> Left | None:
    """Return None if CuPy would store the number without a warning or an error, as we do."""
    if isinstance(sample, np.generic):
        return None if np.can_cast(sample.dtype, dtype) else Left.QUIETLY
    if type(sample) is float and not dtypes.is_inexact(dtype):
        return Left.QUIETLY
    try:
        with np.errstate(all="ignore"):
            return (
                None if np.isfinite(cast_scalar(sample, "a number", dtype)) else Left.WITH_WARNING
            )
    except (TypeError, ValueError, OverflowError):
        return Left.QUIETLY


def _has_other_bits(ufunc: Any) -> bool:
    """Return whether CuPy is set to run the ufunc in cuTENSOR, or to compile for debugging."""
    core = gpu().cupy._core._accelerator
    uses_cutensor = core.ACCELERATOR_CUTENSOR in core.get_elementwise_accelerators()
    is_debugged = os.environ.get("CUPY_CUDA_COMPILE_WITH_DEBUG", "0") not in ("", "0")
    return is_debugged or (uses_cutensor and ufunc._cutensor_op is not None)


def _may_lose_sign(operand: Operand, wanted: DType) -> bool:
    """A cast between floats clears the sign of a NaN, unless the compiler happens to skip it."""
    if isinstance(operand, Number):
        return False
    return dtypes.is_inexact(given := dtype_of(operand)) and given != wanted


def _loop(operation: Operation, operands: tuple[Operand, ...]) -> Loop | None:
    """Ask CuPy which loop it would run."""
    ufunc, scalar = operation.ufunc, gpu().cupy._core._scalar.CScalar
    samples = [
        scalar(each.sample) if isinstance(each, Number) else hollow(dtype_of(each))
        for each in operands
    ]
    try:
        op = ufunc._ops.guess_routine(ufunc.name, {}, samples, operation.dtype, ufunc._out_ops)
        inputs, outputs = op.resolve_dtypes(samples, [])
    except (TypeError, ValueError, NotImplementedError):  # CuPy will raise it again
        return None
    if ufunc._loop_prep or _has_other_bits(ufunc):
        return None
    if _name(ufunc) == "copysign" and _may_lose_sign(operands[1], inputs[1]):
        return None
    return Loop(_name(ufunc), ufunc._preamble, op.routine, inputs, outputs)


def dtype_of(operand: Term | DType) -> DType:
    return operand.dtypes[0] if isinstance(operand, Term) else operand


def term_of(operation: Operation, *operands: Operand) -> Term | Left:
    arrays = [dtype_of(each) for each in operands if not isinstance(each, Number)]
    if not all(map(is_supported, arrays)) or (loop := _loop(operation, operands)) is None:
        return Left.QUIETLY
    results = loop.outputs if operation.result is None else (operation.result,)
    if not all(map(is_supported, (*loop.inputs, *results))):
        return Left.QUIETLY
    if dtypes.drops_imaginary_part(loop.outputs[0], results[0]):
        return Left.WITH_WARNING
    for each, dtype in zip(operands, loop.inputs, strict=True):
        if isinstance(each, Number):
            reason = (
                _reason_not_to_store(each.sample, dtype) if loop.takes_numbers else Left.QUIETLY
            )
            if reason is not None:
                return reason
    inner = [each for each in operands if isinstance(each, Term)]
    operations = 1 + sum(each.operations for each in inner)
    leaves = len(operands) + len(operation.rolled) + sum(each.leaves - 1 for each in inner)
    cost = loop.cost + sum(each.cost for each in inner)
    has_roll = bool(operation.rolled) or any(each.has_roll for each in inner)
    may_pend = leaves <= _MAX_PENDING_LEAVES and operations <= _MAX_PENDING_OPERATIONS
    return Term(
        operation,
        operands,
        loop,
        results,
        operations,
        cost,
        leaves,
        bool(arrays),
        has_roll,
        may_pend,
    )
