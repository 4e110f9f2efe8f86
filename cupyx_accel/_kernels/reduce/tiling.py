"""What the planners of reductions share: splitting long reductions, and the `Tiling` struct."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from cupyx_accel._kernels.common import access, tuning
from cupyx_accel._kernels.common.integers import ceil_div
from cupyx_accel._kernels.common.parameters import Fields, axes_field, divisor, index_bits
from cupyx_accel._kernels.common.source import THREADS, Kernel, build
from cupyx_accel._kernels.common.traits import KernelTraits, kernel_traits
from cupyx_accel._model.arrays import ArraySpec
from cupyx_accel._model.cuda_types import Cost
from cupyx_accel._model.layout import count, reduce_layout
from cupyx_accel._model.operators import Usage
from cupyx_accel._model.plan import Device, Launch
from cupyx_accel._model.requests.reduce import ReduceRequest

_COUNTER_BYTES = 4
_HUGE_LENGTH = 2**33

# The splits of the lowest level may take this much; the levels above fit in what remains of the
# promised 1% of the input plus 4 MiB.
_INPUT_BYTES_FOR_EACH_SCRATCH_BYTE = 125
_SCRATCH_BYTES = 3 << 20


class TilePlan(NamedTuple):
    """How a kernel reduces a tile of `width` outputs."""

    strategy: str
    file: str
    template: str
    arguments: tuple[str | int, ...]  # of the template, after the formula
    width: int
    splits: int
    fields: Fields  # those of its parameters that follow `Tiling`


class ReducePlanner:
    """The facts of one reduction, from which each kernel's planner makes its `TilePlan`."""

    threads = THREADS

    def __init__(
        self,
        request: ReduceRequest,
        outputs: Sequence[ArraySpec],
        device: Device,
        traits: KernelTraits | None = None,
        unused: Collection[int] = (),
    ) -> None:
        """`traits` replace those of the request's formula; they may leave some inputs `unused`."""
        self.inputs = inputs = request.inputs
        self.arrays, self._formula = (*inputs, *outputs), request.formula
        self.leader, self.origin, self.kept, self.reduced = reduce_layout(request, outputs)
        self.outputs, self.length, self.repeats = count(self.kept), count(self.reduced), 1
        is_huge = self.length >= _HUGE_LENGTH
        has_broadcast_axis = any(not axis.strides[self.leader] for axis in self.reduced)
        if has_broadcast_axis and self.length and traits is None:
            self._read_broadcast_axes_once()
        self.bits = index_bits(self.origin, self.kept + self.reduced)
        steps = [axis.strides[-1] for axis in self.reduced] + [0]
        rises = self._formula.uses_position and steps == sorted(steps, reverse=True)
        self._usage = Usage(is_huge=is_huge, positions_rise=rises, repeats=self.repeats > 1)
        self.traits = traits or self.traits_for()
        self.multiprocessors = device.multiprocessors
        self.resident_blocks = device.multiprocessors * tuning.RESIDENT_BLOCKS

        self.itemsize = self.element_bytes = widest = inputs[self.leader].dtype.itemsize
        # An input that does not move along the reduced axes is loaded once for each output.
        self.invariants = []
        for operand, array in enumerate(inputs):
            if operand == self.leader:
                continue
            if operand in unused or self._is_invariant(operand):
                self.invariants.append(operand)
            else:
                self.element_bytes += array.dtype.itemsize
                widest = max(widest, array.dtype.itemsize)
        self.max_pack_size = access.PACK_BYTES // widest

    def _read_broadcast_axes_once(self) -> None:
        inputs = len(self.inputs)
        self.reduced = [axis for axis in self.reduced if any(axis.strides[:inputs])]
        self.repeats = self.length // count(self.reduced)
        self.length //= self.repeats

    def traits_for(self, is_one_batch: bool = False) -> KernelTraits:
        dtypes = tuple([array.dtype for array in self.arrays[len(self.inputs) :]])
        usage = self._usage._replace(is_one_batch=True) if is_one_batch else self._usage
        return kernel_traits(self._formula, dtypes, usage)

    def _is_invariant(self, operand: int) -> bool:
        if self.length <= 1 or self.outputs == 0:
            return False
        return not any(axis.strides[operand] for axis in self.reduced)

    def phase(self, operand: int) -> int:
        return access.phase(self.arrays[operand], self.origin[operand])

    @property
    def fastest_is_kept(self) -> bool:
        kept, reduced, leader = self.kept, self.reduced, self.leader
        return bool(kept and reduced) and kept[-1].abs_stride(leader) < reduced[-1].abs_stride(
            leader
        )

    @property
    def batches_for_merge(self) -> int:
        """The batches that a thread should take, so that merging its state adds little."""
        if self.traits.is_heavy or self.traits.state_bytes > tuning.WIDE_STATE_BYTES:
            return tuning.HEAVY_ROW_BATCHES
        is_narrow = self.element_bytes < 4 and self.traits.cost is not Cost.LIGHT
        return tuning.NARROW_ROW_BATCHES if is_narrow else tuning.ROW_BATCHES

    def split(self, width: int, batches: int) -> tuple[int, int]:
        """Return the number of splits, and the batches for each of their threads.

        A tile has `width` outputs, and one block alone would need `batches` for it.
        """
        if batches <= tuning.MIN_BATCHES:
            return 1, batches or 1
        tiles, tile_bytes = ceil_div(self.outputs, width) or 1, width * self.traits.state_bytes
        in_one_wave = ceil_div(tiles * batches, self.resident_blocks)
        in_few_waves = ceil_div(in_one_wave, tuning.MIN_WAVES)
        to_pay_for_merge = tile_bytes // tuning.STATE_BYTES_PER_BATCH
        share = max(in_one_wave // tuning.WAVES, min(to_pay_for_merge, in_few_waves))
        share = max(share, min(self.batches_for_merge, in_few_waves))
        share = min(max(share, tuning.MIN_BATCHES), tuning.MAX_BATCHES)
        input_bytes = self.outputs * self.length * self.itemsize
        affordable = (_SCRATCH_BYTES + input_bytes // _INPUT_BYTES_FOR_EACH_SCRATCH_BYTE) // (
            tiles * tile_bytes
        )
        share = ceil_div(batches, min(ceil_div(batches, share), affordable) or 1)
        return ceil_div(batches, share), share

    @property
    def blocks_on_multiprocessor(self) -> int:
        """The resident blocks that the compiler must leave registers for."""
        if self.traits.state_bytes > tuning.WIDE_STATE_BYTES:
            return tuning.WIDE_RESIDENT_BLOCKS
        return tuning.RESIDENT_BLOCKS if self.bits == 32 else tuning.RESIDENT_BLOCKS_WITH_64_BITS

    def fields(self, tile: TilePlan) -> Fields:
        """Return the kernel's parameters, after their `Grid`."""
        return {
            "tiling.length": self.length,
            "tiling.repeats": self.repeats,
            "tiling.origin": self.origin,
            "tiling.kept": axes_field(self.kept, self.origin, self.bits),
            "tiling.outputs": self.outputs,
            **tile.fields,
        }

    def launch(self, tile: TilePlan, uses_cub: bool = False) -> Launch:
        strategy, file, template, arguments, width, splits, _ = tile
        resident = self.blocks_on_multiprocessor
        kernel = Kernel(file, template, arguments, self.bits, resident, THREADS, uses_cub)
        fields = self.fields(tile)
        return tiled_launch(
            strategy, kernel, self.traits, self.outputs, width, splits, "tiling.grid", fields
        )


def tiled_launch(
    strategy: str,
    kernel: Kernel,
    traits: KernelTraits,
    outputs: int,
    width: int,
    splits: int,
    grid_name: str,
    fields: Fields,
) -> Launch:
    """Return the launch of a kernel whose parameters are a `Grid`, `grid_name`, then `fields`."""
    tiles, bits = ceil_div(outputs, width), kernel.bits
    radix = tuning.MERGE_LOADS * (THREADS // width or 1)
    members = groups = 0
    level = splits
    while level > 1:
        members += level
        level = ceil_div(level, radix)
        groups += level
    tree = splits, *divisor(radix, bits), members, groups
    grid = divisor(width, bits) + divisor(tiles, bits) + tree
    program, parameters = build(kernel, traits, {grid_name: grid, **fields})
    return Launch(
        f"{strategy}, in {splits} splits" if splits > 1 else strategy,
        program,
        tiles * splits,
        kernel.threads,
        parameters,
        scratch_bytes=tiles * members * width * traits.state_bytes,
        zeroed_bytes=tiles * groups * _COUNTER_BYTES,
        restores_zeros=True,
    )
