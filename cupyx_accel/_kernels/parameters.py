"""The bytes of a kernel's `Parameters`, built from the structs of layout.cuh."""

import struct
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cupyx_accel._model.layout import Axis, Offsets, count

# Leaves room for the loop counters that run past the end of an array.
_MOST_FOR_32_BITS = 2**31 - 2**24


class Divisor(NamedTuple):
    value: int


class SmallDivisor(Divisor):
    """For 32-bit numbers, whatever the kernel's `Index`."""


Field: TypeAlias = "int | float | bytes | Divisor | Sequence[Field]"


def rank(axes: Sequence[Axis]) -> int:
    """C++ has no empty arrays, so no axes are passed as one of length 1."""
    return max(len(axes), 1)


def axes_field(axes: Sequence[Axis]) -> Field:
    return [(Divisor(axis.extent), axis.step) for axis in axes or [Axis(1)]]


def scalar_field(scalar: "np.generic[Any] | None") -> Field:
    """Room for any number, which the kernel reads as the type that it expects."""
    return (b"" if scalar is None else scalar.tobytes()).ljust(16, b"\0")


def index_bits(origin: Offsets, axes: Iterable[Axis]) -> int:
    """32 if that holds the number of elements and every offset; a small view can span a lot."""
    axes = [axis for axis in axes if axis.extent]
    reaches = (
        abs(start) + sum((axis.extent - 1) * abs(axis.step[operand]) for axis in axes)
        for operand, start in enumerate(origin)
    )
    return 32 if max(count(axes), *reaches) <= _MOST_FOR_32_BITS else 64


def encode(field: Field, bits: int) -> bytes:
    """Each number takes 8 bytes. `bits` is the width of the kernel's `Index`."""
    if isinstance(field, int):
        return struct.pack("q", field)
    if isinstance(field, float):
        return struct.pack("d", field)
    if isinstance(field, bytes):
        return field
    if isinstance(field, Divisor):
        # Granlund and Montgomery's multiplier, less the top bit that the kernel adds back.
        value = max(field.value, 1)
        bits = 32 if isinstance(field, SmallDivisor) else bits
        shift = (value - 1).bit_length()
        return struct.pack("qQq", value, (((1 << shift) - value) << bits) // value + 1, shift)
    return b"".join([encode(part, bits) for part in field])
