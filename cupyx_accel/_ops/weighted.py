"""The formulas of sums of products, and of `average`. Half types are multiplied in float32."""

import functools

import numpy as np

from cupyx_accel._model import dtypes
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.expressions import Constant, node
from cupyx_accel._model.formula import Formula, FormulaBuilder
from cupyx_accel._model.operators import Options
from cupyx_accel._ops.arithmetic import MEAN, added_up
from cupyx_accel._ops.elementwise import apply


@functools.lru_cache(maxsize=256)
def product_sum_formula(inputs: tuple[DType, ...], result: DType, conjugates: bool) -> Formula:
    """With `conjugates`, the first factor is conjugated."""
    builder, number = FormulaBuilder(), dtypes.arithmetic(result)
    product, *others = (builder.input(dtype).astype(result).astype(number) for dtype in inputs)
    if conjugates and inputs[0].kind == "c":
        product = apply(np.conjugate, product)
    for factor in others:
        product = apply(np.multiply, product, factor)
    return builder.formula(added_up(product, result))


@functools.lru_cache(maxsize=256)
def average_formula(inputs: tuple[DType, ...], returned: bool) -> Formula:
    """`inputs` are the dtypes of the elements, and of their weights if they have any."""
    builder = FormulaBuilder()
    value, *weights = map(builder.input, inputs)
    result = functools.reduce(dtypes.promote, inputs[1:], dtypes.inexact(value.dtype))
    number, wide = dtypes.arithmetic(result), dtypes.wide(result)
    if weights:
        weight = weights[0].astype(number)
        scale = added_up(weight, wide)
        weighted = added_up(apply(np.multiply, value.astype(number), weight), wide)
        mean = apply(np.divide, weighted, scale).astype(result)
    else:
        # Always true, but of the array, so that a formula which keeps only the count has an input.
        counts = apply(np.logical_or, value.astype(dtypes.BOOL), node(Constant(1), dtypes.BOOL))
        scale = added_up(counts.astype(dtypes.INT64), dtypes.INT64)
        (mean,) = MEAN.apply(value, MEAN.resolve_dtypes(value.dtype, None, None), Options())
    return builder.formula(mean, scale.astype(result)) if returned else builder.formula(mean)
