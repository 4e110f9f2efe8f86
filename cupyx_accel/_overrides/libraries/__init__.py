"""Libraries that decide on paths which no override of CuPy's names can catch.

A seam is the function in which a library decides. Each module here has the seams of one module
of a library, and imports that library only once it is called from there.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

from cupyx_accel._overrides.libraries import (
    array_api_compat,
    cupyx_scipy,
    flox,
    ndimage,
    scipy_special,
    sklearn,
    sparse,
)
from cupyx_accel._overrides.libraries.xarray import arrays, groupby, rolling, rolling_exp, weighted
from cupyx_accel._overrides.patches import Seams

# The seams are listed by package, and then by the module that holds them.
LIBRARIES: dict[str, dict[str, Seams]] = {
    "xarray": {
        "xarray.core.duck_array_ops": arrays.SEAMS,
        "xarray.computation.nanops": arrays.NANOPS_SEAMS,
        "xarray.core.groupby": groupby.SEAMS,
        "xarray.computation.rolling": rolling.SEAMS,
        "xarray.computation.rolling_exp": rolling_exp.SEAMS,
        "xarray.computation.weighted": weighted.SEAMS,
    },
    "flox": {"flox.core": flox.SEAMS},
    "scipy": {"scipy.special._logsumexp": scipy_special.SEAMS},
    "sklearn": {
        "sklearn.utils._array_api": sklearn.SEAMS,
        "sklearn.utils.extmath": sklearn.EXTMATH_SEAMS,
    },
    "cupyx": {
        "cupyx.scipy.special": cupyx_scipy.SPECIAL_SEAMS,
        "cupyx.scipy.stats": cupyx_scipy.STATS_SEAMS,
        "cupyx.scipy.ndimage._measurements": ndimage.SEAMS,
        "cupyx.scipy.sparse._compressed": sparse.SEAMS,
    },
    "array_api_compat": {
        "array_api_compat.cupy": array_api_compat.SEAMS,
        "array_api_compat.cupy.linalg": array_api_compat.LINALG_SEAMS,
    },
}
_SEAMS = {name: seams for modules in LIBRARIES.values() for name, seams in modules.items()}


def _own_name(name: str) -> str:
    """Strip the prefix from a copy of array-api-compat, such as SciPy's or scikit-learn's."""
    return name[name.find(".array_api_compat.") + 1 :]


def has_seam(name: str) -> bool:
    return _own_name(name) in _SEAMS


def seams_of(name: str) -> Seams:
    return _SEAMS[_own_name(name)]


def missing_modules() -> Iterator[str]:
    """Yield the modules with seams that an imported library lacks, without importing any."""
    for package, names in LIBRARIES.items():
        folders = getattr(sys.modules.get(package), "__path__", ())
        for name in names.keys() - sys.modules.keys() if folders else ():
            paths = [Path(folder, *name.split(".")[1:]) for folder in folders]
            if not any(path.is_dir() or path.with_suffix(".py").exists() for path in paths):
                yield name
