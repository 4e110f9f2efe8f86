"""Reductions that need an earlier one only for a shift, as folds that find the shift themselves.

Both can then share a stage, so a softmax or a layer norm reads its input once less.
"""

import dataclasses

import numpy as np

from cupyx_accel._fuse import graph
from cupyx_accel._fuse.graph import Computed, Load
from cupyx_accel._model import dtypes
from cupyx_accel._model.expressions import Constant, Elementwise, Expression, node
from cupyx_accel._model.operators import Fold, Operator, Options, Result
from cupyx_accel._ops.arithmetic import MEAN, SUM
from cupyx_accel._ops.elementwise import apply
from cupyx_accel._ops.extremes import MAX
from cupyx_accel._ops.normalizers import SHIFTED_SUM
from cupyx_accel._ops.variance import VAR


def _reduced_by(operator: Operator, source: Computed) -> Expression | None:
    """Return the element, if the source is that reduction of it with no option and no cast."""
    op = source.expression.op
    if not isinstance(op, Result):
        return None
    element = op.fold.operands[0]
    is_plain = op.fold.reducer == operator and op.fold == Fold(op.fold.reducer, (element,))
    return element if is_plain and element.dtype == source.expression.dtype else None


def _arguments(expression: Expression | None, *names: str) -> tuple[Expression, ...]:
    """Return its arguments if it is one of these ufuncs, or else none."""
    if expression is None or not isinstance(expression.op, Elementwise):
        return ()
    return expression.arguments if expression.op.name in names else ()


def _unshifted(shifted: Expression, operator: Operator, like: Computed) -> Expression | None:
    """Return `e`, if this is `e` less that reduction of `e` over the slices of `like`."""
    match _arguments(shifted, "subtract"):
        case element, Expression(op=Load(source=Computed() as source, shape=shape)):
            has_same_slices = (source.shape, source.axes) == (like.shape, like.axes)
            is_lined_up = shape == graph.trimmed(like.kept_shape)
            if has_same_slices and is_lined_up and _reduced_by(operator, source) is element:
                return element
    return None


def _results(operator: Operator, element: Expression) -> tuple[Expression, ...]:
    return operator.apply(element, operator.resolve_dtypes(element.dtype, None, None), Options())


def rewritten(source: Computed) -> Computed:
    """Return `sum(exp(e - max(e)))` or `mean((e - mean(e)) ** 2)` as one fold, or else it."""
    dtype = source.expression.dtype
    if dtype not in (dtypes.FLOAT32, dtypes.FLOAT64):  # the half types round at each step
        return source
    exponent = _arguments(_reduced_by(SUM, source), "exp")
    if exponent and (element := _unshifted(exponent[0], MAX, source)):
        _, rest = _results(SHIFTED_SUM, element)
        return dataclasses.replace(source, expression=apply(np.add, rest, node(Constant(1), dtype)))
    factors = set(_arguments(_reduced_by(MEAN, source), "square", "multiply"))
    if len(factors) == 1 and (element := _unshifted(factors.pop(), MEAN, source)):
        return dataclasses.replace(source, expression=_results(VAR, element)[0])
    return source
