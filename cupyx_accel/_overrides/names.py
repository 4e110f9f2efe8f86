"""Putting an override under a name, so that aliases and pickles still find it."""

import functools
import pkgutil
from collections.abc import Callable
from typing import Any, NamedTuple

from cupyx_accel._api.explain import MARK
from cupyx_accel._overrides.routing import mark_of


class Replacement(NamedTuple):
    owner: Any  # a module or a class
    name: str
    value: Any


def forwarding_members(function: Callable[..., Any], path: str) -> dict[str, Any]:
    """Return the members of a class whose instance calls `function`, and pickles as `path`.

    A plain function pickles only while its name leads to it, which `uninstall` ends. This loads as
    whatever has the name then, so the process that loads it needs only CuPy.
    """
    return {
        "__call__": staticmethod(function),
        "__doc__": function.__doc__,
        "__reduce__": lambda self: (pkgutil.resolve_name, (path,)),
    }


def picklable(override: Callable[..., Any], path: str) -> Callable[..., Any]:
    forwarder: Callable[..., Any] = type("override", (), forwarding_members(override, path))()
    vars(override)[MARK] = mark_of(override)
    return functools.update_wrapper(forwarder, override)


def as_method(cupy: Any, name: str, override: Callable[..., Any]) -> Replacement:
    # Only a plain function binds to its array at no cost. Pickle finds it by these two names.
    override.__module__, override.__qualname__ = "cupy", f"ndarray.{name}"
    vars(override)[MARK] = mark_of(override)
    return Replacement(cupy.ndarray, name, override)


def under_every_name(module: Any, name: str, value: Any) -> list[Replacement]:
    """Return a replacement for each alias too: CuPy itself relies on `max is amax`."""
    original = getattr(module, name)
    aliases = (alias for alias, each in vars(module).items() if each is original)
    return [Replacement(module, alias, value) for alias in aliases]
