"""For each reduction: what a chunk is boiled down to, how those merge, and the result from them.

Arithmetic on summaries is written with NumPy's names, which CuPy arrays answer to as well.
"""

import abc
import math
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cupyx_accel._api.reduce_call import reduce
from cupyx_accel._backends.host.precision import wide
from cupyx_accel._model import dtypes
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
        axes = self.request.axes
        return reduce(function, chunk.values, axes, dtype, None, True, where=chunk.where, **options)


class Total(Summary):
    """sum and prod. Partial results are not rounded to a half type."""

    def of(self, chunk: Chunk) -> Fields:
        dtype = dtypes.arithmetic(self.request.element_dtype)
        return (self._call(self.request.operator.name, chunk, dtype),)

    def merged(self, *stacks: Array) -> Fields:
        return (reduce(self.request.operator.name, stacks[0], 0, stacks[0].dtype),)

    def results(self, *fields: Array) -> Fields:
        name, initial, (total,) = self.request.operator.name, self.request.initial, fields
        if initial is None:
            return fields
        return (reduce(name, total, (), total.dtype, initial=initial),)


class Truth(Summary):
    """any, all and count_nonzero."""

    def of(self, chunk: Chunk) -> Fields:
        return (self._call(self.request.operator.name, chunk),)

    def merged(self, *stacks: Array) -> Fields:
        name = self.request.operator.name
        return (reduce("sum" if name == "count_nonzero" else name, stacks[0], 0),)


class Extreme(Summary):
    """min and max. `initial` may join every chunk, since repeating it changes nothing."""

    def _extreme(self, values: Array, axes: tuple[int, ...], keepdims: bool, **options: Any) -> Any:
        name = self.request.operator.name.removeprefix("arg")
        if not self.request.operator.skips_nan:
            return reduce(name, values, axes, keepdims=keepdims, **options)
        if is_device_array(values):
            return reduce(f"nan{name}", values, axes, keepdims=keepdims, **options)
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
        local = reduce(request.function, chunk.values, axis, keepdims=True)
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
        return best, reduce("min", np.where(tied, indices, np.iinfo(np.intp).max), 0)

    def results(self, *fields: Array) -> Fields:
        if self.request.operator.skips_nan and reduce("min", fields[1], initial=0) < 0:
            raise ValueError("All-NaN slice encountered")
        return fields[1:]


class Ends(Summary):
    """minmax and ptp."""

    def of(self, chunk: Chunk) -> Fields:
        return tuple(self._call("minmax", chunk))

    def merged(self, *stacks: Array) -> Fields:
        return reduce("min", stacks[0], 0), reduce("max", stacks[1], 0)

    def results(self, *fields: Array) -> Fields:
        return (fields[1] - fields[0],) if self.request.operator.name == "ptp" else fields


class Mean(Summary):
    """The number of elements that take part, and their sum in double precision."""

    def _count(self, chunk: Chunk, like: Array) -> Array:
        values, axes, present = chunk.values, self.request.axes, chunk.where
        if self.request.operator.skips_nan:
            return reduce("sum", values == values, axes, keepdims=True, where=present)
        if np.ndim(present):
            return reduce("count_nonzero", present, axes, keepdims=True)
        length = math.prod(values.shape[axis] for axis in axes)
        return np.full_like(like, length if present else 0, dtypes.INT64)

    def of(self, chunk: Chunk) -> Fields:
        total = self._call("sum", chunk, wide(self.request.element_dtype))
        return self._count(chunk, total), total

    def merged(self, *stacks: Array) -> Fields:
        return tuple(reduce("sum", stack, 0, stack.dtype) for stack in stacks)

    def results(self, *fields: Array) -> Fields:
        return (_divided(fields[1], fields[0]),)


class Variance(Mean):
    """Also the sum of squared deviations, from the summary's own mean or from the one given."""

    def of(self, chunk: Chunk) -> Fields:
        count, total = super().of(chunk)
        dtype = dtypes.real_part(total.dtype)
        # With ddof=-1 the divisor is never 0, even for a slice that has no element in this chunk.
        spread = self._call("var", chunk, dtype, companion=chunk.companion, ddof=-1)
        return count, total, np.where(count > 0, spread * (count + 1), 0)

    def merged(self, *stacks: Array) -> Fields:
        counts, totals, squares = stacks
        count, total = super().merged(counts, totals)
        if self.request.companion is None:
            distances = abs(totals / counts - total / count)
            squares = squares + np.where(counts > 0, counts * distances * distances, 0)
        return count, total, reduce("sum", squares, 0)

    def results(self, *fields: Array) -> Fields:
        count, total, squares = fields
        operator = self.request.operator
        freedom = np.maximum(count - float(self.request.ddof), 0)
        variance = squares / freedom
        if operator.skips_nan:
            variance = np.where(freedom > 0, variance, np.nan)
        if operator.name == "meanvar":
            return _divided(total, count), variance
        return (np.sqrt(variance) if operator.name == "std" else variance,)


class LogSum(Summary):
    """The logarithm of the magnitude of a sum, and its sign: weights can make it negative."""

    def of(self, chunk: Chunk) -> Fields:
        values = chunk.values.astype(dtypes.arithmetic(self.request.element_dtype), copy=False)
        chunk = chunk._replace(values=values)
        return tuple(self._call("logsumexp", chunk, companion=chunk.companion, signed=True))

    def merged(self, *stacks: Array) -> Fields:
        return tuple(reduce("logsumexp", stacks[0], 0, companion=stacks[1], signed=True))

    def results(self, *fields: Array) -> Fields:
        if self.request.operator.name == SIGNED_LOGSUMEXP.name:
            return fields
        return (reduce("logsumexp", fields[0], (), companion=fields[1]),)


def _divided(total: Array, count: Array) -> Array:
    if total.dtype.kind != "c":
        return total / count
    # Part by part: a complex division would spread an infinity into the other part.
    parts = np.stack([total.real / count, total.imag / count], axis=-1)
    return parts.reshape(-1).view(total.dtype).reshape(total.shape)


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


def summary_for(request: Reduction) -> Summary:
    return _BY_OPERATOR[request.operator.name](request)
