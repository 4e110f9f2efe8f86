"""How wide each array's loads and stores can be: `Access` in operands.cuh."""

import functools
from collections.abc import Iterable

from cupyx_accel._kernels.common import tuning
from cupyx_accel._model.arrays import ArraySpec
from cupyx_accel._model.cuda_types import instantiate
from cupyx_accel._model.symbols import gcd

PACK_BYTES = 16
PACKED, ADJACENT, SHIFTED, GATHERED = "kPacked", "kAdjacent", "kShifted", "kGathered"
UNIFORM, INVARIANT = "kUniform", "kInvariant"


@functools.lru_cache(maxsize=256)
def accesses(*each: str) -> str:
    return instantiate("Accesses", *(f"Access::{name}" for name in each))


def phase(array: ArraySpec, origin: int) -> int:
    """Return how many elements after the start of a pack a walk from `origin` begins."""
    return array.address_bits // array.dtype.itemsize + origin


def _sector_use(
    array: ArraySpec, leader: ArraySpec, reach: int, looped: int | None = None
) -> float:
    """Return how much of each sector of an array is used within `reach` steps of a walk.

    The walk is in the order of the leader, which has the same shape, and each thread runs along
    the `looped` axis. Gaps in the array do not count, since no order would use them.
    """
    if array.memory_order == leader.memory_order:
        return 1.0
    distances, walked = {}, 1
    for axis in reversed(leader.memory_order):
        distances[axis] = 1 if axis == looped else walked
        walked *= leader.shape[axis]
    use = 1.0
    for axis, stride in enumerate(array.strides):
        if stride and distances[axis] > reach:
            use /= min(max(tuning.SECTOR_BYTES / abs(stride), 1), array.shape[axis])
    return use


def scatters_reads(array: ArraySpec, leader: ArraySpec, looped: int | None = None) -> bool:
    return _sector_use(array, leader, tuning.MAX_READ_DISTANCE, looped) <= tuning.MAX_SCATTERED_READ


def scatters_writes(array: ArraySpec, leader: ArraySpec) -> bool:
    return _sector_use(array, leader, tuning.MAX_WRITE_DISTANCE) <= tuning.MAX_SCATTERED_WRITE


def are_multiples(offsets: Iterable[int], size: int) -> bool:
    return gcd(size, *offsets) == size
