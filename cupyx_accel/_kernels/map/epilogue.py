"""The pass after a matrix product, for what the library did not fuse."""

import numpy as np

from cupyx_accel._kernels.map import plan_map
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import ArraySpec, ScalarSpec
from cupyx_accel._model.expressions import node
from cupyx_accel._model.formula import FormulaBuilder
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
    builder, number, inputs = FormulaBuilder(), dtypes.arithmetic(request.dtype), [product]
    value = builder.input(product.dtype).astype(number)
    alpha, beta, addend = (builder.scalar(name, number) for name in ("alpha", "beta", "addend"))
    if work.alpha != 1:
        value = apply(np.multiply, alpha, value)
    if work.beta != 0:
        if not isinstance(request.addend, ScalarSpec):
            assert request.addend is not None
            inputs.append(request.addend)
            addend = builder.input(request.addend.dtype).astype(number)
        value = apply(np.add, value, addend if work.beta == 1 else apply(np.multiply, beta, addend))
    if work.activation is not None:
        value = node(ACTIVATIONS[work.activation], number, value)
    purpose = "out" if work.is_empty else str(work)
    return plan_map(builder.formula(value.astype(request.dtype)), inputs, [target], purpose)
