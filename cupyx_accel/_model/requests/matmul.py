"""A matrix product with its epilogue: the request, and its layout as a library sees it."""

import enum
from dataclasses import dataclass
from typing import NamedTuple

from cupyx_accel._model.arrays import ArraySpec, Overlap, ScalarSpec, packed
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.layout import Axis, coalesce

# This axis of length 1 has a stride for each of a, the addend and b.
_UNIT = Axis(1, (0, 0, 0))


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
        return self == (1, 0, None)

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
    result_shape: tuple[int, ...]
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
    def is_empty(self) -> bool:
        return 0 in self.a.shape or 0 in self.b.shape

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
        """Return the shape and strides in 3-D.

        Libraries infer the memory order from the strides, even along axes of length 1.
        """
        stored = self if self.leading_dimension else self.transposed
        assert stored.leading_dimension
        strides = [stored.leading_dimension, 1][:: 1 if stored is self else -1]
        shape = [batch if self.batch_stride else 1, self.rows, self.columns]
        return shape, [self.batch_stride or stored.rows * stored.leading_dimension, *strides]

    def with_rows(self, rows: int) -> "Matrix":
        """Return this row-major matrix with more rows, and no gaps between a batch's members."""
        _, columns, row_stride, column_stride, batch_stride = self
        return Matrix(rows, columns, row_stride, column_stride, batch_stride and rows * row_stride)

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


def gemm_layout(request: MatmulRequest) -> Gemm | None:
    """Return the product as one batch, or None if the stacks need more than one stride.

    Stacks that share `b` become more rows of `a`.
    """
    a, b, addend, shape = request.a, request.b, request.addend_array, request.result_shape
    addend_strides = [0] * len(shape) if addend is None else addend.broadcast_strides(shape)
    if len(b.shape) == 1:
        b, shape = b._replace(shape=(*b.shape, 1), strides=(*b.strides, 0)), (*shape, 1)
        addend_strides.append(0)
    if len(a.shape) == 1:
        shape = (*shape[:-1], 1, shape[-1])
        addend_strides.insert(-1, 0)
    # `broadcast_strides` uses only the rank of `shape`.
    a_strides, b_strides = a.broadcast_strides(shape), b.broadcast_strides(shape)

    batch, rows, (inner, columns) = 1, shape[-2], b.shape[-2:]
    a_row, addend_row, a_batch, addend_batch, b_batch = a_strides[-2], addend_strides[-2], 0, 0, 0
    if len(shape) > 2:
        by_axis = zip(a_strides, addend_strides, (*b_strides[:-2], 0), strict=False)
        axes = coalesce(map(Axis, shape, by_axis))
        shares_b = axes and axes[-1].strides[-1] == 0
        rows, (a_row, addend_row, _) = axes.pop() if shares_b else _UNIT
        if len(axes) > 1:
            return None
        batch, (a_batch, addend_batch, b_batch) = axes[0] if axes else _UNIT
    return Gemm(
        batch,
        Matrix(rows, inner, a_row, a_strides[-1], a_batch),
        Matrix(inner, columns, b_strides[-2], b_strides[-1], b_batch),
        Matrix(rows, columns, addend_row, addend_strides[-1], addend_batch),
        Matrix(rows, columns, columns * (rows > 1), int(columns > 1), rows * columns * (batch > 1)),
    )
