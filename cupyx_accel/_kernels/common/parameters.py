"""The fields of a kernel's `Parameters`, built from the structs of layout.cuh."""

from collections.abc import Sequence
from typing import TypeAlias

from cupyx_accel._model.arrays import ArraySpec
from cupyx_accel._model.layout import Axis, Offsets
from cupyx_accel._model.small import MAX_RANK

# This limit leaves room for the loop counters that run past the end of an array.
_MAX_FOR_32_BITS = 2**31 - 2**24

# Fields are keyed by the struct members' names, in the members' order. Each number takes 8 bytes.
Fields: TypeAlias = dict[str, int | Sequence[int]]


def divisor(value: int, bits: int) -> tuple[int, int, int]:
    """Return the fields of a `DivisorOf` that divides integers of `bits` bits by `value`."""
    value = value or 1
    shift = (value - 1).bit_length()
    # This is Granlund and Montgomery's multiplier, less the top bit that the kernel adds back.
    multiplier = (((1 << shift) - value) << bits) // value + 1
    return value, multiplier - (multiplier >> 63 << 64), shift


def unit_axis(origin: Offsets) -> Axis:
    return Axis(1, (0,) * len(origin))


def axes_field(axes: Sequence[Axis], origin: Offsets, bits: int) -> list[int]:
    """Return `Axes`. C++ has no empty arrays, so no axes are passed as one of length 1."""
    if not axes:
        return [*divisor(1, bits), *[0] * len(origin)]
    words: list[int] = []
    for extent, strides in axes:
        words += divisor(extent, bits)
        words += strides
    return words


def geometry_field(a: ArraySpec, result: ArraySpec, result_axes: Sequence[int]) -> list[int]:
    """Return `Geometry`. `result_axes` are the axes of `a` behind those of the result."""
    by_axis, unused = dict(zip(result_axes, result.strides, strict=True)), [0] * (MAX_RANK - a.ndim)
    result_strides = [by_axis.get(axis, 0) for axis in range(MAX_RANK)]
    return [*a.shape, *unused, *a.strides, *unused, *result_strides]


def rank(axes: Sequence[Axis]) -> int:
    return len(axes) or 1


def index_bits(origin: Offsets, axes: Sequence[Axis], size: int | None = None) -> int:
    """Return 32 if that holds the size and every offset, else 64; a small view can span a lot.

    `size` is the most that the kernel counts to, if that is less than all the elements.
    """
    elements, bound = 1, 0
    for extent, strides in axes:
        elements *= extent or 1
        bound += extent * max(max(strides), -min(strides))
    if (size or elements) > _MAX_FOR_32_BITS:
        return 64
    if bound <= _MAX_FOR_32_BITS and not any(origin):
        return 32  # the usual case, which needs no look at each operand
    reaches = (
        abs(start) + sum(max(extent - 1, 0) * abs(strides[operand]) for extent, strides in axes)
        for operand, start in enumerate(origin)
    )
    return 32 if max(reaches) <= _MAX_FOR_32_BITS else 64
