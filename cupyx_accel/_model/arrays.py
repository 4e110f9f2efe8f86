"""What planning may know about an array: everything but its values and full address."""

import enum
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from cupyx_accel._model.dtypes import DType

# A NumPy or CuPy array. CuPy is optional and has no type information.
Array: TypeAlias = Any

# The widest alignment that any back end asks about, and that of a new CuPy array.
MAX_ALIGNMENT = 256


class ArraySpec(NamedTuple):
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in bytes
    dtype: DType
    address_bits: int = 0  # the address modulo MAX_ALIGNMENT
    device: int | None = None  # None on the host

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def alignment(self) -> int:
        """The largest power of two, up to MAX_ALIGNMENT, that divides the address."""
        return math.gcd(self.address_bits, MAX_ALIGNMENT)

    @property
    def steps(self) -> tuple[int, ...]:
        """Strides in elements. An axis of length 1 is never stepped along, so it gets 0."""
        return tuple(
            stride // self.dtype.itemsize if extent > 1 else 0
            for extent, stride in zip(self.shape, self.strides, strict=True)
        )

    @property
    def is_c_contiguous(self) -> bool:
        return self.size == 0 or self.steps == packed(self.shape, self.dtype).steps

    @property
    def byte_bounds(self) -> tuple[int, int]:
        """Where the array's memory begins and ends, counted from its first element."""
        if self.size == 0:
            return 0, 0
        reaches = [(n - 1) * stride for n, stride in zip(self.shape, self.strides, strict=True)]
        low = sum(reach for reach in reaches if reach < 0)
        return low, sum(reaches) - low + self.dtype.itemsize

    @property
    def may_overlap_itself(self) -> bool:
        """False for every slice or transpose of an ordinary array."""
        covered = self.dtype.itemsize
        for stride, extent in sorted(zip(map(abs, self.strides), self.shape, strict=True)):
            if extent > 1 and stride < covered:
                return self.size > 0
            covered += stride * (extent - 1)
        return False

    @property
    def memory_order(self) -> tuple[int, ...]:
        """The axes from slowest to fastest. Those that never move keep their place."""
        steps = self.steps
        moving = iter(sorted(filter(steps.__getitem__, range(self.ndim)), key=self._pace))
        return tuple(next(moving) if step else axis for axis, step in enumerate(steps))

    def _pace(self, axis: int) -> int:
        return -abs(self.strides[axis])

    def broadcast_to(self, shape: tuple[int, ...]) -> "ArraySpec":
        own = (stride if n > 1 else 0 for n, stride in zip(self.shape, self.strides, strict=True))
        return self._replace(shape=shape, strides=(0,) * (len(shape) - self.ndim) + tuple(own))

    def __str__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"


def packed(
    shape: tuple[int, ...],
    dtype: DType,
    device: int | None = None,
    order: Sequence[int] | None = None,
) -> ArraySpec:
    """A new array without gaps. `order` lists its axes from slowest to fastest."""
    strides = [0] * len(shape)
    stride = dtype.itemsize
    for axis in reversed(range(len(shape)) if order is None else order):
        strides[axis] = stride
        stride *= max(shape[axis], 1)
    return ArraySpec(shape, tuple(strides), dtype, 0, device)


class Overlap(enum.IntEnum):
    """How `out` lies relative to the inputs."""

    NONE = 0
    SAME = 1  # element for element on an input
    PARTIAL = 2  # anything else whose bounds meet an input's
