"""How wide each array's loads and stores can be: `Access` in operands.cuh."""

import functools
import math
from collections.abc import Iterable

from cupyx_accel._model.arrays import ArraySpec
from cupyx_accel._model.cuda_types import instantiate

PACK_BYTES = 16
PACKED, GATHERED, UNIFORM, INVARIANT = "kPacked", "kGathered", "kUniform", "kInvariant"


@functools.lru_cache(maxsize=256)
def accesses(*each: str) -> str:
    return instantiate("Accesses", *(f"Access::{name}" for name in each))


def phase(array: ArraySpec, origin: int) -> int:
    """Return how many elements after the start of a pack a walk from `origin` begins."""
    return array.address_bits // array.dtype.itemsize + origin


def are_multiples(offsets: Iterable[int], size: int) -> bool:
    return math.gcd(size, *offsets) == size
