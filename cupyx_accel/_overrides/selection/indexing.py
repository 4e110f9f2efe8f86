"""`x[key]` and stores to it. Every index comes through here, so the usual ones must be quick."""

import operator
from collections.abc import Callable
from types import EllipsisType
from typing import Any

from cupyx_accel._dispatch.tally import timing_original
from cupyx_accel._model import dtypes
from cupyx_accel._model.warn import call_from_callers_line
from cupyx_accel._ops.elementwise import ARITHMETIC_OPERATORS
from cupyx_accel._overrides.attempts import attempt
from cupyx_accel._overrides.elementwise import seams
from cupyx_accel._overrides.elementwise.copies import BASIC_INDICES, store_into_view
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._statements import masks, roles
from cupyx_accel._statements.proofs import MASKED_UPDATE
from cupyx_accel._statements.sites import link_of_caller
from cupyx_accel._statements.temporaries import Temporary, real

_Method = Callable[..., Any]
_SELECTION = "an index by a mask"


class _Update:
    """Stands for `x[mask]` in `x[mask] += number`, and notes the operation for the store."""

    __slots__ = ("name", "number")
    name: str
    number: Any


def _noting(name: str) -> _Method:
    def method(update: _Update, number: Any) -> _Update:
        update.name, update.number = name, number
        return update

    return method


for _name in ARITHMETIC_OPERATORS:
    setattr(_Update, f"__i{_name}__", _noting(_name))


def _located(x: Any, key: Any) -> tuple[Any, Any, int] | None:
    """Return a view, the key's one mask, and the number of the view's axes before the mask's.

    Return None for any other kind of key, or if `x` is not a plain array.
    """
    ndarray = gpu().cupy.ndarray
    if type(x) is not ndarray:
        return None
    if type(key) is not tuple:
        return (x, key, 0) if key.dtype == dtypes.BOOL else None
    kinds = [*map(type, key)]
    place = kinds.index(ndarray)
    mask, before, after = key[place], kinds[:place], kinds[place + 1 :]
    if mask.dtype != dtypes.BOOL or not BASIC_INDICES.issuperset(before + after):
        return None
    # An integer that stands apart from the mask would bring the chosen axis to the front.
    advanced = [k for k, kind in enumerate(kinds) if kind is int or kind is ndarray]
    if advanced[-1] - advanced[0] >= len(advanced):
        return None
    view = x[(*key[:place], *[slice(None)] * mask.ndim, *key[place + 1 :])]
    if EllipsisType in before:
        return view, mask, view.ndim - mask.ndim - len(after) + after.count(int)
    return view, mask, place - before.count(int)


def _getitem(cupy: Any, original: _Method) -> _Method:
    ndarray = cupy.ndarray

    def getitem(x: Any, key: Any) -> Any:
        if (kind := type(key)) is tuple:
            for each in key:
                if type(each) is ndarray:
                    break
            else:
                return original(x, key)
        elif kind is not ndarray and kind is not Temporary:
            return original(x, key)
        if (located := _located(x, key)) is None:
            return original(x, real(key))
        if link_of_caller(2) is MASKED_UPDATE:
            return _Update()
        result = attempt(_SELECTION, masks.select, _SELECTION, *located)
        if result is not NotImplemented:
            return result
        with timing_original():
            return original(x, real(key))

    return getitem


def _setitem(cupy: Any, original: _Method) -> _Method:
    ndarray, store_plainly = cupy.ndarray, store_into_view(cupy, original)

    def update(x: Any, key: Any, located: Any, name: str, number: Any) -> None:
        ufunc = ARITHMETIC_OPERATORS[name]
        if attempt(masks.STORE, masks.update, *located, ufunc, number) is NotImplemented:
            key = real(key)
            x[key] = call_from_callers_line(getattr(operator, f"i{name}"), x[key], number)

    def setitem(x: Any, key: Any, value: Any) -> Any:
        kinds = [*map(type, key)] if type(key) is tuple else [type(key)]
        if BASIC_INDICES.issuperset(kinds):
            return store_plainly(x, key, value)
        if type(value) is Temporary:
            value = value.computed()
        if (ndarray in kinds or Temporary in kinds) and (located := _located(x, key)):
            if type(value) is _Update:
                return update(x, key, located, value.name, value.number)
            if attempt(masks.STORE, masks.store, *located, value) is not NotImplemented:
                return None
            with timing_original():
                return call_from_callers_line(original, x, real(key), value)
        return original(x, key.computed() if type(key) is Temporary else key, value)

    return setitem


SEAMS = {
    "ndarray.__getitem__": seams.method("__getitem__", _getitem, roles.INDEX),
    "ndarray.__setitem__": seams.method("__setitem__", _setitem, roles.WRITE),
}
