"""Python's operators and conversions for stand-ins, and the short cuts of steps that are known.

Those short cuts are most of what recording costs, so they are written out.
"""

import copy
import operator
from collections.abc import Callable, Iterator
from threading import get_ident
from typing import Any
from weakref import ref

import numpy as np

from cupyx_accel._fuse.stand_in import StandIn
from cupyx_accel._fuse.ufuncs import of_ufunc
from cupyx_accel._fuse.values import memo, number
from cupyx_accel._ops.elementwise import (
    ARITHMETIC_OPERATORS,
    BINARY_OPERATORS,
    UFUNCS,
    UNARY_OPERATORS,
)

_CONVERSIONS = (
    bool, bytes, int, float, complex, round, repr, str, format, operator.index, operator.contains,
    copy.copy,
)  # fmt: skip

_new = object.__new__


def _step(ufunc: np.ufunc, function: Any, *operands: Any) -> Any:
    """Record it, or else give the real arrays to `function`, if there is one."""
    first = next(each for each in operands if type(each) is StandIn)
    result = first._recording.apply((of_ufunc, ufunc, None), *operands)
    if result is NotImplemented and function is not None:
        return first._read(ufunc.__name__, function, *operands)
    return result


def _unary(ufunc: np.ufunc, function: Any = None) -> Callable[..., Any]:
    def method(self: StandIn) -> Any:
        recording = self._recording
        if recording.thread == get_ident():
            value = memo.get((of_ufunc, ufunc, None, self._value or recording.value_of(self)))
            if value is not None and value.is_ordinary:
                return StandIn(recording, value)
        return _step(ufunc, function, self)

    return method


def _binary(
    ufunc: np.ufunc, function: Any = None, is_reflected: bool = False
) -> Callable[..., Any]:
    def method(self: StandIn, other: Any) -> Any:
        recording, kind = self._recording, type(other)
        if recording.thread == get_ident():
            a, b = self._value or recording.value_of(self), None
            if kind is StandIn:
                if other._recording is recording:
                    b = other._value or recording.value_of(other)
            elif kind is float:
                b = memo.get((len(recording.slots), float))
            elif kind is int:
                b = number(len(recording.slots), other)
            if is_reflected:
                a, b = b, a
            if (value := memo.get((of_ufunc, ufunc, None, a, b))) and value.is_ordinary:
                if kind is not StandIn:
                    recording.slots.append(other)
                new = _new(StandIn)
                new._recording, new._value = recording, value
                new._array = new._root = None
                recording.handles.append(ref(new))
                return new
        return _step(ufunc, function, *(other, self) if is_reflected else (self, other))

    return method


def _short_cut(ufunc: np.ufunc) -> Callable[..., Any]:
    """Return what records a call with no options, or gives NotImplemented."""
    if ufunc.nin == 1:
        return _unary(ufunc)
    plain, reflected = _binary(ufunc), _binary(ufunc, is_reflected=True)
    return lambda a, b: plain(a, b) if type(a) is StandIn else reflected(b, a)


_square = _unary(np.square, lambda array: array**2)


def _power(self: StandIn, exponent: Any) -> Any:
    """NumPy's operator squares for a 2, which gives bool another dtype than `power` does."""
    if type(exponent) is int and exponent == 2 and self.ndim:
        return _square(self)
    result = self._ufunc(np.power, self, exponent)
    return self._read("**", operator.pow, self, exponent) if result is NotImplemented else result


def _in_place(ufunc: np.ufunc, name: str) -> Callable[..., Any]:
    def method(self: StandIn, other: Any) -> Any:
        result = self._ufunc(ufunc, self, other, out=self)
        # For Dask's arrays, Python goes on to the plain operator.
        if result is NotImplemented and hasattr(self._real_class(), name):
            return self._real(ufunc.__name__, getattr(operator, name), self, other)
        return result

    return method


def _reading(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, *others: self._read(name, function, self, *others)


def _methods() -> Iterator[tuple[str, Callable[..., Any]]]:
    for name, own in BINARY_OPERATORS.items():
        ufunc, function = getattr(np, own), getattr(operator, f"__{name}__")
        yield name, _power if name == "pow" else _binary(ufunc, function)
        if name in ARITHMETIC_OPERATORS:
            yield f"r{name}", _binary(ufunc, function, is_reflected=True)
            yield f"i{name}", _in_place(ufunc, f"__i{name}__")
    for name, own in UNARY_OPERATORS.items():
        yield name, _unary(getattr(np, own), getattr(operator, name))
    for function in _CONVERSIONS:
        yield function.__name__, _reading(function.__name__, function)
    yield "deepcopy", lambda self, copies: copy.copy(self)
    yield "matmul", _reading("@", operator.matmul)
    yield "rmatmul", lambda self, other: self._read("@", operator.matmul, other, self)
    yield "imatmul", lambda self, other: self._real("@=", operator.imatmul, self, other)
    yield "divmod", lambda self, other: (self // other, self % other)
    yield "rdivmod", lambda self, other: (other // self, other % self)


def register() -> None:
    for name, method in _methods():
        setattr(StandIn, f"__{name}__", method)
    ufuncs = {getattr(np, name) for name in UFUNCS if hasattr(np, name)} - {np.power}
    StandIn._short_cuts.update({ufunc: _short_cut(ufunc) for ufunc in ufuncs})
