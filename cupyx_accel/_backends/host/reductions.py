"""Each reduction in NumPy calls. The axes are kept, and results are not yet rounded."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cupyx_accel._backends.host.log_sums import log_sum
from cupyx_accel._backends.host.precision import as_elements, total
from cupyx_accel._model import dtypes, formulas
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.requests import Reduction
from cupyx_accel._model.warn import warn_caller


class _Call(NamedTuple):
    request: Reduction
    given: Array
    values: Array  # cast, which may have dropped a NaN with an imaginary part
    where: Array  # True, or a mask that broadcasts to the values
    companion: Array | None

    def fold(self, ufunc: np.ufunc, dtype: Any, where: Array = None) -> Array:
        request = self.request
        initial = (
            {} if request.initial is None else {"initial": np.array(request.initial, dtype)[()]}
        )
        where = self.where if where is None else where
        return ufunc.reduce(self.values, request.axes, dtype, keepdims=True, where=where, **initial)

    def present(self) -> Array:
        return self.where & ~np.isnan(self.given) if self.request.operator.skips_nan else self.where

    def count(self, present: Array) -> Array:
        if present is True:
            return np.intp(self.request.length)
        return np.sum(np.broadcast_to(present, self.values.shape), self.request.axes, keepdims=True)


def _warn_if(condition: Array, message: str) -> None:
    if np.any(condition):
        warn_caller(message, RuntimeWarning)


def _sum(call: _Call) -> Array:
    request, dtype = call.request, dtypes.wide(call.request.element_dtype)
    result = total(call.values, request.axes, dtype, call.present())
    return result if request.initial is None else result + np.array(request.initial, dtype)


def _product(call: _Call) -> Array:
    return call.fold(np.multiply, dtypes.wide(call.request.element_dtype), call.present())


def _extreme(ufunc: np.ufunc, skipping_ufunc: np.ufunc, call: _Call) -> Array:
    dtype = dtypes.arithmetic(call.request.element_dtype)
    if not call.request.operator.skips_nan:
        with np.errstate(invalid="ignore"):
            return call.fold(ufunc, dtype)
    result = call.fold(skipping_ufunc, dtype)
    _warn_if(np.isnan(result), "All-NaN slice encountered")
    return result


_min, _max = partial(_extreme, np.minimum, np.fmin), partial(_extreme, np.maximum, np.fmax)


def _position(find: Callable[..., Array], skipping_ufunc: np.ufunc, call: _Call) -> Array:
    axes = call.request.axes
    axis = axes[0] if len(axes) == 1 else None
    if not call.request.operator.skips_nan:
        return find(call.values, axis, keepdims=True)
    best = call.fold(skipping_ufunc, call.values.dtype)
    return np.where(np.isnan(best), -1, np.argmax(call.values == best, axis, keepdims=True))


def _mean(call: _Call) -> Array:
    present = call.present()
    count = call.count(present)
    _warn_if(count == 0, "Mean of empty slice")
    dtype = dtypes.wide(call.request.element_dtype)
    return formulas.divided(total(call.values, call.request.axes, dtype, present), count)


def _variance(call: _Call) -> Array:
    request, dtype = call.request, dtypes.wide(call.request.element_dtype)
    present = call.present()
    count, centre = call.count(present), call.companion
    with np.errstate(invalid="ignore"):
        if centre is None:
            centre = formulas.divided(total(call.values, request.axes, dtype, present), count)
        deviations = np.asarray(np.subtract(call.values, centre, dtype=dtype))
        if call.companion is None and dtype == request.element_dtype:
            # With no digits to spare, the mean's own rounding would show in the variance.
            deviations -= formulas.divided(total(deviations, request.axes, dtype, present), count)
    if dtype.kind == "c":
        squares = np.asarray(deviations.real**2 + deviations.imag**2)
    else:
        squares = np.square(deviations, out=deviations)
    _warn_if(count <= request.ddof, "Degrees of freedom <= 0 for slice")
    return formulas.variance(request, total(squares, request.axes, squares.dtype, present), count)


def _log_sum(signed: bool, call: _Call) -> Any:
    exponents = call.values.astype(dtypes.wide(call.request.element_dtype), copy=False)
    with np.errstate(all="ignore"):
        result = log_sum(exponents, call.companion, call.request.axes)
        return result.level_and_sign() if signed else result.logarithm()


_FUNCTIONS: dict[str, Callable[[_Call], Any]] = {
    "sum": _sum,
    "prod": _product,
    "min": _min,
    "max": _max,
    "ptp": lambda call: np.subtract(_max(call), _min(call)),
    "minmax": lambda call: (_min(call), _max(call)),
    "argmin": partial(_position, np.argmin, np.fmin),
    "argmax": partial(_position, np.argmax, np.fmax),
    "mean": _mean,
    "var": _variance,
    "std": lambda call: np.sqrt(_variance(call)),
    "meanvar": lambda call: (_mean(call), _variance(call)),
    "any": lambda call: call.fold(np.logical_or, bool),
    "all": lambda call: call.fold(np.logical_and, bool),
    "count_nonzero": lambda call: call.count(call.values.astype(bool, copy=False)),
    "logsumexp": partial(_log_sum, False),
    "signed_logsumexp": partial(_log_sum, True),
}


def reduce_on_host(
    request: Reduction, a: Array, where: Array | None, companion: Array | None
) -> Any:
    if where is None:
        where = True if request.where is None else request.where
    if companion is None:
        companion = request.companion
    if companion is not None:
        companion = np.asarray(companion, dtypes.wide(request.element_dtype))
    call = _Call(request, a, as_elements(a, request.element_dtype), where, companion)
    return _FUNCTIONS[request.operator.name](call)
