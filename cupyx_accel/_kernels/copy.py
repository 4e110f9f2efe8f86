"""The planner of copy.cu."""

from cupyx_accel._kernels.integers import ceil_div
from cupyx_accel._kernels.parameters import Field, axes_field, index_bits, rank
from cupyx_accel._kernels.source import THREADS, kernel_launch
from cupyx_accel._kernels.types import cuda_type, instantiate
from cupyx_accel._model.arrays import ArraySpec
from cupyx_accel._model.layout import Offsets, elementwise_layout
from cupyx_accel._model.program import Launch

_PER_THREAD = 4  # kPerThread


def _plan(
    source_type: str, source: ArraySpec, target: ArraySpec, value: float, divides: bool
) -> Launch:
    axes = elementwise_layout(source, target)
    bits = index_bits(Offsets(), axes)
    fields: Field = axes_field(axes), target.size, float(value)
    kernel = instantiate("Copy", source_type, target.dtype, rank(axes), divides)
    blocks = ceil_div(target.size, THREADS * _PER_THREAD)
    return kernel_launch("copy", "copy.cu", kernel, fields, bits=bits, blocks=blocks)


def plan_copy(source: ArraySpec, target: ArraySpec, divisor: int = 1) -> Launch:
    return _plan(cuda_type(source.dtype), source, target, divisor, divides=divisor != 1)


def plan_fill(value: int, target: ArraySpec) -> Launch:
    return _plan("void", target, target, value, divides=False)
