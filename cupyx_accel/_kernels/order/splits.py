"""The planner of splits.cu and of candidates.cu, which follows it."""

from typing import NamedTuple

from cupyx_accel._kernels.common.integers import ceil_div
from cupyx_accel._kernels.common.parameters import Fields, axes_field, divisor
from cupyx_accel._kernels.common.steps import Operand, Steps
from cupyx_accel._kernels.map import plan_fill
from cupyx_accel._kernels.order import tuning
from cupyx_accel._kernels.order.quantiles import Quantiles
from cupyx_accel._kernels.order.slices import Slices, unsliced
from cupyx_accel._kernels.order.tiling import Tiling
from cupyx_accel._model import dtypes
from cupyx_accel._model.layout import Axis
from cupyx_accel._model.plan import Device

_PROGRESS_BYTES = 8  # of `Progress`


class Workspace(NamedTuple):
    """The sizes of `Workspace` in workspace.cuh."""

    tiles: int
    record_bytes: int
    capacity: int  # of a target
    total_bytes: int


def workspace_for(slices: Slices, tiling: Tiling) -> Workspace:
    tiles, record_bytes = (
        ceil_div(slices.number, tiling.width),
        _PROGRESS_BYTES + tiling.state_bytes,
    )
    targets = tiles * tiling.width * tiling.targets
    # Candidates take up to a ninth of the input's size.
    affordable = slices.number * slices.length // (9 * targets)
    capacity = min(affordable, max(tuning.MAX_CANDIDATES, slices.length // 256))
    total_bytes = tiles * record_bytes + targets * capacity * slices.itemsize
    return Workspace(tiles, record_bytes, capacity, total_bytes)


def _splits_by_pass(slices: Slices, tiling: Tiling, device: Device) -> list[int]:
    """Return the blocks of a tile, in each pass that the worst data could need."""
    tiles, length = ceil_div(slices.number, tiling.width), slices.length
    most = ceil_div(length * tiling.width, tuning.MIN_SPLIT_ELEMENTS)
    busy = tuning.SPLIT_THREADS * device.multiprocessors // (tiles * tiling.threads)
    usual = min(max(busy, ceil_div(length, 2**31)), most)
    # The second pass collects, as a rule, and a block should have room for what it meets.
    roomy = ceil_div(length * tuning.BIN_CROWDING, tiling.bins * tiling.room)
    is_float = dtypes.is_inexact(slices.inputs[0].dtype)
    key_bits = 8 * (slices.key_bytes if is_float else slices.itemsize)
    # Each later pass divides a target's range of keys by its quota, down to a single key.
    refinements = ceil_div(key_bits, tiling.quota.bit_length() - 1)
    return [usual, min(max(usual, roomy), most), *[usual] * (refinements - 1)]


def select_in_splits(
    steps: Steps, slices: Slices, quantiles: Quantiles, tiling: Tiling, memory: Operand
) -> None:
    """Add the passes of a split selection, with `memory` as their workspace."""
    tiles, record_bytes, capacity, _ = workspace_for(slices, tiling)
    slices = slices._replace(outputs=(slices.outputs[0], unsliced(memory)))
    workspace: Fields = {"workspace": [*tiling.words(capacity), tiles, record_bytes]}
    records = memory.seen_as(tiles * record_bytes, 1)
    steps.add(plan_fill(0, records.spec), records)

    kernel = tiling.kernel("order/splits.cu", "SelectInSplits", slices)
    for index, splits in enumerate(_splits_by_pass(slices, tiling, steps.device)):
        strategy = (
            "passes over the bins that matter" if index else f"counting in {tiling.bins} bins"
        )
        fields: Fields = {
            **workspace,
            "tiles": divisor(tiles, 32),
            "splits": splits,
            "is_first_pass": index == 0,
        }
        own = kernel._replace(reads=int(index < 2))  # as a rule, later passes find nothing to do
        quantiles.launch(steps, strategy, own, slices, fields, tiles * splits, tiling.shared_bytes)

    threads, bins = (
        tuning.FEW_CANDIDATES_BLOCK
        if capacity <= tuning.FEW_CANDIDATES
        else tuning.CANDIDATES_BLOCK
    )
    last = tiling._replace(threads=threads, width=1, along_slices=False, targets=1, bins=bins)
    packed = axes_field([Axis(capacity, (1,) * len(slices.origin))], slices.origin, slices.bits)
    quantiles.launch(
        steps,
        "selection among the candidates",
        last.kernel("order/candidates.cu", "SelectInCandidates", slices)._replace(reads=0),
        slices,
        workspace | {"tiling": last.words(last.room), "packed": packed},
        slices.number * tiling.targets,
        last.shared_bytes,
    )
