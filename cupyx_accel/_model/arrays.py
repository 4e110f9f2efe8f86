"""What planning may know about an array: everything but its values and full address."""

import enum
import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.symbols import gcd

# A NumPy or CuPy array. CuPy is optional and has no type information.
Array: TypeAlias = Any

_Item = TypeVar("_Item")

# No kernel makes a wider access than this, and every allocator aligns to at least this.
MAX_ALIGNMENT = 16

# This replaces the device of an array whose values come later: a Dask array or a stand-in.
LAZY = -1

# This is the memory order of a new result. "K" follows the input's order, as in NumPy.
Order: TypeAlias = Literal["K", "C"]


class ArraySpec(NamedTuple):
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in bytes
    dtype: DType
    address_bits: int = 0  # the address modulo MAX_ALIGNMENT
    device: int | None = None  # None on the host, or LAZY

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
    def element_strides(self) -> tuple[int, ...]:
        return tuple(self.broadcast_strides(self.shape))

    def broadcast_strides(self, shape: tuple[int, ...]) -> list[int]:
        """Return the strides in elements within `shape`; 0 wherever the array does not move."""
        own, byte_strides, dtype, _, _ = self
        itemsize = dtype.itemsize
        strides = [0] * len(shape)
        for axis in range(-len(own), 0):
            if own[axis] > 1:
                strides[axis] = byte_strides[axis] // itemsize
        return strides

    @property
    def is_c_contiguous(self) -> bool:
        covered = self.dtype.itemsize
        for extent, stride in zip(self.shape[::-1], self.strides[::-1], strict=True):
            if extent > 1 and stride != covered:
                return 0 in self.shape
            covered *= extent
        return True

    @property
    def footprint(self) -> int:
        """The bytes of its distinct elements: a broadcast axis counts once."""
        moving = zip(self.shape, self.strides, strict=True)
        return self.dtype.itemsize * math.prod(extent for extent, stride in moving if stride)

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
        """Whether two elements may share memory. No slice or transpose of a plain array does."""
        covered = self.dtype.itemsize
        for stride, extent in sorted(zip(map(abs, self.strides), self.shape, strict=True)):
            if extent > 1 and stride < covered:
                return self.size > 0
            covered += stride * (extent - 1)
        return False

    @property
    def memory_order(self) -> tuple[int, ...]:
        """The axes from slowest to fastest. Those that never move keep their place."""
        strides = self.element_strides
        moving = (axis for axis, stride in enumerate(strides) if stride)
        ordered = iter(sorted(moving, key=lambda axis: -abs(strides[axis])))
        return tuple(next(ordered) if stride else axis for axis, stride in enumerate(strides))

    @property
    def stored_order(self) -> tuple[int, ...] | None:
        """The array's `memory_order`, or None if the array is in C order."""
        return None if len(self.shape) < 2 or self.is_c_contiguous else self.memory_order

    @property
    def stored_shape(self) -> tuple[int, ...]:
        """The extents from slowest to fastest."""
        order = self.stored_order
        return self.shape if order is None else tuple([self.shape[axis] for axis in order])

    def broadcast_to(self, shape: tuple[int, ...]) -> "ArraySpec":
        own = (stride if n > 1 else 0 for n, stride in zip(self.shape, self.strides, strict=True))
        return self._replace(shape=shape, strides=(0,) * (len(shape) - self.ndim) + tuple(own))

    def with_unit_axes(self, shape: tuple[int, ...]) -> "ArraySpec":
        """Return the spec in a shape that differs from its own only by axes of length 1."""
        own = (stride for n, stride in zip(self.shape, self.strides, strict=True) if n != 1)
        return self._replace(shape=shape, strides=tuple(0 if n == 1 else next(own) for n in shape))

    def __str__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"


def kept_shape(shape: tuple[int, ...], axes: Sequence[int]) -> tuple[int, ...]:
    """Return the shape of a reduction over the axes, with `keepdims`."""
    return tuple([1 if axis in axes else extent for axis, extent in enumerate(shape)])


def broadcast_shapes(*shapes: tuple[int, ...]) -> tuple[int, ...]:
    """Broadcast shapes as NumPy does. NumPy's own function does not accept our symbols."""
    joint = [1] * max(map(len, shapes))
    for shape in shapes:
        for axis in range(-len(shape), 0):
            if joint[axis] == 1:
                joint[axis] = shape[axis]
            elif shape[axis] not in (1, joint[axis]):
                raise ValueError(f"the shapes {', '.join(map(str, shapes))} do not broadcast")
    return tuple(joint)


def broadcasts_to(shape: tuple[int, ...], whole: tuple[int, ...]) -> bool:
    pairs = zip(reversed(shape), reversed(whole), strict=False)
    return len(shape) <= len(whole) and all(own in (1, wanted) for own, wanted in pairs)


def replaced(items: Sequence[_Item], axis: int, *new: _Item) -> tuple[_Item, ...]:
    """Return a shape, or a similar sequence, with the item at `axis` replaced by `new`."""
    return *items[:axis], *new, *items[axis + 1 :]


def check_aligned(array: ArraySpec, name: str) -> None:
    """Raise unless a GPU can load the elements."""
    itemsize = array.dtype.itemsize
    used = [stride for n, stride in zip(array.shape, array.strides, strict=True) if n > 1]
    if array.size and gcd(itemsize, array.address_bits, *used) != itemsize:
        raise ValueError(f"{name} is not aligned to its {array.dtype.itemsize}-byte elements")


class ScalarSpec(NamedTuple):
    """A number that is passed at each call, so that no plan depends on its value."""

    name: str  # of the argument
    dtype: DType
    always_fits: bool = False  # every value fits the dtype, so no call needs to check


def packed(
    shape: tuple[int, ...],
    dtype: DType,
    device: int | None = None,
    order: Sequence[int] | None = None,
) -> ArraySpec:
    """Describe a new array without gaps. `order` lists its axes from slowest to fastest."""
    strides = [0] * len(shape)
    stride = dtype.itemsize
    for axis in reversed(range(len(shape)) if order is None else order):
        strides[axis] = stride
        stride *= shape[axis] or 1
    return ArraySpec(shape, tuple(strides), dtype, 0, device)


class Overlap(enum.IntEnum):
    """How `out` lies relative to the inputs."""

    NONE = 0
    SAME = 1  # element for element on an input
    PARTIAL = 2  # anything else whose bounds meet an input's
