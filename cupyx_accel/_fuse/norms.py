"""Vector norms of every order, and NumPy's `linalg.norm` for stand-ins."""

from __future__ import annotations

import numbers
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import ArrayLike

from cupyx_accel._api.arguments import Axes, as_axes
from cupyx_accel._api.bind_reduction import bind_reduction
from cupyx_accel._api.call import Call, bound_by, run
from cupyx_accel._api.docstrings import REDUCTION, documented
from cupyx_accel._api.hints import Array
from cupyx_accel._api.weighted import average, vecdot
from cupyx_accel._dispatch.operands import ARRAY_TYPES, as_array_or_lazy
from cupyx_accel._fuse.fused import library_function
from cupyx_accel._fuse.stand_in import StandIn
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Order
from cupyx_accel._ops.norms import NORMS, norm_dtype

# Below this order, the powers of subnormal numbers or their sum could overflow.
_LEAST_UNSCALED_ORDER = -0.85


@library_function
def p_norm(x: Any, axis: Axes, keepdims: bool, p: float, scale_by: str | None) -> Any:
    """Return `sum(abs(x) ** p) ** (1 / p)`, with `x` scaled by its "max" or "min" on the way."""
    sizes = abs(x.astype(dtypes.arithmetic(dtypes.inexact(x.dtype))))

    def scale(keepdims: bool) -> Any:
        initial = 0 if scale_by == "max" else np.inf
        extreme = getattr(sizes, str(scale_by))(axis, keepdims=keepdims, initial=initial)
        return np.where(np.isfinite(extreme) & (extreme > 0), extreme, 1)

    powers = (sizes / scale(True) if scale_by else sizes) ** p
    root = powers.sum(axis, dtypes.wide(sizes.dtype), keepdims=keepdims) ** (1 / p)
    return (root * scale(keepdims) if scale_by else root).astype(norm_dtype(x.dtype))


def _checked(x: Any, axis: Any, ord: Any) -> tuple[Any, Any]:
    """Return `x` as an array, and `ord` as a number of Python's or None."""
    if type(x) not in ARRAY_TYPES:
        x = as_array_or_lazy(x, "x")
    if axis is not None and x.ndim == 0:
        normalize_axis_tuple(axis, 0)  # unlike a sum's, a norm's 0-d array has no axis
    if ord is None or type(ord) is int:
        return x, ord
    if not isinstance(ord, numbers.Real):
        family = ValueError if isinstance(ord, str) else TypeError
        raise family(f"ord must be a real number for a vector norm, not {ord!r}")
    p = float(ord)
    return x, int(p) if p.is_integer() and abs(p) < 2**31 else p


def _of_any_order(x: Any, axis: Any, keepdims: Any, p: float) -> tuple[Any, ...]:
    """Return the arguments of `p_norm`. Powers of a small order stay in range by themselves."""
    scale_by = None if _LEAST_UNSCALED_ORDER <= p < 1 else "max" if p > 0 else "min"
    return x, None if axis is None else as_axes(axis), bool(keepdims), p, scale_by


def bind_vector_norm(
    function: str, x: Any, axis: Any, keepdims: Any, ord: Any, order: Order = "K"
) -> Call:
    x, ord = _checked(x, axis, ord)
    if ord in NORMS:
        return bind_reduction(NORMS[ord].name, x, axis, None, None, keepdims, order=order)
    return p_norm.bind_call(*_of_any_order(x, axis, keepdims, ord), _order=order)  # type: ignore[attr-defined]


@bound_by(bind_vector_norm)
@documented(REDUCTION, ord="float: The order, which may be 0, negative or infinite.")
def vector_norm(
    x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2
) -> Array:
    """Return the norm of order `ord` over the axes.

    Notes
    -----
    Unlike in NumPy, it overflows or underflows only where its answer does.

    Examples
    --------
    >>> ca.vector_norm(np.array([3, 4]) * 2.0**1000) / 2.0**1000
    np.float64(5.0)
    """
    if type(x) is StandIn and (p := _checked(x, axis, ord)[1]) not in NORMS:
        return p_norm(*_of_any_order(x, axis, keepdims, p))
    return run(bind_vector_norm("vector_norm", x, axis, keepdims, ord))


def vector_form(ndim: int, ord: Any, axis: Any) -> tuple[Any, Any] | None:
    """Return the `axis` and `ord` of the vector norm that a call of `linalg.norm` is, if any."""
    count = ndim if axis is None else len(axis) if isinstance(axis, tuple) else 1
    if count == 1 or (axis is None and ord is None):
        return axis, ord
    if count != 2:
        raise ValueError(f"a norm takes one axis or two, not {count}")
    return (axis, 2) if ord in (None, "fro", "f") else None


def _norm(x: StandIn, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    """NumPy's `linalg.norm`, which takes two axes for a matrix."""
    if form := vector_form(x.ndim, ord, axis):
        return vector_norm(x, axis=form[0], keepdims=keepdims, ord=form[1])
    if ord in (2, -2, "nuc"):
        return NotImplemented  # it needs an SVD
    if ord not in (1, -1, np.inf, -np.inf):
        raise ValueError(f"ord is {ord!r}, which is no order of a matrix norm")
    axes = normalize_axis_tuple((0, 1) if axis is None else axis, x.ndim)
    sums = vector_norm(x, axis=axes[abs(ord) != 1], keepdims=True, ord=1)
    return vector_norm(sums, axis=axes, keepdims=keepdims, ord=ord * np.inf)


StandIn._functions.update(vector_norm=vector_norm, norm=_norm, vecdot=vecdot, average=average)
