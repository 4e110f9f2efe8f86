"""The pass after a matrix product, for what the library did not fuse."""

import functools

import numpy as np

from cupyx_accel._kernels.map import plan_map
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import ArraySpec
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.expressions import node
from cupyx_accel._model.formula import Formula, FormulaBuilder
from cupyx_accel._model.plan import Launch
from cupyx_accel._model.requests.matmul import Epilogue, MatmulRequest
from cupyx_accel._ops.activations import ACTIVATIONS
from cupyx_accel._ops.elementwise import apply


def plan_epilogue(
    request: MatmulRequest, work: Epilogue, product: ArraySpec, target: ArraySpec
) -> Launch:
    """The kernel takes the product, an addend that is an array, the target, and three scalars.

    Those are `alpha`, `beta` and an addend that is a scalar, whether it uses them or not.
    """
    addend = request.addend_array if work.beta != 0 else None
    inputs = [product] if addend is None else [product, addend]
    formula, purpose = _formula(work, request.dtype, *[array.dtype for array in inputs])
    return plan_map(formula, inputs, [target], purpose, in_place=True)


@functools.lru_cache(maxsize=256)
def _formula(
    work: Epilogue, result: DType, product: DType, addend_array: DType | None = None
) -> tuple[Formula, str]:
    """Return the formula, and what it is for."""
    builder, number = FormulaBuilder(), dtypes.arithmetic(result)
    value = builder.input(product).astype(number)
    alpha, beta, addend = (builder.scalar(name, number) for name in ("alpha", "beta", "addend"))
    if work.alpha != 1:
        value = apply(np.multiply, alpha, value)
    if work.beta != 0:
        if addend_array is not None:
            addend = builder.input(addend_array).astype(number)
        value = apply(np.add, value, addend if work.beta == 1 else apply(np.multiply, beta, addend))
    if work.activation is not None:
        value = node(ACTIVATIONS[work.activation], number, value)
    return builder.formula(value.astype(result)), "out" if work.is_empty else str(work)
