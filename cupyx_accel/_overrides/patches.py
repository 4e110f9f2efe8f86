"""The replacements that are in force, and what they took the place of."""

import contextlib
from collections.abc import Iterable
from typing import Any, NamedTuple

from cupyx_accel._overrides.names import Replacement

# In place of a value, for a name that is not there.
ABSENT: Any = object()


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


def apply(replacements: Iterable[Replacement]) -> None:
    for owner, name, value in replacements:
        # A function's code and defaults are not in its `__dict__`.
        is_slot = name in ("__code__", "__kwdefaults__")
        original = getattr(owner, name) if is_slot else vars(owner).get(name, ABSENT)
        in_force.append(Patch(owner, name, original, value))
        setattr(owner, name, value)


def undo_all() -> None:
    while in_force:
        owner, name, original, _ = in_force.pop()
        assign(owner, name, original)
