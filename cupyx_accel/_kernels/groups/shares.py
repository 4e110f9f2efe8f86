"""What the planners of rows.cu, columns.cu and bins.cu share: the lines, the cuts and the join."""

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cupyx_accel._kernels.common.integers import ceil_div, round_up
from cupyx_accel._kernels.common.parameters import Fields, axes_field, divisor, index_bits, rank
from cupyx_accel._kernels.common.source import THREADS, WARP_SIZE, Kernel
from cupyx_accel._kernels.common.steps import Operand, Steps, index_dtype
from cupyx_accel._kernels.common.traits import kernel_traits
from cupyx_accel._kernels.groups import tuning
from cupyx_accel._model import dtypes
from cupyx_accel._model.cuda_types import cuda_type
from cupyx_accel._model.formula import Formula
from cupyx_accel._model.layout import Axis, coalesce, count
from cupyx_accel._model.operators import Usage

_INPUTS = 5  # the number of members of `Input` in segments.cuh
_HUGE_LENGTH = 2**33
_BYTE = np.dtype(np.uint8)


class Path(NamedTuple):
    """`Segments` in segments.cuh, and the arrays that the walk reads."""

    offsets: Operand | None  # None if the whole axis is one segment
    segments: int
    weight: int
    bins: int = 1
    values: Operand | None = None  # in place of the call's own
    order: Operand | None = None
    labels: Operand | None = None
    table: Operand | None = None  # for binning the labels; it takes the place of the offsets


class Walker(NamedTuple):
    """A kernel that walks shares. Its template arguments follow `Offset` and `Rank`."""

    strategy: str
    file: str
    template: str
    arguments: tuple[str | int, ...]
    fields: Fields  # those after `Walk`
    threads: int  # in a block
    warps: int  # on a multiprocessor
    warp_bytes: int  # of shared memory
    threads_for_each_share: int  # over all lines
    min_steps: int
    max_steps: int
    ample_steps: int  # enough to pay for a share's start and end many times over
    waves: int  # at most, if `max_steps` allows; more keep the idle tail shorter


class WalkPlanner:
    """The facts of one reduction by segment or group, along `axis` of the values.

    With `accumulates`, the results' buffer holds states, and the walk merges its own into them.
    """

    def __init__(
        self,
        steps: Steps,
        formula: Formula,
        values: Operand,
        index: Operand,
        results: Sequence[Operand],
        axis: int,
        accumulates: bool = False,
    ) -> None:
        self.steps, self.formula, self.values, self.results = steps, formula, values, results
        self._accumulates = accumulates
        self.uses_position, self.itemsize = formula.uses_position, values.dtype.itemsize
        spec, result = values.spec, results[0].spec
        self.length, self.places = spec.shape[axis], result.shape[axis]
        usage = Usage(is_huge=self.length >= _HUGE_LENGTH)
        self.traits = kernel_traits(formula, formula.result_dtypes, usage)

        # Each axis has two strides: in the values, and in every result.
        strides = zip(spec.element_strides, result.element_strides, strict=True)
        across = list(map(Axis, spec.shape, strides))
        self.along = across.pop(axis)
        self.across = coalesce(sorted(across, key=lambda each: -each.abs_stride(0)))
        self.lines = count(self.across)
        self.bits = index_bits((), [], max(values.reach, index.reach, result.size, 1))

    def suits_columns(self, min_length: int) -> bool:
        """Return whether threads should walk the lines side by side, as in columns.cu.

        Otherwise a warp lies along the axis, which must then have `min_length` elements.
        """
        if not self.across:
            return False
        fastest = self.across[-1]
        is_wide = fastest.extent >= min(tuning.MIN_ROW, tuning.MIN_ROW_BYTES // self.itemsize)
        is_across = fastest.abs_stride(0) < self.along.abs_stride(0)
        return (is_across and is_wide) or self.length < min_length

    def walk(self, path: Path, walker: Walker) -> None:
        """Add the steps that cut the path into shares, walk them, and join what was cut."""
        total = self.length + path.weight * path.segments
        share = self._steps_of_share(total, walker)
        shares = ceil_div(total, share) or 1
        stride = path.offsets.stride if path.offsets else 0
        segments = path.segments, self.length, stride, path.weight, share, shares
        offset_type = cuda_type(path.offsets.dtype) if path.offsets else "void"
        cuts = path.offsets and self._cut(path.offsets, segments, share, shares)

        values = path.values or self.values
        given = values, path.offsets or path.table, cuts, path.order, path.labels
        inputs = [each or values for each in given]
        columns = self.lines * path.bins
        pieces = 0 if shares == 1 else 2 * shares if path.offsets else shares + 1
        states = self.steps.temporary((pieces, columns, self.traits.state_bytes), _BYTE)
        outputs = [*self.results, states, self._has_fall if path.offsets else states]
        fields = self._walk_field(segments, path)
        leading = offset_type, rank(self.across)

        # The bound on registers is coarse, since otherwise each number of bins would need its own
        # kernel.
        block_warps, resident_warps = walker.threads // WARP_SIZE, round_up(walker.warps, 8)
        kernel = Kernel(
            walker.file, walker.template, (*leading, *walker.arguments), self.bits,
            resident_warps // block_warps, walker.threads,
        )  # fmt: skip
        self.steps.launch(
            f"{walker.strategy}, in {shares} shares", kernel, fields | walker.fields,
            inputs, outputs,
            blocks=ceil_div(shares * walker.threads_for_each_share, walker.threads),
            shared_bytes=block_warps * walker.warp_bytes, traits=self.traits,
        )  # fmt: skip
        for strategy, file, template, own, threads in self._joins(shares, path.segments, columns):
            self.steps.launch(
                strategy, Kernel(file, template, leading, self.bits, reads=0), fields | own,
                inputs, outputs,
                blocks=ceil_div(threads, THREADS), traits=self.traits,
            )  # fmt: skip

    @functools.cached_property
    def _has_fall(self) -> Operand:
        return self.steps.temporary((), dtypes.INT32)

    def void_after_fall(self) -> None:
        """Add the step that follows a walk over offsets which nobody has checked."""
        count, flag = self.results[0].spec.size, self._has_fall
        blocks = min(ceil_div(count, THREADS), self.steps.device.multiprocessors)
        self.steps.launch(
            "a check that no offset fell", Kernel("groups/falls.cu", "VoidAfterFall", (), 32),
            {"count": count, "threads": blocks * THREADS}, [flag], [*self.results, flag, flag],
            blocks=blocks, traits=self.traits,
        )  # fmt: skip

    def _joins(
        self, shares: int, segments: int, columns: int
    ) -> Iterator[tuple[str, str, str, Fields, int]]:
        """Yield the strategy, file, template, fields and threads of each step of pieces.cuh."""
        if shares == 1:
            return
        bits = (shares - 1).bit_length()
        levels = min(ceil_div(bits, tuning.JOIN_RADIX_BITS) - 1, tuning.MAX_JOIN_LEVELS)
        radix_bits = ceil_div(bits, levels + 1)
        for level in range(levels):
            spacing, rows = 1 << level * radix_bits, 1 << (level + 1) * radix_bits
            own: Fields = {"columns": divisor(columns, self.bits), "spacing": spacing, "rows": rows}
            yield "a fold of pieces", "groups/fold.cu", "FoldNodes", own, shares // rows * columns
        teams = min(shares, segments)
        enough = self.steps.device.multiprocessors * tuning.JOIN_THREADS
        team = min(round_up(ceil_div(enough, teams), WARP_SIZE), columns)
        own = {"team": divisor(team, self.bits), "levels": levels, "radix_log2": radix_bits}
        yield "a join of cut segments", "groups/join.cu", "JoinPieces", own, teams * team

    def _steps_of_share(self, total: int, walker: Walker) -> int:
        """Return a share's steps, so that the shares fill the GPU a whole number of times.

        They fill it as often as leaves each share ample work.
        """
        resident = self.steps.device.multiprocessors * walker.warps * WARP_SIZE
        in_one_wave = total * walker.threads_for_each_share // resident
        waves = min(in_one_wave // walker.ample_steps, walker.waves)
        waves = max(waves, ceil_div(in_one_wave, walker.max_steps), 1)
        shares = waves * resident // walker.threads_for_each_share or 1
        steps = max(min(ceil_div(total, shares), walker.max_steps), walker.min_steps)
        return ceil_div(total, ceil_div(total, steps) or 1) or 1

    def _cut(self, offsets: Operand, segments: Sequence[int], share: int, shares: int) -> Operand:
        cuts = self.steps.temporary((shares + 1, 2), index_dtype(self.bits))
        kernel = Kernel(
            "groups/cuts.cu", "FindCuts", (cuda_type(offsets.dtype),), self.bits, reads=0
        )
        self.steps.launch(
            "a search for the cuts", kernel,
            {"segments": segments, "max_uncut": share // 2}, [offsets, offsets],
            [cuts, self._has_fall],
            blocks=ceil_div(shares + 1, THREADS),
        )  # fmt: skip
        return cuts

    def _walk_field(self, segments: Sequence[int], path: Path) -> Fields:
        def by_operand(value: int, result: int) -> tuple[int, ...]:
            return value, *[0] * (_INPUTS - 1), result, *[0] * (len(self.results) + 2)

        value_stride, result_stride = self.along.strides
        along = by_operand(path.values.stride if path.values else value_stride, result_stride)
        across = [Axis(extent, by_operand(*strides)) for extent, strides in self.across]
        return {
            "walk.segments": segments,
            "walk.lines": divisor(self.lines, self.bits),
            "walk.bins": divisor(path.bins, self.bits),
            "walk.places": self.places,
            "walk.accumulates": self._accumulates,
            "walk.along": along,
            "walk.across": axes_field(across, along, self.bits),
        }
