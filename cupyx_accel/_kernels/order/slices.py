"""The slices that a kernel of order statistics walks: `Slices` in slices.cuh."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from cupyx_accel._kernels.common.parameters import Fields, axes_field, index_bits, rank
from cupyx_accel._kernels.common.source import Kernel
from cupyx_accel._kernels.common.steps import Operand, Piece, Steps, even_parts
from cupyx_accel._kernels.common.traits import KernelTraits, kernel_traits
from cupyx_accel._kernels.order import tuning
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import ArraySpec
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.formula import FormulaBuilder
from cupyx_accel._model.layout import Axis, coalesce, count
from cupyx_accel._model.operators import Usage


@functools.cache
def _traits(given: DType, result: DType, fractions: int) -> KernelTraits:
    """Return traits whose formula only names the types of the first input and output."""
    builder = FormulaBuilder()
    for _ in range(fractions):
        builder.scalar("q", dtypes.FLOAT64)
    return kernel_traits(builder.formula(builder.input(given)), (result,), Usage())


class Slices(NamedTuple):
    """The operands and their axes. `kept` and `along` follow the first input, slowest first."""

    inputs: Sequence[Operand]
    outputs: Sequence[Operand]
    kept: list[Axis]
    along: list[Axis]

    @property
    def number(self) -> int:
        return count(self.kept)

    @property
    def length(self) -> int:
        return count(self.along)

    @property
    def itemsize(self) -> int:
        return self.inputs[0].dtype.itemsize

    @property
    def key_bytes(self) -> int:
        return max(self.itemsize, 4)

    @property
    def origin(self) -> tuple[int, ...]:
        return (0,) * (len(self.inputs) + len(self.outputs) + 1)

    @property
    def bits(self) -> int:
        return index_bits(self.origin, self.kept + self.along)

    @property
    def ranks(self) -> tuple[int, int]:
        return rank(self.kept), rank(self.along)

    @property
    def are_columns(self) -> bool:
        """Whether neighbours in memory belong to neighbouring slices."""
        both = self.kept and self.along
        return bool(both) and self.kept[-1].abs_stride(0) < self.along[-1].abs_stride(0)

    def launch(
        self,
        steps: Steps,
        strategy: str,
        kernel: Kernel,
        fields: Fields,
        blocks: int,
        shared_bytes: int = 0,
        fractions: int = 0,
    ) -> None:
        """Add a kernel whose first parameter is these slices."""
        inputs, outputs, kept, along = self
        axes = functools.partial(axes_field, origin=self.origin, bits=kernel.bits)
        fields = {"slices": [*axes(kept), *axes(along), self.number, self.length], **fields}
        traits = _traits(inputs[0].dtype, outputs[0].dtype, fractions)
        steps.launch(
            strategy,
            kernel,
            fields,
            inputs,
            outputs,
            blocks=blocks,
            shared_bytes=shared_bytes,
            traits=traits,
        )


def slices_of(axes: Sequence[int], inputs: Sequence[Operand], outputs: Sequence[Operand]) -> Slices:
    """Return the first input's slices over `axes`, along which other operands may differ."""
    shape = inputs[0].spec.shape
    strides = [array.spec.broadcast_strides(shape) for array in (*inputs, *outputs)]
    each = map(Axis, shape, zip(*strides, [0] * len(shape), strict=True))
    ordered = sorted(enumerate(each), key=lambda pair: -pair[1].abs_stride(0))
    kept = coalesce(axis for index, axis in ordered if index not in axes)
    return Slices(inputs, outputs, kept, coalesce(axis for index, axis in ordered if index in axes))


def unsliced(array: Operand) -> Operand:
    """Return the array as an operand that a kernel indexes in its own way."""
    return Operand(array.buffer, ArraySpec((), (), array.dtype))


def lies_in_columns(array: Operand, axis: int) -> bool:
    return slices_of([axis], [array], []).are_columns


def rows_like(steps: Steps, array: Operand, axis: int, dtype: DType | None = None) -> Operand:
    """Return a temporary of the array's shape, in which `axis` is the fastest."""
    order = [*(each for each in range(array.spec.ndim) if each != axis), axis]
    return steps.temporary(array.spec.shape, array.dtype if dtype is None else dtype, order)


def in_pieces(
    steps: Steps,
    a: Operand,
    result: Operand,
    axis: int,
    copied_bytes: int,
    plan: Callable[[Operand, Operand], None],
) -> None:
    """Plan some slices at a time, if copying `copied_bytes` an element would take too much."""
    shape = a.spec.shape
    kept = [each for each in range(len(shape)) if each != axis]
    if not kept or a.spec.size * copied_bytes <= tuning.MAX_COPIED_BYTES:
        plan(a, result)
        return
    longest = max(kept, key=shape.__getitem__)
    most = tuning.MAX_COPIED_BYTES * shape[longest] // (a.spec.size * copied_bytes)
    if longest > axis:  # a narrow strip of columns would use only a part of each sector
        most = max(most, tuning.STRIP_BYTES // a.dtype.itemsize)
    parts = even_parts(shape[longest], max(most, 1))
    steps.in_pieces(([Piece(x).along(longest, part) for x in (a, result)] for part in parts), plan)
