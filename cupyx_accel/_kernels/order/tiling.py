"""How a selection divides slices into tiles, and shared memory into bins: `Tiling` in tile.cuh."""

import math
from typing import NamedTuple

from cupyx_accel._kernels.common.integers import (
    ceil_div,
    power_of_two_from,
    power_of_two_up_to,
    round_up,
)
from cupyx_accel._kernels.common.parameters import divisor
from cupyx_accel._kernels.common.source import Kernel
from cupyx_accel._kernels.order import tuning
from cupyx_accel._kernels.order.slices import Slices
from cupyx_accel._model.plan import Device
from cupyx_accel._model.symbols import applied

# These sizes must match the constants of `Tile` in tile.cuh.
_BIN_PADDING, _LIST_PADDING, _BINNING_BYTES, _TARGET_BYTES = 2, 4, 32, 80


class Tiling(NamedTuple):
    threads: int
    width: int
    along_slices: bool
    targets: int
    bins: int
    bin_bytes: int
    key_bytes: int

    @property
    def quota(self) -> int:
        return self.bins // power_of_two_from(self.targets)

    @property
    def room(self) -> int:
        """The keys that shared memory holds for a target."""
        return self.quota * self.bin_bytes // self.key_bytes

    @property
    def state_bytes(self) -> int:
        bins = (self.bins + _BIN_PADDING) * self.bin_bytes
        return self.width * (bins + self.targets * _TARGET_BYTES + _BINNING_BYTES)

    @property
    def shared_bytes(self) -> int:
        return self.state_bytes + round_up(self.width * (self.bins + _LIST_PADDING), 8)

    def kernel(self, file: str, template: str, slices: Slices) -> Kernel:
        resident = tuning.SELECT_RESIDENT_THREADS // self.threads
        return Kernel(file, template, slices.ranks, slices.bits, resident, self.threads)

    def words(self, capacity: int) -> list[int]:
        return [
            *divisor(self.width, 32),
            *divisor(self.threads // self.width, 32),
            self.along_slices,
            *divisor(self.targets, 32),
            self.bins,
            self.quota.bit_length() - 1,
            capacity,
        ]


def _strip(slices: Slices, strip_bytes: int) -> int:
    return min(strip_bytes // slices.itemsize, tuning.MAX_WIDTH)


def _narrowest(slices: Slices) -> int:
    if not slices.are_columns:
        return 1
    return min(_strip(slices, tuning.MIN_STRIP_BYTES), slices.kept[-1].extent)


def _threads(slices: Slices, device: Device) -> int:
    """Return a block's threads. Wide strips of long columns need many bins, so large blocks."""
    is_roomy = device.shared_bytes >= tuning.ROOMY_SHARED_BYTES
    is_long = slices.are_columns and slices.length >= tuning.MIN_LONG_COLUMN
    return tuning.LONG_COLUMN_THREADS if is_long and is_roomy else tuning.SELECT_THREADS


def _total_bins(slices: Slices, device: Device) -> int:
    return _threads(slices, device) * tuning.BIN_BYTES_PER_THREAD * 8 // slices.bits


def _bins_for(slices: Slices, width: int, device: Device) -> int:
    """Return the most bins that each slice of a tile can have."""
    return min(_total_bins(slices, device) // power_of_two_from(width), tuning.MAX_BINS)


def most_targets(slices: Slices, device: Device) -> int:
    """Return how many quantiles of a slice can share their passes."""
    width = _narrowest(slices)
    by_bins = _bins_for(slices, width, device) // tuning.MIN_QUOTA
    return min(tuning.MAX_TARGETS, by_bins, tuning.MAX_TILE_TARGETS // width)


def _tiling(slices: Slices, targets: int, widest: int, bins: int, device: Device) -> Tiling:
    """Return tiles as wide as `widest` allows, with room for `bins` bins if it can be had."""
    bins = max(bins, tuning.MIN_BINS, tuning.MIN_QUOTA * power_of_two_from(targets))
    by_bins = _total_bins(slices, device) // bins
    width = min(widest, by_bins, tuning.MAX_TILE_TARGETS // targets, slices.number)
    width = max(width, _narrowest(slices))
    if not slices.are_columns:
        width = power_of_two_up_to(width)
    elif (extent := slices.kept[-1].extent) <= width:
        width -= width % extent
    bins, threads = min(bins, _bins_for(slices, width, device)), _threads(slices, device)
    return Tiling(
        threads, width, slices.are_columns, targets, bins, slices.bits // 8, slices.key_bytes
    )


def choose_tiling(slices: Slices, targets: int, device: Device) -> tuple[Tiling, bool]:
    """Return the tiling, and whether its tiles are split over blocks."""
    length, threads = slices.length, _threads(slices, device)
    enough = tuning.MIN_SELECTING_THREADS * device.multiprocessors // threads
    # A target's share of the bins must hold the elements of one bin.
    shares = power_of_two_from(targets) * slices.key_bytes // 4
    bins = power_of_two_from(applied(math.isqrt, tuning.BIN_CROWDING * length * shares))
    strip = _strip(slices, tuning.STRIP_BYTES) if slices.are_columns else 1
    rows = min(threads * tuning.ROW_ELEMENTS // length, tuning.MAX_WIDTH)
    widest = min(strip if slices.are_columns else rows, power_of_two_up_to(slices.number // enough))
    whole = _tiling(slices, targets, widest, bins, device)
    is_wide = whole.width >= min(_strip(slices, tuning.UNSPLIT_STRIP_BYTES), strip, slices.number)
    if whole.bins >= bins and is_wide and ceil_div(slices.number, whole.width) >= enough:
        return whole, False

    split = _tiling(
        slices, targets, strip, _bins_for(slices, min(strip, slices.number), device), device
    )
    # The state of a split tile takes no more than an eighth as much memory as its elements.
    least_bytes = max(tuning.MIN_SPLIT_TILE_BYTES, 8 * split.state_bytes)
    is_worth_splitting = split.width * length * slices.itemsize >= least_bytes
    return (split, True) if is_worth_splitting else (whole, False)
