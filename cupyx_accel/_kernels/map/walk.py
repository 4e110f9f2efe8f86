"""The planner of map.cu: the size of packs, the axis that threads step along, and the fringe."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from cupyx_accel._kernels.common import access
from cupyx_accel._kernels.common.integers import (
    ceil_div,
    power_of_two_from,
    power_of_two_up_to,
    round_up,
)
from cupyx_accel._kernels.common.parameters import Fields, axes_field, divisor, index_bits
from cupyx_accel._kernels.common.source import THREADS, Kernel, build
from cupyx_accel._kernels.common.traits import KernelTraits
from cupyx_accel._kernels.common.tuning import SECTOR_BYTES
from cupyx_accel._kernels.map import tuning
from cupyx_accel._model.arrays import ArraySpec
from cupyx_accel._model.cuda_types import instantiate
from cupyx_accel._model.layout import MapLayout, count
from cupyx_accel._model.plan import Launch
from cupyx_accel._model.symbols import gcd

_WORD_BYTES = 4


class _Walk(NamedTuple):
    size: int  # of a pack
    steps: int
    stepped: int  # the axis that a thread steps along
    granule: int  # a step must be a multiple of it, for all of a thread's packs to be aligned
    accesses: list[str]
    straddles: bool = False
    has_fringed_rows: bool = False


def is_costly(traits: KernelTraits) -> bool:
    """Return whether a thread should take only one element of the formula."""
    return traits.instructions >= tuning.MIN_INSTRUCTIONS_OF_LONE_ELEMENT


def _count_unpacked(accesses: list[str]) -> int:
    return sum(each not in (access.PACKED, access.UNIFORM) for each in accesses)


class _Planner:
    def __init__(self, traits: KernelTraits, arrays: Sequence[ArraySpec], layout: MapLayout):
        self.traits, self.arrays = traits, arrays
        self.origin, self.axes, self.rolls = layout
        self.inputs = self.first_output = len(arrays) - len(traits.outputs)
        self.fastest = len(self.axes) - 1
        self.widths = [array.dtype.itemsize for array in arrays]

    def _phase(self, operand: int) -> int:
        return access.phase(self.arrays[operand], self.origin[operand])

    def _strides(self, operand: int) -> list[int]:
        return [axis.strides[operand] for axis in self.axes]

    def _steps(self, size: int, accesses: list[str]) -> int:
        if is_costly(self.traits):
            return 1
        loaded = self.widths[: self.inputs]
        wanted = tuning.BYTES_IN_FLIGHT // (size * max(loaded or self.widths))
        if size > 1 and not _count_unpacked(accesses):
            pairs = zip(self.widths, accesses, strict=True)
            moved = size * sum(width for width, each in pairs if each == access.PACKED)
            wanted = power_of_two_from(ceil_div(tuning.PACKED_BYTES, moved))
        # An element that is loaded by itself fills a register, however narrow it is.
        words = sum(
            ceil_div(
                size * (max(width, _WORD_BYTES) if each == access.GATHERED else width), _WORD_BYTES
            )
            for width, each in zip(loaded, accesses, strict=False)
        )
        most = tuning.HEAVY_ELEMENTS // size if self.traits.is_heavy else tuning.MAX_STEPS
        return power_of_two_up_to(min(wanted, most, tuning.MAX_LOADED_WORDS // (words or 1)) or 1)

    def _access(self, operand: int, size: int, spanned: int) -> str:
        """Return how an array moves through packs that span the axes from `spanned` on."""
        strides, anchor = self._strides(operand), self._strides(self.first_output)
        rolls = [roll for roll in self.rolls if roll.input == operand]
        if size == 1 or any(roll.axis >= spanned for roll in rolls):
            return access.GATHERED
        if not any(stride != 0 for stride in strides[spanned:]):
            return access.UNIFORM
        if strides[spanned:] != anchor[spanned:]:
            return access.GATHERED
        shifts = [own - other for own, other in zip(strides, anchor, strict=True)]
        shifts += [self._phase(operand) - self._phase(self.first_output)]
        if access.are_multiples([*shifts, *(roll.jump for roll in rolls)], size):
            return access.PACKED
        return access.ADJACENT if operand < self.inputs else access.GATHERED

    def _accesses(self, size: int, spanned: int) -> list[str]:
        return [self._access(operand, size, spanned) for operand in range(len(self.arrays))]

    def _has_room(self, axis: int, steps: int, granule: int) -> bool:
        return self.axes[axis].extent >= tuning.MIN_STARTS * steps * granule

    def _within_rows(self, size: int) -> _Walk | None:
        """Return a walk whose packs lie within the rows, unless that leaves too much fringe."""
        *slower, _ = self._strides(self.first_output)
        length = self.axes[-1].extent
        is_long = size > 1 and (not slower or length >= tuning.MIN_PACKS_BESIDE_FRINGE * size)
        ends = length, self._phase(self.first_output), *slower
        if not (is_long or access.are_multiples(ends, size)):
            return None
        accesses = self._accesses(size, self.fastest)
        steps = self._steps(size, accesses)
        granules = [*(size // gcd(size, stride) for stride in slower), size]
        # A thread that takes neighbouring rows finds a stencil's other rows in L1.
        axes = [*reversed(range(self.fastest)), self.fastest]
        roomy = (axis for axis in axes if not slower or self._has_room(axis, steps, granules[axis]))
        stepped = next(roomy, self.fastest)
        for operand, width in enumerate(self.widths):
            is_narrow = width < _WORD_BYTES <= size * width
            if accesses[operand] == access.ADJACENT and is_narrow and is_long:
                accesses[operand] = access.SHIFTED
        return _Walk(size, steps, stepped, granules[stepped], accesses, has_fringed_rows=is_long)

    def _across_rows(self, size: int) -> _Walk | None:
        """Return a walk whose packs straddle the rows, if the first output has no gaps there."""
        strides = self._strides(self.first_output)
        for axis in reversed(range(self.fastest)):
            if strides[axis] != count(self.axes[axis + 1 :]):
                break
            granule = size // gcd(size, strides[axis])
            starts = self._phase(self.first_output), *strides[:axis]
            accesses = self._accesses(size, axis)
            steps = self._steps(size, accesses)
            if access.are_multiples(starts, size) and self._has_room(axis, steps, granule):
                return _Walk(size, steps, axis, granule, accesses, True)
        return None

    def choose_walk(self) -> _Walk:
        has_packs = not is_costly(self.traits) and self.axes[-1].strides[self.first_output] == 1
        size = access.PACK_BYTES // max(self.widths) if has_packs else 1
        small = min(size, ceil_div(tuning.SMALL_PACK_BYTES, min(self.widths)))
        steps = map(abs, self.axes[-1].strides)
        if any(
            step * width >= SECTOR_BYTES for step, width in zip(steps, self.widths, strict=False)
        ):
            size = small  # each of such an array's elements takes a sector of its own
        while True:
            walk = self._within_rows(size) or self._across_rows(size)
            if walk and (
                size <= small or _count_unpacked(walk.accesses) <= tuning.MAX_UNPACKED_ARRAYS
            ):
                return walk
            size = small if size > small else size // 2

    def _margin(self, walk: _Walk) -> int:
        """Return the least fringe that keeps the whole words of a shifted load within the row."""
        pairs = zip(self.widths, walk.accesses, strict=True)
        return max(_WORD_BYTES // width * (each == access.SHIFTED) for width, each in pairs)

    def _covered(self, walk: _Walk) -> list[int]:
        """Return how much of each axis the packs cover."""
        extents = [axis.extent for axis in self.axes]
        if walk.straddles:
            extents[walk.stepped] -= extents[walk.stepped] % walk.granule
        elif walk.has_fringed_rows:
            # Rows start at multiples of `spacing`, which bounds how far their first packs can be.
            spacing, margin = (
                gcd(walk.size, *self._strides(self.first_output)[:-1]),
                self._margin(walk),
            )
            head = (
                margin + -(self._phase(self.first_output) + margin) % spacing + walk.size - spacing
            )
            extents[-1] = max(extents[-1] - head - margin, 0) // walk.size * walk.size
        return extents

    def _likes(self) -> list[int]:
        """Return for each array the first that has its strides, or itself if arrays are few."""
        strides = list(map(self._strides, range(len(self.arrays))))
        is_worthwhile = len(strides) >= tuning.MIN_ARRAYS_WITH_LIKES
        return [strides.index(own) if is_worthwhile else k for k, own in enumerate(strides)]

    def launch(self, walk: _Walk, purpose: str) -> Launch:
        size, steps, stepped, granule, accesses, straddles, _ = walk
        covered, fringed = self._covered(walk), stepped if straddles else self.fastest
        inner, outer = math.prod(covered[stepped + 1 :]), math.prod(covered[:stepped])
        # Each of a block's loads should cover one stretch of memory.
        step = power_of_two_from(ceil_div(THREADS * size, inner))
        step = round_up(min(step, covered[stepped] // steps + 1), granule)
        starts = ceil_div(covered[stepped], step * steps) * step
        threads = outer * starts * inner // size
        fringe = self.axes[fringed].extent - covered[fringed]
        fringe_size = fringe * count(self.axes[:fringed] + self.axes[fringed + 1 :])
        blocks = max(ceil_div(threads, THREADS), ceil_div(fringe_size, THREADS))

        bits = index_bits(self.origin, self.axes, outer * starts * inner * steps + fringe_size)
        # Nothing divides by the slowest extent, so a new shape need not work its divisors out.
        slowest, *faster = self.axes
        fields: Fields = {
            "origin": self.origin,
            "axes": axes_field([slowest._replace(extent=1), *faster], self.origin, bits),
            "row": divisor(covered[-1] if stepped < self.fastest else 1, bits),
            "starts": divisor(starts if stepped else 1, bits),
            "step": divisor(step, bits),
            "end": covered[stepped],
            "threads": threads,
            "margin": self._margin(walk),
            "phase": access.phase(self.arrays[self.first_output], 0),
            "fringe": divisor(fringe if fringed else 1, bits),
            "fringe_size": fringe_size,
            "fringe_in_block": ceil_div(fringe_size, blocks or 1),
            "rolls": [word for roll in self.rolls for word in (roll.border, roll.jump)] or (0, 0),
        }
        rolls = (instantiate("Roll", roll.input, roll.axis) for roll in self.rolls)
        arrays = access.accesses(*accesses), instantiate("Likes", *self._likes())
        arguments = *arrays, len(self.axes), stepped, steps, size, straddles
        kernel = Kernel("map/map.cu", "Map", (*arguments, *rolls), bits)
        program, parameters = build(kernel, self.traits, fields)
        return Launch(f"one pass for {purpose}", program, blocks, THREADS, parameters)


def plan_walk(
    traits: KernelTraits, arrays: Sequence[ArraySpec], layout: MapLayout, purpose: str
) -> Launch:
    """Plan a map of the arrays, which are its inputs and then its outputs."""
    planner = _Planner(traits, arrays, layout)
    return planner.launch(planner.choose_walk(), purpose)
