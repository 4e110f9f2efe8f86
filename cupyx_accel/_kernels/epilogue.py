"""The planner of epilogue.cu."""

import numpy as np

from cupyx_accel._kernels.integers import ceil_div
from cupyx_accel._kernels.parameters import Field, axes_field, index_bits, rank, scalar_field
from cupyx_accel._kernels.source import PACK_BYTES, THREADS, kernel_launch
from cupyx_accel._kernels.types import instantiate
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import ArraySpec
from cupyx_accel._model.layout import Axis, Offsets, count, elementwise_layout
from cupyx_accel._model.products import Epilogue, Product
from cupyx_accel._model.program import Launch

_ACTIVATIONS = {
    None: "NoActivation",
    "relu": "Relu",
    "gelu": "Gelu",
    "gelu_tanh": "GeluTanh",
    "silu": "Silu",
}


def _pack_size(product: ArraySpec, target: ArraySpec, axes: tuple[Axis, ...]) -> int:
    size = PACK_BYTES // max(product.dtype.itemsize, target.dtype.itemsize)
    if not axes or axes[-1].step[:2] != (1, 1):
        return 1
    borders = [array.address_bits // array.dtype.itemsize for array in (product, target)]
    borders += [axes[-1].extent, *(step for axis in axes[:-1] for step in axis.step[:2])]
    return size if all(border % size == 0 for border in borders) else 1


def plan_epilogue(
    request: Product, work: Epilogue, product: ArraySpec, target: ArraySpec
) -> Launch:
    """The addend is the kernel's companion."""
    addend = request.addend if work.beta != 0 else None
    axes = elementwise_layout(product, target, addend)
    bits = index_bits(Offsets(), axes)
    size = _pack_size(product, target, axes)
    *slower, fastest = axes or [Axis(1)]
    packs = [*slower, Axis(fastest.extent // size, fastest.step.times(size))]
    loads = 2 if size > 1 else 4

    number = dtypes.arithmetic(request.dtype)
    factors = [scalar_field(np.array(factor, number).flat[0]) for factor in (work.alpha, work.beta)]
    fields: Field = axes_field(packs), count(packs), fastest.step.companion, factors
    types = product.dtype, "void" if addend is None else addend.dtype, request.dtype, target.dtype
    scales = bool(work.alpha != 1 or work.beta not in (0, 1))
    kernel = instantiate(
        "Epilogue", *types, _ACTIVATIONS[work.activation], scales, rank(packs), size, loads
    )
    strategy, blocks = f"one pass for {work}", ceil_div(count(packs), THREADS * loads)
    return kernel_launch(strategy, "epilogue.cu", kernel, fields, bits=bits, blocks=blocks)
