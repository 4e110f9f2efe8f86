"""Plans stable sorts along an axis: sort.cu, and for long slices passes of merge.cu after it."""

from collections.abc import Callable
from typing import NamedTuple

from cupyx_accel._kernels.common.integers import ceil_div
from cupyx_accel._kernels.common.parameters import Fields, divisor
from cupyx_accel._kernels.common.source import THREADS, Kernel
from cupyx_accel._kernels.common.steps import Operand, Steps, index_dtype
from cupyx_accel._kernels.map import plan_copy
from cupyx_accel._kernels.order import tuning
from cupyx_accel._kernels.order.network import largest_network, network_for
from cupyx_accel._kernels.order.slices import in_pieces, lies_in_columns, rows_like, slices_of
from cupyx_accel._model.cuda_types import cuda_type
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.plan import Device, Schedule
from cupyx_accel._model.requests.order import SortRequest

# merge.cu pads shared memory with one key after every this many bytes.
_UNPADDED_BYTES = 128


class Sorted(NamedTuple):
    """Where a step puts its elements. At least one of the two is given."""

    values: Operand | None
    positions: Operand | None

    @property
    def arrays(self) -> list[Operand]:
        return [each for each in self if each is not None]

    @property
    def position_type(self) -> str:
        return cuda_type(self.positions.dtype) if self.positions else "int"


def _entry_bytes(a: Operand, has_positions: bool, bits: int) -> int:
    key_bytes = max(a.dtype.itemsize, 4)
    return 2 * max(key_bytes, bits // 8) if has_positions and a.dtype.itemsize > 2 else key_bytes


def _sort_pieces(steps: Steps, a: Operand, axis: int, piece: int, target: Sorted) -> None:
    slices = slices_of([axis], [a], target.arrays)
    entry_bytes = _entry_bytes(a, bool(target.positions), slices.bits)
    # A small array gets more threads for each slice, since its time is that of one thread.
    busy_threads = tuning.SORTING_THREADS * steps.device.multiprocessors
    is_small = a.spec.size * entry_bytes < busy_threads * tuning.MAX_RUN_BYTES
    run_bytes = tuning.MAX_RUN_BYTES // (2 if slices.length <= tuning.MAX_LIGHT_SORT else 1)
    run_bytes = tuning.MIN_ITEMS * entry_bytes if is_small else run_bytes
    network = network_for(min(slices.length, piece), entry_bytes, run_bytes)
    pieces = ceil_div(slices.length, network.size)
    arguments: tuple[str | int, ...] = (
        *(slices.ranks[0], network.items, network.lanes),
        *(bool(target.values), bool(target.positions), target.position_type),
        *(not lies_in_columns(each, axis) for each in (a, target.arrays[0])),
    )
    slices.launch(
        steps,
        f"sorting {network.size} elements in the registers of {network.lanes} threads",
        Kernel("order/sort.cu", "SortInRegisters", arguments, slices.bits, tuning.SORTING_BLOCKS),
        {"pieces": divisor(pieces, slices.bits)},
        ceil_div(slices.number, THREADS // network.lanes) * pieces,
        network.shared_bytes,
    )


def _merge(
    steps: Steps, axis: int, source: Sorted, target: Sorted, run: int, is_largest: bool
) -> None:
    """Merge the sorted runs of length `run` two by two."""
    slices = slices_of([axis], source.arrays, target.arrays)
    items = tuning.MERGED_ITEMS
    tile, key_bytes = items * THREADS, slices.key_bytes
    tiles = ceil_div(slices.length, tile)
    arguments = (
        *(slices.ranks[0], items, bool(target.values), bool(target.positions)),
        *(source.position_type, target.position_type),
    )
    kernel = Kernel("order/merge.cu", "MergeRuns", arguments, slices.bits, tuning.MERGING_BLOCKS)
    fields: Fields = {
        "ranking": -is_largest,
        "run_length": run,
        "tiles": divisor(tiles, slices.bits),
    }
    shared_bytes = key_bytes * (tile + tile * key_bytes // _UNPADDED_BYTES)
    slices.launch(steps, "merging runs", kernel, fields, slices.number * tiles, shared_bytes)


def sort_by_merging(
    steps: Steps,
    axis: int,
    sort_pieces: Callable[[Sorted], None],
    piece: int,
    held: tuple[DType, DType],
    end: Sorted,
    is_largest: bool = False,
) -> None:
    """Merge sorted pieces into `end`. `held` are the dtypes of values and positions on the way.

    The passes go to and fro between two buffers. If `end` has values in rows, it is one of them.
    """
    like = end.arrays[0]

    def new_buffer() -> Sorted:
        values = rows_like(steps, like, axis, held[0])
        return Sorted(values, end.positions and rows_like(steps, like, axis, held[1]))

    passes = (ceil_div(like.spec.shape[axis], piece) - 1).bit_length()
    last = end if like.spec.element_strides[axis] == 1 else new_buffer()
    odd = new_buffer()
    even = last if last.values or passes == 1 else new_buffer()
    stages = [odd if left % 2 else even for left in range(passes, 0, -1)] + [last]
    sort_pieces(stages[0])
    for done in range(passes):
        _merge(steps, axis, stages[done], stages[done + 1], piece << done, is_largest)
    if last is not end:
        for rows, result in zip(last.arrays, end.arrays, strict=True):
            steps.add(plan_copy(rows.spec, result.spec), rows, result)


def plan_sort(request: SortRequest, device: Device) -> Schedule:
    steps, axis, gives_positions = Steps(device), request.axis, request.gives_positions
    a, result = Operand(("input", 0), request.inputs[0]), Operand(("result", 0), request.result)
    bits = slices_of([axis], [a], [result]).bits
    piece = largest_network(_entry_bytes(a, gives_positions, bits))

    def plan(a: Operand, result: Operand) -> None:
        end = Sorted(None, result) if gives_positions else Sorted(result, None)

        def sort_pieces(target: Sorted) -> None:
            rows = target.arrays[0] if lies_in_columns(a, axis) else a
            if rows is not a:
                steps.add(plan_copy(a.spec, rows.spec), a, rows)
            _sort_pieces(steps, rows, axis, piece, target)

        if a.spec.shape[axis] <= piece:
            _sort_pieces(steps, a, axis, piece, end)
        else:
            sort_by_merging(steps, axis, sort_pieces, piece, (a.dtype, index_dtype(bits)), end)

    # CuPy's own scratch for positions is larger than all of ours.
    is_bounded = a.spec.shape[axis] > piece and not gives_positions
    buffers = 1 + lies_in_columns(result, axis)
    in_pieces(steps, a, result, axis, is_bounded * buffers * a.dtype.itemsize, plan)
    return steps.schedule([result.spec])
