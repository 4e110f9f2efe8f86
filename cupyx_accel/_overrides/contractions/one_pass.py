"""Functions that CuPy spreads over several statements. Written as one, each reads its data once."""

from collections.abc import Callable
from typing import Any

from cupyx_accel._overrides.elementwise import seams, ufuncs
from cupyx_accel._overrides.names import Replacement
from cupyx_accel._overrides.patches import require
from cupyx_accel._statements import roles

_Function = Callable[..., Any]


def _trapezoid(cupy: Any, original: _Function) -> _Function:
    def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: Any = -1) -> Any:
        is_plain = type(y) is cupy.ndarray and (x is None or type(x) is cupy.ndarray)
        if not (is_plain and type(axis) is int and -y.ndim <= axis < y.ndim):
            return original(y, x, dx, axis)
        after = (slice(None),) * (y.ndim - 1 - axis % y.ndim)
        if x is not None:
            dx = (
                cupy.diff(x).reshape(-1, *[1] * len(after))
                if x.ndim == 1
                else cupy.diff(x, axis=axis)
            )
        later, earlier = y[(..., slice(1, None), *after)], y[(..., slice(-1), *after)]
        return (dx * (later + earlier) * 0.5).sum(axis)

    return trapezoid


def _allclose(cupy: Any, original: _Function) -> _Function:
    comparison = cupy._logic.comparison
    for name in "_is_close", "_is_close_complex":
        require(comparison, name)

    def allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: Any = False) -> Any:
        a, b = cupy.asanyarray(a), cupy.asanyarray(b)
        is_complex = "c" in (a.dtype.kind, b.dtype.kind)
        is_close = comparison._is_close_complex if is_complex else comparison._is_close
        return is_close(a, b, rtol, atol, equal_nan).all()

    return allclose


def _array_equal(cupy: Any, original: _Function) -> _Function:
    def array_equal(a1: Any, a2: Any, equal_nan: Any = False) -> Any:
        if equal_nan and type(a1) is type(a2) is cupy.ndarray and a1.shape == a2.shape:
            return ((a1 == a2) | ((a1 != a1) & (a2 != a2))).all()
        return original(a1, a2, equal_nan)

    return array_equal


def _isclose(cupy: Any) -> list[Replacement]:
    twins = ufuncs.replacements(require(cupy, "_logic.comparison"))
    return [each for each in twins if each.name.startswith("_is_close")]


SEAMS = {
    "trapezoid": seams.function("trapezoid", _trapezoid, roles.Role(2)),
    "isclose": _isclose,
    "allclose": seams.function("allclose", _allclose),
    "array_equal": seams.function("array_equal", _array_equal),
}
