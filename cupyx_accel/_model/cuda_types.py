"""The CUDA types of dtypes and of operators."""

import enum
import functools
from typing import NamedTuple

import numpy as np

from cupyx_accel._model.dtypes import DType, is_bfloat16
from cupyx_accel._model.expressions import Expression
from cupyx_accel._model.symbols import plain

_NAMES = {
    "b1": "Bool",
    "f2": "Half",
    "f4": "float",
    "f8": "double",
    "c8": "Complex<float>",
    "c16": "Complex<double>",
} | {f"{kind}{size}": f"{kind}{8 * size}" for kind in "iu" for size in (1, 2, 4, 8)}


@functools.lru_cache(maxsize=256)
def has_cuda_type(dtype: DType) -> bool:
    return is_bfloat16(dtype) or f"{dtype.kind}{dtype.itemsize}" in _NAMES


def cuda_type(dtype: DType) -> str:
    return "BFloat16" if is_bfloat16(dtype) else _NAMES[f"{dtype.kind}{dtype.itemsize}"]


def instantiate(template: str, *arguments: str | int | DType) -> str:
    """Return the name of a C++ template applied to type names, dtypes, integers and bools."""

    def spell(argument: str | int | DType) -> str:
        if isinstance(argument, str):
            return argument
        return (
            cuda_type(argument) if isinstance(argument, np.dtype) else str(plain(argument)).lower()
        )

    return f"{template}<{', '.join(map(spell, arguments))}>"


class Cost(enum.IntEnum):
    LIGHT = enum.auto()  # an instruction or two for an element or a merge
    MODERATE = enum.auto()  # a merge is worth spreading over more elements
    HEAVY = enum.auto()  # an element takes dozens of instructions, so loops unroll less


class CudaOp(NamedTuple):
    """A struct as reducer.cuh describes it, and what a kernel feeds it."""

    type: str
    header: str
    state_bytes: int  # an upper bound
    cost: Cost
    operands: tuple[Expression, ...]
    is_monotone: bool = False  # the struct's kIsMonotone
    is_levelled: bool = False  # the struct's kIsLevelled

    def wrapped(self, template: str, *arguments: str | int | DType) -> "CudaOp":
        return self._replace(type=instantiate(template, self.type, *arguments))
