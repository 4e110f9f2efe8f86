"""`where` and `clip`, which CuPy runs through ufuncs that have no public name."""

from collections.abc import Callable
from typing import Any

from cupyx_accel._model import dtypes
from cupyx_accel._overrides.elementwise import seams
from cupyx_accel._overrides.elementwise.probes import probe
from cupyx_accel._overrides.routing import switched_on
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._statements import roles
from cupyx_accel._statements.stores import apply_into
from cupyx_accel._statements.temporaries import Temporary, apply, real
from cupyx_accel._statements.terms import is_supported, stock_ufunc, ufunc_call

_Function = Callable[..., Any]


def _nonzero(condition: Any) -> Any:
    """Call `nonzero`. If other code has replaced that method, it must not see a temporary."""
    method = gpu().cupy.ndarray.nonzero
    return method(condition if id(method) in roles.ROLES else real(condition))


def _where(cupy: Any, original: _Function) -> _Function:
    operation, ndarray = ufunc_call(stock_ufunc(cupy, "_sorting.search._where_ufunc")), cupy.ndarray

    def where(condition: Any, x: Any = None, y: Any = None) -> Any:
        is_array = type(condition) is ndarray or type(condition) is Temporary
        if is_array and x is not None and y is not None and switched_on.is_set():
            if condition.dtype != dtypes.BOOL:
                condition = real(condition).astype(dtypes.BOOL)
            if (result := apply(operation, (condition, x, y))) is not NotImplemented:
                return result
        if is_array and x is y is None:
            return _nonzero(condition)
        return original(real(condition), real(x), real(y))

    return where


def _clip(is_method: bool, cupy: Any, original: _Function) -> _Function:
    operation, ndarray = ufunc_call(stock_ufunc(cupy, "_core._routines_math.clip")), cupy.ndarray

    def bind(x: Any, min: Any = None, max: Any = None, out: Any = None) -> tuple[Any, Any]:
        """Return the operands and `out`. CuPy fills in missing bounds with the dtype's limits."""
        if min is None or max is None:
            found = is_supported(x.dtype) and probe(ndarray, ndarray.__base__.clip, x.dtype)
            lowest, highest = found[1] if found else (None, None)
            min, max = lowest if min is None else min, highest if max is None else max
        return (x, min, max), out

    def clip(*args: Any, **kwargs: Any) -> Any:
        result, names = NotImplemented, ("min", "max", "out")[len(args) - 1 :]
        # `cupy.clip` has other keywords than the method, to which it passes its arguments on.
        fits = (
            len(args) <= 4 and kwargs.keys() <= {*names}
            if is_method
            else len(args) == 3 and not kwargs
        )
        if fits and args and type(args[0]) in (ndarray, Temporary) and switched_on.is_set():
            given, out = bind(*args, **kwargs)
            if out is None:
                result = apply(operation, given)
            elif type(out) is ndarray:
                result = apply_into(operation, given, out)
        return original(*map(real, args), **kwargs) if result is NotImplemented else result

    return clip


_CLIP = roles.elementwise(3, has_options=True)
SEAMS = {
    "where": seams.function("where", _where, roles.elementwise(3)._replace(alone=roles.NONZERO)),
    "clip": seams.function("clip", lambda *given: _clip(False, *given), _CLIP),
    "ndarray.clip": seams.method("clip", lambda *given: _clip(True, *given), _CLIP),
}
