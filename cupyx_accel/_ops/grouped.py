"""The formula of a reduction by segment or group, and what an empty group gives."""

import functools
import math

import numpy as np

from cupyx_accel._model import dtypes
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.expressions import Constant, node
from cupyx_accel._model.formula import Formula, FormulaBuilder
from cupyx_accel._model.operators import Operator, Options, ResolvedDtypes
from cupyx_accel._ops import elementwise
from cupyx_accel._ops.arithmetic import ANY
from cupyx_accel._ops.norms import NORMS
from cupyx_accel._ops.registry import REDUCTIONS

GROUPED_REDUCTIONS: dict[str, Operator] = {
    **{name: each for name, each in REDUCTIONS.items() if name not in ("minmax", "meanvar")},
    "vector_norm": NORMS[2],
}
# Not public: the number of elements that are not NaN, which libraries call a count.
COUNT = "count"
TAKING_DDOF = frozenset(("var", "std", "nanvar", "nanstd"))

_TRUE = node(Constant(1), dtypes.BOOL)


def default_fill(func: str, dtype: DType) -> float | None:
    """Return what an empty group gives, or None if the reducer's identity already gives that."""
    if func in ("min", "max", "ptp") and dtypes.is_inexact(dtype):
        return math.nan
    return np.iinfo(dtype).min if func == "ptp" and dtype.kind in "iu" else None


@functools.lru_cache(maxsize=1024)
def grouped_formula(
    func: str,
    given: DType,
    index: DType,
    requested: DType | None = None,
    has_labels: bool = True,
    has_fill: bool = False,
) -> Formula:
    """Its inputs are the values and their offsets or labels; its scalars, `ddof` and the fill."""
    builder = FormulaBuilder()
    value = builder.input(given)
    builder.input(index)
    if func == COUNT:
        func, value = "count_nonzero", elementwise.apply(np.equal, value, value, dtype=dtypes.BOOL)
    operator = GROUPED_REDUCTIONS[func].for_dtype(given)
    options = Options()
    if func in TAKING_DDOF:
        options = Options(ddof=builder.scalar("ddof", dtypes.FLOAT64, always_fits=True))
    elif operator.averages and has_labels:
        options = Options(where=_TRUE)  # only a mean with a mask counts its elements
    (result,) = operator.apply(
        value, operator.resolve_dtypes(value.dtype, requested, None), options
    )
    if has_fill:
        (has_elements,) = ANY.apply(_TRUE, ResolvedDtypes(dtypes.BOOL, (dtypes.BOOL,)), Options())
        result = elementwise.where(has_elements, result, builder.scalar("fill_value", result.dtype))
    return builder.formula(result)
