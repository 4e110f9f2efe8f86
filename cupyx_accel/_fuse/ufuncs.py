"""NumPy's ufuncs on traced arrays: their dtypes, and the loops that are special."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from cupyx_accel._dispatch.operands import TracedArray, scalar_type
from cupyx_accel._fuse.errors import cannot_follow
from cupyx_accel._fuse.numbers import Number
from cupyx_accel._fuse.trace import Trace
from cupyx_accel._model import dtypes
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.expressions import Constant, Expression, node
from cupyx_accel._ops import elementwise
from cupyx_accel._ops.elementwise import apply

_COMPARISONS = (np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal)
_ROUNDINGS = (np.floor, np.ceil, np.trunc, np.rint)
_QUICK_POWERS = frozenset([-1, 0.5, *range(1, 17)])


def sample(value: Any) -> Any:
    """Return what promotes as the value does, for NumPy to work out a dtype or raise its error."""
    if isinstance(value, TracedArray):
        return np.ones(1, value.expression.dtype)
    return value.sample if isinstance(value, Number) else value


def expression_of(trace: Trace, value: Any, dtype: DType) -> Expression:
    if isinstance(value, TracedArray):
        return value.expression.astype(dtype)
    return trace.scalar(value, dtype)


def filled(like: Expression, value: Expression) -> Expression:
    """Return the value in a form that mentions an array, since every stage needs an input."""
    return elementwise.where(node(Constant(1), dtypes.BOOL), value, like.astype(value.dtype))


def _promotes_as(value: Any) -> DType | type:
    if isinstance(value, TracedArray):
        return value.expression.dtype
    kind = scalar_type(value)
    return kind if kind in (int, float, complex) else np.dtype(kind)


def apply_ufunc(trace: Trace, ufunc: np.ufunc, operands: Sequence[Any], dtype: Any) -> Expression:
    if ufunc.__name__ not in elementwise.UFUNCS:
        raise cannot_follow(f"the function {ufunc.__name__}")
    with np.errstate(all="ignore"):
        result = ufunc(*map(sample, operands), dtype=dtype).dtype
    signature = (*[None] * ufunc.nin, None if dtype is None else result)
    *loop, _ = ufunc.resolve_dtypes((*map(_promotes_as, operands), None), signature=signature)
    if loop[0].kind == "c" and ufunc.__name__ not in elementwise.COMPLEX_UFUNCS:
        raise cannot_follow(f"{ufunc.__name__} of complex numbers")
    if ufunc in _COMPARISONS and all(each.kind in "iu" for each in loop):
        return _compare_integers(trace, ufunc, operands, loop)

    if ufunc is np.power and type(operands[1]) in (int, float) and operands[1] in _QUICK_POWERS:
        return _quick_power(expression_of(trace, operands[0], loop[0]), operands[1])

    arguments = [expression_of(trace, *pair) for pair in zip(operands, loop, strict=True)]
    if ufunc in _ROUNDINGS and not dtypes.is_inexact(loop[0]):
        return arguments[0]
    return apply(ufunc, *arguments, dtype=result)


def _compare_integers(
    trace: Trace, ufunc: np.ufunc, operands: Sequence[Any], loop: Sequence[DType]
) -> Expression:
    """NumPy compares integers exactly, even where no dtype holds both."""
    for place, (value, dtype) in enumerate(zip(operands, loop, strict=True)):
        if type(value) is int and not np.iinfo(dtype).min <= value <= np.iinfo(dtype).max:
            answer = node(Constant(int(ufunc(*map(sample, operands))[0])), dtypes.BOOL)
            return filled(operands[1 - place].expression, answer)
    a, b = (expression_of(trace, *pair) for pair in zip(operands, loop, strict=True))
    if a.dtype == b.dtype:
        return apply(ufunc, a, b, dtype=dtypes.BOOL)
    signed, if_negative = (a, ufunc(-1, 0)) if a.dtype.kind == "i" else (b, ufunc(0, -1))
    is_negative = apply(np.less, signed, node(Constant(0), signed.dtype), dtype=dtypes.BOOL)
    otherwise = apply(ufunc, a.astype(dtypes.UINT64), b.astype(dtypes.UINT64), dtype=dtypes.BOOL)
    return elementwise.where(is_negative, node(Constant(int(if_negative)), dtypes.BOOL), otherwise)


def _quick_power(base: Expression, exponent: float) -> Expression:
    """Return a small whole power as products, and a half as a root: `pow` takes far longer."""
    if exponent == 0.5:
        return apply(np.sqrt, base)
    if exponent == -1:
        return apply(np.reciprocal, base)
    square, factors = base.astype(dtypes.arithmetic(base.dtype)), []
    for bit in range(int(exponent).bit_length()):
        if int(exponent) >> bit & 1:
            factors.append(square)
        square = apply(np.multiply, square, square)
    return functools.reduce(functools.partial(apply, np.multiply), factors).astype(base.dtype)
