"""What the record of an operator must say, for the device, the host and Dask to work from it."""

import abc
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, TypeAlias, TypeVar

import numpy as np

from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.cuda_types import CudaOp
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.expressions import Elementwise, Expression, node

# A state summarises some of the elements, in arrays that broadcast to the result's shape.
State: TypeAlias = tuple[Array, ...]

_Self = TypeVar("_Self", bound="Operator")
_EQUAL, _AND = Elementwise("equal", np.equal), Elementwise("logical_and", np.logical_and)


class ResolvedDtypes(NamedTuple):
    element: DType  # each element is cast to this before it is used
    results: tuple[DType, ...]


# A rule takes the dtype of the input, the `dtype` argument and the dtype of `out`.
DTypeRule: TypeAlias = Callable[[DType, DType | None, DType | None], ResolvedDtypes]


class Options(NamedTuple):
    """The arguments of a reduction that hold values, by their public names."""

    where: Expression | None = None
    initial: Expression | None = None
    ddof: Expression | None = None
    mean: Expression | None = None
    b: Expression | None = None


class Usage(NamedTuple):
    """How a kernel uses an operator, which may decide the types that it computes in."""

    is_scan: bool = False
    is_inclusive: bool = False  # each result of the scan takes in at least its own element
    is_huge: bool = False  # 2^33 elements or more meet in one result
    is_partial: bool = False  # the state is to be merged with those of other chunks
    is_one_batch: bool = False  # a single call of `reduce` takes all the elements of a result
    positions_rise: bool = False  # positions increase from each item of a batch to the next
    repeats: bool = False  # each element stands for several equal ones
    has_half_results: bool = False  # the state goes straight into results of two bytes


class Chunk(NamedTuple):
    """NumPy arrays to be reduced. `values` have yet to be cast to `element`, without loss."""

    values: Array
    element: DType
    axes: tuple[int, ...]
    where: Array = True
    weights: Array | None = None


@dataclass(frozen=True)
class Operator(abc.ABC):
    name: str  # library back ends know an operator by this
    resolve_dtypes: DTypeRule
    skips_nan: bool = False

    has_identity: ClassVar[bool] = True  # if not, an empty reduction needs `initial`
    yields_index: ClassVar[bool] = False  # the result is a position, or -1 if all were skipped
    averages: ClassVar[bool] = False  # the result is divided by the number of elements

    @abc.abstractmethod
    def apply(
        self, value: Expression, resolved: ResolvedDtypes, options: Options
    ) -> tuple[Expression, ...]:
        """Return an expression for each result of reducing `value`."""

    def skipping_nan(self: _Self) -> _Self:
        return replace(self, skips_nan=True)

    def for_dtype(self: _Self, dtype: DType) -> _Self:
        """Return the operator for elements of `dtype`. Integers hold no NaN to skip."""
        return self if dtypes.is_inexact(dtype) else replace(self, skips_nan=False)


@dataclass(frozen=True)
class Reducer(Operator):
    """An operator with a state of its own.

    `partial` takes NumPy arrays. `merge` and `finalize` use only names of NumPy that CuPy arrays
    answer to as well, since they also join the states that the kernels find for Dask's chunks.
    """

    commutes: ClassVar[bool] = True  # if not, only scans take it

    @abc.abstractmethod
    def cuda(self, fold: "Fold", usage: Usage) -> CudaOp:
        """Return the struct that does `fold` in a kernel, as reducer.cuh describes."""

    @abc.abstractmethod
    def state_dtypes(self, element: DType) -> tuple[DType, ...]:
        """Return the dtypes of a state, which keep at least double precision."""

    @abc.abstractmethod
    def partial(self, chunk: Chunk) -> State:
        """Return the state of a chunk, with the axes kept."""

    @abc.abstractmethod
    def merge(self, earlier: State, later: State) -> State:
        """Return the state of both parts together, element by element."""

    def finalize(self, state: State, ddof: float) -> tuple[Array, ...]:
        """Return the results, not yet rounded to their dtypes."""
        return state

    def transform(self, values: Array) -> State:
        """Return the state of each element by itself. Scans and `initial` need it."""
        return (values,)

    def warning(self, state: State, ddof: float) -> str | None:
        """Return what NumPy would warn of, if anything."""
        return None

    def apply(
        self, value: Expression, resolved: ResolvedDtypes, options: Options
    ) -> tuple[Expression, ...]:
        operands = (value.astype(resolved.element),)
        return self.results(operands, self.present(value, options), resolved, options)

    def present(self, value: Expression, options: Options) -> Expression | None:
        """Return whether an element takes part, or None if all do."""
        if not self.skips_nan:
            return options.where
        is_number = node(_EQUAL, dtypes.BOOL, value, value)
        return node(_AND, dtypes.BOOL, options.where, is_number) if options.where else is_number

    def results(
        self,
        operands: tuple[Expression, ...],
        where: Expression | None,
        resolved: ResolvedDtypes,
        options: Options,
    ) -> tuple[Expression, ...]:
        fold = Fold(self, operands, where, options.initial, options.ddof)
        return tuple(node(Result(fold, i), dtype) for i, dtype in enumerate(resolved.results))


@dataclass(frozen=True)
class ScanReducer(Reducer):
    """A reducer whose result can stand for its elements, so that a scan can go on from it."""

    never_falls: ClassVar[bool] = False  # results never decrease, whatever the real elements are

    @abc.abstractmethod
    def identity(self, dtype: DType) -> Any:
        """Return the element that changes no result."""

    @abc.abstractmethod
    def accumulate(self, values: Array, out: Array, element: DType) -> None:
        """Scan NumPy arrays along their last axis, into an `out` of `carry_dtype`."""

    def extend(self, carry: Array, results: Array) -> Array:
        """Return a chunk's results, continued from the earlier result `carry`."""
        return self.finalize(self.merge(self.transform(carry), self.transform(results)), 0)[0]

    def carries_state(self, element: DType) -> bool:
        """Return whether results lose too much, so that only a state can stand for elements."""
        return False

    def accumulate_states(self, values: Array, dtype: DType) -> State:
        """Return the states of a scan of NumPy arrays along their last axis.

        Only a reducer for which `carries_state` holds needs this.
        """
        raise NotImplementedError

    def carry_dtype(self, element: DType) -> DType:
        """Return the dtype of results that others build on, so that many steps do not drift."""
        return dtypes.wide(element)

    def chunk_dtype(self, element: DType) -> DType:
        """Return the dtype in which a Dask chunk is scanned, before its carry is known."""
        return self.carry_dtype(element)


@dataclass(frozen=True)
class Fold:
    """One reducer, and the expressions that feed it."""

    reducer: Reducer
    operands: tuple[Expression, ...]  # the element, and perhaps its weight
    where: Expression | None = None
    initial: Expression | None = None
    ddof: Expression | None = None

    @property
    def expressions(self) -> list[Expression]:
        return [*self.operands, *filter(None, (self.where, self.initial, self.ddof))]

    @property
    def element(self) -> DType:
        return self.operands[0].dtype


@dataclass(frozen=True)
class Result:
    """The `op` of a leaf that stands for a result of a fold, or for a field of its state."""

    fold: Fold
    index: int
