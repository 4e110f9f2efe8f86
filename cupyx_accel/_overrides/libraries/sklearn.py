"""scikit-learn's helpers for the array API, which build reductions from masks and temporaries."""

from typing import Any

from cupyx_accel._api.weighted import vecdot
from cupyx_accel._overrides.libraries.seams import Function, diverted, on_gpu
from cupyx_accel._overrides.patches import Seams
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
    if not (_is_ours(X) and X.ndim == 2):
        return NotImplemented
    return vecdot(X, X) if squared else gpu().cupy.sqrt(vecdot(X, X))


def _if_present(name: str, attempt: Function) -> Seams:
    """From 1.10 on scikit-learn calls CuPy's own functions, and has no such helpers."""
    patch = diverted(f"sklearn {name[1:]}", {name: attempt})[name]
    return {name: lambda module: patch(module) if hasattr(module, name) else []}


SEAMS = {
    **_if_present("_nanmin", _as_in_cupy("nanmin")),
    **_if_present("_nanmax", _as_in_cupy("nanmax")),
    **_if_present("_nanmean", _as_in_cupy("nanmean")),
    **_if_present("_nansum", _nansum),
}
EXTMATH_SEAMS = diverted("sklearn row_norms", {"row_norms": _row_norms})
