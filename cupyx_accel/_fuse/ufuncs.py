"""NumPy's ufuncs as steps between values: their dtypes, and the loops that are special."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from cupyx_accel._fuse.values import (
    UnfollowedError,
    Value,
    as_dtype,
    assigned,
    filled,
    joined,
    sample,
)
from cupyx_accel._model import dtypes
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.expressions import Constant, Expression, node
from cupyx_accel._ops import elementwise
from cupyx_accel._ops.elementwise import apply

_COMPARISONS = (np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal)
_ROUNDINGS = (np.floor, np.ceil, np.trunc, np.rint)
# These exponents are a part of the formula, since `pow` takes far longer than products or a root.
QUICK_POWERS = frozenset([-1, 0.5, *range(1, 17)])


def _promotes_as(value: Value) -> DType | type:
    return type(value.sample) if type(value.sample) in (int, float, complex) else value.dtype


def of_ufunc(ufunc: np.ufunc, dtype: DType | None, *operands: Value) -> Value:
    if ufunc.__name__ not in elementwise.UFUNCS:
        raise UnfollowedError("no kernel has the function")
    with np.errstate(all="ignore"):
        result = ufunc(*map(sample, operands), dtype=dtype).dtype
    signature = (*[None] * ufunc.nin, None if dtype is None else result)
    *loop, _ = ufunc.resolve_dtypes((*map(_promotes_as, operands), None), signature=signature)
    if loop[0].kind == "c" and ufunc.__name__ not in elementwise.COMPLEX_UFUNCS:
        raise UnfollowedError("no kernel has the function of complex numbers")
    if ufunc in _COMPARISONS and all(each.kind in "iu" for each in loop):
        return joined(_compare_integers(ufunc, operands, loop), *operands)
    arguments = list(map(as_dtype, operands, loop))
    if ufunc in _ROUNDINGS and not dtypes.is_inexact(loop[0]):
        return joined(arguments[0], *operands)
    return joined(apply(ufunc, *arguments, dtype=result), *operands)


def _compare_integers(
    ufunc: np.ufunc, operands: Sequence[Value], loop: Sequence[DType]
) -> Expression:
    """NumPy compares integers exactly, even where no dtype holds both."""
    for place, (value, dtype) in enumerate(zip(operands, loop, strict=True)):
        limits = np.iinfo(dtype)
        if type(value.sample) is int and not limits.min <= value.sample <= limits.max:
            answer = node(Constant(int(ufunc(*map(sample, operands))[0])), dtypes.BOOL)
            return filled(operands[1 - place], answer)
    a, b = map(as_dtype, operands, loop)
    if a.dtype == b.dtype:
        return apply(ufunc, a, b, dtype=dtypes.BOOL)
    signed, if_negative = (a, ufunc(-1, 0)) if a.dtype.kind == "i" else (b, ufunc(0, -1))
    is_negative = apply(np.less, signed, node(Constant(0), signed.dtype), dtype=dtypes.BOOL)
    otherwise = apply(ufunc, a.astype(dtypes.UINT64), b.astype(dtypes.UINT64), dtype=dtypes.BOOL)
    return elementwise.where(is_negative, node(Constant(int(if_negative)), dtypes.BOOL), otherwise)


def quick_power(kind: type, exponent: float, base: Value) -> Value:
    """`kind` is the exponent's type, which equal keys would not tell."""
    own = as_dtype(base, np.power(sample(base), kind(exponent)).dtype)
    if exponent in (0.5, -1):
        return joined(apply(np.sqrt if exponent > 0 else np.reciprocal, own), base)
    square, factors = own.astype(dtypes.arithmetic(own.dtype)), []
    for bit in range(int(exponent).bit_length()):
        if int(exponent) >> bit & 1:
            factors.append(square)
        square = apply(np.multiply, square, square)
    product = functools.reduce(functools.partial(apply, np.multiply), factors)
    return joined(product.astype(own.dtype), base)


def step_of(ufunc: np.ufunc, dtype: Any, operands: Sequence[Any]) -> tuple[Any, Sequence[Any]]:
    """Return the step of a call, with its options, and the operands that remain."""
    if ufunc is np.power and dtype is None:
        base, exponent = operands
        if type(exponent) in (int, float) and exponent in QUICK_POWERS:
            return (quick_power, type(exponent), exponent), (base,)
    return (of_ufunc, ufunc, None if dtype is None else np.dtype(dtype)), operands


def into(step: tuple[Any, ...], out: Value, *operands: Value) -> Value:
    """Return `out` after a ufunc has written to it."""
    result = step[0](*step[1:], *operands)
    if not dtypes.casts_within_kind(result.dtype, out.dtype):
        raise UnfollowedError("NumPy refuses the cast")
    return assigned(out, result)
