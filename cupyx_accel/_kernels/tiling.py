"""What both reduction planners share: splitting long reductions, and the `Tiling` struct."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cupyx_accel._kernels import tuning
from cupyx_accel._kernels.integers import ceil_div
from cupyx_accel._kernels.operators import Task
from cupyx_accel._kernels.parameters import (
    Divisor,
    Field,
    axes_field,
    index_bits,
    scalar_field,
)
from cupyx_accel._kernels.source import THREADS, kernel_launch
from cupyx_accel._model import dtypes
from cupyx_accel._model.layout import ReductionLayout, count
from cupyx_accel._model.program import Device, Launch
from cupyx_accel._model.requests import Reduction

_COUNTER_BYTES = 4

# The splits of the lowest level may take this much; the levels above fit in what remains of the
# promised 1% of the input plus 4 MiB.
_SCRATCH_SHARE = 0.008
_SCRATCH_BYTES = 3 << 20


class Splitting(NamedTuple):
    splits: int
    batches: int  # for each thread of a split

    def work(self, total: int, batch: int) -> Field:
        """`Work`, for so many units in all and in one batch of a block."""
        return total, batch * self.batches


def constants_field(request: Reduction) -> Field:
    """`Constants` in operands.cuh."""
    companion = None
    if isinstance(request.companion, np.generic):
        companion = request.companion.astype(dtypes.arithmetic(request.element_dtype))
    scalars = scalar_field(request.initial), scalar_field(companion)
    return float(request.length), float(request.ddof), scalars


@dataclass(frozen=True)
class Problem:
    request: Reduction
    layout: ReductionLayout
    task: Task
    device: Device

    @property
    def outputs(self) -> int:
        return count(self.layout.kept)

    @property
    def itemsize(self) -> int:
        return self.request.a.dtype.itemsize

    @property
    def resident_blocks(self) -> int:
        return self.device.multiprocessors * tuning.RESIDENT_BLOCKS

    def is_aligned(self, pack: int, steps: list[int]) -> bool:
        """Whether the first element, and all that the steps lead to, begin a pack."""
        first = self.request.a.address_bits // self.itemsize + self.layout.origin.input
        return all(offset % pack == 0 for offset in (first, *steps))

    def split(self, width: int, batches: int) -> Splitting:
        """For tiles of `width` outputs, where one block alone would need so many batches."""
        tiles = max(ceil_div(self.outputs, width), 1)
        in_one_wave = tiles * batches // self.resident_blocks
        to_pay_for_merge = width * self.task.op.state_bytes // tuning.STATE_BYTES_PER_BATCH
        share = max(in_one_wave // tuning.WAVES, min(to_pay_for_merge, in_one_wave // 2))
        share = min(max(share, tuning.FEWEST_BATCHES), tuning.MOST_BATCHES)
        allowance = _SCRATCH_BYTES + int(_SCRATCH_SHARE * self.request.a.size * self.itemsize)
        affordable = allowance // (tiles * width * self.task.op.state_bytes)
        splits = max(min(ceil_div(batches, share), affordable), 1)
        share = max(ceil_div(batches, splits), 1)
        return Splitting(max(ceil_div(batches, share), 1), share)

    def launch(
        self, strategy: str, file: str, kernel: str, width: int, splits: int, fields: Field
    ) -> Launch:
        """`fields` are those of the kernel's `Parameters` that follow its `Tiling`."""
        layout = self.layout
        tiles = ceil_div(self.outputs, width)
        radix = tuning.MERGE_LOADS * max(THREADS // width, 1)
        levels = [splits]
        while levels[-1] > 1:
            levels.append(ceil_div(levels[-1], radix))
        members, groups = sum(levels[:-1]), sum(levels[1:])

        tiling: Field = (
            constants_field(self.request),
            layout.origin,
            axes_field(layout.kept),
            self.outputs,
            Divisor(width),
            Divisor(tiles),
            (splits, Divisor(radix), members, groups),
        )
        bits = index_bits(layout.origin, layout.kept + layout.reduced)
        resident = tuning.RESIDENT_BLOCKS if bits == 32 else tuning.RESIDENT_BLOCKS_WITH_64_BITS
        if self.task.op.state_bytes > tuning.WIDE_STATE_BYTES:
            resident = tuning.WIDE_RESIDENT_BLOCKS
        launch = kernel_launch(
            strategy + (f", in {splits} splits" if splits > 1 else ""),
            file,
            kernel,
            (tiling, fields),
            bits=bits,
            blocks=tiles * splits,
            task=self.task,
            resident_blocks=resident,
        )
        return replace(
            launch,
            scratch_bytes=tiles * members * width * self.task.op.state_bytes,
            zeroed_bytes=tiles * groups * _COUNTER_BYTES,
            restores_zeros=True,
        )
