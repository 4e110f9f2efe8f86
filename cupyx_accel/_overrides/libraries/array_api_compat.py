"""array-api-compat, which copies CuPy's names when it is imported."""

import sys
from types import ModuleType

from cupyx_accel._overrides import patches
from cupyx_accel._overrides.names import Replacement


def _follow(module: ModuleType, source: ModuleType) -> list[Replacement]:
    """Return our replacements for the names that `module` took from `source` and still has."""
    found = []
    for owner, name, original, value in patches.in_force:
        if owner is not source:
            continue
        if vars(module).get(name) is value:
            _forget(module, name, original)
        if vars(module).get(name, patches.ABSENT) is original:
            found.append(Replacement(module, name, value))
    return found


def _forget(module: ModuleType, name: str, original: object) -> None:
    """Reset a name as if it was imported with the overrides off, as `uninstall` must leave it."""
    patches.assign(module, name, original)
    if original is patches.ABSENT and name in getattr(module, "__all__", ()):
        vars(module)["__all__"] = [each for each in module.__all__ if each != name]


SEAMS: patches.Seams = {"*": lambda module: _follow(module, sys.modules["cupy"])}
LINALG_SEAMS: patches.Seams = {"*": lambda module: _follow(module, sys.modules["cupy.linalg"])}
