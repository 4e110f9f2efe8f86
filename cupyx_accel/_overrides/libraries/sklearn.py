"""scikit-learn's helpers for the array API, which build reductions from masks and temporaries."""

from types import ModuleType
from typing import Any

from cupyx_accel._api.weighted import vecdot
from cupyx_accel._model import small
from cupyx_accel._overrides.libraries.seams import Function, divert_function, on_gpu
from cupyx_accel._overrides.names import Replacement
from cupyx_accel._runtime.gpu import gpu


def _is_ours(x: Any) -> bool:
    return on_gpu(x) and x.dtype.kind == "f" and x.size > 0


def _as_in_cupy(name: str) -> Function:
    def attempt(X: Any, axis: Any = None, xp: Any = None) -> Any:
        return getattr(gpu().cupy, name)(X, axis) if _is_ours(X) else NotImplemented

    return attempt


def _nansum(
    X: Any, axis: Any = None, xp: Any = None, keepdims: Any = False, dtype: Any = None
) -> Any:
    return gpu().cupy.nansum(X, axis, dtype, keepdims=keepdims) if _is_ours(X) else NotImplemented


def _row_norms(X: Any, squared: Any = False) -> Any:
    # For a small array, planning a product for its shape would cost more than it saves.
    if not (_is_ours(X) and X.ndim == 2 and X.size > small.MAX_REDUCED_SIZE):
        return NotImplemented
    return vecdot(X, X) if squared else gpu().cupy.sqrt(vecdot(X, X))


def patch(module: ModuleType) -> list[Replacement]:
    attempts = {name: _as_in_cupy(name) for name in ("nanmin", "nanmax", "nanmean")}
    if hasattr(module, "_nansum"):  # not in 1.7, the last for Python 3.10
        attempts["nansum"] = _nansum
    return [
        replacement
        for name, attempt in attempts.items()
        for replacement in divert_function(module, f"_{name}", f"sklearn {name}", attempt)
    ]


def patch_extmath(module: ModuleType) -> list[Replacement]:
    return divert_function(module, "row_norms", "sklearn row_norms", _row_norms)
