"""Putting an elementwise override in the place of a method or a function."""

import functools
from collections.abc import Callable
from typing import Any

from cupyx_accel._overrides.names import Replacement, as_method, picklable, under_every_name
from cupyx_accel._overrides.patches import SeamError, require
from cupyx_accel._statements import roles, temporaries
from cupyx_accel._statements.roles import Role
from cupyx_accel._statements.temporaries import Temporary

# A maker takes CuPy's module and the original, and returns the override.
Maker = Callable[[Any, Any], Callable[..., Any]]
Seam = Callable[[Any], list[Replacement]]


@functools.cache
def _override(make: Maker, cupy: Any, original: Any, path: str | None) -> Any:
    """Make the override only once, so that what has been learnt about it outlasts `uninstall`."""
    if not roles.is_stock(cupy, original):
        raise SeamError("other code has replaced it, and ours would bypass that")
    override = functools.wraps(original)(make(cupy, original))
    return override if path is None else picklable(override, path)


def method(name: str, make: Maker, role: Role | None = None) -> Seam:
    """Return the seam of an `ndarray` method.

    If the role gives temporaries or a tuple of indices, `Temporary` gets the method too.
    """

    def seam(cupy: Any) -> list[Replacement]:
        temporaries.prepare()
        override = _override(make, cupy, require(cupy.ndarray, name), None)
        if role is not None:
            roles.assign(override, role)
        if role is not None and (role.gives_temporaries or role.gives_tuple):
            setattr(Temporary, name, override)
        return [as_method(cupy, name, override)]

    return seam


def function(path: str, make: Maker, role: Role | None = None) -> Seam:
    def seam(cupy: Any) -> list[Replacement]:
        temporaries.prepare()
        parent, _, name = path.rpartition(".")
        module = require(cupy, parent) if parent else cupy
        override = _override(make, cupy, require(module, name), f"{module.__name__}:{name}")
        if role is not None:
            roles.assign(override, role, path)
        return under_every_name(module, name, override)

    return seam
