"""Builds a schedule of kernels that hand temporaries to each other."""

import dataclasses
import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

from cupyx_accel._kernels.common.integers import ceil_div, round_up
from cupyx_accel._kernels.common.parameters import Fields
from cupyx_accel._kernels.common.source import Kernel, build
from cupyx_accel._kernels.common.traits import KernelTraits, kernel_traits
from cupyx_accel._kernels.map import plan_copy
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import MAX_ALIGNMENT, ArraySpec, packed, replaced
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
        """The stride in elements, for an operand that has one axis."""
        return self.spec.element_strides[-1]

    @property
    def reach(self) -> int:
        """The most that an index must hold: the operand's size, or the span of its memory."""
        low, high = self.spec.byte_bounds
        return max((high - low) // self.dtype.itemsize, self.spec.size)

    def seen_as(self, length: int, stride: int) -> "Operand":
        strides = (stride * self.dtype.itemsize,)
        return Operand(self.buffer, self.spec._replace(shape=(length,), strides=strides))


class Piece(NamedTuple):
    """A part of an array, which begins `offset` bytes into its buffer."""

    operand: Operand
    offset: int = 0

    def along(self, axis: int, part: slice) -> "Piece":
        buffer, spec = self.operand
        skipped = part.start * spec.strides[axis]
        spec = spec._replace(
            shape=replaced(spec.shape, axis, part.stop - part.start),
            address_bits=(spec.address_bits + skipped) % MAX_ALIGNMENT,
        )
        return Piece(Operand(buffer, spec), self.offset + skipped)


def even_parts(length: int, limit: int) -> list[slice]:
    """Cut `length` into nearly equal parts of about `limit` or less.

    Long parts start equally aligned, so all but the last share one plan.
    """
    step = ceil_div(length, ceil_div(length, limit))
    step = round_up(step, MAX_ALIGNMENT) if step > MAX_ALIGNMENT**2 else step
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def operands(role: Literal["input", "result"], specs: Sequence[ArraySpec]) -> list[Operand]:
    return list(map(Operand, buffers(role, len(specs)), specs))


def index_dtype(bits: int) -> DType:
    return dtypes.INT32 if bits == 32 else dtypes.INT64


def plain_traits(formula: Formula | None = None) -> KernelTraits:
    """Return the traits of a kernel that computes no formula, but may take one's scalars."""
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


def _bytes(spec: ArraySpec) -> int:
    return spec.size * spec.dtype.itemsize


class Steps:
    def __init__(self, device: Device) -> None:
        self.device = device
        self._steps: list[Step] = []
        self._temporaries: list[ArraySpec] = []
        self._in_use = 0  # counts the temporaries in use; later ones served an earlier piece

    @property
    def temporary_bytes(self) -> int:
        return sum(map(_bytes, self._temporaries))

    def temporary(
        self, shape: tuple[int, ...], dtype: DType, order: Sequence[int] | None = None
    ) -> Operand:
        spec, place = packed(shape, dtype, None, order), self._in_use
        idle = self._temporaries[place : place + 1]
        self._temporaries[place : place + 1] = [max([*idle, spec], key=_bytes)]
        self._in_use += 1
        return Operand(("temporary", place), spec)

    def in_pieces(self, pieces: Iterable[Sequence[Piece]], plan: Callable[..., None]) -> None:
        """Add the steps of `plan(*arrays)` for each piece in turn, all on the same temporaries."""
        first_free, planned = self._in_use, dict[tuple[Operand, ...], list[Step]]()
        for piece in pieces:
            arrays = tuple(each.operand for each in piece)
            if arrays not in planned:
                self._in_use, first = first_free, len(self._steps)
                plan(*arrays)
                planned[arrays], self._steps[first:] = self._steps[first:], []
            offsets = {operand.buffer: offset for operand, offset in piece}
            for launch, names, _ in planned[arrays]:
                own = (offsets.get(name, 0) for name in names or () if name[0] != "scalar")
                self._steps.append(Step(launch, names, tuple(own)))
        self._in_use = len(self._temporaries)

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
        self.add(launch._replace(reads=kernel.reads), *inputs, *outputs)

    def copy(self, source: Operand) -> Operand:
        """Add a step that copies `source` to a temporary in C order, and return the copy."""
        target = self.temporary(source.spec.shape, source.dtype)
        self.add(plan_copy(source.spec, target.spec), source, target)
        return target

    def schedule(self, results: Sequence[ArraySpec]) -> Schedule:
        return Schedule(tuple(results), tuple(self._steps), tuple(self._temporaries))
