"""Casts, copies, fills and stores. CuPy's `copy`, `copyto` and `full` call these in turn."""

import functools
from collections.abc import Callable
from types import EllipsisType, NoneType
from typing import Any

import numpy as np

from cupyx_accel._dispatch.priority import current_priority
from cupyx_accel._model.dtypes import DType, drops_imaginary_part
from cupyx_accel._model.warn import call_from_callers_line
from cupyx_accel._overrides.elementwise import seams, ufuncs
from cupyx_accel._overrides.names import Replacement
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._statements import roles
from cupyx_accel._statements.launching import is_worth_copying
from cupyx_accel._statements.stores import apply_into
from cupyx_accel._statements.temporaries import Temporary, apply, real
from cupyx_accel._statements.terms import (
    NUMBER_TYPES,
    Operation,
    copying_ufunc,
    is_supported,
)

_ORDERS = "K", "C", "F", "A"
BASIC_INDICES = frozenset([int, slice, EllipsisType, NoneType])

_Method = Callable[..., Any]


def _astype(cupy: Any, original: _Method) -> _Method:
    ndarray = cupy.ndarray

    @functools.lru_cache(maxsize=256, typed=True)
    def cast(dtype: DType, order: str) -> Operation:
        # A `partial` adds no Python frame, so CuPy's warnings do not name a line of ours.
        stock = functools.partial(original, dtype=dtype, order=order)
        return Operation("astype", copying_ufunc(cupy), stock, result=dtype, order=order)

    def astype(
        x: Any,
        dtype: Any,
        order: Any = "K",
        casting: Any = None,
        subok: Any = None,
        copy: Any = True,
    ) -> Any:
        if copy is False and type(x) is ndarray and dtype is x.dtype and order == "K":
            return original(x, dtype, order, casting, subok, copy)  # as CuPy's products call it
        if type(x) is Temporary and (x.term.operation.order != "C" or order == "F"):
            x = x.computed()  # the result's order then depends on more than the shape
        if casting is subok is None and type(order) is str and order in _ORDERS:
            kind, wanted = type(x), np.dtype(dtype)
            is_new = kind is ndarray and (copy is True or (copy is False and wanted != x.dtype))
            if (is_new or kind is Temporary) and wanted.metadata is None:
                result = apply(cast(wanted, order if is_new else "C"), (x,))
                if result is not NotImplemented:
                    return result
        return original(real(x), dtype, order, casting, subok, copy)

    return astype


def _ascontiguousarray(cupy: Any, original: _Method) -> _Method:
    def ascontiguousarray(a: Any, dtype: Any = None) -> Any:
        if type(a) is cupy.ndarray and a.size > 1 and not (a._c_contiguous and dtype is None):
            wanted = a.dtype if dtype is None else np.dtype(dtype)
            if is_supported(wanted) and not (a._c_contiguous and wanted == a.dtype):
                return a.astype(wanted, "C")
        return original(a, dtype)

    return ascontiguousarray


def _fill(cupy: Any, original: _Method) -> _Method:
    ndarray = cupy.ndarray
    operation = Operation(
        "fill", copying_ufunc(cupy), lambda value, out: original(out, value) or out
    )

    def fill(x: Any, value: Any) -> None:
        # CuPy sets zeros in a whole block by memset, which also makes -0.0 positive.
        is_number = type(x) is ndarray and is_worth_copying(x) and type(value) in NUMBER_TYPES
        if is_number and (value != 0 or not x._c_contiguous) and is_supported(x.dtype):
            value = np.asarray(value, x.dtype)[()]
            if value != 0 or not x._c_contiguous:
                number = bool(value) if type(value) is np.bool_ else value
                if apply_into(operation, (number,), x) is not NotImplemented:
                    return
        original(x, value)

    return fill


def store_into_view(cupy: Any, original: _Method) -> _Method:
    """Return `__setitem__` for a key of basic indices."""
    ndarray, view_of = cupy.ndarray, cupy.ndarray.__base__.__getitem__
    meet = gpu().may_share_bounds
    operation = Operation(
        "a store", copying_ufunc(cupy), lambda value, out: original(out, ..., value) or out
    )

    def setitem(x: Any, key: Any, value: Any) -> Any:
        kind = type(value)
        if not (
            type(x) is ndarray
            and (kind is Temporary or (kind is ndarray and is_worth_copying(x)))
            and current_priority().takes_maps
        ):
            return original(x, key, value.computed() if kind is Temporary else value)
        target = view_of(x, key)
        # As in CuPy, the store that ends `x[i] += y` does nothing. A contiguous block that overlaps
        # its target is left to CuPy's memcpy.
        if kind is ndarray and value.shape == target.shape and value.strides == target.strides:
            if value.data.ptr == target.data.ptr:
                return None
            if target._c_contiguous and value.dtype == target.dtype and meet(value, target):
                return original(x, key, value)
        if drops_imaginary_part(value.dtype, x.dtype):
            call_from_callers_line(original, x, key, real(value))
        elif apply_into(operation, (value,), target) is NotImplemented:
            original(x, key, real(value))
        return None

    return setitem


def _copyto(cupy: Any) -> list[Replacement]:
    return [each for each in ufuncs.replacements(cupy._core) if each.name == "elementwise_copy"]


SEAMS = {
    "ndarray.astype": seams.method("astype", _astype, roles.elementwise(1, has_options=True)),
    "ndarray.fill": seams.method("fill", _fill),
    "ascontiguousarray": seams.function("_core.ascontiguousarray", _ascontiguousarray),
    "copyto": _copyto,
}
