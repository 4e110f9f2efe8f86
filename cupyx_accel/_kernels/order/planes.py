"""The planner of planes.cu."""

from typing import NamedTuple

from cupyx_accel._kernels.common.integers import ceil_div, power_of_two_from
from cupyx_accel._kernels.common.source import WARP_SIZE, Kernel
from cupyx_accel._kernels.common.steps import Steps
from cupyx_accel._kernels.common.tuning import LINE_BYTES
from cupyx_accel._kernels.order import tuning
from cupyx_accel._kernels.order.quantiles import Quantiles
from cupyx_accel._kernels.order.slices import Slices
from cupyx_accel._model.plan import Device

_WORD_BYTES, _GROUP = 4, 32


class Planes(NamedTuple):
    itemsize: int
    lanes: int  # of a slice
    groups: int  # of a lane

    @property
    def slices_in_word(self) -> int:
        return max(_WORD_BYTES // self.itemsize, 1)

    def threads(self, slices: Slices) -> int:
        return ceil_div(slices.number, self.slices_in_word) * self.lanes

    def cost(self, quantiles: int) -> float:
        """Return the instructions for a slice."""
        for_byte = tuning.TRANSPOSE_COST + quantiles * tuning.PLANE_COST
        for_search = quantiles * tuning.SEARCH_COST * 8
        return self.lanes * self.itemsize * (self.groups * _GROUP * for_byte + for_search)


def planes_for(slices: Slices, device: Device) -> Planes | None:
    """Return None unless a slice fits the registers of a warp, and enough warps would run."""
    most_elements = tuning.MAX_PLANE_WORDS * _WORD_BYTES // slices.key_bytes
    most_lanes = tuning.MAX_COLUMN_LANES if slices.are_columns else WARP_SIZE
    if len(slices.along) != 1 or slices.length > most_elements * most_lanes:
        return None
    lanes = power_of_two_from(ceil_div(slices.length, most_elements))
    if not slices.are_columns and slices.length * slices.itemsize % LINE_BYTES == 0:
        # With a row for each lane, all the loads of a warp would fall in one bank of L1.
        lanes = max(lanes, 2)
    planes = Planes(slices.itemsize, lanes, ceil_div(slices.length, lanes * _GROUP))
    is_busy = planes.threads(slices) >= tuning.MIN_PLANE_THREADS * device.multiprocessors
    return planes if is_busy else None


def _is_packed(slices: Slices, in_word: int) -> bool:
    """Return whether `in_word` neighbouring slices always share an aligned word."""
    if in_word == 1 or not slices.kept or slices.inputs[0].spec.alignment < _WORD_BYTES:
        return False
    *slower, fastest = slices.kept
    steps = [fastest.extent, *(axis.strides[0] for axis in (*slower, *slices.along))]
    return fastest.strides[0] == 1 and all(each % in_word == 0 for each in steps)


def select_in_planes(steps: Steps, slices: Slices, quantiles: Quantiles, planes: Planes) -> None:
    is_packed, threads = _is_packed(slices, planes.slices_in_word), tuning.PLANE_THREADS
    registers = planes.groups * _GROUP * slices.key_bytes // _WORD_BYTES + tuning.SEARCH_REGISTERS
    arguments = slices.ranks[0], planes.lanes, planes.groups, is_packed
    resident = tuning.PLANE_REGISTERS // (registers * threads)
    quantiles.launch(
        steps,
        f"selection in bit planes, {planes.lanes} threads for each slice",
        Kernel("order/planes.cu", "SelectInPlanes", arguments, slices.bits, resident, threads),
        slices,
        {},
        ceil_div(planes.threads(slices), threads),
        0,
    )
