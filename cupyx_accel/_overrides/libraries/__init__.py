"""Libraries that decide on paths which no override of CuPy's names can catch.

A seam is the function in which a library decides. Each module here patches the seams of one module
of a library, and imports that library only once it is called from there.
"""

from collections.abc import Callable
from types import ModuleType
from typing import TypeAlias

from cupyx_accel._overrides.libraries import array_api_compat, scipy_special
from cupyx_accel._overrides.libraries.xarray import weighted
from cupyx_accel._overrides.names import Replacement
from cupyx_accel._overrides.replacements import compositions, special_functions

# Raises `SeamError` if the module is not as it expects.
Patcher: TypeAlias = Callable[[ModuleType], list[Replacement]]

# By package, and then by the module that holds the seams.
LIBRARIES: dict[str, dict[str, Patcher]] = {
    "xarray": {
        "xarray.computation.weighted": weighted.patch,
    },
    "scipy": {"scipy.special._logsumexp": scipy_special.patch},
    "cupyx": {
        "cupyx.scipy.special": special_functions,
        "cupyx.scipy.stats": compositions,
    },
    "array_api_compat": {
        "array_api_compat.cupy": array_api_compat.patch,
        "array_api_compat.cupy.linalg": array_api_compat.patch_linalg,
    },
}
_PATCHERS = {name: patch for modules in LIBRARIES.values() for name, patch in modules.items()}


def _own_name(name: str) -> str:
    """SciPy, scikit-learn and others each hold a copy of array-api-compat."""
    return name[name.find(".array_api_compat.") + 1 :]


def has_seam(name: str) -> bool:
    return _own_name(name) in _PATCHERS


def patcher_of(name: str) -> Patcher:
    return _PATCHERS[_own_name(name)]
