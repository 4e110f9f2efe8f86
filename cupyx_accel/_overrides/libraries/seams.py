"""Checking that a library's function is the one we know, and getting in front of it."""

import functools
import inspect
from collections.abc import Callable
from inspect import Parameter
from types import FunctionType
from typing import Any

from cupyx_accel._model.errors import DeclinedError
from cupyx_accel._overrides.names import Replacement
from cupyx_accel._overrides.quirks import QuirkError
from cupyx_accel._overrides.routing import left_to_original, switched_on
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._runtime.stock import stock_cupy_is_wanted

Function = Callable[..., Any]


class SeamError(Exception):
    """A library is not as we expect, so its module is left alone."""


def require(owner: Any, *names: str) -> Any:
    """Return the first of these attributes. Raises `SeamError` unless all are there."""
    for name in names:
        if not hasattr(owner, name):
            raise SeamError(f"{owner.__name__} has no {name}")
    return getattr(owner, names[0])


def _parameters(function: Function) -> list[tuple[str, Any]]:
    return [(each.name, each.kind) for each in inspect.signature(function).parameters.values()]


def _fits(function: Function, like: Function) -> bool:
    """Return whether they have the same parameters, but for keywords that `like`'s `**` gets."""
    found, known = _parameters(function), _parameters(like)
    if any(kind is Parameter.VAR_KEYWORD for _, kind in known):
        found = [each for each in found if each in known or each[1] is not Parameter.KEYWORD_ONLY]
    return found == known


def _find(owner: Any, name: str, like: Function) -> Any:
    found = require(owner, name)
    if not (inspect.isfunction(found) and _fits(found, like)):
        raise SeamError(f"{owner.__name__}.{name} has another signature")
    return found


def on_gpu(value: Any) -> bool:
    """Subclasses of CuPy's array keep their own behaviour."""
    return type(value) is gpu().cupy.ndarray


def check_no_options(options: Any) -> None:
    if options:
        raise QuirkError(f"it has the option {', '.join(options)}")


def _diverted(title: str, attempt: Function, original: Function) -> Function:
    @functools.wraps(original)
    def override(*args: Any, **kwargs: Any) -> Any:
        if stock_cupy_is_wanted() or not switched_on.is_set():
            return original(*args, **kwargs)
        try:
            result = attempt(*args, **kwargs)
        except QuirkError as quirk:
            reason = str(quirk)
        except DeclinedError:
            reason = "no accelerator takes it"
        else:
            return original(*args, **kwargs) if result is NotImplemented else result
        with left_to_original(title, reason):
            return original(*args, **kwargs)

    return override


def divert_method(owner: type, name: str, title: str, attempt: Function) -> Replacement:
    """Give each call to `attempt` first, which must have the method's parameters.

    It returns `NotImplemented` for data that is not CuPy's, and raises `QuirkError` for a call that
    it leaves to the library. The report then shows that call as `title`.
    """
    return Replacement(owner, name, _diverted(title, attempt, _find(owner, name, attempt)))


def divert_function(module: Any, name: str, title: str, attempt: Function) -> list[Replacement]:
    """As `divert_method`, for a module's function."""
    return in_place(module, name, attempt, functools.partial(_diverted, title, attempt))


def _forward(*args: Any, _override: Any, **kwargs: Any) -> Any:
    return _override(*args, **kwargs)


def in_place(
    module: Any, name: str, like: Function, override_of: Callable[[Function], Function]
) -> list[Replacement]:
    """Return what makes the function itself call its override, which is built around a copy of it.

    Libraries and programs import these functions by name, and Dask pickles them. Changing the code
    rather than the name reaches all of those, whenever they took it.
    """
    function = _find(module, name, like)
    if function.__closure__:
        raise SeamError(f"{module.__name__}.{name} is wrapped")
    copy = FunctionType(function.__code__, function.__globals__, name, function.__defaults__)
    copy.__kwdefaults__, copy.__annotations__ = function.__kwdefaults__, function.__annotations__
    override = override_of(copy)
    changes = {
        **vars(override),  # with `__wrapped__`, which keeps the signature
        # Before the code, so that a call from another thread works at every step.
        "__kwdefaults__": {**(function.__kwdefaults__ or {}), "_override": override},
        "__code__": _forward.__code__,
    }
    return [Replacement(function, *change) for change in changes.items()]
