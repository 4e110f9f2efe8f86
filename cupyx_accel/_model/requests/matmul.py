"""A matrix product with its epilogue: the request, and its layout as a library sees it."""

import enum
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cupyx_accel._model.arrays import ArraySpec, Overlap, ScalarSpec, packed
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.layout import Axis, coalesce

# The operands of a product, by their places in `Strides`.
_A, _RESULT, _ADDEND, _B = range(4)


class Factor(enum.IntEnum):
    """All that a plan knows of `alpha` or `beta`."""

    ZERO = 0
    ONE = 1
    ANY = 2


class Epilogue(NamedTuple):
    """`activation(alpha * product + beta * addend)`. With `beta` ZERO the addend is not read."""

    alpha: Factor = Factor.ONE
    beta: Factor = Factor.ZERO
    activation: str | None = None

    @property
    def is_empty(self) -> bool:
        return self == (Factor.ONE, Factor.ZERO, None)

    def __str__(self) -> str:
        parts = self.alpha != 1 and "scaling", self.beta != 0 and "addend", self.activation
        return " and ".join(part for part in parts if part) or "nothing"


@dataclass(slots=True, kw_only=True)
class MatmulRequest:
    """Run as `run(out, a, b, addend, alpha, beta)`."""

    function: str
    a: ArraySpec
    b: ArraySpec
    addend: ArraySpec | ScalarSpec | None  # matmul's bias or addmm's c; it broadcasts to the result
    epilogue: Epilogue
    dtype: DType  # of the result
    out: ArraySpec | None = None
    overlap: Overlap = Overlap.NONE
    allows_tf32: bool = False
    scalars: tuple[ScalarSpec, ...] = ()  # alpha and beta, if they might not fit the dtype

    @property
    def addend_array(self) -> ArraySpec | None:
        """The addend, if it is an array that is read."""
        return self.addend if self.epilogue.beta and isinstance(self.addend, ArraySpec) else None

    @property
    def device(self) -> int | None:
        return self.a.device

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return np.broadcast_shapes(self.a.shape[:-2], self.b.shape[:-2])

    @property
    def result_shape(self) -> tuple[int, ...]:
        columns = self.b.shape[-1:] if self.b.ndim > 1 else ()
        return self.batch_shape + self.a.shape[-2:-1] + columns

    @property
    def is_empty(self) -> bool:
        return self.a.size == 0 or self.b.size == 0

    def new_result(self, dtype: DType) -> ArraySpec:
        return packed(self.result_shape, dtype, self.device)

    def __str__(self) -> str:
        return f"{self.function} of {self.a} and {self.b}, then {self.epilogue}"


class Matrix(NamedTuple):
    """One matrix of a batch. Strides are in elements, and 0 along an axis of length 1."""

    rows: int
    columns: int
    row_stride: int
    column_stride: int
    batch_stride: int

    @property
    def transposed(self) -> "Matrix":
        return Matrix(
            self.columns, self.rows, self.column_stride, self.row_stride, self.batch_stride
        )

    @property
    def leading_dimension(self) -> int | None:
        """The distance between rows if the matrix is row-major, as BLAS understands that."""
        distance = self.row_stride if self.rows > 1 else self.columns
        is_row_major = (self.columns == 1 or self.column_stride == 1) and distance >= self.columns
        return distance if is_row_major and self.batch_stride >= 0 else None

    def as_stack(self, batch: int) -> tuple[list[int], list[int]]:
        """Shape and strides in 3-D. Libraries tell the order from these, even along unit axes."""
        stored = self if self.leading_dimension else self.transposed
        assert stored.leading_dimension
        strides = [stored.leading_dimension, 1][:: 1 if stored is self else -1]
        shape = [batch if self.batch_stride else 1, self.rows, self.columns]
        return shape, [self.batch_stride or stored.rows * stored.leading_dimension, *strides]

    @property
    def suits_blas(self) -> bool:
        return bool(self.leading_dimension or self.transposed.leading_dimension)


class Gemm(NamedTuple):
    """A batch of products with one stride between its members, into a packed result."""

    batch: int
    a: Matrix
    b: Matrix
    addend: Matrix  # all strides are 0 if there is none
    result: Matrix

    @property
    def addend_is_bias(self) -> bool:
        """Whether every row of the result gets the same addend."""
        return self.addend.row_stride == 0 and self.addend.batch_stride == 0


def _with_axis(array: ArraySpec, place: int) -> ArraySpec:
    shape, strides = list(array.shape), list(array.strides)
    shape.insert(place, 1)
    strides.insert(place, 0)
    return array._replace(shape=tuple(shape), strides=tuple(strides))


def gemm_layout(request: MatmulRequest) -> Gemm | None:
    """None if the stacks need more than one stride. Stacks that share `b` become more rows."""
    a, b, result = request.a, request.b, request.new_result(request.dtype)
    addend = (request.addend_array or packed((), request.dtype)).broadcast_to(result.shape)
    if b.ndim == 1:
        b, addend, result = (_with_axis(array, array.ndim) for array in (b, addend, result))
    if a.ndim == 1:
        a, addend, result = (_with_axis(array, array.ndim - 1) for array in (a, addend, result))
    a, b = (array.broadcast_to(request.batch_shape + array.shape[-2:]) for array in (a, b))

    strides = [array.element_strides for array in (a, result, addend, b)]
    by_axis = zip(*strides[:_B], (*strides[_B][:-2], 0), strict=False)
    axes, unit = coalesce(map(Axis, a.shape, by_axis)), Axis(1, (0,) * len(strides))
    rows = axes.pop() if axes and axes[-1].strides[_B] == 0 else unit
    if len(axes) > 1:
        return None
    batch = axes[0] if axes else unit

    def matrix(array: ArraySpec, operand: int) -> Matrix:
        along = rows.strides[operand], strides[operand][-1], batch.strides[operand]
        return Matrix(rows.extent, array.shape[-1], *along)

    weights = Matrix(b.shape[-2], b.shape[-1], strides[_B][-2], strides[_B][-1], batch.strides[_B])
    return Gemm(
        batch.extent, matrix(a, _A), weights, matrix(addend, _ADDEND), matrix(result, _RESULT)
    )
