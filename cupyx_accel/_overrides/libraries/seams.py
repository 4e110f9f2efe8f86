"""Getting in front of a library's function, with no more knowledge of it than we use."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from inspect import Parameter
from types import FunctionType, ModuleType
from typing import Any, TypeAlias

from cupyx_accel._api.explain import MARK
from cupyx_accel._model.errors import DeclinedError
from cupyx_accel._overrides.names import Replacement
from cupyx_accel._overrides.patches import SeamError, Seams, require
from cupyx_accel._overrides.quirks import QuirkError
from cupyx_accel._overrides.routing import (
    despite,
    left_to_original,
    mark_of,
    obstacles,
    switched_on,
)
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._runtime.stock import stock_cupy_is_wanted

Function: TypeAlias = Callable[..., Any]
Arguments: TypeAlias = dict[str, Any]
# A router takes a call's positional arguments and keywords, and returns the function to call.
Router: TypeAlias = Callable[[tuple[Any, ...], Arguments], Function]


def on_gpu(value: Any) -> bool:
    """Return whether the value is a plain CuPy array. Subclasses keep their own behaviour."""
    return type(value) is gpu().cupy.ndarray


def check_no_options(options: Any) -> None:
    if options:
        raise QuirkError(f"it has the option {', '.join(options)}")


def _bare_copy(function: Any) -> FunctionType:
    """Return a copy without annotations, which Python 3.14 would evaluate if they were read."""
    copy = FunctionType(
        function.__code__, function.__globals__, function.__name__, function.__defaults__,
        function.__closure__,
    )  # fmt: skip
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


def _parameters(function: Function) -> Mapping[str, Parameter]:
    return inspect.signature(_bare_copy(inspect.unwrap(function))).parameters


def argument_reader(
    function: Function, user: Function
) -> Callable[[tuple[Any, ...], Arguments], Arguments | None]:
    """Return what turns a call of the library's function into keywords for `user`.

    The library need have only those parameters that `user` has no default for. The reader gives
    None for a call that sets a parameter which `user` does not know, or that does not bind.
    """
    theirs, ours = _parameters(function), _parameters(user)
    takes_any = any(each.kind is Parameter.VAR_KEYWORD for each in ours.values())
    required = {
        name
        for name, each in ours.items()
        if each.default is Parameter.empty and each.kind is not Parameter.VAR_KEYWORD
    }
    if lacking := required - theirs.keys():
        raise SeamError(f"it has no parameter {', '.join(sorted(lacking))}")
    places = [name for name, each in theirs.items() if each.kind < Parameter.VAR_POSITIONAL]
    defaults = {name: p.default for name, p in theirs.items() if p.default is not Parameter.empty}
    known_defaults = {name: value for name, value in defaults.items() if name in ours}

    def read(args: tuple[Any, ...], kwargs: Arguments) -> Arguments | None:
        given = dict(zip(places, args, strict=False), **kwargs)
        if len(given) < len(args) + len(kwargs):
            return None
        for name in given.keys() - ours.keys():
            if given[name] is defaults.get(name, Parameter.empty):
                del given[name]
            elif not takes_any:
                return None
        given = known_defaults | given
        return given if required <= given.keys() else None

    return read


def _attempting(title: str, attempt: Function, original: Function) -> Router:
    read = argument_reader(original, attempt)

    def route(args: tuple[Any, ...], kwargs: Arguments) -> Function:
        is_on = switched_on.is_set() and not stock_cupy_is_wanted()
        if not is_on or (arguments := read(args, kwargs)) is None:
            return original
        try:
            result = attempt(**arguments)
        except QuirkError as quirk:
            return functools.partial(leave, str(quirk))
        except DeclinedError:
            return functools.partial(leave, "no accelerator takes it")
        except obstacles() as error:
            return despite(error, title, original)
        return original if result is NotImplemented else lambda *args, **kwargs: result

    def leave(reason: str, /, *args: Any, **kwargs: Any) -> Any:
        with left_to_original(title, reason):
            return original(*args, **kwargs)

    return route


# This code has one line, so that it can pass for the first line of the function that it replaces.
_FORWARD = (lambda *args, _route, **kwargs: _route(args, kwargs)(*args, **kwargs)).__code__


def rerouted(owner: Any, name: str, router_of: Callable[[Function], Router]) -> list[Replacement]:
    """Return what makes a function or a method ask a router, which is built around the original.

    One frame then lies between the caller and the original. It counts as the library's, because
    xarray aims its warnings at the first frame that is not.
    """
    function = require(owner, name)
    if not inspect.isfunction(function):
        raise SeamError("it is no plain function")
    own = function.__code__
    code = _FORWARD.replace(
        co_filename=own.co_filename, co_firstlineno=own.co_firstlineno, co_name=own.co_name
    )
    if isinstance(owner, type):
        method = functools.update_wrapper(FunctionType(code, function.__globals__), function)
        method.__kwdefaults__ = {"_route": router_of(function)}  # type: ignore[attr-defined]
        vars(method)[MARK] = mark_of(method)
        return [Replacement(owner, name, method)]

    # Libraries and programs import these functions by name, and Dask pickles them. Changing the
    # code rather than the name reaches all of those, whenever they took it.
    if function.__closure__:
        raise SeamError("it is wrapped")
    original = functools.update_wrapper(_bare_copy(function), function, updated=())
    del original.__wrapped__
    route = router_of(original)
    changes = {
        MARK: mark_of(function),
        **vars(route),
        "__wrapped__": original,  # which keeps the signature
        # The defaults are set before the code, so that another thread's call works at every step.
        "__kwdefaults__": {**(function.__kwdefaults__ or {}), "_route": route},
        "__code__": code,
    }
    return [Replacement(function, *change) for change in changes.items()]


def diverted(title: str, attempts: Mapping[str, Function], needs: Sequence[str] = ()) -> Seams:
    """Return seams that give each call to an attempt first. The keys are dotted names in a module.

    An attempt gets its arguments by name. It returns `NotImplemented` for data that is not CuPy's,
    and raises `QuirkError` for a call that it leaves to the library, which the report then shows
    as `title`. `needs` are the other names in the module that the attempts use.
    """

    def patch(path: str, module: ModuleType) -> list[Replacement]:
        for each in needs:
            require(module, each)
        class_name, _, name = path.rpartition(".")
        owner = require(module, class_name) if class_name else module
        return rerouted(owner, name, functools.partial(_attempting, title, attempts[path]))

    return {path: functools.partial(patch, path) for path in attempts}
