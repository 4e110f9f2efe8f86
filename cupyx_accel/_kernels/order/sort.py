"""Plans stable sorts along an axis: sort.cu, and for long slices passes of merge.cu after it."""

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
from cupyx_accel._model.plan import Device, Schedule
from cupyx_accel._model.requests.order import SortRequest

# Of the padding in merge.cu: one key after so many bytes.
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
    run_bytes = tuning.MIN_ITEMS * entry_bytes if is_small else tuning.SORTED_RUN_BYTES
    network = network_for(min(slices.length, piece), entry_bytes, run_bytes)
    pieces = ceil_div(slices.length, network.size)
    arguments: tuple[str | int, ...] = (
        *(slices.ranks[0], network.items, bool(target.values), bool(target.positions)),
        target.position_type,
        *(not lies_in_columns(each, axis) for each in (a, target.arrays[0])),
    )
    slices.launch(
        steps,
        f"sorting {network.size} elements in the registers of {network.lanes} threads",
        Kernel("order/sort.cu", "SortInRegisters", arguments, slices.bits, tuning.SORTING_BLOCKS),
        {"pieces": divisor(pieces, slices.bits), "size_bits": network.size.bit_length() - 1},
        ceil_div(slices.number, THREADS // network.lanes) * pieces,
        network.shared_bytes,
    )


def merge(
    steps: Steps, axis: int, source: Sorted, target: Sorted, run: int, is_largest: bool = False
) -> None:
    """Merge the sorted runs of this length two by two."""
    slices = slices_of([axis], source.arrays, target.arrays)
    items = min(tuning.MERGED_ITEMS, 2 * run // THREADS)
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


def _sort_long(steps: Steps, a: Operand, axis: int, piece: int, bits: int, end: Sorted) -> None:
    """The passes go to and fro between two buffers, of which sorted rows of values can be one."""

    def new_buffer() -> Sorted:
        positions = end.positions and rows_like(steps, a, axis, index_dtype(bits))
        return Sorted(rows_like(steps, a, axis), positions)

    passes = (ceil_div(a.spec.shape[axis], piece) - 1).bit_length()
    is_turned = end.values is not None and lies_in_columns(end.values, axis)
    last = new_buffer() if is_turned else end
    odd = new_buffer()
    even = last if last.values or passes == 1 else new_buffer()
    stages = [odd if left % 2 else even for left in range(passes, 0, -1)] + [last]
    if lies_in_columns(a, axis):
        rows = stages[0].arrays[0]
        steps.add(plan_copy(a.spec, rows.spec), a, rows)
        a = rows
    _sort_pieces(steps, a, axis, piece, stages[0])
    for done in range(passes):
        merge(steps, axis, stages[done], stages[done + 1], piece << done)
    if is_turned:
        (rows,), (result,) = last.arrays, end.arrays
        steps.add(plan_copy(rows.spec, result.spec), rows, result)


def plan_sort(request: SortRequest, device: Device) -> Schedule:
    steps, axis, gives_positions = Steps(device), request.axis, request.gives_positions
    a, result = Operand(("input", 0), request.inputs[0]), Operand(("result", 0), request.result)
    bits = slices_of([axis], [a], [result]).bits
    piece = largest_network(_entry_bytes(a, gives_positions, bits))

    def plan(a: Operand, result: Operand) -> None:
        end = Sorted(None, result) if gives_positions else Sorted(result, None)
        if a.spec.shape[axis] <= piece:
            _sort_pieces(steps, a, axis, piece, end)
        else:
            _sort_long(steps, a, axis, piece, bits, end)

    # CuPy's own scratch for positions is larger than all of ours.
    is_bounded = a.spec.shape[axis] > piece and not gives_positions
    buffers = 1 + lies_in_columns(result, axis)
    in_pieces(steps, a, result, axis, is_bounded * buffers * a.dtype.itemsize, plan)
    return steps.schedule([result.spec])
