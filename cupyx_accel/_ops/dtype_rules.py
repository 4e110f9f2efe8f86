"""The dtype rules that several operators share."""

from cupyx_accel._model import dtypes
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.operators import ResolvedDtypes


def same(given: DType, requested: DType | None, out: DType | None) -> ResolvedDtypes:
    """Follow NumPy's precedence: `dtype`, else the promotion with `out`, else the input's."""
    if requested is None:
        requested = given if out is None else dtypes.promote(given, out)
    return ResolvedDtypes(requested, (requested,))


def widen_integers(given: DType, requested: DType | None, out: DType | None) -> ResolvedDtypes:
    if out is None and not dtypes.is_inexact(given):
        given = dtypes.UINT64 if given.kind == "u" else dtypes.INT64
    return same(given, requested, out)


def inexact(given: DType, requested: DType | None, out: DType | None) -> ResolvedDtypes:
    return same(dtypes.inexact(given), requested, out)


def pair(given: DType, requested: DType | None, out: DType | None) -> ResolvedDtypes:
    """Two results in the input's dtype."""
    return ResolvedDtypes(given, (given, given))
