"""Libraries that decide on paths which no override of CuPy's names can catch.

A seam is the function in which a library decides. Each module here patches the seams of one module
of a library, and imports that library only once it is called from there.
"""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import TypeAlias

from cupyx_accel._overrides.libraries import (
    array_api_compat,
    cupyx_scipy,
    flox,
    ndimage,
    scipy_special,
    sklearn,
)
from cupyx_accel._overrides.libraries.xarray import arrays, groupby, rolling, rolling_exp, weighted
from cupyx_accel._overrides.names import Replacement

# Raises `SeamError` if the module is not as it expects.
Patcher: TypeAlias = Callable[[ModuleType], list[Replacement]]

# By package, and then by the module that holds the seams.
LIBRARIES: dict[str, dict[str, Patcher]] = {
    "xarray": {
        "xarray.core.duck_array_ops": arrays.patch,
        "xarray.computation.nanops": arrays.patch_nanops,
        "xarray.core.groupby": groupby.patch,
        "xarray.computation.rolling": rolling.patch,
        "xarray.computation.rolling_exp": rolling_exp.patch,
        "xarray.computation.weighted": weighted.patch,
    },
    "flox": {"flox.core": flox.patch},
    "scipy": {"scipy.special._logsumexp": scipy_special.patch},
    "sklearn": {
        "sklearn.utils._array_api": sklearn.patch,
        "sklearn.utils.extmath": sklearn.patch_extmath,
    },
    "cupyx": {
        "cupyx.scipy.special": cupyx_scipy.patch_special,
        "cupyx.scipy.stats": cupyx_scipy.patch_stats,
        "cupyx.scipy.ndimage._measurements": ndimage.patch,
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


def missing_modules() -> Iterator[str]:
    """Yield the modules with seams that an imported library lacks, without importing any."""
    for package, names in LIBRARIES.items():
        folders = getattr(sys.modules.get(package), "__path__", ())
        for name in names.keys() - sys.modules.keys() if folders else ():
            paths = [Path(folder, *name.split(".")[1:]) for folder in folders]
            if not any(path.is_dir() or path.with_suffix(".py").exists() for path in paths):
                yield name
