"""A matrix product with its epilogue: the request, and its layout as a library sees it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cupyx_accel._model.arrays import ArraySpec, Overlap, packed
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.layout import Axis, Offsets, merged

ACTIVATIONS = ("relu", "gelu", "gelu_tanh", "silu")

# The operands of a product, by their places in `Offsets`.
_A, _RESULT, _ADDEND, _B = range(4)


class Epilogue(NamedTuple):
    """`activation(alpha * product + beta * addend)`. With `beta` 0 the addend is not read.

    The factors are Python's numbers, or long doubles on the host.
    """

    alpha: Any = 1
    beta: Any = 0
    activation: str | None = None

    @property
    def is_empty(self) -> bool:
        return self == Epilogue()

    def __str__(self) -> str:
        parts = self.alpha != 1 and "scaling", self.beta != 0 and "addend", self.activation
        return " and ".join(part for part in parts if part) or "nothing"


@dataclass(frozen=True, kw_only=True)
class Product:
    """Run as `run(a, b, addend, out)`."""

    function: str
    a: ArraySpec
    b: ArraySpec
    addend: ArraySpec | None  # matmul's bias or addmm's c; it broadcasts to the result
    epilogue: Epilogue
    dtype: DType  # of the result
    out: ArraySpec | None = None
    overlap: Overlap = Overlap.NONE
    allows_tf32: bool = False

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
    """One matrix of a batch. Steps are in elements, and 0 along an axis of length 1."""

    rows: int
    columns: int
    row_step: int
    column_step: int
    batch_step: int

    @property
    def transposed(self) -> "Matrix":
        return Matrix(self.columns, self.rows, self.column_step, self.row_step, self.batch_step)

    @property
    def leading_dimension(self) -> int | None:
        """The distance between rows if the matrix is row-major, as BLAS understands that."""
        distance = self.row_step if self.rows > 1 else self.columns
        is_row_major = (self.columns == 1 or self.column_step == 1) and distance >= self.columns
        return distance if is_row_major and self.batch_step >= 0 else None

    def as_stack(self, batch: int) -> tuple[list[int], list[int]]:
        """Shape and steps in 3-D. Libraries tell the order from these, even along unit axes."""
        stored = self if self.leading_dimension else self.transposed
        assert stored.leading_dimension
        steps = [stored.leading_dimension, 1][:: 1 if stored is self else -1]
        shape = [batch if self.batch_step else 1, self.rows, self.columns]
        return shape, [self.batch_step or stored.rows * stored.leading_dimension, *steps]

    @property
    def suits_blas(self) -> bool:
        return bool(self.leading_dimension or self.transposed.leading_dimension)


class Gemm(NamedTuple):
    """A batch of products with one stride between its members, into a packed result."""

    batch: int
    a: Matrix
    b: Matrix
    addend: Matrix  # all steps are 0 if there is none
    result: Matrix

    @property
    def addend_is_bias(self) -> bool:
        """Whether every row of the result gets the same addend."""
        return self.addend.row_step == 0 and self.addend.batch_step == 0


def _with_axis(array: ArraySpec, place: int) -> ArraySpec:
    shape, strides = list(array.shape), list(array.strides)
    shape.insert(place, 1)
    strides.insert(place, 0)
    return array._replace(shape=tuple(shape), strides=tuple(strides))


def gemm_layout(request: Product) -> Gemm | None:
    """None if the stacks need more than one stride. Stacks that share `b` become more rows."""
    a, b, result = request.a, request.b, request.new_result(request.dtype)
    is_read = request.addend is not None and request.epilogue.beta != 0
    addend = request.addend if request.addend and is_read else packed((), request.dtype)
    addend = addend.broadcast_to(result.shape)
    if b.ndim == 1:
        b, addend, result = (_with_axis(array, array.ndim) for array in (b, addend, result))
    if a.ndim == 1:
        a, addend, result = (_with_axis(array, array.ndim - 1) for array in (a, addend, result))
    a, b = (array.broadcast_to(request.batch_shape + array.shape[-2:]) for array in (a, b))

    steps = zip(a.steps, result.steps, addend.steps, (*b.steps[:-2], 0), strict=False)
    axes = list(merged(Axis(n, Offsets(*step)) for n, step in zip(a.shape, steps, strict=False)))
    rows = axes.pop() if axes and axes[-1].step[_B] == 0 else Axis(1)
    if len(axes) > 1:
        return None
    batch = axes[0] if axes else Axis(1)

    def matrix(array: ArraySpec, operand: int) -> Matrix:
        row_step, batch_step = rows.step[operand], batch.step[operand]
        return Matrix(rows.extent, array.shape[-1], row_step, array.steps[-1], batch_step)

    weights = Matrix(b.shape[-2], b.shape[-1], b.steps[-2], b.steps[-1], batch.step[_B])
    return Gemm(
        batch.extent, matrix(a, _A), weights, matrix(addend, _ADDEND), matrix(result, _RESULT)
    )
