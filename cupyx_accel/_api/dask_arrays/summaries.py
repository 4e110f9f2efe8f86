"""For each reduction: what a chunk is boiled down to, how those merge, and the result from them.

Arithmetic on summaries is written with NumPy's names, which CuPy arrays answer to as well.
"""

import abc
import math
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cupyx_accel._api.dask_arrays import Eager
from cupyx_accel._model import dtypes, formulas
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.operators import SIGNED_LOGSUMEXP
from cupyx_accel._model.requests import Reduction
from cupyx_accel._runtime.gpu import is_device_array

# Arrays of the shape of a chunk's result, with the reduced axes kept.
Fields: TypeAlias = tuple[Array, ...]


class Chunk(NamedTuple):
    values: Array
    where: Any
    companion: Any
    origin: tuple[int, ...]  # the index of its first element in the whole array


@dataclass(frozen=True)
class Summary(abc.ABC):
    request: Reduction  # for the whole array
    reduce: Eager

    @abc.abstractmethod
    def of(self, chunk: Chunk) -> Fields: ...

    @abc.abstractmethod
    def merged(self, *stacks: Array) -> Fields:
        """From each field of several summaries, stacked along a new first axis."""

    def results(self, *fields: Array) -> Fields:
        """Not yet rounded to their dtypes."""
        return fields

    def _call(self, operator: str, chunk: Chunk, dtype: Any = None, **options: Any) -> Any:
        function = f"nan{operator}" if self.request.operator.skips_nan else operator
        values, axes = chunk.values, self.request.axes
        return self.reduce(function, values, axes, dtype, None, True, where=chunk.where, **options)


class Total(Summary):
    """sum and prod. Partial results are kept in double precision."""

    def of(self, chunk: Chunk) -> Fields:
        dtype = dtypes.wide(self.request.element_dtype)
        return (self._call(self.request.operator.name, chunk, dtype),)

    def merged(self, *stacks: Array) -> Fields:
        return (self.reduce(self.request.operator.name, stacks[0], 0, stacks[0].dtype),)

    def results(self, *fields: Array) -> Fields:
        name, initial, (total,) = self.request.operator.name, self.request.initial, fields
        if initial is None:
            return fields
        return (self.reduce(name, total, (), total.dtype, initial=initial),)


class Truth(Summary):
    """any, all and count_nonzero."""

    def of(self, chunk: Chunk) -> Fields:
        return (self._call(self.request.operator.name, chunk),)

    def merged(self, *stacks: Array) -> Fields:
        name = self.request.operator.name
        return (self.reduce("sum" if name == "count_nonzero" else name, stacks[0], 0),)


class Extreme(Summary):
    """min and max. `initial` may join every chunk, since repeating it changes nothing."""

    def _extreme(self, values: Array, axes: tuple[int, ...], keepdims: bool, **options: Any) -> Any:
        name = self.request.operator.name.removeprefix("arg")
        if not self.request.operator.skips_nan:
            return self.reduce(name, values, axes, keepdims=keepdims, **options)
        if is_device_array(values):
            return self.reduce(f"nan{name}", values, axes, keepdims=keepdims, **options)
        # The host's nanmin would warn of a slice that is all NaN in this chunk alone.
        return getattr(np, f"f{name}").reduce(values, axes, keepdims=keepdims, **options)

    def of(self, chunk: Chunk) -> Fields:
        request = self.request
        options = {} if request.initial is None else {"initial": request.initial}
        return (self._extreme(chunk.values, request.axes, True, where=chunk.where, **options),)

    def merged(self, *stacks: Array) -> Fields:
        return (self._extreme(stacks[0], (0,), False),)


class Position(Extreme):
    """The extreme, and its index in the whole array; -1 where all was NaN and skipped."""

    def of(self, chunk: Chunk) -> Fields:
        request, axes = self.request, self.request.axes
        axis = axes[0] if len(axes) == 1 else None
        local = self.reduce(request.function, chunk.values, axis, keepdims=True)
        index, rest, step = np.zeros_like(local), local, 1
        for axis in reversed(axes):
            extent = chunk.values.shape[axis]
            index = index + (rest % extent + chunk.origin[axis]) * step
            rest, step = rest // extent, step * request.a.shape[axis]
        return *super().of(chunk), np.where(local < 0, -1, index)

    def merged(self, *stacks: Array) -> Fields:
        values, indices = stacks
        (best,) = super().merged(values)
        tied = (values == best) | ((values != values) & (best != best))
        return best, self.reduce("min", np.where(tied, indices, np.iinfo(np.intp).max), 0)

    def results(self, *fields: Array) -> Fields:
        if self.request.operator.skips_nan and self.reduce("min", fields[1], initial=0) < 0:
            raise ValueError("All-NaN slice encountered")
        return fields[1:]


class Ends(Summary):
    """minmax and ptp."""

    def of(self, chunk: Chunk) -> Fields:
        return tuple(self._call("minmax", chunk))

    def merged(self, *stacks: Array) -> Fields:
        return self.reduce("min", stacks[0], 0), self.reduce("max", stacks[1], 0)

    def results(self, *fields: Array) -> Fields:
        return (fields[1] - fields[0],) if self.request.operator.name == "ptp" else fields


class Mean(Summary):
    """The number of elements that take part, and their sum in double precision."""

    def _count(self, chunk: Chunk, like: Array) -> Array:
        values, axes, present = chunk.values, self.request.axes, chunk.where
        if self.request.operator.skips_nan:
            return self.reduce("sum", values == values, axes, keepdims=True, where=present)
        if np.ndim(present):
            return self.reduce("count_nonzero", present, axes, keepdims=True)
        length = math.prod(values.shape[axis] for axis in axes)
        return np.full_like(like, length if present else 0, dtypes.INT64)

    def of(self, chunk: Chunk) -> Fields:
        total = self._call("sum", chunk, dtypes.wide(self.request.element_dtype))
        return self._count(chunk, total), total

    def merged(self, *stacks: Array) -> Fields:
        return tuple(self.reduce("sum", stack, 0, stack.dtype) for stack in stacks)

    def results(self, *fields: Array) -> Fields:
        return (formulas.divided(fields[1], fields[0]),)


class Variance(Mean):
    """Also the mean in two parts, and the sum of squared deviations from it or from the one given.

    As in variance.cuh the mean is an offset from a pivot, so a large common part costs no digits.
    """

    def of(self, chunk: Chunk) -> Fields:
        count, total = super().of(chunk)
        dtype = dtypes.real_part(total.dtype)
        # With ddof=-1 the divisor is never 0, even for a slice that has no element in this chunk.
        spread = self._call("var", chunk, dtype, companion=chunk.companion, ddof=-1)
        squares = np.where(count > 0, spread * (count + 1), 0)
        return count, total, *self._pivot_and_offset(chunk, count, total), squares

    def _pivot_and_offset(self, chunk: Chunk, count: Array, total: Array) -> Fields:
        request, pivot = self.request, formulas.divided(total, count)
        has_spare_digits = total.dtype != request.element_dtype
        if has_spare_digits or request.companion is not None:
            return pivot, np.zeros_like(pivot)
        if request.a.dtype.kind in "biu" and request.a.dtype.itemsize <= 2:
            # Their total is exact, which saves a copy of the chunk in float64.
            pivot = np.rint(pivot)
            excess = total - pivot * count
        else:
            excess = self._call("sum", chunk._replace(values=chunk.values - pivot))
        return pivot, formulas.divided(excess, count)

    def merged(self, *stacks: Array) -> Fields:
        counts, totals, pivots, offsets, squares = stacks
        count, total = super().merged(counts, totals)
        filled = counts > 0
        pivot = self.reduce("max", pivots, 0, initial=-math.inf, where=filled)
        offsets = (pivots - pivot) + offsets
        offset = formulas.divided(self.reduce("sum", counts * offsets, 0, where=filled), count)
        if self.request.companion is None:
            distances = abs(offsets - offset)
            squares = squares + counts * distances * distances
        return count, total, pivot, offset, self.reduce("sum", squares, 0, where=filled)

    def results(self, *fields: Array) -> Fields:
        count, total, _, _, squares = fields
        name, variance = self.request.operator.name, formulas.variance(self.request, squares, count)
        if name == "meanvar":
            return formulas.divided(total, count), variance
        return (np.sqrt(variance) if name == "std" else variance,)


class LogSum(Summary):
    """The logarithm of the magnitude of a sum, and its sign: weights can make it negative."""

    def of(self, chunk: Chunk) -> Fields:
        values = chunk.values.astype(dtypes.arithmetic(self.request.element_dtype), copy=False)
        chunk = chunk._replace(values=values)
        return tuple(self._call("logsumexp", chunk, companion=chunk.companion, signed=True))

    def merged(self, *stacks: Array) -> Fields:
        return tuple(self.reduce("logsumexp", stacks[0], 0, companion=stacks[1], signed=True))

    def results(self, *fields: Array) -> Fields:
        if self.request.operator.name == SIGNED_LOGSUMEXP.name:
            return fields
        return (self.reduce("logsumexp", fields[0], (), companion=fields[1]),)


_BY_OPERATOR: dict[str, type[Summary]] = {
    **dict.fromkeys(("sum", "prod"), Total),
    **dict.fromkeys(("any", "all", "count_nonzero"), Truth),
    **dict.fromkeys(("min", "max"), Extreme),
    **dict.fromkeys(("argmin", "argmax"), Position),
    **dict.fromkeys(("minmax", "ptp"), Ends),
    "mean": Mean,
    **dict.fromkeys(("var", "std", "meanvar"), Variance),
    **dict.fromkeys(("logsumexp", "signed_logsumexp"), LogSum),
}


def summary_for(request: Reduction, reduce: Eager) -> Summary:
    return _BY_OPERATOR[request.operator.name](request, reduce)
