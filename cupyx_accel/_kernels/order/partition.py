"""Plans partitions: a selection of the threshold, and then partition.cu."""

from cupyx_accel._kernels.common.integers import ceil_div, round_up
from cupyx_accel._kernels.common.parameters import Fields, divisor
from cupyx_accel._kernels.common.source import THREADS, WARP_SIZE, Kernel
from cupyx_accel._kernels.common.steps import Operand, Steps, index_dtype
from cupyx_accel._kernels.map import plan_copy
from cupyx_accel._kernels.order import tuning
from cupyx_accel._kernels.order.quantiles import Quantiles
from cupyx_accel._kernels.order.selection import select
from cupyx_accel._kernels.order.slices import (
    in_pieces,
    lies_in_columns,
    rows_like,
    slices_of,
    unsliced,
)
from cupyx_accel._kernels.scan.counts import accumulate
from cupyx_accel._model.arrays import replaced
from cupyx_accel._model.plan import Device, Schedule
from cupyx_accel._model.requests.order import PartitionRequest
from cupyx_accel._ops.quantiles import QuantileMethod, Rounding


def _threshold(steps: Steps, a: Operand, axis: int, k: int, is_largest: bool) -> Operand:
    """Select the k-th best number of each slice, or the worst if it has fewer.

    Among n numbers that is rank `n * 1 - k` or `n * 0 + k - 1`: a quantile with an offset, whose
    fraction is `is_largest`.
    """
    method = QuantileMethod(offset=k if is_largest else 1 - k, rounding=Rounding.DOWN)
    found = steps.temporary(replaced(a.spec.shape, axis, 1), a.dtype, a.spec.memory_order)
    select(steps, a, [axis], Quantiles(method, True, 0, 1, 1, 0), found)
    return found


def partition(
    steps: Steps, a: Operand, axis: int, k: int, is_largest: bool, target: Operand, written: str
) -> None:
    """Put the k best first, in a target that may be shorter. Equal values keep their order.

    `written` is "Values" or "Positions". The call's scalars must all be `is_largest`.
    """
    threshold = _threshold(steps, a, axis, k, is_largest)
    slices = slices_of([axis], [a, threshold, unsliced(a)], [target])
    lanes = 1 if slices.are_columns else WARP_SIZE
    threads = tuning.PARTITION_THREADS * steps.device.multiprocessors
    chunks = ceil_div(threads, slices.number * lanes)
    chunk = round_up(ceil_div(slices.length, chunks), tuning.MIN_CHUNK_ELEMENTS * lanes)
    chunks = ceil_div(slices.length, chunk)
    fields: Fields = {
        "ranking": -is_largest,
        "kept": target.spec.shape[axis],
        "fastest": divisor(slices.number if lanes == 1 else chunks, slices.bits),
        "chunks": chunks,
        "chunk_length": chunk,
    }
    counts = steps.temporary((slices.number, chunks, 2), index_dtype(slices.bits))
    slices = slices._replace(inputs=[a, threshold], outputs=[counts, target])

    def launch(strategy: str, what: str) -> None:
        arguments = slices.ranks[0], lanes, f"Written::k{what}"
        kernel = Kernel("order/partition.cu", "Partition", arguments, slices.bits)
        blocks = ceil_div(slices.number * chunks * lanes, THREADS)
        slices.launch(steps, strategy, kernel, fields, blocks)

    launch("counting what beats the k-th best", "Counts")
    if chunks > 1:
        accumulate(steps, counts, axis=1)
    launch("listing the k best first", written)


def plan_partition(request: PartitionRequest, device: Device) -> Schedule:
    """Plan a partition. The call's scalars must be `SCALAR_FRACTIONS` zeros."""
    steps, axis = Steps(device), request.axis
    written = "Positions" if request.gives_positions else "Values"

    def plan(a: Operand, result: Operand) -> None:
        source, target = a, result
        if lies_in_columns(a, axis):
            steps.add(plan_copy(a.spec, (source := rows_like(steps, a, axis)).spec), a, source)
        if lies_in_columns(result, axis) or (request.in_place and source is a):
            target = rows_like(steps, result, axis)
        partition(steps, source, axis, request.rank + 1, False, target, written)
        if target is not result:
            steps.add(plan_copy(target.spec, result.spec), target, result)

    a, result = Operand(("input", 0), request.inputs[0]), Operand(("result", 0), request.result)
    copies = lies_in_columns(a, axis) + (request.in_place or lies_in_columns(result, axis))
    in_pieces(steps, a, result, axis, copies * a.dtype.itemsize, plan)
    return steps.schedule([result.spec])
