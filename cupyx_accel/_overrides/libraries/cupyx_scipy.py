"""The functions of `cupyx.scipy` that have overrides. Importing that would import SciPy."""

from types import ModuleType

from cupyx_accel._overrides.libraries.seams import require
from cupyx_accel._overrides.names import Replacement
from cupyx_accel._overrides.replacements import compositions, special_functions


def patch_special(module: ModuleType) -> list[Replacement]:
    require(module, "logsumexp", "softmax", "log_softmax")
    return special_functions(module)


def patch_stats(module: ModuleType) -> list[Replacement]:
    require(module, "zscore")
    return compositions(module)
