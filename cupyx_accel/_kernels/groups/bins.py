"""The planner of bins.cu."""

from cupyx_accel._kernels.common.integers import (
    ceil_div,
    power_of_two_from,
    power_of_two_up_to,
    round_up,
)
from cupyx_accel._kernels.common.source import WARP_SIZE
from cupyx_accel._kernels.common.steps import RESERVED_SHARED_BYTES, Operand
from cupyx_accel._kernels.groups import tuning
from cupyx_accel._kernels.groups.digitize import Binning, digitize
from cupyx_accel._kernels.groups.shares import Path, Walker, WalkPlanner
from cupyx_accel._kernels.groups.sort import passes_for, sort_into_buckets
from cupyx_accel._model.cuda_types import Cost, cuda_type


def needs_sort(planner: WalkPlanner) -> bool:
    return planner.places * planner.traits.state_bytes > tuning.MAX_BIN_BYTES


def plan_bins(planner: WalkPlanner, labels: Operand, binning: Binning | None) -> None:
    if not needs_sort(planner):
        path = Path(None, 1, 0, planner.places, labels=labels, table=binning and binning.table)
        return planner.walk(path, _walker(planner, path, binning.type if binning else "void"))
    if binning:
        labels = digitize(planner.steps, planner.formula, binning, labels, planner.places)
    path = _path_of_buckets(planner, labels)
    return planner.walk(path, _walker(planner, path, "void"))


def _path_of_buckets(planner: WalkPlanner, labels: Operand) -> Path:
    """Sort by the high bits of the labels. Buckets have more bins if that saves a pass."""
    groups, state_bytes = planner.places, planner.traits.state_bytes
    few, most = (
        (limit // state_bytes).bit_length() - 1
        for limit in (tuning.BIN_BYTES, tuning.MAX_BIN_BYTES)
    )
    label_bits = (groups - 1).bit_length()
    shift = min(range(few, most + 1), key=lambda shift: passes_for(label_bits - shift))
    values = None  # several lines share one sort of positions
    if planner.lines == 1 and not planner.uses_position:
        values = planner.values.seen_as(planner.length, planner.along.strides[0])
    labels, payload, offsets = sort_into_buckets(
        planner.steps, planner.bits, labels, values, groups, shift, label_bits
    )
    path = Path(offsets, ceil_div(groups, 1 << shift), 1 << shift, 1 << shift, labels=labels)
    return path._replace(values=payload) if values else path._replace(order=payload)


def copies_of_bins(planner: WalkPlanner, bins: int) -> int:
    """Return how many copies of each bin a warp has."""
    is_light = planner.traits.cost is Cost.LIGHT
    most_bytes = tuning.BIN_BYTES if is_light else tuning.COSTLY_BIN_BYTES
    room = min(most_bytes // planner.traits.state_bytes, planner.length // 2) // bins
    copies = min(power_of_two_up_to(room), WARP_SIZE)
    turns = 1 if planner.traits.is_heavy else tuning.MAX_TURNS
    return copies if copies * turns >= WARP_SIZE else 1


def _walker(planner: WalkPlanner, path: Path, binning: str) -> Walker:
    labels, bins = path.labels, path.bins
    assert labels is not None
    copies = copies_of_bins(planner, bins)
    warp_bytes = bins * copies * planner.traits.state_bytes
    is_roomy = warp_bytes <= tuning.BIN_BYTES
    threads = tuning.BIN_THREADS if is_roomy else WARP_SIZE
    block_warps = threads // WARP_SIZE
    blocks = planner.steps.device.shared_bytes // (block_warps * warp_bytes + RESERVED_SHARED_BYTES)

    # The fewer the warps, the more each must have in flight.
    batch_bytes = tuning.BIN_BATCH_BYTES * (1 if is_roomy else 2)
    element_bytes = max(planner.itemsize, 4) + max(labels.dtype.itemsize, 4)
    fitting = power_of_two_up_to(planner.length // WARP_SIZE)
    loads = min(power_of_two_from(batch_bytes // element_bytes), fitting, tuning.MAX_BIN_LOADS)
    loads = max(loads, tuning.MIN_BIN_LOADS)
    value_stride = path.values.stride if path.values else planner.along.strides[0]
    is_contiguous = value_stride == labels.stride == 1 and planner.length >= loads * WARP_SIZE
    # The bins of a bucket differ in these bits. Rounding their number up keeps the kernels few.
    bits = round_up((bins - 1).bit_length(), 2) if copies == 1 else 0
    is_ordered = path.order is not None
    arguments = cuda_type(labels.dtype), binning, is_contiguous, is_ordered, copies, bits, loads
    return Walker(
        f"{copies} of {bins} bins for each warp",
        "groups/bins.cu",
        "ReduceIntoBins",
        arguments,
        {"label_stride": labels.stride},
        threads,
        min(blocks * block_warps, tuning.BIN_WARPS),
        warp_bytes,
        threads_for_each_share=planner.lines * WARP_SIZE,
        min_steps=max(tuning.MIN_BINNED, tuning.MIN_FOR_EACH_BIN * bins * copies),
        max_steps=tuning.MAX_BINNED,
        ample_steps=tuning.FOR_EACH_BIN * bins * copies,
        waves=tuning.BIN_WAVES,
    )
