"""The replacements that are in force, what they took the place of, and those that did not fit."""

import contextlib
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any, NamedTuple, TypeAlias

from cupyx_accel._overrides.names import Replacement

# This stands for the value of a name that does not exist.
ABSENT: Any = object()

# Seams are listed by their names in a module. Each is patched as a whole or not at all.
Seams: TypeAlias = Mapping[str, Callable[[ModuleType], list[Replacement]]]


class SeamError(Exception):
    """A library is not as we expect."""


def require(owner: Any, path: str) -> Any:
    """Return the attribute with this dotted name, or raise `SeamError`."""
    for name in path.split("."):
        if not hasattr(owner, name):
            raise SeamError(f"{getattr(owner, '__name__', owner)} has no {name}")
        owner = getattr(owner, name)
    return owner


class Patch(NamedTuple):
    owner: Any
    name: str
    original: Any
    value: Any


def assign(owner: Any, name: str, value: Any) -> None:
    if value is ABSENT:
        with contextlib.suppress(AttributeError):
            delattr(owner, name)
    else:
        setattr(owner, name, value)


in_force: list[Patch] = []
# This maps the full name of each seam that was left alone to the reason.
unpatched: dict[str, str] = {}


def apply(module: ModuleType, seams: Seams) -> None:
    """Patch each seam, and note failures. The caller may only be importing, so nothing raises."""
    for name, replacements_of in seams.items():
        path, earlier = f"{module.__name__}.{name}", len(in_force)
        try:
            for each in replacements_of(module):
                _replace(*each)
        except Exception as error:
            _undo(earlier)
            unpatched[path] = str(error) if isinstance(error, SeamError) else repr(error)
        else:
            unpatched.pop(path, None)


def _replace(owner: Any, name: str, value: Any) -> None:
    # A function's code and defaults are not in its `__dict__`.
    is_slot = name in ("__code__", "__kwdefaults__")
    original = getattr(owner, name) if is_slot else vars(owner).get(name, ABSENT)
    setattr(owner, name, value)
    in_force.append(Patch(owner, name, original, value))


def _undo(kept: int) -> None:
    while len(in_force) > kept:
        owner, name, original, _ = in_force.pop()
        assign(owner, name, original)


def undo_all() -> None:
    _undo(0)
    unpatched.clear()
