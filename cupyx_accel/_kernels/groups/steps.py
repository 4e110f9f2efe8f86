"""Builds a schedule of kernels that hand temporaries to each other."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Literal, NamedTuple

from cupyx_accel._kernels.common.parameters import Fields
from cupyx_accel._kernels.common.source import Kernel, build
from cupyx_accel._kernels.common.traits import KernelTraits, kernel_traits
from cupyx_accel._kernels.map import plan_copy
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import ArraySpec, packed
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.expressions import Constant, node
from cupyx_accel._model.formula import Formula
from cupyx_accel._model.operators import Usage
from cupyx_accel._model.plan import Buffer, Device, Launch, Schedule, Step, buffers

# The driver takes this much of a multiprocessor's shared memory for each block.
RESERVED_SHARED_BYTES = 1024


class Operand(NamedTuple):
    buffer: Buffer
    spec: ArraySpec

    @property
    def dtype(self) -> DType:
        return self.spec.dtype

    @property
    def stride(self) -> int:
        """In elements, of one that has one axis."""
        return self.spec.element_strides[-1]

    @property
    def reach(self) -> int:
        """The most that an index into it must hold: its size, or the span of its memory."""
        low, high = self.spec.byte_bounds
        return max((high - low) // self.dtype.itemsize, self.spec.size)

    def seen_as(self, length: int, stride: int) -> "Operand":
        strides = (stride * self.dtype.itemsize,)
        return Operand(self.buffer, self.spec._replace(shape=(length,), strides=strides))


def operands(role: Literal["input", "result"], specs: Sequence[ArraySpec]) -> list[Operand]:
    return list(map(Operand, buffers(role, len(specs)), specs))


def power_of_two_within(limit: int) -> int:
    """Return the greatest that does not exceed `limit`, or else 1."""
    return 1 << max(limit.bit_length() - 1, 0)


def index_dtype(bits: int) -> DType:
    return dtypes.INT32 if bits == 32 else dtypes.INT64


def plain_traits(formula: Formula | None = None) -> KernelTraits:
    """Return those of a kernel that computes no formula, though it may take one's scalars."""
    scalars = formula.scalars if formula else ()
    nothing = Formula((), scalars, (node(Constant(0), dtypes.BOOL),))
    return kernel_traits(nothing, nothing.result_dtypes, Usage())


@functools.lru_cache(maxsize=1024)
def _with_arrays(traits: KernelTraits, inputs: int, outputs: int) -> KernelTraits:
    """Return the traits of a kernel that has more arrays than its formula knows of."""

    def padded(known: tuple[DType, ...], count: int) -> tuple[DType, ...]:
        return (known + (dtypes.BOOL,) * count)[:count]

    read, written = padded(traits.inputs, inputs), padded(traits.outputs, outputs)
    return dataclasses.replace(traits, inputs=read, outputs=written, is_named=True, programs={})


class Steps:
    def __init__(self, device: Device) -> None:
        self.device = device
        self._steps: list[Step] = []
        self._temporaries: list[ArraySpec] = []

    def temporary(self, shape: tuple[int, ...], dtype: DType) -> Operand:
        self._temporaries.append(packed(shape, dtype))
        return Operand(("temporary", len(self._temporaries) - 1), self._temporaries[-1])

    def add(self, launch: Launch, *arrays: Operand) -> None:
        scalars = buffers("scalar", len(launch.program.scalars))
        self._steps.append(Step(launch, (*(array.buffer for array in arrays), *scalars)))

    def launch(
        self,
        strategy: str,
        kernel: Kernel,
        fields: Fields,
        inputs: Sequence[Operand],
        outputs: Sequence[Operand],
        *,
        blocks: int,
        shared_bytes: int = 0,
        traits: KernelTraits | None = None,
    ) -> None:
        traits = _with_arrays(traits or plain_traits(), len(inputs), len(outputs))
        program, parameters = build(kernel, traits, fields)
        launch = Launch(strategy, program, blocks, kernel.threads, parameters, shared_bytes)
        self.add(launch, *inputs, *outputs)

    def copy(self, source: Operand) -> Operand:
        """Return it in C order."""
        target = self.temporary(source.spec.shape, source.dtype)
        self.add(plan_copy(source.spec, target.spec), source, target)
        return target

    def schedule(self, results: Sequence[ArraySpec]) -> Schedule:
        return Schedule(tuple(results), tuple(self._steps), tuple(self._temporaries))
