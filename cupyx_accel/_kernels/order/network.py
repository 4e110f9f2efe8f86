"""The sizes of a sorting network: `Run` in network.cuh."""

from typing import NamedTuple

from cupyx_accel._kernels.common.integers import power_of_two_from
from cupyx_accel._kernels.common.source import THREADS
from cupyx_accel._kernels.order import tuning


class Network(NamedTuple):
    items: int  # of a thread
    lanes: int
    shared_bytes: int  # for the runs of a block

    @property
    def size(self) -> int:
        return self.items * self.lanes


def largest_network(item_bytes: int) -> int:
    return THREADS * tuning.MAX_RUN_BYTES // item_bytes


def network_for(size: int, item_bytes: int, run_bytes: int) -> Network:
    """Return the least network that holds `size` items, with `run_bytes` a thread if it can."""
    size = max(power_of_two_from(size), tuning.MIN_ITEMS)
    items = max(min(size, run_bytes // item_bytes), size // THREADS)
    return Network(items, size // items, (THREADS + 1) * items * item_bytes)
