"""The planner of copy.cu."""

from cupyx_accel._kernels.integers import ceil_div
from cupyx_accel._kernels.parameters import axes_field, encode, index_bits, rank
from cupyx_accel._kernels.source import THREADS, program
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
    parameters = encode((axes_field(axes), target.size, float(value)), bits)
    kernel = instantiate("Copy", source_type, target.dtype, rank(axes), divides)
    return Launch(
        strategy="copy",
        program=program("copy.cu", kernel, index_bits=bits, parameter_bytes=len(parameters)),
        blocks=ceil_div(target.size, THREADS * _PER_THREAD),
        threads=THREADS,
        parameters=parameters,
    )


def plan_copy(source: ArraySpec, target: ArraySpec, divisor: int = 1) -> Launch:
    return _plan(cuda_type(source.dtype), source, target, divisor, divides=divisor != 1)


def plan_fill(value: int, target: ArraySpec) -> Launch:
    return _plan("void", target, target, value, divides=False)
