"""The operators that reductions and scans share, each with its dtype rule."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from cupyx_accel._model import dtypes
from cupyx_accel._model.dtypes import DType


class Typing(NamedTuple):
    element: DType  # each element is cast to this before it is used
    results: tuple[DType, ...]


# From the dtype of the input, the `dtype` argument and the dtype of `out`.
DTypeRule = Callable[[DType, DType | None, DType | None], Typing]


def _chosen(default: DType, requested: DType | None, out: DType | None) -> Typing:
    """NumPy's precedence: `dtype`, else the promotion with `out`, else the default."""
    if requested is None:
        requested = default if out is None else dtypes.promote(default, out)
    return Typing(requested, (requested,))


def _widen_integers(given: DType, requested: DType | None, out: DType | None) -> Typing:
    if out is None and not dtypes.is_inexact(given):
        given = dtypes.UINT64 if given.kind == "u" else dtypes.INT64
    return _chosen(given, requested, out)


def _average(given: DType, requested: DType | None, out: DType | None) -> Typing:
    return _chosen(dtypes.inexact(given), requested, out)


def _spread(given: DType, requested: DType | None, out: DType | None) -> Typing:
    # Narrowing the elements first would destroy the differences that a variance is made of.
    element = dtypes.inexact(given)
    wanted = out if requested is None else requested
    if wanted is not None and dtypes.is_inexact(wanted):
        element = dtypes.promote(element, dtypes.real_part(wanted))
    return Typing(element, (dtypes.real_part(element) if requested is None else requested,))


def _average_and_spread(given: DType, requested: DType | None, out: DType | None) -> Typing:
    if requested is not None and not dtypes.is_inexact(requested):
        raise TypeError(f"dtype must be floating or complex for meanvar, not {requested}")
    element, spread = _spread(given, requested, out)
    return Typing(element, _average(given, requested, out).results + spread)


def _difference(given: DType, requested: DType | None, out: DType | None) -> Typing:
    if given.kind == "b":
        raise TypeError("a has dtype bool, which cannot be subtracted")
    return _chosen(given, requested, out)


def _both_ends(given: DType, requested: DType | None, out: DType | None) -> Typing:
    return Typing(given, (given, given))


def _position(given: DType, requested: DType | None, out: DType | None) -> Typing:
    if out is not None and dtypes.promote(out, dtypes.INTP) != dtypes.INTP:
        raise TypeError(f"out has dtype {out}, but indices need an integer dtype within intp")
    return Typing(given, (dtypes.INTP,))


def _truth(given: DType, requested: DType | None, out: DType | None) -> Typing:
    return Typing(dtypes.BOOL, (dtypes.BOOL,))


def _tally(given: DType, requested: DType | None, out: DType | None) -> Typing:
    return Typing(dtypes.BOOL, (dtypes.INTP,))


def _logarithm(given: DType, requested: DType | None, out: DType | None) -> Typing:
    for name, dtype in (("dtype", requested), ("out", out)):
        if dtype is not None and not dtypes.is_inexact(dtype):
            raise TypeError(f"{name} must be floating or complex to hold a logarithm, not {dtype}")
    return _average(given, requested, out)


def _logarithm_and_sign(given: DType, requested: DType | None, out: DType | None) -> Typing:
    element = dtypes.inexact(given)
    return Typing(element, (dtypes.real_part(element), element))


@dataclass(frozen=True, eq=False)
class Operator:
    name: str  # back ends know an operator by this
    typing: DTypeRule
    has_identity: bool = True  # if not, an empty reduction needs `initial`
    yields_index: bool = False  # the result is a position, or -1 if every element was skipped
    counts: bool = False  # the result is divided by the number of elements
    skips_nan: bool = False

    def skipping_nan(self) -> "Operator":
        return replace(self, skips_nan=True)

    def for_dtype(self, dtype: DType) -> "Operator":
        """Integers hold no NaN, so for them there is nothing to skip."""
        return self if dtypes.is_inexact(dtype) else replace(self, skips_nan=False)


SUM = Operator("sum", _widen_integers)
PROD = Operator("prod", _widen_integers)
MIN = Operator("min", _chosen, has_identity=False)
MAX = Operator("max", _chosen, has_identity=False)
PTP = Operator("ptp", _difference, has_identity=False)
MINMAX = Operator("minmax", _both_ends, has_identity=False)
ARGMIN = Operator("argmin", _position, has_identity=False, yields_index=True)
ARGMAX = Operator("argmax", _position, has_identity=False, yields_index=True)
MEAN = Operator("mean", _average, counts=True)
VAR = Operator("var", _spread, counts=True)
STD = Operator("std", _spread, counts=True)
MEANVAR = Operator("meanvar", _average_and_spread, counts=True)
ANY = Operator("any", _truth)
ALL = Operator("all", _truth)
COUNT_NONZERO = Operator("count_nonzero", _tally)
LOGSUMEXP = Operator("logsumexp", _logarithm)
SIGNED_LOGSUMEXP = Operator("signed_logsumexp", _logarithm_and_sign)

# By the name of the public function.
REDUCTIONS = {
    operator.name: operator
    for group in (
        (SUM, PROD, MIN, MAX, PTP, MINMAX, ARGMIN, ARGMAX, MEAN, VAR, STD, MEANVAR),
        (ANY, ALL, COUNT_NONZERO, LOGSUMEXP),
    )
    for operator in group
} | {
    f"nan{operator.name}": operator.skipping_nan()
    for operator in (SUM, PROD, MIN, MAX, ARGMIN, ARGMAX, MEAN, VAR, STD)
}

SCANS = {
    "cumsum": SUM,
    "cumprod": PROD,
    "nancumsum": REDUCTIONS["nansum"],
    "nancumprod": REDUCTIONS["nanprod"],
    "cummin": MIN,
    "cummax": MAX,
    "logcumsumexp": LOGSUMEXP,
    "cumulative_sum": SUM,
    "cumulative_prod": PROD,
}
